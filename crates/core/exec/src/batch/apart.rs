//! Statements that share a table, but only the rows of one key: reading a balance and then updating it.
//!
//! They run together for those rows of a batch whose keys differ. Rows that are read and then changed are locked
//! first, or another session's change in between would be overwritten.

use std::collections::BTreeSet;

use backshift_sql::meta::Slot;
use backshift_value::Value;

use super::MIN_ROWS;
use super::effects::{Effects, Resource, Resources};
use super::keys::{rounds, stretches};
use super::lanes::Lane;
use super::locks::RowLocks;
use super::parents::Parents;
use super::pins::Pins;
use super::plan::{Node, Planning};
use super::run::{Batch, Exits};
use crate::Result;
use crate::code::{Block, Op};

/// Each try plans the block again.
const MAX_KEYS_TRIED: usize = 2;
const MAX_NESTING: usize = 3;

type Key = BTreeSet<Slot>;

pub(super) struct Apart {
    key: Key,
    /// The keys of all else that it changes. Where none repeats, nothing shows the order of two rows whose own keys
    /// differ. Missing if something always may.
    other_keys: Option<BTreeSet<Key>>,
    nodes: Vec<Node>,
    locks: Vec<RowLocks>,
    /// It inserts what it does not find, so a constraint tells if another session got there first.
    adds_rows: bool,
    /// For a few rows. Missing where additions are put off, which the plain walk would not do.
    plain: Option<Block>,
}

/// What the [`Apart`] nodes around a block let its plan assume.
#[derive(Clone, Default)]
pub(super) struct Separation {
    /// No two rows of a batch meet in these.
    pub apart: Resources,
    depth: usize,
}

impl Separation {
    pub fn is_outermost(&self) -> bool {
        self.depth == 0
    }

    /// The passes of an inner loop share their outer row's key.
    pub fn in_inner_loop(&self) -> Self {
        Self { apart: Resources::new(), ..self.clone() }
    }
}

impl Planning<'_, '_> {
    /// The block for rows with different keys, if that lets its statements on the shared table run for many.
    pub fn apart(&mut self, block: &Block, certain: &BTreeSet<Slot>, parents: &Parents) -> Result<Option<Node>> {
        self.ops = 0;
        let Ok(whole) = self.effects_of_all(block)?.map(|whole| whole.settled(parents)) else { return Ok(None) };
        let is_branch = |op: &Op| matches!(op, Op::When(..) | Op::Each(_) | Op::Repeat(_) | Op::Script(_));
        let branches = whole.certain_at_exit.is_some() || self.cx.code.find(block, is_branch).is_some();
        // A row that is locked and then left alone must not hold up other sessions for long.
        let (may_lock, outer) = (!branches || self.commits_often || whole.locks, self.separation.clone());
        for (key, apart) in self.keys(&whole) {
            let Some(locks) = self.locks(&whole, &apart, may_lock)? else { continue };
            self.separation = Separation { apart: &outer.apart | &apart, depth: outer.depth + 1 };
            let mut is_whole = false;
            let nodes = self.try_nodes(block, certain, parents, |unbatched| {
                is_whole = unbatched.is_empty();
                unbatched.iter().flat_map(Effects::touched).all(|resource| !apart.contains(resource))
            })?;
            self.separation = outer.clone();
            if let Some(nodes) = nodes {
                let carries = whole.exposed.difference(certain).any(|slot| whole.written.contains(slot));
                let changed = whole.writes.iter().chain(whole.appends.intersection(&whole.reads));
                let others =
                    changed.filter(|resource| !apart.contains(resource)).map(|resource| self.key_of(&whole, resource));
                let other_keys: BTreeSet<_> = others.collect();
                let other_keys = (is_whole && !carries && !other_keys.contains(&Key::new())).then_some(other_keys);
                let plain = self.totals.is_empty().then(|| block.clone());
                let adds_rows = !whole.appends.is_disjoint(&apart);
                return Ok(Some(Node::Apart(Apart { key, other_keys, nodes, locks, adds_rows, plain })));
            }
        }
        Ok(None)
    }

