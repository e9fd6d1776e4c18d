//! XPath's own functions. The parser has checked how many arguments each call has.

use super::eval::{Evaluator, Focus};
use super::node::Node;
use super::syntax::{Expr, Function};
use super::value::{Nodes, Text, Value};
use super::{number, strings};
use crate::error::Result;
use crate::xml::{Name, chars};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn call(&self, function: Function, arguments: &'a [Expr], focus: Focus<'a>) -> Result<Value<'a>> {
        let text = |index: usize| self.text(&arguments[index], focus);
        let number = |index: usize| self.number(&arguments[index], focus);
        let owned = |text: String| Text::new(text, self.budget).map(Value::Text);
        let name = |part: fn(Node<'a>) -> &'a str| {
            self.first(&arguments[0], focus).map(|node| Value::Text(Text::Borrowed(node.map_or("", part))))
        };
        Ok(match function {
            Function::Last => Value::Number(focus.size as f64),
            Function::Position => Value::Number(focus.position as f64),
            Function::Count => Value::Number(match &arguments[0] {
                Expr::Path(path) => self.count(path, focus)?,
                other => self.nodes(other, focus)?.len(),
            } as f64),
            Function::Id => Value::Nodes(self.id(&self.value(&arguments[0], focus)?, focus.node)?),
            Function::LocalName => name(Node::local_name)?,
            Function::NamespaceUri => name(|node| node.name().map_or("", Name::namespace))?,
            Function::Name => name(Node::qualified_name)?,
            Function::String => Value::Text(text(0)?),
            Function::Concat => owned(self.concat(arguments, focus)?)?,
            Function::StartsWith => Value::Boolean(text(0)?.starts_with(&*text(1)?)),
            Function::Contains => Value::Boolean(text(0)?.contains(&*text(1)?)),
            Function::SubstringBefore => Value::Text(strings::before(text(0)?, &text(1)?)),
            Function::SubstringAfter => Value::Text(strings::after(text(0)?, &text(1)?)),
            Function::Substring => {
                let length = (arguments.len() > 2).then(|| number(2)).transpose()?;
                Value::Text(strings::substring(text(0)?, number(1)?, length))
            }
            Function::StringLength => Value::Number(text(0)?.chars().count() as f64),
            Function::NormalizeSpace => match text(0)? {
                word if !word.contains(chars::is_space) => Value::Text(word),
                spaced => owned(chars::collapse_spaces(&spaced))?,
            },
            Function::Translate => owned(strings::translate(&text(0)?, &text(1)?, &text(2)?))?,
            Function::Boolean => Value::Boolean(self.boolean(&arguments[0], focus)?),
            Function::Not => Value::Boolean(!self.boolean(&arguments[0], focus)?),
            Function::True => Value::Boolean(true),
            Function::False => Value::Boolean(false),
            Function::Lang => Value::Boolean(is_in_language(focus.node, &text(0)?)),
            Function::Number => Value::Number(number(0)?),
            Function::Sum => {
                let nodes = self.nodes(&arguments[0], focus)?;
                self.budget.work(nodes.len())?;
                Value::Number(number::sum(nodes.iter().map(|node| node.string_value())))
            }
            Function::Current => Value::Nodes(Nodes::One(self.current)),
            Function::Floor => Value::Number(number(0)?.floor()),
            Function::Ceiling => Value::Number(number(0)?.ceil()),
            Function::Round => Value::Number(number::round(number(0)?)),
        })
    }

    pub fn concat(&self, parts: &'a [Expr], focus: Focus<'a>) -> Result<String> {
        let mut joined = String::with_capacity(32);
        let mut charge = self.budget.charge(0)?;
        for part in parts {
            let text = self.text(part, focus)?;
            self.budget.raise(&mut charge, text.len())?;
            joined.push_str(&text);
        }
        Ok(joined)
    }

    fn id(&self, ids: &Value, node: Node<'a>) -> Result<Nodes<'a>> {
        let mut found = super::value::NodeList::new();
        for text in ids.strings() {
            found.extend(chars::words(&text).filter_map(|id| node.document.element_by_id(id)).map(|id| node.to(id)));
            self.budget.afford(size_of_val(&*found))?;
        }
        Nodes::unsorted(found, self.budget)
    }
}

fn is_in_language(node: Node, wanted: &str) -> bool {
    let stated = node.document.ancestors_and_self(node.id).find_map(|id| node.document.attribute(id, "xml:lang"));
    let parts = stated.and_then(|language| language.split_at_checked(wanted.len()));
    parts.is_some_and(|(start, rest)| start.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with('-')))
}
