//! The run of a job. It does no work of its own: its [`Foreman`] submits its steps, and ends it.

use backshift_db::Db;
use backshift_exec::{Error, Level, Result};

use super::start::{enliven, take};
use super::steps;
use super::submit::enter;
use super::{Entry, Foreman, Policy, Submission, Wait, entry, hand_back, record, stop_waiting, why_waiting, withdraw};
use crate::claim::{seize, unfinished_rival};
use crate::store::{self, Ending};
use crate::{Refusal, Request, Run, Status, log};

/// The name and the plan of each step.
pub type Plans<'a> = &'a [(String, String)];

/// Creates a running job, unless an unfinished one of the same name and run control exists.
pub fn start(db: &mut Db, foreman: Foreman, request: &Request, deployment: i64, plans: Plans) -> Result<i64, Refusal> {
    loop {
        if let Some(rival) = unfinished_rival(db, request)? {
            return Err(Refusal::InTheWay(rival.into()));
        }
        let started = db.transaction(|db| -> Result<_> {
            let Some(job) = store::insert(db, request, None, true, foreman.0, deployment)? else { return Ok(None) };
            enter(db, job, &Submission::new(request.clone(), Policy::default()))?;
            stop_waiting(db, job)?;
            steps::write(db, job, plans).map(|()| Some(job))
        })?;
        if let Some(job) = started {
            return Ok(job);
        }
    }
}

/// Starts a queued job, or goes on with one that is the step of a restarted job. Whether this call did.
pub fn claim(
    db: &mut Db,
    foreman: Foreman,
    job: &Run,
    request: &Request,
    deployment: i64,
    plans: Plans,
) -> Result<bool, Refusal> {
    let claimed = take(db, job, foreman.0, |db, _| {
        if job.live {
            return Ok(reopen(db, foreman, job, request, deployment, plans)?);
        }
        enliven(db, job.id, request, deployment)?;
        Ok(steps::write(db, job.id, plans)?)
    });
    Ok(claimed?.is_some())
}

/// Goes on with a job for an operator. Whether it was still as `job` shows it.
pub fn restart(
    db: &mut Db,
    foreman: Foreman,
    job: &Run,
    request: &Request,
    deployment: i64,
    plans: Plans,
) -> Result<bool> {
    db.transaction(|db| {
        let is_unchanged = pass_on(db, job, foreman)?;
        if is_unchanged {
            db.execute("UPDATE backshift_run_queue SET deadline = NULL WHERE run = $1", &[job.id.into()])?;
            reopen(db, foreman, job, request, deployment, plans)?;
        }
        Ok(is_unchanged)
    })
}

/// `request` has the defaults of parameters that the job has gained.
fn reopen(db: &mut Db, foreman: Foreman, job: &Run, request: &Request, deployment: i64, plans: Plans) -> Result<()> {
    let (public, secrets) = store::split_secrets(request)?;
    db.execute(
        "UPDATE backshift_runs SET request = $2, secrets = $3 WHERE id = $1",
        &[job.id.into(), public, secrets],
    )?;
    store::reopen(db, job.id, deployment)?;
    log::remark(db, job.id, Level::Info, "restarted".into())?;
    steps::write(db, job.id, plans)?;
    steps::reset(db, job.id)?;
    pass_on_inner_jobs(db, job, foreman)
}

fn pass_on(db: &mut Db, job: &Run, foreman: Foreman) -> Result<bool> {
    let sql = "UPDATE backshift_runs SET token = $3 WHERE id = $1 AND token = $2 AND live";
    Ok(db.execute(sql, &[job.id.into(), job.token.0.into(), foreman.0.0.into()])? == 1)
}

fn pass_on_inner_jobs(db: &mut Db, job: &Run, foreman: Foreman) -> Result<()> {
    let inner = "token = $2 AND status = 'running' AND id IN (SELECT run FROM backshift_run_steps WHERE job = $1)";
    for inner in store::select(db, inner, &[job.id.into(), job.token.0.into()])? {
        pass_on(db, &inner, foreman)?;
        pass_on_inner_jobs(db, &inner, foreman)?;
    }
    Ok(())
}

const RUNNING_JOBS: &str = "live AND status = 'running' AND EXISTS (SELECT 1 FROM backshift_run_steps WHERE job = id)";

/// The running jobs that it drives, inner ones first.
pub fn driven_by(db: &mut Db, foreman: Foreman) -> Result<Vec<Run>> {
    store::select(db, &format!("{RUNNING_JOBS} AND token = $1 ORDER BY id DESC"), &[foreman.0.0.into()])
}

