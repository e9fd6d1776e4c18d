//! A compact binary form of values, for spooled rows and stored keys.
//!
//! Checkpoints hold these bytes, so the tags and layouts must stay readable by later releases.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};

use crate::{Decimal, Value};

/// The commonest tag, which is handled in line.
const INT: u8 = 2;
const EPOCH: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);

/// Microseconds since the year 2000, which is also PostgreSQL's binary form.
pub fn to_micros(moment: DateTime) -> i64 {
    moment.duration_since(EPOCH).as_micros() as i64
}

pub fn from_micros(micros: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok()
}

pub fn time_to_micros(time: Time) -> i64 {
    to_micros(EPOCH.date().to_datetime(time))
}

#[inline]
pub fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Int(whole) => {
            out.push(INT);
            write_number(*whole, out);
        }
        other => write_any(other, out),
    }
}

fn write_any(value: &Value, out: &mut Vec<u8>) {
    let mut tagged = |tag, number: i64| {
        out.push(tag);
        write_number(number, out);
    };
    match value {
        Value::Null => tagged(0, 0),
        Value::Bool(flag) => tagged(1, (*flag).into()),
        Value::Int(whole) => tagged(INT, *whole),
        Value::Number(number) => {
            let (coefficient, scale) = number.parts();
            tagged(3, scale.into());
            write_number(coefficient as i64, out);
            write_number(((coefficient - i128::from(coefficient as i64)) >> 64) as i64, out);
        }
        Value::Text(text) => {
            tagged(4, text.len() as i64);
            out.extend_from_slice(text.as_bytes());
        }
        Value::Date(day) => tagged(5, to_micros(day.to_datetime(Time::midnight()))),
        Value::Time(time) => tagged(6, time_to_micros(*time)),
        Value::DateTime(moment) => tagged(7, to_micros(*moment)),
        Value::Bytes(bytes) => {
            tagged(8, bytes.len() as i64);
            out.extend_from_slice(bytes);
        }
        Value::List(values) => {
            tagged(9, values.len() as i64);
            values.iter().for_each(|value| write(value, out));
        }
    }
}

/// Takes one value off the front of `bytes`, or nothing if they are damaged or at their end.
#[inline]
pub fn read(bytes: &mut &[u8]) -> Option<Value> {
    let tag = *bytes.split_off_first()?;
    let number = read_number(bytes)?;
    if tag == INT { Some(Value::Int(number)) } else { read_rest(tag, number, bytes) }
}

fn read_rest(tag: u8, number: i64, bytes: &mut &[u8]) -> Option<Value> {
    Some(match tag {
        0 => Value::Null,
        1 => Value::Bool(number != 0),
        3 => {
            let (low, high) = (read_number(bytes)?, read_number(bytes)?);
            let coefficient = (i128::from(high) << 64).checked_add(low.into())?;
            Decimal::new(coefficient, i16::try_from(number).ok()?.into()).into()
        }
        4 => str::from_utf8(bytes.split_off(..usize::try_from(number).ok()?)?).ok()?.into(),
        5 => from_micros(number)?.date().into(),
        6 => from_micros(number)?.time().into(),
        7 => from_micros(number)?.into(),
        8 => Value::Bytes(bytes.split_off(..usize::try_from(number).ok()?)?.into()),
        9 => Value::List((0..number).map(|_| read(bytes)).collect::<Option<_>>()?),
        _ => return None,
    })
}

/// Zigzag, then seven bits to a byte.
#[inline]
fn write_number(number: i64, out: &mut Vec<u8>) {
    let mut rest = ((number << 1) ^ (number >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

#[inline]
fn read_number(bytes: &mut &[u8]) -> Option<i64> {
    let mut zigzag = 0_u64;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn values_round_trip(whole: i64, wide in -(10_i128.pow(33))..10_i128.pow(33), text: String, micros: i32) {
            let moment = from_micros(i64::from(micros) * 1_000_003).unwrap();
            let row = Value::from(vec![
                Value::Null, true.into(), whole.into(), Decimal::new(wide, 4).into(), text.into(),
                moment.date().into(), moment.time().into(), moment.into(), vec![0_u8, 255].into(),
            ]);
            let mut bytes = Vec::new();
            write(&row, &mut bytes);
            assert_eq!(read(&mut bytes.as_slice()), Some(row));
        }

        #[test]
        fn a_cut_value_is_refused(text in ".+", cut in 1..3_usize) {
            let mut bytes = Vec::new();
            write(&text.into(), &mut bytes);
            assert_eq!(read(&mut &bytes[..bytes.len() - cut]), None);
        }
    }
}
