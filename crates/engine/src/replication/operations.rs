//! What an operator does with a job.

use std::sync::Arc;

use backshift_db::Db;
use backshift_definitions::{Field, Params, did_you_mean};
use backshift_replication::{Changes, Counting, Job, JobStatus, Plan};
use backshift_work::server;

use crate::opening::OnDifference;
use crate::pool::Lease;
use crate::project::Project;
use crate::{Backshift, Error, Result};

/// One deployed job. [`Backshift::run`] with its name sends all its rows.
pub struct Replication {
    db: Lease,
    project: Arc<Project>,
    job: Job,
}

impl Backshift {
    #[doc(hidden)]
    pub fn replication(&self, name: &str) -> Result<Replication> {
        let folder = self.load_sound()?;
        if self.address(folder.as_ref().map(|project| &project.settings))?.is_local() {
            self.vet(&folder, |project| project.replication(name).map(drop))?;
        }
        let (db, project, _) = self.open_deployed(folder, OnDifference::Warn)?;
        Ok(Replication { db, job: project.replication(name)?.clone(), project })
    }

    /// Every deployed job, or the one of this name.
    #[doc(hidden)]
    pub fn replication_status(&self, name: Option<&str>) -> Result<Vec<JobStatus>> {
        self.job_statuses(name, Counting::Exact)
    }

    /// The same in a time that does not depend on the backlog: a count may stop at [`crate::Tally::MOST`].
    #[doc(hidden)]
    pub fn replication_glance(&self, name: Option<&str>) -> Result<Vec<JobStatus>> {
        self.job_statuses(name, Counting::Quick)
    }

    fn job_statuses(&self, name: Option<&str>, counting: Counting) -> Result<Vec<JobStatus>> {
        let (mut db, deployed) = self.open_to_watch()?;
        let project = &deployed.project;
        let named = name.map(|name| project.replication(name)).transpose()?;
        let jobs = named.map_or_else(|| project.features.replication.iter().collect(), |job| vec![job]);
        jobs.into_iter()
            .map(|job| Ok(backshift_replication::status(&mut db, job, &project.programs.dictionary, counting)?))
            .collect()
    }
}

impl Replication {
    /// The source of its triggers and, on PostgreSQL, of its packages.
    pub fn generate(&mut self) -> Result<String> {
        let plan = self.project.plan_of(&self.job, &mut self.db)?;
        Ok(backshift_replication::generate(&mut self.db, &plan)?)
    }

    /// Starts or stops capturing changes. False if it was so already. A deployment does not change it.
    pub fn set_enabled(&mut self, enabled: bool) -> Result<bool> {
        Ok(self.db.transaction(|db| backshift_replication::set_enabled(db, &self.job, enabled))?)
    }

    /// The master's key columns, which [`Replication::send`] takes.
    pub fn key_fields(&mut self) -> Result<Vec<Field>> {
        let plan = self.project.plan_of(&self.job, &mut self.db)?;
        Ok(self.key_fields_of(&plan))
    }

    fn key_fields_of(&self, plan: &Plan) -> Vec<Field> {
        let mut fields = plan.key_fields();
        for field in &mut fields {
            field.sensitive = backshift_replication::is_sensitive(&field.name, &self.project.programs.dictionary);
        }
        fields
    }

    /// Has the workers send the row with these values in its key columns: whole, or as a delete if there is none.
    pub fn send(&mut self, key: &[(String, String)]) -> Result<()> {
        let plan = self.project.plan_of(&self.job, &mut self.db)?;
        let fields = self.key_fields_of(&plan);
        let params = Params { owner: &self.job.name, declared: &fields, state: &[] };
        params.read(key)?;
        let given = fields.iter().filter_map(|field| key.iter().find(|(name, _)| field.name.is(name)));
        let values = given.map(|(name, text)| params.read_one(name, text).map(|(_, value)| value));
        let values = values.collect::<Result<_, _>>().map_err(|wrong| Error::Invalid(wrong.into()))?;
        self.change(|changes, db, _| changes.ask_for(db, &plan, values))
    }

    /// Has the rows whose messages could not be built tried again. Gives how many.
    pub fn retry(&mut self) -> Result<u64> {
        self.change(|changes, db, _| changes.retry(db))
    }

    /// Drops the changes whose messages could not be built, or all that are not messages yet. Gives how many.
    pub fn discard(&mut self, all: bool) -> Result<u64> {
        self.change(|changes, db, job| if all { changes.discard_all(db, job) } else { changes.discard_failed(db) })
    }

    /// Has the messages that one receiver or any has not taken tried again at once. Gives how many had failed.
    pub fn retry_messages(&mut self, receiver: Option<&str>) -> Result<u64> {
        self.require_receiver(receiver)?;
        Ok(backshift_replication::retry_messages(&mut self.db, &self.job, receiver)?)
    }

    /// Drops a receiver's messages that are set aside, or all that are on their way to it. Gives how many.
    pub fn discard_messages(&mut self, receiver: &str, all: bool) -> Result<u64> {
        self.require_receiver(Some(receiver))?;
        Ok(backshift_replication::discard_messages(&mut self.db, &self.job, receiver, all)?)
    }

    /// One that has been removed counts.
    fn require_receiver(&mut self, name: Option<&str>) -> Result<()> {
        let known = backshift_replication::receiver_names(&mut self.db, &self.job)?;
        let Some(name) = name.filter(|name| !known.iter().any(|own| own.eq_ignore_ascii_case(name))) else {
            return Ok(());
        };
        Err(Error::unknown(
            "receiver",
            format!("replication {} has no receiver `{name}`", self.job.name),
            did_you_mean(name, known),
        ))
    }

    fn change<T>(&mut self, work: impl FnOnce(Changes, &mut Db, &Job) -> backshift_exec::Result<T>) -> Result<T> {
        self.db.transaction(|db| {
            let outcome = work(Changes::of(db, &self.job)?, db, &self.job)?;
            server::wake(db)?;
            Ok(outcome)
        })
    }
}
