//! The instances of temporary records. Each is an ordinary table that belongs to one run for as long as that run
//! is unfinished, so a restart finds its rows and nothing has to free it.

use backshift_db::Db;
use backshift_definitions::Name;
use backshift_exec::{Error, Result};
use backshift_sql::{Record, TableName};
use backshift_value::Value;

pub const TABLES: &str =
    "CREATE TABLE backshift_temp_tables (name text PRIMARY KEY, record text NOT NULL, run bigint NOT NULL);";

/// Every instance that exists, with its record. Built again, a dropped one would pass for its run's own, empty.
pub fn all(db: &mut Db) -> Result<Vec<(Name, TableName)>> {
    let mut instances = Vec::new();
    for row in db.query("SELECT record, name FROM backshift_temp_tables ORDER BY name", &[])? {
        let name = TableName::parse(&row[1].to_string());
        if db.table(&name)?.is_some() {
            instances.push((row[0].to_string().as_str().into(), name));
        }
    }
    Ok(instances)
}

/// The instance that this run has, if it has one.
pub(crate) fn held(db: &mut Db, record: &Name, run: i64) -> Result<Option<TableName>> {
    let name = db.value(
        "SELECT name FROM backshift_temp_tables WHERE record = $1 AND run = $2",
        &[record.key().into(), run.into()],
    )?;
    let Some(name) = name.as_str().map(TableName::parse) else { return Ok(None) };
    if db.table(&name)?.is_none() {
        let error = Error::fatal(format!("the run's temporary table {name} is gone, and its rows with it"));
        return Err(error.with_hint("restore the table, or cancel the run"));
    }
    Ok(Some(name))
}

/// The run's own instance; or else a free one, emptied; or else a new one.
pub(crate) fn provide(db: &mut Db, record: &Record, run: i64) -> Result<TableName> {
    if let Some(own) = held(db, &record.name, run)? {
        return Ok(own);
    }
    db.serialize(&format!("instances of {}", record.name.key()))?;
    db.forget_catalog();
    let key = Value::from(record.name.key());
    let known = db.query(
        "SELECT name, run FROM backshift_temp_tables WHERE record = $1 ORDER BY length(name), name",
        std::slice::from_ref(&key),
    )?;
    let mut free = None;
    for row in &known {
        if free.is_none() && !backshift_work::is_live(db, row[1].as_int().unwrap_or_default())? {
            free = Some(TableName::parse(&row[0].to_string()));
        }
    }
    let name = free.map_or_else(|| unused_name(db, record), Ok)?;
    match db.table(&name)? {
        Some(table) => db.script(&db.dialect().empty_own_table(&table.name.quoted()))?,
        None => db.create_table(record, &name)?,
    }
    let lock = "INSERT INTO backshift_temp_tables VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET record = excluded.record, run = excluded.run";
    db.execute(lock, &[name.to_string().into(), key, run.into()])?;
    Ok(name)
}

/// A table that happens to have the next name is someone else's, and is passed over.
fn unused_name(db: &mut Db, record: &Record) -> Result<TableName> {
    let mut number = 1;
    loop {
        let name = record.table.sibling(format!("{}{number}", record.table.name));
        let is_listed =
            !db.value("SELECT 1 FROM backshift_temp_tables WHERE name = $1", &[name.to_string().into()])?.is_null();
        if !is_listed && db.table(&name)?.is_none() {
            return Ok(name);
        }
        number += 1;
    }
}
