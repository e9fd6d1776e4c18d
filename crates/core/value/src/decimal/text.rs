//! Decimals from text and to text.

use std::fmt;
use std::str::FromStr;

use super::arithmetic::signed;
use super::digits::{LIMIT, divide, power};
use super::{Decimal, general};
use crate::ValueError;

/// Text with a larger exponent is no number, since printing it would take as many characters.
pub(super) const MAX_EXPONENT: i32 = 999;
/// How many digits a `u64` always holds.
const WORD_DIGITS: usize = 19;

impl FromStr for Decimal {
    type Err = ValueError;

    #[inline]
    fn from_str(text: &str) -> Result<Self, ValueError> {
        parse_plain(text.as_bytes()).or_else(|| general::parse(text)).ok_or_else(|| not_a_number(text))
    }
}

#[cold]
fn not_a_number(text: &str) -> ValueError {
    ValueError::Mistyped { value: crate::Value::from(text).quoted(), expected: "a number" }
}

/// A sign, up to 34 digits and a point.
#[inline]
fn parse_plain(text: &[u8]) -> Option<Decimal> {
    let unsigned = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
    let (mut magnitude, mut places) = (0_u128, None);
    for (index, byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' if magnitude < LIMIT / 10 => magnitude = magnitude * 10 + u128::from(byte - b'0'),
            b'.' if places.is_none() => places = Some(unsigned.len() - index - 1),
            _ => return None,
        }
    }
    let scale = i32::try_from(places.unwrap_or(0)).ok().filter(|scale| *scale <= MAX_EXPONENT)?;
    let has_digits = unsigned.len() > usize::from(places.is_some());
    has_digits.then(|| Decimal::packed(signed(magnitude, text.starts_with(b"-")), scale))
}

impl fmt::Display for Decimal {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (coefficient, scale) = self.parts();
        let mut buffer = [b'0'; 2 * WORD_DIGITS];
        let digits = spell(coefficient.unsigned_abs(), &mut buffer)?;
        let places = scale.unsigned_abs() as usize;
        if coefficient < 0 {
            f.write_str("-")?;
        }
        if scale <= 0 {
            f.write_str(digits)?;
            return write_zeros(f, if coefficient == 0 { 1 } else { places });
        }
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        f.write_str(if whole.is_empty() { "0" } else { whole })?;
        f.write_str(".")?;
        write_zeros(f, places - fraction.len())?;
        f.write_str(fraction)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Decimal({self})")
    }
}

/// The digits, of which zero has none. The buffer must be full of zeros.
#[inline]
fn spell(magnitude: u128, buffer: &mut [u8; 2 * WORD_DIGITS]) -> Result<&str, fmt::Error> {
    let word = power(WORD_DIGITS as u32);
    let (high, low) = if magnitude < word { (0, magnitude) } else { divide(magnitude, word) };
    let mut start = buffer.len();
    for (mut rest, mut at) in [(low as u64, buffer.len()), (high as u64, WORD_DIGITS)] {
        while rest > 0 {
            at -= 1;
            (buffer[at], rest, start) = (b'0' + (rest % 10) as u8, rest / 10, at);
        }
    }
    str::from_utf8(&buffer[start..]).map_err(|_| fmt::Error)
}

#[inline]
fn write_zeros(f: &mut fmt::Formatter<'_>, count: usize) -> fmt::Result {
    (0..count).try_for_each(|_| f.write_str("0"))
}