/// Gives the servers each job whose command has died, if `wanted`. Whether there were any.
pub fn adopt_abandoned(db: &mut Db, wanted: &dyn Fn(&Run) -> bool) -> Result<bool> {
    let mut adopted = false;
    for job in store::observe(db, &format!("{RUNNING_JOBS} AND token <> 0"), &[])? {
        if job.status == Status::Abandoned && wanted(&job) {
            db.evict(job.token, None)?;
            db.transaction(|db| -> Result<()> {
                if pass_on(db, &job, Foreman::SERVERS)? {
                    store::close_lease(db, job.token)?;
                    pass_on_inner_jobs(db, &job, Foreman::SERVERS)?;
                    log::remark(db, job.id, Level::Warning, "its owner was gone, so the servers go on with it".into())?;
                }
                Ok(())
            })?;
            adopted = true;
        }
    }
    Ok(adopted)
}

/// Returns a step's run whose owner has died to the queue.
pub fn requeue_abandoned(db: &mut Db, run: &Run) -> Result<(), Refusal> {
    seize(db, run, backshift_db::Token::random()?, |db| Ok(hand_back(db, run.id)?)).map(drop)
}

/// Keeps all others from the job until the transaction ends. Whether it is still running under the same foreman.
pub fn lock(db: &mut Db, job: &Run) -> Result<bool> {
    let sql = "UPDATE backshift_runs SET token = token WHERE id = $1 AND token = $2 AND status = 'running'";
    Ok(db.execute(sql, &[job.id.into(), job.token.0.into()])? == 1)
}

/// The run's entry, and those of the jobs around it.
fn lineage(db: &mut Db, run: i64) -> Result<Vec<Entry>> {
    let mut entries = Vec::from_iter(entry(db, run)?);
    while let Some(job) = entries.last().and_then(|last| last.job).map(|job| entry(db, job)).transpose()?.flatten() {
        entries.push(job);
    }
    Ok(entries)
}

/// The failed run of the same outermost job that keeps this step's run from starting. The job would wait for ever.
pub fn failure_in_the_way(db: &mut Db, run: i64) -> Result<Option<i64>> {
    let Some(own) = entry(db, run)?.filter(|own| !own.has_started) else { return Ok(None) };
    let Some(Wait::InTheWay(rival, Status::Failed)) = why_waiting(db, &own)? else { return Ok(None) };
    let (ours, theirs) = (lineage(db, run)?, lineage(db, rival)?);
    let is_kin = ours.last().map(|root| root.run) == theirs.last().map(|root| root.run);
    Ok((is_kin && theirs.iter().all(|entry| entry.due_at.is_none())).then_some(rival))
}

/// Cancels a step's run that has not started. A restart of the job submits it again.
pub fn put_off(db: &mut Db, run: i64) -> Result<()> {
    withdraw(db, run)
}

pub fn remark(db: &mut Db, job: &Run, level: Level, text: String) -> Result<()> {
    log::remark(db, job.id, level, text)
}

/// Ends a job that the caller has locked. One that fails can be restarted.
pub fn end(db: &mut Db, job: &Run, outcome: Result<Status, &Error>) -> Result<()> {
    let (status, error) = (outcome.unwrap_or(Status::Failed), outcome.err().map(|error| &**error));
    error.iter().try_for_each(|error| log::remark(db, job.id, Level::Error, error.to_string()))?;
    store::end(db, job.id, job.token, &Ending { status, live: error.is_some(), error, rows_done: None, timings: &[] })?;
    record(db, job.id, status, false)
}

/// The unfinished runs of its steps, with those of inner jobs before their own.
pub(crate) fn unfinished_steps(db: &mut Db, job: i64) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    let own = "id IN (SELECT run FROM backshift_run_steps WHERE job = $1) AND (live OR status = 'queued')";
    for run in store::select(db, own, &[job.into()])? {
        runs.extend(unfinished_steps(db, run.id)?);
        runs.push(run);
    }
    Ok(runs)
}

/// Ends the job, so that no further step starts. The caller cancels the runs that have started.
pub(crate) fn cancel(db: &mut Db, job: i64) -> Result<()> {
    // A running step holds SQLite's one write lock.
    if db.address().is_local() {
        for step in unfinished_steps(db, job)? {
            if step.status == Status::Running && steps::list(db, step.id)?.is_empty() {
                db.evict(step.token, None)?;
            }
        }
    }
    db.transaction(|db| end_cancelled(db, job))
}

fn end_cancelled(db: &mut Db, job: i64) -> Result<()> {
    let sql = "UPDATE backshift_runs SET status = 'cancelled', live = false, secrets = NULL, ended_at = $2
        WHERE id = $1 AND live";
    if db.execute(sql, &[job.into(), db.utc_now().into()])? == 0 {
        return Ok(());
    }
    log::remark(db, job, Level::Warning, "cancelled".into())?;
    for step in steps::list(db, job)? {
        match step.run {
            None => steps::skip(db, job, &step)?,
            Some(run) if steps::list(db, run)?.is_empty() => withdraw(db, run)?,
            Some(inner_job) => end_cancelled(db, inner_job)?,
        }
    }
    record(db, job, Status::Cancelled, false)
}
