//! Locking the rows that a batch reads and then changes, so that no other session's change comes in between.

use backshift_db::Prepared;
use backshift_sql::meta::Slot;
use backshift_sql::vector::row_locks;
use backshift_value::Value;

use super::effects::{Known, known, pipeline};
use super::forms::{fetch, surprise};
use super::lanes::Lane;
use super::pins::Pins;
use super::run::Batch;
use super::script_plan::foreseen;
use crate::{Cx, Result};

/// One statement for all keys of a batch. It takes them in order, so two batches cannot deadlock in it.
pub(super) struct RowLocks {
    prepared: Prepared,
    key: Vec<Slot>,
}

impl RowLocks {
    pub fn prepare(cx: &mut Cx, pins: &Pins) -> Known<Self> {
        let table = &known!(pins.first().ok_or("it has no key")).table;
        let (columns, key): (Vec<_>, Vec<_>) = pins.iter().map(|pin| (pin.column.as_str(), pin.field)).unzip();
        let types: Vec<_> = key.iter().map(|slot| Some(cx.code.slots[*slot].field.field_type)).collect();
        let (one, many) = row_locks(table, &columns);
        let mut prepare = || {
            let one = cx.db.prepare(&one, &types)?;
            Ok(pipeline(cx.db)?.prepare_like(&many, &one, &vec![true; key.len()], &[])?)
        };
        Ok(foreseen(prepare())?.map(|prepared| Self { prepared, key }))
    }
}

impl Batch<'_, '_> {
    /// Says for each lane whether it has any row.
    pub(super) fn lock(&mut self, locks: &RowLocks, lanes: &[Lane]) -> Result<Vec<bool>> {
        let keys = locks.key.iter().map(|slot| Value::from(self.lanes.read(*slot, lanes, &self.cx.state)));
        let keys: Vec<_> = keys.collect();
        let (found, mut has_row) = (fetch(self.cx.db, &locks.prepared, &keys), vec![false; lanes.len()]);
        for row in self.cx.settle().and(found)? {
            has_row[row[0].as_int().ok_or_else(surprise)? as usize - 1] = true;
        }
        Ok(has_row)
    }
}
