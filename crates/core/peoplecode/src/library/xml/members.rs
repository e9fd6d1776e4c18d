//! The class XmlNode, and the members that only read.

use backshift_documents::xml::{Document, Name, NodeId, NodeKind};

use super::document::is_indentation;
use super::node::XmlNode;
use super::{editing, search, to_text};
use crate::builtin::{Builtin, Class, Property};
use crate::library::text::index;
use crate::{Env, Fault, Result, Val};

#[rustfmt::skip]
pub static XML_NODE: Class = Class {
    name: "XmlNode",
    summary: "An element, attribute, text or comment. A miss gives a null node, of which only `IsNull` can be asked. \
              Text that is only white space does not count as a child.",
    methods: &[
        Builtin::new("GetChildNode", "index", "XmlNode", "A child, from 1.", |env, arguments| {
            let (owner, node) = XmlNode::of(&arguments[0])?;
            Ok(owner.node(owner.children(env.heap(), node).get(index(&arguments[1])?).copied()))
        }),
        Builtin::new("FindNode", "path", "XmlNode",
            "The first node of an XPath 1.0 path. Names match as they are written, whatever their namespaces.", search::first),
        Builtin::new("FindNodes", "path", "array of XmlNode", "All nodes of such a path.", search::all),
        Builtin::new("GetElementsByTagName", "name", "array of XmlNode", "All elements below it with this name, or all for `*`.",
            |env, arguments| XmlNode::of(&arguments[0]).and_then(|(owner, node)| search::by_name(env, owner, node, &arguments[1]))),
        Builtin::new("GetAttributeValue", "name", "string", "An attribute by its name or its index. A missing name gives empty text.",
            attribute_value),
        Builtin::new("GetAttributeName", "index", "string", "The name of an attribute, from 1.", |_, arguments| {
            read(&arguments[0], |document, node| Ok(document.qualified_name(attribute_at(document, node, &arguments[1])?).into()))?
        }),
        Builtin::new("GenXmlString", "", "string", "The node and all below it as text.",
            |env, arguments| to_text(env, read(&arguments[0], Document::node_to_xml)?)),
        Builtin::new("AddElement", "name", "XmlNode", "Adds an element as its last child, and returns that.", editing::add_element),
        Builtin::new("AddElementNS", "namespace, name", "XmlNode", "The same in a namespace.", editing::add_element),
        Builtin::new("InsertElement", "name, index", "XmlNode", "The same, as the child at this index.", editing::insert_element),
        Builtin::new("AddText", "text", "XmlNode", "Adds text, which is escaped when it is written.",
            |env, arguments| editing::add_leaf(env, arguments, Document::create_text)),
        Builtin::new("AddCDataSection", "text", "XmlNode", "Adds text as CDATA.",
            |env, arguments| editing::add_leaf(env, arguments, Document::create_cdata)),
        Builtin::new("AddComment", "text", "XmlNode", "Adds a comment.",
            |env, arguments| editing::add_leaf(env, arguments, Document::create_comment)),
        Builtin::new("AddProcessInstruction", "target, text", "XmlNode", "Adds a processing instruction.", editing::add_instruction),
        Builtin::new("AddAttribute", "name, value", "", "Adds or replaces an attribute. `xmlns` declares a namespace.",
            editing::add_attribute),
        Builtin::new("AddAttributeNS", "namespace, name, value", "", "The same in a namespace.", editing::add_attribute_in),
        Builtin::new("CopyNode", "node", "XmlNode", "Adds a copy of a node of any document as its last child, and returns that.",
            editing::copy),
        Builtin::new("AddNode", "node", "XmlNode", "The same.", editing::copy),
        Builtin::new("RemoveChildNode", "index", "XmlNode", "Removes a child, and returns it.", editing::remove_child),
        Builtin::new("RemoveAllChildNode", "", "", "Removes all children.", editing::remove_children),
    ],
    properties: &[
        Property::new("IsNull", "boolean", "Whether nothing was found.", |_, node| XmlNode::is_null(node).map(Val::from)),
        Property::new("NodeName", "string", "Its name with any prefix, or one such as `#text`.",
            |_, node| read(node, |document, node| name(document, node).into())).settable(editing::rename),
        Property::new("NodeValue", "string", "Its own text, without that of the elements in it. Setting it keeps those elements.",
            |_, node| read(node, value)).settable(editing::set_value),
        Property::new("NodeType", "integer", "`%ElementNode`, `%TextNode` and so on.",
            |_, node| read(node, |document, node| type_number(document.kind(node)))),
        Property::new("LocalName", "string", "Its name less the prefix.", |_, node| part_of_name(node, Name::local)),
        Property::new("Prefix", "string", "The prefix of its name.", |_, node| part_of_name(node, Name::prefix)),
        Property::new("NamespaceURI", "string", "Its namespace.", |_, node| part_of_name(node, Name::namespace)),
        Property::new("ChildNodeCount", "integer", "The number of its children.",
            |env, node| XmlNode::of(node).map(|(owner, node)| owner.children(env.heap(), node).len().into())),
        Property::new("AttributesCount", "integer", "The number of its attributes, without `xmlns` ones.",
            |_, node| read(node, |document, node| document.attributes(node).count().into())),
        Property::new("ParentNode", "XmlNode", "Its parent.", |_, node| neighbour(node, Document::parent)),
        Property::new("NextSibling", "XmlNode", "The child after it.", |_, node| neighbour(node, Document::next_sibling)),
        Property::new("PreviousSibling", "XmlNode", "The child before it.", |_, node| neighbour(node, Document::previous_sibling)),
    ],
    child: None,
    restore: XmlNode::restore,
};

