//! The outbox as a server's work.

use backshift_db::Db;
use backshift_exec::Result;
use backshift_work::items::Channel;
use backshift_work::server::{Attendance, Service, Worker};

use crate::services::Deployed;

pub(crate) struct OutboxService(pub Deployed);

impl Service for OutboxService {
    fn channels(&self) -> Vec<Channel> {
        self.0.project.outbox.channels(&self.0.leftovers)
    }

    fn attendance(&self, channel: &str) -> Attendance {
        let Deployed { engine, project, .. } = &self.0;
        project.outbox.attendance(channel, &engine.handlers(project))
    }

    fn open(&self, db: &mut Db, channel: &str) -> Result<Worker<'_>> {
        let Deployed { engine, project, .. } = &self.0;
        Ok(project.outbox.open(channel, Box::new(engine.handlers(project)), self.0.options(db)))
    }
}
