//! Between numbers and text.

use crate::xml::chars::is_space;

/// A double holds any decimal of this many digits; further ones are the noise of binary arithmetic.
const SIGNIFICANT_DIGITS: usize = 15;

/// A number as written: its sign, and its digits before and after the point.
fn parts(text: &str) -> Option<(bool, &str, &str)> {
    let text = text.trim_matches(is_space);
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let fraction = if rest.is_empty() { rest } else { rest.strip_prefix('.')? };
    let valid = whole.len() + fraction.len() > 0 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    valid.then_some((unsigned.len() < text.len(), whole, fraction))
}

pub(crate) fn parse(text: &str) -> f64 {
    parts(text).and_then(|_| text.trim_matches(is_space).parse().ok()).unwrap_or(f64::NAN)
}

pub(crate) fn print(number: f64) -> String {
    if number.abs() < 1e15 && number == (number as i64) as f64 {
        return itoa::Buffer::new().format(number as i64).into();
    }
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.into();
    }
    let shortest = number.to_string();
    let Some((whole, fraction)) = shortest.trim_start_matches(['-', '0']).split_once('.') else { return shortest };
    let zeros = if whole.is_empty() { fraction.len() - fraction.trim_start_matches('0').len() } else { 0 };
    // Even the largest amounts keep their cents.
    let decimals = (SIGNIFICANT_DIGITS + zeros).saturating_sub(whole.len()).max(2);
    if fraction.len() <= decimals {
        return shortest;
    }
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Halves go up, also when they are negative.
pub(crate) fn round(number: f64) -> f64 {
    let below = number.floor();
    (if number - below >= 0.5 { below + 1.0 } else { below }).copysign(number)
}

/// Adds in decimal, so that no number of amounts drifts by a cent. Beyond 38 digits it adds doubles.
pub(crate) fn sum<T: AsRef<str>>(texts: impl Iterator<Item = T> + Clone) -> f64 {
    let exact = texts.clone().try_fold((0i128, 0u32), |(total, scale), text| {
        let (negative, whole, fraction) = parts(text.as_ref())?;
        let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));
        let units = digits.try_fold(0i128, |units, digit| units.checked_mul(10)?.checked_add(digit))?;
        let (units, own_scale) = (if negative { -units } else { units }, u32::try_from(fraction.len()).ok()?);
        let common = scale.max(own_scale);
        let rescaled = |units: i128, scale: u32| units.checked_mul(10i128.checked_pow(common - scale)?);
        Some((rescaled(total, scale)?.checked_add(rescaled(units, own_scale)?)?, common))
    });
    match exact {
        // Both are exact as doubles, so the quotient is the nearest one.
        Some((total, scale @ ..=18)) if total.unsigned_abs() < 1 << 53 => total as f64 / 10u64.pow(scale) as f64,
        Some((total, scale)) => format!("{total}e-{scale}").parse().unwrap_or(f64::NAN),
        None => texts.map(|text| parse(text.as_ref())).sum(),
    }
}
