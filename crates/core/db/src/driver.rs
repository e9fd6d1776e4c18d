//! What a database must provide.

use std::any::Any;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use backshift_sql::{Table, TableName};
use backshift_value::{FieldType, Value};
use jiff::Timestamp;

use crate::{ColumnSpec, Error, Purity, Result, Settings, TableFacts};

pub type Row = Vec<Value>;

/// Takes each result row, and says whether it wants another.
pub type Sink<'a> = &'a mut dyn FnMut(&mut Row) -> bool;

/// Stops what a connection is doing, from another thread.
pub type Interrupter = Arc<dyn Fn() + Send + Sync>;

/// A statement that one connection has compiled.
#[derive(Clone)]
pub struct Prepared {
    pub columns: Rc<[String]>,
    /// Those of the columns, as far as the database tells them.
    pub types: Rc<[Option<FieldType>]>,
    pub(crate) handle: Rc<dyn Any>,
}

impl Prepared {
    /// The type of a column of numbers whose scale is not told.
    pub const ANY_NUMBER: FieldType = FieldType::Number { precision: FieldType::MAX_PRECISION, scale: 10 };

    pub(crate) fn handle<T: 'static>(&self) -> Result<&T> {
        self.handle.downcast_ref().ok_or_else(|| Error::system("a statement was run on another kind of database"))
    }
}

/// The outcome of a statement that was sent without waiting.
#[derive(Debug)]
pub struct Reply {
    /// The number of rows changed.
    pub result: Result<u64>,
    /// How long the caller was held up by it.
    pub waited: Duration,
}

/// What a listening connection has learnt.
#[derive(Debug, PartialEq, Eq)]
pub enum News {
    /// The payloads of notifications.
    Notified(Vec<String>),
    /// Another connection has committed something.
    Changed,
}

/// One claim on one run. It is both the fence and the name of the lock that shows its owner to be alive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token(pub i64);

impl Token {
    pub fn random() -> Result<Self> {
        Ok(Self((getrandom::u64().map_err(Error::system)? >> 1) as i64))
    }
}

/// The statements that run a block for many rows without a round trip for each.
pub trait Pipeline {
    fn send(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<()>;
    /// Puts what was sent on the wire, so that the server works while the caller does.
    fn flush(&mut self);
    /// The reply to the oldest statement sent.
    fn receive(&mut self) -> Option<Reply>;
    /// Prepares `sql` with the parameter types of `like`, as arrays where `arrays` says so, and then `extra`.
    fn prepare_like(
        &mut self,
        sql: &str,
        like: &Prepared,
        arrays: &[bool],
        extra: &[Option<FieldType>],
    ) -> Result<Prepared>;
    /// The type that the database gave a parameter, to hold against [`TableFacts::equality`].
    fn parameter_type(&self, statement: &Prepared, index: usize) -> Option<u32>;
    /// While on, an update or delete finds its rows by index, and so locks them in the order asked for.
    /// No query starts parallel workers, which take far longer to start than a batch takes to read.
    fn prefer_indexes(&mut self, on: bool);
    /// Equal for two connections to which a query means the same.
    fn viewpoint(&mut self) -> Result<Row>;
    /// From now on, waiting longer than this for a lock is an error.
    fn give_way_after(&mut self, limit: Duration) -> Result<()>;
    /// Has the database plan its statements and its foreign keys' checks anew, for tables as large as they are now.
    fn plan_again(&mut self);
    /// By the exact name.
    fn table_facts(&mut self, name: &TableName) -> Result<Option<TableFacts>>;
    /// The least pure function of this name.
    fn function_purity(&mut self, name: &str) -> Result<Purity>;
}

pub(crate) trait Driver {
    fn configure(&mut self, settings: &Settings) -> Result<()>;
    /// By the database's clock.
    fn now(&self) -> Timestamp;

