use std::process::Command;

use backshift_testbed::{TestDb, each_database, postgres_program};

use crate::common::{Project, assert_mentions};
use crate::support::{assert_answers, changes, findings, places};

const DEFINITIONS: &str = "
record: ACCOUNT
keys: [CUST_ID]
fields: {CUST_ID: char(3), AMOUNT: 'number(9,2)', DAY: date, STATUS: {type: char(4), default: OPEN}}
---
record: TALLY
fields: {N: integer}
---
program: COUNT_THEM
type: import
sections: {MAIN: [{step: S, sql: INSERT INTO TALLY SELECT count(*) FROM ACCOUNT}]}
";

fn seeded(db: &TestDb, seed: &str, file: &str, content: &str) -> Project {
    let project = Project::new(db, DEFINITIONS);
    project.write("backshift.yaml", format!("project: test\nseed: [{seed}]\n"));
    project.write(file, content);
    project
}

#[test]
fn a_csv_file_is_loaded_once_and_then_imports_run() {
    each_database(|db| {
        let seed = "{file: data/export.csv, table: account, decimal: ',', dates: day_first}";
        let rows = "\u{feff}Amount;Cust Id;Day;Status\r\n1.234;007;01/02/2026;\r\n(2,50);008;;PAID\r\n";
        let project = seeded(db, seed, "data/export.csv", rows);
        assert_mentions(&changes(project.engine().plan()), &["load data/export.csv into account", "count_them: run"]);
        project.deploy();
        assert_answers(
            &project,
            &[("SELECT * FROM ACCOUNT ORDER BY 1", "007|1234|2026-02-01|OPEN;008|-2.5|NULL|PAID")],
        );
        db.execute("DELETE FROM ACCOUNT");
        assert_eq!(changes(project.engine().deploy()), "");
        assert_eq!(db.column("SELECT N FROM TALLY"), ["2"]);
    });
}

#[test]
fn a_script_runs_once_though_some_of_its_tables_never_last() {
    let script = "
        BEGIN;
        DROP TABLE IF EXISTS obsolete;
        CREATE TABLE notes (text text);
        INSERT INTO notes VALUES ('a;b');
        CREATE TEMPORARY TABLE staging (id text);
        INSERT INTO staging VALUES ('1');
        CREATE TABLE scratch AS SELECT id FROM staging;
        INSERT INTO ACCOUNT (CUST_ID, AMOUNT) SELECT id, (250.35 - 250.00) * 0.1 FROM scratch;
        DROP TABLE scratch;
        COMMIT;";
    each_database(|db| {
        let project = seeded(db, "start.sql", "start.sql", script);
        project.deploy();
        assert_eq!(changes(project.engine().deploy()), "");
        assert_eq!(db.rows("SELECT AMOUNT, text, N FROM ACCOUNT, notes, TALLY"), [["0.04", "a;b", "1"]]);
    });
}

#[test]
fn a_wrong_seed_names_its_line_and_undoes_the_deploy() {
    each_database(|db| {
        for (seed, file, content, clue) in [
            ("account.csv", "account.csv", "CUST_ID,AMOUNT\n1,2\n2,3\n1,4\n", "account.csv:4"),
            ("account.csv", "account.csv", "CUST_ID,AMOUNT\n1,2\n2,0.125\n", "account.csv:3"),
            ("account.csv", "account.csv", "CUST_ID,AMOUNT\n1,2\n,3\n", "account.csv:3"),
            ("account.csv", "account.csv", "CUST_ID,AMMOUNT\n1,2\n", "AMOUNT"),
            ("acount.csv", "acount.csv", "", "did you mean `ACCOUNT`?"),
            ("lost.csv", "other.csv", "", "backshift.yaml:2"),
            ("a.sql", "a.sql", "INSERT INTO TALLY VALUES (1);\nINSERT INTO TALLY VALUES (1 / 0);", "a.sql:2"),
        ] {
            assert_mentions(&seeded(db, seed, file, content).engine().deploy().unwrap_err().to_string(), &[clue]);
            assert!(db.try_rows("SELECT * FROM ACCOUNT").is_err());
        }
    });
}

#[test]
fn a_script_that_cannot_run_is_refused_by_every_command() {
    let insert = "INSERT INTO TALLY VALUES (1);";
    each_database(|db| {
        for (script, clue) in [
            ("-- rows\nDO $$ BEGIN INSERT INTO TALLY VALUES (1); END $$;".into(), "would never run"),
            ("\nlorem ipsum".into(), "`INSERT INTO`"),
            (format!("{insert}\nCOPY account (cust_id) FROM stdin;\nO'N\n\\.\n"), "--inserts`, or use a CSV file"),
            (format!("{insert}\n\\i more.sql\n"), "backslash commands"),
            (format!("{insert}\nINSERT INTO ACCOUNT (CUST_ID) VALUES ('a);"), "quote is never closed"),
            (format!("{insert}\n/* {insert}"), "comment is never closed"),
        ] {
            let project = seeded(db, "a.sql", "a.sql", &script);
            let engine = project.engine();
            for error in [engine.check().unwrap_err(), engine.plan().unwrap_err(), engine.deploy().unwrap_err()] {
                assert_mentions(&error.to_string(), &["a.sql:2", clue]);
            }
            assert!(db.try_rows("SELECT * FROM ACCOUNT").is_err());
        }
    });
}

