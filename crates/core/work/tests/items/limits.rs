//! Limits that all workers share, also behind a pooler.

use std::time::Duration;

use backshift_testbed::PgBouncer;
use backshift_work::items::Rate;

use super::*;

/// Starts one batch inside another, for as long as the limit lets it, and says how deep that went.
fn depth(url: &str, channel: &Channel, levels: usize) -> usize {
    let (mut db, mut reached) = (open(url), 0);
    items::enqueue(&mut db, Q, &[NewItem::new("x")]).unwrap();
    let mut nest = batches(|_, items| {
        reached = 1 + if levels > 1 { depth(url, channel, levels - 1) } else { 0 };
        Ok(vec![Disposition::Done; items.len()])
    });
    Drain::new(channel.clone()).step(&mut db, &mut nest, &GO_ON).unwrap();
    drop(nest);
    reached
}

#[test]
fn concurrency_holds_across_connections_and_behind_a_pooler() {
    on_postgres(Channel { concurrency: Some(2), ..Channel::new(Q) }, |rig| {
        assert_eq!(depth(rig.test.url(), &Channel::new(Q), 4), 4);
        assert_eq!(depth(rig.test.url(), &rig.channel, 4), 2);
        if let Some(pool) = PgBouncer::before(rig.test.url(), 5) {
            assert_eq!([(); 2].map(|()| depth(pool.url(), &rig.channel, 4)), [2, 2]);
        }
    });
}

#[test]
fn keys_keep_their_order_behind_a_pooler() {
    on_postgres(ordering::tireless(), |rig| {
        if let Some(pool) = PgBouncer::before(rig.test.url(), 2) {
            ordering::assert_keys_keep_their_order(rig, pool.url(), 1);
        }
    });
}

#[test]
fn a_rate_is_shared_and_counts_failures_too() {
    each_rig(Channel { rate: Some(Rate { count: 2, per: Duration::from_secs(2000) }), ..no_retries() }, |rig| {
        rig.send(["a", "bad", "b", "c"].map(NewItem::new));
        for (seconds, done) in [(0, 1), (500, 1), (501, 1), (1001, 2), (0, 2)] {
            rig.pass(seconds);
            let step = rig.drain();
            assert!(step.is_pending && step.next_due.unwrap() > rig.db.now());
            assert_eq!(rig.done().len(), done);
        }
    });
}

#[test]
fn a_new_worker_leaves_a_slow_handlers_other_items_to_the_rest() {
    on_postgres(Channel::new(Q), |rig| {
        rig.send_numbers(3);
        let (mut other, mut taken_meanwhile) = (rig.db.another().unwrap(), 0);
        rig.drain_with(&mut batches(|db, items| {
            taken_meanwhile += Drain::new(Channel::new(Q)).step(&mut other, &mut record(), &GO_ON)?.done;
            run_each(db, RECORD, items)
        }));
        assert_eq!(taken_meanwhile, 1);
    });
}

#[test]
fn workers_share_a_backlog_without_repeating_any() {
    each_rig(Channel::new(Q), |rig| {
        rig.send_numbers(4000);
        in_threads(3, rig.test.url(), |db| work_off(db, &Channel::new(Q), &mut record()));
        rig.assert_done_once(4000);
    });
}

/// Counted in rows, so that a slow machine does not matter.
#[test]
fn waiting_failed_and_held_items_are_not_read_by_a_claim() {
    on_postgres(no_retries(), |rig| {
        // Plans are made while the table is known to be empty.
        rig.test.execute("ALTER TABLE backshift_items SET (autovacuum_enabled = off); ANALYZE backshift_items");
        let mut drain = Drain::new(no_retries());
        let mut round = |rig: &mut Rig| {
            rig.send([keyed("a", "a"), keyed("b", "a"), NewItem::new("bad")]);
            until_idle(|| drain.step(&mut rig.db, &mut record(), &GO_ON).unwrap());
            items::due(&mut rig.db).unwrap();
            rig.db.query("SELECT pg_stat_force_next_flush()", &[]).unwrap();
            let sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'backshift_items'";
            rig.db.value(sql, &[]).unwrap().as_int().unwrap()
        };
        let before = (0..8).map(|_| round(rig)).last().unwrap();
        rig.test.execute(
            "INSERT INTO backshift_items (channel, priority, enqueued_at, due_at, state, ordering_key, payload)
            SELECT 1, 0, 0, 9e15, state, state, '' FROM unnest('{waiting,failed,held}'::text[]) AS state,
                generate_series(1, 3000)",
        );
        let read = round(rig) - before;
        assert!((1..100).contains(&read), "{read} rows were read");
    });
}
