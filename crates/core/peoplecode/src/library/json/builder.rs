//! The class JsonBuilder.

use super::collections::name_in;
use super::container::{Container, Shape};
use super::node::{JSON_NODE, Node};
use super::text::write;
use super::value::Json;
use crate::builtin::{Builtin, Class, Object};
use crate::heap::{Heap, Tracked};
use crate::library::records::damaged;
use crate::{Env, Fault, Result, Str, Val};

pub struct Builder(Tracked<State>);

#[derive(Clone, Default)]
struct State {
    root: Option<Container>,
    /// What has been started and not ended, outermost first.
    open: Vec<(Str, Container)>,
}

#[rustfmt::skip]
pub static JSON_BUILDER: Class = Class {
    name: "JsonBuilder",
    summary: "Builds JSON from the outside in. The root is an object, unless the first call starts an array with no name.",
    methods: &[
        Builtin::new("StartObject", "[name]", "",
            "Starts an object in the one that is open. In an array, a name that is not empty gives `{name: object}`.",
            |env, arguments| start(env, arguments, Shape::Object).map(|()| Val::Null)),
        Builtin::new("StartArray", "[name]", "", "The same for an array.",
            |env, arguments| start(env, arguments, Shape::Array).map(|()| Val::Null)),
        Builtin::new("StartObjectReturnsTrue", "[name]", "boolean", "`StartObject`, for use in an `If`.",
            |env, arguments| start(env, arguments, Shape::Object).map(|()| true.into())),
        Builtin::new("StartArrayReturnsTrue", "[name]", "boolean", "`StartArray`, for use in an `If`.",
            |env, arguments| start(env, arguments, Shape::Array).map(|()| true.into())),
        Builtin::new("EndObject", "[name]", "", "Ends the open object. A name must be the one that it was started with.",
            |env, arguments| end(env, arguments, Shape::Object)),
        Builtin::new("EndArray", "[name]", "", "The same for an array.", |env, arguments| end(env, arguments, Shape::Array)),
        Builtin::new("AddProperty", "name, value", "", "Adds a property to the open object.",
            |env, arguments| add(env, arguments, Shape::Object, &arguments[2])),
        Builtin::new("AddNullProperty", "name", "", "Adds a null property.",
            |env, arguments| add(env, arguments, Shape::Object, &Val::Null)),
        Builtin::new("AddElement", "value", "", "Adds an element to the open array.",
            |env, arguments| add(env, &arguments[..1], Shape::Array, &arguments[1])),
        Builtin::new("AddNullElement", "", "", "Adds a null element.",
            |env, arguments| add(env, arguments, Shape::Array, &Val::Null)),
        Builtin::new("GetRootNode", "", "JsonNode", "What has been built.", |env, arguments| {
            let root = Builder::of(arguments)?.root(env.heap());
            Ok(Node::alone(&JSON_NODE, env.heap(), Json::Container(root)))
        }),
        Builtin::new("ToString", "", "string", "The JSON text, as if all that is open were ended.", |env, arguments| {
            let root = Builder::of(arguments)?.0.read().root.clone();
            let root = root.unwrap_or_else(|| Container::new(env.heap(), Shape::Object));
            write(env, &Json::Container(root), false)
        }),
    ],
    properties: &[],
    child: None,
    restore,
};

impl Builder {
    pub fn empty(heap: &Heap) -> Val {
        Val::object(Self(Tracked::new(heap, State::default())))
    }

    fn of(arguments: &[Val]) -> Result<&Self> {
        arguments[0].expect("a JsonBuilder")
    }

    fn root(&self, heap: &mut Heap) -> Container {
        let root = self.0.read().root.clone().unwrap_or_else(|| Container::new(heap, Shape::Object));
        self.0.edit(heap).root.insert(root).clone()
    }

    fn current(&self, heap: &mut Heap) -> Container {
        let open = self.0.read().open.last().map(|(_, container)| container.clone());
        open.unwrap_or_else(|| self.root(heap))
    }
}

impl Object for Builder {
    fn class(&self) -> &'static Class {
        &JSON_BUILDER
    }

    fn save(&self) -> Result<Vec<Val>> {
        let state = self.0.read();
        let open =
            state.open.iter().flat_map(|(name, container)| [name.clone().into(), Val::object(container.clone())]);
        Ok(state.root.clone().map(Val::object).into_iter().chain(open).collect())
    }
}

fn restore(env: &mut Env, saved: &[Val]) -> Result<Val> {
    let mut state = State { root: saved.first().map(Container::of).transpose()?.cloned(), open: Vec::new() };
    for open in saved.get(1..).unwrap_or_default().chunks(2) {
        let [name, container] = open else { return Err(damaged(&JSON_BUILDER)) };
        state.open.push((name.text()?.into_owned(), Container::of(container)?.clone()));
    }
    Ok(Val::object(Builder(Tracked::new(env.heap(), state))))
}

/// Unlike a JsonObject, a builder is never asked to change a property: a second one of a name would lose data.
fn add_new(heap: &mut Heap, holder: &Container, name: Str, value: Json) -> Result<()> {
    if holder.items().index_of(&name).is_some() {
        let hint = "to repeat something, put it between `StartArray` and `EndArray`".to_owned();
        return Err(Fault::about(&name.into(), "is a property of this JSON object already").with_hint(hint));
    }
    holder.add(heap, name, value)
}

fn start(env: &mut Env, arguments: &[Val], shape: Shape) -> Result<()> {
    let (builder, name, heap) = (Builder::of(arguments)?, name_in(arguments)?, env.heap());
    let started = Container::new(heap, shape);
    if name.is_empty() && builder.0.read().root.is_none() {
        builder.0.edit(heap).root = Some(started.clone());
    } else {
        let holder = builder.current(heap);
        add_new(heap, &holder, name.clone(), Json::Container(started.clone()))?;
    }
    builder.0.edit(heap).open.push((name, started));
    Ok(())
}

fn not_open(shape: Shape) -> Fault {
    let (what, start) = if shape == Shape::Array { ("array", "StartArray") } else { ("object", "StartObject") };
    Fault::new(format!("the builder is not directly inside an {what}"))
        .with_hint(format!("call `{start}` first, or end what was started after it"))
}

fn end(env: &mut Env, arguments: &[Val], shape: Shape) -> Result<Val> {
    let (builder, name) = (Builder::of(arguments)?, name_in(arguments)?);
    match builder.0.read().open.last().filter(|(_, open)| open.shape() == shape) {
        None => return Err(not_open(shape)),
        Some((started, _)) if !name.is_empty() && name != *started => {
            return Err(Fault::about(&arguments[1], "is not the name of what was started last"));
        }
        Some(_) => {}
    }
    builder.0.edit(env.heap()).open.pop();
    Ok(Val::Null)
}

fn add(env: &mut Env, arguments: &[Val], shape: Shape, value: &Val) -> Result<Val> {
    let holder = Builder::of(arguments)?.current(env.heap());
    if holder.shape() != shape {
        return Err(not_open(shape));
    }
    add_new(env.heap(), &holder, name_in(arguments)?, Json::from_val(value)?).map(|()| Val::Null)
}
