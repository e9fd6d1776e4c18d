//! How a feature has its handlers checked and run, without knowing programs.

use std::time::Instant;

use backshift_db::{Db, Row};
use backshift_definitions::{Diagnostics, Field, Name, Spanned};
use backshift_sql::{Dialect, TableName};

use super::{Condition, Handler};
use crate::{Error, Explanation, Options, Result};

/// A handler in its place.
#[derive(Debug, Clone)]
pub struct HandlerSpec {
    /// The queue, subscription or the like that it belongs to.
    pub owner: Spanned<Name>,
    /// A state has one value for each.
    pub fields: Vec<Field>,
    pub when: Option<Condition>,
    /// The default one does nothing, which leaves only the condition to ask.
    pub handler: Handler,
}

/// What became of one state.
#[derive(Debug, Clone)]
pub enum Outcome {
    Done,
    /// The condition did not hold.
    Skipped,
    /// All that it did has been undone.
    Failed(Error),
}

/// `'p` is how long the project lasts.
pub trait Handlers<'p>: Sync {
    /// Finds the mistakes that need no database.
    fn check(&self, spec: &HandlerSpec, dialect: Dialect, diagnostics: &mut Diagnostics);

    /// Has the database compile every statement. The tables in `unknown` do not have their final shape yet.
    fn bind(&self, db: &mut Db, spec: &HandlerSpec, unknown: &[TableName], diagnostics: &mut Diagnostics)
    -> Result<()>;

    /// For this thread and this connection. It needs no transaction.
    fn prepare(&self, db: &mut Db, spec: &HandlerSpec, options: Options) -> Result<Box<dyn Handling + 'p>>;

    /// Whether it calls a native handler that this process has not registered, and so must be left to another.
    fn lacks_native(&self, spec: &HandlerSpec) -> bool;

    fn explain(&self, db: &mut Db, spec: &HandlerSpec) -> Result<Vec<Explanation>>;

    /// A `handler` definition, with its parameters as the fields.
    fn named(&self, name: &str) -> Option<HandlerSpec>;
}

/// A linked handler, which keeps its prepared statements from one call to the next.
pub trait Handling {
    /// Runs the handler for each state in order, inside the caller's transaction. Once the deadline has passed it
    /// answers only for the first states, at least one, and has not touched the others.
    ///
    /// After the outer error the caller must roll back. It may then call again.
    fn run(&mut self, db: &mut Db, states: &[Row], deadline: Option<Instant>) -> Result<Vec<Outcome>>;

    /// If not, the field at this place of the spec may be given as null.
    fn may_read(&self, field: usize) -> bool;
}
