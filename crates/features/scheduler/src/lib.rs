//! When runs start, and in which order: schedules, calendars, daemons and jobs.
//!
//! Nothing here executes a run. It decides, with plain functions, what to put into the queue of `work`.

mod calendar;
mod catalog;
pub mod job;
pub mod schedule;
mod target;
mod template;

pub use calendar::CalendarDef;
pub use catalog::{Scheduler, Written};
pub use job::JobDef;
pub use schedule::ScheduleDef;
pub use target::{Target, TargetKind};
pub use template::{describe, fill};
