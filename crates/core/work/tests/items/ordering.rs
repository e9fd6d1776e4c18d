//! Ordering keys, and items that commit late.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use backshift_exec::{Error, Kind};

use super::*;

#[test]
fn a_failure_holds_back_only_later_items_of_its_key() {
    each_rig(no_retries(), |rig| {
        let drain = rig.warm_drain();
        let ids = rig.send([keyed("a1", "a"), keyed("bad", "a"), keyed("a3", "a"), keyed("b1", "b"), keyed("a4", "a")]);
        let mut ran = Vec::new();
        let step = rig.finish(
            drain,
            &mut batches(|db, items| {
                ran.extend(items.iter().map(|item| item.payload.to_string()));
                run_each(db, RECORD, items)
            }),
        );
        assert_eq!(ran, ["a1", "bad", "b1"]);
        assert_eq!(step, Step::default());
        assert_eq!(rig.left(), ["bad failed", "a3 waiting", "a4 waiting"]);
        items::discard(&mut rig.db, Q, &Filter::id(ids[1].unwrap())).unwrap();
        rig.drain();
        assert_eq!(rig.done(), ["a1", "b1", "a3", "a4"]);
    });
}

#[test]
fn a_key_outranks_priority_and_waits_for_a_delay() {
    each_rig(Channel::new(Q), |rig| {
        let available_at = Some(rig.db.now() + SignedDuration::from_secs(1000));
        rig.send([NewItem { available_at, ..keyed("a1", "a") }, keyed("a2", "a")]);
        rig.send([keyed("b1", "b"), NewItem { priority: 0, ..keyed("b2", "b") }]);
        rig.drain();
        rig.pass(1001);
        rig.drain();
        assert_eq!(rig.done(), ["b1", "b2", "a1", "a2"]);
    });
}

#[test]
fn an_item_is_not_held_behind_one_that_is_only_locked() {
    on_postgres(Channel::new(Q), |rig| {
        let mut drain = rig.warm_drain();
        rig.send([keyed("a1", "a"), keyed("a2", "a"), keyed("b1", "b")]);
        let mut other = rig.test.session();
        other.execute("BEGIN; SELECT 1 FROM backshift_items WHERE payload = 'a1' FOR UPDATE");
        while drain.step(&mut rig.db, &mut record(), &GO_ON).unwrap().more {}
        assert_eq!(rig.left(), ["a1 ready", "a2 ready"]);
        other.execute("COMMIT");
        rig.drain();
        assert_eq!(rig.done(), ["b1", "a1", "a2"]);
    });
}

#[test]
fn a_lower_id_that_commits_late_never_runs_beside_its_key() {
    on_postgres(Channel::new(Q), |rig| {
        let mut late = rig.test.session();
        late.execute("BEGIN; INSERT INTO backshift_send (queue, payload, ordering_key) VALUES ('Q', 'late', 'k')");
        rig.send([keyed("early", "k")]);
        let mut other = rig.db.another().unwrap();
        rig.drain_with(&mut batches(|db, items| {
            if &*items[0].payload == "early" {
                late.execute("COMMIT; INSERT INTO backshift_send (queue, payload) VALUES ('Q', 'free')");
                let mut drain = Drain::new(Channel::new(Q));
                assert_eq!(drain.step(&mut other, &mut record(), &GO_ON)?.done, 1);
                assert!(drain.step(&mut other, &mut record(), &GO_ON)?.is_pending);
            }
            run_each(db, RECORD, items)
        }));
        assert_eq!(rig.done(), ["free", "early", "late"]);
    });
}

#[test]
fn a_busy_key_with_a_long_tail_hides_no_other_item() {
    on_postgres(Channel::new(Q), |rig| {
        rig.send((0..2500).map(|number| keyed(&number.to_string(), "k")).chain([NewItem::new("free")]));
        rig.db.begin().unwrap();
        items::receive(&mut rig.db, Q, None).unwrap();
        Drain::new(Channel::new(Q)).step(&mut open(rig.test.url()), &mut record(), &GO_ON).unwrap();
        assert_eq!(rig.done(), ["free"]);
    });
}

#[test]
fn many_busy_keys_hide_no_other_item() {
    on_postgres(Channel::new(Q), |rig| {
        let twice = (0..600).map(|number| keyed("k", &(number % 300).to_string()));
        rig.send(twice.chain([NewItem::new("free"), NewItem::new("next")]));
        let mut other = rig.test.session();
        other.execute("BEGIN; SELECT count(*) FROM backshift_receive('Q', 300)");
        Drain::new(Channel::new(Q)).step(&mut rig.db, &mut record(), &GO_ON).unwrap();
        assert_eq!(rig.done(), ["free"]);
    });
}

#[test]
fn behind_an_old_snapshot_a_late_commit_is_still_found() {
    on_postgres(Channel::new(Q), |rig| {
        let (mut old, mut late) = (rig.test.session(), rig.test.session());
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        late.execute("BEGIN; INSERT INTO backshift_send (queue, payload) VALUES ('Q', 'late')");
        rig.test.execute("INSERT INTO backshift_send (queue, payload) SELECT 'Q', generate_series(1, 60000)");
        let mut seen = 0;
        let mut count = batches(|_, items| {
            if seen < 55_000 && seen + items.len() >= 55_000 {
                late.execute("COMMIT");
            }
            seen += items.len();
            Ok(vec![Disposition::Done; items.len()])
        });
        work_off(&mut rig.db, &rig.channel, &mut count);
        drop(count);
        assert_eq!(seen, 60_001);
    });
}

