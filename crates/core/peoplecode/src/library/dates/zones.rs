//! Time zones. A script's times are wall-clock times, by default in the project's zone.

use backshift_value::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::calendar::off_the_calendar;
use super::{datetime_of, or_empty, reading};
use crate::types::Scalar;
use crate::{Env, Fault, Result, Val};

/// In PeopleSoft these name regions, with their summer time, and not fixed offsets.
const REGIONS: [(&str, &str); 4] = [
    ("EST", "America/New_York"),
    ("CST", "America/Chicago"),
    ("MST", "America/Denver"),
    ("PST", "America/Los_Angeles"),
];

fn zone(env: &Env, name: Option<&Val>) -> Result<TimeZone> {
    let of_project = || Ok(env.host.now().time_zone().clone());
    let Some(name) = name else { return of_project() };
    let written = name.text()?.trim().to_ascii_uppercase();
    let region = REGIONS.iter().find(|(code, _)| *code == written).map_or(written.as_str(), |(_, region)| region);
    match region {
        "BASE" | "LOCAL" => of_project(),
        "UTC" | "GMT" => Ok(TimeZone::UTC),
        _ => TimeZone::get(region).ok().filter(|_| region.contains('/')).ok_or_else(|| {
            Fault::about(name, "is not a time zone").with_hint("write a name such as `Europe/Paris`".to_owned())
        }),
    }
}

/// A time that occurs twice is the first of the two, and one that the clocks skip moves forward.
pub fn in_zone(env: &Env, moment: DateTime, name: Option<&Val>) -> Result<ZonedDateTime> {
    zone(env, name)?.to_zoned_datetime(moment).map_err(|_| off_the_calendar())
}

pub fn convert(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let target = zone(env, arguments.get(2))?;
    let moment = arguments[0].datetime()?.map(|moment| in_zone(env, moment, arguments.get(1))).transpose()?;
    Ok(or_empty(moment.map(|moment| target.to_datetime(moment.timestamp())), Scalar::DateTime))
}

pub fn offset(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    Ok(in_zone(env, datetime_of(&arguments[0])?, arguments.get(1))?.strftime("%:z").to_string().into())
}

pub fn is_summer_time(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let moment = in_zone(env, datetime_of(&arguments[0])?, arguments.get(1))?;
    Ok(moment.time_zone().to_offset_info(moment.timestamp()).dst().is_dst().into())
}

pub fn from_iso(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let moment = match arguments[0].text()?.trim().parse::<Timestamp>() {
        Ok(instant) => Val::from(zone(env, None)?.to_datetime(instant)).datetime()?,
        Err(_) => reading::datetime(&arguments[0])?,
    };
    Ok(or_empty(moment, Scalar::DateTime))
}
