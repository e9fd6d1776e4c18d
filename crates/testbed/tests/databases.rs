use std::path::Path;

use backshift_testbed::{Session, TestDb, each_database};

#[test]
fn values_read_the_same_on_both_databases() {
    each_database(|db| {
        let row = db.rows("select null, 1.50, 2.0, 100, 100.0, 0.1 + 0.2, cast(1e20 as float), 1 = 1, '1.50', ''");
        assert_eq!(row, [["NULL", "1.5", "2", "100", "100", "0.3", "100000000000000000000", "1", "1.50", ""]]);
        let bytes = if db.is_postgres() { r"select '\x00ff'::bytea" } else { "select x'00ff'" };
        assert_eq!(db.one(bytes), r"\x00ff");
    });
}

#[test]
fn a_session_holds_its_transaction() {
    each_database(|db| {
        db.execute("create table items (id integer)");
        let mut writer = db.session();
        writer.execute("begin; insert into items values (1), (2)");
        assert_eq!(db.count("select count(*) from items"), 0);
        writer.execute("commit");
        assert_eq!(db.column("select id from items order by id"), ["1", "2"]);
    });
}

#[test]
fn an_error_has_the_databases_message() {
    each_database(|db| {
        let error = db.try_execute("delete from nowhere").unwrap_err();
        assert!(error.to_string().contains("nowhere"), "{error}");
    });
}

#[test]
#[should_panic(expected = "expected one row")]
fn a_failure_passes_through_each_database() {
    each_database(|db| drop(db.one("select 1 union all select 2")));
}

#[test]
fn dropped_databases_are_removed() {
    let file = TestDb::sqlite().url().to_owned();
    assert!(!Path::new(&file).exists());

    let Some(db) = TestDb::postgres() else { return };
    let (url, _still_open) = (db.url().to_owned(), db.session());
    drop(db);
    assert!(Session::postgres(&url).is_err());
}

#[test]
fn postgres_orders_text_by_language_where_it_can() {
    let Some(db) = TestDb::postgres() else { return };
    if db.count("show server_version_num") >= 150_000 && db.try_rows(r#"select '' collate "en-x-icu""#).is_ok() {
        assert_eq!(db.column("values ('B'), ('a') order by 1"), ["a", "B"]);
    }
}
