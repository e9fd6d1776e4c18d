//! Arithmetic and comparison, for every pair of types.

use std::cmp::Ordering;
use std::rc::Rc;

use backshift_value::{Decimal, ValueError};
use jiff::{SignedDuration, Span};

use crate::syntax::tree::{Comparison, Operator};
use crate::types::Scalar;
use crate::{Fault, Result, Val};

const MICROS_PER_SECOND: i64 = 1_000_000;

pub fn add(left: &Val, right: &Val) -> Result<Val> {
    if is_temporal(left) || is_temporal(right) {
        return temporal(Operator::Add, left, right);
    }
    Ok(left.number()?.plus(right.number()?)?.into())
}

pub fn subtract(left: &Val, right: &Val) -> Result<Val> {
    if is_temporal(left) || is_temporal(right) {
        return temporal(Operator::Subtract, left, right);
    }
    Ok(left.number()?.minus(right.number()?)?.into())
}

pub fn multiply(left: &Val, right: &Val) -> Result<Val> {
    Ok(left.number()?.times(right.number()?)?.into())
}

pub fn divide(left: &Val, right: &Val) -> Result<Val> {
    Ok(left.number()?.divided_by(right.number()?)?.into())
}

#[inline]
pub fn divide_evenly(left: i64, right: i64) -> Option<i64> {
    left.checked_div(right).filter(|quotient| quotient * right == left)
}

pub fn remainder(left: &Val, right: &Val) -> Result<Val> {
    Ok(left.number()?.remainder(right.number()?)?.into())
}

pub fn whole_power(base: i64, exponent: i64) -> Option<i64> {
    base.checked_pow(exponent.try_into().ok()?)
}

/// Exact for a whole exponent, as far as 34 digits go. Any other is worked out to 15.
pub fn power(base: &Val, exponent: &Val) -> Result<Val> {
    let (base, exponent) = (base.number()?, exponent.number()?);
    let Some(whole) = exponent.to_i64() else {
        let float = base.to_f64().powf(exponent.to_f64());
        return Decimal::from_f64(float)
            .map(Val::from)
            .map_err(|_| Fault::new("this power has no value that a number can hold"));
    };
    let (mut result, mut square, mut left) = (Decimal::from(1), base, whole.unsigned_abs());
    while left > 0 {
        if left & 1 == 1 {
            result = result.times(square)?;
        }
        left >>= 1;
        if left > 0 {
            square = square.times(square)?;
        }
    }
    Ok(if whole < 0 { Decimal::from(1).divided_by(result)? } else { result }.into())
}

#[inline]
fn is_temporal(value: &Val) -> bool {
    matches!(
        value,
        Val::Date(_) | Val::Time(_) | Val::DateTime(_) | Val::Empty(Scalar::Date | Scalar::Time | Scalar::DateTime)
    )
}

/// Dates count in days, and times in seconds.
fn temporal(operator: Operator, left: &Val, right: &Val) -> Result<Val> {
    if let Some(empty) = [left, right].into_iter().find(|value| is_temporal(value) && !value.has_value()) {
        return Err(Fault::new(format!("{} cannot take part in arithmetic", empty.describe()))
            .with_hint("test it with `All` first".to_owned()));
    }
    let out_of_range = |_| Fault::from(ValueError::OutOfRange);
    let seconds = |duration: SignedDuration| Val::from(Decimal::new(duration.as_micros(), 6).normalized());
    let amount = || Ok::<_, Fault>(if operator == Operator::Add { right.number()? } else { -right.number()? });
    let duration = || {
        let micros = Val::from(amount()?.times(MICROS_PER_SECOND.into())?).integer()?;
        Ok::<_, Fault>(SignedDuration::from_micros(micros))
    };
    match (left, operator, right) {
        (Val::Date(date), Operator::Add, Val::Time(time)) | (Val::Time(time), Operator::Add, Val::Date(date)) => {
            Ok(date.to_datetime(*time).into())
        }
        (Val::Date(to), Operator::Subtract, Val::Date(from)) => Ok((to.duration_since(*from).as_hours() / 24).into()),
        (Val::Time(to), Operator::Subtract, Val::Time(from)) => Ok(seconds(to.duration_since(*from))),
        (Val::DateTime(to), Operator::Subtract, Val::DateTime(from)) => Ok(seconds(to.duration_since(*from))),
        (_, Operator::Add, _) if !is_temporal(left) => temporal(operator, right, left),
        (Val::Date(date), Operator::Add | Operator::Subtract, _) if !is_temporal(right) => {
            let days = Span::new().try_days(Val::from(amount()?).integer()?);
            days.and_then(|days| date.checked_add(days)).map(Val::from).map_err(out_of_range)
        }
        (Val::Time(time), Operator::Add | Operator::Subtract, _) if !is_temporal(right) => {
            Ok(time.wrapping_add(duration()?).into())
        }
        (Val::DateTime(moment), Operator::Add | Operator::Subtract, _) if !is_temporal(right) => {
            moment.checked_add(duration()?).map(Val::from).map_err(out_of_range)
        }
        _ => Err(Fault::new("this arithmetic has no meaning for these dates or times")
            .with_hint("add or subtract a number, or subtract two values of one type".to_owned())),
    }
}

