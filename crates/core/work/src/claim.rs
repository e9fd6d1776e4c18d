//! Becoming a run's owner: by starting it, by taking it over, or to cancel it.

use std::time::{Duration, Instant};

use backshift_db::{Db, Token};
use backshift_exec::{Checkpoint, Error, Level};

use crate::queued::{self, Deadline, jobs};
use crate::{Instance, Request, Run, Runnable, Status, log, store};

/// How long a killed owner's connection can take to be noticed.
pub(crate) const DEATH_NOTICED_WITHIN: Duration = Duration::from_millis(1200);

/// The right to do a run's remaining work, for as long as the connection that took it is open.
pub struct Claim {
    pub run: i64,
    pub request: Request,
    pub(crate) token: Token,
    /// Those that are not done.
    pub(crate) instances: Vec<(Instance, Option<Checkpoint>, Vec<backshift_exec::Timing>)>,
    pub(crate) deadline: Option<Deadline>,
    /// A stop returns the run to the queue, instead of failing it.
    pub(crate) hands_back: bool,
}

impl Claim {
    fn new(run: i64, request: &Request, token: Token) -> Self {
        Self { run, request: request.clone(), token, instances: Vec::new(), deadline: None, hands_back: false }
    }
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
    #[error("run {0} has not started: it is queued")]
    NotStarted(i64),
    #[error("run {0} does not wait for a worker: its status is {1}")]
    NotWaiting(i64, Status),
    #[error("another command or server was first")]
    Overtaken,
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
            Self::NotStarted(run) => {
                format!("`backshift serve` starts it; `backshift show {run}` says what it waits for")
            }
            Self::NotWaiting(run, _) => format!("`backshift show {run}` tells what became of it"),
            Self::Overtaken | Self::Failed(_) => return None,
        })
    }
}

/// Readies what an instance needs, such as temporary tables, in the transaction that claims it.
pub type Prepare<'a> = &'a mut dyn FnMut(&mut Db, Instance) -> backshift_exec::Result<()>;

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
        if let Some(rival) = clear_the_way(db, &request, runnable)? {
            return Err(Refusal::InTheWay(rival.into()));
        }
        let claim = db.transaction(|db| -> Result<_, Refusal> {
            let run = store::insert(db, &request, None, request.is_exclusive(), token, deployment)?;
            run.map(|run| first_claim(db, run, &request, token, deployment, prepare)).transpose()
        })?;
        if let Some(claim) = claim {
            return Ok(claim);
        }
    }
}

fn is_in_the_way(run: &Run, request: &Request) -> bool {
    run.request.run_control == request.run_control && run.request.is_exclusive() && request.is_exclusive()
}

/// Asking first needs no write lock, which the run in the way may hold for hours.
pub(crate) fn unfinished_rival(db: &mut Db, request: &Request) -> Result<Option<Run>, Refusal> {
    Ok(store::list(db, Some(&request.name), true, u32::MAX)?.into_iter().find(|run| is_in_the_way(run, request)))
}

