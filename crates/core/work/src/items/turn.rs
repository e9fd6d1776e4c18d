//! One batch: claiming it, handing it to the consumer, and committing or taking it back.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backshift_db::Db;
use backshift_exec::{Error, Kind, Result};

use super::claim::{Choice, Source};
use super::crashes::Marks;
use super::drain::Worker;
use super::pace::LARGEST_BATCH;
use super::send::{is_alarm, on_behalf_of};
use super::settle::{self, Fate};
use super::sql::{STATE, atomically, by_index, now, prefer_indexes, skip_locked};
use super::{BATCH_TIME, Channel, Consumer, Disposition, Item, Setback, Step, keys};

pub(super) fn take(
    db: &mut Db,
    source: &Source,
    worker: &mut Worker,
    consumer: &mut dyn Consumer,
    stop: &AtomicBool,
) -> Result<Step> {
    db.begin_ahead()?;
    prefer_indexes(db, true);
    let admit = |db: &mut Db| if source.take_place(db)? { source.allowance(db) } else { Ok(0) };
    let (mut choice, found) = worker.claim(db, source, admit)?;
    if choice.items.is_empty() {
        return worker.pause(db, source, choice, found);
    }
    // A rate's allowance is spent in the marks' transaction, so that no handler runs with the channel's row locked.
    let is_suspicious = worker.is_new(source.channel) && !source.channel.is_blameless;
    let is_careful =
        is_suspicious || source.channel.rate.is_some() || choice.details.iter().any(|details| details.marks > 0);
    let (mut marks, mut step, set_aside) = (None, Step { more: true, ..Step::default() }, choice.set_aside);
    if is_careful {
        source.spend(db, choice.items.len())?;
        let set = marks.insert(Marks::set(db, choice.items.iter().map(|item| item.id).collect())?);
        step.setbacks = std::mem::take(&mut choice).setbacks;
        db.commit_and_begin()??;
        prefer_indexes(db, true);
        if source.take_place(db)? {
            let marked = source.marked(db, set)?;
            choice = source.choose(db, marked, usize::MAX)?;
        }
    }
    source.remove(db, &choice.items)?;
    if let Some(marks) = marks.as_ref().filter(|marks| marks.ids.len() > choice.items.len()) {
        marks.withdraw(db)?;
    }
    prefer_indexes(db, false);

    let started = Instant::now();
    let answers = hand_over(db, consumer, &choice.items, stop);
    let took = started.elapsed();
    match answers.and_then(|answers| Ok((finish(db, source, &choice, &answers)?, answers))) {
        Ok((mut setbacks, answers)) => {
            if let Some(left) = answers.iter().position(Option::is_none).map(|index| &choice.items[index]) {
                worker.pace.passed((left.priority, left.id - 1));
            }
            worker.pace.adapt(found, answers.iter().flatten().count() + set_aside, took);
            step.done = answers.iter().filter(|answer| matches!(answer, Some(Disposition::Done))).count();
            step.setbacks.append(&mut choice.setbacks);
            step.setbacks.append(&mut setbacks);
        }
        Err(error) if error.kind == Kind::Disconnected => return Err(error),
        Err(mut error) => {
            // An interrupted statement can fail a later one in other words.
            if stop.load(Ordering::Relaxed) {
                error.kind = Kind::Interrupted;
            }
            db.rollback()?;
            choice.items.first().into_iter().for_each(|item| worker.pace.passed((item.priority, item.id - 1)));
            worker.pace.halve(choice.items.len());
            step.setbacks.append(&mut take_back(db, source, consumer, &choice.items, marks, error)?);
        }
    }
    Ok(step)
}

/// An error that says nothing about the item.
fn is_circumstance(error: &Error) -> bool {
    matches!(error.kind, Kind::Conflict | Kind::Disconnected | Kind::Interrupted)
}

