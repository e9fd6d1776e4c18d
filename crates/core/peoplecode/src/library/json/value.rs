//! One JSON value, and how a script's values become one and come back.

use super::container::{Container, Shape};
use super::node::Node;
use super::text::write;
use crate::library::dates::from_iso;
use crate::library::numbers::read_number;
use crate::types::{Scalar, Type};
use crate::{Env, Fault, Result, Str, Val};

pub const KINDS: &str = "The type: 1 integer, 3 number, 5 boolean, 6 string, 7 null, 8 date, 9 time, 10 datetime, \
                         11 object or 12 array.";
const INTEGER: i64 = 1;
const NUMBER: i64 = 3;

#[derive(Clone)]
pub enum Json {
    Null,
    /// As it is written, so that one that only passes through keeps every digit.
    Number(Str),
    /// Text, a boolean, a date or a time.
    Plain(Val),
    Container(Container),
}

impl Json {
    pub fn from_val(value: &Val) -> Result<Self> {
        Ok(match value {
            Val::Null | Val::Empty(_) => Self::Null,
            Val::Int(_) | Val::Number(_) => Self::Number(value.text()?.into_owned()),
            Val::Text(_) | Val::Bool(_) | Val::Date(_) | Val::Time(_) | Val::DateTime(_) => Self::Plain(value.clone()),
            Val::Definition(_) => Self::Plain(value.text()?.into_owned().into()),
            _ if let Some(container) = value.downcast::<Container>() => Self::Container(container.clone()),
            _ if let Some(node) = value.downcast::<Node>() => node.get()?,
            _ => {
                let hint = "add its values one by one to a JsonArray or a JsonObject".to_owned();
                return Err(Fault::about(value, "has no form in JSON").with_hint(hint));
            }
        })
    }

    /// The value as a variable of this type would hold it.
    pub fn from_scalar(value: &Val, scalar: Scalar) -> Result<Self> {
        let mut value = value.clone();
        Type::scalar(scalar).coerce(&mut value)?;
        Self::from_val(&value)
    }

    /// The value, which must be Null or a container of this shape.
    pub fn from_container(value: &Val, shape: Shape) -> Result<Self> {
        let json = Self::from_val(value)?;
        json.to_container(shape).map(|_| json)
    }

    pub fn to_val(&self) -> Result<Val> {
        if let Self::Number(digits) = self { read_number(&digits.clone().into()) } else { Ok(self.save()) }
    }

    pub fn to_scalar(&self, env: &mut Env, scalar: Scalar) -> Result<Val> {
        let mut value = match (self, scalar) {
            (Self::Number(digits), Scalar::String) => digits.clone().into(),
            (Self::Plain(moment), Scalar::String) if let Some(text) = iso_text(moment) => text.into(),
            (Self::Plain(text @ Val::Text(_)), Scalar::DateTime) => from_iso(env, &mut [text.clone()])?,
            (Self::Plain(text @ Val::Text(_)), Scalar::Number | Scalar::Integer) => read_number(text)?,
            _ => self.to_val()?,
        };
        if scalar == Scalar::Integer && value.number()?.to_i64().is_none() {
            return Err(Fault::about(&value, "is not an integer").with_hint("use `GetNumber`".to_owned()));
        }
        Type::scalar(scalar).coerce(&mut value)?;
        Ok(value)
    }

    pub fn to_text(&self, env: &mut Env) -> Result<Val> {
        if self.shape().is_some() { write(env, self, false) } else { self.to_scalar(env, Scalar::String) }
    }

    pub fn to_container(&self, shape: Shape) -> Result<Val> {
        if matches!(self, Self::Null) || self.shape() == Some(shape) {
            return Ok(self.save());
        }
        Err(Fault::about(
            &self.save(),
            if shape == Shape::Array { "is not a JSON array" } else { "is not a JSON object" },
        ))
    }

    pub fn shape(&self) -> Option<Shape> {
        if let Self::Container(container) = self { Some(container.shape()) } else { None }
    }

    /// One of [`KINDS`].
    pub fn kind(&self) -> i64 {
        match self {
            Self::Number(digits) if digits.parse::<i64>().is_ok() => INTEGER,
            Self::Number(_) => NUMBER,
            Self::Plain(Val::Bool(_)) => 5,
            Self::Null => 7,
            Self::Plain(Val::Date(_)) => 8,
            Self::Plain(Val::Time(_)) => 9,
            Self::Plain(Val::DateTime(_)) => 10,
            Self::Plain(_) => 6,
            Self::Container(container) => 11 + i64::from(container.shape() == Shape::Array),
        }
    }

    /// With [`Json::kind`], all that [`Json::restore`] needs.
    pub fn save(&self) -> Val {
        match self {
            Self::Null => Val::Null,
            Self::Number(digits) => digits.clone().into(),
            Self::Plain(value) => value.clone(),
            Self::Container(container) => Val::object(container.clone()),
        }
    }

    pub fn restore(kind: &Val, saved: &Val) -> Result<Self> {
        match (kind.integer()?, saved) {
            (INTEGER | NUMBER, Val::Text(digits)) => Ok(Self::Number(digits.clone())),
            _ => Self::from_val(saved),
        }
    }
}

/// Dates and times are written as ISO 8601.
pub fn iso_text(value: &Val) -> Option<String> {
    match value {
        Val::Date(date) => Some(date.to_string()),
        Val::Time(time) => Some(time.to_string()),
        Val::DateTime(moment) => Some(moment.to_string()),
        _ => None,
    }
}