/// Fails the abandoned runs that nothing can restart, and gives the run that is still in the way.
pub(crate) fn clear_the_way(db: &mut Db, request: &Request, runnable: &dyn Runnable) -> Result<Option<Run>, Refusal> {
    for run in store::list(db, Some(&request.name), true, u32::MAX)? {
        let is_in_the_way = is_in_the_way(&run, request);
        if run.is_beyond_restart() && (is_in_the_way || !run.request.is_exclusive()) {
            write_off(db, &run, &mut |db, instance| runnable.discard(db, instance.id))?;
        } else if is_in_the_way {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

/// Fails a run that [`Run::is_beyond_restart`].
pub fn write_off(db: &mut Db, run: &Run, release: Release) -> Result<(), Refusal> {
    let why = "its owner was gone, and it cannot be restarted";
    close(db, run, Status::Failed, why, &mut |db, instance| Ok(release(db, instance)?))
}

/// In the transaction that makes the run's row a running one.
pub(crate) fn first_claim(
    db: &mut Db,
    run: i64,
    request: &Request,
    token: Token,
    deployment: i64,
    prepare: Prepare,
) -> Result<Claim, Refusal> {
    store::open_lease(db, token)?;
    let mut claim = Claim::new(run, request, token);
    for share in 0..request.parallel {
        let own =
            if request.parallel > 1 { store::insert(db, request, Some(run), false, token, deployment)? } else { None };
        let instance = Instance { id: own.unwrap_or(run), run, share };
        prepare(db, instance)?;
        claim.instances.push((instance, None, Vec::new()));
    }
    Ok(claim)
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
    loop {
        let run = restartable(db, id, force)?;
        let deployment = approve(db, &run)?;
        if let Some(claim) = restart(db, &run, deployment, prepare)? {
            return Ok(claim);
        }
    }
}

/// The run, if an operator may restart it.
pub fn restartable(db: &mut Db, id: i64, force: bool) -> Result<Run, Refusal> {
    let started = Instant::now();
    loop {
        let run = whole_run(db, id)?;
        match run.status {
            Status::Success | Status::Warning | Status::Cancelled => return Err(Refusal::Ended(id, run.status)),
            Status::Queued if !run.live => return Err(Refusal::NotStarted(id)),
            _ if !run.request.restartable => return Err(Refusal::NotRestartable(id)),
            // It could not start.
            _ if !run.live => return Err(Refusal::Ended(id, run.status)),
            Status::Running if !force && started.elapsed() > DEATH_NOTICED_WITHIN => return Err(Refusal::Running(id)),
            Status::Running if !force => std::thread::sleep(Duration::from_millis(50)),
            Status::Queued | Status::Running | Status::Failed | Status::Abandoned => return Ok(run),
        }
    }
}

fn restart(db: &mut Db, run: &Run, deployment: i64, prepare: Prepare) -> Result<Option<Claim>, Refusal> {
    let token = Token::random()?;
    db.hold(token)?;
    seize(db, run, token, |db| resume(db, run, token, deployment, prepare))
}

/// In the transaction that has given the run's rows this token.
pub(crate) fn resume(
    db: &mut Db,
    run: &Run,
    token: Token,
    deployment: i64,
    prepare: Prepare,
) -> Result<Claim, Refusal> {
    store::reopen(db, run.id, deployment)?;
    store::open_lease(db, token)?;
    let mut claim = Claim::new(run.id, &run.request, token);
    let rest = if run.request.parallel > 1 { "parent = $1 ORDER BY id" } else { "id = $1" };
    for (share, stored) in (0..).zip(store::select(db, rest, &[run.id.into()])?).filter(|(_, stored)| stored.live) {
        let instance = Instance { id: stored.id, run: run.id, share };
        let from = stored.checkpoint.as_ref().map_or("the start".into(), Checkpoint::describe);
        log::note(db, instance, Level::Info, format!("restarted: {from}"))?;
        prepare(db, instance)?;
        claim.instances.push((instance, stored.checkpoint, stored.timings));
    }
    Ok(claim)
}

/// Gives the run's rows a new token, and does `then` in that transaction. Nothing, if someone else was first.
pub(crate) fn seize<T>(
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
pub type Release<'a> = &'a mut dyn FnMut(&mut Db, &Run) -> backshift_exec::Result<()>;

/// Stops a run for good, and a job with all its steps. What they have committed stays. Cancelling twice is no error.
pub fn cancel(db: &mut Db, id: i64, force: bool, release: Release) -> Result<(), Refusal> {
    for step in jobs::unfinished_steps(db, id)? {
        if !force && store::instances(db, &step)?.iter().any(Run::is_critical) {
            return Err(Refusal::Critical(step.id));
        }
    }
    cancel_alone(db, id, force, release)?;
    for step in queued::steps::list(db, id)?.into_iter().filter_map(|step| step.run) {
        match cancel(db, step, force, release) {
            Err(Refusal::Ended(..) | Refusal::NoSuchRun(_)) => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

fn cancel_alone(db: &mut Db, id: i64, force: bool, release: Release) -> Result<(), Refusal> {
    loop {
        let run = whole_run(db, id)?;
        if run.status == Status::Queued && !run.live {
            db.transaction(|db| queued::withdraw(db, id))?;
            continue;
        }
        if !run.live {
            return if run.status == Status::Cancelled { Ok(()) } else { Err(Refusal::Ended(id, run.status)) };
        }
        if !queued::steps::list(db, id)?.is_empty() {
            jobs::cancel(db, id)?;
            continue;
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
        if status == Status::Failed {
            let error = store::json(&Error::fatal(why).into_failure())?;
            db.execute("UPDATE backshift_runs SET error = $2 WHERE id = $1", &[run.id.into(), error])?;
        }
        log::remark(db, run.id, Level::Warning, why.into())?;
        Ok(queued::record(db, run.id, status, false)?)
    });
    closed.map(drop)
}
