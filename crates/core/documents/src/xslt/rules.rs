//! The template rules of a mode, indexed so that a node is tried only against those that could match it.

use std::ops::Range;

use hashbrown::HashMap;

use super::pattern::{Alternative, Part};
use crate::xml::{Name, NodeKind};
use crate::xpath::node::Node;
use crate::xpath::syntax::{Axis, Step, Test};

pub(super) struct Rule {
    pub pattern: Alternative,
    pub stable: bool,
    pub template: usize,
    /// The precedences of what its stylesheet imports. The end is its own.
    pub imports: Range<usize>,
}

#[derive(Default)]
pub(super) struct Mode {
    /// The strongest first, once they are indexed.
    pub rules: Vec<Rule>,
    by_name: HashMap<Name, Vec<usize>>,
    by_kind: [Vec<usize>; 8],
}

impl Mode {
    /// Of equally strong rules the last one wins.
    pub fn index(&mut self) {
        use NodeKind::{Attribute, Comment, Element, ProcessingInstruction, Root, Text};
        self.rules
            .sort_by(|a, b| a.imports.end.cmp(&b.imports.end).then(a.pattern.priority.total_cmp(&b.pattern.priority)));
        self.rules.reverse();
        for (index, rule) in self.rules.iter().enumerate() {
            let kinds: &[NodeKind] = match rule.pattern.runs.last().and_then(|run| run.last()) {
                Some(Part::Step(Step { test: Test::Name(name), .. })) => {
                    self.by_name.entry(name.clone()).or_default().push(index);
                    continue;
                }
                Some(Part::Step(Step { axis: Axis::Attribute, .. })) => &[Attribute],
                Some(Part::Step(Step { test: Test::Any | Test::Namespace(_), .. })) => &[Element],
                Some(Part::Step(Step { test: Test::Text, .. })) => &[Text],
                Some(Part::Root) => &[Root],
                _ => &[Root, Element, Attribute, Text, Comment, ProcessingInstruction],
            };
            kinds.iter().for_each(|&kind| self.by_kind[kind as usize].push(index));
        }
    }

    /// The strongest first.
    pub fn candidates(&self, node: Node) -> impl Iterator<Item = &Rule> {
        let mut named = node.name().and_then(|name| self.by_name.get(name)).map_or(&[][..], Vec::as_slice);
        let mut general = &self.by_kind[node.kind() as usize][..];
        std::iter::from_fn(move || {
            let named_leads = named.first().is_some_and(|first| general.first().is_none_or(|other| first < other));
            let index = if named_leads { named.split_off_first() } else { general.split_off_first() }?;
            self.rules.get(*index)
        })
    }
}
