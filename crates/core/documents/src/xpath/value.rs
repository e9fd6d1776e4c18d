//! Values while an expression runs. Copying one, or taking a part of it, copies no text and no nodes.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::rc::Rc;

use smallvec::SmallVec;

use super::budget::{Budget, Held};
use super::node::Node;
use super::number;
use super::parser::not_nodes;
use crate::error::{Error, Result, input, quoted};
use crate::xml::{Document, NodeId};

#[derive(Clone)]
pub(crate) enum Value<'a> {
    Nodes(Nodes<'a>),
    Text(Text<'a>),
    Number(f64),
    Boolean(bool),
    /// XSLT's result tree fragment.
    Fragment(Rc<Held<Document>>),
    /// A fragment that holds only text, as most do.
    TextFragment(Text<'a>),
}

#[derive(Clone)]
pub(crate) enum Text<'a> {
    Borrowed(&'a str),
    Shared(Rc<Held<String>>, Range<u32>),
}

/// Distinct nodes in document order.
#[derive(Clone)]
pub(crate) enum Nodes<'a> {
    None,
    One(Node<'a>),
    Many(Rc<Held<NodeList<'a>>>, Range<u32>),
}

pub(crate) type NodeList<'a> = SmallVec<[Node<'a>; 4]>;

fn within(whole: &Range<u32>, part: Range<usize>) -> Range<u32> {
    whole.start + part.start as u32..whole.start + part.end as u32
}

impl<'a> Text<'a> {
    #[inline]
    pub fn new(text: impl Into<Cow<'a, str>>, budget: &Budget) -> Result<Self> {
        Ok(match text.into() {
            Cow::Borrowed(text) => Self::Borrowed(text),
            Cow::Owned(text) => {
                let (length, capacity) = (text.len(), text.capacity());
                Self::Shared(budget.hold(text, capacity + 64)?, 0..length as u32)
            }
        })
    }

    pub fn slice(self, part: Range<usize>) -> Self {
        match self {
            Self::Borrowed(text) => Self::Borrowed(&text[part]),
            Self::Shared(text, whole) => Self::Shared(text, within(&whole, part)),
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text, part) => &text[part.start as usize..part.end as usize],
        }
    }
}

pub(crate) fn sort_and_dedup(list: &mut NodeList) {
    if !list.is_sorted_by(|left, right| left.order() < right.order()) {
        list.sort_by_key(|node| node.order());
        list.dedup();
    }
}

impl<'a> Nodes<'a> {
    /// From nodes that are already distinct and in order.
    #[inline]
    pub fn sorted(list: NodeList<'a>, budget: &Budget) -> Result<Self> {
        Ok(match list[..] {
            [] => Self::None,
            [node] => Self::One(node),
            _ => {
                let length = list.len();
                Self::Many(budget.hold(list, length * size_of::<Node>() + 64)?, 0..length as u32)
            }
        })
    }

    pub fn unsorted(mut list: NodeList<'a>, budget: &Budget) -> Result<Self> {
        sort_and_dedup(&mut list);
        Self::sorted(list, budget)
    }

    pub fn slice(self, part: Range<usize>) -> Self {
        let part = part.start..part.end.min(self.len());
        match self {
            _ if part.is_empty() => Self::None,
            Self::Many(list, whole) => Self::Many(list, within(&whole, part)),
            one => one,
        }
    }

    pub fn includes(&self, node: Node) -> bool {
        self.binary_search_by_key(&node.order(), |node| node.order()).is_ok()
    }
}

impl<'a> Deref for Nodes<'a> {
    type Target = [Node<'a>];

    #[inline]
    fn deref(&self) -> &[Node<'a>] {
        match self {
            Self::None => &[],
            Self::One(node) => std::slice::from_ref(node),
            Self::Many(list, part) => &list[part.start as usize..part.end as usize],
        }
    }
}

impl<'a> Value<'a> {
    pub const EMPTY: Self = Self::Text(Text::Borrowed(""));

    /// Roughly the work of reading it all.
    pub fn weight(&self) -> usize {
        match self {
            Self::Nodes(Nodes::One(node)) => node.span(),
            Self::Nodes(nodes) => nodes.len(),
            Self::Text(text) | Self::TextFragment(text) => text.len() / 32,
            Self::Fragment(document) => document.bytes() / 32,
            Self::Number(_) | Self::Boolean(_) => 0,
        }
    }

    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Boolean(boolean) => *boolean,
            Self::Fragment(_) | Self::TextFragment(_) => true,
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Boolean(boolean) => f64::from(*boolean),
            other => number::parse(&other.string()),
        }
    }

    pub fn string(&self) -> Cow<'_, str> {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or("".into(), |node| node.string_value()),
            Self::Text(text) | Self::TextFragment(text) => Cow::Borrowed(text),
            Self::Number(number) => number::print(*number).into(),
            Self::Boolean(boolean) => if *boolean { "true" } else { "false" }.into(),
            Self::Fragment(document) => document.string_value(NodeId::ROOT),
        }
    }

    /// The string value of each node, or else the value's one string.
    pub fn strings(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let (nodes, single) = match self {
            Self::Nodes(nodes) => (&**nodes, None),
            other => (&[][..], Some(other.string())),
        };
        nodes.iter().map(|node| node.string_value()).chain(single)
    }

    #[inline]
    pub fn into_text(self, budget: &Budget) -> Result<Text<'a>> {
        match self {
            Self::Text(text) | Self::TextFragment(text) => Ok(text),
            Self::Nodes(nodes) => Text::new(nodes.first().map_or("".into(), |node| node.string_value()), budget),
            other => Text::new(other.string().into_owned(), budget),
        }
    }

    #[inline]
    pub fn into_nodes(self) -> Result<Nodes<'a>> {
        match self {
            Self::Nodes(nodes) => Ok(nodes),
            Self::Text(text) => Err(not_nodes(&format!("the string {}", quoted(&text)))),
            Self::Number(_) | Self::Boolean(_) => Err(not_nodes(&format!("the value {}", input(self.string())))),
            Self::Fragment(_) | Self::TextFragment(_) => Err(Error::new(
                "nodes are needed here, not the content of a variable",
                "wrap the variable in exsl:node-set(), with xmlns:exsl=\"http://exslt.org/common\"",
            )),
        }
    }
}
