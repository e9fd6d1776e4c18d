//! How far each schedule has got, and the history of its slots.

use backshift_db::{Db, Row};
use backshift_exec::Result;
use backshift_value::{FieldType, Value};
use backshift_work::queued;
use backshift_work::{moment, timestamp};
use jiff::Timestamp;

use super::rule::Rule;
use super::timing::{Days, Slot, Times, business_day_from};
use super::{Schedule, SlotReport};
use crate::Scheduler;
use crate::calendar::BusinessDays;

/// `revision` rises with each change of a row, so that of several servers that read it, one acts on it.
pub const TABLES: &str = "
    CREATE TABLE backshift_schedules (
        name text PRIMARY KEY,
        revision bigint NOT NULL DEFAULT 0,
        deployment bigint NOT NULL DEFAULT 0,
        rule text NOT NULL,
        passed timestamp NOT NULL,
        covers date,
        look_at timestamp,
        paused boolean NOT NULL DEFAULT false,
        blocked text,
        announced_at timestamp
    );
    CREATE TABLE backshift_slots (
        schedule text NOT NULL,
        slot timestamp NOT NULL,
        last_slot timestamp NOT NULL,
        slots bigint NOT NULL,
        run bigint,
        skipped text,
        PRIMARY KEY (schedule, slot)
    );
    CREATE INDEX backshift_slots_by_age ON backshift_slots (last_slot);";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct State {
    pub name: String,
    revision: i64,
    /// The newest. A server that has older definitions leaves it alone.
    pub deployment: i64,
    /// What its times were when it was deployed.
    rule: String,
    /// Every slot up to here has been dealt with. It goes back only to a slot that a day off moved behind it.
    pub passed: Slot,
    /// When a server has to look at it next. Missing when it is paused or has ended.
    pub look_at: Option<Timestamp>,
    pub paused: bool,
    /// Why its last slot did not start, or its next cannot be found.
    pub blocked: Option<String>,
    pub announced_at: Option<Timestamp>,
}

fn read(row: &Row) -> State {
    let covers = if let Ok(Value::Date(day)) = FieldType::Date.fit(row[4].clone()) { Some(day) } else { None };
    State {
        name: row[0].to_string(),
        revision: row[1].as_int().unwrap_or_default(),
        deployment: row[9].as_int().unwrap_or_default(),
        rule: row[2].to_string(),
        passed: Slot { at: timestamp(&row[3]).unwrap_or(Timestamp::MAX), covers },
        look_at: timestamp(&row[5]),
        paused: row[6].is_true(),
        blocked: row[7].as_str().map(str::to_owned),
        announced_at: timestamp(&row[8]),
    }
}

pub(super) fn states(db: &mut Db) -> Result<Vec<State>> {
    let sql = "SELECT name, revision, rule, passed, covers, look_at, paused, blocked, announced_at, deployment
        FROM backshift_schedules ORDER BY name";
    Ok(db.query(sql, &[])?.iter().map(read).collect())
}

/// Whether the row was still as it was read. Then no one else can change it until the transaction ends.
pub(super) fn lock(db: &mut Db, state: &State) -> Result<bool> {
    let sql = "UPDATE backshift_schedules SET revision = revision + 1 WHERE name = $1 AND revision = $2";
    Ok(db.execute(sql, &[state.name.as_str().into(), state.revision.into()])? == 1)
}

pub(super) fn lock_all(db: &mut Db) -> Result<Vec<State>> {
    db.execute("UPDATE backshift_schedules SET revision = revision + 1", &[])?;
    states(db)
}

pub(super) fn save(db: &mut Db, state: &State) -> Result<()> {
    let sql = "UPDATE backshift_schedules SET rule = $2, passed = $3, covers = $4, look_at = $5, paused = $6,
        blocked = $7, announced_at = $8 WHERE name = $1";
    let row = [
        state.name.as_str().into(),
        state.rule.as_str().into(),
        moment(state.passed.at),
        state.passed.covers.into(),
        state.look_at.map(moment).into(),
        state.paused.into(),
        state.blocked.as_deref().into(),
        state.announced_at.map(moment).into(),
    ];
    Ok(db.execute(sql, &row).map(drop)?)
}

/// Whether the slot had no row yet.
pub(super) fn insert_slot(db: &mut Db, schedule: &str, slot: &SlotReport) -> Result<bool> {
    let sql = "INSERT INTO backshift_slots (schedule, slot, last_slot, slots, skipped) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT DO NOTHING";
    let row = [schedule.into(), moment(slot.at), moment(slot.until), slot.slots.into(), slot.skipped.as_deref().into()];
    Ok(db.execute(sql, &row)? == 1)
}

pub(super) fn set_run(db: &mut Db, schedule: &str, slot: Timestamp, run: i64) -> Result<()> {
    let sql = "UPDATE backshift_slots SET run = $3 WHERE schedule = $1 AND slot = $2";
    Ok(db.execute(sql, &[schedule.into(), moment(slot), run.into()]).map(drop)?)
}

