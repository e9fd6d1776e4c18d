//! `SQLExec`, SQL objects and record meta-SQL.

use crate::stock::{BROKEN, THRICE, assert_failed, job, restart, script};

#[test]
fn sql_exec_binds_its_inputs_and_fills_its_outputs() {
    script(
        r#"Local string &item; Local number &price; Local date &since;
        ITEM.Value = "TEA";
        SQLExec("SELECT ITEM, PRICE, SINCE FROM STOCK WHERE PRICE > :2 AND ITEM IN (:1, :1)", "TEA", 2, &item, &price, &since);
        WinMessage(&item | " " | &price | " " | (&since + 1));
        SQLExec("SELECT COUNT(*) FROM STOCK WHERE ITEM <> :JOB_AET.ITEM", N.Value);
        WinMessage(N.Value);
        WinMessage(SQLExec(SQL.PRICE_OF, "x' OR 1=1 --", &price, &since) | " " | &price | " [" | &since | "] " | %SQLRows);"#,
    )
    .defining("sql_object: PRICE_OF\nsql: |\n  SELECT PRICE, SINCE FROM STOCK WHERE ITEM = :1;")
    .says(&["TEA 2.1 2026-02-01", "2", "True 0 [] 0"]);
}

#[test]
fn records_arrays_and_fields_stand_for_lists() {
    script(
        r#"Local Record &stock = CreateRecord(Record.STOCK);
        Local array of any &row = CreateArrayAny();
        Local string &item;
        SQLExec("SELECT * FROM STOCK WHERE ITEM = :1 AND PRICE = :2", CreateArrayAny("MILK", 1), &stock);
        &stock.ITEM.Value = "CREAM";
        SQLExec("INSERT INTO STOCK VALUES (:1, :2, :3, :4)", &stock);
        SQLExec("SELECT ITEM, KIND, PRICE FROM STOCK WHERE ITEM = :1", &stock.ITEM, &item, &row);
        WinMessage(&item | &row.Join());
        SQLExec("SELECT max(PRICE) FROM STOCK", &stock.PRICE);
        WinMessage(&stock.PRICE.Value);"#,
    )
    .says(&["CREAM(WET,1)", "2.1"]);
}

