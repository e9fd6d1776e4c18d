//! One file of a stylesheet, and places and prefixes in it.

use std::sync::Arc;

use super::MAX_STYLESHEET_DEPTH;
use crate::error::{Error, Result, input};
use crate::xml::name::split;
use crate::xml::namespaces::{XML, check_binding, undeclared};
use crate::xml::{Document, Edge, Name, NodeId, NodeKind, chars};

pub(super) struct Module {
    pub location: Option<String>,
    pub text: String,
    pub document: Document,
    offsets: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub module: usize,
    pub offset: usize,
}

impl Module {
    pub fn parse(location: Option<String>, text: &str) -> Result<Self> {
        let (document, offsets) = Document::parse_with_offsets(text).map_err(|error| error.in_module(&location))?;
        let module = Self { location, text: text.into(), document, offsets };
        let mut depth = 0;
        for edge in module.document.walk(NodeId::ROOT) {
            match edge {
                Edge::Open(node) if depth > MAX_STYLESHEET_DEPTH => {
                    let message = format!("the stylesheet's elements nest more than {MAX_STYLESHEET_DEPTH} deep");
                    return Err(
                        module.locate(Error::limit(message, "move a part to its own template"), module.offset(node))
                    );
                }
                Edge::Open(node) => depth += usize::from(module.document.kind(node).is_container()),
                Edge::Close(_) => depth -= 1,
            }
        }
        Ok(module)
    }

    pub fn offset(&self, node: NodeId) -> usize {
        self.offsets.get(node.index()).map_or(0, |&offset| offset as usize)
    }

    pub fn locate(&self, error: Error, offset: usize) -> Error {
        error.at(&self.text, offset).in_module(&self.location)
    }
}

/// The namespaces in force at an element of the stylesheet.
#[derive(Clone)]
pub(super) struct Prefixes(Arc<[(String, String)]>);

impl Prefixes {
    pub fn at(document: &Document, element: NodeId) -> Self {
        Self(document.namespaces(element).into_iter().map(|(prefix, uri)| (prefix.into(), uri.into())).collect())
    }

    /// The namespace of `name`. Only an element's name takes the default one.
    pub fn namespace_of(&self, name: &str, kind: NodeKind) -> Result<&str> {
        chars::check_name(name)?;
        let prefix = split(name).0;
        let bound = self.0.iter().find(|binding| binding.0 == prefix).map(|binding| &*binding.1);
        match prefix {
            "" => Ok(bound.filter(|_| kind == NodeKind::Element).unwrap_or("")),
            "xml" => Ok(XML),
            _ => bound.ok_or_else(|| undeclared(prefix)),
        }
    }

    /// The local name and namespace of a key, a function or the like.
    pub fn expand<'n>(&self, name: &'n str) -> Result<(&'n str, &str)> {
        Ok((split(name).1, self.namespace_of(name, NodeKind::Attribute)?))
    }

    /// The name that `xsl:element` or `xsl:attribute` makes.
    pub fn node_name(&self, name: &str, namespace: Option<&str>, kind: NodeKind) -> Result<Name> {
        chars::check_name(name)?;
        if kind == NodeKind::Attribute && (name == "xmlns" || (namespace.is_none() && split(name).0 == "xmlns")) {
            let help = "namespaces are declared as names need them; to add one, copy a namespace node";
            return Err(Error::new(format!("an attribute cannot be called `{}`", input(name)), help));
        }
        let namespace = namespace.map_or_else(|| self.namespace_of(name, kind), Ok)?;
        let name = match split(name) {
            (_, local) if namespace == XML => &format!("xml:{local}"),
            ("xml" | "xmlns", local) => local,
            (_, local) if namespace.is_empty() => local,
            _ => name,
        };
        check_binding(split(name).0, namespace)?;
        if kind == NodeKind::Attribute && name == "xmlns" {
            return self.node_name(name, None, kind);
        }
        Ok(Name::new(name, namespace))
    }
}
