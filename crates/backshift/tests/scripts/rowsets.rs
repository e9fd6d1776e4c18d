//! Rowsets and their rows.

use crate::stock::{BROKEN, THRICE, job, script};

/// Logs the items of a rowset.
const SHOW: &str = r#"Function Show(&rows As Rowset)
    Local string &items; Local integer &i;
    For &i = 1 To &rows.ActiveRowCount &items = &items | "<" | &rows(&i).GetRecord(1).ITEM.Value | ">"; End-For;
    WinMessage(&items);
End-Function;"#;

const STOCK: &str = "Local Rowset &rows = CreateRowset(Record.STOCK);";
const LOT: &str = "record: LOT\nfields: {ITEM: char(6), N: integer}";

#[test]
fn a_rowset_always_has_a_row() {
    script(&format!(
        r#"{SHOW} {STOCK}
        WinMessage(&rows.Fill("WHERE PRICE > :1", 9) | " " | &rows.RowCount | " " | &rows(1).IsNew);
        &rows.FillAppend("WHERE FILL.PRICE > :1 ORDER BY ITEM", 2); Show(&rows);
        &rows.FillAppend("WHERE ITEM = 'MILK'"); Show(&rows);
        WinMessage(&rows.Fill());
        &rows.Flush(); Show(&rows);
        &rows(1).STOCK.ITEM.Value = "X";
        &rows.DeleteRow(1); Show(&rows);"#
    ))
    .says(&["0 1 True", "<RICE><TEA>", "<RICE><TEA><MILK>", "3", "<>", "<>"]);
}

#[test]
fn rows_are_added_removed_and_sorted() {
    script(&format!(
        r#"{SHOW} {STOCK} Local Row &row;
        &rows.Fill();
        &rows.Sort(Field.PRICE, "D", Field.ITEM, "A"); Show(&rows);
        &rows.Sort(STOCK.SINCE, "A"); Show(&rows);
        &row = &rows(2);
        &rows.InsertRow(0); &rows.InsertRow(4); &rows.InsertRow(2); Show(&rows);
        WinMessage(&row.RowNumber | " " | (&row.ParentRowset = &rows));
        &rows.DeleteRow(4); &rows.DeleteRow(1); &rows.DeleteRow(4); Show(&rows);
        WinMessage(&row.IsDeleted);"#
    ))
    .says(&[
        "<RICE><TEA><MILK>",
        "<MILK><RICE><TEA>",
        "<><MILK><><RICE><TEA><>",
        "4 True",
        "<MILK><><TEA>",
        "True",
    ]);
}

#[test]
fn each_row_has_its_own_children_and_copies_are_separate() {
    script(&format!(
        r#"{SHOW} Local Rowset &rows = CreateRowset(Record.STOCK, CreateRowset(Record.LOT));
        Local Rowset &copy = CreateRowset(&rows);
        Local Rowset &lots = CreateRowset(Record.LOT);
        &rows.Fill("ORDER BY ITEM");
        &rows(3).GetRowset(Scroll.LOT).Fill("WHERE ITEM = :1", &rows(3).STOCK.ITEM.Value);
        &rows.CopyTo(&copy);
        &rows.CopyTo(&lots, Record.STOCK, Record.LOT);
        &rows.CopyTo(&rows);
        &rows(3).GetRowset(1)(1).LOT.ITEM.Value = "OTHER";
        Show(&rows(3).GetRowset(1)); Show(&copy(3).GetRowset(1)); Show(&copy(1).GetRowset(1)); Show(&lots);"#
    ))
    .defining(LOT)
    .after("INSERT INTO LOT VALUES ('TEA', 1), ('TEA', 2)")
    .says(&["<OTHER><TEA>", "<TEA><TEA>", "<>", "<MILK><RICE><TEA>"]);
}

#[test]
fn wrong_positions_and_records_are_errors() {
    job().defining(LOT).refuses(
        &format!("{STOCK} Local any &found;"),
        &[
            ("&found = &rows(2)", "2 is not the position of a row: there are 1"),
            ("&rows.DeleteRow(0)", "not the position of a row"),
            ("&found = &rows(1).LOT", "is not this row's record"),
            ("&found = &rows(1).GetRowset(Scroll.LOT)", "is not a child"),
            ("&rows.CopyTo(CreateRowset(Record.LOT))", "different records"),
            (r#"&rows.Sort(Field.ITEM, "up")"#, "is not an order"),
            (r#"&rows.Fill("WHERE ITEM = :1")"#, "takes 1 input but was given 0"),
            ("While True &rows = CreateRowset(Record.STOCK, &rows); End-While", "at most 64 rowsets"),
        ],
    );
}

#[test]
fn a_global_rowset_is_undone_with_its_row_and_restored_at_a_restart() {
    let start = r#"Global Rowset &rows; Global Row &tea;
        &rows = CreateRowset(Record.STOCK, CreateRowset(Record.LOT)); &rows.Fill("WHERE ITEM = 'TEA'"); &tea = &rows(1);"#;
    let add = r#"Global Rowset &rows;
        &rows.InsertRow(&rows.RowCount); &rows(&rows.RowCount).STOCK.ITEM.Value = N.Value;
        &rows(1).GetRowset(1)(1).LOT.ITEM.Value = &rows(1).GetRowset(1)(1).LOT.ITEM.Value | N.Value;
        If N.Value = 2 Then &rows.Sort(Field.ITEM, "A"); &rows.DeleteRow(1); Error "no"; End-If;"#;
    let show =
        "Global Rowset &rows; Global Row &tea; Show(&rows); Show(&tea.GetRowset(1)); WinMessage(&tea.RowNumber);";
    script(start)
        .defining(LOT)
        .then(&[THRICE, "max_errors: 1", "commit: after"], add)
        .then(&[], BROKEN)
        .then(&[], &format!("{SHOW}{show}"))
        .restarts(|_, _, said| assert_eq!(said, ["<TEA><1><3>", "<13>", "1"]));
}
