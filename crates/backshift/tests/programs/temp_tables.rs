//! Instances of temporary tables, and whose they are.

use backshift::{RunOptions, Status};

use crate::case::{Case, assert_status, mend, program, restart, said};
use crate::common::{Project, assert_mentions};

fn staging() -> Case {
    program(
        "
        params: {N: integer}
        state: {ROWS: integer, TOTAL: integer}
        temp_tables: [STAGE_TAO]
        sections:
          MAIN:
            - {step: FILL, sql: INSERT INTO %Table(STAGE_TAO) (N) VALUES (%Bind(N)), commit: after}
            - $BROKEN
            - {step: CALL, call_section: LIB.SUM}
        ---
        program: LIB
        type: library
        temp_tables: [STAGE_TAO]
        sections:
          SUM:
            public: true
            steps:
              - step: SAY
                sql: '%Select(ROWS, TOTAL) SELECT count(*), sum(N) FROM %Table(STAGE_TAO)'
                log_message: '%Bind(ROWS) of %Bind(TOTAL)'
        ---
        record: STAGE_TAO
        type: temp
        fields: {N: integer}",
    )
}

fn stage(project: &Project, number: i64) -> i64 {
    project.run("P", &RunOptions { run_control: number.to_string(), ..RunOptions::default().param("N", number) }).run
}

#[test]
fn each_unfinished_run_keeps_its_own_instance() {
    staging().deployed(|db, project| {
        let runs = [stage(project, 10), stage(project, 20)];
        mend(db);
        assert_eq!(said(project, stage(project, 30)), ["1 of 30"]);
        for (run, expected) in runs.into_iter().zip(["1 of 10", "1 of 20"]) {
            assert_status(&restart(project, run), Status::Success);
            assert_eq!(said(project, run), [expected]);
        }
    });
}

#[test]
fn success_and_cancel_free_the_instance_and_the_next_run_empties_it() {
    staging().deployed(|db, project| {
        project.engine().cancel(stage(project, 10), false).unwrap();
        mend(db);
        assert_eq!(said(project, stage(project, 20)), ["1 of 20"]);
        assert_eq!(said(project, stage(project, 30)), ["1 of 30"]);
        assert_eq!(db.column("SELECT n FROM stage_tao1"), ["30"]);
        assert!(db.try_rows("SELECT n FROM stage_tao2").is_err());
    });
}

#[test]
fn someone_elses_table_with_an_instances_name_is_left_alone() {
    staging().deployed(|db, project| {
        db.execute("CREATE TABLE stage_tao1 (n integer); INSERT INTO stage_tao1 VALUES (7)");
        mend(db);
        assert_eq!(said(project, stage(project, 10)), ["1 of 10"]);
        assert_eq!(db.column("SELECT n FROM stage_tao1"), ["7"]);
    });
}

#[test]
fn a_restart_does_not_go_on_without_its_rows() {
    staging().deployed(|db, project| {
        let run = stage(project, 10);
        mend(db);
        db.execute("DROP TABLE stage_tao1");
        project.deploy();
        assert_mentions(&project.cli(&["restart", &run.to_string()], 1).stderr, &["is gone", "cancel"]);
        project.engine().cancel(run, false).unwrap();
        assert_eq!(said(project, stage(project, 20)), ["1 of 20"]);
    });
}

#[test]
fn a_program_that_is_called_by_name_gets_its_instance_then() {
    program(
        "
        state: {AE_APPLID: {type: text, default: LIB}, AE_SECTION: {type: text, default: WORK}}
        sections: {MAIN: [{step: CALL, call_section: {dynamic: true}}]}
        ---
        program: LIB
        type: library
        temp_tables: [STAGE_TAO]
        sections:
          WORK:
            public: true
            steps:
              - {step: FILL, sql: INSERT INTO %Table(STAGE_TAO) (N) VALUES (7), commit: after}
              - $BROKEN
              - {step: COPY, sql: INSERT INTO done SELECT N FROM %Table(STAGE_TAO)}
        ---
        record: STAGE_TAO
        type: temp
        fields: {N: integer}",
    )
    .leaves(&[7])
    .restarts();
}
