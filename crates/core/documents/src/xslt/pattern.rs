//! Patterns: what `match`, `count` and `from` hold.

use crate::error::{Error, Result};
use crate::xpath::parser::Parser;
use crate::xpath::syntax::{Axis, Expr, Step, Test};

pub(super) struct Pattern {
    pub alternatives: Vec<Alternative>,
    /// Whether a node always matches or never does: no local variable and no `current()` has a say.
    pub stable: bool,
}

/// A pattern without `|`.
pub(super) struct Alternative {
    /// The runs of parts between `//`. Neither this nor a run is empty.
    pub runs: Vec<Vec<Part>>,
    pub priority: f64,
}

impl Alternative {
    pub fn root() -> Self {
        Self { runs: vec![vec![Part::Root]], priority: 0.5 }
    }
}

pub(super) enum Part {
    Root,
    /// `id(…)` or `key(…)`.
    Among(Expr),
    Step(Step),
}

pub(super) fn default_priority(test: &Test) -> f64 {
    match test {
        Test::Name(_) | Test::Instruction(Some(_)) => 0.0,
        Test::Namespace(_) => -0.25,
        _ => -0.5,
    }
}

pub(super) fn parse(parser: &mut Parser) -> Result<Pattern> {
    let mut alternatives = vec![alternative(parser)?];
    while parser.eat("|") {
        alternatives.push(alternative(parser)?);
    }
    parser.finish("`/`, `|` or the end of the pattern").map(|()| Pattern { alternatives, stable: parser.stable })
}

fn alternative(parser: &mut Parser) -> Result<Alternative> {
    if parser.eat_lone_root() {
        return Ok(Alternative::root());
    }
    // Every node is below the root, so a leading `//` changes only the priority.
    let anywhere = parser.eat("//");
    let (name, after) = parser.peek_name();
    let first = if anywhere {
        step(parser)?
    } else if parser.rest().starts_with('/') {
        Part::Root
    } else if matches!(name, "id" | "key") && after.starts_with('(') {
        Part::Among(parser.call()?)
    } else {
        step(parser)?
    };
    let (mut runs, mut run) = (Vec::new(), vec![first]);
    loop {
        if parser.eat("//") {
            runs.push(std::mem::take(&mut run));
        } else if !parser.eat("/") {
            break;
        }
        run.push(step(parser)?);
    }
    let priority = match &run[..] {
        [Part::Step(step)] if !anywhere && runs.is_empty() && step.predicates.is_empty() => {
            default_priority(&step.test)
        }
        _ => 0.5,
    };
    runs.push(run);
    Ok(Alternative { runs, priority })
}

fn step(parser: &mut Parser) -> Result<Part> {
    let (start, step) = (parser.offset, parser.step()?);
    if !matches!(step.axis, Axis::Child | Axis::Attribute) {
        let error = Error::new("a pattern can step only to children and attributes", "move the rest into a predicate");
        return parser.located(start, Err(error));
    }
    Ok(Part::Step(step))
}
