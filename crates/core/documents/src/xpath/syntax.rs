//! The tree of a compiled expression.

use crate::error::Error;
use crate::xml::Name;

#[derive(Debug, Clone)]
pub(crate) enum Expr {
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Box<[Expr; 2]>, Comparison),
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Union(Vec<Expr>),
    Path(Path),
    Filter(Box<Expr>, Vec<Predicate>),
    Text(Box<str>),
    Number(f64),
    Variable(Variable),
    Call(Function, Vec<Expr>),

    /// A function that the host supplies, by the host's own number for the call.
    Extension(usize, Kind, Vec<Expr>),
    /// A mistake that counts only if it is evaluated.
    Fail(Error),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Variable {
    Local(usize),
    Global(usize),
}

/// An expression's type, as far as it is known before it runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Nodes,
    Text,
    Number,
    Boolean,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug, Clone)]
pub(crate) struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
    /// How nodes come when the steps are followed depth first from one node.
    pub order: Order,
}

#[derive(Debug, Clone)]
pub(crate) enum Start {
    Context,
    Root,
    Nodes(Box<Expr>),
}

/// Each promises all that the ones before it do.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Order {
    Unknown,
    Distinct,
    Sorted,
    /// No node is inside another.
    Flat,
    Single,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Predicate>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Child,
    Attribute,
    Itself,
    Parent,
    Descendant,
    DescendantOrSelf,
    Ancestor,
    AncestorOrSelf,
    FollowingSibling,
    PrecedingSibling,
    Following,
    Preceding,
    Namespace,
}

#[derive(Debug, Clone)]
pub(crate) enum Test {
    Name(Name),
    /// `prefix:*`.
    Namespace(Box<str>),
    /// `*`.
    Any,
    Node,
    Text,
    Comment,
    Instruction(Option<Box<str>>),
}

#[derive(Debug, Clone)]
pub(crate) struct Predicate {
    pub expr: Expr,
    /// Whether a node's position can matter.
    pub positional: bool,
    /// Whether it calls `last()`.
    pub sized: bool,
    /// Whether it is the same for every node, or compares `position()` with something that is.
    pub windowed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Function {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
    /// From XSLT. Outside a stylesheet it is the node that the whole expression starts from.
    Current,
}

/// A function's name, what it stands for, the fewest and most arguments, and its result.
pub(crate) type Signature<F> = (&'static str, F, usize, usize, Kind);

pub(crate) const FUNCTIONS: &[Signature<Function>] = &[
    ("last", Function::Last, 0, 0, Kind::Number),
    ("position", Function::Position, 0, 0, Kind::Number),
    ("count", Function::Count, 1, 1, Kind::Number),
    ("id", Function::Id, 1, 1, Kind::Nodes),
    ("local-name", Function::LocalName, 0, 1, Kind::Text),
    ("namespace-uri", Function::NamespaceUri, 0, 1, Kind::Text),
    ("name", Function::Name, 0, 1, Kind::Text),
    ("string", Function::String, 0, 1, Kind::Text),
    ("concat", Function::Concat, 2, usize::MAX, Kind::Text),
    ("starts-with", Function::StartsWith, 2, 2, Kind::Boolean),
    ("contains", Function::Contains, 2, 2, Kind::Boolean),
    ("substring-before", Function::SubstringBefore, 2, 2, Kind::Text),
    ("substring-after", Function::SubstringAfter, 2, 2, Kind::Text),
    ("substring", Function::Substring, 2, 3, Kind::Text),
    ("string-length", Function::StringLength, 0, 1, Kind::Number),
    ("normalize-space", Function::NormalizeSpace, 0, 1, Kind::Text),
    ("translate", Function::Translate, 3, 3, Kind::Text),
    ("boolean", Function::Boolean, 1, 1, Kind::Boolean),
    ("not", Function::Not, 1, 1, Kind::Boolean),
    ("true", Function::True, 0, 0, Kind::Boolean),
    ("false", Function::False, 0, 0, Kind::Boolean),
    ("lang", Function::Lang, 1, 1, Kind::Boolean),
    ("number", Function::Number, 0, 1, Kind::Number),
    ("sum", Function::Sum, 1, 1, Kind::Number),
    ("floor", Function::Floor, 1, 1, Kind::Number),
    ("ceiling", Function::Ceiling, 1, 1, Kind::Number),
    ("round", Function::Round, 1, 1, Kind::Number),
    ("current", Function::Current, 0, 0, Kind::Nodes),
];
