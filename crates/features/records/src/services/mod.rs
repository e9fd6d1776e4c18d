//! A record's five services: create, get, list, change and delete.
//!
//! Invariant: a save is one row's defaults, edits, events and write, in the caller's transaction. After an error the
//! caller undoes all of it.

mod attributes;
mod catalog;
mod description;
mod events;
mod given;
mod keys;
mod list;
mod many;
mod save;
mod saver;
mod shape;
mod statements;

pub use catalog::Services;
pub use description::Description;
pub use keys::TABLES;
pub use saver::{Host, Saver};

use backshift_definitions::Cause;
use backshift_exec::{Error, Kind};

/// Why a service did nothing.
#[derive(Debug)]
pub enum Refusal {
    /// The request names what there is not, or has a value that does not fit.
    Wrong(Error),
    /// The row has changed since its lock number was read.
    Stale(Error),
    /// An edit, an event or the database refused.
    Failed(Error),
}

type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Refusal {
    fn wrong(message: impl std::fmt::Display, hint: impl Into<Option<String>>) -> Self {
        Self::Wrong(Error::new(Kind::Action, message).with_optional_hint(hint.into()))
    }

    fn caused_by(mut self, cause: Cause) -> Self {
        let (Self::Wrong(error) | Self::Stale(error) | Self::Failed(error)) = &mut self;
        error.cause = Some(cause);
        self
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<backshift_db::Error> for Refusal {
    fn from(error: backshift_db::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let (Refusal::Wrong(error) | Refusal::Stale(error) | Refusal::Failed(error)) = refusal;
        error
    }
}
