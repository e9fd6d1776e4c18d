//! Writing a date or a time by a Java pattern.

use std::fmt::Write;

use backshift_value::{Date, DateTime, Time};

use super::zones::in_zone;
use crate::{Env, Fault, Result, Str, Val};

const MAX_RUN: usize = 9;
const DATE_LETTERS: &str = "yMdDEuzZX";

pub fn write(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (moment, has_date) = match &arguments[0] {
        Val::Time(time) => (Date::constant(1970, 1, 1).to_datetime(*time), false),
        Val::Date(date) => (date.to_datetime(Time::midnight()), true),
        other if let Some(moment) = other.datetime()? => (moment, true),
        _ => return Ok("".into()),
    };
    let wrong = |words: &str, hint: &str| Fault::about(&arguments[1], words).with_hint(hint.to_owned());
    let pattern = arguments[1].text()?;
    let (mut rest, mut quoted, mut out) = (&**pattern, false, Str::default());
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if rest.starts_with("''") {
            length = 2;
            _ = out.write_char('\'');
        } else if first == '\'' {
            quoted = !quoted;
        } else if quoted || !first.is_ascii_alphabetic() {
            _ = out.write_char(first);
        } else if !has_date && DATE_LETTERS.contains(first) {
            return Err(wrong("asks for the date of a time, which has none", "write minutes as `mm`"));
        } else {
            length = rest.len() - rest.trim_start_matches(first).len();
            if length > MAX_RUN || !write_part(env, &mut out, moment, first, length)? {
                let hint = "write a year as `yyyy` and a day as `dd`, and put plain letters in single quotes";
                return Err(
                    wrong(&format!("has a run of `{first}`, which is not a part of a date"), hint).naming(&rest[..1])
                );
            }
        }
        Str::admit(out.len())?;
        rest = &rest[length..];
    }
    if quoted {
        return Err(wrong("has a quote that is never closed", "write `''` for a quote itself"));
    }
    env.heap().charge(out.len());
    Ok(out.into())
}

/// False for a letter with no meaning. `Y`, Java's year of the week, is one: it is wrong for a few days of each year.
fn write_part(env: &Env, out: &mut Str, moment: DateTime, letter: char, width: usize) -> Result<bool> {
    let hour = i16::from(moment.hour());
    let number = match (letter, width) {
        ('y', 2) => moment.year() % 100,
        ('y', _) => moment.year(),
        ('M', 1 | 2) => moment.month().into(),
        ('d', _) => moment.day().into(),
        ('D', _) => moment.day_of_year(),
        ('u', 1) => moment.weekday().to_monday_one_offset().into(),
        ('H', _) => hour,
        ('k', _) => (hour + 23) % 24 + 1,
        ('K', _) => hour % 12,
        ('h', _) => (hour + 11) % 12 + 1,
        ('m', _) => moment.minute().into(),
        ('s', _) => moment.second().into(),
        _ => return Ok(words(env, moment, letter, width)?.is_some_and(|words| out.write_str(&words).is_ok())),
    };
    Ok(write!(out, "{number:0width$}").is_ok())
}

fn words(env: &Env, moment: DateTime, letter: char, width: usize) -> Result<Option<String>> {
    let plain = |format| moment.strftime(format).to_string();
    let zoned = |format| in_zone(env, moment, None).map(|moment| moment.strftime(format).to_string());
    Ok(Some(match (letter, width) {
        ('M', 3) => plain("%b"),
        ('M', _) => plain("%B"),
        ('E', ..=3) => plain("%a"),
        ('E', _) => plain("%A"),
        ('a', _) => plain("%p"),
        ('S', _) => format!("{:09}", moment.subsec_nanosecond())[..width].to_owned(),
        ('z', ..=3) => zoned("%Z")?,
        ('X', ..=3) if zoned("%z")? == "+0000" => "Z".into(),
        ('X', 1) => zoned("%z")?.chars().take(3).collect(),
        ('X', 2) | ('Z', _) => zoned("%z")?,
        ('X', 3) => zoned("%:z")?,
        _ => return Ok(None),
    }))
}
