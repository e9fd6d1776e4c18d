//! Running a program over a document.

mod builder;
mod documents;
mod execute;
mod exslt;
mod functions;
mod keys;
mod matching;
mod numbering;
mod sort;
mod templates;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use typed_arena::Arena;

use self::builder::Builder;
pub(super) use self::functions::find_decimal_format;
pub(super) use self::keys::find_key;
use super::module::Place;
use super::program::Program;
use super::rules::Rule;
use super::{Options, Parameter};
use crate::error::{Error, Result, quoted};
use crate::xml::{Document, MAX_DOCUMENT_BYTES, NodeId, chars};
use crate::xpath::budget::{Budget, Charge, Held};
use crate::xpath::eval::{Evaluator, Focus};
use crate::xpath::node::Node;
use crate::xpath::syntax::Expr;
use crate::xpath::value::{Nodes, Text, Value};

pub(super) fn transform(program: &Program, source: &Document, options: &Options) -> Result<Document> {
    let budget = Budget::new(options.memory_bytes.min(MAX_DOCUMENT_BYTES), options.interrupted);
    let stripped =
        program.space_rules.iter().any(|rule| rule.1).then(|| documents::strip_space(program, source.clone()));
    let (arena, children) = (Arena::new(), Expr::children());
    let run = Run {
        program,
        options,
        budget: &budget,
        source: Node::new(stripped.as_ref().unwrap_or(source), NodeId::ROOT),
        children: &children,
        globals: program.globals.iter().map(|_| Lazy::default()).collect(),
        depth: Cell::new(0),
        arena: &arena,
        last_serial: Cell::new(0),
        documents: RefCell::default(),
        keys: RefCell::default(),
        siblings: RefCell::default(),
        counts: RefCell::default(),
        remembered: RefCell::new(budget.charge(0)?),
    };
    options.parameters.iter().try_for_each(|(name, value)| run.set_parameter(name, value))?;
    // All are evaluated, as one may be there only to check the parameters and terminate.
    (0..program.globals.len()).try_for_each(|index| run.global_value(index).map(drop))?;
    let mut out = Builder::new(&budget)?;
    run.apply(Focus::on(run.source), 0, &[], &mut out)?;
    Ok(out.finish().0)
}

/// One transform. Evaluating an expression can run templates and fill caches, so what changes is in cells.
struct Run<'a> {
    program: &'a Program,
    options: &'a Options<'a>,
    budget: &'a Budget<'a>,
    source: Node<'a>,
    /// `node()`, for the built-in rules.
    children: &'a Expr,
    globals: Vec<Lazy<Value<'a>>>,
    depth: Cell<usize>,
    /// Documents that nodes may point into until the transform ends.
    arena: &'a Arena<Rc<Held<Document>>>,
    last_serial: Cell<u32>,
    documents: RefCell<documents::Documents<'a>>,
    keys: RefCell<keys::Indexes<'a>>,
    /// What a pattern's positional step, by its address, selects from a parent with many children.
    siblings: RefCell<HashMap<(usize, Node<'a>), Nodes<'a>>>,
    /// What an `xsl:number`, by its address, has counted up to a node.
    counts: RefCell<HashMap<(usize, Node<'a>), usize>>,
    /// For the memory of those tables.
    remembered: RefCell<Charge>,
}

/// What an instruction sees.
struct Frame<'a> {
    focus: Focus<'a>,
    locals: Vec<Value<'a>>,
    /// The current template rule and its mode.
    rule: Option<(&'a Rule, usize)>,
}

impl<'a> Frame<'a> {
    fn at(focus: Focus<'a>) -> Self {
        Self { focus, locals: Vec::new(), rule: None }
    }
}

/// A value that is worked out on first use, and may not be used for that.
struct Lazy<T> {
    value: OnceCell<T>,
    started: Cell<bool>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceCell::new(), started: Cell::new(false) }
    }
}

impl<T> Lazy<T> {
    fn get(&self, name: &dyn std::fmt::Display, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        if self.started.replace(true) {
            return Err(Error::new(format!("`{name}` is defined in terms of itself"), "break the circle"));
        }
        let value = make()?;
        Ok(self.value.get_or_init(|| value))
    }
}

impl<'a> Run<'a> {
    fn set_parameter(&self, name: &str, parameter: &'a Parameter) -> Result<()> {
        let mut globals = self.program.globals.iter().zip(&self.globals);
        let Some((_, slot)) =
            globals.find(|(global, _)| global.is_parameter && global.binding.name.qualified() == name)
        else {
            let help = "declare it with a top-level xsl:param, or do not pass it";
            return Err(Error::new(format!("the stylesheet has no parameter {}", quoted(name)), help));
        };
        let value = match parameter {
            Parameter::String(text) => {
                chars::check_text(text).map_err(|error| error.flattened(&format!("in the parameter `{name}`")))?;
                Value::Text(Text::Borrowed(text))
            }
            Parameter::Number(number) => Value::Number(*number),
            Parameter::Boolean(boolean) => Value::Boolean(*boolean),
        };
        slot.value.set(value).map_err(|_| Error::new(format!("the parameter `{name}` is given twice"), "give it once"))
    }

    fn global_value(&self, index: usize) -> Result<Value<'a>> {
        let binding = &self.program.globals[index].binding;
        let evaluate = || self.nested(|| self.bound_value(binding, &mut Frame::at(Focus::on(self.source))));
        self.globals[index].get(&binding.name, evaluate).cloned()
    }

    #[inline]
    fn evaluator<'e>(&'e self, frame: &'e Frame<'a>) -> Evaluator<'a, 'e> {
        self.evaluator_at(frame.focus.node, &frame.locals)
    }

    #[inline]
    fn evaluator_at<'e>(&'e self, current: Node<'a>, locals: &'e [Value<'a>]) -> Evaluator<'a, 'e> {
        Evaluator { budget: self.budget, host: Some(self), locals, current }
    }

    fn text(&self, expr: &'a Expr, frame: &Frame<'a>) -> Result<Text<'a>> {
        self.evaluator(frame).text(expr, frame.focus)
    }

    fn optional_text(&self, expr: Option<&'a Expr>, frame: &Frame<'a>) -> Result<Option<Text<'a>>> {
        expr.map(|expr| self.text(expr, frame)).transpose()
    }

    /// Gives an error the place of the innermost instruction that it passes.
    #[inline]
    fn at<T>(&self, place: Place, result: Result<T>) -> Result<T> {
        result.map_err(|error| if error.position().is_some() { error } else { self.program.locate(error, place) })
    }

    fn remember(&self, bytes: usize) -> Result<()> {
        self.budget.raise(&mut self.remembered.borrow_mut(), bytes)
    }
}
