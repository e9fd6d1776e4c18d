use backshift_testbed::each_database;

use crate::common::{Project, assert_mentions};
use crate::support::{assert_none, findings, offline, places, step};

#[test]
fn each_mistake_has_its_line_and_its_remedy() {
    let record = |rest: &str| format!("record: R\n{rest}\n");
    let cases = [
        (step("sql: DELETE FROM t -- old\n  WHERE a = 1"), 6, "joins these lines"),
        (step("sql: >\n  DELETE FROM t -- old\n  WHERE a = 1"), 6, "joins these lines"),
        (step("sql: \"DELETE FROM t -- old\n  WHERE a = 1\""), 6, "joins these lines"),
        (step("sql: UPDATE t SET a = b #> c WHERE d = 1"), 6, "start of a comment"),
        (step("sql:\n  - UPDATE t SET a = b #> c WHERE d = 1"), 7, "start of a comment"),
        (step("log_message: Approve PO #%Bind(K)"), 6, "start of a comment"),
        (step("log_message: #%Bind(K) is approved"), 6, "start of a comment"),
        (step("sql: %Select(K) SELECT 1"), 6, "quote it, or write `|`"),
        (step("sql:\n  - %Select(K) SELECT 1"), 7, "quote it, or write `|`"),
        (step("log_message: &total is wrong"), 6, "anchor"),
        (step("log_message: &total"), 6, "anchor"),
        (step("log_message: Total: 5"), 6, "quote the value"),
        (step("log_message: !important news"), 6, "tag"),
        (step("slq: SELECT 1"), 6, "did you mean `sql`?"),
        (step("sql: SELECT 1\non_error: ignor"), 7, "did you mean `ignore`?"),
        (step("sql: SELECT 1\nsql: SELECT 2"), 7, "given twice"),
        (step("sql: |\n  SELECT 1,\n    %Bnd(K)"), 8, "did you mean `%Bind`?"),
        (step("sql: |\n  SELECT 1,\n    %Bind(KK)"), 8, "did you mean `K`?"),
        (step("sql: SELECT %Round(1)"), 6, "must be 2"),
        (step("sql: SELECT 'open"), 6, "never closed"),
        (step("sql: SELECT '%Bind(K)'"), 6, "plain text"),
        (step("sql: SELECT %Bind(K, NOQUOTES)"), 6, "any SQL"),
        (step("sql: COMMIT"), 6, "commit: after"),
        (step("sql: SELECT %SQL(NOPE)"), 6, "no SQL object"),
        (step("sql: {file: nope.sql}"), 6, "cannot read nope.sql"),
        (step("sql: {file: ../up.sql}"), 6, "outside the project"),
        ("program: P\nsections:\n  MAIN: [{step: S, log_message: Hello, world}]".into(), 3, "splits at every comma"),
        (record("fields:\n  A: {type: number(10,2)}"), 3, "splits at every comma"),
        (record("fields: {A: number(10,2)}"), 2, "splits at every comma"),
        (record("fields:\n  A: intger"), 3, "did you mean `integer`?"),
        (record("fields:\n  A: char"), 3, "needs a length"),
        (record("fields:\n  A: number(2,3)"), 3, "scale no larger"),
        (record("fields:\n  A: {type: char(2), default: abc}"), 3, "does not fit"),
        (record("fields:\n  A: text\n  a: text"), 4, "given twice"),
        (record("fields:\n\tA: text"), 3, "spaces, not tabs"),
        (record("keys: [IDD]\nfields: {ID: integer}"), 2, "did you mean `ID`?"),
        (record("fields: {ID: integer}\nindexes: [[X]]"), 3, "no field `X`"),
        (record("type: state\nfields: {A: text}"), 1, "_AET"),
        (record("type: view\nfields: {A: text}"), 1, "needs `sql`"),
        (record("type: view\nfields: {A: text}\nsql: SELECT %AsOfDate"), 4, "belongs to no run"),
        (record("type: subrecord\nfields: {R: subrecord}"), 3, "contains itself"),
        (record("fields: {A: text}\n---\nrecord: r\nfields: {A: text}"), 4, "already defined, at main.yaml:1"),
        ("recrod: R\n".into(), 1, "did you mean `record`?"),
        ("- a\n- b\n".into(), 1, "exclude"),
        ("project: second\n".into(), 1, "already defined"),
    ];
    assert_none(cases.iter().filter_map(|(text, line, clue)| {
        let found = findings(&offline(text));
        let right = places(&found) == [format!("main.yaml:{line}")] && found.to_string().contains(clue);
        (!right).then(|| format!("{text}\nexpected only `{clue}` on line {line}, found:\n{found}\n"))
    }));
}

