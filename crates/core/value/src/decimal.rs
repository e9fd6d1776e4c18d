//! Exact decimal numbers of up to 34 digits.

use std::fmt;
use std::ops::Neg;
use std::str::FromStr;

use dec::{Context, Decimal128, Rounding};

use crate::ValueError;

/// A finite decimal that keeps its scale: `1.50` equals `1.5` and prints as `1.50`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Decimal(Decimal128);

/// The digits that survive a trip through an `f64`.
const FLOAT_DIGITS: u32 = 15;
const FLOAT_LIMIT: f64 = 1e15;

/// Digits past the 34th are cut, not rounded, so that a later rounding to a field's scale is the only one.
fn truncating() -> Context<Decimal128> {
    context(Rounding::Down)
}

fn context(rounding: Rounding) -> Context<Decimal128> {
    let mut context = Context::<Decimal128>::default();
    context.set_rounding(rounding);
    context
}

impl Decimal {
    pub const ZERO: Self = Self(Decimal128::ZERO);

    /// The number `coefficient / 10^scale`.
    pub fn new(coefficient: i128, scale: i32) -> Self {
        let mut context = truncating();
        let mut number = match i32::try_from(coefficient) {
            Ok(small) => Decimal128::from(small),
            Err(_) => context.from_i128(coefficient),
        };
        if scale != 0 {
            let exponent = number.exponent() - scale;
            context.set_exponent(&mut number, exponent);
        }
        Self(number)
    }

    /// The decimal of at most 15 digits that `float` stands for.
    pub fn from_f64(float: f64) -> Result<Self, ValueError> {
        let mut power = 1.0;
        for scale in 0..=8 {
            let scaled = (float * power).round();
            if scaled.abs() < FLOAT_LIMIT && scaled / power == float {
                return Ok(Self::new(scaled as i128, scale));
            }
            power *= 10.0;
        }
        Ok(format!("{float:.14e}").parse::<Self>()?.normalized())
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        let (coefficient, scale) = self.parts();
        if coefficient.unsigned_abs() < 1 << 53 && (0..=18).contains(&scale) {
            // Both operands are exact, so the one division rounds correctly.
            coefficient as i64 as f64 / 10_i64.pow(scale.unsigned_abs()) as f64
        } else {
            self.0.to_string().parse().unwrap_or(f64::NAN)
        }
    }

    /// Whether an `f64` holds every digit.
    pub fn survives_f64(self) -> bool {
        self.0.digits() <= FLOAT_DIGITS || truncating().reduce(self.0).digits() <= FLOAT_DIGITS
    }

    /// The coefficient and the scale, as [`Decimal::new`] takes them.
    pub fn parts(self) -> (i128, i32) {
        (self.0.coefficient(), -self.0.exponent())
    }

    /// The number of digits before the point.
    pub fn whole_digits(self) -> i32 {
        if self.0.is_zero() { 0 } else { self.0.digits() as i32 + self.0.exponent() }
    }

    /// The same number without trailing zeros.
    pub fn normalized(self) -> Self {
        Self(truncating().reduce(self.0))
    }

    /// The number as an integer, if it is whole and in range.
    pub fn to_i64(self) -> Option<i64> {
        let whole = self.truncate(0).ok().filter(|whole| *whole == self)?;
        whole.0.coefficient().try_into().ok()
    }

    /// Rounds half away from zero.
    pub fn round(self, scale: i32) -> Result<Self, ValueError> {
        self.rescale(scale, Rounding::HalfUp)
    }

    pub fn truncate(self, scale: i32) -> Result<Self, ValueError> {
        self.rescale(scale, Rounding::Down)
    }

    fn rescale(self, scale: i32, rounding: Rounding) -> Result<Self, ValueError> {
        if !(-100..=100).contains(&scale) {
            return Err(ValueError::OutOfRange);
        }
        if self.0.exponent() == -scale {
            return Ok(self);
        }
        Self::finite(context(rounding).quantize(self.0, Self::new(1, scale).0))
    }

