//! The ordering keys that one claim passes over, since it cannot take their items.

use std::sync::Arc;

use super::pace::LARGEST_BATCH;

/// Up to this many, learning them one by one is as quick.
const FEW: usize = 4;

#[derive(Default)]
pub(super) struct BusyKeys {
    keys: Vec<Arc<str>>,
    has_just_surveyed: bool,
}

impl BusyKeys {
    pub fn keys(&self) -> &[Arc<str>] {
        &self.keys
    }

    pub fn add(&mut self, keys: Vec<Arc<str>>) {
        self.keys.extend(keys);
        self.keys.sort();
        self.keys.dedup();
    }

    /// A worker that wants few items would need a search for each busy key, so every other search asks for this many.
    /// It must take none of them, or the rest would stay locked while its handler runs.
    pub fn survey(&mut self, wanted: usize) -> Option<usize> {
        let limit = (4 * self.keys.len()).min(LARGEST_BATCH);
        self.has_just_surveyed = !self.has_just_surveyed && self.keys.len() > FEW && limit > wanted;
        self.has_just_surveyed.then_some(limit)
    }
}
