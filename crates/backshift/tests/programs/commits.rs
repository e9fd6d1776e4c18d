//! What a failure keeps, by where the program commits.

use backshift::{Error, RestartOptions, RunOptions, Status};

use crate::case::{assert_status, done, program, sections, steps};
use crate::common::assert_mentions;

#[test]
fn a_failure_goes_back_to_the_last_commit() {
    for (auto_commit, first, second, kept) in [
        (false, "default", "default", &[][..]),
        (false, "after", "default", &[1]),
        (false, "default", "after", &[1, 2]),
        (true, "default", "default", &[1, 2]),
        (true, "default", "later", &[1]),
    ] {
        let case = || {
            sections(&format!(
                "
                MAIN:
                  auto_commit: {auto_commit}
                  steps:
                    - {{step: ONE, sql: INSERT INTO done VALUES (1), log_message: one, commit: {first}}}
                    - {{step: TWO, sql: INSERT INTO done VALUES (2), log_message: two, commit: {second}}}
                    - $BROKEN"
            ))
        };
        case().leaves(kept).fails(&["BROKEN"]);
        case().leaves(&[1, 2]).logs(&["one", "two"]).restarts();
    }
}

#[test]
fn commit_every_also_commits_after_the_last_pass() {
    for the_loop in [
        "do_select: {sql: '%Select(N) SELECT id FROM item', key: id}",
        "do_while: '%Select(N) SELECT id FROM item WHERE id NOT IN (SELECT n FROM done)'",
    ] {
        steps(&format!(
            "
            - {{step: EACH, {the_loop}, sql: INSERT INTO done VALUES (%Bind(N)), commit_every: 3}}
            - $BROKEN"
        ))
        .leaves(&[1, 2, 3, 4])
        .fails(&["BROKEN"]);
    }
}

#[test]
fn a_skipped_step_drops_its_commit() {
    steps(
        "
        - {step: ONE, sql: INSERT INTO done VALUES (1)}
        - {step: NONE, sql: DELETE FROM done WHERE n = 9, no_rows: skip_step, commit: after}
        - $BROKEN",
    )
    .leaves(&[])
    .fails(&["BROKEN"]);
}

#[test]
fn without_restart_commits_stand_and_a_failure_blocks_nothing() {
    program(
        "
        restart: false
        state: {N: integer}
        sections:
          MAIN:
            - step: EACH
              do_select: '%Select(N) SELECT 3 - id FROM item ORDER BY id'
              sql: INSERT INTO done VALUES (%Bind(N))
              commit_every: 2",
    )
    .deployed(|db, project| {
        let failed = project.run("P", &RunOptions::default());
        assert_eq!((failed.status, failed.unfinished, done(db)), (Status::Failed, false, vec![1, 2]));
        let refusal = project.engine().restart(failed.run, &RestartOptions::default());
        let Err(Error::Refused(reason)) = refusal else { panic!("{refusal:?}") };
        assert_mentions(&reason.to_string(), &["restart: false"]);
        db.execute("DELETE FROM done; DELETE FROM item WHERE id = 4");
        assert_status(&project.run("P", &RunOptions::default()), Status::Success);
    });
}
