//! Saving a page's form.
//!
//! Invariant: only what the user has changed is written, and only if no one else has changed it since it was shown.

use std::collections::BTreeMap;

use backshift_definitions::{Cause, Field};
use backshift_exec::handlers::{RecordCall, RecordRow, Service, named};
use backshift_exec::{Kind, Ledger, Level};
use backshift_records::services::Refusal;
use backshift_value::Value;

use super::rows::key_of;
use super::{Action, Layout, Objection, Page, PageRow, read};
use crate::records::{call_service, refused};
use crate::{Connection, Error, IdempotencyKey, Result};

const WARNINGS_SHOWN: usize = 10;

/// What a form sends back. Whatever the page does not take is passed over.
#[derive(Debug, Clone, Default)]
pub struct Submission {
    /// The key fields of the row to change or delete, by name.
    pub key: BTreeMap<String, String>,
    /// The lock number that the row had when it was shown.
    pub lock: Option<String>,
    /// Tells one showing of a form for a new row from another. The same entries under one ticket are saved once.
    pub ticket: Option<String>,
    /// By the name of the field.
    pub entries: BTreeMap<String, Entry>,
}

#[derive(Debug, Clone, Default)]
pub struct Entry {
    /// For a sensitive field, empty text keeps the value.
    pub typed: String,
    /// What the form showed at first.
    pub shown: String,
    /// Empties a sensitive field.
    pub clears: bool,
}

#[derive(Debug)]
pub enum Saved {
    /// With the scripts' warnings.
    Done(PageRow, Vec<String>),
    Unchanged,
    /// This very form has added its row already.
    Repeated,
    Refused(Vec<Objection>),
    /// Someone else has changed the row, which is now as given here.
    Stale(PageRow),
    /// No row has the key.
    Gone,
}

impl Entry {
    pub fn is_changed(&self, field: &Field) -> bool {
        if field.sensitive { self.clears || !self.typed.is_empty() } else { !self.was(field, &self.typed) }
    }

    /// Whether the form showed this value at first.
    pub fn was(&self, field: &Field, text: &str) -> bool {
        is_same(field, &self.shown, text)
    }
}

/// Browsers send every line break as CRLF.
fn with_plain_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Browsers also spell times in their own way.
fn is_same(field: &Field, one: &str, other: &str) -> bool {
    let value = |text| field.field_type.parse(text).ok();
    with_plain_breaks(one) == with_plain_breaks(other) || value(one).is_some_and(|one| Some(one) == value(other))
}

