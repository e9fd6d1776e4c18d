//! Entities, and the bounds on what they may expand to.

use std::rc::Rc;

use hashbrown::HashMap;

use super::Parser;
use super::cursor::{Cursor, Reference};
use crate::error::{Error, Result, quoted};
use crate::xml::{MAX_ENTITY_DEPTH, MAX_EXPANSION_BYTES};

pub(super) struct Entities {
    /// An external entity has no text. Parameter entities have `%` before their names.
    pub declared: HashMap<String, Option<Rc<str>>>,
    depth: usize,
    bytes_left: usize,
}

impl Entities {
    pub fn new(input_bytes: usize) -> Self {
        Self { declared: HashMap::new(), depth: 0, bytes_left: MAX_EXPANSION_BYTES + input_bytes }
    }

    /// Even an empty expansion costs something, or a bomb of empty entities would run for ever.
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes + 8).ok_or_else(|| {
            let message = format!("entities and defaults add over {} MiB to the document", MAX_EXPANSION_BYTES >> 20);
            Error::limit(message, "write the text out, without entities")
        })?;
        Ok(())
    }

    fn text(&mut self, name: &str) -> Result<Rc<str>> {
        let fail = |fault: &str, help: &str| Error::new(format!("the entity {} {fault}", quoted(name)), help);
        let text = match self.declared.get(name) {
            Some(Some(text)) => text.clone(),
            Some(None) => return Err(fail("is external, and those are never read", "put its text in the document")),
            None => {
                let help = "write the character itself or its number, as in `&#160;`; external DTDs are never read";
                return Err(fail("is not declared", help));
            }
        };
        if self.depth == MAX_ENTITY_DEPTH {
            let message = format!("entities nest more than {MAX_ENTITY_DEPTH} deep");
            return Err(Error::limit(message, "look for an entity that refers to itself"));
        }
        self.spend(text.len())?;
        Ok(text)
    }
}

impl Reference<'_> {
    /// Takes the five entities that need no declaration as their characters.
    pub fn with_built_ins(self) -> Self {
        Self::Character(match self {
            Self::Entity("amp") => '&',
            Self::Entity("lt") => '<',
            Self::Entity("gt") => '>',
            Self::Entity("quot") => '"',
            Self::Entity("apos") => '\'',
            other => return other,
        })
    }
}

impl Parser {
    /// Has `read` go through the text of the entity whose reference starts at `start` in `outer`.
    pub(super) fn expand(
        &mut self,
        name: &str,
        (outer, start): (&Cursor, usize),
        read: impl FnOnce(&mut Self, Cursor) -> Result<()>,
    ) -> Result<()> {
        let text = self.entities.text(name).map_err(|error| error.at(outer.text, start))?;
        self.entities.depth += 1;
        let result = read(self, Cursor { text: &text, offset: 0, in_entity: true });
        self.entities.depth -= 1;
        result.map_err(|error| {
            let error = error.at(outer.text, start);
            if outer.in_entity {
                error
            } else {
                error.reworded(|fault| format!("in the entity {}: {fault}", quoted(name)))
            }
        })
    }

    /// Adds an attribute's value to `out`, with references replaced and line ends and tabs as spaces.
    pub(super) fn attribute_value(&mut self, mut value: Cursor, out: &mut String) -> Result<()> {
        while let Some(plain) = value.rest().bytes().position(|byte| matches!(byte, b'&' | b'<' | ..b' ')) {
            out.push_str(value.take(plain));
            let start = value.offset;
            match value.take(1) {
                "<" => return Err(Error::new("a value cannot hold `<`", "write it as `&lt;`").at(value.text, start)),
                "&" => match value.reference()?.with_built_ins() {
                    Reference::Character(c) => out.push(c),
                    Reference::Entity(name) => {
                        self.expand(name, (&value, start), |parser, text| parser.attribute_value(text, out))?
                    }
                },
                "\r" if !value.in_entity && value.peek(0) == Some(b'\n') => {}
                _ => out.push(' '),
            }
        }
        out.push_str(value.rest());
        Ok(())
    }
}
