//! Checking and deploying projects, and the operations that the command line and the library share.

pub mod access;
pub mod agents;
mod cancel;
mod check;
mod connection;
mod deploy;
mod deployments;
pub mod design;
mod engine;
mod error;
pub mod extracts;
mod feature;
mod format;
mod grants;
mod handlers;
mod handoffs;
mod heading;
mod input;
mod jobs;
mod kinds;
mod locations;
mod messages;
mod messaging;
mod once;
mod opening;
mod outbox;
mod outline;
pub mod pages;
mod pool;
mod project;
mod protection;
mod queued_runs;
mod queues;
pub mod records;
pub mod replication;
mod report;
mod restart_later;
mod run_options;
mod run_search;
mod runnables;
mod runs;
mod schedules;
mod serve;
mod services;
mod settings;
mod shares;
mod sql;
mod status;
mod submit;
mod targets;
#[doc(hidden)]
pub mod testing;
mod trial;
mod unbound;
mod uploads;
mod work;
pub mod workflows;

pub use backshift_definitions::{Duration, formats};

pub use backshift_db::{Clock, Snapshot};
pub use backshift_definitions::{
    Cause, Diagnostic, Diagnostics, Field, Name, PROJECT_FILE, Severity, Source, Span, mask_passwords,
};
pub use backshift_exec::handlers::{NewTask, Outgoing};
pub use backshift_exec::ports::Observer;
pub use backshift_exec::{
    Batching, Error as HandlerError, Explanation, Failure, Handle, Kind as FailureKind, Level, Line, NativeError,
    Output, Tier, Timing,
};
pub use backshift_messaging::{Delivery, DeliveryStatus, EventSummary, SubscriptionSummary};
pub use backshift_records::Change;
pub use backshift_scheduler::schedule::{ScheduleReport, SlotReport};
pub use backshift_sql::meta::Place;
pub use backshift_value::{Date, DateTime, Decimal, FieldType, Time, Value};
pub use backshift_work::items::{Backlog, Direction, Entry as ItemEntry, Filter as ItemFilter, State as ItemState};
pub use backshift_work::items::{DEFAULT_PRIORITY, Grants, Phase, Tally};
pub use backshift_work::search::{Open as OpenRuns, Search as RunSearch, Stretch as RunStretch};
pub use backshift_work::server::activity::Sample;
pub use backshift_work::server::{Note, Only, Presence};
pub use backshift_work::{LogLine, Status};
pub use check::Checked;
pub use connection::{Connection, Message, Raised};
pub use deploy::Deployment;
pub use engine::Backshift;
pub use error::{Error, Result};
pub use heading::Heading;
pub use input::Input;
pub use kinds::json_schema;
pub use messages::{MessagePage, Obstacle, ShownMessage};
pub use once::{Answer, IdempotencyKey};
pub use pool::{close_connections, keep_connections};
pub use protection::{DeployMode, DeployOptions};
pub use queues::{Browsed, Queues, decode_payload};
pub use report::{Fact, InstanceReport, QueueReport, RunDetails, RunReport, StepReport};
pub use run_options::{Execution, RestartOptions, RunFilter, RunOptions};
pub use run_search::{LogPage, RunPage};
pub use runnables::Runnable;
pub use schedules::{Agenda, WaitingRun};
pub use serve::{Front, Monitor, NoteListener, OpenFront, ServeOptions};
pub use sql::SqlResult;
pub use status::{Health, Problem, Subject};
pub use submit::{Due, SubmitOptions};
pub use trial::Inventory;
