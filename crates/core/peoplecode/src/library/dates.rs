//! Functions on dates and times.

mod calendar;
mod pattern;
mod reading;
mod zones;

use backshift_value::{Date, DateTime, Time};
pub(super) use zones::from_iso;

use crate::builtin::Builtin;
use crate::types::Scalar;
use crate::{Fault, Result, Val};

#[rustfmt::skip]
pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new("Date3", "year, month, day", "date", "That date. One that the calendar does not have is an error.",
        |_, parts| Ok(calendar::date(parts)?.into())),
    Builtin::new("Time3", "hour, minute, second", "time", "That time of day. The seconds may have a fraction.",
        |_, parts| Ok(calendar::time(parts)?.into())),
    Builtin::new("DateTime6", "year, month, day, hour, minute, second", "datetime", "That date and time.",
        |_, parts| Ok(calendar::date(parts)?.to_datetime(calendar::time(&parts[3..])?).into())),
    Builtin::new("Date", "number", "date", "The date that a number such as 20240131 spells. 0 is an empty date.",
        calendar::date_from_number),
    Builtin::new("Time", "seconds", "time", "The time so many seconds after midnight.", calendar::time_from_seconds),
    Builtin::new("DateValue", "text", "date",
        "Reads `2024-01-31`, `2024/01/31` or `20240131`; blank text is an empty date. `01/02/2024` is refused, since it has two readings.",
        |_, arguments| Ok(or_empty(reading::date(&arguments[0])?, Scalar::Date))),
    Builtin::new("TimeValue", "text", "time", "Reads `14:30`, `14:30:05.5`, `14.30.05` or `2:30 PM`.",
        |_, arguments| Ok(or_empty(reading::time(&arguments[0])?, Scalar::Time))),
    Builtin::new("DateTimeValue", "text", "datetime", "Reads a date, and perhaps a time after a space, `T` or `-`.",
        |_, arguments| Ok(or_empty(reading::datetime(&arguments[0])?, Scalar::DateTime))),
    Builtin::new("IsDate", "value", "boolean", "Whether `DateValue` finds a date in it.",
        |_, arguments| Ok(matches!(reading::date(&arguments[0]), Ok(Some(_))).into())),
    Builtin::new("IsTime", "value", "boolean", "Whether `TimeValue` finds a time in it.",
        |_, arguments| Ok(matches!(reading::time(&arguments[0]), Ok(Some(_))).into())),
    Builtin::new("IsDateTime", "value", "boolean", "Whether `DateTimeValue` finds a date and time in it.",
        |_, arguments| Ok(matches!(reading::datetime(&arguments[0]), Ok(Some(_))).into())),
    Builtin::new("DatePart", "datetime", "date", "Its date, which is empty if it is.",
        |_, arguments| Ok(or_empty(arguments[0].date()?, Scalar::Date))),
    Builtin::new("TimePart", "datetime", "time", "Its time, which is empty if it is.",
        |_, arguments| Ok(or_empty(arguments[0].time()?, Scalar::Time))),
    Builtin::new("Year", "date", "integer", "The year. Here and below, an empty date or time is an error.",
        |_, arguments| whole(date_of(&arguments[0])?.year())),
    Builtin::new("Month", "date", "integer", "From 1 to 12.", |_, arguments| whole(date_of(&arguments[0])?.month())),
    Builtin::new("Day", "date", "integer", "The day of the month.", |_, arguments| whole(date_of(&arguments[0])?.day())),
    Builtin::new("Weekday", "date", "integer", "From 1 for Sunday to 7 for Saturday.",
        |_, arguments| whole(date_of(&arguments[0])?.weekday().to_sunday_one_offset())),
    Builtin::new("Hour", "time", "integer", "From 0 to 23.", |_, arguments| whole(time_of(&arguments[0])?.hour())),
    Builtin::new("Minute", "time", "integer", "From 0 to 59.", |_, arguments| whole(time_of(&arguments[0])?.minute())),
    Builtin::new("Second", "time", "integer", "From 0 to 59, without the fraction.",
        |_, arguments| whole(time_of(&arguments[0])?.second())),
    Builtin::new("AddToDate", "date, years, months, days", "date",
        "Adds the years and months, goes back to the month's last day if that leads past it, and then adds the days.",
        |_, arguments| Ok(calendar::shifted(date_of(&arguments[0])?, &arguments[1..])?.into())),
    Builtin::new("AddToDateTime", "datetime, years, months, days, hours, minutes, seconds", "datetime",
        "The same, and then adds the time. Every day has 24 hours.", calendar::add_to_datetime),
    Builtin::new("AddToTime", "time, hours, minutes, seconds", "time", "Adds to a time, going round at midnight.",
        |_, arguments| Ok(time_of(&arguments[0])?.wrapping_add(calendar::duration(&arguments[1..])?).into())),
    Builtin::new("Days", "date", "integer", "The Julian day number. Subtract two for the days between their dates.",
        calendar::julian_day),
    Builtin::new("Days360", "from, to", "integer",
        "The days between, with 30 in each month. A 31st counts as the 30th: at the end, only if the start is a 30th or 31st.",
        calendar::days_360),
    Builtin::new("Days365", "from, to", "integer", "The days between, not counting any 29 February.", calendar::days_365),
    Builtin::new("DateTimeToLocalizedString", "value, pattern", "string",
        "Writes a date or time in English by a Java pattern, as in `yyyy-MM-dd HH:mm:ss.SSS`; an empty one gives empty text. \
         The letters are `yMdDEuHkhKmsSazZX`, and others go in single quotes.",
        pattern::write),
    Builtin::new("DateTimeToTimeZone", "datetime, from, to", "datetime",
        "The same moment in another zone: a name such as `Europe/Paris`, `UTC` or `GMT`, `Base` or `Local` for the project's, \
         or `EST`, `CST`, `MST` or `PST`, which keep summer time.",
        zones::convert),
    Builtin::new("TimeZoneOffset", "datetime, [zone]", "string",
        "How far the zone, or the project's, is then from UTC, as in `-05:00`.", zones::offset),
    Builtin::new("IsDaylightSavings", "datetime, [zone]", "boolean", "Whether the zone, or the project's, is then on summer time.",
        zones::is_summer_time),
    Builtin::new("ISOToDateTime", "text", "datetime",
        "Reads ISO 8601. With an offset or `Z`, the result is that moment in the project's zone.", zones::from_iso),
];

fn whole(part: impl Into<i64>) -> Result<Val> {
    Ok(Val::Int(part.into()))
}

fn or_empty(value: Option<impl Into<Val>>, scalar: Scalar) -> Val {
    value.map_or(Val::Empty(scalar), Into::into)
}

fn required<T>(value: Option<T>, scalar: Scalar) -> Result<T> {
    value.ok_or_else(|| {
        Fault::new(format!("the {} is empty", scalar.name())).with_hint("test it with `All` first".to_owned())
    })
}

#[inline]
fn date_of(value: &Val) -> Result<Date> {
    if let Val::Date(date) = value { Ok(*date) } else { required(value.date()?, Scalar::Date) }
}

fn time_of(value: &Val) -> Result<Time> {
    required(value.time()?, Scalar::Time)
}

fn datetime_of(value: &Val) -> Result<DateTime> {
    required(value.datetime()?, Scalar::DateTime)
}