#[test]
fn wrong_counts_and_misused_objects_are_errors() {
    job().refuses(
        r#"Local any &a, &b; Local SQL &sql; Local string &by = " WHERE ITEM = :1";"#,
        &[
            (r#"SQLExec("SELECT 1 FROM STOCK" | &by)"#, "takes 1 input but was given 0"),
            (r#"SQLExec("DELETE FROM STOCK" | &by, "TEA", &a)"#, "takes 1 input but was given 2"),
            (r#"SQLExec("SELECT ITEM, KIND FROM STOCK" | &by, "TEA", &a)"#, "2 columns but was given 1 output"),
            (r#"SQLExec("SELECT ITEM FROM STOCK" | &by, "NONE", &a, &b)"#, "1 column but was given 2 outputs"),
            (r#"&sql = CreateSQL("SELECT :1, :2", 1)"#, "takes 2 inputs but was given 1"),
            (r#"&sql = CreateSQL("SELECT :1"); &sql.Fetch(&a)"#, "nothing to fetch"),
            (r#"&sql = CreateSQL("SELECT 1"); &sql.Close(); &sql.Fetch(&a)"#, "is closed"),
            (r#"&sql = GetSQL("SQL.NOTHING")"#, "SQL.NOTHING is not defined"),
            (r#"SQLExec("DELETE FROM %Table(:1)", "STOCK")"#, "is not a record"),
            (r#"SQLExec("%Delete(:1)", Record.STOCK)"#, "must be a Record object"),
            (r#"SQLExec("%Delete(STOCK)")"#, "write `%Delete(:1)`"),
        ],
    );
}

#[test]
fn a_cursor_runs_again_with_other_inputs() {
    script(
        r#"Local SQL &sql = CreateSQL("SELECT ITEM FROM STOCK WHERE PRICE = :1 ORDER BY ITEM", 2.1);
        Local string &item;
        While &sql.Fetch(&item) WinMessage(&item); End-While;
        WinMessage(&item | " " | &sql.IsOpen | " " | (&sql.Status = %SQLStatus_NotFound) | " " | &sql.Fetch(&item));
        &sql.Execute(1);
        WinMessage(&sql.Fetch(&item) | " " | &item | " " | &sql.RowsAffected);
        &sql.LTrim = True;
        &sql.Open("SELECT '  x'");
        WinMessage(&sql.Fetch(&item) | &item | " " | &sql.Value);"#,
    )
    .says(&["RICE", "TEA", "TEA False True False", "True MILK 1", "Truex SELECT '  x'"]);
}

#[test]
fn execute_answers_false_for_a_duplicate_and_the_transaction_goes_on() {
    script(
        r#"Local SQL &insert = CreateSQL("INSERT INTO %Table(STOCK) (ITEM) VALUES (:1)");
        Local SQL &rename = CreateSQL("UPDATE STOCK SET ITEM = :2 WHERE ITEM = :1");
        WinMessage(&insert.Execute("TEA") | " " | (&insert.Status = %SQLStatus_Duplicate));
        WinMessage(&insert.Execute("OATS") | " " | &insert.RowsAffected);
        &insert.Execute("OATS");
        &insert.Execute("SALT");
        WinMessage(&rename.Execute("TEA", "MILK"));
        &rename.Execute("TEA", "CHAI");
        WinMessage(&rename.RowsAffected);
        &rename.BulkMode = True;
        &rename.Execute("MILK", "CREAM");
        FlushBulkInserts();"#,
    )
    .succeeds(|db, _, said| {
        assert_eq!(said, ["False True", "True 1", "False", "1"]);
        assert_eq!(db.column("SELECT ITEM FROM STOCK ORDER BY 1"), ["CHAI", "CREAM", "OATS", "RICE", "SALT"]);
    });
}

#[test]
fn a_duplicate_that_would_drop_many_rows_in_silence_is_an_error() {
    let copy = r#"Local SQL &copy = CreateSQL("INSERT INTO STOCK (ITEM) SELECT ITEM FROM STOCK WHERE PRICE > :1");"#;
    script(&format!("{copy} &copy.Execute(0);")).fails(&["INSERT INTO STOCK"]);
}

#[test]
fn a_write_runs_when_it_is_opened_and_never_twice() {
    let open = r#"Local SQL &raise = CreateSQL("UPDATE STOCK SET PRICE = PRICE + 1");"#;
    script(&format!("{open} WinMessage(&raise.RowsAffected);")).says(&["3"]);
    script(&format!("{open} &raise.Execute();")).fails(&["already ran when it was opened"]);
}

#[test]
fn record_meta_sql_is_written_out_for_each_record() {
    script(
        r#"Local Record &stock = CreateRecord(Record.STOCK);
        Local any &count;
        Local SQL &insert = CreateSQL("%Insert(:1)");
        &stock.ITEM.Value = "TEA";
        SQLExec("%SelectByKey(:1 S) AND S.PRICE > :2", &stock, 2, &stock);
        &stock.ITEM.Value = "CHAI";
        &stock.SINCE.Value = Null;
        SQLExec("UPDATE %Table(:1) SET %UpdatePairs(:1) WHERE %OldKeyEqual(:1)", &stock);
        &stock.ITEM.Value = "MATE";
        WinMessage(&insert.Execute(&stock) | " " | &insert.Execute(&stock));
        &stock.ITEM.Value = "YERBA";
        SQLExec("INSERT INTO %Table(:1) (%List(FIELD_LIST, :1)) VALUES (%InsertValues(:2))", Record.STOCK, &stock);
        &stock.PRICE.Value = 9;
        SQLExec("%Update(:1)", &stock);
        &stock.ITEM.Value = "MILK";
        SQLExec("%Delete(:1)", &stock);
        SQLExec("SELECT COUNT(*) FROM (%SelectDistinct(:1, A) WHERE NOT (%KeyEqual(:2 A))) B", Record.STOCK, &stock, &count);
        WinMessage(&count);"#,
    )
    .succeeds(|db, _, said| {
        assert_eq!(said, ["True False", "4"]);
        assert_eq!(db.column("SELECT ITEM FROM STOCK WHERE PRICE < 3 ORDER BY 1"), ["CHAI", "MATE", "RICE"]);
        assert_eq!(db.one("SELECT ITEM FROM STOCK WHERE PRICE = 9 AND KIND = 'DRY'"), "YERBA");
    });
}

const OPEN: &str = r#"Global SQL &items; &items = CreateSQL("SELECT ITEM FROM STOCK ORDER BY ITEM");"#;
const FETCH: &str = "Global SQL &items; Local string &item; &items.Fetch(&item);";

#[test]
fn a_checkpoint_closes_a_cursor_loudly() {
    let committed = || job().then(&["commit: after"], OPEN);
    committed().then(&[], FETCH).fails(&["a checkpoint has closed this cursor"]);
    committed().then(&[], BROKEN).then(&[], FETCH).ran(|db, project, failed| {
        assert_failed(&restart(db, project, failed), &["a checkpoint has closed this cursor"]);
    });
    let again = "Global SQL &items; Local string &item; WinMessage(&items.IsOpen); &items.Execute();
        &items.Fetch(&item); WinMessage(&item);";
    committed().then(&[], BROKEN).then(&[], again).restarts(|_, _, said| assert_eq!(said, ["False", "MILK"]));
}

#[test]
fn an_undone_row_gives_back_what_it_fetched() {
    let body = format!(r#"{FETCH} If N.Value = 2 Then Error "no"; End-If; WinMessage(&item);"#);
    script(OPEN).then(&[THRICE, "max_errors: 1"], &body).says(&["MILK", "RICE"]);
}

#[test]
fn a_number_is_a_decimal_wherever_that_shows() {
    script(
        r#"SQLExec("SELECT coalesce(:1, 0) / 4, round(:2, :3) / 4", 3, 1.04, 1, &a, &b); WinMessage(&a | " " | &b);
        SQLExec("UPDATE STOCK SET KIND = :1, PRICE = :2 WHERE ITEM = 'TEA'", 1.5, 1000 / 12);
        SQLExec("SELECT KIND || :1, PRICE, round(PRICE * :2, 2) FROM STOCK WHERE ITEM = 'TEA'", 0.25, 1 / 12, &a, &b, &c);
        WinMessage(&a | " " | &b | " " | &c);
        SQLExec("SELECT count(*) FROM STOCK WHERE PRICE * 2 > :1", "3", &a); WinMessage(&a);"#,
    )
    .says(&["0.75 0.25", "1.50.25 83.33 6.94", "2"]);
}

#[test]
fn a_statement_that_is_built_from_a_secret_does_not_show_it() {
    let code = r#"Local string &ssn = "123-45" | "-6789"; SQLExec("INSERT INTO STOCK VALUES ('TEA', 987.65, '" | Left(&ssn, 5) | "', :1)", Null);"#;
    script(code).defining("record: PERSON\nkeys: [SSN]\nfields: {SSN: {type: char(11), sensitive: true}}").ran(
        |_, _, report| {
            assert_failed(report, &["INSERT INTO STOCK VALUES (***, ***", ":1)"]);
            let error = report.error.as_ref().unwrap();
            assert!(!format!("{error:?}").contains("123-4") && !format!("{error:?}").contains("987"), "{error:?}");
        },
    );
}

#[test]
fn date_in_takes_a_date_or_blank_text() {
    script(
        r#"SQLExec("UPDATE STOCK SET SINCE = %DateIn(:1) WHERE ITEM = 'TEA' AND %TimeIn(:2) IS NULL", " ", "");
        SQLExec("SELECT count(*) FROM STOCK WHERE SINCE IS NULL OR SINCE = %DateIn(:1)", Date3(2025, 6, 1), &n);
        WinMessage(&n);"#,
    )
    .says(&["3"]);
}
