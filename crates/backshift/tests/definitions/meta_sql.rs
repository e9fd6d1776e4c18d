use backshift::{RunOptions, Status};
use backshift_testbed::each_database;

use crate::common::Project;
use crate::support::assert_answers;

const RECORDS: &str = "
record: JOB
keys: [ID, EFFDT]
fields: {ID: integer, EFFDT: date, PAY_SBR: subrecord, ENDED: date}
---
record: PAY_SBR
type: subrecord
fields: {DEPT: char(4), PAY: 'number(7,2)'}
---
record: COPY
keys: [ID]
fields: {ID: integer, DEPT: char(4), ENDED: date, NOTE: {type: text, default: none}, N: integer}
---
record: DEPTS
keys: [DEPT]
fields: {DEPT: char(4)}
---
record: STAGE
fields:
  ID: integer
  NAME: {type: char(4), required: true}
  FLAG: {type: char(1), values: [Y, N]}
  KIND: {type: char(1), values: [A, B, C]}
  DEPT: {type: char(4), prompt: DEPTS}
  EDIT_FIELD_NAME: char(18)
---
sql_object: TWICE
sql: (%P(1)) * 2 -- doubled
---
sql_object: PICK
sql: SELECT %P(1), %SQL(TWICE, %P(2));
";

#[test]
fn functions_give_the_same_results_on_both_databases() {
    let cases = [
        ("%DateIn('2026-01-31'), %DateOut(%DateIn('2026-01-31')), %dateout(%DateNull)", "2026-01-31|2026-01-31|NULL"),
        (
            "%TimeIn('09.30.00.500000'), %TimeIn('9:30'), %TimeOut(%TimeIn('23:05:01'))",
            "09:30:00.5|09:30:00|23.05.01.000000",
        ),
        (
            "%DateTimeIn('2026-01-31-09.30.00.000000'), %DateTimeIn('2026-01-31T09:30')",
            "2026-01-31 09:30:00|2026-01-31 09:30:00",
        ),
        (
            "%DateTimeOut(%DateTimeIn('2026-01-31 09:30:00.25')), %TimeNull, %DateTimeNull",
            "2026-01-31-09.30.00.250000|NULL|NULL",
        ),
        ("%DateIn('2026-02-30')", "error"),
        ("%DateAdd('2028-02-28', 2), %DateAdd('2026-01-01', -1), %DateAdd(%DateNull, 1)", "2028-03-01|2025-12-31|NULL"),
        (
            "%DateAdd(%DateIn('2026-01-01'), 1.5), %DateIn('2026-01-31') + 1, 1 + %DateIn('2026-01-31')",
            "2026-01-03|2026-02-01|2026-02-01",
        ),
        ("%TimeAdd('2026-01-31 23:30', 45), %TimeAdd('2026-01-31', -0.5)", "2026-02-01 00:15:00|2026-01-30 23:59:30"),
        ("%DateDiff('2026-03-01', '2026-01-31'), %DateDiff('2026-01-01', '2026-01-08') / 2", "-29|3"),
        ("%DateTimeDiff('2026-01-31 09:00', '2026-01-31 10:30:30')", "91"),
        ("%DateTimeDiffExtended('2026-01-31 09:00', '2026-02-01 10:20', hours, 2)", "25.33"),
        (
            "%DatePart('2026-01-31 09:30'), %TimePart('2026-01-31 09:30'), %DTTM('2026-01-31', '09:30')",
            "2026-01-31|09:30:00|2026-01-31 09:30:00",
        ),
        ("%DTTM('2026-01-31', '09:30') = '2026-01-31T09:30', %TimePart('2026-01-31 09:30') = '09:30'", "1|1"),
        (
            "%CurrentDateIn > '2020-01-01', length(%CurrentDateOut), length(%CurrentTimeOut), length(%CurrentDateTimeOut)",
            "1|10|15|26",
        ),
        ("%CurrentTimeIn IS NULL, %CurrentDateTimeIn > '2020-01-01', %AsOfDateOvr = %AsOfDate", "0|1|1"),
        ("'a'%Concat'b' %Concat 1, %Coalesce(NULL, 2), %Coalesce(3), %Abs(-1.5) FROM %SelectDummyTable", "ab1|2|3|1.5"),
        (
            "%Substring('Zoë Ann', 3, 2), %TrimSubstr('ab  c', 1, 4), %Upper('abc'), %TextIn('x') FROM %SelectNoTable",
            "ë |ab|ABC|x",
        ),
        (
            "%Substring('abc', 0, 2), %Substring('abc', -1, 3), %Substring('abc', 5, 1), %Substring(NULL, 1, 1)",
            "a|a||NULL",
        ),
        (
            "%NumToChar(12.50), %NumToChar(1000), %NumToChar(0.1 + 0.2), %NumToChar(1234567890123456.78)",
            "12.5|1000|0.3|1234567890123456.78",
        ),
        (
            "%Cast('12.5', Character, Number) / 2, %Cast(1.50, Number, Character), %Cast('2026-01-31', Date, DateTime)",
            "6.25|1.5|2026-01-31 00:00:00",
        ),
        ("%Cast('x', Character, Number)", "error"),
        (
            "%Round(2.675, 2), %Round(15, -1), %Truncate(-2.679, 2), %Mod(-7, 3), %Mod(7.5, 1 + 1)",
            "2.68|20|-2.67|-1|1.5",
        ),
        ("%DecMult(1.1, 1 + 0.1), %DecMult(3, 3) / 2, %DecDiv(1, 8), %Round(5, 0) / 2", "1.21|4.5|0.125|2.5"),
        ("%RoundCurrency(2.5555, 'JPY'), %RoundCurrency(2.5555, 'EUR'), %RoundCurrency(2.5555, 'KWD')", "3|2.56|2.556"),
        (
            "'Abc' %Like(\"Ab\"), 'abc' %Like(\"Ab\"), 'a*c' %Like('a*'), 'abc' %Like('a*'), 'abc' %Like('_b ')",
            "1|0|1|0|1",
        ),
        ("%LikeExact('ab  ', \"ab\"), %LikeExact('abc', \"ab\"), %BinarySort('B') < 'a'", "1|0|1"),
        ("%FirstRows(1) %SQLHint(ORACLE, x) %NoUpperCase %ResolveMetaSQL(%Abs(1)), %Test(sqlite, 1, 2) > 0", "1|1"),
        ("length(%UUID), %UUID = %UUID, %UuidGen = %UuidGen, 7%4, '%Table(x)' /* %Nope */", "36|1|0|3|%Table(x)"),
        ("* FROM (%SQL(PICK, 1 %Comma abs%LeftParen-2%RightParen, 3%Space+ 1)) x", "1|2|8"),
    ];
    let cases: Vec<_> = cases.iter().map(|(list, expected)| (format!("SELECT {list}"), *expected)).collect();
    let cases: Vec<_> = cases.iter().map(|(sql, expected)| (sql.as_str(), *expected)).collect();
    each_database(|db| assert_answers(&Project::deployed(db, RECORDS), &cases));
}

