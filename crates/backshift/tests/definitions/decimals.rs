use backshift_testbed::{TestDb, each_database};
use fastrand::Rng;

use crate::common::{Project, series};
use crate::support::{answer, assert_answers, assert_none, text_of};

const RECORD: &str = "record: T\nfields: {ID: integer, A: 'number(9,2)', B: 'number(7,4)', N: integer, S: text}";

#[test]
fn arithmetic_is_exact_and_what_does_not_fit_is_an_error() {
    each_database(|db| {
        db.execute("CREATE TABLE old (d decimal(9,2), i integer); INSERT INTO old VALUES (10, 3), (5, 4)");
        let many = format!("{} SELECT sum(0.1), avg(i * 0.01), sum(0.1) = 100 FROM n", series(1000));
        assert_answers(
            &Project::deployed(db, RECORD),
            &[
                ("SELECT round((250.35 - 250.00) * 0.1, 2), 0.3 - 0.1 >= 0.2, 0.1 + 0.2 = 0.3", "0.04|1|1"),
                ("SELECT round(1.005, 2), round(-2.5), round(1250.0, -2), round(2.675, 2)", "1.01|-3|1300|2.68"),
                ("SELECT 7 / 2, -7 / 2, 7 / 2.0, -7 % 2, 7.5 % 2, - -1, 1e2 / 8", "3|-3|3.5|-1|1.5|1|12.5"),
                (
                    "SELECT 12345678901234567.89 + 0.01, CAST(1.005 AS numeric(5,2)), CAST(1 AS numeric) / 4",
                    "12345678901234567.9|1.01|0.25",
                ),
                ("SELECT 1 / 0", "error: division by zero"),
                ("SELECT 1.5 % 0.0", "error: division by zero"),
                ("SELECT 9223372036854775807 + 1", "error"),
                ("SELECT CAST(1000 AS numeric(5,2))", "error"),
                (&many, "100|5.005|1"),
                ("SELECT sum(A), avg(A), NULL + 1 FROM T", "NULL|NULL|NULL"),
                ("INSERT INTO T (ID, A, N) VALUES (1, 0.035, 3), (2, -12.495, 4) RETURNING A", "0.04;-12.5"),
                (
                    "SELECT A || ' due', CAST(A * 2 AS text), (A + 0.5) || '' FROM T WHERE ID = 2",
                    "-12.50 due|-25.00|-12.00",
                ),
                ("UPDATE T SET S = A WHERE ID = 2 RETURNING S", "-12.50"),
                ("UPDATE T SET A = A * 1000000", "error"),
                ("SELECT sum(N) / 2, sum(N * 2 - 1) / 8, max(N) / 3, sum(1) / 4, count(N) / 4 FROM T", "3.5|1.5|1|0|0"),
                ("SELECT sum(9223372036854775807 - N) FROM T", "18446744073709551607"),
                ("SELECT sum(d) / 2, sum(i) / 2, min(d) / 2, coalesce(NULL, 1, max(d)) / 2 FROM old", "7.5|3|2.5|0.5"),
                (
                    "SELECT CASE WHEN i = 3 THEN 1 ELSE d END / 2, nullif(d, 0) / 4 FROM old ORDER BY i",
                    "0.5|2.5;2.5|1.25",
                ),
                ("SELECT (SELECT sum(d) FROM old) / 2", "7.5"),
                ("SELECT total / 2, total || '' FROM (SELECT sum(d) AS total FROM old) x", "7.5|15.00"),
                (
                    "WITH x(v) AS (SELECT d FROM old), y AS (SELECT v + 1 AS w FROM x) SELECT w / 4 FROM y ORDER BY 1",
                    "1.5;2.75",
                ),
                ("SELECT lag(d) OVER (ORDER BY i) / 4 FROM old ORDER BY i", "NULL;2.5"),
                ("SELECT d || '!' FROM (SELECT 'x' AS d FROM old LIMIT 1) x", "x!"),
            ],
        );
    });
}

#[test]
fn sqlite_refuses_digits_that_it_cannot_keep() {
    let db = TestDb::sqlite();
    assert_answers(
        &Project::deployed(&db, "record: T\nfields: {A: 'number(20,2)'}"),
        &[
            ("INSERT INTO T VALUES (9999999999999.99) RETURNING A", "9999999999999.99"),
            ("INSERT INTO T VALUES (99999999999999.99)", "error: 15 digits"),
            ("UPDATE T SET A = A * 10 + 0.01", "error: 15 digits"),
            ("INSERT INTO T SELECT DISTINCT A * 10 + 0.05 FROM T", "error: 15 digits"),
            ("INSERT INTO T SELECT 1 UNION ALL SELECT A * 10 + 0.05 FROM T", "error: 15 digits"),
            ("UPDATE T SET A = (SELECT A * 10 + 0.01 FROM T)", "error: 15 digits"),
        ],
    );
}

fn decimal(rng: &mut Rng, whole: i32, scale: usize) -> String {
    let fraction: String = (0..scale).map(|_| rng.digit(10)).collect();
    format!("{}.{fraction}", rng.i32(-whole..whole))
}

/// Small enough to stay within 34 digits. Only whole numbers are divided here, since the databases carry a
/// quotient to different lengths.
fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return match rng.u8(..7) {
            0 => format!("({})", decimal(rng, 99, 3)),
            1 => format!("(N / {})", rng.u8(1..9)),
            other => ["A", "B", "N", "A", "B"][usize::from(other) - 2].into(),
        };
    }
    let (a, b, leaf) = (expression(rng, depth - 1), expression(rng, depth - 1), expression(rng, 0));
    match rng.u8(..10) {
        0 => format!("{a} + {b}"),
        1 => format!("{a} - ({b})"),
        2 | 3 => format!("({a}) * {leaf}"),
        4 => format!("%Round({a}, {})", rng.u8(..4)),
        5 => format!("%Truncate({a}, {})", rng.u8(..4)),
        6 => format!("-({a})"),
        7 => format!("%Mod({a}, 7.5)"),
        8 => format!("CASE WHEN A - B > {leaf} THEN {a} ELSE {b} END"),
        _ => format!("abs({a})"),
    }
}

#[test]
fn random_expressions_agree_on_both_databases() {
    let mut rng = Rng::with_seed(9);
    let mut row =
        |id| format!("({id}, {}, {}, {})", decimal(&mut rng, 9999, 2), decimal(&mut rng, 99, 4), rng.i32(-50..50));
    let rows: Vec<_> = (0..25).map(&mut row).collect();
    let query = |_| {
        let (value, divisor) = (expression(&mut rng, 3), rng.u8(1..99));
        format!(
            "SELECT {value}, %Round(%DecDiv({value}, {divisor}), 2), sum({value}) OVER (ORDER BY ID) FROM T ORDER BY ID"
        )
    };
    let queries: Vec<_> = (0..300).map(query).collect();
    let mut answers = Vec::new();
    each_database(|db| {
        let project = Project::deployed(db, RECORD);
        assert_eq!(answer(&project, &format!("INSERT INTO T (ID, A, B, N) VALUES {}", rows.join(", "))), "");
        answers.push(project.engine().sql(&queries.join(";")).unwrap().iter().map(text_of).collect::<Vec<_>>());
    });
    assert_none(queries.iter().zip(&answers[0]).zip(answers.last().unwrap()).filter_map(|((query, first), last)| {
        let (sqlite, postgres) = first.split(';').zip(last.split(';')).find(|(a, b)| a != b)?;
        Some(format!("{query}\n  SQLite {sqlite}, PostgreSQL {postgres}"))
    }));
}
