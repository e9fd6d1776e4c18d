//! Retries, time limits, concurrency and waiting for a file.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use backshift::{RestartOptions, RunOptions, Status};
use backshift_testbed::{TestDb, each_database};

use super::{Office, note, serve};
use crate::common::{assert_mentions, wait_until};

fn with_policy<'d>(db: &'d TestDb, policy: &str) -> Office<'d> {
    let office = Office::undeployed(db, "");
    office.project.write("backshift.yaml", "project: test\nlocations: {INBOX: inbox}");
    office.redeploy("note.yaml", "sections:", &format!("policy: {policy}\nsections:"));
    office
}

#[test]
fn a_retry_goes_on_from_the_checkpoint_after_its_delay_with_the_same_definitions() {
    each_database(|db| {
        let office = with_policy(db, "{retries: 2, retry_delay: 10m}");
        db.execute("INSERT INTO fault VALUES ('A'), ('B')");
        let [cured, hopeless] = ["A", "B"].map(|text| office.submit("NOTE", super::note_apart(text)));
        office.serve();
        db.execute("DELETE FROM fault WHERE text = 'A'");
        office.redeploy("note.yaml", "lower(%Bind(TEXT))", "'new'");
        office.serve_at("01-04T12:09");
        assert_eq!(office.status(cured), Status::Failed);
        assert_eq!(office.waiting(cured), "it is due at 2027-01-04 12:10:00 UTC");
        ["01-04T12:10", "01-04T12:20", "01-04T12:30"].iter().for_each(|time| office.serve_at(time));
        assert_eq!((office.status(cured), office.trail().as_str()), (Status::Success, "A B a"));
        let report = office.report(hopeless);
        assert_eq!((report.status, report.restarts, report.queue.unwrap().due_at), (Status::Failed, 2, None));
    });
}

#[test]
fn a_run_that_an_operator_restarts_or_cancels_is_not_retried_as_well() {
    each_database(|db| {
        let office = with_policy(db, "{retries: 5}");
        db.execute("INSERT INTO fault VALUES ('A'), ('B')");
        let [restarted, cancelled] = ["A", "B"].map(|text| office.submit("NOTE", super::note_apart(text)));
        office.serve();
        db.execute("DELETE FROM fault");
        office.engine().restart(restarted, &RestartOptions::default()).unwrap();
        office.engine().cancel(cancelled, false).unwrap();
        office.serve_at("01-05T00:00");
        assert_eq!((office.trail().as_str(), db.count("SELECT count(*) FROM backshift_run_queue")), ("A B a", 0));
    });
}

#[test]
fn a_time_limit_stops_a_run_and_a_job_with_its_step() {
    for (name, words) in [("NOTE", "its time limit of 20s"), ("LIMITED", "its time limit of 10s")] {
        each_database(|db| {
            let office = with_policy(db, "{time_limit: 20s, retries: 3}");
            let steps = "steps: [{run: NOTE}, {step: NEXT, run: NOTE, params: {TEXT: B}}]";
            office.project.write("main.yaml", format!("job: LIMITED\npolicy: {{time_limit: 10s}}\n{steps}"));
            office.deploy();
            db.execute("INSERT INTO snag VALUES ('TICK')");
            let (run, engine) = (office.submit(name, RunOptions::default()), office.engine());
            std::thread::scope(|scope| {
                scope.spawn(|| serve(&engine, 1, &[]));
                wait_until(|| office.trail() == "TICK");
                office.set_clock(if name == "NOTE" { "01-04T12:00:20" } else { "01-04T12:00:10" });
            });
            assert_mentions(&office.error(run), &[words]);
            db.execute("DELETE FROM snag");
            office.serve_at("01-05T00:00");
            assert_eq!(office.status(run), Status::Failed);
            assert_eq!(engine.restart(run, &RestartOptions::default()).unwrap().status, Status::Success);
            assert_eq!(office.trail(), if name == "NOTE" { "TICK tick" } else { "TICK tick B b" });
        });
    }
}

#[test]
fn no_more_than_the_maximum_run_at_once() {
    // On SQLite a run that waits in a handler keeps every other from starting anyway.
    let Some(db) = &TestDb::postgres() else { return };
    let office =
        Office::open(db, "program: SLOW\npolicy: {max_concurrent: 2}\nsections: {MAIN: [{step: S, native: wait}]}");
    let runs =
        ["A", "B", "C"].map(|id| office.submit("SLOW", RunOptions { run_control: id.into(), ..Default::default() }));
    let other = office.submit("NOTE", note("A"));
    let (release, released) = channel::<()>();
    let released = Mutex::new(released);
    let engine = office.engine().native("wait", move |_| Ok(_ = released.lock().unwrap().recv()));
    std::thread::scope(|scope| {
        let _release = release;
        (0..2).for_each(|_| _ = scope.spawn(|| serve(&engine, 3, &[])));
        wait_until(|| office.status(other) == Status::Success);
        assert_eq!(runs.map(|run| office.status(run)), [Status::Running, Status::Running, Status::Queued]);
        assert_mentions(&office.waiting(runs[2]), &["`max_concurrent` of 2"]);
    });
    assert_eq!(runs.map(|run| office.status(run)), [Status::Success; 3]);
}

#[test]
fn a_run_waits_for_its_file() {
    each_database(|db| {
        let office = with_policy(db, "{wait_for: 'INBOX:%Bind(TEXT)_%AsOfDate.csv'}");
        let [waiting, astray] = ["A", "../A"].map(|text| office.submit("NOTE", note(text)));
        office.project.write("inbox/A_2027-01-05.csv", "");
        office.serve_at("01-05T06:00");
        assert_eq!(office.waiting(waiting), "it needs the file INBOX:A_2027-01-04.csv");
        assert_mentions(&office.error(astray), &["leads out of the location"]);
        office.project.write("inbox/A_2027-01-04.csv", "");
        let corrected = office.submit("NOTE", note("B"));
        office.serve();
        assert_eq!(office.trail(), "A a");
        office.redeploy("note.yaml", "%Bind(TEXT)_%AsOfDate", "A_%AsOfDate");
        office.serve();
        assert_eq!(office.status(corrected), Status::Success);
    });
}
