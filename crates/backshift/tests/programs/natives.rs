//! Handlers written in Rust.

use backshift::{Handle, NativeError, RunOptions, Status};

use crate::case::{done, said, sections, steps};
use crate::common::assert_mentions;

type Handler = fn(&mut Handle) -> Result<(), NativeError>;

/// Runs the handler, after it has marked 1, in a step with these options.
fn check(options: &str, handler: Handler, status: Status, marks: &[i64], clues: &[&str]) {
    sections(&format!(
        "
        MAIN: [{{step: CALL, call_section: SUB}}, {{step: LAST, sql: INSERT INTO done VALUES (4)}}]
        SUB:
          - {{step: RUST, native: handler, sql: INSERT INTO done VALUES (2), {options}}}
          - {{step: NEXT, sql: INSERT INTO done VALUES (3)}}"
    ))
    .deployed(|db, project| {
        let engine = project.engine().native("handler", move |step| {
            step.execute("INSERT INTO done VALUES ($1)", &[1.into()])?;
            handler(step)
        });
        let report = engine.run("P", &RunOptions::default()).unwrap();
        assert_eq!((report.status, &done(db)[..]), (status, marks), "{options}: {:?}", report.error);
        assert_mentions(&project.log(report.run).join("\n"), clues);
    });
}

#[test]
fn a_handler_shares_the_state_and_the_transaction() {
    steps(
        "
        - step: EACH
          do_select: '%Select(N) SELECT id FROM item WHERE id < 4 ORDER BY id'
          native: count
          sql: INSERT INTO done VALUES (%Bind(M))",
    )
    .deployed(|db, project| {
        let engine = project.engine().native("COUNT", |step| {
            let rows = step.query("SELECT count(*) + $1 FROM done", &[step.get("N")?])?;
            step.set("M", rows[0][0].clone())?;
            Ok(step.log(format!("run {}", step.get("%ProcessInstance")?))?)
        });
        let report = engine.run("P", &RunOptions::default()).unwrap();
        assert_eq!(done(db), [1, 3, 5], "{:?}", report.error);
        assert_eq!(said(project, report.run), ["run 1"; 3]);
    });
}

#[test]
fn on_return_applies_when_the_handler_exits() {
    let exit: Handler = |step| {
        step.exit();
        Ok(())
    };
    check("on_return: abort", |_| Ok(()), Status::Success, &[1, 2, 3, 4], &[]);
    check("", exit, Status::Success, &[1, 3, 4], &[]);
    check("on_return: break", exit, Status::Success, &[1, 4], &[]);
    check("on_return: abort", exit, Status::Failed, &[], &["on_return: abort", "P.SUB.RUST"]);
}

#[test]
fn a_handlers_error_undoes_its_work_and_obeys_on_error() {
    let refuse: Handler = |_| Err("no \0 funds".into());
    check("", refuse, Status::Failed, &[], &["funds", "main.yaml:6", "P.SUB.RUST"]);
    check("on_error: ignore", refuse, Status::Success, &[2, 3, 4], &["ignored: no"]);
}

#[test]
fn a_handler_may_go_on_after_a_failed_statement() {
    let try_again: Handler = |step| {
        assert!(step.execute("INSERT INTO done VALUES (1)", &[]).is_err());
        Ok(step.execute("INSERT INTO done VALUES (9)", &[]).map(drop)?)
    };
    check("", try_again, Status::Success, &[1, 2, 3, 4, 9], &[]);
}

#[test]
fn panics_commits_and_unknown_fields_fail_the_run_whatever_on_error_says() {
    let cases: [(Handler, _); 4] = [
        (|_| panic!("out of ink"), "panicked: out of ink"),
        (|step| Ok(step.execute("COMMIT", &[]).map(drop)?), "cannot begin or end a transaction"),
        (|step| Ok(step.set("NOTHING", 1)?), "NOTHING"),
        (|step| Ok(step.set("%ProcessInstance", 1)?), "cannot be set"),
    ];
    for (handler, clue) in cases {
        check("on_error: ignore", handler, Status::Failed, &[], &[clue]);
    }
}

#[test]
fn a_run_needs_its_handlers() {
    steps("\n    - {step: RUST, native: absent}").is_invalid(&["no native handler `absent`"]);
}
