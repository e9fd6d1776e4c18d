//! Building tables, indexes and views.

use backshift_definitions::{Field, Name};
use backshift_sql::{Dialect, Index, Record, Table, TableName, literal, quote};
use backshift_value::FieldType;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::{Db, Error, ErrorKind, Result};

/// A column as `deploy` builds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnSpec {
    pub name: Name,
    pub field_type: FieldType,
    pub not_null: bool,
    /// As an SQL constant.
    pub default: Option<String>,
}

impl ColumnSpec {
    pub fn of(record: &Record, field: &Field) -> Self {
        let default = Some(field.initial()).filter(|value| !value.is_null());
        Self {
            name: field.name.clone(),
            field_type: field.field_type,
            not_null: record.forbids_null(field),
            default: default.as_ref().map(literal),
        }
    }

    pub(crate) fn constraints(&self) -> String {
        let default = self.default.as_ref().map(|value| format!(" DEFAULT {value}")).unwrap_or_default();
        format!("{}{default}", if self.not_null { " NOT NULL" } else { "" })
    }
}

impl Db {
    /// Runs the DDL of the engine's own tables, in which `SERIAL KEY` and `BYTES` stand for what the database has.
    pub fn create_engine_tables(&mut self, ddl: &str) -> Result<()> {
        let (serial, bytes) = match self.dialect() {
            Dialect::Sqlite => ("INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB"),
            Dialect::Postgres => ("bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytea"),
        };
        self.script(&ddl.replace("SERIAL KEY", serial).replace("BYTES", bytes))
    }

    /// Creates the schema that new tables go into, where the database has schemas.
    pub fn ensure_search_path(&mut self, search_path: &[String]) -> Result<()> {
        let first = search_path.first().filter(|_| self.dialect() != Dialect::Sqlite);
        first.map_or(Ok(()), |schema| self.driver.ensure_schema(schema).map(drop))
    }

    /// Builds the record's table and its indexes under this name.
    pub fn create_table(&mut self, record: &Record, name: &TableName) -> Result<()> {
        let name = self.new_name(name)?;
        self.create(record, &format!("TABLE {}", name.quoted()))?;
        record.indexes.iter().try_for_each(|index| self.create_index(&name, index))
    }

    /// An empty table that hides the record's own from this session, so that statements can be compiled against
    /// a shape that is not deployed yet.
    pub fn create_stand_in(&mut self, record: &Record) -> Result<()> {
        let existing = self.table(&record.table)?;
        let name =
            existing.as_ref().map_or_else(|| self.dialect().fold(&record.table.name), |table| table.name.name.clone());
        let name = TableName { schema: None, name };
        self.create(record, &format!("TEMPORARY TABLE {}", name.quoted()))?;
        for column in
            existing.iter().flat_map(|table| &table.columns).filter(|column| record.field(&column.name).is_none())
        {
            self.script(&format!(
                "ALTER TABLE {} ADD COLUMN {} {}",
                name.quoted(),
                quote(&column.name),
                column.declared
            ))?;
        }
        record.indexes.iter().filter(|index| index.unique).try_for_each(|index| self.create_index(&name, index))
    }

    fn create(&mut self, record: &Record, what: &str) -> Result<()> {
        let dialect = self.dialect();
        let mut parts: Vec<_> =
            record.fields.iter().map(|field| self.new_column(&ColumnSpec::of(record, field))).collect();
        let keys: Vec<_> = record.keys.iter().map(|key| quote(&dialect.fold(key))).collect();
        let mut suffix = "";
        if !keys.is_empty() {
            parts.push(format!("PRIMARY KEY ({})", keys.join(", ")));
            // With a rowid, SQLite would invent a number for a missing integer key where PostgreSQL refuses.
            suffix = if dialect == Dialect::Sqlite { " WITHOUT ROWID" } else { "" };
        }
        self.script(&format!("CREATE {what} (\n  {}\n){suffix}", parts.join(",\n  ")))
    }

    fn new_name(&mut self, name: &TableName) -> Result<TableName> {
        let schema = name.schema.as_deref().map(|schema| self.driver.ensure_schema(schema)).transpose()?;
        Ok(TableName { schema, name: self.dialect().fold(&name.name) })
    }

