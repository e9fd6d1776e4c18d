//! A record's five services: create, get, list, change and delete.

mod paging;

use std::sync::Arc;

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostics};
use backshift_exec::handlers::{
    Author, Caller, Destination, Handler, HandlerSpec, Handlers, Handling, RecordAction, RecordCall, RunValues,
    Service, named, no_such_row,
};
pub use backshift_exec::handlers::{Filter, ListQuery, QueryType, RecordRow};
use backshift_exec::{Ledger, Options};
pub use backshift_records::services::Description;
pub(crate) use backshift_records::services::Services as RecordServices;
use backshift_records::services::{Host, Refusal, Saver};
use backshift_sql::{Dialect, TableName};
use backshift_value::Value;

use crate::feature::{Feature, Site};
use crate::targets::ProjectTargets;
use crate::{Connection, Error, Result};
pub use paging::RecordPage;
pub(crate) use paging::{following, position};

/// The services on a [`Connection`], for any record or existing table. Each call is done whole or not at all.
pub struct Records<'c> {
    connection: &'c mut Connection,
    operator: String,
    program: String,
}

impl Connection {
    /// The records' services, which join this connection's transaction.
    pub fn records(&mut self) -> Records<'_> {
        Records { connection: self, operator: "backshift".into(), program: "backshift".into() }
    }
}

impl Records<'_> {
    /// For the audit columns, and the events' `%OperatorId`.
    pub fn operator(self, operator: &str) -> Self {
        Self { operator: operator.into(), ..self }
    }

    /// For the audit columns, and the events' `%RunControl`.
    pub fn program(self, program: &str) -> Self {
        Self { program: program.into(), ..self }
    }

    /// Saves a new row through its record's defaults, edits and events, and gives it as it is stored.
    pub fn create(&mut self, record: &str, values: &[(&str, Value)]) -> Result<RecordRow> {
        self.existing(Service::Create, record, values)
    }

    /// The row with this key, if there is one.
    pub fn get(&mut self, record: &str, key: &[(&str, Value)]) -> Result<Option<RecordRow>> {
        Ok(self.call(&RecordCall::new(Service::Get, record, named(key)))?.pop())
    }

    /// The rows that match.
    pub fn list(&mut self, record: &str, query: &ListQuery) -> Result<Vec<RecordRow>> {
        self.call(&RecordCall::list(record, query.clone()))
    }

    /// `values` has the key, the lock number if the record has one, and the fields to change. A missing row or a stale
    /// lock number is [`Error::Refused`].
    pub fn change(&mut self, record: &str, values: &[(&str, Value)]) -> Result<RecordRow> {
        self.existing(Service::Change, record, values)
    }

    /// Gives the row that there was.
    pub fn delete(&mut self, record: &str, key: &[(&str, Value)]) -> Result<Option<RecordRow>> {
        Ok(self.call(&RecordCall::new(Service::Delete, record, named(key)))?.pop())
    }

    fn existing(&mut self, service: Service, record: &str, values: &[(&str, Value)]) -> Result<RecordRow> {
        let row = self.call(&RecordCall::new(service, record, named(values)))?.pop();
        row.ok_or_else(|| missing_row(record))
    }

    fn call(&mut self, call: &RecordCall) -> Result<Vec<RecordRow>> {
        let Self { connection, operator, program } = self;
        let only_reads = matches!(call.service, Service::Get | Service::List);
        connection.as_caller(only_reads, |targets, caller| {
            call_service(targets, caller, (operator, program), &mut Ledger::default(), call).map_err(refused)
        })
    }
}

#[doc(hidden)]
pub fn missing_row(record: &str) -> Error {
    Error::from_refusal(no_such_row(record))
}

/// For a caller that is no run.
pub(crate) fn call_service(
    targets: &ProjectTargets,
    caller: Caller,
    (operator, program): (&str, &str),
    ledger: &mut Ledger,
    call: &RecordCall,
) -> Result<Vec<RecordRow>, Refusal> {
    let (as_of, run_control) = (caller.db.local_now().date(), program.to_owned());
    let run = &RunValues { instance: 0, job: 0, as_of, run_control, operator: operator.to_owned() };
    targets.with_saver(caller, |saver, db| saver.call(db, Author { program, run, ledger }, call))
}

pub(crate) fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Wrong(error) => Error::from_mistake(error),
        Refusal::Stale(error) => Error::from_refusal(error),
        // An event that fails on another table's key has given its own cause.
        Refusal::Failed(error) if error.is_duplicate_key() && error.cause.is_none() => {
            let mut failure = error.caused_by(Cause::State).into_failure();
            failure.message = duplicate(&failure.message);
            Error::Failed(failure.into())
        }
        Refusal::Failed(error) => error.into(),
    }
}

pub(crate) fn duplicate(cause: &str) -> String {
    format!("another row already has this key, or a value that must be unique ({cause})")
}

impl ProjectTargets {
    pub(crate) fn with_saver<T>(&self, caller: Caller, work: impl FnOnce(&mut Saver, &mut Db) -> T) -> T {
        let deeper = |options: &Options| Options { nesting: options.nesting + 1, ..options.clone() };
        caller.keeping(|options| Saver::new(Arc::new(self.clone()), deeper(options)), work)
    }
}

impl Host for ProjectTargets {
    fn services(&self) -> &RecordServices {
        &self.project.features.records
    }

    fn link_event(
        &self,
        db: &mut Db,
        spec: &HandlerSpec,
        options: Options,
    ) -> backshift_exec::Result<Box<dyn Handling + '_>> {
        self.engine.handlers(&self.project).prepare(db, spec, options)
    }
}

fn actions(handlers: &[Handler]) -> impl Iterator<Item = &RecordAction> {
    let destinations = handlers.iter().flat_map(Handler::emissions).map(|emission| emission.destination());
    destinations
        .filter_map(|destination| if let Destination::Record(action) = destination { Some(action) } else { None })
}

impl Feature for RecordServices {
    fn handler_specs(&self) -> Vec<HandlerSpec> {
        self.specs()
    }

    /// A script names nothing that these are searched for.
    fn handlers(&self) -> Vec<Handler> {
        Vec::new()
    }

    /// The programs count the records' fields already.
    fn has_secrets(&self) -> bool {
        false
    }

    fn check(&self, site: Site, dialect: Dialect, found: &mut Diagnostics) {
        let handlers = site.project.all_handlers();
        actions(&handlers).for_each(|action| self.check_action(action, dialect, found));
        crate::handoffs::check(site.project, &handlers, found);
    }

    fn bind(&self, site: Site, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        Ok(actions(&site.project.all_handlers()).try_for_each(|action| self.bind_action(db, action, unknown, found))?)
    }
}
