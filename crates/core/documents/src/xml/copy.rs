//! Deep copies, within a document and between two.

use super::store::Record;
use super::{Document, Edge, NodeId, NodeKind};
use crate::error::{Error, Result};

impl Document {
    /// A copy of `node` and all below it, with no parent yet.
    pub fn copy(&mut self, node: NodeId) -> Result<NodeId> {
        let mut scratch = Self::new();
        let copy = scratch.copy_from(self, node)?;
        self.copy_from(&scratch, copy)
    }

    /// A copy of another document's `node` and all below it, with no parent yet. The root stands for its element.
    pub fn copy_from(&mut self, source: &Document, node: NodeId) -> Result<NodeId> {
        let nothing = || Error::new("the document to copy is empty", "give it an element first");
        let top = if node == NodeId::ROOT { source.document_element().ok_or_else(nothing)? } else { node };
        let copy = self.copy_node(source, top, None)?;
        let mut parent = copy;
        for edge in source.walk(top).skip(1) {
            match edge {
                Edge::Open(node) => {
                    let child = self.copy_node(source, node, Some(parent))?;
                    if source.kind(node) == NodeKind::Element {
                        parent = child;
                    }
                }
                Edge::Close(_) => parent = self.parent(parent).unwrap_or(copy),
            }
        }
        // Values such as xsi:type="p:Name" rely on declarations above the copied element.
        for (prefix, namespace) in source.namespaces(top) {
            if self.kind(copy) == NodeKind::Element && self.lookup_namespace(copy, prefix) != Some(namespace) {
                let name = self.names.intern(prefix, "");
                self.push(copy, NodeKind::Namespace, Some(name), namespace);
            }
        }
        Ok(copy)
    }

    fn copy_node(&mut self, source: &Document, node: NodeId, parent: Option<NodeId>) -> Result<NodeId> {
        let Record { kind, is_id, unbound, .. } = *source.record(node);
        self.begin_edit(&[], source.value(node).len())?;
        let name = source.name(node).map(|name| self.names.adopt(name));
        let copy = self.allocate(kind, name, source.value(node));
        let record = self.record_mut(copy);
        (record.is_id, record.unbound) = (is_id, unbound);
        if let Some(parent) = parent {
            self.link_last(parent, copy);
        }
        for attribute in source.tag_nodes(node) {
            self.copy_node(source, attribute, Some(copy))?;
        }
        Ok(copy)
    }
}
