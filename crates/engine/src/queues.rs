//! An operator's work on queues, and on what subscriptions and the outbox have kept.

use backshift_db::Db;
use backshift_definitions::did_you_mean;
use backshift_work::items::{self, Backlog, Direction, Entry, Filter};
use serde::Serialize;

use crate::pool::Lease;
use crate::{Backshift, Error, Result};

/// A connection that needs no definitions, and so works however wrong the project's folder is.
///
/// A name is a queue's, a subscription's or an event's, with its kind where two share it: `subscription AUDIT`. It
/// covers its parts, so `PAYMENTS` has the subscriber `PAYMENTS/AUDIT`, and `outbox` has all of the outbox.
pub struct Queues {
    db: Lease,
}

/// A message or another item that has not been consumed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Browsed {
    /// Where it is, such as `queue PAYMENTS/AUDIT`.
    pub channel: String,
    /// The item itself.
    #[serde(flatten)]
    pub item: Entry,
}

impl Backshift {
    /// Opens a connection for an operator's work on queues.
    pub fn queues(&self) -> Result<Queues> {
        let db = match self.open_runs()? {
            Some(db) => db,
            None => self.connect()?.db,
        };
        Ok(Queues { db })
    }
}

/// The text of a payload's file: UTF-8, unless a byte order mark or an XML declaration names another encoding.
pub fn decode_payload(name: &str, bytes: &[u8]) -> Result<String> {
    let help = "save it as UTF-8, or encode binary data as Base64";
    match backshift_documents::xml::decode(bytes) {
        Ok(text) if text.contains('\0') => Err(Error::invalid(format!("{name} is not text"), help.to_owned())),
        Ok(text) => Ok(text.into()),
        Err(error) => {
            let line = error.position().map(|at| format!(":{}", at.line)).unwrap_or_default();
            Err(Error::invalid(format!("{name}{line}: {}", error.message()), help.to_owned()))
        }
    }
}

impl Queues {
    /// Every queue and subscriber, and whatever else has items or is stopped.
    pub fn list(&mut self) -> Result<Vec<Backlog>> {
        let is_shown = |all: &Backlog| {
            kind_of(&all.channel) == QUEUE
                || !all.is_receiving
                || all.ready + all.waiting + all.failed + all.expired > 0
        };
        Ok(items::backlog(&mut self.db)?.into_iter().filter(is_shown).collect())
    }

    /// At most `limit` of the matching items, oldest first.
    pub fn browse(&mut self, name: &str, filter: &Filter, limit: usize) -> Result<Vec<Browsed>> {
        let mut found = Vec::new();
        for channel in self.channels(name)? {
            let end = limit.saturating_add(found.len());
            items::browse(&mut self.db, &channel, filter, &mut |mut item| {
                if kind_of(&channel) == JOBS {
                    item.payload = backshift_agents::shown_payload(item.payload);
                }
                found.push(Browsed { channel: channel.clone(), item });
                found.len() < end
            })?;
            found.sort_by_key(|found| found.item.id);
            found.truncate(limit);
        }
        Ok(found)
    }

    /// How many items match.
    pub fn count(&mut self, name: &str, filter: &Filter) -> Result<u64> {
        self.sum(name, |db, channel| items::count(db, channel, filter))
    }

    /// Makes the matching items that have failed, have expired or wait for a retry ready again. Says how many.
    pub fn retry(&mut self, name: &str, filter: &Filter) -> Result<u64> {
        self.sum(name, |db, channel| items::retry(db, channel, filter))
    }

    /// Deletes the matching items, and says how many. The default filter matches those that are ready too.
    pub fn discard(&mut self, name: &str, filter: &Filter) -> Result<u64> {
        self.sum(name, |db, channel| items::discard(db, channel, filter))
    }

    /// Says whether anything was stopped.
    pub fn start(&mut self, name: &str, direction: Direction) -> Result<bool> {
        self.switch(name, direction, items::start)
    }

    /// Says whether anything was started. Work that is under way finishes.
    pub fn stop(&mut self, name: &str, direction: Direction) -> Result<bool> {
        self.switch(name, direction, items::stop)
    }

