//! What the engine announces about runs and schedules.

use backshift::{Status, SubmitOptions};
use backshift_testbed::{TestDb, each_database};

use super::{Office, note};

fn listening<'d>(db: &'d TestDb, event: &str, definitions: &str) -> Office<'d> {
    db.execute("CREATE TABLE heard (event_key text, message text)");
    let subscription = format!(
        "subscription: HEAR\nevent: backshift.{event}\nread: {{MESSAGE: /message}}
handler: {{sql: 'INSERT INTO heard VALUES (%Bind(EVENT_KEY), %Bind(MESSAGE))'}}\n"
    );
    let office = Office::undeployed(db, definitions);
    office.project.write("hear.yaml", subscription);
    office.deploy();
    office
}

fn heard(db: &TestDb) -> Vec<String> {
    db.column("SELECT event_key || ': ' || message FROM heard ORDER BY 1")
}

#[test]
fn every_failure_is_announced_once() {
    each_database(|db| {
        let office = listening(db, "run.failed", "job: ONE\nsteps: [{run: NOTE, run_control: JOB}]");
        db.execute("INSERT INTO fault VALUES ('TICK')");
        office.project.cli(&["run", "NOTE"], 1);
        office.submit("ONE", SubmitOptions::default());
        office.serve();
        assert_eq!(db.column("SELECT event_key FROM heard ORDER BY 1"), ["1", "2", "3"]);
        assert!(heard(db)[1].starts_with("2: step NOTE (run 3) failed: "), "{:?}", heard(db));
    });
}

#[test]
fn a_late_run_is_announced_once_for_each_time_that_it_misses() {
    each_database(|db| {
        let office = listening(db, "run.late", "");
        office.redeploy("note.yaml", "sections:", "policy: {start_within: 10m, finish_within: 1h}\nsections:");
        let held = office.submit("NOTE", SubmitOptions { hold: true, ..note("A").into() });
        office.submit("NOTE", note("B"));
        ["01-04T12:09", "01-04T12:11", "01-04T12:12"].iter().for_each(|time| office.serve_at(time));
        assert_eq!(heard(db), ["1: it had not started by 2027-01-04 12:10:00 UTC"]);
        office.engine().release(held).unwrap();
        office.serve_at("01-04T14:00");
        assert_eq!((office.status(held), heard(db).len()), (Status::Success, 2));
    });
}

#[test]
fn a_blocked_schedule_is_announced_but_not_at_every_slot() {
    each_database(|db| {
        let office = listening(db, "schedule.blocked", "schedule: OFTEN\nevery: 10m\nrun: NOTE");
        db.execute("INSERT INTO fault VALUES ('TICK')");
        ["01-04T12:10", "01-04T12:20", "01-04T12:30"].iter().for_each(|time| office.serve_at(time));
        assert_eq!(heard(db), ["OFTEN: its run 1 is failed"]);
        office.engine().cancel(1, false).unwrap();
        office.serve_at("01-04T13:00");
        assert_eq!(heard(db)[0], "OFTEN: 2 slots were missed, from 2027-01-04T12:40:00Z");
    });
}
