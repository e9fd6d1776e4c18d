//! A statement's inputs and outputs, of which a record or an array stands for a whole list.

use std::collections::VecDeque;
use std::rc::Rc;

use backshift_value::Value;

use crate::library::records::{FieldOf, Record, Table};
use crate::{Env, Fault, Result, Val};

/// What one marker is given.
pub enum Input {
    Value(Value),
    Record(Record),
    /// `Record.NAME`.
    Table(Rc<Table>),
}

impl Input {
    pub(super) fn value(&self) -> Result<Value> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            _ => Err(Fault::new("one marker stands for both a record and a value; give the value its own marker")),
        }
    }
}

#[inline]
pub(super) fn is_scalar(argument: &Val) -> bool {
    !matches!(argument, Val::Array(_) | Val::Object(_))
}

pub(super) fn is_empty_array(argument: &Val) -> bool {
    matches!(argument, Val::Array(cells) if cells.items().is_empty())
}

pub(super) fn wrong_inputs(markers: usize, given: usize) -> Fault {
    Fault::new(format!("the statement takes {} but was given {given}", counted(markers, "input")))
        .with_hint("give one value for each of `:1`, `:2` and so on".to_owned())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One input for each marker, and how many arguments they came from. `records` are the markers that take a record.
pub(super) fn inputs(env: &mut Env, given: &[Val], markers: usize, records: &[usize]) -> Result<(Vec<Input>, usize)> {
    let (mut inputs, mut taken) = (Vec::with_capacity(markers), 0);
    while inputs.len() < markers
        && let Some(argument) = given.get(taken)
    {
        match argument {
            Val::Array(cells) => {
                cells.items().iter().try_for_each(|item| add_input(env, item, records, &mut inputs))?
            }
            _ => add_input(env, argument, records, &mut inputs)?,
        }
        taken += 1;
    }
    if inputs.len() == markers { Ok((inputs, taken)) } else { Err(wrong_inputs(markers, inputs.len())) }
}

fn add_input(env: &mut Env, argument: &Val, records: &[usize], inputs: &mut Vec<Input>) -> Result<()> {
    match (records.contains(&inputs.len()), argument.downcast::<Record>(), argument) {
        (true, Some(record), _) => inputs.push(Input::Record(record.clone())),
        (true, None, Val::Definition(_)) => inputs.push(Input::Table(Table::named(env, argument)?)),
        (true, None, _) => {
            let hint = "give a Record object, `Record.NAME` or `@(\"Record.\" | &name)`".to_owned();
            let words = format!("is not a record, which `:{}` must be here", inputs.len() + 1);
            return Err(Fault::about(argument, words).with_hint(hint));
        }
        (false, Some(record), _) => {
            for place in record.table.places() {
                inputs.push(Input::Value(record.get(env, place)?));
            }
        }
        (false, None, _) => inputs.push(Input::Value(match argument.downcast::<FieldOf>() {
            Some(field) => field.record.get(env, field.place)?,
            None => argument.to_stored(env.conventions())?,
        })),
    }
    Ok(())
}

/// Gives a row to the outputs, or empties them. An array takes the columns that the others leave.
pub(super) fn deliver(env: &mut Env, row: Option<&[Value]>, columns: usize, outputs: &mut [Val]) -> Result<()> {
    let width = |output: &Val| match output {
        Val::Array(_) => 0,
        _ => output.downcast::<Record>().map_or(1, |record| record.table.places().len()),
    };
    let columns = row.map_or(columns, <[Value]>::len);
    let fixed: usize = outputs.iter().map(width).sum();
    let last_array = outputs.iter().rposition(|output| matches!(output, Val::Array(_)));
    if fixed > columns || (fixed < columns && last_array.is_none()) {
        let (columns, outputs) = (counted(columns, "column"), counted(fixed, "output"));
        let hint = "after one input for each marker, give one variable for each column".to_owned();
        return Err(Fault::new(format!("the statement returns {columns} but was given {outputs}")).with_hint(hint));
    }
    let (conventions, mut at) = (env.conventions(), 0);
    for (index, output) in outputs.iter_mut().enumerate() {
        let width = if last_array == Some(index) { columns - fixed } else { width(output) };
        let values = row.map(|row| &row[at..at + width]);
        let first =
            || values.and_then(<[Value]>::first).map_or(Val::Null, |value| Val::from_stored(value, conventions));
        at += width;
        match (&*output, output.downcast::<Record>(), output.downcast::<FieldOf>()) {
            (Val::Array(cells), ..) if width == 0 && last_array != Some(index) && !cells.items().is_empty() => {
                return Err(Fault::new("only one array can receive a row; give variables for the other columns"));
            }
            (Val::Array(cells), ..) => {
                let items = values.unwrap_or_default().iter().map(|value| Val::from_stored(value, conventions));
                let items = items.map(|item| cells.suit(item)).collect::<Result<VecDeque<_>>>()?;
                *cells.edit(env.heap()) = items;
            }
            (_, Some(record), _) => record.load(env, values)?,
            (_, _, Some(field)) => field.record.assign(env, field.place, &first())?,
            (Val::Object(_) | Val::Instance(_), ..) => return Err(Fault::about(output, "cannot receive a column")),
            _ => output.set(first()),
        }
    }
    Ok(())
}
