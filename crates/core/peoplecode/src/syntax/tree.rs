//! A script as it is written. Places are byte ranges in its text.

use backshift_definitions::Name;
use backshift_value::Decimal;

pub type At = std::ops::Range<usize>;

/// A variable keeps its `&`, and a system name its `%`.
#[derive(Debug, Clone)]
pub struct Word {
    pub name: Name,
    pub at: At,
}

/// An action's script, a library of functions, or a class.
#[derive(Debug, Default)]
pub struct Unit {
    pub imports: Vec<Import>,
    pub class: Option<Class>,
    /// What follows `end-class`.
    pub bodies: Vec<Body>,
    pub declared: Vec<DeclaredFunction>,
    pub functions: Vec<Function>,
    /// All that stands outside functions and classes, declarations of variables included.
    pub statements: Block,
}

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub struct Import {
    /// `PKG:Sub:Class`, or for `PKG:Sub:*` just `PKG:Sub`.
    pub path: Word,
    pub whole_package: bool,
}

#[derive(Debug)]
pub struct DeclaredFunction {
    pub name: Word,
    /// `RECORD.FIELD.Event`. Missing for `Declare Function … Library`, which names a DLL.
    pub library: Option<Word>,
}

/// `array of array of string` has two dimensions and the name `string`. A bare `array` is one of `any`.
#[derive(Debug, Clone)]
pub struct Type {
    pub dimensions: u8,
    /// A class may have its path: `PKG:Sub:Class`.
    pub name: Word,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Word,
    pub declared: Option<Type>,
    pub out: bool,
}

#[derive(Debug)]
pub struct Signature {
    pub name: Word,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Type>,
}

#[derive(Debug)]
pub struct Function {
    pub signature: Signature,
    pub body: Block,
}

#[derive(Debug)]
pub struct Class {
    pub name: Word,
    pub is_interface: bool,
    /// What it extends or implements.
    pub parents: Vec<Word>,
    pub members: Vec<(Access, Member)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

#[derive(Debug)]
pub enum Member {
    Method { signature: Signature, is_abstract: bool },
    Property(Property),
    Instance(Type, Vec<Word>),
    Constant(Word, Expression),
}

#[derive(Debug)]
pub struct Property {
    pub declared: Type,
    pub name: Word,
    pub get: bool,
    pub set: bool,
    pub readonly: bool,
    pub is_abstract: bool,
}

#[derive(Debug)]
pub struct Body {
    pub kind: BodyKind,
    pub name: Word,
    pub statements: Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BodyKind {
    Method,
    Get,
    Set,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Local,
    Global,
    /// Also `ComponentLife` and `PanelGroup`.
    Component,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Its first word.
    pub at: At,
}

#[derive(Debug)]
pub enum StatementKind {
    /// Only a single `Local` has a value.
    Declare {
        lifetime: Lifetime,
        declared: Type,
        names: Vec<Word>,
        value: Option<Expression>,
    },
    Constant(Word, Expression),
    Assign(Expression, Expression),
    Expression(Expression),
    If {
        condition: Expression,
        then: Block,
        otherwise: Block,
    },
    For {
        variable: Word,
        from: Expression,
        to: Expression,
        step: Option<Expression>,
        body: Block,
    },
    While(Expression, Block),
    Repeat(Block, Expression),
    Evaluate {
        subject: Expression,
        whens: Vec<When>,
        otherwise: Block,
    },
    Try(Block, Vec<Catch>),
    Throw(Expression),
    Break,
    Continue,
    Return(Option<Expression>),
    Exit(Option<Expression>),
    Error(Expression),
    Warning(Expression),
}

#[derive(Debug)]
pub struct When {
    pub comparison: Comparison,
    pub value: Expression,
    pub body: Block,
}

#[derive(Debug)]
pub struct Catch {
    pub class: Word,
    pub variable: Word,
    pub body: Block,
}

#[derive(Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub at: At,
}

#[derive(Debug)]
pub enum ExpressionKind {
    Null,
    Boolean(bool),
    Number(Decimal),
    Text(String),
    Variable(Word),
    /// `%Name`, with `%This` and `%Super`.
    System(Word),
    /// A bare name: a record, a field, or the `Record` of `Record.X`.
    Name(Word),
    /// `a.b`, and `Record."b"`.
    Member(Box<Expression>, Word),
    Call(Word, Vec<Expression>),
    Method(Box<Expression>, Word, Vec<Expression>),
    /// `a[i]`. `a[i, j]` is two of these.
    Index(Box<Expression>, Box<Expression>),
    /// `&rowset(i)`.
    Apply(Box<Expression>, Vec<Expression>),
    Create(Word, Vec<Expression>),
    Cast(Box<Expression>, Type),
    /// `@text`.
    Reference(Box<Expression>),
    Negate(Box<Expression>),
    Not(Box<Expression>),
    /// A run of operators of one precedence, from the left. Runs are flat, so that a long one makes no deep tree.
    Arithmetic(Box<Expression>, Vec<(Operator, Expression)>),
    Concatenate(Vec<Expression>),
    Compare(Box<Expression>, Comparison, Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

/// `Not =` is `NotEqual`, `Not <` is `AtLeast`, and so on. Each has a bit for greater, for equal and for less.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal = 0b010,
    NotEqual = 0b101,
    Less = 0b001,
    AtMost = 0b011,
    Greater = 0b100,
    AtLeast = 0b110,
}
