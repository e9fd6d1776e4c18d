//! A script as one action of a step.

use backshift::{RunOptions, Status};

use crate::case::{program, sections, steps};
use crate::common::{assert_mentions, wait_until};

#[test]
fn a_script_runs_between_the_loop_and_the_sql() {
    steps(
        "
    - step: EACH
      do_select: '%Select(N, T) SELECT id, name FROM item ORDER BY id'
      peoplecode: M.Value = N.Value * 10 + Len(T.Value | %AeStep);
      sql: INSERT INTO done VALUES (%Bind(M))",
    )
    .leaves(&[15, 25, 35, 45])
    .succeeds();
}

#[test]
fn exit_fires_on_return() {
    let with = |on_return: &str| {
        sections(&format!(
            "
  MAIN: [{{step: CALL, call_section: SUB, log_message: back}}]
  SUB:
    - {{step: ZERO, peoplecode: Exit(0);, log_message: zero}}
    - {{step: ONE, peoplecode: Exit(1);, log_message: one{on_return}}}
    - {{step: NEXT, log_message: next}}"
        ))
    };
    with("").logs(&["zero", "next", "back"]).succeeds();
    with(", on_return: break").logs(&["zero", "back"]).succeeds();
    with(", on_return: abort").fails(&["on_return: abort", "P.SUB.ONE"]);
}

#[test]
fn an_ignored_error_undoes_the_whole_script() {
    steps(
        r#"
    - step: FAIL
      on_error: ignore
      peoplecode: |
        Global array of number &seen;
        &seen = CreateArray(1);
        N.Value = 1;
        SQLExec("INSERT INTO done VALUES (1)");
        Error "no " | N.Value;
    - step: LOOK
      peoplecode: |
        Global array of number &seen;
        WinMessage((&seen = Null) | N.Value | %ReturnCode);"#,
    )
    .logs(&["True01"])
    .leaves(&[])
    .ends(Status::Success, &["ignored: no 1", "main.yaml:12"]);
}

#[test]
fn a_row_that_is_set_aside_leaves_nothing_in_the_globals() {
    steps(
        r#"
    - step: EACH
      do_select: '%Select(N) SELECT id FROM item ORDER BY id'
      max_errors: 1
      peoplecode: |
        Global array of number &seen;
        If &seen = Null Then &seen = CreateArrayRept(0, 0); End-If;
        &seen.Push(N.Value);
        SQLExec("INSERT INTO done VALUES (:1)", Abs(N.Value * 2 - 5) + Int(N.Value / 4));
    - step: LOOK
      peoplecode: |
        Global array of number &seen;
        WinMessage(&seen.Join());"#,
    )
    .logs(&["(1,2,4)"])
    .leaves(&[1, 3, 4])
    .ends(Status::Warning, &["set aside", "3 of EACH"]);
}

#[test]
fn globals_go_back_to_the_checkpoint() {
    steps(
        r#"
    - step: ADD
      do_select: {sql: '%Select(N) SELECT id FROM item', key: id}
      commit_every: 3
      peoplecode: |
        Component number &total;
        &total = &total + N.Value / 4;
    - step: LOST
      peoplecode: |
        Component number &total;
        &total = &total + 100;
    - $BROKEN
    - step: LOOK
      peoplecode: |
        Component number &total;
        WinMessage(&total);"#,
    )
    .logs(&["102.5"])
    .restarts();
}

