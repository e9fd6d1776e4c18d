//! `=`, `!=`, `<` and the rest, between any two values.

use hashbrown::HashSet;

use super::number;
use super::syntax::Comparison;
use super::value::Value;

impl Comparison {
    /// The comparison that says the same with its sides swapped.
    pub(super) fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    fn between(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }

    pub(super) fn holds<'a>(self, left: &Value<'a>, right: &Value<'a>) -> bool {
        let is_equality = matches!(self, Self::Equal | Self::NotEqual);
        match (left, right) {
            (_, Value::Boolean(right)) if is_equality || !matches!(left, Value::Text(_) | Value::Number(_)) => {
                self.between(left.boolean().into(), (*right).into())
            }
            (Value::Number(_) | Value::Text(_), Value::Boolean(_)) | (Value::Number(_), Value::Number(_)) => {
                self.between(left.number(), right.number())
            }
            (Value::Boolean(_) | Value::Number(_), _) => self.flipped().holds(right, left),
            (_, Value::Number(right)) => left.strings().any(|text| self.between(number::parse(&text), *right)),
            _ if is_equality => self.between_strings(left, right),
            _ => {
                // Some pair is in order if the most favourable node on the right is.
                let best = if matches!(self, Self::Less | Self::LessOrEqual) { f64::max } else { f64::min };
                let bound = right.strings().map(|text| number::parse(&text)).fold(f64::NAN, best);
                self.holds(left, &Value::Number(bound))
            }
        }
    }

    fn between_strings<'a>(self, left: &Value<'a>, right: &Value<'a>) -> bool {
        let count = |value: &Value| if let Value::Nodes(nodes) = value { nodes.len() } else { 1 };
        let (few, many) = if count(left) < count(right) { (left, right) } else { (right, left) };
        if count(few) > 4 {
            let known: HashSet<_> = few.strings().collect();
            let has_other = |text| known.len() > usize::from(known.contains(&text));
            return many
                .strings()
                .any(|text| if self == Self::Equal { known.contains(&text) } else { has_other(text) });
        }
        few.strings().any(|one| many.strings().any(|other| (one == other) == (self == Self::Equal)))
    }
}
