//! A place in a query's rows, which a savepoint can go back to.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use backshift_value::Value;

use crate::Result;
use crate::host::Rows;

/// A clone stays where it is, and keeps only the rows that the original reads from then on.
#[derive(Clone)]
pub struct Cursor {
    source: Rc<RefCell<Box<dyn Rows>>>,
    last_read: Rc<Link>,
}

#[derive(Default)]
struct Link {
    row: Vec<Value>,
    next: OnceCell<Option<Rc<Link>>>,
}

impl Cursor {
    pub fn new(source: Box<dyn Rows>) -> Self {
        Self { source: Rc::new(source.into()), last_read: Rc::default() }
    }

    /// The cursor one row on, if there is another.
    pub fn advanced(&self) -> Result<Option<Self>> {
        if self.last_read.next.get().is_none() {
            let mut row = Vec::with_capacity(self.last_read.row.len());
            let found = self.source.borrow_mut().read(&mut row)?;
            self.last_read.next.get_or_init(|| found.then(|| Rc::new(Link { row, next: OnceCell::new() })));
        }
        let next = self.last_read.next.get().cloned().flatten();
        Ok(next.map(|last_read| Self { source: self.source.clone(), last_read }))
    }

    pub fn row(&self) -> &[Value] {
        &self.last_read.row
    }
}

/// A long chain must not be freed by recursion.
impl Drop for Link {
    fn drop(&mut self) {
        let mut next = self.next.take().flatten();
        while let Some(mut link) = next.and_then(Rc::into_inner) {
            next = link.next.take().flatten();
        }
    }
}
