//! `format-number()`. It rounds the number's decimal digits, halves away from zero, so 1.005 becomes 1.01.

use super::push_digits;
use crate::error::{Error, Result, quoted};
use crate::xpath::number;

#[derive(Debug, Clone, PartialEq)]
pub(in crate::xslt) struct DecimalFormat {
    pub point: char,
    pub grouping: char,
    pub minus: char,
    pub percent: char,
    pub per_mille: char,
    pub zero: char,
    pub digit: char,
    pub separator: char,
    pub infinity: String,
    pub not_a_number: String,
}

impl Default for DecimalFormat {
    fn default() -> Self {
        Self {
            point: '.',
            grouping: ',',
            minus: '-',
            percent: '%',
            per_mille: '‰',
            zero: '0',
            digit: '#',
            separator: ';',
            infinity: "Infinity".into(),
            not_a_number: "NaN".into(),
        }
    }
}

/// The half of a pattern that is for positive numbers, or the one for negative numbers.
#[derive(Default)]
struct Picture {
    prefix: String,
    suffix: String,
    has_digits: bool,
    whole_zeros: usize,
    /// How many digits follow the last grouping separator.
    group: Option<usize>,
    has_point: bool,
    fraction_zeros: usize,
    fraction_digits: usize,
    scale: Option<f64>,
}

impl DecimalFormat {
    pub fn format(&self, number: f64, pattern: &str) -> Result<String> {
        let mut symbols = pattern.chars();
        let invalid = |fault| {
            let help = format!("write it like #{}##0{}00, with any text before or after", self.grouping, self.point);
            Error::new(format!("the number pattern {} {fault}", quoted(pattern)), help)
        };
        let (positive, negative) =
            (self.picture(&mut symbols).map_err(invalid)?, self.picture(&mut symbols).map_err(invalid)?);
        if symbols.next().is_some() {
            return Err(invalid("has more than two parts"));
        }
        if number.is_nan() {
            return Ok(self.not_a_number.clone());
        }
        let differs =
            negative.has_digits && (&negative.prefix, &negative.suffix) != (&positive.prefix, &positive.suffix);
        let around = if number < 0.0 && differs { &negative } else { &positive };
        let mut out = String::with_capacity(24);
        out.extend((number < 0.0 && !differs).then_some(self.minus));
        out.push_str(&around.prefix);
        match number.abs() * around.scale.unwrap_or(1.0) {
            f64::INFINITY => out.push_str(&self.infinity),
            magnitude => self.push_magnitude(&mut out, magnitude, &positive),
        }
        Ok(out + &around.suffix)
    }

    fn push_magnitude(&self, out: &mut String, magnitude: f64, picture: &Picture) {
        let (digits, point) = rounded(magnitude, picture.fraction_digits);
        let (whole, fraction) = (digits[..point].trim_start_matches('0'), &digits[point..]);
        let fraction = &fraction[..fraction.trim_end_matches('0').len().max(picture.fraction_zeros)];
        let (mut buffer, width) = ([0; 4], picture.whole_zeros.max(usize::from(fraction.is_empty())));
        push_digits(
            out,
            whole,
            width,
            self.zero,
            picture.group.map(|size| (&*self.grouping.encode_utf8(&mut buffer), size)),
        );
        if !fraction.is_empty() || (picture.has_point && picture.fraction_digits == 0) {
            out.push(self.point);
        }
        push_digits(out, fraction, 0, self.zero, None);
    }

    /// Reads up to the pattern separator.
    fn picture(&self, symbols: &mut std::str::Chars) -> Result<Picture, &'static str> {
        let (mut picture, mut in_quotes, mut in_number) = (Picture::default(), false, false);
        while let Some(c) = symbols.next() {
            if !in_quotes && c == self.separator {
                break;
            }
            if !in_quotes && [self.digit, self.zero, self.grouping, self.point].contains(&c) {
                if picture.suffix.is_empty() {
                    in_number = true;
                    self.read_symbol(&mut picture, c)?;
                    continue;
                } else if c == self.digit || c == self.zero {
                    return Err("has text among its digits");
                }
            }
            if c == '\'' && !symbols.as_str().starts_with(c) {
                in_quotes = !in_quotes;
                continue;
            } else if c == '\'' {
                symbols.next();
            } else if !in_quotes && (c == self.percent || c == self.per_mille) {
                picture.scale = Some(if c == self.percent { 100.0 } else { 1000.0 });
            }
            if in_number { &mut picture.suffix } else { &mut picture.prefix }.push(c);
        }
        Ok(picture)
    }

    fn read_symbol(&self, picture: &mut Picture, c: char) -> Result<(), &'static str> {
        let is_digit = c == self.digit || c == self.zero;
        picture.has_digits |= is_digit;
        match (picture.has_point, is_digit) {
            (false, false) if c == self.point => picture.has_point = true,
            (false, false) => picture.group = Some(0),
            (false, true) => {
                picture.whole_zeros += usize::from(c == self.zero || picture.whole_zeros > 0);
                picture.group = picture.group.map(|size| size + 1);
            }
            (true, false) => return Err("has a separator after its decimal separator"),
            (true, true) => {
                picture.fraction_digits += 1;
                if c == self.zero {
                    picture.fraction_zeros = picture.fraction_digits;
                }
            }
        }
        Ok(())
    }
}

/// The digits of `magnitude` with exactly `decimals` after the point, and how many come before it.
fn rounded(magnitude: f64, decimals: usize) -> (String, usize) {
    let printed = number::print(magnitude);
    let (whole, fraction) = printed.split_once('.').unwrap_or((&printed, ""));
    let padded = fraction.bytes().chain(std::iter::repeat(b'0')).take(decimals);
    // The leading zero takes a carry.
    let mut digits: Vec<u8> = std::iter::once(b'0').chain(whole.bytes()).chain(padded).collect();
    if fraction.as_bytes().get(decimals).is_some_and(|&next| next >= b'5') {
        let last = digits.iter().rposition(|&digit| digit != b'9').unwrap_or(0);
        digits[last] += 1;
        digits[last + 1..].fill(b'0');
    }
    (digits.into_iter().map(char::from).collect(), whole.len() + 1)
}
