//! The background engine: in a server, as one pass, and as a run that can be scheduled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostic, Field, Params, Spanned};
use backshift_exec::handlers::Handlers;
use backshift_exec::{Checkpoint, Kind, Level, Line, Options};
use backshift_scheduler::{Target, TargetKind};
use backshift_sql::Dialect;
use backshift_value::{Date, FieldType, Value};
use backshift_work::items::Channel;
use backshift_work::server::{Attendance, Service, Worker};
use backshift_work::{Attempt, Outcome, Request, Runnable};
use backshift_workflows::{Background, Pass, Session, Workflow, owner_of};

use super::host::{project_at, session};
use super::notifications;
use crate::feature::Site;
use crate::opening::OnDifference;
use crate::services::Deployed;
use crate::work::Work;
use crate::{Backshift, Error, Result, RunOptions, deployments};

/// What `run`, `submit` and schedules call a pass.
const PASS: &str = "WORKFLOW_BACKGROUND";

pub(super) struct Engine(pub Deployed);

impl Engine {
    fn session(&self, db: &Db) -> Session {
        session(&self.0.engine, &self.0.project, self.0.options(db))
    }

    fn pass(&self, db: &mut Db) -> Result<Pass> {
        let Deployed { background, stop, .. } = &self.0;
        self.0.check_background()?;
        let mut channels = self.channels();
        channels.retain(|channel| self.attendance(&channel.name) == Attendance::Consumer);
        let mut pass = self.session(db).pass(db, channels, stop)?;
        if background.takes_timeouts() {
            pass.timeouts += notifications::remind_due(&self.0, db, background.workflow.as_deref())? as u64;
        }
        Ok(pass)
    }
}

impl Service for Engine {
    fn channels(&self) -> Vec<Channel> {
        self.0.project.features.workflows.channels(&self.0.workflow_leftovers)
    }

    fn attendance(&self, channel: &str) -> Attendance {
        let Deployed { engine, project, background, .. } = &self.0;
        if !background.takes(channel) {
            return Attendance::Nobody;
        }
        let workflow = owner_of(channel).and_then(|name| project.features.workflows.get(name));
        let mut specs = workflow.into_iter().flat_map(|workflow| workflow.handlers_on(channel));
        if specs.any(|spec| engine.handlers(project).lacks_native(spec)) {
            Attendance::Elsewhere
        } else {
            Attendance::Consumer
        }
    }

    fn open(&self, db: &mut Db, _: &str) -> backshift_exec::Result<Worker<'_>> {
        Ok(Worker::Consumer(Box::new(self.session(db))))
    }
}

impl Deployed {
    pub(crate) fn check_background(&self) -> Result<()> {
        let (Background { workflow, min_cost, max_cost, .. }, workflows) =
            (&self.background, &self.project.features.workflows);
        let is_retired = |name: &str| {
            self.workflow_leftovers.iter().filter_map(|left| owner_of(left)).any(|own| own.eq_ignore_ascii_case(name))
        };
        if let Some(name) = workflow.as_ref().filter(|name| workflows.get(name).is_none() && !is_retired(name)) {
            return Err(Error::from_mistake(workflows.unknown(name)));
        }
        match min_cost.zip(*max_cost) {
            Some((min, max)) if min > max => Err(Error::invalid(format!("no cost is from {min} to {max}"), None)),
            _ => Ok(()),
        }
    }
}

impl Backshift {
    /// One pass of the background engine: it does the work that is due when it begins. Setting `stop` ends it early.
    pub fn workflow_background(&self, background: &Background, stop: &Arc<AtomicBool>) -> Result<Pass> {
        let (mut db, project, version) = self.open_deployed(self.load_sound()?, OnDifference::Warn)?;
        let deployed =
            Deployed { background: background.clone(), stop: stop.clone(), ..Deployed::new(self, &project, version) };
        Engine(deployed.with_leftovers(&mut db)?).pass(&mut db)
    }
}

