//! Why a document, an expression or a stylesheet fails.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// XML cannot hold it, so it is never a part of what is worth showing.
const MARK: &str = "\u{1}";

/// Displays as `pay.xsl, line 3, column 7: message`. The caller shows `help` and `templates`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The message with [`MARK`] before and after each piece of input.
    marked: String,
    /// It quotes no input.
    help: String,
    position: Option<Position>,
    module: Option<String>,
    templates: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input or the request is wrong.
    Invalid,
    /// A bound on size, depth or memory was reached.
    Limit,
    /// The caller's `interrupted` check stopped a transform.
    Interrupted,
    /// The stylesheet ran `xsl:message terminate="yes"`.
    Terminated,
}

/// A place in a text. The offset counts bytes from 0; lines and columns count from 1, columns in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub offset: usize,
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(crate) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        Self { offset: before.len(), line, column: before[start..].chars().count() + 1 }
    }
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The message with a stand-in for what it quotes of a document or an expression, which may be a secret.
    pub fn message_with_input_as(&self, stand_in: &str) -> String {
        self.0.marked.split(MARK).step_by(2).collect::<Vec<_>>().join(stand_in)
    }

    /// The next step.
    pub fn help(&self) -> &str {
        &self.0.help
    }

    /// Where in the document, expression or stylesheet module. Errors of editing and writing have none.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    /// The included or imported stylesheet that `position` is in, as the resolver named it. `None` is the main one.
    pub fn module(&self) -> Option<&str> {
        self.0.module.as_deref()
    }

    /// The templates that were running, innermost first.
    pub fn templates(&self) -> &[String] {
        &self.0.templates
    }

    #[cold]
    pub(crate) fn of_kind(kind: ErrorKind, message: impl Into<String>, help: impl Into<String>) -> Self {
        let (marked, help): (String, _) = (message.into(), help.into());
        let message = marked.replace(MARK, "");
        Self(Box::new(Details { kind, message, marked, help, position: None, module: None, templates: Vec::new() }))
    }

    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Invalid, message, help)
    }

    pub(crate) fn limit(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Limit, message, help)
    }

    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        self.0.position = Some(Position::of(text, offset));
        self
    }

    pub(crate) fn in_module(mut self, location: &Option<String>) -> Self {
        self.0.module.clone_from(location);
        self
    }

    pub(crate) fn through(mut self, template: String) -> Self {
        self.0.templates.push(template);
        self
    }

    /// For a fault in another text than the one that positions refer to: moves the position into the message.
    pub(crate) fn flattened(self, context: &str) -> Self {
        Self::of_kind(self.kind(), format!("{context}: {}{}", self.place(), self.0.marked), self.help())
    }

    pub(crate) fn reworded(mut self, message: impl FnOnce(&str) -> String) -> Self {
        self.0.marked = message(&self.0.marked);
        self.0.message = self.0.marked.replace(MARK, "");
        self
    }

    fn place(&self) -> String {
        let module = self.module().map(|module| format!("{module}, "));
        let position = self.position().map(|Position { line, column, .. }| format!("line {line}, column {column}: "));
        module.into_iter().chain(position).collect()
    }
}

/// Users' text for a message, marked so that it can be withheld.
pub(crate) fn input(text: impl fmt::Display) -> String {
    format!("{MARK}{}{MARK}", text.to_string().replace(MARK, " "))
}

/// The same in backticks, and cut short.
pub(crate) fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(80);
    let shown = text[..end].replace(char::is_control, " ");
    input(format_args!("`{shown}{}`", if end < text.len() { "…" } else { "" }))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place(), self.message())
    }
}

impl std::error::Error for Error {}
