//! A schedule's times as they were deployed, so that a later deployment can tell which slots it leaves behind.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Schedule;
use super::timing::{Days, Pattern, Times, Timing};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Rule {
    /// An interval or a pattern.
    times: String,
    zone: Option<String>,
    days: Days,
    pub calendar: Option<String>,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
}

impl Rule {
    pub fn of(schedule: &Schedule) -> Self {
        let Timing { times, zone, days, start, end } = &schedule.timing;
        Self {
            times: match times {
                Times::Cron(pattern) => pattern.text.clone(),
                Times::Every(every) => every.to_string(),
            },
            zone: zone.iana_name().map(str::to_owned),
            days: *days,
            calendar: schedule.calendar.as_ref().map(|calendar| calendar.name.key()),
            start: *start,
            end: *end,
        }
    }

    pub fn read(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Whether both give the same slots for as long as both last.
    pub fn has_times_of(&self, other: &Self) -> bool {
        Self { end: other.end, ..self.clone() } == *other
    }

    pub fn timing(&self) -> Option<Timing> {
        let cron = || Pattern::parse(&self.times).ok().map(|pattern| Times::Cron(pattern.into()));
        let times = self.times.parse().ok().map(Times::Every).or_else(cron)?;
        let zone = self.zone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
        Some(Timing { times, zone, days: self.days, start: self.start, end: self.end })
    }
}
