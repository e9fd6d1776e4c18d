//! A program as the work of a run.

use std::collections::BTreeSet;

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostic, Diagnostics};
use backshift_exec::code::Call;
use backshift_exec::ports::Linker as _;
use backshift_exec::{Checkpoint, Code, Cx, Error, Explanation, Kind, Ledger, Options, Result};
use backshift_sql::Dialect;
use backshift_sql::meta::System;
use backshift_value::{FieldType, Value};
use backshift_work::{Attempt, Instance, Outcome, Request, Runnable};

use crate::link::Linker;
use crate::{Exchange, Natives, Program, Programs, Selection, temp_tables};

#[derive(Clone, Copy)]
pub struct ProgramRun<'p> {
    pub programs: &'p Programs,
    pub program: &'p Program,
    pub natives: &'p Natives,
    /// For a transform that is to run.
    pub exchange: Option<&'p Exchange>,
}

struct Linked<'p> {
    linker: Linker<'p>,
    code: Code,
    entry: Call,
}

impl<'p> ProgramRun<'p> {
    fn link_loosely(&self, selection: Selection, restart_disabled: bool) -> Linked<'p> {
        let (mut linker, mut code) = (Linker::new(self.programs, self.natives, selection, true), Code::default());
        code.restartable = !restart_disabled;
        let start = self.program.section("MAIN").into_iter().chain(&self.program.sections).take(1);
        let entry = linker.link_root(&mut code, self.program, &start.collect::<Vec<_>>()).pop();
        let entry = entry.unwrap_or_else(|| Call {
            routine: code.declare_routine(&self.program.name, &"MAIN".into(), false),
            resets: [].into(),
            payload: None,
            is_handler: false,
        });
        Linked { linker, code, entry }
    }

    fn link(&self, dialect: Dialect, request: &Request) -> Result<Linked<'p>, Diagnostics> {
        let selection = Selection { dialect, market: request.market.as_str().into(), as_of: request.as_of };
        let mut linked = self.link_loosely(selection, request.restart_disabled);
        linked.linker.verdict()?;
        Ok(linked)
    }

    /// Refuses a request that this program cannot serve, before anything is written. Gives what its
    /// instances would share the rows by.
    pub fn admit(&self, dialect: Dialect, request: &Request) -> Result<BTreeSet<String>, Diagnostics> {
        // Its commits would go on saving checkpoints, without the keys that make them right.
        if request.restartable && !self.program.restartable {
            return Err(Diagnostic::unplaced(format!("`{}` now has `restart: false`", self.program.name)).into());
        }
        let Linked { mut linker, mut code, .. } = self.link(dialect, request)?;
        if linker.calls_by_name {
            linker.link_root(&mut code, self.program, &self.program.sections.iter().collect::<Vec<_>>());
        }
        if request.parallel > 1 && linker.partitions.is_empty() {
            let message = format!(
                "`{}` does not use %Partition, so each parallel instance would do all the work",
                self.program.name
            );
            return Err(Diagnostic::unplaced(message)
                .with_help("add `AND %Partition(KEY)` to the query that selects the rows".to_owned())
                .caused_by(Cause::Argument("parallel"))
                .into());
        }
        // The instances that are done would not do the rows that move to their share.
        if request.parallel > 1 && !request.partitions.is_empty() && request.partitions != linker.partitions {
            return Err(Diagnostic::unplaced("its %Partition now shares the rows by something else").into());
        }
        Ok(linker.partitions)
    }

    /// Whether this process has every native handler that it names.
    pub fn has_natives(&self, dialect: Dialect, as_of: backshift_value::Date) -> bool {
        let selection = Selection { dialect, market: Selection::DEFAULT_MARKET.into(), as_of };
        self.link_loosely(selection, false).linker.missing_natives.is_empty()
    }

    /// Locks the temporary tables to an instance, in the transaction that claims it.
    pub fn prepare(&self, db: &mut Db, request: &Request, instance: Instance) -> Result<()> {
        let Linked { mut linker, mut code, .. } = self.link(db.dialect(), request)?;
        linker.instance = instance.id;
        linker.provide_temp_tables(db, &mut code)
    }

    /// Says why these definitions cannot go on from a checkpoint, if they cannot.
    pub fn can_resume(
        &self,
        db: &mut Db,
        options: Options,
        request: &Request,
        instance: i64,
        checkpoint: &Checkpoint,
    ) -> Result<()> {
        let Linked { mut linker, code, entry } = self.link(db.dialect(), request)?;
        let mut ledger = Ledger::default();
        let mut cx = Cx::new(db, code, &mut ledger, options).with_linker(&mut linker);
        cx.set(&System::ProcessInstance.binding(), instance.into())?;
        cx.restore(&entry, checkpoint)
    }

    pub fn explain(&self, db: &mut Db, selection: Selection) -> Result<Vec<Explanation>> {
        let Linked { code, entry, .. } = self.link_loosely(selection, false);
        Cx::new(db, code, &mut Ledger::default(), Options::default()).explain(&entry)
    }
}

