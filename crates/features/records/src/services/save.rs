//! Creating, changing and deleting one row, with its events in their order.

use std::collections::hash_map::Entry;

use backshift_db::{Db, Row};
use backshift_definitions::{Cause, Field};
use backshift_exec::handlers::{Author, Outcome, Service};
use backshift_exec::{Error, Kind};
use backshift_peoplecode::Event;
use backshift_value::Value;

use super::given::Given;
use super::saver::Session;
use super::shape::Shape;
use super::statements::Purpose;
use super::{Refusal, Result, keys};
use crate::rules::Stamp;

pub(super) struct Saving<'s, 'h, 'a> {
    pub session: &'s mut Session<'h>,
    pub db: &'s mut Db,
    pub author: &'s mut Author<'a>,
    pub shape: &'s Shape,
}

/// A row on its way to the database.
pub(super) struct Draft {
    service: Service,
    pub row: Row,
    /// As it is stored. A new row's is empty.
    old: Row,
}

impl Saving<'_, '_, '_> {
    pub fn create(&mut self, mut given: Given) -> Result<Row> {
        let shape = self.shape;
        self.generate_keys([&mut given].into_iter())?;
        let mut draft = self.draft_new(&given)?;
        let places: Vec<_> = (0..given.len()).filter(|place| self.is_written(*place, &given)).collect();
        let stored = self.session.statements.insert(self.db, shape, &draft.row, &places)?;
        // A trigger may have sent the row elsewhere, as into a partition.
        draft.row = stored.unwrap_or(draft.row);
        self.finish(draft)
    }

    /// An existing table fills in by itself what is not given.
    pub fn is_written(&self, place: usize, given: &Given) -> bool {
        !self.shape.columns[place].generated && (self.shape.record.is_some() || given[place].is_some())
    }

    /// For those that have none.
    pub fn generate_keys<'g>(&mut self, rows: impl Iterator<Item = &'g mut Given>) -> Result<()> {
        let Some(&key) = self.shape.keys.first().filter(|_| self.shape.rules.generates_key) else { return Ok(()) };
        let is_missing =
            |value: &&mut Option<Value>| value.as_ref().is_none_or(|value| is_empty(&self.shape.fields[key], value));
        let missing: Vec<_> = rows.map(|given| &mut given[key]).filter(is_missing).collect();
        if !missing.is_empty() {
            let generated = keys::generate(self.db, missing.len())?;
            missing.into_iter().zip(generated).for_each(|(place, key)| *place = Some(key));
        }
        Ok(())
    }

    /// All that comes before the insert.
    pub fn draft_new(&mut self, given: &Given) -> Result<Draft> {
        let fields = &self.shape.fields;
        let mut draft = Draft {
            service: Service::Create,
            row: fields.iter().map(Field::initial).collect(),
            old: fields.iter().map(Field::empty).collect(),
        };
        self.stamp(&mut draft)?;
        // The defaults can build on what is given, and cannot replace it.
        overlay(&mut draft.row, given);
        self.fire(Event::RowInsert, None, &mut draft)?;
        for place in (0..fields.len()).filter(|place| given[*place].is_none()) {
            if is_empty(&fields[place], &draft.row[place]) {
                self.fire(Event::FieldDefault, Some(place), &mut draft)?;
            }
        }
        overlay(&mut draft.row, given);
        self.edit(&mut draft, (0..fields.len()).filter(|place| given[*place].is_some()))?;
        Ok(draft)
    }

    /// Missing if no row has the key. Without `needs_lock`, a lock number is compared only if one is given.
    pub fn change(&mut self, given: &Given, needs_lock: bool) -> Result<Option<Row>> {
        let (shape, key) = (self.shape, self.shape.key_of(given)?);
        if let Some(lock) = shape.lock.filter(|lock| needs_lock && given[*lock].as_ref().is_none_or(Value::is_null)) {
            let message = format!("a change of `{}` needs its lock number, `{}`", shape.name, shape.fields[lock].name);
            let wrong = Refusal::wrong(message, "give the value that was read with the row".to_owned());
            // As a missing entry it would get the usual help, and any number will not do.
            return Err(wrong.caused_by(Cause::entry(&shape.fields[lock].name)));
        }
        let Some(mut draft) = self.draft_stored(Service::Change, &key, given)? else { return Ok(None) };
        let is_settable =
            |place: &usize| !shape.keys.contains(place) && shape.lock != Some(*place) && !shape.is_stamped(*place);
        let mut changed = Vec::new();
        for place in (0..given.len()).filter(is_settable) {
            if let Some(value) = given[place].as_ref().filter(|value| **value != draft.old[place]) {
                draft.row[place] = value.clone();
                changed.push(place);
            }
        }
        self.stamp(&mut draft)?;
        self.edit(&mut draft, changed.into_iter())?;
        if let Some(lock) = shape.lock {
            draft.row[lock] = lock_number(&draft.old[lock]).wrapping_add(1).into();
        }
        let stored = self.session.statements.update(self.db, shape, &key, &draft.row, &draft.old)?;
        draft.row = stored.ok_or_else(|| self.vanished(&draft))?;
        self.finish(draft).map(Some)
    }

    /// Gives the row that there was.
    pub fn delete(&mut self, given: &Given) -> Result<Option<Row>> {
        let (shape, key) = (self.shape, self.shape.key_of(given)?);
        let has_events = shape.record.as_ref().is_some_and(|record| record.has_delete_events);
        if !has_events && shape.lock.is_none_or(|lock| given[lock].is_none()) {
            return Ok(self.session.statements.delete(self.db, shape, &key)?);
        }
        let Some(mut draft) = self.draft_stored(Service::Delete, &key, given)? else { return Ok(None) };
        for event in [Event::RowDelete, Event::SavePreChange, Event::Workflow] {
            self.fire(event, None, &mut draft)?;
        }
        draft.row = self.session.statements.delete(self.db, shape, &key)?.ok_or_else(|| self.vanished(&draft))?;
        self.finish(draft).map(Some)
    }

    /// Locks the row, and refuses it if its lock number is not the given one.
    fn draft_stored(&mut self, service: Service, key: &[Value], given: &Given) -> Result<Option<Draft>> {
        let (shape, purpose) = (self.shape, if service == Service::Delete { Purpose::Delete } else { Purpose::Change });
        let Some(old) = self.session.statements.find(self.db, shape, key, purpose)? else { return Ok(None) };
        if let Some((lock, read)) = shape.lock.and_then(|lock| Some((lock, given[lock].as_ref()?.as_int()?)))
            && read != lock_number(&old[lock])
        {
            let (row, name, now) = (shape.show_key(&old), &shape.fields[lock].name, lock_number(&old[lock]));
            let message =
                format!("`{}` has changed since it was read: for {row}, {name} is {now}, not {read}", shape.name);
            return Err(Refusal::Stale(
                Error::new(Kind::Action, message).with_hint("get the row again, and repeat the change"),
            ));
        }
        Ok(Some(Draft { service, row: old.clone(), old }))
    }

    fn vanished(&self, draft: &Draft) -> Error {
        let (name, row) = (&self.shape.name, self.shape.show_key(&draft.old));
        Error::new(Kind::Action, format!("the row of `{name}` with {row} was not written"))
            .with_hint("look for an event, a trigger or a row security policy that removes or hides it")
    }

    fn stamp(&mut self, draft: &mut Draft) -> Result<()> {
        let (shape, is_new) = (self.shape, draft.service == Service::Create);
        let now = (!shape.audit.is_empty()).then(|| self.db.local_now());
        for (place, stamp, _) in shape.audit.iter().filter(|(.., is_lasting)| is_new || !is_lasting) {
            let value = match stamp {
                Stamp::Time => now.into(),
                Stamp::Operator => self.author.run.operator.as_str().into(),
                Stamp::Program => self.author.program.into(),
            };
            draft.row[*place] = shape.read(*place, value).map_err(Error::from)?;
        }
        if let Some(lock) = shape.lock.filter(|_| is_new) {
            draft.row[lock] = 0.into();
        }
        Ok(())
    }

    /// From the edits of the fields that are entered to the last event before the write.
    fn edit(&mut self, draft: &mut Draft, entered: impl Iterator<Item = usize>) -> Result<()> {
        let shape = self.shape;
        for place in entered {
            let (field, value) = (&shape.fields[place], &draft.row[place]);
            if !field.values.is_empty() && !is_empty(field, value) && !field.values.contains(value) {
                let allowed: Vec<_> = field.values.iter().map(Value::to_string).collect();
                return Err(refuse(field, format!("{} is not one of: {}", field.show(value), allowed.join(", "))));
            }
            self.fire(Event::FieldEdit, Some(place), draft)?;
            self.fire(Event::FieldChange, Some(place), draft)?;
        }
        for event in [Event::SaveEdit, Event::SavePreChange, Event::Workflow] {
            self.fire(event, None, draft)?;
        }
        // Only now, since an event may fill it in. What a change leaves alone is not held against it.
        let is_written = |place: &usize| draft.service == Service::Create || draft.row[*place] != draft.old[*place];
        let is_lacking = |place: &usize| match (&shape.fields[*place], &draft.row[*place]) {
            _ if shape.columns[*place].generated || shape.lock == Some(*place) => false,
            (field, value) if field.required => is_empty(field, value),
            (_, value) => value.is_null() && shape.keys.contains(place),
        };
        match (0..draft.row.len()).filter(|_| shape.record.is_some()).filter(is_written).find(is_lacking) {
            Some(place) => Err(refuse(&shape.fields[place], "it is required, and cannot be empty".into())),
            None => Ok(()),
        }
    }

    /// What the last event sets is not saved.
    fn finish(&mut self, mut draft: Draft) -> Result<Row> {
        let written = draft.row.clone();
        self.fire(Event::SavePostChange, None, &mut draft).map(|()| written)
    }

    /// Runs the event's scripts for one field, or for all in their order.
    fn fire(&mut self, event: Event, field: Option<usize>, draft: &mut Draft) -> Result<()> {
        let (shape, Session { host, options, scripts, .. }) = (self.shape, &mut *self.session);
        let Some(record) = &shape.record else { return Ok(()) };
        let due = shape.rules.scripts.iter().enumerate();
        for (index, script) in
            due.filter(|(_, script)| script.event == event && field.is_none_or(|only| only == script.field))
        {
            let handling = match scripts.entry((record.name.clone(), index)) {
                Entry::Occupied(linked) => linked.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(host.link_event(self.db, &script.spec(record), options.clone())?)
                }
            };
            handling.join_run(self.author.run);
            let mut state = [[&draft.row[..], &draft.old, &[draft.service.name().into()]].concat()];
            let outcomes = handling.update(self.db, &mut state, None);
            handling.report(self.author.ledger)?;
            if let Some(Outcome::Failed(mut error)) = outcomes?.pop() {
                let name = &shape.fields[script.field].name;
                error.message = format!("{name}: {}", error.message);
                return Err(error.caused_by(Cause::entry(name)).into());
            }
            let [state] = state;
            for ((own, field), left) in draft.row.iter_mut().zip(shape.fields.iter()).zip(state) {
                // Merely passing through a script trims a stored value, which is no change.
                if *own != left && field.fit(own.clone()).ok().as_ref() != Some(&left) {
                    *own = left;
                }
            }
        }
        Ok(())
    }
}

fn overlay(row: &mut Row, given: &Given) {
    for (own, value) in row.iter_mut().zip(given).filter_map(|(own, value)| Some((own, value.as_ref()?))) {
        own.clone_from(value);
    }
}

fn is_empty(field: &Field, value: &Value) -> bool {
    let is_blank = value.as_str().is_some_and(|text| text.trim_matches(' ').is_empty());
    value.is_null() || *value == field.empty() || is_blank
}

/// A row that other clients inserted may have none yet.
fn lock_number(stored: &Value) -> i64 {
    stored.as_int().unwrap_or(0)
}

fn refuse(field: &Field, problem: String) -> Refusal {
    Error::new(Kind::Action, format!("{}: {problem}", field.name)).caused_by(Cause::entry(&field.name)).into()
}
