//! What in a request a refusal is about, so that no interface has to read that from its words.

use backshift_value::FieldType;

use crate::{Field, Name};

/// An argument is named as the HTTP API names it. An entry is a parameter, a criterion, an attribute or a field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// This argument is wrong.
    Argument(&'static str),
    /// This argument names nothing that exists.
    Unknown(&'static str),
    /// The entry is unknown, or its value is wrong.
    Entry(Name),
    /// The entry is needed, and not given.
    MissingEntry(Name, FieldType),
    /// No row has the key.
    NoRow,
    /// It is for someone else.
    Permission,
    /// The state of the work forbids it.
    State,
}

impl Cause {
    pub fn entry(name: &str) -> Self {
        Self::Entry(name.into())
    }

    pub fn missing(field: &Field) -> Self {
        Self::MissingEntry(field.name.clone(), field.field_type)
    }
}
