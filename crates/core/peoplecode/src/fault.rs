//! What goes wrong while a script runs.

use std::fmt;

use backshift_value::ValueError;

use crate::Val;
use crate::code::Site;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gravity {
    /// A `catch` may take it.
    Exception,
    /// It fails the action whatever the script does, as the `Error` statement does.
    Action,
    /// A limit, or a broken machine: the next row would fare no better.
    Fatal,
}

/// Boxed, since every instruction returns a `Result`. The interpreter adds the place.
#[derive(Debug)]
pub struct Fault(pub(crate) Box<Details>);

#[derive(Debug)]
pub(crate) struct Details {
    pub gravity: Gravity,
    /// The value that the message is about, kept apart since it may be a secret.
    pub subject: Option<String>,
    pub message: String,
    pub hint: Option<String>,
    /// What the script threw.
    pub thrown: Option<Val>,
    pub calls: Vec<Site>,
}

impl Fault {
    /// The message must quote no data: see [`Fault::about`].
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        let (message, (subject, hint, thrown, calls)) = (message.to_string(), Default::default());
        Self(Box::new(Details { gravity: Gravity::Exception, subject, message, hint, thrown, calls }))
    }

    pub(crate) fn thrown(exception: Val) -> Self {
        let mut fault = Self::new("");
        fault.0.thrown = Some(exception);
        fault
    }

    /// The same fault, in the place of another.
    pub(crate) fn at(mut self, other: &Self) -> Self {
        self.0.calls.clone_from(&other.0.calls);
        self
    }

    /// Where it happened, from the innermost call outwards.
    pub fn calls(&self) -> &[Site] {
        &self.0.calls
    }

    /// Reads as the value followed by the words: `'abc'` `is not a number`.
    #[cold]
    pub fn about(value: &Val, words: impl fmt::Display) -> Self {
        Self::new(words).with_subject(value.describe())
    }

    pub(crate) fn with_subject(mut self, subject: String) -> Self {
        self.0.subject = Some(subject);
        self
    }

    pub fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.0.hint = hint.into();
        self
    }

    pub fn with_gravity(mut self, gravity: Gravity) -> Self {
        self.0.gravity = gravity;
        self
    }

    /// The same fault, which no `catch` and no `on_error` may go on from.
    pub fn fatal(self) -> Self {
        self.with_gravity(Gravity::Fatal)
    }

    pub fn gravity(&self) -> Gravity {
        self.0.gravity
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    pub fn message(&self, hide_values: bool) -> String {
        match &self.0.subject {
            Some(subject) => format!("{} {}", if hide_values { "***" } else { subject }, self.0.message),
            None => self.0.message.clone(),
        }
    }
}

impl From<ValueError> for Fault {
    #[cold]
    fn from(error: ValueError) -> Self {
        match error {
            ValueError::Mistyped { value, expected } => Self::new(format!("is not {expected}")).with_subject(value),
            ValueError::DoesNotFit { value, target } => Self::new(format!("does not fit {target}")).with_subject(value),
            other => Self::new(other),
        }
    }
}

/// A message and the next step.
impl From<(String, Option<String>)> for Fault {
    #[cold]
    fn from((message, hint): (String, Option<String>)) -> Self {
        Self::new(message).with_hint(hint)
    }
}
