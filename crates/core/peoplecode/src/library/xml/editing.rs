//! The members of XmlNode that change its document.

use backshift_documents::Error;
use backshift_documents::xml::{Document, NodeId};

use super::node::XmlNode;
use super::optional_text;
use crate::builtin::Object;
use crate::library::text::index;
use crate::{Env, Fault, Result, Val};

fn append(env: &mut Env, parent: &Val, make: impl FnOnce(&mut Document) -> Result<NodeId, Error>) -> Result<Val> {
    let (owner, parent) = XmlNode::of(parent)?;
    owner.add(env.heap(), parent, None, make)
}

fn change<T>(env: &mut Env, node: &Val, edit: impl FnOnce(&mut Document, NodeId) -> Result<T, Error>) -> Result<Val> {
    let (owner, node) = XmlNode::of(node)?;
    owner.edit(env.heap(), node, |document| edit(document, node)).map(|_| Val::Null)
}

/// The name is the last argument, and a namespace may come before it.
pub fn add_element(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let name = arguments[arguments.len() - 1].text()?;
    let namespace = optional_text(arguments.get(1).filter(|_| arguments.len() > 2))?;
    append(env, &arguments[0], |document| document.create_element(&name, namespace.as_deref()))
}

pub fn insert_element(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let ((owner, parent), name) = (XmlNode::of(&arguments[0])?, arguments[1].text()?);
    let (children, index) = (owner.children(env.heap(), parent), index(&arguments[2])?);
    if index > children.len() {
        return Err(past_the_end(&arguments[2], children.len()));
    }
    owner.add(env.heap(), parent, children.get(index).copied(), |document| document.create_element(&name, None))
}

fn past_the_end(position: &Val, children: usize) -> Fault {
    Fault::about(position, format!("is past the last of the node's {children} children"))
}

pub fn add_leaf(
    env: &mut Env,
    arguments: &[Val],
    create: fn(&mut Document, &str) -> Result<NodeId, Error>,
) -> Result<Val> {
    let text = arguments[1].text()?;
    env.heap().charge(text.len());
    append(env, &arguments[0], |document| create(document, &text))
}

pub fn add_instruction(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (target, text) = (arguments[1].text()?, arguments[2].text()?);
    append(env, &arguments[0], |document| document.create_processing_instruction(&target, &text))
}

pub fn add_attribute(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (name, value) = (arguments[1].text()?, arguments[2].text()?);
    env.heap().charge(value.len());
    change(env, &arguments[0], |document, node| document.set_attribute(node, &name, &value))
}

pub fn add_attribute_in(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (namespace, name, value) = (arguments[1].text()?, arguments[2].text()?, arguments[3].text()?);
    env.heap().charge(value.len());
    change(env, &arguments[0], |document, node| document.set_attribute_in(node, &name, &namespace, &value))
}

pub fn copy(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let ((target, _), (source, node)) = (XmlNode::of(&arguments[0])?, XmlNode::of(&arguments[1])?);
    env.heap().charge(source.read().descendants(node).count() * size_of::<Val>());
    append(env, &arguments[0], |document| match source.identity() == target.identity() {
        true => document.copy(node),
        false => document.copy_from(&source.read(), node),
    })
}

pub fn remove_child(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (owner, parent) = XmlNode::of(&arguments[0])?;
    let children = owner.children(env.heap(), parent);
    let child = *children.get(index(&arguments[1])?).ok_or_else(|| past_the_end(&arguments[1], children.len()))?;
    owner.edit(env.heap(), parent, |document| {
        document.remove(child);
        Ok(owner.node(Some(child)))
    })
}

fn remove_where(document: &mut Document, parent: NodeId, unwanted: impl Fn(&Document, NodeId) -> bool) {
    let children: Vec<_> = document.children(parent).filter(|child| unwanted(document, *child)).collect();
    children.into_iter().for_each(|child| document.remove(child));
}

pub fn remove_children(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    change(env, &arguments[0], |document, node| {
        remove_where(document, node, |_, _| true);
        Ok(())
    })
}

pub fn rename(env: &mut Env, node: &Val, name: Val) -> Result<()> {
    let name = name.text()?;
    change(env, node, |document, node| document.rename(node, &name, None)).map(drop)
}

pub fn set_value(env: &mut Env, node: &Val, text: Val) -> Result<()> {
    let text = text.text()?;
    env.heap().charge(text.len());
    let set = |document: &mut Document, node| {
        if document.child_elements(node).next().is_none() {
            return document.set_text(node, &text);
        }
        let new = document.create_text(&text)?;
        remove_where(document, node, |document, child| document.kind(child).is_text());
        document.insert(node, new, document.first_child(node))
    };
    change(env, node, set).map(drop)
}
