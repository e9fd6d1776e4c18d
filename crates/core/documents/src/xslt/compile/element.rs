//! An element of a stylesheet, as the compiler reads it.

use crate::error::{Error, Result};
use crate::xml::{Document, Name, NodeId, NodeKind, chars};
use crate::xslt::XSL;
use crate::xslt::module::{Module, Place, Prefixes};

#[derive(Clone, Copy)]
pub(super) struct Element<'m> {
    pub module: &'m Module,
    pub module_index: usize,
    pub id: NodeId,
}

pub(super) enum Child<'m> {
    Element(Element<'m>),
    Text(String, Place),
}

impl<'m> Child<'m> {
    pub fn named(&self, local: &str) -> Option<Element<'m>> {
        match self {
            Self::Element(element) if element.xsl_name() == Some(local) => Some(*element),
            _ => None,
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Element(element) => element.place(),
            Self::Text(_, place) => *place,
        }
    }
}

impl<'m> Element<'m> {
    pub fn document(self) -> &'m Document {
        &self.module.document
    }

    pub fn place(self) -> Place {
        self.place_of(self.id)
    }

    pub fn place_of(self, node: NodeId) -> Place {
        Place { module: self.module_index, offset: self.module.offset(node) }
    }

    pub fn tag(self) -> &'m str {
        self.document().qualified_name(self.id)
    }

    pub fn namespace(self) -> &'m str {
        self.document().binding(self.id).1
    }

    /// The local name, if this is one of XSLT's own elements.
    pub fn xsl_name(self) -> Option<&'m str> {
        self.document().name(self.id).filter(|name| name.namespace() == XSL).map(Name::local)
    }

    pub fn is_stylesheet(self) -> bool {
        matches!(self.xsl_name(), Some("stylesheet" | "transform"))
    }

    pub fn error(self, message: impl Into<String>, help: impl Into<String>) -> Error {
        self.locate(self.id, Error::new(message, help))
    }

    pub fn locate(self, node: NodeId, error: Error) -> Error {
        self.module.locate(error, self.module.offset(node))
    }

    pub fn attribute_node(self, name: &str) -> Option<NodeId> {
        self.document().attribute_node(self.id, name)
    }

    pub fn attribute(self, name: &str) -> Option<&'m str> {
        self.document().attribute(self.id, name)
    }

    /// Reads an attribute, and points any error at it.
    pub fn read<T>(self, name: &str, read: impl FnOnce(&'m str) -> Result<T>) -> Result<Option<T>> {
        let read = |node| read(self.document().value(node)).map_err(|error| self.locate(node, error));
        self.attribute_node(name).map(read).transpose()
    }

    pub fn missing(self, attribute: &str) -> Error {
        self.error(format!("<{}> has no `{attribute}`", self.tag()), format!("add {attribute}=\"…\""))
    }

    pub fn prefixes(self) -> Prefixes {
        Prefixes::at(self.document(), self.id)
    }

    /// The name of a template, a variable or the like.
    pub fn expand(self, name: &str) -> Result<Name> {
        Ok(Name::new(name.trim(), self.prefixes().expand(name.trim())?.1))
    }

    pub fn name_in(self, attribute: &str) -> Result<Option<Name>> {
        self.read(attribute, |name| self.expand(name))
    }

    pub fn required_name(self) -> Result<Name> {
        self.name_in("name")?.ok_or_else(|| self.missing("name"))
    }

    /// An attribute that has no prefix on `xsl:stylesheet`, and XSLT's on a literal result element.
    pub fn setting(self, name: &str) -> Option<NodeId> {
        match self.xsl_name() {
            Some(_) => self.attribute_node(name).filter(|_| self.is_stylesheet()),
            None => self.document().attribute_node_in(self.id, name, XSL),
        }
    }

    fn inherited(self, setting: &str) -> impl Iterator<Item = (NodeId, &'m str)> {
        let document = self.document();
        document
            .ancestors_and_self(self.id)
            .filter_map(move |id| Some((id, document.value(Self { id, ..self }.setting(setting)?))))
    }

    /// Whether the stylesheet says that it is for another version than 1.0.
    pub fn is_forwards_compatible(self) -> bool {
        self.inherited("version").next().is_some_and(|(_, version)| crate::xpath::number::parse(version) != 1.0)
    }

    /// Whether a list of prefixes on this element or one around it names `namespace`.
    pub fn lists(self, setting: &str, namespace: &str) -> bool {
        let names = |id, prefix| Self { id, ..self }.listed_namespace(prefix).is_ok_and(|listed| listed == namespace);
        self.inherited(setting).any(|(id, prefixes)| chars::words(prefixes).any(|prefix| names(id, prefix)))
    }

    /// The namespace of a prefix or of `#default`.
    pub fn listed_namespace(self, prefix: &str) -> Result<&'m str> {
        let namespace = self.document().lookup_namespace(self.id, if prefix == "#default" { "" } else { prefix });
        namespace.ok_or_else(|| crate::xml::namespaces::undeclared(prefix))
    }

    /// Without comments, processing instructions and the white space that only lays the stylesheet out.
    pub fn children(self) -> Vec<Child<'m>> {
        let (document, mut children) = (self.document(), Vec::new());
        for id in document.children(self.id) {
            match (document.kind(id), children.last_mut()) {
                (NodeKind::Element, _) => children.push(Child::Element(Self { id, ..self })),
                (NodeKind::Text | NodeKind::CData, Some(Child::Text(text, _))) => text.push_str(document.value(id)),
                (NodeKind::Text | NodeKind::CData, _) => {
                    children.push(Child::Text(document.value(id).into(), self.place_of(id)))
                }
                _ => {}
            }
        }
        let space = document.ancestors_and_self(self.id).find_map(|id| document.attribute(id, "xml:space"));
        let holds_no_text = self.is_stylesheet()
            || matches!(self.xsl_name(), Some("choose" | "apply-templates" | "call-template" | "attribute-set"));
        if self.xsl_name() != Some("text") && (space != Some("preserve") || holds_no_text) {
            children.retain(|child| !child.is_blank());
        }
        children
    }
}

impl Child<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text, _) if chars::is_blank(text))
    }
}

/// The leading elements called `local`, and what follows them.
pub(super) fn split_leading<'c, 'm>(children: &'c [Child<'m>], local: &str) -> (Vec<Element<'m>>, &'c [Child<'m>]) {
    let run = children.iter().take_while(|child| child.is_blank() || child.named(local).is_some()).count();
    let end = children[..run].iter().rposition(|child| !child.is_blank()).map_or(0, |last| last + 1);
    (children[..end].iter().filter_map(|child| child.named(local)).collect(), &children[end..])
}
