//! Finding a node's template, and calling templates.

use std::ops::Range;

use super::builder::Builder;
use super::{Frame, Run};
use crate::error::{Error, Position, Result};
use crate::xml::{Name, NodeKind};
use crate::xpath::eval::Focus;
use crate::xpath::node::Node;
use crate::xpath::value::Value;
use crate::xslt::program::{Binding, Selection, Template};
use crate::xslt::rules::Rule;

/// How many of the innermost templates an error names.
const MAX_TRACE: usize = 20;

type Argument<'a> = (&'a Name, Value<'a>);

impl<'a> Run<'a> {
    pub(super) fn apply_templates(
        &self,
        selection: &'a Selection,
        mode: usize,
        arguments: &'a [Binding],
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let (nodes, arguments) = (self.select(selection, frame)?, self.arguments(arguments, frame)?);
        Focus::over(&nodes).try_for_each(|focus| self.apply(focus, mode, &arguments, out))
    }

    pub(super) fn apply_imports(&self, frame: &Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        let help = "use it in a template that was reached by its `match`, and outside xsl:for-each";
        let (rule, mode) =
            frame.rule.ok_or_else(|| Error::new("xsl:apply-imports has no current template rule", help))?;
        self.apply_among(rule.imports.clone(), frame.focus, mode, &[], out)
    }

    pub(super) fn call_template(
        &self,
        template: usize,
        arguments: &'a [Binding],
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let arguments = self.arguments(arguments, frame)?;
        self.invoke(template, Frame { rule: frame.rule, ..Frame::at(frame.focus) }, &arguments, out)
    }

    pub(super) fn apply(
        &self,
        focus: Focus<'a>,
        mode: usize,
        arguments: &[Argument<'a>],
        out: &mut Builder<'a>,
    ) -> Result<()> {
        self.apply_among(0..usize::MAX, focus, mode, arguments, out)
    }

    fn apply_among(
        &self,
        precedences: Range<usize>,
        focus: Focus<'a>,
        mode: usize,
        arguments: &[Argument<'a>],
        out: &mut Builder<'a>,
    ) -> Result<()> {
        match (self.find_rule(focus.node, mode, precedences)?, focus.node.kind()) {
            (Some(rule), _) => {
                self.invoke(rule.template, Frame { rule: Some((rule, mode)), ..Frame::at(focus) }, arguments, out)
            }
            (None, NodeKind::Root | NodeKind::Element) => self.nested(|| {
                let children = self.evaluator_at(focus.node, &[]).nodes(self.children, focus)?;
                Focus::over(&children).try_for_each(|child| self.apply(child, mode, &[], out))
            }),
            (None, NodeKind::Text | NodeKind::Attribute) => out.text(&focus.node.string_value(), false),
            (None, _) => Ok(()),
        }
    }

    fn find_rule(&self, node: Node<'a>, mode: usize, precedences: Range<usize>) -> Result<Option<&'a Rule>> {
        for rule in self.program.modes[mode].candidates(node).filter(|rule| precedences.contains(&rule.imports.end)) {
            let matches = self.matches_alternative(&rule.pattern, rule.stable, node, &[]);
            if self.at(self.program.templates[rule.template].place, matches)? {
                return Ok(Some(rule));
            }
        }
        Ok(None)
    }

    fn arguments(&self, arguments: &'a [Binding], frame: &mut Frame<'a>) -> Result<Vec<Argument<'a>>> {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push((&argument.name, self.bound_value(argument, frame)?));
        }
        Ok(values)
    }

    fn invoke(
        &self,
        template: usize,
        mut frame: Frame<'a>,
        arguments: &[Argument<'a>],
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let template = &self.program.templates[template];
        let bound = template.parameters.iter().try_for_each(|parameter| {
            let value = match arguments.iter().find(|argument| *argument.0 == parameter.name) {
                Some(argument) => argument.1.clone(),
                None => self.bound_value(parameter, &mut frame)?,
            };
            frame.locals.push(value);
            Ok(())
        });
        bound.and_then(|()| self.body(&template.body, &mut frame, out)).map_err(|error| self.trace(error, template))
    }

    /// A template that calls itself is named once.
    #[cold]
    fn trace(&self, error: Error, template: &Template) -> Error {
        let module = &self.program.modules[template.place.module];
        let location = module.location.as_ref().map_or(String::new(), |location| format!("{location}, "));
        let start = format!("{} ({location}line ", template.label);
        if error.templates().len() == MAX_TRACE || error.templates().last().is_some_and(|last| last.starts_with(&start))
        {
            return error;
        }
        error.through(format!("{start}{})", Position::of(&module.text, template.place.offset).line))
    }
}
