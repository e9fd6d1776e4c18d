//! Changing an array. A change that fails leaves it as it was.

use std::collections::VecDeque;

use super::dimensions::{conform, of_elements};
use super::reading::matches;
use crate::heap::Cells;
use crate::library::text::{count, index};
use crate::types::Type;
use crate::{Env, Fault, Result, Val};

/// The values as this array would hold them, once `removed` of its elements have made room.
fn suited(env: &mut Env, cells: &Cells, values: &[Val], removed: usize) -> Result<VecDeque<Val>> {
    let items = conform(env, values, of_elements(cells))?;
    Cells::admit(cells.items().len() - removed + items.len())?;
    items.into_iter().map(|item| cells.suit(item)).collect()
}

pub fn push(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    match &arguments[1..] {
        [value] if !matches!(value, Val::Array(_)) && of_elements(cells).unwrap_or(0) == 0 => {
            cells.push(env.heap(), value.clone())?;
        }
        values => suited(env, cells, values, 0)?.into_iter().try_for_each(|item| cells.push(env.heap(), item))?,
    }
    Ok(Val::Null)
}

pub fn unshift(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    let added = suited(env, cells, &arguments[1..], 0)?;
    let mut items = cells.edit(env.heap());
    added.into_iter().rev().for_each(|item| items.push_front(item));
    Ok(Val::Null)
}

pub fn set(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    arguments[0].array()?.set(env.heap(), index(&arguments[1])?, arguments[2].clone())?;
    Ok(Val::Null)
}

pub fn replace(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    let length = cells.items().len();
    let start = match arguments[1].integer()? {
        from_end @ ..0 => (length + 1).checked_sub(from_end.unsigned_abs() as usize),
        _ => Some(index(&arguments[1])?).filter(|start| *start <= length),
    };
    let start = start.ok_or_else(|| Fault::about(&arguments[1], format!("is outside an array of length {length}")))?;
    let removed = count(&arguments[2])?.min(length - start);
    let added = suited(env, cells, &arguments[3..], removed)?;
    env.heap().charge(start.min(length - start) * size_of::<Val>());
    let mut items = cells.edit(env.heap());
    // Turning the ring moves only the shorter side, so a change near either end is quick.
    items.rotate_left(start);
    items.drain(..removed);
    let before = start + added.len();
    items.extend(added);
    items.rotate_right(before);
    Ok(Val::Null)
}

pub fn substitute(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    let new = cells.suit(arguments[2].clone())?;
    env.heap().charge(cells.items().len() * size_of::<Val>());
    cells
        .edit(env.heap())
        .iter_mut()
        .filter(|item| matches(item, &arguments[1]))
        .for_each(|item| item.set(new.clone()));
    Ok(Val::Null)
}

pub fn reverse(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    env.heap().charge(cells.items().len() * size_of::<Val>());
    cells.edit(env.heap()).make_contiguous().reverse();
    Ok(arguments[0].clone())
}

pub fn resize(env: &mut Env, array: &Val, length: Val) -> Result<()> {
    let (cells, length) = (array.array()?, count(&length)?);
    Cells::admit(length)?;
    env.heap().charge(length.abs_diff(cells.items().len()) * size_of::<Val>());
    cells.edit(env.heap()).resize(length, cells.element().unwrap_or(Type::ANY).initial());
    Ok(())
}
