//! Looking into an array, and copying it.

use std::collections::VecDeque;

use super::dimensions::Walk;
use super::typed;
use crate::heap::Cells;
use crate::library::text::{count, index};
use crate::operators::equal;
use crate::{Env, Fault, Result, Str, Val};

/// As `=`, except that values that cannot be compared are simply different.
#[inline]
pub fn matches(item: &Val, wanted: &Val) -> bool {
    match (item, wanted) {
        (Val::Int(item), Val::Int(wanted)) => item == wanted,
        (Val::Text(item), Val::Text(wanted)) => item == wanted,
        _ => equal(item, wanted).unwrap_or(false),
    }
}

pub fn get(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let items = arguments[0].array()?.items();
    let item = items.get(index(&arguments[1])?).cloned();
    item.ok_or_else(|| Fault::about(&arguments[1], format!("is past the end of an array of length {}", items.len())))
}

pub fn find(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (items, wanted) = (arguments[0].array()?.items(), &arguments[1]);
    let found = items.iter().position(|item| match item {
        Val::Array(inner) if !matches!(wanted, Val::Array(_)) => {
            inner.items().front().is_some_and(|first| matches(first, wanted))
        }
        _ => matches(item, wanted),
    });
    env.heap().charge(found.unwrap_or(items.len()) * size_of::<Val>());
    Ok(found.map_or(0, |index| index + 1).into())
}

pub fn next(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let position = arguments[1].integer()?.saturating_add(1);
    arguments[1].set(Val::Int(position));
    env.outputs_from = 1;
    Ok((1..=arguments[0].array()?.items().len() as i64).contains(&position).into())
}

pub fn subarray(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    let start = index(&arguments[1])?.min(cells.items().len());
    let length = arguments.get(2).map_or(Ok(usize::MAX), count)?;
    let items = cells.items().range(start..).take(length).cloned().collect();
    typed(env, items, cells.element())
}

pub fn clone(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    copy(&mut Walk::default(), env, arguments[0].array()?)
}

fn copy(walk: &mut Walk, env: &mut Env, cells: &Cells) -> Result<Val> {
    let mut items = VecDeque::with_capacity(cells.items().len());
    walk.through(env, cells, |walk, env, item| {
        items.push_back(if let Val::Array(inner) = item { copy(walk, env, inner)? } else { item.clone() });
        Ok(())
    })?;
    typed(env, items, cells.element())
}

struct Joiner {
    separator: Str,
    open: Str,
    close: Str,
}

impl Joiner {
    fn write(&self, walk: &mut Walk, env: &mut Env, cells: &Cells, out: &mut Str) -> Result<()> {
        out.append(&self.open)?;
        let mut is_first = true;
        walk.through(env, cells, |walk, env, item| {
            if !std::mem::take(&mut is_first) {
                out.append(&self.separator)?;
            }
            if let Val::Array(inner) = item { self.write(walk, env, inner, out) } else { item.write_to(out) }
        })?;
        out.append(&self.close)
    }
}

pub fn join(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let mark = |place: usize, default: &str| {
        arguments.get(place).map_or_else(|| Ok(default.into()), |mark| mark.text().map(|mark| mark.into_owned()))
    };
    let joiner = Joiner { separator: mark(1, ",")?, open: mark(2, "(")?, close: mark(3, ")")? };
    let mut out = Str::default();
    joiner.write(&mut Walk::default(), env, arguments[0].array()?, &mut out)?;
    env.heap().charge(out.len());
    Ok(out.into())
}
