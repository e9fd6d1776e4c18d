//! The types that a field can have, and fitting a value to one.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Time;
use serde::{Deserialize, Serialize};

use crate::temporal::{parse_datetime, parse_time, to_microseconds, without_offset};
use crate::{Decimal, Value, ValueError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum FieldType {
    Char(u32),
    Text,
    Integer,
    Number { precision: u8, scale: u8 },
    Boolean,
    Date,
    Time,
    DateTime,
}

impl FieldType {
    /// One less than a decimal holds, which leaves the digit that decides the rounding.
    pub const MAX_PRECISION: u8 = 33;
    /// PostgreSQL's limit for `varchar(n)`.
    pub const MAX_LENGTH: u32 = 10_485_760;
    pub const NAMES: [&str; 8] = ["char", "text", "integer", "number", "boolean", "date", "time", "datetime"];

    pub fn is_text(self) -> bool {
        matches!(self, Self::Char(_) | Self::Text)
    }

    /// Converts as an SQL assignment does: numbers are rounded to the scale, and nothing is cut.
    #[inline]
    pub fn fit(self, value: Value) -> Result<Value, ValueError> {
        match (self, &value) {
            (_, Value::Null) | (Self::Integer, Value::Int(_)) => Ok(value),
            _ => self.convert(value),
        }
    }

    /// Reads text that a person wrote. Unlike [`FieldType::fit`] it refuses to round.
    pub fn parse(self, text: &str) -> Result<Value, ValueError> {
        if self.is_text() {
            return self.fit(text.into());
        }
        let text = text.trim();
        if text.is_empty() {
            return Ok(Value::Null);
        }
        let value = self.fit(text.into())?;
        let exact = match value {
            Value::Int(whole) => text.parse() == Ok(Decimal::from(whole)),
            Value::Number(number) => text.parse() == Ok(number),
            Value::Date(_) => parse_datetime(text).is_some_and(|moment| moment.time() == Time::midnight()),
            _ => true,
        };
        if exact { Ok(value) } else { Err(self.too_small_for(&text.into())) }
    }

    /// What PeopleSoft stores for "no value".
    pub fn blank(self) -> Value {
        match self {
            Self::Char(_) => " ".into(),
            Self::Integer => Value::Int(0),
            Self::Number { scale, .. } => Decimal::new(0, scale.into()).into(),
            Self::Text | Self::Boolean | Self::Date | Self::Time | Self::DateTime => Value::Null,
        }
    }

    /// Whether every value of `narrower` is also one of this type.
    pub fn holds(self, narrower: Self) -> bool {
        match (self, narrower) {
            (Self::Text, Self::Char(_)) => true,
            (Self::Char(wide), Self::Char(narrow)) => wide >= narrow,
            (Self::Number { precision, scale }, Self::Number { precision: old_precision, scale: old_scale }) => {
                scale >= old_scale && precision - scale >= old_precision - old_scale
            }
            _ => self == narrower,
        }
    }

    fn convert(self, value: Value) -> Result<Value, ValueError> {
        let converted = match (self, &value) {
            (_, Value::Bytes(_) | Value::List(_)) => None,
            (Self::Char(_) | Self::Text, _) => return self.fit_text(value),
            (Self::Integer | Self::Number { .. }, _) => return self.fit_number(&value),
            (Self::Boolean, Value::Bool(flag)) => Some(Value::Bool(*flag)),
            (Self::Boolean, Value::Int(flag @ (0 | 1))) => Some(Value::Bool(*flag == 1)),
            (Self::Boolean, Value::Text(text)) => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "t" | "yes" | "y" | "1" => Some(Value::Bool(true)),
                "false" | "f" | "no" | "n" | "0" => Some(Value::Bool(false)),
                _ => None,
            },
            (Self::Date, Value::Date(date)) => Some((*date).into()),
            (Self::Date, Value::DateTime(moment)) => Some(moment.date().into()),
            (Self::Date, Value::Text(text)) => {
                parse_datetime(without_offset(text.trim())).map(|moment| moment.date().into())
            }
            (Self::Time, Value::Time(time)) => Some(to_microseconds(*time).into()),
            (Self::Time, Value::DateTime(moment)) => Some(to_microseconds(moment.time()).into()),
            (Self::Time, Value::Text(text)) => {
                parse_time(text.trim()).or_else(|| Some(parse_datetime(text.trim())?.time())).map(Value::from)
            }
            (Self::DateTime, Value::DateTime(moment)) => {
                Some(moment.date().to_datetime(to_microseconds(moment.time())).into())
            }
            (Self::DateTime, Value::Date(date)) => Some(date.to_datetime(Time::midnight()).into()),
            (Self::DateTime, Value::Text(text)) => parse_datetime(text.trim()).map(Value::from),
            _ => None,
        };
        converted.ok_or_else(|| self.mistyped(&value))
    }

    fn fit_text(self, value: Value) -> Result<Value, ValueError> {
        let text = if let Value::Text(text) = value { text } else { value.to_string().into() };
        // PostgreSQL cannot store it, and SQLite's functions stop at it.
        if text.contains('\0') {
            return Err(ValueError::Mistyped { value: "text with a NUL character".into(), expected: "storable" });
        }
        match self {
            Self::Char(length) if text.len() > length as usize && text.chars().count() > length as usize => {
                // As in SQL, padding beyond the length is not data.
                match text.char_indices().nth(length as usize) {
                    Some((end, _)) if text[end..].bytes().all(|byte| byte == b' ') => Ok(text[..end].into()),
                    _ => Err(self.too_small_for(&Value::Text(text))),
                }
            }
            _ => Ok(Value::Text(text)),
        }
    }

    fn fit_number(self, value: &Value) -> Result<Value, ValueError> {
        let number = match value {
            Value::Int(whole) => Decimal::from(*whole),
            Value::Number(number) => *number,
            Value::Text(text) => text.trim().parse().map_err(|_| self.mistyped(value))?,
            _ => return Err(self.mistyped(value)),
        };
        let fitted = match self {
            Self::Number { precision, scale } => {
                let rounded = number.round(scale.into()).ok();
                rounded.filter(|rounded| rounded.whole_digits() <= (precision - scale).into()).map(Value::Number)
            }
            _ => number.round(0).ok().and_then(Decimal::to_i64).map(Value::Int),
        };
        fitted.ok_or_else(|| self.too_small_for(value))
    }

    fn too_small_for(self, value: &Value) -> ValueError {
        ValueError::DoesNotFit { value: value.quoted(), target: self.to_string() }
    }

    fn mistyped(self, value: &Value) -> ValueError {
        let expected = match self {
            Self::Char(_) | Self::Text => "text",
            Self::Integer => "an integer",
            Self::Number { .. } => "a number",
            Self::Boolean => "true or false",
            Self::Date => "a date (YYYY-MM-DD)",
            Self::Time => "a time (HH:MM:SS)",
            Self::DateTime if value.as_str().is_some_and(|text| without_offset(text) != text) => {
                "a wall-clock time: it needs its offset. Keep it in a text field, or cast it to timestamp"
            }
            Self::DateTime => "a date and time (YYYY-MM-DD HH:MM:SS)",
        };
        ValueError::Mistyped { value: value.quoted(), expected }
    }
}

