use std::collections::BTreeSet;

use backshift_value::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::timing::{Days, Pattern, Slot, Times, Timing};
use crate::calendar::BusinessDays;

/// With changes of an hour, of half an hour, at midnight, by a whole day, and none.
const ZONES: [&str; 12] = [
    "UTC",
    "Europe/Berlin",
    "Europe/Dublin",
    "America/New_York",
    "America/Santiago",
    "America/Havana",
    "America/St_Johns",
    "Australia/Lord_Howe",
    "Africa/Cairo",
    "Asia/Kathmandu",
    "Antarctica/Troll",
    "Pacific/Chatham",
];

fn timing(times: &str, zone: &str, days: Days) -> Timing {
    let times = times.parse().map_or_else(|_| Times::Cron(Pattern::parse(times).unwrap().into()), Times::Every);
    Timing { times, zone: TimeZone::get(zone).unwrap(), days, start: None, end: None }
}

fn closed(holidays: &[&str]) -> BusinessDays {
    BusinessDays { holidays: holidays.iter().map(|day| day.parse().unwrap()).collect(), ..BusinessDays::default() }
}

fn from(at: Timestamp) -> Slot {
    Slot { at, covers: None }
}

#[track_caller]
fn check(timing: &Timing, calendar: &BusinessDays, after: &str, expected: &[&str]) {
    let slots = timing.slots(from(after.parse().unwrap()), calendar).take(expected.len());
    let found = slots.map(|slot| slot.at.to_zoned_datetime(timing.zone.clone()).strftime("%m-%d %H:%M%:z").to_string());
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_stated_time_fires_once_on_the_days_of_a_clock_change() {
    let (nightly, none) = (timing("30 2 * * *", "Europe/Berlin", Days::All), closed(&[]));
    check(&nightly, &none, "2027-03-27T02:30+01", &["03-28 03:00+02:00", "03-29 02:30+02:00"]);
    check(&nightly, &none, "2027-10-30T02:30+02", &["10-31 02:30+02:00", "11-01 02:30+01:00"]);
    check(&nightly, &none, "2027-10-31T02:10+01", &["11-01 02:30+01:00"]);
    let twice = timing("30 2,14 * * *", "Europe/Berlin", Days::All);
    check(&twice, &none, "2027-03-28T00:00+01", &["03-28 03:00+02:00", "03-28 14:30+02:00"]);
    check(&twice, &none, "2027-10-31T00:00+02", &["10-31 02:30+02:00", "10-31 14:30+01:00"]);
}

#[test]
fn an_hourly_schedule_loses_no_hour() {
    for times in ["0 * * * *", "@hourly", "1h"] {
        let (hourly, none) = (timing(times, "Europe/Berlin", Days::All), closed(&[]));
        check(&hourly, &none, "2027-03-28T00:30+01", &["03-28 01:00+01:00", "03-28 03:00+02:00"]);
        check(&hourly, &none, "2027-10-31T01:30+02", &["10-31 02:00+02:00", "10-31 02:00+01:00", "10-31 03:00+01:00"]);
    }
}

#[test]
fn days_off_drop_or_move_a_slot() {
    // 25 December 2027 is a Saturday.
    let christmas = closed(&["2027-12-24", "2027-12-27", "2027-12-31"]);
    let cases: [(&str, Days, &[&str]); 9] = [
        ("0 9 25 * *", Days::Skip, &["01-25 09:00+00:00"]),
        ("0 9 25 * *", Days::Next, &["12-28 09:00+00:00", "01-25 09:00+00:00"]),
        ("0 9 25 * *", Days::Previous, &["12-23 09:00+00:00", "01-25 09:00+00:00"]),
        ("0 9 * * *", Days::Next, &["12-23 09:00+00:00", "12-28 09:00+00:00", "12-29 09:00+00:00"]),
        ("0 9,17 1 * *", Days::Previous, &["12-30 09:00+00:00", "12-30 17:00+00:00", "02-01 09:00+00:00"]),
        ("0 9 * * *", Days::Nth(1), &["01-03 09:00+00:00", "02-01 09:00+00:00"]),
        ("0 9 * * *", Days::Nth(-1), &["12-30 09:00+00:00", "01-31 09:00+00:00"]),
        ("0 9 * 3,6 *", Days::Nth(-2), &["03-30 09:00+00:00", "06-29 09:00+00:00"]),
        ("12h", Days::Skip, &["12-23 12:00+00:00", "12-28 00:00+00:00"]),
    ];
    for (times, days, expected) in cases {
        check(&timing(times, "UTC", days), &christmas, "2027-12-23T00:00Z", expected);
    }
}

#[test]
fn a_change_of_holidays_never_brings_a_payday_again() {
    let start = from("2027-01-02T00:00Z".parse().unwrap());
    for (times, days, holiday) in [
        ("0 9 26 * *", Days::Previous, "2027-01-26"),
        ("0 9 26 * *", Days::Next, "2027-01-26"),
        ("0 9 * * *", Days::Nth(-1), "2027-01-29"),
        ("0 9 * * *", Days::Nth(3), "2027-01-04"),
    ] {
        let (payday, calendars) = (timing(times, "UTC", days), [closed(&[]), closed(&[holiday])]);
        for (before, after) in [(0, 1), (1, 0)] {
            let paid = payday.next(start, &calendars[before]).unwrap();
            let next = payday.next(paid, &calendars[after]).unwrap();
            assert_eq!([paid, next].map(|slot| payday.day_of(slot.at).month()), [1, 2], "{times} {days:?}");
        }
    }
}

#[test]
fn start_and_end_are_included_and_anchor_an_interval() {
    let (start, end) = ("2027-05-01T06:10Z".parse().ok(), "2027-05-01T09:10Z".parse().ok());
    let timing = Timing { start, end, ..timing("90m", "UTC", Days::All) };
    check(&timing, &closed(&[]), "2027-01-01T00:00Z", &["05-01 06:10+00:00", "05-01 07:40+00:00", "05-01 09:10+00:00"]);
    assert_eq!(timing.next(from(end.unwrap()), &closed(&[])), None);
}

#[test]
fn start_and_end_bound_the_day_that_the_pattern_names() {
    // 25 April 2027 is a Sunday, 1 May a Saturday and 1 August a Sunday.
    let cases: [(&str, Days, &str, &str, &[&str]); 5] = [
        ("0 6 25 * *", Days::Next, "03-01T00", "04-25T23", &["03-25T06", "04-26T06"]),
        ("0 6 25 * *", Days::Next, "04-26T00", "05-31T23", &["05-25T06"]),
        ("0 6 1 * *", Days::Previous, "05-01T00", "07-31T23", &["04-30T06", "06-01T06", "07-01T06"]),
        ("0 6,18 1 5,8 *", Days::Previous, "05-01T12", "08-01T12", &["04-30T18", "07-30T06"]),
        ("0 6,18 1 5,8 *", Days::Next, "05-01T12", "08-01T12", &["05-03T18", "08-02T06"]),
    ];
    let at = |hour: &str| format!("2027-{hour}:00Z").parse::<Timestamp>().unwrap();
    for (times, days, start, end, expected) in cases {
        let timing = Timing { start: Some(at(start)), end: Some(at(end)), ..timing(times, "UTC", days) };
        let found = Vec::from_iter(timing.slots(from(at("01-01T00")), &closed(&[])).map(|slot| slot.at));
        assert_eq!(found, Vec::from_iter(expected.iter().map(|hour| at(hour))), "{times} {days:?}");
    }
}

#[test]
fn a_slot_moved_into_the_past_is_owed_until_its_named_time() {
    let (payday, holiday) = (timing("0 9,17 26 * *", "UTC", Days::Previous), closed(&["2027-01-26"]));
    for after in ["2027-01-25T12:00Z", "2027-01-26T08:00Z"] {
        check(&payday, &holiday, after, &["01-25 09:00+00:00", "01-25 17:00+00:00", "02-26 09:00+00:00"]);
    }
    check(&payday, &holiday, "2027-01-26T09:00Z", &["01-25 17:00+00:00", "02-26 09:00+00:00"]);
    check(&payday, &holiday, "2027-01-26T17:00Z", &["02-26 09:00+00:00"]);
}

#[test]
fn patterns_that_cannot_fire_are_refused() {
    for text in ["", "* * * *", "61 * * * *", "0 0 30 2 *", "0 0 * * FUN", "@reboot", "0 0 0 * * * 2030", "*/0 * * * *"]
    {
        assert!(Pattern::parse(text).is_err(), "{text}");
    }
    let never = timing("0 9 * * SAT", "UTC", Days::Skip);
    assert_eq!(never.next(from(Timestamp::UNIX_EPOCH), &closed(&[])), None);
}

/// A little before a clock change of the zone, or any time if it has none.
fn near_a_change(zone: &TimeZone, random: &mut fastrand::Rng) -> Timestamp {
    let any = Timestamp::from_second(random.i64(1_600_000_000..2_000_000_000)).unwrap();
    let change = zone.following(any).next().map_or(any, |change| change.timestamp());
    change - SignedDuration::from_millis(random.i64(0..200_000_000))
}

#[test]
fn in_every_zone_days_and_hours_come_once_and_in_order() {
    let (mut random, none) = (fastrand::Rng::with_seed(7), closed(&[]));
    let zones: Vec<_> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    for zone in zones.iter().map(String::as_str).chain(ZONES.repeat(20)) {
        let cron = format!("{} {} * * *", random.u8(0..60), random.choice([0, 1, 2, 3, 23]).unwrap());
        let (daily, hourly) = (timing(&cron, zone, Days::All), timing("0 * * * *", zone, Days::All));
        let start = from(near_a_change(&daily.zone, &mut random));
        for (timing, count, minutes) in [(&daily, 5, 20 * 60..=28 * 60), (&hourly, 60, 30..=90)] {
            let slots: Vec<_> = timing.slots(start, &none).take(count).collect();
            assert!(slots.len() == count && slots[0].at > start.at, "{zone} {cron} {start:?}");
            for pair in slots.windows(2) {
                assert!(minutes.contains(&pair[1].at.duration_since(pair[0].at).as_mins()), "{zone} {cron} {pair:?}");
                // Whenever a server looks, it finds the same slot.
                let between = random.i64(pair[0].at.as_millisecond()..pair[1].at.as_millisecond());
                let between = from(Timestamp::from_millisecond(between).unwrap());
                assert_eq!(timing.next(between, &none), Some(pair[1]), "{zone} {cron} {between:?}");
            }
        }
    }
}

#[test]
fn moved_slots_are_those_that_moving_each_day_gives() {
    let mut random = fastrand::Rng::with_seed(11);
    let year: Vec<Date> = jiff::civil::date(2027, 1, 1).series(1.day()).take(365).collect();
    for zone in ZONES.repeat(3) {
        let holidays = year.iter().copied().filter(|_| random.u8(0..5) == 0).collect();
        let (calendar, dates) = (BusinessDays { holidays, ..closed(&[]) }, [random.i8(1..=31), random.i8(1..=31)]);
        for (days, step) in [(Days::Next, 1), (Days::Previous, -1)] {
            let timing = timing(&format!("30 2 {},{} * *", dates[0], dates[1]), zone, days);
            let named = year.iter().filter(|day| dates.contains(&day.day()));
            let moved = named.filter_map(|day| day.series(step.days()).find(|day| calendar.contains(*day)));
            let inner = |day: &Date| (year[40]..year[320]).contains(day);
            let expected: BTreeSet<_> = moved.filter(inner).collect();
            let slots = timing.slots(from("2027-01-01T00:00Z".parse().unwrap()), &calendar).take(26);
            let found: Vec<_> = slots.map(|slot| timing.day_of(slot.at)).filter(inner).collect();
            assert_eq!(found, Vec::from_iter(expected), "{zone} {dates:?} {days:?}");
        }
    }
}
