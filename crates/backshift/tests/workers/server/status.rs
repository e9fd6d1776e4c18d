//! What `status` shows, and when it is unhealthy.

use backshift::{RunOptions, ServeOptions};
use backshift_testbed::{TestDb, each_database};
use jiff::SignedDuration;

use super::{Embedded, Process, drain, later, queues, send};
use crate::common::{Project, assert_mentions, wait_until};

/// To a clock that is ahead, other tests' transactions look old.
fn problems(engine: &backshift::Backshift) -> Vec<String> {
    engine
        .status()
        .unwrap()
        .problems
        .into_iter()
        .map(|problem| problem.text)
        .filter(|text| !text.contains("vacuum"))
        .collect()
}

#[test]
fn work_that_is_due_needs_a_server_that_would_take_it() {
    each_database(|db| {
        let project = queues(db, "queue: INBOX\n---\nschedule: HOURLY\nevery: 1h\nrun: TICK");
        send(db, "INBOX", 1);
        assert_mentions(&project.cli(&["status"], 0).stdout, &["No server", "queue INBOX", "Healthy."]);
        send(db, "A", 2);
        project.cli(&["submit", "TICK"], 0);
        let server = Embedded::start(project.engine(), ServeOptions { only: vec!["B".into()], ..Default::default() });
        wait_until(|| project.engine().status().unwrap().workers.len() == 1);

        let health = project.json(&["status"], 1);
        assert_eq!((&health["healthy"], &health["workers"][0]["only"][0]), (&false.into(), &"B".into()));
        assert_mentions(&health["problems"].to_string(), &["queue A has work ready", "run 1 of TICK is due", "--only"]);
        drop(server);
        let tomorrow = later(project.engine(), SignedDuration::from_hours(24)).status().unwrap();
        let backlog = tomorrow.backlogs.iter().find(|backlog| backlog.channel == "queue A").unwrap();
        assert_eq!((backlog.ready, tomorrow.at.duration_since(backlog.ready_since.unwrap()).as_hours()), (2, 24));
        assert!(tomorrow.problems.iter().any(|problem| problem.text.starts_with("schedule HOURLY is due")));

        drain(&project.engine());
        project.cli(&["status"], 0);
    });
}

#[test]
fn failed_work_is_a_problem_until_it_is_dealt_with() {
    each_database(|db| {
        let step = "sections: {MAIN: [{step: S, sql: 'INSERT INTO SEEN (N) SELECT 1 / count(*) FROM SEEN'}]}";
        let more = format!(
            "program: FAIL\n{step}\n---\nprogram: ONCE\nrestart: false\n{step}\n---
queue: BAD\nretries: 0\nhandler: {{sql: INSERT INTO SEEN (N) VALUES (1 / 0)}}"
        );
        let project = queues(db, &more);
        ["FAIL", "ONCE"].iter().for_each(|name| _ = project.run(name, &RunOptions::default()));
        send(db, "BAD", 1);
        drain(&project.engine());
        let said = project.cli(&["status"], 1).stdout;
        assert_mentions(&said, &["3 problems", "queue BAD: 1 failed", "run 1 of FAIL failed", "run 2 of ONCE failed"]);

        let hinted = said.split('`').find(|words| words.starts_with("backshift queue browse")).unwrap();
        let name = hinted.trim_start_matches("backshift queue browse ").trim_matches('\'');
        let id = project.json(&["queue", "browse", name], 0)[0]["id"].to_string();
        project.cli(&["queue", "discard", name, &id], 0);
        project.cli(&["cancel", "1"], 0);
        assert_eq!(problems(&later(project.engine(), SignedDuration::from_hours(25))), [""; 0]);
        ["TICK", "ONCE"].iter().for_each(|name| _ = project.run(name, &RunOptions::default()));
        project.cli(&["status"], 0);
    });
}

#[test]
fn a_killed_server_is_not_listed() {
    each_database(|db| {
        let project = queues(db, "");
        let server = Process::serving(&project);
        let listed = || project.engine().status().unwrap().workers.iter().map(|worker| worker.pid).collect::<Vec<_>>();
        wait_until(|| listed() == [server.running.0.id()]);
        drop(server);
        wait_until(|| listed().is_empty());
    });
}

#[test]
fn an_old_transaction_is_named() {
    // Transactions in other databases of a shared server would count too.
    let Some(postgres) = backshift_testbed::Postgres::start() else { return };
    let db = TestDb::on(&postgres);
    let (project, mut report) = (queues(&db, ""), db.session());
    report.execute("SET application_name = 'month end'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'hunter2'");
    let after = |minutes| later(project.engine(), SignedDuration::from_mins(minutes)).status().unwrap();
    assert!(after(0).old_transaction.is_none());
    assert!(after(2).old_transaction.is_some() && after(2).healthy);
    let health = serde_json::to_string(&after(11)).unwrap();
    assert_mentions(&health, &["holding back vacuum", "month end", &report.one("SELECT pg_backend_pid()")]);
    assert!(!health.contains("hunter2"));
}

#[test]
fn a_database_without_a_deployment_is_not_healthy() {
    let Some(db) = TestDb::postgres() else { return };
    assert_mentions(&Project::new(&db, "").cli(&["status"], 1).stderr, &["nothing is deployed"]);
}
