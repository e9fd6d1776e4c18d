//! The values of a run's fields.

use std::collections::BTreeMap;

use backshift_sql::meta::{Binding, Slot};
use backshift_value::Value;

use crate::{Code, Error, Result};

#[derive(Debug, Clone, Default)]
pub(crate) struct State {
    values: Vec<Value>,
    /// Which slots were set since a batch last asked.
    written: Vec<bool>,
    /// What `%Bind(…, STATIC)` keeps, by statement and field.
    pub frozen: BTreeMap<String, Value>,
}

impl State {
    /// Gives the slots that the code has gained their initial values.
    pub fn grow(&mut self, code: &Code) {
        self.values.extend(code.slots[self.values.len()..].iter().map(|slot| slot.field.initial()));
        self.written.resize(self.values.len(), false);
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Value {
        &self.values[slot]
    }

    /// The value must already fit.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.values[slot] = value;
        self.written[slot] = true;
    }

    /// Most values are integers that replace integers, which takes no more than this.
    #[inline]
    pub fn set_int(&mut self, slot: Slot, whole: i64) {
        match &mut self.values[slot] {
            Value::Int(old) => *old = whole,
            other => *other = Value::Int(whole),
        }
        self.written[slot] = true;
    }

    /// For a batch inside a batch, which uses the marks itself and must hand them back.
    pub fn written_slots(&self) -> Vec<bool> {
        self.written.clone()
    }

    pub fn mark_written(&mut self, slots: &[bool]) {
        self.written.iter_mut().zip(slots).for_each(|(mark, written)| *mark |= written);
    }

    pub fn take_written(&mut self, slot: Slot) -> bool {
        std::mem::take(&mut self.written[slot])
    }
}

/// The value as the field would hold it.
#[inline]
pub(crate) fn fitted(binding: &Binding, value: Value) -> Result<Value> {
    let field = &binding.field;
    field.fit(value).map_err(|error| {
        let error = Error::from(backshift_db::Error::from(error).about(&field.name));
        if field.sensitive { error.without_values() } else { error }
    })
}
