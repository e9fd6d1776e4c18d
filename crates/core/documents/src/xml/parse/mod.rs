//! Reading XML text into a document.

mod cursor;
mod dtd;
mod entities;
mod tags;

use std::rc::Rc;

use hashbrown::HashMap;

use self::cursor::{Cursor, Reference};
use self::dtd::DeclaredAttribute;
use self::entities::Entities;
use super::charset::{self, Charset};
use super::edit::outside_the_element;
use super::namespaces::Scope;
use super::{Document, MAX_INPUT_BYTES, NodeId, NodeKind, chars};
use crate::error::{Error, Result, input};

impl Document {
    /// Reads text. Its declaration's encoding does not matter, as it has been decoded already.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Parser::run(text, None)?.document)
    }

    /// Reads bytes in the encoding that their byte order mark or declaration gives, or else in UTF-8.
    /// An error's offset is one in the decoded text.
    pub fn parse_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(&charset::decode(bytes)?)
    }

    /// Also gives each node's offset in `text`. An attribute's is its value's.
    pub(crate) fn parse_with_offsets(text: &str) -> Result<(Self, Vec<u32>)> {
        let parser = Parser::run(text, Some(vec![0]))?;
        Ok((parser.document, parser.offsets.unwrap_or_default()))
    }
}

/// The encoding that the start of a document declares. A faulty declaration is reported by the parse that follows.
pub(super) fn declared_encoding(start: &str) -> Result<Charset> {
    let Ok(Some(label)) = Cursor::new(start).declaration() else { return Ok(Charset::Utf8) };
    Charset::named(label.rest()).map_err(|error| error.at(start, label.offset))
}

struct Parser {
    document: Document,
    parent: NodeId,
    /// For each open element, the length of `scope` outside it.
    open: Vec<usize>,
    scope: Scope,
    entities: Entities,
    attribute_lists: HashMap<String, Rc<Vec<DeclaredAttribute>>>,
    offsets: Option<Vec<u32>>,
    /// Where the outermost reference starts, while an entity is being read.
    reference: Option<usize>,
}

impl Parser {
    fn run(text: &str, offsets: Option<Vec<u32>>) -> Result<Self> {
        if text.len() > MAX_INPUT_BYTES {
            let message = format!("the document is larger than {} GiB", MAX_INPUT_BYTES >> 30);
            return Err(Error::limit(message, "split it into smaller documents"));
        }
        if let Some((offset, c)) = chars::find_forbidden(text) {
            return Err(chars::forbidden(c).at(text, offset));
        }
        let mut parser = Self {
            document: Document::new(),
            parent: NodeId::ROOT,
            open: Vec::new(),
            scope: Scope::default(),
            entities: Entities::new(text.len()),
            attribute_lists: HashMap::new(),
            offsets,
            reference: None,
        };
        parser.document.records.reserve(text.len() / 16);
        parser.document.text.reserve(text.len() / 2);
        let mut cursor = Cursor::new(text);
        cursor.eat("\u{FEFF}");
        cursor.declaration()?;
        parser.content(&mut cursor)?;
        if parser.document.document_element().is_none() {
            return Err(cursor.expected("an element", "give the document one outermost element, such as <data/>"));
        }
        Ok(parser)
    }

    /// Reads to the end of the document or of an entity.
    fn content(&mut self, cursor: &mut Cursor) -> Result<()> {
        let floor = self.open.len();
        loop {
            let outside = self.open.is_empty();
            if outside {
                cursor.skip_space();
            }
            let start = cursor.offset;
            match (cursor.peek(0), cursor.peek(1)) {
                (None, _) => break,
                (Some(b'<'), Some(b'/')) => self.end_tag(cursor, floor)?,
                (Some(b'<'), Some(b'!' | b'?')) => self.special(cursor)?,
                (Some(b'<'), _) if !outside || self.document.document_element().is_none() => self.start_tag(cursor)?,
                _ if outside => return Err(outside_the_element().at(cursor.text, start)),
                (Some(b'&'), _) => self.reference(cursor)?,
                _ => self.text(cursor)?,
            }
        }
        if self.open.len() > floor {
            let name = self.document.qualified_name(self.parent);
            let help = "add its end tag, or check whether the text was cut short";
            return Err(Error::new(format!("<{}> is never closed", input(name)), help).at(cursor.text, cursor.offset));
        }
        Ok(())
    }

    fn text(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.offset;
        if cursor.eat("]]>") {
            return Err(Error::new("text cannot hold `]]>`", "write it as `]]&gt;`").at(cursor.text, start));
        }
        if cursor.peek(0) == Some(b'\r') && !cursor.in_entity {
            cursor.offset += 1;
            if cursor.peek(0) != Some(b'\n') {
                self.add_text("\n", start);
            }
            return Ok(());
        }
        let rest = &cursor.rest().as_bytes()[1..];
        let length = rest.iter().position(|byte| matches!(byte, b'<' | b'&' | b']' | b'\r')).unwrap_or(rest.len());
        self.add_text(cursor.take(length + 1), start);
        Ok(())
    }

    fn reference(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.offset;
        cursor.offset += 1;
        match cursor.reference()?.with_built_ins() {
            Reference::Character(c) => self.add_text(c.encode_utf8(&mut [0; 4]), start),
            Reference::Entity(name) => {
                let outer = self.reference;
                self.reference = outer.or(Some(start));
                self.expand(name, (cursor, start), |parser, mut text| parser.content(&mut text))?;
                self.reference = outer;
            }
        }
        Ok(())
    }

    /// Markup that starts with `<!` or `<?`.
    fn special(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.offset;
        if cursor.eat("<!--") {
            self.add(NodeKind::Comment, None, &cursor.comment()?, start);
        } else if cursor.eat("<?") {
            let (target, data) = cursor.instruction()?;
            let name = self.document.names.intern(target, "");
            self.add(NodeKind::ProcessingInstruction, Some(name), &data, start);
        } else if cursor.eat("<!DOCTYPE") {
            self.doctype(cursor)?;
        } else if !self.open.is_empty() && cursor.eat("<![CDATA[") {
            self.document.split_text = true;
            self.add(NodeKind::CData, None, &cursor.until("]]>", "the CDATA section")?, start);
        } else {
            let help = "start a comment with `<!--`, or, inside an element, a CDATA section with `<![CDATA[`";
            return Err(Error::new("`<!` starts nothing that can stand here", help).at(cursor.text, start));
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, kind: NodeKind, name: Option<u32>, text: &str, offset: usize) -> NodeId {
        self.note(offset);
        self.document.push(self.parent, kind, name, text)
    }

    fn add_text(&mut self, text: &str, offset: usize) {
        if self.document.push_text(self.parent, text, false).is_some() {
            self.note(offset);
        }
    }

    fn note(&mut self, offset: usize) {
        if let Some(offsets) = &mut self.offsets {
            offsets.push(self.reference.unwrap_or(offset) as u32);
        }
    }
}
