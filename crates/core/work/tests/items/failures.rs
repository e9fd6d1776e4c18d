//! G7: a failing item is retried, then kept, and harms no other.

use backshift_exec::{Error, Kind};
use backshift_work::items::PARKED_EVENT;

use super::*;

#[test]
fn an_item_is_retried_with_back_off_and_then_kept() {
    each_rig(Channel { retries: 2, retry_delay: std::time::Duration::from_secs(1000), ..Channel::new(Q) }, |rig| {
        rig.send(["a", "bad", "b"].map(NewItem::new));
        for (seconds, attempts, state) in
            [(0, 1, "waiting"), (1001, 2, "waiting"), (1001, 2, "waiting"), (1001, 3, "failed")]
        {
            rig.pass(seconds);
            rig.drain();
            let entry = rig.entries().remove(0);
            assert_eq!((entry.id, entry.attempts, entry.state.name()), (2, attempts, state));
            assert!(entry.error.unwrap().to_lowercase().contains("check constraint"));
        }
        assert_eq!(rig.done(), ["a", "b"]);
    });
}

#[test]
fn a_rejection_is_final_a_postponement_is_free_and_any_error_can_be_stored() {
    each_rig(Channel::new(Q), |rig| {
        let drain = rig.warm_drain();
        rig.send(["odd", "later"].map(NewItem::new));
        let mut error = Error::new(Kind::Action, "");
        error.message = format!("a\0'\u{202e}{}", "é".repeat(100_000));
        rig.finish(
            drain,
            &mut batches(|_, _| Ok(vec![Disposition::Rejected(error.clone()), Disposition::Later(Timestamp::MAX)])),
        );
        assert_eq!(rig.left(), ["odd failed", "later waiting"]);
        let entries = rig.entries();
        assert!(entries[0].error.as_ref().is_some_and(|error| error.starts_with("a\u{fffd}'") && error.len() < 9000));
        assert_eq!(entries[1].attempts, 0);
    });
}

#[test]
fn what_a_consumer_leaves_goes_back_untouched() {
    each_rig(Channel::new(Q), |rig| {
        let full = |text: &str| {
            let some = || Some(text.to_owned());
            NewItem { key: some(), correlation_id: some(), dedup_key: some(), priority: 3, ..keyed(text, text) }
        };
        let mut drain = rig.warm_drain();
        rig.send(["a", "b", "c"].map(full));
        let before = rig.entries();
        let mut first = batches(|db, items| run_each(db, RECORD, &items[..1]));
        assert_eq!(drain.step(&mut rig.db, &mut first, &GO_ON).unwrap().done, 1);
        assert_eq!(rig.entries(), before[1..]);
        rig.drain_with(&mut first);
        assert_eq!(rig.done(), ["a", "b", "c"]);
    });
}

#[test]
fn a_long_payload_fails_alone_and_large_ones_go_in_small_batches() {
    each_rig(Channel { max_bytes: 3 << 20, ..Channel::new(Q) }, |rig| {
        let drain = rig.warm_drain();
        rig.send([3 << 20, (3 << 20) + 1, 3 << 20, 5000, 1].map(|bytes| NewItem::new("x".repeat(bytes))));
        let mut seen = Vec::new();
        rig.finish(
            drain,
            &mut batches(|_, items| {
                seen.push(items.iter().map(|item| item.payload.len()).collect::<Vec<_>>());
                Ok(vec![Disposition::Done; items.len()])
            }),
        );
        assert_eq!(seen[0], [3 << 20]);
        assert_eq!(seen.concat(), [3 << 20, 3 << 20, 5000, 1]);
        let kept = rig.entries().remove(0);
        assert!(kept.error.unwrap().contains("3145729 bytes, and the limit is 3145728"));
        assert_eq!(kept.payload.len(), 65_536);
    });
}

#[test]
fn bytes_that_are_not_text_fail_alone() {
    let db = TestDb::sqlite();
    let mut rig = Rig::new(&db, Channel::new(Q));
    db.execute(
        "INSERT INTO backshift_send (queue, payload, ordering_key) VALUES ('Q', x'ff', NULL), ('Q', 'a', NULL),
        ('Q', hex(zeroblob(3000)) || x'ff', NULL), ('Q', 'key', x'ff'), ('Q', 'b', NULL)",
    );
    rig.drain();
    assert_eq!(rig.done(), ["a", "b"]);
    assert_eq!(rig.entries().iter().filter(|entry| entry.error.as_ref().unwrap().contains("UTF-8")).count(), 3);
}

/// Of 100 items, only the one with the payload 57 fails.
fn assert_only_57_fails(rig: &mut Rig, sql: &str, words: &str) {
    rig.send_numbers(100);
    rig.drain_with(&mut batches(|db, items| run_each(db, RECORD, items).and(run_each(db, sql, items))));
    rig.assert_done_once(99);
    assert_eq!(rig.left(), ["57 failed"]);
    let kept = rig.entries().remove(0);
    assert_eq!(kept.attempts, 1);
    assert!(kept.error.as_ref().unwrap().contains(words), "{kept:?}");
}