#[test]
fn a_data_dump_is_a_seed() {
    let dump = r"--
\restrict 4bAx9

SET statement_timeout = 0;
SET transaction_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);
INSERT INTO public.account VALUES ('007', 1.50, '2026-02-01', 'a\b');
INSERT INTO public.live VALUES (1);
SELECT pg_catalog.setval('public.live_id_seq', 1, true);
SELECT pg_catalog.setval('public.tickets', 41, true);

\unrestrict 4bAx9
";
    let Some(db) = TestDb::postgres() else { return };
    db.execute("CREATE SEQUENCE tickets; CREATE TABLE live (id serial); SELECT setval('live_id_seq', 9)");
    let project = seeded(&db, "dump.sql", "dump.sql", &dump.replace("1.50", "1.50, 0"));
    assert_mentions(&project.engine().check().unwrap_err().to_string(), &["dump.sql:7"]);
    project.write("dump.sql", dump);
    project.engine().check().unwrap();
    project.deploy();
    assert_eq!(changes(project.engine().deploy()), "");
    let found = db.rows("SELECT STATUS, N, nextval('tickets'), nextval('live_id_seq') FROM ACCOUNT, TALLY");
    assert_eq!(found, [[r"a\b", "1", "42", "10"]]);
}

#[test]
fn check_and_plan_look_inside_the_seeds_that_are_due() {
    each_database(|db| {
        for (file, content) in [
            ("account.csv", "CUST_ID,AMOUNT\n1,2\n2,0.125\n"),
            ("a.sql", "INSERT INTO TALLY VALUES (1);\n\nINSERT INTO TALLY (M) VALUES (1);"),
            ("a.sql", "INSERT INTO TALLY VALUES (1);\n\nINSERT INTO TALY VALUES (1);"),
            ("a.sql", "CREATE TABLE notes (n int);\nINSERT INTO notes VALUES (1);\nINSRT INTO notes VALUES (2);"),
        ] {
            let project = seeded(db, file, file, content);
            for error in [project.engine().check().unwrap_err(), project.engine().plan().unwrap_err()] {
                let backshift::Error::Invalid(found) = error else { panic!("{error}") };
                assert_eq!(places(&found), [format!("{file}:3")], "{found}");
            }
        }
        let project = seeded(db, "account.csv", "account.csv", "CUST_ID\n1\n");
        project.deploy();
        project.write("account.csv", "NOPE\n1\n");
        project.engine().check().unwrap();
    });
}

#[test]
fn seeds_are_read_without_a_database() {
    let project = Project::at("", DEFINITIONS);
    project.write("backshift.yaml", "project: test\nseed: [a.sql, account.csv]\n");
    project.write("a.sql", "\nCOPY tally FROM stdin;");
    project.write("account.csv", "CUST_ID,AMOUNT\n1,2\n2,lots\n");
    let found = findings(&project);
    assert_eq!(places(&found), ["a.sql:2", "account.csv:3"]);
    assert_mentions(&found.to_string(), &["2,lots"]);
}

#[test]
fn the_installed_pg_dump_writes_a_seed() {
    let (Some(old), Some(new), Some(pg_dump)) = (TestDb::postgres(), TestDb::postgres(), postgres_program("pg_dump"))
    else {
        return;
    };
    Project::deployed(&old, DEFINITIONS);
    old.execute("INSERT INTO account VALUES ('007', 1.5, '2026-02-01', E'''\\n\\\\.')");
    let dump = Command::new(pg_dump).args(["--data-only", "--inserts", "--table=account", old.url()]).output().unwrap();
    assert!(dump.status.success(), "{dump:?}");
    let project = seeded(&new, "dump.sql", "dump.sql", str::from_utf8(&dump.stdout).unwrap());
    project.engine().check().unwrap();
    project.deploy();
    assert_eq!(new.rows("SELECT * FROM account"), old.rows("SELECT * FROM account"));
}

#[test]
fn an_empty_sql_seed_is_refused() {
    let db = TestDb::sqlite();
    let project = Project::new(&db, "record: T\nfields: {K: integer}\n");
    project.write("backshift.yaml", "project: test\nseed: [t.sql]\n");
    project.write("t.sql", "\n");
    assert_mentions(&project.cli(&["deploy"], 2).stderr, &["t.sql is empty", "backshift.yaml:2"]);
}
