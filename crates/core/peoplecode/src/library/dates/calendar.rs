//! Making dates from numbers, and counting with them.

use backshift_value::{Date, Decimal, Time};
use jiff::{SignedDuration, Span};

use super::{date_of, datetime_of};
use crate::types::Scalar;
use crate::{Env, Fault, Result, Val};

const MICROS_PER_SECOND: i64 = 1_000_000;
const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// Unlike a position, a part of a date is not cut to a whole number: half a month would be lost in silence.
fn whole(value: &Val) -> Result<i64> {
    match value {
        Val::Int(whole) => Ok(*whole),
        _ => value.number()?.to_i64().ok_or_else(|| Fault::about(value, "is not a whole number that a date can use")),
    }
}

fn make_date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok().filter(|date| date.year() > 0)
}

pub fn date(parts: &[Val]) -> Result<Date> {
    let (year, month, day) = (whole(&parts[0])?, whole(&parts[1])?, whole(&parts[2])?);
    make_date(year, month, day).ok_or_else(|| Fault::about(&format!("{year}-{month}-{day}").into(), "is not a date"))
}

pub fn time(parts: &[Val]) -> Result<Time> {
    let (hour, minute, second) = (whole(&parts[0])?, whole(&parts[1])?, parts[2].number()?);
    if !(0..24).contains(&hour) || !(0..60).contains(&minute) || !(Decimal::ZERO..60.into()).contains(&second) {
        return Err(Fault::about(&format!("{hour}:{minute}:{second}").into(), "is not a time of day"));
    }
    Ok(Time::midnight().wrapping_add(duration(parts)?))
}

/// From hours, minutes and seconds.
pub fn duration(parts: &[Val]) -> Result<SignedDuration> {
    let mut seconds = Decimal::ZERO;
    for part in parts {
        seconds = seconds.times(60.into())?.plus(part.number()?)?;
    }
    Ok(SignedDuration::from_micros(Val::from(seconds.times(MICROS_PER_SECOND.into())?).integer()?))
}

pub fn date_from_number(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match whole(&arguments[0])? {
        0 => Ok(Val::Empty(Scalar::Date)),
        // With fewer digits it is more likely YYMMDD than a date before the year 1000.
        digits => make_date(digits / 10_000, digits / 100 % 100, digits % 100)
            .filter(|date| date.year() >= 1000)
            .map(Val::from)
            .ok_or_else(|| Fault::about(&arguments[0], "is not a date of the form YYYYMMDD")),
    }
}

pub fn time_from_seconds(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let time = Time::midnight().checked_add(duration(arguments)?);
    time.map(Val::from).map_err(|_| Fault::about(&arguments[0], "is not a number of seconds within one day"))
}

pub fn off_the_calendar() -> Fault {
    Fault::new("the result is outside the years 1 to 9999")
}

/// By years, months and days, each of which may have its own sign.
pub fn shifted(date: Date, amounts: &[Val]) -> Result<Date> {
    let (years, months, days) = (whole(&amounts[0])?, whole(&amounts[1])?, whole(&amounts[2])?);
    let shift = || {
        let months = Span::new().try_months(years.checked_mul(12)?.checked_add(months)?).ok()?;
        date.checked_add(months).ok()?.checked_add(Span::new().try_days(days).ok()?).ok()
    };
    shift().filter(|date| date.year() > 0).ok_or_else(off_the_calendar)
}

pub fn add_to_datetime(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let moment = datetime_of(&arguments[0])?;
    let moment = shifted(moment.date(), &arguments[1..4])?.to_datetime(moment.time());
    let moment = moment.checked_add(duration(&arguments[4..])?).ok();
    moment.filter(|moment| moment.year() > 0).map(Val::from).ok_or_else(off_the_calendar)
}

pub fn julian_day(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let since_1970 = date_of(&arguments[0])?.duration_since(Date::constant(1970, 1, 1));
    Ok(Val::Int(JULIAN_DAY_OF_1970 + since_1970.as_hours() / 24))
}

pub fn days_360(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (from, to) = (date_of(&arguments[0])?, date_of(&arguments[1])?);
    let number = |date: Date, day: i8| i64::from(date.year()) * 360 + i64::from(date.month()) * 30 + i64::from(day);
    let last = if from.day() >= 30 { to.day().min(30) } else { to.day() };
    Ok(Val::Int(number(to, last) - number(from, from.day().min(30))))
}

pub fn days_365(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    const FEBRUARY_28: i16 = 59;
    let number =
        |date: Date| i64::from(date.year()) * 365 + i64::from(date.day_of_year_no_leap().unwrap_or(FEBRUARY_28));
    Ok(Val::Int(number(date_of(&arguments[1])?) - number(date_of(&arguments[0])?)))
}
