//! Evaluating an expression. Asking for the type that is wanted lets a path stop at its first node.

use super::budget::{Budget, with_stack};
use super::node::Node;
use super::number;
use super::syntax::{Expr, Operator, Variable};
use super::value::{NodeList, Nodes, Text, Value};
use crate::error::{Error, Result};

/// What XSLT adds to XPath.
pub(crate) trait Host<'a> {
    fn global(&self, index: usize) -> Result<Value<'a>>;
    fn call(&self, call: usize, arguments: &[Value<'a>], node: Node<'a>) -> Result<Value<'a>>;
}

#[derive(Clone, Copy)]
pub(crate) struct Focus<'a> {
    pub node: Node<'a>,
    pub position: usize,
    pub size: usize,
}

impl<'a> Focus<'a> {
    pub fn on(node: Node<'a>) -> Self {
        Self { node, position: 1, size: 1 }
    }

    pub fn over(nodes: &[Node<'a>]) -> impl Iterator<Item = Self> {
        nodes.iter().enumerate().map(|(index, &node)| Self { node, position: index + 1, size: nodes.len() })
    }
}

pub(crate) struct Evaluator<'a, 'e> {
    pub budget: &'e Budget<'e>,
    pub host: Option<&'e dyn Host<'a>>,
    pub locals: &'e [Value<'a>],
    pub current: Node<'a>,
}

impl<'a> Evaluator<'a, '_> {
    pub fn value(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Value<'a>> {
        match expr {
            Expr::Path(path) => self.select(path, focus).map(Value::Nodes),
            Expr::Text(text) => Ok(Value::Text(Text::Borrowed(text))),
            Expr::Number(number) => Ok(Value::Number(*number)),
            Expr::Variable(Variable::Local(slot)) => Ok(self.locals.get(*slot).cloned().unwrap_or(Value::EMPTY)),

            _ => with_stack(|| self.compound(expr, focus)),
        }
    }

    fn compound(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Value<'a>> {
        Ok(match expr {
            Expr::Or(parts) => Value::Boolean(self.any_is(true, parts, focus)?),
            Expr::And(parts) => Value::Boolean(!self.any_is(false, parts, focus)?),
            Expr::Compare(sides, comparison) => {
                Value::Boolean(comparison.holds(&self.operand(&sides[0], focus)?, &self.operand(&sides[1], focus)?))
            }
            Expr::Arithmetic(first, rest) => Value::Number(self.arithmetic(first, rest, focus)?),
            Expr::Union(parts) => Value::Nodes(self.union(parts, focus)?),
            Expr::Filter(start, predicates) => Value::Nodes(self.filtered(start, predicates, focus)?),
            Expr::Call(function, arguments) => self.call(*function, arguments, focus)?,
            Expr::Variable(Variable::Global(index)) => self.host()?.global(*index)?,
            Expr::Extension(call, _, arguments) => self.extension(*call, arguments, focus)?,
            Expr::Fail(error) => return Err(error.clone()),
            Expr::Path(_) | Expr::Text(_) | Expr::Number(_) | Expr::Variable(_) => self.value(expr, focus)?,
        })
    }

    pub fn boolean(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<bool> {
        match expr {
            Expr::Path(path) => self.exists(path, focus),
            _ => Ok(self.value(expr, focus)?.boolean()),
        }
    }

    pub fn number(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<f64> {
        match expr {
            Expr::Path(_) => Ok(number::parse(&self.text(expr, focus)?)),
            _ => Ok(self.value(expr, focus)?.number()),
        }
    }

    pub fn text(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Text<'a>> {
        let text = match expr {
            Expr::Path(path) => {
                Text::new(self.first_of(path, focus)?.map_or("".into(), Node::string_value), self.budget)?
            }
            _ => self.value(expr, focus)?.into_text(self.budget)?,
        };
        self.budget.work(text.len() / 32).map(|()| text)
    }

    pub fn nodes(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Nodes<'a>> {
        self.value(expr, focus)?.into_nodes()
    }

    pub fn first(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Option<Node<'a>>> {
        match expr {
            Expr::Path(path) => self.first_of(path, focus),
            _ => Ok(self.nodes(expr, focus)?.first().copied()),
        }
    }

    /// A value that may be read through, which is counted as work in advance.
    fn operand(&self, expr: &'a Expr, focus: Focus<'a>) -> Result<Value<'a>> {
        let value = self.value(expr, focus)?;
        self.budget.work(value.weight()).map(|()| value)
    }

    fn any_is(&self, wanted: bool, parts: &'a [Expr], focus: Focus<'a>) -> Result<bool> {
        for part in parts {
            if self.boolean(part, focus)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn arithmetic(&self, first: &'a Expr, rest: &'a [(Operator, Expr)], focus: Focus<'a>) -> Result<f64> {
        rest.iter().try_fold(self.number(first, focus)?, |left, (operator, operand)| {
            let right = self.number(operand, focus)?;
            Ok(match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::Divide => left / right,
                Operator::Remainder => left % right,
            })
        })
    }

    fn union(&self, parts: &'a [Expr], focus: Focus<'a>) -> Result<Nodes<'a>> {
        let mut list = NodeList::new();
        for part in parts {
            match part {
                Expr::Path(path) => self.gather(path, focus, &mut list)?,
                _ => list.extend_from_slice(&self.nodes(part, focus)?),
            }
            self.budget.afford(size_of_val(&*list))?;
        }
        Nodes::unsorted(list, self.budget)
    }

    fn extension(&self, call: usize, arguments: &'a [Expr], focus: Focus<'a>) -> Result<Value<'a>> {
        let mut values = smallvec::SmallVec::<[Value; 3]>::new();
        for argument in arguments {
            values.push(self.operand(argument, focus)?);
        }
        self.host()?.call(call, &values, focus.node)
    }

    fn host(&self) -> Result<&dyn Host<'a>> {
        self.host.ok_or_else(|| Error::new("the expression needs a stylesheet", "use only XPath's own functions"))
    }
}
