//! JSON.

mod builder;
mod collections;
mod container;
mod documents;
mod node;
mod text;
mod value;

pub use builder::JSON_BUILDER;
pub use collections::{JSON_ARRAY, JSON_OBJECT};
use container::{Container, Shape};
pub use documents::{JSON_GENERATOR, JSON_PARSER};
use node::Node;
pub use node::{JSON_NODE, JSON_VALUE};
use value::Json;

use crate::builtin::Builtin;
use crate::{Str, Val};

#[rustfmt::skip]
pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new("CreateJsonObject", "", "JsonObject", "An empty object.",
        |env, _| Ok(Val::object(Container::new(env.heap(), Shape::Object)))),
    Builtin::new("CreateJsonArray", "", "JsonArray", "An empty array.",
        |env, _| Ok(Val::object(Container::new(env.heap(), Shape::Array)))),
    Builtin::new("CreateJsonParser", "", "JsonParser", "A parser.",
        |env, _| Ok(documents::Parser::with(env.heap(), Err(Str::default())))),
    Builtin::new("CreateJsonBuilder", "", "JsonBuilder", "A builder.", |env, _| Ok(builder::Builder::empty(env.heap()))),
    Builtin::new("CreateJsonGenerator", "", "JsonGenerator", "A generator.",
        |env, _| Ok(documents::Generator::with(env.heap(), Json::Null, false))),
    Builtin::new("CreateJsonNode", "", "JsonNode", "A node that is null.",
        |env, _| Ok(Node::alone(&JSON_NODE, env.heap(), Json::Null))),
    Builtin::new("CreateJsonValue", "", "JsonValue", "A value that is null.",
        |env, _| Ok(Node::alone(&JSON_VALUE, env.heap(), Json::Null))),
];
