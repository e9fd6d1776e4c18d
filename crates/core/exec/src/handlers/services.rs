//! What running code asks of a record's five services, and what it gets back.

use std::sync::Arc;

use backshift_db::Row;
use backshift_definitions::{Cause, Field, Name};
pub use backshift_peoplecode::host::Service;
use backshift_value::Value;
use serde::{Serialize, Serializer};

use super::{ListQuery, RunValues};
use crate::{Error, Kind, Ledger};

/// Values by the names of their fields. Text is read by the field's type.
pub type Named = Vec<(Name, Value)>;

pub fn named(values: &[(&str, Value)]) -> Named {
    values.iter().map(|(name, value)| ((*name).into(), value.clone())).collect()
}

/// One call of a service.
#[derive(Debug, Clone)]
pub struct RecordCall {
    pub service: Service,
    /// A record, or an existing table.
    pub record: Name,
    pub values: Named,
    /// The caller's own fields. They give the key and the lock number where `values` does not.
    pub at_hand: Named,
    /// Every other field that is at hand is saved too.
    pub takes_all: bool,
    pub query: ListQuery,
}

impl RecordCall {
    pub fn new(service: Service, record: &str, values: Named) -> Self {
        let (at_hand, query) = Default::default();
        Self { service, record: record.into(), values, at_hand, takes_all: false, query }
    }

    pub fn list(record: &str, query: ListQuery) -> Self {
        Self { query, ..Self::new(Service::List, record, Named::new()) }
    }
}

/// Many rows to save, each with one value for each column.
#[derive(Clone, Copy)]
pub struct RowBatch<'b> {
    pub record: &'b str,
    pub columns: &'b [Name],
    pub rows: &'b [Row],
    /// A row whose key exists is changed, whatever its lock number is unless the columns have that.
    pub replaces: bool,
}

/// On whose behalf a row is saved.
pub struct Author<'a> {
    /// For the audit columns.
    pub program: &'a str,
    /// The record's events see these as their own.
    pub run: &'a RunValues,
    /// Takes the events' log lines and timings.
    pub ledger: &'a mut Ledger,
}

/// A row as the database has it. It is serialized as a map.
#[derive(Clone, PartialEq)]
pub struct RecordRow {
    fields: Arc<[Field]>,
    values: Row,
}

impl RecordRow {
    #[doc(hidden)]
    pub fn new(fields: Arc<[Field]>, values: Row) -> Self {
        Self { fields, values }
    }

    /// A field's value, unless the row has no such field.
    pub fn get(&self, field: &str) -> Option<&Value> {
        self.fields.iter().zip(&self.values).find(|(own, _)| own.name.is(field)).map(|(_, value)| value)
    }

    /// Each field's name and value, in the record's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().map(|field| &*field.name).zip(&self.values)
    }

    /// The values, in the order of the fields.
    pub fn into_values(self) -> Vec<Value> {
        self.values
    }

    /// The same with `***` for each sensitive value.
    pub fn masked(mut self) -> Self {
        let secrets = self.fields.iter().zip(&mut self.values).filter(|(field, _)| field.sensitive);
        secrets.for_each(|(_, value)| *value = "***".into());
        self
    }
}

impl Serialize for RecordRow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl std::fmt::Debug for RecordRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.clone().masked().iter()).finish()
    }
}

/// For a caller to whom a missing row is a failure.
pub fn no_such_row(record: &str) -> Error {
    Error::new(Kind::Action, format!("`{record}` has no row with this key")).caused_by(Cause::NoRow)
}
