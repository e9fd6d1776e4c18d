//! The documents of a transform beside its source: those that `document()` reads, and fragments.

use std::rc::Rc;

use hashbrown::HashMap;

use super::Run;
use super::builder::Builder;
use crate::error::{Error, Result, quoted};
use crate::xml::{Document, Edge, NodeId, NodeKind, chars};
use crate::xpath::budget::Held;
use crate::xpath::node::Node;
use crate::xpath::syntax::Axis;
use crate::xpath::value::{NodeList, Nodes, Text, Value};
use crate::xslt::compile::unreadable;
use crate::xslt::program::Program;

#[derive(Default)]
pub(super) struct Documents<'a> {
    by_serial: HashMap<u32, Node<'a>>,
    /// By base and reference, so that the resolver is asked once.
    by_reference: HashMap<(Option<String>, String), Node<'a>>,
    /// `None` is the main stylesheet.
    by_location: HashMap<Option<String>, Node<'a>>,
    locations: HashMap<u32, Option<String>>,
}

/// Applies `xsl:strip-space`.
pub(super) fn strip_space(program: &Program, mut document: Document) -> Document {
    // For each open element: whether xml:space preserves its white space, and whether that is stripped.
    let (mut open, mut blanks) = (vec![(false, false)], Vec::new());
    for edge in document.walk(NodeId::ROOT).take_while(|_| !program.space_rules.is_empty()) {
        let (Edge::Open(id), Some(&(preserved, strips))) = (edge, open.last()) else {
            open.pop();
            continue;
        };
        let node = Node::new(&document, id);
        if node.kind() == NodeKind::Element {
            let preserved = document.attribute(id, "xml:space").map_or(preserved, |space| space == "preserve");
            let rule = program.space_rules.iter().rfind(|rule| node.passes(&rule.0, Axis::Child));
            open.push((preserved, !preserved && rule.is_some_and(|rule| rule.1)));
        } else if strips && node.kind() == NodeKind::Text && node.is_visible() && chars::is_blank(&node.string_value())
        {
            blanks.extend(node.text_run());
        }
    }
    blanks.into_iter().for_each(|blank| document.unlink(blank));
    document
}

impl<'a> Run<'a> {
    fn number_document(&self, document: &mut Document) -> Result<()> {
        let too_many = || Error::limit("the transform made over four billion fragments", "split the input");
        document.serial = self.last_serial.get().checked_add(1).ok_or_else(too_many)?;
        self.last_serial.set(document.serial);
        Ok(())
    }

    pub(super) fn fragment(&self, builder: Builder) -> Result<Value<'a>> {
        let (mut document, charge) = builder.finish();
        if let Some(text) = document.take_sole_text() {
            drop(charge);
            return Text::new(text, self.budget).map(Value::TextFragment);
        }
        self.number_document(&mut document)?;
        Ok(Value::Fragment(charge.holding(document)))
    }

    /// The root of a document that stays until the transform ends.
    pub(super) fn keep(&self, document: &Rc<Held<Document>>) -> Node<'a> {
        let root = || Node::new(self.arena.alloc(document.clone()), NodeId::ROOT);
        *self.documents.borrow_mut().by_serial.entry(document.serial).or_insert_with(root)
    }

    pub(super) fn keep_built(&self, builder: Builder) -> Result<Node<'a>> {
        let (mut document, charge) = builder.finish();
        self.number_document(&mut document)?;
        Ok(self.keep(&charge.holding(document)))
    }

    pub(super) fn document(
        &self,
        references: &Value<'a>,
        base: Option<&Value<'a>>,
        module: usize,
    ) -> Result<Nodes<'a>> {
        let no_base = || Error::new("the second argument of document() selects no node", "leave it out");
        let base = base.map(|base| base.clone().into_nodes()?.first().copied().ok_or_else(no_base)).transpose()?;
        let roots: Result<NodeList> = match references {
            Value::Nodes(nodes) => {
                nodes.iter().map(|&node| self.load(&node.string_value(), base.or(Some(node)), module)).collect()
            }
            other => self.load(&other.string(), base, module).map(|root| NodeList::from_slice(&[root])),
        };
        Nodes::unsorted(roots?, self.budget)
    }

    /// `href` is relative to the document of `base`, or else to the calling module.
    fn load(&self, href: &str, base: Option<Node<'a>>, module: usize) -> Result<Node<'a>> {
        let module = &self.program.modules[module];
        let base = match base {
            Some(node) if href.is_empty() => return Ok(node.root()),
            Some(node) if node.root() == self.source => self.options.source_location.map(String::from),
            Some(node) => {
                self.documents.borrow().locations.get(&node.document.serial).unwrap_or(&module.location).clone()
            }
            None if href.is_empty() => return self.adopt(module.location.clone(), || Ok(module.document.clone())),
            None => module.location.clone(),
        };
        let reference = (base, href.to_owned());
        if let Some(&root) = self.documents.borrow().by_reference.get(&reference) {
            return Ok(root);
        }
        let resource = (self.options.documents)(href, reference.0.as_deref()).map_err(|why| unreadable(href, &why))?;
        let faulty = |error: Error| error.flattened(&format!("in {}", quoted(&resource.location)));
        let root = match self.options.source_location {
            Some(location) if location == resource.location => self.source,
            _ => {
                self.adopt(Some(resource.location.clone()), || Document::parse_bytes(&resource.bytes).map_err(faulty))?
            }
        };
        self.documents.borrow_mut().by_reference.insert(reference, root);
        self.remember(href.len() + 128).map(|()| root)
    }

    fn adopt(&self, location: Option<String>, read: impl FnOnce() -> Result<Document>) -> Result<Node<'a>> {
        if let Some(&root) = self.documents.borrow().by_location.get(&location) {
            return Ok(root);
        }
        let mut document = strip_space(self.program, read()?);
        self.number_document(&mut document)?;
        let root = self.keep(&self.budget.charge(document.bytes())?.holding(document));
        let mut documents = self.documents.borrow_mut();
        documents.locations.insert(root.document.serial, location.clone());
        documents.by_location.insert(location, root);
        Ok(root)
    }
}
