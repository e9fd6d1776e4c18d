//! Instructions, template rules and functions.

use crate::{STAFF, at_root, check, run, run_body, value_of};

#[test]
fn instructions_write_nodes() {
    let cases = [
        ("<a b='{{{count(//p)}}}{\"}\"}'> <xsl:text> </xsl:text>x<!--c--> y</a>", r#"<a b="{3}}"> x y</a>"#),
        ("<a b='1'><xsl:attribute name='b'>2<i>3</i></xsl:attribute></a>", r#"<a b="23"/>"#),
        ("<xsl:element name='{name(*)}' namespace='u'><b/></xsl:element>", r#"<staff xmlns="u"><b xmlns=""/></staff>"#),
        (
            "<p:a xmlns:p='u'><xsl:attribute name='p:b' namespace='v'/></p:a>",
            r#"<p:a xmlns:p="u" xmlns:ns1="v" ns1:b=""/>"#,
        ),
        ("<a xmlns:p='u' xmlns:q='v' xsl:exclude-result-prefixes='q'><b/></a>", r#"<a xmlns:p="u"><b/></a>"#),
        ("<xsl:comment>a---></xsl:comment>", "<!--a- - ->-->"),
        ("<xsl:processing-instruction name='p'>?></xsl:processing-instruction>", "<?p ? >?>"),
        (
            "<a><xsl:copy-of select='//p[2]/@d | //p[2]/n'/><xsl:copy-of select='1 = 1'/></a>",
            r#"<a d="y"><n>al</n>true</a>"#,
        ),
        (
            "<xsl:for-each select='//n'><xsl:copy><xsl:value-of select='last() - position()'/></xsl:copy></xsl:for-each>",
            "<n>2</n><n>1</n><n>0</n>",
        ),
        (
            "<xsl:choose><xsl:when test='x'>1</xsl:when><xsl:when test='*'>2</xsl:when><xsl:otherwise>3</xsl:otherwise></xsl:choose>",
            "2",
        ),
        (
            "<xsl:variable name='v'><b>1</b>2</xsl:variable><xsl:copy-of select='$v'/><xsl:value-of select='$v + 1'/>",
            "<b>1</b>213",
        ),
        (
            "<xsl:variable name='v'><xsl:text/></xsl:variable><xsl:variable name='w'/><a v='{not($v)} {not($w)}'/>",
            r#"<a v="false true"/>"#,
        ),
        (
            "<xsl:variable name='v'><b>1</b><b>2</b></xsl:variable><xsl:value-of select='sum(exsl:node-set($v)/b)'/>",
            "3",
        ),
        ("<xsl:variable name='i' select='2'/><xsl:value-of select='//p[$i]/n'/>", "al"),
        (
            "<a xsl:version='2.0'><xsl:new><xsl:fallback>old</xsl:fallback></xsl:new><xsl:if test='0'><xsl:new/></xsl:if></a>",
            "<a>old</a>",
        ),
        ("<e:x xmlns:e='u' xsl:extension-element-prefixes='e'><xsl:fallback>no</xsl:fallback></e:x>", "no"),
    ];
    check(&cases, run_body);
}

#[test]
fn patterns_match() {
    let cases = [
        ("p", "[1][2][3]"),
        ("/staff/p[@d = 'x']", "[1][3]"),
        ("p[2] | p[last()]/n", "[2][3]"),
        ("p[@d = 'x'][2]", "[3]"),
        ("staff//p[pay > 5]//text()[. = 30]", "[3]"),
        ("/p", ""),
        ("@d[. = 'y']", "[2]"),
        ("key('d', 'x')/n", "[1][3]"),
        ("p[@id = 2]/node()", "[2][2]"),
    ];
    check(&cases, |pattern| {
        let rules = format!(
            "<xsl:key name='d' match='p' use='@d'/><xsl:template match='node() | @*' priority='-9'/>
            <xsl:template match=\"{pattern}\">[<xsl:value-of select='ancestor-or-self::p/@id'/>]</xsl:template>"
        );
        run(&(rules + &at_root("<xsl:apply-templates select='//node() | //@*'/>")), STAFF)
    });
}

#[test]
fn declarations_take_effect() {
    let cases = [
        ("", " x y"),
        ("<xsl:strip-space elements='*'/>", "x y"),
        ("<xsl:strip-space elements='*'/><xsl:preserve-space elements='a'/>", " x y"),
        ("<xsl:template match='a/b'>1</xsl:template><xsl:template match='b'>2</xsl:template>", " 1 y"),
        ("<xsl:template match='b'>1</xsl:template><xsl:template match='b'>2</xsl:template>", " 2 y"),
        ("<xsl:template match='b'>1</xsl:template><xsl:template match='a/*' priority='1'>2</xsl:template>", " 22"),
        (
            "<xsl:template match='/'><xsl:apply-templates mode='m'/></xsl:template>
            <xsl:template match='b' mode='m'>1</xsl:template><xsl:template match='c'>2</xsl:template>",
            " 1 y",
        ),
        (
            "<xsl:variable name='g' select='$h * 2'/><xsl:param name='h' select='count(//*)'/>
            <xsl:template match='/'><xsl:call-template name='t'><xsl:with-param name='p' select='$g'/></xsl:call-template></xsl:template>
            <xsl:template name='t'><xsl:param name='p'/><xsl:param name='q' select='$p + 1'/><xsl:value-of select='$q'/></xsl:template>",
            "7",
        ),
        (
            "<xsl:attribute-set name='s' use-attribute-sets='t'><xsl:attribute name='x'>s</xsl:attribute></xsl:attribute-set>
            <xsl:attribute-set name='t'><xsl:attribute name='x'>t</xsl:attribute><xsl:attribute name='y'>t</xsl:attribute></xsl:attribute-set>
            <xsl:template match='/'><o xsl:use-attribute-sets='s' y='o'/></xsl:template>",
            r#"<o x="s" y="o"/>"#,
        ),
        (
            "<xsl:namespace-alias xmlns:f='from' xmlns:t='to' stylesheet-prefix='f' result-prefix='t'/>
            <xsl:template match='/'><f:o xmlns:f='from'/></xsl:template>",
            r#"<t:o xmlns:t="to"/>"#,
        ),
    ];
    check(&cases, |declarations| run(declarations, "<a> <b>x</b><c xml:space='preserve'> <![CDATA[y]]></c></a>"));
}

#[test]
fn nodes_are_sorted() {
    let cases = [
        ("<xsl:sort select='n'/>", "123"),
        ("<xsl:sort select='n' lang='en'/>", "213"),
        ("<xsl:sort select='pay'/>", "123"),
        ("<xsl:sort select='pay' data-type='number' order='{\"descending\"}'/>", "312"),
        ("<xsl:sort select='@d'/>", "132"),
        ("<xsl:sort select='@d' order='descending'/><xsl:sort select='-position()' data-type='number'/>", "231"),
        ("<xsl:sort select='translate(@id, \"123\", \"aAb\")' case-order='upper-first'/>", "213"),
        ("<xsl:sort select='translate(@id, \"3\", \"x\") - 9' data-type='number'/>", "312"),
    ];
    check(&cases, |sorts| {
        run_body(&format!("<xsl:for-each select='//p'>{sorts}<xsl:value-of select='@id'/></xsl:for-each>"))
    });
}

#[test]
fn functions_are_available() {
    let cases = [
        ("sum(key('d', 'x')/pay)", "40.1"),
        ("count(key('d', //@d))", "3"),
        ("count(//p[generate-id() = generate-id(key('d', @d))])", "2"),
        ("count(document('')/*/xsl:key)", "1"),
        ("concat(system-property('xsl:version'), system-property('xsl:vendor'))", "1backshift"),
        ("element-available('xsl:if') and not(element-available('xsl:key'))", "true"),
        (
            "function-available('key') and function-available('exsl:node-set') and not(function-available('exsl:x'))",
            "true",
        ),
        ("function-available('exsl:x') and exsl:x()", "false"),
        ("concat(exsl:object-type(1), exsl:object-type(/), exsl:node-set('t'))", "numbernode-sett"),
        ("str:concat(set:distinct(//@d) | set:difference(//n, //p[1]/n))", "xyalÉva"),
        ("concat(set:leading(//n, //p[2]/n), set:trailing(//n, //p[2]/n), set:has-same-node(//n, //p))", "BoÉvafalse"),
        (
            "concat(math:min(//pay), ' ', math:highest(//pay), ' ', math:max(//n), ' ', math:lowest(//pay))",
            "2.2 30 NaN 2.20",
        ),
        ("math:abs(-2) + math:power(2, 3) + math:sqrt(9)", "13"),
        (
            "concat(count(str:tokenize('a, b;c', ', ;')), str:split('a, b', ', ')[2], count(str:split('abc', '')))",
            "3b3",
        ),
        ("concat(str:align('é', str:padding(4, '0'), 'right'), str:align('abc', '..'))", "000éab"),
    ];
    check(&cases, |expression| run(&format!("<xsl:key name='d' match='p' use='@d'/>{}", value_of(expression)), STAFF));
}
