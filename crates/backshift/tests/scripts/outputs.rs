//! What a query leaves in its outputs, and passing that on to the next statement.

use backshift::RunOptions;

use crate::stock::{assert_succeeded, job, said, script};

#[test]
fn under_peoplesoft_conventions_no_row_leaves_blanks_that_can_be_stored() {
    script(
        r#"Local string &text, &ended; Local boolean &flag;
        SQLExec("SELECT O.KIND, PRICE, ENDED, 'x', PRICE, 1 FROM PS_OLD O", &kind, &price, &day, &mark, &text, &flag);
        SQLExec("INSERT INTO PS_OLD (KIND, PRICE, ENDED) VALUES (:1, :2, :3)", &kind, &price, &day);
        SQLExec("SELECT COUNT(*) FROM PS_OLD WHERE KIND = :1 AND PRICE = 0", &mark, &n);
        WinMessage(&n | "[" | &kind | &text | "]" | &flag | None(&kind, &price, &day, &mark));
        SQLExec("SELECT %DateOut(ENDED) FROM PS_OLD", &ended);
        SQLExec("UPDATE PS_OLD SET ENDED = %DateIn(:1)", &ended);"#,
    )
    .defining(
        "record: OLD\nconventions: peoplesoft\nkeys: [KIND]\nfields: {KIND: char(5), PRICE: 'number(7,2)', ENDED: date}",
    )
    .deployed(|db, project| {
        project.write("backshift.yaml", "project: test\nconventions: peoplesoft\n");
        project.deploy();
        let report = project.run("P", &RunOptions::default());
        assert_succeeded(&report);
        assert_eq!(said(project, &report), ["1[]FalseTrue"]);
        assert_eq!(db.count("SELECT COUNT(*) FROM PS_OLD WHERE ENDED IS NULL"), 1);
    });
}

#[test]
fn blank_text_is_a_null_date() {
    script(
        r#"SQLExec("SELECT 'null' WHERE %DateIn(:1) IS NULL AND %TimeIn(:1) IS NULL AND %DateTimeIn(:1) IS NULL", "", &s);
        SQLExec("SELECT ITEM FROM STOCK WHERE SINCE = %DateIn(:1)", "2026-01-31", &item);
        WinMessage(&s | " " | &item);"#,
    )
    .says(&["null TEA"]);
}

#[test]
fn an_output_past_an_arrays_end_extends_it() {
    script(
        r#"Local array of number &a = CreateArrayRept(0, 0);
        Local array of array of string &m = CreateArrayRept(CreateArray(""), 0);
        SQLExec("SELECT 5", &a[1]);
        Local SQL &rows = CreateSQL("SELECT PRICE, ITEM FROM STOCK ORDER BY ITEM");
        While &rows.Fetch(&a[&a.Len + 1], &m[&m.Len + 1][1]) End-While;
        WinMessage(&a.Join() | &m.Join());"#,
    )
    .says(&["(5,1,2.1,2.1)((MILK),(RICE),(TEA))"]);
    job().refuses("&a = CreateArray(1);", &[(r#"SQLExec("SELECT :1", &a[2], &b)"#, "has no such element")]);
}

#[test]
fn fetch_sql_gives_an_objects_text() {
    script(r#"WinMessage(FetchSQL(SQL.ONE) | "/" | FetchSQL("ONE", "ORACLE"));"#)
        .defining("sql_object: ONE\nsql: SELECT 1")
        .says(&["SELECT 1/SELECT 1"]);
}
