//! Restartable batch programs: their definitions, their checks, and compiling them for `exec` to run.

mod catalog;
mod check;
mod definition;
mod link;
mod messages;
mod params;
mod program;
mod runnable;
mod steps;
pub mod temp_tables;

pub use catalog::{Natives, Programs};
pub use definition::{ProgramDef, ProgramType};
pub use link::Selection;
pub use messages::MessageSetDef;
pub use program::Program;
pub use runnable::ProgramRun;
