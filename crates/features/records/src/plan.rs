//! Comparing one record with its table. Nothing here loses data: what would is refused.

use backshift_db::{ColumnSpec, Db};
use backshift_definitions::{Diagnostics, Field};
use backshift_exec::Result;
use backshift_sql::{Column, Index, Record, RecordKind, Table, quote};
use backshift_value::FieldType;

use crate::store::{Shape, retire};

pub(crate) enum Step {
    Create,
    AddColumn(ColumnSpec),
    AlterColumn(ColumnSpec, ColumnSpec),
    CreateIndex(Index),
    DropIndex(Index),
    /// Nothing is done, but the operator should know.
    Note,
}

pub(crate) struct Comparison<'a> {
    pub db: &'a mut Db,
    pub record: &'a Record,
    pub table: &'a Table,
    /// Missing for a table that someone else built.
    pub built: Option<&'a Shape>,
    pub refusals: &'a mut Diagnostics,
    pub steps: Vec<(Step, String)>,
}

fn describe(index: &Index) -> String {
    let fields: Vec<_> = index
        .fields
        .iter()
        .map(|(name, descending)| format!("{name}{}", if *descending { " desc" } else { "" }))
        .collect();
    format!("{}index on ({})", if index.unique { "unique " } else { "" }, fields.join(", "))
}

impl Comparison<'_> {
    pub fn compare(mut self) -> Result<Vec<(Step, String)>> {
        let (record, table, name) = (self.record, self.table, &self.table.name);
        if table.is_view {
            self.refusals
                .error(&record.span, format!("`{name}` is a view in the database"))
                .help("drop it by hand, or give the record another `table`");
            return Ok(Vec::new());
        }
        if record.keys != table.keys && (self.built.is_some_and(|built| built.has_key) || !record.keys.is_empty()) {
            let keys: Vec<_> = table.keys.iter().map(|key| &**key).collect();
            let message = format!(
                "the key of `{name}` is ({}) in the database, and changing it could lose rows",
                keys.join(", ")
            );
            self.refusals
                .error(&record.span, message)
                .help("change the table by hand first, or copy the rows to a new record with an upgrade program");
        }
        for field in &record.fields {
            match table.column(&field.name) {
                Ok(Some(column)) => self.compare_column(field, column)?,
                Ok(None) => self.add_column(field)?,
                Err(ambiguous) => _ = self.refusals.error(field.span.as_ref().unwrap_or(&record.span), ambiguous),
            }
        }
        let (old_columns, old_indexes) =
            self.built.map_or((&[][..], &[][..]), |built| (&built.columns, &built.indexes));
        for old in old_columns.iter().filter(|old| {
            record.field(&old.name).is_none() && table.column(&old.name).is_ok_and(|column| column.is_some())
        }) {
            let text =
                format!("keep the column {name}.{} and its data, though the record no longer has the field", old.name);
            let retired = retire(old);
            self.steps.push((if retired == *old { Step::Note } else { Step::AlterColumn(old.clone(), retired) }, text));
        }
        for index in old_indexes.iter().filter(|index| !record.indexes.contains(index)) {
            self.steps.push((Step::DropIndex(index.clone()), format!("drop the {} of {name}", describe(index))));
        }
        for index in record.indexes.iter().filter(|index| !old_indexes.contains(index)) {
            self.steps.push((Step::CreateIndex(index.clone()), format!("create the {} of {name}", describe(index))));
        }
        Ok(self.steps)
    }

    fn has_rows(&mut self, condition: &str) -> Result<bool> {
        Ok(!self
            .db
            .query(&format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", self.table.name.quoted()), &[])?
            .is_empty())
    }

    fn refuse(&mut self, field: &Field, message: String, help: &str) {
        self.refusals.error(field.span.as_ref().unwrap_or(&self.record.span), message).help(help);
    }

    fn add_column(&mut self, field: &Field) -> Result<()> {
        let (column, name) = (ColumnSpec::of(self.record, field), &self.table.name);
        if column.not_null && column.default.is_none() && self.has_rows("1 = 1")? {
            self.refuse(
                field,
                format!("the rows of `{name}` have no value for the required field `{}`", field.name),
                "give it a `default`",
            );
        }
        self.steps
            .push((Step::AddColumn(column), format!("add the column {name}.{} {}", field.name, field.field_type)));
        Ok(())
    }

    fn compare_column(&mut self, field: &Field, column: &Column) -> Result<()> {
        let name = format!("{}.{}", self.table.name, column.name);
        let wanted = ColumnSpec::of(self.record, field);
        let built = self.built.and_then(|built| built.column(&field.name));
        // A column of a type that no field has, such as `uuid`, is left as it is.
        let stored = column.field_type.unwrap_or(field.field_type);
        if !field.field_type.holds(stored) {
            let help = match self.record.kind {
                RecordKind::State | RecordKind::Temp => {
                    "declare it at least as wide, or drop the table by hand while no run is unfinished"
                }
                _ => "declare it at least as wide, or add a new field and copy the values with an upgrade program",
            };
            self.refuse(
                field,
                format!("`{name}` is {stored} in the database, and {} could lose data", field.field_type),
                help,
            );
            return Ok(());
        }
        // What someone else has set on a column stays, unless the definition itself changes.
        let old = ColumnSpec { field_type: stored, ..built.cloned().unwrap_or_else(|| wanted.clone()) };
        if wanted.not_null && !old.not_null && self.has_rows(&format!("{} IS NULL", quote(&column.name)))? {
            self.refuse(field, format!("`{name}` cannot be required: it is null in some rows"), "fill it in first");
        }
        let changes = [
            (stored != wanted.field_type).then(|| format!("widen {name} from {stored} to {}", wanted.field_type)),
            (old.not_null != wanted.not_null)
                .then(|| format!("make {name} {}", if wanted.not_null { "required" } else { "optional" })),
            (old.default != wanted.default).then(|| format!("change the default of {name}")),
        ];
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        if !changes.is_empty() {
            self.steps.push((Step::AlterColumn(old, wanted), changes.join(", and ")));
        } else if column.field_type.is_none() && built.is_none() && field.field_type != FieldType::Text {
            self.steps.push((Step::Note, format!("leave {name} as {}", column.declared)));
        }
        Ok(())
    }
}
