//! Sorting an array.

use std::cmp::Ordering;

use crate::operators::order;
use crate::types::Scalar;
use crate::{Env, Fault, Result, Val};

pub fn sort(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let cells = arguments[0].array()?;
    let descending = arguments.get(1).map_or(Ok(false), is_descending)?;
    let directed = |left: &Val, right: &Val| if descending { compare(right, left) } else { compare(left, right) };
    env.heap().charge(cells.items().len() * size_of::<Val>());
    let whole = |item: &Val| if let Val::Int(whole) = item { Some(*whole) } else { None };
    let wholes: Option<Vec<_>> = cells.items().iter().map(whole).collect();
    if let Some(mut wholes) = wholes {
        wholes.sort_unstable_by(|left, right| if descending { right.cmp(left) } else { left.cmp(right) });
        cells.edit(env.heap()).iter_mut().zip(wholes).for_each(|(item, whole)| item.set(Val::Int(whole)));
    } else if cells.items().iter().any(|item| matches!(item, Val::Array(_))) {
        let mut keyed: Vec<_> = cells.items().iter().map(|item| (key(item), item.clone())).collect();
        check_comparable(keyed.iter().map(|(key, _)| key))?;
        keyed.sort_by(|(left, _), (right, _)| directed(left, right));
        *cells.edit(env.heap()) = keyed.into_iter().map(|(_, item)| item).collect();
    } else {
        check_comparable(cells.items().iter())?;
        cells.edit(env.heap()).make_contiguous().sort_by(directed);
    }
    Ok(arguments[0].clone())
}

fn is_descending(order: &Val) -> Result<bool> {
    match &**order.text()? {
        "A" | "a" => Ok(false),
        "D" | "d" => Ok(true),
        _ => Err(Fault::about(order, "is not an order").with_hint("write \"A\" or \"D\"".to_owned())),
    }
}

fn key(item: &Val) -> Val {
    if let Val::Array(inner) = item { inner.items().front().cloned().unwrap_or_default() } else { item.clone() }
}

#[inline]
fn compare(left: &Val, right: &Val) -> Ordering {
    match (left, right) {
        (Val::Int(left), Val::Int(right)) => left.cmp(right),
        (Val::Text(left), Val::Text(right)) => str::cmp(left, right),
        (Val::Number(left), Val::Number(right)) => left.partial_cmp(right).unwrap_or(Ordering::Equal),
        _ => order(left, right).unwrap_or(Ordering::Equal),
    }
}

/// Mixed types have no one order: as text "10" is before "9", but the number 9.5 lies between them the other way.
fn check_comparable<'v>(keys: impl Iterator<Item = &'v Val>) -> Result<()> {
    let mut shared = None;
    for key in keys {
        let kind = match key {
            Val::Null => continue,
            Val::Text(_) => Scalar::String,
            Val::Int(_) | Val::Number(_) | Val::Empty(Scalar::Integer) => Scalar::Number,
            Val::Bool(_) => Scalar::Boolean,
            Val::Date(_) | Val::DateTime(_) | Val::Empty(Scalar::DateTime) => Scalar::Date,
            Val::Time(_) => Scalar::Time,
            Val::Empty(scalar) => *scalar,
            _ => return Err(Fault::about(key, "has no place in an order, so the array cannot be sorted")),
        };
        let first = *shared.get_or_insert(kind);
        if first != kind {
            return Err(Fault::new(format!(
                "an array that mixes {} and {} cannot be sorted",
                first.name(),
                kind.name()
            )));
        }
    }
    Ok(())
}
