//! A server: threads that do whatever is due, with nothing but the database between them and other servers.
//!
//! The listener hears of new work, the dispatcher asks what is due and does the duties, and workers take turns at it.
//! Invariant: nothing that they remember is needed for safety. Losing any of it only delays work.

pub mod activity;
mod board;
mod crowd;
mod dispatcher;
pub mod history;
mod hub;
mod listener;
mod mode;
mod note;
mod only;
mod ports;
mod presence;
pub mod recovery;
mod roster;
mod serve;
mod troubles;
mod worker;

use backshift_db::Db;
use backshift_exec::Result;

use crate::items::WAKE_CHANNEL;
pub use board::Lane;
pub use mode::Mode;
pub use note::{Note, Vitals};
pub use only::Only;
pub use ports::{Attendance, ClaimedRun, Duty, Execute, RunSource, Service, Services, Tick, Worker};
pub use presence::{Presence, servers};
pub use serve::{Config, Generation, Host, Probe, Server};

/// A `pooled` lease is its holder's only sign of life. `deaths` counts a run's owners since its last commit.
pub const TABLES: &str = "
    CREATE TABLE backshift_workers (token bigint PRIMARY KEY, presence text NOT NULL);
    ALTER TABLE backshift_leases ADD COLUMN pooled boolean NOT NULL DEFAULT false;
    ALTER TABLE backshift_runs ADD COLUMN deaths bigint NOT NULL DEFAULT 0;
    CREATE INDEX backshift_runs_running ON backshift_runs (id) WHERE status = 'running';
    CREATE INDEX backshift_runs_ended ON backshift_runs (ended_at) WHERE NOT live AND parent IS NULL;";

/// Wake-ups that name no channel.
const ANYTHING: &str = "*";
const NEW_DEPLOYMENT: &str = "*deployment";

/// Has every server look at its duties and its runs as soon as the caller's transaction commits.
pub fn wake(db: &mut Db) -> Result<()> {
    Ok(db.notify(WAKE_CHANNEL, ANYTHING)?)
}

/// Has every server load the newest deployment before it takes any more work.
pub fn announce_deployment(db: &mut Db) -> Result<()> {
    Ok(db.notify(WAKE_CHANNEL, NEW_DEPLOYMENT)?)
}