/// Why a transaction is undone.
enum Stop {
    Answer(Saved),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Page {
    /// It is done whole or not at all. `operator` is for the audit columns and `%OperatorId`.
    pub fn save(&mut self, action: Action, form: &Submission, operator: &str) -> Result<Saved> {
        let layout = &self.layout;
        if !layout.actions.contains(&action) {
            return Err(Error::invalid(format!("the page `{}` does not allow this", layout.name), None));
        }
        let entered = match entered(layout, action, form) {
            Ok(entered) if entered.is_empty() && action == Action::Change => return Ok(Saved::Unchanged),
            Ok(entered) => entered,
            Err(objections) => return Ok(Saved::Refused(objections)),
        };
        let (service, key) = match action {
            Action::Create => (Service::Create, Vec::new()),
            Action::Change => (Service::Change, key_of(layout, &form.key)?),
            Action::Delete => (Service::Delete, key_of(layout, &form.key)?),
        };
        let (record, mut ledger) = (&layout.record, Ledger::default());
        let mut values = named(&key);
        values.extend(entered.iter().map(|(place, value)| (record.fields[*place].name.clone(), value.clone())));
        let write = |connection: &mut Connection| {
            if action != Action::Create {
                let stored = connection.as_caller(false, |targets, caller| {
                    let find = RecordCall::new(Service::Get, &record.name, named(&key));
                    targets.with_saver(caller, |saver, db| saver.hold(db, &find)).map_err(refused)
                })?;
                let stored = stored.ok_or(Stop::Answer(Saved::Gone))?.into_values();
                let row = PageRow::of(layout, &stored);
                if is_stale(layout, form, &entered, &row) {
                    return Err(Stop::Answer(Saved::Stale(row)));
                }
                let lock = record.lock.map(|lock| (record.fields[lock].name.clone(), stored[lock].as_int()));
                values.extend(lock.map(|(name, number)| (name, number.unwrap_or_default().into())));
            }
            let (call, mut objection) = (RecordCall::new(service, &record.name, values), None);
            let saved = connection.as_caller(false, |targets, caller| {
                call_service(targets, caller, (operator, &layout.name), &mut ledger, &call).map_err(|refusal| {
                    objection = objection_to(layout, &refusal);
                    refused(refusal)
                })
            });
            match (saved, objection) {
                (Ok(mut rows), _) => rows.pop().ok_or(Stop::Answer(Saved::Gone)),
                (Err(_), Some(objection)) => Err(Stop::Answer(Saved::Refused(vec![objection]))),
                (Err(error), None) => Err(error.into()),
            }
        };
        let outcome = match form.ticket.as_ref().filter(|_| action == Action::Create) {
            Some(ticket) => {
                once(&mut self.connection, operator, &format!("{ticket} {} {entered:?}", record.name), write)
            }
            None => self.connection.transaction(write),
        };
        match outcome {
            Ok(row) => Ok(Saved::Done(PageRow::of(layout, &row.into_values()), warnings(&mut ledger)?)),
            Err(Stop::Answer(answer)) => Ok(answer),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

/// A row with a generated key, or with none, would otherwise be added again when a browser repeats the form.
fn once(
    connection: &mut Connection,
    sender: &str,
    key: &str,
    write: impl FnOnce(&mut Connection) -> Result<RecordRow, Stop>,
) -> Result<RecordRow, Stop> {
    let mut written = None;
    connection.once(IdempotencyKey { sender, key, request: "page" }, |connection| {
        written = Some(write(connection)?);
        Ok::<_, Stop>(String::new())
    })?;
    written.ok_or(Stop::Answer(Saved::Repeated))
}

/// The values to give, by the places of their fields, or all that do not fit.
fn entered(layout: &Layout, action: Action, form: &Submission) -> Result<Vec<(usize, Value)>, Vec<Objection>> {
    let (mut values, mut objections) = (Vec::new(), Vec::new());
    for control in layout.controls().filter(|control| layout.takes(control, action)) {
        let field = &layout.record.fields[control.place];
        let Some(entry) = form.entries.get(&*field.name) else { continue };
        // What a new row is not given is left to its defaults and its scripts.
        let is_given = entry.is_changed(field) || (action == Action::Create && !entry.typed.is_empty());
        match read(field, field.field_type, &with_plain_breaks(&entry.typed)) {
            _ if !is_given => {}
            _ if entry.typed.is_empty() => values.push((control.place, Value::Null)),
            Ok(value) => values.push((control.place, value)),
            Err(message) => objections.push(Objection { field: Some(field.name.to_string()), message }),
        }
    }
    if objections.is_empty() { Ok(values) } else { Err(objections) }
}

/// With a lock number any change counts. Without one, only that of a field that this save would overwrite.
fn is_stale(layout: &Layout, form: &Submission, entered: &[(usize, Value)], stored: &PageRow) -> bool {
    let has_other_lock = layout.record.lock.is_some_and(|lock| form.lock.as_ref() != Some(&stored.texts[lock]));
    has_other_lock
        || entered.iter().any(|(place, _)| {
            let field = &layout.record.fields[*place];
            let shown = form.entries.get(&*field.name).filter(|_| !field.sensitive);
            shown.is_some_and(|entry| !entry.was(field, &stored.texts[*place]))
        })
}

/// Missing for a failure that the user can do nothing about.
fn objection_to(layout: &Layout, refusal: &Refusal) -> Option<Objection> {
    let (Refusal::Wrong(error) | Refusal::Stale(error) | Refusal::Failed(error)) = refusal;
    if !matches!(error.kind, Kind::Action | Kind::Abort) {
        return None;
    }
    if let Some(Cause::Entry(name)) = &error.cause
        && let Some(field) = layout.record.fields.iter().find(|field| field.name == *name)
    {
        // It is shown beside the field's label.
        let message = error.message.strip_prefix(&format!("{}: ", field.name)).unwrap_or(&error.message);
        return Some(Objection { field: Some(field.name.to_string()), message: message.into() });
    }
    let message = match error.is_duplicate_key() {
        true => crate::records::duplicate(&error.message),
        false => error.message.clone(),
    };
    Some(Objection { field: None, message })
}

fn warnings(ledger: &mut Ledger) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    ledger.each_lines(|lines| {
        let heard = lines.iter().filter(|line| line[1].as_str().and_then(Level::named) == Some(Level::Warning));
        warnings.extend(heard.take(WARNINGS_SHOWN - warnings.len()).map(|line| line[2].to_string()));
        Ok(())
    })?;
    Ok(warnings)
}
