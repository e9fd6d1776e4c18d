//! Which queued run may start next, and why the others may not. Looking writes nothing.

use std::collections::{HashMap, HashSet};
use std::fmt;

use backshift_db::Db;
use backshift_exec::Result;
use jiff::{SignedDuration, Timestamp};

use super::entry::select;
use super::{Entry, Foreman};
use crate::store::{self, moment, timestamp};
use crate::{Run, Status};

/// Nothing tells of a new file.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_secs(1);
const FIRST_LIMIT: i64 = 16;

/// Why a run does not start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wait {
    Held,
    Until(Timestamp),
    /// Its job is not running, or is past its time limit.
    Job(i64),
    /// An unfinished run of the same name and run control.
    InTheWay(i64, Status),
    /// So many runs of its name are running.
    Full(u32),
}

impl Wait {
    /// Whether only an operator can end it.
    pub fn is_blocked(&self) -> bool {
        matches!(self, Self::InTheWay(_, Status::Failed | Status::Abandoned))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held => f.write_str("it is held"),
            Self::Until(at) => write!(f, "it is due at {}", at.strftime("%Y-%m-%d %H:%M:%S UTC")),
            Self::Job(job) => write!(f, "its job, run {job}, has stopped"),
            Self::InTheWay(run, status) => write!(f, "run {run} has the same name and run control, and is {status}"),
            Self::Full(limit) => write!(f, "its `max_concurrent` of {limit} is reached"),
        }
    }
}

/// The unfinished runs of each name, read once. So within one look a later run never overtakes an earlier one.
#[derive(Default)]
struct Rivals(HashMap<String, Vec<Run>>);

impl Rivals {
    fn wait(&mut self, db: &mut Db, entry: &Entry, now: Timestamp) -> Result<Option<Wait>> {
        let has_stopped = entry.foreman.is_none() || entry.job_deadline.is_some_and(|deadline| deadline <= now);
        let own_reason = (entry.held.then_some(Wait::Held))
            .or(entry.job.filter(|_| has_stopped).map(Wait::Job))
            .or(entry.due_at.filter(|at| *at > now).map(Wait::Until));
        if own_reason.is_some() {
            return Ok(own_reason);
        }
        if !self.0.contains_key(&entry.name) {
            self.0.insert(entry.name.clone(), store::list(db, Some(&entry.name), true, u32::MAX)?);
        }
        let mut rivals = self.0.get(&entry.name).into_iter().flatten().filter(|rival| rival.id != entry.run);
        let running = rivals.clone().filter(|rival| rival.status == Status::Running).count();
        let blocks = |rival: &&Run| {
            rival.request.run_control == entry.run_control && rival.request.is_exclusive() && !rival.is_beyond_restart()
        };
        let in_the_way = rivals.find(blocks).map(|rival| Wait::InTheWay(rival.id, rival.status));
        Ok(in_the_way.or(entry.policy.max_concurrent.filter(|limit| running >= *limit as usize).map(Wait::Full)))
    }
}

/// Files are left to the caller, since each machine sees its own.
pub fn why_waiting(db: &mut Db, entry: &Entry) -> Result<Option<Wait>> {
    let now = db.now();
    Rivals::default().wait(db, entry, now)
}

/// The entries that are due or late, oldest first, each with why it waits.
pub fn entries(db: &mut Db, limit: u32) -> Result<Vec<(Entry, Option<Wait>)>> {
    let (now, mut rivals) = (db.now(), Rivals::default());
    let rest = format!("q.due_at <= $1 OR q.late IS NOT NULL ORDER BY q.run LIMIT {limit}");
    let mut judge = |db: &mut Db, entry: Entry| {
        let wait = if entry.due_at.is_some() { rivals.wait(db, &entry, now)? } else { None };
        Ok((entry, wait))
    };
    select(db, &rest, &[moment(now)])?.into_iter().map(|entry| judge(db, entry)).collect()
}

#[derive(Debug, Clone)]
pub enum Outlook {
    /// The first by priority, and then by age.
    Ready(Box<Entry>),
    /// When to look again, unless something is submitted before.
    Later(Option<Timestamp>),
}

/// `accepts` has the last word on a run that could start.
pub fn outlook(
    db: &mut Db,
    foreman: Foreman,
    accepts: &mut dyn FnMut(&mut Db, &Entry) -> Result<bool>,
) -> Result<Outlook> {
    let (now, mut rivals) = (db.now(), Rivals::default());
    // Thousands may wait behind one run, and the database passes over them faster.
    let among = match foreman {
        Foreman::SERVERS => {
            "NOT EXISTS (SELECT 1 FROM backshift_runs r WHERE r.name = q.name
            AND r.run_control = q.run_control AND r.live AND r.exclusive AND r.id <> q.run)"
        }
        _ => "q.job IS NOT NULL",
    };
    let rest = format!("q.due_at <= $1 AND NOT q.held AND {among} ORDER BY q.priority DESC, q.due_at, q.run LIMIT $2");
    let (mut seen, mut limit) = (HashSet::new(), FIRST_LIMIT);
    loop {
        // From the top each time, since with an offset a run that has just become free could be overtaken.
        let entries = select(db, &rest, &[moment(now), limit.into()])?;
        let is_all = (entries.len() as i64) < limit;
        for entry in entries.into_iter().filter(|entry| seen.insert(entry.run) && foreman.is_in_charge_of(entry)) {
            if rivals.wait(db, &entry, now)?.is_none() && accepts(db, &entry)? {
                return Ok(Outlook::Ready(entry.into()));
            }
        }
        if is_all {
            break;
        }
        limit *= 8;
    }
    let next = "SELECT due_at FROM backshift_run_queue WHERE due_at > $1 AND NOT held ORDER BY due_at LIMIT 1";
    let next = timestamp(&db.value(next, &[moment(now)])?);
    let again = now.checked_add(LOOK_AGAIN).ok().filter(|_| !seen.is_empty());
    Ok(Outlook::Later(next.into_iter().chain(again).min()))
}
