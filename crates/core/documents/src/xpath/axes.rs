//! Walking the thirteen axes.

use std::iter::successors;

use super::node::Node;
use super::syntax::Axis;
use crate::error::Result;
use crate::xml::{NodeId, NodeKind};

/// Whether to go on.
pub(crate) type Flow = Result<bool>;

#[inline]
pub(super) fn each<T>(items: impl Iterator<Item = T>, mut visit: impl FnMut(T) -> Flow) -> Flow {
    for item in items {
        if !visit(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl<'a> Node<'a> {
    /// Visits the axis in its own direction. Text that is not visible is left to the node test.
    #[inline]
    pub(super) fn walk(self, axis: Axis, mut visit: impl FnMut(Self) -> Flow) -> Flow {
        let (document, id) = (self.document, self.id);
        match axis {
            Axis::Itself => visit(self),
            Axis::Parent => self.parent().map_or(Ok(true), visit),
            Axis::Ancestor => each(self.ancestors_and_self().skip(1), visit),
            Axis::AncestorOrSelf => each(self.ancestors_and_self(), visit),
            Axis::Following => each(self.following(), visit),
            Axis::Preceding => each(self.preceding(), visit),
            Axis::DescendantOrSelf if !visit(self)? => Ok(false),
            _ if self.kind() == NodeKind::Namespace => Ok(true),
            Axis::Child => each(document.children(id), |id| visit(self.to(id))),
            Axis::Attribute => each(document.attributes(id), |id| visit(self.to(id))),
            Axis::Descendant | Axis::DescendantOrSelf => each(document.descendants(id), |id| visit(self.to(id))),
            Axis::FollowingSibling => each(self.chain(|id| document.next_sibling(id)), visit),
            Axis::PrecedingSibling => each(self.preceding_siblings(), visit),
            Axis::Namespace if self.kind() == NodeKind::Element => each(self.namespace_nodes(), visit),
            Axis::Namespace => Ok(true),
        }
    }

    fn chain(self, next: impl Fn(NodeId) -> Option<NodeId>) -> impl Iterator<Item = Self> {
        successors(next(self.id), move |&id| next(id)).map(move |id| self.to(id))
    }

    pub fn preceding_siblings(self) -> impl Iterator<Item = Self> {
        self.chain(move |id| self.document.previous_sibling(id))
    }

    /// The element of an attribute or a namespace node; any other node itself.
    fn in_tree(self) -> Self {
        self.parent().filter(|_| self.kind().is_in_tag()).unwrap_or(self)
    }

    fn following(self) -> impl Iterator<Item = Self> {
        let document = self.document;
        let next = move |id| document.first_child(id).or_else(|| document.after(id, None));
        let first = if self.kind().is_in_tag() { next(self.in_tree().id) } else { document.after(self.id, None) };
        successors(first, move |&id| next(id)).map(move |id| self.to(id))
    }

    /// Every earlier node, ancestors too, nearest first.
    pub fn earlier(self) -> impl Iterator<Item = Self> {
        let document = self.document;
        let before = self.in_tree().chain(move |id| match document.previous_sibling(id) {
            Some(sibling) => successors(Some(sibling), |&id| document.last_child(id)).last(),
            None => document.parent(id),
        });
        self.parent().filter(|_| self.kind().is_in_tag()).into_iter().chain(before)
    }

    fn preceding(self) -> impl Iterator<Item = Self> {
        let mut ancestor = self.parent();
        self.earlier().filter(move |&node| {
            let is_ancestor = Some(node) == ancestor;
            if is_ancestor {
                ancestor = node.parent();
            }
            !is_ancestor
        })
    }
}