#[test]
fn a_failed_commit_is_replayed_in_halves() {
    each_rig(no_retries(), |rig| {
        rig.test.execute(
            "CREATE TABLE parent (id text PRIMARY KEY);
            CREATE TABLE child (parent text REFERENCES parent DEFERRABLE INITIALLY DEFERRED)",
        );
        let sql = "INSERT INTO child SELECT 'none' WHERE CAST($1 AS text) = '57'";
        assert_only_57_fails(rig, sql, "the commit failed");
    });
}

#[test]
fn a_transaction_that_vanishes_takes_no_other_item_along() {
    let db = TestDb::sqlite();
    let mut rig = Rig::new(&db, no_retries());
    db.execute("CREATE TABLE seen (id text UNIQUE ON CONFLICT ROLLBACK); INSERT INTO seen VALUES ('57')");
    assert_only_57_fails(&mut rig, "INSERT INTO seen VALUES ($1)", "rolled back the whole transaction");
}

#[test]
fn conflicts_halve_the_batch_and_are_no_attempts() {
    each_rig(no_retries(), |rig| {
        let (drain, mut sizes) = (rig.warm_drain(), Vec::new());
        rig.send_numbers(8);
        rig.finish(
            drain,
            &mut batches(|db, items| {
                sizes.push(items.len());
                let answers = run_each(db, RECORD, items);
                if sizes.len() > 12 { answers } else { Err(Error::new(Kind::Conflict, "deadlock")) }
            }),
        );
        assert_eq!(sizes[..5], [8, 4, 2, 1, 1]);
        rig.assert_done_once(8);
    });
}

#[test]
fn a_real_deadlock_loses_nothing() {
    on_postgres(no_retries(), |rig| {
        rig.test.execute("CREATE TABLE totals (id text, n int); INSERT INTO totals VALUES ('a', 0), ('b', 0)");
        rig.send(["a", "a", "b"].map(NewItem::new));
        let mut other = rig.test.session();
        other.execute("BEGIN; SET deadlock_timeout = '1min'; UPDATE totals SET n = n + 10 WHERE id = 'b'");
        let (url, add) = (rig.test.url(), "UPDATE totals SET n = n + 1 WHERE id = $1");
        std::thread::scope(|scope| {
            scope.spawn(|| work_off(&mut open(url), &no_retries(), &mut batches(|db, items| run_each(db, add, items))));
            let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                AND wait_event = 'transactionid'";
            while rig.test.count(waiting) == 0 {}
            // The worker looks for a deadlock once, so on a slow machine it is this session that has to give up.
            _ = other.try_execute("SET LOCAL lock_timeout = '5s'; UPDATE totals SET n = n WHERE id = 'a'");
            other.execute("ROLLBACK");
        });
        assert_eq!(rig.test.column("SELECT n FROM totals ORDER BY id"), ["2", "1"]);
        assert_eq!(rig.left(), [""; 0]);
    });
}

#[test]
fn an_interruption_is_no_attempt_and_no_crash() {
    each_rig(no_retries(), |rig| {
        rig.send_numbers(1);
        for _ in 0..10 {
            let mut stopped = batches(|_, _| Ok(vec![Disposition::Failed(Error::new(Kind::Interrupted, "stop"))]));
            let error = Drain::new(no_retries()).step(&mut rig.db, &mut stopped, &GO_ON).unwrap_err();
            assert_eq!(error.kind, Kind::Interrupted);
        }
        rig.drain();
        assert_eq!(rig.done(), ["0"]);
    });
}

#[test]
fn parking_is_announced_but_not_the_parking_of_the_alarm() {
    each_rig(no_retries(), |rig| {
        let alarms = Channel::new(format!("event {PARKED_EVENT}"));
        rig.deploy(std::slice::from_ref(&alarms)).unwrap();
        rig.send([NewItem::new("bad")]);
        let mut heard = Vec::new();
        for _ in 0..3 {
            rig.drain();
            let mut pass_on = batches(|db, items| {
                heard.push(serde_json::from_str::<serde_json::Value>(&items[0].payload).unwrap());
                items::enqueue(db, Q, &[NewItem::new("bad alarm")]).map(|_| vec![Disposition::Done])
            });
            work_off(&mut rig.db, &alarms, &mut pass_on);
        }
        assert_eq!(rig.left(), ["bad failed", "bad alarm failed"]);
        assert_eq!((&heard[0]["channel"], &heard[0]["id"], heard.len()), (&Q.into(), &1.into(), 1));
    });
}

#[test]
fn a_commit_behind_a_failing_release_fails_and_keeps_nothing() {
    on_postgres(Channel::new(Q), |rig| {
        rig.db.begin().unwrap();
        rig.db.execute("INSERT INTO done (payload) VALUES ('lost')", &[]).unwrap();
        rig.db.release().unwrap();
        let error = rig.db.commit().unwrap_err();
        assert!(error.message.contains("savepoint"), "{error}");
        rig.db.rollback().unwrap();
        rig.send_numbers(1);
        rig.drain();
        assert_eq!(rig.done(), ["0"]);
    });
}
