//! The EXSLT functions for node sets, sets, numbers and strings.

use hashbrown::HashSet;

use super::Run;
use super::builder::Builder;
use crate::error::Result;
use crate::xml::Name;
use crate::xpath::node::Node;
use crate::xpath::number;
use crate::xpath::value::{Nodes, Text, Value};
use crate::xslt::library::Exslt;

impl<'a> Run<'a> {
    pub(super) fn exslt(&self, function: Exslt, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        let nodes = |index: usize| arguments[index].clone().into_nodes();
        let text_or = |index: usize, default: &'static str| arguments.get(index).map_or(default.into(), Value::string);
        let those = |keep: &mut dyn FnMut(&Node<'a>) -> bool| {
            Nodes::sorted(nodes(0)?.iter().copied().filter(keep).collect(), self.budget).map(Value::Nodes)
        };
        Ok(match function {
            Exslt::NodeSet => Value::Nodes(self.node_set(&arguments[0])?),
            Exslt::ObjectType => Value::Text(Text::Borrowed(type_name(&arguments[0]))),
            Exslt::Distinct => {
                let mut seen = HashSet::new();
                those(&mut |node| seen.insert(node.string_value()))?
            }
            Exslt::Difference | Exslt::Intersection => {
                let others = nodes(1)?;
                those(&mut |&node| others.includes(node) == (function == Exslt::Intersection))?
            }
            Exslt::HasSameNode => Value::Boolean(self.exslt(Exslt::Intersection, arguments)?.boolean()),
            Exslt::Leading | Exslt::Trailing => {
                let all = nodes(0)?;
                Value::Nodes(match nodes(1)?.first().map(|mark| all.iter().position(|node| node == mark)) {
                    None => all,
                    Some(None) => Nodes::None,
                    Some(Some(mark)) if function == Exslt::Leading => all.slice(0..mark),
                    Some(Some(mark)) => all.slice(mark + 1..usize::MAX),
                })
            }
            Exslt::Min | Exslt::Max => Value::Number(extreme(&nodes(0)?, function == Exslt::Max)),
            Exslt::Lowest | Exslt::Highest => {
                let wanted = extreme(&nodes(0)?, function == Exslt::Highest);
                those(&mut |node| number::parse(&node.string_value()) == wanted)?
            }
            Exslt::Abs => Value::Number(arguments[0].number().abs()),
            Exslt::Power => Value::Number(arguments[0].number().powf(arguments[1].number())),
            Exslt::Sqrt => Value::Number(arguments[0].number().sqrt()),
            Exslt::Tokenize | Exslt::Split => {
                let (text, marks) =
                    (arguments[0].string(), text_or(1, if function == Exslt::Split { " " } else { " \t\n\r" }));
                match function {
                    Exslt::Tokenize if !marks.is_empty() => self.tokens(text.split(|c| marks.contains(c)))?,
                    _ => self.tokens(text.split(&*marks))?,
                }
            }
            Exslt::Concat => {
                let mut joined = String::new();
                for node in nodes(0)?.iter() {
                    joined.push_str(&node.string_value());
                    self.budget.afford(joined.len())?;
                }
                self.string(joined)?
            }
            Exslt::Padding => {
                let length = arguments[0].number() as usize;
                self.budget.afford(length.saturating_mul(4))?;
                self.string(text_or(1, " ").chars().cycle().take(length).collect())?
            }
            Exslt::Align => self.string(align(&arguments[0].string(), &arguments[1].string(), &text_or(2, "left")))?,
        })
    }

    fn node_set(&self, value: &Value<'a>) -> Result<Nodes<'a>> {
        let root = match value {
            Value::Nodes(nodes) => return Ok(nodes.clone()),
            Value::Fragment(fragment) => return Ok(Nodes::One(self.keep(fragment))),
            other => {
                let mut builder = Builder::new(self.budget)?;
                builder.text(&other.string(), false)?;
                self.keep_built(builder)?
            }
        };
        let text = root.document.first_child(root.id).map_or(Nodes::None, |text| Nodes::One(root.to(text)));
        Ok(if matches!(value, Value::TextFragment(_)) { Nodes::One(root) } else { text })
    }

    fn tokens<'t>(&self, tokens: impl Iterator<Item = &'t str>) -> Result<Value<'a>> {
        let (mut builder, name) = (Builder::new(self.budget)?, Name::new("token", ""));
        for token in tokens.filter(|token| !token.is_empty()) {
            builder.open(&name, [])?;
            builder.text(token, false)?;
            builder.close();
        }
        let root = self.keep_built(builder)?;
        Nodes::sorted(root.document.children(root.id).map(|id| root.to(id)).collect(), self.budget).map(Value::Nodes)
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Nodes(_) => "node-set",
        Value::Text(_) => "string",
        Value::Number(_) => "number",
        Value::Boolean(_) => "boolean",
        Value::Fragment(_) | Value::TextFragment(_) => "RTF",
    }
}

/// NaN if there is no node, or one that is not a number.
fn extreme(nodes: &[Node], highest: bool) -> f64 {
    let better =
        |best: f64, next: f64| if next.is_nan() || (!best.is_nan() && (next > best) == highest) { next } else { best };
    nodes.iter().map(|node| number::parse(&node.string_value())).reduce(better).unwrap_or(f64::NAN)
}

/// Lays `text` over `padding`, and cuts it to that length.
fn align(text: &str, padding: &str, alignment: &str) -> String {
    let (length, width) = (text.chars().count(), padding.chars().count());
    let before = match alignment {
        "right" => width.saturating_sub(length),
        "center" => width.saturating_sub(length) / 2,
        _ => 0,
    };
    padding.chars().take(before).chain(text.chars()).chain(padding.chars().skip(before + length)).take(width).collect()
}
