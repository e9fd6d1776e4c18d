//! The command line of Application Engine.

use backshift_testbed::{TestDb, each_database};

use crate::common::{Project, assert_mentions, backshift, finish};

/// It fails after its first commit until `go` has a row.
const PROGRAM: &str = "
record: WORK_AET
type: work
fields: {KEPT: text}
---
program: PAY
state: [WORK_AET]
sections:
  MAIN:
    - {step: FIRST, sql: \"%Select(KEPT) SELECT 'kept'\", commit: after}
    - {step: SAY, log_message: '%OperatorId/%RunControl/%Bind(KEPT).'}
    - {step: WAIT, sql: SELECT 1 FROM go, no_rows: abort}";

fn project(db: &TestDb, goes: bool) -> Project {
    db.execute(if goes { "CREATE TABLE go AS SELECT 1 AS n" } else { "CREATE TABLE go (n integer)" });
    Project::deployed(db, PROGRAM)
}

#[track_caller]
fn psae(project: &Project, flags: &str, status: i32) -> String {
    let finished = project.cli(&["psae"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>(), status);
    let output = finished.stderr + &finished.stdout;
    assert!(!output.to_lowercase().contains("hunter"), "{output}");
    output
}

#[test]
fn a_script_starts_a_run_and_restarts_it() {
    each_database(|db| {
        let project = project(db, false);
        let flags = "-ct ORACLE -CS host -Co VP1 -CP hunter2 -CI people -CW -hunter3 -R daily -ai pay -I 0 -DR n \
            -DEBUG N -DBFLAGS 1 -TOOLSTRACESQL 3 -ToolsTracePC 0 -OT 6 -OF 14 -FP out";
        let unused =
            "no effect here: -CT, -CS, -CP, -CI, -CW, -DBFLAGS, -TOOLSTRACESQL, -TOOLSTRACEPC, -OT, -OF, -FP\n";
        assert_mentions(&psae(&project, flags, 1), &[unused, "VP1/daily/.", "Run 1 of PAY: failed"]);
        assert_mentions(&psae(&project, "-R daily -AI PAY", 1), &["unfinished"]);
        db.execute("INSERT INTO go VALUES (1)");
        for other in ["-R weekly -AI PAY -I 1", "-R daily -AI BILL -I 1", "-AI PAY -I 1"] {
            assert_mentions(&psae(&project, other, 1), &["run 1 is of PAY with the run control `daily`"]);
        }
        assert_mentions(&psae(&project, "-R daily -AI PAY -I 7", 1), &["no run 7"]);
        let restarted = psae(&project, "-R daily -AI Pay -I 1 -CO OTHER", 0);
        assert_mentions(&restarted, &["keeps its operator", "VP1/daily/.", "Run 1 of PAY: success"]);
    });
}

#[test]
fn without_restart_a_failure_blocks_nothing_and_work_records_last() {
    each_database(|db| {
        let project = project(db, false);
        for run in ["Run 1 ", "Run 2 "] {
            assert_mentions(&psae(&project, "-R r -AI PAY -CO ME -DR Y", 1), &["ME/r/kept.", run]);
        }
        assert_mentions(&psae(&project, "-R r -AI PAY -I 1", 1), &["keeps no checkpoint"]);
    });
}

#[test]
fn trace_bits_turn_on_tracing_and_timings() {
    each_database(|db| {
        let project = project(db, true);
        for (bits, traces, times, idle) in
            [(3, true, false, false), (1152, false, true, false), (135, true, true, true)]
        {
            let output = psae(&project, &format!("-AI PAY -TRACE {bits}"), 0);
            let found = ["sql: SELECT 1 FROM go", "EXECUTIONS", "here: -TRACE 4\n"].map(|clue| output.contains(clue));
            assert_eq!(found, [traces, times, idle], "{output}");
        }
    });
}

#[test]
fn a_named_database_is_the_one_that_is_used() {
    each_database(|db| {
        let project = project(db, true);
        assert_mentions(&psae(&project, "-AI PAY -CD hr-prod", 2), &["`hr-prod`", "BACKSHIFT_DB_HR_PROD"]);
        assert_eq!(db.count("SELECT count(*) FROM backshift_runs"), 0);
        psae(&project, &format!("-AI PAY -CD {}", project.engine().database_name().unwrap().to_uppercase()), 0);

        let flags = ["psae", "-AI", "PAY", "-CD", "hr-prod"];
        let mut mapped = backshift();
        mapped.current_dir(project.path()).env("BACKSHIFT_DB", "other.db").env("BACKSHIFT_DB_HR_PROD", db.url());
        finish(mapped.args(flags), 0);
        finish(project.command(&flags).env("BACKSHIFT_DB_HR_PROD", "other.db"), 2);
        assert_eq!(db.count("SELECT count(*) FROM backshift_runs"), 2);
        assert!(!project.path().join("other.db").exists());
    });
}

#[test]
fn wrong_flags_are_usage_errors_that_show_no_password() {
    let db = TestDb::sqlite();
    let project = project(&db, true);
    for (flags, clue) in [
        ("-AI PAY -XY 1", "unknown flag `-XY`"),
        ("-AI PAY -CPhunter", "after the value of `-AI`"),
        ("-AI PAY -CP my -hunter", "after the value of `-CP`"),
        ("-CW=hunter2 -AI PAY", "first word"),
        ("-AI PAY -R -CP hunter2", "`-R` has no value"),
        ("-AI PAY -I", "`-I` has no value"),
        ("-AI PAY -I -1", "a run's number"),
        ("-AI PAY -DR maybe", "Y or N"),
        ("-AI PAY -TRACE all", "sum of bits"),
        ("-AI PAY -ai BILL", "twice"),
        ("-AI PAY -I 1 -DR Y", "rules out"),
        ("-R daily", "-AI PROGRAM"),
        ("-AI PAI", "`PAY`"),
        ("missing.txt", "cannot read missing.txt"),
    ] {
        assert_mentions(&psae(&project, flags, 2), &[clue]);
    }
    assert_eq!(db.count("SELECT count(*) FROM backshift_runs"), 0);
}

#[test]
fn a_parameter_file_is_read_as_people_save_it() {
    each_database(|db| {
        let project = project(db, true);
        let lines = "\u{feff}# nightly\r\n-CO O'NEIL -CP hunter#2\" \\\r\n\r\n\t-R \"month end\"\r\n-AI\r\n'PAY' -FP C:\\out\\\r\n\x1a";
        let utf_16 = lines.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [lines.into(), utf_16, Vec::from("-CO O'NEIL -R “month end” -AI PAY")] {
            project.write("parms.txt", content);
            assert_mentions(&psae(&project, "parms.txt", 0), &["O'NEIL/month end/."]);
        }
        let piped = std::fs::File::open(project.path().join("parms.txt")).unwrap();
        assert_mentions(&finish(project.command(&["psae", "-"]).stdin(piped), 0).stderr, &["month end"]);
        for (content, clue) in [("-AI PAY\n-CP \"hunter2", "parms.txt:2: a quote"), ("-AI PAY\n\n-Q 1", "parms.txt:3")]
        {
            project.write("parms.txt", content);
            assert_mentions(&psae(&project, "parms.txt", 2), &[clue]);
        }
    });
}

#[cfg(unix)]
#[test]
fn a_link_named_psae_is_the_command() {
    each_database(|db| {
        let project = project(db, true);
        let link = project.path().join("psae");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_backshift"), &link).unwrap();
        let mut command = std::process::Command::new(link);
        command.current_dir(project.path()).env("BACKSHIFT_DB", db.url()).args(["-R", "r", "-AI", "PAY"]);
        assert_mentions(&finish(&mut command, 0).stdout, &["Run 1 of PAY: success"]);
    });
}
