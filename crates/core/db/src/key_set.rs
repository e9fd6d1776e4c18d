//! A set of keys that moves to a temporary file when it grows, so memory stays flat.

use std::collections::HashSet;

use rusqlite::Connection;

use crate::{Error, Result};

const MEMORY_BYTES: usize = 8 << 20;
/// What the hash table and the allocator add to each key.
const OVERHEAD_BYTES: usize = 56;

#[derive(Default)]
pub struct KeySet {
    memory: HashSet<Box<[u8]>>,
    bytes: usize,
    overflow: Option<Connection>,
}

impl KeySet {
    /// Whether the key is new.
    pub fn insert(&mut self, key: &[u8]) -> Result<bool> {
        if self.bytes < MEMORY_BYTES {
            self.bytes += key.len() + OVERHEAD_BYTES;
            return Ok(self.memory.insert(key.into()));
        }
        if self.memory.contains(key) {
            return Ok(false);
        }
        let overflow = match &self.overflow {
            Some(overflow) => overflow,
            None => self.overflow.insert(open_overflow().map_err(failed)?),
        };
        let added = overflow
            .prepare_cached("INSERT OR IGNORE INTO keys VALUES (?)")
            .and_then(|mut insert| insert.execute([key]));
        Ok(added.map_err(failed)? == 1)
    }

    pub fn contains(&self, key: &[u8]) -> Result<bool> {
        match &self.overflow {
            Some(overflow) if !self.memory.contains(key) => {
                let found =
                    overflow.prepare_cached("SELECT 1 FROM keys WHERE key = ?").and_then(|mut find| find.exists([key]));
                found.map_err(failed)
            }
            _ => Ok(self.memory.contains(key)),
        }
    }
}

/// An empty path gives a private file that SQLite deletes by itself.
fn open_overflow() -> rusqlite::Result<Connection> {
    let connection = Connection::open("")?;
    connection.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -4000;
         CREATE TABLE keys (key BLOB PRIMARY KEY) WITHOUT ROWID; BEGIN",
    )?;
    Ok(connection)
}

fn failed(error: rusqlite::Error) -> Error {
    Error::system(format!("cannot keep the loop's keys in a temporary file: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_on_both_sides_of_the_memory_limit() {
        let key = |number: u32| number.to_be_bytes().repeat(256);
        let mut set = KeySet::default();
        assert!((0..20_000).all(|number| set.insert(&key(number)).unwrap()));
        assert!(set.overflow.is_some());
        for number in [0, 19_999] {
            assert!(set.contains(&key(number)).unwrap() && !set.insert(&key(number)).unwrap());
        }
        assert!(!set.contains(&key(20_000)).unwrap());
    }
}
