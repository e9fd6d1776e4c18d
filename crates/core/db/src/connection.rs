//! One connection, as the engine uses it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backshift_sql::script::calculates;
use backshift_sql::{Dialect, Height, Table, TableName, exact};
use backshift_value::{DateTime, FieldType, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::address::Location;
use crate::driver::Driver;
use crate::postgres::Postgres;
use crate::sqlite::Sqlite;
use crate::{
    Address, Error, ErrorKind, Gate, Interrupter, News, Pipeline, Prepared, Result, Row, Sink, TableFacts, Token,
};

/// Tells the time in place of the database's clock.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub type Notice = Arc<dyn Fn(&str) + Send + Sync>;

/// What a project asks of every session.
#[derive(Clone)]
pub struct Settings {
    pub search_path: Vec<String>,
    pub timezone: TimeZone,
    pub clock: Option<Clock>,
    /// Hears why a connection is taking so long.
    pub on_wait: Option<Notice>,
    /// A token that the connection holds from its opening, as does each that is opened with its settings.
    pub owner: Option<Token>,
    /// Only on a test's scratch database.
    pub gate: Option<Arc<dyn Gate>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { search_path: Vec::new(), timezone: TimeZone::UTC, clock: None, on_wait: None, owner: None, gate: None }
    }
}

/// Parameters are written `$1`, `$2` and so on, for both databases.
pub struct Db {
    pub(crate) driver: Box<dyn Driver>,
    address: Address,
    settings: Settings,
    tables: HashMap<TableName, Option<Arc<Table>>>,
    /// Each with the time at which it was read.
    pub(crate) facts: HashMap<TableName, (Instant, Option<Arc<TableFacts>>)>,
    /// The session holds a token, listens, or has been made read-only.
    is_dedicated: bool,
    /// Whether the database's own order of text is that of the characters' codes, once that has been asked.
    pub(crate) sorts_by_bytes: Option<bool>,
    /// On SQLite behind a gate, the rows that it had changed by its last commit.
    pub(crate) changes_seen: i64,
}

impl Db {
    pub fn open(address: &Address, settings: &Settings) -> Result<Self> {
        settings.gate.iter().try_for_each(|gate| gate.check())?;
        let driver: Result<Box<dyn Driver>> = match &address.0 {
            Location::File(path) => {
                Sqlite::open(Some(path), settings.on_wait.clone()).map(|driver| Box::new(driver) as _)
            }
            Location::Memory => Sqlite::open(None, None).map(|driver| Box::new(driver) as _),
            Location::Postgres(server) => Postgres::connect(server).map(|driver| Box::new(driver) as _),
        };
        let driver = driver.map_err(|error| Error::new(error.kind, format!("cannot open {address}: {error}")))?;
        let (address, (tables, facts, is_dedicated, sorts_by_bytes, changes_seen)) =
            (address.clone(), Default::default());
        let initial = Settings { owner: settings.owner, ..Settings::default() };
        let mut db =
            Self { driver, address, settings: initial, tables, facts, is_dedicated, sorts_by_bytes, changes_seen };
        settings.owner.into_iter().try_for_each(|token| db.hold(token))?;
        db.configure(settings)?;
        if let Some(gate) = &settings.gate {
            gate.opened(db.interrupter());
            db.forgo_durability()?;
        }
        Ok(db)
    }

    /// A second connection like this one.
    pub fn another(&self) -> Result<Self> {
        Self::open(&self.address, &self.settings)
    }

    pub fn configure(&mut self, settings: &Settings) -> Result<()> {
        if settings.search_path != self.settings.search_path || settings.timezone != self.settings.timezone {
            self.driver.configure(settings)?;
            self.forget_catalog();
        }
        self.settings = Settings { owner: self.settings.owner, ..settings.clone() };
        Ok(())
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn dialect(&self) -> Dialect {
        self.address.dialect()
    }

    /// By the database's clock, which all machines share.
    pub fn now(&self) -> Timestamp {
        match &self.settings.clock {
            Some(clock) => clock(),
            None => self.driver.now(),
        }
    }

    /// For the engine's own columns.
    pub fn utc_now(&self) -> DateTime {
        TimeZone::UTC.to_datetime(self.now())
    }

    /// The wall clock in the project's time zone.
    pub fn local_now(&self) -> DateTime {
        self.settings.timezone.to_datetime(self.now())
    }

    /// Compiles a user's statement. On SQLite its arithmetic and assignments become exact.
    pub fn prepare(&mut self, sql: &str, parameters: &[Option<FieldType>]) -> Result<Prepared> {
        let dialect = self.dialect();
        let needs_rewriting = dialect == Dialect::Sqlite && calculates(sql, dialect);
        if needs_rewriting && let Err(reason) = Height::of(sql, dialect) {
            let message =
                format!("the statement is too long for SQLite: {reason}; use `IN`, or group them in brackets");
            return Err(Error::new(ErrorKind::Compile, message));
        }
        // The author's own text gives the columns their names, and errors that are easier to understand.
        let written = self.driver.prepare(sql, parameters)?;
        if needs_rewriting
            && let Ok(exact) = exact::rewrite(sql, parameters, &mut |name| self.table(name).ok().flatten())
            && exact != sql
        {
            return Ok(Prepared { columns: written.columns, ..self.driver.prepare(&exact, parameters)? });
        }
        Ok(written)
    }

    /// Lets a query that is always asked for the same few first rows be answered from memory, where the database can
    /// prove that it would answer the same.
    pub fn remember_answers(&mut self, statement: &Prepared) -> Result<()> {
        self.driver.remember_answers(statement)
    }

    /// Gives the number of rows changed, or else returned.
    #[inline]
    pub fn run(&mut self, statement: &Prepared, parameters: &[Value], sink: Option<Sink>) -> Result<u64> {
        self.pass_gate()?;
        self.driver.run(statement, parameters, sink)
    }

    /// The same count, and all the rows.
    pub fn rows(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<(u64, Vec<Row>)> {
        self.pass_gate()?;
        self.driver.rows(statement, parameters)
    }

    /// The rows of a query that the engine wrote.
    pub fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        self.pass_gate()?;
        self.driver.query(sql, parameters)
    }

    /// The first column of the first row, or null.
    pub fn value(&mut self, sql: &str, parameters: &[Value]) -> Result<Value> {
        Ok(self.query(sql, parameters)?.into_iter().flatten().next().unwrap_or_default())
    }

    /// Runs a statement that the engine wrote, and gives the number of rows that it changed.
    pub fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        self.pass_gate()?;
        let statement = self.driver.cached(sql)?;
        self.driver.run(&statement, parameters, None)
    }

