//! Whether a node matches a pattern, tried from the pattern's end.

use super::Run;
use crate::error::Result;
use crate::xml::NodeKind;
use crate::xpath::eval::{Evaluator, Focus};
use crate::xpath::node::Node;
use crate::xpath::syntax::{Axis, Step};
use crate::xpath::value::{Nodes, Value};
use crate::xslt::pattern::{Alternative, Part, Pattern};

/// With more children than this, finding each one's position anew would be quadratic.
const MANY_CHILDREN: usize = 32;

impl<'a> Run<'a> {
    pub(super) fn matches(&self, pattern: &'a Pattern, node: Node<'a>, locals: &[Value<'a>]) -> Result<bool> {
        for alternative in &pattern.alternatives {
            if self.matches_alternative(alternative, pattern.stable, node, locals)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn matches_alternative(
        &self,
        pattern: &'a Alternative,
        stable: bool,
        node: Node<'a>,
        locals: &[Value<'a>],
    ) -> Result<bool> {
        let evaluator = self.evaluator_at(node, locals);
        let (mut runs, mut at) = (pattern.runs.iter().rev().peekable(), Some(node));
        // The last run must end at the node. Each earlier one takes the nearest ancestor that fits, which leaves
        // the most for those before it, so nothing is tried twice.
        while let Some(run) = runs.peek() {
            let Some(end) = at else { return Ok(false) };
            self.budget.work(1)?;
            match self.start_of_run(run, end, stable, &evaluator)? {
                Some(start) => (at, _) = (start.parent(), runs.next()),
                None if end == node => return Ok(false),
                None => at = end.parent(),
            }
        }
        Ok(true)
    }

    /// The node that the run's first part matches, if its last matches `end`.
    fn start_of_run(
        &self,
        run: &'a [Part],
        end: Node<'a>,
        stable: bool,
        evaluator: &Evaluator<'a, '_>,
    ) -> Result<Option<Node<'a>>> {
        let mut start: Option<Node> = None;
        for part in run.iter().rev() {
            let Some(node) = start.map_or(Some(end), Node::parent) else { return Ok(None) };
            let fits = match part {
                Part::Root => node.kind() == NodeKind::Root,
                Part::Among(nodes) => evaluator.nodes(nodes, Focus::on(node))?.includes(node),
                Part::Step(step) => self.fits_step(step, node, stable, evaluator)?,
            };
            if !fits {
                return Ok(None);
            }
            start = Some(node);
        }
        Ok(start)
    }

    #[inline]
    fn fits_step(&self, step: &'a Step, node: Node<'a>, stable: bool, evaluator: &Evaluator<'a, '_>) -> Result<bool> {
        let on_axis = match node.kind() {
            NodeKind::Root | NodeKind::Namespace => false,
            kind => (kind == NodeKind::Attribute) == (step.axis == Axis::Attribute),
        };
        if !on_axis || !node.passes(&step.test, step.axis) {
            return Ok(false);
        }
        match node.parent() {
            Some(parent) if step.is_positional() => {
                Ok(self.selected_children(step, parent, stable, evaluator)?.includes(node))
            }
            _ => evaluator.satisfies(&step.predicates, node),
        }
    }

    fn selected_children(
        &self,
        step: &'a Step,
        parent: Node<'a>,
        stable: bool,
        evaluator: &Evaluator<'a, '_>,
    ) -> Result<Nodes<'a>> {
        let select = || Nodes::sorted(evaluator.step_from_all(step, &[parent])?, self.budget);
        if !stable || parent.document.children(parent.id).nth(MANY_CHILDREN).is_none() {
            return select();
        }
        let key = (std::ptr::from_ref(step).addr(), parent);
        if let Some(known) = self.siblings.borrow().get(&key) {
            return Ok(known.clone());
        }
        let selected = select()?;
        self.siblings.borrow_mut().insert(key, selected.clone());
        self.remember(64).map(|()| selected)
    }
}
