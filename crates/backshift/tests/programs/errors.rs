//! Going on after errors, and how a run ends.

use backshift::{RunOptions, Status};
use backshift_testbed::TestDb;

use crate::case::{Case, done, mend, program, restart, sections, steps};
use crate::common::{Project, assert_mentions};

#[test]
fn a_failure_names_its_place_its_row_and_its_values() {
    steps(
        "
        - step: EACH
          do_select: {sql: '%Select(N, M) SELECT id, amount FROM item', key: id}
          sql: INSERT INTO done VALUES (%Bind(M))",
    )
    .leaves(&[])
    .fails(&["main.yaml:7", "P.MAIN.EACH", "3 of EACH (N = 3)", "INSERT INTO done", "M = 30", "constraint"]);
}

#[test]
fn on_error_undoes_only_the_failing_statement() {
    for (policy, warnings) in [("ignore", 1), ("suppress", 0)] {
        steps(&format!(
            "
            - step: TRY
              sql: [INSERT INTO done VALUES (1), 'INSERT INTO done VALUES (7), (-1)', INSERT INTO done VALUES (2)]
              on_error: {policy}
            - {{step: CODE, sql: INSERT INTO done VALUES (10 + %ReturnCode)}}
            - {{step: AGAIN, sql: INSERT INTO done VALUES (20 + %ReturnCode)}}"
        ))
        .deployed(|db, project| {
            let report = project.run("P", &RunOptions::default());
            assert_eq!((report.status, done(db)), (Status::Success, vec![1, 2, 11, 20]));
            assert_eq!(project.log(report.run).len(), warnings);
        });
    }
}

/// Each bad row fails after it has written and logged.
fn loop_with_bad_rows(bad: &str, max_errors: u32, after: &str) -> Case {
    sections(&format!(
        "
        MAIN:
          - step: EACH
            do_select: {{sql: '%Select(N) SELECT id FROM item', key: id}}
            call_section: ROW
            commit_every: 1
            max_errors: {max_errors}
          - {after}
        ROW:
          - {{step: MARK, sql: INSERT INTO done VALUES (%Bind(N)), log_message: '%Bind(N)'}}
          - {{step: BAD, sql: 'INSERT INTO done SELECT -1 WHERE %Bind(N) IN ({bad})'}}"
    ))
}

#[test]
fn max_errors_sets_whole_rows_aside_and_ends_in_warning() {
    loop_with_bad_rows("2, 3", 2, "{step: LAST}")
        .leaves(&[1, 4])
        .logs(&["1", "4"])
        .ends(Status::Warning, &["set aside", "(N = 2)", "(N = 3)"]);
    loop_with_bad_rows("2, 3", 1, "{step: LAST}").leaves(&[1]).fails(&["max_errors", "(N = 3)"]);
    loop_with_bad_rows("9", 1, "{step: LAST}").leaves(&[1, 2, 3, 4]).succeeds();
}

#[test]
fn a_row_set_aside_before_a_restart_still_ends_in_warning() {
    loop_with_bad_rows("2", 1, "$BROKEN").deployed(|db, project| {
        let failed = project.run("P", &RunOptions::default());
        mend(db);
        assert_eq!((failed.status, restart(project, failed.run).status), (Status::Failed, Status::Warning));
    });
}

#[test]
fn ae_appstatus_decides_the_status() {
    for (code, status, kept) in [(0, Status::Success, &[1][..]), (1, Status::Warning, &[1]), (2, Status::Failed, &[])] {
        program(&format!(
            "
            state: {{AE_APPSTATUS: integer}}
            sections:
              MAIN: [{{step: SET, sql: [INSERT INTO done VALUES (1), '%Select(AE_APPSTATUS) SELECT {code}']}}]"
        ))
        .leaves(kept)
        .ends(status, &[]);
    }
}

#[test]
fn a_conflict_that_ends_sqlites_transaction_is_not_ignored() {
    for policy in ["on_error: ignore", "on_error: suppress", "max_errors: 5"] {
        let db = TestDb::sqlite();
        db.execute("CREATE TABLE done (n integer UNIQUE ON CONFLICT ROLLBACK)");
        let definitions = format!(
            "program: P\nstate: {{N: integer}}\nsections:
              MAIN:
                - step: EACH
                  do_select: '%Select(N) SELECT 1 UNION ALL SELECT 1 UNION ALL SELECT 2'
                  sql: INSERT INTO done VALUES (%Bind(N))
                  {policy}"
        );
        let report = Project::new(&db, &definitions).run("P", &RunOptions::default());
        assert_mentions(&report.error.unwrap().to_string(), &["UNIQUE", "P.MAIN.EACH"]);
        assert_eq!(db.count("SELECT count(*) FROM done"), 0);
    }
}
