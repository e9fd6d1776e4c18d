//! Why an operation was not done.

use backshift_definitions::{Cause, Diagnostic, Diagnostics};
use backshift_exec::Failure;
use backshift_work::Refusal;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A run that starts and then fails is not an error: it is a report with the status `failed`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The definitions, a parameter or an option are wrong. Nothing was written.
    #[error("{0}")]
    Invalid(Diagnostics),
    /// The request is right, but the database's state forbids it. Nothing was written.
    #[error("{0}")]
    Refused(Diagnostics),
    /// The database, or the work of a deployment, failed.
    #[error("error: {0}")]
    Failed(Box<Failure>),
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Invalid(unplaced(message, help, None))
    }

    /// The argument is wrong.
    pub(crate) fn wrong(argument: &'static str, message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Invalid(unplaced(message, help, Some(Cause::Argument(argument))))
    }

    /// The argument names nothing that exists.
    pub(crate) fn unknown(argument: &'static str, message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Invalid(unplaced(message, help, Some(Cause::Unknown(argument))))
    }

    /// For a lower layer's error that no state of the database would avoid.
    pub(crate) fn from_mistake(error: backshift_exec::Error) -> Self {
        Self::Invalid(reworded(error))
    }

    /// For a lower layer's error that the state of the database has caused.
    pub(crate) fn from_refusal(error: backshift_exec::Error) -> Self {
        Self::Refused(reworded(error))
    }

    pub(crate) fn wrong_page() -> Self {
        Self::wrong(
            "after",
            "`after` is not the start of a page",
            "give what the page before gave as `next`".to_owned(),
        )
    }

    /// As the failure of a run, or of the step that asked.
    pub(crate) fn into_work(self) -> backshift_exec::Error {
        match self {
            Self::Invalid(found) | Self::Refused(found) => found.into(),
            Self::Failed(failure) => {
                let mut error = backshift_exec::Error::fatal("");
                *error = *failure;
                error
            }
        }
    }

    pub(crate) fn refused(message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Refused(unplaced(message, help, None))
    }
}

fn reworded(error: backshift_exec::Error) -> Diagnostics {
    let Failure { message, hint, cause, .. } = error.into_failure();
    unplaced(message, hint, cause)
}

fn unplaced(message: impl Into<String>, help: impl Into<Option<String>>, cause: Option<Cause>) -> Diagnostics {
    Diagnostic { cause, ..Diagnostic::unplaced(message).with_help(help) }.into()
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Invalid(diagnostics.sorted())
    }
}

impl From<backshift_exec::Error> for Error {
    fn from(error: backshift_exec::Error) -> Self {
        Self::Failed(error.into_failure().into())
    }
}

impl From<backshift_db::Error> for Error {
    fn from(error: backshift_db::Error) -> Self {
        backshift_exec::Error::from(error).into()
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(error) => error.into(),
            refusal => {
                let cause = matches!(refusal, Refusal::NoSuchRun(_)).then_some(Cause::Unknown("run"));
                Self::Refused(unplaced(refusal.to_string(), refusal.hint(), cause))
            }
        }
    }
}