    /// The same inside a transaction, without waiting. Its failure shows in whatever follows, the commit at the latest.
    pub fn execute_ahead(&mut self, sql: &str, parameters: &[Value]) -> Result<()> {
        let statement = self.driver.cached(sql)?;
        self.driver.run_ahead(&statement, parameters)
    }

    /// Runs DDL.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.pass_gate()?;
        self.forget_catalog();
        self.driver.script(sql)
    }

    /// In order, and as fast as the database allows. The values must already fit their columns.
    pub fn insert_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        if rows.is_empty() { Ok(()) } else { self.driver.insert_rows(table, columns, rows) }
    }

    /// The same, faster still, for a table that has no triggers, rules or row security.
    pub fn copy_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        if rows.is_empty() { Ok(()) } else { self.driver.copy_rows(table, columns, rows) }
    }

    /// Missing where there are no round trips to save.
    #[inline]
    pub fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        self.driver.pipeline()
    }

    /// Begins a transaction that may write. On SQLite this waits for the one write lock.
    pub fn begin(&mut self) -> Result<()> {
        self.driver.begin()
    }

    /// The same without waiting. The next statement reports a failure, but may have run, so it must change nothing.
    pub fn begin_ahead(&mut self) -> Result<()> {
        self.driver.begin_ahead()
    }

    /// Begins a transaction that changes nothing lasting, and so keeps no writer waiting.
    pub fn begin_reading(&mut self) -> Result<()> {
        if self.dialect() == Dialect::Sqlite { self.driver.script("BEGIN") } else { self.begin() }
    }

    /// Begins a transaction that sees the database as it is now until it ends, or as that of [`Db::share_snapshot`]
    /// does. It is for a connection that only ever reads: a write is an error, on SQLite also afterwards.
    pub fn begin_snapshot(&mut self, shared: Option<&str>) -> Result<()> {
        self.is_dedicated = true;
        self.driver.begin_snapshot(shared)
    }

    /// Begins a transaction that may write, and sees the database as it is once it has locked the table `gate`:
    /// alone, or beside others that are not alone.
    pub fn begin_behind(&mut self, gate: &str, is_alone: bool) -> Result<()> {
        self.driver.begin_behind(gate, is_alone)
    }

    /// Names this transaction's snapshot. SQLite has no such name: there, connections see the same if they begin
    /// while one transaction holds the write lock.
    pub fn share_snapshot(&mut self) -> Result<Option<String>> {
        if self.dialect() == Dialect::Sqlite {
            return Ok(None);
        }
        Ok(Some(self.value("SELECT pg_export_snapshot()", &[])?.to_string()))
    }

    pub fn in_transaction(&self) -> bool {
        self.driver.in_transaction()
    }

    /// Whether unrelated work could have it next: it is not known to be closed, and has kept nothing of the last.
    pub fn is_reusable(&self) -> bool {
        !self.is_dedicated && !self.in_transaction() && !self.driver.is_closed()
    }

    pub fn commit(&mut self) -> Result<()> {
        match self.settings.gate.clone() {
            Some(gate) => self.commit_through(&*gate),
            None => self.driver.commit(),
        }
    }

    /// The inner error comes after a commit that succeeded.
    pub fn commit_and_begin(&mut self) -> Result<Result<()>> {
        if self.settings.gate.is_some() { self.commit().map(|()| self.begin()) } else { self.driver.commit_and_begin() }
    }

    /// Does nothing outside a transaction.
    pub fn rollback(&mut self) -> Result<()> {
        self.forget_catalog();
        self.driver.rollback()
    }

    /// Commits if `work` succeeds, and otherwise rolls back.
    pub fn transaction<T, E: From<Error>>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        self.begin()?;
        self.conclude(work)
    }

    /// The same, for a transaction that has begun.
    pub fn conclude<T, E: From<Error>>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let outcome = work(self).and_then(|value| Ok(self.commit().map(|()| value)?));
        if outcome.is_err() {
            // The first error is the one to report.
            _ = self.rollback();
        }
        outcome
    }

    pub fn savepoint(&mut self) -> Result<()> {
        self.driver.control("SAVEPOINT backshift")
    }

    pub fn release(&mut self) -> Result<()> {
        self.driver.control("RELEASE backshift")
    }

    /// Undoes the work since the last savepoint, and releases it.
    pub fn undo(&mut self) -> Result<()> {
        // SQLite ends the whole transaction for `ON CONFLICT ROLLBACK`. Going on would commit each statement alone.
        if !self.driver.in_transaction() {
            return Err(Error::system("the database rolled back the whole transaction"));
        }
        self.driver.undo("ROLLBACK TO backshift; RELEASE backshift")
    }

    /// Does `work` inside a savepoint. The inner error is its own, and has been undone.
    pub fn tentatively<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        self.savepoint()?;
        let outcome = work(self);
        if outcome.is_ok() { self.release() } else { self.undo() }.map(|()| outcome)
    }

    /// Fails now if the commit would fail on a deferred constraint.
    pub fn check_constraints(&mut self) -> Result<()> {
        self.driver.check_constraints()
    }

    /// Whether the user's tables have deferred constraints, and [`Self::check_constraints`] is quick.
    pub fn is_worth_checking_constraints(&mut self) -> Result<bool> {
        self.driver.is_worth_checking_constraints()
    }

    /// Waits until no other transaction holds the lock of this name, and holds it to the end of this one.
    pub fn serialize(&mut self, name: &str) -> Result<()> {
        self.driver.serialize(name)
    }

    /// From now to the end of the transaction, waiting longer than this for a lock is an error. Zero is no limit.
    pub fn limit_lock_waits(&mut self, limit: Duration) -> Result<()> {
        self.driver.limit_lock_waits(limit)
    }

    /// Tells the listeners of a topic, when the transaction commits. On SQLite they see every commit anyway.
    pub fn notify(&mut self, topic: &str, payload: &str) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            self.execute("SELECT pg_notify($1, $2)", &[topic.into(), payload.into()])?;
        }
        Ok(())
    }

    /// Behind a pooler it does nothing, and nothing is ever heard.
    pub fn listen(&mut self, topic: &str) -> Result<()> {
        self.is_dedicated = true;
        self.driver.listen(topic)
    }

    /// Waits up to `limit` for what has happened since [`Db::listen`], or since the last news.
    pub fn hear(&mut self, limit: Duration) -> Result<Option<News>> {
        self.driver.hear(limit)
    }

    /// Whether each transaction may get another session. Then a token is held only while one is open.
    pub fn is_pooled(&self) -> bool {
        self.driver.is_pooled()
    }

    pub fn interrupter(&self) -> Interrupter {
        self.driver.interrupter()
    }

    /// Makes the connection wait for locks again after it was interrupted.
    pub fn clear_interrupt(&mut self) {
        self.driver.clear_interrupt();
    }

    /// Shows the token's owner to be alive for as long as this connection is.
    pub fn hold(&mut self, token: Token) -> Result<()> {
        self.is_dedicated = true;
        self.driver.hold(token)
    }

    pub fn is_held(&mut self, token: Token) -> Result<bool> {
        self.driver.is_held(token)
    }

    /// Makes the token's holders let go of what they have locked: all, or the one with this [`Db::session`].
    pub fn evict(&mut self, token: Token, session: Option<i64>) -> Result<()> {
        self.driver.evict(token, session)
    }

    /// Where a holder cannot be disconnected, the file that appears when it is asked to leave.
    pub fn eviction_notice(&self, token: Token) -> Option<PathBuf> {
        self.driver.eviction_notice(token)
    }

    /// Whether a holder may be on another machine, where only its heartbeats show that it is not cut off.
    pub fn needs_leases(&self) -> bool {
        !self.address.is_local()
    }

    pub fn session(&self) -> i64 {
        self.driver.session()
    }

    /// The table or view with exactly this name, or else the only one that has it in another case.
    pub fn table(&mut self, name: &TableName) -> Result<Option<Arc<Table>>> {
        if let Some(known) = self.tables.get(name) {
            return Ok(known.clone());
        }
        let table = self.driver.table(name)?.map(Arc::new);
        self.tables.insert(name.clone(), table.clone());
        Ok(table)
    }

    pub fn existing_table(&mut self, name: &TableName) -> Result<Arc<Table>> {
        self.table(name)?.ok_or_else(|| Error::new(ErrorKind::Compile, format!("there is no table `{name}`")))
    }

    pub fn forget_catalog(&mut self) {
        self.tables.clear();
        self.facts.clear();
    }
}
