//! Looking at a channel through its indexes, so that the time taken does not depend on how many items there are.

use backshift_db::{Db, Row};
use backshift_definitions::formats::Moment;
use backshift_exec::Result;
use backshift_value::Value;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::figures::probe;
use super::operate::{Entry, Filter, SHOWN_STATE, State, entries};
use super::registry::Stored;
use super::sql::{is_postgres, moment, now, number};

/// The condition of the second index is one that no claim implies, so that planners never choose it for one.
pub const SHELF_INDEXES: &str = "
    DROP INDEX backshift_items_waiting;
    CREATE INDEX backshift_items_waiting ON backshift_items (channel, due_at, id) WHERE state = 'waiting';
    CREATE INDEX backshift_items_aside ON backshift_items (channel, state, enqueued_at, id)
        WHERE substr(state, 1, 1) < 'r';";
/// Spelt so that the second index serves it.
pub(super) const IS_HELD: &str = "substr(state, 1, 1) < 'r' AND state = 'held'";

/// A finer [`State`], which tells why an item waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It has failed, and is kept for an operator.
    Failed,
    /// It was not taken in time.
    Expired,
    /// An attempt has failed, and the next is not due yet.
    Retrying,
    /// A courier has it.
    Delivering,
    /// For the time that its sender chose.
    Delayed,
    /// Behind an earlier item with its ordering key.
    Held,
    /// It could be taken now.
    Ready,
}

impl Phase {
    /// Every phase.
    pub const ALL: [Self; 7] =
        [Self::Failed, Self::Expired, Self::Retrying, Self::Delivering, Self::Delayed, Self::Held, Self::Ready];

    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Expired => "expired",
            Self::Retrying => "retrying",
            Self::Delivering => "delivering",
            Self::Delayed => "delayed",
            Self::Held => "held",
            Self::Ready => "ready",
        }
    }

    pub fn state(self) -> State {
        match self {
            Self::Failed => State::Failed,
            Self::Expired => State::Expired,
            Self::Ready => State::Ready,
            Self::Retrying | Self::Delivering | Self::Delayed | Self::Held => State::Waiting,
        }
    }

    pub(super) fn read(value: &Value) -> Self {
        Self::ALL.into_iter().find(|phase| value.as_str() == Some(phase.name())).unwrap_or(Self::Failed)
    }

    /// With the parameter and the table of [`SHOWN_STATE`].
    pub(super) fn sql() -> String {
        format!(
            "CASE WHEN {SHOWN_STATE} <> 'waiting' THEN {SHOWN_STATE} WHEN state = 'held' THEN 'held'
            WHEN lease IS NOT NULL THEN 'delivering' WHEN attempts > 0 THEN 'retrying' ELSE 'delayed' END"
        )
    }
}

/// The items of one stored state, which an index has in the order of `rank`.
struct Shelf {
    index: &'static str,
    condition: &'static str,
    rank: &'static str,
    phases: &'static [Phase],
}

const SHELVES: [Shelf; 5] = {
    use Phase::*;
    [
        Shelf {
            index: "aside",
            condition: "substr(state, 1, 1) < 'r' AND state = 'failed'",
            rank: "enqueued_at",
            phases: &[Failed],
        },
        Shelf {
            index: "aside",
            condition: "substr(state, 1, 1) < 'r' AND state = 'expired'",
            rank: "enqueued_at",
            phases: &[Expired],
        },
        Shelf { index: "ready", condition: "state = 'ready'", rank: "priority", phases: &[Ready, Expired] },
        Shelf {
            index: "waiting",
            condition: "state = 'waiting'",
            rank: "due_at",
            phases: &[Retrying, Delivering, Delayed, Ready, Expired],
        },
        Shelf { index: "aside", condition: IS_HELD, rank: "enqueued_at", phases: &[Held, Expired] },
    ]
};

const CHANNEL: &str = "(SELECT expires FROM backshift_channels WHERE id = $2) AS c";
/// What a phase is told from.
const TIMING: &str = "state, lease, attempts, due_at, expires_at, available_at, enqueued_at";

/// A place among a channel's items: a shelf, and the rank and the id of the last item that was looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bookmark(pub usize, pub i64, pub i64);

impl Bookmark {
    pub const START: Self = Self::start_of(0);