/// Text that meets a number or a date is read as one. An empty date comes before all others.
pub fn order(left: &Val, right: &Val) -> Result<Ordering> {
    let either = |test: fn(&Val) -> bool| test(left) || test(right);
    Ok(match (left, right) {
        (Val::Int(left), Val::Int(right)) => left.cmp(right),
        (Val::Text(left), Val::Text(right)) => str::cmp(left, right),
        _ if either(|value| matches!(value, Val::Bool(_))) => left.boolean()?.cmp(&right.boolean()?),
        _ if either(|value| matches!(value, Val::Time(_))) => left.time()?.cmp(&right.time()?),
        _ if either(is_temporal) && either(|value| matches!(value, Val::Empty(Scalar::Time))) => {
            left.time()?.cmp(&right.time()?)
        }
        _ if either(is_temporal) => left.datetime()?.cmp(&right.datetime()?),
        _ if either(|value| {
            matches!(value, Val::Int(_) | Val::Number(_) | Val::Empty(Scalar::Number | Scalar::Integer))
        }) =>
        {
            left.number()?.partial_cmp(&right.number()?).unwrap_or(Ordering::Equal)
        }
        _ if either(|value| matches!(value, Val::Empty(Scalar::Boolean))) => left.boolean()?.cmp(&right.boolean()?),
        _ => str::cmp(&*left.text()?, &*right.text()?),
    })
}

/// Objects are equal when they are the same one.
pub fn equal(left: &Val, right: &Val) -> Result<bool> {
    Ok(match (left, right) {
        (Val::Text(left), Val::Text(right)) => left == right,
        (Val::Array(left), Val::Array(right)) | (Val::Instance(left), Val::Instance(right)) => Rc::ptr_eq(left, right),
        (Val::Object(left), Val::Object(right)) => {
            std::ptr::eq(left.class(), right.class()) && left.identity() == right.identity()
        }
        (Val::Definition(left), Val::Definition(right)) => left == right,
        (Val::Definition(definition), Val::Text(text)) | (Val::Text(text), Val::Definition(definition)) => {
            definition.name.is(text)
        }
        (Val::Array(_) | Val::Instance(_) | Val::Object(_), _)
        | (_, Val::Array(_) | Val::Instance(_) | Val::Object(_)) => false,
        _ => order(left, right)? == Ordering::Equal,
    })
}

impl Comparison {
    #[inline(always)]
    pub fn accepts(self, ordering: Ordering) -> bool {
        self as u8 >> (ordering as i8 + 1) & 1 == 1
    }

    /// The comparison that holds when this one `is` so.
    pub fn being(self, is: bool) -> Self {
        match self {
            _ if is => self,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
        }
    }

    #[inline(always)]
    pub fn holds(self, left: &Val, right: &Val) -> Result<bool> {
        match (left, right, self) {
            (Val::Int(left), Val::Int(right), _) => Ok(self.accepts(left.cmp(right))),
            (.., Self::Equal | Self::NotEqual) => Ok(equal(left, right)? == (self == Self::Equal)),
            _ => Ok(self.accepts(order(left, right)?)),
        }
    }
}
