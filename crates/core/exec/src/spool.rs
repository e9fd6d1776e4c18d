//! Rows that wait their turn, in memory while they are few and in a temporary file after that.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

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

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    rows: u64,
    chunks: usize,
    bytes: usize,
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

    pub fn mark(&self) -> Mark {
        Mark { rows: self.rows, chunks: self.chunks.len(), bytes: self.newest.len() }
    }

    /// Drops the rows pushed since the mark.
    pub fn truncate(&mut self, mark: Mark) -> Result<()> {
        if let Some(file) = self.file.as_mut().filter(|_| self.chunks.len() > mark.chunks) {
            self.chunks.truncate(mark.chunks);
            let start = SeekFrom::Start(self.chunks.iter().sum::<usize>() as u64);
            self.newest.resize(mark.bytes, 0);
            file.seek(start)
                .and_then(|_| file.read_exact(&mut self.newest))
                .and_then(|()| file.seek(start))
                .map_err(failed)?;
        }
        self.newest.truncate(mark.bytes);
        self.rows = mark.rows;
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_after_a_mark_are_dropped_even_from_the_file() {
        let mut spool = Spool::default();
        let fill = |spool: &mut Spool, numbers: std::ops::Range<i64>| {
            numbers.for_each(|n| spool.push(&[n.into(), "x".repeat(1000).into()]).unwrap())
        };
        fill(&mut spool, 0..1500);
        let mark = spool.mark();
        fill(&mut spool, -3000..0);
        spool.truncate(mark).unwrap();
        fill(&mut spool, 1500..4000);
        let (mut reader, mut row) = (spool.into_reader().unwrap(), Row::new());
        let numbers: Vec<_> =
            std::iter::from_fn(|| reader.read(&mut row).unwrap().then(|| row[0].as_int().unwrap())).collect();
        assert_eq!(numbers, Vec::from_iter(0..4000));
    }
}
