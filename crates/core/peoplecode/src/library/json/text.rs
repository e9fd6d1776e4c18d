//! Reading and writing JSON text.

use std::{fmt, io};

use serde::de::{self, Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};
use serde_json::value::RawValue;

use super::container::{Container, Items, MAX_DEPTH, Shape, too_deep};
use super::value::{Json, iso_text};
use crate::heap::{Cells, Heap};
use crate::{Env, Fault, Result, Str, Val};

pub fn read(heap: &mut Heap, text: &str) -> Result<Json> {
    let whole = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(Fault::new)?;
    Reader { heap, values: 0 }.value(whole, 0)
}

/// Takes each value as raw text first, since that is the only way in which serde_json hands over a number's digits.
struct Reader<'h> {
    heap: &'h mut Heap,
    values: usize,
}

impl Reader<'_> {
    fn value(&mut self, raw: &RawValue, level: usize) -> Result<Json> {
        self.values += 1;
        Cells::admit(self.values)?;
        let raw = raw.get();
        self.heap.charge(raw.len());
        Ok(match raw.as_bytes() {
            [b'{', ..] => self.container(raw, Shape::Object, level)?,
            [b'[', ..] => self.container(raw, Shape::Array, level)?,
            [b'"', ..] => Json::Plain(serde_json::from_str::<String>(raw).map_err(|_| half_character())?.into()),
            b"true" | b"false" => Json::Plain((raw == "true").into()),
            b"null" => Json::Null,
            _ => Json::Number(raw.into()),
        })
    }

    fn container(&mut self, raw: &str, shape: Shape, level: usize) -> Result<Json> {
        if level >= MAX_DEPTH {
            return Err(too_deep());
        }
        let (container, mut failure) = (Container::at_level(self.heap, shape, level), None);
        let mut add = |name: Str, raw: &RawValue| {
            // Readers disagree on which of the two counts.
            if container.items().index_of(&name).is_some() {
                return Err(Fault::about(&name.into(), "names two properties of one JSON object"));
            }
            self.value(raw, level + 1).and_then(|value| container.add(self.heap, name, value))
        };
        let each = Each(|name, raw| add(name, raw).map_err(|fault| failure = Some(fault)).is_ok());
        match serde_json::Deserializer::from_str(raw).deserialize_any(each) {
            Ok(()) => Ok(Json::Container(container)),
            Err(_) => Err(failure.unwrap_or_else(half_character)),
        }
    }
}

/// The one mistake that the first pass over the text does not look for.
fn half_character() -> Fault {
    Fault::new("a `\\u` escape gives only half of a character")
}

/// Hands over each property or element until it is answered with false.
struct Each<F>(F);

impl<'t, F: FnMut(Str, &'t RawValue) -> bool> Visitor<'t> for Each<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'t>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(raw) = elements.next_element()? {
            self.hand_over("", raw)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, raw)) = members.next_entry::<String, _>()? {
            self.hand_over(&name, raw)?;
        }
        Ok(())
    }
}

impl<'t, F: FnMut(Str, &'t RawValue) -> bool> Each<F> {
    fn hand_over<E: de::Error>(&mut self, name: &str, raw: &'t RawValue) -> Result<(), E> {
        if (self.0)(name.into(), raw) { Ok(()) } else { Err(E::custom("refused")) }
    }
}

pub fn write(env: &mut Env, value: &Json, indented: bool) -> Result<Val> {
    let mut out = Bounded::default();
    let written =
        if indented { serde_json::to_writer_pretty(&mut out, value) } else { serde_json::to_writer(&mut out, value) };
    written.map_err(|error| out.refusal.take().unwrap_or_else(|| Fault::new(error)))?;
    env.heap().charge(out.bytes.len());
    Ok(str::from_utf8(&out.bytes).map_err(Fault::new)?.into())
}

/// An object that is held many times over can be small and still have a huge text.
#[derive(Default)]
struct Bounded {
    bytes: Vec<u8>,
    refusal: Option<Fault>,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.refusal = Str::admit(self.bytes.len() + bytes.len()).err();
        if self.refusal.is_some() { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Number(digits) => {
                serde_json::from_str::<&RawValue>(digits).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::Plain(Val::Text(text)) => serializer.serialize_str(text),
            Self::Plain(Val::Bool(flag)) => serializer.serialize_bool(*flag),
            Self::Plain(moment) => iso_text(moment).serialize(serializer),
            Self::Container(container) => match &*container.items() {
                Items::Array(elements) => serializer.collect_seq(elements),
                Items::Object(members) => serializer.collect_map(members.iter().map(|(name, value)| (&**name, value))),
            },
        }
    }
}
