//! Servers, queues, events, the outbox and the scheduler.

#[path = "../common/mod.rs"]
mod common;

mod handler_actions;
mod handlers;
mod outbox;
mod remote;
mod scheduling;
mod server;