#[test]
fn errors_name_the_line_of_each_call() {
    let script = |failing: &str| {
        program(&format!(
            r#"
            sections:
              MAIN:
                - step: S
                  peoplecode: |
                    import APP:Writer;
                    Declare Function Twice PeopleCode FUNCLIB.F FieldFormula;
                    Twice(create APP:Writer());
                    WinMessage("never");
            ---
            record: FUNCLIB
            type: work
            fields: {{F: text}}
            peoplecode:
              F.FieldFormula: |
                Function Twice(&writer As APP:Writer)
                   &writer.Write(1);
                   &writer.Write(-1);
                End-Function;
            ---
            package: APP
            classes:
              Writer: |
                class Writer method Write(&n As number); end-class;
                method Write
                   {failing};
                end-method;"#
        ))
    };
    let calls = [
        "at         main.yaml:26",
        "main.yaml:26, in Writer.Write",
        "main.yaml:18, in Twice",
        "call       main.yaml:8",
    ];
    script("&n = 1 / (&n + 1)").logs(&[]).fails(&[&calls[..], &["division by zero"]].concat());
    script(r#"SQLExec("INSERT INTO done VALUES (:1)", &n)"#)
        .logs(&[])
        .fails(&[&calls[..], &["VALUES (:1)", ":1 = -1"]].concat());
}

#[test]
fn a_try_catches_only_its_own_statements() {
    let script = |before: i64| {
        steps(&format!(
            r#"
    - step: S
      peoplecode: |
        SQLExec("INSERT INTO done VALUES (:1)", {before});
        try
           SQLExec("INSERT INTO done VALUES (2)");
           SQLExec("INSERT INTO done VALUES (-2)");
        catch Exception &e
           SQLExec("INSERT INTO done VALUES (3)");
        end-try;
        try SQLExec("SELECT 1 FROM nowhere"); catch Exception &e SQLExec("INSERT INTO done VALUES (4)"); end-try;"#
        ))
    };
    script(1).leaves(&[1, 2, 3, 4]).succeeds();
    script(-1).leaves(&[]).fails(&["main.yaml:7"]);
}

#[test]
fn a_bound_whole_number_divides_as_a_decimal() {
    steps(
        r#"
    - step: S
      peoplecode: |
        For &n = 7 To 8 Step 0.5
           SQLExec("SELECT :1 / :2, count(*) FROM item WHERE id = :2 AND :3 IS NULL", &n, 2, Null, &half, &count);
           WinMessage(&half | " " | &count | %SQLRows);
        End-For;"#,
    )
    .logs(&["3.5 11", "3.75 11", "4 11"])
    .succeeds();
}

#[test]
fn check_knows_the_step_and_the_database() {
    for (script, clue) in [
        ("NN.Value = 1;", "the state has no field `NN`"),
        ("SQLExec(SQL.NOPE);", "there is no SQL object `NOPE`"),
        ("SQLExec(\"DELETE FROM nowhere WHERE id = :1\", 1);", "nowhere"),
        ("SQLExec(\"COMMIT\");", "cannot begin or end a transaction"),
        ("SQLExec(\"%Select(N) SELECT 1\");", "cannot be used in a script"),
        ("CallAppEngine(\"Q\");", "there is no program `Q`"),
        ("CommitWork();", "restart: false"),
        ("N.Value = %TransformData.Status;", "only a transform program"),
    ] {
        steps(&format!("\n    - step: S\n      peoplecode: |\n        WinMessage(1);\n        {script}"))
            .is_invalid(&[clue, "main.yaml:8"]);
    }
}

#[test]
fn commit_work_commits_where_there_is_no_restart() {
    program(
        r#"
        restart: false
        sections:
          MAIN:
            - step: S
              peoplecode: |
                Local SQL &items = CreateSQL("SELECT id FROM item ORDER BY id");
                While &items.Fetch(&id)
                   SQLExec("INSERT INTO done VALUES (:1)", 3 - &id);
                   CommitWork();
                End-While;"#,
    )
    .leaves(&[0, 1, 2])
    .fails(&["main.yaml:9"]);
}

#[test]
fn commit_work_is_refused_where_its_work_could_be_undone() {
    program("restart: false\nsections: {MAIN: [{step: S, on_error: ignore, peoplecode: 'CommitWork();'}]}")
        .fails(&["cannot commit inside", "`try`"]);
}

#[test]
fn a_called_program_has_its_own_state_and_never_commits() {
    let caller = |last: &str| {
        program(&format!(
            r#"
            state: [SUM_AET]
            params: {{STEP: {{type: integer, default: 5}}}}
            sections:
              MAIN:
                - step: S
                  peoplecode: |
                    N.Value = 1;
                    Local Record &sum = CreateRecord(Record.SUM_AET);
                    &sum.N.Value = 10;
                    CallAppEngine("ADD", &sum);
                    WinMessage(N.Value | " " | &sum.N.Value);
                    CallAppEngine("A" | Upper("dd"), GetRecord());
                    try CallAppEngine("ADD", &sum); catch Exception &e WinMessage("caught"); end-try;
                    WinMessage(N.Value | " " | &sum.N.Value);
                    {last}
            ---
            program: ADD
            state: [SUM_AET]
            params: {{STEP: integer}}
            sections:
              MAIN:
                - {{step: ADD, peoplecode: N.Value = N.Value + STEP.Value;, sql: INSERT INTO done VALUES (%Bind(N) % 14), commit: after}}
            ---
            record: SUM_AET
            type: state
            fields: {{N: integer}}"#
        ))
    };
    caller("").logs(&["1 15", "caught", "6 15"]).leaves(&[1, 6]).succeeds();
    caller("Error \"late\";").leaves(&[]).fails(&["late"]);
}

#[test]
fn sensitive_values_stay_out_of_errors_and_logs() {
    for failing in [
        "Local number &n = Upper(PIN.Value);",
        "SQLExec(\"INSERT INTO done VALUES (:1 - 1)\", Len(PIN.Value) - 7);",
        "Error \"wrong: \" | PIN.Value;",
    ] {
        let case = program(&format!(
            "params: {{PIN: {{type: text, sensitive: true}}}}\nsections:\n  MAIN:\n    - step: S\n      peoplecode: |\n        WinMessage(\"got \" | PIN.Value);\n        {failing}"
        ));
        case.deployed(|_, project| {
            let log = project.log(project.run("P", &RunOptions::default().param("PIN", "hunter2")).run).join("\n");
            assert_mentions(&log, &["got ***", "main.yaml:8"]);
            assert!(!log.to_lowercase().contains("hunter2") && !log.contains(":1 = 0"), "{log}");
        });
    }
}

#[test]
fn a_dry_run_writes_no_file() {
    let case = steps("\n    - {step: S, peoplecode: 'GetFile(\"out.txt\", \"W\").WriteLine(\"x\");'}");
    case.with(RunOptions { dry_run: true, ..RunOptions::default() }).fails(&["a dry run cannot change files"]);
}

#[test]
fn an_endless_loop_can_be_cancelled() {
    steps("\n    - {step: S, peoplecode: While True End-While;}").deployed(|_, project| {
        let mut running = project.start(&["run", "P"]);
        wait_until(|| project.json(&["runs"], 0).as_array().is_some_and(|runs| !runs.is_empty()));
        project.cli(&["cancel", "1"], 0);
        wait_until(|| running.0.try_wait().unwrap().is_some());
        assert_eq!(project.json(&["show", "1"], 0)["status"], "cancelled");
    });
}

#[test]
fn runaway_memory_fails_the_run() {
    let script =
        "Local array of string &all = CreateArrayRept(\"\", 0); While True &all.Push(Rept(\"x\", 9000000)); End-While;";
    steps(&format!("\n    - {{step: S, peoplecode: '{script}'}}")).deployed(|db, project| {
        // It is the same on both, and takes a gigabyte.
        if !db.is_postgres() {
            assert_mentions(&project.cli(&["run", "P"], 1).stderr, &["limit of 1 GB of memory", "main.yaml:5"]);
        }
    });
}

#[test]
fn scripts_and_stylesheets_share_a_transforms_message() {
    program(
        r#"
        type: transform
        sections:
          MAIN:
            - step: ADD
              peoplecode: |
                Local XmlNode &root = %TransformData.XmlDoc.DocumentElement;
                %TransformData.Status = Value(&root.GetAttributeValue("status"));
                &root.AddElement("line").AddText("a < b");
            - step: COUNT
              xslt: |
                <count xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:value-of select="concat(count(//line), //line[2])"/></count>
            - step: MARK
              peoplecode: |
                %TransformData.XmlDoc.DocumentElement.AddAttribute("seen", "yes");"#,
    )
    .deployed(|_, project| {
        let run = |status: i32| project.run("P", &RunOptions::default().input("in", format!("<order status='{status}'><line/></order>").into_bytes()));
        assert_mentions(run(0).output.unwrap().text(), &[r#"<count seen="yes">2a &lt; b</count>"#]);
        assert_eq!((run(1).status, run(1).output, run(2).status), (Status::Success, None, Status::Failed));
    });
}
