//! Noticing that a script should stop, or that it takes too much memory.

use crate::{Env, Fault, Result};

pub(super) const MAX_CALL_DEPTH: usize = 10_000;
const MAX_MEMORY_GROWTH: usize = 1 << 30;
/// Jumps and calls between two looks, which come sooner when much is allocated.
const FUEL: i64 = 200_000;
/// Shorter text is paid for by the jumps around it.
const LONG_TEXT: usize = 256;

#[inline(always)]
pub(super) fn spend(env: &mut Env) -> Result<()> {
    env.session.heap.fuel -= 1;
    if env.session.heap.fuel < 0 { look(env) } else { Ok(()) }
}

#[inline(always)]
pub(super) fn note_text(env: &mut Env, bytes: usize) -> Result<()> {
    if bytes < LONG_TEXT {
        return Ok(());
    }
    env.heap().charge(bytes);
    spend(env)
}

#[cold]
pub(super) fn too_deep() -> Fault {
    let fault = Fault::new(format!("functions call each other more than {MAX_CALL_DEPTH} levels deep"));
    fault.with_hint("give the recursion an end".to_owned()).fatal()
}

#[cold]
fn look(env: &mut Env) -> Result<()> {
    env.session.heap.fuel = FUEL;
    if env.host.is_interrupted() {
        return Err(Fault::new("interrupted").fatal());
    }
    let Some(used) = memory_stats::memory_stats().map(|stats| stats.physical_mem) else { return Ok(()) };
    if used <= *env.session.memory_at_start.get_or_insert(used) + MAX_MEMORY_GROWTH {
        return Ok(());
    }
    let fault =
        Fault::new(format!("the scripts have taken more than the limit of {} GB of memory", MAX_MEMORY_GROWTH >> 30));
    Err(fault.with_hint("look for a loop that never ends; keep many rows in a temporary table".to_owned()).fatal())
}
