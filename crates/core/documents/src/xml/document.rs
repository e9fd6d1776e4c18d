//! A document, and finding one's way in it.

use std::borrow::Cow;
use std::iter::successors;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::name::{Name, Names};
use super::namespaces::declared_prefix;
use super::store::{NONE, Record, link};

/// A handle to a node of one document and its clones. It stays valid through every edit, even its node's removal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    pub(crate) const ROOT: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    /// The document itself, above its outermost element.
    Root,
    Element,
    Attribute,
    /// A namespace declaration. Its name is the prefix and its value the namespace.
    Namespace,
    Text,
    CData,
    Comment,
    ProcessingInstruction,
}

impl NodeKind {
    /// Text or CDATA.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::CData)
    }

    pub(crate) fn is_container(self) -> bool {
        matches!(self, Self::Root | Self::Element)
    }

    pub(crate) fn is_in_tag(self) -> bool {
        matches!(self, Self::Attribute | Self::Namespace)
    }
}

/// A tree of XML nodes. Removed nodes keep their memory until the document is dropped.
#[derive(Clone)]
pub struct Document {
    pub(super) records: Vec<Record>,
    pub(super) text: String,
    pub(super) dead_text: usize,
    pub(crate) names: Names,
    pub(super) declares: bool,
    /// Whether text nodes may be empty or next to each other.
    pub(crate) split_text: bool,
    /// Whether handles may be out of document order.
    pub(super) shuffled: bool,
    pub(super) ranks: OnceLock<Vec<u32>>,
    pub(super) ids: OnceLock<HashMap<Box<str>, NodeId>>,
    pub(super) doctype: Option<Box<Doctype>>,
    /// Orders the documents that one transform reads or makes. Its source has 0.
    pub(crate) serial: u32,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Doctype {
    pub public: Option<String>,
    pub system: Option<String>,
    pub unparsed_entities: HashMap<String, String>,
}

/// A step of a walk. Only elements and the root are closed.
#[derive(Clone, Copy)]
pub(crate) enum Edge {
    Open(NodeId),
    Close(NodeId),
}

impl Default for Document {
    fn default() -> Self {
        Self::new()
    }
}

impl Document {
    /// A document with only its root.
    pub fn new() -> Self {
        let mut records = Vec::with_capacity(4);
        records.push(Record::new(NodeKind::Root, NONE, [NONE; 2]));
        Self {
            records,
            text: String::new(),
            dead_text: 0,
            names: Names::default(),
            declares: false,
            split_text: false,
            shuffled: false,
            ranks: OnceLock::new(),
            ids: OnceLock::new(),
            doctype: None,
            serial: 0,
        }
    }

    pub fn root(&self) -> NodeId {
        NodeId::ROOT
    }

    /// The outermost element.
    pub fn document_element(&self) -> Option<NodeId> {
        self.child_elements(NodeId::ROOT).next()
    }

    #[inline]
    pub fn kind(&self, node: NodeId) -> NodeKind {
        self.record(node).kind
    }

    /// `None` for the root, text and comments.
    #[inline]
    pub fn name(&self, node: NodeId) -> Option<&Name> {
        self.names.get(self.record(node).name)
    }

    /// The name as written, or nothing.
    pub fn qualified_name(&self, node: NodeId) -> &str {
        self.name(node).map_or("", Name::qualified)
    }

    /// An attribute's parent is its element.
    #[inline]
    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        link(self.record(node).parent)
    }

    #[inline]
    pub fn first_child(&self, node: NodeId) -> Option<NodeId> {
        let record = self.record(node);
        link(record.content[0]).filter(|_| record.kind.is_container())
    }

    #[inline]
    pub fn last_child(&self, node: NodeId) -> Option<NodeId> {
        link(self.record(self.first_child(node)?).previous)
    }

    #[inline]
    pub fn next_sibling(&self, node: NodeId) -> Option<NodeId> {
        let record = self.record(node);
        link(record.next).filter(|_| !record.kind.is_in_tag())
    }

    #[inline]
    pub fn previous_sibling(&self, node: NodeId) -> Option<NodeId> {
        link(self.record(node).previous).filter(|&previous| self.next_sibling(previous).is_some())
    }

