//! What keeps an evaluation within its stack, its memory and its caller's patience.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Rc;

use crate::error::{Error, ErrorKind, Result};

/// How much work passes between two questions to the caller. A unit is about one node visited.
const WORK_PER_POLL: usize = 8192;

/// Runs `work` on a new piece of stack if this one is nearly used up.
#[inline]
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, work)
}

pub(crate) struct Budget<'a> {
    limit: usize,
    /// Made on first use, so that a simple expression allocates nothing.
    used: OnceCell<Rc<Cell<usize>>>,
    work_left: Cell<usize>,
    interrupted: &'a dyn Fn() -> bool,
}

/// Bytes that count against a budget until this is dropped.
pub(crate) struct Charge {
    used: Rc<Cell<usize>>,
    bytes: usize,
}

/// A value with the charge for its memory.
pub(crate) struct Held<T> {
    value: T,
    _charge: Charge,
}

impl<'a> Budget<'a> {
    pub fn new(limit: usize, interrupted: &'a dyn Fn() -> bool) -> Self {
        Self { limit, used: OnceCell::new(), work_left: Cell::new(0), interrupted }
    }

    #[inline]
    pub fn work(&self, units: usize) -> Result<()> {
        let Some(left) = self.work_left.get().checked_sub(units) else { return self.poll() };
        self.work_left.set(left);
        Ok(())
    }

    #[cold]
    fn poll(&self) -> Result<()> {
        if (self.interrupted)() {
            return Err(Error::of_kind(ErrorKind::Interrupted, "the transform was interrupted", "run it again"));
        }
        self.work_left.set(WORK_PER_POLL);
        Ok(())
    }

    /// Fails unless `bytes` more would fit.
    #[inline]
    pub fn afford(&self, bytes: usize) -> Result<()> {
        let fits = self.used.get().map_or(0, |used| used.get()).saturating_add(bytes) <= self.limit;
        if fits { Ok(()) } else { Err(self.exhausted()) }
    }

    #[cold]
    fn exhausted(&self) -> Error {
        let message = format!("the result and the values in use need more than {} MiB", self.limit >> 20);
        Error::limit(message, "look for a recursion or a loop that keeps adding, or split the input")
    }

    pub fn charge(&self, bytes: usize) -> Result<Charge> {
        let mut charge = Charge { used: self.used.get_or_init(Rc::default).clone(), bytes: 0 };
        self.raise(&mut charge, bytes).map(|()| charge)
    }

    #[inline]
    pub fn raise(&self, charge: &mut Charge, bytes: usize) -> Result<()> {
        self.afford(bytes)?;
        charge.used.set(charge.used.get() + bytes);
        charge.bytes += bytes;
        self.work(bytes / 32)
    }

    pub fn hold<T>(&self, value: T, bytes: usize) -> Result<Rc<Held<T>>> {
        Ok(self.charge(bytes)?.holding(value))
    }
}

impl Charge {
    pub fn holding<T>(self, value: T) -> Rc<Held<T>> {
        Rc::new(Held { value, _charge: self })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.used.set(self.used.get() - self.bytes);
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
