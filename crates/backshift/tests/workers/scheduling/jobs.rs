//! Jobs, in the foreground and on servers.

use backshift::{RestartOptions, RunOptions, RunReport, Status};
use backshift_testbed::{PgBouncer, TestDb, each_database};

use super::{Office, serve};
use crate::common::assert_mentions;

pub const NIGHT: &str = "
job: NIGHT
params: {FIRST: {type: text, default: A}, WARN: {type: integer, default: 0}}
steps:
  - {step: OPEN, run: NOTE, params: {TEXT: '%Bind(FIRST)', WARN: '%Bind(WARN)'}}
  - {step: LEFT, run: NOTE, params: {TEXT: B}}
  - {step: RIGHT, run: INNER, after: OPEN, run_control: R}
  - {step: CLOSE, run: NOTE, params: {TEXT: E}, after: [LEFT, RIGHT]}
  - {step: ALERT, run: NOTE, params: {TEXT: X}, when: failure, run_control: ALERT}
  - {step: REVIEW, run: NOTE, params: {TEXT: W}, when: warning}
---
job: INNER
steps:
  - {step: ONE, run: NOTE, params: {TEXT: C}}
  - {step: TWO, run: NOTE, params: {TEXT: D}}
";

impl Office<'_> {
    /// In the foreground, or through the servers.
    fn run_job(&self, options: RunOptions, in_foreground: bool) -> RunReport {
        if in_foreground {
            return self.engine().run("NIGHT", &options).unwrap();
        }
        let job = self.submit("NIGHT", options);
        serve(&self.engine(), 1, &["NIGHT"]);
        self.report(job)
    }

    /// The letters of the trail, sorted, once the order of the steps has been checked.
    #[track_caller]
    pub(super) fn letters(&self) -> String {
        let trail = self.trail();
        for [before, after] in [['a', 'B'], ['a', 'C'], ['c', 'D'], ['b', 'E'], ['d', 'E']] {
            assert!(
                !trail.contains(after) || trail.find(before).is_some_and(|at| Some(at) < trail.find(after)),
                "{trail}"
            );
        }
        let mut letters: Vec<_> = trail.split(' ').collect();
        letters.sort();
        letters.concat()
    }
}

fn statuses(job: &RunReport) -> String {
    Vec::from_iter(job.steps.iter().map(|step| step.status)).join(" ")
}

#[test]
fn steps_run_in_series_and_in_parallel_with_the_jobs_values() {
    for (in_foreground, warn) in [(true, 0), (false, 1)] {
        each_database(|db| {
            let office = Office::open(db, NIGHT);
            let options = RunOptions { as_of: "2026-12-31".parse().ok(), ..RunOptions::default().param("WARN", warn) };
            let job = office.run_job(options, in_foreground);
            let expected = match warn {
                0 => (Status::Success, "success success success success skipped skipped", "ABCDEabcde"),
                _ => (Status::Warning, "warning success success success skipped success", "ABCDEWabcdew"),
            };
            assert_eq!((job.status, statuses(&job).as_str(), office.letters().as_str()), expected);
            assert_eq!(db.rows("SELECT DISTINCT day, job FROM trail WHERE text IN ('A', 'e')"), [["2026-12-31", "1"]]);
            assert_eq!(db.count("SELECT count(*) FROM backshift_run_queue"), 0);
        });
    }
}

#[test]
fn a_restart_goes_on_inside_the_step_that_failed() {
    for in_foreground in [true, false] {
        each_database(|db| {
            let office = Office::open(db, NIGHT);
            db.execute("INSERT INTO fault VALUES ('D')");
            let job = office.run_job(RunOptions::default(), in_foreground);
            assert_eq!(statuses(&job), "success success failed skipped success skipped");
            assert_mentions(&office.error(job.run), &["step RIGHT", "step TWO"]);
            assert_mentions(&office.project.cli(&["run", "NIGHT"], 1).stderr, &["unfinished", "restart 1"]);
            db.execute("DELETE FROM fault; DELETE FROM backshift_runs WHERE status = 'success'");
            assert_eq!(office.engine().restart(job.run, &RestartOptions::default()).unwrap().status, Status::Success);
            assert_eq!(office.letters(), "ABCDEXabcdex");
        });
    }
}

