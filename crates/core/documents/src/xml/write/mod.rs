//! Writing a document as XML or HTML.

mod escape;
mod html;
mod tags;

use hashbrown::HashSet;

use self::escape::Place;
pub(crate) use self::escape::check_encodable;
use super::charset::Charset;
use super::namespaces::Scope;
use super::{Document, Edge, Name, NodeId, NodeKind, chars};
use crate::error::Result;

/// Deeper levels are indented no further, so that the spaces cannot outgrow the document.
const MAX_INDENT: usize = 30;

#[derive(Debug, Clone, Default)]
pub(crate) struct Style {
    /// For HTML, the content type to state in `head`.
    pub html: Option<String>,
    pub indent: bool,
    /// Whether white space between elements gives way to the indentation.
    pub reindent: bool,
    pub charset: Charset,
    /// The whole `<?xml …?>`.
    pub declaration: Option<String>,
    pub doctype_public: Option<String>,
    pub doctype_system: Option<String>,
    pub cdata_elements: HashSet<Name>,
}

/// Writing fails only for what editing left unfinished: an undeclared prefix, or two prefixes for one attribute.
impl Document {
    /// The document on one line after `<?xml version="1.0"?>`, with its own white space. Store it as UTF-8.
    pub fn to_xml(&self) -> Result<String> {
        self.write(NodeId::ROOT, &self.own_style(false))
    }

    /// With each element on its own line, except where that would change text.
    pub fn to_indented_xml(&self) -> Result<String> {
        self.write(NodeId::ROOT, &self.own_style(true))
    }

    /// One node and all below it, with the namespaces that it needs and no declaration. An attribute gives its value.
    pub fn node_to_xml(&self, node: NodeId) -> Result<String> {
        self.write(node, &Style::default())
    }

    fn own_style(&self, indent: bool) -> Style {
        let (doctype_public, doctype_system) =
            self.doctype.as_ref().map(|doctype| (doctype.public.clone(), doctype.system.clone())).unwrap_or_default();
        let declaration = Some(format!("<?xml version=\"1.0\"?>{}", if indent { "\n" } else { "" }));
        Style { indent, reindent: indent, declaration, doctype_public, doctype_system, ..Style::default() }
    }

    pub(crate) fn write(&self, top: NodeId, style: &Style) -> Result<String> {
        let mut out = style.declaration.clone().unwrap_or_default();
        out.reserve(if top == NodeId::ROOT { self.text.len() + self.records.len() * 8 } else { 0 });
        let level = Level::default();
        let mut writer = Writer { document: self, style, top, out, scope: Scope::default(), level, outer: Vec::new() };
        for edge in self.walk(top) {
            match edge {
                Edge::Open(node) => writer.open(node)?,
                Edge::Close(node) => writer.close(node),
            }
        }
        check_encodable(&writer.out, style.charset)?;
        Ok(writer.out)
    }
}

/// How the children of an open element are written.
#[derive(Clone, Copy, Default)]
struct Level {
    indents: bool,
    text: TextForm,
    /// The length of the scope outside the element.
    scope: usize,
    has_end_tag: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum TextForm {
    #[default]
    Escaped,
    CData,
    Script,
}

struct Writer<'a> {
    document: &'a Document,
    style: &'a Style,
    top: NodeId,
    out: String,
    scope: Scope,
    level: Level,
    outer: Vec<Level>,
}

impl Writer<'_> {
    fn open(&mut self, node: NodeId) -> Result<()> {
        let (kind, text) = (self.document.kind(node), self.document.value(node));
        if kind == NodeKind::Root {
            self.level.indents = self.indents_inside(node);
            return Ok(());
        }
        if self.level.indents {
            if kind.is_text() {
                return Ok(());
            }
            self.new_line(self.outer.len());
        }
        let is_html = self.style.html.is_some();
        match kind {
            NodeKind::Root | NodeKind::Element => self.start_tag(node)?,
            // HTML takes `<!-->` and `<!--->` as whole comments.
            NodeKind::Comment if is_html && (text.starts_with('>') || text.starts_with("->")) => {
                self.out.extend(["<!-- ", text, "-->"])
            }
            NodeKind::Comment => self.out.extend(["<!--", text, "-->"]),
            NodeKind::ProcessingInstruction => {
                let start =
                    ["<?", self.document.qualified_name(node), if text.is_empty() { "" } else { " " }, text].concat();
                if is_html { self.html_instruction(&start)? } else { self.out.extend([&start, "?>"]) }
            }
            _ if self.level.text == TextForm::Script || self.document.is_raw(node) => self.out.push_str(text),
            _ if self.level.text == TextForm::CData || kind == NodeKind::CData => self.cdata(text),
            _ => self.escaped(text, Place::Text),
        }
        Ok(())
    }

    fn close(&mut self, node: NodeId) {
        let Some(outer) = self.outer.pop() else {
            if self.level.indents {
                self.new_line(0);
            }
            return;
        };
        let level = std::mem::replace(&mut self.level, outer);
        self.scope.truncate(level.scope);
        if level.has_end_tag {
            if level.indents {
                self.new_line(self.outer.len());
            }
            self.out.push_str("</");
            self.out.push_str(self.document.qualified_name(node));
            self.out.push('>');
        }
    }

    fn new_line(&mut self, depth: usize) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
    }

    /// Line breaks are added only between children that are all markup.
    fn indents_inside(&self, parent: NodeId) -> bool {
        let document = self.document;
        let allows = |child| match document.kind(child) {
            NodeKind::Text => self.style.reindent && chars::is_blank(document.value(child)),
            NodeKind::CData => false,
            NodeKind::Element => !self.is_html(child) || html::is_block(document.qualified_name(child)),
            _ => true,
        };
        // Text around the outermost element does not stop the indentation inside it.
        let inherited = if self.outer.is_empty() { self.style.indent } else { self.level.indents };
        inherited
            && document.children(parent).all(allows)
            && document.children(parent).any(|child| !document.kind(child).is_text())
            && document.attribute(parent, "xml:space") != Some("preserve")
    }

    fn is_html(&self, element: NodeId) -> bool {
        self.style.html.is_some() && self.document.binding(element).1.is_empty()
    }
}
