//! Building a result tree from start to end, within the budget.

use crate::error::{Error, Result, input};
use crate::xml::name::same;
use crate::xml::namespaces::Scope;
use crate::xml::{Document, Edge, Name, NodeId, NodeKind};
use crate::xpath::budget::{Budget, Charge};
use crate::xpath::node::Node;

/// A node's record, and a share of the markup that writing it will take.
const NODE_BYTES: usize = 32;

pub(super) struct Builder<'a> {
    document: Document,
    parent: NodeId,
    /// For each open element, the length of `scope` outside it and the element that it is a copy of.
    open: Vec<(usize, Option<Node<'a>>)>,
    /// Keeps out declarations that are in force already.
    scope: Scope,
    budget: &'a Budget<'a>,
    charge: Charge,
}

impl<'a> Builder<'a> {
    pub fn new(budget: &'a Budget<'a>) -> Result<Self> {
        let charge = budget.charge(size_of::<Document>())?;
        Ok(Self {
            document: Document::new(),
            parent: NodeId::ROOT,
            open: Vec::new(),
            scope: Scope::default(),
            budget,
            charge,
        })
    }

    pub fn finish(self) -> (Document, Charge) {
        (self.document, self.charge)
    }

    #[inline]
    fn push(&mut self, kind: NodeKind, name: Option<&Name>, text: &str) -> Result<NodeId> {
        let known = self.document.names.bytes();
        let index = name.map(|name| self.document.names.adopt(name));
        let name_bytes = name.map_or(0, |name| name.qualified().len()) + self.document.names.bytes() - known;
        self.budget.raise(&mut self.charge, NODE_BYTES + name_bytes + text.len())?;
        Ok(self.document.push(self.parent, kind, index, text))
    }

    pub fn text(&mut self, text: &str, raw: bool) -> Result<()> {
        self.budget.raise(&mut self.charge, text.len())?;
        let is_new = self.document.push_text(self.parent, text, raw).is_some();
        self.budget.raise(&mut self.charge, if is_new { NODE_BYTES } else { 0 })
    }

    /// Spaces go where the text would end the comment.
    pub fn comment(&mut self, text: &str) -> Result<()> {
        let spaced = text.replace("--", "- -").replace("--", "- -") + if text.ends_with('-') { " " } else { "" };
        self.push(NodeKind::Comment, None, &spaced).map(drop)
    }

    pub fn instruction(&mut self, target: &Name, data: &str) -> Result<()> {
        self.push(NodeKind::ProcessingInstruction, Some(target), &data.replace("?>", "? >")).map(drop)
    }