impl ProgramRun<'_> {
    fn work(&self, attempt: Attempt, Linked { mut linker, mut code, entry }: Linked) -> Result<Outcome> {
        let run = attempt.run_values();
        let Attempt { db, journal, ledger, options, request, instance, checkpoint } = attempt;
        linker.instance = instance.id;
        for (record, table) in &mut code.temp_tables {
            *table = temp_tables::held(db, record, instance.id)?;
        }
        linker.provide_temp_tables(db, &mut code)?;
        let (scope, resets) = (linker.contexts[0].scope.clone(), linker.root_resets.clone());
        // Without one nothing commits, not even a program that the transform calls.
        let journal = journal.filter(|_| !self.program.is_transform());
        let journal = journal.map(|journal| journal as &mut dyn backshift_exec::ports::Journal);
        let cx = Cx::new(db, code, ledger, options).with_journal(journal).with_linker(&mut linker);
        let mut cx = cx.with_transform_data(self.exchange.map(Exchange::start));
        run.give_to(&mut cx);
        [System::SqlRows, System::ReturnCode].into_iter().try_for_each(|system| cx.set(&system.binding(), 0.into()))?;
        cx.reset(&resets)?;
        // A parameter that newer definitions no longer have is dropped.
        for (binding, text) in request.params.iter().filter_map(|(name, text)| Some((scope.field(name)?, text))) {
            cx.set(binding, text.as_deref().into())?;
        }
        checkpoint.map_or(Ok(()), |checkpoint| cx.restore(&entry, checkpoint))?;
        cx.run_routine(&entry)?;

        let status = scope.field("AE_APPSTATUS").map_or(Value::Null, |binding| cx.get(binding.slot).clone());
        let status =
            FieldType::Integer.parse(&status.to_string()).ok().and_then(|status| status.as_int()).unwrap_or_default();
        if status > 1 {
            return Err(Error::new(Kind::Abort, format!("the program ended with AE_APPSTATUS = {status}"))
                .with_hint("if that value was committed, a restart ends the same way: cancel the run instead")
                .at(&self.program.name.span));
        }
        if let (Some(exchange), Some(data)) = (self.exchange, cx.take_transform_data()) {
            exchange.finish(data.into_result().map_err(|error| error.at(&self.program.name.span))?);
        }
        cx.delete_state_rows()?;
        let warning = status == 1 || cx.rows_set_aside() > 0;
        Ok(Outcome { warning, rows_done: cx.rows_done(), has_secrets: cx.has_secrets() })
    }
}

impl Runnable for ProgramRun<'_> {
    fn resume(&self, attempt: Attempt) -> Result<Outcome> {
        let linked = self.link(attempt.db.dialect(), attempt.request)?;
        let Linked { code, entry, .. } = &linked;
        let has_tables = !code.state_tables.is_empty() || !code.temp_tables.is_empty();
        if !self.program.is_transform() || has_tables || code.uses_database(&code.routine(entry.routine).body) {
            return self.work(attempt, linked);
        }
        // Stylesheets alone write nothing, and SQLite's one write lock would keep every other run waiting for them.
        let db = attempt.db;
        db.rollback()?;
        db.begin_reading()?;
        let outcome = self.work(Attempt { db, journal: None, ..attempt }, linked)?;
        db.rollback()?;
        db.begin()?;
        Ok(outcome)
    }

    fn discard(&self, db: &mut Db, instance: i64) -> Result<()> {
        self.programs.delete_state_rows(db, instance)
    }
}
