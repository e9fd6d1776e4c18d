//! A worker thread: it takes turns at the posts of its lane, on one connection that it opens when it first needs it.

use std::collections::hash_map::{Entry, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use backshift_db::Db;
use backshift_exec::{Error, Kind, Result};

use super::board::Found;
use super::hub::{Hub, contained, instant, wait};
use super::roster::{Post, Roster};
use super::{ClaimedRun, Lane, Note, Worker};
use crate::items::{Channel, Drain, Step, Team};
use crate::store;

/// Then a thread leaves, with its connection. The last one for queues stays, so that the next message finds it ready.
const LONGEST_IDLENESS: Duration = Duration::from_secs(60);
/// A batch of this size calls for more threads without waiting to see the next.
const PLENTY: usize = 100;
/// How soon `--until-idle` asks again about work that someone else has.
const ASK_AGAIN: Duration = Duration::from_millis(20);

enum Next {
    Turn(usize),
    NewDeployment,
    Leave,
}

pub(super) fn work(hub: &Arc<Hub>, lane: Lane) {
    loop {
        let roster = hub.state().roster.clone();
        let mut desk = Desk { hub, roster: &roster, open: HashMap::new(), db: None };
        loop {
            match next(hub, lane, &roster) {
                Next::Turn(post) => finish(hub, lane, &roster, post, desk.turn(post)),
                Next::NewDeployment => break,
                Next::Leave => return hub.expose(None),
            }
        }
    }
}

fn next(hub: &Arc<Hub>, lane: Lane, roster: &Arc<Roster>) -> Next {
    let (mut state, idle_since) = (hub.state(), Instant::now());
    loop {
        if !state.is_closing && !Arc::ptr_eq(&state.roster, roster) {
            return Next::NewDeployment;
        }
        if !state.is_closing
            && state.doubts == 0
            && let Some(post) = state.board.take(lane, Instant::now())
        {
            state.crew(lane).busy += 1;
            state.movements += 1;
            hub.summon(&mut state, lane);
            return Next::Turn(post);
        }
        let is_spare = lane != Lane::Queues || state.crew(lane).threads > 1;
        if state.is_closing || (is_spare && idle_since.elapsed() >= LONGEST_IDLENESS) {
            state.crew(lane).threads -= 1;
            hub.dispatcher.notify_one();
            return Next::Leave;
        }
        state = wait(&hub.lanes[lane as usize], state, LONGEST_IDLENESS);
    }
}

fn finish(hub: &Hub, lane: Lane, roster: &Arc<Roster>, post: usize, found: Found) {
    let (mut state, now) = (hub.state(), Instant::now());
    state.crew(lane).busy -= 1;
    state.movements += 1;
    if Arc::ptr_eq(&state.roster, roster) {
        state.board.finish(post, found, now);
    }
    if matches!(found, Found::Some | Found::Plenty) {
        state.has_progressed = true;
        hub.stir(&mut state);
        if lane == Lane::Runs {
            hub.hurry(&mut state, now, true);
        }
    }
    if let Some(end) = state.board.end_of_next_rest(now) {
        hub.hurry(&mut state, end, false);
    }
    if hub.config.until_idle && !state.is_at_work() {
        let at = if state.has_progressed { now } else { now + ASK_AGAIN };
        hub.hurry(&mut state, at, true);
    }
}

/// What one thread has open under one deployment.
struct Desk<'a> {
    hub: &'a Arc<Hub>,
    roster: &'a Arc<Roster>,
    /// By post. They are dropped before the connection that they were prepared on.
    open: HashMap<usize, (Worker<'a>, Drain)>,
    db: Option<Db>,
}

impl<'a> Desk<'a> {
    fn turn(&mut self, index: usize) -> Found {
        let (hub, post) = (self.hub, &self.roster.posts[index]);
        let outcome = contained(|| match post {
            Post::Channel { channel, service, lane, team } => self.step(index, channel, *service, *lane, team),
            Post::Runs { source } => self.run(index, *source),
        });
        match outcome {
            Ok(found) => {
                hub.absolve(post.subject());
                found
            }
            Err(error) => {
                // Closing the connection is the one sure way to end whatever the failure left on it.
                _ = catch_unwind(AssertUnwindSafe(|| self.open.clear()));
                self.db = None;
                hub.complain(post.subject(), &error);
                Found::Trouble
            }
        }
    }

    fn step(&mut self, index: usize, channel: &Channel, service: usize, lane: Lane, team: &Team) -> Result<Found> {
        let (hub, generation) = (self.hub, &self.roster.generation);
        let db = match &mut self.db {
            Some(db) => db,
            None => self.db.insert(hub.connect(generation)?),
        };
        if lane == Lane::Outbox {
            // Interrupting the record of a delivery would make it happen again.
            hub.expose(None);
        }
        let (worker, drain) = match self.open.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let worker = generation.services.services[service].open(db, &channel.name)?;
                entry.insert((worker, Drain::among_others(channel.clone(), team.clone())))
            }
        };
        let started = Instant::now();
        let Step { done, setbacks, more, next_due, is_crowded, .. } = match worker {
            Worker::Consumer(consumer) => drain.step(db, consumer.as_mut(), &hub.config.stop)?,
            Worker::Courier(courier) => drain.deliver(db, courier.as_mut(), &hub.config.stop)?,
        };
        if done > 0 {
            let (items, seconds) = (done as u64, started.elapsed().as_secs_f64());
            hub.tell(Note::Handled { channel: channel.name.clone(), items, seconds });
        }
        for setback in setbacks {
            let (item, error, kept) = (setback.id, setback.error, setback.is_parked);
            hub.tell(Note::ItemFailed { channel: channel.name.clone(), item, error, kept });
        }
        if let Some(at) = next_due {
            hub.hurry(&mut hub.state(), instant(db, at), false);
        }
        Ok(match more {
            true if done >= PLENTY => Found::Plenty,
            true => Found::Some,
            false if is_crowded => Found::Crowded(started.elapsed()),
            false => Found::Nothing,
        })
    }

    /// A run leaves settings and locks on its connection, so each gets a new one.
    fn run(&mut self, index: usize, source: usize) -> Result<Found> {
        let (hub, generation) = (self.hub, &self.roster.generation);
        let mut db = hub.connect(generation)?;
        let claimed = generation.services.run_sources[source].claim(&mut db, &hub.config.presence.only)?;
        // From here the run watches for a stop by itself, and knows which statements must not be interrupted.
        hub.expose(None);
        let Some(ClaimedRun { claim, execute }) = claimed else { return Ok(Found::Nothing) };
        let mut state = hub.state();
        if Arc::ptr_eq(&state.roster, self.roster) {
            state.board.wake(index);
            hub.summon(&mut state, Lane::Runs);
        }
        drop(state);
        let (run, name) = (claim.run, claim.request.name.clone());
        hub.tell(Note::RunStarted { run, name: name.clone() });
        let about_run = |mut error: Error| {
            error.message = format!("run {run} of {name}: {}", error.message);
            error
        };
        match contained(|| execute(&mut db, claim)) {
            Err(error) if error.kind != Kind::Lost => return Err(about_run(error)),
            // Whoever cancelled it, or took it, has recorded that.
            Err(_) => db = hub.connect(generation)?,
            Ok(()) => {}
        }
        for stored in store::select(&mut db, "id = $1", &[run.into()])? {
            hub.tell(Note::RunEnded {
                run,
                name: name.clone(),
                status: stored.status,
                error: stored.error.map(Box::new),
            });
        }
        Ok(Found::Some)
    }
}
