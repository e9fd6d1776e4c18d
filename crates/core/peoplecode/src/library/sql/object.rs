//! The SQL class: a statement that can be run again, and its rows.

use std::rc::Rc;

use backshift_value::Value;

use super::arguments::{deliver, is_empty_array};
use super::cursor::Cursor;
use super::statement::{Bound, Effect, Statement};
use super::write::{Outcome, Patience};
use crate::builtin::{Builtin, Class, Object, Progress, Property, Reach};
use crate::heap::Tracked;
use crate::host::{Reply, Wants};
use crate::library::records::damaged;
use crate::{Env, Fault, Result, Str, Val};

pub static SQL: Class = Class {
    name: "SQL",
    summary: "A statement that can be run many times, with the rows of its last run.",
    methods: &[
        Builtin::yielding("Open", "sql, [input…]", "", "Takes another, as `CreateSQL` does.", Reach::Sql, open),
        Builtin::yielding(
            "Execute",
            "[input…]",
            "boolean",
            "Runs the statement; False on a duplicate key. Repeating the write that opening ran is an error.",
            Reach::Sql,
            execute,
        ),
        Builtin::new(
            "Fetch",
            "[output…]",
            "boolean",
            "Reads the next row; False at the end. A checkpoint closes the cursor, and `Fetch` is then an error.",
            fetch,
        )
        .reaching(Reach::Sql)
        .with_outputs(),
        Builtin::new("Close", "", "boolean", "Drops the rows that are left. Always True.", |env, arguments| {
            state(&arguments[0])?.edit(env.heap()).phase = Phase::Closed;
            Ok(true.into())
        }),
    ],
    properties: &[
        Property::new(
            "IsOpen",
            "boolean",
            "False after `Close`, the last row, or a cursor's checkpoint.",
            |env, sql| {
                Ok(Val::from(match state(sql)?.read().phase {
                    Phase::Idle => true,
                    Phase::Reading(_, opened) => opened == env.session.checkpoints,
                    Phase::Closed | Phase::Finished | Phase::Interrupted => false,
                }))
            },
        ),
        Property::new(
            "RowsAffected",
            "integer",
            "The rows that the last run changed or returned. An error after a write that was not waited for.",
            |_, sql| Ok(Val::Int(answer(sql)?.1 as i64)),
        ),
        Property::new("Status", "integer", "A `%SQLStatus_` constant, known when `RowsAffected` is.", |_, sql| {
            Ok(answer(sql)?.0.into())
        }),
        Property::new("Value", "string", "The statement's text.", |_, sql| Ok(state(sql)?.read().text().into())),
        Property::new("TraceName", "string", "A label for the script's own use; traces show the SQL.", |_, sql| {
            Ok(state(sql)?.read().trace_name.clone().into())
        })
        .settable(|env, sql, name| {
            state(sql)?.edit(env.heap()).trace_name = name.text()?.into_owned();
            Ok(())
        }),
        switch::<REUSE_CURSOR>("ReuseCursor", "Changes nothing: every statement is prepared once and reused."),
        switch::<BULK_MODE>("BulkMode", "If True, no `Execute` whose result is unused waits, so errors come later."),
        switch::<LEFT_TRIM>("LTrim", "If True, `Fetch` removes leading spaces from text. It starts as False."),
    ],
    child: None,
    restore,
};

const REUSE_CURSOR: usize = 0;
const BULK_MODE: usize = 1;
const LEFT_TRIM: usize = 2;

const fn switch<const WHICH: usize>(name: &'static str, summary: &'static str) -> Property {
    let property = Property::new(name, "boolean", summary, |_, sql| Ok(state(sql)?.read().switches[WHICH].into()));
    property.settable(|env, sql, on| {
        state(sql)?.edit(env.heap()).switches[WHICH] = on.boolean()?;
        Ok(())
    })
}

struct SqlObject(Tracked<State>);

#[derive(Clone, Default)]
struct State {
    statement: Option<Rc<Statement>>,
    phase: Phase,
    status: Status,
    count: u64,
    /// The last write was not waited for.
    is_unanswered: bool,
    /// The inputs of the write that ran on opening, until the first `Execute`.
    opening_write: Option<Str>,
    trace_name: Str,
    switches: [bool; 3],
}

