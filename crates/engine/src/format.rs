//! The engine's own tables, and their format's version.

use backshift_db::Db;
use backshift_sql::TableName;

use crate::{Error, Result};

/// Each entry takes the tables from one version to the next. An entry that has been released never changes.
const MIGRATIONS: [&[&str]; 2] = [FORMAT_1, FORMAT_2];

const FORMAT_1: &[&str] = &[
    "CREATE TABLE backshift_format (version bigint NOT NULL); INSERT INTO backshift_format VALUES (0);",
    crate::deployments::TABLES,
    backshift_work::TABLES,
    backshift_records::TABLES,
    backshift_programs::temp_tables::TABLES,
];

const FORMAT_2: &[&str] = &[
    // Workers, work items and the scheduler.
    backshift_work::queued::TABLES,
    backshift_scheduler::schedule::TABLES,
    backshift_work::server::TABLES,
    backshift_work::items::TABLES,
];

/// 0 for a database that has never been deployed to.
fn version(db: &mut Db) -> Result<usize> {
    let read = "SELECT version FROM backshift_format";
    let has_table = |db: &mut Db| db.table(&TableName::parse("backshift_format")).map(|table| table.is_some());
    // Outside a transaction a failing query does no harm, and saves every command a look at the catalog.
    if db.in_transaction() && !has_table(db)? {
        return Ok(0);
    }
    let version = match db.value(read, &[]) {
        Err(_) if !has_table(db)? => 0,
        found => found?.as_int().unwrap_or(i64::MAX) as usize,
    };
    if version > MIGRATIONS.len() {
        let message = format!(
            "{} has format {version}, and this backshift knows formats up to {}",
            db.address(),
            MIGRATIONS.len()
        );
        return Err(Error::refused(message, "upgrade backshift".to_owned()));
    }
    Ok(version)
}

pub(crate) fn has_tables(db: &mut Db) -> Result<bool> {
    Ok(version(db)? > 0)
}

/// In the caller's transaction, which must exclude other deployments.
pub(crate) fn migrate(db: &mut Db) -> Result<()> {
    db.forget_catalog();
    let from = version(db)?;
    for (ddl, reached) in MIGRATIONS.iter().zip(1_i64..).skip(from) {
        db.create_engine_tables(&ddl.concat())?;
        db.execute("UPDATE backshift_format SET version = $1", &[reached.into()])?;
    }
    Ok(())
}
