//! The document type declaration. Entities, defaults and IDs are used; nothing is validated or fetched.

use std::rc::Rc;

use super::Parser;
use super::cursor::{Cursor, Reference};
use crate::error::{Error, Result};
use crate::xml::chars::collapse_spaces;
use crate::xml::document::Doctype;

const HELP: &str = "correct the DOCTYPE, or remove it";

#[derive(Clone)]
pub(super) struct DeclaredAttribute {
    pub name: String,
    pub is_id: bool,
    /// Every type but CDATA has its spaces collapsed.
    pub is_tokens: bool,
    pub default: Option<String>,
}

fn spaced_name<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    cursor.skip_space();
    let name = cursor.name(HELP)?;
    cursor.skip_space();
    Ok(name)
}

fn spaced_literal(cursor: &mut Cursor) -> Result<String> {
    cursor.skip_space();
    let text = cursor.literal()?.rest().to_owned();
    cursor.skip_space();
    Ok(text)
}

/// The public and system identifiers, where there are any.
fn external_id(cursor: &mut Cursor) -> Result<(Option<String>, Option<String>)> {
    let public = cursor.eat("PUBLIC").then(|| spaced_literal(cursor)).transpose()?;
    let system = (public.is_some() || cursor.eat("SYSTEM")).then(|| spaced_literal(cursor)).transpose()?;
    Ok((public, system))
}

/// Character references are replaced now, entities when the text is used.
fn entity_text(mut value: Cursor) -> Result<String> {
    let mut text = String::new();
    loop {
        let plain = value.take(value.rest().find('&').unwrap_or(value.rest().len()));
        text.push_str(&value.with_plain_line_ends(plain));
        if !value.eat("&") {
            return Ok(text);
        }
        match value.reference()? {
            Reference::Character(c) => text.push(c),
            Reference::Entity(name) => text.extend(["&", name, ";"]),
        }
    }
}

impl Parser {
    /// What follows `<!DOCTYPE`.
    pub(super) fn doctype(&mut self, cursor: &mut Cursor) -> Result<()> {
        if self.document.doctype.is_some() || self.document.document_element().is_some() {
            let error = Error::new("the DOCTYPE is out of place", "keep one, before the outermost element");
            return Err(error.at(cursor.text, cursor.offset));
        }
        spaced_name(cursor)?;
        let (public, system) = external_id(cursor)?;
        self.document.doctype = Some(Box::new(Doctype { public, system, ..Doctype::default() }));
        if cursor.eat("[") {
            self.declarations(cursor)?;
            cursor.expect("]", HELP)?;
            cursor.skip_space();
        }
        cursor.expect(">", HELP)
    }

    fn declarations(&mut self, cursor: &mut Cursor) -> Result<()> {
        loop {
            cursor.skip_space();
            let start = cursor.offset;
            if cursor.eat("<!--") {
                cursor.comment()?;
            } else if cursor.eat("<?") {
                cursor.instruction()?;
            } else if cursor.eat("<!ENTITY") {
                self.entity_declaration(cursor)?;
            } else if cursor.eat("<!ATTLIST") {
                self.attribute_list(cursor)?;
            } else if cursor.eat("<!ELEMENT") || cursor.eat("<!NOTATION") {
                skip_declaration(cursor)?;
            } else if cursor.eat("%") {
                let name = format!("%{}", cursor.name(HELP)?);
                cursor.expect(";", HELP)?;
                self.expand(&name, (cursor, start), |parser, mut text| {
                    parser.declarations(&mut text)?;
                    if text.rest().is_empty() { Ok(()) } else { Err(text.expected("a declaration", HELP)) }
                })?;
            } else {
                return Ok(());
            }
        }
    }

    fn entity_declaration(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.skip_space();
        let name = format!("{}{}", if cursor.eat("%") { "%" } else { "" }, spaced_name(cursor)?);
        let text = match external_id(cursor)?.1 {
            Some(system) => {
                if let Some(doctype) = self.document.doctype.as_mut().filter(|_| cursor.eat("NDATA")) {
                    spaced_name(cursor)?;
                    doctype.unparsed_entities.entry(name.clone()).or_insert(system);
                }
                None
            }
            None => Some(entity_text(cursor.literal()?)?.into()),
        };
        self.entities.declared.entry(name).or_insert(text);
        cursor.skip_space();
        cursor.expect(">", HELP)
    }

    fn attribute_list(&mut self, cursor: &mut Cursor) -> Result<()> {
        let element = spaced_name(cursor)?;
        while !cursor.eat(">") {
            let name = spaced_name(cursor)?.to_owned();
            let kind = if cursor.peek(0) == Some(b'(') { "" } else { spaced_name(cursor)? };
            if cursor.eat("(") {
                cursor.until(")", "the list of values")?;
                cursor.skip_space();
            }
            let (is_tokens, mut default) = (kind != "CDATA", None);
            if !cursor.eat("#REQUIRED") && !cursor.eat("#IMPLIED") {
                cursor.eat("#FIXED");
                cursor.skip_space();
                let mut value = String::new();
                self.attribute_value(cursor.literal()?, &mut value)?;
                default = Some(if is_tokens { collapse_spaces(&value) } else { value });
            }
            cursor.skip_space();
            let list = Rc::make_mut(self.attribute_lists.entry_ref(element).or_default());
            self.entities.spend(list.len()).map_err(|error| error.at(cursor.text, cursor.offset))?;
            if list.iter().all(|known| known.name != name) {
                list.push(DeclaredAttribute { name, is_id: kind == "ID", is_tokens, default });
            }
        }
        Ok(())
    }
}

fn skip_declaration(cursor: &mut Cursor) -> Result<()> {
    loop {
        cursor.take(cursor.rest().find(['>', '<', '"', '\'']).unwrap_or(cursor.rest().len()));
        if !matches!(cursor.peek(0), Some(b'"' | b'\'')) {
            return cursor.expect(">", HELP);
        }
        cursor.literal()?;
    }
}
