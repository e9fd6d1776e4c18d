//! What programs mean, on both databases.

#[path = "../common/mod.rs"]
mod common;

mod actions;
mod calls;
mod case;
mod commits;
mod errors;
mod loops;
mod natives;
mod parallel;
mod secrets;
mod state;
mod stylesheets;
mod temp_tables;
mod transforms;
mod variants;
