//! XPath on its own.

use backshift_documents::Error;
use backshift_documents::xml::Document;
use backshift_documents::xpath::{Value, XPath, number_to_string};

use crate::check;

const SOURCE: &str = "<!DOCTYPE r [<!ATTLIST b k ID #IMPLIED>]><r xmlns:p='u' xml:lang='en-GB'>\
    <a n='1'><b k='x'>0.1</b><c>0.2</c></a><d n='2'>t<![CDATA[u]]>v<!--w--><?y z?></d><p:e p:n='3'><b>7</b></p:e></r>";

/// Nodes are shown by name, or by value if they have none.
fn evaluate(expression: &str) -> Result<String, Error> {
    let document = Document::parse(SOURCE)?;
    let show = |node| document.name(node).map_or(document.value(node), |name| name.qualified());
    Ok(match XPath::compile(expression, &[("q", "u")])?.evaluate(&document, document.document_element().unwrap())? {
        Value::Nodes(nodes) => nodes.into_iter().map(show).collect::<Vec<_>>().join(" "),
        Value::String(text) => text,
        Value::Number(number) => number_to_string(number),
        Value::Boolean(boolean) => boolean.to_string(),
    })
}

#[test]
fn paths_select_in_document_order() {
    let cases = [
        ("*", "a d p:e"),
        ("q:* | a | q:e/@q:n", "a p:e p:n"),
        ("e", ""),
        ("//b/..", "a p:e"),
        ("//*[1]", "r a b b"),
        ("(//b)[1]/@*", "k"),
        ("(//*)[last()]/ancestor::*", "r p:e"),
        ("a/c/ancestor-or-self::*[2]", "a"),
        ("q:e/preceding-sibling::*[1]", "d"),
        ("d/preceding::*", "a b c"),
        ("a/@n/following::*", "b c d p:e b"),
        ("*/following-sibling::*", "d p:e"),
        ("*[position() > 1][1]", "d"),
        ("*[position() < last()]", "a d"),
        ("*[2 >= position()][@n = 2]", "d"),
        ("*[1.5] | *[0] | *[0 div 0]", ""),
        ("d/node()", "t w y"),
        ("string(d/text())", "tuv"),
        ("d/comment() | d/processing-instruction('y')", "w y"),
        ("count(a/namespace::*)", "2"),
        ("string(a/namespace::p)", "u"),
        ("id('no x')", "b"),
        ("*[@n = current()/d/@n]", "d"),
    ];
    check(&cases, evaluate);
}

#[test]
fn numbers_suit_money() {
    let cases = [
        ("12000000", "12000000"),
        ("1000000 * 1000000 * 1000000 * 1000", "1000000000000000000000"),
        ("0.00000012", "0.00000012"),
        ("0.1 + 0.2", "0.3"),
        ("1.1 * 1.1", "1.21"),
        ("sum(a/*) = 0.3", "true"),
        ("12345678901234.56", "12345678901234.56"),
        ("1 div 3", "0.333333333333333"),
        ("concat(1 div 0, -1 div 0, 0 div 0, -0)", "Infinity-InfinityNaN0"),
        ("concat(round(2.5), round(-2.5), floor(-0.5), ceiling(0.5), -5 mod 2)", "3-2-11-1"),
        ("concat(number(' 1.5 '), number('1e3'), number('+1'), number(''), sum(d), sum(none))", "1.5NaNNaNNaNNaN0"),
        ("1 - 2 - 3 * --2", "-7"),
    ];
    check(&cases, evaluate);
}

#[test]
fn strings_and_comparisons_follow_the_standard() {
    let cases = [
        ("substring('é2345', 1.5, 2.6)", "234"),
        ("substring('12345', 0, 3)", "12"),
        ("substring('12345', -1 div 0, 1 div 0)", ""),
        ("concat(substring-before('a/b/c', '/'), substring-after('a/b/c', '/'), substring-after('x', ''))", "ab/cx"),
        ("translate('--aébé', 'é-é', 'E')", "aEbE"),
        ("normalize-space(' a \n b ')", "a b"),
        ("string-length('é🙂')", "2"),
        ("concat(name(q:e), local-name(q:e), namespace-uri(q:e), name(none))", "p:eeu"),
        ("lang('EN') and not(lang('e')) and starts-with(d, 't') and contains(d, 'uv')", "true"),
        ("//b = 7 and //b != 7 and //b < a/c and //b > a/c", "true"),
        ("none = none or none != 1 or 'a' < 'b'", "false"),
        ("none = false() and 'x' = true() and '1.0' = 1 and '1.0' != '1'", "true"),
        ("//* = //* and //* != //* and not(//* = //@*)", "true"),
        ("3 > 2 > 1", "false"),
    ];
    check(&cases, evaluate);
}

#[test]
fn a_mistake_is_named_with_its_column() {
    let cases = [
        ("a[", "!column 3: expected a name, a value or a path, found the end"),
        ("a b", "!column 3: expected an operator"),
        ("a/z:b", "!column 3: the prefix `z` is not declared"),
        ("1 + upper-case(a)", "!column 5: there is no function upper-case()"),
        ("substring(a)", "!substring() takes 2 or 3 arguments, not 1"),
        ("count('a')", "!nodes are needed here, not a string"),
        ("sideways::a", "!expected an axis"),
        ("'a", "!never closed"),
        ("$x", "!there is no variable $x"),
    ];
    check(&cases, evaluate);
}

#[test]
fn a_missing_node_differs_from_an_empty_one() {
    let cases = [("<a><b/></a>", r#"Some("")"#), ("<a/>", "None"), ("<a><b>1</b><b>2</b></a>", r#"Some("1")"#)];
    let path = XPath::compile("/a/b", &[]).unwrap();
    check(&cases, |text| {
        let document = Document::parse(text)?;
        Ok(format!("{:?}", path.optional_string(&document, document.root())?))
    });
}
