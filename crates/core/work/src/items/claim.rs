//! Finding ready items, choosing a batch from them, and taking it out of the table.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use backshift_db::{Db, Row};
use backshift_exec::Result;
use backshift_sql::TableName;
use backshift_value::Value;

use super::crashes::{self, CRASHES_ALONE, GUILTY, Marks};
use super::keys::{self, KEYS_PER_TRANSACTION, Turn};
use super::settle::{self, Fate, Setback};
use super::sql::{STATE, id_among, is_postgres, micros, moment, now, nullable, number, raw, skip_locked, text};
use super::{Channel, Item};

/// A batch has at least one item, however large.
const BATCH_BYTES: u64 = 4 << 20;
/// A longer payload is read only once its item is chosen.
const INLINE_BYTES: u64 = 2048;
const PROMOTIONS: usize = 1000;
/// The server deletes this many items while the worker reads their payloads. Fewer go with the next statement.
const WORTH_A_HEAD_START: usize = 16;

/// A place in the order of claims: a priority and an id.
pub(super) type Position = (i64, i64);
pub(super) const FRONT: Position = (i64::MIN, 0);

/// The rest of an item's row.
pub(super) struct Details {
    pub marks: i64,
    available_at: Option<i64>,
    expires_at: Option<i64>,
    bytes: u64,
    error: Option<Arc<str>>,
    is_damaged: bool,
}

pub(super) type Found = (Item, Details);

pub(super) struct Search<'a> {
    pub after: Position,
    pub limit: usize,
    pub most_marks: i64,
    /// Finds nothing while waiting items are due, so that [`Source::promote`] costs nothing at other times.
    pub yields_to_waiting: bool,
    pub busy_keys: &'a [Arc<str>],
    pub correlation_id: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Choice {
    pub items: Vec<Item>,
    pub details: Vec<Details>,
    /// How many were parked or held instead.
    pub set_aside: usize,
    pub setbacks: Vec<Setback>,
    pub busy_keys: Vec<Arc<str>>,
    /// The first item that the search did not find, and that stands in the way of one that it did.
    pub missed: Option<Position>,
    /// How many items like these have as many keys as one transaction may lock. A search for more locks rows in vain.
    pub most_useful: Option<usize>,
    /// They have more keys than that, which only SQLite allows.
    pub is_scattered: bool,
}

/// A channel in one database. Its methods need a transaction.
pub(super) struct Source<'a> {
    pub id: i64,
    pub channel: &'a Channel,
}

