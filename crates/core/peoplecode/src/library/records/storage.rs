//! Reading and writing a record's row.

use backshift_value::Value;

use super::record::Record;
use crate::builtin::Progress;
use crate::host::{Reply, Wants};
use crate::library::sql::{Bound, Input, Outcome, Patience, Statement, unexpected_reply};
use crate::{Env, Fault, Result, Val};

/// For record meta-SQL whose markers are all records.
fn bind(env: &mut Env, text: &str, records: &[Val]) -> Result<Bound> {
    let inputs = records.iter().map(|record| Ok(Input::Record(Record::of(record)?.clone())));
    Statement::of(env, &text.into())?.bind_inputs(env, &inputs.collect::<Result<Vec<_>>>()?)
}

fn write(env: &mut Env, text: &str, records: &[Val]) -> Result<Progress> {
    let patience = if env.result_is_used { Patience::All } else { Patience::Nothing };
    bind(env, text, records)?.write(env, patience, |_, _, outcome| Progress::done(has_worked(outcome)))
}

fn has_worked(outcome: Outcome) -> bool {
    !matches!(outcome, Outcome::Changed(0) | Outcome::Duplicate)
}

pub fn insert(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    write(env, "%Insert(:1)", arguments)
}

pub fn delete(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    write(env, "%Delete(:1)", arguments)
}

pub fn update(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    if arguments.len() > 1 {
        return write(env, "%Update(:1, :2)", arguments);
    }
    let patience = if env.result_is_used { Patience::All } else { Patience::Nothing };
    update_then(env, arguments, patience, |_, _, outcome| Progress::done(has_worked(outcome)))
}

pub fn save(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let result_is_used = env.result_is_used;
    let patience = if result_is_used { Patience::All } else { Patience::Count };
    update_then(env, arguments, patience, move |env, arguments, outcome| {
        if outcome != Outcome::Changed(0) {
            return Progress::done(has_worked(outcome));
        }
        if result_is_used {
            return insert(env, arguments);
        }
        // Unlike `Insert`, it must not pass over a duplicate in silence: the row would not be saved.
        let insert = bind(env, "%Insert(:1)", arguments)?;
        Progress::need(insert.request(Wants::Nothing), |_, _, _| Progress::done(true))
    })
}

/// With nothing to write it only looks for the row, so that no trigger fires.
fn update_then(
    env: &mut Env,
    arguments: &[Val],
    patience: Patience,
    then: impl FnOnce(&mut Env, &mut [Val], Outcome) -> Result<Progress> + 'static,
) -> Result<Progress> {
    if Record::of(&arguments[0])?.changes().next().is_some() {
        return bind(env, "%Update(:1)", arguments)?.write(env, patience, then);
    }
    let lookup = bind(env, "SELECT 1 FROM %Table(:1) WHERE %KeyEqual(:1)", arguments)?;
    Progress::need(lookup.request(Wants::FirstRow), |env, arguments, reply| {
        then(env, arguments, Outcome::Changed(matches!(reply, Reply::Row(Some(_), _)).into()))
    })
}

pub fn select_by_key(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    Progress::need(bind(env, "%SelectByKey(:1)", arguments)?.request(Wants::FirstRow), take_row)
}

pub fn select_effective(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let date = arguments[1].date()?.ok_or_else(|| Fault::new("the effective date is empty"))?;
    let inputs = [Input::Record(Record::of(&arguments[0])?.clone()), Input::Value(Value::Date(date))];
    let bound = Statement::of(env, &"%SelectByKeyEffDt(:1, :2)".into())?.bind_inputs(env, &inputs)?;
    Progress::need(bound.request(Wants::FirstRow), take_row)
}

fn take_row(env: &mut Env, arguments: &mut [Val], reply: Reply) -> Result<Progress> {
    let (record, Reply::Row(row, _)) = (Record::of(&arguments[0])?, reply) else { return Err(unexpected_reply()) };
    if let Some(row) = row {
        record.load(env, Some(&row))?;
        return Progress::done(true);
    }
    let known = record.table.keys()?.iter().filter(|key| record.was_read() || record.is_set(**key));
    let keys = known.map(|key| Ok((*key, record.get(env, *key)?))).collect::<Result<Vec<_>>>()?;
    record.load(env, None)?;
    keys.into_iter().try_for_each(|(key, value)| record.put(env, key, value))?;
    Progress::done(false)
}