#[derive(Clone, Default)]
enum Phase {
    #[default]
    Closed,
    /// Open, with no rows to fetch.
    Idle,
    /// With the number of checkpoints before it.
    Reading(Cursor, u64),
    Finished,
    /// It was reading at the checkpoint that it has been restored from.
    Interrupted,
}

#[derive(Clone, Copy, Default)]
pub enum Status {
    #[default]
    Ok,
    NotFound,
    Duplicate,
}

impl From<Status> for Val {
    fn from(status: Status) -> Self {
        Self::Int(status as i64)
    }
}

impl State {
    fn text(&self) -> &str {
        self.statement.as_ref().map_or("", |statement| &statement.query.written)
    }

    fn answered(&mut self, phase: Phase, outcome: Outcome) {
        (self.phase, self.is_unanswered) = (phase, outcome == Outcome::Sent);
        (self.status, self.count) = match outcome {
            Outcome::Sent | Outcome::Changed(0) => (Status::NotFound, 0),
            Outcome::Changed(count) => (Status::Ok, count),
            Outcome::Duplicate => (Status::Duplicate, 0),
        };
    }
}

fn state(sql: &Val) -> Result<&Tracked<State>> {
    Ok(&sql.expect::<SqlObject>("an SQL object")?.0)
}

fn answer(sql: &Val) -> Result<(Status, u64)> {
    let state = state(sql)?.read();
    if state.is_unanswered {
        let hint = "use the result of `Execute`, as in `If &sql.Execute(…) Then`".to_owned();
        return Err(Fault::new("the last write was not waited for, so its outcome is not known").with_hint(hint));
    }
    Ok((state.status, state.count))
}

pub fn create(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let state = Tracked::new(env.heap(), State::default());
    let sql = Val::object(SqlObject(state.clone()));
    // Scripts write `CreateSQL("")` for an object that they open later.
    if arguments.len() <= 1 && !arguments.iter().any(Val::has_value) {
        return Progress::done(sql);
    }
    start(env, state, arguments, sql)
}

fn open(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    start(env, state(&arguments[0])?.clone(), &arguments[1..], Val::Null)
}

fn start(env: &mut Env, state: Tracked<State>, arguments: &[Val], result: Val) -> Result<Progress> {
    let (statement, inputs) = (Statement::named(env, &arguments[0])?, &arguments[1..]);
    let waits = statement.query.markers() > 0 && inputs.iter().all(is_empty_array);
    let bound = if waits { None } else { Some(statement.bind(env, inputs)?) };
    let mut fresh = state.edit(env.heap());
    (fresh.statement, fresh.opening_write) = (Some(statement), None);
    fresh.answered(Phase::Idle, Outcome::Changed(0));
    fresh.status = Status::Ok;
    drop(fresh);
    let Some(bound) = bound else { return Progress::done(result) };
    let (inputs, returns) = (bound.arguments.clone(), bound.statement.effect == Effect::Returns);
    Progress::need(bound.request(Wants::Rows), move |env, _, reply| {
        if !take_rows(env, &state, reply)? || returns {
            state.edit(env.heap()).opening_write = Some(spelled(&inputs));
        }
        Progress::done(result)
    })
}

fn spelled(inputs: &[Value]) -> Str {
    format!("{inputs:?}").as_str().into()
}

/// Whether the statement is one that returns rows.
fn take_rows(env: &mut Env, state: &Tracked<State>, reply: Reply) -> Result<bool> {
    let Reply::Rows(rows, count) = reply else { return Err(super::unexpected_reply()) };
    let has_rows = rows.columns() > 0;
    let phase = if has_rows { Phase::Reading(Cursor::new(rows), env.session.checkpoints) } else { Phase::Idle };
    state.edit(env.heap()).answered(phase, Outcome::Changed(count));
    Ok(has_rows)
}

fn closed() -> Fault {
    Fault::new("the SQL object is closed").with_hint("call `Open` first".to_owned())
}

