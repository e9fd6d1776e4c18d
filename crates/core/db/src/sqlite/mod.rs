//! The SQLite driver.

mod catalog;
mod functions;
mod locks;
mod values;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backshift_sql::script::{Verb, verb};
use backshift_sql::{Dialect, Table, TableName};
use backshift_value::{FieldType, Value};
use jiff::SignedDuration;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};

use crate::driver::{Driver, insert_into, placeholders};
use crate::{ColumnSpec, Error, ErrorKind, Interrupter, Pipeline, Prepared, Result, Row, Settings, Sink, Token};
use locks::Locks;

self_cell::self_cell!(
    struct OwnedStatement {
        owner: Rc<Connection>,
        #[covariant]
        dependent: Statement,
    }
);

struct Compiled {
    statement: RefCell<OwnedStatement>,
    /// SQLite numbers `$2` and `$1` in the order that it meets them. This is the caller's index for each.
    parameters: Vec<usize>,
    verb: Verb,
    /// The declared types of the result columns that are plain columns of a table.
    types: Vec<Option<FieldType>>,
}

pub(crate) struct Sqlite {
    connection: Rc<Connection>,
    statements: HashMap<String, Prepared>,
    locks: Locks,
    interrupted: Arc<AtomicBool>,
    row: Row,
}

impl Sqlite {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let mut connection = Connection::open_with_flags(path.unwrap_or(Path::new(":memory:")), flags)?;
        let interrupted = Arc::new(AtomicBool::new(false));
        let stop = interrupted.clone();
        // Another writer is a reason to wait, never to fail.
        connection.busy_handler(Some(move |attempts: i32| {
            std::thread::sleep(Duration::from_millis(if attempts < 100 { 1 } else { 5 }));
            !stop.load(Ordering::Relaxed)
        }))?;
        // Otherwise a statement is planned again for each value that is bound to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let setup = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
                     PRAGMA cache_size = -8000; PRAGMA journal_size_limit = 67108864";
        // Two processes that both turn WAL on get "busy" at once, without the handler.
        while let Err(error) = connection.execute_batch(setup) {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        functions::register(&connection)?;
        let locks = Locks::beside(path)?;
        Ok(Self { connection: Rc::new(connection), statements: HashMap::new(), locks, interrupted, row: Row::new() })
    }

    fn command(&mut self, sql: &str) -> Result<()> {
        let statement = self.cached(sql)?;
        self.run(&statement, &[], None).map(drop)
    }
}

impl Driver for Sqlite {
    fn configure(&mut self, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn clock_skew(&self) -> SignedDuration {
        SignedDuration::ZERO
    }

    fn prepare(&mut self, sql: &str, _: &[Option<FieldType>]) -> Result<Prepared> {
        let owned = OwnedStatement::try_new(self.connection.clone(), |connection| connection.prepare(sql));
        let owned = owned.map_err(|error| match Error::from(error) {
            error if error.kind == ErrorKind::Data => Error { kind: ErrorKind::Compile, ..error },
            error => error,
        })?;
        let statement = owned.borrow_dependent();
        let parameters = (1..=statement.parameter_count()).map(|position| {
            let name = statement.parameter_name(position).unwrap_or("?");
            let index = name.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
            index.ok_or_else(|| {
                Error::new(ErrorKind::Compile, format!("nothing gives `{name}` a value; write `%Bind(FIELD)`"))
            })
        });
        let parameters = parameters.collect::<Result<_>>()?;
        let columns = statement.column_names().map(str::to_owned).collect();
        let types = statement.columns().map(|column| catalog::field_type(column.decl_type()?)).collect();
        let compiled = Compiled { statement: owned.into(), parameters, types, verb: verb(sql, Dialect::Sqlite) };
        Ok(Prepared { columns, handle: Rc::new(compiled) })
    }

    fn cached(&mut self, sql: &str) -> Result<Prepared> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.prepare(sql, &[])?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    fn run(&mut self, statement: &Prepared, parameters: &[Value], mut sink: Option<Sink>) -> Result<u64> {
        let compiled: &Compiled = statement.handle()?;
        let returned = compiled.statement.borrow_mut().with_dependent_mut(|_, statement| -> Result<u64> {
            for (position, index) in compiled.parameters.iter().enumerate() {
                let value =
                    parameters.get(*index).ok_or_else(|| Error::new(ErrorKind::Compile, "a parameter has no value"))?;
                values::bind(statement, position + 1, value)?;
            }
            let (mut rows, mut returned) = (statement.raw_query(), 0);
            while let Some(row) = rows.next()? {
                returned += 1;
                let Some(take) = &mut sink else { continue };
                self.row.clear();
                for (column, declared) in compiled.types.iter().enumerate() {
                    self.row.push(values::as_declared(values::from_sqlite(row.get_ref(column)?)?, *declared));
                }
                if !take(&mut self.row) {
                    // A write reports its constraints only once it has run to the end.
                    if compiled.verb == Verb::Query {
                        break;
                    }
                    sink = None;
                }
            }
            Ok(returned)
        })?;
        Ok(if compiled.verb == Verb::Write { self.connection.changes() } else { returned })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn control(&mut self, sql: &'static str) -> Result<()> {
        self.command(sql)
    }

    fn undo(&mut self, sql: &'static str) -> Result<()> {
        self.script(sql)
    }

    fn insert_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        let insert =
            self.cached(&format!("{} VALUES ({})", insert_into(table, columns), placeholders(columns.len(), |p| p)))?;
        rows.iter().try_for_each(|row| self.run(&insert, row, None).map(drop))
    }

    fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        None
    }

