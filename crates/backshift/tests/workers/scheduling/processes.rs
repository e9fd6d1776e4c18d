//! Servers and jobs that are killed, stopped or cancelled while they work.

use std::process::Command;

use backshift::{RunOptions, Status};
use backshift_testbed::{TestDb, each_database};

use super::jobs::NIGHT;
use super::{Office, note};
use crate::common::{Running, wait_until};

const SERVE: [&str; 2] = ["serve", "--until-idle"];

/// Returns once the command hangs in the `NOTE` with this text. The next one to try will not.
fn hanging(office: &Office, arguments: &[&str], text: &str) -> Running {
    // By the real clock, as the commands are.
    *office.now.lock().unwrap() = jiff::Timestamp::now();
    office.db.execute(&format!("INSERT INTO snag VALUES ('{text}')"));
    let running = office.project.start(arguments);
    wait_until(|| office.trail().contains(text));
    running
}

/// Gives its exit status.
fn stop(db: &TestDb, mut running: Running, signal: &str) -> Option<i32> {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -s {signal} {}", running.0.id())]).status().unwrap().success()
    );
    let status = running.0.wait().unwrap().code();
    db.execute("DELETE FROM snag");
    status
}

fn serve_until_done(office: &Office) {
    wait_until(|| {
        office.project.cli(&SERVE, 0);
        office.project.json(&["show", "1"], 0)["status"] == "success"
    });
}

#[test]
fn a_server_that_is_stopped_returns_its_run_to_the_queue() {
    each_database(|db| {
        let office = Office::open(db, "");
        office.project.engine().submit("NOTE", &note("A").into()).unwrap();
        assert_eq!(stop(db, hanging(&office, &SERVE, "A"), "TERM"), Some(0));
        assert_eq!((office.status(1), office.report(1).error), (Status::Queued, None));
        office.project.cli(&["run", "NOTE"], 1);
        office.project.cli(&SERVE, 0);
        assert_eq!((office.status(1), office.trail().as_str()), (Status::Success, "A a"));
    });
}

#[test]
fn a_job_that_is_killed_or_interrupted_goes_on_without_repeating_a_step() {
    for (signal, by_server) in [("KILL", false), ("KILL", true), ("INT", false)] {
        each_database(|db| {
            let office = Office::open(db, NIGHT);
            let status = stop(db, hanging(&office, &["run", "NIGHT"], "D"), signal);
            assert_eq!(status, (signal == "INT").then_some(1));
            wait_until(|| office.status(1) == if signal == "INT" { Status::Failed } else { Status::Abandoned });
            match by_server {
                true => serve_until_done(&office),
                false => _ = office.project.cli(&["restart", "1"], 0),
            }
            assert_eq!(office.letters(), "ABCDEabcde");
        });
    }
}

#[test]
fn a_job_survives_servers_that_are_killed_at_any_moment() {
    each_database(|db| {
        let office = Office::open(db, NIGHT);
        office.project.engine().submit("NIGHT", &RunOptions::default().into()).unwrap();
        let progress = "SELECT (SELECT count(*) FROM trail) + (SELECT count(*) FROM backshift_run_log)";
        for _ in 0..8 {
            let (before, mut server) = (db.count(progress), office.project.start(&SERVE));
            wait_until(|| db.count(progress) > before + 1 || server.0.try_wait().unwrap().is_some());
        }
        serve_until_done(&office);
        assert_eq!(office.letters(), "ABCDEabcde");
    });
}

#[test]
fn cancelling_a_job_in_the_foreground_stops_its_step() {
    each_database(|db| {
        let office = Office::open(db, NIGHT);
        let mut running = hanging(&office, &["run", "NIGHT"], "A");
        office.project.cli(&["cancel", "1"], 0);
        assert_eq!(running.0.wait().unwrap().code(), Some(1));
        assert_eq!(([1, 2].map(|run| office.status(run)), office.trail().as_str()), ([Status::Cancelled; 2], "A"));
    });
}

#[test]
fn a_job_in_the_foreground_outlives_its_connections() {
    let Some(db) = &TestDb::postgres() else { return };
    let office = Office::open(db, NIGHT);
    let mut running = hanging(&office, &["run", "NIGHT"], "A");
    db.execute("DELETE FROM snag");
    db.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'",
    );
    assert_eq!((running.0.wait().unwrap().code(), office.letters().as_str()), (Some(0), "ABCDEabcde"));
}
