//! Delivery outside any transaction: at least once, and in order for each key.
//!
//! A leased item waits for the end of its lease, like any delayed one, so a dead courier's item comes back by
//! itself. The lease's token is the fence: a courier that has lost it records nothing.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use backshift_db::{Db, Token};
use backshift_exec::{Kind, Result};

use super::claim::Source;
use super::crashes::ALONE;
use super::drain::Worker;
use super::settle::{self, Fate};
use super::sql::{atomically, by_index, micros, now, prefer_indexes};
use super::{Courier, Disposition, Item, Step, keys};

const RENEWALS_PER_LEASE: u32 = 4;

pub(super) fn deliver(db: &mut Db, source: &Source, worker: &mut Worker, courier: &mut dyn Courier) -> Result<Step> {
    db.begin_ahead()?;
    prefer_indexes(db, true);
    let admit = |db: &mut Db| Ok(if source.has_room_for_lease(db)? { source.allowance(db)?.min(1) } else { 0 });
    let (choice, found) = worker.claim(db, source, admit)?;
    let (Some(item), Some(details)) = (choice.items.first(), choice.details.first()) else {
        return worker.pause(db, source, choice, found);
    };
    let lease = Lease { item: item.id, token: Token::random()?, length: source.channel.lease };
    let sql = "UPDATE backshift_items SET state = 'waiting', lease = $2, due_at = $3, crashes = $4 WHERE id = $1";
    let values = [item.id, lease.token.0, now(db) + micros(lease.length), details.marks.max(ALONE) + 1];
    db.execute(sql, &values.map(Into::into))?;
    source.spend(db, 1)?;
    db.commit()?;
    worker.pace.passed((item.priority, item.id));
    worker.pace.adapt(found, 1 + choice.set_aside, Duration::ZERO);

    let disposition = match lease.renewing(db, || courier.deliver(item)) {
        Disposition::Failed(error) if error.kind == Kind::Interrupted => Disposition::Later(db.now()),
        other => other,
    };
    // A request to stop must not make a delivery that has happened happen again.
    db.clear_interrupt();
    let mut step = atomically(db, |db| {
        let step = by_index(db, |db| lease.end(db, source, item, &disposition))?;
        if step.done > 0 { courier.finish(db, item).map(|()| step) } else { Ok(step) }
    })?;
    step.setbacks.extend(choice.setbacks);
    Ok(step)
}

struct Lease {
    item: i64,
    token: Token,
    length: Duration,
}

impl Lease {
    /// Says whether the lease is still this one, and if so locks its row.
    fn renew(&self, db: &mut Db) -> Result<bool> {
        let values = [self.item, self.token.0, now(db) + micros(self.length)].map(Into::into);
        Ok(db.execute("UPDATE backshift_items SET due_at = $3 WHERE id = $1 AND lease + 0 = $2", &values)? > 0)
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

    fn end(&self, db: &mut Db, source: &Source, item: &Item, disposition: &Disposition) -> Result<Step> {
        let mut step = Step { more: true, ..Step::default() };
        keys::lock(db, source.id, &item.ordering_key)?;
        if !self.renew(db)? {
            return Ok(step);
        }
        if let Some(fate) = Fate::after(disposition, item, source.channel, now(db)) {
            step.setbacks = settle::record(db, source.channel, vec![fate])?;
        } else {
            source.remove(db, std::slice::from_ref(item))?;
            keys::release(db, source.id, &item.ordering_key)?;
            step.done = 1;
        }
        Ok(step)
    }
}
