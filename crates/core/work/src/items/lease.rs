//! Delivery outside any transaction: at least once, and in order for each key.
//!
//! A leased item waits for the end of its lease, like any delayed one, so a dead courier's item comes back by
//! itself. The lease's token is the fence: a courier that has lost it records nothing.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use backshift_db::{Db, Token};
use backshift_exec::{Kind, Result};

use super::claim::Source;
use super::crashes::ALONE;
use super::drain::Worker;
use super::settle::{self, Fate};
use super::sql::{atomically, by_index, id_among, micros, now, number, prefer_indexes};
use super::{Courier, Disposition, Item, Round, Setback, Step, keys};

const RENEWALS_PER_LEASE: u32 = 4;
const OUTLASTED: &str = "a delivery outlasted its lease, which could not be renewed, and so is made again";
const BETWEEN_RECORDINGS: Duration = Duration::from_millis(250);

pub(super) fn deliver(
    db: &mut Db,
    source: &Source,
    worker: &mut Worker,
    courier: &mut dyn Courier,
    stop: &AtomicBool,
) -> Result<Step> {
    db.begin_ahead()?;
    prefer_indexes(db, true);
    let most = courier.capacity();
    let admit = |db: &mut Db| Ok(if source.has_room_for_lease(db)? { source.allowance(db)?.min(most) } else { 0 });
    let (choice, found) = worker.claim(db, source, admit)?;
    let items = &choice.items[..];
    if items.is_empty() {
        return worker.pause(db, source, choice, found);
    }
    let ids = items.iter().map(|item| item.id).collect();
    let lease = Lease { ids, token: Token::random()?, length: source.channel.lease };
    let (among, ids) = id_among(db, lease.ids.iter().copied());
    let sql = format!(
        "UPDATE backshift_items SET state = 'waiting', lease = $2, due_at = $3,
            crashes = CASE WHEN crashes > $4 THEN crashes ELSE $4 END + 1 WHERE {among}"
    );
    let fewest_marks = if most == 1 { ALONE } else { 0 };
    db.execute(&sql, &[ids, lease.token.0.into(), (now(db) + micros(lease.length)).into(), fewest_marks.into()])?;
    source.spend(db, items.len())?;
    db.commit()?;
    worker.pace.adapt(found, items.len() + choice.set_aside, Duration::ZERO);

    let mut round = lease.renewing(db, || courier.deliver_all(items));
    round.answers.resize(items.len(), None);
    for answer in round.answers.iter_mut().flatten() {
        if matches!(answer, Disposition::Failed(error) if error.kind == Kind::Interrupted) {
            *answer = Disposition::Later(db.now());
        }
    }
    // A request to stop must not make a delivery that has happened happen again.
    db.clear_interrupt();
    let (done, mut setbacks) = lease.record(db, stop, |db| {
        let (done, setbacks) = by_index(db, |db| lease.end(db, source, items, &round))?;
        done.iter().try_for_each(|item| courier.finish(db, item))?;
        Ok((done.len(), setbacks))
    })?;
    setbacks.extend(choice.setbacks);
    Ok(Step { done, setbacks, more: true, ..Step::default() })
}

struct Lease {
    ids: Vec<i64>,
    token: Token,
    length: Duration,
}

impl Lease {
    /// Gives the items that are still under it, and locks their rows.
    fn renew(&self, db: &mut Db) -> Result<HashSet<i64>> {
        let (among, ids) = id_among(db, self.ids.iter().copied());
        let sql = format!("UPDATE backshift_items SET due_at = $3 WHERE {among} AND lease + 0 = $2 RETURNING id");
        let rows = db.query(&sql, &[ids, self.token.0.into(), (now(db) + micros(self.length)).into()])?;
        Ok(rows.iter().map(|row| number(&row[0])).collect())
    }

    /// Only a slow delivery costs a second connection.
    fn renewing<T>(&self, db: &Db, work: impl FnOnce() -> T) -> T {
        let (address, settings) = (db.address(), db.settings());
        std::thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(self.length / RENEWALS_PER_LEASE) == Err(RecvTimeoutError::Timeout) {
                    // The next renewal may fare better. If none does, the item is delivered again.
                    _ = Db::open(address, settings).map(|mut db| db.transaction(|db| self.renew(db)));
                }
            });
            work()
        })
    }

    /// The delivery has happened, so it is worth waiting a lease's time for the database. Otherwise the delivery is
    /// made again, and counts as its worker's death.
    fn record<T>(&self, db: &mut Db, stop: &AtomicBool, mut write: impl FnMut(&mut Db) -> Result<T>) -> Result<T> {
        let (started, mut outcome) = (Instant::now(), atomically(db, &mut write));
        while outcome.as_ref().is_err_and(|error| !error.is_inherent())
            && started.elapsed() < self.length
            && !stop.load(Ordering::Relaxed)
        {
            std::thread::sleep(BETWEEN_RECORDINGS);
            outcome = db.another().map_err(Into::into).and_then(|mut fresh| fresh.transaction(&mut write));
        }
        outcome
    }

    /// This worker lives, so the items that another has taken from it have killed nobody. They lose an attempt instead,
    /// and with none left they keep the mark, so that a delivery which always outlasts its lease is parked in the end.
    fn acquit(&self, db: &mut Db, held: &HashSet<i64>, retries: u32) -> Result<()> {
        if held.len() < self.ids.len() {
            let (among, ids) = id_among(db, self.ids.iter().copied().filter(|id| !held.contains(id)));
            let sql = format!(
                "UPDATE backshift_items SET crashes = crashes - 1, attempts = coalesce(attempts, 0) + 1, error = $3
                WHERE {among} AND crashes > 1 AND coalesce(attempts, 0) < $2"
            );
            db.execute(&sql, &[ids, retries.into(), OUTLASTED.into()])?;
        }
        Ok(())
    }

    /// Gives the items that are done, and what became of the others.
    fn end(&self, db: &mut Db, source: &Source, items: &[Item], round: &Round) -> Result<(Vec<Item>, Vec<Setback>)> {
        keys::lock(db, source.id, items.iter().flat_map(|item| &item.ordering_key))?;
        let (held, mut done, mut fates) = (self.renew(db)?, Vec::new(), Vec::new());
        self.acquit(db, &held, source.channel.retries)?;
        let mut outage = round.outage.as_ref().map(|(error, _)| error);
        for (item, answer) in items.iter().zip(&round.answers).filter(|(item, _)| held.contains(&item.id)) {
            match answer {
                Some(Disposition::Done) => done.push(item.clone()),
                Some(answer) => fates.extend(Fate::after(answer, item, source.channel, now(db))),
                None => fates.push(Fate::untried(item, outage.take())),
            }
        }
        source.remove(db, &done)?;
        keys::release(db, source.id, done.iter().flat_map(|item| &item.ordering_key))?;
        round.outage.iter().try_for_each(|(_, pause)| source.pause(db, *pause))?;
        Ok((done, settle::record(db, source.channel, fates)?))
    }
}