    fn begin(&mut self) -> Result<()> {
        let _turn = self.locks.wait_for_turn()?;
        // A transaction that reads first and then meets another writer fails at once, so lock now.
        self.command("BEGIN IMMEDIATE")
    }

    fn commit(&mut self, again: bool) -> Result<()> {
        self.command("COMMIT")?;
        if again {
            self.locks.let_others_write();
            self.begin()?;
        }
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        if self.in_transaction() { self.command("ROLLBACK") } else { Ok(()) }
    }

    fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    fn check_constraints(&mut self) -> Result<()> {
        let deferring = "SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%DEFERRED%'";
        for table in self.query(deferring, &[])? {
            if !self.query("SELECT 1 FROM pragma_foreign_key_check($1) LIMIT 1", &table)?.is_empty() {
                return Err(Error::new(ErrorKind::Data, format!("FOREIGN KEY constraint failed in {}", table[0])));
            }
        }
        Ok(())
    }

    /// The write lock already excludes every other transaction.
    fn serialize(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    /// The write lock is the only one, and it is held.
    fn limit_lock_waits(&mut self, _: Duration) -> Result<()> {
        Ok(())
    }

    fn interrupter(&self) -> Interrupter {
        let (handle, interrupted) = (self.connection.get_interrupt_handle(), self.interrupted.clone());
        Arc::new(move || {
            interrupted.store(true, Ordering::Relaxed);
            handle.interrupt();
        })
    }

    fn clear_interrupt(&mut self) {
        self.interrupted.store(false, Ordering::Relaxed);
    }

    fn hold(&mut self, token: Token) -> Result<()> {
        self.locks.hold(token)
    }

    fn is_held(&mut self, token: Token) -> Result<bool> {
        self.locks.is_held(token)
    }

    fn evict(&mut self, token: Token, session: Option<i64>) -> Result<()> {
        // A connection that this process has dropped holds nothing.
        if session.is_some() { Ok(()) } else { self.locks.evict(token) }
    }

    fn eviction_notice(&self, token: Token) -> Option<PathBuf> {
        self.locks.eviction_notice(token)
    }

    fn session(&self) -> i64 {
        0
    }

    fn table(&mut self, name: &TableName) -> Result<Option<Table>> {
        catalog::table(self, name)
    }

    fn column_sql(&self, column: &ColumnSpec) -> String {
        catalog::column_sql(column)
    }

    fn alter_column(&mut self, table: &Table, old: &ColumnSpec, new: &ColumnSpec) -> Result<()> {
        catalog::alter_column(self, table, old, new)
    }

    fn ensure_schema(&mut self, schema: &str) -> Result<String> {
        match schema.eq_ignore_ascii_case("main") {
            true => Ok(schema.to_owned()),
            false => Err(Error::new(
                ErrorKind::Compile,
                format!("SQLite has no schema `{schema}`; use `search_path` on PostgreSQL instead"),
            )),
        }
    }

    fn grants(&mut self, _: &TableName) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        let kind = match error.sqlite_error_code() {
            // The busy handler gives up only when it is told to.
            Some(OperationInterrupted | DatabaseBusy) => ErrorKind::Interrupted,
            Some(DiskFull | SystemIoFailure | DatabaseCorrupt | NotADatabase | CannotOpen | ReadOnly | OutOfMemory) => {
                ErrorKind::System
            }
            _ => ErrorKind::Data,
        };
        match error {
            rusqlite::Error::SqlInputError { msg, .. } => Self::new(kind, msg),
            other => Self::new(kind, other),
        }
    }
}
