//! Scripts as a project holds them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use backshift_definitions::{Diagnostics, Name, Text};

use crate::syntax::tree::{Member, Unit};

/// It is parsed when it is first needed, and only once.
#[derive(Debug)]
pub struct Source {
    pub text: Text,
    parsed: OnceLock<(Unit, Diagnostics)>,
    asks_for_outcomes: OnceLock<bool>,
}

impl Source {
    pub fn new(text: Text) -> Arc<Self> {
        Arc::new(Self { text, parsed: OnceLock::new(), asks_for_outcomes: OnceLock::new() })
    }

    pub(crate) fn parsed(&self) -> &(Unit, Diagnostics) {
        self.parsed.get_or_init(|| crate::syntax::parse(&self.text))
    }

    /// Whether it may read an SQL object's `RowsAffected` or `Status`.
    pub(crate) fn asks_for_outcomes(&self) -> bool {
        *self.asks_for_outcomes.get_or_init(|| {
            let text = self.text.value.to_ascii_lowercase();
            text.contains(".rowsaffected") || text.contains("%sqlstatus_")
        })
    }

    pub(crate) fn unit(&self) -> &Unit {
        &self.parsed().0
    }
}

/// What scripts can import and declare.
#[derive(Debug, Default)]
pub struct Shelf {
    /// By `PACKAGE:Sub:Class`.
    pub classes: BTreeMap<Name, Arc<Source>>,
    /// By `RECORD.FIELD.Event`.
    pub libraries: BTreeMap<Name, Arc<Source>>,
}

impl Shelf {
    pub(crate) fn has_method(&self, name: &Name) -> bool {
        let members = self.classes.values().flat_map(|source| &source.unit().class).flat_map(|class| &class.members);
        members
            .into_iter()
            .any(|(_, member)| matches!(member, Member::Method { signature, .. } if signature.name.name == *name))
    }
}
