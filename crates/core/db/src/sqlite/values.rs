//! Values into SQLite and out of it.

use backshift_value::{Decimal, FieldType, Value, ValueError, codec};
use rusqlite::Statement;
use rusqlite::types::ValueRef;

/// Starts a blob that is a full decimal on its way between the exact functions, or out to the engine.
const DECIMAL_TAG: &[u8] = b"\xffbackshift";

#[inline]
pub(super) fn bind(statement: &mut Statement, position: usize, value: &Value, is_full: bool) -> crate::Result<()> {
    let (spelled, tagged);
    let value = match value {
        Value::Null => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer((*flag).into()),
        Value::Int(whole) => ValueRef::Integer(*whole),
        Value::Number(number) if is_full && !number.survives_f64() => {
            tagged = to_tagged(*number);
            ValueRef::Blob(&tagged)
        }
        Value::Number(number) => ValueRef::Real(to_real(*number)?),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        other => {
            spelled = other.to_string();
            ValueRef::Text(spelled.as_bytes())
        }
    };
    Ok(statement.raw_bind_parameter(position, value)?)
}

pub(super) fn to_real(number: Decimal) -> Result<f64, ValueError> {
    if number.survives_f64() {
        return Ok(number.to_f64());
    }
    Err(too_long(number))
}

pub(super) fn too_long(number: Decimal) -> ValueError {
    ValueError::DoesNotFit { value: number.to_string(), target: "SQLite's 15 digits".into() }
}

pub(super) fn to_tagged(number: Decimal) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(DECIMAL_TAG.len() + 24);
    bytes.extend_from_slice(DECIMAL_TAG);
    codec::write(&number.into(), &mut bytes);
    bytes
}

#[inline]
pub(super) fn from_sqlite(value: ValueRef) -> Result<Value, ValueError> {
    Ok(match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(whole) => Value::Int(whole),
        ValueRef::Real(real) => Decimal::from_f64(real)?.into(),
        ValueRef::Text(bytes) => str::from_utf8(bytes)
            .map_err(|_| ValueError::Mistyped {
                value: Value::from(&*String::from_utf8_lossy(bytes)).quoted(),
                expected: "UTF-8",
            })?
            .into(),
        ValueRef::Blob(bytes) => bytes
            .strip_prefix(DECIMAL_TAG)
            .and_then(|mut rest| codec::read(&mut rest))
            .unwrap_or_else(|| Value::Bytes(bytes.into())),
    })
}

/// Gives back what storing took away: a number's trailing zeros, and that 1 meant true.
#[inline]
pub(super) fn as_declared(value: Value, declared: Option<FieldType>) -> Value {
    let (number, scale) = match (&value, declared) {
        (Value::Number(number), Some(FieldType::Number { scale, .. })) => (*number, scale),
        (Value::Int(whole), Some(FieldType::Number { scale, .. })) => ((*whole).into(), scale),
        (Value::Int(flag @ (0 | 1)), Some(FieldType::Boolean)) => return Value::Bool(*flag == 1),
        _ => return value,
    };
    number.round(scale.into()).ok().filter(|_| number.parts().1 <= scale.into()).map_or(value, Value::Number)
}
