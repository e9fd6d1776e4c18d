//! How running code reaches a project's queues, events, scheduler and outbox.

use std::sync::Arc;

use backshift_exec::handlers::{Caller, Outgoing, Post, Submission, Targets};
use backshift_exec::{Error, Kind, Result};
use backshift_programs::ProgramHandlers;

use crate::Backshift;
use crate::project::Project;

pub(crate) struct ProjectTargets {
    pub engine: Backshift,
    pub project: Arc<Project>,
}

impl Backshift {
    /// What checks and runs the project's handlers.
    pub(crate) fn handlers<'p>(&'p self, project: &'p Project) -> ProgramHandlers<'p> {
        ProgramHandlers { programs: &project.programs, natives: &self.natives }
    }
}

impl Targets for ProjectTargets {
    fn send(&self, _caller: Caller, queue: &str, _messages: Vec<Outgoing>) -> Result<()> {
        Err(Error::new(Kind::Action, format!("there is no queue `{queue}`")))
    }

    fn receive(&self, _caller: Caller, queue: &str) -> Result<Option<String>> {
        Err(Error::new(Kind::Action, format!("there is no queue `{queue}`")))
    }

    fn raise(&self, _caller: Caller, event: &str, _key: &str, _data: &str) -> Result<()> {
        Err(Error::new(Kind::Action, format!("there is no event `{event}`")))
    }

    fn submit(&self, _caller: Caller, submission: Submission) -> Result<i64> {
        Err(Error::new(Kind::Action, format!("`{}` cannot be submitted", submission.name)))
    }

    fn post(&self, _caller: Caller, _posts: Vec<Post>) -> Result<()> {
        Err(Error::new(Kind::Action, "there is no outbox"))
    }
}