    fn prepare(&mut self, sql: &str, parameters: &[Option<FieldType>]) -> Result<Prepared>;
    fn remember_answers(&mut self, statement: &Prepared) -> Result<()>;
    /// Gives the number of rows changed, or else returned.
    fn run(&mut self, statement: &Prepared, parameters: &[Value], sink: Option<Sink>) -> Result<u64>;
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;
    /// The same, where only a later statement needs to learn of a failure.
    fn control(&mut self, sql: &'static str) -> Result<()>;
    /// Rolls back to a savepoint, and forgets the replies that nobody has taken.
    fn undo(&mut self, sql: &'static str) -> Result<()>;
    fn insert_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()>;
    fn pipeline(&mut self) -> Option<&mut dyn Pipeline>;

    fn begin(&mut self) -> Result<()>;
    /// As [`crate::Db::begin_snapshot`].
    fn begin_snapshot(&mut self, shared: Option<&str>) -> Result<()>;
    /// As [`crate::Db::begin_behind`]. One writer at a time needs no more than `begin`.
    fn begin_behind(&mut self, _gate: &str, _is_alone: bool) -> Result<()> {
        self.begin()
    }
    fn commit(&mut self) -> Result<()>;
    /// The inner error comes after a commit that succeeded.
    fn commit_and_begin(&mut self) -> Result<Result<()>>;
    fn rollback(&mut self) -> Result<()>;
    fn in_transaction(&self) -> bool;
    /// Fails now if the commit would fail on a deferred constraint.
    fn check_constraints(&mut self) -> Result<()>;
    /// Whether the user's tables have deferred constraints, and checking them is quick.
    fn is_worth_checking_constraints(&mut self) -> Result<bool>;
    /// Waits until no other transaction holds the lock of this name, and holds it to the end of this one.
    fn serialize(&mut self, name: &str) -> Result<()>;
    /// From now to the end of the transaction, waiting longer than this for a lock is an error.
    fn limit_lock_waits(&mut self, limit: Duration) -> Result<()>;

    fn interrupter(&self) -> Interrupter;
    fn clear_interrupt(&mut self);
    /// Shows the token's owner to be alive for as long as this connection is.
    fn hold(&mut self, token: Token) -> Result<()>;
    fn is_held(&mut self, token: Token) -> Result<bool>;
    /// Makes the holders let go of what they have locked: all of them, or the one with this session number.
    fn evict(&mut self, token: Token, session: Option<i64>) -> Result<()>;
    fn eviction_notice(&self, token: Token) -> Option<PathBuf>;
    fn session(&self) -> i64;
    fn is_pooled(&self) -> bool;

    fn listen(&mut self, topic: &str) -> Result<()>;
    fn hear(&mut self, limit: Duration) -> Result<Option<News>>;

    fn table(&mut self, name: &TableName) -> Result<Option<Table>>;
    fn column_sql(&self, column: &ColumnSpec) -> String;
    fn alter_column(&mut self, table: &Table, old: &ColumnSpec, new: &ColumnSpec) -> Result<()>;
    fn ensure_schema(&mut self, schema: &str) -> Result<String>;
    /// The statements that would give a rebuilt view its privileges again.
    fn grants(&mut self, view: &TableName) -> Result<Vec<String>>;

    fn rows(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<(u64, Vec<Row>)> {
        let mut rows = Vec::new();
        let mut keep = |row: &mut Row| {
            rows.push(std::mem::take(row));
            true
        };
        let count = self.run(statement, parameters, Some(&mut keep))?;
        Ok((count, rows))
    }

    fn copy_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        self.insert_rows(table, columns, rows)
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn begin_ahead(&mut self) -> Result<()> {
        self.begin()
    }

    fn run_ahead(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<()> {
        self.run(statement, parameters, None).map(drop)
    }

    /// The engine's own SQL, which is compiled once for each connection.
    fn cached(&mut self, sql: &str) -> Result<Prepared>;

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let statement = self.cached(sql)?;
        Ok(self.rows(&statement, parameters)?.1)
    }
}

/// `INSERT INTO table (columns)`.
pub(crate) fn insert_into(table: &TableName, columns: &[&str]) -> String {
    let names: Vec<_> = columns.iter().map(|column| backshift_sql::quote(column)).collect();
    format!("INSERT INTO {} ({})", table.quoted(), names.join(", "))
}

/// `$1, $2, …`, each in the given form.
pub(crate) fn placeholders(count: usize, form: impl Fn(String) -> String) -> String {
    (1..=count).map(|number| form(format!("${number}"))).collect::<Vec<_>>().join(", ")
}
