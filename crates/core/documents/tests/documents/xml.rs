//! Reading and writing.

use backshift_documents::Error;
use backshift_documents::xml::Document;

use crate::check;

fn written(document: Document) -> Result<String, Error> {
    document.node_to_xml(document.root())
}

#[test]
fn well_formed_text_is_read() {
    let cases = [
        ("\u{FEFF}<?xml version='1.0' encoding='x' standalone='no'?>\n<a />\n", "<a/>"),
        ("<!--c--><?p  d?><a b = 'x\"' ></a ><?q?>", "<!--c--><?p d?><a b=\"x&quot;\"/><?q?>"),
        ("<a>&lt;&amp;&gt;&quot;&apos;&#233;&#x1F642;]]</a>", "<a>&lt;&amp;&gt;\"'é🙂]]</a>"),
        ("<a b='1\r\n2\t&#10;'>x\r\ny\rz&#13;</a>", "<a b=\"1 2 &#10;\">x\ny\nz&#13;</a>"),
        ("<a>x<![CDATA[<&]]>y</a>", "<a>x<![CDATA[<&]]>y</a>"),
        (
            "<é xmlns='u'><p:b xmlns:p='v' p:c='1'/><c xmlns=''/></é>",
            r#"<é xmlns="u"><p:b xmlns:p="v" p:c="1"/><c xmlns=""/></é>"#,
        ),
        (
            "<!DOCTYPE a [<!ENTITY e '<b>&f;</b>'><!ENTITY f '&#38;amp;'>]><a c='&f;'>&e;</a>",
            "<a c=\"&amp;\"><b>&amp;</b></a>",
        ),
        ("<!DOCTYPE a [<!ENTITY % p '<!ENTITY e \"1\">'>%p;<!ENTITY e '2'>]><a>&e;</a>", "<a>1</a>"),
        (
            "<!DOCTYPE a [<!ELEMENT a ANY><!ATTLIST a b CDATA 'x' c NMTOKENS #IMPLIED d (y|z) #FIXED 'y'>]><a c=' 1  2'/>",
            r#"<a c="1 2" b="x" d="y"/>"#,
        ),
    ];
    check(&cases, |text| written(Document::parse(text)?));
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let cases = [
        ("", "!line 1, column 1: expected an element"),
        ("<a>\n é<b></a>", "!line 2, column 6: expected </b>, found </a>"),
        ("<a>", "!<a> is never closed"),
        ("<a/></a>", "!</a> closes nothing"),
        ("<a/><b/>", "!column 5: a document has one outermost element"),
        ("x<a/>", "!no text outside it"),
        ("<a>R & D</a>", "!column 7: expected a name"),
        ("<a>&nbsp;</a>", "!the entity `nbsp` is not declared"),
        ("<a>&#0;</a>", "!U+0000"),
        ("<a>&#xD800;</a>", "!names no character"),
        ("<a>\u{1}</a>", "!column 4: XML cannot hold the character U+0001"),
        ("<a>]]></a>", "!text cannot hold `]]>`"),
        ("<a b=1/>", "!expected a quote"),
        ("<a b='<'/>", "!a value cannot hold `<`"),
        ("<a b='1'c='2'/>", "!expected a space"),
        ("<a b='1' b='2'/>", "!has the attribute `b` twice"),
        ("<a xmlns:p='u' xmlns:q='u' p:b='' q:b=''/>", "!twice"),
        ("<a><b xmlns:p='u'/><p:c/></a>", "!the prefix `p` is not declared"),
        ("<a xmlns:xml='u'/>", "!cannot stand for"),
        ("<a><!-- -- --></a>", "!a comment cannot hold `--`"),
        (" <?xml version='1.0'?><a/>", "!`xml` cannot name a processing instruction"),
        (
            "<!DOCTYPE a [<!ENTITY e '<b>'>]>\n<a>&e;</b></a>",
            "!line 2, column 4: in the entity `e`: <b> is never closed",
        ),
    ];
    check(&cases, |text| written(Document::parse(text)?));
}

#[test]
fn bytes_are_decoded_as_they_say() {
    let cases: [(&[u8], &str); 8] = [
        (b"\xEF\xBB\xBF<a>\xC3\xA9</a>", "<a>é</a>"),
        (b"\xFF\xFE<\0\xE9\0/\0>\0", "<é/>"),
        (b"\0<\0\xE9\0/\0>", "<é/>"),
        (b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xE9\x80</a>", "<a>é\u{80}</a>"),
        (b"<?xml version='1.0' encoding='windows-1252'?><a>\x80</a>", "<a>€</a>"),
        (b"<?xml version='1.0' encoding='Shift_JIS'?><a>\x89\x7E</a>", "<a>円</a>"),
        (b"<a>\nx\xE9</a>", "!line 2, column 2: the bytes here are not UTF-8"),
        (b"<?xml version='1.0' encoding='morse'?><a/>", "!the encoding `morse` is not known"),
    ];
    check(&cases, |bytes| written(Document::parse_bytes(bytes)?));
}

#[test]
fn indenting_changes_no_text() {
    let cases = [
        ("<a> <b><c/></b>\n<!--x--></a>", "<a>\n  <b>\n    <c/>\n  </b>\n  <!--x-->\n</a>\n"),
        ("<a><b> </b><c>x<d><e/></d></c></a>", "<a>\n  <b> </b>\n  <c>x<d><e/></d></c>\n</a>\n"),
        ("<a xml:space='preserve'><b/></a>", "<a xml:space=\"preserve\"><b/></a>\n"),
        ("<!DOCTYPE a PUBLIC 'p' 's'><a/>", "<!DOCTYPE a PUBLIC \"p\" \"s\">\n<a/>\n"),
    ];
    check(&cases, |text| Ok(Document::parse(text)?.to_indented_xml()?.replacen("<?xml version=\"1.0\"?>\n", "", 1)));
}
