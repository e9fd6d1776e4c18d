//! Setting a session up, so that it means the same with and without a pooler in between.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::pooler::{self, Pooled};
use super::wire::Wire;
use super::{Postgres, Server};
use crate::{Error, Result};

/// Whatever the server's default, a statement must see what others have committed.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

const SETTINGS: [(&str, &str); 3] =
    [("standard_conforming_strings", "'on'"), ("DateStyle", "'ISO'"), ("TimeZone", "'UTC'")];

/// This machine may have been suspended, or the server's clock set.
const READ_CLOCK_EVERY: Duration = Duration::from_secs(60);

/// A reading of the server's clock. It is carried forward by a clock of this machine's that nobody can set.
pub(super) struct Reading {
    shown: Timestamp,
    taken: Instant,
}

impl Reading {
    pub fn now(&self) -> Timestamp {
        self.shown.checked_add(self.taken.elapsed()).unwrap_or(self.shown)
    }
}

/// The session's number, and the server's time.
fn greet(wire: &mut Wire) -> Result<(i64, Reading)> {
    let ask = "SELECT pg_backend_pid(), (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
    let (messages, taken) = (wire.call(async |client| Ok(client.simple_query(ask).await?))?, Instant::now());
    let row =
        messages.iter().find_map(|message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None });
    let number = |index: usize| row?.get(index)?.parse::<i64>().ok();
    let shown = number(1).and_then(|micros| Timestamp::from_microsecond(micros).ok());
    number(0)
        .zip(shown.map(|shown| Reading { shown, taken }))
        .ok_or_else(|| Error::system("the server did not tell its time"))
}

impl Postgres {
    pub fn connect(server: &Arc<Server>) -> Result<Self> {
        let mut wire = Wire::connect(server)?;
        // Without it, a killed client's statement runs to its end, holding its locks. Not every platform has it.
        wire.send_control("SELECT set_config('client_connection_check_interval', '500', true)");
        let (backend, clock) = greet(&mut wire)?;
        let check = wire.failure.take().is_none().then_some(("client_connection_check_interval", "'500'"));
        let is_pooled = server.is_pooled.unwrap_or_else(|| pooler::is_detected(&wire.client.cancel_token(), backend));
        let mut postgres = Self {
            wire,
            server: server.clone(),
            statements: HashMap::new(),
            in_transaction: false,
            clock,
            backend,
            pooled: is_pooled.then(Pooled::new).transpose()?,
        };
        postgres.set(&SETTINGS.into_iter().chain(check).collect::<Vec<_>>())?;
        Ok(postgres)
    }

    /// For as long as this connection lasts. The values are SQL literals, and `NULL` is the default.
    pub(super) fn set(&mut self, settings: &[(&'static str, &str)]) -> Result<()> {
        let Some(pooled) = &mut self.pooled else {
            let statements = settings.iter().map(|(name, value)| pooler::assignment(name, value, false));
            return self.send_script(&statements.collect::<String>());
        };
        settings.iter().for_each(|(name, value)| pooled.set(name, value));
        self.renew_preamble()
    }

    pub(super) fn renew_preamble(&mut self) -> Result<()> {
        match &self.pooled {
            Some(pooled) if self.in_transaction => self.send_script(&pooled.preamble()),
            _ => Ok(()),
        }
    }

    pub(super) fn keep_time(&mut self) -> Result<()> {
        if !self.in_transaction && self.clock.taken.elapsed() > READ_CLOCK_EVERY {
            self.clock = greet(&mut self.wire)?.1;
        }
        Ok(())
    }

    pub(super) fn beginning(&self) -> String {
        self.pooled.as_ref().map_or_else(|| BEGIN.into(), |pooled| format!("{BEGIN}; {}", pooled.preamble()))
    }

    /// Just as it is, with no transaction of its own.
    pub(super) fn send_script(&mut self, sql: &str) -> Result<()> {
        self.wire.call(async |client| Ok(client.batch_execute(sql).await?))
    }

    /// Behind a pooler only a transaction has this connection's settings, so a request that is in none gets its own.
    pub(super) fn with_settings<T>(&mut self, request: impl FnOnce(&mut Wire) -> Result<T>) -> Result<T> {
        self.keep_time()?;
        if self.pooled.is_none() || self.in_transaction {
            return request(&mut self.wire);
        }
        self.wire.failure = None;
        self.wire.send_control(self.beginning());
        let outcome = request(&mut self.wire);
        let ended = self.send_script(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" });
        outcome.and_then(|value| ended.map(|()| value))
    }

    pub(super) fn call<T>(&mut self, request: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        self.with_settings(|wire| wire.call(request))
    }

    /// A pooler shares statements by their text, and would go on with one whose tables have changed shape since.
    pub(super) fn own_text(&self, sql: &str) -> String {
        self.pooled.as_ref().map_or_else(|| sql.into(), |pooled| format!("{sql}\n-- {:x}", pooled.id))
    }
}
