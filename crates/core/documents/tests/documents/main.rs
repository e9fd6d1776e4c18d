//! XML, XPath and XSLT, through the crate's public interface.

mod edit;
mod formats;
mod fuzz;
mod limits;
mod mistakes;
mod modules;
mod output;
mod properties;
mod xml;
mod xpath;
mod xslt;

use backshift_documents::Error;
use backshift_documents::xml::Document;
use backshift_documents::xslt::{Options, Output, Stylesheet, no_files};
use proptest::test_runner::{Config, RngSeed};

const NAMESPACES: &str = r#"xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:exsl="http://exslt.org/common"
    xmlns:set="http://exslt.org/sets" xmlns:math="http://exslt.org/math" xmlns:str="http://exslt.org/strings"
    exclude-result-prefixes="exsl set math str""#;

const STAFF: &str = "<staff><p id='1' d='x'><n>Bo</n><pay>10.10</pay></p><p id='2' d='y'><n>al</n><pay>2.20</pay></p>\
    <p id='3' d='x'><n>Éva</n><pay>30</pay></p></staff>";

/// Each case is an input and what `run` gives for it. An expectation that starts with `!` is a part of an error.
#[track_caller]
fn check<I: Copy + std::fmt::Debug>(cases: &[(I, &str)], run: impl Fn(I) -> Result<String, Error>) {
    let mut failures = Vec::new();
    for &(input, expected) in cases {
        let found = run(input);
        let passes = match (&found, expected.strip_prefix('!')) {
            (Err(error), Some(part)) => error.to_string().contains(part) && !error.help().is_empty(),
            (found, _) => found.as_deref() == Ok(expected),
        };
        if !passes {
            failures
                .push(format!("{input:?}\n  expected {expected:?}\n  found    {:?}", found.map_err(|e| e.to_string())));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The declarations start on line 2.
fn stylesheet(declarations: &str) -> String {
    format!("<xsl:stylesheet version='1.0' {}>\n{declarations}</xsl:stylesheet>", NAMESPACES.replace('\n', ""))
}

fn at_root(body: &str) -> String {
    format!("<xsl:template match='/'>{body}</xsl:template>")
}

fn transform(declarations: &str, source: &str, options: &Options) -> Result<Output, Error> {
    let compiled = Stylesheet::compile(&stylesheet(declarations), &no_files).map_err(|mut errors| errors.remove(0))?;
    compiled.transform(&Document::parse(source)?, options)
}

fn markup(output: Output) -> Result<String, Error> {
    output.tree().node_to_xml(output.tree().root())
}

fn run(declarations: &str, source: &str) -> Result<String, Error> {
    markup(transform(declarations, source, &Options::default())?)
}

fn run_body(body: &str) -> Result<String, Error> {
    run(&at_root(body), STAFF)
}

fn value_of(expression: &str) -> String {
    at_root(&format!("<xsl:value-of select=\"{expression}\"/>"))
}
