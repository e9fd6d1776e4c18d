//! What a caller supplies: other files, parameters and a place for messages.

use std::cell::RefCell;

use backshift_documents::xml::Document;
use backshift_documents::xslt::{Options, Parameter, Resource, Stylesheet, no_files};
use backshift_documents::{Error, ErrorKind};

use crate::{NAMESPACES, at_root, check, markup, stylesheet, transform, value_of};

fn resolve(href: &str, base: Option<&str>) -> Result<Resource, String> {
    let location = format!("{}{href}", base.map_or("", |base| base.trim_end_matches(|c| c != '/')));
    let text = match &*location {
        "lib/low.xsl" => {
            stylesheet("<xsl:variable name='v' select='1'/><xsl:template match='a' priority='9'>low</xsl:template>")
        }
        "lib/mid.xsl" => {
            stylesheet("<xsl:import href='low.xsl'/><xsl:template match='a'>mid <xsl:apply-imports/></xsl:template>")
        }
        "lib/read.xsl" => stylesheet(&value_of("document(document('one.xml')/next)")),
        "lib/wrong.xsl" => stylesheet("\n<xsl:template/>"),
        "lib/stop.xsl" => {
            stylesheet("<xsl:template name='stop'>\n<xsl:message terminate='yes'>no IBAN</xsl:message></xsl:template>")
        }
        "self.xsl" => stylesheet("<xsl:include href='self.xsl'/>"),
        "whole.xsl" => format!(
            "<o xsl:version='1.0' {}><xsl:value-of select='name(*)'/></o>",
            NAMESPACES.replace("exclude", "xsl:exclude")
        ),
        "lib/one.xml" => "<next>two.xml</next>".into(),
        "lib/two.xml" => "<end>found</end>".into(),
        "bad.xml" => "<a>".into(),
        _ => return Err("no such file".into()),
    };
    Ok(Resource { location, bytes: text.into() })
}

fn run(declarations: &str) -> Result<String, Error> {
    let compiled = Stylesheet::compile(&stylesheet(declarations), &resolve).map_err(|mut errors| errors.remove(0))?;
    markup(compiled.transform(&Document::parse("<a/>")?, &Options { documents: &resolve, ..Options::default() })?)
}

#[test]
fn other_files_come_from_the_resolver() {
    let cases = [
        ("<xsl:import href='lib/mid.xsl'/>", "mid low"),
        (
            "<xsl:import href='lib/mid.xsl'/><xsl:template match='*'>top <xsl:apply-imports/></xsl:template>",
            "top mid low",
        ),
        (&format!("<xsl:import href='lib/low.xsl'/><xsl:variable name='v' select='2'/>{}", value_of("$v")), "2"),
        ("<xsl:include href='lib/low.xsl'/><xsl:template match='a'>top</xsl:template>", "low"),
        ("<xsl:include href='lib/low.xsl'/><xsl:variable name='v'/>", "!`v` is declared twice"),
        ("<xsl:include href='whole.xsl'/>", "<o>a</o>"),
        ("<xsl:include href='lib/read.xsl'/>", "found"),
        (&value_of("count(document('lib/one.xml') | document('one.xml', document('lib/two.xml')))"), "1"),
        ("<xsl:include href='lib/wrong.xsl'/>", "!lib/wrong.xsl, line 3, column 1: <xsl:template> has no `match`"),
        ("<xsl:include href='self.xsl'/>", "!self.xsl, line 2, column 20: `self.xsl` includes or imports itself"),
        ("<xsl:import href='none.xsl'/>", "!cannot read `none.xsl`: no such file"),
        ("<xsl:output/><xsl:import href='lib/low.xsl'/>", "!an import comes after"),
        (&value_of("document('none.xml')"), "!line 2, column 25: cannot read `none.xml`"),
        (&value_of("document('bad.xml')"), "!in `bad.xml`: line 1, column 4: <a> is never closed"),
    ];
    check(&cases, run);
}

#[test]
fn an_error_names_its_module_and_templates() {
    let rule =
        "<xsl:include href='lib/stop.xsl'/>\n<xsl:template match='a'><xsl:call-template name='stop'/></xsl:template>";
    let error = run(rule).unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Terminated, "lib/stop.xsl, line 3, column 1: no IBAN"));
    assert_eq!(error.templates(), [r#"name="stop" (lib/stop.xsl, line 2)"#, r#"match="a" (line 3)"#]);
}

#[test]
fn parameters_are_values_and_never_markup() {
    let cases: [(&[(&str, Parameter)], &str); 6] = [
        (&[], "string default"),
        (&[("p", Parameter::String("<'\"".into()))], "string &lt;'\""),
        (&[("p", Parameter::Number(1.5))], "number 1.5"),
        (&[("p", Parameter::Boolean(false))], "boolean false"),
        (&[("p", Parameter::String("\0".into()))], "!in the parameter `p`: XML cannot hold"),
        (&[("v", Parameter::Number(1.0))], "!the stylesheet has no parameter `v`"),
    ];
    let declared = "<xsl:param name='p' select='\"default\"'/><xsl:variable name='v'/>";
    let declarations = value_of("concat(exsl:object-type($p), ' ', $p)") + declared;
    check(&cases, |parameters| {
        markup(transform(&declarations, "<a/>", &Options { parameters, ..Options::default() })?)
    });
}

#[test]
fn messages_reach_the_caller_in_order() {
    let messages = RefCell::new(Vec::new());
    let options = Options { message: &|text| messages.borrow_mut().push(text.to_owned()), ..Options::default() };
    let unused = "<xsl:variable name='v'><xsl:message>first</xsl:message></xsl:variable>";
    transform(&(at_root("<xsl:message>at <xsl:value-of select='name(*)'/></xsl:message>") + unused), "<a/>", &options)
        .unwrap();
    assert_eq!(messages.into_inner(), ["first", "at a"]);
}

#[test]
fn threads_share_a_stylesheet_and_a_document() {
    let compiled = Stylesheet::compile(&stylesheet(&value_of("count(//b)")), &no_files).unwrap();
    let source = Document::parse("<a><b/><b/></a>").unwrap();
    let count = || markup(compiled.transform(&source, &Options::default()).unwrap()).unwrap();
    std::thread::scope(|scope| {
        assert_eq!([scope.spawn(count), scope.spawn(count)].map(|t| t.join().unwrap()), ["2", "2"])
    });
}
