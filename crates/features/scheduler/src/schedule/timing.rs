//! When a schedule's next slot is. These are plain functions of a time and a calendar.

use backshift_definitions::Duration;
use backshift_value::Date;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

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
    pub text: String,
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
        let pattern = Self { text: text.to_owned(), whole, daily: parse(&format!("{times} * * *"))? };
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Both are included. They bound the time that the pattern names, wherever a day off moves it.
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

    /// The first slot that is still to be dealt with after `last`, if there is one.
    pub fn next(&self, last: Slot, calendar: &BusinessDays) -> Option<Slot> {
        self.moved_behind(last, calendar).or_else(|| self.search(last, self.start, calendar))
    }

    /// Where it goes on from when the time from `last` to `now` is left out.
    pub fn resumed(&self, last: Slot, now: Timestamp) -> Slot {
        // If an earlier day's slot stood for today, today must not look like a day whose slots are under way.
        let morrow = self.day_of(last.at).tomorrow().ok().filter(|_| last.covers >= Some(self.day_of(now)));
        let at = morrow.and_then(|day| self.just_before(day, Time::MIN)).map_or(now, |at| at.min(now));
        Slot { at: at.max(last.at), ..last }
    }

    /// A slot whose named time is after `last`, but which a day off has moved to before it.
    fn moved_behind(&self, last: Slot, calendar: &BusinessDays) -> Option<Slot> {
        if self.days != Days::Previous {
            return None;
        }
        let day = business_day_from(self.day_of(last.at), -1, calendar)?;
        // That day's slots have fired so far, and what lands on them is one with them.
        if day == self.day_of(last.at) && last.covers >= Some(day) {
            return None;
        }
        let (eve, start) = (self.just_before(day, Time::MIN)?, self.start.max(last.at.checked_add(TICK).ok()));
        self.search(Slot { at: eve, ..last }, start, calendar).filter(|slot| slot.at <= last.at)
    }

    /// The first slot that is later than `last`, and is named for no time before `start`.
    fn search(&self, last: Slot, start: Option<Timestamp>, calendar: &BusinessDays) -> Option<Slot> {
        // A slot that is named within the bounds may be moved out of them, as far as the nearest business day.
        let reach =
            |bound: Timestamp, step, time| self.on(business_day_from(self.day_of(bound), step, calendar)?, time);
        let (earliest, latest) = match self.days {
            Days::Previous => (start.and_then(|start| reach(start, -1, Time::MIN)), self.end),
            Days::Next => (start, self.end.and_then(|end| reach(end, 1, Time::MAX))),
            _ => (start, self.end),
        };
        let is_within = |at: Timestamp| start.is_none_or(|start| start <= at) && self.end.is_none_or(|end| at <= end);
        let mut after = earliest.and_then(|at| at.checked_sub(TICK).ok()).map_or(last.at, |at| at.max(last.at));
        for _ in 0..MAX_DAYS_SEARCHED {
            let at = self.next_time(after).filter(|at| *at > after && latest.is_none_or(|end| *at <= end))?;
            let (day, time) = (self.day_of(at), self.zone.to_datetime(at).time());
            let is_new = |covers: &Date| Some(*covers) > last.covers || day == self.day_of(last.at);
            match self.days {
                Days::All => return Some(Slot { at, covers: None }),
                Days::Skip if calendar.contains(day) => return Some(Slot { at, covers: None }),
                _ => {}
            }
            let counts =
                |named: Date| if named == day { Some(at) } else { self.on(named, time) }.is_some_and(is_within);
            if let Some(covers) = self.covered(day, calendar, counts).filter(is_new) {
                return Some(Slot { at, covers: Some(covers).max(last.covers) });
            }
            // Only the start's time of day can let a later slot of the same day count.
            let later = start.and_then(|start| self.just_before(day, self.zone.to_datetime(start).time()));
            after = later.filter(|later| *later >= at).or(self.just_before(day.tomorrow().ok()?, Time::MIN))?.max(at);
        }
        None
    }

    fn on(&self, day: Date, time: Time) -> Option<Timestamp> {
        self.zone.to_timestamp(day.to_datetime(time)).ok()
    }

    fn just_before(&self, day: Date, time: Time) -> Option<Timestamp> {
        self.on(day, time)?.checked_sub(TICK).ok()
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
    fn covered(&self, day: Date, calendar: &BusinessDays, counts: impl Fn(Date) -> bool) -> Option<Date> {
        let Times::Cron(pattern) = &self.times else { return None };
        let with_days_off = |step: i32| {
            let beside = day.series(step.days()).skip(1).take(MAX_DAYS_MOVED);
            let days = beside.take_while(|other| !calendar.contains(*other)).chain([day]);
            days.filter(|day| pattern.names(*day) && counts(*day)).max()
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

/// The first business day from `day` on, going forwards (1) or backwards (-1).
pub(super) fn business_day_from(day: Date, step: i32, calendar: &BusinessDays) -> Option<Date> {
    day.series(step.days()).take(MAX_DAYS_MOVED + 1).find(|day| calendar.contains(*day))
}
