//! SQLite's errors: their kind, their words, and what can be said of them without quoting data.

use std::cell::Cell;

use rusqlite::{ErrorCode, ffi};

use crate::{Error, ErrorKind};

thread_local! {
    /// SQLite carries only the words of a function's error to the statement's caller, who is on the same thread.
    static FUNCTION_FAILURE: Cell<Option<Error>> = const { Cell::new(None) };
}

/// For the engine's own SQL functions to fail with.
pub(super) fn function_error(error: impl Into<Error>) -> rusqlite::Error {
    let error = error.into();
    let words = error.message.clone();
    FUNCTION_FAILURE.set(Some(error));
    rusqlite::Error::UserFunctionError(words.into())
}

/// For a statement that was only prepared, and so has seen no data.
pub(super) fn compile_error(failure: rusqlite::Error) -> Error {
    let error = Error::from(failure);
    Error::new(if error.kind == ErrorKind::Data { ErrorKind::Compile } else { error.kind }, error.message)
}

impl From<rusqlite::Error> for Error {
    fn from(failure: rusqlite::Error) -> Self {
        use ErrorCode::*;
        let kind = match failure.sqlite_error_code() {
            // The busy handler gives up only when it is told to.
            Some(OperationInterrupted | DatabaseBusy) => ErrorKind::Interrupted,
            Some(DiskFull | SystemIoFailure | DatabaseCorrupt | NotADatabase | CannotOpen | ReadOnly | OutOfMemory) => {
                ErrorKind::System
            }
            _ => ErrorKind::Data,
        };
        if let rusqlite::Error::SqlInputError { msg, .. } = failure {
            return Self::new(kind, msg);
        }
        let error = Self::new(kind, &failure);
        if let Some(own) = FUNCTION_FAILURE.take().filter(|own| own.message == error.message) {
            return own;
        }
        match failure.sqlite_error().map_or(ffi::SQLITE_ERROR, |cause| cause.extended_code.get()) {
            ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_ROWID => {
                Self { is_duplicate_key: true, ..error }
            }
            // These name a table, a column or a constraint, and nothing else.
            ffi::SQLITE_CONSTRAINT_CHECK | ffi::SQLITE_CONSTRAINT_FOREIGNKEY | ffi::SQLITE_CONSTRAINT_NOTNULL => error,
            ffi::SQLITE_CONSTRAINT_TRIGGER => error.reducible_to("a trigger raised an error"),
            ffi::SQLITE_ERROR => error.reducible_to("the statement failed as it ran"),
            code => error.reducible_to(&format!("{} (SQLite code {code})", ffi::code_to_str(code))),
        }
    }
}