#[test]
fn records_write_their_own_sql() {
    let edits = "%Edit_Required + %Edit_YesNo + %Edit_TranslateTable + %Edit_PromptTable";
    let edited = format!(
        "%ExecuteEdits({edits}, STAGE s) WHERE s.ID < 6 OR s.ID > 6; SELECT EDIT_FIELD_NAME FROM STAGE ORDER BY ID"
    );
    each_database(|db| {
        let project = Project::deployed(db, RECORDS);
        db.execute(
            "INSERT INTO JOB VALUES (1, '2025-01-01', 'HR', 1, NULL), (1, '2026-01-01', 'IT', 2, NULL), (2, '2027-01-01', 'IT', 3, NULL);
             INSERT INTO DEPTS VALUES ('IT');
             INSERT INTO STAGE (ID, NAME, FLAG, KIND, DEPT) VALUES (1, 'a', 'Y', 'A', 'IT'), (2, ' ', 'Y', 'A', 'IT'),
                (3, 'a', 'X', 'A', NULL), (4, 'a', NULL, 'Z', 'IT'), (5, 'a', 'N', 'B', 'HR'), (6, ' ', 'Y', 'A', 'IT')",
        );
        assert_answers(&project, &[
            ("SELECT %Subrec(PAY_SBR, j) FROM %Table(job) j WHERE %EffDtCheck(JOB, j, %DateIn('2026-06-01'))", "IT|2"),
            ("SELECT %List(SELECT_FIELDS, JOB j) FROM JOB j WHERE %EffDtCheck(JOB i, j, '2025-06-01')", "1|2025-01-01|HR|1|NULL"),
            ("SELECT %List(KEY_FIELDS, JOB) FROM JOB WHERE DEPT = 'IT' ORDER BY %List(ORDER_BY, JOB)", "1|2026-01-01;2|2027-01-01"),
            ("%InsertSelect(DISTINCT, COPY, JOB j, DEPT = 'IT', N = CASE WHEN j.ID = 1 THEN %Abs(-4) END) FROM JOB j;
              SELECT * FROM COPY ORDER BY ID", "1|IT|NULL|none|4;2|IT|NULL|none|NULL"),
            ("SELECT count(*) FROM JOB j, COPY c WHERE %Join(COMMON_KEYS, JOB j, COPY c)", "3"),
            ("SELECT count(*) FROM JOB j, COPY c WHERE %Join(COMMON_FIELDS, JOB j, COPY c)", "2"),
            ("SELECT count(*) FROM JOB j, COPY c WHERE %Join(COMMON_FIELDS, JOB j, COPY c, ID)", "4"),
            ("%UpdateStats(COPY, HIGH); %TruncateTable(%Table(COPY)); SELECT count(*) FROM COPY", "0"),
            ("%Execute(/)\n%InsertSelectWithLongs(COPY, JOB) FROM JOB WHERE ID = 4 / 2\n/\nSELECT ID FROM COPY\n/", "2"),
            (&edited, "NULL;NAME;FLAG;KIND;DEPT;NULL"),
        ]);
    });
}

#[test]
fn state_and_the_run_reach_sql_as_data() {
    let program = r#"
record: OUT
fields: {N: integer, S: text}
---
program: P
params:
  ID: {type: integer, default: 1}
  EFFDT: {type: date, default: 2026-01-31}
  DEPT: {type: char(4), default: "I'T"}
  PAY: {type: 'number(7,2)', default: 10.10}
  ENDED: {type: date, default: null}
  N: {type: integer, default: 1}
  DOWN: {type: integer, default: 9}
  TAIL: {type: text, default: UT}
sections:
  MAIN:
    - step: LISTS
      sql: |
        INSERT INTO JOB (%List(FIELD_LIST, JOB)) VALUES (%ListBind(FIELD_LIST, JOB));
        UPDATE JOB SET PAY = -%Bind(PAY) * %Bind(PAY) WHERE %ListEqual(KEY, JOB);
        INSERT INTO OUT SELECT %Next(N), %SQLRows || ' ' || %ReturnCode || ' ' || DEPT || PAY FROM JOB;
        INSERT INTO OUT VALUES (%Next(N), %AeProgram || %AeSection || %AeStep || ' ' || %RunControl || ' ' || %DateOut(%AsOfDate));
        INSERT INTO O%Bind(TAIL, NOQUOTES) VALUES (%Next(N), %Bind(EFFDT, NOWRAP) || ' ' || %DateAdd(%Bind(EFFDT), %Bind(ID)));
        INSERT INTO OUT SELECT %Next(N), 'run ' || %ProcessInstance WHERE %JobInstance IS NULL OR %OperatorId IS NULL OR 1 = 1;
    - {step: FIRST, call_section: FROZEN}
    - {step: SAME, call_section: FROZEN}
    - {step: THAW, sql: '%ClearCursor(P, FROZEN, S, S)'}
    - {step: FRESH, call_section: FROZEN}
    - {step: BORROW, sql: '%GetProgText(P, OTHER)'}
  FROZEN:
    - {step: S, sql: "INSERT INTO OUT VALUES (%Next(N), %Bind(DOWN, STATIC) || '/' || %Previous(DOWN))"}
  OTHER:
    - {step: S, sql: "INSERT INTO OUT VALUES (%Next(N), 'borrowed')"}
"#;
    each_database(|db| {
        let project = Project::deployed(db, &format!("{RECORDS}---{program}"));
        project.cli(&["run", "P", "--run-control", "rc", "--as-of", "2026-05-06"], 0);
        let first = ["1 0 I'T-102.01", "PMAINLISTS rc 2026-05-06", "2026-01-31 2026-02-01", "run 1"];
        assert_eq!(db.column("SELECT S FROM OUT ORDER BY N"), [first, ["9/9", "9/8", "7/7", "borrowed"]].concat());
        let pasted = RunOptions::default().param("ID", "2").param("TAIL", "NOWHERE");
        assert_eq!(project.run("P", &pasted).status, Status::Failed);
    });
}
