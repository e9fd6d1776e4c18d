//! Servers, queues, events, the outbox and the scheduler.

#[path = "../common/mod.rs"]
mod common;

mod handlers;
mod outbox;
mod remote;
mod scheduling;
