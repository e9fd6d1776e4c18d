//! What the scripts of one run share.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::rc::Rc;

use backshift_definitions::Name;
use foldhash::HashMap;

use crate::heap::{self, Heap};
use crate::query::Query;
use crate::{Image, Result, Str, Val, library};

/// Scripts that build a new statement for each row must not fill the memory with them.
const MAX_CACHED_QUERIES: usize = 1024;

#[derive(Default)]
pub struct Session {
    /// By their place in the image. They come before the heap, which frees what they leave.
    pub(crate) globals: Vec<Val>,
    /// What a checkpoint has brought back. Code that a dynamic call links later may be the first to declare one.
    pub(crate) unclaimed: BTreeMap<Name, Val>,
    stores: HashMap<TypeId, Box<dyn Any>>,
    pub heap: Heap,
    queries: HashMap<Str, Rc<Query>>,
    queries_made: u64,
    /// How many checkpoints have been saved. A cursor does not outlive one, since a restart could not bring it back.
    pub checkpoints: u64,
    /// The process's memory when it was first looked at.
    pub(crate) memory_at_start: Option<usize>,
    pub has_read_environment: bool,
    /// Set by what a second attempt would do twice, or differently. The host clears it.
    pub has_done_unrepeatable: bool,
}

/// The globals and their objects as they were when a savepoint began.
pub struct Savepoint {
    globals: Vec<Val>,
    heap: heap::Mark,
}

impl Session {
    #[inline(always)]
    pub(crate) fn global(&mut self, image: &Image, index: u32) -> &mut Val {
        crate::machine::grown(&mut self.globals, index, |index| {
            let global = &image.globals[index];
            self.unclaimed.get(&global.name).cloned().unwrap_or_else(|| global.declared.initial())
        })
    }

    /// Something that a part of the library keeps for the whole run. Savepoints and checkpoints leave it alone.
    pub fn store<T: Default + 'static>(&mut self) -> &mut T {
        let store = self.stores.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        store.downcast_mut().unwrap_or_else(|| unreachable!("a store is kept under its own type"))
    }

    /// SQL with plain markers, read once for each text.
    #[inline]
    pub fn query(&mut self, written: &Str) -> Result<Rc<Query>> {
        if let Some(query) = self.queries.get(written) {
            return Ok(query.clone());
        }
        if self.queries.len() >= MAX_CACHED_QUERIES {
            self.queries.clear();
        }
        self.queries_made += 1;
        let query = Rc::new(Query::parse(written, self.queries_made)?);
        self.queries.insert(written.clone(), query.clone());
        Ok(query)
    }

    /// Each starts from its initial value again.
    #[inline]
    pub fn forget_globals(&mut self) {
        self.globals.clear();
    }

    pub fn savepoint(&mut self) -> Savepoint {
        Savepoint { globals: self.globals.clone(), heap: self.heap.mark() }
    }

    pub fn release(&mut self, savepoint: Savepoint) {
        self.heap.release(savepoint.heap, false);
    }

    pub fn undo(&mut self, savepoint: Savepoint) {
        self.heap.release(savepoint.heap, true);
        self.globals = savepoint.globals;
    }

    /// Makes what was written to files durable, so that no committed work lacks its lines.
    pub fn before_commit(&mut self) -> Result<()> {
        library::sync_files(self)
    }
}