#[test]
fn a_step_that_an_operator_has_finished_is_not_repeated_even_if_renamed() {
    each_database(|db| {
        let office = Office::open(db, NIGHT);
        db.execute("INSERT INTO fault VALUES ('A')");
        office.project.cli(&["run", "NIGHT"], 1);
        db.execute("DELETE FROM fault");
        office.project.cli(&["restart", "2"], 0);
        office.project.edit("main.yaml", "OPEN", "BEGIN");
        office.deploy();
        assert_mentions(&office.project.cli(&["restart", "1"], 1).stderr, &["step `OPEN`", "--keep-definitions"]);
        office.project.cli(&["restart", "1", "--keep-definitions"], 0);
        assert_eq!(office.letters(), "ABCDEXabcdex");
        assert_mentions(&office.project.cli(&["show", "1"], 0).stdout, &["REVIEW", "skipped"]);
    });
}

#[test]
fn a_job_under_way_keeps_its_steps_and_waits_for_their_retries() {
    each_database(|db| {
        let office = Office::open(db, &NIGHT.replace("{TEXT: C}", "{TEXT: C}, policy: {retries: 1}"));
        db.execute("INSERT INTO fault VALUES ('C')");
        assert_eq!(office.run_job(RunOptions::default(), false).status, Status::Running);
        db.execute("DELETE FROM fault");
        office.redeploy("main.yaml", "TEXT: E", "TEXT: Z");
        office.serve_at("01-04T12:01");
        assert_eq!((office.status(1), office.letters().as_str()), (Status::Success, "ABCDEabcde"));
    });
}

#[test]
fn cancelling_a_job_cancels_its_unfinished_steps() {
    each_database(|db| {
        let waits = NIGHT.replace("{TEXT: B}", "{TEXT: B}, policy: {wait_for: never.csv}");
        let office = Office::open(db, &waits);
        db.execute("INSERT INTO fault VALUES ('C')");
        let job = office.run_job(RunOptions::default(), false);
        assert_eq!(job.steps[1].waiting.as_deref(), Some("it needs the file never.csv"));
        let job = office.engine().cancel(job.run, false).unwrap();
        assert_eq!(statuses(&job), "success cancelled cancelled skipped skipped skipped");
        assert_eq!(db.count("SELECT count(*) FROM backshift_runs WHERE live OR status = 'queued'"), 0);
    });
}

#[test]
fn a_job_does_not_wait_for_ever_behind_its_own_failure() {
    each_database(|db| {
        let office = Office::open(db, &NIGHT.replace(", run_control: R", "").replace(", run_control: ALERT", ""));
        db.execute("INSERT INTO fault VALUES ('B')");
        let job = office.run_job(RunOptions::default(), false);
        assert_eq!((job.status, office.trail().as_str()), (Status::Failed, "A a B"));
        assert_eq!(statuses(&job), "success failed failed skipped cancelled skipped");
        db.execute("DELETE FROM fault");
        assert_eq!(office.engine().restart(job.run, &RestartOptions::default()).unwrap().status, Status::Success);
        assert_eq!(office.letters(), "ABCDEabcde");
    });
}

#[test]
fn a_job_fails_and_restarts_behind_a_pooler() {
    let Some(db) = &TestDb::postgres() else { return };
    let Some(pooler) = PgBouncer::before(db.url(), 4) else { return };
    let office = Office::open(db, &format!("{NIGHT}---\nschedule: NIGHTLY\ncron: 0 22 * * *\nrun: NIGHT"));
    let engine = office.engine().database(pooler.url());
    db.execute("INSERT INTO fault VALUES ('D')");
    office.set_clock("01-04T22:00");
    serve(&engine, 2, &[]);
    assert_eq!(office.status(1), Status::Failed);
    db.execute("DELETE FROM fault");
    assert_eq!(engine.restart(1, &RestartOptions::default()).unwrap().status, Status::Success);
    assert_eq!(office.letters(), "ABCDEXabcdex");
}
