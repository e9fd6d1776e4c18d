//! The classes JsonParser and JsonGenerator, which turn text into a value and back.

use super::container::{Container, Shape};
use super::node::{JSON_NODE, Node};
use super::text::{read, write};
use super::value::Json;
use crate::builtin::{Builtin, Class, Object};
use crate::heap::{Heap, Tracked};
use crate::library::records::damaged;
use crate::{Env, Fault, Gravity, Result, Str, Val};

/// What a parser has read, or why it has not.
pub struct Parser(Tracked<Result<Json, Str>>);

#[rustfmt::skip]
pub static JSON_PARSER: Class = Class {
    name: "JsonParser",
    summary: "Reads JSON text. Numbers keep all their digits.",
    methods: &[
        Builtin::new("Parse", "text", "boolean",
            "Reads the text. It is False if that is not JSON, repeats a name in one object, or nests more than 128 deep.", parse),
        Builtin::new("GetParseError", "", "string", "Why `Parse` was False, or empty text.",
            |_, arguments| Ok(Parser::of(&arguments[0])?.read().clone().err().unwrap_or_default().into())),
        Builtin::new("GetRootObject", "", "JsonObject",
            "The object that was read. Any other value is given as the property `\"\"` of a new object.", root_object),
        Builtin::new("GetRootNode", "", "JsonNode", "The value that was read.",
            |env, arguments| Ok(Node::alone(&JSON_NODE, env.heap(), root(arguments)?))),
    ],
    properties: &[],
    child: None,
    restore: |env, saved| match saved {
        [why] => Ok(Parser::with(env.heap(), Err(why.text()?.into_owned()))),
        [kind, root] => Ok(Parser::with(env.heap(), Ok(Json::restore(kind, root)?))),
        _ => Err(damaged(&JSON_PARSER)),
    },
};

impl Parser {
    pub fn with(heap: &Heap, outcome: Result<Json, Str>) -> Val {
        Val::object(Self(Tracked::new(heap, outcome)))
    }

    fn of(value: &Val) -> Result<&Tracked<Result<Json, Str>>> {
        Ok(&value.expect::<Self>("a JsonParser")?.0)
    }
}

impl Object for Parser {
    fn class(&self) -> &'static Class {
        &JSON_PARSER
    }

    fn save(&self) -> Result<Vec<Val>> {
        Ok(match &*self.0.read() {
            Ok(root) => vec![root.kind().into(), root.save()],
            Err(why) => vec![why.clone().into()],
        })
    }
}

fn parse(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let outcome = match read(env.heap(), &arguments[1].text()?) {
        Err(fault) if fault.gravity() != Gravity::Exception => return Err(fault),
        outcome => outcome.map_err(|fault| fault.message(env.hides_values()).as_str().into()),
    };
    let succeeded = outcome.is_ok();
    *Parser::of(&arguments[0])?.edit(env.heap()) = outcome;
    Ok(succeeded.into())
}

fn root(arguments: &[Val]) -> Result<Json> {
    Parser::of(&arguments[0])?.read().clone().map_err(|why| {
        let cause = if why.is_empty() { "`Parse` has not been called" } else { &why };
        Fault::new(format!("the parser holds no JSON: {cause}")).with_hint("test the result of `Parse`".to_owned())
    })
}

fn root_object(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let root = root(arguments)?;
    if root.shape() == Some(Shape::Object) {
        return root.to_val();
    }
    let wrapper = Container::new(env.heap(), Shape::Object);
    wrapper.add(env.heap(), Str::default(), root)?;
    Ok(Val::object(wrapper))
}

/// The value to write, and whether to indent it.
pub struct Generator(Tracked<(Json, bool)>);

#[rustfmt::skip]
pub static JSON_GENERATOR: Class = Class {
    name: "JsonGenerator",
    summary: "Writes JSON text, with indentation if that is wanted.",
    methods: &[
        Builtin::new("SetRootNode", "node", "", "Takes the node, object or array to write.", |env, arguments| {
            Generator::of(&arguments[0])?.edit(env.heap()).0 = Json::from_val(&arguments[1])?;
            Ok(Val::Null)
        }),
        Builtin::new("SetPrettyMode", "flag", "", "Whether to indent.", |env, arguments| {
            Generator::of(&arguments[0])?.edit(env.heap()).1 = arguments[1].boolean()?;
            Ok(Val::Null)
        }),
        Builtin::new("ToString", "", "string", "The JSON text.", |env, arguments| {
            let (root, indented) = &*Generator::of(&arguments[0])?.read();
            write(env, root, *indented)
        }),
    ],
    properties: &[],
    child: None,
    restore: |env, saved| match saved {
        [kind, root, indented] => Ok(Generator::with(env.heap(), Json::restore(kind, root)?, indented.boolean()?)),
        _ => Err(damaged(&JSON_GENERATOR)),
    },
};

impl Generator {
    pub fn with(heap: &Heap, root: Json, indented: bool) -> Val {
        Val::object(Self(Tracked::new(heap, (root, indented))))
    }

    fn of(value: &Val) -> Result<&Tracked<(Json, bool)>> {
        Ok(&value.expect::<Self>("a JsonGenerator")?.0)
    }
}

impl Object for Generator {
    fn class(&self) -> &'static Class {
        &JSON_GENERATOR
    }

    fn save(&self) -> Result<Vec<Val>> {
        let (root, indented) = &*self.0.read();
        Ok(vec![root.kind().into(), root.save(), (*indented).into()])
    }
}
