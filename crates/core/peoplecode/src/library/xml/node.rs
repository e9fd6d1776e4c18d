//! A script's handle on an XML node, and finding the node again after a restart.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use backshift_documents::Error;
use backshift_documents::xml::{Document, NodeId, NodeKind};

use super::{XML_NODE, XmlDoc};
use crate::builtin::{Class, Object};
use crate::heap::Heap;
use crate::library::records::damaged;
use crate::{Env, Fault, Result, Val};

pub enum XmlNode {
    /// What a search that finds nothing gives.
    Null,
    Of {
        owner: XmlDoc,
        edition: u64,
        node: NodeId,
    },
    /// The text of its document does not say where it was.
    Lost,
}

impl XmlDoc {
    pub(super) fn node(&self, node: Option<NodeId>) -> Val {
        Val::object(node.map_or(XmlNode::Null, |node| XmlNode::Of {
            owner: self.clone(),
            edition: self.edition(),
            node,
        }))
    }

    /// Makes a node and puts it before a child, or last.
    pub(super) fn add(
        &self,
        heap: &mut Heap,
        parent: NodeId,
        before: Option<NodeId>,
        make: impl FnOnce(&mut Document) -> Result<NodeId, Error>,
    ) -> Result<Val> {
        let child = self.edit(heap, parent, |document| {
            let child = make(document)?;
            document.insert(parent, child, before).map(|()| child)
        })?;
        Ok(self.node(Some(child)))
    }
}

impl XmlNode {
    pub fn is_null(value: &Val) -> Result<bool> {
        Ok(matches!(value.expect("an XmlNode")?, Self::Null))
    }

    pub fn of(value: &Val) -> Result<(&XmlDoc, NodeId)> {
        let (cause, hint) = match value.expect("an XmlNode")? {
            Self::Of { owner, edition, node } if *edition == owner.edition() => return Ok((owner, *node)),
            Self::Of { .. } => ("its document has been replaced", "find it again in the new document"),
            Self::Lost => {
                ("it had no place in its document at the checkpoint", "keep its element in the Global instead")
            }
            Self::Null => ("it is a null node, which means that nothing was found", "test its `IsNull` first"),
        };
        Err(Fault::new(format!("the XmlNode cannot be used: {cause}")).with_hint(hint.to_owned()))
    }

    pub fn restore(_: &mut Env, saved: &[Val]) -> Result<Val> {
        let (owner, steps) = match saved {
            [] => return Ok(Val::object(Self::Null)),
            [Val::Null] => return Ok(Val::object(Self::Lost)),
            [owner, steps @ ..] => (XmlDoc::of(owner)?, steps),
        };
        let document = owner.read();
        let node = steps.iter().try_fold(document.root(), |parent, step| follow(&document, parent, step));
        Ok(owner.node(Some(node.ok_or_else(|| damaged(&XML_NODE))?)))
    }
}

/// The children with their steps. Texts join when they are read again, so they share the odd step after their
/// neighbour's even one.
fn steps(document: &Document, parent: NodeId) -> impl Iterator<Item = (i64, NodeId)> {
    document.children(parent).scan(0, |last, child| {
        let is_text = document.kind(child).is_text();
        *last += if is_text { 0 } else { 2 };
        Some((*last + i64::from(is_text), child))
    })
}

fn step_to(document: &Document, parent: NodeId, node: NodeId) -> Option<Val> {
    let is_text = |node: Option<NodeId>| node.is_some_and(|node| document.kind(node).is_text());
    let would_vanish = is_text(Some(node))
        && (document.value(node).is_empty()
            || is_text(document.previous_sibling(node))
            || is_text(document.next_sibling(node)));
    match document.kind(node) {
        NodeKind::Attribute => Some(document.qualified_name(node).into()),
        _ => steps(document, parent).find(|(_, child)| *child == node && !would_vanish).map(|(step, _)| step.into()),
    }
}

fn follow(document: &Document, parent: NodeId, step: &Val) -> Option<NodeId> {
    match step {
        Val::Text(name) => document.attribute_node(parent, name),
        Val::Int(wanted) => steps(document, parent).find(|(step, _)| step == wanted).map(|(_, child)| child),
        _ => None,
    }
}

/// The document, and the steps down from its root.
fn path(owner: &XmlDoc, mut node: NodeId) -> Option<Vec<Val>> {
    let (document, mut path) = (owner.read(), Vec::new());
    while node != document.root() {
        let parent = document.parent(node)?;
        path.push(step_to(&document, parent, node)?);
        node = parent;
    }
    path.push(Val::object(owner.clone()));
    path.reverse();
    Some(path)
}

impl Object for XmlNode {
    fn class(&self) -> &'static Class {
        &XML_NODE
    }

    fn save(&self) -> Result<Vec<Val>> {
        let path = match self {
            Self::Null => Some(Vec::new()),
            Self::Of { owner, edition, node } if *edition == owner.edition() => path(owner, *node),
            _ => None,
        };
        Ok(path.unwrap_or_else(|| vec![Val::Null]))
    }

    fn identity(&self) -> (usize, usize) {
        match self {
            Self::Of { owner, edition, node } => {
                (owner.identity().0, BuildHasherDefault::<DefaultHasher>::new().hash_one((edition, node)) as usize)
            }
            _ => (std::ptr::from_ref(self).addr(), 0),
        }
    }
}