    pub fn plus(self, other: Self) -> Result<Self, ValueError> {
        Self::finite(truncating().add(self.0, other.0))
    }

    pub fn minus(self, other: Self) -> Result<Self, ValueError> {
        self.plus(-other)
    }

    pub fn times(self, other: Self) -> Result<Self, ValueError> {
        Self::finite(truncating().mul(self.0, other.0))
    }

    pub fn divided_by(self, divisor: Self) -> Result<Self, ValueError> {
        Self::finite(context(Rounding::HalfUp).div(self.0, divisor.nonzero()?))
    }

    /// The remainder, with the sign of `self`.
    pub fn remainder(self, divisor: Self) -> Result<Self, ValueError> {
        Self::finite(truncating().rem(self.0, divisor.nonzero()?))
    }

    fn nonzero(self) -> Result<Decimal128, ValueError> {
        if self.0.is_zero() { Err(ValueError::DivisionByZero) } else { Ok(self.0) }
    }

    fn finite(number: Decimal128) -> Result<Self, ValueError> {
        match (number.is_finite(), number.is_zero()) {
            (false, _) => Err(ValueError::OutOfRange),
            // There is no negative zero in a ledger.
            (true, true) => Ok(Self::new(0, -number.exponent().min(0))),
            (true, false) => Ok(Self(number)),
        }
    }
}

impl Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self(truncating().minus(self.0))
    }
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self::new(whole.into(), 0)
    }
}

impl FromStr for Decimal {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let number = truncating().parse(text).ok().filter(|number| number.exponent().abs() < 1000);
        number
            .and_then(|number| Self::finite(number).ok())
            .ok_or_else(|| ValueError::Mistyped { value: crate::Value::from(text).quoted(), expected: "a number" })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (coefficient, scale) = self.parts();
        let (sign, digits) = (if coefficient < 0 { "-" } else { "" }, coefficient.unsigned_abs());
        let places = scale.unsigned_abs() as usize;
        if scale <= 0 {
            return write!(f, "{sign}{digits}{}", "0".repeat(if digits == 0 { 0 } else { places }));
        }
        let padded = format!("{digits:0width$}", width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        write!(f, "{sign}{whole}.{fraction}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn halves_round_away_from_zero() {
        for (text, rounded) in [("0.035", "0.04"), ("-0.035", "-0.04"), ("1.005", "1.01"), ("-0.001", "0.00")] {
            assert_eq!(number(text).round(2).unwrap().to_string(), rounded);
        }
    }

    #[test]
    fn a_long_number_is_rounded_once() {
        assert_eq!(number(&format!("0.004{}", "9".repeat(40))).round(2).unwrap().to_string(), "0.00");
    }

    #[test]
    fn float_noise_is_dropped() {
        assert_eq!(Decimal::from_f64(0.1 + 0.2).unwrap().to_string(), "0.3");
        assert!(Decimal::from_f64(f64::NAN).is_err());
    }

    #[test]
    fn only_finite_numbers_parse() {
        for text in ["NaN", "Infinity", "", "1,5", "1e99999"] {
            assert!(text.parse::<Decimal>().is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::prelude::ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn fifteen_digits_survive_a_float(coefficient in -999_999_999_999_999_i128..1_000_000_000_000_000, scale in 0..20) {
            let decimal = Decimal::new(coefficient, scale);
            assert_eq!(Decimal::from_f64(decimal.to_f64()).unwrap(), decimal);
        }

        #[test]
        fn parts_and_text_round_trip(coefficient in -(10_i128.pow(33))..10_i128.pow(33), scale in 0..34) {
            let decimal = Decimal::new(coefficient, scale);
            assert_eq!(number(&decimal.to_string()).parts(), (coefficient, scale));
        }
    }
}
