//! Taking items with no worker.

use backshift_db::Db;
use backshift_exec::Result;

use super::claim::{FRONT, Search, Source};
use super::pace::LARGEST_BATCH;
use super::registry::Stored;
use super::sql::{atomically, by_index};
use super::{Direction, Item, keys};

/// Takes the next item, or the next with this correlation id. It comes back if the caller's transaction rolls back.
pub fn receive(db: &mut Db, channel: &str, correlation_id: Option<&str>) -> Result<Option<Item>> {
    let stored = Stored::named(db, channel)?;
    stored.require(Direction::Dequeue)?;
    let source = Source { id: stored.id, channel: &stored.channel };
    atomically(db, |db| by_index(db, |db| take_next(db, &source, correlation_id)))
}

fn take_next(db: &mut Db, source: &Source, correlation_id: Option<&str>) -> Result<Option<Item>> {
    // The correlation id may belong to any of them.
    while source.promote(db)? > 0 && correlation_id.is_some() {}
    let (mut busy_keys, mut limit) = (Vec::new(), 1);
    loop {
        let (after, most_marks) = (FRONT, i64::MAX);
        let search =
            Search { after, limit, most_marks, yields_to_waiting: false, busy_keys: &busy_keys, correlation_id };
        let found = source.search(db, &search)?;
        if found.is_empty() && source.promote(db)? == 0 {
            return Ok(None);
        }
        let mut choice = source.choose(db, found, 1)?;
        source.remove(db, &choice.items)?;
        if let Some(item) = choice.items.pop() {
            keys::release(db, source.id, &item.ordering_key)?;
            return Ok(Some(item));
        }
        busy_keys.append(&mut choice.busy_keys);
        // What is found stays locked, so more is asked for only while all of it is set aside.
        limit = (2 * choice.set_aside).clamp(1, LARGEST_BATCH);
    }
}
