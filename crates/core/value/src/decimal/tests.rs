use dec::Rounding;
use proptest::prelude::*;

use super::general::{context, finite, standard};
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

/// Equal only with the same digits and scale.
fn exactly(outcome: Result<Decimal, ValueError>) -> Result<(i128, i32), ValueError> {
    outcome.map(Decimal::parts)
}

/// Of every length, and often with the runs of nines and zeros at which carries and exact results happen.
fn decimals() -> impl Strategy<Value = Decimal> {
    let magnitude = (0..=34_u32, 0..=34_u32, any::<u128>(), 0..8).prop_map(|(length, zeros, random, shape)| {
        let (limit, unit) = (10_u128.pow(length), 10_u128.pow(zeros.min(length)));
        let magnitude = match shape {
            0 => limit - unit,
            1 => limit / 10 + random % 3,
            2 => limit / 2,
            3 => random % limit / unit * unit,
            4 => [2_u128, 5][zeros as usize % 2].pow(length),
            5 => (1 << (63 + zeros % 2)) + random % 3 - 1,
            _ => random % limit,
        };
        magnitude as i128
    });
    let scale = prop_oneof![6 => 0..6, 4 => -40..80, 1 => -6111..-5950, 1 => 5950..=6176, 1 => 2950..3100];
    (magnitude, any::<bool>(), scale)
        .prop_map(|(magnitude, negative, scale)| Decimal::new(if negative { -magnitude } else { magnitude }, scale))
}

proptest! {
#![proptest_config(ProptestConfig {
    cases: 30_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
})]

#[test]
fn arithmetic_is_that_of_decimal128(a in decimals(), b in decimals()) {
    let (x, y, mut cutting) = (standard(a), standard(b), context(Rounding::Down));
    assert_eq!((a == b, a.partial_cmp(&b)), (x == y, x.partial_cmp(&y)));
    assert_eq!(exactly(a.plus(b)), exactly(general::plus(a, b)));
    assert_eq!(exactly(a.minus(b)), exactly(finite(cutting.sub(x, y))));
    assert_eq!(exactly(a.times(b)), exactly(general::times(a, b)));
    if y.is_zero() {
        assert_eq!([a.divided_by(b), a.remainder(b)], [const { Err(ValueError::DivisionByZero) }; 2]);
    } else {
        assert_eq!(exactly(a.divided_by(b)), exactly(general::divided_by(a, b)));
        assert_eq!(exactly(a.remainder(b)), exactly(general::remainder(a, b)));
        if let Ok(product) = a.times(b) {
            assert_eq!(exactly(product.divided_by(b)), exactly(general::divided_by(product, b)));
        }
    }
}

#[test]
fn rounding_is_that_of_decimal128(a in decimals(), scale in prop_oneof![-3..40, -100..=100]) {
    let quantized = |rounding| match a.parts().1 == scale {
        true => Ok(a),
        false => finite(context(rounding).quantize(standard(a), standard(Decimal::new(1, scale)))),
    };
    assert_eq!(exactly(a.round(scale)), exactly(quantized(Rounding::HalfUp)));
    assert_eq!(exactly(a.truncate(scale)), exactly(quantized(Rounding::Down)));
}

#[test]
fn conversions_are_those_of_decimal128(a in decimals(), whole: i64) {
    let (x, (coefficient, scale), mut cutting) = (standard(a), a.parts(), context(Rounding::Down));
    let (negated, reduced) = (cutting.minus(x), cutting.reduce(x));
    assert_eq!((x.coefficient(), -x.exponent()), (coefficient, scale));
    assert_eq!((-a).parts(), (negated.coefficient(), -negated.exponent()));
    assert_eq!(a.normalized().parts(), general::normalized(a).parts());
    assert_eq!(a.whole_digits(), if x.is_zero() { 0 } else { x.digits() as i32 + x.exponent() });
    assert_eq!(a.survives_f64(), reduced.digits() <= FLOAT_DIGITS);
    assert_eq!(a.to_f64(), x.to_string().parse::<f64>().unwrap());
    let integer = cutting.quantize(x, 1.into());
    assert_eq!(a.to_i64(), (integer == x).then(|| integer.coefficient().try_into().ok()).flatten());
    assert_eq!(a.to_string(), if x.is_zero() && scale < 0 { "0".into() } else { x.to_standard_notation_string() });
    assert_eq!(Decimal::from(whole).parts(), general::new(whole.into(), 0).parts());
}

#[test]
fn parsing_is_that_of_decimal128(text in "[-+ ]?0{0,3}[0-9]{0,24}\\.?0{0,30}[0-9]{0,20}(|||\\.|-|e-?[0-9]{1,4})|[-+.0]{0,4}") {
    assert_eq!(text.parse().ok().map(Decimal::parts), general::parse(&text).map(Decimal::parts));
}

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
