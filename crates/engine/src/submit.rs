//! Submitting runs for the workers, and holding them back.

use std::str::FromStr;

use backshift_db::Db;
use backshift_definitions::Duration;
use backshift_exec::{Kind, handlers};
use backshift_scheduler::TargetKind;
use backshift_value::{Date, DateTime, FieldType, Value};
use backshift_work::Refusal;
use backshift_work::queued::{self, Policy, Submission};
use jiff::Timestamp;

use crate::opening::OnDifference;
use crate::project::Project;
use crate::report::report;
use crate::{Backshift, Connection, Error, Result, RunOptions, RunReport};

/// When a submitted run is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// At this instant.
    At(Timestamp),
    /// On the wall clock of the project's time zone.
    Local(DateTime),
    /// After this delay.
    In(Duration),
}

impl FromStr for Due {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let local =
            || if let Ok(Value::DateTime(local)) = FieldType::DateTime.parse(text) { Some(local) } else { None };
        (text.parse().ok().map(Self::At))
            .or_else(|| local().map(Self::Local))
            .or_else(|| text.trim_start_matches('+').parse().ok().map(Self::In))
            .ok_or("write a time such as `2027-01-31 18:00` or `2027-01-31T18:00+01:00`, or a delay such as `10m`")
    }
}

impl Due {
    pub(crate) fn time(self, db: &Db) -> Result<Timestamp> {
        self.after(db.now(), &db.settings().timezone)
    }

    /// The time that it means for someone in this zone, whose clock shows `now`.
    #[doc(hidden)]
    pub fn after(self, now: Timestamp, zone: &jiff::tz::TimeZone) -> Result<Timestamp> {
        let time = match self {
            Self::At(time) => Ok(time),
            Self::Local(local) => zone.to_timestamp(local),
            Self::In(delay) => now.checked_add(delay.to_signed()),
        };
        let is_stored = |time: &Timestamp| time.as_second() >= 0;
        time.ok().filter(is_stored).ok_or_else(|| Error::wrong("at", "the time must be between 1970 and 9999", None))
    }
}

/// What is asked of a run that is left to the servers.
#[derive(Debug, Clone, Default)]
pub struct SubmitOptions {
    /// By default, its as-of date is the day on which it is due. It cannot be a dry run, and `execution` is the
    /// worker's to choose.
    pub run: RunOptions,
    /// By default, now.
    pub at: Option<Due>,
    /// Smaller goes first. It overrides that of its `policy`.
    pub priority: Option<i32>,
    /// It waits for [`Backshift::release`].
    pub hold: bool,
}

impl From<RunOptions> for SubmitOptions {
    fn from(run: RunOptions) -> Self {
        Self { run, ..Self::default() }
    }
}

impl Backshift {
    /// Checks all that does not depend on the process which will run it.
    fn submission(&self, project: &Project, name: &str, options: &SubmitOptions, today: Date) -> Result<Submission> {
        let target = project.target(name)?;
        if let TargetKind::Unfit(what) = target.kind {
            return Err(Error::wrong("name", format!("`{}` is {what}", target.name), None));
        }
        if options.run.dry_run {
            return Err(Error::invalid("a dry run cannot be submitted", "use `backshift run --dry-run`".to_owned()));
        }
        let request = match target.kind {
            TargetKind::Job => options.run.job_request(target, today)?,
            _ => self.work(project, name)?.request(&options.run, today)?,
        };
        let own_policy = Policy { priority: options.priority, ..Policy::default() };
        Ok(Submission { held: options.hold, own_policy, ..Submission::new(request, target.base_policy()) })
    }

    /// In the caller's transaction. Gives the run's number.
    fn submit_within(&self, db: &mut Db, project: &Project, name: &str, options: &SubmitOptions) -> Result<i64> {
        let at = options.at.map_or(Ok(db.now()), |due| due.time(db))?;
        let submission = self.submission(project, name, options, db.settings().timezone.to_datetime(at).date())?;
        let version = crate::deployments::newest_version(db)?;
        Ok(queued::submit(db, &Submission { at: Some(at), ..submission }, version)?)
    }

    /// A wrong request is an error of the action that made it.
    pub(crate) fn submit_for_code(
        &self,
        db: &mut Db,
        project: &Project,
        asked: handlers::Submission,
    ) -> backshift_exec::Result<i64> {
        let handlers::Submission { name, params, run_control, at, operator } = asked;
        let run =
            RunOptions { params, run_control: run_control.unwrap_or_default(), operator, ..RunOptions::default() };
        self.submit_within(db, project, &name, &SubmitOptions { at: at.map(Due::Local), ..run.into() }).map_err(
            |error| {
                let is_wrong = matches!(error, Error::Invalid(_));
                let mut error = error.into_work();
                error.kind = if is_wrong { Kind::Action } else { error.kind };
                error
            },
        )
    }

    /// Queues a program or a job. A server starts it, with the definitions that are newest then.
    pub fn submit(&self, name: &str, options: &SubmitOptions) -> Result<RunReport> {
        let folder = self.load_sound()?;
        self.vet(&folder, |project| self.submission(project, name, options, Date::ZERO).map(drop))?;
        let (mut db, project, _) = self.open_deployed(folder, OnDifference::Refuse)?;
        if options.run.parallel > 1 {
            self.admit(&project, name, &options.run, Some(&*db))?;
        }
        let id = db.transaction(|db| self.submit_within(db, &project, name, options))?;
        self.report(id)
    }

    /// Keeps the workers from a run that waits to start or to be retried.
    pub fn hold(&self, id: i64) -> Result<RunReport> {
        queued::set_held(&mut self.find(id)?.0, id, true)?;
        self.report(id)
    }

    /// Lets a held run start.
    pub fn release(&self, id: i64) -> Result<RunReport> {
        queued::set_held(&mut self.find(id)?.0, id, false)?;
        self.report(id)
    }
}

impl Connection {
    /// Queues a program or a job, as [`Backshift::submit`] does. No server sees it before this transaction commits.
    pub fn submit(&mut self, name: &str, options: &SubmitOptions) -> Result<RunReport> {
        self.as_caller(false, |targets, caller| {
            let (engine, project, db) = (&targets.engine, &targets.project, caller.db);
            if options.run.parallel > 1 {
                engine.admit(project, name, &options.run, Some(db))?;
            }
            let id = engine.submit_within(db, project, name, options)?;
            submitted(db, id)
        })
    }

    /// Submits the schedule's run, as [`Backshift::run_schedule`] does.
    pub fn run_schedule(&mut self, name: &str, as_of: Option<Date>) -> Result<RunReport> {
        self.as_caller(false, |targets, caller| {
            let submission = targets.project.schedule(name)?.submission(caller.db.now(), as_of);
            let version = crate::deployments::newest_version(caller.db)?;
            let id = queued::submit(caller.db, &submission, version)?;
            submitted(caller.db, id)
        })
    }
}

fn submitted(db: &mut Db, id: i64) -> Result<RunReport> {
    let run = backshift_work::load(db, id)?.ok_or(Refusal::NoSuchRun(id))?;
    Ok(report(db, run)?.0)
}