/// Newest first.
pub(super) fn slots(db: &mut Db, schedule: &str, limit: u32) -> Result<Vec<SlotReport>> {
    let sql = "SELECT slot, last_slot, slots, run, skipped FROM backshift_slots WHERE schedule = $1
        ORDER BY slot DESC LIMIT $2";
    let rows = db.query(sql, &[schedule.into(), limit.into()])?;
    let slots = rows.iter().map(|row| SlotReport {
        at: timestamp(&row[0]).unwrap_or_default(),
        until: timestamp(&row[1]).unwrap_or_default(),
        slots: row[2].as_int().unwrap_or_default(),
        run: row[3].as_int(),
        skipped: row[4].as_str().map(str::to_owned),
    });
    Ok(slots.collect())
}

/// Removes a daemon's ended polls, but for its latest failure.
pub(super) fn forget_polls(db: &mut Db, daemon: &str) -> Result<()> {
    let mut keeps_failure = false;
    for slot in slots(db, daemon, 100)? {
        let run = slot.run.map(|run| backshift_work::load(db, run)).transpose()?.flatten();
        let is_kept = match &run {
            Some(run) if run.ended_at.is_none() => true,
            Some(run) if run.error.is_some() => !std::mem::replace(&mut keeps_failure, true),
            _ => false,
        };
        if !is_kept {
            run.map_or(Ok(()), |run| queued::forget(db, run.id))?;
            db.execute(
                "DELETE FROM backshift_slots WHERE schedule = $1 AND slot = $2",
                &[daemon.into(), moment(slot.at)],
            )?;
        }
    }
    Ok(())
}

impl Schedule {
    /// Makes it start from `now`. The slots that were due under its `old` times are recorded as skipped.
    fn reset(
        &self,
        db: &mut Db,
        scheduler: &Scheduler,
        state: &mut State,
        old: Option<Rule>,
        now: Timestamp,
    ) -> Result<()> {
        let (mut at, mut covers) = (now.max(state.passed.at), None);
        if let Some((old, timing)) = old.and_then(|old| old.timing().map(|timing| (old, timing))) {
            let kept = scheduler.calendars.values().find(|calendar| Some(calendar.name.key()) == old.calendar);
            let calendar = old.calendar.as_ref().and(kept.or(self.calendar.as_ref()));
            let days = BusinessDays::as_far_as_known(db, calendar.map(|calendar| &**calendar))?;
            self.skip_due(db, state, timing.slots(state.passed, &days), now, "its times were changed")?;
            // Days off that lie just ahead may have had their run, which the new times must not make up for.
            if self.timing.days == Days::Previous {
                let reopens = timing.day_of(at).tomorrow().ok().and_then(|day| business_day_from(day, 1, &days));
                covers = state.passed.covers.min(reopens.and_then(|day| day.yesterday().ok()));
                if timing.days == Days::Previous {
                    at = self.timing.resumed(state.passed, at).at;
                }
            }
        }
        (state.passed, state.blocked) = (Slot { at, covers }, None);
        Ok(())
    }

    /// Where it starts from when it is new. A daemon is polled at once.
    fn outset(&self, now: Timestamp) -> Timestamp {
        match self.timing.times {
            Times::Every(every) if self.is_daemon => now.checked_sub(every.to_signed()).unwrap_or(now),
            Times::Every(_) | Times::Cron(_) => now,
        }
    }
}

/// In the deployment's transaction. A schedule that is new, or has new times, starts from now.
pub fn deploy(db: &mut Db, scheduler: &Scheduler, version: i64) -> Result<()> {
    let (now, known) = (db.now(), lock_all(db)?);
    for state in known.iter().filter(|state| scheduler.schedule(&state.name).is_none()) {
        db.execute("DELETE FROM backshift_schedules WHERE name = $1", &[state.name.as_str().into()])?;
    }
    for schedule in scheduler.schedules() {
        let rule = Rule::of(schedule);
        let Some(mut state) = known.iter().find(|state| schedule.name.is(&state.name)).cloned() else {
            let sql = "INSERT INTO backshift_schedules (name, rule, passed, look_at) VALUES ($1, $2, $3, $3)";
            db.execute(sql, &[schedule.name.key().into(), rule.text().into(), moment(schedule.outset(now))])?;
            continue;
        };
        let old = Rule::read(&std::mem::replace(&mut state.rule, rule.text()));
        if !old.as_ref().is_some_and(|old| old.has_times_of(&rule)) {
            schedule.reset(db, scheduler, &mut state, old, now)?;
        }
        // Its calendar may have changed.
        state.look_at = (!state.paused).then(|| state.look_at.map_or(now, |at| at.min(now)));
        save(db, &state)?;
    }
    db.execute("UPDATE backshift_schedules SET deployment = $1", &[version.into()])?;
    queued::update_policies(db, &|name| scheduler.target(name).map(|target| target.base_policy()))
}

/// Removes up to `limit` slots from before this time, and the steps of jobs that are gone. Gives how many rows.
pub fn purge(db: &mut Db, before: Timestamp, limit: u32) -> Result<u64> {
    let sql = "DELETE FROM backshift_slots WHERE (schedule, slot) IN
        (SELECT schedule, slot FROM backshift_slots WHERE last_slot < $1 LIMIT $2)";
    Ok(db.execute(sql, &[moment(before), limit.into()])? + queued::steps::purge(db, limit)?)
}