    fn new_column(&self, column: &ColumnSpec) -> String {
        format!("{} {}", quote(&self.dialect().fold(&column.name)), self.driver.column_sql(column))
    }

    pub fn add_column(&mut self, table: &TableName, column: &ColumnSpec) -> Result<()> {
        let table = self.existing_table(table)?;
        self.script(&format!("ALTER TABLE {} ADD COLUMN {}", table.name.quoted(), self.new_column(column)))
    }

    /// Changes what differs between `old` and `new`, and keeps every row, index, trigger and key.
    pub fn alter_column(&mut self, table: &TableName, old: &ColumnSpec, new: &ColumnSpec) -> Result<()> {
        let table = self.existing_table(table)?;
        self.forget_catalog();
        self.driver.alter_column(&table, old, new)
    }

    pub fn create_index(&mut self, table: &TableName, index: &Index) -> Result<()> {
        let table = self.existing_table(table)?;
        let columns = index.fields.iter().map(|(field, descending)| {
            Ok(format!("{}{}", quoted_column(&table, field)?, if *descending { " DESC" } else { "" }))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
        let (unique, name) = (if index.unique { "UNIQUE " } else { "" }, quote(&index_name(&table.name, index)));
        self.script(&format!("CREATE {unique}INDEX IF NOT EXISTS {name} ON {} ({columns})", table.name.quoted()))
    }

    pub fn drop_index(&mut self, table: &TableName, index: &Index) -> Result<()> {
        let table = self.existing_table(table)?;
        self.script(&format!("DROP INDEX IF EXISTS {}", table.name.sibling(index_name(&table.name, index)).quoted()))
    }

    /// The view's columns are the query's, in order, as the record's types.
    pub fn create_view(&mut self, record: &Record, query: &str) -> Result<()> {
        let (dialect, name) = (self.dialect(), self.new_name(&record.table)?);
        let names: Vec<_> = record.fields.iter().map(|field| quote(&dialect.fold(&field.name))).collect();
        let typed = record.fields.iter().zip(&names).map(|(field, name)| match (dialect, field.field_type) {
            // A cast to varchar(n) would cut in silence.
            (Dialect::Postgres, FieldType::Char(_)) => format!("CAST({name} AS varchar)"),
            (Dialect::Postgres, other) => format!("CAST({name} AS {})", crate::postgres::type_name(other)),
            // Other clients lack the exact functions; the inner rounding removes what floats got wrong.
            (Dialect::Sqlite, FieldType::Number { scale, .. }) => {
                format!("round(round({name} * 1e{scale}, 5)) / 1e{scale}")
            }
            (Dialect::Sqlite, _) => name.clone(),
        });
        let (typed, names) = (typed.collect::<Vec<_>>().join(", "), names.join(", "));
        let select = format!("WITH backshift_view ({names}) AS (\n{query}\n) SELECT {typed} FROM backshift_view");
        self.script(&format!("CREATE VIEW {} ({names}) AS {select}", name.quoted()))?;
        // SQLite looks at a view's query only when it is used.
        self.driver.prepare(&format!("SELECT * FROM {}", name.quoted()), &[]).map(drop)
    }

    /// Gives the statements that restore its privileges once it is built again.
    pub fn drop_view(&mut self, name: &TableName) -> Result<Vec<String>> {
        let Some(view) = self.table(name)? else { return Ok(Vec::new()) };
        let grants = self.driver.grants(&view.name)?;
        self.script(&format!("DROP VIEW {}", view.name.quoted()))?;
        Ok(grants)
    }
}

pub(crate) fn quoted_column(table: &Table, name: &str) -> Result<String> {
    let missing = || format!("`{}` has no column `{name}`", table.name);
    let column = table.column(name).and_then(|column| column.ok_or_else(missing));
    column.map(|column| quote(&column.name)).map_err(|message| Error::new(ErrorKind::Compile, message))
}

/// The same index always gets the same name, short enough for PostgreSQL.
fn index_name(table: &TableName, index: &Index) -> String {
    let table = table.name.to_ascii_lowercase();
    let fields: Vec<_> =
        index.fields.iter().map(|(field, descending)| format!("{} {descending}", field.key())).collect();
    let hash = Md5::digest(format!("{table} {} {}", index.unique, fields.join(",")));
    format!(
        "{}_{:08x}",
        &table[..table.floor_char_boundary(50)],
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
    )
}
