//! Calling sections, and the state that a called program sees.

use backshift::Status;

use crate::case::{Case, program, sections};

#[test]
fn listed_records_are_shared_and_the_callees_others_start_afresh() {
    program(
        "
        state: [SHARED_AET]
        sections:
          MAIN:
            - {step: ONE, call_section: LIB.COUNT}
            - {step: TWO, call_section: lib.count, log_message: 'caller %Bind(N)'}
        ---
        program: LIB
        type: library
        state: [OWN_AET, SHARED_AET]
        sections:
          COUNT:
            public: true
            steps:
              - step: ADD
                sql: '%Select(N, SHARED_AET.N) SELECT %Bind(N) + 1, %Bind(SHARED_AET.N) + 1'
                log_message: own %Bind(N), shared %Bind(SHARED_AET.N)
        ---
        record: SHARED_AET
        type: state
        fields: {N: {type: integer, default: 10}}
        ---
        record: OWN_AET
        type: state
        fields: {N: {type: integer, default: 0}}",
    )
    .logs(&["own 1, shared 11", "own 1, shared 12", "caller 12"])
    .succeeds();
}

#[test]
fn a_callee_with_no_state_uses_its_callers() {
    program(
        "
        state: {N: {type: integer, default: 4}}
        sections:
          MAIN: [{step: CALL, call_section: LIB.DOUBLE, log_message: '%Bind(N)'}]
        ---
        program: LIB
        type: library
        sections:
          DOUBLE: {public: true, steps: [{step: IT, sql: '%Select(N) SELECT %Bind(N) * 2'}]}",
    )
    .logs(&["8"])
    .succeeds();
}

#[test]
fn a_callees_parameters_come_from_the_caller_or_their_defaults() {
    program(
        "
        state: {A: {type: integer, default: 4}}
        sections:
          MAIN: [{step: CALL, call_section: Q.MAIN, log_message: 'caller %Bind(A)'}]
        ---
        program: Q
        params: {A: integer, B: {type: integer, default: 5}}
        sections:
          MAIN: [{step: ADD, sql: '%Select(A) SELECT %Bind(A) + %Bind(B)', log_message: 'callee %Bind(A)'}]",
    )
    .logs(&["callee 9", "caller 4"])
    .succeeds();
}

#[test]
fn wrong_calls_are_refused() {
    program(
        "
        sections:
          MAIN:
            - {step: A, call_section: MIAN}
            - {step: B, call_section: NOBODY.MAIN}
            - {step: C, call_section: Q.HIDDEN}
            - {step: D, call_section: Q.MAIN}
            - {step: E, call_section: {dynamic: true}}
        ---
        program: Q
        params: {A: integer}
        sections: {MAIN: [], HIDDEN: []}",
    )
    .is_invalid(&[
        "no section `MIAN`",
        "no program `NOBODY`",
        "not public",
        "needs the parameter `A`",
        "AE_SECTION",
    ]);
}

#[test]
fn only_a_standard_program_can_be_run() {
    for (kind, clue) in [("library", "a library"), ("import", "an import")] {
        program(&format!("type: {kind}\nsections: {{MAIN: []}}")).is_invalid(&[clue]);
    }
}

/// Calls each of the rows `(order, program, section)` by name.
fn dispatcher(targets: &str, max_errors: u32) -> Case {
    program(&format!(
        r#"
        state: {{N: integer, AE_APPLID: char(12), AE_SECTION: char(8)}}
        sections:
          MAIN:
            - step: EACH
              do_select:
                sql: "%Select(N, AE_APPLID, AE_SECTION) WITH t(n, p, s) AS (VALUES {targets}) SELECT n, p, s FROM t"
                key: n
              call_section: {{dynamic: true}}
              max_errors: {max_errors}
          OWN: [{{step: SAY, log_message: own %Bind(N)}}]
        ---
        program: LIB
        type: library
        state: {{KEPT: integer}}
        sections:
          HIDDEN: []
          OPEN: {{public: true, steps: [{{step: SAY, log_message: library}}]}}
          SAVES:
            public: true
            steps:
              - {{step: SET, sql: "%Select(KEPT) SELECT 7", log_message: before, commit: after}}
              - $BROKEN
              - {{step: SAY, log_message: kept %Bind(KEPT)}}"#
    ))
}

#[test]
fn a_dynamic_call_reads_its_target_from_the_state() {
    dispatcher("(1, '', 'OWN'), (2, 'lib', 'open'), (3, 'LIB', ' '), (4, NULL, NULL), (5, 'P', 'OWN')", 0)
        .logs(&["own 1", "library", "own 5"])
        .succeeds();
}

#[test]
fn a_dynamic_call_of_nothing_callable_fails_its_row() {
    dispatcher("(1, '', 'GONE')", 0).fails(&["no section `GONE`", "P.MAIN.EACH", "(N = 1)"]);
    dispatcher("(1, 'LIB', 'HIDDEN'), (2, '', 'OWN')", 1).logs(&["own 2"]).ends(Status::Warning, &["not public"]);
}

#[test]
fn a_restart_goes_on_inside_a_dynamic_call() {
    dispatcher("(1, '', 'OWN'), (2, 'LIB', 'SAVES'), (3, '', 'OWN')", 0)
        .logs(&["own 1", "before", "kept 7", "own 3"])
        .restarts();
}

#[test]
fn recursion_works_up_to_a_stated_limit() {
    let case = |depth: u32| {
        sections(&format!(
            "
            MAIN: [{{step: START, call_section: DOWN, log_message: '%Bind(N)'}}]
            DOWN:
              - step: AGAIN
                do_when: '%Select(N) SELECT coalesce(%Bind(N), 0) + 1 WHERE coalesce(%Bind(N), 0) < {depth}'
                call_section: DOWN"
        ))
    };
    case(900).logs(&["900"]).succeeds();
    case(1_000_000).fails(&["more than 1000 levels", "P.DOWN.AGAIN"]);
}

#[test]
fn programs_that_call_each_other_for_ever_hit_the_limit() {
    program(
        "
        state: {A: integer}
        sections: {MAIN: [{step: THERE, call_section: Q.MAIN}]}
        ---
        program: Q
        params: {B: {type: integer, default: 1}}
        sections: {MAIN: [{step: BACK, call_section: P.MAIN}]}",
    )
    .fails(&["more than 1000 levels"]);
}