fn execute(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let state = state(&arguments[0])?.clone();
    let statement = state.read().statement.clone().filter(|_| !matches!(state.read().phase, Phase::Closed));
    let bound: Bound = statement.ok_or_else(closed)?.bind(env, &arguments[1..])?;
    if state.read().opening_write.as_ref().is_some_and(|inputs| *inputs == spelled(&bound.arguments)) {
        let hint = "remove this `Execute`, or leave the inputs out when you open the statement".to_owned();
        return Err(Fault::new("this write already ran when it was opened, and would now run twice").with_hint(hint));
    }
    let mut running = state.edit(env.heap());
    (running.opening_write, running.phase) = (None, Phase::Idle);
    let patience = match (env.result_is_used, running.switches[BULK_MODE]) {
        (true, _) => Patience::All,
        (false, true) => Patience::Nothing,
        (false, false) => Patience::Count,
    };
    drop(running);
    if !bound.statement.never_has_rows() {
        return Progress::need(bound.request(Wants::Rows), move |env, _, reply| {
            take_rows(env, &state, reply)?;
            Progress::done(true)
        });
    }
    bound.write(env, patience, move |env, _, outcome| {
        state.edit(env.heap()).answered(Phase::Idle, outcome);
        Progress::done(outcome != Outcome::Duplicate)
    })
}

fn fetch(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (sql, outputs) = arguments.split_at_mut(1);
    let state = state(&sql[0])?;
    let next = match &state.read().phase {
        Phase::Reading(cursor, opened) if *opened == env.session.checkpoints => cursor.advanced()?,
        Phase::Reading(..) | Phase::Interrupted => {
            let hint = "open it again after a commit, or loop with `do_select`, which survives one".to_owned();
            return Err(Fault::new("a checkpoint has closed this cursor before its last row").with_hint(hint));
        }
        Phase::Finished => return Ok(false.into()),
        Phase::Closed => return Err(closed()),
        Phase::Idle => {
            let hint = "give a query its inputs when you open it, or call `Execute` first".to_owned();
            return Err(Fault::new("no query has run, so there is nothing to fetch").with_hint(hint));
        }
    };
    let Some(cursor) = next else {
        let mut state = state.edit(env.heap());
        (state.phase, state.status) = (Phase::Finished, Status::NotFound);
        return Ok(false.into());
    };
    // The row is used up even if it does not fit, so that a loop that catches the error still ends.
    state.edit(env.heap()).phase = Phase::Reading(cursor.clone(), env.session.checkpoints);
    if !outputs.is_empty() {
        let trim =
            |value: &Value| value.as_str().map_or_else(|| value.clone(), |text| text.trim_start_matches(' ').into());
        let trimmed: Option<Vec<_>> = state.read().switches[LEFT_TRIM].then(|| cursor.row().iter().map(trim).collect());
        deliver(env, Some(trimmed.as_deref().unwrap_or(cursor.row())), cursor.row().len(), outputs)?;
        env.outputs_from = 1;
    }
    Ok(true.into())
}

impl Object for SqlObject {
    fn class(&self) -> &'static Class {
        &SQL
    }

    fn save(&self) -> Result<Vec<Val>> {
        let state = self.0.read();
        let phase = match state.phase {
            Phase::Closed => "closed",
            Phase::Idle => "idle",
            Phase::Finished => "finished",
            Phase::Reading(..) | Phase::Interrupted => "reading",
        };
        let count = if state.is_unanswered { Val::Null } else { Val::Int(state.count as i64) };
        let opening_write = state.opening_write.clone().map_or(Val::Null, Val::Text);
        let (text, trace_name) = (state.text().into(), state.trace_name.clone().into());
        let saved = [text, phase.into(), state.status.into(), count, opening_write, trace_name];
        Ok(saved.into_iter().chain(state.switches.map(Val::Bool)).collect())
    }
}

fn restore(env: &mut Env, saved: &[Val]) -> Result<Val> {
    let [Val::Text(text), Val::Text(phase), status, count, opening_write, trace_name, reuse, bulk, trim] = saved else {
        return Err(damaged(&SQL));
    };
    let statuses = [Status::Ok, Status::NotFound, Status::Duplicate];
    let state = State {
        statement: if text.is_empty() { None } else { Some(Statement::of(env, text)?) },
        phase: match &**phase {
            "closed" => Phase::Closed,
            "idle" => Phase::Idle,
            "finished" => Phase::Finished,
            _ => Phase::Interrupted,
        },
        status: *statuses.get(status.integer()? as usize).ok_or_else(|| damaged(&SQL))?,
        count: count.integer()?.unsigned_abs(),
        is_unanswered: matches!(count, Val::Null),
        opening_write: if let Val::Text(inputs) = opening_write { Some(inputs.clone()) } else { None },
        trace_name: trace_name.text()?.into_owned(),
        switches: [reuse.boolean()?, bulk.boolean()?, trim.boolean()?],
    };
    Ok(Val::object(SqlObject(Tracked::new(env.heap(), state))))
}
