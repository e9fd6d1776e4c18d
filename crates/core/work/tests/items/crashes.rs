//! Workers that really die.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::*;

const DATABASE: &str = "ITEMS_TEST_DATABASE";
const HANDLING: &str = "handling a batch";

/// The other tests start this one as a process.
#[test]
#[ignore = "a worker for other tests"]
fn worker() {
    let Ok(url) = std::env::var(DATABASE) else { return };
    let mut consumer = batches(|db, items| {
        println!("{HANDLING}");
        let answers = run_each(db, RECORD, items);
        if items.iter().any(|item| &*item.payload == "poison") {
            std::process::exit(9);
        }
        answers
    });
    work_off(&mut open(&url), &Channel::new(Q), &mut consumer);
}

fn start(rig: &Rig) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "crashes::worker", "--ignored", "--nocapture"]).env(DATABASE, rig.test.url());
    command.stdout(Stdio::piped()).spawn().unwrap()
}

fn finishes(rig: &Rig) -> bool {
    start(rig).wait_with_output().unwrap().status.success()
}

fn assert_poison_is_parked(db: &TestDb) {
    let mut rig = Rig::new(db, Channel::new(Q));
    rig.send_numbers(1100);
    rig.send(["before", "poison", "after"].map(NewItem::new));
    let crashes = (0..20).take_while(|_| !finishes(&rig)).count();
    assert!((5..=10).contains(&crashes), "{crashes} crashes");
    rig.assert_done_once(1102);
    assert_eq!(rig.left(), ["poison failed"]);
    assert!(rig.entries()[0].error.as_ref().unwrap().contains("died 5 times"));
}

// Two tests, since each mostly waits.
#[test]
fn an_item_that_kills_its_worker_is_parked_on_sqlite() {
    assert_poison_is_parked(&TestDb::sqlite());
}

#[test]
fn an_item_that_kills_its_worker_is_parked_on_postgres() {
    TestDb::postgres().iter().for_each(assert_poison_is_parked);
}

#[test]
fn kills_from_outside_repeat_nothing_and_park_nothing() {
    each_rig(Channel::new(Q), |rig| {
        rig.send((0..3000).map(|number| NewItem::new(number.to_string())));
        for batch in [0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 5] {
            let mut child = start(rig);
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
            lines.by_ref().filter(|line| line.contains(HANDLING)).nth(batch);
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert!(finishes(rig));
        rig.assert_done_once(3000);
        assert_eq!(rig.left(), [""; 0]);
    });
}
