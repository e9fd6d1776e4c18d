//! Pages and tallies that are read through the indexes agree with reading every item.

use backshift_work::items::{Bookmark, Phase, State, Tally};

use super::*;

/// Many share a priority or a time, so that pages end among equals.
fn fill(rig: &mut Rig, count: u64) {
    let now = rig.db.now();
    let scrambled = |number: u64| number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
    rig.send((0..count).map(scrambled).map(|number| NewItem {
        priority: (number % 3) as i64 - 1,
        available_at: (number % 5 == 0).then(|| now + SignedDuration::from_hours(1)),
        ..NewItem::new(format!("m{}", number % 7))
    }));
    let later = (now + SignedDuration::from_hours(2)).as_microsecond();
    let changes = [
        "state = 'failed', error = 'no'".to_owned(),
        "state = 'expired'".into(),
        "state = 'held', due_at = NULL".into(),
        format!("state = 'waiting', attempts = 1, due_at = {later}"),
        format!("state = 'waiting', lease = 1, due_at = {later}"),
        "state = 'waiting', due_at = 5".into(),
        "expires_at = 5".into(),
    ];
    for (share, change) in changes.iter().enumerate() {
        rig.test.execute(&format!("UPDATE backshift_items SET {change} WHERE id % 11 = {share}"));
    }
}

fn read_whole(rig: &mut Rig, filter: &Filter) -> Vec<Entry> {
    let mut all = Vec::new();
    let mut keep = |entry| {
        all.push(entry);
        true
    };
    items::browse(&mut rig.db, Q, filter, &mut keep).unwrap();
    all
}

#[test]
fn pages_give_each_match_once_whatever_their_size_and_budget() {
    each_rig(no_retries(), |rig| {
        fill(rig, 300);
        let phases = Phase::ALL.map(|phase| Filter { phase: Some(phase), ..Filter::default() });
        let states = State::ALL.map(|state| Filter { states: vec![state], ..Filter::default() });
        let others = [Filter::default(), Filter { payload_contains: Some("m3".into()), ..Filter::default() }];
        for filter in phases.iter().chain(&states).chain(&others) {
            let expected = read_whole(rig, filter);
            assert!(!expected.is_empty(), "{filter:?}");
            assert_eq!(items::count(&mut rig.db, Q, filter).unwrap(), expected.len() as u64, "{filter:?}");
            for (limit, budget) in [(13, 1000), (1000, 41)] {
                let (mut found, mut next) = (Vec::new(), Some(Bookmark::START));
                while let Some(at) = next {
                    let page;
                    (page, next) = items::leaf_through(&mut rig.db, Q, filter, at, (limit, &mut { budget })).unwrap();
                    assert!(page.len() <= limit.min(budget));
                    found.extend(page);
                }
                found.sort_by_key(|entry| entry.id);
                assert_eq!(found, expected, "{filter:?}");
            }
        }
    });
}

#[test]
fn a_tally_is_exact_up_to_its_limit_and_says_where_it_stopped() {
    each_rig(no_retries(), |rig| {
        fill(rig, 200);
        let tally = items::tallies(&mut rig.db, &|_| true).unwrap().remove(0);
        for phase in Phase::ALL {
            let expected = read_whole(rig, &Filter { phase: Some(phase), ..Filter::default() });
            assert_eq!(tally.of(phase), expected.len() as u64, "{phase:?}");
        }
        assert_eq!(tally.uncounted, []);
        rig.send_numbers(Tally::MOST as usize);
        let tally = items::tallies(&mut rig.db, &|_| true).unwrap().remove(0);
        assert!(tally.uncounted.contains(&Phase::Ready) && !tally.uncounted.contains(&Phase::Failed), "{tally:?}");
    });
}

#[test]
fn a_search_by_index_starts_no_parallel_workers() {
    on_postgres(Channel::new(Q), |rig| {
        rig.send_numbers(5000);
        let costs = [
            "parallel_setup_cost",
            "parallel_tuple_cost",
            "min_parallel_table_scan_size",
            "min_parallel_index_scan_size",
        ];
        rig.db.script(&(costs.map(|cost| format!("SET {cost} = 0;")).concat() + "ANALYZE backshift_items")).unwrap();
        let is_parallel = |db: &mut Db| -> Result<bool> {
            let plan = db.query("EXPLAIN SELECT max(payload) FROM backshift_items WHERE id > 0", &[])?;
            Ok(plan.concat().iter().any(|line| line.to_string().contains("Gather")))
        };
        let within_and_after = |db: &mut Db| -> Result<_> { Ok([items::by_index(db, is_parallel)?, is_parallel(db)?]) };
        assert_eq!(rig.db.transaction(within_and_after).unwrap(), [false, true]);
    });
}
