//! Record and Field objects, the state as a record, and `CallAppEngine`.

use backshift::RunOptions;

use crate::stock::{BROKEN, THRICE, assert_failed, assert_succeeded, job, restart, said, script};

const STOCK: &str = "Local Record &stock = CreateRecord(Record.STOCK);";

#[test]
fn a_record_is_written_by_its_key() {
    script(&format!(
        r#"{STOCK} Local Record &old = CreateRecord(Record.STOCK);
        &stock.ITEM.Value = "OATS";
        &stock.PRICE.Value = 1.005;
        WinMessage(&stock.Update() | " " | &stock.Insert() | " " | &stock.Insert());
        &stock.CopyFieldsTo(&old);
        &stock.ITEM.Value = "TEA";
        WinMessage(&stock.Update(&old));
        &stock.ITEM.Value = "BRAN";
        WinMessage(&stock.Update(&old) | " " | &old.Delete());
        &old.ITEM.Value = "MILK";
        &old.Delete();
        &stock.ITEM.Value = "TEA";
        &stock.Save();
        &stock.ITEM.Value = "RYE";
        WinMessage(&stock.Save());"#
    ))
    .succeeds(|db, _, said| {
        assert_eq!(said, ["False True False", "False", "True False", "True"]);
        assert_eq!(db.column("SELECT ITEM FROM STOCK WHERE PRICE = 1.01 ORDER BY 1"), ["BRAN", "RYE", "TEA"]);
        assert_eq!(db.column("SELECT ITEM FROM STOCK WHERE KIND IS NOT NULL"), ["TEA"]);
    });
}

#[test]
fn an_update_writes_only_what_was_set_since_the_read() {
    script(&format!(
        r#"{STOCK}
        &stock.ITEM.Value = "TEA";
        WinMessage(&stock.SelectByKey() | " " | &stock.IsChanged | " " | &stock.Update());
        SQLExec("UPDATE STOCK SET KIND = 'LEAF'");
        &stock.PRICE.Value = 3;
        WinMessage(&stock.IsChanged | " " | &stock.PRICE.OriginalValue | " " | &stock.KIND.IsChanged);
        &stock.Update();
        &stock.ITEM.Value = "NONE";
        WinMessage(&stock.SelectByKey() | " " | &stock.ITEM.Value | " " | &stock.PRICE.Value | " " | &stock.Update());"#
    ))
    .succeeds(|db, _, said| {
        assert_eq!(said, ["True False True", "True 2.1 False", "False NONE 0 False"]);
        assert_eq!(db.one("SELECT KIND FROM STOCK WHERE PRICE = 3"), "LEAF");
    });
}

#[test]
fn fields_describe_themselves_and_take_defaults() {
    script(&format!(
        r#"{STOCK} Local Field &price = &stock.GetField(2);
        WinMessage(&stock.Name | &stock.FieldCount | "[" | &stock.KIND.Value | "]");
        WinMessage(&price.Name | &price.Type | &price.FieldLength | &price.DecimalPosition | &price.IsKey);
        &stock.SetDefault();
        WinMessage(&stock.GetField(Field.KIND).Value | (&price = &stock.PRICE) | (&price.ParentRecord = &stock));
        &stock.CopyFieldsTo(&stock);
        WinMessage(&stock.CompareFields(&stock) | " " | &stock.CompareFields(CreateRecord(Record.STOCK)));"#
    ))
    .says(&["STOCK4[]", "PRICENUMBER72False", "DRYTrueTrue", "True False"]);
}

const UNDEFINED: &str = "
    CREATE TABLE note (id $IDENTITY PRIMARY KEY, n integer DEFAULT 7, body text, twice integer GENERATED ALWAYS AS (n * 2) STORED);
    CREATE TABLE loose (n integer);";

#[test]
fn a_table_with_no_definition_keeps_its_defaults() {
    script(
        r#"Local Record &note = CreateRecord(Record.NOTE);
        &note.Insert();
        &note.BODY.Value = "b";
        &note.Insert();
        &note.ID.Value = 2;
        &note.SelectByKey();
        &note.N.Value = &note.TWICE.Value;
        &note.Update();"#,
    )
    .after(UNDEFINED)
    .succeeds(|db, _, _| {
        assert_eq!(
            db.rows("SELECT id, twice, coalesce(body, '-') FROM note ORDER BY id"),
            [["1", "14", "-"], ["2", "28", "b"]]
        );
    });
}

