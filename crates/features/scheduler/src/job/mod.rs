//! Jobs: runs whose steps are other runs, in series and in parallel.

mod definition;
mod driving;
mod order;

pub(crate) use definition::check_nesting;
pub use definition::{Job, JobDef};
pub use driving::{advance, interrupt};
