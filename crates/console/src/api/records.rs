//! The five services of the project's records. A key may be private, so it is never in an address.

use std::collections::BTreeMap;

use backshift_engine::Value;
use backshift_engine::records::{Filter, RecordRow, Records, missing_row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::call::wrong;
use super::masks::{self, MASK};
use super::values::{Fields, Scalar};
use super::{Api, Call, Once, Page};
use crate::Role::Operator;
use crate::{Fault, Result};

const PROGRAM: &str = "api";

#[rustfmt::skip]
pub(super) fn add(api: Api) -> Api {
    api.post("/api/records/{record}/create", Operator, "record.create", create)
        .about("Save a new row, through its record's defaults, edits and events")
        .query("/api/records/{record}/get", Operator, "record.get", get).about("Show the row with a key")
        .query("/api/records/{record}/list", Operator, "record.list", list).about("List the rows that match")
        .post("/api/records/{record}/change", Operator, "record.change", change)
        .about("Change the given fields of the row with a key; a sensitive one that is `***` keeps its value")
        .post("/api/records/{record}/delete", Operator, "record.delete", delete)
        .about("Remove the row with a key; a missing row is no error")
}

/// Each field's value. An exact number is a string, and a sensitive value is `***`.
#[derive(Serialize, JsonSchema)]
struct Row(#[schemars(with = "BTreeMap<String, serde_json::Value>")] RecordRow);

impl From<RecordRow> for Row {
    fn from(row: RecordRow) -> Self {
        Self(row.masked())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Given {
    /// The key, the lock number if the record has one, and the fields to save.
    values: Fields,
}

impl Given {
    fn named(&self) -> Vec<(&str, Value)> {
        self.values.0.iter().map(|(name, Scalar(text))| (name.as_str(), text.as_deref().into())).collect()
    }

    /// Takes out the sensitive fields that hold what an answer shows for them, and gives their names.
    fn take_masked(&mut self, records: &mut Records, record: &str) -> Result<Vec<String>> {
        let record = records.describe(record)?;
        let is_masked = |name: &String, Scalar(text): &mut Scalar| {
            text.as_deref() == Some(MASK) && record.fields.iter().any(|field| field.sensitive && field.name.is(name))
        };
        Ok(self.values.0.extract_if(.., is_masked).map(|(name, _)| name).collect())
    }
}

/// The services also reach tables that have no record, which the project has not chosen to show.
fn record<'c>(call: &'c Call) -> Result<&'c str> {
    let name = call.text("record");
    let is_it = |(kind, own): &(String, String)| kind == "record" && own.to_uppercase() == name.to_uppercase();
    let missing = || Fault::not_found(format!("there is no record `{name}`")).help("define the table as a `record`");
    call.engine.definitions_like(name)?.iter().any(is_it).then_some(name).ok_or_else(|| missing().field("record"))
}

fn save<T: Serialize>(call: &Call, work: impl FnOnce(&mut Records, &str) -> Result<T>) -> Result<Once<T>> {
    let record = record(call)?;
    call.once(|connection| work(&mut connection.records().operator(call.visitor.name()).program(PROGRAM), record))
}

/// Tells the audit trail which row it was.
fn noted(call: &Call, records: &mut Records, row: RecordRow) -> Result<Row> {
    let (row, record) = (Row::from(row), records.describe(call.text("record"))?);
    let key = row.0.iter().enumerate().filter(|(place, _)| record.keys.contains(place));
    key.for_each(|(_, (name, value))| call.visitor.note(format!("{name} = {value}")));
    Ok(row)
}

fn create(call: &Call, mut given: Given) -> Result<Once<Row>> {
    save(call, |records, record| {
        if let Some(name) = given.take_masked(records, record)?.first() {
            return Err(masks::refusal(&format!("values.{name}")));
        }
        let row = records.create(record, &given.named())?;
        noted(call, records, row)
    })
}

fn change(call: &Call, mut given: Given) -> Result<Once<Row>> {
    save(call, |records, record| {
        given.take_masked(records, record)?;
        let row = records.change(record, &given.named())?;
        noted(call, records, row)
    })
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    /// Null if there was none.
    row: Option<Row>,
}

fn delete(call: &Call, given: Given) -> Result<Once<Deleted>> {
    save(call, |records, record| {
        let row = records.delete(record, &given.named())?;
        Ok(Deleted { row: row.map(|row| noted(call, records, row)).transpose()? })
    })
}

fn get(call: &Call, given: Given) -> Result<Row> {
    let record = record(call)?;
    let row = call.engine.connect()?.records().get(record, &given.named())?;
    Ok(row.ok_or_else(|| missing_row(record))?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// `{"field", "type", "value", "from", "to"}`, `{"any": […]}` or `{"all": […]}`.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    filter: Option<Box<RawValue>>,
    /// Each is a field, which ` desc` may follow. The key comes after them.
    #[serde(default)]
    order_by: Vec<String>,
}

fn list(call: &Call, Query { filter, order_by }: Query) -> Result<Page<Row>> {
    let record = record(call)?;
    let filter = filter.map(|json| Filter::from_json(json.get())).transpose();
    let query = (Vec::from_iter(filter.map_err(|problem| wrong("filter", problem))?), order_by);
    let mut connection = call.engine.connect()?;
    let page = connection.records().page(record, query, call.paging.after.as_deref(), call.paging.limit)?;
    Ok(Page::new(page.rows.into_iter().map(Row::from).collect(), page.next))
}
