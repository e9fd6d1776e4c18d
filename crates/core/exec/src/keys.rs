//! The stored form of a loop's keys: parts of a bounded size, each compressed by itself.
//!
//! A part holds the number of key columns and then the keys. An integer is written as its difference from the one
//! above it, so that keys in order take almost no room.

use backshift_value::{Value, codec};

use crate::spool::Spool;
use crate::{Error, Result};

const PART_BYTES: usize = 512 << 10;

/// Bytes that are equal exactly when the keys are.
#[inline]
pub(crate) fn encode_key<'v>(values: impl Iterator<Item = &'v Value>, out: &mut Vec<u8>) {
    out.clear();
    for value in values {
        match value {
            // A column may gain decimal places between a run and its restart.
            Value::Number(number) => {
                codec::write(&number.to_i64().map_or_else(|| number.normalized().into(), Value::Int), out)
            }
            other => codec::write(other, out),
        }
    }
}

pub(crate) struct KeyWriter {
    parts: Spool,
    part: Vec<u8>,
    above: Vec<i64>,
}

impl KeyWriter {
    pub fn new(width: usize) -> Self {
        let mut writer = Self { parts: Spool::default(), part: Vec::new(), above: vec![0; width] };
        writer.start_part();
        writer
    }

    fn start_part(&mut self) {
        self.part.clear();
        self.above.fill(0);
        codec::write(&Value::Int(self.above.len() as i64), &mut self.part);
    }

    #[inline]
    pub fn push<'v>(&mut self, key: impl Iterator<Item = &'v Value>) -> Result<()> {
        for (value, above) in key.zip(&mut self.above) {
            match value {
                Value::Int(whole) => {
                    codec::write(&Value::Int(whole.wrapping_sub(std::mem::replace(above, *whole))), &mut self.part)
                }
                other => codec::write(other, &mut self.part),
            }
        }
        if self.part.len() >= PART_BYTES { self.end_part() } else { Ok(()) }
    }

    fn end_part(&mut self) -> Result<()> {
        self.parts.push(&[lz4_flex::block::compress_prepend_size(&self.part).into()])?;
        self.start_part();
        Ok(())
    }

    /// One row for each part. There is always one, so that even no keys replace those of an earlier loop.
    pub fn finish(mut self) -> Result<Spool> {
        self.end_part()?;
        Ok(self.parts)
    }
}

pub(crate) fn read_part(stored: &[u8], mut each: impl FnMut(&[Value]) -> Result<()>) -> Result<()> {
    let damaged = || Error::fatal("the loop's stored keys are damaged");
    let part = lz4_flex::block::decompress_size_prepended(stored).map_err(|_| damaged())?;
    let mut bytes = part.as_slice();
    let width =
        codec::read(&mut bytes).and_then(|width| u16::try_from(width.as_int()?).ok()).filter(|width| *width > 0);
    let mut above = vec![0_i64; width.ok_or_else(damaged)?.into()];
    let mut key = Vec::new();
    while !bytes.is_empty() {
        key.clear();
        for above in &mut above {
            key.push(match codec::read(&mut bytes).ok_or_else(damaged)? {
                Value::Int(difference) => {
                    *above = above.wrapping_add(difference);
                    Value::Int(*above)
                }
                other => other,
            });
        }
        each(&key)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_back_in_order_across_parts() {
        let key = |n: i64| vec![Value::Int(if n == 5 { i64::MIN } else { n * 3 }), format!("k{n}").into()];
        let mut writer = KeyWriter::new(2);
        (0..100_000).for_each(|n| writer.push(key(n).iter()).unwrap());
        let mut parts = writer.finish().unwrap().into_reader().unwrap();
        assert!(parts.remaining() > 1);
        let (mut row, mut next) = (Vec::new(), 0);
        while parts.read(&mut row).unwrap() {
            let Value::Bytes(part) = &row[0] else { panic!("{row:?}") };
            let check = |values: &[Value]| {
                assert_eq!(values, key(next));
                next += 1;
                Ok(())
            };
            read_part(part, check).unwrap();
        }
        assert_eq!(next, 100_000);
    }
}
