//! The channels that a database knows, and starting and stopping them.

use std::time::Duration;

use backshift_db::Db;
use backshift_definitions::Cause;
use backshift_exec::{Error, Kind, Result};
use jiff::Timestamp;

use super::sql::{atomically, micros, moment, now, number};
use super::{Channel, interface, send};

/// Which end of a queue to start or stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// While it is stopped, sending is an error.
    Enqueue,
    /// While it is stopped, workers take nothing and receiving is an error.
    Dequeue,
}

/// A channel's row.
pub(super) struct Stored {
    pub id: i64,
    pub is_deployed: bool,
    pub is_sending: bool,
    pub is_receiving: bool,
    /// Only what callers with no definitions need: the name, `has_worker`, `expires` and `max_bytes`.
    pub channel: Channel,
}

impl Stored {
    pub fn find(db: &mut Db, name: &str) -> Result<Option<Self>> {
        let sql = "SELECT id, deployed, sending, receiving, spelling, has_worker, expires, max_bytes
            FROM backshift_channels WHERE name = $1";
        Ok(db.query(sql, &[name.to_ascii_uppercase().into()])?.pop().map(|row| Self {
            id: number(&row[0]),
            is_deployed: row[1].is_true(),
            is_sending: row[2].is_true(),
            is_receiving: row[3].is_true(),
            channel: Channel {
                has_worker: row[5].is_true(),
                expires: row[6].as_int().map(|micros| Duration::from_micros(micros.unsigned_abs())),
                max_bytes: number(&row[7]).unsigned_abs(),
                ..Channel::new(row[4].to_string())
            },
        }))
    }

    /// One that has been removed is found too, since its items are kept.
    pub fn named(db: &mut Db, name: &str) -> Result<Self> {
        Self::find(db, name)?.ok_or_else(|| unknown(name))
    }

    pub fn require(&self, direction: Direction) -> Result<()> {
        let (is_started, doing) = match direction {
            Direction::Enqueue if !self.is_deployed => return Err(unknown(&self.channel.name)),
            Direction::Enqueue => (self.is_sending, "sending"),
            Direction::Dequeue => (self.is_receiving, "receiving"),
        };
        if is_started {
            return Ok(());
        }
        let error = Error::new(Kind::Action, format!("{} is stopped for {doing}", self.channel.name));
        Err(error.with_hint("start it with `backshift queue start`").caused_by(Cause::State))
    }
}

fn unknown(name: &str) -> Error {
    let error = Error::new(Kind::Action, format!("there is no {name}")).caused_by(Cause::Unknown("queue"));
    error.with_hint("check the name, or deploy its definition")
}

/// In the deployment's transaction. Gives a line for each change of privileges, and for each channel that is
/// removed while it has items. Those are kept.
pub fn deploy(db: &mut Db, channels: &[Channel]) -> Result<Vec<String>> {
    interface::install(db)?;
    let mut deployed = Vec::new();
    for channel in channels {
        let sql =
            "INSERT INTO backshift_channels (name, spelling, deployed, has_worker, expires, max_bytes, disabled_at)
            VALUES ($1, $2, true, $3, $4, $5, $7)
            ON CONFLICT (name) DO UPDATE SET spelling = $2, deployed = true, has_worker = $3, expires = $4,
                max_bytes = $5, paced_until = CASE WHEN $6 THEN backshift_channels.paced_until ELSE 0 END,
                disabled_at = CASE WHEN excluded.disabled_at IS NOT NULL
                    THEN coalesce(backshift_channels.disabled_at, excluded.disabled_at) END
            RETURNING id";
        let values = [
            channel.name.to_ascii_uppercase().into(),
            channel.name.as_str().into(),
            channel.has_worker.into(),
            channel.expires.map(micros).into(),
            i64::try_from(channel.max_bytes).unwrap_or(i64::MAX).into(),
            channel.rate.is_some().into(),
            (!channel.is_enabled).then(|| now(db)).into(),
        ];
        deployed.push((number(&db.value(sql, &values)?), channel));
    }
    let mut changes = Vec::new();
    for row in db.query("SELECT id, spelling FROM backshift_channels WHERE deployed ORDER BY name", &[])? {
        if deployed.iter().all(|(id, _)| *id != number(&row[0])) {
            db.execute("UPDATE backshift_channels SET deployed = false WHERE id = $1", &row[..1])?;
            let left = number(&db.value("SELECT count(*) FROM backshift_items WHERE channel = $1", &row[..1])?);
            changes.extend((left > 0).then(|| format!("keep the items of the removed {} ({left})", row[1])));
        }
    }
    changes.extend(interface::grant(db, &deployed)?);
    Ok(changes)
}

/// Those of all channels, removed ones too.
pub fn names(db: &mut Db) -> Result<Vec<String>> {
    let sql = "SELECT spelling FROM backshift_channels ORDER BY name";
    Ok(db.query(sql, &[])?.concat().iter().map(ToString::to_string).collect())
}

/// When the deployment that disabled it was made, if it still is disabled.
pub fn disabled_at(db: &mut Db, channel: &str) -> Result<Option<Timestamp>> {
    let sql = "SELECT disabled_at FROM backshift_channels WHERE name = $1";
    Ok(db.value(sql, &[channel.to_ascii_uppercase().into()])?.as_int().map(moment))
}

/// False for one that was removed while it had items.
pub fn is_deployed(db: &mut Db, channel: &str) -> Result<bool> {
    Ok(Stored::named(db, channel)?.is_deployed)
}

pub fn is_started(db: &mut Db, channel: &str, direction: Direction) -> Result<bool> {
    Ok(Stored::named(db, channel)?.require(direction).is_ok())
}

/// Says whether it was stopped.
pub fn start(db: &mut Db, channel: &str, direction: Direction) -> Result<bool> {
    switch(db, channel, direction, true)
}

/// Says whether it was started. A batch that is under way finishes.
pub fn stop(db: &mut Db, channel: &str, direction: Direction) -> Result<bool> {
    switch(db, channel, direction, false)
}

fn switch(db: &mut Db, channel: &str, direction: Direction, on: bool) -> Result<bool> {
    let column = match direction {
        Direction::Enqueue => "sending",
        Direction::Dequeue => "receiving",
    };
    atomically(db, |db| {
        let stored = Stored::named(db, channel)?;
        let sql = format!("UPDATE backshift_channels SET {column} = $2 WHERE id = $1 AND {column} <> $2");
        let is_changed = db.execute(&sql, &[stored.id.into(), on.into()])? > 0;
        send::wake(db, channel)?;
        Ok(is_changed)
    })
}
