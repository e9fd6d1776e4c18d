//! `do_select`: its modes, its keys, and what a restart makes of each.

use backshift::{RunOptions, Status};

use crate::case::{Case, assert_status, restart, said, sections, steps};

/// A loop that commits each row, and whose third pass is broken.
fn breaking_loop(select: &str) -> Case {
    sections(&format!(
        "
        MAIN: [{{step: EACH, do_select: {select}, call_section: ROW, commit_every: 1}}]
        ROW:
          - {{step: THIRD, do_when: SELECT 1 WHERE (SELECT count(*) FROM done) = 2, call_section: FAIL}}
          - {{step: MARK, sql: INSERT INTO done VALUES (%Bind(N)), log_message: '%Bind(N)'}}
        FAIL: [$BROKEN]"
    ))
}

#[test]
fn a_loop_does_not_see_what_its_body_writes() {
    steps(
        r#"
        - step: EACH
          do_select: "%Select(N, M) SELECT id, amount FROM item WHERE amount > 0 ORDER BY id"
          sql: ["INSERT INTO item VALUES (%Bind(N) + 10, 'new', 1)", UPDATE item SET amount = 0 WHERE id < 10]
          log_message: "%Bind(N) %Bind(M)""#,
    )
    .logs(&["1 10", "2 30", "3 30"])
    .succeeds();
}

#[test]
fn a_key_orders_the_rows_unless_the_query_does() {
    breaking_loop("{sql: '%Select(N) SELECT 5 - id AS k FROM item', key: k}").logs(&["1", "2", "3", "4"]).restarts();
    breaking_loop("{sql: '%Select(N) SELECT id FROM item ORDER BY lower(name)', key: id}")
        .logs(&["3", "1", "4", "2"])
        .restarts();
}

#[test]
fn text_and_compound_keys_restart_under_any_collation() {
    for key in ["name", "[name, id]"] {
        breaking_loop(&format!("{{sql: '%Select(N, T) SELECT id, name FROM item', key: {key}}}"))
            .leaves(&[1, 2, 3, 4])
            .restarts();
    }
}

#[test]
fn a_null_or_repeated_key_fails_before_any_row_is_done() {
    for (rest, clue) in [
        ("WHERE id <> 2", "key is null"),
        ("WHERE id < 4", "key is repeated: M = 30"),
        ("WHERE id < 4 ORDER BY lower(name)", "key is repeated: M = 30"),
    ] {
        breaking_loop(&format!("{{sql: '%Select(N, M) SELECT id, amount FROM item {rest}', key: amount}}"))
            .leaves(&[])
            .fails(&[clue, "P.MAIN.EACH"]);
    }
}

#[test]
fn a_keyed_restart_passes_over_new_rows_and_rows_that_are_gone() {
    breaking_loop("{sql: '%Select(N) SELECT id FROM item', key: id}")
        .leaves(&[1, 2, 4])
        .restarts_after("DELETE FROM item WHERE id IN (1, 3); INSERT INTO item (id) VALUES (0), (5)");
}

#[test]
fn a_keyed_restart_sees_corrected_rows() {
    steps(
        r#"
        - step: EACH
          do_select: {sql: "%Select(N, M) SELECT id, amount FROM item", key: id}
          sql: INSERT INTO done VALUES (%Bind(M))
          log_message: "%Bind(M)"
          commit_every: 2"#,
    )
    .deployed(|db, project| {
        let failed = project.run("P", &RunOptions::default());
        assert_eq!((failed.status, failed.rows), (Status::Failed, 2));
        db.execute("UPDATE item SET amount = id * 100");
        let report = restart(project, failed.run);
        assert_status(&report, Status::Success);
        assert_eq!((report.rows, report.restarts), (4, 1));
        assert_eq!(said(project, report.run), ["10", "30", "300", "400"]);
    });
}

#[test]
fn a_keyed_restart_asks_what_was_first_asked() {
    breaking_loop("{sql: '%Select(N) SELECT id FROM item WHERE id <> coalesce(%Bind(N), 0) + 1', key: id}")
        .logs(&["2", "3", "4"])
        .restarts();
}

#[test]
fn restartable_and_reselect_loops_ask_again() {
    for mode in ["restartable", "reselect"] {
        let query = "%Select(N) SELECT id FROM item WHERE id NOT IN (SELECT n FROM done) ORDER BY id";
        breaking_loop(&format!("{{sql: '{query}', mode: {mode}}}"))
            .logs(&["1", "2", "3", "4", "5"])
            .restarts_after("INSERT INTO item (id) VALUES (5)");
    }
}

#[test]
fn a_fetch_loop_commits_only_at_its_end() {
    let case = || breaking_loop("{sql: '%Select(N) SELECT id FROM item ORDER BY id', mode: fetch}");
    case().leaves(&[]).fails(&["BROKEN"]);
    case().logs(&["1", "2", "3", "4"]).restarts();
}

#[test]
fn a_loop_that_commits_must_be_resumable() {
    breaking_loop("'%Select(N) SELECT id FROM item'").is_invalid(&["this loop commits", "`key`"]);
    sections(
        "
        MAIN: [{step: EACH, do_select: '%Select(N) SELECT id FROM item', call_section: ROW}]
        ROW: [{step: SAVE, commit: after}]",
    )
    .is_invalid(&["this loop commits (in P.ROW.SAVE)"]);
}

#[test]
fn nested_loops_restart_in_the_middle_of_a_row() {
    sections(
        "
        MAIN:
          - step: OUTER
            do_when: SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM done)
            do_select: {sql: '%Select(N) SELECT id FROM item WHERE id <= 3', key: id}
            call_section: ROW
        ROW:
          - {step: HEAD, sql: INSERT INTO done VALUES (%Bind(N))}
          - step: INNER
            do_select: {sql: '%Select(M) SELECT id + 10 * %Bind(N) AS k FROM item WHERE id <= 2', key: k}
            call_section: LINE
        LINE:
          - {step: MARK, sql: INSERT INTO done VALUES (%Bind(M)), commit: after}
          - {step: ONE, do_when: SELECT 1 WHERE %Bind(M) = 21, call_section: FAIL, log_message: passed}
        FAIL: [$BROKEN]",
    )
    .logs(&["passed"])
    .leaves(&[1, 2, 3, 11, 12, 21, 22, 31, 32])
    .restarts();
}
