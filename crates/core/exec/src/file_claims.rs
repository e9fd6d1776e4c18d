//! Keeping the instances of a parallel run from overwriting each other's files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

/// Its clones are the same claims.
#[derive(Debug, Clone, Default)]
pub struct FileClaims(Arc<Mutex<HashMap<PathBuf, Claim>>>);

#[derive(Debug)]
struct Claim {
    /// Missing once several instances write the file.
    owner: Option<u32>,
    only_added_to: bool,
}

impl FileClaims {
    pub(crate) fn claim(&self, path: &Path, instance: u32, only_adds: bool) -> bool {
        let mut claims = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let claim = claims.entry(path.to_owned()).or_insert(Claim { owner: Some(instance), only_added_to: true });
        claim.owner = claim.owner.filter(|owner| *owner == instance);
        claim.only_added_to &= only_adds;
        claim.owner.is_some() || claim.only_added_to
    }
}
