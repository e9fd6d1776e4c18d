//! The steps of a job's run, each of which is a run of its own.
//!
//! Invariant: a step's run is submitted in the transaction that marks the step as active, and its end is copied to
//! the step in the transaction that records it. So no kill can repeat a step or lose one.

use backshift_db::Db;
use backshift_exec::{Error, Result};
use serde::Serialize;

use super::submit::wait_again;
use super::{Submission, submit};
use crate::{Status, store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Its turn has not come.
    Pending,
    /// Its run is queued, running or about to be retried.
    Active,
    Skipped,
    Ended(Status),
}

impl Progress {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Active => "active",
            Self::Skipped => "skipped",
            Self::Ended(status) => status.name(),
        }
    }

    fn named(name: &str) -> Result<Self> {
        let mut all = [Self::Pending, Self::Active, Self::Skipped].into_iter().chain(Status::ALL.map(Self::Ended));
        all.find(|progress| progress.name() == name)
            .ok_or_else(|| Error::fatal("a row of backshift_run_steps is damaged: unknown status"))
    }
}

impl Serialize for Progress {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Debug, Clone)]
pub struct Step {
    pub name: String,
    /// What to run and when, as the job was defined when it started.
    pub plan: String,
    pub progress: Progress,
    pub run: Option<i64>,
}

/// In their order. Empty for a run that is not a job, or has not started.
pub fn list(db: &mut Db, job: i64) -> Result<Vec<Step>> {
    let sql = "SELECT step, plan, status, run FROM backshift_run_steps WHERE job = $1 ORDER BY place";
    let rows = db.query(sql, &[job.into()])?;
    let steps = rows.iter().map(|row| {
        let progress = Progress::named(&row[2].to_string())?;
        Ok(Step { name: row[0].to_string(), plan: row[1].to_string(), progress, run: row[3].as_int() })
    });
    steps.collect()
}

/// Gives the job these steps, by name and plan. Those that it has keep their progress, and others without a run go.
pub(super) fn write(db: &mut Db, job: i64, plans: &[(String, String)]) -> Result<()> {
    db.execute("DELETE FROM backshift_run_steps WHERE job = $1 AND run IS NULL", &[job.into()])?;
    let sql = "INSERT INTO backshift_run_steps (job, step, place, plan, status) VALUES ($1, $2, $3, $4, 'pending')
        ON CONFLICT (job, step) DO UPDATE SET place = excluded.place, plan = excluded.plan";
    for (place, (name, plan)) in (0_i64..).zip(plans) {
        db.execute(sql, &[job.into(), name.as_str().into(), place.into(), plan.as_str().into()])?;
    }
    Ok(())
}

/// Gives every step that is neither done nor active its turn again.
pub(super) fn reset(db: &mut Db, job: i64) -> Result<()> {
    let sql = "UPDATE backshift_run_steps SET status = 'pending'
        WHERE job = $1 AND status IN ('skipped', 'failed', 'cancelled')";
    Ok(db.execute(sql, &[job.into()]).map(drop)?)
}

/// Whether it was still pending: an operator may just have finished its run.
fn leave_pending(db: &mut Db, job: i64, step: &Step, progress: Progress) -> Result<bool> {
    let sql = "UPDATE backshift_run_steps SET status = $3 WHERE job = $1 AND step = $2 AND status = 'pending'";
    Ok(db.execute(sql, &[job.into(), step.name.as_str().into(), progress.name().into()])? == 1)
}

pub fn skip(db: &mut Db, job: i64, step: &Step) -> Result<()> {
    leave_pending(db, job, step, Progress::Skipped).map(drop)
}

/// Has the step's unfinished run go on from its checkpoint, or else submits a new one.
pub fn start(db: &mut Db, job: i64, step: &Step, submission: &Submission, deployment: i64) -> Result<()> {
    if !leave_pending(db, job, step, Progress::Active)? {
        return Ok(());
    }
    match store::select(db, "id = $1 AND live", &[step.run.into()])?.pop() {
        Some(run) if run.status == Status::Failed => {
            db.execute("UPDATE backshift_run_queue SET retries = 0 WHERE run = $1", &[run.id.into()])?;
            wait_again(db, &run, db.now())
        }
        Some(_) => Ok(()),
        None => {
            let row = [job.into(), step.name.as_str().into(), submit(db, submission, deployment)?.into()];
            Ok(db.execute("UPDATE backshift_run_steps SET run = $3 WHERE job = $1 AND step = $2", &row).map(drop)?)
        }
    }
}

/// Removes the steps of up to `limit` jobs whose runs are no longer stored, and gives how many steps.
pub fn purge(db: &mut Db, limit: u32) -> Result<u64> {
    let sql = "DELETE FROM backshift_run_steps WHERE job IN (SELECT DISTINCT job FROM backshift_run_steps s
        WHERE NOT EXISTS (SELECT 1 FROM backshift_runs WHERE id = s.job) LIMIT $1)";
    Ok(db.execute(sql, &[limit.into()])?)
}