impl Source<'_> {
    /// Locks the items that it finds.
    pub fn search(&self, db: &mut Db, search: &Search) -> Result<Vec<Found>> {
        let (is_free, busy_keys) = match is_postgres(db) {
            true => ("<> ALL($9)", Value::List(search.busy_keys.iter().cloned().map(Value::Text).collect())),
            false => ("NOT IN (SELECT value FROM json_each($9))", crate::store::json(&search.busy_keys)?),
        };
        let condition = format!(
            "channel = $1 AND state = 'ready' AND (priority, id) > ($2, $3)
            AND (reserved_until IS NULL OR reserved_until <= $4) AND (crashes IS NULL OR crashes <= $5)
            AND (ordering_key IS NULL OR ordering_key {is_free})
            AND (CAST($8 AS text) IS NULL OR correlation_id = $8)
            ORDER BY priority, id LIMIT (
                SELECT CASE WHEN NOT receiving THEN 0 WHEN NOT $7 THEN CAST($6 AS bigint) WHEN EXISTS (
                    SELECT 1 FROM backshift_items WHERE channel = $1 AND state = 'waiting' AND due_at <= $4
                ) THEN 0 ELSE $6 END FROM backshift_channels WHERE id = $1)"
        );
        let numbers = [self.id, search.after.0, search.after.1, now(db), search.most_marks, search.limit as i64];
        let rest = [search.yields_to_waiting.into(), search.correlation_id.into(), busy_keys];
        select(db, &condition, &numbers.map(Value::Int).into_iter().chain(rest).collect::<Row>())
    }

    /// The items as they were before they were marked.
    pub fn marked(&self, db: &mut Db, marks: &Marks) -> Result<Vec<Found>> {
        let (among, ids) = id_among(db, marks.ids.iter().copied());
        let condition = format!("{among} AND reserved_until = $2 AND {STATE} = 'ready' ORDER BY priority, id");
        let mut found = select(db, &condition, &[ids, marks.reserved_until.into()])?;
        for (item, details) in &mut found {
            (item.crashes, details.marks) = (item.crashes.saturating_sub(1), details.marks - 1);
        }
        Ok(found)
    }

    /// Makes waiting items ready when their time has come, and says how many.
    pub fn promote(&self, db: &mut Db) -> Result<u64> {
        let due = format!(
            "SELECT id FROM backshift_items WHERE channel = $1 AND state = 'waiting' AND due_at <= $2
            ORDER BY due_at LIMIT {PROMOTIONS} {}",
            skip_locked(db)
        );
        let among = if is_postgres(db) { format!("= ANY(ARRAY({due}))") } else { format!("IN ({due})") };
        let sql = format!("UPDATE backshift_items SET state = 'ready', due_at = NULL, lease = NULL WHERE id {among}");
        Ok(db.execute(&sql, &[self.id.into(), now(db).into()])?)
    }

    /// Parks what cannot run, holds what must wait for its key, and gives at most `limit` of the rest, whole.
    pub fn choose(&self, db: &mut Db, mut found: Vec<Found>, limit: usize) -> Result<Choice> {
        let (now, mut fates, mut choice) = (now(db), Vec::new(), Choice::default());
        found.retain(|(item, details)| self.defect(item, details, now).map(|fate| fates.push(fate)).is_none());
        // SQLite takes no locks for keys.
        let (mut distinct, most_keys) =
            (HashSet::new(), if is_postgres(db) { KEYS_PER_TRANSACTION } else { usize::MAX });
        let within = found.iter().take_while(|(item, _)| {
            distinct.extend(item.ordering_key.as_deref());
            distinct.len() <= most_keys
        });
        let within: Vec<_> = within.map(|(item, _)| item).collect();
        choice.most_useful = within.len().saturating_mul(most_keys).checked_div(distinct.len().min(most_keys));
        choice.is_scattered = !is_postgres(db) && distinct.len() > KEYS_PER_TRANSACTION;
        let turns = keys::turns(db, self.id, &within)?;

        let (mut behind, mut limit, mut bytes) = (Vec::new(), limit, 0);
        for ((item, details), turn) in found.into_iter().zip(turns) {
            match turn {
                Turn::Behind => behind.push(item.id),
                Turn::Busy => choice.busy_keys.extend(item.ordering_key),
                Turn::Missed(first) => {
                    choice.missed = choice.missed.into_iter().chain([first]).min();
                    choice.busy_keys.extend(item.ordering_key);
                }
                Turn::Now => {
                    // Neither bound ever loosens, so no item is chosen after one that was left.
                    (limit, bytes) = (limit.min(crashes::largest_batch(details.marks)), bytes + details.bytes);
                    if choice.items.len() < limit && (bytes <= BATCH_BYTES || choice.items.is_empty()) {
                        choice.items.push(item);
                        choice.details.push(details);
                    }
                }
            }
        }
        if let Some(index) = load_payloads(db, &mut choice)? {
            fates.push(not_text(&choice.items[index]));
            choice.items.truncate(index);
            choice.details.truncate(index);
        }
        keys::hold(db, &behind)?;
        choice.set_aside = behind.len() + fates.len();
        choice.setbacks = settle::record(db, self.channel, fates)?;
        Ok(choice)
    }

    fn defect(&self, item: &Item, details: &Details, now: i64) -> Option<Fate> {
        let since = details.available_at.unwrap_or(item.enqueued_at.as_microsecond());
        let expiry = details.expires_at.or(self.channel.expires.map(|life| since + micros(life)));
        let (bytes, max_bytes) = (details.bytes, self.channel.max_bytes);
        if let Some(expiry) = expiry.filter(|expiry| *expiry <= now) {
            let last = details.error.as_ref().map(|error| format!("; its last attempt failed: {error}"));
            let error = format!("it expired at {:.0}{}", moment(expiry), last.unwrap_or_default());
            Some(Fate::parked(item, "expired", &error))
        } else if bytes > max_bytes {
            let error = format!("the payload has {bytes} bytes, and the limit is {max_bytes}; raise it and retry");
            Some(Fate::parked(item, "failed", &error))
        } else if details.marks >= GUILTY {
            let error = format!("its worker died {CRASHES_ALONE} times while handling it alone");
            Some(Fate::parked(item, "failed", &error))
        } else {
            details.is_damaged.then(|| not_text(item))
        }
    }

    /// Before a handler runs, so that it cannot receive its own item, and can send another with the same key.
    pub fn remove(&self, db: &mut Db, items: &[Item]) -> Result<()> {
        let (Some(first), Some(last)) = (items.first(), items.last()) else { return Ok(()) };
        // The rows are locked, so nobody need wait for this. A range is quicker than a list.
        if items.iter().zip(first.id..).all(|(item, id)| item.id == id) {
            let sql = "DELETE FROM backshift_items WHERE id BETWEEN $1 AND $2";
            db.execute_ahead(sql, &[first.id.into(), last.id.into()])?;
        } else {
            let (among, ids) = id_among(db, items.iter().map(|item| item.id));
            db.execute_ahead(&format!("DELETE FROM backshift_items WHERE {among}"), &[ids])?;
        }
        if let Some(pipeline) = db.pipeline().filter(|_| items.len() >= WORTH_A_HEAD_START) {
            pipeline.flush();
        }
        Ok(())
    }

    /// Undoes [`Self::remove`] for some items.
    pub fn put_back(&self, db: &mut Db, items: &[(&Item, &Details)]) -> Result<()> {
        let columns = "id channel priority enqueued_at attempts crashes available_at expires_at state item_key \
            ordering_key correlation_id event error payload depth";
        let row = |(item, details): &(&Item, &Details)| -> Row {
            let enqueued_at = item.enqueued_at.as_microsecond();
            let numbers = [item.id, self.id, item.priority, enqueued_at, item.attempts.into(), details.marks];
            let middle = [details.available_at.into(), details.expires_at.into(), "ready".into()];
            let texts =
                [&item.key, &item.ordering_key, &item.correlation_id, &item.event, &details.error].map(nullable);
            let payload = [Value::Text(item.payload.clone()), Value::Int(item.depth.into())];
            numbers.map(Value::Int).into_iter().chain(middle).chain(texts).chain(payload).collect()
        };
        let (columns, rows): (Vec<_>, Vec<_>) = (columns.split(' ').collect(), items.iter().map(row).collect());
        db.insert_rows(&TableName::parse("backshift_items"), &columns, &rows)?;
        // A handler in this batch may have given the key to a new item, which then keeps it.
        let sql = "UPDATE backshift_items SET dedup_key = $3 WHERE id = $1
            AND NOT EXISTS (SELECT 1 FROM backshift_items WHERE channel = $2 AND dedup_key = $3)";
        for (item, _) in items.iter().filter(|(item, _)| item.dedup_key.is_some()) {
            db.execute(sql, &[item.id.into(), self.id.into(), nullable(&item.dedup_key)])?;
        }
        Ok(())
    }
}

