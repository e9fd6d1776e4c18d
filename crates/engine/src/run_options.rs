//! What a caller can ask of a run, and the request that this makes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use backshift_definitions::Params;
use backshift_exec::Batching;
use backshift_programs::{Program, Selection};
use backshift_value::Date;
use backshift_work::Request;

use crate::{Error, Input, Result};

/// Each instance has its own connection.
const MAX_PARALLEL: u32 = 64;
/// It is part of an index's key.
const MAX_RUN_CONTROL_BYTES: usize = 200;

/// How to execute a run. None of it changes the result, and a restart may choose anew.
#[derive(Debug, Clone, Default)]
pub struct Execution {
    /// Whether statements may be pipelined and vectorised.
    pub batching: Batching,
    /// Sends every step and statement to the observer. It turns batching off.
    pub trace: bool,
    /// Setting it cancels the running statement, rolls back to the checkpoint, and leaves the run restartable.
    pub stop: Arc<AtomicBool>,
}

/// What is asked of a new run. Options gain fields over time, so build them from `default()`.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// Names and values, as text that the fields' types read.
    pub params: Vec<(String, String)>,
    /// Runs of one program with different run controls do not block each other.
    pub run_control: String,
    /// By default, today in the project's time zone.
    pub as_of: Option<Date>,
    /// `%OperatorId`.
    pub operator: String,
    /// Chooses among sections' variants.
    pub market: String,
    /// How many instances share the rows by `%Partition`. By default, 1.
    pub parallel: u32,
    /// Does all the work in one transaction and rolls it back.
    pub dry_run: bool,
    /// Runs the program as if it had `restart: false`.
    pub disable_restart: bool,
    /// The message for a transform, which needs one. Other programs take none.
    pub input: Option<Input>,
    /// How to execute it.
    pub execution: Execution,
}

impl Default for RunOptions {
    fn default() -> Self {
        let (params, run_control, as_of, operator, execution) = Default::default();
        Self {
            params,
            run_control,
            as_of,
            operator,
            market: Selection::DEFAULT_MARKET.into(),
            parallel: 1,
            dry_run: false,
            disable_restart: false,
            input: None,
            execution,
        }
    }
}

impl RunOptions {
    /// Sets a parameter, or a field of the default state.
    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.params.push((name.to_owned(), value.to_string()));
        self
    }

    /// `name` is what errors call it.
    pub fn input(self, name: &str, xml: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(Input::new(name, xml)), ..self }
    }

    /// Those with which the request was made.
    pub(crate) fn of(request: &Request) -> Self {
        Self {
            params: request.given_params(),
            run_control: request.run_control.clone(),
            as_of: Some(request.as_of),
            operator: request.operator.clone(),
            market: request.market.clone(),
            parallel: request.parallel,
            disable_restart: request.restart_disabled,
            ..Self::default()
        }
    }

    /// With what programs and jobs have in common.
    pub(crate) fn plain_request(&self, signature: Params, today: Date) -> Result<Request> {
        if self.run_control.len() > MAX_RUN_CONTROL_BYTES || self.run_control.contains(char::is_control) {
            return Err(Error::wrong(
                "run_control",
                format!("a run control is one line of at most {MAX_RUN_CONTROL_BYTES} bytes"),
                None,
            ));
        }
        let (params, sensitive) = signature.read(&self.params)?;
        Ok(Request {
            run_control: self.run_control.clone(),
            params,
            sensitive,
            operator: self.operator.clone(),
            market: self.market.clone(),
            ..Request::new(signature.owner, self.as_of.unwrap_or(today))
        })
    }

    /// For `what`, such as "a job", which takes none of the options that are for programs.
    pub(crate) fn whole_request(&self, signature: Params, what: &str, today: Date) -> Result<Request> {
        let unfit = [
            (self.dry_run, "dry_run", "cannot be a dry run"),
            (self.parallel != 1, "parallel", "has no parallel instances"),
            (self.input.is_some(), "input", "takes no input"),
            (self.disable_restart, "disable_restart", "always keeps its place"),
        ];
        if let Some((_, argument, problem)) = unfit.iter().find(|(is_asked, ..)| *is_asked) {
            let help = "that option is for programs".to_owned();
            return Err(Error::wrong(argument, format!("`{}` is {what}, which {problem}", signature.owner), help));
        }
        self.plain_request(signature, today)
    }

    pub(crate) fn request(&self, program: &Program, today: Date) -> Result<Request> {
        if !(1..=MAX_PARALLEL).contains(&self.parallel) {
            return Err(Error::wrong("parallel", format!("a run has 1 to {MAX_PARALLEL} parallel instances"), None));
        }
        self.check_input(program)?;
        Ok(Request {
            parallel: self.parallel,
            dry_run: self.dry_run,
            restartable: program.restartable && !self.dry_run && !self.disable_restart,
            restart_disabled: self.disable_restart,
            concurrent: program.is_transform(),
            ..self.plain_request(program.signature(), today)?
        })
    }
}

/// How to go on with an unfinished run.
#[derive(Debug, Clone, Default)]
pub struct RestartOptions {
    /// Takes the run from an owner that is still alive.
    pub force: bool,
    /// Goes on with the definitions that the run last had, not the newest.
    pub keep_definitions: bool,
    /// How to execute it.
    pub execution: Execution,
}

/// Which runs to list. By default, all.
#[derive(Debug, Clone)]
pub struct RunFilter {
    /// Only those of this program, extract, upload, agent or job.
    pub name: Option<String>,
    /// Only those that block a new run.
    pub unfinished: bool,
    /// The most to list.
    pub limit: u32,
}

impl Default for RunFilter {
    fn default() -> Self {
        Self { name: None, unfinished: false, limit: u32::MAX }
    }
}