/// Senders, failures, short answers and conflicts, all at random, with three workers.
pub fn assert_keys_keep_their_order(rig: &mut Rig, url: &str, seed: u64) {
    let (mut random, channel) = (fastrand::Rng::with_seed(seed), rig.channel.clone());
    let keys = [1, 7, 400][seed as usize % 3];
    let mut all = (0..600).map(|number| {
        let key = random.u32(..keys).to_string();
        NewItem { priority: random.i64(..3), ..keyed(&format!("{key} {number}"), &key) }
    });
    rig.send(all.by_ref().take(300));
    let rest = Mutex::new(all.collect::<Vec<_>>());
    in_threads(3, url, |db| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut erratic = batches(|db, items| {
            let mut answers = Vec::new();
            for item in items {
                answers.push(match random.u32(..100) {
                    0 => return Err(Error::new(Kind::Conflict, "deadlock")),
                    1..4 => break,
                    4..10 => Disposition::Failed(Error::new(Kind::Action, "again")),
                    _ => run_each(db, RECORD, std::slice::from_ref(item))?.remove(0),
                });
            }
            Ok(answers)
        });
        let mut drain = Drain::new(channel.clone());
        until_idle(|| {
            if let Some(mut rest) = rest.lock().ok().filter(|rest| !rest.is_empty()) {
                items::enqueue(db, Q, &rest.drain(..20).collect::<Vec<_>>()).unwrap();
            }
            let step = drain.step(db, &mut erratic, &GO_ON).unwrap();
            Step { more: step.more || !rest.lock().unwrap().is_empty(), ..step }
        });
    });
    rig.assert_done_once(600);
    let mut last = HashMap::new();
    for line in rig.done() {
        let (key, number) = line.split_once(' ').unwrap();
        let number: u32 = number.parse().unwrap();
        assert!(last.insert(key.to_owned(), number) < Some(number), "seed {seed}: {line} ran late");
    }
}

pub fn tireless() -> Channel {
    Channel { retries: 1000, retry_delay: Duration::ZERO, ..Channel::new(Q) }
}

#[test]
fn keys_keep_their_order_whatever_happens() {
    for seed in 0..3 {
        each_rig(tireless(), |rig| assert_keys_keep_their_order(rig, rig.test.url(), seed));
    }
}

#[test]
fn a_channel_whose_searches_have_become_slow_still_turns_idle() {
    on_postgres(Channel::new(Q), |rig| {
        rig.send_numbers(2500);
        let mut drain = Drain::new(Channel::new(Q));
        while drain.step(&mut rig.db, &mut record(), &GO_ON).unwrap().more {}
        // Each search reads the clock.
        let clock = || {
            std::thread::sleep(Duration::from_millis(10));
            Timestamp::now()
        };
        rig.db.configure(&Settings { clock: Some(Arc::new(clock)), ..Settings::default() }).unwrap();
        assert!((0..200).any(|_| !drain.step(&mut rig.db, &mut record(), &GO_ON).unwrap().is_pending));
        rig.assert_done_once(2500);
    });
}

#[test]
fn on_sqlite_many_keys_share_a_commit_and_keep_their_order() {
    const KEYS: usize = 300;
    let test = TestDb::sqlite();
    let mut rig = Rig::new(&test, no_retries());
    rig.send((0..12_000).map(|number| keyed(&number.to_string(), &(number % KEYS).to_string())));
    let (mut ran, mut longest_part) = (vec![Vec::new(); KEYS], 0);
    let mut consumer = InOrder(|items: &[Item]| {
        longest_part = longest_part.max(items.len());
        let mut answers = Vec::new();
        for number in items.iter().map(|item| item.payload.parse::<usize>().unwrap()) {
            ran[number % KEYS].push(number);
            if number == 3000 {
                answers.push(Disposition::Failed(Error::fatal("refused")));
                break;
            }
            answers.push(Disposition::Done);
        }
        answers
    });
    let commits = Vec::from_iter(rig.steps(&mut consumer).iter().map(|step| step.done));
    let first_large = commits.iter().position(|done| *done > 1000).unwrap();
    assert!(commits[..first_large].iter().sum::<usize>() > 7900, "a new worker is careful: {commits:?}");
    assert_eq!(longest_part, 1000);
    for (key, numbers) in ran.iter().enumerate() {
        let end = if key == 0 { 3001 } else { 12_000 };
        assert_eq!(*numbers, Vec::from_iter((key..end).step_by(KEYS)));
    }
}

#[test]
fn a_large_batch_ends_once_many_of_its_items_have_failed() {
    let test = TestDb::sqlite();
    let mut rig = Rig::new(&test, no_retries());
    rig.send((0..14_000).map(|number| keyed(&number.to_string(), &number.to_string())));
    let answer = |item: &Item| match item.payload.parse::<usize>().unwrap() {
        ..9000 => Disposition::Done,
        _ => Disposition::Failed(Error::fatal("refused")),
    };
    let steps = rig.steps(&mut batches(|_, items| Ok(items.iter().map(answer).collect())));
    let failures = Vec::from_iter(steps.iter().map(|step| step.setbacks.len()));
    assert_eq!(failures.iter().sum::<usize>(), 5000);
    assert!(failures.iter().all(|count| *count < 2000), "{failures:?}");
}

/// Stops at a failure itself, and so is given several items of a key at once.
struct InOrder<F>(F);

impl<F: FnMut(&[Item]) -> Vec<Disposition>> Consumer for InOrder<F> {
    fn handle(&mut self, _: &mut Db, items: &[Item]) -> Result<Vec<Disposition>> {
        Ok(self.0(items))
    }

    fn keeps_order(&self) -> bool {
        true
    }
}
