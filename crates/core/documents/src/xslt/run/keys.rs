//! `key()`. A document is indexed for a key when that is first used on it.

use std::borrow::Cow;
use std::iter::once;
use std::rc::Rc;

use hashbrown::HashMap;

use super::{Lazy, Run};
use crate::error::{Error, Result, quoted};
use crate::xpath::eval::Focus;
use crate::xpath::node::Node;
use crate::xpath::value::{NodeList, Nodes, Value};
use crate::xslt::module::Prefixes;
use crate::xslt::program::{Key, Program};

type Index<'a> = HashMap<String, Nodes<'a>>;
/// By key and the document's serial number.
pub(super) type Indexes<'a> = HashMap<(usize, u32), Rc<Lazy<Index<'a>>>>;

pub(in crate::xslt) fn find_key(program: &Program, prefixes: &Prefixes, name: &str) -> Result<usize> {
    let wanted = prefixes.expand(name)?;
    let found = program.keys.iter().position(|key| key.name.is(wanted));
    found.ok_or_else(|| Error::new(format!("there is no key named {}", quoted(name)), "declare it with xsl:key"))
}

impl<'a> Run<'a> {
    pub(super) fn key(&self, number: usize, wanted: &Value<'a>, node: Node<'a>) -> Result<Nodes<'a>> {
        let key = &self.program.keys[number];
        let lazy = self.keys.borrow_mut().entry((number, node.document.serial)).or_default().clone();
        let index = lazy.get(&key.name, || self.nested(|| self.index(key, node.root())))?;
        let find = |text: Cow<str>| index.get(&*text);
        if !matches!(wanted, Value::Nodes(nodes) if nodes.len() != 1) {
            return Ok(find(wanted.string()).cloned().unwrap_or(Nodes::None));
        }
        let (mut all, mut seen) = (NodeList::new(), hashbrown::HashSet::new());
        for nodes in wanted.strings().filter_map(find).filter(|nodes| seen.insert(nodes.as_ptr())) {
            all.extend_from_slice(nodes);
        }
        Nodes::unsorted(all, self.budget)
    }

    fn index(&self, key: &'a Key, root: Node<'a>) -> Result<Index<'a>> {
        let (document, mut lists) = (root.document, HashMap::<String, NodeList>::new());
        let tree = once(root.id).chain(document.descendants(root.id));
        for node in tree.flat_map(|id| once(id).chain(document.attributes(id))).map(|id| root.to(id)) {
            for (pattern, values, place) in &key.definitions {
                if !self.at(*place, self.matches(pattern, node, &[]))? {
                    continue;
                }
                for value in self.at(*place, self.evaluator_at(node, &[]).value(values, Focus::on(node)))?.strings() {
                    let list = lists.entry_ref(&*value).or_default();
                    self.remember(if list.is_empty() { value.len() + 96 } else { size_of::<Node>() })?;
                    if list.last() != Some(&node) {
                        list.push(node);
                    }
                }
            }
        }
        lists.into_iter().map(|(value, list)| Ok((value, Nodes::sorted(list, self.budget)?))).collect()
    }
}
