//! `NumberToString`.

use backshift_value::Decimal;

use super::{Rescale, to_places};
use crate::{Env, Fault, Result, Val};

const MAX_WIDTH: usize = 1000;

struct Format<'f> {
    flags: &'f str,
    width: usize,
    places: Option<usize>,
    rescale: Rescale,
    thousands: Option<char>,
    point: char,
}

/// Takes the characters at the start that `belongs` accepts.
fn take<'f>(rest: &mut &'f str, belongs: impl Fn(char) -> bool) -> &'f str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    taken
}

fn take_count(rest: &mut &str) -> Option<usize> {
    match take(rest, |c| c.is_ascii_digit()) {
        "" => Some(0),
        digits => digits.parse().ok().filter(|count| *count <= MAX_WIDTH),
    }
}

impl<'f> Format<'f> {
    fn read(written: &'f str) -> Option<Self> {
        let rest = &mut written.strip_prefix('%')?;
        let flags = take(rest, |c| matches!(c, '-' | '+' | '0' | '*' | ' '));
        let width = take_count(rest)?;
        let places = match take(rest, |c| c == '.') {
            "" => None,
            "." => Some(take_count(rest)?),
            _ => return None,
        };
        let rescale: Rescale = match take(rest, |c| matches!(c, 'R' | 'T')) {
            "" | "R" => Decimal::round,
            "T" => Decimal::truncate,
            _ => return None,
        };
        let (thousands, point) = match *rest {
            "" | "f" => (None, '.'),
            "t" | "v" => (Some(','), '.'),
            "w" => (Some('.'), ','),
            _ => return None,
        };
        Some(Self { flags, width, places, rescale, thousands, point })
    }

    fn digits(&self, plain: &str) -> String {
        let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
        let mut digits = String::with_capacity(plain.len() * 2);
        for (at, digit) in whole.char_indices() {
            digits.extend(self.thousands.filter(|_| at > 0 && (whole.len() - at).is_multiple_of(3)));
            digits.push(digit);
        }
        let places = self.places.unwrap_or(fraction.len());
        digits.extend((places > 0).then_some(self.point));
        digits.extend(fraction.chars().chain(std::iter::repeat('0')).take(places));
        digits
    }

    fn write(&self, number: Decimal) -> Result<String> {
        let number = self.places.map_or(Ok(number), |places| to_places(number, places as i64, self.rescale))?;
        let plain = number.normalized().to_string();
        let digits = self.digits(plain.trim_start_matches('-'));
        let has = |flag| self.flags.contains(flag);
        let sign = if plain.starts_with('-') { "-" } else { &"+"[..usize::from(has('+'))] };
        let fill = |with: &str| with.repeat(self.width.saturating_sub(sign.len() + digits.len()));
        let padding = fill(if has('*') { "*" } else { " " });
        Ok(if has('-') {
            // Zeros on the right would change the amount.
            [sign, &digits, &padding].concat()
        } else if has('0') {
            [sign, &fill("0"), &digits].concat()
        } else {
            [&padding, sign, &digits].concat()
        })
    }
}

pub fn number_to_string(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let written = arguments[0].text()?;
    let format = Format::read(&written).ok_or_else(|| {
        let hint = "write `%`, a width and places: `%8.2`, `%08.2` to pad with zeros, or `%8.2v` for thousands";
        Fault::about(&arguments[0], "is not a number format").with_hint(hint.to_owned())
    })?;
    Ok(format.write(arguments[1].number()?)?.into())
}
