//! Input that would exhaust the stack, the memory or the time is an error. Tests run on threads of 2 MB.

use std::cell::Cell;

use backshift_documents::ErrorKind;
use backshift_documents::xml::{Document, MAX_DEPTH};
use backshift_documents::xpath::{MAX_NESTING, XPath};
use backshift_documents::xslt::{MAX_STYLESHEET_DEPTH, Options, Resource, Stylesheet};

use crate::{at_root, check, markup, run, run_body, stylesheet, transform, value_of};

const IDENTITY: &str = "<xsl:template match='node()'><xsl:copy><xsl:apply-templates/></xsl:copy></xsl:template>";

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

/// A template that runs `body` with `$p`, and is first called with `start`.
fn recursion(start: &str, body: &str) -> String {
    at_root(&call(start)) + &format!("<xsl:template name='t'><xsl:param name='p'/>{body}</xsl:template>")
}

fn call(argument: &str) -> String {
    format!("<xsl:call-template name='t'><xsl:with-param name='p' select=\"{argument}\"/></xsl:call-template>")
}

#[test]
fn entities_are_bounded_and_never_fetched() {
    let bomb = |seed: &str, body: &str| {
        let levels: String =
            (1..12).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
        format!("<!DOCTYPE a [<!ENTITY e0 '{seed}'>{levels}]>{body}")
    };
    let long = "x".repeat(10_000);
    let cases = [
        (&*bomb(&long, "<a>&e11;</a>"), "!add over 8 MiB"),
        (&bomb("", "<a b='&e11;'/>"), "!add over 8 MiB"),
        (&format!("<!DOCTYPE a [<!ATTLIST b c CDATA '{long}'>]><a>{}</a>", "<b/>".repeat(1000)), "!add over 8 MiB"),
        ("<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "!entities nest more than 16 deep"),
        ("<!DOCTYPE a [<!ENTITY e SYSTEM 'other.txt'>]><a>&e;</a>", "!the entity `e` is external"),
        ("<!DOCTYPE a [<!ENTITY % e SYSTEM 'other.dtd'>%e;]><a/>", "!the entity `%e` is external"),
        ("<!DOCTYPE a SYSTEM 'other.dtd'><a>x</a>", "x"),
        (&nest("<a>", "", "</a>", MAX_DEPTH + 1), "!elements nest more than 10000 deep"),
        (&(0..2000).map(|n| format!("<a xmlns='{n}'>")).collect::<String>(), "!namespace declarations are in force"),
    ];
    check(&cases, |text| Document::parse(text).map(|document| document.string_value(document.root()).into()));
}

#[test]
fn the_deepest_document_can_be_used() {
    let text = nest("<a>", "x", "</a>", MAX_DEPTH);
    let mut document = Document::parse(&text).unwrap();
    let copy = document.copy(document.root()).unwrap();
    assert_eq!(document.node_to_xml(copy).unwrap(), text);
    assert!(document.to_indented_xml().unwrap().len() < text.len() * 20);
    let count = XPath::compile("count(//a//a/ancestor::a)", &[]).unwrap().number(&document, document.root());
    assert_eq!(count, Ok(MAX_DEPTH as f64 - 1.0));
    assert_eq!(document.append(document.document_element().unwrap(), copy).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(run(IDENTITY, &text).unwrap(), text);
}

#[test]
fn expressions_may_be_long_but_not_endlessly_deep() {
    let cases = [
        (&*nest("(1 or 1 and 1 + 1 * -", "1", ")", MAX_NESTING - 1), "true"),
        (&nest(&format!("{}self::*[", "self::*/".repeat(20)), "1", "]", MAX_NESTING - 1), "x"),
        (&nest("(", "1", ")", 10_000), "!nests more than 100 deep"),
        (&nest("1 = ", "1", "", 10_000), "!nests more than 100 deep"),
        (&nest("1 + ", "1", "", 10_000), "10001"),
        (&nest("-", "1", "", 10_000), "1"),
        (&nest("../*/", ".", "", 10_000), "x"),
    ];
    let document = Document::parse("<a>x</a>").unwrap();
    check(&cases, |text| XPath::compile(text, &[])?.clone().string(&document, document.document_element().unwrap()));
}

#[test]
fn stylesheets_may_nest_and_recur_within_bounds() {
    let countdown = format!("<xsl:if test='$p'>{}</xsl:if><xsl:if test='$p = 10000'>done</xsl:if>", call("$p - 1"));
    let circle = "<xsl:attribute-set name='s' use-attribute-sets='s'/>";
    let cases = [
        (&*recursion("10000", &countdown), "done"),
        (&recursion("1", &call("$p")), "!nest more than 50000 deep"),
        (&(at_root("<a xsl:use-attribute-sets='s'/>") + circle), "!nest more than 50000 deep"),
    ];
    check(&cases, |declarations| run(declarations, "<a/>"));
    let cases = [(MAX_STYLESHEET_DEPTH - 3, "x"), (MAX_STYLESHEET_DEPTH, "!nest more than 256 deep")];
    check(&cases, |depth| run_body(&nest("<xsl:if test='1'>", "x", "</xsl:if>", depth)));
}

#[test]
fn endless_includes_are_refused() {
    let text = stylesheet("<xsl:import href='x'/>");
    let longer = |_: &str, base: Option<&str>| {
        Ok(Resource { location: format!("{}x", base.unwrap_or("")), bytes: text.clone().into() })
    };
    assert_eq!(Stylesheet::compile(&text, &longer).unwrap_err()[0].kind(), ErrorKind::Limit);
}

#[test]
fn runaway_memory_is_an_error() {
    let doubled = "<xsl:call-template name='t'><xsl:with-param name='p'><a><xsl:copy-of select='$p'/>\
        <xsl:copy-of select='$p'/></a></xsl:with-param></xsl:call-template>";
    let released = format!(
        "<xsl:variable name='v' select='str:padding(10000)'/><xsl:if test='$p'>{0}{0}</xsl:if>",
        call("$p - 1")
    );
    let cases = [
        (&*recursion("'x'", &call("concat($p, $p)")), "!need more than 1 MiB"),
        (&recursion("'x'", doubled), "!need more than 1 MiB"),
        (&recursion("40", &format!("<a/><xsl:if test='$p'>{0}{0}</xsl:if>", call("$p - 1"))), "!need more than 1 MiB"),
        (&value_of("str:padding(1 div 0)"), "!need more than 1 MiB"),
        (&recursion("7", &released), ""),
    ];
    let options = Options { memory_bytes: 1 << 20, ..Options::default() };
    check(&cases, |declarations| markup(transform(declarations, "<a/>", &options)?));
}

#[test]
fn a_long_transform_can_be_interrupted() {
    let cases = [
        (&*recursion("60", &format!("<xsl:if test='$p'>{0}{0}</xsl:if>", call("$p - 1"))), "Interrupted"),
        (&value_of(&nest("//*[", "0", "]", 10)), "Interrupted"),
    ];
    check(&cases, |declarations| {
        let polls = Cell::new(0);
        let options = Options { interrupted: &|| polls.replace(polls.get() + 1) == 3, ..Options::default() };
        let error = transform(declarations, &nest("<a>", "", "</a>", 50), &options).unwrap_err();
        Ok(format!("{:?}", error.kind()))
    });
}
