//! A value in a definition: a constant, a field, or text with fields in it.

use std::cmp::Ordering;

use backshift_definitions::{Cause, Diagnostic, Diagnostics, Field, Folder, Text};
use backshift_exec::handlers::{Medium, Wording};
use backshift_exec::{Error, Kind, Result};
use backshift_value::{Decimal, FieldType, Value};

#[derive(Debug)]
pub enum Operand {
    Constant(Value),
    Field(usize),
    Text(Wording),
}

/// The place of the field, if the text is `%Bind(FIELD)` and no more.
pub(crate) fn bound(text: &Text, fields: &[Field]) -> Option<Result<usize, Diagnostic>> {
    let (start, rest) = text.value.trim().split_at_checked("%Bind(".len())?;
    let name =
        rest.strip_suffix(')').filter(|name| start.eq_ignore_ascii_case("%Bind(") && !name.contains(')'))?.trim();
    Some(fields.iter().position(|field| field.name.is(name)).ok_or_else(|| {
        let mut unknown = Diagnostic::error(&text.span, format!("there is no attribute `{name}`"));
        unknown.suggest(name, fields.iter().map(|field| &field.name));
        unknown
    }))
}

impl Operand {
    /// A constant stays text until [`Operand::aim`].
    pub(crate) fn resolve(text: &Text, fields: &[Field], folder: &Folder, found: &mut Diagnostics) -> Self {
        match bound(text, fields) {
            Some(place) => found.take(place).map_or(Self::Constant(Value::Null), Self::Field),
            None if text.is_null() => Self::Constant(Value::Null),
            None if text.value.contains('%') => Self::Text(Wording::parse(text, Medium::Text, fields, folder, found)),
            None => Self::Constant(Value::Text(text.value.clone())),
        }
    }

    /// What is wrong with giving it to the target, as far as can be told now.
    pub(crate) fn aim(&self, fields: &[Field], target: &Field) -> Result<(), String> {
        match self {
            Self::Constant(value) => {
                accept(target, value.clone()).map(drop).map_err(|error| error.into_failure().message)
            }
            Self::Field(place) if fields[*place].sensitive && !target.sensitive => {
                Err(format!("`{}` is sensitive, and `{}` would show it", fields[*place].name, target.name))
            }
            Self::Field(_) | Self::Text(_) => Ok(()),
        }
    }

    pub(crate) fn value(&self, state: &[Value]) -> Result<Value> {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Field(place) => Ok(state[*place].clone()),
            Self::Text(wording) => wording.render(state).map(Value::from),
        }
    }
}

/// What the field holds once it is given the value from outside. Text is read exactly, as a person wrote it.
pub(crate) fn accept(field: &Field, value: Value) -> Result<Value> {
    let wrong = |problem: String| {
        Error::new(Kind::Action, format!("{}: {problem}", field.name)).caused_by(Cause::entry(&field.name))
    };
    let read = value.as_str().map(|text| field.field_type.parse(text)).unwrap_or(Ok(value));
    let value = read.and_then(|value| field.fit(value));
    let value =
        value.map_err(|error| wrong(if field.sensitive { error.without_value() } else { error.to_string() }))?;
    if field.values.is_empty() || value == field.empty() {
        return Ok(value);
    }
    let is_same = |code: &&Value| {
        **code == value || code.as_str().zip(value.as_str()).is_some_and(|(one, other)| one.eq_ignore_ascii_case(other))
    };
    field.values.iter().find(is_same).cloned().ok_or_else(|| {
        let codes: Vec<_> = field.values.iter().map(Value::to_string).collect();
        wrong(format!("{} is not one of: {}", field.show(&value), codes.join(", ")))
    })
}

/// The value as people and handlers get it.
pub(crate) fn plain(field: &Field, value: Value) -> Value {
    match value {
        Value::Number(number) if field.field_type == crate::graph::ANY_NUMBER => number.normalized().into(),
        other => other,
    }
}

/// The type in which values of this one are compared, and which two fields must share.
pub(crate) fn comparable(field_type: FieldType) -> FieldType {
    match field_type {
        FieldType::Char(_) => FieldType::Text,
        FieldType::Number { .. } => FieldType::Integer,
        FieldType::Date => FieldType::DateTime,
        other => other,
    }
}

pub(crate) fn number(value: &Value) -> Option<Decimal> {
    match value {
        Value::Int(whole) => Some((*whole).into()),
        Value::Number(number) => Some(*number),
        _ => None,
    }
}

/// Missing if either is null. Text compares by its characters' codes, on every database.
pub(crate) fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    let moment = |value: &Value| match value {
        Value::Date(date) => Some((*date).into()),
        Value::DateTime(moment) => Some(*moment),
        _ => None,
    };
    match (one, other) {
        (Value::Text(one), Value::Text(other)) => Some(one.cmp(other)),
        (Value::Bool(one), Value::Bool(other)) => Some(one.cmp(other)),
        (Value::Time(one), Value::Time(other)) => Some(one.cmp(other)),
        (Value::Date(_) | Value::DateTime(_), _) => Some(moment(one)?.cmp(&moment(other)?)),
        _ => number(one)?.partial_cmp(&number(other)?),
    }
}
