//! Checking and deploying projects, and the operations that the command line and the library share.

mod check;
mod deploy;
mod deployments;
mod engine;
mod error;
mod format;
mod input;
mod kinds;
mod locations;
mod project;
mod report;
mod runs;
mod services;
mod sql;
mod targets;

pub use backshift_db::Clock;
pub use backshift_definitions::{Diagnostic, Diagnostics, PROJECT_FILE, Severity, mask_passwords};
pub use backshift_exec::handlers::Outgoing;
pub use backshift_exec::ports::Observer;
pub use backshift_exec::{
    Batching, Error as HandlerError, Explanation, Failure, Handle, Kind as FailureKind, Level, Line, NativeError,
    Output, Tier, Timing,
};
pub use backshift_records::Change;
pub use backshift_sql::meta::Place;
pub use backshift_value::{Date, DateTime, Decimal, Time, Value};
pub use backshift_work::{LogLine, Status};
pub use check::Checked;
pub use deploy::Deployment;
pub use engine::Backshift;
pub use error::{Error, Result};
pub use input::Input;
pub use kinds::json_schema;
pub use report::{InstanceReport, RunDetails, RunReport};
pub use runs::{Execution, RestartOptions, RunFilter, RunOptions};
pub use sql::SqlResult;
