//! State records, work records and parameters.

use backshift::{RunOptions, Status};

use crate::case::{Case, assert_status, mend, program, restart};
use crate::common::assert_mentions;

fn with_records(restart: bool) -> Case {
    program(&format!(
        "
        restart: {restart}
        state: [KEPT_AET, SCRATCH_AET]
        sections:
          MAIN:
            - {{step: SET, sql: '%Select(N, SCRATCH_AET.N) SELECT 1, 2', commit: after}}
            - {{step: SAY, log_message: '[%Bind(N)] [%Bind(SCRATCH_AET.N)] %Bind(RUN_CNTL_ID) %Bind(OPRID)'}}
            - $BROKEN
        ---
        record: KEPT_AET
        type: state
        fields: {{N: integer, RUN_CNTL_ID: char(30), OPRID: char(30)}}
        ---
        record: SCRATCH_AET
        type: work
        fields: {{N: integer}}"
    ))
    .with(RunOptions { run_control: "daily".into(), operator: "ann".into(), ..RunOptions::default() })
}

#[test]
fn a_work_record_is_emptied_by_commits_only_in_a_restartable_program() {
    with_records(true).logs(&["[1] [] daily ann"]).restarts();
    with_records(false).fails(&["[1] [2] daily ann"]);
}

#[test]
fn a_restart_takes_a_corrected_state_row() {
    with_records(true).logs(&["[5] [] daily ann"]).restarts_after("UPDATE kept_aet SET n = 5");
}

#[test]
fn a_state_row_lasts_only_while_its_run_is_unfinished() {
    with_records(true).deployed(|db, project| {
        let owners = || db.column("SELECT process_instance FROM kept_aet");
        let cancelled = project.run("P", &RunOptions::default()).run;
        assert_eq!(owners(), [cancelled.to_string()]);
        project.engine().cancel(cancelled, false).unwrap();
        let restarted = project.run("P", &RunOptions::default()).run;
        assert_eq!(owners(), [restarted.to_string()]);
        mend(db);
        assert_status(&restart(project, restarted), Status::Success);
        assert!(owners().is_empty());
    });
    with_records(false).deployed(|db, project| {
        assert_status(&project.run("P", &RunOptions::default()), Status::Failed);
        assert_eq!(db.count("SELECT count(*) FROM kept_aet"), 0);
    });
}

const TYPED: &str = r#"
    params:
      I: integer
      N: number(7,2)
      B: {type: boolean, default: true}
      D: {type: date, default: 2020-02-29}
      C: {type: char(4), default: "007"}
      AT: {type: datetime, default: "2020-01-02 03:04:05"}
    state: {T: text}
    sections:
      MAIN:
        - {step: BUMP, sql: "%Select(I) SELECT %Bind(I) + 1", commit: after}
        - $BROKEN
        - {step: SAY, log_message: "%Bind(I)|%Bind(N)|%Bind(B)|%Bind(D)|%Bind(C)|%Bind(AT)|%Bind(T)"}"#;

#[test]
fn parameters_are_typed_and_survive_a_restart() {
    program(TYPED)
        .with(RunOptions::default().param("i", 41).param("N", "1.5").param("B", false).param("T", "it's; --"))
        .logs(&["42|1.50|false|2020-02-29|007|2020-01-02 03:04:05|it's; --"])
        .restarts();
}

#[test]
fn wrong_parameters_are_all_refused_at_once() {
    program(TYPED).is_invalid(&["needs the parameter `I`", "needs the parameter `N`"]);
    let wrong = [("I", ""), ("N", "123456"), ("D", "2021-02-29"), ("C", "12345"), ("T", "a"), ("t", "b"), ("ATT", "")];
    program(TYPED)
        .with(wrong.iter().fold(RunOptions::default(), |options, (name, value)| options.param(name, value)))
        .is_invalid(&["`I`: it is required", "`N`: ", "`D`: ", "`C`: ", "`T` is given twice", "no parameter `ATT`"]);
}

#[test]
fn a_sensitive_value_is_shown_nowhere() {
    const SECRET: &str = "4111111111111111";
    let called = "state: {OTHER: text}\n            params: {CARD: text}";
    for (own, field, library) in [
        ("params: {CARD: {type: text, sensitive: true}}", "CARD", ""),
        ("state: {CARD: {type: text, sensitive: true}}", "CARD", ""),
        ("params: {CARD: {type: text, sensitive: true}}", "CARD", called),
        ("params: {CARD: {type: text, sensitive: true}}\n            state: [CARD_AET]", "CARD", ""),
        ("params: {CARD: {type: text, sensitive: true}}\n            state: [CARD_AET]", "CARD_AET.CARD", ""),
    ] {
        program(&format!(
            "
            {own}
            sections: {{MAIN: [{{step: CALL, call_section: LIB.USE}}]}}
            ---
            program: LIB
            type: library
            {library}
            sections:
              USE:
                public: true
                steps:
                  - {{step: SAVE, sql: INSERT INTO cards VALUES (%Bind({field})), log_message: 'card %Bind({field})'}}
                  - {{step: AGAIN, sql: INSERT INTO cards VALUES (%Bind({field}))}}
            ---
            record: CARD_AET
            type: state
            fields: {{CARD: text}}
            ---
            record: CARDS
            keys: [NUMBER]
            fields: {{NUMBER: char(20)}}"
        ))
        .deployed(|_, project| {
            let parameter = format!("CARD={SECRET}");
            let commands: [(&[&str], _); 5] = [
                (&["run", "P", "--trace", "--param", &parameter], 1),
                (&["restart", "1", "--json"], 1),
                (&["show", "1"], 0),
                (&["show", "1", "--json"], 0),
                (&["runs", "--json"], 0),
            ];
            for (arguments, status) in commands {
                let finished = project.cli(arguments, status);
                let output = finished.stdout + &finished.stderr;
                assert_mentions(&output, &["***"]);
                assert!(!output.contains(SECRET), "{own} {field} {library}\n{output}");
            }
        });
    }
}
