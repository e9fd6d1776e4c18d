//! The built-in functions and classes.

mod arrays;
mod dates;
mod files;
mod json;
mod messages;
mod numbers;
mod records;
mod sql;
mod text;
mod xml;

pub(crate) use arrays::ARRAY;
pub(crate) use files::sync_files;
pub(crate) use sql::has_record_meta_sql;

use crate::builtin::{Builtin, Class};

/// Under the headings that the manual gives them. A name that starts with `%` is read without parentheses.
pub static FUNCTIONS: &[(&str, &[Builtin])] = &[
    ("Text", text::FUNCTIONS),
    ("Numbers", numbers::FUNCTIONS),
    ("Dates and times", dates::FUNCTIONS),
    ("Arrays", arrays::FUNCTIONS),
    ("SQL", sql::FUNCTIONS),
    ("Records and rowsets", records::FUNCTIONS),
    ("Files", files::FUNCTIONS),
    ("Messages", messages::FUNCTIONS),
    ("JSON", json::FUNCTIONS),
    ("XML", xml::FUNCTIONS),
];

pub static CLASSES: &[&Class] = &[
    &arrays::ARRAY,
    &sql::SQL,
    &records::RECORD,
    &records::FIELD,
    &records::ROW,
    &records::ROWSET,
    &files::FILE,
];