impl FromStr for FieldType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let compact = text.to_ascii_lowercase().replace(' ', "");
        let (name, sizes) = match compact.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((name, sizes)) => (name, sizes.split(',').map(|size| size.parse().unwrap_or(u32::MAX)).collect()),
            None => (compact.as_str(), Vec::new()),
        };
        let number = |precision: u32, scale: u32| {
            let valid = (1..=Self::MAX_PRECISION.into()).contains(&precision) && scale <= precision;
            valid.then_some(Self::Number { precision: precision as u8, scale: scale as u8 })
        };
        let parsed = match (name, sizes.as_slice()) {
            ("char", &[length]) => (1..=Self::MAX_LENGTH).contains(&length).then_some(Self::Char(length)),
            ("number", &[precision]) => number(precision, 0),
            ("number", &[precision, scale]) => number(precision, scale),
            ("text", []) => Some(Self::Text),
            ("integer", []) => Some(Self::Integer),
            ("boolean", []) => Some(Self::Boolean),
            ("date", []) => Some(Self::Date),
            ("time", []) => Some(Self::Time),
            ("datetime", []) => Some(Self::DateTime),
            _ => None,
        };
        parsed.ok_or_else(|| match name {
            "char" => format!("`{text}` needs a length from 1 to {}, as in `char(30)`", Self::MAX_LENGTH),
            "number" => format!(
                "`{text}` needs a precision from 1 to {} and a scale no larger, as in `number(13,2)`",
                Self::MAX_PRECISION
            ),
            _ => format!("unknown type `{text}`"),
        })
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Char(length) => write!(f, "char({length})"),
            Self::Number { precision, scale } => write!(f, "number({precision},{scale})"),
            Self::Text => f.write_str("text"),
            Self::Integer => f.write_str("integer"),
            Self::Boolean => f.write_str("boolean"),
            Self::Date => f.write_str("date"),
            Self::Time => f.write_str("time"),
            Self::DateTime => f.write_str("datetime"),
        }
    }
}

impl From<FieldType> for String {
    fn from(field_type: FieldType) -> Self {
        field_type.to_string()
    }
}

impl TryFrom<String> for FieldType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(field_type: &str, text: &str) -> Result<String, String> {
        let field_type: FieldType = field_type.parse()?;
        field_type.parse(text).map(|value| value.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn text_is_read_by_the_type() {
        for (field_type, text, expected) in [
            ("char(9)", "021000021", "021000021"),
            ("char(3)", "Zoë  ", "Zoë"),
            ("NUMBER(5, 2)", "0.1", "0.10"),
            ("integer", " 7.0 ", "7"),
            ("boolean", "Y", "true"),
            ("time", "9:05", "09:05:00"),
            ("datetime", "2026-01-31T09:00", "2026-01-31 09:00:00"),
            ("datetime", "2026-01-31-09.30.00.500000", "2026-01-31 09:30:00.5"),
        ] {
            assert_eq!(parsed(field_type, text).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn nothing_is_cut() {
        for (field_type, text) in [
            ("char(4)", "transfer"),
            ("number(5,2)", "1000"),
            ("number(5,2)", "1.005"),
            ("integer", "1.5"),
            ("integer", "9223372036854775808"),
            ("date", "2026-02-30"),
            ("date", "2026-02-03 10:00"),
            ("datetime", "2026-01-31T09:00:00+02:00"),
            ("text", "a\0b"),
        ] {
            assert!(parsed(field_type, text).is_err(), "{text} as {field_type}");
        }
    }

    #[test]
    fn rounding_can_overflow() {
        let money = FieldType::Number { precision: 4, scale: 2 };
        assert_eq!(money.fit("99.994".into()).unwrap().to_string(), "99.99");
        assert!(money.fit("99.995".into()).is_err());
    }
}
