//! Moving a job on: submitting the steps whose turn has come, and ending it.

use backshift_db::Db;
use backshift_exec::{Error, Kind, Level, Result};
use backshift_work::queued::steps::{self, Progress, Step};
use backshift_work::queued::{self, Submission, jobs};
use backshift_work::{Request, Run, Status};

use super::definition::Plan;
use super::order::{Moves, Outcome, moves};
use crate::fill;

enum Next {
    Wait,
    Move(Vec<(Step, Plan)>, Moves),
    /// A step's run cannot start until another, which has failed, is restarted.
    PutOff {
        step: String,
        run: i64,
        failed: i64,
    },
    Fail(Error),
}

fn decide(db: &mut Db, job: &Run) -> Result<Next> {
    let steps = steps::list(db, job.id)?.into_iter().map(|step| Plan::read(&step).map(|plan| (step, plan)));
    let steps = match steps.collect::<Result<Vec<_>>>() {
        Ok(steps) => steps,
        Err(error) => return Ok(Next::Fail(error)),
    };
    let moves = moves(steps.iter().map(|(step, plan)| (&plan.condition, step.progress)));
    let now = db.now();
    let overdue = queued::entry(db, job.id)?.filter(|entry| entry.deadline.is_some_and(|deadline| deadline <= now));
    let Some(entry) = overdue.filter(|_| moves.end.is_none_or(|end| end == Outcome::Failure)) else {
        return if moves == Moves::default() { stuck_step(db, &steps) } else { Ok(Next::Move(steps, moves)) };
    };
    // Its running steps have the same deadline, and stop by themselves.
    for (_, run) in active(&steps) {
        if backshift_work::load(db, run)?.is_some_and(|run| run.status == Status::Running) {
            return Ok(Next::Wait);
        }
    }
    Ok(Next::Fail(Error::new(Kind::Interrupted, entry.words_for_deadline())))
}

fn active(steps: &[(Step, Plan)]) -> impl Iterator<Item = (&Step, i64)> {
    steps.iter().filter(|(step, _)| step.progress == Progress::Active).filter_map(|(step, _)| Some((step, step.run?)))
}

fn stuck_step(db: &mut Db, steps: &[(Step, Plan)]) -> Result<Next> {
    for (step, run) in active(steps) {
        if let Some(failed) = jobs::failure_in_the_way(db, run)? {
            return Ok(Next::PutOff { step: step.name.clone(), run, failed });
        }
    }
    Ok(Next::Wait)
}

/// Does what is due for a running job. Whether there was anything; if not, it has written nothing.
pub fn advance(db: &mut Db, job: &Run) -> Result<bool> {
    if matches!(decide(db, job)?, Next::Wait) {
        return Ok(false);
    }
    db.transaction(|db| {
        if !jobs::lock(db, job)? {
            return Ok(false);
        }
        match decide(db, job)? {
            Next::Wait => return Ok(false),
            Next::PutOff { step, run, failed } => {
                let why = format!("run {failed} has failed, and has the same name and run control");
                jobs::remark(db, job, Level::Warning, format!("step {step} is cancelled until a restart: {why}"))?;
                jobs::put_off(db, run)?;
            }
            Next::Fail(error) => jobs::end(db, job, Err(&error))?,
            Next::Move(steps, moves) => make(db, job, &steps, &moves)?,
        }
        Ok(true)
    })
}

fn make(db: &mut Db, job: &Run, steps: &[(Step, Plan)], moves: &Moves) -> Result<()> {
    for (step, _) in moves.skip.iter().map(|place| &steps[*place]) {
        steps::skip(db, job.id, step)?;
    }
    for (step, plan) in moves.start.iter().map(|place| &steps[*place]) {
        steps::start(db, job.id, step, &submission(job, plan), job.deployment)?;
        jobs::remark(db, job, Level::Info, format!("step {} is queued", step.name))?;
    }
    match moves.end {
        None => Ok(()),
        Some(Outcome::Success) => jobs::end(db, job, Ok(Status::Success)),
        Some(Outcome::Warning) => jobs::end(db, job, Ok(Status::Warning)),
        Some(Outcome::Failure) => {
            let failed =
                steps.iter().map(|(step, _)| step).filter(|step| Outcome::of(step.progress) == Outcome::Failure);
            let reasons = failed.map(|step| failure(db, step)).collect::<Result<Vec<_>>>()?;
            jobs::end(db, job, Err(&Error::new(Kind::Abort, reasons.join("\n"))))
        }
    }
}

fn failure(db: &mut Db, step: &Step) -> Result<String> {
    let id = step.run.unwrap_or_default();
    if step.progress == Progress::Ended(Status::Cancelled) {
        return Ok(format!("step {} (run {id}) was cancelled", step.name));
    }
    let error = backshift_work::load(db, id)?.and_then(|run| run.error);
    let why = error.map(|error| format!(": {}", error.message.lines().next().unwrap_or_default()));
    Ok(format!("step {} (run {id}) failed{}", step.name, why.unwrap_or_default()))
}

fn submission(job: &Run, plan: &Plan) -> Submission {
    let (own, written) = (&job.request, &plan.request);
    let params = written.params.iter().map(|(name, text)| (name.clone(), text.as_ref().map(|text| fill(text, own))));
    let request = Request {
        params: params.collect(),
        // One that is too long fails its step when that starts, and must fit the index until then.
        run_control: fill(&written.run_control, own).chars().take(256).collect(),
        as_of: own.as_of,
        operator: own.operator.clone(),
        market: own.market.clone(),
        job: Some(job.id),
        ..written.clone()
    };
    Submission { own_policy: plan.own_policy.clone(), ..Submission::new(request, plan.base_policy.clone()) }
}

/// Fails a job whose command was told to stop, once its steps have stopped.
pub fn interrupt(db: &mut Db, job: &Run) -> Result<()> {
    let error = Error::new(Kind::Interrupted, "interrupted; its steps keep what they had committed");
    db.transaction(|db| if jobs::lock(db, job)? { jobs::end(db, job, Err(&error)) } else { Ok(()) })
}
