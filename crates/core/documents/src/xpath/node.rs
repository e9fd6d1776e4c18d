//! A node as XPath sees it: adjacent text is one node, and every element has its own namespace nodes.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::iter::{once, successors};

use super::syntax::{Axis, Test};
use crate::xml::namespaces::XML;
use crate::xml::{Document, Name, NodeId, NodeKind};

const NOT_A_NAMESPACE: u32 = 0;
const XML_NAMESPACE: u32 = 1;
const FIRST_BINDER: u32 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub document: &'a Document,
    /// For a namespace node, its element.
    pub id: NodeId,
    /// For a namespace node, which node binds it, counting from `FIRST_BINDER`.
    namespace: u32,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(document: &'a Document, id: NodeId) -> Self {
        Self { document, id, namespace: NOT_A_NAMESPACE }
    }

    #[inline]
    pub fn to(self, id: NodeId) -> Self {
        Self::new(self.document, id)
    }

    pub fn root(self) -> Self {
        self.to(NodeId::ROOT)
    }

    /// Never `CData`.
    #[inline]
    pub fn kind(self) -> NodeKind {
        match self.document.kind(self.id) {
            _ if self.namespace != NOT_A_NAMESPACE => NodeKind::Namespace,
            NodeKind::CData => NodeKind::Text,
            kind => kind,
        }
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        let parent = if self.namespace == NOT_A_NAMESPACE { self.document.parent(self.id)? } else { self.id };
        Some(self.to(parent))
    }

    pub fn ancestors_and_self(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |node| node.parent())
    }

    /// `None` for a namespace node.
    #[inline]
    pub fn name(self) -> Option<&'a Name> {
        self.document.name(self.id).filter(|_| self.namespace == NOT_A_NAMESPACE)
    }

    pub fn qualified_name(self) -> &'a str {
        self.name().map_or_else(|| self.binding().0, Name::qualified)
    }

    pub fn local_name(self) -> &'a str {
        self.name().map_or_else(|| self.binding().0, Name::local)
    }

    fn binder(self) -> Option<NodeId> {
        self.namespace.checked_sub(FIRST_BINDER).map(NodeId)
    }

    /// A namespace node's prefix and namespace.
    pub fn binding(self) -> (&'a str, &'a str) {
        match self.binder() {
            Some(binder) => self.document.binding(binder),
            None if self.namespace == XML_NAMESPACE => ("xml", XML),
            None => ("", ""),
        }
    }

    pub fn namespace_nodes(self) -> impl Iterator<Item = Self> {
        let binders = self.document.binders_in_force(self.id).into_iter().map(|binder| binder.0 + FIRST_BINDER);
        once(XML_NAMESPACE).chain(binders).map(move |namespace| Self { namespace, ..self })
    }

    /// The document's own handle. A namespace node has one only if it was declared.
    pub fn handle(self) -> Option<NodeId> {
        if self.namespace == NOT_A_NAMESPACE {
            return Some(self.id);
        }
        self.binder().filter(|&binder| self.document.kind(binder) == NodeKind::Namespace)
    }

    /// The stored nodes that make up a text node.
    pub fn text_run(self) -> impl Iterator<Item = NodeId> {
        let document = self.document;
        successors(Some(self.id), |&id| document.next_sibling(id)).take_while(|&id| document.kind(id).is_text())
    }

    /// False for text that is empty or continues the text before it.
    #[inline]
    pub fn is_visible(self) -> bool {
        let document = self.document;
        !document.split_text
            || !document.kind(self.id).is_text()
            || (document.previous_sibling(self.id).is_none_or(|previous| !document.kind(previous).is_text())
                && self.text_run().any(|id| !document.value(id).is_empty()))
    }

    #[inline]
    pub fn string_value(self) -> Cow<'a, str> {
        if self.namespace != NOT_A_NAMESPACE {
            return self.binding().1.into();
        }
        if self.document.split_text && self.text_run().nth(1).is_some() {
            return self.text_run().map(|id| self.document.value(id)).collect();
        }
        self.document.string_value(self.id)
    }

    /// Roughly how many nodes are below this one, judging by their handles.
    pub fn span(self) -> usize {
        let last = successors(Some(self.id), |&id| self.document.last_child(id)).last();
        last.map_or(0, |last| last.index().saturating_sub(self.id.index()))
    }

    /// A key for sorting in document order.
    #[inline]
    pub fn order(self) -> (u32, u32, u32) {
        (self.document.serial, self.document.rank(self.id), self.namespace)
    }

    #[inline]
    pub fn passes(self, test: &Test, axis: Axis) -> bool {
        let (kind, principal) = match axis {
            Axis::Attribute => (self.kind(), NodeKind::Attribute),
            Axis::Namespace => (self.kind(), NodeKind::Namespace),
            _ => (self.kind(), NodeKind::Element),
        };
        match test {
            Test::Name(_) | Test::Namespace(_) | Test::Any if kind != principal => false,
            Test::Name(name) if kind == NodeKind::Namespace => name.qualified() == self.binding().0,
            Test::Name(name) => self.name() == Some(name),
            Test::Namespace(namespace) => self.name().is_some_and(|name| name.namespace() == &**namespace),
            Test::Any => true,
            Test::Node => self.is_visible(),
            Test::Text => kind == NodeKind::Text && self.is_visible(),
            Test::Comment => kind == NodeKind::Comment,
            Test::Instruction(target) => {
                kind == NodeKind::ProcessingInstruction && target.as_deref().is_none_or(|t| t == self.qualified_name())
            }
        }
    }
}

impl PartialEq for Node<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.namespace == other.namespace && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.document.serial, self.id, self.namespace).hash(state);
    }
}