    pub fn open<'n>(&mut self, name: &Name, namespaces: impl IntoIterator<Item = (&'n str, &'n str)>) -> Result<()> {
        self.parent = self.push(NodeKind::Element, Some(name), "")?;
        self.open.push((self.scope.len(), None));
        namespaces.into_iter().try_for_each(|(prefix, namespace)| self.declare(prefix, namespace))?;
        if self.document.uses_namespaces() {
            self.scope.bind(name.prefix(), name.namespace());
        }
        Ok(())
    }

    pub fn close(&mut self) {
        self.scope.truncate(self.open.pop().map_or(0, |open| open.0));
        self.parent = self.document.parent(self.parent).unwrap_or(NodeId::ROOT);
    }

    /// The element's name, and then the first declaration, keep a prefix.
    fn declare(&mut self, prefix: &str, namespace: &str) -> Result<()> {
        let (document, own) = (&self.document, self.document.binding(self.parent));
        let is_taken = (same(own.0, prefix) && !same(own.1, namespace))
            || document.declarations(self.parent).any(|declared| same(document.binding(declared).0, prefix));
        if !is_taken && self.scope.bind(prefix, namespace) {
            self.push(NodeKind::Namespace, Some(&Name::new(prefix, "")), namespace)?;
        }
        Ok(())
    }

    /// The standard would let the node be dropped, but losing data silently is worse than failing.
    fn check_tag_is_open(&self, what: &str, name: &str) -> Result<()> {
        let fault = if self.open.is_empty() {
            "has no element to go on"
        } else if self.document.first_child(self.parent).is_some() {
            "comes after its element's content"
        } else {
            return Ok(());
        };
        Err(Error::new(
            format!("the {what} `{}` {fault}", input(name)),
            "write it first inside an element, or use xsl:value-of",
        ))
    }

    pub fn attribute(&mut self, name: &Name, value: &str) -> Result<()> {
        self.check_tag_is_open("attribute", name.qualified())?;
        let (document, mut searched) = (&self.document, 0);
        let old =
            document.attributes(self.parent).inspect(|_| searched += 1).find(|&old| document.name(old) == Some(name));
        self.budget.work(searched)?;
        let Some(old) = old else { return self.push(NodeKind::Attribute, Some(name), value).map(drop) };
        self.budget.raise(&mut self.charge, value.len())?;
        self.document.replace_text(old, value);
        Ok(())
    }

    /// Copies a node without its attributes and children. An element is left open.
    pub fn copy(&mut self, node: Node<'a>) -> Result<()> {
        match (node.kind(), node.name()) {
            (NodeKind::Element, Some(name)) => self.open_copy(node, name),
            (NodeKind::Attribute, Some(name)) => self.attribute(name, node.document.value(node.id)),
            (NodeKind::Namespace, _) => {
                let (prefix, namespace) = node.binding();
                self.check_tag_is_open("namespace", prefix).and_then(|()| self.declare(prefix, namespace))
            }
            (NodeKind::Text, _) => node.text_run().try_for_each(|id| self.stored_text(node.document, id)),
            (NodeKind::Root, _) => Ok(()),
            (kind, name) => self.push(kind, name, node.document.value(node.id)).map(drop),
        }
    }

    fn stored_text(&mut self, source: &Document, id: NodeId) -> Result<()> {
        self.text(source.value(id), source.is_raw(id))
    }

    fn open_copy(&mut self, element: Node<'a>, name: &Name) -> Result<()> {
        let source = element.document;
        if !source.uses_namespaces() {
            return self.open(name, []);
        }
        if self.open.last().is_some_and(|open| open.1 == element.parent()) {
            self.open(name, source.declarations(element.id).map(|declared| source.binding(declared)))?;
        } else {
            self.open(name, source.namespaces(element.id))?;
        }
        if let Some(open) = self.open.last_mut() {
            open.1 = Some(element);
        }
        Ok(())
    }

    pub fn copy_tree(&mut self, top: Node<'a>) -> Result<()> {
        if !top.kind().is_container() {
            return self.copy(top);
        }
        self.copy_all(top.document, top.id, |builder, id| builder.copy(top.to(id)))
    }

    /// A fragment may be dropped before this tree is finished, so no node of it is kept.
    pub fn copy_fragment(&mut self, fragment: &Document) -> Result<()> {
        self.copy_all(fragment, NodeId::ROOT, |builder, id| {
            let declared = fragment.declarations(id).map(|declared| fragment.binding(declared));
            fragment.name(id).map_or(Ok(()), |name| builder.open(name, declared))
        })
    }

    fn copy_all(
        &mut self,
        source: &Document,
        top: NodeId,
        open: impl Fn(&mut Self, NodeId) -> Result<()>,
    ) -> Result<()> {
        let as_it_is =
            |builder: &mut Self, id| builder.push(source.kind(id), source.name(id), source.value(id)).map(drop);
        for edge in source.walk(top) {
            match edge {
                Edge::Open(NodeId::ROOT) | Edge::Close(NodeId::ROOT) => {}
                Edge::Open(id) if source.kind(id) == NodeKind::Element => {
                    open(self, id)?;
                    source.attributes(id).try_for_each(|attribute| as_it_is(self, attribute))?;
                }
                Edge::Open(id) if source.kind(id).is_text() => self.stored_text(source, id)?,
                Edge::Open(id) => as_it_is(self, id)?,
                Edge::Close(_) => self.close(),
            }
        }
        Ok(())
    }
}
