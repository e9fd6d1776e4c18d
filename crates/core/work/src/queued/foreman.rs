//! Who drives a job: all servers together, or one command in the foreground.

use std::sync::Arc;

use backshift_db::{Db, Token};
use backshift_exec::Result;

use super::Entry;
use crate::store;
use crate::watch::Watch;

/// Its token is that of the jobs that it drives, and it alone starts their steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Foreman(pub(crate) Token);

impl Foreman {
    /// They also take every run that belongs to no job. Their jobs have no owner that could die.
    pub const SERVERS: Self = Self(Token(0));

    /// Replaces the connection that shows a command to be alive.
    pub fn reconnect(self, db: &mut Db) -> Result<()> {
        let mut fresh = db.another()?;
        fresh.hold(self.0)?;
        *db = fresh;
        Ok(())
    }

    pub fn is_in_charge_of(self, entry: &Entry) -> bool {
        if entry.job.is_some() { entry.foreman == Some(self.0) } else { self == Self::SERVERS }
    }
}

/// A foreman that is alive for as long as this value and its connection are.
pub struct Shift {
    pub foreman: Foreman,
    _heartbeats: Watch,
}

impl Shift {
    pub fn begin(db: &mut Db) -> Result<Self> {
        let token = Token::random()?;
        db.hold(token)?;
        store::open_lease(db, token)?;
        Ok(Self { foreman: Foreman(token), _heartbeats: Watch::start(db, token, Arc::default(), None) })
    }

    pub fn end(self, db: &mut Db) -> Result<()> {
        store::close_lease(db, self.foreman.0)
    }
}
