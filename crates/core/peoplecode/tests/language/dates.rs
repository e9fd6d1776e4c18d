use jiff::ToSpan;
use jiff::civil::date;
use proptest::prelude::*;

use crate::check;
use crate::expressions::{give, refuse, seeded};

const SETUP: &str = "Local date &empty; &d = Date3(2024, 1, 31); &m = DateTime6(2024, 7, 4, 0, 5, 9.25);";

#[test]
fn dates_are_made_read_and_taken_apart() {
    give(
        SETUP,
        &[
            (
                "Date(20240229) | Date(0) | ' ' | Time(3661.5) | ' ' | Time3(23, 59, 59)",
                "2024-02-29 01.01.01.500000 23.59.59.000000",
            ),
            ("DateValue('2024/01/31') = &d And DateValue('20240131') = &d And None(DateValue(' '))", "True"),
            ("TimeValue('12:30 am') | ' ' | TimeValue('2:30:05 PM')", "00.30.00.000000 14.30.05.000000"),
            ("DateTimeValue(String(&m)) = &m And DateTimeValue('2024/07/04 12:05:09.25 AM') = &m", "True"),
            (
                "IsDate('2023-02-29') | IsDate('') | IsDate(&d) | IsTime('25:00') | IsDateTime('2024-01-31T10:00')",
                "FalseFalseTrueFalseTrue",
            ),
            ("DatePart(&m) | ' ' | TimePart(&m) | DatePart(&empty)", "2024-07-04 00.05.09.250000"),
            ("Year(&d) | Month(&d) | Day(&d) | Weekday(&d) | ' ' | Hour(&m) | Minute(&m) | Second(&m)", "20241314 059"),
        ],
    );
}

#[test]
fn dates_are_counted_with() {
    give(
        SETUP,
        &[
            (
                "AddToDate(&d, 0, 1, 0) | ' ' | AddToDate(&d, 1, 1, -1) | ' ' | AddToDate(&d, 1, -14, 1)",
                "2024-02-29 2025-02-27 2023-12-01",
            ),
            ("AddToDate(Date(20240229), 1, 1, 0)", "2025-03-29"),
            ("AddToDateTime(&m, 0, 0, 1, -1, 0, 0.75)", "2024-07-04-23.05.10.000000"),
            ("AddToTime(Time3(23, 0, 0), 2, -30, 0)", "00.30.00.000000"),
            ("Days(Date(20000101))", "2451545"),
            ("Days360(&d, Date(20240331)) | ' ' | Days360(Date(20240115), &d)", "60 16"),
            ("Days365(Date(20240228), Date(20240301)) | ' ' | Days365(Date(20250131), &d)", "1 -365"),
            (
                "DateTimeToTimeZone(&m, 'EST', 'europe/paris') | DateTimeToTimeZone(&empty, 'Base', 'UTC')",
                "2024-07-04-06.05.09.250000",
            ),
            ("TimeZoneOffset(&m) | TimeZoneOffset(&d, 'PST') | IsDaylightSavings(&m, 'PST')", "+00:00-08:00True"),
            ("ISOToDateTime('2024-01-31T01:00:00+02:00') | ISOToDateTime('')", "2024-01-30-23.00.00.000000"),
        ],
    );
}

#[test]
fn dates_are_written_by_java_patterns() {
    for (value, pattern, expected) in [
        ("&m", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-07-04T00:05:09.250Z"),
        ("&m", "EEE, d MMM yy h:mm a Z z", "Thu, 4 Jul 24 12:05 AM +0000 UTC"),
        ("&d", "EEEE MMMM '''day' DDD''é u k K", "Wednesday January 'day 031'é 3 24 0"),
        ("Time3(14, 0, 0)", "hhmm", "0200"),
        ("&empty", "yyyy", ""),
    ] {
        give(SETUP, &[(&format!("DateTimeToLocalizedString({value}, \"{pattern}\")"), expected)]);
    }
}

#[test]
fn no_date_is_guessed() {
    refuse(
        SETUP,
        &[
            ("&x = Year(&empty)", "the date is empty"),
            ("&x = AddToDate(&empty, 0, 0, 1)", "the date is empty"),
            ("&x = Date3(2023, 2, 29)", "is not a date"),
            ("&x = Date(240131)", "YYYYMMDD"),
            ("&x = Time3(24, 0, 0)", "is not a time of day"),
            ("&x = Time(86400)", "within one day"),
            ("&x = DateValue('01/02/2024')", "is not a date"),
            ("&x = TimeValue('13:00 PM')", "is not a time"),
            ("&x = AddToDate(&d, 0, 1.5, 0)", "not a whole number"),
            ("&x = AddToDate(&d, -2024, 0, 0)", "outside the years"),
            ("&x = AddToDate(&d, 9223372036854775807, 0, 0)", "outside the years"),
            ("&x = DateTimeToTimeZone(&m, 'UTC', 'IST')", "is not a time zone"),
            ("&x = DateTimeToLocalizedString(&d, 'YYYY')", "run of `Y`"),
            ("&x = DateTimeToLocalizedString(&d, \"'a\")", "never closed"),
            ("&x = DateTimeToLocalizedString(Time(1), 'HH:MM')", "which has none"),
        ],
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn adding_days_and_counting_them_agree(days in -300_000..300_000_i32) {
        let script = format!(
            "&from = Date(20000101); &to = AddToDate(&from, 0, 0, {days});
             Say(Date(Value(DateTimeToLocalizedString(&to, 'yyyyMMdd')))); Say(Days(&to) - Days(&from));"
        );
        check(&script, &format!("{} | {days}", date(2000, 1, 1) + days.days()));
    }
}