fn read<T>(node: &Val, look: impl FnOnce(&Document, NodeId) -> T) -> Result<T> {
    XmlNode::of(node).map(|(owner, node)| look(&owner.read(), node))
}

/// The numbers of the W3C's DOM.
pub fn type_number(kind: NodeKind) -> Val {
    Val::Int(match kind {
        NodeKind::Element => 1,
        NodeKind::Attribute | NodeKind::Namespace => 2,
        NodeKind::Text => 3,
        NodeKind::CData => 4,
        NodeKind::ProcessingInstruction => 7,
        NodeKind::Comment => 8,
        NodeKind::Root => 9,
    })
}

fn name(document: &Document, node: NodeId) -> &str {
    match document.kind(node) {
        NodeKind::Text => "#text",
        NodeKind::CData => "#cdata-section",
        NodeKind::Comment => "#comment",
        NodeKind::Root => "#document",
        _ => document.qualified_name(node),
    }
}

fn part_of_name(node: &Val, part: fn(&Name) -> &str) -> Result<Val> {
    read(node, |document, node| document.name(node).map_or("", part).into())
}

fn value(document: &Document, node: NodeId) -> Val {
    if document.child_elements(node).next().is_none() {
        return (*document.string_value(node)).into();
    }
    let texts =
        document.children(node).filter(|child| document.kind(*child).is_text() && !is_indentation(document, *child));
    texts.map(|text| document.value(text)).collect::<String>().into()
}

fn neighbour(node: &Val, step: fn(&Document, NodeId) -> Option<NodeId>) -> Result<Val> {
    let (owner, node) = XmlNode::of(node)?;
    let document = owner.read();
    let mut onward = std::iter::successors(step(&document, node), |node| step(&document, *node));
    Ok(owner.node(onward.find(|node| !is_indentation(&document, *node))))
}

fn attribute_at(document: &Document, node: NodeId, position: &Val) -> Result<NodeId> {
    document.attributes(node).nth(index(position)?).ok_or_else(|| Fault::about(position, "is past the last attribute"))
}

fn attribute_value(_: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    read(&arguments[0], |document, node| match &arguments[1] {
        position @ (Val::Int(_) | Val::Number(_)) => Ok(document.value(attribute_at(document, node, position)?).into()),
        name => Ok(document.attribute(node, &name.text()?).unwrap_or_default().into()),
    })?
}
