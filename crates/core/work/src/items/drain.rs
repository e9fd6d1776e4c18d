//! One thread's work on one channel.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backshift_db::Db;
use backshift_exec::{Kind, Result};
use jiff::Timestamp;

use super::busy_keys::BusyKeys;
use super::claim::{Choice, FRONT, Search, Source};
use super::crashes::{self, ALONE, Trial};
use super::pace::{LARGEST_BATCH, Pace};
use super::registry::Stored;
use super::seats::Seat;
use super::sql::{is_postgres, micros, moment, now, prefer_indexes};
use super::{Channel, Consumer, Courier, Setback, Team, figures, lease, turn};

/// When to ask again for ready items that someone else has.
const ASK_AGAIN: Duration = Duration::from_millis(100);
/// How many searches of one step may find neither work nor more keys to pass over.
const FRUITLESS_SEARCHES: usize = 16;

/// What one step did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Step {
    pub done: usize,
    pub setbacks: Vec<Setback>,
    /// Another step is worth taking at once.
    pub more: bool,
    /// Otherwise, when one is, unless something new is sent.
    pub next_due: Option<Timestamp>,
    /// There are ready items that this step could not take: a limit applies, another worker has them, or a crash
    /// has just left them. The channel is not idle.
    pub is_pending: bool,
    /// All that it found must wait for an item of its ordering key that this worker cannot take.
    pub is_crowded: bool,
}

/// Keep it for as long as the thread serves the channel. A new one takes its first items with extra care.
pub struct Drain {
    channel: Channel,
    id: Option<i64>,
    worker: Worker,
}

/// What a worker has learnt since it started, or last lost its connection.
pub(super) struct Worker {
    pub pace: Pace,
    born: Instant,
    has_caught_up: bool,
    /// Still set after a panic.
    is_stepping: bool,
    trial: Option<Trial>,
}

impl Drain {
    pub fn new(channel: Channel) -> Self {
        Self::among_others(channel, Team::default())
    }

    /// For one of several threads, which all have the same `team`.
    pub fn among_others(channel: Channel, team: Team) -> Self {
        Self { channel, id: None, worker: Worker::new(team) }
    }

    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    /// Handles one batch in a transaction of its own. An error is never an item's: the connection is lost, a
    /// statement was interrupted, or the engine's tables cannot be written.
    pub fn step(&mut self, db: &mut Db, consumer: &mut dyn Consumer, stop: &AtomicBool) -> Result<Step> {
        self.guarded(db, stop, |db, source, worker| turn::take(db, source, worker, consumer, stop))
    }

    /// Delivers one item under a lease.
    pub fn deliver(&mut self, db: &mut Db, courier: &mut dyn Courier, stop: &AtomicBool) -> Result<Step> {
        self.guarded(db, stop, |db, source, worker| lease::deliver(db, source, worker, courier, stop))
    }

    fn guarded(
        &mut self,
        db: &mut Db,
        stop: &AtomicBool,
        work: impl FnOnce(&mut Db, &Source, &mut Worker) -> Result<Step>,
    ) -> Result<Step> {
        if stop.load(Ordering::Relaxed) {
            return Ok(Step::default());
        }
        let Some(_seat) = Seat::take(db, &self.channel) else {
            return Ok(Step {
                next_due: Some(moment(now(db) + micros(ASK_AGAIN))),
                is_pending: true,
                ..Step::default()
            });
        };
        if self.worker.is_stepping {
            self.worker = Worker::new(self.worker.pace.team.clone());
            db.rollback()?;
        }
        let id = self.id.map_or_else(|| Stored::named(db, &self.channel.name).map(|stored| stored.id), Ok)?;
        (self.id, self.worker.is_stepping) = (Some(id), true);
        let takes_turns = is_postgres(db) && self.worker.pace.team.shared().deadlocks.call_for_turns(Instant::now());
        let in_turns = takes_turns.then(|| Channel { concurrency: Some(1), ..self.channel.clone() });
        let outcome = work(db, &Source { id, channel: in_turns.as_ref().unwrap_or(&self.channel) }, &mut self.worker);
        self.worker.trial = None;
        if outcome.is_err() {
            // The first error is the one to report.
            _ = db.rollback();
        }
        // A lost connection may be an item's doing, so it is a crash like any other.
        self.worker.is_stepping = outcome.as_ref().is_err_and(|error| error.kind == Kind::Disconnected);
        match outcome {
            Err(error) if error.kind == Kind::Conflict => {
                self.worker.pace.team.shared().deadlocks.add(Instant::now());
                std::thread::sleep(Duration::from_micros(fastrand::u64(..20_000)));
                Ok(Step { more: true, ..Step::default() })
            }
            outcome => outcome,
        }
    }
}

