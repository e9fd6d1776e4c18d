//! What prefixes mean, in a tree and while reading or writing one.

use std::iter::once;

use hashbrown::HashSet;

use super::name::{same, split};
use super::{Document, MAX_NAMESPACE_BYTES, Name, NodeId, NodeKind, chars};
use crate::error::{Error, Result, input, quoted};

pub(crate) const XML: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS: &str = "http://www.w3.org/2000/xmlns/";

/// The prefix that an attribute called `name` declares.
pub(crate) fn declared_prefix(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("xmlns")?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':') }
}

pub(crate) fn check_binding(prefix: &str, namespace: &str) -> Result<()> {
    if namespace.len() > MAX_NAMESPACE_BYTES {
        return Err(Error::limit(format!("a namespace is longer than {MAX_NAMESPACE_BYTES} bytes"), "shorten it"));
    }
    if prefix == "xmlns" || namespace == XMLNS || (prefix == "xml") != (namespace == XML) {
        let message = format!("the prefix {} cannot stand for {}", quoted(prefix), quoted(namespace));
        return Err(Error::new(message, "XML reserves `xml`, `xmlns` and their namespaces; choose others"));
    }
    if namespace.is_empty() && !prefix.is_empty() {
        let message = format!("the prefix {} has an empty namespace", quoted(prefix));
        return Err(Error::new(message, "give it a namespace, or leave the prefix out"));
    }
    chars::check_text(namespace)
}

pub(crate) fn undeclared(prefix: &str) -> Error {
    Error::new(format!("the prefix {} is not declared", quoted(prefix)), "declare it with xmlns:prefix=\"…\"")
}

/// The declarations in force at a point of a walk. The empty prefix is the default namespace.
#[derive(Default)]
pub(crate) struct Scope {
    text: String,
    /// Where each prefix starts, where its namespace starts, and where that ends.
    bindings: Vec<[usize; 3]>,
}

impl Scope {
    /// What to give `truncate` to undo later bindings.
    pub fn len(&self) -> usize {
        self.bindings.len()
    }

    pub fn truncate(&mut self, len: usize) {
        if let Some(&[start, ..]) = self.bindings.get(len) {
            self.text.truncate(start);
            self.bindings.truncate(len);
        }
    }

    #[inline]
    pub fn get(&self, prefix: &str) -> Option<&str> {
        match self.bindings.iter().rfind(|&&[start, middle, _]| same(&self.text[start..middle], prefix)) {
            Some(&[_, middle, end]) => Some(&self.text[middle..end]),
            None => built_in(prefix),
        }
    }

    /// Returns whether the binding is news.
    #[inline]
    pub fn bind(&mut self, prefix: &str, namespace: &str) -> bool {
        if self.get(prefix).is_some_and(|known| same(known, namespace)) {
            return false;
        }
        let start = self.text.len();
        self.text.extend([prefix, namespace]);
        self.bindings.push([start, start + prefix.len(), self.text.len()]);
        true
    }
}

pub(crate) fn built_in(prefix: &str) -> Option<&'static str> {
    match prefix {
        "" => Some(""),
        "xml" => Some(XML),
        _ => None,
    }
}

impl Document {
    /// The namespace that `prefix` stands for at `node`. The empty prefix gives the default one, which may be empty.
    pub fn lookup_namespace(&self, node: NodeId, prefix: &str) -> Option<&str> {
        let mut bindings = self.binders(node).map(|binder| self.binding(binder));
        bindings.find(|binding| same(binding.0, prefix)).map(|binding| binding.1).or_else(|| built_in(prefix))
    }

    /// The prefixes and namespaces in force at `node`, without `xml`.
    pub fn namespaces(&self, node: NodeId) -> Vec<(&str, &str)> {
        self.binders_in_force(node).into_iter().map(|binder| self.binding(binder)).collect()
    }

    pub(crate) fn uses_namespaces(&self) -> bool {
        self.declares || self.names.qualified
    }

    /// The prefix and namespace of a declaration, or those that a name implies.
    pub(crate) fn binding(&self, binder: NodeId) -> (&str, &str) {
        match self.name(binder) {
            Some(name) if self.kind(binder) == NodeKind::Namespace => (name.local(), self.value(binder)),
            Some(name) => (name.prefix(), name.namespace()),
            None => ("", ""),
        }
    }

