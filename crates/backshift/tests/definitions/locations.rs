//! The `locations` setting.

use backshift::{Error, RunOptions, Status};
use backshift_testbed::each_database;

use crate::common::{Project, assert_mentions};

#[test]
fn check_refuses_a_location_that_no_machine_could_use() {
    each_database(|db| {
        let project = Project::new(db, "");
        project.write("backshift.yaml", "project: test\nlocations:\n  a/b: out\n  EMPTY: ''\n  OPEN: '%Env(HOME/out'");
        let Err(Error::Invalid(found)) = project.engine().check() else { panic!("it was accepted") };
        let clues = ["cannot name a location", "backshift.yaml:3", "`EMPTY` has no path", "never closed"];
        assert_mentions(&found.to_string(), &clues);
    });
}

#[test]
fn a_location_that_this_machine_lacks_stops_no_other_program() {
    each_database(|db| {
        let project = Project::new(db, "program: P\nsections: {MAIN: []}");
        project.write("backshift.yaml", "project: test\nlocations: {BANK: '%Env(BACKSHIFT_UNSET)/out'}");
        project.deploy();
        assert_eq!(project.run("P", &RunOptions::default()).status, Status::Success);
    });
}
