//! Start tags, with the namespace declarations that their names need.

use super::escape::Place;
use super::{Level, TextForm, Writer};
use crate::error::{Error, Result, quoted};
use crate::xml::name::same;
use crate::xml::namespaces::undeclared;
use crate::xml::{Name, NodeId};

impl Writer<'_> {
    pub(super) fn start_tag(&mut self, element: NodeId) -> Result<()> {
        let document = self.document;
        let Some(name) = document.name(element) else { return Ok(()) };
        if self.outer.is_empty() && self.style.doctype_system.is_some() | self.style.doctype_public.is_some() {
            self.doctype(element)?;
        }
        let mut level = Level { scope: self.scope.len(), indents: self.indents_inside(element), ..Level::default() };
        level.has_end_tag = document.first_child(element).is_some();
        if !self.style.cdata_elements.is_empty() && self.style.cdata_elements.contains(name) {
            level.text = TextForm::CData;
        }
        self.out.push('<');
        self.out.push_str(name.qualified());
        if document.uses_namespaces() {
            self.declare_all(element, name)?;
        }
        let is_html = self.is_html(element);
        let mut prefixed = 0;
        for attribute in document.attributes(element) {
            let (Some(name), value) = (document.name(attribute), document.value(attribute)) else { continue };
            if !name.prefix().is_empty() || !name.namespace().is_empty() {
                prefixed += 1;
                let prefix = self.attribute_prefix(name)?;
                self.attribute(&prefix, name.local(), value, Place::Attribute);
            } else if is_html {
                self.html_attribute(name.qualified(), value);
            } else {
                self.attribute("", name.qualified(), value, Place::Attribute);
            }
        }
        if prefixed > 1 {
            document.check_distinct_attributes(element)?;
        }
        if is_html {
            self.finish_html_tag(element, &mut level)?;
        } else {
            self.out.push_str(if level.has_end_tag { ">" } else { "/>" });
        }
        self.outer.push(std::mem::replace(&mut self.level, level));
        Ok(())
    }

    pub(super) fn attribute(&mut self, prefix: &str, local: &str, value: &str, place: Place) {
        self.out.push(' ');
        if !prefix.is_empty() {
            self.out.extend([prefix, ":"]);
        }
        self.out.push_str(local);
        self.out.push_str("=\"");
        self.escaped(value, place);
        self.out.push('"');
    }

    fn declare_all(&mut self, element: NodeId, name: &Name) -> Result<()> {
        let document = self.document;
        if name.namespace().is_empty() && !name.prefix().is_empty() {
            return Err(undeclared(name.prefix()));
        }
        let inherited = if element == self.top { document.namespaces(element) } else { Vec::new() };
        let is_top = element == self.top;
        let own = document.declarations(element).filter(|_| !is_top).map(|node| document.binding(node));
        for (prefix, namespace) in inherited.into_iter().chain(own) {
            // The element's name has the last word on its own prefix.
            if !same(prefix, name.prefix()) || same(namespace, name.namespace()) {
                self.declare(prefix, namespace);
            }
        }
        self.declare(name.prefix(), name.namespace());
        Ok(())
    }

    fn declare(&mut self, prefix: &str, namespace: &str) {
        if self.scope.bind(prefix, namespace) {
            let (before, local) = if prefix.is_empty() { ("", "xmlns") } else { ("xmlns", prefix) };
            self.attribute(before, local, namespace, Place::Attribute);
        }
    }

    /// The attribute's own prefix, or a new one if that is missing or means something else here.
    fn attribute_prefix<'n>(&mut self, name: &'n Name) -> Result<std::borrow::Cow<'n, str>> {
        if name.namespace().is_empty() {
            return Err(undeclared(name.prefix()));
        }
        let (mut prefix, mut attempt) = (std::borrow::Cow::from(name.prefix()), 0);
        while prefix.is_empty() || self.scope.get(&prefix).is_some_and(|bound| bound != name.namespace()) {
            attempt += 1;
            prefix = format!("ns{attempt}").into();
        }
        self.declare(&prefix, name.namespace());
        Ok(prefix)
    }

    fn doctype(&mut self, element: NodeId) -> Result<()> {
        let (public, system, is_html) =
            (&self.style.doctype_public, &self.style.doctype_system, self.style.html.is_some());
        if self.document.document_element() != Some(element) || (system.is_none() && !is_html) {
            return Ok(());
        }
        let name = if is_html { "html" } else { self.document.qualified_name(element) };
        self.out.extend(["<!DOCTYPE ", name, if public.is_some() { " PUBLIC" } else { " SYSTEM" }]);
        for id in public.iter().chain(system) {
            let Some(quote) = ["\"", "'"].into_iter().find(|quote| !id.contains(quote)) else {
                return Err(Error::new(format!("{} holds both kinds of quote", quoted(id)), "remove one kind"));
            };
            self.out.extend([" ", quote, id, quote]);
        }
        self.out.push_str(">\n");
        Ok(())
    }
}