    /// The nodes that bind prefixes at `node`, strongest first. Edits make names that no declaration backs.
    fn binders(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        let elements = self.ancestors_and_self(node).filter(|&node| self.kind(node) == NodeKind::Element);
        let named = |&attribute: &NodeId| !self.binding(attribute).0.is_empty();
        let own = move |element| {
            once(element).chain(self.declarations(element)).chain(self.attributes(element).filter(named))
        };
        elements.take_while(|_| self.uses_namespaces()).flat_map(own).filter(|&binder| !self.record(binder).unbound)
    }

    pub(crate) fn declarations(&self, element: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        self.tag_nodes(element).filter(|&node| self.kind(node) == NodeKind::Namespace)
    }

    /// One node for each prefix that has a namespace at `node`, in the order of their handles.
    pub(crate) fn binders_in_force(&self, node: NodeId) -> Vec<NodeId> {
        let mut found: Vec<(&str, NodeId)> = Vec::new();
        for binder in self.binders(node) {
            let binding = self.binding(binder);
            match found.iter_mut().find(|known| same(known.0, binding.0)) {
                // The outermost of equal bindings keeps the order in which they were written.
                Some(known) if same(self.binding(known.1).1, binding.1) => known.1 = binder,
                Some(_) => {}
                None => found.push((binding.0, binder)),
            }
        }
        found.retain(|&(prefix, binder)| prefix != "xml" && !self.binding(binder).1.is_empty());
        found.sort_unstable_by_key(|known| known.1.0);
        found.into_iter().map(|known| known.1).collect()
    }

    /// The elements and prefixed attributes from `top` down.
    fn bindable(&self, top: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        let elements = once(top).chain(self.descendants(top)).filter(|&node| self.kind(node) == NodeKind::Element);
        let prefixed = |&attribute: &NodeId| self.qualified_name(attribute).contains(':');
        elements.flat_map(move |element| once(element).chain(self.attributes(element).filter(prefixed)))
    }

    /// Frees the names that rely on what `prefix` means at `top`, before that changes.
    pub(super) fn unbind(&mut self, top: NodeId, prefix: &str) {
        let old = (prefix, self.lookup_namespace(top, prefix).unwrap_or(""));
        for node in self.bindable(top).filter(|&node| self.binding(node) == old).collect::<Vec<_>>() {
            self.record_mut(node).unbound = true;
        }
    }

    /// Gives the waiting names from `top` down the namespaces that their prefixes now have.
    pub(super) fn bind_all(&mut self, top: NodeId) {
        if self.uses_namespaces() {
            let waiting: Vec<_> = self.bindable(top).filter(|&node| self.record(node).unbound).collect();
            waiting.into_iter().for_each(|node| self.bind(node));
        }
    }

    pub(super) fn bind(&mut self, node: NodeId) {
        let qualified = self.qualified_name(node);
        let name = Name::new(qualified, self.lookup_namespace(node, split(qualified).0).unwrap_or(""));
        let index = self.names.adopt(&name);
        let record = self.record_mut(node);
        (record.name, record.unbound) = (index, name.namespace().is_empty());
    }

    /// Fails if two attributes have one name, or two declarations one prefix.
    pub(super) fn check_distinct_attributes(&self, element: NodeId) -> Result<()> {
        let names = || self.tag_nodes(element).map(|node| (self.kind(node) == NodeKind::Namespace, self.name(node)));
        let repeated = if self.tag_nodes(element).nth(8).is_none() {
            names().enumerate().find(|(index, name)| names().take(*index).any(|earlier| earlier == *name)).map(|x| x.1)
        } else {
            let mut seen = HashSet::new();
            names().find(|&name| !seen.insert(name))
        };
        let Some((declares, Some(name))) = repeated else { return Ok(()) };
        let what = if declares { "declares the prefix" } else { "has the attribute" };
        let message = format!("<{}> {what} {} twice", input(self.qualified_name(element)), quoted(name.qualified()));
        Err(Error::new(message, "remove one of the two"))
    }
}
