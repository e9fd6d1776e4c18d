//! One text form for values from either database.

use postgres::types::Type;
use rusqlite::types::ValueRef;

const NULL: &str = "NULL";

pub(crate) fn from_sqlite(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => NULL.to_owned(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => without_binary_noise(real),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
        ValueRef::Blob(bytes) => format!("\\x{}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
    }
}

pub(crate) fn from_postgres(text: Option<&str>, column: &Type) -> String {
    let Some(text) = text else { return NULL.to_owned() };
    match *column {
        Type::BOOL => u8::from(text == "t").to_string(),
        Type::NUMERIC if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        Type::FLOAT4 | Type::FLOAT8 => text.parse().map_or_else(|_| text.to_owned(), without_binary_noise),
        _ => text.to_owned(),
    }
}

/// Rounds to the 15 digits that a double always keeps, so that SQLite's 0.1 + 0.2 equals PostgreSQL's.
fn without_binary_noise(real: f64) -> String {
    format!("{real:.14e}").parse().unwrap_or(real).to_string()
}
