//! JSON objects and arrays, which are shared by reference.
//!
//! Invariant: a container's level is greater than that of each container that holds it, and below [`MAX_DEPTH`].
//! So none holds itself, and writing or freeing one recurses only so far.

use std::cell::Ref;

use indexmap::IndexMap;

use super::value::Json;
use crate::builtin::{Class, Object};
use crate::heap::{Cells, Heap, Tracked};
use crate::library::records::damaged;
use crate::{Env, Fault, Result, Str, Val};

pub const MAX_DEPTH: usize = 128;

#[derive(Clone)]
pub struct Container(Tracked<State>);

#[derive(Clone)]
struct State {
    level: usize,
    items: Items,
}

#[derive(Clone)]
pub enum Items {
    Array(Vec<Json>),
    Object(IndexMap<Str, Json, foldhash::fast::RandomState>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Array,
    Object,
}

impl Items {
    pub fn len(&self) -> usize {
        match self {
            Self::Array(elements) => elements.len(),
            Self::Object(members) => members.len(),
        }
    }

    /// An array's elements have no names.
    pub fn at(&self, index: usize) -> Option<(Option<&Str>, &Json)> {
        match self {
            Self::Array(elements) => elements.get(index).map(|element| (None, element)),
            Self::Object(members) => members.get_index(index).map(|(name, member)| (Some(name), member)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&Str>, &Json)> {
        (0..self.len()).filter_map(|index| self.at(index))
    }

    pub fn index_of(&self, name: &Str) -> Option<usize> {
        if let Self::Object(members) = self { members.get_index_of(name) } else { None }
    }

    fn remove(&mut self, index: usize) {
        match self {
            Self::Array(elements) => drop(elements.remove(index)),
            Self::Object(members) => drop(members.shift_remove_index(index)),
        }
    }
}

pub fn too_deep() -> Fault {
    Fault::new(format!("the JSON would be nested more than {MAX_DEPTH} levels deep"))
}

impl Container {
    pub fn new(heap: &Heap, shape: Shape) -> Self {
        Self::at_level(heap, shape, 0)
    }

    /// For one whose depth is known, so that placing it need not visit what it holds.
    pub fn at_level(heap: &Heap, shape: Shape, level: usize) -> Self {
        let items = if shape == Shape::Array { Items::Array(Vec::new()) } else { Items::Object(IndexMap::default()) };
        Self(Tracked::new(heap, State { level, items }))
    }

    pub fn of(value: &Val) -> Result<&Self> {
        value.expect("a JsonObject or a JsonArray")
    }

    pub fn items(&self) -> Ref<'_, Items> {
        Ref::map(self.0.read(), |state| &state.items)
    }

    pub fn shape(&self) -> Shape {
        if matches!(*self.items(), Items::Array(_)) { Shape::Array } else { Shape::Object }
    }

    /// Where a name, or in an array a position, leads.
    pub fn index(&self, key: &Val) -> Result<usize> {
        match &*self.items() {
            Items::Array(_) => self.position(key),
            items => items.index_of(&*key.text()?).ok_or_else(|| {
                Fault::about(key, "is not a property of this JSON object").with_hint("ask `IsExist` first".to_owned())
            }),
        }
    }

    pub fn position(&self, position: &Val) -> Result<usize> {
        let (index, length) = (crate::library::text::index(position)?, self.items().len());
        if index < length { Ok(index) } else { Err(Fault::about(position, format!("is past the last of {length}"))) }
    }

    pub fn get(&self, key: &Val) -> Result<Json> {
        Ok(self.items().at(self.index(key)?).map_or(Json::Null, |(_, value)| value.clone()))
    }

    /// Adds at the end. An array has no names, so a named value goes into an object of its own.
    pub fn add(&self, heap: &mut Heap, name: Str, mut value: Json) -> Result<()> {
        if let Some(index) = { self.items().index_of(&name) } {
            return self.replace(heap, index, value);
        }
        if self.shape() == Shape::Array && !name.is_empty() {
            let wrapper = Self::new(heap, Shape::Object);
            wrapper.add(heap, name.clone(), value)?;
            value = Json::Container(wrapper);
        }
        Cells::admit(self.items().len() + 1)?;
        self.adopt(heap, &value)?;
        heap.charge(size_of::<(Str, Json)>());
        match &mut self.0.edit_reversibly(heap, |state| state.items.remove(state.items.len() - 1)).items {
            Items::Array(elements) => elements.push(value),
            Items::Object(members) => drop(members.insert(name, value)),
        }
        Ok(())
    }

    pub fn replace(&self, heap: &mut Heap, index: usize, value: Json) -> Result<()> {
        self.adopt(heap, &value)?;
        match &mut self.0.edit(heap).items {
            Items::Array(elements) => elements[index] = value,
            Items::Object(members) => members[index] = value,
        }
        Ok(())
    }

    pub fn remove(&self, heap: &mut Heap, index: usize) {
        heap.charge((self.items().len() - index) * size_of::<Json>());
        self.0.edit(heap).items.remove(index);
    }

    fn adopt(&self, heap: &mut Heap, value: &Json) -> Result<()> {
        let level = self.0.read().level + 1;
        if let Json::Container(child) = value { child.sink(heap, level, self) } else { Ok(()) }
    }

    /// What it holds moves first, so that the invariant survives a failure.
    fn sink(&self, heap: &mut Heap, level: usize, new_holder: &Self) -> Result<()> {
        if self.0.identity() == new_holder.0.identity() {
            return Err(Fault::new("a JSON object or array cannot hold itself"));
        } else if level >= MAX_DEPTH {
            return Err(too_deep());
        } else if self.0.read().level >= level {
            return Ok(());
        }
        for (_, value) in self.items().iter() {
            if let Json::Container(child) = value {
                child.sink(heap, level + 1, new_holder)?;
            }
        }
        self.0.edit(heap).level = level;
        Ok(())
    }

    pub fn restore(env: &mut Env, shape: Shape, saved: &[Val]) -> Result<Val> {
        let container = Self::new(env.heap(), shape);
        for item in saved.chunks(3) {
            let [name, kind, value] = item else { return Err(damaged(container.class())) };
            container.add(env.heap(), name.text()?.into_owned(), Json::restore(kind, value)?)?;
        }
        Ok(Val::object(container))
    }
}

impl Object for Container {
    fn class(&self) -> &'static Class {
        if self.shape() == Shape::Array { &super::JSON_ARRAY } else { &super::JSON_OBJECT }
    }

    fn save(&self) -> Result<Vec<Val>> {
        let saved = |(name, value): (Option<&Str>, &Json)| {
            [name.cloned().map_or(Val::Null, Val::from), Val::Int(value.kind()), value.save()]
        };
        Ok(self.items().iter().flat_map(saved).collect())
    }

    fn identity(&self) -> (usize, usize) {
        (self.0.identity(), 0)
    }
}
