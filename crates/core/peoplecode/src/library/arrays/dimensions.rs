//! Keeping the elements of an array at one dimension, and bounding walks through inner arrays.

use std::collections::VecDeque;

use crate::heap::Cells;
use crate::{Env, Fault, Result, Val};

const MAX_DIMENSIONS: usize = 15;

/// 0 for what is not an array.
#[inline]
pub fn of(value: &Val) -> usize {
    below(value, MAX_DIMENSIONS)
}

/// Missing for an array that has neither a declared type nor an element to go by.
#[inline]
pub fn of_elements(cells: &Cells) -> Option<usize> {
    elements_below(cells, MAX_DIMENSIONS)
}

#[inline]
fn below(value: &Val, limit: usize) -> usize {
    match value {
        Val::Array(cells) if limit > 0 => 1 + elements_below(cells, limit - 1).unwrap_or(0),
        _ => 0,
    }
}

fn elements_below(cells: &Cells, limit: usize) -> Option<usize> {
    let declared = cells.element().map(|element| usize::from(element.dimensions));
    declared.max(cells.items().front().map(|first| below(first, limit)))
}

/// An array can hold itself, or hold another many times over, so that a walk through it would never end.
#[derive(Default)]
pub struct Walk {
    depth: usize,
    visited: usize,
}

impl Walk {
    pub fn through(
        &mut self,
        env: &mut Env,
        cells: &Cells,
        mut visit: impl FnMut(&mut Self, &mut Env, &Val) -> Result<()>,
    ) -> Result<()> {
        if self.depth >= MAX_DIMENSIONS {
            return Err(Fault::new(format!("the array holds itself, or has more than {MAX_DIMENSIONS} dimensions")));
        }
        let items = cells.items();
        self.visited += items.len();
        Cells::admit(self.visited)?;
        env.heap().charge(items.len() * size_of::<Val>());
        self.depth += 1;
        items.iter().try_for_each(|item| visit(self, env, item))?;
        self.depth -= 1;
        Ok(())
    }
}

/// The values as elements of the wanted dimension. With none wanted, the first value decides.
pub fn conform(env: &mut Env, values: &[Val], wanted: Option<usize>) -> Result<VecDeque<Val>> {
    let wanted = wanted.or(values.first().map(of)).unwrap_or(0);
    let (mut items, mut walk) = (VecDeque::with_capacity(values.len()), Walk::default());
    values.iter().try_for_each(|value| add(&mut walk, env, value, wanted, &mut items))?;
    Ok(items)
}

fn add(walk: &mut Walk, env: &mut Env, value: &Val, wanted: usize, items: &mut VecDeque<Val>) -> Result<()> {
    let missing = match value {
        Val::Array(cells) if of(value) > wanted => {
            return walk.through(env, cells, |walk, env, item| add(walk, env, item, wanted, items));
        }
        Val::Null => 0,
        Val::Array(cells) if of_elements(cells).is_none() => 0,
        _ => wanted - of(value),
    };
    items.push_back((0..missing).fold(value.clone(), |inner, _| env.array([inner])));
    Ok(())
}