    pub fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        successors(self.first_child(node), |&child| self.next_sibling(child))
    }

    pub fn child_elements(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        self.children(node).filter(|&child| self.kind(child) == NodeKind::Element)
    }

    /// The node, its parent, and so on upwards.
    pub fn ancestors_and_self(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        successors(Some(node), |&node| self.parent(node))
    }

    /// Everything below `node` in document order, without attributes.
    pub fn descendants(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        successors(self.first_child(node), move |&at| self.first_child(at).or_else(|| self.after(at, Some(node))))
    }

    /// The first node after `node` and its descendants, staying below `top`.
    #[inline]
    pub(crate) fn after(&self, mut node: NodeId, top: Option<NodeId>) -> Option<NodeId> {
        loop {
            if let Some(next) = self.next_sibling(node) {
                return Some(next);
            }
            node = self.parent(node).filter(|&parent| Some(parent) != top)?;
        }
    }

    pub(crate) fn walk(&self, top: NodeId) -> impl Iterator<Item = Edge> + '_ {
        successors(Some(Edge::Open(top)), move |&edge| match edge {
            Edge::Open(node) if self.kind(node).is_container() => {
                Some(self.first_child(node).map_or(Edge::Close(node), Edge::Open))
            }
            Edge::Open(node) | Edge::Close(node) if node == top => None,
            Edge::Open(node) | Edge::Close(node) => {
                self.next_sibling(node).map(Edge::Open).or_else(|| self.parent(node).map(Edge::Close))
            }
        })
    }

    /// An element's attributes and namespace declarations.
    pub(crate) fn tag_nodes(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        let record = self.record(node);
        let first = link(record.content[1]).filter(|_| record.kind.is_container());
        successors(first, |&attribute| link(self.record(attribute).next))
    }

    /// An element's attributes, without its namespace declarations.
    pub fn attributes(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        self.tag_nodes(node).filter(|&attribute| self.kind(attribute) == NodeKind::Attribute)
    }

    /// The attribute whose name is written as `name`. `xmlns` and `xmlns:p` find declarations.
    pub fn attribute_node(&self, element: NodeId, name: &str) -> Option<NodeId> {
        let (kind, name) = declared_prefix(name).map_or((NodeKind::Attribute, name), |p| (NodeKind::Namespace, p));
        self.tag_nodes(element).find(|&node| self.kind(node) == kind && self.qualified_name(node) == name)
    }

    /// The value of the [`attribute_node`](Self::attribute_node).
    pub fn attribute(&self, element: NodeId, name: &str) -> Option<&str> {
        self.attribute_node(element, name).map(|attribute| self.value(attribute))
    }

    /// The attribute with this local name and namespace, whatever its prefix.
    pub fn attribute_node_in(&self, element: NodeId, local: &str, namespace: &str) -> Option<NodeId> {
        let wanted = |name: &Name| name.is((local, namespace));
        self.attributes(element).find(|&attribute| self.name(attribute).is_some_and(wanted))
    }

    /// The node's own text. Elements and the root have none: see [`string_value`](Self::string_value).
    #[inline]
    pub fn value(&self, node: NodeId) -> &str {
        let Record { kind, content: [start, end], .. } = *self.record(node);
        if kind.is_container() { "" } else { &self.text[start as usize..end as usize] }
    }

    /// All the text below an element or the root; any other node's own text.
    pub fn string_value(&self, node: NodeId) -> Cow<'_, str> {
        let Some(first) = self.first_child(node) else { return self.value(node).into() };
        if self.kind(first).is_text() && self.next_sibling(first).is_none() {
            return self.value(first).into();
        }
        self.descendants(node).filter(|&node| self.kind(node).is_text()).map(|text| self.value(text)).collect()
    }

    /// The first element with this `xml:id`, or this value in an attribute that the DTD declares as an ID.
    pub fn element_by_id(&self, id: &str) -> Option<NodeId> {
        let ids = self.ids.get_or_init(|| {
            let mut ids = HashMap::new();
            for element in self.descendants(NodeId::ROOT) {
                for id in
                    self.attributes(element).filter(|&a| self.record(a).is_id || self.qualified_name(a) == "xml:id")
                {
                    ids.entry(self.value(id).into()).or_insert(element);
                }
            }
            ids
        });
        ids.get(id).copied()
    }

    pub(crate) fn unparsed_entity(&self, name: &str) -> Option<&str> {
        self.doctype.as_ref()?.unparsed_entities.get(name).map(String::as_str)
    }

    pub(crate) fn is_raw(&self, node: NodeId) -> bool {
        self.record(node).raw
    }

    /// A number that grows in document order. Removed trees follow the root's.
    #[inline]
    pub(crate) fn rank(&self, node: NodeId) -> u32 {
        if !self.shuffled {
            return node.0;
        }
        self.ranks.get_or_init(|| self.rank_all()).get(node.index()).copied().unwrap_or(NONE)
    }

    fn rank_all(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.records.len()];
        let tops = (0..ranks.len() as u32).map(NodeId).filter(|&node| self.parent(node).is_none());
        let nodes = tops.flat_map(|top| std::iter::once(top).chain(self.descendants(top)));
        for (node, rank) in nodes.flat_map(|node| std::iter::once(node).chain(self.tag_nodes(node))).zip(0..) {
            ranks[node.index()] = rank;
        }
        ranks
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Document").field(&self.node_to_xml(NodeId::ROOT)).finish()
    }
}
