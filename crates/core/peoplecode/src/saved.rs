//! Globals as a checkpoint holds them.
//!
//! This is a stored format. Variables and properties are saved by name, so that they outlive changes to the code.

use std::collections::BTreeMap;
use std::rc::Rc;

use backshift_definitions::{Conventions, Name};
use backshift_value::FieldType;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::heap::Cells;
use crate::library::CLASSES;
use crate::types::{EXCEPTION, Scalar, Type};
use crate::{Definition, Env, Fault, Image, Result, Session, Val};

/// Every commit writes them anew.
const MAX_SAVED_VALUES: usize = 5_000_000;
const MAX_OBJECT_DEPTH: usize = 2000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedGlobals {
    variables: BTreeMap<Name, Saved>,
    /// Arrays and objects of application classes, which may hold each other in any way.
    containers: Vec<Container>,
    /// Built-in objects by class, each after those that it holds.
    objects: Vec<(String, Vec<Saved>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Saved {
    Null,
    Empty(Scalar),
    Number(String),
    Date(String),
    Time(String),
    DateTime(String),
    Definition(Name, Name),
    Container(usize),
    Object(usize),
    #[serde(untagged)]
    Bool(bool),
    #[serde(untagged)]
    Int(i64),
    /// In a list of one, so that it is never taken for the name of another kind.
    #[serde(untagged)]
    Text([String; 1]),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Container {
    /// With its elements' type, if that is a scalar one, and whether that is declared and is not an array,
    /// whose type comes again from the variable that holds it.
    Array(Vec<Saved>, Option<Scalar>, bool),
    Instance(Name, BTreeMap<Name, Saved>),
}

/// An object's class, and what tells it from the others of that class.
type Identity = (&'static str, (usize, usize));

#[derive(Default)]
struct Saver {
    saved: SavedGlobals,
    containers: Vec<Rc<Cells>>,
    container_ids: HashMap<*const Cells, usize>,
    /// With the object, so that no other gets its address meanwhile.
    object_ids: HashMap<Identity, (usize, Val)>,
    values: usize,
}

impl Saver {
    fn save(&mut self, value: &Val, depth: usize) -> Result<Saved> {
        self.values += 1;
        if self.values > MAX_SAVED_VALUES || depth > MAX_OBJECT_DEPTH {
            let fault = Fault::new(format!(
                "the Global variables are too large for a checkpoint: over {MAX_SAVED_VALUES} values, or {MAX_OBJECT_DEPTH} levels"
            ));
            return Err(fault.with_hint("keep that much in a temporary table".to_owned()));
        }
        Ok(match value {
            Val::Null | Val::Variable(..) | Val::Absent => Saved::Null,
            Val::Empty(scalar) => Saved::Empty(*scalar),
            Val::Bool(flag) => Saved::Bool(*flag),
            Val::Int(whole) => Saved::Int(*whole),
            Val::Number(number) => Saved::Number(number.to_string()),
            Val::Text(text) => Saved::Text([text.to_string()]),
            Val::Date(date) => Saved::Date(date.to_string()),
            Val::Time(time) => Saved::Time(time.to_string()),
            Val::DateTime(moment) => Saved::DateTime(moment.to_string()),
            Val::Definition(definition) => Saved::Definition(definition.kind.clone(), definition.name.clone()),
            Val::Array(cells) | Val::Instance(cells) => {
                Saved::Container(*self.container_ids.entry(Rc::as_ptr(cells)).or_insert_with(|| {
                    self.containers.push(cells.clone());
                    self.containers.len() - 1
                }))
            }
            Val::Object(object) => {
                let key = (object.class().name, object.identity());
                if let Some((id, _)) = self.object_ids.get(&key) {
                    return Ok(Saved::Object(*id));
                }
                let parts = object.save()?;
                let parts = stacker::maybe_grow(64 << 10, 1 << 20, || {
                    parts.iter().map(|part| self.save(part, depth + 1)).collect::<Result<_>>()
                })?;
                self.saved.objects.push((key.0.to_owned(), parts));
                self.object_ids.insert(key, (self.saved.objects.len() - 1, value.clone()));
                Saved::Object(self.saved.objects.len() - 1)
            }
        })
    }
}

impl SavedGlobals {
    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    pub fn take(image: &Image, session: &mut Session) -> Result<Self> {
        let mut saver = Saver::default();
        let named = image.globals.iter().map(|global| &global.name).zip(&session.globals);
        let waiting = session.unclaimed.iter().filter(|(name, _)| !named.clone().any(|(known, _)| known == *name));
        for (name, value) in named.clone().chain(waiting) {
            let saved = saver.save(value, 0)?;
            saver.saved.variables.insert(name.clone(), saved);
        }
        while let Some(cells) = saver.containers.get(saver.saved.containers.len()).cloned() {
            let items = cells.items().iter().map(|item| saver.save(item, 0)).collect::<Result<Vec<_>>>()?;
            saver.saved.containers.push(match cells.class() {
                Some(class) => Container::Instance(
                    class.name.clone(),
                    class.cells.iter().map(|(name, _)| name.clone()).zip(items).collect(),
                ),
                None => Container::Array(
                    items,
                    cells.element().and_then(Type::as_scalar),
                    cells.element().is_some_and(|element| element.dimensions == 0),
                ),
            });
        }
        session.checkpoints += 1;
        Ok(saver.saved)
    }

    /// A saved property that the class no longer has is dropped, and a new one keeps its first value.
    pub fn restore(&self, image: &mut Image, env: &mut Env) -> Result<()> {
        let mut restorer = Restorer::default();
        for container in &self.containers {
            restorer.containers.push(match container {
                Container::Array(..) => env.array([]),
                Container::Instance(class, _) => {
                    let id = if class.is("Exception") { EXCEPTION } else { image.load_class(class)? };
                    Val::Instance(env.heap().instance(&image.class(id).shape))
                }
            });
        }
        for (name, parts) in &self.objects {
            let class = CLASSES.iter().find(|class| class.name == name).ok_or_else(damaged)?;
            let object = (class.restore)(env, &restorer.all(parts)?)?;
            restorer.objects.push(object);
        }
        let containers = self.containers.iter().zip(restorer.containers.iter().filter_map(Val::container));
        // An object's properties check the arrays that they hold, which must be whole by then.
        for (saved, cells) in containers.clone() {
            if let Container::Array(items, scalar, is_declared) = saved {
                *cells.edit(env.heap()) = restorer.all(items)?.into();
                is_declared.then(|| cells.declare(scalar.map_or(Type::ANY, Type::scalar))).transpose()?;
            }
        }
        for (saved, cells) in containers {
            let (Container::Instance(_, properties), Some(class)) = (saved, cells.class()) else { continue };
            for (index, (name, declared)) in class.cells.iter().enumerate() {
                let Some(saved) = properties.get(name) else { continue };
                let mut value = restorer.value(saved)?;
                declared.coerce(&mut value)?;
                cells.edit(env.heap())[index] = value;
            }
        }
        for (name, saved) in &self.variables {
            let mut value = restorer.value(saved)?;
            if let Some(global) = image.globals.iter().find(|global| global.name == *name) {
                global.declared.coerce(&mut value)?;
            }
            env.session.unclaimed.insert(name.clone(), value);
        }
        env.session.globals.clear();
        Ok(())
    }
}

#[derive(Default)]
struct Restorer {
    containers: Vec<Val>,
    objects: Vec<Val>,
}

impl Restorer {
    fn all(&self, saved: &[Saved]) -> Result<Vec<Val>> {
        saved.iter().map(|saved| self.value(saved)).collect()
    }

    fn value(&self, saved: &Saved) -> Result<Val> {
        let read =
            |field_type: FieldType, text: &str| Ok(Val::from_stored(&field_type.parse(text)?, Conventions::Standard));
        match saved {
            Saved::Null => Ok(Val::Null),
            Saved::Empty(scalar) => Ok(Val::Empty(*scalar)),
            Saved::Bool(flag) => Ok(Val::Bool(*flag)),
            Saved::Int(whole) => Ok(Val::Int(*whole)),
            Saved::Number(text) => Ok(Val::Number(text.parse()?)),
            Saved::Text([text]) => Ok(text.as_str().into()),
            Saved::Date(text) => read(FieldType::Date, text),
            Saved::Time(text) => read(FieldType::Time, text),
            Saved::DateTime(text) => read(FieldType::DateTime, text),
            Saved::Definition(kind, name) => {
                Ok(Val::Definition(Definition { kind: kind.clone(), name: name.clone() }.into()))
            }
            Saved::Container(id) => self.containers.get(*id).cloned().ok_or_else(damaged),
            Saved::Object(id) => self.objects.get(*id).cloned().ok_or_else(damaged),
        }
    }
}

fn damaged() -> Fault {
    Fault::new("the saved Global variables are damaged")
}
