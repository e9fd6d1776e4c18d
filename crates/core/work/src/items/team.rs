//! What the threads of one server know together about a channel.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::claim::Position;
use super::deadlocks::Deadlocks;

/// Each thread has a clone.
#[derive(Clone, Default)]
pub struct Team(Arc<Mutex<Shared>>);

#[derive(Default)]
pub(super) struct Shared {
    /// Of the item that was claimed last.
    pub position: Option<Position>,
    pub deadlocks: Deadlocks,
}

impl Team {
    pub(super) fn shared(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
