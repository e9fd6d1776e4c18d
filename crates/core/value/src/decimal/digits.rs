//! Whole numbers as rows of decimal digits.

pub(super) const PRECISION: u32 = 34;
/// Every coefficient is below this.
pub(super) const LIMIT: u128 = 10_u128.pow(PRECISION);
/// The sum of two numbers of this many digits still fits an `i128`.
pub(super) const WIDEST: u32 = 37;
/// A `u128` holds any number of this many digits.
pub(super) const MAX_POWER: u32 = 38;

static POWERS: [u128; MAX_POWER as usize + 1] = {
    let (mut powers, mut exponent) = ([1; MAX_POWER as usize + 1], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Exponents beyond [`MAX_POWER`] give its power, which divides any coefficient to nothing just as well.
#[inline]
pub(super) fn power(exponent: u32) -> u128 {
    POWERS[exponent.min(MAX_POWER) as usize]
}

/// Zero has none.
#[inline]
pub(super) fn count(number: u128) -> u32 {
    // 1233 / 4096 is just under log10(2).
    let at_least = ((u128::BITS - number.leading_zeros()) * 1233) >> 12;
    at_least + u32::from(number >= power(at_least))
}

/// With `places` more zeros, unless that makes more than [`WIDEST`] digits.
#[inline]
pub(super) fn shifted(number: i128, places: u32) -> Option<i128> {
    match i64::try_from(number) {
        Ok(small) if places <= 18 => Some(i128::from(small) * i128::from(power(places) as i64)),
        _ => (number == 0 || count(number.unsigned_abs()) + places <= WIDEST).then(|| number * power(places) as i128),
    }
}

/// The quotient and the remainder. The processor divides 64 bits much faster than 128.
#[inline]
pub(super) fn divide(dividend: u128, divisor: u128) -> (u128, u128) {
    if (dividend | divisor) >> 64 == 0 {
        let (dividend, divisor) = (dividend as u64, divisor as u64);
        return ((dividend / divisor).into(), (dividend % divisor).into());
    }
    let quotient = dividend / divisor;
    (quotient, dividend - quotient * divisor)
}

/// A number that is not zero without up to `most` of its trailing zeros, and how many went.
#[inline]
pub(super) fn without_zeros(mut number: u128, most: u32) -> (u128, u32) {
    // Each decimal zero is also a binary one.
    let (most, mut zeros) = (most.min(number.trailing_zeros()), 0);
    for step in [32, 16, 8, 4, 2, 1] {
        if zeros + step <= most
            && let (rest, 0) = divide(number, power(step))
        {
            (number, zeros) = (rest, zeros + step);
        }
    }
    (number, zeros)
}

/// The product of two coefficients, as its digits above the last 34, and those.
pub(super) fn wide_product(left: u128, right: u128) -> (u128, u128) {
    let half = power(PRECISION / 2);
    let ((left_high, left_low), (right_high, right_low)) = (divide(left, half), divide(right, half));
    let (middle_high, middle_low) = divide(left_high * right_low + left_low * right_high, half);
    let low = middle_low * half + left_low * right_low;
    let carry = u128::from(low >= LIMIT);
    (left_high * right_high + middle_high + carry, low - carry * LIMIT)
}
