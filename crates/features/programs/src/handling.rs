//! Checking and running the handlers of other features.

use std::time::Instant;

use backshift_db::{Db, Row};
use backshift_definitions::Diagnostics;
use backshift_exec::handlers::{
    Action, Entrance, Handler, HandlerSpec, Handlers, Handling, NamedHandler, Outcome, Runner,
};
use backshift_exec::{Code, Explanation, Options, Result};
use backshift_sql::{Dialect, TableName};
use backshift_value::Date;

use crate::check::{bind_code, report_links};
use crate::link::Linker;
use crate::{Natives, Program, Programs, Selection};

/// What handlers can call.
#[derive(Clone, Copy)]
pub struct ProgramHandlers<'p> {
    pub programs: &'p Programs,
    pub natives: &'p Natives,
}

impl Programs {
    /// Those of all steps, and the named ones.
    pub fn handlers(&self) -> impl Iterator<Item = &Handler> {
        let of_steps = self.iter().flat_map(Program::steps).filter_map(|step| step.handler.as_ref());
        of_steps.chain(self.handlers.values().map(|named| &named.handler))
    }
}

fn spec_of(named: &NamedHandler) -> HandlerSpec {
    HandlerSpec { owner: named.name.clone(), fields: named.params.clone(), when: None, handler: named.handler.clone() }
}

impl<'p> ProgramHandlers<'p> {
    fn link(
        self,
        spec: &HandlerSpec,
        dialect: Dialect,
        as_of: Option<Date>,
        open: bool,
    ) -> (Linker<'p>, Code, Entrance) {
        let selection =
            Selection { dialect, market: Selection::DEFAULT_MARKET.into(), as_of: as_of.unwrap_or(Date::MAX) };
        let (mut linker, mut code) =
            (Linker::new(self.programs, self.natives, selection, as_of.is_some()), Code::default());
        let entrance = linker.link_handler(&mut code, spec, open);
        (linker, code, entrance)
    }

    /// Each by itself, as far as that goes: its callers may have more fields.
    pub(crate) fn check_named(self, dialect: Dialect, diagnostics: &mut Diagnostics) {
        for named in self.programs.handlers.values() {
            report_links(self.link(&spec_of(named), dialect, None, true).0, diagnostics);
        }
    }

    fn link_to_run(self, db: &mut Db, spec: &HandlerSpec, options: &Options) -> Result<Linked<'p>> {
        let today = db.local_now().date();
        let (mut linker, code, entrance) = self.link(spec, db.dialect(), Some(today), false);
        linker.verdict()?;
        let fields_read = entrance.fields_read(&code, db.dialect());
        let runner = Runner::new(db, code, entrance, &spec.owner, options.clone());
        Ok(Linked { linker, runner, fields_read, day: today })
    }
}

impl<'p> Handlers<'p> for ProgramHandlers<'p> {
    fn check(&self, spec: &HandlerSpec, dialect: Dialect, diagnostics: &mut Diagnostics) {
        report_links(self.link(spec, dialect, None, false).0, diagnostics);
    }

    fn bind(&self, db: &mut Db, spec: &HandlerSpec, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        bind_code(db, self.link(spec, db.dialect(), None, false).1, unknown, found)
    }

    fn prepare(&self, db: &mut Db, spec: &HandlerSpec, options: Options) -> Result<Box<dyn Handling + 'p>> {
        let linked = self.link_to_run(db, spec, &options)?;
        Ok(Box::new(Prepared { handlers: *self, spec: spec.clone(), options, linked }))
    }

    fn lacks_native(&self, spec: &HandlerSpec) -> bool {
        let lacks = |dialect| !self.link(spec, dialect, None, false).0.missing_natives.is_empty();
        [Dialect::Sqlite, Dialect::Postgres].into_iter().any(lacks)
    }

    fn explain(&self, db: &mut Db, spec: &HandlerSpec) -> Result<Vec<Explanation>> {
        let (_, code, entrance) = self.link(spec, db.dialect(), Some(db.local_now().date()), false);
        Runner::new(db, code, entrance, &spec.owner, Options::default()).explain(db)
    }

    fn named(&self, name: &str) -> Option<HandlerSpec> {
        self.programs.handlers.get(&name.into()).map(spec_of)
    }
}

struct Linked<'p> {
    linker: Linker<'p>,
    runner: Runner,
    fields_read: Vec<bool>,
    /// Another day may choose other variants of the sections that it calls.
    day: Date,
}

struct Prepared<'p> {
    handlers: ProgramHandlers<'p>,
    spec: HandlerSpec,
    options: Options,
    linked: Linked<'p>,
}

impl Handling for Prepared<'_> {
    fn run(&mut self, db: &mut Db, states: &[Row], deadline: Option<Instant>) -> Result<Vec<Outcome>> {
        if self.linked.runner.is_spent() || self.linked.day != db.local_now().date() {
            self.linked = self.handlers.link_to_run(db, &self.spec, &self.options)?;
        }
        self.linked.runner.run(db, &mut self.linked.linker, states, deadline)
    }

    fn may_read(&self, field: usize) -> bool {
        // What it calls may have other variants by the time that the state is run.
        let calls = |action| matches!(action, &Action::Program(..) | &Action::Use(..));
        self.linked.fields_read.get(field) != Some(&false) || self.spec.handler.actions.iter().any(calls)
    }
}
