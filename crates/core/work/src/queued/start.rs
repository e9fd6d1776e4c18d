//! Starting a queued run, or failing one that cannot start.

use backshift_db::{Db, Token};
use backshift_exec::{Error, Level};
use jiff::Timestamp;

use super::{Entry, entry, late, record, stop_waiting, why_waiting};
use crate::claim::{Prepare, clear_the_way, first_claim, resume};
use crate::store::{self, json, moment};
use crate::{Claim, Refusal, Request, Run, Runnable, Status, log};

/// When a run is stopped, and what its error then says.
#[derive(Debug, Clone)]
pub(crate) struct Deadline {
    pub at: Timestamp,
    pub words: String,
}

impl Entry {
    /// What the error says when its time is up.
    pub fn words_for_deadline(&self) -> String {
        match (self.job.filter(|_| self.job_deadline == self.deadline), self.policy.time_limit) {
            (Some(job), _) => format!("stopped at the time limit of its job, run {job}"),
            (None, Some(limit)) => format!("stopped at its time limit of {limit}"),
            (None, None) => "stopped at its time limit".into(),
        }
    }
}

impl Claim {
    /// For a run that nobody watches. It keeps to its time limit, and a stop returns it to the queue.
    pub fn supervised(mut self, db: &mut Db) -> Result<Self, Refusal> {
        let entry = entry(db, self.run)?;
        self.deadline =
            entry.and_then(|entry| Some(Deadline { at: entry.deadline?, words: entry.words_for_deadline() }));
        self.hands_back = true;
        Ok(self)
    }
}

/// Gives the run's rows the token and does `then` in that transaction. Nothing, if the run no longer waits, or must.
pub(super) fn take<T>(
    db: &mut Db,
    run: &Run,
    token: Token,
    then: impl FnOnce(&mut Db, &Entry) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    let taken = db.transaction(|db| {
        db.serialize(&format!("runs of {}", run.request.name.to_uppercase()))?;
        let own = "UPDATE backshift_runs SET token = $3 WHERE id = $1 AND token = $2 AND live = $4
            AND status IN ('queued', 'failed')";
        let lock = "UPDATE backshift_run_queue SET held = held WHERE run = $1 AND due_at IS NOT NULL";
        let is_own = db.execute(own, &[run.id.into(), run.token.0.into(), token.0.into(), run.live.into()])? == 1
            && db.execute(lock, &[run.id.into()])? == 1;
        let Some(mut entry) = entry(db, run.id)?.filter(|_| is_own) else { return Err(Refusal::Overtaken) };
        if why_waiting(db, &entry)?.is_some() {
            return Err(Refusal::Overtaken);
        }
        db.execute("UPDATE backshift_runs SET token = $2 WHERE parent = $1", &[run.id.into(), token.0.into()])?;
        late::notice(db, &entry)?;
        stop_waiting(db, run.id)?;
        let limit = entry.policy.time_limit.and_then(|limit| db.now().checked_add(limit.to_signed()).ok());
        entry.deadline = limit.into_iter().chain(entry.job_deadline).min();
        let started = "UPDATE backshift_run_queue SET start_by = NULL, deadline = $2 WHERE run = $1";
        db.execute(started, &[run.id.into(), entry.deadline.map(moment).into()])?;
        then(db, &entry)
    });
    match taken {
        Err(Refusal::Overtaken) => Ok(None),
        taken => taken.map(Some),
    }
}

/// Makes a queued row a running one, with the request as the newest definitions read it.
pub(super) fn enliven(db: &mut Db, run: i64, request: &Request, deployment: i64) -> Result<(), Refusal> {
    let sql =
        "UPDATE backshift_runs SET status = 'running', live = true, exclusive = $2, deployment = $3, request = $4,
        secrets = $5, started_at = $6 WHERE id = $1";
    let (public, secrets) = store::split_secrets(request)?;
    let row = [run.into(), request.is_exclusive().into(), deployment.into(), public, secrets, db.utc_now().into()];
    match db.execute(sql, &row) {
        // A command has just started a run of this name and run control.
        Err(error) if error.is_duplicate_key => Err(Refusal::Overtaken),
        outcome => Ok(outcome.map(drop)?),
    }
}

/// Starts the run with `request`, or goes on with it if it has started before. Nothing, if someone else was first.
pub fn claim(
    db: &mut Db,
    run: &Run,
    request: &Request,
    deployment: i64,
    runnable: &dyn Runnable,
    prepare: Prepare,
) -> Result<Option<Claim>, Refusal> {
    let token = Token::random()?;
    db.hold(token)?;
    if !run.live && clear_the_way(db, request, runnable)?.is_some() {
        return Ok(None);
    }
    take(db, run, token, |db, entry| {
        let claim = if run.live {
            resume(db, run, token, deployment, prepare)?
        } else {
            enliven(db, run.id, request, deployment)?;
            first_claim(db, run.id, request, token, deployment, prepare)?
        };
        // A command that drives a job is watched, and its stop is the operator's.
        let hands_back = entry.foreman.is_none_or(|foreman| foreman == super::Foreman::SERVERS.0);
        Ok(Claim { hands_back, ..claim.supervised(db)? })
    })
}

/// Fails a run that the definitions no longer allow to start. One that never started blocks nothing afterwards.
pub fn refuse(db: &mut Db, run: &Run, error: &Error) -> Result<(), Refusal> {
    let refused = take(db, run, Token::random()?, |db, _| {
        let fail = "UPDATE backshift_runs SET status = 'failed', error = $2, ended_at = $3,
            secrets = CASE WHEN live THEN secrets END WHERE id = $1";
        db.execute(fail, &[run.id.into(), json(&**error)?, db.utc_now().into()])?;
        log::remark(db, run.id, Level::Error, error.to_string())?;
        Ok(record(db, run.id, Status::Failed, false)?)
    });
    refused.map(drop)
}
