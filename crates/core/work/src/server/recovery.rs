//! Finding the runs whose owner has died, and taking them over.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use backshift_db::{Db, Token};
use backshift_exec::{Error, Level, Result};
use jiff::{SignedDuration, Timestamp};

use crate::claim::{DEATH_NOTICED_WITHIN, Prepare, resume, seize};
use crate::queued::{self, Entry, Foreman};
use crate::store::{self, LEASE, json};
use crate::{Claim, Refusal, Run, Status, log};

/// A run that has died so often with no commit in between is failed, since it is probably what kills its owners.
const MAX_DEATHS: i64 = 10;
/// An owner that has only lost its connection is back within this time of the database being back.
const GRACE: SignedDuration = SignedDuration::from_secs(3);

/// Says whether this server takes a run.
type Accepts<'a> = &'a mut dyn FnMut(&mut Db, &Run, Option<&Entry>) -> Result<bool>;

/// One server's watch over the running runs.
pub struct Lookout {
    /// For `--until-idle`, which has no time for grace, when it began.
    hurried_since: Option<Timestamp>,
    began: Instant,
    /// When each dead owner's token was first seen so.
    missed: Mutex<HashMap<i64, Timestamp>>,
}

#[derive(Default)]
pub struct Sighting {
    /// The first that is abandoned, and from when it may be taken.
    pub orphan: Option<(Run, Timestamp)>,
    /// Some owner may have died before this server began, without that showing yet.
    pub is_undecided: bool,
}

impl Lookout {
    pub fn new(hurried_since: Option<Timestamp>) -> Self {
        Self { hurried_since, began: Instant::now(), missed: Mutex::default() }
    }

    pub fn look(&self, db: &mut Db, accepts: Accepts) -> Result<Sighting> {
        let running = "status = 'running' AND parent IS NULL
            AND NOT EXISTS (SELECT 1 FROM backshift_run_steps WHERE job = backshift_runs.id) ORDER BY id";
        let (mut sighting, mut orphans) = (Sighting::default(), Vec::new());
        for run in store::observe(db, running, &[])? {
            match run.status {
                Status::Abandoned => {
                    let entry = queued::entry(db, run.id)?;
                    // A job in the foreground looks after its own steps.
                    let is_free = entry.as_ref().is_none_or(|entry| Foreman::SERVERS.is_in_charge_of(entry));
                    if is_free && accepts(db, &run, entry.as_ref())? {
                        orphans.push(run);
                    }
                }
                Status::Running => sighting.is_undecided |= self.may_be_dead(db, run.token)?,
                _ => {}
            }
        }
        let (now, mut missed) = (db.now(), self.missed.lock().unwrap_or_else(PoisonError::into_inner));
        missed.retain(|token, _| orphans.iter().any(|run| run.token.0 == *token));
        let grace = if db.needs_leases() && self.hurried_since.is_none() { GRACE } else { SignedDuration::ZERO };
        let dated = orphans.into_iter().map(|run| {
            let since = *missed.entry(run.token.0).or_insert(now);
            (run, since.checked_add(grace).unwrap_or(since))
        });
        sighting.orphan = dated.min_by_key(|(_, at)| *at);
        Ok(sighting)
    }

    fn may_be_dead(&self, db: &mut Db, token: Token) -> Result<bool> {
        let Some(since) = self.hurried_since.filter(|_| db.needs_leases()) else { return Ok(false) };
        Ok(match store::lease(db, token)? {
            // Behind a pooler, only its next heartbeat shows an owner to be alive.
            Some(lease) if lease.is_pooled => lease.renewed_at() < since && self.began.elapsed() < LEASE.unsigned_abs(),
            Some(_) => self.began.elapsed() < DEATH_NOTICED_WITHIN,
            None => false,
        })
    }
}

/// Goes on with an abandoned run, with the definitions that it has. Nothing, if someone else was first or the run has
/// now died too often.
pub fn take_over(db: &mut Db, run: &Run, prepare: Prepare) -> Result<Option<Claim>, Refusal> {
    let token = Token::random()?;
    db.hold(token)?;
    let taken = if_still_abandoned(db, run, token, |db| {
        let count = "UPDATE backshift_runs SET deaths = deaths + 1 WHERE (id = $1 OR parent = $1) AND live";
        db.execute(count, &[run.id.into()])?;
        let fewest = "SELECT min(deaths) FROM backshift_runs WHERE (id = $1 OR parent = $1) AND live";
        if db.value(fewest, &[run.id.into()])?.as_int() >= Some(MAX_DEATHS) {
            let error = Error::fatal(format!("its owner died {MAX_DEATHS} times with no commit in between"));
            let hint = "look for what kills the process, such as a lack of memory, and then restart the run";
            return fail(db, run, &error.with_hint(hint)).map(|()| None);
        }
        log::remark(db, run.id, Level::Warning, "its owner was gone, so a server took it over".into())?;
        Ok(Some(resume(db, run, token, run.deployment, prepare)?.supervised(db)?))
    });
    taken.map(Option::flatten)
}

/// Fails an abandoned run that no server can go on with. An operator can still restart it.
pub fn give_up(db: &mut Db, run: &Run, error: &Error) -> Result<(), Refusal> {
    if_still_abandoned(db, run, Token::random()?, |db| fail(db, run, error)).map(drop)
}

fn if_still_abandoned<T>(
    db: &mut Db,
    run: &Run,
    token: Token,
    then: impl FnOnce(&mut Db) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    let seized = seize(db, run, token, |db| {
        // Its owner may have come back and recorded a failure, which is not a server's to undo.
        if store::select(db, "id = $1 AND status = 'running'", &[run.id.into()])?.is_empty() {
            return Err(Refusal::Overtaken);
        }
        then(db)
    });
    if let Err(Refusal::Overtaken) = seized { Ok(None) } else { seized }
}

fn fail(db: &mut Db, run: &Run, error: &Error) -> Result<(), Refusal> {
    let fail = "UPDATE backshift_runs SET status = 'failed', error = $2, ended_at = $3, deaths = 0
        WHERE (id = $1 OR parent = $1) AND status = 'running'";
    db.execute(fail, &[run.id.into(), json(&**error)?, db.utc_now().into()])?;
    log::remark(db, run.id, Level::Error, error.to_string())?;
    Ok(queued::record(db, run.id, Status::Failed, false)?)
}
