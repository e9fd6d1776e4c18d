//! Becoming a run's owner: by starting it, by taking it over, or to cancel it.

use std::time::{Duration, Instant};

use backshift_db::{Db, Token};
use backshift_exec::{Checkpoint, Error, Level};

use crate::{Instance, Request, Run, Runnable, Status, log, store};

/// How long a killed owner's connection can take to be noticed.
const DEATH_NOTICED_WITHIN: Duration = Duration::from_millis(1200);

/// The right to do a run's remaining work, for as long as the connection that took it is open.
pub struct Claim {
    pub run: i64,
    pub request: Request,
    pub(crate) token: Token,
    /// Those that are not done.
    pub(crate) instances: Vec<(Instance, Option<Checkpoint>, Vec<backshift_exec::Timing>)>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no run {0}")]
    NoSuchRun(i64),
    #[error("{0} is one instance of the parallel run {1}")]
    Instance(i64, i64),
    #[error("run {} of {}{} is unfinished: its status is {}", .0.id, .0.request.name, under_control(&.0.request), .0.status)]
    InTheWay(Box<Run>),
    #[error("run {0} is still running")]
    Running(i64),
    #[error("run {0} has ended: its status is {1}")]
    Ended(i64, Status),
    #[error("run {0} keeps no checkpoint: it is a dry run or a transform, or it ran with `restart: false` or `-DR Y`")]
    NotRestartable(i64),
    #[error("run {0} stopped in a critical section, which must be finished")]
    Critical(i64),
    #[error(transparent)]
    Failed(#[from] Error),
}

fn under_control(request: &Request) -> String {
    if request.run_control.is_empty() { String::new() } else { format!(" (run control `{}`)", request.run_control) }
}

impl From<backshift_db::Error> for Refusal {
    fn from(error: backshift_db::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Refusal {
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::NoSuchRun(_) => "`backshift runs` lists them".into(),
            Self::Instance(_, run) => format!("give the run's own number, {run}"),
            Self::InTheWay(run) if run.status == Status::Running => {
                format!(
                    "wait for it, take it over with `backshift restart {0} --force`, or stop it with `backshift cancel {0}`",
                    run.id
                )
            }
            Self::InTheWay(run) => {
                format!("finish it with `backshift restart {0}`, or give it up with `backshift cancel {0}`", run.id)
            }
            Self::Running(run) => format!("take it from its owner with `backshift restart {run} --force`"),
            Self::Ended(..) | Self::NotRestartable(_) => "start a new one with `backshift run`".into(),
            Self::Critical(run) => format!(
                "finish it with `backshift restart {run}`, or give it up anyway with `backshift cancel {run} --force`"
            ),
            Self::Failed(_) => return None,
        })
    }
}

/// Readies what an instance needs, such as temporary tables, in the transaction that claims it.
type Prepare<'a> = &'a mut dyn FnMut(&mut Db, Instance) -> backshift_exec::Result<()>;

/// Creates a run, unless an unfinished one of the same name and run control exists.
pub fn start(
    db: &mut Db,
    request: Request,
    deployment: i64,
    runnable: &dyn Runnable,
    prepare: Prepare,
) -> Result<Claim, Refusal> {
    let token = Token::random()?;
    db.hold(token)?;
    loop {
        // Asking first needs no write lock, which the run in the way may hold for hours.
        for run in store::list(db, Some(&request.name), true, u32::MAX)? {
            let is_in_the_way =
                run.request.run_control == request.run_control && run.request.is_exclusive() && request.is_exclusive();
            if run.status == Status::Abandoned
                && !run.request.restartable
                && (is_in_the_way || !run.request.is_exclusive())
            {
                let mut release = |db: &mut Db, instance: &Run| Ok(runnable.discard(db, instance.id)?);
                close(db, &run, Status::Failed, "its owner was gone, and it cannot be restarted", &mut release)?;
            } else if is_in_the_way {
                return Err(Refusal::InTheWay(run.into()));
            }
        }
        let claim = db.transaction(|db| -> Result<_, Refusal> {
            let Some(run) = store::insert(db, &request, None, request.is_exclusive(), token, deployment)? else {
                return Ok(None);
            };
            store::open_lease(db, token)?;
            let mut instances = Vec::new();
            for share in 0..request.parallel {
                let own = if request.parallel > 1 {
                    store::insert(db, &request, Some(run), false, token, deployment)?
                } else {
                    None
                };
                let instance = Instance { id: own.unwrap_or(run), run, share };
                prepare(db, instance)?;
                instances.push((instance, None, Vec::new()));
            }
            Ok(Some(Claim { run, request: request.clone(), token, instances }))
        })?;
        if let Some(claim) = claim {
            return Ok(claim);
        }
    }
}

fn whole_run(db: &mut Db, id: i64) -> Result<Run, Refusal> {
    let run = store::load(db, id)?.ok_or(Refusal::NoSuchRun(id))?;
    match run.parent {
        Some(parent) => Err(Refusal::Instance(id, parent)),
        None => Ok(run),
    }
}