    fn locks(&mut self, whole: &Effects, apart: &Resources, may_lock: bool) -> Result<Option<Vec<RowLocks>>> {
        let contested =
            apart.iter().filter(|resource| whole.reads.contains(resource) && whole.writes.contains(resource));
        let steady = |pins: &Pins| pins.iter().filter(|pin| !whole.written.contains(&pin.field)).cloned().collect();
        let keys: BTreeSet<Pins> = contested.filter_map(|resource| whole.pins.get(resource)).map(steady).collect();
        if !may_lock && !keys.is_empty() {
            return Ok(None);
        }
        keys.iter().map(|pins| RowLocks::prepare(self.cx, pins).map(Result::ok)).collect()
    }

    /// The fields in which two rows of a batch must be alike to meet in the resource.
    fn key_of(&self, whole: &Effects, resource: &Resource) -> Key {
        let fields = whole.pins.get(resource).into_iter().flatten().map(|pin| pin.field);
        fields.filter(|field| self.varying.contains(field) && !whole.written.contains(field)).collect()
    }

    /// The keys worth trying, each with what it keeps apart. Those of what is both read and changed come first.
    fn keys(&self, whole: &Effects) -> Vec<(Key, Resources)> {
        let key_of = |resource: &Resource| self.key_of(whole, resource);
        let changed = &(&whole.writes | &whole.appends) - &self.separation.apart;
        let mut keys = Vec::new();
        for key in changed.intersection(&whole.reads).chain(changed.intersection(&whole.writes)).map(key_of) {
            if !key.is_empty() && keys.iter().all(|(known, _)| *known != key) {
                let apart = changed.iter().filter(|resource| key_of(resource).is_superset(&key)).cloned().collect();
                keys.push((key, apart));
            }
        }
        keys.truncate(if self.separation.depth < MAX_NESTING { MAX_KEYS_TRIED } else { 0 });
        keys
    }
}

impl Batch<'_, '_> {
    pub(super) fn apart(&mut self, apart: &Apart, lanes: &[Lane], exits: &mut Exits) -> Result<Vec<Lane>> {
        // A row that is not there has no lock, so it must be read in its own turn.
        let mut is_safe = vec![true; lanes.len()];
        for locks in &apart.locks {
            let has_row = self.lock(locks, lanes)?;
            is_safe.iter_mut().zip(has_row).for_each(|(is_safe, has_row)| *is_safe &= has_row || apart.adds_rows);
        }
        let split = |key: &Key, how: fn(&[&[Value]]) -> Vec<Vec<usize>>| {
            let columns: Vec<_> = key.iter().map(|slot| self.lanes.read(*slot, lanes, &self.cx.state)).collect();
            how(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())
        };
        let may_reorder =
            apart.other_keys.as_ref().is_some_and(|keys| keys.iter().all(|key| split(key, rounds).len() == 1));
        let groups = split(&apart.key, if may_reorder { rounds } else { stretches });
        let groups = groups.iter().flat_map(|group| group.chunk_by(|a, b| is_safe[*a] && is_safe[*b]));
        let (groups, mut going_on) = (groups.collect::<Vec<_>>(), Vec::new());
        for alike in groups.chunk_by(|a, b| apart.plain.is_some() && a.len().max(b.len()) < MIN_ROWS) {
            self.cx.check_stop()?;
            let group = self.sorted(alike.iter().copied().flatten().map(|row| lanes[*row]).collect());
            going_on.extend(match &apart.plain {
                Some(block) if alike[0].len() < MIN_ROWS => self.row_by_row(block, group, exits)?,
                _ => self.nodes(&apart.nodes, group, exits)?,
            });
        }
        Ok(self.sorted(going_on))
    }
}
