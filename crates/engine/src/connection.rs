//! Sending, receiving and raising from the library, alone or in a transaction with the caller's own SQL.

use std::sync::Arc;

use backshift_db::{ErrorKind, Row};
use backshift_definitions::formats::Moment;
use backshift_exec::handlers::{Caller, Outgoing};
use backshift_exec::{Kind, Options, type_of};
use backshift_messaging::{Delivery, EventSummary, Raiser};
use backshift_sql::script::{Verb, verb};
use backshift_value::Value;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::opening::OnDifference;
use crate::pool::Lease;
use crate::project::Project;
use crate::targets::ProjectTargets;
use crate::{Backshift, Error, Result, deployments};

/// One connection to the database. Outside [`Connection::transaction`], each call commits by itself.
pub struct Connection {
    engine: Backshift,
    pub(crate) db: Lease,
    project: Arc<Project>,
    version: i64,
    /// Inside [`Connection::transaction`], even if the database has since ended it.
    is_grouping: bool,
    /// The session has ended, or has settings that a rollback may have undone.
    is_stale: bool,
}

/// A message that has been taken out of its queue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// The id that `send` gave.
    pub id: i64,
    /// Its text.
    pub payload: String,
    /// Smaller goes first.
    pub priority: i64,
    /// Messages with the same one are taken in order.
    pub ordering_key: Option<String>,
    /// Ties it to other messages, as a reply to its request.
    pub correlation_id: Option<String>,
    /// The event that a subscription made it from, and that event's key.
    pub event: Option<String>,
    /// The key of that event.
    pub key: Option<String>,
    /// When it was sent.
    #[schemars(with = "Moment")]
    pub enqueued_at: Timestamp,
}

/// An event that has been raised.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Raised {
    /// Its name, spelled as in its definition.
    pub event: String,
    /// What this occurrence is about.
    pub key: String,
    /// In the order of their phases.
    pub subscriptions: Vec<Delivery>,
}

impl Backshift {
    /// Opens a connection for queues and events. Keep it for as long as there is something to send.
    pub fn connect(&self) -> Result<Connection> {
        let (db, project, version) = self.open_deployed(self.load_sound()?, OnDifference::Warn)?;
        Ok(Connection { engine: self.clone(), db, project, version, is_grouping: false, is_stale: false })
    }
}

impl Connection {
    /// Gives the message's id, or nothing if the queue still has one with its de-duplication key.
    pub fn send(&mut self, queue: &str, message: impl Into<Outgoing>) -> Result<Option<i64>> {
        let messages = vec![message.into()];
        // One statement needs no `BEGIN`, but that is where a stale session is replaced.
        if self.is_grouping || self.is_stale || self.project.messaging.queue_name(queue).is_err() {
            return Ok(self.send_all(queue, messages)?.pop().flatten());
        }
        let sent = backshift_messaging::send(&mut self.db, self.project.messaging.queue_name(queue)?, messages, 0);
        self.is_stale = sent.as_ref().is_err_and(|error| error.kind == Kind::Disconnected);
        Ok(sent?.pop().flatten())
    }

    /// Sends all or none.
    pub fn send_all(&mut self, queue: &str, messages: Vec<Outgoing>) -> Result<Vec<Option<i64>>> {
        self.transaction(|this| {
            let queue = this.queue_name(queue)?;
            Ok(backshift_messaging::send(&mut this.db, &queue, messages, 0)?)
        })
    }

    /// What is wrong with a payload: it is too long, or is not the queue's JSON or XML.
    pub fn defect(&self, queue: &str, payload: &str) -> Option<String> {
        self.project.messaging.defect(queue, payload)
    }

    /// Takes the next ready message, or the next with this correlation id. It does not wait for one.
    pub fn receive(&mut self, queue: &str, correlation_id: Option<&str>) -> Result<Option<Message>> {
        let item = self.transaction(|this| {
            let queue = this.queue_name(queue)?;
            backshift_messaging::receive(&mut this.db, &queue, correlation_id).map_err(Error::from)
        })?;
        let owned = |text: Option<Arc<str>>| text.map(|text| text.to_string());
        Ok(item.map(|item| Message {
            id: item.id,
            payload: item.payload.to_string(),
            priority: item.priority,
            ordering_key: owned(item.ordering_key),
            correlation_id: owned(item.correlation_id),
            event: owned(item.event),
            key: owned(item.key),
            enqueued_at: item.enqueued_at,
        }))
    }

    /// Runs the early subscriptions, and leaves the others to the workers. One that fails is no error.
    pub fn raise(&mut self, event: &str, key: &str, data: &str) -> Result<Raised> {
        self.as_caller(false, |targets, caller| {
            let event = targets.project.messaging.event_name(event).map_err(Error::from_mistake)?;
            let make =
                |options: &Options| Raiser::new(Arc::new(targets.clone()), Options { nesting: 1, ..options.clone() });
            let subscriptions = caller.keeping(make, |raiser, db| raiser.raise(db, event, key, data))?;
            Ok(Raised { event: event.into(), key: key.into(), subscriptions })
        })
    }

