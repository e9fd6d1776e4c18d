//! Which definitions a run and its restarts use.

use backshift::Status;
use backshift_testbed::{TestDb, each_database};

use crate::billing::{Held, assert_billed_once, billing, charges, failed, restart, status};
use crate::common::{assert_mentions, backshift, finish};

const DOUBLE_FEE: (&str, &str) = ("%Bind(FEE), %AsOfDate", "%Bind(FEE) * 2, %AsOfDate");

fn total(db: &TestDb) -> i64 {
    db.count("SELECT sum(fee) FROM charge")
}

#[test]
fn a_restart_takes_the_newest_definitions_that_have_its_position() {
    each_database(|db| {
        let project = failed(db);
        project.edit("main.yaml", DOUBLE_FEE.0, DOUBLE_FEE.1);
        project.edit("main.yaml", "{step: HELLO, log_message: begun}", "{step: NEW, sql: DELETE FROM charge}");
        project.edit("main.yaml", "{ID: integer,", "{ADDED: text, ID: integer,");
        project.deploy();
        restart(&project.engine());
        assert_billed_once(db);
        assert_eq!(total(db), 20 * 5 + 80 * 10);
    });
}

#[test]
fn a_restart_says_why_the_newest_definitions_do_not_fit_and_can_keep_the_old() {
    each_database(|db| {
        let project = failed(db);
        for (old, new, clue) in [
            ("step: EACH", "step: EVERY", "step EACH"),
            ("key: id", "mode: restartable", "key ID"),
            ("program: BILL", "program: INVOICE", "no program `BILL`"),
            ("state:", "params: {NEEDED: integer}\nstate:", "needs the parameter `NEEDED`"),
            ("state:", "restart: false\nstate:", "now has `restart: false`"),
            ("{ID: integer,", "{ID: char(1),", "no longer fits"),
        ] {
            project.edit("main.yaml", old, new);
            project.deploy();
            assert_mentions(&project.cli(&["restart", "1"], 1).stderr, &[clue, "--keep-definitions"]);
            assert_eq!((status(&project), charges(db)), (Status::Failed, 20));
            project.edit("main.yaml", new, old);
        }
        project.edit("main.yaml", DOUBLE_FEE.0, DOUBLE_FEE.1);
        project.deploy();
        project.cli(&["restart", "1", "--keep-definitions"], 0);
        assert_billed_once(db);
        assert_eq!(total(db), 500);
    });
}

#[test]
fn running_work_keeps_its_definitions_through_a_deployment() {
    let Some(db) = TestDb::postgres() else { return };
    let project = billing(&db, Held::STEP);
    let owner = Held::start(&project);
    project.edit("main.yaml", DOUBLE_FEE.0, DOUBLE_FEE.1);
    project.deploy();
    assert_eq!((owner.finish().unwrap().deployment, total(&db)), (1, 500));
}

#[test]
fn a_changed_folder_is_deployed_on_sqlite_and_refused_on_postgres() {
    each_database(|db| {
        let project = billing(db, "");
        project.edit("main.yaml", DOUBLE_FEE.0, DOUBLE_FEE.1);
        if db.is_postgres() {
            assert_mentions(&project.cli(&["run", "BILL"], 1).stderr, &["differs", "main.yaml", "backshift deploy"]);
            project.deploy();
        }
        assert_eq!(project.json(&["run", "BILL"], 0)["run"], 1);
        assert_eq!(total(db), 1000);
    });
}

#[test]
fn a_worker_needs_only_a_url() {
    each_database(|db| {
        let nowhere = tempfile::tempdir().unwrap();
        let command = |arguments: &[&str], status| {
            finish(backshift().env("BACKSHIFT_DB", db.url()).current_dir(&nowhere).args(arguments), status)
        };
        assert_mentions(&command(&["run", "BILL"], 1).stderr, &["nothing is deployed"]);
        drop(failed(db));
        assert_mentions(&command(&["show", "1"], 0).stdout, &["main.yaml:15"]);
        command(&["restart", "1"], 0);
        command(&["run", "BILL"], 0);
        assert_billed_once(db);
    });
}