    /// Starts or stops one direction, or all that the name has. Gives those, and whether anything has changed.
    #[doc(hidden)]
    pub fn turn(&mut self, name: &str, only: Option<Direction>, on: bool) -> Result<(Vec<Direction>, bool)> {
        let (mut directions, mut changed) = (Vec::new(), false);
        for direction in only.map_or(vec![Direction::Enqueue, Direction::Dequeue], |only| vec![only]) {
            match if on { self.start(name, direction) } else { self.stop(name, direction) } {
                // Only a queue has both directions.
                Err(Error::Invalid(_)) if direction == Direction::Enqueue && only.is_none() => continue,
                outcome => changed |= outcome?,
            }
            directions.push(direction);
        }
        Ok((directions, changed))
    }

    fn switch(
        &mut self,
        name: &str,
        direction: Direction,
        switch: fn(&mut Db, &str, Direction) -> backshift_exec::Result<bool>,
    ) -> Result<bool> {
        let mut channels = self.channels(name)?;
        if direction == Direction::Enqueue {
            channels.retain(|channel| kind_of(channel) == QUEUE && !channel.contains('/'));
        }
        if channels.is_empty() {
            let message = format!("`{name}` is not a queue, and only a queue can be stopped for sending");
            return Err(Error::wrong("only", message, "stop its receiving; its items then wait".to_owned()));
        }
        self.db.transaction(|db| {
            channels.iter().try_fold(false, |any, channel| Ok(switch(db, channel, direction)? || any))
        })
    }

    fn sum(&mut self, name: &str, each: impl Fn(&mut Db, &str) -> backshift_exec::Result<u64>) -> Result<u64> {
        self.channels(name)?.iter().map(|channel| Ok(each(&mut self.db, channel)?)).sum()
    }

    fn channels(&mut self, name: &str) -> Result<Vec<String>> {
        covered(name, &items::names(&mut self.db)?)
    }
}

const QUEUE: &str = "queue";
const OUTBOX: &str = "outbox";
pub(crate) const JOBS: &str = "jobs";

pub(crate) fn kind_of(channel: &str) -> &str {
    channel.split_once(' ').map_or(channel, |(kind, _)| kind)
}

fn without_kind(channel: &str) -> &str {
    channel.split_once(' ').map_or(channel, |(_, name)| name)
}

/// A bare name is a queue's if one has it.
pub(crate) fn covered(name: &str, all: &[String]) -> Result<Vec<String>> {
    let wanted = name.trim().to_uppercase();
    let is_named = |own: &str| {
        own.to_uppercase().strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let is_outbox = wanted.eq_ignore_ascii_case(OUTBOX);
    let is_covered = |channel: &&String| {
        is_named(channel) || is_named(without_kind(channel)) || (is_outbox && kind_of(channel) == OUTBOX)
    };
    let mut found: Vec<_> = all.iter().filter(is_covered).cloned().collect();
    if found.iter().any(|channel| kind_of(channel) == QUEUE) {
        found.retain(|channel| kind_of(channel) == QUEUE);
    }
    match found.first() {
        None if is_outbox => Ok(found),
        None => {
            let help = did_you_mean(name, all.iter().map(|channel| without_kind(channel)));
            let help = help.unwrap_or_else(|| "`backshift queue list` shows those that are deployed".into());
            Err(Error::unknown("queue", format!("there is no queue `{name}`"), help))
        }
        Some(first) => match found.iter().find(|other| kind_of(other) != kind_of(first)) {
            Some(other) => Err(Error::wrong(
                "queue",
                format!("`{name}` may be `{first}` or `{other}`"),
                "give the kind too, with quotes around both words".to_owned(),
            )),
            None => Ok(found),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_covers_its_parts_and_no_other_kind() {
        let all =
            ["queue PAY", "queue PAY/AUDIT", "queue PAYROLL", "subscription PAY", "subscription TELL", "outbox TELL"];
        let covered = |name| covered(name, &all.map(String::from)).map(|found| found.join(", ")).ok();
        assert_eq!(covered("pay").unwrap(), "queue PAY, queue PAY/AUDIT");
        assert_eq!(covered("pay/audit").unwrap(), "queue PAY/AUDIT");
        assert_eq!(covered("subscription pay").unwrap(), "subscription PAY");
        assert_eq!(covered("outbox").unwrap(), "outbox TELL");
        assert_eq!([covered("TELL"), covered("PA"), covered("")], [None, None, None]);
    }
}
