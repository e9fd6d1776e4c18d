//! A transform's result, written as `xsl:output` says.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::xml::write::{Style, check_encodable};
use crate::xml::{Document, NodeId, NodeKind, chars};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Xml,
    Html,
    Text,
}

/// All `xsl:output` elements together. What has a default that depends on the method is still open.
#[derive(Debug, Default)]
pub(super) struct Settings {
    pub method: Option<Method>,
    pub encoding: Option<String>,
    pub media_type: Option<String>,
    pub indent: Option<bool>,
    pub standalone: Option<bool>,
    pub omit_declaration: bool,
    pub style: Style,
}

#[derive(Debug, Clone)]
pub struct Output {
    tree: Document,
    settings: Arc<Settings>,
}

impl Output {
    pub(super) fn new(tree: Document, settings: Arc<Settings>) -> Self {
        Self { tree, settings }
    }

    /// As stated, or else HTML if the result starts with `<html>`, and otherwise XML.
    pub fn method(&self) -> Method {
        let tree = &self.tree;
        let mut nodes = tree.children(NodeId::ROOT);
        let first = nodes.find(|&node| tree.kind(node) == NodeKind::Element || self.is_stray_text(node));
        let name = first.and_then(|node| tree.name(node));
        let is_html =
            name.is_some_and(|name| name.qualified().eq_ignore_ascii_case("html") && name.namespace().is_empty());
        self.settings.method.unwrap_or(if is_html { Method::Html } else { Method::Xml })
    }

    pub fn encoding(&self) -> &str {
        self.settings.encoding.as_deref().unwrap_or("UTF-8")
    }

    pub fn media_type(&self) -> &str {
        self.settings.media_type.as_deref().unwrap_or(match self.method() {
            Method::Xml => "text/xml",
            Method::Html => "text/html",
            Method::Text => "text/plain",
        })
    }

    /// The result as it was built. It may have no element, several, or text outside them.
    pub fn tree(&self) -> &Document {
        &self.tree
    }

    /// The characters of [`to_bytes`](Self::to_bytes).
    pub fn to_text(&self) -> Result<String> {
        let (method, settings) = (self.method(), &*self.settings);
        let mut style = Style { indent: settings.indent.unwrap_or(method == Method::Html), ..settings.style.clone() };
        match method {
            Method::Text => {
                let text = self.tree.string_value(NodeId::ROOT);
                return check_encodable(&text, style.charset).map(|()| text.into_owned());
            }
            Method::Html => {
                style.html = Some(format!("{}; charset={}", self.media_type(), self.encoding()));
                style.cdata_elements.clear();
            }
            Method::Xml if settings.omit_declaration => {}
            Method::Xml => {
                let standalone = match settings.standalone {
                    Some(true) => " standalone=\"yes\"",
                    Some(false) => " standalone=\"no\"",
                    None => "",
                };
                style.declaration =
                    Some(format!("<?xml version=\"1.0\" encoding=\"{}\"{standalone}?>\n", self.encoding()));
            }
        }
        self.tree.write(NodeId::ROOT, &style)
    }

    /// Fails for a character that the encoding lacks, where no character reference can stand for it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.settings.style.charset.encode(self.to_text()?))
    }

    /// The result as the input of a next step. Fails unless it is one element.
    ///
    /// It is parsed only if it holds markup as text: by the text method, or by `disable-output-escaping`.
    pub fn into_document(mut self) -> Result<Document> {
        let not_xml = |error: Error| error.flattened("the result is not an XML document");
        if self.method() == Method::Text {
            return Document::parse(&self.tree.string_value(NodeId::ROOT)).map_err(not_xml);
        }
        if self.tree.descendants(NodeId::ROOT).any(|node| self.tree.is_raw(node)) {
            return Document::parse(&self.tree.node_to_xml(NodeId::ROOT)?).map_err(not_xml);
        }
        let top: Vec<_> = self.tree.children(NodeId::ROOT).collect();
        let fault = match self.tree.child_elements(NodeId::ROOT).count() {
            0 => "it has no element",
            2.. => "it has several outermost elements",
            _ if top.iter().any(|&node| self.is_stray_text(node)) => "it has text outside its element",
            _ => {
                let blanks: Vec<_> = top.into_iter().filter(|&node| self.tree.kind(node).is_text()).collect();
                blanks.into_iter().for_each(|blank| self.tree.unlink(blank));
                return Ok(self.tree);
            }
        };
        Err(not_xml(Error::new(fault, "have the template for `/` write one element around everything")))
    }

    fn is_stray_text(&self, node: NodeId) -> bool {
        self.tree.kind(node).is_text() && !chars::is_blank(self.tree.value(node))
    }
}