#[test]
fn what_would_lose_data_is_refused() {
    job().after(UNDEFINED).refuses(
        &format!("{STOCK} Local Record &loose = CreateRecord(Record.LOOSE); &loose.N.Value = 1;"),
        &[
            (r#"&stock.ITEM.Value = "BISCUITS""#, "does not fit ITEM (char(6))"),
            (r#"&stock.GetField(@"Field.PRISE").Value = 1"#, "is not a field of `STOCK`"),
            ("&stock.GetField(5).Value = 1", "there are 4"),
            ("&loose.Update()", "has no key"),
            ("&loose.Delete()", "has no key"),
            ("&loose.Save()", "has no key"),
            ("&stock.Update(&loose)", "another `STOCK` record"),
            ("CreateRecord(Record.NOTE).TWICE.Value = 1", "computed by the database"),
            ("GetRecord().PROCESS_INSTANCE.Value = 1", "the run's number"),
            (r#"GetRecord(@"Record.STOCK").ITEM.Value = 1"#, "state has no field `STOCK.ITEM`"),
        ],
    );
}

#[test]
fn the_effective_row_has_the_latest_date_and_sequence() {
    script(
        r#"Local Record &rate = CreateRecord(Record.RATE);
        &rate.CODE.Value = "A";
        WinMessage(&rate.SelectByKeyEffDt(Date3(2026, 6, 1)) | &rate.N.Value);
        SQLExec("%SelectByKeyEffDt(:1 R, %DateIn(:2))", &rate, "2025-06-01", &rate);
        WinMessage(&rate.N.Value | " " | &rate.SelectByKeyEffDt(Date3(2020, 1, 1)));"#,
    )
    .defining(
        "record: RATE\nkeys: [CODE, EFFDT, EFFSEQ]\nfields: {CODE: char(1), EFFDT: date, EFFSEQ: integer, N: integer}",
    )
    .after(
        "INSERT INTO RATE VALUES ('A', '2025-01-01', 5, 1), ('A', '2026-01-01', 0, 2), ('A', '2026-01-01', 1, 3),
        ('A', '2027-01-01', 0, 4), ('B', '2026-02-01', 9, 5)",
    )
    .says(&["True3", "1 False"]);
}

#[test]
fn edits_mark_the_fields_that_fail() {
    script(
        r#"Local Record &sale = CreateRecord(Record.SALE);
        Function Report(&sale As Record)
           WinMessage(&sale.IsEditError | " " | &sale.WHO.EditError | &sale.PAID.EditError | &sale.ITEM.EditError);
        End-Function;
        &sale.PAID.Value = "X";
        &sale.ITEM.Value = "GIN";
        &sale.ExecuteEdits(); Report(&sale);
        &sale.ExecuteEdits(%Edit_YesNo + %Edit_TranslateTable); Report(&sale);
        &sale.WHO.Value = "me"; &sale.PAID.Value = "Y"; &sale.ITEM.Value = "TEA";
        &sale.ExecuteEdits(); Report(&sale);"#,
    )
    .defining(
        "record: SALE\nfields: {WHO: {type: text, required: true}, PAID: {type: char(1), values: [Y, N]}, \
         ITEM: {type: char(6), prompt: STOCK}}",
    )
    .says(&["True TrueTrueTrue", "True FalseTrueFalse", "False FalseFalseFalse"]);
}

#[test]
fn blanks_stay_blanks_under_peoplesoft_conventions() {
    script(&format!(
        r#"{STOCK} Local Record &old = CreateRecord(Record.OLD);
        &old.Insert();
        WinMessage(&old.SelectByKey() | "[" | &old.KIND.Value | "]");
        &stock.SetDefault();
        &old.CopyFieldsTo(&stock);
        &stock.ITEM.Value = "NEW";
        &stock.Insert();"#
    ))
    .defining("record: OLD\nconventions: peoplesoft\nkeys: [KIND]\nfields: {KIND: char(5), PRICE: 'number(7,2)'}")
    .succeeds(|db, _, said| {
        assert_eq!(said, ["True[]"]);
        assert_eq!(db.count("SELECT COUNT(*) FROM PS_OLD WHERE KIND = ' ' AND PRICE = 0"), 1);
        assert_eq!(db.one("SELECT ITEM FROM STOCK WHERE KIND IS NULL AND PRICE = 0"), "NEW");
    });
}

#[test]
fn get_record_is_the_state_itself() {
    script(&format!(
        r#"{STOCK} Local Record &state = GetRecord(Record.JOB_AET);
        N.Value = 5;
        &state.N.Value = &state.N.Value + 1;
        &stock.ITEM.Value = "TEA";
        &stock.CopyFieldsTo(GetRecord());
        GetField(Field.N).Value = N.Value * 2;
        WinMessage(GetRecord().Name | " " | N.Value | " " | ITEM.Value | " " | (&state = GetRecord()));"#
    ))
    .says(&["JOB_AET 12 TEA True"]);
}

const DOUBLE: &str = "record: CALL_AET\ntype: state\nfields: {N: integer}\n---
program: DOUBLE\nstate: [CALL_AET]\nsections:\n  MAIN: [{step: S, sql: '%Select(N) SELECT %Bind(N) * 2'}]";

#[test]
fn a_called_program_takes_and_returns_its_state() {
    let before = "Local Record &state = CreateRecord(Record.CALL_AET); Local integer &run; &state.N.Value = 21;";
    let call = r#"WinMessage(CallAppEngine("DOUBLE", &state, &run, False) | " " | &state.N.Value | " " | &run);"#;
    script(&format!("{before}{call}")).defining(DOUBLE).says(&["0 42 1"]);
    job().defining(DOUBLE).refuses(
        before,
        &[
            (r#"CallAppEngine("DOUBLE", &state, &run, True)"#, "caller's transaction"),
            (r#"CallAppEngine("DOUBLE", &state, &state)"#, "given twice"),
            (r#"CallAppEngine("DOUBLE", &run, &state)"#, "out of place"),
        ],
    );
}

#[test]
fn a_global_record_is_undone_with_its_row() {
    let add =
        r#"Global Record &sum; &sum.PRICE.Value = &sum.PRICE.Value + N.Value; If N.Value = 2 Then Error "no"; End-If;"#;
    script("Global Record &sum; &sum = CreateRecord(Record.STOCK);")
        .then(&[THRICE, "max_errors: 1"], add)
        .then(&[], "Global Record &sum; WinMessage(&sum.PRICE.Value);")
        .says(&["4"]);
}

#[test]
fn a_global_record_is_restored_even_after_it_has_gained_a_field() {
    let globals = "Global Record &stock, &state; Global Field &price;";
    let read = r#"&stock = CreateRecord(Record.STOCK); &stock.ITEM.Value = "TEA"; &stock.SelectByKey();
        &price = &stock.PRICE; &price.Value = 5; &state = GetRecord();"#;
    let write = r#"&price.Value = &price.Value + 1; &stock.Update(); &state.N.Value = 8;
        WinMessage(&price.OriginalValue | " " | &stock.SINCE.Value | " " | &stock.FieldCount | " " | N.Value);"#;
    let steps = job().then(&["commit: after"], &format!("{globals}{read}")).then(&[], BROKEN);
    steps.then(&[], &format!("{globals}{write}")).deployed(|db, project| {
        let failed = project.run("P", &RunOptions::default());
        assert_failed(&failed, &["broken"]);
        project.edit("main.yaml", "  PRICE: number(7,2)\n", "  ORIGIN: text\n  PRICE: number(7,2)\n");
        project.deploy();
        db.execute("UPDATE STOCK SET ORIGIN = 'far'");
        let report = restart(db, project, &failed);
        assert_succeeded(&report);
        assert_eq!(said(project, &report), ["2.1 2026-01-31 5 8"]);
        assert_eq!(db.one("SELECT ORIGIN FROM STOCK WHERE PRICE = 6"), "far");
    });
}
