//! Giving a run up.

use backshift::Status;
use backshift_testbed::each_database;

use crate::billing::{assert_billed_once, billing, charges, fail, failed, spawn, status, sticky, stuck};
use crate::common::assert_mentions;

#[test]
fn cancel_stops_a_running_run_and_keeps_what_it_committed() {
    each_database(|db| {
        let project = sticky(db);
        let mut owner = stuck(db, &project, &["run", "BILL"], 25);
        assert_eq!(project.json(&["cancel", "1"], 0)["status"], "cancelled");
        assert_eq!((owner.exit_status(), status(&project), charges(db)), (Some(1), Status::Cancelled, 20));
        assert_eq!(spawn(&project, &["run", "BILL"], 0).exit_status(), Some(0));
        assert_billed_once(db);
    });
}

#[test]
fn cancel_frees_a_failed_run_for_good() {
    each_database(|db| {
        let project = failed(db);
        // An operator must be able to do this however wrong the folder is.
        project.write("wrong.yaml", "program: [");
        project.cli(&["cancel", "1"], 0);
        project.cli(&["cancel", "1"], 0);
        std::fs::remove_file(project.path().join("wrong.yaml")).unwrap();
        assert_eq!(db.count("SELECT count(*) FROM backshift_run_keys"), 0);
        assert_mentions(&project.cli(&["restart", "1"], 1).stderr, &["cancelled"]);
        let next = project.json(&["run", "BILL"], 0)["run"].to_string();
        assert_billed_once(db);
        assert_mentions(&project.cli(&["cancel", &next], 1).stderr, &["has ended", "success"]);
    });
}

#[test]
fn a_run_that_failed_in_a_critical_section_is_cancelled_only_by_force() {
    each_database(|db| {
        let project = billing(db, "");
        project.edit("main.yaml", "critical: false", "critical: true");
        project.deploy();
        fail(db, &project);
        assert_mentions(&project.cli(&["cancel", "1"], 1).stderr, &["critical", "restart 1", "--force"]);
        assert_eq!(status(&project), Status::Failed);
        project.cli(&["cancel", "1", "--force"], 0);
        assert_eq!(status(&project), Status::Cancelled);
    });
}

#[test]
fn a_run_that_committed_in_a_critical_section_is_not_disturbed() {
    each_database(|db| {
        let project = sticky(db);
        project.edit("main.yaml", "  MAIN:\n", "  MAIN:\n    critical: true\n    steps:\n");
        project.deploy();
        let _owner = stuck(db, &project, &["run", "BILL"], 25);
        assert_mentions(&project.cli(&["cancel", "1"], 1).stderr, &["critical"]);
        assert_eq!(status(&project), Status::Running);
    });
}