    const fn start_of(shelf: usize) -> Self {
        Self(shelf, i64::MIN, 0)
    }
}

impl Shelf {
    fn may_hold(&self, filter: &Filter) -> bool {
        self.phases.iter().any(|phase| {
            filter.phase.is_none_or(|wanted| wanted == *phase)
                && (filter.states.is_empty() || filter.states.contains(&phase.state()))
        })
    }

    /// The id and the rank of the next items, and whether each matches.
    fn next(&self, db: &mut Db, channel: i64, filter: &Filter, after: Bookmark, most: usize) -> Result<Vec<Row>> {
        let Self { index, condition, rank, .. } = self;
        let mut values: Row = vec![now(db).into(), channel.into(), after.1.into(), after.2.into()];
        let matches = filter.condition(&mut values);
        // SQLite does not seek by the id of a row value.
        let stretches = match is_postgres(db) {
            true => vec![format!("({rank}, id) > ($3, $4) ORDER BY {rank}, id")],
            false => vec![
                format!("{rank} = $3 AND id > $4 ORDER BY id"),
                format!("{rank} > $3 AND $4 IS NOT NULL ORDER BY {rank}, id"),
            ],
        };
        // Where one rank has most of the items, SQLite would rather read them all by id.
        let hint = if is_postgres(db) { String::new() } else { format!("INDEXED BY backshift_items_{index}") };
        let mut rows = Vec::new();
        for stretch in stretches {
            let sql = format!(
                "SELECT id, {rank}, {matches} FROM backshift_items {hint}, {CHANNEL}
                WHERE channel = $2 AND {condition} AND {stretch} LIMIT {most}"
            );
            if rows.len() < most {
                rows.extend(probe(db, &sql, &values)?);
            }
        }
        rows.truncate(most);
        Ok(rows)
    }
}

/// At most `limit` of the matching items: the kept ones first, and the others in the order in which workers take them.
/// Each item that it looks at comes off `budget`. Also gives where to go on, unless it has reached the end.
pub fn leaf_through(
    db: &mut Db,
    channel: &str,
    filter: &Filter,
    mut at: Bookmark,
    (limit, budget): (usize, &mut usize),
) -> Result<(Vec<Entry>, Option<Bookmark>)> {
    const STRETCHES: [usize; 2] = [64, 1000];
    let (channel, mut ids, mut stretch) = (Stored::named(db, channel)?.id, Vec::new(), STRETCHES[0]);
    let next = 'shelves: loop {
        let Some(shelf) = SHELVES.get(at.0) else { break None };
        let rows = if shelf.may_hold(filter) { shelf.next(db, channel, filter, at, stretch)? } else { Vec::new() };
        for row in &rows {
            if *budget == 0 || (row[2].is_true() && ids.len() == limit) {
                break 'shelves Some(at);
            }
            ids.extend(row[2].is_true().then(|| number(&row[0])));
            (at, *budget) = (Bookmark(at.0, number(&row[1]), number(&row[0])), *budget - 1);
        }
        match rows.len() < stretch {
            true => at = Bookmark::start_of(at.0 + 1),
            false => stretch = STRETCHES[1],
        }
    };
    Ok((entries(db, channel, &ids)?, next))
}

/// Reads only the shelves that can hold a match.
pub fn count(db: &mut Db, channel: &str, filter: &Filter) -> Result<u64> {
    let channel = Stored::named(db, channel)?.id;
    let mut values: Row = vec![now(db).into(), channel.into()];
    let matches = filter.condition(&mut values);
    let mut conditions = Vec::from_iter(SHELVES.iter().filter(|it| it.may_hold(filter)).map(|it| it.condition));
    if filter.id.is_some() {
        conditions = vec!["true"];
    }
    let counts = conditions.iter().map(|condition| {
        format!(" + (SELECT count(*) FROM backshift_items, {CHANNEL} WHERE channel = $2 AND {condition} AND {matches})")
    });
    match counts.collect::<String>() {
        none if none.is_empty() => Ok(0),
        counts => Ok(number(&db.value(&format!("SELECT 0{counts}"), &values)?).unsigned_abs()),
    }
}

