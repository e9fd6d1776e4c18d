//! A definition that can be run: a program, an agent, an extract and so on.

use std::collections::BTreeSet;

use backshift_db::Db;
use backshift_definitions::Params;
use backshift_exec::{Checkpoint, Options};
use backshift_programs::ProgramRun;
use backshift_sql::Dialect;
use backshift_value::Date;
use backshift_work::{Instance, Request, Runnable};

use crate::schedules::unfit;
use crate::{Error, Result, RunOptions};

pub(crate) trait Work: Runnable {
    fn signature(&self) -> Params<'_>;

    /// Refuses the options that it cannot honour.
    fn request(&self, options: &RunOptions, today: Date) -> Result<Request>;

    /// Refuses a request that these definitions cannot serve, before anything is written. Gives what its instances
    /// would share the rows by.
    fn admit(&self, _dialect: Dialect, _request: &Request) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    /// Whether this process has every native handler that it names.
    fn has_natives(&self, dialect: Dialect, as_of: Date) -> bool;

    /// In the transaction that claims an instance.
    fn prepare(&self, _db: &mut Db, _request: &Request, _instance: Instance) -> backshift_exec::Result<()> {
        Ok(())
    }

    /// Says why these definitions cannot go on from a checkpoint, if they cannot.
    fn can_resume(&self, db: &mut Db, options: Options, request: &Request, id: i64, at: &Checkpoint) -> Result<()>;
}

impl Work for ProgramRun<'_> {
    fn signature(&self) -> Params<'_> {
        self.program.signature()
    }

    fn request(&self, options: &RunOptions, today: Date) -> Result<Request> {
        match unfit(self.program) {
            Some(what) => Err(Error::wrong("name", format!("`{}` is {what}", self.program.name), None)),
            None => options.request(self.program, today),
        }
    }

    fn admit(&self, dialect: Dialect, request: &Request) -> Result<BTreeSet<String>> {
        Ok(ProgramRun::admit(self, dialect, request)?)
    }

    fn has_natives(&self, dialect: Dialect, as_of: Date) -> bool {
        ProgramRun::has_natives(self, dialect, as_of)
    }

    fn prepare(&self, db: &mut Db, request: &Request, instance: Instance) -> backshift_exec::Result<()> {
        ProgramRun::prepare(self, db, request, instance)
    }

    fn can_resume(&self, db: &mut Db, options: Options, request: &Request, id: i64, at: &Checkpoint) -> Result<()> {
        Ok(ProgramRun::can_resume(self, db, options, request, id, at)?)
    }
}
