//! `xsl:number`. Counts are remembered, so that numbering every node of a document takes linear time.

use std::iter::once;

use smallvec::SmallVec;

use super::{Frame, Run};
use crate::error::Result;
use crate::xpath::node::Node;
use crate::xpath::number;
use crate::xslt::format::sequence::Sequence;
use crate::xslt::program::{ALPHABETIC, Level, Numbering};

/// Of the nodes that a count passes, one in this many is remembered.
const STRIDE: usize = 8;

impl<'a> Run<'a> {
    pub(super) fn number(&self, numbering: &'a Numbering, frame: &Frame<'a>) -> Result<String> {
        let numbers = match &numbering.value {
            Some(value) => match number::round(self.evaluator(frame).number(value, frame.focus)?) {
                whole if whole.is_finite() && whole >= 0.0 => SmallVec::from_slice(&[whole]),
                other => return Ok(number::print(other)),
            },
            None => self.positions(numbering, frame)?,
        };
        let format = self.optional_text(numbering.format.as_ref(), frame)?;
        let grouping = match &numbering.grouping {
            Some((separator, size)) => {
                Some((self.text(separator, frame)?, number::parse(&self.text(size, frame)?) as usize))
            }
            None => None,
        };
        let sequence = Sequence {
            format: format.as_deref().unwrap_or("1"),
            alphabetic: self.word(numbering.letter_value.as_ref(), &ALPHABETIC, frame)? == Some(true),
            // The separator is one character.
            grouping: grouping.as_ref().map(|(separator, size)| (&separator[..separator.ceil_char_boundary(1)], *size)),
        };
        self.budget.afford(sequence.format.len().saturating_mul(numbers.len()))?;
        Ok(sequence.format(&numbers))
    }

    fn positions(&self, numbering: &'a Numbering, frame: &Frame<'a>) -> Result<SmallVec<[f64; 4]>> {
        let (current, mut positions) = (frame.focus.node, SmallVec::new());
        if numbering.level == Level::Any {
            let count = self.count(numbering, once(current).chain(current.earlier()), frame)?;
            positions.push(count as f64);
            return Ok(positions);
        }
        for node in current.ancestors_and_self() {
            if self.is_start(numbering, node, frame)? {
                break;
            }
            if self.is_counted(numbering, node, frame)? {
                positions.push(self.count(numbering, once(node).chain(node.preceding_siblings()), frame)? as f64);
                if numbering.level == Level::Single {
                    break;
                }
            }
        }
        positions.reverse();
        Ok(positions)
    }

    fn is_counted(&self, numbering: &'a Numbering, node: Node<'a>, frame: &Frame<'a>) -> Result<bool> {
        let current = frame.focus.node;
        match &numbering.count {
            Some(pattern) => self.matches(pattern, node, &frame.locals),
            None => Ok(node.kind() == current.kind() && node.name() == current.name() && node.is_visible()),
        }
    }

    fn is_start(&self, numbering: &'a Numbering, node: Node<'a>, frame: &Frame<'a>) -> Result<bool> {
        numbering.from.as_ref().map_or(Ok(false), |from| self.matches(from, node, &frame.locals))
    }

    /// How many of `nodes`, which go backwards from the one to number, are counted.
    fn count(
        &self,
        numbering: &'a Numbering,
        nodes: impl Iterator<Item = Node<'a>>,
        frame: &Frame<'a>,
    ) -> Result<usize> {
        let stable = numbering.count.iter().chain(&numbering.from).all(|pattern| pattern.stable);
        let instruction = std::ptr::from_ref(numbering).addr();
        // Each milestone is a node, and how many were counted before reaching it.
        let (mut count, mut passed, mut milestones) = (0, 0, SmallVec::<[(Node, usize); 2]>::new());
        for node in nodes {
            self.budget.work(1)?;
            let is_counted = self.is_counted(numbering, node, frame)?;
            // Without a pattern, a count holds only for nodes like the one that it was made for.
            if stable && (is_counted || numbering.count.is_some()) {
                if let Some(known) = self.counts.borrow().get(&(instruction, node)) {
                    count += known;
                    break;
                }
                if passed % STRIDE == 0 {
                    milestones.push((node, count));
                }
                passed += 1;
            }
            count += usize::from(is_counted);
            if numbering.level == Level::Any && self.is_start(numbering, node, frame)? {
                break;
            }
        }
        // A short walk is cheaper to repeat than to remember.
        if passed >= STRIDE {
            self.remember(milestones.len() * 48)?;
            self.counts
                .borrow_mut()
                .extend(milestones.into_iter().map(|(node, later)| ((instruction, node), count - later)));
        }
        Ok(count)
    }
}
