use backshift_testbed::{TestDb, each_database};

use crate::common::{Project, assert_mentions};
use crate::support::{assert_answers, changes};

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
