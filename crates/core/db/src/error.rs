//! Database errors, sorted by what a caller can do about them.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The statement failed on its data. Rolling back to a savepoint undoes it.
    Data,
    /// The statement cannot be compiled.
    Compile,
    /// A deadlock or the like: the transaction may succeed if it is tried again.
    Conflict,
    /// The connection is gone, or the server cannot take one now.
    Disconnected,
    Interrupted,
    /// A full disk, a refused login, a lost transaction: nothing that a program should carry on from.
    System,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The database's own words, where it had any.
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        // A NUL could not be stored in the run's log.
        Self { kind, message: message.to_string().replace('\0', "\u{fffd}") }
    }

    pub fn system(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::System, message)
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Conflict | ErrorKind::Disconnected)
    }
}

impl From<backshift_value::ValueError> for Error {
    fn from(error: backshift_value::ValueError) -> Self {
        Self::new(ErrorKind::Data, error)
    }
}
