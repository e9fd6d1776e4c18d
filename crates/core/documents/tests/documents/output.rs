//! `xsl:output`, and a result as the next step's input.

use backshift_documents::Error;
use backshift_documents::xslt::{Options, Output};

use crate::{at_root, check, transform};

fn output((settings, body): (&str, &str)) -> Result<Output, Error> {
    transform(&format!("<xsl:output {settings}/>{}", at_root(body)), "<a>&lt;b/></a>", &Options::default())
}

const UNESCAPED: &str = "<a><xsl:value-of select='.' disable-output-escaping='yes'/></a>";

#[test]
fn each_method_writes_its_own_way() {
    let cases = [
        (("standalone='yes'", "<a/>"), "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n<a/>"),
        (("omit-xml-declaration='yes' indent='yes'", "<a><b>x</b></a>"), "<a>\n  <b>x</b>\n</a>\n"),
        (("omit-xml-declaration='yes' doctype-system='s'", "<a/>"), "<!DOCTYPE a SYSTEM \"s\">\n<a/>"),
        (("omit-xml-declaration='yes'", UNESCAPED), "<a><b/></a>"),
        (
            ("omit-xml-declaration='yes' encoding='US-ASCII' cdata-section-elements='b'", "<a c='é'><b>&lt;é</b></a>"),
            "<a c=\"&#233;\"><b><![CDATA[<]]>&#233;</b></a>",
        ),
        (("method='text'", "<a>&lt;<xsl:comment>c</xsl:comment>;&#13;&#10;</a>"), "<;\r\n"),
        (
            ("", "<html><head/><body><p>x<br/><i/></p></body></html>"),
            "<html>\n  <head><meta http-equiv=\"Content-Type\" content=\"text/html; charset=UTF-8\"></head>\n  \
            <body>\n    <p>x<br><i></i></p>\n  </body>\n</html>\n",
        ),
        (
            (
                "method='html' indent='no'",
                "<a href='é&amp;' title='&lt;&quot;' checked='checked'/><script>1 &lt; 2</script>",
            ),
            "<a href=\"%C3%A9&amp;\" title=\"<&quot;\" checked></a><script>1 < 2</script>",
        ),
        (("method='html'", "<script>&lt;/SCRIPT></script>"), "!which would end it"),
        (("method='html'", "<xsl:comment>>x</xsl:comment>"), "<!-- >x-->\n"),
        (("method='text' encoding='ISO-8859-1'", "5 €"), "!the output's encoding has no `€`"),
        (("encoding='US-ASCII'", "<é/>"), "!has no `é`"),
        (("encoding='morse'", ""), "!the encoding `morse` is not known"),
    ];
    check(&cases, |case| output(case)?.to_text());
}

#[test]
fn bytes_are_in_the_encoding() {
    let cases = [
        (("method='text' encoding='ISO-8859-1'", "é"), "[E9]"),
        (("method='text' encoding='windows-1252'", "€"), "[80]"),
        (("method='text' encoding='UTF-16'", "é"), "[FF, FE, E9, 00]"),
        (("method='text' encoding='UTF-16BE'", "é"), "[00, E9]"),
        (("method='text' encoding='Shift_JIS'", "¥"), "!has no `¥`"),
    ];
    check(&cases, |case| Ok(format!("{:02X?}", output(case)?.to_bytes()?)));
}

#[test]
fn a_result_becomes_a_document() {
    let cases = [
        (("indent='yes'", "<xsl:text> </xsl:text><a><b/></a>"), "<a><b/></a>"),
        (("", UNESCAPED), "<a><b/></a>"),
        (("method='text'", "<xsl:value-of select='.'/>"), "<b/>"),
        (("", ""), "!it has no element"),
        (("", "<a/><b/>"), "!several outermost elements"),
        (("", "x<a/>"), "!text outside its element"),
        (("method='text'", "x"), "!the result is not an XML document: line 1, column 1"),
    ];
    check(&cases, |case| {
        let document = output(case)?.into_document()?;
        document.node_to_xml(document.root())
    });
}