impl Worker {
    fn new(team: Team) -> Self {
        Self { pace: Pace::new(team), born: Instant::now(), has_caught_up: false, is_stepping: false, trial: None }
    }

    /// Whether an item that killed this worker's forerunner may still be ahead.
    pub fn is_new(&self, channel: &Channel) -> bool {
        // Where batches are small, so is the number of items that were under way.
        let near_the_front = channel.batch.map_or(usize::MAX, |batch| batch.saturating_mul(32));
        !self.has_caught_up && self.pace.seen < near_the_front.min(LARGEST_BATCH / 2)
    }

    /// Chooses a batch, and also says how many it found. `admit` says how many may start, and is
    /// asked in each transaction, since promotions are committed for other workers to share.
    pub fn claim(
        &mut self,
        db: &mut Db,
        source: &Source,
        admit: impl Fn(&mut Db) -> Result<usize>,
    ) -> Result<(Choice, usize)> {
        let (mut after, mut busy) = (self.pace.start(), BusyKeys::default());
        let (mut most_marks, mut yields_to_waiting) = (crashes::most_marks(self.born.elapsed()), after == FRONT);
        let (mut allowed, mut searches) = (admit(db)?, 0);
        while allowed > 0 && searches < FRUITLESS_SEARCHES + 2 * busy.keys().len() {
            searches += 1;
            let wanted = self.pace.wanted().min(source.channel.batch.unwrap_or(usize::MAX));
            let (survey, started) = (busy.survey(wanted), Instant::now());
            let (limit, most) = survey.map_or((wanted, allowed), |limit| (limit, 0));
            let search =
                Search { after, limit, most_marks, yields_to_waiting, busy_keys: busy.keys(), correlation_id: None };
            let found = source.search(db, &search)?;
            if after == FRONT && is_postgres(db) && (yields_to_waiting || self.pace.rest().is_none()) {
                self.pace.searched_from_front(started.elapsed(), found.len());
            }
            let count = found.len();
            if count == 0 {
                if !std::mem::take(&mut yields_to_waiting) {
                    break;
                }
                if source.promote(db)? == 0 {
                    continue;
                }
            } else {
                let mut choice = source.choose(db, found, most)?;
                (self.pace.most_useful, self.pace.is_scattered) = (choice.most_useful, choice.is_scattered);
                if choice.details.first().is_some_and(|details| details.marks > ALONE) {
                    self.trial = Trial::begin();
                    if self.trial.is_none() {
                        (choice.items, choice.details, most_marks) = (Vec::new(), Vec::new(), ALONE);
                    }
                }
                let skipped = choice.missed.filter(|missed| *missed <= after).map(|(priority, id)| (priority, id - 1));
                if let Some(position) = skipped.or(choice.items.last().map(|last| (last.priority, last.id))) {
                    self.pace.passed(position);
                }
                if !choice.items.is_empty() || choice.set_aside > 0 {
                    return Ok((choice, count));
                }
                match skipped {
                    Some(position) => after = position,
                    None => busy.add(choice.busy_keys),
                }
            }
            db.commit_and_begin()??;
            prefer_indexes(db, true);
            allowed = admit(db)?;
        }
        Ok((Choice { busy_keys: busy.keys().to_vec(), ..Choice::default() }, 0))
    }

    /// Ends the transaction of a claim that chose nothing.
    pub fn pause(&mut self, db: &mut Db, source: &Source, choice: Choice, found: usize) -> Result<Step> {
        let mut step = Step { more: choice.set_aside > 0, setbacks: choice.setbacks, ..Step::default() };
        step.is_crowded = !choice.busy_keys.is_empty();
        let soon = |db: &Db, wait| moment(now(db) + micros(wait));
        if step.more {
            self.pace.adapt(found, choice.set_aside, Duration::ZERO);
        } else if let Some(rest) = self.pace.left_unseen() {
            (step.next_due, step.is_pending) = (Some(soon(db, rest)), true);
        } else {
            let due = figures::due_on(db, source.id)?;
            step.is_pending = due.as_ref().is_some_and(|due| due.has_work);
            step.next_due = due.map(|due| if due.at > db.now() { due.at } else { soon(db, ASK_AGAIN) });
            self.has_caught_up |= !step.is_pending;
        }
        db.commit()?;
        Ok(step)
    }
}
