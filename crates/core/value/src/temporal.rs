//! Reading dates and times: ISO 8601, and PeopleSoft's `YYYY-MM-DD-HH.MI.SS.ffffff`.

use jiff::civil::{Date, DateTime, Time};

pub fn parse_time(text: &str) -> Option<Time> {
    let iso = if text.contains(':') { text.to_owned() } else { text.replacen('.', ":", 2) };
    // An offset would be dropped in silence, and bare digits are more likely a mistake than a time.
    if !iso.contains(':') || !iso.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b':' | b'.')) {
        return None;
    }
    let padded = if iso.find(':') == Some(1) { format!("0{iso}") } else { iso };
    padded.parse().ok().map(to_microseconds)
}

/// A date alone is its midnight.
pub fn parse_datetime(text: &str) -> Option<DateTime> {
    let (date, rest) = text.split_at_checked(10)?;
    let date: Date = date.parse().ok()?;
    match rest.strip_prefix([' ', 'T', 't', '-']) {
        Some(time) => Some(date.to_datetime(parse_time(time)?)),
        None => rest.is_empty().then(|| date.to_datetime(Time::midnight())),
    }
}

/// Both databases keep microseconds.
pub fn to_microseconds(time: Time) -> Time {
    time.with().nanosecond(0).build().unwrap_or(time)
}

/// The text of a date and time, less a `+02` or `-05:30` at its end.
pub fn without_offset(text: &str) -> &str {
    let time = text.find(':').unwrap_or(text.len());
    text[time..].find(['+', '-']).map_or(text, |sign| &text[..time + sign])
}
