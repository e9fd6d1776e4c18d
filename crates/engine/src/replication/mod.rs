//! Replication jobs: their packages, their state, and sending rows on demand.

mod delivering;
mod operations;
mod running;

use backshift_db::Db;
use backshift_definitions::{Diagnostics, did_you_mean};
use backshift_exec::Explanation;
use backshift_exec::handlers::{HandlerSpec, Handlers};
use backshift_records::Change;
use backshift_replication::Counting;
pub use backshift_replication::{Capture, FailedKey, FailedMessage, JobStatus, ReceiverStatus};
use backshift_replication::{Catalog, Job, Plan, Replications};
use backshift_scheduler::{Target, TargetKind};
use backshift_sql::{Dialect, TableName};
use backshift_work::server::Services;
pub use operations::Replication;

use crate::feature::{Feature, Site};
use crate::project::Project;
use crate::services::Deployed;
use crate::status::Depth;
use crate::work::Work;
use crate::{Error, Problem, Result, Subject};

/// A receiver that is stopped gives no error, while its backlog grows in the source's database.
const LONGEST_LAG_SECONDS: u64 = 3600;
const HINT_FOR_LAG: &str = "look for a stopped queue in `backshift queue list`, or use `backshift replication discard`";

impl Project {
    fn replication(&self, name: &str) -> Result<&Job> {
        let jobs = &self.features.replication;
        let help = || did_you_mean(name, jobs.iter().map(|job| &job.name.value));
        jobs.get(name).ok_or_else(|| Error::unknown("job", format!("there is no replication job `{name}`"), help()))
    }

    pub(crate) fn plan_of(&self, job: &Job, db: &mut Db) -> Result<Plan> {
        Ok(Plan::new(job, &mut Catalog::of(db, &self.programs.dictionary))?)
    }
}

impl Feature for Replications {
    fn handler_specs(&self) -> Vec<HandlerSpec> {
        self.iter().flat_map(|job| &job.receivers).filter_map(|receiver| receiver.spec().cloned()).collect()
    }

    fn targets(&self) -> Vec<Target> {
        let kind = TargetKind::Program { restartable: true };
        let target = |job: &Job| Target {
            name: job.name.clone(),
            kind: kind.clone(),
            params: vec![],
            state: vec![],
            policy: None,
        };
        self.iter().map(target).collect()
    }

    fn work<'p>(&'p self, site: Site<'p>, name: &str) -> Option<Box<dyn Work + 'p>> {
        let (dictionary, handlers) = (&site.project.programs.dictionary, site.handlers());
        Some(Box::new(backshift_replication::Load { job: self.get(name)?, dictionary, handlers }))
    }

    fn check(&self, site: Site, dialect: Dialect, found: &mut Diagnostics) {
        for job in self.iter() {
            job.receivers.iter().for_each(|receiver| delivering::check(site.project, receiver, found));
            let mut records =
                Catalog { db: None, dictionary: &site.project.programs.dictionary, dialect, unknown: &[] };
            // With no database there is nothing to fail.
            _ = Plan::check(job, &mut records, found);
        }
    }

    fn bind(&self, site: Site, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        for job in self.iter() {
            let plan = Plan::check(
                job,
                &mut Catalog { unknown, ..Catalog::of(db, &site.project.programs.dictionary) },
                found,
            )?;
            plan.iter().for_each(|plan| plan.check_receivers(found));
            plan.iter().try_for_each(|plan| plan.check_conditions(db, unknown, found))?;
            for spec in plan.iter().flat_map(|plan| plan.structure().specs()) {
                site.handlers().bind(db, &spec, unknown, found)?;
            }
        }
        Ok(())
    }

    fn deploy(&self, deployed: &Deployed, db: &mut Db) -> Result<Vec<Change>> {
        let plans = self.iter().map(|job| deployed.project.plan_of(job, db)).collect::<Result<Vec<_>>>()?;
        let mut done = backshift_replication::deploy(db, &plans)?;
        for job in self.iter() {
            let notes = backshift_replication::deploy_receivers(db, job)?;
            done.extend(notes.into_iter().map(|note| (job.name.to_string(), note)));
        }
        Ok(done.into_iter().map(|(job, text)| Change { subject: format!("replication {job}"), text }).collect())
    }

    fn serve(&self, deployed: &Deployed, services: &mut Services) {
        if self.iter().next().is_some() {
            services.services.push(Box::new(running::Builders(deployed.clone())));
            services.services.push(Box::new(delivering::Deliveries(deployed.clone())));
            services.duties.push(Box::new(running::Watch::new(deployed)));
        }
    }

    fn explain(&self, site: Site, db: &mut Db, name: &str) -> Option<Result<Vec<Explanation>>> {
        let specs = site.project.plan_of(self.get(name)?, db).map(|plan| plan.structure().specs());
        Some(specs.and_then(|specs| site.engine.explain_specs(db, site.project, &specs)))
    }

    fn problems(&self, deployed: &Deployed, db: &mut Db, depth: Depth) -> Result<Vec<Problem>> {
        let counting = if depth == Depth::Whole { Counting::Exact } else { Counting::Quick };
        let mut problems = Vec::new();
        for job in self.iter() {
            let status = backshift_replication::status(db, job, &deployed.project.programs.dictionary, counting)?;
            problems.extend(delivering::problems(&status));
            let mut add = |text: String, hint: &str| {
                let subject = Subject::Replication(status.job.clone());
                problems.push(Problem {
                    text: format!("replication {} {text}", status.job),
                    hint: hint.into(),
                    subject,
                });
            };
            if let Some(reason) = &status.broken {
                add(format!("is broken: {reason}"), "mend the table or the job, and run `backshift deploy`");
            }
            if status.failed > 0 {
                add(format!("could not send {} of its rows", status.failed), "`backshift replication status` says why");
            }
            let (channel, servers) = (job.building_channel().name, backshift_work::server::servers(db)?);
            if status.pending > 0 && !servers.iter().any(|server| server.only.takes_channel(&channel)) {
                add("has changes to send, with no worker to take them".into(), "start `backshift serve`");
            } else if status.lag_seconds > LONGEST_LAG_SECONDS && status.broken.is_none() {
                add("has had changes to send for over an hour".into(), HINT_FOR_LAG);
            }
        }
        Ok(problems)
    }
}
