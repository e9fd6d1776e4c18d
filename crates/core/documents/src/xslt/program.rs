//! A compiled stylesheet. Names of templates, modes, variables and attribute sets have become indexes.

use std::sync::Arc;

use super::format::decimal::DecimalFormat;
use super::library::Library;
use super::module::{Module, Place, Prefixes};
use super::output::Settings;
use super::pattern::Pattern;
use super::rules::Mode;
use crate::error::Error;
use crate::xml::Name;
use crate::xpath::syntax::{Expr, Test};

#[derive(Default)]
pub(super) struct Program {
    pub modules: Vec<Module>,
    pub templates: Vec<Template>,
    /// The first is the one without a name.
    pub modes: Vec<Mode>,
    pub globals: Vec<Global>,
    pub keys: Vec<Key>,
    /// The definitions of one name, joined.
    pub attribute_sets: Vec<Body>,
    pub decimal_formats: Vec<(Option<Name>, DecimalFormat)>,
    /// Whether to strip the elements that pass each test; the strongest is last.
    pub space_rules: Vec<(Test, bool)>,
    pub calls: Vec<Call>,
    pub output: Arc<Settings>,
    pub warnings: Vec<Error>,
}

impl Program {
    pub fn locate(&self, error: Error, place: Place) -> Error {
        self.modules[place.module].locate(error, place.offset)
    }
}

pub(super) struct Template {
    /// `match="…"` or `name="…"`.
    pub label: String,
    pub place: Place,
    pub parameters: Vec<Binding>,
    pub body: Body,
}

pub(super) struct Global {
    pub binding: Binding,
    pub is_parameter: bool,
}

pub(super) struct Key {
    pub name: Name,
    pub definitions: Vec<(Pattern, Expr, Place)>,
}

/// One call of an XSLT or extension function.
pub(super) struct Call {
    pub function: Library,
    pub prefixes: Prefixes,
    pub module: usize,
}

/// A variable, a parameter or an argument.
pub(super) struct Binding {
    pub name: Name,
    pub content: Content,
    pub place: Place,
}

pub(super) enum Content {
    Select(Expr),
    /// A body that only writes the text of this expression.
    Text(Expr),
    Body(Body),
}

pub(super) type Body = Vec<Instruction>;

pub(super) struct Instruction {
    pub op: Op,
    pub place: Place,
}

/// An attribute value template is an expression that gives a string.
pub(super) enum Op {
    Text {
        text: Expr,
        raw: bool,
    },
    /// A literal result element, or `xsl:element`.
    Element {
        name: NodeName,
        namespaces: Vec<(String, String)>,
        body: Body,
    },
    Attribute {
        name: NodeName,
        value: Content,
    },
    UseAttributeSets(Vec<usize>),
    Comment(Content),
    ProcessingInstruction {
        target: Expr,
        data: Content,
    },
    Copy {
        sets: Vec<usize>,
        body: Body,
    },
    CopyOf(Expr),
    ApplyTemplates {
        selection: Selection,
        mode: usize,
        arguments: Vec<Binding>,
    },
    ApplyImports,
    CallTemplate {
        template: usize,
        arguments: Vec<Binding>,
    },
    ForEach(Selection, Body),
    /// Also `xsl:if`, and the `xsl:fallback` that always runs.
    Choose(Vec<Branch>),
    /// Takes the next local slot until its body ends.
    Variable(Content),
    Message {
        text: Content,
        terminate: bool,
    },
    Number(Box<Numbering>),
    Fail(Error),
}

pub(super) struct Branch {
    pub test: Option<Expr>,
    pub place: Place,
    pub body: Body,
}

pub(super) enum NodeName {
    Fixed(Name),
    Computed(Box<ComputedName>),
}

pub(super) struct ComputedName {
    pub name: Expr,
    pub namespace: Option<Expr>,
    pub prefixes: Prefixes,
}

pub(super) struct Selection {
    pub nodes: Expr,
    pub sorts: Vec<Sort>,
}

pub(super) struct Sort {
    pub key: Expr,
    pub data_type: Option<Expr>,
    pub order: Option<Expr>,
    pub case_order: Option<Expr>,
    pub language: Option<Expr>,
    pub place: Place,
}

pub(super) struct Numbering {
    pub value: Option<Expr>,
    pub level: Level,
    pub count: Option<Pattern>,
    pub from: Option<Pattern>,
    pub format: Option<Expr>,
    pub letter_value: Option<Expr>,
    /// The separator and the size.
    pub grouping: Option<(Expr, Expr)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Single,
    Multiple,
    Any,
}

/// An attribute that takes one of a few words.
pub(super) struct Choice<T: 'static> {
    pub attribute: &'static str,
    pub words: &'static [(&'static str, T)],
}

pub(super) const NUMERIC: Choice<bool> = Choice { attribute: "data-type", words: &[("text", false), ("number", true)] };
pub(super) const DESCENDING: Choice<bool> =
    Choice { attribute: "order", words: &[("ascending", false), ("descending", true)] };
pub(super) const UPPER_FIRST: Choice<bool> =
    Choice { attribute: "case-order", words: &[("lower-first", false), ("upper-first", true)] };
pub(super) const ALPHABETIC: Choice<bool> =
    Choice { attribute: "letter-value", words: &[("traditional", false), ("alphabetic", true)] };

impl<T: Copy> Choice<T> {
    pub fn read(&self, word: &str) -> Result<T, Error> {
        self.words.iter().find(|known| known.0 == word.trim()).map(|known| known.1).ok_or_else(|| {
            let words: Vec<_> = self.words.iter().map(|known| format!("`{}`", known.0)).collect();
            let message = format!("`{}` cannot be {}", self.attribute, crate::error::quoted(word));
            Error::new(message, format!("use {}", words.join(" or ")))
        })
    }
}
