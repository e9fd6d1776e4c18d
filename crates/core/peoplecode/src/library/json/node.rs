//! The classes JsonNode and JsonValue: a place that holds one value.

use super::collections::with_readers;
use super::container::{Container, Shape};
use super::text::write;
use super::value::{Json, KINDS};
use crate::builtin::{Builtin, Class, Object, Property};
use crate::heap::{Heap, Tracked};
use crate::library::records::damaged;
use crate::types::Scalar;
use crate::{Env, Result, Val};

pub struct Node {
    class: &'static Class,
    place: Place,
}

enum Place {
    Alone(Tracked<Json>),
    /// By its name or its position.
    Within(Container, Val),
}

impl Node {
    pub fn alone(class: &'static Class, heap: &Heap, value: Json) -> Val {
        Val::object(Self { class, place: Place::Alone(Tracked::new(heap, value)) })
    }

    pub fn within(class: &'static Class, holder: &Container, key: &Val) -> Result<Val> {
        holder.index(key)?;
        Ok(Val::object(Self { class, place: Place::Within(holder.clone(), key.clone()) }))
    }

    fn of(value: &Val) -> Result<&Self> {
        value.expect("a JsonNode or a JsonValue")
    }

    pub fn get(&self) -> Result<Json> {
        match &self.place {
            Place::Alone(value) => Ok(value.read().clone()),
            Place::Within(holder, key) => holder.get(key),
        }
    }

    fn restore(class: &'static Class, env: &mut Env, saved: &[Val]) -> Result<Val> {
        match saved {
            [kind @ Val::Int(_), value] => Ok(Self::alone(class, env.heap(), Json::restore(kind, value)?)),
            // The property may have been removed since the node was made.
            [holder, key] => {
                Ok(Val::object(Self { class, place: Place::Within(Container::of(holder)?.clone(), key.clone()) }))
            }
            _ => Err(damaged(class)),
        }
    }
}

impl Object for Node {
    fn class(&self) -> &'static Class {
        self.class
    }

    fn save(&self) -> Result<Vec<Val>> {
        Ok(match &self.place {
            Place::Alone(value) => vec![value.read().kind().into(), value.read().save()],
            Place::Within(holder, key) => vec![Val::object(holder.clone()), key.clone()],
        })
    }
}

#[rustfmt::skip]
const METHODS: &[Builtin] = with_readers!("", held, [
    Builtin::new("SetValue", "value", "", "Sets it, as `AddProperty` would.",
        |env, arguments| set(env, arguments, Json::from_val(&arguments[1])?)),
    Builtin::new("SetJsonValue", "value", "", "The same.", |env, arguments| set(env, arguments, Json::from_val(&arguments[1])?)),
    Builtin::new("SetNull", "", "", "Sets it to null.", |env, arguments| set(env, arguments, Json::Null)),
    Builtin::new("SetString", "text", "", "Sets it to text.", |env, arguments| set_as(env, arguments, Scalar::String)),
    Builtin::new("SetNumber", "number", "", "Sets it to a number.", |env, arguments| set_as(env, arguments, Scalar::Number)),
    Builtin::new("SetInteger", "number", "", "Sets it to a number less its fraction.",
        |env, arguments| set_as(env, arguments, Scalar::Integer)),
    Builtin::new("SetBoolean", "flag", "", "Sets it to a boolean.", |env, arguments| set_as(env, arguments, Scalar::Boolean)),
    Builtin::new("SetDate", "date", "", "Sets it to a date.", |env, arguments| set_as(env, arguments, Scalar::Date)),
    Builtin::new("SetTime", "time", "", "Sets it to a time.", |env, arguments| set_as(env, arguments, Scalar::Time)),
    Builtin::new("SetDateTime", "datetime", "", "Sets it to a date and time.",
        |env, arguments| set_as(env, arguments, Scalar::DateTime)),
    Builtin::new("SetJsonObject", "object", "", "Sets it to an object.",
        |env, arguments| set(env, arguments, Json::from_container(&arguments[1], Shape::Object)?)),
    Builtin::new("SetJsonArray", "array", "", "Sets it to an array.",
        |env, arguments| set(env, arguments, Json::from_container(&arguments[1], Shape::Array)?)),
    Builtin::new("IsNull", "", "boolean", "Whether it is null.", |_, arguments| Ok(matches!(held(arguments)?, Json::Null).into())),
    Builtin::new("IsJsonValue", "", "boolean", "Whether it is text, a number, a boolean, a date or a time.",
        |_, arguments| Ok(matches!(held(arguments)?, Json::Number(_) | Json::Plain(_)).into())),
    Builtin::new("IsJsonObject", "", "boolean", "Whether it is an object.",
        |_, arguments| Ok((held(arguments)?.shape() == Some(Shape::Object)).into())),
    Builtin::new("IsJsonArray", "", "boolean", "Whether it is an array.",
        |_, arguments| Ok((held(arguments)?.shape() == Some(Shape::Array)).into())),
    Builtin::new("ToString", "", "string", "The JSON text.", |env, arguments| write(env, &held(arguments)?, false)),
    Builtin::new("GetJsonValue", "", "JsonValue", "A new JsonValue with the same value.",
        |env, arguments| Ok(Node::alone(&JSON_VALUE, env.heap(), held(arguments)?))),
    Builtin::new("GetValue", "", "any", "The value, whatever its type.", |_, arguments| held(arguments)?.to_val()),
]);

const PROPERTIES: &[Property] =
    &[Property::new("ValueType", "integer", KINDS, |_, node| Ok(Node::of(node)?.get()?.kind().into()))];

pub static JSON_NODE: Class = Class {
    name: "JsonNode",
    summary: "One JSON value of any type. If it came from an object or an array, setting it changes that.",
    methods: METHODS,
    properties: PROPERTIES,
    child: None,
    restore: |env, saved| Node::restore(&JSON_NODE, env, saved),
};

pub static JSON_VALUE: Class = Class {
    name: "JsonValue",
    summary: "One JSON value that stands alone. It has the members of a JsonNode.",
    methods: METHODS,
    properties: PROPERTIES,
    child: None,
    restore: |env, saved| Node::restore(&JSON_VALUE, env, saved),
};

fn held(arguments: &[Val]) -> Result<Json> {
    Node::of(&arguments[0])?.get()
}

fn set(env: &mut Env, arguments: &[Val], value: Json) -> Result<Val> {
    match &Node::of(&arguments[0])?.place {
        Place::Alone(held) => *held.edit(env.heap()) = value,
        Place::Within(holder, key) => holder.replace(env.heap(), holder.index(key)?, value)?,
    }
    Ok(Val::Null)
}

fn set_as(env: &mut Env, arguments: &[Val], scalar: Scalar) -> Result<Val> {
    set(env, arguments, Json::from_scalar(&arguments[1], scalar)?)
}
