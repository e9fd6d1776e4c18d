//! A database that restarts, a listener that is cut, and a server that freezes.

use std::time::{Duration, Instant};

use backshift::{ServeOptions, Status};
use backshift_testbed::{Postgres, TestDb};
use jiff::SignedDuration;

use super::billing::{assert_billed_once, sessions, spawn, status, sticky, stuck};
use super::{Embedded, Process, assert_each_once, later, queues, seen, send};
use crate::common::{assert_mentions, wait_until};

#[test]
fn servers_lose_and_repeat_nothing_when_the_database_crashes_under_load() {
    let Some(postgres) = Postgres::start() else { return };
    let db = TestDb::on(&postgres);
    let project = queues(&db, "");
    send(&db, "A", 60_000);
    let servers = [(); 2].map(|()| Process::serving(&project));
    for _ in 0..2 {
        let before = seen(&db, "a");
        wait_until(|| seen(&db, "a") > before || before == 60_000);
        postgres.crash_and_restart();
    }
    send(&db, "B", 1);
    wait_until(|| seen(&db, "b") == 1 && db.count("SELECT count(*) FROM backshift_items") == 0);
    assert_each_once(&db, 60_000);
    wait_until(|| project.engine().status().unwrap().workers.len() == 2);
    let logs = servers.map(|server| server.stop("TERM")).concat();
    assert_mentions(&logs, &["the database: working again"]);
}

#[test]
fn a_crash_in_the_middle_of_a_takeover_strands_no_run() {
    let Some(postgres) = Postgres::start() else { return };
    let db = TestDb::on(&postgres);
    let project = sticky(&db);
    drop(stuck(&db, &project, &["run", "BILL"], 25));
    let mut obstacle = db.session();
    obstacle.execute("BEGIN; LOCK backshift_run_log");
    let mut server = spawn(&project, &["serve", "--until-idle"], 0);
    wait_until(|| sessions(&db, "wait_event_type = 'Lock'") > 0);
    postgres.crash_and_restart();
    assert_eq!(server.exit_status(), Some(0));
    assert_eq!(status(&project), Status::Success);
    assert_billed_once(&db);
}

#[test]
fn a_server_waits_for_a_database_that_takes_no_connections_yet() {
    let Some(postgres) = Postgres::start() else { return };
    let db = TestDb::on(&postgres);
    let (project, role) = (queues(&db, ""), "worker");
    db.execute(&format!(
        "CREATE ROLE {role} LOGIN CONNECTION LIMIT 0; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}"
    ));
    let url = format!("postgres://{role}@{}", db.url().split_once('@').unwrap().1);
    let mut command = crate::common::backshift();
    command.args(["--db", &url, "serve", "--listen", "off"]).current_dir(project.path());
    let server = Process::until_it_says(command, "waiting for the database");
    db.execute(&format!("ALTER ROLE {role} CONNECTION LIMIT -1"));
    send(&db, "A", 1);
    wait_until(|| seen(&db, "a") == 1);
    server.stop("TERM");
}

/// Waits until a message is handled while polls are blocked, which only a notification can bring about.
fn hears_notifications(db: &TestDb) {
    wait_until(|| {
        let mut obstacle = db.session();
        obstacle.execute("BEGIN; LOCK backshift_deployments");
        wait_until(|| {
            sessions(db, "wait_event_type = 'Lock'") > 0 && db.count("SELECT count(*) FROM backshift_workers") > 0
        });
        let (before, sent) = (seen(db, "a"), Instant::now());
        send(db, "A", 1);
        wait_until(|| seen(db, "a") > before || sent.elapsed() > Duration::from_secs(1));
        let was_heard = seen(db, "a") > before;
        drop(obstacle);
        wait_until(|| seen(db, "a") > before);
        was_heard
    });
}

#[test]
fn listening_resumes_after_it_is_cut() {
    let Some(db) = TestDb::postgres() else { return };
    let project = queues(&db, "");
    let _server = Process::serving(&project);
    wait_until(|| db.count("SELECT count(*) FROM backshift_workers") > 0);
    hears_notifications(&db);
    db.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'backshift'",
    );
    send(&db, "B", 1);
    wait_until(|| seen(&db, "b") == 1);
    hears_notifications(&db);
}

/// `url` leads to `db`, perhaps through a pooler.
pub fn a_frozen_server_loses_its_items(db: &TestDb, url: &str) {
    let handler = "[\"INSERT INTO SEEN VALUES (0, %Env(WHO))\", 'SELECT pg_advisory_xact_lock_shared(1)']";
    let project = queues(db, &format!("queue: GATED\nhandler: {{sql: {handler}}}"));
    let mut gate = db.session();
    gate.execute("SELECT pg_advisory_lock(1)");
    send(db, "GATED", 1);
    let mut command = crate::common::backshift();
    command.args(["--db", url, "serve", "--listen", "off"]).env("WHO", "frozen").current_dir(project.path());
    let frozen = Process::start(command);
    wait_until(|| {
        sessions(db, "wait_event = 'advisory'") > 0 && db.count("SELECT count(*) FROM backshift_workers") > 0
    });
    frozen.running.signal("STOP");
    drop(gate);

    project.edit("main.yaml", "%Env(WHO)", "'rescuer'");
    project.deploy();
    let engine = later(project.engine().database(url), SignedDuration::from_secs(31));
    let rescuer = Embedded::start(engine, ServeOptions::default());
    wait_until(|| seen(db, "rescuer") == 1);
    drop(rescuer);

    frozen.running.signal("CONT");
    send(db, "A", 1);
    wait_until(|| seen(db, "a") == 1);
    frozen.stop("TERM");
    assert_eq!((seen(db, "frozen"), seen(db, "rescuer")), (0, 1));
}

#[test]
fn a_frozen_server_loses_its_items_and_commits_none_of_them() {
    TestDb::postgres().iter().for_each(|db| a_frozen_server_loses_its_items(db, db.url()));
}
