//! The class XmlDoc.

use std::cell::{Ref, RefCell};
use std::io::Read;
use std::rc::Rc;

use backshift_documents::Error;
use backshift_documents::xml::{Document, MAX_INPUT_BYTES, NodeId, NodeKind};
use foldhash::HashMap;

use super::{fault, optional_text, search, to_text};
use crate::builtin::{Builtin, Class, Object, Property, Reach};
use crate::heap::{Heap, Tracked};
use crate::library::files::Place;
use crate::library::records::damaged;
use crate::library::sync_files;
use crate::{Env, Fault, Result, Val};

/// Fewer children are quicker to list again than to keep.
const LISTED_FROM: usize = 16;

/// Clones are one document. Once it has been made, change the document only through it.
#[derive(Clone)]
pub struct XmlDoc {
    document: Tracked<Document>,
    notes: Tracked<Notes>,
}

#[derive(Clone, Default)]
struct Notes {
    /// How often the whole document has been replaced. A node of an earlier edition would name the wrong one.
    edition: u64,
    /// Long lists of children, so that a loop over `GetChildNode` is linear.
    children: RefCell<HashMap<NodeId, Rc<[NodeId]>>>,
}

#[rustfmt::skip]
pub static XML_DOC: Class = Class {
    name: "XmlDoc",
    summary: "An XML document. Reading one never opens another file or address that it names.",
    methods: &[
        Builtin::new("ParseXmlString", "text", "boolean",
            "Replaces the document, so that its old nodes can no longer be used. It is True: XML that is not well formed is an error.",
            |env, arguments| {
                let document = parse(env, &arguments[1])?;
                XmlDoc::of(&arguments[0])?.replace(env.heap(), document);
                Ok(true.into())
            }),
        Builtin::new("ParseXmlFromURL", "file", "boolean",
            "The same from a file, in the encoding that the file declares. It takes a path, not a web address.", parse_file)
            .reaching(Reach::Files),
        Builtin::new("CreateDocumentElement", "name, [namespace]", "XmlNode", "Gives an empty document its outermost element.",
            create_document_element),
        Builtin::new("GetElementsByTagName", "name", "array of XmlNode", "All elements with this name as it is written, or all for `*`.",
            |env, arguments| {
                let owner = XmlDoc::of(&arguments[0])?;
                search::by_name(env, owner, owner.read().root(), &arguments[1])
            }),
        Builtin::new("GenXmlString", "", "string", "The document as text.",
            |env, arguments| to_text(env, XmlDoc::of(&arguments[0])?.read().to_xml())),
        Builtin::new("GenFormattedXmlString", "", "string", "The same, indented wherever that changes no text.",
            |env, arguments| to_text(env, XmlDoc::of(&arguments[0])?.read().to_indented_xml())),
    ],
    properties: &[
        Property::new("DocumentElement", "XmlNode", "The outermost element, or a null node.", |_, owner| {
            let owner = XmlDoc::of(owner)?;
            Ok(owner.node(owner.read().document_element()))
        }),
        Property::new("IsNull", "boolean", "Whether it has no element yet.",
            |_, owner| Ok(XmlDoc::of(owner)?.read().document_element().is_none().into())),
    ],
    child: None,
    restore: |env, saved| if saved.len() == 1 { create(env, saved) } else { Err(damaged(&XML_DOC)) },
};

impl XmlDoc {
    pub fn new(heap: &Heap, document: Tracked<Document>) -> Self {
        Self { document, notes: Tracked::new(heap, Notes::default()) }
    }

    pub fn of(value: &Val) -> Result<&Self> {
        value.expect("an XmlDoc")
    }

    pub fn read(&self) -> Ref<'_, Document> {
        self.document.read()
    }

    pub fn replace(&self, heap: &mut Heap, document: Document) {
        let edition = self.edition() + 1;
        *self.notes.edit(heap) = Notes { edition, ..Notes::default() };
        *self.document.edit(heap) = document;
    }

    pub(super) fn edition(&self) -> u64 {
        self.notes.read().edition
    }

    /// A change to `node`, its attributes or the list of its children.
    pub(super) fn edit<T>(
        &self,
        heap: &mut Heap,
        node: NodeId,
        change: impl FnOnce(&mut Document) -> Result<T, Error>,
    ) -> Result<T> {
        let mut document = self.document.edit(heap);
        // Whether a text counts as a child depends on what it says.
        let changed = document.parent(node).filter(|_| document.kind(node).is_text()).unwrap_or(node);
        self.notes.edit(heap).children.get_mut().remove(&changed);
        change(&mut document).map_err(fault)
    }

    pub(super) fn children(&self, heap: &mut Heap, parent: NodeId) -> Rc<[NodeId]> {
        let (document, notes) = (self.read(), self.notes.read());
        if let Some(children) = notes.children.borrow().get(&parent) {
            return children.clone();
        }
        let children: Rc<[_]> = document.children(parent).filter(|child| !is_indentation(&document, *child)).collect();
        if children.len() >= LISTED_FROM {
            heap.charge(children.len() * size_of::<Val>());
            notes.children.borrow_mut().insert(parent, children.clone());
        }
        children
    }
}

/// Such text is no child to a script, so that indenting a document does not change what is read from it.
pub(super) fn is_indentation(document: &Document, node: NodeId) -> bool {
    document.kind(node) == NodeKind::Text && document.value(node).trim_ascii().is_empty()
}

impl Object for XmlDoc {
    fn class(&self) -> &'static Class {
        &XML_DOC
    }

    fn save(&self) -> Result<Vec<Val>> {
        let text = self.read().document_element().map(|_| self.read().to_xml()).transpose().map_err(fault)?;
        Ok(vec![text.unwrap_or_default().into()])
    }

    fn identity(&self) -> (usize, usize) {
        (self.document.identity(), 0)
    }
}

pub(super) fn parse(env: &mut Env, text: &Val) -> Result<Document> {
    let text = text.text()?;
    env.heap().charge(text.len());
    Document::parse(&text).map_err(fault)
}

pub(super) fn create(env: &mut Env, arguments: &[Val]) -> Result<Val> {
    let text = arguments.first().filter(|text| text.has_value());
    let document = text.map_or_else(|| Ok(Document::new()), |text| parse(env, text))?;
    let document = Tracked::new(env.heap(), document);
    Ok(Val::object(XmlDoc::new(env.heap(), document)))
}

fn parse_file(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    if arguments[1].text()?.contains("://") {
        let hint = "put the file in the project or one of its locations, and give its path".to_owned();
        return Err(Fault::new("XML is read only from files, not from addresses").with_hint(hint));
    }
    // The script may have written it a moment ago.
    sync_files(env.session)?;
    let (place, mut bytes) = (Place::locate(env, &arguments[1], false)?, Vec::new());
    let read = place.open_to_read().and_then(|file| file.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| place.failure("read", error))? > MAX_INPUT_BYTES {
        return Err(place.fault(format!("is larger than the {} MB that are read as XML", MAX_INPUT_BYTES >> 20)));
    }
    env.heap().charge(bytes.len());
    XmlDoc::of(&arguments[0])?.replace(env.heap(), Document::parse_bytes(&bytes).map_err(fault)?);
    Ok(true.into())
}

fn create_document_element(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (owner, name, namespace) = (XmlDoc::of(&arguments[0])?, arguments[1].text()?, optional_text(arguments.get(2))?);
    let root = owner.read().root();
    owner.add(env.heap(), root, None, |document| document.create_element(&name, namespace.as_deref()))
}
