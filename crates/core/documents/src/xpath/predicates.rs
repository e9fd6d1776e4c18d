//! Applying predicates. One that only bounds the position is evaluated once, and ends the walk early.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::axes::{Flow, each};
use super::eval::{Evaluator, Focus};
use super::node::Node;
use super::paths::Visitor;
use super::syntax::{Comparison, Expr, Predicate, Step};
use super::value::{NodeList, Nodes, Value};
use crate::error::Result;

/// One predicate's progress along an axis.
#[derive(Clone)]
struct Gate {
    seen: usize,
    window: Option<Range<usize>>,
}

impl<'a> Evaluator<'a, '_> {
    /// For predicates that are not positional.
    pub fn satisfies(&self, predicates: &'a [Predicate], node: Node<'a>) -> Result<bool> {
        each(predicates.iter(), |predicate| self.accepts(predicate, Focus::on(node)))
    }

    fn accepts(&self, predicate: &'a Predicate, focus: Focus<'a>) -> Result<bool> {
        self.budget.work(1)?;
        if !predicate.positional {
            return self.boolean(&predicate.expr, focus);
        }
        Ok(match self.value(&predicate.expr, focus)? {
            Value::Number(position) => position == focus.position as f64,
            other => other.boolean(),
        })
    }

    /// The indexes, from 0, that the predicate accepts, where they can be told without trying each node.
    fn window(&self, predicate: &'a Predicate, focus: Focus<'a>) -> Result<Option<Range<usize>>> {
        if !predicate.windowed {
            return Ok(None);
        }
        let (comparison, bound) = match predicate.expr.position_bound() {
            Some((comparison, bound)) => match self.value(bound, focus)? {
                Value::Boolean(_) => return Ok(None),
                Value::Nodes(nodes) if nodes.len() != 1 => return Ok(None),
                bound => (comparison, bound.number()),
            },
            None => match self.value(&predicate.expr, focus)? {
                Value::Number(position) => (Comparison::Equal, position),
                other => return Ok(Some(0..if other.boolean() { usize::MAX } else { 0 })),
            },
        };
        // How many positions are below the bound, and how many are not above it.
        let (below, up_to) = ((bound.ceil() - 1.0) as usize, bound as usize);
        Ok(match comparison {
            Comparison::NotEqual => None,
            _ if bound.is_nan() => Some(0..0),
            Comparison::Equal => Some(below..up_to),
            Comparison::Less => Some(0..below),
            Comparison::LessOrEqual => Some(0..up_to),
            Comparison::Greater => Some(up_to..usize::MAX),
            Comparison::GreaterOrEqual => Some(below..usize::MAX),
        })
    }

    pub(super) fn filtered(&self, start: &'a Expr, predicates: &'a [Predicate], focus: Focus<'a>) -> Result<Nodes<'a>> {
        let nodes = match predicates.first() {
            Some(Predicate { expr: Expr::Number(1.0), .. }) => {
                self.first(start, focus)?.map_or(Nodes::None, Nodes::One)
            }
            _ => self.nodes(start, focus)?,
        };
        self.filter(nodes, predicates)
    }

    /// Keeps the order of `nodes`, whichever it is.
    fn filter(&self, mut nodes: Nodes<'a>, predicates: &'a [Predicate]) -> Result<Nodes<'a>> {
        for predicate in predicates {
            let Some(first) = Focus::over(&nodes).next() else { break };
            if let Some(window) = self.window(predicate, first)? {
                nodes = nodes.slice(window);
                continue;
            }
            let mut kept = NodeList::new();
            for focus in Focus::over(&nodes) {
                if self.accepts(predicate, focus)? {
                    kept.push(focus.node);
                }
            }
            nodes = Nodes::sorted(kept, self.budget)?;
        }
        Ok(nodes)
    }

    pub(super) fn filtered_step(&self, step: &'a Step, from: Node<'a>, visit: Visitor<'a, '_>) -> Flow {
        if step.predicates.iter().any(|predicate| predicate.sized) {
            let mut all = NodeList::new();
            self.candidates(step, from, &mut |node| self.keep(&mut all, node))?;
            return each(self.filter(Nodes::sorted(all, self.budget)?, &step.predicates)?.iter().copied(), visit);
        }
        let mut gates: SmallVec<[Gate; 2]> = smallvec![Gate { seen: 0, window: None }; step.predicates.len()];
        let mut wanted = true;
        self.candidates(step, from, &mut |node| {
            let mut exhausted = false;
            let accepted = each(step.predicates.iter().zip(&mut gates), |(predicate, gate)| {
                gate.seen += 1;
                let focus = Focus { node, position: gate.seen, size: gate.seen };
                if gate.seen == 1 {
                    gate.window = self.window(predicate, focus)?;
                }
                let Some(window) = &gate.window else { return self.accepts(predicate, focus) };
                exhausted |= gate.seen >= window.end;
                Ok(window.contains(&(gate.seen - 1)))
            })?;
            wanted = !accepted || visit(node)?;
            Ok(wanted && !exhausted)
        })?;
        Ok(wanted)
    }
}
