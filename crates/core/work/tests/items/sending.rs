//! Priority, delay, expiry, de-duplication, receiving, and what an operator sees.

use std::time::Duration;

use backshift_work::items::{Direction, State};

use super::*;

fn once(payload: &str) -> NewItem {
    NewItem { dedup_key: Some("k".into()), ..NewItem::new(payload) }
}

#[test]
fn smaller_priorities_go_first_and_equals_oldest_first() {
    each_rig(Channel::new(Q), |rig| {
        rig.send(
            [("c", 5), ("a", -1), ("d", 5), ("b", 1)]
                .map(|(text, priority)| NewItem { priority, ..NewItem::new(text) }),
        );
        rig.drain();
        assert_eq!(rig.done(), ["a", "b", "c", "d"]);
        assert_eq!(rig.test.count("SELECT count(*) FROM backshift_items"), 0);
    });
}

#[test]
fn a_delay_ends_and_expiry_counts_from_then() {
    each_rig(Channel { expires: Some(Duration::from_secs(1000)), ..Channel::new(Q) }, |rig| {
        let at = Timestamp::from_second(rig.db.now().as_second() + 5000).unwrap();
        let late = NewItem { available_at: Some(at), ..NewItem::new("late") };
        rig.send([late.clone()]);
        assert_eq!(rig.drain().next_due, Some(at));
        let due = items::due(&mut rig.db).unwrap();
        assert_eq!(due, [items::Due { channel: Q.into(), at, has_work: false }]);

        rig.send([NewItem::new("stale"), NewItem { expires_at: Some(at), ..late }]);
        rig.pass(5001);
        assert_eq!(rig.left(), ["late ready", "stale expired", "late expired"]);
        rig.drain();
        assert_eq!(rig.done(), ["late"]);
        assert!(rig.entries()[0].error.as_ref().unwrap().contains("expired at"));
        assert_eq!(items::retry(&mut rig.db, Q, &Filter::default()).unwrap(), 2);
        rig.drain();
        assert_eq!(rig.done(), ["late", "stale", "late"]);
    });
}

#[test]
fn a_duplicate_is_dropped_while_its_twin_is_kept() {
    each_rig(no_retries(), |rig| {
        let ids = rig.send([once("bad"), once("twin"), NewItem::new("plain")]);
        assert_eq!(ids.iter().map(Option::is_some).collect::<Vec<_>>(), [true, false, true]);
        rig.drain();
        assert_eq!(rig.send([once("twin")]), [None]);
        items::discard(&mut rig.db, Q, &Filter::id(ids[0].unwrap())).unwrap();
        rig.send([once("again")]);
        rig.drain();
        assert_eq!(rig.done(), ["plain", "again"]);
    });
}

#[test]
fn a_handler_can_send_its_own_key_again() {
    each_rig(Channel::new(Q), |rig| {
        rig.send([once("first")]);
        rig.drain_with(&mut batches(|db, items| {
            if &*items[0].payload == "first" {
                items::enqueue(db, Q, &[once("second")])?;
            }
            run_each(db, RECORD, items)
        }));
        assert_eq!(rig.done(), ["first", "second"]);
    });
}

#[test]
fn an_item_outlives_a_twin_that_rolls_back() {
    on_postgres(Channel::new(Q), |rig| {
        rig.db.begin().unwrap();
        rig.send([once("first")]);
        let url = rig.test.url();
        std::thread::scope(|scope| {
            let second = scope.spawn(|| items::enqueue(&mut open(url), Q, &[once("second")]).unwrap());
            let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                AND wait_event = 'transactionid'";
            while rig.test.count(waiting) == 0 && !second.is_finished() {}
            rig.db.rollback().unwrap();
        });
        assert_eq!(rig.left(), ["second ready"]);
    });
}