/// It is placed at a workflow, since it has no definition of its own.
pub(super) fn target(first: &Workflow) -> Target {
    let params = [
        ("DEFERRED", FieldType::Boolean),
        ("TIMEOUTS", FieldType::Boolean),
        ("STUCK", FieldType::Boolean),
        ("WORKFLOW", FieldType::Text),
        ("MIN_COST", FieldType::Integer),
        ("MAX_COST", FieldType::Integer),
    ];
    Target {
        name: Spanned { value: PASS.into(), span: first.name.span.clone() },
        kind: TargetKind::Program { restartable: false },
        params: params
            .map(|(name, field_type)| Field { default: Some(Value::Null), ..Field::new(name, field_type) })
            .into(),
        state: Vec::new(),
        policy: None,
    }
}

fn background_of(request: &Request) -> Result<Background> {
    let given = |name: &str| request.params.get(name).and_then(Option::as_deref).filter(|text| !text.is_empty());
    let cost = |name| {
        let wrong = |_| {
            Error::Invalid(
                Diagnostic::unplaced(format!("`{name}` is from 0 to {}", u32::MAX))
                    .caused_by(Cause::entry(name))
                    .into(),
            )
        };
        given(name).map(str::parse).transpose().map_err(wrong)
    };
    let mut background = Background::default();
    let kinds = ["DEFERRED", "TIMEOUTS", "STUCK"].map(|kind| given(kind).map(|text| text == "true"));
    // `STUCK: false` alone asks for the other two.
    let kinds = kinds.map(|kind| kind.unwrap_or(!kinds.contains(&Some(true))));
    if !kinds.contains(&true) {
        return Err(Error::invalid("this pass would take no kind of work", None));
    }
    [background.deferred, background.timeouts, background.stuck] = kinds;
    (background.min_cost, background.max_cost) = (cost("MIN_COST")?, cost("MAX_COST")?);
    background.workflow = given("WORKFLOW").map(Into::into);
    Ok(background)
}

pub(super) struct ScheduledPass<'p> {
    pub site: Site<'p>,
    pub target: Target,
}

impl ScheduledPass<'_> {
    fn pass(&self, db: &mut Db, request: &Request, stop: &Arc<AtomicBool>) -> Result<Pass> {
        let version = deployments::newest_version(db)?;
        let deployed = Deployed::new(self.site.engine, &project_at(db, version)?, version).with_leftovers(db)?;
        Engine(Deployed { background: background_of(request)?, stop: stop.clone(), ..deployed }).pass(db)
    }
}

impl Runnable for ScheduledPass<'_> {
    fn resume(&self, Attempt { db, ledger, options, request, .. }: Attempt) -> backshift_exec::Result<Outcome> {
        // Each batch commits with the work items that it claims, so the run needs no fence and no checkpoint.
        db.commit()?;
        let pass = self.pass(db, request, &options.stop).map_err(Error::into_work);
        db.begin()?;
        let pass = pass?;
        let (summary, Pass { deferred, timeouts, stuck, errors, .. }) = ((Level::Info, pass.to_string()), pass);
        let warning = !errors.is_empty();
        for (level, text) in errors.into_iter().map(|error| (Level::Warning, error)).chain([summary]) {
            let line = Line { at: db.utc_now(), level, text };
            options.observer.log(&line);
            ledger.add(&line)?;
        }
        if options.stop.load(Ordering::Relaxed) {
            return Err(backshift_exec::Error::new(Kind::Interrupted, "the pass was stopped"));
        }
        Ok(Outcome { warning, rows_done: deferred + timeouts + stuck, has_secrets: false })
    }

    fn discard(&self, _: &mut Db, _: i64) -> backshift_exec::Result<()> {
        Ok(())
    }
}

impl Work for ScheduledPass<'_> {
    fn signature(&self) -> Params<'_> {
        self.target.signature()
    }

    fn request(&self, options: &RunOptions, today: Date) -> Result<Request> {
        let request = options.whole_request(self.signature(), "a pass of the background engine", today)?;
        background_of(&request).map(|_| Request { restartable: false, concurrent: true, ..request })
    }

    fn has_natives(&self, _: Dialect, _: Date) -> bool {
        true
    }

    fn can_resume(&self, _: &mut Db, _: Options, _: &Request, _: i64, _: &Checkpoint) -> Result<()> {
        Ok(())
    }
}
