//! Reading PeopleCode into a tree.

mod blocks;
mod classes;
mod declarations;
pub(crate) mod directives;
mod expressions;
mod flaw;
mod lexer;
mod parser;
mod report;
mod statements;
mod token;
pub mod tree;

use backshift_definitions::{Diagnostics, Text};
pub(crate) use expressions::{MAX_DIGITS, significant_digits};

/// Reads a script and reports every mistake in its form. After an error the tree lacks what could not be read.
pub fn parse(text: &Text) -> (tree::Unit, Diagnostics) {
    let mut report = report::Report::new(text);
    let tokens = directives::choose(&text.value, &lexer::tokens(&text.value), &mut report);
    let mut parser = parser::Parser::new(&text.value, tokens, report);
    (parser.unit(), parser.finish())
}
