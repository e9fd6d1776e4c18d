//! Proving that a row's foreign key refers to a parent that the same pass has just inserted, as a line's does to
//! its invoice.
//!
//! A batch inserts the parents of all its rows first. That could let a child find a parent which the plain walk
//! would not have inserted yet, unless the child is known to refer to its own.

use std::collections::BTreeSet;

use backshift_sql::meta::Slot;

use super::effects::{Effects, Resource};

/// The row of a table whose column has the value of a field.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parent {
    pub table: i64,
    pub column: String,
    pub field: Slot,
}

pub(super) type Parents = BTreeSet<Parent>;

impl Effects {
    /// The parents that are certain to be there after this, given those that were before it.
    pub fn parents_after(&self, before: &Parents) -> Parents {
        let kept = before.iter().filter(|parent| !self.written.contains(&parent.field));
        kept.chain(&self.inserts).cloned().collect()
    }

    /// Turns the parents that it needs into effects on their tables. A need that `inserted` meets is untouched by
    /// other inserts, just as an insert is. Of the others, those that `is_open` accepts are left for later.
    pub fn settle_needs(&mut self, inserted: &Parents, is_open: impl Fn(&Parent) -> bool) {
        for parent in std::mem::take(&mut self.needs) {
            if inserted.contains(&parent) {
                self.appends.insert(Resource::Keys(parent.table));
            } else if is_open(&parent) {
                self.needs.insert(parent);
            } else {
                self.reads.insert(Resource::Keys(parent.table));
            }
        }
    }

    /// The same, where nothing more will be learnt.
    pub fn settled(mut self, inserted: &Parents) -> Self {
        self.settle_needs(inserted, |_| false);
        self
    }
}
