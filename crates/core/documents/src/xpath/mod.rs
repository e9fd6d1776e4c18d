//! XPath 1.0. An expression is compiled once and is tied to no document.
//!
//! Numbers are doubles, as the standard says, with two exceptions for the sake of money: `sum()` adds in decimal, and
//! a fraction prints with at most 15 significant digits, so `0.1 + 0.2` prints as `0.3`.

mod axes;
pub(crate) mod budget;
mod compare;
pub(crate) mod eval;
mod functions;
pub(crate) mod node;
pub(crate) mod number;
pub(crate) mod parser;
mod paths;
mod plan;
mod predicates;
mod steps;
mod strings;
pub(crate) mod syntax;
pub(crate) mod value;

use self::budget::Budget;
use self::eval::{Evaluator, Focus};
use self::node::Node;
use self::parser::{Declarations, Parser};
use self::syntax::{Expr, Variable};
use crate::error::{Error, Result, input};
use crate::xml::{Document, Name, NodeId};

/// How deep parentheses, predicates, calls and comparisons may nest in one expression.
pub const MAX_NESTING: usize = 100;
/// The memory that one evaluation may hold, and a transform unless its options say otherwise.
pub const MEMORY_BYTES: usize = 1 << 30;

/// What an expression gives.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// In document order. Of adjacent text and CDATA nodes, which XPath takes as one, the first is given.
    Nodes(Vec<NodeId>),
    String(String),
    Number(f64),
    Boolean(bool),
}

/// A compiled expression.
#[derive(Debug, Clone)]
pub struct XPath(Expr);

impl XPath {
    /// `namespaces` pairs prefixes with namespaces. A name without a prefix is in no namespace.
    pub fn compile(text: &str, namespaces: &[(&str, &str)]) -> Result<Self> {
        Parser::new(text, &mut Prefixes(namespaces)).whole_expression().map(Self)
    }

    pub fn evaluate(&self, document: &Document, context: NodeId) -> Result<Value> {
        self.run(document, context, |evaluator, expr, focus| {
            Ok(match evaluator.value(expr, focus)? {
                value::Value::Nodes(nodes) => Value::Nodes(nodes.iter().filter_map(|node| node.handle()).collect()),
                value::Value::Number(number) => Value::Number(number),
                value::Value::Boolean(boolean) => Value::Boolean(boolean),
                other => Value::String(other.into_text(evaluator.budget)?.to_string()),
            })
        })
    }

    /// Fails if the expression gives anything but nodes.
    pub fn nodes(&self, document: &Document, context: NodeId) -> Result<Vec<NodeId>> {
        self.run(document, context, |evaluator, expr, focus| {
            Ok(evaluator.nodes(expr, focus)?.iter().filter_map(|node| node.handle()).collect())
        })
    }

    /// The first of [`nodes`](Self::nodes), where possible without looking for the rest.
    pub fn first(&self, document: &Document, context: NodeId) -> Result<Option<NodeId>> {
        self.run(document, context, |evaluator, expr, focus| Ok(evaluator.first(expr, focus)?.and_then(Node::handle)))
    }

    /// The result as by `string()`.
    pub fn string(&self, document: &Document, context: NodeId) -> Result<String> {
        self.run(document, context, |evaluator, expr, focus| Ok(String::from(&*evaluator.text(expr, focus)?)))
    }

    /// Like [`string`](Self::string), but `None` where the expression selects no node.
    pub fn optional_string(&self, document: &Document, context: NodeId) -> Result<Option<String>> {
        if self.0.kind() != syntax::Kind::Nodes {
            return self.string(document, context).map(Some);
        }
        self.run(document, context, |evaluator, expr, focus| {
            Ok(evaluator.first(expr, focus)?.map(|node| node.string_value().into_owned()))
        })
    }

    /// The result as by `number()`.
    pub fn number(&self, document: &Document, context: NodeId) -> Result<f64> {
        self.run(document, context, |evaluator, expr, focus| evaluator.number(expr, focus))
    }

    /// The result as by `boolean()`.
    pub fn boolean(&self, document: &Document, context: NodeId) -> Result<bool> {
        self.run(document, context, |evaluator, expr, focus| evaluator.boolean(expr, focus))
    }

    fn run<T>(
        &self,
        document: &Document,
        context: NodeId,
        work: impl for<'a> FnOnce(&Evaluator<'a, '_>, &'a Expr, Focus<'a>) -> Result<T>,
    ) -> Result<T> {
        let (budget, node) = (Budget::new(MEMORY_BYTES, &|| false), Node::new(document, context));
        work(&Evaluator { budget: &budget, host: None, locals: &[], current: node }, &self.0, Focus::on(node))
    }
}

/// A number as `string()` prints it: never with an exponent.
pub fn number_to_string(number: f64) -> String {
    number::print(number)
}

struct Prefixes<'a>(&'a [(&'a str, &'a str)]);

impl Declarations for Prefixes<'_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.0.iter().find(|binding| binding.0 == prefix).map(|binding| binding.1)
    }

    fn variable(&mut self, name: &Name) -> Result<Variable> {
        Err(Error::new(format!("there is no variable ${}", input(name)), "write its value in the expression"))
    }

    fn extension(&mut self, name: &Name, _: Vec<Expr>) -> Result<Expr> {
        Err(parser::unknown_function(name))
    }
}
