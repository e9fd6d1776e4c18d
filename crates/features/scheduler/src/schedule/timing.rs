//! When a schedule's next slot is. These are plain functions of a time and a calendar.

use backshift_definitions::Duration;
use backshift_value::Date;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::calendar::BusinessDays;

/// More than the eight years that can lie between two 29ths of February.
const MAX_DAYS_SEARCHED: usize = 3300;
/// The longest run of days off that a slot is moved across.
const MAX_DAYS_MOVED: usize = 366;
const TICK: SignedDuration = SignedDuration::from_micros(1);

#[derive(Debug, Clone)]
pub(crate) enum Times {
    Cron(Box<Pattern>),
    /// Counted from the start, or else from 1970, so that neither a deployment nor a long run shifts it.
    Every(Duration),
}

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    whole: Cron,
    /// Its times of day, on any day.
    daily: Cron,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        // Stated times of day happen once on the days of a clock change. Those with `*` or `/` follow real time.
        let parser = CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed);
        let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let parse = |text: &str| parser.parse(text).map_err(|error| error.to_string());
        let whole = parse(text)?;
        let fields: Vec<_> = text.split_whitespace().collect();
        let times = match fields.len() {
            5.. => fields[..fields.len() - 3].join(" "),
            _ if text.trim().eq_ignore_ascii_case("@hourly") => "0 *".into(),
            _ => "0 0".into(),
        };
        let pattern = Self { whole, daily: parse(&format!("{times} * * *"))? };
        let some_year = jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0);
        pattern.whole.find_next_occurrence(&some_year, true).map(|_| pattern).map_err(|_| "there is no such day".into())
    }

    /// Whether it names no day of the month or of the week.
    pub fn is_for_any_day(&self) -> bool {
        self.whole.pattern.is_dom_wildcard() && self.whole.pattern.is_dow_wildcard()
    }

    fn names(&self, day: Date) -> bool {
        self.whole.find_next_occurrence(&day.at(0, 0, 0, 0), true).is_ok_and(|next| next.date() == day)
    }
}

/// What the calendar has to do with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Days {
    All,
    /// A slot on a day off is dropped.
    Skip,
    /// It moves to the next business day, and is one with that day's own slot of the same time.
    Next,
    Previous,
    /// Only this business day of the month, from 1; or from its end, from -1.
    Nth(i32),
}

#[derive(Debug, Clone)]
pub(crate) struct Timing {
    pub times: Times,
    pub zone: TimeZone,
    pub days: Days,
    /// Both are included.
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot {
    pub at: Timestamp,
    /// Where the calendar chose its day, the last day that it stands for. A change of holidays cannot bring that again.
    pub covers: Option<Date>,
}

impl Timing {
    pub fn day_of(&self, at: Timestamp) -> Date {
        self.zone.to_datetime(at).date()
    }

    /// The first slot that is later than `last`, if there is one.
    pub fn next(&self, last: Slot, calendar: &BusinessDays) -> Option<Slot> {
        let mut after = self.start.and_then(|start| start.checked_sub(TICK).ok()).map_or(last.at, |at| at.max(last.at));
        for _ in 0..MAX_DAYS_SEARCHED {
            let at = self.next_time(after).filter(|at| *at > after && self.end.is_none_or(|end| *at <= end))?;
            let day = self.day_of(at);
            let is_new = |covers: &Date| Some(*covers) > last.covers || day == self.day_of(last.at);
            match self.days {
                Days::All => return Some(Slot { at, covers: None }),
                Days::Skip if calendar.contains(day) => return Some(Slot { at, covers: None }),
                _ => {}
            }
            if let Some(covers) = self.covered(day, calendar).filter(is_new) {
                return Some(Slot { at, covers: Some(covers).max(last.covers) });
            }
            let tomorrow = day.tomorrow().ok()?.to_zoned_datetime(self.zone.clone()).ok()?.timestamp();
            after = tomorrow.checked_sub(TICK).ok()?.max(at);
        }
        None
    }

    pub fn slots<'a>(&'a self, last: Slot, calendar: &'a BusinessDays) -> impl Iterator<Item = Slot> + 'a {
        std::iter::successors(Some(last), |last| self.next(*last, calendar)).skip(1)
    }

    fn next_time(&self, after: Timestamp) -> Option<Timestamp> {
        match &self.times {
            Times::Every(every) => {
                let (origin, step) = (self.start.map_or(0, Timestamp::as_microsecond), every.as_millis() as i64 * 1000);
                let passed = (after.as_microsecond() - origin).checked_div_euclid(step)?;
                Timestamp::from_microsecond(origin + (passed + 1) * step).ok()
            }
            Times::Cron(pattern) => {
                let cron =
                    if matches!(self.days, Days::Next | Days::Previous) { &pattern.daily } else { &pattern.whole };
                let second = Timestamp::from_second(after.as_microsecond().div_euclid(1_000_000)).ok()?;
                cron.find_next_occurrence(&second.to_zoned_datetime(self.zone.clone()), false)
                    .ok()
                    .map(|at| at.timestamp())
            }
        }
    }

    /// The last day that the slots of `day` stand for, if it has any by the calendar's choice.
    fn covered(&self, day: Date, calendar: &BusinessDays) -> Option<Date> {
        let Times::Cron(pattern) = &self.times else { return None };
        let with_days_off = |step: i32| {
            let beside = day.series(step.days()).skip(1).take(MAX_DAYS_MOVED);
            let days = beside.take_while(|other| !calendar.contains(*other)).chain([day]);
            days.filter(|day| pattern.names(*day)).max()
        };
        match self.days {
            _ if !calendar.contains(day) => None,
            Days::All | Days::Skip => None,
            Days::Next => with_days_off(-1),
            Days::Previous => with_days_off(1),
            Days::Nth(nth) => {
                let beside = day.series((-nth.signum()).days()).take_while(|other| other.month() == day.month());
                let place = beside.filter(|other| calendar.contains(*other)).count();
                (place == nth.unsigned_abs() as usize).then(|| day.last_of_month())
            }
        }
    }
}