#[test]
fn receiving_belongs_to_the_callers_transaction() {
    each_rig(Channel::new(Q), |rig| {
        let reply = NewItem { correlation_id: Some("c".into()), ..NewItem::new("reply") };
        rig.send([NewItem { priority: 9, ..keyed("a1", "a") }, keyed("a2", "a"), reply]);
        let receive = |db: &mut Db, id| items::receive(db, Q, id).unwrap().map(|item| item.payload.to_string());
        rig.db.begin().unwrap();
        assert_eq!(receive(&mut rig.db, Some("c")).unwrap(), "reply");
        assert_eq!(receive(&mut rig.db, Some("c")), None);
        rig.db.rollback().unwrap();
        assert_eq!(std::iter::from_fn(|| receive(&mut rig.db, None)).collect::<Vec<_>>(), ["reply", "a1", "a2"]);
    });
}

#[test]
fn each_direction_stops_by_itself() {
    each_rig(Channel::new(Q), |rig| {
        assert!(items::stop(&mut rig.db, "QUEUE q", Direction::Dequeue).unwrap());
        rig.send_numbers(1);
        rig.deploy(&[]).unwrap();
        assert_eq!(rig.drain(), Step::default());
        assert_eq!(items::due(&mut rig.db).unwrap(), []);
        assert!(items::receive(&mut rig.db, Q, None).unwrap_err().message.contains("stopped for receiving"));

        items::start(&mut rig.db, Q, Direction::Dequeue).unwrap();
        items::stop(&mut rig.db, Q, Direction::Enqueue).unwrap();
        let refusal = items::enqueue(&mut rig.db, Q, &[NewItem::new("x")]).unwrap_err();
        assert_eq!(refusal.message, "queue Q is stopped for sending");
        rig.drain();
        assert_eq!(rig.done(), ["0"]);
    });
}

#[test]
fn a_removed_channel_keeps_its_items() {
    each_rig(Channel::new(Q), |rig| {
        rig.send_numbers(2);
        let changes = rig.db.transaction(|db| items::deploy(db, &[])).unwrap();
        assert_eq!(changes, ["keep the items of the removed queue Q (2)"]);
        assert!(items::enqueue(&mut rig.db, Q, &[NewItem::new("x")]).is_err());
        assert!(!items::backlog(&mut rig.db).unwrap()[0].is_deployed);
        rig.deploy(&[]).unwrap();
        rig.drain();
        assert_eq!(rig.done(), ["0", "1"]);
    });
}

#[test]
fn filters_reach_past_a_page_and_the_backlog_counts_each_state() {
    each_rig(no_retries(), |rig| {
        rig.send((0..450).map(|number| NewItem::new(format!("bad {}", number % 2))));
        rig.drain();
        let sent = rig.db.now();
        rig.send([NewItem::new("new"), NewItem { available_at: Some(Timestamp::MAX), ..NewItem::new("later") }]);
        let backlog = items::backlog(&mut rig.db).unwrap().remove(0);
        assert_eq!((backlog.ready, backlog.waiting, backlog.failed, backlog.expired), (1, 1, 450, 0));
        assert!(backlog.failed_since.unwrap() < sent);
        assert!(backlog.ready_since.unwrap().as_microsecond() >= sent.as_microsecond());

        let failed = Filter { states: vec![State::Failed], ..Filter::default() };
        let odd = Filter { payload_contains: Some("1".into()), ..failed.clone() };
        assert_eq!(items::discard(&mut rig.db, Q, &odd).unwrap(), 225);
        assert_eq!(items::count(&mut rig.db, Q, &failed).unwrap(), 225);
        assert_eq!(items::retry(&mut rig.db, Q, &Filter::default()).unwrap(), 225);
        assert_eq!(items::backlog(&mut rig.db).unwrap()[0].ready, 226);
    });
}

#[test]
fn long_keys_and_nul_are_refused() {
    each_rig(Channel::new(Q), |rig| {
        for (item, words) in [(keyed("x", &"k".repeat(501)), "500_characters"), (NewItem::new("a\0b"), "NUL")] {
            assert!(items::enqueue(&mut rig.db, Q, &[item]).unwrap_err().message.contains(words));
        }
    });
}
