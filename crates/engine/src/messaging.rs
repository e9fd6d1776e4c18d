//! How a project's queues and events get their handlers, in a server and in running code.

use std::sync::Arc;

use backshift_db::Db;
use backshift_exec::handlers::{Caller, HandlerSpec, Handlers, Handling};
use backshift_exec::{Options, Result};
use backshift_messaging::{Host, Messaging, Raiser};
use backshift_work::items::Channel;
use backshift_work::server::{Attendance, Service, Worker};

use crate::services::Deployed;
use crate::targets::ProjectTargets;

/// Each linked subscription keeps its own raiser, so events in a cycle would fill the memory with them.
const DEEPEST_KEPT: u32 = 4;

impl Host for ProjectTargets {
    fn messaging(&self) -> &Messaging {
        &self.project.messaging
    }

    fn can_run(&self, spec: &HandlerSpec) -> bool {
        !self.engine.handlers(&self.project).lacks_native(spec)
    }

    fn prepare(&self, db: &mut Db, spec: &HandlerSpec, options: Options) -> Result<Box<dyn Handling + '_>> {
        self.engine.handlers(&self.project).prepare(db, spec, options)
    }
}

impl ProjectTargets {
    pub fn raise_for(&self, Caller { db, options, kept }: Caller, event: &str, key: &str, data: &str) -> Result<()> {
        let mut raiser = kept.take().and_then(|kept| kept.downcast::<Raiser>().ok()).unwrap_or_else(|| {
            let host = Self { engine: self.engine.clone(), project: self.project.clone() };
            Raiser::new(Arc::new(host), options.clone()).into()
        });
        let outcome = raiser.raise(db, event, key, data);
        *kept = (options.nesting <= DEEPEST_KEPT).then_some(raiser);
        outcome.map(drop)
    }
}

pub(crate) struct MessagingService {
    deployed: Deployed,
    host: Box<dyn Host>,
}

impl MessagingService {
    pub fn new(deployed: &Deployed) -> Self {
        let host = Box::new(ProjectTargets { engine: deployed.engine.clone(), project: deployed.project.clone() });
        Self { deployed: deployed.clone(), host }
    }
}

impl Service for MessagingService {
    fn channels(&self) -> Vec<Channel> {
        self.host.messaging().channels()
    }

    fn attendance(&self, channel: &str) -> Attendance {
        self.host.attendance(channel)
    }

    fn open(&self, db: &mut Db, channel: &str) -> Result<Worker<'_>> {
        Ok(Worker::Consumer(self.host.consumer(channel, self.deployed.options(db))))
    }
}
