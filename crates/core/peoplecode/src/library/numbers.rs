//! Functions on numbers.

mod format;

use std::cmp::Ordering;

use backshift_value::{Decimal, ValueError};

use super::text::count;
use crate::builtin::Builtin;
use crate::syntax::{MAX_DIGITS, significant_digits};
use crate::{Env, Fault, Result, Val};

/// The last two digits of a root carry the rounding of the steps that led to it.
const ROOT_DIGITS: i32 = 32;
const MAX_FACTORIAL: usize = 36;
const RANDOM_DIGITS: u32 = 15;

#[rustfmt::skip]
pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new("Value", "text", "number",
        "The number that the text spells. Blank text is 0, and any other that `IsNumber` refuses is an error.", value),
    Builtin::new("IsNumber", "text", "boolean",
        "Whether it is up to 34 digits, perhaps with a sign, one point and spaces around it. A comma or an exponent is not accepted.",
        |_, arguments| Ok(is_plain_number(&arguments[0].text()?).into())),
    Builtin::new("NumberToString", "format, number", "string",
        "Writes a number by `%[flags][width][.places][R|T][type]`, as in `%010.2`. The flags are `-` to align left, `+` for \
         a sign, and `0` or `*` to pad. `T` cuts instead of rounding. The type `v` or `t` writes 1,234.50, and `w` 1.234,50.",
        format::number_to_string),
    Builtin::new("NumberToDisplayString", "format, number", "string", "The same, since there are no users' settings to follow.",
        format::number_to_string),
    Builtin::new("Round", "number, places", "number", "Rounds half away from zero. Negative places round to tens and so on.",
        |_, arguments| shorten(&arguments[0], arguments[1].integer()?, Decimal::round)),
    Builtin::new("Truncate", "number, places", "number", "Cuts off the digits beyond so many places.",
        |_, arguments| shorten(&arguments[0], arguments[1].integer()?, Decimal::truncate)),
    Builtin::new("Int", "number", "number", "The number less its fraction: `Int(-1.5)` is -1.",
        |_, arguments| shorten(&arguments[0], 0, Decimal::truncate)),
    Builtin::new("Integer", "number", "integer", "The same, as an integer.",
        |_, arguments| Ok(arguments[0].integer()?.into())),
    Builtin::new("Float", "number", "number", 
        "The number itself, since a float is an exact decimal here. As text it may have an exponent: `1.5e3`.",
        |_, arguments| read_number(&arguments[0])),
    Builtin::new("Idiv", "number, divisor", "integer", "Divides one integer by another, and drops the fraction: `Idiv(-7, 2)` is -3.",
        divide_integers),
    Builtin::new("Mod", "number, divisor", "number", "The remainder, with the sign of `number`.",
        |_, arguments| crate::operators::remainder(&arguments[0], &arguments[1])),
    Builtin::new("Abs", "number", "number", "The number less its sign.", absolute),
    Builtin::new("Sign", "number", "integer", "-1, 0 or 1.",
        |_, arguments| Ok(Val::Int(compare(&arguments[0], &Val::Int(0))? as i64))),
    Builtin::new("Max", "number…", "number", "The greatest.", |_, numbers| extreme(numbers, Ordering::Greater)),
    Builtin::new("Min", "number…", "number", "The least.", |_, numbers| extreme(numbers, Ordering::Less)),
    Builtin::new("Product", "number…", "number", "The numbers multiplied together.",
        |_, numbers| product(numbers.iter().map(Val::number))),
    Builtin::new("Fact", "number", "number", "The factorial of up to 36. Greater ones have too many digits.", factorial),
    Builtin::new("Sqrt", "number", "number", "The square root, to 32 digits.", square_root),
    Builtin::new("Exp", "number", "number", "e to this power, to 15 digits.", |_, arguments| approximate(arguments, f64::exp)),
    Builtin::new("Ln", "number", "number", "The natural logarithm, to 15 digits.",
        |_, arguments| approximate(arguments, f64::ln)),
    Builtin::new("Log10", "number", "number", "The logarithm to base 10, to 15 digits.",
        |_, arguments| approximate(arguments, f64::log10)),
    Builtin::new("Rand", "", "number", "A random number from 0 up to, but not, 1. It is not fit for secrets.",
        |_, _| Ok(Decimal::new(fastrand::i128(0..10_i128.pow(RANDOM_DIGITS)), RANDOM_DIGITS as i32).into())),
];

fn fits(written: &str) -> bool {
    significant_digits(written) <= MAX_DIGITS
}

