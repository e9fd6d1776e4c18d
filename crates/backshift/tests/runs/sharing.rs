//! Sharing SQLite's one write lock with other clients.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backshift::{Execution, RunOptions};
use backshift_testbed::TestDb;

use crate::common::{Project, wait_until};

/// Beside runs that write in back-to-back transactions, a client with the usual timeout gets its turns.
fn client_is_not_starved_by(runs: i64) {
    let db = TestDb::sqlite();
    db.execute("CREATE TABLE tick (run integer)");
    let project = Project::deployed(
        &db,
        "program: BUSY\nsections:
          MAIN:
            - {step: EVER, do_while: SELECT 1, native: nap, sql: INSERT INTO tick VALUES (%ProcessInstance), commit_every: 1}",
    );
    let engine = project.engine().native("nap", |_| {
        std::thread::sleep(Duration::from_millis(100));
        Ok(())
    });
    let stop = Arc::new(AtomicBool::new(false));
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        for run in 0..runs {
            let execution = Execution { stop: stop.clone(), ..Execution::default() };
            let (engine, options) =
                (&engine, RunOptions { run_control: run.to_string(), execution, ..Default::default() });
            scope.spawn(move || engine.run("BUSY", &options).unwrap());
        }
        let mut client = db.session();
        client.execute("PRAGMA busy_timeout = 5000");
        let outcomes = (0..2).map(|_| {
            wait_until(|| client.count("SELECT count(DISTINCT run) FROM tick") == runs);
            client.try_execute("DELETE FROM tick").map_err(|error| error.to_string())
        });
        let outcomes = outcomes.collect();
        stop.store(true, Ordering::Relaxed);
        outcomes
    });
    assert_eq!(outcomes, [Ok(()), Ok(())]);
}

#[test]
fn one_run_leaves_the_write_lock_free_now_and_then() {
    client_is_not_starved_by(1);
}

#[test]
fn runs_that_take_turns_leave_it_free_too() {
    client_is_not_starved_by(2);
}

#[test]
fn many_runs_leave_it_free_too() {
    client_is_not_starved_by(5);
}