/// Takes a run that failed or was abandoned; with `force`, also one whose owner is alive.
///
/// `approve` sees the run before its owner is disturbed, and gives the deployment to go on with.
pub fn take_over<E: From<Refusal>>(
    db: &mut Db,
    id: i64,
    force: bool,
    approve: &mut dyn FnMut(&mut Db, &Run) -> Result<i64, E>,
    prepare: Prepare,
) -> Result<Claim, E> {
    let started = Instant::now();
    loop {
        let run = whole_run(db, id)?;
        match run.status {
            Status::Success | Status::Warning | Status::Cancelled => return Err(Refusal::Ended(id, run.status).into()),
            _ if !run.request.restartable => return Err(Refusal::NotRestartable(id).into()),
            Status::Running if !force && started.elapsed() > DEATH_NOTICED_WITHIN => {
                return Err(Refusal::Running(id).into());
            }
            Status::Running if !force => std::thread::sleep(Duration::from_millis(50)),
            Status::Running | Status::Failed | Status::Abandoned => {
                let deployment = approve(db, &run)?;
                if let Some(claim) = restart(db, &run, deployment, prepare)? {
                    return Ok(claim);
                }
            }
        }
    }
}

fn restart(db: &mut Db, run: &Run, deployment: i64, prepare: Prepare) -> Result<Option<Claim>, Refusal> {
    let token = Token::random()?;
    db.hold(token)?;
    seize(db, run, token, |db| {
        let reopen =
            "UPDATE backshift_runs SET status = 'running', deployment = $2, restarts = restarts + 1, error = NULL,
            ended_at = NULL WHERE (id = $1 OR parent = $1) AND live";
        db.execute(reopen, &[run.id.into(), deployment.into()])?;
        store::open_lease(db, token)?;
        let mut instances = Vec::new();
        let rest = if run.request.parallel > 1 { "parent = $1 ORDER BY id" } else { "id = $1" };
        for (share, stored) in (0..).zip(store::select(db, rest, &[run.id.into()])?).filter(|(_, stored)| stored.live) {
            let instance = Instance { id: stored.id, run: run.id, share };
            let from = stored.checkpoint.as_ref().map_or("the start".into(), Checkpoint::describe);
            log::note(db, instance, Level::Info, format!("restarted: {from}"))?;
            prepare(db, instance)?;
            instances.push((instance, stored.checkpoint, stored.timings));
        }
        Ok(Claim { run: run.id, request: run.request.clone(), token, instances })
    })
}

/// Gives the run's rows a new token, and does `then` in that transaction. Nothing, if someone else was first.
fn seize<T>(
    db: &mut Db,
    run: &Run,
    token: Token,
    then: impl FnOnce(&mut Db) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    // The old owner's open transaction holds locks that the new one needs.
    db.evict(run.token, None)?;
    let outcome = db.transaction(|db| -> Result<_, Refusal> {
        let own = "UPDATE backshift_runs SET token = $3 WHERE id = $1 AND token = $2 AND live";
        if db.execute(own, &[run.id.into(), run.token.0.into(), token.0.into()])? == 0 {
            return Ok(None);
        }
        db.execute("UPDATE backshift_runs SET token = $2 WHERE parent = $1", &[run.id.into(), token.0.into()])?;
        store::close_lease(db, run.token)?;
        then(db).map(Some)
    })?;
    // A live owner may have connected again in between.
    db.evict(run.token, None)?;
    Ok(outcome)
}

/// Frees what an unfinished instance still holds.
type Release<'a> = &'a mut dyn FnMut(&mut Db, &Run) -> backshift_exec::Result<()>;

/// Stops a run for good. What it has committed stays. Cancelling twice is no error.
pub fn cancel(db: &mut Db, id: i64, force: bool, release: Release) -> Result<(), Refusal> {
    loop {
        let run = whole_run(db, id)?;
        if !run.live {
            return if run.status == Status::Cancelled { Ok(()) } else { Err(Refusal::Ended(id, run.status)) };
        }
        let critical =
            |db: &mut Db| Ok::<_, Refusal>(!force && store::instances(db, &run)?.iter().any(Run::is_critical));
        if critical(db)? {
            return Err(Refusal::Critical(id));
        }
        // Its owner may commit once more before it is stopped.
        let mut release_unless_critical = |db: &mut Db, instance: &Run| match instance.is_critical() && !force {
            true => Err(Refusal::Critical(id)),
            false => Ok(release(db, instance)?),
        };
        close(db, &run, Status::Cancelled, "cancelled", &mut release_unless_critical)?;
    }
}

fn close(
    db: &mut Db,
    run: &Run,
    status: Status,
    why: &str,
    release: &mut dyn FnMut(&mut Db, &Run) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let closed = seize(db, run, Token::random()?, |db| {
        for stored in store::select(db, "(id = $1 OR parent = $1) AND live", &[run.id.into()])? {
            release(db, &stored)?;
            store::delete_keys(db, stored.id)?;
        }
        let end = "UPDATE backshift_runs SET status = $2, live = false, checkpoint = NULL, secrets = NULL,
            ended_at = $3 WHERE (id = $1 OR parent = $1) AND live";
        db.execute(end, &[run.id.into(), status.name().into(), db.utc_now().into()])?;
        Ok(log::note(db, Instance { id: run.id, run: run.id, share: 0 }, Level::Warning, why.into())?)
    });
    closed.map(drop)
}
