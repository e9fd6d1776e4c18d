//! XML.

mod document;
mod editing;
mod members;
mod node;
mod search;
mod transform;

use std::rc::Rc;

use backshift_documents::xml::NodeKind;
use backshift_documents::{Error, ErrorKind};
pub use document::{XML_DOC, XmlDoc};
use foldhash::HashMap;
pub use members::XML_NODE;
use members::type_number;

use crate::builtin::{Builtin, Reach};
use crate::fault::WITHHELD;
use crate::{Env, Fault, Result, Str, Val};

/// Scripts that build a new path for each row must not fill the memory with them.
const MAX_COMPILED: usize = 128;

#[rustfmt::skip]
pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new("CreateXmlDoc", "[text]", "XmlDoc", "The document that the text spells, or an empty one for empty text.",
        |env, arguments| document::create(env, arguments)),
    Builtin::yielding("TransformEx", "xml, stylesheet", "string",
        "The text that an XSLT 1.0 stylesheet makes of the XML. Both are text; the stylesheet can name no other file, and its \
         messages go to the log.",
        Reach::Log, transform::transform),
    Builtin::new("%ElementNode", "", "integer", "A `NodeType`: 1.", |_, _| Ok(type_number(NodeKind::Element))),
    Builtin::new("%AttributeNode", "", "integer", "2.", |_, _| Ok(type_number(NodeKind::Attribute))),
    Builtin::new("%TextNode", "", "integer", "3.", |_, _| Ok(type_number(NodeKind::Text))),
    Builtin::new("%CDataSectionNode", "", "integer", "4.", |_, _| Ok(type_number(NodeKind::CData))),
    Builtin::new("%ProcessingInstructionNode", "", "integer", "7.", |_, _| Ok(type_number(NodeKind::ProcessingInstruction))),
    Builtin::new("%CommentNode", "", "integer", "8.", |_, _| Ok(type_number(NodeKind::Comment))),
    Builtin::new("%DocumentNode", "", "integer", "9.", |_, _| Ok(type_number(NodeKind::Root))),
];

fn fault(error: Error) -> Fault {
    fault_in("XML", error)
}

fn cause(error: &Error, hides_values: bool) -> String {
    if hides_values { error.message_with_input_as(WITHHELD) } else { error.message().to_owned() }
}

fn fault_in(what: &str, error: Error) -> Fault {
    let place = error.position().map(|at| format!(", line {}, column {}", at.line, at.column)).unwrap_or_default();
    let fault = Fault::worded(|hides_values| format!("{} ({what}{place})", cause(&error, hides_values)));
    let fault = fault.with_hint(error.help().to_owned());
    if error.kind() == ErrorKind::Interrupted { fault.fatal() } else { fault }
}

fn to_text(env: &mut Env, written: Result<String, Error>) -> Result<Val> {
    let text = written.map_err(fault)?;
    Str::admit(text.len())?;
    env.heap().charge(text.len());
    Ok(text.into())
}

/// Missing if it is not given, or is empty.
fn optional_text(value: Option<&Val>) -> Result<Option<Str>> {
    value.filter(|value| value.has_value()).map(|value| value.text().map(|text| text.into_owned())).transpose()
}

/// A path or a stylesheet, compiled once for each text.
fn compiled_once<T: 'static>(env: &mut Env, text: &Val, compile: impl FnOnce(&Str) -> Result<T>) -> Result<Rc<T>> {
    let (text, known) = (text.text()?, env.session.store::<HashMap<Str, Rc<T>>>());
    if let Some(compiled) = known.get(&*text) {
        return Ok(compiled.clone());
    }
    if known.len() >= MAX_COMPILED {
        known.clear();
    }
    let compiled = Rc::new(compile(&text)?);
    known.insert(text.into_owned(), compiled.clone());
    Ok(compiled)
}
