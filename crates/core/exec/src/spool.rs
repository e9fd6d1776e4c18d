//! Rows that wait their turn, in memory while they are few and in a temporary file after that.

use std::fs::File;
use std::io::{Read, Seek, Write};

use backshift_db::Row;
use backshift_value::{Value, codec};

use crate::{Error, Result};

const CHUNK_BYTES: usize = 1 << 20;

/// Filled first, then read once.
#[derive(Default)]
pub(crate) struct Spool {
    newest: Vec<u8>,
    file: Option<File>,
    /// The lengths of the chunks in the file.
    chunks: Vec<usize>,
    rows: u64,
}

impl Spool {
    pub fn push(&mut self, row: &[Value]) -> Result<()> {
        codec::write(&Value::Int(row.len() as i64), &mut self.newest);
        row.iter().for_each(|value| codec::write(value, &mut self.newest));
        self.rows += 1;
        if self.newest.len() >= CHUNK_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(tempfile::tempfile().map_err(failed)?),
            };
            file.write_all(&self.newest).map_err(failed)?;
            self.chunks.push(self.newest.len());
            self.newest.clear();
        }
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.rows
    }

    pub fn into_reader(mut self) -> Result<SpoolReader> {
        self.file.iter_mut().try_for_each(File::rewind).map_err(failed)?;
        self.chunks.reverse();
        Ok(SpoolReader { spool: self, chunk: Vec::new(), at: 0 })
    }
}

pub(crate) struct SpoolReader {
    spool: Spool,
    chunk: Vec<u8>,
    at: usize,
}

impl SpoolReader {
    pub fn remaining(&self) -> u64 {
        self.spool.rows
    }

    /// Fills `row` with the next one, if there is one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.spool.rows == 0 {
            return Ok(false);
        }
        if self.at == self.chunk.len() {
            match (self.spool.chunks.pop(), &mut self.spool.file) {
                (Some(length), Some(file)) => {
                    self.chunk.resize(length, 0);
                    file.read_exact(&mut self.chunk).map_err(failed)?;
                }
                _ => self.chunk = std::mem::take(&mut self.spool.newest),
            }
            self.at = 0;
        }
        let mut bytes = &self.chunk[self.at..];
        let mut next = || codec::read(&mut bytes).ok_or_else(|| failed("it is damaged"));
        row.clear();
        for _ in 0..next()?.as_int().unwrap_or_default() {
            row.push(next()?);
        }
        self.at = self.chunk.len() - bytes.len();
        self.spool.rows -= 1;
        Ok(true)
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::fatal(format!("cannot use a temporary file in {}: {error}", std::env::temp_dir().display()))
        .with_hint("make room there, or set TMPDIR to another folder")
}
