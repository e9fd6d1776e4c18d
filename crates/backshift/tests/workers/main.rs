//! Servers, queues, events, the outbox and the scheduler.

#[path = "../common/mod.rs"]
mod common;

mod events;
mod handler_actions;
mod handlers;
mod outbox;
mod payments_example;
mod queues;
mod remote;
mod scheduling;
mod server;
