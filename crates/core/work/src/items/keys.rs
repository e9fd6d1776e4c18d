//! Ordering keys.
//!
//! Invariant: whoever runs, holds or removes an item has its key's lock, and after removing one releases the
//! key's next. So a held item always has an earlier one whose end will release it. The lock also keeps an item
//! that commits late, with a lower id, from running beside a later one.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use backshift_db::{Db, Row};
use backshift_exec::Result;
use backshift_value::Value;

use super::Item;
use super::claim::Position;
use super::shelves::IS_HELD;
use super::sql::{STATE, id_among, is_postgres, number, over_rows};

/// Each takes a place in PostgreSQL's lock table, which all sessions share.
pub(super) const KEYS_PER_TRANSACTION: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Now,
    /// An earlier item of its key is not in this batch.
    Behind,
    /// The same, but the earlier item is ready, at this position ahead of it. So a hold would be undone at once.
    Missed(Position),
    /// Another worker has its key.
    Busy,
}

fn rows<'a>(channel: i64, keys: impl IntoIterator<Item = &'a Arc<str>>) -> Vec<Row> {
    keys.into_iter().map(|key| vec![channel.into(), Value::Text(key.clone())]).collect()
}

/// Waits for the keys' locks, which last to the end of the transaction.
pub(super) fn lock<'a>(db: &mut Db, channel: i64, keys: impl IntoIterator<Item = &'a Arc<str>>) -> Result<()> {
    if is_postgres(db) {
        let sql = "SELECT pg_advisory_xact_lock(hashtextextended(name, channel)) FROM {rows} ORDER BY name";
        over_rows(db, sql, &["channel bigint", "name text"], &rows(channel, keys))?;
    }
    Ok(())
}

/// Locks what it can, and gives the keys that another transaction has.
fn try_lock(db: &mut Db, channel: i64, keys: &HashSet<&Arc<str>>) -> Result<HashSet<String>> {
    let mut busy = Vec::new();
    if is_postgres(db) {
        let sql = "SELECT name FROM {rows} WHERE NOT pg_try_advisory_xact_lock(hashtextextended(name, channel))";
        busy = over_rows(db, sql, &["channel bigint", "name text"], &rows(channel, keys.iter().copied()))?;
    }
    Ok(busy.iter().map(|row| row[0].to_string()).collect())
}

/// One of the first items of a key.
#[derive(Clone)]
struct First {
    position: Position,
    is_ready: bool,
    is_held: bool,
}

/// The first items of each key, in order. A key is given once for each that is wanted, with an id to stop at.
fn firsts<'a>(
    db: &mut Db,
    channel: i64,
    wanted: impl Iterator<Item = (&'a Arc<str>, i64)>,
) -> Result<HashMap<&'a str, VecDeque<First>>> {
    let mut asked = BTreeMap::<_, (i64, i64)>::new();
    for (key, id) in wanted {
        let (count, last) = asked.entry(key).or_default();
        (*count, *last) = (*count + 1, id.max(*last));
    }
    // PostgreSQL checks a whole page of the index before it heeds a limit, but stops at a bound.
    let line = |[place, home, name, count, last]: [&str; 5]| {
        format!(
            "SELECT {place}, id, priority, state = 'ready', state = 'held' FROM backshift_items
            WHERE channel = {home} AND ordering_key = {name} AND id + 0 <= {last} ORDER BY id + 0 LIMIT {count}"
        )
    };
    let sql = match is_postgres(db) {
        true => {
            let line = line(["r.place", "r.home", "r.name", "r.count", "r.last"]);
            format!("SELECT line.* FROM {{rows}}, LATERAL ({line}) AS line")
        }
        false => line(["$1", "$2", "$3", "$4", "$5"]),
    };
    let rows = asked.iter().zip(0_i64..).map(|((key, (count, last)), place)| {
        vec![place.into(), channel.into(), Value::Text(Arc::clone(key)), (*count).into(), (*last).into()]
    });
    let columns = ["place bigint", "home bigint", "name text", "count bigint", "last bigint"];
    let mut found = over_rows(db, &sql, &columns, &rows.collect::<Vec<_>>())?;
    found.sort_by_key(|row| (number(&row[0]), number(&row[1])));
    let mut lines = vec![VecDeque::new(); asked.len()];
    for row in &found {
        let (position, is_ready, is_held) = ((number(&row[2]), number(&row[1])), row[3].is_true(), row[4].is_true());
        lines[number(&row[0]) as usize].push_back(First { position, is_ready, is_held });
    }
    Ok(asked.into_keys().map(|key| &**key).zip(lines).collect())
}

/// Says for each item whether it may run, given that those before it in the list run first.
pub(super) fn turns(db: &mut Db, channel: i64, items: &[&Item]) -> Result<Vec<Turn>> {
    let keyed = || items.iter().filter_map(|item| Some((item.ordering_key.as_ref()?, item.id)));
    if keyed().next().is_none() {
        return Ok(vec![Turn::Now; items.len()]);
    }
    let busy = try_lock(db, channel, &keyed().map(|(key, _)| key).collect())?;
    // These statements come after the locks, and so see all that the keys' last holders did.
    let mut lines = firsts(db, channel, keyed().filter(|(key, _)| !busy.contains(&***key)))?;
    let sql = "SELECT ordering_key FROM backshift_items WHERE channel = $1 AND lease IS NOT NULL";
    let leased = db.query(sql, &[channel.into()])?;
    let leased: HashSet<_> = leased.iter().filter_map(|row| row[0].as_str()).collect();

    let turn = |item: &&Item| {
        let Some(key) = item.ordering_key.as_deref() else { return Turn::Now };
        let Some(line) = lines.get_mut(key) else { return Turn::Busy };
        match line.front().filter(|first| first.position.1 < item.id) {
            Some(first) if first.is_ready && first.position.0 <= item.priority => Turn::Missed(first.position),
            Some(_) => Turn::Behind,
            None if leased.contains(key) => Turn::Busy,
            None => {
                line.pop_front();
                Turn::Now
            }
        }
    };
    Ok(items.iter().map(turn).collect())
}

/// Takes items out of the claims' way, however many pile up behind one that has failed.
pub(super) fn hold(db: &mut Db, ids: &[i64]) -> Result<()> {
    change_state(db, ids, ["ready", "held"])
}

/// Takes a key for each item that has been removed. Twice as many are released, so that a key's batches can grow.
pub(super) fn release<'a>(db: &mut Db, channel: i64, removed: impl IntoIterator<Item = &'a Arc<str>>) -> Result<()> {
    let mut wanted = removed.into_iter().flat_map(|key| [(key, i64::MAX); 2]).peekable();
    // One search for the channel usually saves one for each key.
    let any_held =
        format!("SELECT 1 FROM backshift_items WHERE channel = $1 AND {IS_HELD} ORDER BY enqueued_at LIMIT 1");
    if wanted.peek().is_none() || db.query(&any_held, &[channel.into()])?.is_empty() {
        return Ok(());
    }
    let firsts = firsts(db, channel, wanted)?.into_values().flatten();
    change_state(
        db,
        &Vec::from_iter(firsts.filter(|first| first.is_held).map(|first| first.position.1)),
        ["held", "ready"],
    )
}

fn change_state(db: &mut Db, ids: &[i64], [from, to]: [&str; 2]) -> Result<()> {
    if !ids.is_empty() {
        let (among, ids) = id_among(db, ids.iter().copied());
        db.execute(&format!("UPDATE backshift_items SET state = '{to}' WHERE {among} AND {STATE} = '{from}'"), &[ids])?;
    }
    Ok(())
}