#[test]
fn sound_spellings_are_accepted() {
    let texts = [
        step("sql: >\n  SELECT 1"),
        step("sql: |\n  SELECT ' #', -- one\n  2"),
        step("sql: 'SELECT 1' # why"),
        step("sql: SELECT 1\n# why"),
        step("log_message: Order#1 & co"),
        step("log_message: \"\""),
        "record: A\nfields: &same {X: text}\n---\n# nothing\n---\n".into(),
        String::new(),
    ];
    let found = texts.iter().map(|text| (text, findings(&offline(text))));
    assert_none(found.filter(|(_, found)| !found.is_empty()).map(|(text, found)| format!("{text}\n{found}")));
}

#[test]
fn all_mistakes_are_reported_at_once_with_their_source() {
    each_database(|db| {
        let project = Project::new(db, "record: T\nfields: {A: integer}\n");
        project.write("a.yaml", step("sql: SELECT MISSING FROM T\ncomit: after\nlog_message: Got %Bind(NOPE)"));
        project.write("b/c.yml", "sql_object: X\nsql: SELECT a #> b\n");
        let stderr = project.cli(&["check"], 2).stderr;
        assert_mentions(
            &stderr,
            &["a.yaml:6", "a.yaml:7", "a.yaml:8", "b/c.yml:2", "comit: after", "^^^^^", "`commit`"],
        );
        assert_mentions(&project.json(&["check"], 2).to_string(), &["\"line\":7", "\"file\":\"b/c.yml\""]);
    });
}

#[test]
fn a_syntax_error_does_not_hide_the_documents_after_it() {
    let broken = step("sql: %Select(K) SELECT 'é'");
    let text = format!("{broken}---\nrecord: A\nfields: {{X: txt}}\n---\n{broken}---\nrecord: B\nfeilds: {{}}\n");
    assert_eq!(places(&findings(&offline(text))), ["main.yaml:6", "main.yaml:9", "main.yaml:16", "main.yaml:19"]);
}

#[test]
fn lines_are_right_in_every_encoding() {
    let body = step(
        "description: \"Zoë 給与\" # 🙂🙂🙂\nsql: |\n  SELECT 'é給与🙂🙂🙂🙂🙂🙂🙂🙂🙂',\n    %Bind(NOPE)\ncomit: after",
    );
    let text = format!("# Größe 給与 🙂\n{body}");
    let utf16 = [0xff, 0xfe].into_iter().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), windows.into(), text.replace('\n', "\r").into(), utf16] {
        let found = findings(&offline(bytes));
        assert_eq!(places(&found), ["main.yaml:10", "main.yaml:11"], "{found}");
        let marked: Vec<_> = found.iter().map(|found| found.span.as_ref().unwrap().text()).collect();
        assert_eq!(marked, ["%Bind(NOPE)", "comit"]);
    }
    assert_mentions(&findings(&offline(b"record: R\n# caf\xe9\n")).to_string(), &["main.yaml:2", "UTF-8"]);
}

#[test]
fn a_text_in_its_own_file_has_its_own_lines() {
    each_database(|db| {
        let project = Project::new(db, "");
        project.write("pay/p.yaml", step("sql: {file: sql/charge.sql}"));
        project.write(
            "pay/sql/charge.sql",
            "\u{feff}-- é\r\nSELECT 1;\r\nSELECT 1 FROM nowhere;\r\nSELECT\r\n %Bind(NOPE)",
        );
        assert_mentions(&project.cli(&["check"], 2).stderr, &["pay/sql/charge.sql:3", "pay/sql/charge.sql:5"]);
    });
}

#[test]
fn hidden_and_excluded_files_are_not_read() {
    let project = offline("");
    project.write("backshift.yaml", "project: test\nexclude: [vendor/, ./compose.yml, '*.old.yaml']\n");
    for file in [".github/ci.yml", "vendor/a/b.yaml", "compose.yml", "deep/x.old.yaml", "notes.txt", "deep/read.yml"] {
        project.write(file, "services: {}\n");
    }
    assert_eq!(places(&findings(&project)), ["deep/read.yml:1"]);
}

