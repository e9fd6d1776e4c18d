//! The functions and instructions that a stylesheet can use.

use crate::xpath::syntax::Kind::{Boolean, Nodes, Number, Text, Unknown};
use crate::xpath::syntax::Signature;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Library {
    Document,
    Key,
    FormatNumber,
    GenerateId,
    UnparsedEntityUri,
    SystemProperty,
    ElementAvailable,
    FunctionAvailable,
    Exslt(Exslt),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Exslt {
    NodeSet,
    ObjectType,
    Distinct,
    Difference,
    Intersection,
    HasSameNode,
    Leading,
    Trailing,
    Min,
    Max,
    Lowest,
    Highest,
    Abs,
    Power,
    Sqrt,
    Tokenize,
    Split,
    Concat,
    Padding,
    Align,
}

const XSLT: &[Signature<Library>] = &[
    ("document", Library::Document, 1, 2, Nodes),
    ("key", Library::Key, 2, 2, Nodes),
    ("format-number", Library::FormatNumber, 2, 3, Text),
    ("generate-id", Library::GenerateId, 0, 1, Text),
    ("unparsed-entity-uri", Library::UnparsedEntityUri, 1, 1, Text),
    ("system-property", Library::SystemProperty, 1, 1, Unknown),
    ("element-available", Library::ElementAvailable, 1, 1, Boolean),
    ("function-available", Library::FunctionAvailable, 1, 1, Boolean),
];
const NODE_SET: Signature<Exslt> = ("node-set", Exslt::NodeSet, 1, 1, Nodes);
const COMMON: &[Signature<Exslt>] = &[NODE_SET, ("object-type", Exslt::ObjectType, 1, 1, Text)];
const SETS: &[Signature<Exslt>] = &[
    ("distinct", Exslt::Distinct, 1, 1, Nodes),
    ("difference", Exslt::Difference, 2, 2, Nodes),
    ("intersection", Exslt::Intersection, 2, 2, Nodes),
    ("has-same-node", Exslt::HasSameNode, 2, 2, Boolean),
    ("leading", Exslt::Leading, 2, 2, Nodes),
    ("trailing", Exslt::Trailing, 2, 2, Nodes),
];
const MATH: &[Signature<Exslt>] = &[
    ("min", Exslt::Min, 1, 1, Number),
    ("max", Exslt::Max, 1, 1, Number),
    ("lowest", Exslt::Lowest, 1, 1, Nodes),
    ("highest", Exslt::Highest, 1, 1, Nodes),
    ("abs", Exslt::Abs, 1, 1, Number),
    ("power", Exslt::Power, 2, 2, Number),
    ("sqrt", Exslt::Sqrt, 1, 1, Number),
];
const STRINGS: &[Signature<Exslt>] = &[
    ("tokenize", Exslt::Tokenize, 1, 2, Nodes),
    ("split", Exslt::Split, 1, 2, Nodes),
    ("concat", Exslt::Concat, 1, 1, Text),
    ("padding", Exslt::Padding, 1, 2, Text),
    ("align", Exslt::Align, 2, 3, Text),
];

pub(super) fn find_function(local: &str, namespace: &str) -> Option<Signature<Library>> {
    let family = match namespace {
        "" => return XSLT.iter().find(|known| known.0 == local).copied(),
        "http://exslt.org/common" => COMMON,
        "http://exslt.org/sets" => SETS,
        "http://exslt.org/math" => MATH,
        "http://exslt.org/strings" => STRINGS,
        "http://xml.apache.org/xalan" | "http://xml.apache.org/xslt" => &[("nodeset", Exslt::NodeSet, 1, 1, Nodes)],
        "urn:schemas-microsoft-com:xslt" => &[NODE_SET],
        _ => return None,
    };
    let &(name, function, fewest, most, kind) = family.iter().find(|known| known.0 == local)?;
    Some((name, Library::Exslt(function), fewest, most, kind))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Instruction,
    /// An element that has a place of its own, at the top or inside one other.
    Part,
}

/// An element of XSLT: its name, role, whether it may have content, and its attributes. `!` marks a required one.
pub(super) type Grammar = (&'static str, Role, bool, &'static str);

const STYLESHEET: &str = "version! id extension-element-prefixes exclude-result-prefixes";
const OUTPUT: &str = "method version encoding omit-xml-declaration standalone doctype-public doctype-system \
    cdata-section-elements indent media-type";
const DECIMAL_FORMAT: &str = "name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille \
    zero-digit digit pattern-separator";
const NUMBER: &str = "level count from value format lang letter-value grouping-separator grouping-size";

const ELEMENTS: &[Grammar] = &[
    ("apply-imports", Role::Instruction, false, ""),
    ("apply-templates", Role::Instruction, true, "select mode"),
    ("attribute", Role::Instruction, true, "name! namespace"),
    ("attribute-set", Role::Part, true, "name! use-attribute-sets"),
    ("call-template", Role::Instruction, true, "name!"),
    ("choose", Role::Instruction, true, ""),
    ("comment", Role::Instruction, true, ""),
    ("copy", Role::Instruction, true, "use-attribute-sets"),
    ("copy-of", Role::Instruction, false, "select!"),
    ("decimal-format", Role::Part, false, DECIMAL_FORMAT),
    ("element", Role::Instruction, true, "name! namespace use-attribute-sets"),
    ("fallback", Role::Instruction, true, ""),
    ("for-each", Role::Instruction, true, "select!"),
    ("if", Role::Instruction, true, "test!"),
    ("import", Role::Part, false, "href!"),
    ("include", Role::Part, false, "href!"),
    ("key", Role::Part, false, "name! match! use!"),
    ("message", Role::Instruction, true, "terminate"),
    ("namespace-alias", Role::Part, false, "stylesheet-prefix! result-prefix!"),
    ("number", Role::Instruction, false, NUMBER),
    ("otherwise", Role::Part, true, ""),
    ("output", Role::Part, false, OUTPUT),
    ("param", Role::Part, true, "name! select"),
    ("preserve-space", Role::Part, false, "elements!"),
    ("processing-instruction", Role::Instruction, true, "name!"),
    ("sort", Role::Part, false, "select lang data-type order case-order"),
    ("strip-space", Role::Part, false, "elements!"),
    ("stylesheet", Role::Part, true, STYLESHEET),
    ("template", Role::Part, true, "match name priority mode"),
    ("text", Role::Instruction, true, "disable-output-escaping"),
    ("transform", Role::Part, true, STYLESHEET),
    ("value-of", Role::Instruction, false, "select! disable-output-escaping"),
    ("variable", Role::Instruction, true, "name! select"),
    ("when", Role::Part, true, "test!"),
    ("with-param", Role::Part, true, "name! select"),
];

pub(super) fn find_element(local: &str) -> Option<&'static Grammar> {
    ELEMENTS.iter().find(|known| known.0 == local)
}