fn not_text(item: &Item) -> Fate {
    Fate::parked(item, "failed", "the payload or a key is not UTF-8 text; discard the item and send it again")
}

fn select(db: &mut Db, condition: &str, parameters: &[Value]) -> Result<Vec<Found>> {
    let inline = format!("CASE WHEN octet_length(payload) <= {INLINE_BYTES} THEN payload END");
    let sql = format!(
        "SELECT id, priority, enqueued_at, attempts, crashes, available_at, expires_at, octet_length(payload), {},
            event, depth FROM backshift_items WHERE {condition} {}",
        raw(db, &["item_key", "ordering_key", "correlation_id", "dedup_key", "error", &inline]),
        skip_locked(db)
    );
    Ok(db.query(&sql, parameters)?.into_iter().map(|row| read(&row)).collect())
}

fn read(row: &Row) -> Found {
    let mut is_damaged = false;
    let [key, ordering_key, correlation_id, dedup_key, error, payload] =
        std::array::from_fn(|index| text(&row[8 + index], &mut is_damaged));
    let [id, priority, enqueued_at, attempts, marks] = std::array::from_fn(|index| number(&row[index]));
    let (attempts, enqueued_at, payload) = (attempts as u32, moment(enqueued_at), payload.unwrap_or_default());
    let (event, depth) = (text(&row[14], &mut is_damaged), number(&row[15]) as u32);
    let (available_at, expires_at, bytes) = (row[5].as_int(), row[6].as_int(), number(&row[7]).unsigned_abs());
    (
        Item {
            id,
            attempts,
            crashes: marks as u32,
            payload,
            key,
            priority,
            ordering_key,
            correlation_id,
            dedup_key,
            enqueued_at,
            event,
            depth,
        },
        Details { marks, available_at, expires_at, bytes, error, is_damaged },
    )
}

/// Stops at the first that is not text, and gives its index.
fn load_payloads(db: &mut Db, choice: &mut Choice) -> Result<Option<usize>> {
    let long = choice.items.iter().zip(&choice.details).filter(|(_, details)| details.bytes > INLINE_BYTES);
    let long: Vec<_> = long.map(|(item, _)| item.id).collect();
    if long.is_empty() {
        return Ok(None);
    }
    let (among, ids) = id_among(db, long);
    let rows = db.query(&format!("SELECT id, {} FROM backshift_items WHERE {among}", raw(db, &["payload"])), &[ids])?;
    let payloads: HashMap<_, _> = rows.iter().map(|row| (number(&row[0]), &row[1])).collect();
    Ok(choice.items.iter_mut().position(|item| {
        let mut is_damaged = false;
        if let Some(payload) = payloads.get(&item.id).and_then(|payload| text(payload, &mut is_damaged)) {
            item.payload = payload;
        }
        is_damaged
    }))
}
