//! Following location paths: depth first where that meets no node twice, and otherwise step by step.

use hashbrown::HashSet;

use super::axes::Flow;
use super::budget::with_stack;
use super::eval::{Evaluator, Focus};
use super::node::Node;
use super::syntax::{Axis, Order, Path, Start, Step};
use super::value::{NodeList, Nodes, sort_and_dedup};
use crate::error::Result;

pub(super) type Visitor<'a, 'v> = &'v mut dyn FnMut(Node<'a>) -> Flow;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn select(&self, path: &'a Path, focus: Focus<'a>) -> Result<Nodes<'a>> {
        let mut list = NodeList::new();
        if self.visit(path, focus, Order::Distinct, &mut |node| self.keep(&mut list, node))? < Order::Sorted {
            sort_and_dedup(&mut list);
        }
        Nodes::sorted(list, self.budget)
    }

    /// Adds the path's nodes in any order.
    pub(super) fn gather(&self, path: &'a Path, focus: Focus<'a>, list: &mut NodeList<'a>) -> Result<()> {
        self.visit(path, focus, Order::Distinct, &mut |node| self.keep(list, node)).map(drop)
    }

    pub(super) fn first_of(&self, path: &'a Path, focus: Focus<'a>) -> Result<Option<Node<'a>>> {
        self.find(path, focus, Order::Sorted)
    }

    pub(super) fn exists(&self, path: &'a Path, focus: Focus<'a>) -> Result<bool> {
        Ok(self.find(path, focus, Order::Distinct)?.is_some())
    }

    fn find(&self, path: &'a Path, focus: Focus<'a>, order: Order) -> Result<Option<Node<'a>>> {
        let mut found = None;
        self.visit(path, focus, order, &mut |node| {
            found = Some(node);
            Ok(false)
        })?;
        Ok(found)
    }

    pub(super) fn count(&self, path: &'a Path, focus: Focus<'a>) -> Result<usize> {
        let mut count = 0;
        self.visit(path, focus, Order::Distinct, &mut |_| {
            count += 1;
            Ok(true)
        })?;
        Ok(count)
    }

    #[inline]
    pub(super) fn keep(&self, list: &mut NodeList<'a>, node: Node<'a>) -> Flow {
        if list.len() == list.capacity() {
            self.budget.afford(size_of_val(&**list))?;
        }
        list.push(node);
        Ok(true)
    }

    /// Visits the path's nodes in at least the order that is `needed`, and tells which it was.
    fn visit(&self, path: &'a Path, focus: Focus<'a>, needed: Order, visit: Visitor<'a, '_>) -> Result<Order> {
        let start = match &path.start {
            Start::Context => Nodes::One(focus.node),
            Start::Root => Nodes::One(focus.node.root()),
            Start::Nodes(start) => with_stack(|| self.nodes(start, focus))?,
        };
        if let [node] = *start
            && path.order >= needed
        {
            return self.follow(&path.steps, node, visit).map(|_| path.order);
        }
        let mut list = NodeList::from_slice(&start);
        for step in &path.steps {
            list = self.step_from_all(step, &list)?;
        }
        super::axes::each(list.into_iter(), visit).map(|_| Order::Sorted)
    }

    fn follow(&self, steps: &'a [Step], from: Node<'a>, visit: Visitor<'a, '_>) -> Flow {
        match steps {
            [] => visit(from),
            [last] => self.step(last, from, visit),
            [step, rest @ ..] => self.step(step, from, &mut |node| self.follow(rest, node, visit)),
        }
    }

    /// Visits what one step selects from one node, in the direction of its axis.
    fn step(&self, step: &'a Step, from: Node<'a>, visit: Visitor<'a, '_>) -> Flow {
        if step.predicates.is_empty() {
            self.candidates(step, from, visit)
        } else {
            with_stack(|| self.filtered_step(step, from, visit))
        }
    }

    /// Visits the nodes on the step's axis that pass its node test.
    pub(super) fn candidates(&self, step: &Step, from: Node<'a>, visit: Visitor<'a, '_>) -> Flow {
        let mut walked = 1;
        let flow = from.walk(step.axis, |node| {
            walked += 1;
            if node.passes(&step.test, step.axis) { visit(node) } else { Ok(true) }
        });
        self.budget.work(walked).and(flow)
    }

    pub fn step_from_all(&self, step: &'a Step, starts: &[Node<'a>]) -> Result<NodeList<'a>> {
        let mut list = NodeList::new();
        let disjoint =
            matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Namespace | Axis::Itself | Axis::Parent);
        let overlaps = starts.len() > 1 && !disjoint;
        let mut seen = HashSet::new();
        for &start in starts {
            if !overlaps {
                self.step(step, start, &mut |node| self.keep(&mut list, node))?;
            } else if step.is_positional() {
                self.step(step, start, &mut |node| Ok(!seen.insert(node) || self.keep(&mut list, node)?))?;
            } else {
                // Once a walk meets an earlier one, the rest of it is known, except on the preceding axis.
                self.candidates(step, start, &mut |node| {
                    if !seen.insert(node) {
                        return Ok(step.axis == Axis::Preceding);
                    }
                    Ok(!with_stack(|| self.satisfies(&step.predicates, node))? || self.keep(&mut list, node)?)
                })?;
            }
        }
        sort_and_dedup(&mut list);
        Ok(list)
    }
}
