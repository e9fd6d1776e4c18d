//! The people in a workflow: who they are, what they are asked, and what they do about it.
//!
//! Invariant: a notification changes only while its row is locked, and one that a node waits for is answered or
//! passed on only while its item is locked too. So of two answers, or an answer and a timeout, exactly one counts.

mod acts;
mod book;
mod directory;
mod letters;
mod message;
mod notification;
mod notify;
mod office;
mod pick;
mod plain;
mod store;
mod timers;
mod vacation;
mod validation;
mod vote;

use backshift_definitions::{Cause, Diagnostics, Field, Folder, Name, Spanned, Text};
use backshift_exec::handlers::{Medium, Wording};
use backshift_exec::{Error, Kind};
use backshift_value::Value;

pub use acts::{Abilities, Act, Actor, Denial, Waiting};
pub use directory::{Directory, DirectoryDef, Person};
pub use message::{MessageDef, MessageOutline, Messages};
pub use notification::{Action, HistoryEntry, Notification, NotificationStatus, Question, ResponseField};
pub use notify::{EscalateDef, Notify, NotifyDef, RemindDef};
pub use office::{Ask, Office, Postbox};
pub use pick::{Pick, PickDef};
pub use store::{TABLES, of_item, purge};
pub use timers::{Timer, channel_name};
pub use vacation::{Response, RuleAction, VacationRule};
pub use vote::VoteDef;

/// What a workflow's messages and nodes can name.
#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub workflow: &'s Spanned<Name>,
    /// One for each value of an item's state.
    pub fields: &'s [Field],
    pub lookups: &'s dyn Fn(&str) -> Option<Vec<Name>>,
    pub folder: &'s Folder,
}

const RESULT: &str = "RESULT";

impl Scope<'_> {
    fn wording(&self, text: &Text, medium: Medium, found: &mut Diagnostics) -> Wording {
        Wording::parse(text, medium, self.fields, self.folder, found)
    }

    /// Its place in the state. The attributes are the fields before the item's key.
    fn attribute(&self, name: &Spanned<Name>, found: &mut Diagnostics) -> Option<usize> {
        let attributes = || self.fields.iter().map(|field| &field.name).take_while(|name| !name.is("ITEM_KEY"));
        let place = attributes().position(|known| *known == name.value);
        if place.is_none() {
            found
                .error(&name.span, format!("`{}` has no attribute `{name}`", self.workflow))
                .help("add it to `attributes`")
                .suggest(name, attributes());
        }
        place
    }
}

/// What cannot be done for one notification. The transaction can go on.
fn refusal(message: impl std::fmt::Display, hint: impl Into<String>) -> Error {
    Error::new(Kind::Abort, message).with_hint(hint)
}

/// For the directory's refusal of the name in this argument.
fn about(argument: &'static str) -> impl Fn(Error) -> Error {
    move |error| if error.kind == Kind::Abort { error.caused_by(Cause::Unknown(argument)) } else { error }
}

/// Tells an error that concerns one notification from one that has spoilt the transaction.
fn confined<T>(outcome: backshift_exec::Result<T>) -> backshift_exec::Result<backshift_exec::Result<T>> {
    match outcome {
        Err(error) if error.kind != Kind::Abort => Err(error),
        outcome => Ok(outcome),
    }
}

/// For the error of work that did not use the database.
fn into_refusal(mut error: Error) -> Error {
    error.kind = Kind::Abort;
    error
}

/// Someone's name, as the attribute holds it.
fn fit(attribute: &Field, name: impl Into<Value>) -> backshift_exec::Result<Value> {
    let misfit = |error| into_refusal(backshift_db::Error::from(error).about(&attribute.name).into());
    attribute.fit(name.into()).map_err(misfit)
}
