//! What is wrong with a stylesheet, and where.

use backshift_documents::xslt::{Stylesheet, no_files};

use crate::{at_root, check, run, run_body, stylesheet};

#[test]
fn a_wrong_instruction_is_refused() {
    let cases = [
        ("<xsl:value-of/>", "!line 2, column 25: <xsl:value-of> has no `select`"),
        ("<xsl:value-of select='.' separator=','/>", "!has no attribute `separator`"),
        ("<xsl:value-of select='.'>x</xsl:value-of>", "!cannot have content"),
        ("<xsl:for-each-group/>", "!is not part of XSLT 1.0"),
        ("<a/><xsl:param name='p'/>", "!<xsl:param> cannot stand here"),
        ("<xsl:choose><xsl:otherwise/></xsl:choose>", "!cannot stand here in <xsl:choose>"),
        ("<xsl:call-template name='t'/>", "!there is no template named `t`"),
        ("<a><xsl:variable name='v'/></a><b c='{$v}'/>", "!there is no variable $v here"),
        ("<xsl:variable name='v'/><xsl:variable name='v'/>", "!$v is already declared"),
        ("<xsl:variable name='v' select='1'>2</xsl:variable>", "!text cannot stand here"),
        ("<a b='}'/>", "!`}` closes nothing"),
        ("<a xsl:use-attribute-sets='s'/>", "!there is no attribute set named `s`"),
        ("<xsl:for-each select='1'/>", "!nodes are needed here"),
        ("<xsl:for-each select='*'><xsl:sort order='up'/></xsl:for-each>", "!`order` cannot be `up`"),
        ("<xsl:if test='0'><xsl:copy-of select='key(\"k\", 1)'/></xsl:if>", "!there is no key named `k`"),
        ("<xsl:element name='{//n} x'/>", "!line 2, column 25: `Bo x` is not an XML name"),
        ("<a><xsl:attribute name='xmlns'/></a>", "!cannot be called `xmlns`"),
        ("<a><b/><xsl:copy-of select='//@id'/></a>", "!the attribute `id` comes after its element's content"),
        ("<xsl:variable name='v'><a/></xsl:variable><xsl:copy-of select='$v/a'/>", "!not the content of a variable"),
        ("<xsl:for-each select='*'><xsl:apply-imports/></xsl:for-each>", "!no current template rule"),
        ("<xsl:value-of select='exsl:x()'/>", "!there is no function exsl:x()"),
    ];
    check(&cases, run_body);
}

#[test]
fn a_wrong_declaration_is_refused() {
    let cases = [
        ("<xsl:template match='../a'/>", "!a pattern can step only to children and attributes"),
        ("<xsl:template match='a' priority='high'/>", "!`high` is not a number"),
        ("<xsl:template name='t'/><xsl:template name='t'/>", "!`t` is declared twice"),
        ("<xsl:if test='1'/>", "!is outside any template"),
        ("text", "!text cannot stand here"),
        ("<xsl:output method='json'/>", "!`method` cannot be `json`"),
        ("<xsl:decimal-format digit='ab'/>", "!is not one character"),
        (
            "<xsl:variable name='a' select='$b'/><xsl:variable name='b' select='$a'/>",
            "!`a` is defined in terms of itself",
        ),
        (
            "<xsl:key name='k' match='*' use='key(\"k\", 1)'/><xsl:variable name='v' select='key(\"k\", 1)'/>",
            "!in terms of itself",
        ),
    ];
    check(&cases, |declarations| run(declarations, "<a/>"));
}

#[test]
fn every_mistake_is_reported_at_its_byte() {
    let text = stylesheet(&at_root("é<xsl:if test='1 &lt;\r\n $one'><xsl:two/></xsl:if><a b='x{three()}'/>"));
    let errors = Stylesheet::compile(&text, &no_files).unwrap_err();
    let found: Vec<_> = errors.iter().map(|error| &text[error.position().unwrap().offset..][..4]).collect();
    assert_eq!(found, ["$one", "<xsl", "thre"]);
}

#[test]
fn what_a_later_version_may_allow_is_a_warning() {
    let text =
        stylesheet(&at_root("<xsl:value-of select='for $a' separator=','/><xsl:sequence/>")).replacen("1.0", "2.0", 1);
    let compiled = Stylesheet::compile(&text, &no_files).unwrap();
    let found: Vec<_> = compiled.warnings().iter().map(|warning| warning.message()).collect();
    let expected = [
        "<xsl:value-of> has no attribute `separator` in XSLT 1.0",
        "expected an operator or the end, found `$a`",
        "<xsl:sequence> is not part of XSLT 1.0",
    ];
    assert_eq!(found, expected);
}
