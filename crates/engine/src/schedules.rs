//! Schedules: a server's duty to fire them and to move jobs on, and an operator's commands about them.

use std::sync::Arc;

use backshift_db::Db;
use backshift_definitions::formats::Moment;
use backshift_definitions::{Diagnostics, Folder, did_you_mean};
use backshift_programs::{Program, ProgramType, Programs};
use backshift_scheduler::schedule::{self, Schedule, ScheduleReport};
use backshift_scheduler::{CalendarDef, JobDef, ScheduleDef, Scheduler, Target, TargetKind, Written};
use backshift_value::Date;
use backshift_work::queued::{self, Foreman, Wait, jobs};
use backshift_work::server::{Duty, Only, Tick};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::opening::OnDifference;
use crate::pool::Lease;
use crate::project::{Features, Project};
use crate::services::Deployed;
use crate::settings::ProjectDef;
use crate::{Backshift, Error, Result, RunReport};

/// Nothing tells of the end of a job's time limit.
const WATCH_JOBS: SignedDuration = SignedDuration::from_secs(1);

/// What a program is, if it cannot be run on its own.
pub(crate) fn unfit(program: &Program) -> Option<&'static str> {
    match program.kind {
        ProgramType::Standard | ProgramType::Daemon | ProgramType::Transform => None,
        ProgramType::Library => Some("a library, which only other programs call"),
        ProgramType::Upgrade => Some("an upgrade, which `deploy` runs once"),
        ProgramType::Import => Some("an import, which `deploy` runs after it loads seeds"),
    }
}

fn target(program: &Program) -> Target {
    let what = unfit(program).or(program.is_transform().then_some("a transform, which needs a message"));
    let kind = match (what, program.polled_every) {
        (Some(what), _) => TargetKind::Unfit(what),
        (None, Some(every)) => TargetKind::Daemon { every },
        (None, None) => TargetKind::Program { restartable: program.restartable },
    };
    let params = program.signature();
    let (name, policy) = (program.name.clone(), program.policy.clone());
    Target { name, kind, params: params.declared.into(), state: params.state.into(), policy }
}

pub(crate) fn resolve(
    (schedules, calendars, jobs): (Vec<ScheduleDef>, Vec<CalendarDef>, Vec<JobDef>),
    programs: &Programs,
    features: &Features,
    settings: &ProjectDef,
    folder: &Folder,
    diagnostics: &mut Diagnostics,
) -> Scheduler {
    let written = Written {
        schedules,
        calendars,
        jobs,
        programs: programs.iter().map(target).chain(features.iter().flat_map(|feature| feature.targets())).collect(),
        locations: settings.locations.names().cloned().collect(),
        timezone: settings.session().unwrap_or_default().timezone,
        dictionary: programs.dictionary.clone(),
    };
    Scheduler::resolve(written, folder, diagnostics)
}

impl Project {
    pub(crate) fn target(&self, name: &str) -> Result<&Target> {
        self.scheduler.target(name).ok_or_else(|| {
            let help = did_you_mean(name, self.scheduler.target_names());
            Error::unknown("name", format!("there is no program or job `{name}`"), help)
        })
    }

    pub(crate) fn schedule(&self, name: &str) -> Result<&Schedule> {
        self.scheduler.schedule(name).ok_or_else(|| {
            let help = did_you_mean(name, self.scheduler.schedules().map(|schedule| &schedule.name));
            Error::unknown("schedule", format!("there is no schedule `{name}`"), help)
        })
    }
}

/// Fires schedules, polls daemons, moves jobs on, and announces the runs that are late.
pub(crate) struct Scheduling(pub Deployed);

impl Duty for Scheduling {
    fn tick(&self, db: &mut Db, only: &Only) -> backshift_exec::Result<Tick> {
        let Deployed { project, version, horizon, .. } = &self.0;
        let fired =
            self.0.on_the_clock(only).map(|only| schedule::tick(db, &project.scheduler, *version, &only, *horizon));
        let fired = fired.transpose()?.unwrap_or_default();
        let adopted = jobs::adopt_abandoned(db, &|job| only.takes(&job.request.name))?;
        let (moved, late) = (crate::jobs::advance_all(db, Foreman::SERVERS)?, queued::announce_late(db)?);
        let has_jobs = !jobs::driven_by(db, Foreman::SERVERS)?.is_empty();
        let watch = if moved { SignedDuration::ZERO } else { WATCH_JOBS };
        let watch = db.now().checked_add(watch).ok().filter(|_| has_jobs);
        let next = [fired.next, queued::next_deadline(db)?, watch].into_iter().flatten().min();
        Ok(Tick { worked: fired.worked || adopted || moved || late, next })
    }
}

