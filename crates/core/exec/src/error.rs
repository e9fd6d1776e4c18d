//! Why work stopped, and where.

use std::fmt;
use std::ops::{Deref, DerefMut};

use backshift_db::ErrorKind;
use backshift_definitions::{Cause, Diagnostics, Span, Unbound};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure it is, which decides whether the work may go on or be retried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FailureKind")]
pub enum Kind {
    /// An action failed on its data. `on_error` and `max_errors` apply.
    Action,
    /// The program asked to stop. `max_errors` applies.
    Abort,
    /// Wrong code or a broken machine: the next row would fare no better.
    Fatal,
    /// A deadlock or the like. Going back to the checkpoint may cure it.
    Conflict,
    /// The database cannot be reached.
    Disconnected,
    /// It was told to stop.
    Interrupted,
    /// The run was cancelled, or belongs to another worker now.
    Lost,
}

/// What went wrong, and where.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// What kind of failure it is.
    pub kind: Kind,
    /// What went wrong.
    pub message: String,
    /// The definition's file.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<usize>,
    /// `PROGRAM.SECTION.STEP`.
    pub step: Option<String>,
    /// In a script, each function's place, from the innermost call outwards.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// The statement, as it is written.
    pub statement: Option<String>,
    /// The bound values, as `FIELD = value`.
    pub values: Vec<String>,
    /// The row of each loop, from the outermost.
    pub rows: Vec<String>,
    /// What to do about it.
    pub hint: Option<String>,
    /// It happened inside a critical section.
    pub critical: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub cause: Option<Cause>,
    /// The database's disk is full, or the like. It is not stored.
    #[serde(skip)]
    is_environmental: bool,
}

impl Failure {
    /// Whether the definitions or the data are at fault, so that no other server and no later try would fare better.
    #[doc(hidden)]
    pub fn is_inherent(&self) -> bool {
        matches!(self.kind, Kind::Fatal | Kind::Action | Kind::Abort) && !self.is_environmental
    }
}

/// Boxed, since every action returns a `Result`.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    failure: Failure,
    wording: Wording,
    is_duplicate_key: bool,
}

#[derive(Debug, Clone)]
enum Wording {
    /// The engine's or a handler's own.
    Own,
    /// It may quote data, and this says as much without any.
    Quoting(String),
    Withheld,
}

impl Error {
    /// An error of this kind.
    pub fn new(kind: Kind, message: impl fmt::Display) -> Self {
        let message = message.to_string().replace('\0', "\u{fffd}");
        let (file, line, step, calls, statement, values, rows, hint, cause) = Default::default();
        let (critical, is_environmental) = (false, false);
        let failure = Failure {
            kind,
            message,
            file,
            line,
            step,
            calls,
            statement,
            values,
            rows,
            hint,
            critical,
            cause,
            is_environmental,
        };
        Self(Box::new(Details { failure, wording: Wording::Own, is_duplicate_key: false }))
    }

    /// An error that no `on_error` or `max_errors` passes over.
    pub fn fatal(message: impl fmt::Display) -> Self {
        Self::new(Kind::Fatal, message)
    }

    /// Adds what to do about it.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[doc(hidden)]
    pub fn with_optional_hint(mut self, hint: Option<String>) -> Self {
        self.hint = hint;
        self
    }

    #[doc(hidden)]
    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.cause = Some(cause);
        self
    }

    /// Gives the error a place, unless it has a closer one.
    #[doc(hidden)]
    pub fn at(mut self, span: &Span) -> Self {
        if self.file.is_none() {
            (self.file, self.line) = (Some(span.source.path.clone()), Some(span.line()));
        }
        self
    }

    /// The same error, which nothing may go on from.
    pub fn into_fatal(mut self) -> Self {
        self.kind = Kind::Fatal;
        self
    }

    /// What went wrong, and where.
    pub fn into_failure(self) -> Failure {
        self.0.failure
    }

    /// Whether a primary key or a unique index refused a row.
    pub fn is_duplicate_key(&self) -> bool {
        self.0.is_duplicate_key
    }

    /// Gives what to say in place of the message where data must not be shown.
    #[doc(hidden)]
    pub fn reducible_to(mut self, without_values: String) -> Self {
        self.0.wording = Wording::Quoting(without_values);
        self
    }

    /// Swaps a message that may quote data for the one that does not.
    #[doc(hidden)]
    pub fn without_values(mut self) -> Self {
        if let Wording::Quoting(words) = &mut self.0.wording {
            self.0.failure.message = std::mem::take(words);
            self.0.wording = Wording::Withheld;
        }
        self
    }

    pub(crate) fn is_withheld(&self) -> bool {
        matches!(self.0.wording, Wording::Withheld)
    }

    /// The transaction is gone, so no `on_error` or `max_errors` may go on from here.
    #[doc(hidden)]
    pub fn into_failed_commit(self, has_secrets: bool) -> Self {
        let mut error = if has_secrets { self.without_values() } else { self };
        if error.kind != Kind::Action {
            return error;
        }
        error.message = format!("the commit failed: {}", error.message);
        error.into_fatal().with_hint("look for a deferred constraint that the work since the last commit breaks")
    }
}

impl Deref for Error {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0.failure
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Failure {
        &mut self.0.failure
    }
}

impl From<backshift_db::Error> for Error {
    fn from(error: backshift_db::Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Data => Kind::Action,
            ErrorKind::Compile | ErrorKind::Misuse | ErrorKind::System => Kind::Fatal,
            ErrorKind::Conflict => Kind::Conflict,
            ErrorKind::Disconnected => Kind::Disconnected,
            ErrorKind::Interrupted => Kind::Interrupted,
        };
        let mut converted = Self::new(kind, error.message);
        converted.0.is_duplicate_key = error.is_duplicate_key;
        converted.is_environmental = error.kind == ErrorKind::System;
        error.without_values.into_iter().fold(converted, Self::reducible_to)
    }
}

/// Mistakes in code that could only be compiled at run time. The first is reported.
impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        let mut errors = diagnostics.iter().filter(|found| found.severity == backshift_definitions::Severity::Error);
        let Some(first) = errors.next() else { return Self::fatal("the definitions are wrong") };
        let error = Self::fatal(&first.message).with_optional_hint(first.help.clone());
        first.span.iter().fold(error, Self::at)
    }
}

impl From<&Unbound> for Error {
    fn from(marker: &Unbound) -> Self {
        Diagnostics::from(marker.error()).into()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message.replace('\n', "\n  "))?;
        let mut detail =
            |label: &str, text: &str| write!(f, "\n  {label:<10} {}", text.replace('\n', "\n             "));
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            detail("at", &format!("{file}:{line}"))?;
        }
        self.calls.iter().try_for_each(|call| detail("call", call))?;
        self.step.iter().try_for_each(|step| detail("step", step))?;
        self.rows.iter().try_for_each(|row| detail("row", row))?;
        self.statement.iter().try_for_each(|statement| detail("statement", statement))?;
        if !self.values.is_empty() {
            detail("values", &self.values.join(", "))?;
        }
        self.hint.iter().try_for_each(|hint| detail("hint", hint))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.failure.fmt(f)
    }
}

impl std::error::Error for Error {}
