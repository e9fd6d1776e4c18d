//! The classes JsonObject and JsonArray.

use super::container::{Container, Shape};
use super::node::Node;
use super::text::write;
use super::value::{Json, KINDS};
use crate::builtin::{Builtin, Class};
use crate::types::Scalar;
use crate::{Env, Fault, Result, Str, Val};

/// A class's own methods, and after them the typed readers, which take the parameters `$key` and stand on `$get`.
macro_rules! with_readers {
    ($key:literal, $get:path, [$($own:expr),* $(,)?]) => {&[
        $($own,)*
        Builtin::new("GetString", $key, "string", "The value as text; a number has the digits that it was written with. Null is empty.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::String)),
        Builtin::new("GetAsString", $key, "string", "The same, and for an object or an array its JSON text.",
            |env, arguments| $get(arguments)?.to_text(env)),
        Builtin::new("GetNumber", $key, "number", "The exact number. Null is 0, and more than 34 digits are an error.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::Number)),
        Builtin::new("GetInteger", $key, "integer", "The same, but a fraction is an error.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::Integer)),
        Builtin::new("GetBoolean", $key, "boolean", "The boolean. Null is False.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::Boolean)),
        Builtin::new("GetDate", $key, "date", "The date that ISO 8601 text spells. Null is an empty date.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::Date)),
        Builtin::new("GetTime", $key, "time", "The same for a time.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::Time)),
        Builtin::new("GetDateTime", $key, "datetime", "The date and time, as `ISOToDateTime` reads it.",
            |env, arguments| $get(arguments)?.to_scalar(env, Scalar::DateTime)),
        Builtin::new("GetJsonObject", $key, "JsonObject", "The object itself, not a copy, or Null for null.",
            |_, arguments| $get(arguments)?.to_container(Shape::Object)),
        Builtin::new("GetJsonArray", $key, "JsonArray", "The array itself, not a copy, or Null for null.",
            |_, arguments| $get(arguments)?.to_container(Shape::Array)),
    ]};
}
pub(super) use with_readers;

#[rustfmt::skip]
pub static JSON_OBJECT: Class = Class {
    name: "JsonObject",
    summary: "Properties by name, in the order in which they were added. Names match in case, and reading a missing one is an error.",
    methods: with_readers!("name", member, [
        Builtin::new("AddProperty", "name, value", "",
            "Adds or replaces a property. Dates and times become ISO 8601 text, and empty ones null.",
            |env, arguments| add(env, arguments, Json::from_val(&arguments[2])?)),
        Builtin::new("AddNullProperty", "name", "", "Adds a null.", |env, arguments| add(env, arguments, Json::Null)),
        Builtin::new("AddJsonObject", "name, object", "", "Adds the object itself, not a copy.", add_object),
        Builtin::new("AddJsonArray", "name, array", "", "Adds the array itself, not a copy.", add_array),
        Builtin::new("RemoveProperty", "name", "", "Removes a property.", remove),
        Builtin::new("IsExist", "name", "boolean", "Whether there is such a property, even a null one.",
            |_, arguments| Ok(find(arguments)?.is_some().into())),
        Builtin::new("IsNullProperty", "name", "boolean", "Whether the property is there and is null.",
            |_, arguments| Ok(matches!(find(arguments)?, Some(Json::Null)).into())),
        Builtin::new("IsJsonObject", "name", "boolean", "Whether the property is there and is an object.",
            |_, arguments| has_shape(arguments, Shape::Object)),
        Builtin::new("IsJsonArray", "name", "boolean", "Whether the property is there and is an array.",
            |_, arguments| has_shape(arguments, Shape::Array)),
        Builtin::new("GetChildCount", "", "integer", "The number of properties.", length),
        Builtin::new("GetPropertyNameAt", "index", "string", "The name of a property, from 1.", name_at),
        Builtin::new("ToString", "", "string", "The JSON text, without spaces.", to_string),
        Builtin::new("GetType", "name", "integer", KINDS, kind),
        Builtin::new("GetJsonNode", "name", "JsonNode", "A node that reads and sets this property.", node),
        Builtin::new("GetProperty", "name", "any", "The value, whatever its type.", any),
    ]),
    properties: &[],
    child: None,
    restore: |env, saved| Container::restore(env, Shape::Object, saved),
};

#[rustfmt::skip]
pub static JSON_ARRAY: Class = Class {
    name: "JsonArray",
    summary: "Elements that count from 1.",
    methods: with_readers!("index", member, [
        Builtin::new("AddElement", "value", "", "Adds a value, an object or an array at the end.",
            |env, arguments| add(env, &arguments[..1], Json::from_val(&arguments[1])?)),
        Builtin::new("AddNullElement", "", "", "Adds a null.", |env, arguments| add(env, arguments, Json::Null)),
        Builtin::new("AddJsonObjectElement", "name, object", "",
            "Adds the object. With a name that is not empty, it adds `{name: object}`.", add_object),
        Builtin::new("AddJsonArrayElement", "name, array", "", "The same for an array.", add_array),
        Builtin::new("Remove", "index", "", "Removes an element.", remove),
        Builtin::new("Pop", "", "", "Removes the last element.", pop),
        Builtin::new("Length", "", "integer", "The number of elements.", length),
        Builtin::new("Size", "", "integer", "The same.", length),
        Builtin::new("IsNull", "index", "boolean", "Whether the element is null.",
            |_, arguments| Ok(matches!(member(arguments)?, Json::Null).into())),
        Builtin::new("ToString", "", "string", "The JSON text, without spaces.", to_string),
        Builtin::new("GetType", "index", "integer", KINDS, kind),
        Builtin::new("GetJsonNode", "index", "JsonNode", "A node that reads and sets the element at this index.", node),
        Builtin::new("GetElement", "index", "any", "The value, whatever its type.", any),
    ]),
    properties: &[],
    child: None,
    restore: |env, saved| Container::restore(env, Shape::Array, saved),
};

fn member(arguments: &[Val]) -> Result<Json> {
    Container::of(&arguments[0])?.get(&arguments[1])
}

fn find(arguments: &[Val]) -> Result<Option<Json>> {
    let items = Container::of(&arguments[0])?.items();
    Ok(items.index_of(&*arguments[1].text()?).and_then(|index| items.at(index)).map(|(_, value)| value.clone()))
}

fn has_shape(arguments: &[Val], shape: Shape) -> Result<Val> {
    Ok(find(arguments)?.is_some_and(|value| value.shape() == Some(shape)).into())
}

/// The name is the argument after the object, if there is one.
pub fn name_in(arguments: &[Val]) -> Result<Str> {
    Ok(arguments.get(1).map(Val::text).transpose()?.unwrap_or_default().into_owned())
}

fn add(env: &mut Env, arguments: &[Val], value: Json) -> Result<Val> {
    Container::of(&arguments[0])?.add(env.heap(), name_in(arguments)?, value).map(|()| Val::Null)
}

fn add_object(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    add(env, arguments, Json::from_container(&arguments[2], Shape::Object)?)
}

fn add_array(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    add(env, arguments, Json::from_container(&arguments[2], Shape::Array)?)
}

fn remove(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let container = Container::of(&arguments[0])?;
    container.remove(env.heap(), container.index(&arguments[1])?);
    Ok(Val::Null)
}

fn pop(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let container = Container::of(&arguments[0])?;
    let last = container.items().len().checked_sub(1).ok_or_else(|| Fault::new("the JSON array is empty"))?;
    container.remove(env.heap(), last);
    Ok(Val::Null)
}

fn length(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    Ok(Container::of(&arguments[0])?.items().len().into())
}

fn name_at(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let container = Container::of(&arguments[0])?;
    let items = container.items();
    Ok(items.at(container.position(&arguments[1])?).and_then(|(name, _)| name.cloned()).unwrap_or_default().into())
}

fn to_string(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    write(env, &Json::from_val(&arguments[0])?, false)
}

fn kind(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    Ok(member(arguments)?.kind().into())
}

fn any(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    member(arguments)?.to_val()
}

fn node(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    Node::within(&super::JSON_NODE, Container::of(&arguments[0])?, &arguments[1])
}