/// A channel's switches, and its items by phase as far as they were counted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Tally {
    pub channel: String,
    /// False for one that was removed while it had items.
    pub is_deployed: bool,
    pub has_worker: bool,
    pub is_sending: bool,
    pub is_receiving: bool,
    pub failed: u64,
    pub expired: u64,
    pub retrying: u64,
    pub delivering: u64,
    pub delayed: u64,
    pub held: u64,
    pub ready: u64,
    /// The phases that may have more items than were counted.
    pub uncounted: Vec<Phase>,
    /// Since when the oldest of the ready items that were counted has been available.
    #[schemars(with = "Option<Moment>")]
    pub ready_since: Option<Timestamp>,
}

impl Tally {
    /// How many items are counted on each shelf.
    pub const MOST: u64 = 1000;

    pub fn of(&self, phase: Phase) -> u64 {
        match phase {
            Phase::Failed => self.failed,
            Phase::Expired => self.expired,
            Phase::Retrying => self.retrying,
            Phase::Delivering => self.delivering,
            Phase::Delayed => self.delayed,
            Phase::Held => self.held,
            Phase::Ready => self.ready,
        }
    }

    pub fn total(&self) -> u64 {
        Phase::ALL.into_iter().map(|phase| self.of(phase)).sum()
    }

    fn add(&mut self, phase: Phase, count: u64) {
        *match phase {
            Phase::Failed => &mut self.failed,
            Phase::Expired => &mut self.expired,
            Phase::Retrying => &mut self.retrying,
            Phase::Delivering => &mut self.delivering,
            Phase::Delayed => &mut self.delayed,
            Phase::Held => &mut self.held,
            Phase::Ready => &mut self.ready,
        } += count;
    }

    fn count(&mut self, db: &mut Db, channel: i64, Shelf { condition, rank, phases, .. }: &Shelf) -> Result<()> {
        let first =
            format!("FROM backshift_items WHERE channel = $2 AND {condition} ORDER BY {rank}, id LIMIT {}", Self::MOST);
        let sql = match phases {
            // The index has all that it takes to count these.
            [only] => format!("SELECT '{}', count(*), CAST($1 AS bigint) FROM (SELECT id {first}) AS i", only.name()),
            _ => format!(
                "SELECT {}, count(*), min(coalesce(due_at, available_at, enqueued_at))
                FROM (SELECT {TIMING} {first}) AS i, {CHANNEL} GROUP BY 1",
                Phase::sql()
            ),
        };
        let groups = probe(db, &sql, &[now(db).into(), channel.into()])?;
        let is_full = groups.iter().map(|group| number(&group[1]).unsigned_abs()).sum::<u64>() == Self::MOST;
        for group in &groups {
            let phase = Phase::read(&group[0]);
            self.add(phase, number(&group[1]).unsigned_abs());
            if is_full && !self.uncounted.contains(&phase) {
                self.uncounted.push(phase);
            }
            if phase == Phase::Ready {
                self.ready_since = self.ready_since.into_iter().chain([moment(number(&group[2]))]).min();
            }
        }
        Ok(())
    }
}

/// Of the `wanted` channels that are deployed or have items, by name.
pub fn tallies(db: &mut Db, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Tally>> {
    let firsts = SHELVES.map(|Shelf { condition, rank, .. }| {
        format!("(SELECT id FROM backshift_items WHERE channel = c.id AND {condition} ORDER BY {rank}, id LIMIT 1)")
    });
    let sql = format!(
        "SELECT id, spelling, deployed, has_worker, sending, receiving, {} FROM backshift_channels AS c",
        firsts.join(", ")
    );
    let mut all = Vec::new();
    for row in probe(db, &sql, &[])?.into_iter().filter(|row| wanted(&row[1].to_string())) {
        let [is_deployed, has_worker, is_sending, is_receiving] = std::array::from_fn(|index| row[2 + index].is_true());
        let channel = row[1].to_string();
        let mut tally = Tally { channel, is_deployed, has_worker, is_sending, is_receiving, ..Tally::default() };
        for (shelf, _) in SHELVES.iter().zip(&row[6..]).filter(|(_, first)| !first.is_null()) {
            tally.count(db, number(&row[0]), shelf)?;
        }
        all.extend((is_deployed || tally.total() > 0).then_some(tally));
    }
    all.sort_by_key(|tally| tally.channel.to_ascii_uppercase());
    Ok(all)
}
