//! The databases' ways of writing names and constants.

use std::fmt;

use backshift_value::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// The query in the order of the result columns at these positions, from 0.
    pub fn ordered_by(self, query: &str, columns: &[usize]) -> String {
        let positions: Vec<_> = columns.iter().map(|column| (column + 1).to_string()).collect();
        format!("SELECT * FROM ({query}\n) AS backshift_ordered ORDER BY {}", positions.join(", "))
    }

    /// The query cut to its first rows. Missing where the reader can simply stop asking for more.
    pub fn first_rows(self, query: &str, limit: usize) -> Option<String> {
        (self == Self::Postgres).then(|| format!("SELECT * FROM ({query}\n) AS backshift_first LIMIT {limit}"))
    }

    /// The fastest way to empty a table that only one run uses. It is part of the transaction.
    pub fn empty_own_table(self, quoted_name: &str) -> String {
        match self {
            Self::Sqlite => format!("DELETE FROM {quoted_name}"),
            Self::Postgres => format!("TRUNCATE {quoted_name}"),
        }
    }

    /// How a new table or column is spelled, so that SQL finds it without quotes.
    pub fn fold(self, name: &str) -> String {
        match self {
            Self::Sqlite => name.to_owned(),
            Self::Postgres => name.to_ascii_lowercase(),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
        })
    }
}

pub fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// A constant, for the places that take no parameter. PostgreSQL sessions use standard strings.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Null => "NULL".into(),
        Value::Bool(_) | Value::Int(_) | Value::Number(_) => value.to_string(),
        _ => format!("'{}'", value.to_string().replace('\'', "''")),
    }
}
