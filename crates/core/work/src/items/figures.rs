//! What is due, and how much is waiting.

use backshift_db::{Db, Row};
use backshift_definitions::formats::Moment;
use backshift_exec::Result;
use backshift_value::Value;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::operate::{SHOWN_STATE, State};
use super::sql::{by_index, is_postgres, moment, now, number, prefer_indexes};

/// A channel that has work for a worker, now or later.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Due {
    /// As it was deployed.
    pub channel: String,
    /// Not after the time of asking, if there is work that may start.
    pub at: Timestamp,
    /// There are items whose time has come, though a rate may put `at` later.
    pub has_work: bool,
}

/// The items of a queue or another channel, counted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Backlog {
    /// Such as `queue PAYMENTS`.
    pub channel: String,
    /// False for one that was removed while it had items.
    pub is_deployed: bool,
    /// It has a handler, or a courier.
    pub has_worker: bool,
    /// It is not stopped for sending.
    pub is_sending: bool,
    /// It is not stopped for receiving.
    pub is_receiving: bool,
    /// How many could be taken now.
    pub ready: u64,
    /// For a time, a retry, a courier or an earlier item with the same ordering key.
    pub waiting: u64,
    /// How many have failed, and are kept.
    pub failed: u64,
    /// How many have expired, and are kept.
    pub expired: u64,
    /// Since when the oldest ready item has been available.
    #[schemars(with = "Option<Moment>")]
    pub ready_since: Option<Timestamp>,
    /// When the oldest failed or expired item was sent.
    #[schemars(with = "Option<Moment>")]
    pub failed_since: Option<Timestamp>,
}

/// The newest ready item is the quickest to find, since finished ones lie before it in the index.
const DUE: &str = "SELECT spelling, paced_until,
        (SELECT id FROM backshift_items WHERE channel = c.id AND state = 'ready'
            ORDER BY priority DESC, id DESC LIMIT 1),
        (SELECT due_at FROM backshift_items WHERE channel = c.id AND state = 'waiting' ORDER BY due_at LIMIT 1)
    FROM backshift_channels AS c WHERE receiving";

/// Two index probes for each channel, however many items there are. It takes no lock.
pub fn due(db: &mut Db) -> Result<Vec<Due>> {
    let now = now(db);
    let rows = probe(db, &format!("{DUE} AND deployed AND has_worker"), &[])?;
    Ok(rows.iter().filter_map(|row| read_due(row, now)).collect())
}

/// The channels with a delivery under way, or cut short and waiting for its lease to lapse.
pub fn under_lease(db: &mut Db) -> Result<Vec<String>> {
    let sql = "SELECT spelling FROM backshift_channels AS c WHERE receiving AND EXISTS
        (SELECT 1 FROM backshift_items WHERE channel = c.id AND lease IS NOT NULL AND state || '' = 'waiting')";
    Ok(probe(db, sql, &[])?.iter().map(|row| row[0].to_string()).collect())
}

/// Reads by index, with no write lock.
pub fn probe(db: &mut Db, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
    let ask = |db: &mut Db| Ok(db.query(sql, parameters)?);
    if !is_postgres(db) || db.in_transaction() {
        return by_index(db, ask);
    }
    db.begin_ahead()?;
    prefer_indexes(db, true);
    db.conclude(ask)
}

pub(super) fn due_on(db: &mut Db, channel: i64) -> Result<Option<Due>> {
    let rows = db.query(&format!("{DUE} AND id = $1"), &[channel.into()])?;
    Ok(rows.first().and_then(|row| read_due(row, now(db))))
}

fn read_due(row: &Row, now: i64) -> Option<Due> {
    let first = if row[2].is_null() { row[3].as_int()? } else { 0 };
    let paced_until = number(&row[1]);
    let has_work = first.max(-paced_until) <= now;
    Some(Due { channel: row[0].to_string(), at: moment(first.max(paced_until.abs())), has_work })
}

/// Every channel that is deployed or has items, by name. It reads all items.
pub fn backlog(db: &mut Db) -> Result<Vec<Backlog>> {
    let sql = format!(
        "SELECT c.id, {SHOWN_STATE}, count(*), min(coalesce(due_at, available_at, enqueued_at)), min(enqueued_at)
        FROM backshift_items JOIN backshift_channels AS c ON c.id = channel GROUP BY 1, 2"
    );
    let groups = db.query(&sql, &[now(db).into()])?;
    let sql = "SELECT id, spelling, deployed, has_worker, sending, receiving FROM backshift_channels ORDER BY id";
    let mut all = Vec::new();
    for row in db.query(sql, &[])? {
        let [is_deployed, has_worker, is_sending, is_receiving] = std::array::from_fn(|index| row[2 + index].is_true());
        let channel = row[1].to_string();
        let mut figures = Backlog { channel, is_deployed, has_worker, is_sending, is_receiving, ..Backlog::default() };
        let mut own = groups.iter().filter(|group| number(&group[0]) == number(&row[0])).peekable();
        if is_deployed || own.peek().is_some() {
            own.for_each(|group| figures.add(group));
            all.push(figures);
        }
    }
    all.sort_by_key(|figures| figures.channel.to_ascii_uppercase());
    Ok(all)
}

impl Backlog {
    fn add(&mut self, group: &Row) {
        let (state, count) = (State::read(&group[1]), number(&group[2]).unsigned_abs());
        match state {
            State::Ready => (self.ready, self.ready_since) = (count, Some(moment(number(&group[3])))),
            State::Waiting => self.waiting = count,
            State::Failed => self.failed = count,
            State::Expired => self.expired = count,
        }
        if matches!(state, State::Failed | State::Expired) {
            self.failed_since = self.failed_since.into_iter().chain([moment(number(&group[4]))]).min();
        }
    }
}
