//! How running code reaches queues, events, the scheduler and the outbox. All of it joins the caller's transaction.

use std::any::Any;

use backshift_db::Db;
use backshift_definitions::Duration;
use backshift_value::DateTime;
use serde::{Deserialize, Serialize};

use super::{HttpRequest, Letter};
use crate::{Options, Result};

/// An error of the kind `Action` is one that `on_error`, `max_errors` and `try` may go on from.
pub trait Targets: Send + Sync {
    fn send(&self, caller: Caller, queue: &str, messages: Vec<Outgoing>) -> Result<()>;
    /// Takes the next message that is ready, and gives its payload.
    fn receive(&self, caller: Caller, queue: &str) -> Result<Option<String>>;
    /// Runs the early subscriptions, and leaves the others to the workers.
    fn raise(&self, caller: Caller, event: &str, key: &str, data: &str) -> Result<()>;
    /// Gives the number of the queued run.
    fn submit(&self, caller: Caller, submission: Submission) -> Result<i64>;
    fn post(&self, caller: Caller, posts: Vec<Post>) -> Result<()>;
}

/// The code that asks.
pub struct Caller<'c> {
    /// In a transaction, with no write pending.
    pub db: &'c mut Db,
    /// For the handlers that run on its behalf. They count how deeply events are nested.
    pub options: &'c Options,
    /// Whatever the targets keep for this connection from one call to the next, such as linked subscriptions.
    pub kept: &'c mut Option<Box<dyn Any>>,
}

/// A message on its way into a queue.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outgoing {
    pub payload: String,
    pub priority: Option<i64>,
    pub delay: Option<Duration>,
    pub ordering_key: Option<String>,
    pub correlation_id: Option<String>,
    pub dedup_key: Option<String>,
}

impl<T: Into<String>> From<T> for Outgoing {
    fn from(payload: T) -> Self {
        Self { payload: payload.into(), ..Self::default() }
    }
}

/// A run for the workers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Submission {
    pub name: String,
    pub params: Vec<(String, String)>,
    pub run_control: Option<String>,
    /// By the wall clock of the project's time zone. Missing for "now".
    pub at: Option<DateTime>,
    /// The caller's `%OperatorId`.
    pub operator: String,
}

/// Something for the outbox.
#[derive(Debug, Clone)]
pub struct Post {
    pub ordering_key: Option<String>,
    pub parcel: Parcel,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Parcel {
    Http(HttpRequest),
    Mail(Letter),
}