/// Text that spells a number, with the quick form for a whole one. No digit is lost in silence.
#[inline]
pub(super) fn read_number(value: &Val) -> Result<Val> {
    match value {
        Val::Int(_) => Ok(value.clone()),
        Val::Text(text) if text.len() > MAX_DIGITS && value.number().is_ok() && !fits(text) => {
            Err(Fault::about(value, format!("has more than the {MAX_DIGITS} digits that a number holds")))
        }
        Val::Text(text) if let Ok(whole) = text.parse::<i64>() => Ok(Val::Int(whole)),
        _ => Ok(value.number()?.into()),
    }
}

fn value(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let number = read_number(&arguments[0])?;
    // A code such as `12E3` must not pass for an amount.
    if matches!((&arguments[0], &number), (Val::Text(text), Val::Number(_)) if !has_plain_characters(text)) {
        let hint = "to read a number that has an exponent, use `Float`".to_owned();
        return Err(Fault::about(&arguments[0], "is not a number").with_hint(hint));
    }
    Ok(number)
}

fn has_plain_characters(text: &str) -> bool {
    text.trim().bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-'))
}

fn divide_integers(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match (arguments[0].integer()?, arguments[1].integer()?) {
        (_, 0) => Err(ValueError::DivisionByZero.into()),
        (number, divisor) => Ok(number.checked_div(divisor).ok_or(ValueError::OutOfRange)?.into()),
    }
}

fn is_plain_number(text: &str) -> bool {
    let text = text.trim();
    has_plain_characters(text) && fits(text) && text.parse::<Decimal>().is_ok()
}

type Rescale = fn(Decimal, i32) -> Result<Decimal, ValueError>;

/// Unlike `rescale` it never adds zeros, for which a long number has no room.
#[inline]
fn to_places(number: Decimal, places: i64, rescale: Rescale) -> Result<Decimal> {
    let places = i32::try_from(places).map_err(|_| ValueError::OutOfRange)?;
    Ok(rescale(number, places).or_else(|error| if number.parts().1 <= places { Ok(number) } else { Err(error) })?)
}

#[inline]
fn shorten(value: &Val, places: i64, rescale: Rescale) -> Result<Val> {
    if matches!(value, Val::Int(_)) && places >= 0 {
        return Ok(value.clone());
    }
    let number = to_places(value.number()?, places, rescale)?;
    Ok(
        if places <= 0
            && let Some(whole) = number.to_i64()
        {
            Val::Int(whole)
        } else {
            number.into()
        },
    )
}

fn absolute(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match &arguments[0] {
        Val::Int(whole) if let Some(whole) = whole.checked_abs() => Ok(Val::Int(whole)),
        other => other.number().map(|number| if number < Decimal::ZERO { -number } else { number }.into()),
    }
}

#[inline]
fn compare(left: &Val, right: &Val) -> Result<Ordering> {
    match (left, right) {
        (Val::Int(left), Val::Int(right)) => Ok(left.cmp(right)),
        _ => Ok(left.number()?.partial_cmp(&right.number()?).unwrap_or(Ordering::Equal)),
    }
}

fn extreme(numbers: &[Val], wanted: Ordering) -> Result<Val> {
    let mut best = &numbers[0];
    for number in &numbers[1..] {
        if compare(number, best)? == wanted {
            best = number;
        }
    }
    read_number(best)
}

fn product(mut factors: impl Iterator<Item = Result<Decimal>>) -> Result<Val> {
    factors.try_fold(Decimal::from(1), |product, factor| Ok(product.times(factor?)?)).map(Val::from)
}

fn factorial(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match count(&arguments[0])? {
        last @ ..=MAX_FACTORIAL => product((1..=last as i64).map(|factor| Ok(factor.into()))),
        _ => Err(ValueError::OutOfRange.into()),
    }
}

fn approximate(arguments: &[Val], function: fn(f64) -> f64) -> Result<Val> {
    let result = Decimal::from_f64(function(arguments[0].number()?.to_f64()));
    result.map(Val::from).map_err(|_| Fault::about(&arguments[0], "is outside the range that this function takes"))
}

fn square_root(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (square, mut root) = (arguments[0].number()?, approximate(arguments, f64::sqrt)?.number()?);
    if square == Decimal::ZERO {
        return Ok(Val::Int(0));
    }
    // Each of Newton's steps doubles the 15 digits that are right.
    for _ in 0..2 {
        root = root.plus(square.divided_by(root)?)?.divided_by(2.into())?;
    }
    Ok(to_places(root, (ROOT_DIGITS - root.whole_digits()).into(), Decimal::round)?.normalized().into())
}
