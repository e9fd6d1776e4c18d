//! How nodes are stored and linked. Nothing here checks its arguments.

use super::{Document, NodeId, NodeKind};

pub(super) const NONE: u32 = u32::MAX;

/// One node, in 28 bytes. Siblings form a list in which the first one's `previous` is the last.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub kind: NodeKind,
    /// An attribute that a DTD declares as an ID.
    pub is_id: bool,
    /// A name that will take its namespace from the declarations around it.
    pub unbound: bool,
    /// Text to be written without escaping.
    pub raw: bool,
    pub name: u32,
    pub parent: u32,
    pub previous: u32,
    pub next: u32,
    /// For an element or the root, its first child and first attribute. For others, the start and end of their text.
    pub content: [u32; 2],
}

impl Record {
    pub const fn new(kind: NodeKind, name: u32, content: [u32; 2]) -> Self {
        Self { kind, is_id: false, unbound: false, raw: false, name, parent: NONE, previous: NONE, next: NONE, content }
    }
}

/// What a handle from another document shows, if this one has no such node.
static MISSING: Record = Record::new(NodeKind::Text, NONE, [0, 0]);

#[inline]
pub(super) fn link(index: u32) -> Option<NodeId> {
    (index != NONE).then_some(NodeId(index))
}

impl Document {
    #[inline]
    pub(super) fn record(&self, node: NodeId) -> &Record {
        self.records.get(node.index()).unwrap_or(&MISSING)
    }

    #[inline]
    pub(super) fn record_mut(&mut self, node: NodeId) -> &mut Record {
        &mut self.records[node.index()]
    }

    /// Roughly the memory in use. Every caller that adds text keeps this below 4 GiB, so offsets fit.
    pub(crate) fn bytes(&self) -> usize {
        self.records.len() * size_of::<Record>() + self.text.len() + self.names.bytes()
    }

    fn store(&mut self, text: &str) -> [u32; 2] {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        [start, self.text.len() as u32]
    }

    /// A node with no parent yet. Elements ignore `text`.
    #[inline]
    pub(super) fn allocate(&mut self, kind: NodeKind, name: Option<u32>, text: &str) -> NodeId {
        let content = if kind.is_container() { [NONE; 2] } else { self.store(text) };
        self.declares |= kind == NodeKind::Namespace;
        self.records.push(Record::new(kind, name.unwrap_or(NONE), content));
        NodeId(self.records.len() as u32 - 1)
    }

    /// A new last child or attribute of `parent`.
    #[inline]
    pub(crate) fn push(&mut self, parent: NodeId, kind: NodeKind, name: Option<u32>, text: &str) -> NodeId {
        let node = self.allocate(kind, name, text);
        self.link_last(parent, node);
        node
    }

    /// Adds text at the end of `parent`, joining it to the text before where it can. Returns the node, if it is new.
    pub(crate) fn push_text(&mut self, parent: NodeId, text: &str, raw: bool) -> Option<NodeId> {
        if text.is_empty() {
            return None;
        }
        if let Some(last) = self.last_child(parent).filter(|&last| self.kind(last).is_text()) {
            let record = self.record(last);
            if record.kind == NodeKind::Text && record.raw == raw && record.content[1] as usize == self.text.len() {
                self.record_mut(last).content[1] = self.store(text)[1];
                return None;
            }
            self.split_text = true;
        }
        let node = self.push(parent, NodeKind::Text, None, text);
        self.record_mut(node).raw = raw;
        Some(node)
    }

    /// The text of a tree that was built from nothing else. The tree must not be used afterwards.
    pub(crate) fn take_sole_text(&mut self) -> Option<String> {
        let is_all = self.records.len() <= 2 && self.records[1..].iter().all(|only| only.kind.is_text() && !only.raw);
        is_all.then(|| std::mem::take(&mut self.text))
    }

    pub(crate) fn replace_text(&mut self, node: NodeId, text: &str) {
        self.dead_text += self.value(node).len();
        self.record_mut(node).content = self.store(text);
        if self.dead_text > self.bytes() / 2 {
            let old = std::mem::take(&mut self.text);
            for index in 0..self.records.len() {
                let Record { kind, content: [start, end], .. } = self.records[index];
                if !kind.is_container() {
                    self.records[index].content = self.store(&old[start as usize..end as usize]);
                }
            }
            self.dead_text = 0;
        }
    }

    /// The start of the list in `parent` that `node` belongs in.
    #[inline]
    fn head(&mut self, parent: NodeId, node: NodeId) -> &mut u32 {
        let list = usize::from(self.kind(node).is_in_tag());
        &mut self.record_mut(parent).content[list]
    }

    #[inline]
    pub(super) fn link_last(&mut self, parent: NodeId, node: NodeId) {
        let previous = match link(*self.head(parent, node)) {
            Some(first) => {
                let last = std::mem::replace(&mut self.record_mut(first).previous, node.0);
                self.record_mut(NodeId(last)).next = node.0;
                last
            }
            None => {
                *self.head(parent, node) = node.0;
                node.0
            }
        };
        let record = self.record_mut(node);
        (record.parent, record.previous) = (parent.0, previous);
    }

    pub(super) fn link_before(&mut self, parent: NodeId, node: NodeId, next: NodeId) {
        let previous = std::mem::replace(&mut self.record_mut(next).previous, node.0);
        match self.head(parent, node) {
            head if *head == next.0 => *head = node.0,
            _ => self.record_mut(NodeId(previous)).next = node.0,
        }
        let record = self.record_mut(node);
        (record.parent, record.previous, record.next) = (parent.0, previous, next.0);
    }

    pub(crate) fn unlink(&mut self, node: NodeId) {
        let Record { parent, previous, next, .. } = *self.record(node);
        let Some(parent) = link(parent) else { return };
        let first = NodeId(*self.head(parent, node));
        self.record_mut(link(next).unwrap_or(first)).previous = previous;
        if first == node {
            *self.head(parent, node) = next;
        } else {
            self.record_mut(NodeId(previous)).next = next;
        }
        let record = self.record_mut(node);
        (record.parent, record.previous, record.next) = (NONE, NONE, NONE);
    }
}
