//! Finding nodes by name and by path.

use std::rc::Rc;

use backshift_documents::xml::{NodeId, NodeKind};
use backshift_documents::xpath::XPath;

use super::node::XmlNode;
use super::{XmlDoc, cause, compiled_once, fault};
use crate::fault::WITHHELD;
use crate::heap::Cells;
use crate::{Env, Fault, Result, Val};

pub fn first(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (owner, node) = XmlNode::of(&arguments[0])?;
    Ok(owner.node(compiled(env, &arguments[1])?.first(&owner.read(), node).map_err(fault)?))
}

pub fn all(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (owner, node) = XmlNode::of(&arguments[0])?;
    let found = compiled(env, &arguments[1])?.nodes(&owner.read(), node).map_err(fault)?;
    to_array(env, owner, &found)
}

pub fn by_name(env: &mut Env, owner: &XmlDoc, above: NodeId, name: &Val) -> Result<Val> {
    let (document, name) = (owner.read(), name.text()?);
    let elements = document.descendants(above).filter(|node| document.kind(*node) == NodeKind::Element);
    let elements = elements.inspect(|_| env.heap().charge(2 * size_of::<Val>()));
    let found: Vec<_> = elements.filter(|node| &**name == "*" || document.qualified_name(*node) == &**name).collect();
    to_array(env, owner, &found)
}

fn to_array(env: &mut Env, owner: &XmlDoc, nodes: &[NodeId]) -> Result<Val> {
    Cells::admit(nodes.len())?;
    Ok(env.array(nodes.iter().map(|node| owner.node(Some(*node))).collect::<Vec<_>>()))
}

fn compiled(env: &mut Env, path: &Val) -> Result<Rc<XPath>> {
    compiled_once(env, path, |written| {
        XPath::compile(&by_written_names(written), &[]).map_err(|error| {
            let words = |hides_values| {
                let path = if hides_values { WITHHELD.into() } else { path.describe() };
                format!("{path} is not a path: {}", cause(&error, hides_values))
            };
            Fault::worded(words).with_hint(error.help().to_owned())
        })
    })
}

/// The path with `*[name()='a']` for each name test. A script cannot declare prefixes, and in XPath a plain name
/// would miss, in silence, every element of a document that has a default namespace.
fn by_written_names(path: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.') || !c.is_ascii();
    let name_length = |text: &str| text.find(|c| !is_in_name(c)).unwrap_or(text.len());
    let (mut rewritten, mut rest, mut after_operand) = (String::new(), path, false);
    while let Some(first) = rest.chars().next() {
        let is_name = first.is_alphabetic() || first == '_';
        let length = match first {
            '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |end| end + 2),
            _ if is_name => match (name_length(rest), rest[name_length(rest)..].strip_prefix(':')) {
                (prefix, Some(local)) if name_length(local) > 0 => prefix + 1 + name_length(local),
                (length, _) => length,
            },
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        // After an operand a name is an operator such as `and`, and so is `*`.
        let is_name_test = is_name && !after_operand && !rest.trim_start().starts_with(['(', ':']);
        rewritten.push_str(&if is_name_test { format!("*[name()='{token}']") } else { token.to_owned() });
        after_operand = match first {
            '*' => !after_operand,
            _ if first.is_whitespace() => after_operand,
            _ => is_name_test || matches!(first, ')' | ']' | '"' | '\'' | '.' | '0'..='9'),
        };
    }
    rewritten
}
