//! What goes wrong while a script runs.

use std::fmt;

use backshift_value::ValueError;

use crate::Val;
use crate::code::Site;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

pub(crate) const WITHHELD: &str = "***";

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
    pub message: String,
    /// The same less the values that it quotes, since they may be secrets. Missing if it quotes none.
    pub discreet: Option<String>,
    /// It quotes no values.
    pub hint: Option<String>,
    /// What the script threw.
    pub thrown: Option<Val>,
    pub calls: Vec<Site>,
}

impl Fault {
    /// The message must quote no data: see [`Fault::about`].
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        let (message, (discreet, hint, thrown, calls)) = (message.to_string(), Default::default());
        Self(Box::new(Details { gravity: Gravity::Exception, message, discreet, hint, thrown, calls }))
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
        if let Val::Absent = value {
            return Self::new("the array has no such element: the index is past its end");
        }
        Self::quoting(value.describe(), |value| format!("{value} {words}"))
    }

    /// For a message that has the value anywhere in it.
    #[cold]
    pub(crate) fn quoting(value: impl fmt::Display, words: impl Fn(&str) -> String) -> Self {
        Self::worded(|hides_values| words(&if hides_values { WITHHELD.into() } else { value.to_string() }))
    }

    /// `words` is told whether to leave the values out.
    #[cold]
    pub(crate) fn worded(words: impl Fn(bool) -> String) -> Self {
        let mut fault = Self::new(words(false));
        fault.0.discreet = Some(words(true));
        fault
    }

    /// Marks as a value a name that the message has in backticks, which the script gave as text.
    pub(crate) fn naming(mut self, name: &str) -> Self {
        self.0.discreet = Some(self.message(true).replace(&format!("{name}`"), &format!("{WITHHELD}`")));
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
        self.0.discreet.as_ref().filter(|_| hide_values).unwrap_or(&self.0.message).clone()
    }
}

impl From<ValueError> for Fault {
    #[cold]
    fn from(error: ValueError) -> Self {
        match error {
            ValueError::Mistyped { value, expected } => {
                Self::quoting(value, |value| format!("{value} is not {expected}"))
            }
            ValueError::DoesNotFit { value, target } => {
                Self::quoting(value, |value| format!("{value} does not fit {target}"))
            }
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
