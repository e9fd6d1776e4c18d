//! Start and end tags.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Parser;
use super::cursor::Cursor;
use crate::error::{Error, Result, input};
use crate::xml::chars::collapse_spaces;
use crate::xml::name::split;
use crate::xml::namespaces::{check_binding, declared_prefix, undeclared};
use crate::xml::{MAX_DEPTH, MAX_NAMESPACES, NodeId, NodeKind, too_deep};

struct Attribute<'t> {
    name: Cow<'t, str>,
    value: Cow<'t, str>,
    /// Where the value starts.
    offset: usize,
    is_id: bool,
}

type Attributes<'t> = SmallVec<[Attribute<'t>; 4]>;

impl Parser {
    pub(super) fn start_tag(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.offset;
        cursor.offset += 1;
        let name = cursor.name("write a plain `<` as `&lt;`")?;
        let mut attributes = Attributes::new();
        let is_empty = loop {
            let spaced = cursor.skip_space();
            if cursor.eat(">") {
                break false;
            } else if cursor.eat("/>") {
                break true;
            } else if !spaced {
                return Err(
                    cursor.expected("a space, `>` or `/>`", "close the tag, or put a space before the attribute")
                );
            }
            attributes.push(self.attribute(cursor)?);
        };
        self.open_element(name, &mut attributes, start).map_err(|error| error.at(cursor.text, start))?;
        if is_empty {
            self.close_element();
        }
        Ok(())
    }

    fn attribute<'t>(&mut self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let name = cursor.name("close the tag with `>`")?.into();
        let literal = cursor.assigned()?;
        let (offset, mut value) = (literal.offset, Cow::from(literal.rest()));
        if value.bytes().any(|byte| matches!(byte, b'&' | b'<' | ..b' ')) {
            let mut replaced = String::new();
            self.attribute_value(literal, &mut replaced)?;
            value = replaced.into();
        }
        Ok(Attribute { name, value, offset, is_id: false })
    }

    fn apply_dtd(&mut self, element: &str, attributes: &mut Attributes, offset: usize) -> Result<()> {
        let Some(list) = self.attribute_lists.get(element).cloned() else { return Ok(()) };
        let given = attributes.len();
        // Ordinary lists are free; the rest of the search is paid for, so that it cannot be made quadratic.
        self.entities.spend((list.len() * (given + 1)).saturating_sub(4096))?;
        for declared in list.iter() {
            match (attributes[..given].iter_mut().find(|given| given.name == declared.name), &declared.default) {
                (Some(given), _) if declared.is_tokens => {
                    (given.value, given.is_id) = (collapse_spaces(&given.value).into(), declared.is_id)
                }
                (None, Some(default)) => {
                    self.entities.spend(declared.name.len() + default.len())?;
                    let (name, value) = (declared.name.clone().into(), default.clone().into());
                    attributes.push(Attribute { name, value, offset, is_id: declared.is_id });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn open_element(&mut self, name: &str, attributes: &mut Attributes, start: usize) -> Result<()> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep());
        }
        if !self.attribute_lists.is_empty() {
            self.apply_dtd(name, attributes, start)?;
        }
        self.open.push(self.scope.len());
        for attribute in attributes.iter() {
            if let Some(prefix) = declared_prefix(&attribute.name) {
                check_binding(prefix, &attribute.value)?;
                if self.scope.bind(prefix, &attribute.value) && self.scope.len() > MAX_NAMESPACES {
                    let message = format!("more than {MAX_NAMESPACES} namespace declarations are in force");
                    return Err(Error::limit(message, "declare each namespace once, on the outermost element"));
                }
            }
        }
        let name = self.resolve(name, true)?;
        self.parent = self.add(NodeKind::Element, Some(name), "", start);
        for attribute in attributes.iter() {
            let (kind, name) = match declared_prefix(&attribute.name) {
                Some(prefix) => (NodeKind::Namespace, self.document.names.intern(prefix, "")),
                None => (NodeKind::Attribute, self.resolve(&attribute.name, false)?),
            };
            let node = self.add(kind, Some(name), &attribute.value, attribute.offset);
            self.document.record_mut(node).is_id = attribute.is_id;
        }
        if attributes.len() > 1 { self.document.check_distinct_attributes(self.parent) } else { Ok(()) }
    }

    fn resolve(&mut self, name: &str, takes_default: bool) -> Result<u32> {
        let namespace = match split(name).0 {
            "" if !takes_default => "",
            prefix => self.scope.get(prefix).ok_or_else(|| undeclared(prefix))?,
        };
        Ok(self.document.names.intern(name, namespace))
    }

    /// `floor` is how many elements were open before the entity that is being read.
    pub(super) fn end_tag(&mut self, cursor: &mut Cursor, floor: usize) -> Result<()> {
        let start = cursor.offset;
        cursor.offset += 2;
        let (name, open) = (cursor.name("write an end tag as </name>")?, self.document.qualified_name(self.parent));
        if self.open.len() == floor {
            return Err(Error::new(format!("</{}> closes nothing", input(name)), "remove it").at(cursor.text, start));
        }
        if name != open {
            let error = Error::new(
                format!("expected </{}>, found </{}>", input(open), input(name)),
                "close the inner element first",
            );
            return Err(error.at(cursor.text, start));
        }
        cursor.skip_space();
        cursor.expect(">", "close the tag")?;
        self.close_element();
        Ok(())
    }

    fn close_element(&mut self) {
        self.scope.truncate(self.open.pop().unwrap_or(0));
        self.parent = self.document.parent(self.parent).unwrap_or(NodeId::ROOT);
    }
}
