//! Runs: their owners, their restarts, and the commands around them.

#[path = "../common/mod.rs"]
mod common;

mod billing;
mod cancel;
mod commands;
mod connections;
mod definitions;
mod lost_answers;
mod ownership;
mod psae;
mod records;
mod retries;
mod sharing;
mod signals;
