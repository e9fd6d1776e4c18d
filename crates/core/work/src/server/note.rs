//! What a server tells of its work.

use backshift_exec::{Failure, Level};
use serde::Serialize;

use super::Lane;
use crate::Status;

/// An error may quote data, but never a sensitive value or a password.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// The server has begun to work.
    Started {
        /// The database's address, with no password.
        database: String,
        /// The version of the definitions.
        deployment: i64,
        /// Its `workers`.
        threads: usize,
        /// The console's address.
        listen: Option<String>,
        /// It reaches the database through a pooler, and so polls.
        pooled: bool,
    },
    /// It has changed over to newer definitions.
    Deployed {
        /// Their version.
        deployment: i64,
    },
    /// One transaction's, or one delivery's, worth.
    Handled {
        /// Such as `queue PAYMENTS`.
        channel: String,
        /// How many were done.
        items: u64,
        /// How long they took.
        seconds: f64,
    },
    /// A message or another item has failed.
    ItemFailed {
        /// Such as `queue PAYMENTS`.
        channel: String,
        /// The item's id.
        item: i64,
        /// Why it failed.
        error: String,
        /// It is kept for an operator, and not retried.
        kept: bool,
    },
    /// It has taken up a run.
    RunStarted {
        /// The run's number.
        run: i64,
        /// What is run.
        name: String,
    },
    /// It has put a run down.
    RunEnded {
        /// The run's number.
        run: i64,
        /// What was run.
        name: String,
        /// The run's status now.
        status: Status,
        /// Why it failed.
        error: Option<Box<Failure>>,
    },
    /// The server cannot do something, and will try again. It is told once, until the reason changes.
    Trouble {
        /// What it cannot work with.
        subject: String,
        /// Why not.
        error: String,
    },
    /// A trouble is over.
    Recovered {
        /// The trouble's subject.
        subject: String,
    },
    /// Another server stopped answering while it held work.
    Evicted {
        /// That server's machine.
        host: String,
        /// That server's process.
        pid: u32,
    },
    /// It has been told to stop.
    Stopping,
    /// It has stopped.
    Stopped,
}

impl Note {
    /// How grave it is.
    pub fn level(&self) -> Level {
        match self {
            Self::Trouble { .. } | Self::ItemFailed { kept: true, .. } | Self::RunEnded { error: Some(_), .. } => {
                Level::Error
            }
            Self::ItemFailed { .. } | Self::Evicted { .. } => Level::Warning,
            _ => Level::Info,
        }
    }

    /// Missing for what is too frequent to log.
    pub fn text(&self) -> Option<String> {
        Some(match self {
            Self::Started { database, deployment, listen, pooled, .. } => {
                let pooled = if *pooled { ", polling through a pooler" } else { "" };
                let listen = listen.as_ref().map(|url| format!("; console at {url}"));
                format!("serving version {deployment} of {database}{pooled}{}", listen.unwrap_or_default())
            }
            Self::Deployed { deployment } => format!("now serving version {deployment}"),
            Self::Handled { .. } => return None,
            Self::ItemFailed { channel, item, error, kept } => {
                format!(
                    "{channel}: item {item} failed and {}: {error}",
                    if *kept { "is kept" } else { "will be retried" }
                )
            }
            Self::RunStarted { run, name } => format!("run {run} of {name}: started"),
            Self::RunEnded { run, name, error: Some(error), .. } => format!("run {run} of {name} failed: {error}"),
            Self::RunEnded { run, name, status, .. } => format!("run {run} of {name}: {status}"),
            Self::Trouble { subject, error } => format!("{subject}: {error}"),
            Self::Recovered { subject } => format!("{subject}: working again"),
            Self::Evicted { host, pid } => {
                format!("the server with process {pid} on {host} has stopped answering; its work was taken from it")
            }
            Self::Stopping => "stopping".into(),
            Self::Stopped => "stopped".into(),
        })
    }
}

/// How a server is doing at this moment.
#[derive(Debug, Clone, Default)]
pub struct Vitals {
    pub deployment: i64,
    /// The threads at work.
    pub busy: Vec<(Lane, usize)>,
    /// Why it can do no work at all.
    pub problem: Option<String>,
}
