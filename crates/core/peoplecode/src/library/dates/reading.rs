//! Reading dates and times from text. Beyond what a field takes, only spellings with one reading are accepted.

use backshift_value::{Date, DateTime, Time};

use crate::{Fault, Result, Val};

pub fn date(value: &Val) -> Result<Option<Date>> {
    read(value, Val::date, "a date", "write the year first, as in 2024-01-31, or give the parts to `Date3`")
}

pub fn time(value: &Val) -> Result<Option<Time>> {
    read(value, Val::time, "a time", "write it as 14:30:00 or 2:30 PM, or give the parts to `Time3`")
}

pub fn datetime(value: &Val) -> Result<Option<DateTime>> {
    read(
        value,
        Val::datetime,
        "a date and time",
        "write it as 2024-01-31 14:30:00; with an offset, use `ISOToDateTime`",
    )
}

fn read<T>(value: &Val, as_field: fn(&Val) -> Result<Option<T>>, what: &str, hint: &str) -> Result<Option<T>> {
    let respelled = || {
        let text = with_24_hours(&with_hyphens(value.text().ok()?.trim()))?;
        as_field(&text.into()).ok()
    };
    let found = as_field(value).ok().or_else(respelled);
    found.ok_or_else(|| Fault::about(value, format!("is not {what}")).with_hint(hint.to_owned()))
}

fn with_hyphens(text: &str) -> String {
    match text.as_bytes() {
        [_, _, _, _, b'/', _, _, b'/', ..] => text.replacen('/', "-", 2),
        digits if digits.len() == 8 && digits.iter().all(u8::is_ascii_digit) => {
            format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..])
        }
        _ => text.to_owned(),
    }
}

fn with_24_hours(text: &str) -> Option<String> {
    let upper = text.to_ascii_uppercase();
    let mut halves = [("AM", 0), ("PM", 12)].into_iter();
    let Some((clock, half)) = halves.find_map(|(mark, half)| Some((upper.strip_suffix(mark)?, half))) else {
        return Some(upper);
    };
    let (before, minutes) = clock.trim_end().split_once(':')?;
    let (date, hour) = before.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let hour = hour.parse::<u8>().ok().filter(|hour| (1..=12).contains(hour))?;
    Some(format!("{date}{:02}:{minutes}", hour % 12 + half))
}
