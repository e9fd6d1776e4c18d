//! Finding the values at some JSON Pointers in one pass, with no tree. Numbers stay as they were written.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Pointers that start alike share their start.
#[derive(Debug, Clone, Default)]
pub(super) struct Pointers {
    /// The places of the fields whose pointers end here.
    fields: Vec<usize>,
    children: Vec<(String, Self)>,
}

/// The text of a value for each field, as it stands in the document.
type Found<'f, 'j> = &'f mut [Option<&'j str>];

/// The names that a pointer consists of. Missing if it is not one.
pub(super) fn steps(pointer: &str) -> Option<Vec<String>> {
    let is_escaped = pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    let names = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
    (is_escaped && pointer.starts_with('/')).then(|| names.collect())
}

impl Pointers {
    pub fn add(&mut self, steps: &[String], field: usize) {
        let Some((first, rest)) = steps.split_first() else { return self.fields.push(field) };
        let child = self.children.iter().position(|(name, _)| name == first).unwrap_or_else(|| {
            self.children.push((first.clone(), Self::default()));
            self.children.len() - 1
        });
        self.children[child].1.add(rest, field);
    }

    /// Fails unless all of the text is JSON.
    pub fn find<'j>(&self, json: &'j str, found: Found<'_, 'j>) -> serde_json::Result<()> {
        let mut reader = serde_json::Deserializer::from_str(json);
        match json.trim_start().as_bytes().first() {
            Some(b'{') => reader.deserialize_map(Search(self, found))?,
            Some(b'[') => reader.deserialize_seq(Search(self, found))?,
            _ => _ = reader.deserialize_ignored_any(IgnoredAny)?,
        }
        reader.end()
    }

    fn take<'j, E: serde::de::Error>(&self, value: &'j RawValue, found: Found<'_, 'j>) -> Result<(), E> {
        self.fields.iter().for_each(|field| found[*field] = Some(value.get()));
        if self.children.is_empty() {
            return Ok(());
        }
        // Of two members with one name the last counts, as it does for the databases.
        self.children.iter().for_each(|(_, child)| child.forget(found));
        self.find(value.get(), found).map_err(E::custom)
    }

    fn forget(&self, found: Found) {
        self.fields.iter().for_each(|field| found[*field] = None);
        self.children.iter().for_each(|(_, child)| child.forget(found));
    }
}

/// A string's characters, or any other value's JSON. Missing for null.
#[inline]
pub(super) fn text_of(value: &str) -> serde_json::Result<Option<Cow<'_, str>>> {
    Ok(match value.strip_prefix('"') {
        Some(_) if value.contains('\\') => Some(Cow::Owned(serde_json::from_str(value)?)),
        Some(rest) => Some(rest.strip_suffix('"').unwrap_or(rest).into()),
        None => (value != "null").then_some(value.into()),
    })
}

struct Search<'p, 'f, 'j>(&'p Pointers, Found<'f, 'j>);

impl<'j> Visitor<'j> for Search<'_, '_, 'j> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(child) = members.next_key_seed(Child(self.0))? {
            match child {
                Some(child) => child.take(members.next_value()?, self.1)?,
                None => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'j>>(self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0_usize;
        while let Some(item) = items.next_element()? {
            for (_, child) in self.0.children.iter().filter(|(name, _)| name.parse() == Ok(index)) {
                child.take(item, self.1)?;
            }
            index += 1;
        }
        Ok(())
    }
}

/// Reads a member's name as the pointers that go on through it.
struct Child<'p>(&'p Pointers);

impl<'j, 'p> DeserializeSeed<'j> for Child<'p> {
    type Value = Option<&'p Pointers>;

    fn deserialize<D: Deserializer<'j>>(self, reader: D) -> Result<Self::Value, D::Error> {
        reader.deserialize_str(self)
    }
}

impl<'p> Visitor<'_> for Child<'p> {
    type Value = Option<&'p Pointers>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.0.children.iter().find(|(known, _)| known == name).map(|(_, child)| child))
    }
}
