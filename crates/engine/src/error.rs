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
        Self::Invalid(Diagnostic::unplaced(message).with_help(help).into())
    }

    /// The argument is wrong.
    pub(crate) fn wrong(argument: &'static str, message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Invalid(Diagnostic::unplaced(message).with_help(help).caused_by(Cause::Argument(argument)).into())
    }

    /// The argument names nothing that exists.
    pub(crate) fn unknown(argument: &'static str, message: impl Into<String>, help: impl Into<Option<String>>) -> Self {
        Self::Invalid(Diagnostic::unplaced(message).with_help(help).caused_by(Cause::Unknown(argument)).into())
    }

    /// For a lower layer's error that no state of the database would avoid.
    pub(crate) fn as_invalid(error: backshift_exec::Error) -> Self {
        Self::Invalid(reworded(error))
    }

    /// For a lower layer's error that the state of the database has caused.
    pub(crate) fn as_refused(error: backshift_exec::Error) -> Self {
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
        Self::Refused(Diagnostic::unplaced(message).with_help(help).into())
    }
}

fn reworded(error: backshift_exec::Error) -> Diagnostics {
    let Failure { message, hint, cause, .. } = error.into_failure();
    Diagnostic { cause, ..Diagnostic::unplaced(message).with_help(hint) }.into()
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
                Self::Refused(
                    Diagnostic { cause, ..Diagnostic::unplaced(refusal.to_string()).with_help(refusal.hint()) }.into(),
                )
            }
        }
    }
}