#[test]
fn runaway_definitions_meet_a_stated_limit() {
    let chain = |count: usize, link: &dyn Fn(usize) -> String| (1..=count).map(link).collect::<String>();
    let object = |n: usize| format!("---\nsql_object: O{n}\nsql: \"%SQL(O{0}) %SQL(O{0})\"\n", n + 1);
    let wide = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    let deep = |n: usize| format!("a{n}: &a{n} {}*a{}{}\n", "[".repeat(50), n - 1, "]".repeat(50));
    let nested = |n: usize| format!("---\nrecord: S{n}\ntype: subrecord\nfields: {{S{}: subrecord}}\n", n + 1);
    let user = step("sql: SELECT %SQL(O1)");
    let cases = [
        ("#".repeat(9 << 20), "limit of 8 MB"),
        (format!("record: {}{}", "[".repeat(100), "]".repeat(100)), "64 levels"),
        (format!("record: &a0 x\n{}", chain(9, &wide)), "aliases written out"),
        (format!("record: &a0 x\n{}", chain(250, &deep)), "64 levels"),
        ("record: &a [*a]".into(), "its own anchor"),
        (chain(300, &nested), "200 levels"),
        (format!("record: R\nfields:\n{}", chain(1601, &|n| format!("  F{n}: text\n"))), "1600 fields"),
        (format!("{user}{}", object(1).replace("O2", "O1")), "64 levels"),
        (format!("{user}{}---\nsql_object: O41\nsql: x", chain(40, &object)), "expands to more than"),
        (step(&format!("sql: SELECT {}1{}", "%Abs(".repeat(100), ")".repeat(100))), "64 levels"),
    ];
    for (text, clue) in cases {
        assert_mentions(&findings(&offline(text)).to_string(), &[clue]);
    }
}

#[test]
fn check_and_plan_write_nothing() {
    let definitions =
        format!("record: T\nfields: {{A: integer}}\n---\n{}", step("sql: INSERT INTO T SELECT A FROM old"));
    each_database(|db| {
        db.execute("CREATE TABLE old (a integer); INSERT INTO old VALUES (1)");
        let project = Project::new(db, &definitions);
        project.cli(&["check"], 0);
        project.cli(&["deploy", "--plan"], 0);
        assert!(db.try_rows("SELECT * FROM T").is_err() && db.try_rows("SELECT * FROM backshift_format").is_err());
    });
    let project = Project::at("new.db", &definitions.replace("old", "T"));
    project.cli(&["check"], 0);
    project.cli(&["deploy", "--plan"], 0);
    assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 2);
}

#[test]
fn only_ddl_excuses_a_missing_table() {
    each_database(|db| {
        let check = |first: &str| {
            Project::new(db, &step(&format!("sql:\n  - {first}\n  - DELETE FROM rr"))).engine().check().map(drop)
        };
        check("CREATE TABLE rr (a int)").unwrap();
        assert_mentions(&check("INSRT INTO rr VALUES (1)").unwrap_err().to_string(), &["DELETE FROM rr", ":8:"]);
    });
}

#[test]
fn every_program_can_read_the_run_number() {
    let reads = step("log_message: number %Bind(PROCESS_INSTANCE)\nsql: SELECT %Bind(PROCESS_INSTANCE)");
    each_database(|db| {
        for (run, definitions) in [(1, reads.clone()), (2, reads.replace("state: {K: integer}\n", ""))] {
            let project = Project::deployed(db, &definitions);
            project.cli(&["run", "P"], 0);
            assert_mentions(&project.log(run).join("\n"), &[&format!("number {run}")]);
        }
    });
    let found = findings(&offline(step("sql: |\n  %Select(PROCESS_INSTANCE) SELECT 1")));
    assert_mentions(&found.to_string(), &["cannot be set"]);
}

#[test]
fn a_near_miss_is_shown_the_right_form() {
    let others = "---\nmessage_set: 1\nmessages: {1: '%1 and %2'}\n---\nprogram: L\nsections: {MAIN: []}\n";
    for (lines, clue) in [
        ("log_message: {set: 1, number: 1, params: '%Bind(K), foo'}", "`params: [\"%Bind(A)\", text]`"),
        ("call_section: L", "`L.MAIN`"),
    ] {
        assert_mentions(&findings(&offline(step(lines) + others)).to_string(), &[clue]);
    }
}
