//! `format-number()` and `xsl:number`.

use crate::{at_root, check, run, run_body, value_of};

#[test]
fn numbers_are_formatted() {
    let cases = [
        ("1234567.891, '#,##0.00'", "1,234,567.89"),
        ("1.005, '0.00'", "1.01"),
        ("-2.5, '0'", "-3"),
        ("999.995, '#,###.00'", "1,000.00"),
        ("42, '000000'", "000042"),
        ("0.5, '#.##'", ".5"),
        ("0, '#.##'", "0"),
        ("0.07, '0.#%'", "7%"),
        ("-5, '$0.00;($0.00)'", "($5.00)"),
        ("-5, '$0'", "-$5"),
        ("5, &quot;'#'0''&quot;", "#5'"),
        ("12345678901234.56, '0.00'", "12345678901234.56"),
        ("-1 div 0, '0'", "-Infinity"),
        ("-1234.5, '#.##0,00', 'de'", "-1.234,50"),
        ("'x', '0', 'de'", "none"),
        ("1, '0.0.0'", "!has a separator after its decimal separator"),
        ("1, '0x0'", "!has text among its digits"),
        ("1, '0', 'fr'", "!there is no decimal format named `fr`"),
    ];
    let german = "<xsl:decimal-format name='de' decimal-separator=',' grouping-separator='.' NaN='none'/>";
    check(&cases, |arguments| run(&(value_of(&format!("format-number({arguments})")) + german), "<a/>"));
}

#[test]
fn a_value_is_numbered() {
    let cases = [
        ("value='7' format='(001) '", "(007) "),
        ("value='28' format='A'", "AB"),
        ("value='1994' format='i'", "mcmxciv"),
        ("value='2' format='I' letter-value='alphabetic'", "B"),
        ("value='2.5' format='β'", "3"),
        ("value='12' format='٠١'", "١٢"),
        ("value='0' format='a'", "0"),
        ("value='1234567' grouping-separator=' ' grouping-size='3'", "1 234 567"),
        ("value='x'", "NaN"),
    ];
    check(&cases, |attributes| run_body(&format!("<xsl:number {attributes}/>")));
}

#[test]
fn nodes_are_counted() {
    let cases = [
        ("", "1 2 1 "),
        ("count='c'", "1 1 2 "),
        ("level='any'", "1 2 3 "),
        ("level='any' from='c'", "1 2 1 "),
        ("level='multiple' count='c | s | t' format='A-i.'", "A-i. A-iii. B-i. "),
        ("level='multiple' count='*' from='a'", "1.1 1.3 2.1 "),
        ("count='none' format='(1)'", "   "),
    ];
    check(&cases, |attributes| {
        let body =
            format!("<xsl:for-each select='//s'><xsl:number {attributes}/><xsl:text> </xsl:text></xsl:for-each>");
        run(&at_root(&body), "<a><c><s/><t/><s/></c><c><s/></c></a>")
    });
}

#[test]
fn remembered_counts_and_positions_hold_in_any_order() {
    let source = format!("<a>{}</a>", "<s/><t/>".repeat(100));
    let cases = [("position()", "100"), ("-position()", "100"), ("position() * 37 mod 101", "100")];
    check(&cases, |key| {
        let body = format!(
            "<xsl:variable name='right'><xsl:apply-templates select='a/*'><xsl:sort select='{key}' data-type='number'/>\
            </xsl:apply-templates></xsl:variable><xsl:value-of select='string-length($right)'/>"
        );
        let rule = "<xsl:template match='*[position() mod 2 = 0]'>
            <xsl:variable name='n'><xsl:number/>,<xsl:number level='any' count='s'/></xsl:variable>
            <xsl:variable name='p' select='count(preceding-sibling::s)'/>
            <xsl:if test='$n = concat($p, \",\", $p)'>y</xsl:if></xsl:template>";
        run(&(at_root(&body) + rule), &source)
    });
}