    /// Does `work` whole or not at all, on the newest definitions. One statement that only reads needs no transaction,
    /// which on SQLite would wait for the writers.
    pub(crate) fn as_caller<T>(
        &mut self,
        only_reads: bool,
        work: impl FnOnce(&ProjectTargets, Caller) -> Result<T>,
    ) -> Result<T> {
        let call = |this: &mut Self| {
            this.refresh()?;
            let Self { engine, db, project, .. } = this;
            let (db, kept) = db.with_linked();
            let (options, kept) = kept.get_or_insert_with(|| (engine.exec_options(db, project), None));
            work(&ProjectTargets { engine: engine.clone(), project: project.clone() }, Caller { db, options, kept })
        };
        if !only_reads || self.is_grouping || self.is_stale {
            return self.transaction(call);
        }
        call(self).inspect_err(|error| {
            self.is_stale |= matches!(error, Error::Failed(failure) if failure.kind == Kind::Disconnected);
            self.db.forget_catalog();
        })
    }

    /// Every event, the engine's own too, with its subscriptions.
    pub fn events(&mut self) -> Result<Vec<EventSummary>> {
        self.refresh().map(|()| self.project.messaging.event_summaries())
    }

    /// Runs one statement, with `$1`, `$2` and so on and no meta-SQL. Gives the number of rows that it changed.
    pub fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        self.run(sql, parameters).map(|(count, _)| count)
    }

    /// The same, for a statement that returns rows.
    pub fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        self.run(sql, parameters).map(|(_, rows)| rows)
    }

    /// Commits all that `work` does if it succeeds, and otherwise none of it. Inside another, it is a savepoint.
    pub fn transaction<T, E: From<Error>>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let is_outermost = !self.is_grouping;
        self.begin()?;
        let mut open = Open { connection: self, is_outermost, is_finished: false };
        let value = work(open.connection)?;
        Ok(open.commit().map(|()| value)?)
    }

    fn begin(&mut self) -> Result<()> {
        if self.is_grouping {
            self.require_transaction()?;
            return Ok(self.db.savepoint()?);
        }
        match (!self.is_stale).then(|| self.db.begin()) {
            Some(Ok(())) => {}
            Some(Err(error)) if error.kind != ErrorKind::Disconnected => return Err(error.into()),
            _ => {
                (self.db, self.is_stale) = (self.db.another()?.into(), false);
                self.db.begin()?;
            }
        }
        self.is_grouping = true;
        Ok(())
    }

    /// SQLite ends it for `ON CONFLICT ROLLBACK`, and would then commit each later statement alone.
    fn require_transaction(&self) -> Result<()> {
        let ended = || backshift_exec::Error::fatal("the database rolled back the whole transaction").into();
        self.db.in_transaction().then_some(()).ok_or_else(ended)
    }

    fn run(&mut self, sql: &str, parameters: &[Value]) -> Result<(u64, Vec<Row>)> {
        if verb(sql, self.db.dialect()) == Verb::Transaction {
            return Err(Error::invalid("SQL cannot begin or end a transaction here", "use `transaction`".to_owned()));
        }
        self.transaction(|Self { db, .. }| {
            let statement = db.prepare(sql, &parameters.iter().map(type_of).collect::<Vec<_>>())?;
            Ok(db.rows(&statement, parameters)?)
        })
    }

    fn queue_name(&mut self, name: &str) -> Result<String> {
        if self.project.messaging.queue_name(name).is_err() {
            self.refresh()?;
        }
        self.project.messaging.queue_name(name).map(Into::into).map_err(Error::from_mistake)
    }

    /// A connection that is kept for months must not pass over a subscription that has been deployed since.
    fn refresh(&mut self) -> Result<()> {
        if deployments::newest_version(&mut self.db)? == self.version {
            return Ok(());
        }
        if let Some(stored) = deployments::find(&mut self.db, None)? {
            (self.project, self.version) = (stored.load(&mut self.db)?, stored.version);
            self.db.outdate();
            let (new, old) = (self.engine.session(Some(&self.project.settings))?, self.db.settings());
            self.is_stale |= new.search_path != old.search_path || new.timezone != old.timezone;
            self.db.configure(&new)?;
            self.db.forget_catalog();
        }
        Ok(())
    }
}

/// A transaction or a savepoint, which is undone unless it commits. A panic undoes it too.
struct Open<'c> {
    connection: &'c mut Connection,
    is_outermost: bool,
    is_finished: bool,
}

impl Open<'_> {
    fn commit(&mut self) -> Result<()> {
        self.connection.require_transaction()?;
        if self.is_outermost { self.connection.db.commit() } else { self.connection.db.release() }?;
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let Connection { db, is_grouping, .. } = self.connection;
        if !self.is_finished && (self.is_outermost || db.undo().is_err()) {
            // The first error is the one to report.
            _ = db.rollback();
        }
        *is_grouping = !self.is_outermost;
    }
}
