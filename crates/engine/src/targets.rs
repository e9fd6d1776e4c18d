//! How running code reaches a project's queues, events, scheduler and outbox.

use std::sync::Arc;

use backshift_exec::Result;
use backshift_exec::handlers::{Caller, Outgoing, Post, Submission, Targets};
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
    fn send(&self, caller: Caller, queue: &str, messages: Vec<Outgoing>) -> Result<()> {
        let queue = self.project.messaging.queue_name(queue)?;
        backshift_messaging::send(caller.db, queue, messages, caller.options.nesting).map(drop)
    }

    fn receive(&self, caller: Caller, queue: &str) -> Result<Option<String>> {
        let queue = self.project.messaging.queue_name(queue)?;
        Ok(backshift_messaging::receive(caller.db, queue, None)?.map(|message| message.payload.to_string()))
    }

    fn raise(&self, caller: Caller, event: &str, key: &str, data: &str) -> Result<()> {
        self.raise_for(caller, event, key, data)
    }

    fn submit(&self, caller: Caller, submission: Submission) -> Result<i64> {
        self.engine.submit_for_code(caller.db, &self.project, submission)
    }

    fn post(&self, caller: Caller, posts: Vec<Post>) -> Result<()> {
        self.project.outbox.post(caller.db, posts)
    }
}
