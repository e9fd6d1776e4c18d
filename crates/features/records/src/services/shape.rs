//! A record or an existing table, with its columns as this database has them.

use std::sync::Arc;

use backshift_db::Row;
use backshift_definitions::{Cause, Conventions, Field, Name, did_you_mean};
use backshift_exec::Error;
use backshift_exec::handlers::{RecordRow, Service};
use backshift_sql::{Column, Dialect, Record, Table, pick, quote};
use backshift_value::{FieldType, Value};

use super::catalog::Rules;
use super::{Refusal, Result};
use crate::rules::Stamp;

pub(super) struct Shape {
    pub name: Name,
    pub table: Arc<Table>,
    pub record: Option<Arc<Record>>,
    pub rules: Arc<Rules>,
    pub fields: Arc<[Field]>,
    /// One for each field.
    pub columns: Vec<Column>,
    /// These three hold places of fields.
    pub keys: Vec<usize>,
    pub lock: Option<usize>,
    pub audit: Vec<(usize, Stamp, bool)>,
    /// What a statement selects or returns for a whole row.
    pub select_list: String,
}

impl Shape {
    pub fn new(
        table: Arc<Table>,
        record: Option<Arc<Record>>,
        rules: Arc<Rules>,
        conventions: Conventions,
        dialect: Dialect,
    ) -> Self {
        let (fields, columns): (Arc<[_]>, Vec<_>) = match &record {
            None => (table.columns.iter().map(|column| column.as_field(conventions)).collect(), table.columns.clone()),
            Some(record) => {
                let built = record.as_table(dialect).columns.into_iter();
                let column = |own: Column| match table.column(&own.name).ok().flatten() {
                    Some(found) => Column { name: found.name.clone(), generated: found.generated, ..own },
                    None => own,
                };
                (record.fields.as_slice().into(), built.map(column).collect())
            }
        };
        let place = |name: &Name| find(&fields, name);
        let selected = columns.iter().map(|column| match (column.field_type, dialect) {
            // No value could hold an array or an interval.
            (None, Dialect::Postgres) => format!("{}::text", quote(&column.name)),
            _ => quote(&column.name),
        });
        let audit = rules.audit.iter().filter_map(|audit| Some((place(&audit.field)?, audit.stamp, audit.is_lasting)));
        Self {
            name: record.as_ref().map_or_else(|| table.name.to_string().as_str().into(), |record| record.name.clone()),
            keys: record.as_ref().map_or(&table.keys, |record| &record.keys).iter().filter_map(place).collect(),
            lock: record.as_ref().and_then(|record| place(record.lock.as_ref()?)),
            audit: audit.collect(),
            select_list: selected.collect::<Vec<_>>().join(", "),
            table,
            record,
            rules,
            fields,
            columns,
        }
    }

    pub fn offers(&self, service: Service) -> Result<()> {
        let name = &self.name;
        if self.table.is_view && !matches!(service, Service::Get | Service::List) {
            return Err(Refusal::wrong(format!("`{name}` is a view"), "save the rows of its tables".to_owned())
                .caused_by(Cause::Argument("record")));
        }
        if self.keys.is_empty() && !matches!(service, Service::Create | Service::List) {
            return Err(Refusal::wrong(format!("`{name}` has no key to find a row by"), "give it one".to_owned())
                .caused_by(Cause::Argument("record")));
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        find(&self.fields, name)
    }

    pub fn place(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names = || self.fields.iter().map(|field| &*field.name);
            let hint = did_you_mean(name, names())
                .unwrap_or_else(|| format!("it has: {}", Vec::from_iter(names()).join(", ")));
            Refusal::wrong(format!("`{}` has no field `{name}`", self.name), hint).caused_by(Cause::entry(name))
        })
    }

    /// Quoted, for SQL.
    pub fn column(&self, place: usize) -> String {
        quote(&self.columns[place].name)
    }

    /// Whether saves keep it up, rather than their callers.
    pub fn is_stamped(&self, place: usize) -> bool {
        self.audit.iter().any(|(own, ..)| *own == place)
    }

    /// A caller's value as the field holds it. Text is never rounded.
    pub fn read(&self, place: usize, value: Value) -> Result<Value> {
        self.read_as(place, self.fields[place].field_type, value)
    }

    pub fn read_as(&self, place: usize, field_type: FieldType, value: Value) -> Result<Value> {
        let field = &self.fields[place];
        let parsed = match &value {
            Value::Text(text) if !field_type.is_text() => field_type.parse(text),
            Value::Int(_) | Value::Number(_) | Value::Bytes(_) if self.columns[place].field_type.is_none() => {
                return Ok(value);
            }
            _ => Ok(value),
        };
        let fitted = parsed.and_then(|value| match field_type == field.field_type {
            true => field.fit(value),
            false => field_type.fit(value),
        });
        fitted.map_err(|error| {
            let error =
                Error::from(backshift_db::Error::from(error).about(&field.name)).caused_by(Cause::entry(&field.name));
            Refusal::Wrong(if field.sensitive { error.without_values() } else { error })
        })
    }

    /// SQLite gives dates and times as text.
    pub fn stored(&self, mut row: Row) -> Row {
        for (value, column) in row.iter_mut().zip(&self.columns) {
            let typed = column.field_type.filter(|own| !own.is_text()).and_then(|own| own.fit(value.clone()).ok());
            *value = typed.unwrap_or_else(|| std::mem::take(value));
        }
        row
    }

    pub fn row(&self, values: Row) -> RecordRow {
        RecordRow::new(self.fields.clone(), values)
    }

    /// As in `ID = 7`.
    pub fn show_key(&self, row: &[Value]) -> String {
        let shown =
            self.keys.iter().map(|key| format!("{} = {}", self.fields[*key].name, self.fields[*key].show(&row[*key])));
        shown.collect::<Vec<_>>().join(", ")
    }
}

fn find(fields: &[Field], name: &str) -> Option<usize> {
    pick(name, fields.iter().enumerate(), |(_, field)| &field.name).ok().flatten().map(|(place, _)| place)
}