/// A run that is due and has not started, or that is late.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitingRun {
    /// Its number.
    pub run: i64,
    /// The program, extract, upload, agent or job.
    pub name: String,
    /// Missing for one that is under way.
    #[schemars(with = "Option<Moment>")]
    pub due_at: Option<Timestamp>,
    /// Missing when all that it lacks is a worker.
    pub waiting: Option<String>,
    /// A failed or abandoned run is in its way.
    pub blocked: bool,
    /// The time that it has missed, in words.
    pub late: Option<String>,
}

/// What the scheduler has to say about the health of a database.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Agenda {
    /// The oldest thousand.
    pub runs: Vec<WaitingRun>,
    /// Those that have `due_since` or are `blocked`.
    pub schedules: Vec<ScheduleReport>,
}

impl Deployed {
    /// All that is due, blocked or late. It writes nothing.
    pub fn agenda(&self, db: &mut Db, most_runs: u32) -> Result<Agenda> {
        let mut agenda = Agenda { schedules: self.project.scheduler.reports(db, 1, 0)?, runs: Vec::new() };
        agenda.schedules.retain(|schedule| schedule.due_since.is_some() || schedule.blocked.is_some());
        for (entry, wait) in queued::entries(db, most_runs)? {
            let mut waiting = wait.as_ref().map(Wait::to_string);
            if waiting.is_none() && entry.due_at.is_some() && !self.has_awaited_file(db, &entry)? {
                waiting =
                    backshift_work::load(db, entry.run)?.and_then(|run| crate::report::awaited(&entry, &run.request));
            }
            let (run, name, due_at, late) = (entry.run, entry.name, entry.due_at, entry.late);
            agenda.runs.push(WaitingRun {
                run,
                name,
                due_at,
                waiting,
                blocked: wait.is_some_and(|wait| wait.is_blocked()),
                late,
            });
        }
        Ok(agenda)
    }
}

impl Backshift {
    fn open_schedule(&self, name: Option<&str>, on_difference: OnDifference) -> Result<(Lease, Arc<Project>, i64)> {
        let folder = self.load_sound()?;
        self.vet(&folder, |project| match name {
            Some(name) if self.address(Some(&project.settings))?.is_local() => project.schedule(name).map(drop),
            _ => Ok(()),
        })?;
        self.open_deployed(folder, on_difference)
    }

    /// The deployed schedules and daemons, or the one of this name, with so many of their next times and past slots.
    pub fn schedules(&self, name: Option<&str>, next: usize, past: u32) -> Result<Vec<ScheduleReport>> {
        let (mut db, project, _) = self.open_schedule(name, OnDifference::Warn)?;
        let wanted = name.map(|name| project.schedule(name)).transpose()?;
        let mut reports = project.scheduler.reports(&mut db, next, past)?;
        reports.retain(|report| wanted.is_none_or(|wanted| wanted.name.is(&report.name)));
        Ok(reports)
    }

    /// Submits the schedule's run now, as of today or the given date. Its slots are not affected.
    pub fn run_schedule(&self, name: &str, as_of: Option<Date>) -> Result<RunReport> {
        let (mut db, project, version) = self.open_schedule(Some(name), OnDifference::Refuse)?;
        let submission = project.schedule(name)?.submission(db.now(), as_of);
        self.report(db.transaction(|db| queued::submit(db, &submission, version))?)
    }

    /// Stops a schedule or a daemon from firing, or lets it go on from now. A deployment does not change that.
    pub fn pause_schedule(&self, name: &str, paused: bool) -> Result<()> {
        let (mut db, project, _) = self.open_schedule(Some(name), OnDifference::Warn)?;
        Ok(schedule::set_paused(&mut db, project.schedule(name)?, paused)?)
    }
}
