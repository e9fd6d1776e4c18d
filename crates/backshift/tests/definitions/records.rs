use backshift::{RunOptions, Status};
use backshift_testbed::each_database;

use crate::common::Project;
use crate::support::{assert_answers, changes};

const EVERY_TYPE: &str = "
record: T
keys: [ID]
fields:
  ID: integer
  CODE: {type: char(9), default: 021000021}
  NOTE: {type: text, default: it's}
  RATE: {type: 'number(5,2)', default: -0.10}
  OK: {type: boolean, default: true, required: true}
  DAY: {type: date, default: 2026-01-31}
  AT: {type: time, default: '9:05'}
  TS: {type: datetime, default: 2026-01-31T09:00}
  ORDER: char(3)
indexes: [[DAY desc, AT], {fields: [ORDER], unique: true}]
";

#[test]
fn columns_keep_their_types_keys_and_defaults() {
    each_database(|db| {
        let project = Project::deployed(db, EVERY_TYPE);
        let defaults = "1|021000021|it's|-0.1|1|2026-01-31|09:05:00|2026-01-31 09:00:00|NULL";
        assert_answers(
            &project,
            &[
                ("INSERT INTO T (ID) VALUES (1); SELECT * FROM T", defaults),
                ("INSERT INTO T (ID) VALUES (1)", "error"),
                ("INSERT INTO T (CODE) VALUES ('no key')", "error"),
                ("UPDATE T SET OK = NULL", "error"),
                ("INSERT INTO T (ID, \"order\") VALUES (2, 'a'), (3, 'a')", "error"),
                ("UPDATE T SET \"order\" = 'Zoë  ' RETURNING \"order\"", "Zoë"),
                ("UPDATE T SET \"order\" = 'transfer'", "error"),
                ("UPDATE T SET RATE = 999.995", "error"),
                ("UPDATE T SET RATE = 'many'", "error"),
                ("UPDATE T SET ID = 2.5 RETURNING ID", "3"),
                ("UPDATE T SET DAY = '2026-02-30'", "error"),
                ("UPDATE T SET AT = '25:00'", "error"),
                ("UPDATE T SET TS = '2026-01-31 at nine'", "error"),
                ("UPDATE T SET OK = 'no' RETURNING OK", "0"),
                ("SELECT AT = '09:05', AT > '09:05', AT IN ('9:05'), AT BETWEEN '9:00' AND '09:05' FROM T", "1|0|1|1"),
                ("SELECT TS = '2026-01-31T09:00', TS IN ('2026-01-31 09:00'), TS > DAY, TS <= DAY FROM T", "1|1|1|0"),
                (
                    "INSERT INTO T (ID, TS) VALUES (4, '2026-01-31 10:00'), (5, '2026-01-31T09:30:00');
              SELECT ID FROM T ORDER BY TS",
                    "3;5;4",
                ),
            ],
        );
        for set in ["CODE = '0123456789'", "RATE = 1000", "RATE = 'x'", "DAY = '31/01'", "AT = '29:00'", "OK = 2"] {
            assert!(db.try_execute(&format!("UPDATE T SET {set}")).is_err(), "another client could set {set}");
        }
        assert_eq!(changes(project.engine().deploy()), "");
    });
}

#[test]
fn only_records_with_rows_are_built() {
    let kinds = "record: A_AET\ntype: state\nfields: {X: text}\n---\nrecord: W\ntype: work\nfields: {X: text}\n---
record: TMP\ntype: temp\nfields: {X: text}\n---\nrecord: TOP\nkeys: [F150]\nfields: {S1: subrecord, LAST: text}\n";
    let level =
        |n: u32| format!("---\nrecord: S{n}\ntype: subrecord\nfields: {{F{n}: integer, S{}: subrecord}}\n", n + 1);
    let levels = (1..=150).map(level).collect::<String>().replace(", S151: subrecord", "");
    each_database(|db| {
        let project = Project::deployed(db, &format!("{kinds}{levels}"));
        let columns = |table: &str| {
            let found = project.engine().sql(&format!("SELECT * FROM {table}")).ok()?;
            Some(found[0].columns.join(" ").to_uppercase())
        };
        assert_eq!(columns("A_AET").unwrap(), "PROCESS_INSTANCE X");
        assert_eq!(columns("TMP").unwrap(), "X");
        assert_eq!(columns("TOP").unwrap(), (1..=150).map(|n| format!("F{n} ")).collect::<String>() + "LAST");
        assert_eq!([columns("W"), columns("S1")], [None, None]);
    });
}

#[test]
fn views_are_built_in_order_and_serve_any_client() {
    let definitions = "
record: A_TOP
type: view
fields: {TOTAL: 'number(9,2)', DUE: date}
sql: SELECT sum(FEE), max(DUE) FROM %Table(B_FEES)
---
record: B_FEES
type: view
fields: {FEE: 'number(9,2)', DUE: date}
sql: |
  SELECT (AMOUNT - 250.00) * 0.1, %DateAdd(DAY, 30) FROM C_BILLS -- the fee
---
record: C_BILLS
fields: {AMOUNT: 'number(9,2)', DAY: date}
";
    each_database(|db| {
        let project = Project::deployed(db, definitions);
        db.execute("INSERT INTO C_BILLS VALUES (250.35, '2026-01-31'), (250.35, '2026-01-01')");
        assert_eq!(db.rows("SELECT * FROM A_TOP"), [["0.08", "2026-03-02"]]);
        project.edit("main.yaml", "* 0.1", "* 0.2");
        project.deploy();
        assert_eq!(db.one("SELECT TOTAL FROM A_TOP"), "0.14");
        project.edit("main.yaml", "sum(FEE), max(DUE)", "sum(FEE)");
        assert!(project.engine().check().unwrap_err().to_string().contains("2 fields, but its query has 1"));
        assert!(project.engine().deploy().is_err());
        assert_eq!(db.one("SELECT TOTAL FROM A_TOP"), "0.14");
    });
}

#[test]
fn peoplesoft_conventions_prefix_tables_and_store_blanks() {
    let definitions = "
record: JOB
keys: [EMPLID]
fields: {EMPLID: char(5), DEPT: char(4), PAY: 'number(7,2)', ENDED: date}
---
program: P
state: {EMPLID: char(5), DEPT: char(4), PAY: 'number(7,2)'}
sections:
  MAIN:
    - step: BLANKS
      sql:
        - INSERT INTO %Table(JOB) (EMPLID, DEPT, PAY) VALUES ('1', %Bind(DEPT), %Bind(PAY))
        - INSERT INTO PS_JOB (EMPLID) VALUES ('2')
        - '%Select(EMPLID) SELECT EMPLID FROM %Table(JOB) ORDER BY EMPLID DESC'
        - '%Select(EMPLID) SELECT X FROM %Table(LEGACY)'
      log_message: Got %Bind(EMPLID)
";
    each_database(|db| {
        db.execute("CREATE TABLE PS_LEGACY (X text)");
        let project = Project::new(db, definitions);
        project.write("backshift.yaml", "project: test\nconventions: peoplesoft\n");
        project.deploy();
        let report = project.run("P", &RunOptions::default());
        assert_eq!((report.status, project.log(report.run)), (Status::Success, vec!["Got 2".to_owned()]));
        assert_answers(
            &project,
            &[("SELECT * FROM PS_JOB ORDER BY 1", "1| |0|NULL;2| |0|NULL"), ("UPDATE PS_JOB SET PAY = NULL", "error")],
        );
    });
}