/// Gives an answer for each item that ran. An item runs only once the one before it with its ordering key is known
/// to be done, so unless the consumer sees to that, the batch is cut wherever a key comes again.
fn hand_over(
    db: &mut Db,
    consumer: &mut dyn Consumer,
    items: &[Item],
    stop: &AtomicBool,
) -> Result<Vec<Option<Disposition>>> {
    let (started, mut answers, mut stuck) = (Instant::now(), Vec::with_capacity(items.len()), HashSet::new());
    let mut undone = 0;
    while let rest @ [first, ..] = &items[answers.len()..] {
        let (mut keys, keeps_order) = (HashSet::new(), consumer.keeps_order());
        let is_free = |item: &&Item| {
            is_alarm(item) == is_alarm(first)
                && item
                    .ordering_key
                    .as_deref()
                    .is_none_or(|key| !stuck.contains(key) && (keeps_order || keys.insert(key.to_owned())))
        };
        let part = &rest[..rest.iter().take(LARGEST_BATCH).take_while(is_free).count()];
        if part.is_empty() {
            answers.push(None);
            continue;
        }
        let given = on_behalf_of(first, || consumer.handle(db, part))?;
        if !db.in_transaction() {
            return Err(vanished(&given));
        }
        let has_halted = keeps_order && given.last().is_some_and(|last| !matches!(last, Disposition::Done));
        let is_whole = given.len() >= part.len() || has_halted;
        for (item, answer) in part.iter().zip(given) {
            match &answer {
                Disposition::Done => {}
                Disposition::Failed(error) if is_circumstance(error) => return Err(error.clone()),
                _ => stuck.extend(item.ordering_key.as_deref()),
            }
            undone += usize::from(!matches!(answer, Disposition::Done));
            answers.push(Some(answer));
        }
        // Errors can be long, and all are kept until the commit.
        let is_full = undone >= LARGEST_BATCH;
        if !is_whole || is_full || started.elapsed() > BATCH_TIME || stop.load(Ordering::Relaxed) {
            break;
        }
    }
    answers.resize(items.len(), None);
    Ok(answers)
}

/// SQLite ends the whole transaction for `ON CONFLICT ROLLBACK`, and the claim with it.
fn vanished(answers: &[Disposition]) -> Error {
    let cause = answers.iter().rev().find_map(|answer| match answer {
        Disposition::Failed(error) | Disposition::Rejected(error) => Some(error.clone()),
        Disposition::Done | Disposition::Later(_) => None,
    });
    cause.unwrap_or_else(|| Error::fatal("the database rolled back the whole transaction"))
}

fn finish(db: &mut Db, source: &Source, choice: &Choice, answers: &[Option<Disposition>]) -> Result<Vec<Setback>> {
    let (now, mut fates, mut left, mut freed) = (now(db), Vec::new(), Vec::new(), Vec::new());
    for ((item, details), answer) in choice.items.iter().zip(&choice.details).zip(answers) {
        if let Some(Disposition::Done) = answer {
            freed.extend(&item.ordering_key);
        } else {
            left.push((item, details));
            fates.extend(answer.as_ref().and_then(|answer| Fate::after(answer, item, source.channel, now)));
        }
    }
    let mut setbacks = Vec::new();
    if !left.is_empty() || !freed.is_empty() {
        setbacks = by_index(db, |db| {
            source.put_back(db, &left)?;
            keys::release(db, source.id, freed)?;
            settle::record(db, source.channel, fates)
        })?;
    }
    db.commit().map_err(|error| Error::from(error).into_failed_commit(true))?;
    Ok(setbacks)
}

/// After a rollback. Once the batch is down to one item, the error is that item's.
fn take_back(
    db: &mut Db,
    source: &Source,
    consumer: &dyn Consumer,
    items: &[Item],
    marks: Option<Marks>,
    error: Error,
) -> Result<Vec<Setback>> {
    let is_passed_on = is_circumstance(&error) || items.is_empty();
    let culprit = items.first().filter(|_| items.len() == 1 && !is_passed_on);
    let at_once = Channel { retries: u32::MAX, retry_delay: Duration::ZERO, ..source.channel.clone() };
    let is_divisible = culprit.is_some_and(|item| consumer.is_divisible(item));
    let source = &Source { id: source.id, channel: if is_divisible { &at_once } else { source.channel } };
    let mut setbacks = Vec::new();
    if marks.is_some() || culprit.is_some() {
        let write = |db: &mut Db| {
            marks.iter().try_for_each(|marks| marks.withdraw(db))?;
            culprit.map_or(Ok(Vec::new()), |item| blame(db, source, item, error.clone()))
        };
        setbacks = atomically(db, |db| by_index(db, write))?;
    }
    if is_passed_on { Err(error) } else { Ok(setbacks) }
}

/// Unless another worker has taken the item since.
fn blame(db: &mut Db, source: &Source, item: &Item, error: Error) -> Result<Vec<Setback>> {
    let sql = format!(
        "SELECT 1 FROM backshift_items WHERE id = $1 AND {STATE} = 'ready' AND coalesce(attempts, 0) = $2 {}",
        skip_locked(db)
    );
    let is_unchanged = !db.query(&sql, &[item.id.into(), item.attempts.into()])?.is_empty();
    let fate = Fate::after(&Disposition::Failed(error), item, source.channel, now(db)).filter(|_| is_unchanged);
    settle::record(db, source.channel, fate.into_iter().collect())
}
