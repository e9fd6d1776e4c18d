//! Selecting nodes in the order of `xsl:sort`.
//!
//! Text sorts by code point. With `lang` or `case-order` it sorts as a dictionary does, the same in every language:
//! by letters, then by accents, then by case.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Frame, Run};
use crate::error::Result;
use crate::xpath::eval::Focus;
use crate::xpath::syntax::Expr;
use crate::xpath::value::{Nodes, Text};
use crate::xslt::program::{Choice, DESCENDING, NUMERIC, Selection, Sort, UPPER_FIRST};

/// One sort key's values. Comparing the numbers mostly spares comparing the texts.
struct Column<'a> {
    numbers: Vec<u64>,
    texts: Vec<Text<'a>>,
    descending: bool,
}

impl Column<'_> {
    fn compare(&self, left: usize, right: usize) -> Ordering {
        let text = |index: usize| self.texts.get(index).map(|text| &**text);
        let ordering = self.numbers[left].cmp(&self.numbers[right]).then_with(|| text(left).cmp(&text(right)));
        if self.descending { ordering.reverse() } else { ordering }
    }
}

impl<'a> Run<'a> {
    /// Once sorted, the nodes are no longer in document order.
    pub(super) fn select(&self, selection: &'a Selection, frame: &Frame<'a>) -> Result<Nodes<'a>> {
        let nodes = self.evaluator(frame).nodes(&selection.nodes, frame.focus)?;
        if selection.sorts.is_empty() { Ok(nodes) } else { self.sorted(&nodes, &selection.sorts, frame) }
    }

    fn sorted(&self, nodes: &Nodes<'a>, sorts: &'a [Sort], frame: &Frame<'a>) -> Result<Nodes<'a>> {
        let _charge = self.budget.charge(nodes.len() * sorts.len() * 32)?;
        let columns: Vec<_> =
            sorts.iter().map(|sort| self.at(sort.place, self.column(sort, nodes, frame))).collect::<Result<_>>()?;
        let mut order: Vec<_> = (0..nodes.len()).collect();
        order.sort_by(|&left, &right| {
            columns
                .iter()
                .map(|column| column.compare(left, right))
                .find(|ordering| ordering.is_ne())
                .unwrap_or(Ordering::Equal)
        });
        Nodes::sorted(order.into_iter().map(|index| nodes[index]).collect(), self.budget)
    }

    fn column(&self, sort: &'a Sort, nodes: &Nodes<'a>, frame: &Frame<'a>) -> Result<Column<'a>> {
        let numeric = self.word(sort.data_type.as_ref(), &NUMERIC, frame)? == Some(true);
        let descending = self.word(sort.order.as_ref(), &DESCENDING, frame)? == Some(true);
        let language = self.optional_text(sort.language.as_ref(), frame)?.filter(|language| !language.is_empty());
        let upper_first = self.word(sort.case_order.as_ref(), &UPPER_FIRST, frame)?.or(language.map(|_| false));
        let mut column = Column { numbers: Vec::with_capacity(nodes.len()), texts: Vec::new(), descending };
        for focus in Focus::over(nodes) {
            let evaluator = self.evaluator_at(focus.node, &frame.locals);
            if numeric {
                column.numbers.push(ordered_bits(evaluator.number(&sort.key, focus)?));
                continue;
            }
            let mut text = evaluator.text(&sort.key, focus)?;
            if let Some(upper_first) = upper_first {
                text = Text::new(dictionary_key(&text, upper_first), self.budget)?;
            }
            column
                .numbers
                .push(u64::from_be_bytes(std::array::from_fn(|index| *text.as_bytes().get(index).unwrap_or(&0))));
            column.texts.push(text);
        }
        Ok(column)
    }

    pub(super) fn word(
        &self,
        template: Option<&'a Expr>,
        choice: &Choice<bool>,
        frame: &Frame<'a>,
    ) -> Result<Option<bool>> {
        self.optional_text(template, frame)?.map(|word| choice.read(&word)).transpose()
    }
}

/// Bits that sort as the numbers do, with NaN first and the two zeros equal.
fn ordered_bits(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    match number {
        _ if number.is_nan() => 0,
        _ if number < 0.0 => !bits,
        _ => bits | 1 << 63,
    }
}

fn dictionary_key(text: &str, upper_first: bool) -> String {
    let lower: String = text.nfd().flat_map(char::to_lowercase).collect();
    let letters = lower.chars().filter(|&c| !is_combining_mark(c));
    let cases = text.chars().map(|c| if c.is_uppercase() == upper_first { '0' } else { '1' });
    letters.chain(['\0']).chain(lower.chars()).chain(['\0']).chain(cases).collect()
}
