//! Carrying out instructions.

use super::builder::Builder;
use super::{Frame, Run};
use crate::error::{Error, ErrorKind, Result, input};
use crate::xml::{Name, NodeKind, chars};
use crate::xpath::budget::with_stack;
use crate::xpath::eval::Focus;
use crate::xpath::syntax::Expr;
use crate::xpath::value::{Text, Value};
use crate::xslt::MAX_RUN_DEPTH;
use crate::xslt::program::{Binding, Body, Branch, Content, NodeName, Op, Selection};

impl<'a> Run<'a> {
    /// Everything that can recur without end passes through here.
    #[inline]
    pub(super) fn nested<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.get();
        if depth == MAX_RUN_DEPTH {
            let message = format!("templates and instructions nest more than {MAX_RUN_DEPTH} deep");
            return Err(Error::limit(message, "look for a template or an attribute set that uses itself without end"));
        }
        self.budget.work(1)?;
        self.depth.set(depth + 1);
        let result = with_stack(work);
        self.depth.set(depth);
        result
    }

    pub(super) fn body(&self, body: &'a Body, frame: &mut Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        let outer_locals = frame.locals.len();
        self.nested(|| body.iter().try_for_each(|next| self.at(next.place, self.execute(&next.op, frame, out))))?;
        frame.locals.truncate(outer_locals);
        Ok(())
    }

    /// Each arm is a call, which keeps this frame small in deep recursions.
    fn execute(&self, op: &'a Op, frame: &mut Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        match op {
            Op::Text { text, raw } => self.text(text, frame).and_then(|text| out.text(&text, *raw)),
            Op::Element { name, namespaces, body } => self.element(name, namespaces, body, frame, out),
            Op::Attribute { name, value } => self.attribute(name, value, frame, out),
            Op::UseAttributeSets(sets) => self.attribute_sets(sets, frame.focus, out),
            Op::Comment(text) => self.content_text(text, frame).and_then(|text| out.comment(&text)),
            Op::ProcessingInstruction { target, data } => self.instruction(target, data, frame, out),
            Op::Copy { sets, body } => self.copy(sets, body, frame, out),
            Op::CopyOf(select) => self.copy_of(select, frame, out),
            Op::ApplyTemplates { selection, mode, arguments } => {
                self.apply_templates(selection, *mode, arguments, frame, out)
            }
            Op::ApplyImports => self.apply_imports(frame, out),
            Op::CallTemplate { template, arguments } => self.call_template(*template, arguments, frame, out),
            Op::ForEach(selection, body) => self.for_each(selection, body, frame, out),
            Op::Choose(branches) => self.choose(branches, frame, out),
            Op::Variable(content) => self.content(content, frame).map(|value| frame.locals.push(value)),
            Op::Message { text, terminate } => self.message(text, *terminate, frame),
            Op::Number(numbering) => self.number(numbering, frame).and_then(|text| out.text(&text, false)),
            Op::Fail(error) => Err(error.clone()),
        }
    }

    pub(super) fn bound_value(&self, binding: &'a Binding, frame: &mut Frame<'a>) -> Result<Value<'a>> {
        self.at(binding.place, self.content(&binding.content, frame))
    }

    fn content(&self, content: &'a Content, frame: &mut Frame<'a>) -> Result<Value<'a>> {
        match content {
            Content::Select(select) => self.evaluator(frame).value(select, frame.focus),
            Content::Text(text) => self.text(text, frame).map(Value::TextFragment),
            Content::Body(body) => {
                let mut fragment = Box::new(Builder::new(self.budget)?);
                self.body(body, frame, &mut fragment)?;
                self.fragment(*fragment)
            }
        }
    }

    fn content_text(&self, content: &'a Content, frame: &mut Frame<'a>) -> Result<Text<'a>> {
        self.content(content, frame)?.into_text(self.budget)
    }

    fn with_name<T>(
        &self,
        name: &'a NodeName,
        kind: NodeKind,
        frame: &Frame<'a>,
        then: impl FnOnce(&Name) -> Result<T>,
    ) -> Result<T> {
        match name {
            NodeName::Fixed(name) => then(name),
            NodeName::Computed(computed) => {
                let namespace = self.optional_text(computed.namespace.as_ref(), frame)?;
                then(&computed.prefixes.node_name(&self.text(&computed.name, frame)?, namespace.as_deref(), kind)?)
            }
        }
    }

    fn element(
        &self,
        name: &'a NodeName,
        namespaces: &[(String, String)],
        body: &'a Body,
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let namespaces = namespaces.iter().map(|(prefix, namespace)| (&**prefix, &**namespace));
        self.with_name(name, NodeKind::Element, frame, |name| out.open(name, namespaces))?;
        self.body(body, frame, out).map(|()| out.close())
    }

    fn attribute(
        &self,
        name: &'a NodeName,
        value: &'a Content,
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let value = self.content_text(value, frame)?;
        self.with_name(name, NodeKind::Attribute, frame, |name| out.attribute(name, &value))
    }

    fn attribute_sets(&self, sets: &[usize], focus: Focus<'a>, out: &mut Builder<'a>) -> Result<()> {
        sets.iter().try_for_each(|&set| self.body(&self.program.attribute_sets[set], &mut Frame::at(focus), out))
    }

    fn instruction(
        &self,
        target: &'a Expr,
        data: &'a Content,
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let target = self.text(target, frame)?;
        chars::check_target(&target)?;
        out.instruction(&Name::new(&target, ""), &self.content_text(data, frame)?)
    }

    fn copy(&self, sets: &[usize], body: &'a Body, frame: &mut Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        out.copy(frame.focus.node)?;
        match frame.focus.node.kind() {
            NodeKind::Root => self.body(body, frame, out),
            NodeKind::Element => {
                self.attribute_sets(sets, frame.focus, out)?;
                self.body(body, frame, out).map(|()| out.close())
            }
            _ => Ok(()),
        }
    }

    fn copy_of(&self, select: &'a Expr, frame: &Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        match self.evaluator(frame).value(select, frame.focus)? {
            Value::Nodes(nodes) => nodes.iter().try_for_each(|&node| out.copy_tree(node)),
            Value::Fragment(fragment) => out.copy_fragment(&fragment),
            other => out.text(&other.string(), false),
        }
    }

    fn for_each(
        &self,
        selection: &'a Selection,
        body: &'a Body,
        frame: &mut Frame<'a>,
        out: &mut Builder<'a>,
    ) -> Result<()> {
        let nodes = self.select(selection, frame)?;
        let outer = (frame.focus, frame.rule.take());
        for focus in Focus::over(&nodes) {
            frame.focus = focus;
            self.body(body, frame, out)?;
        }
        (frame.focus, frame.rule) = outer;
        Ok(())
    }

    fn choose(&self, branches: &'a [Branch], frame: &mut Frame<'a>, out: &mut Builder<'a>) -> Result<()> {
        for Branch { test, place, body } in branches {
            if self
                .at(*place, test.as_ref().map_or(Ok(true), |test| self.evaluator(frame).boolean(test, frame.focus)))?
            {
                return self.body(body, frame, out);
            }
        }
        Ok(())
    }

    fn message(&self, text: &'a Content, terminate: bool, frame: &mut Frame<'a>) -> Result<()> {
        let text = self.content_text(text, frame)?;
        if terminate {
            let message =
                if chars::is_blank(&text) { "the stylesheet stopped the transform".into() } else { input(text.trim()) };
            return Err(Error::of_kind(ErrorKind::Terminated, message, "see this xsl:message for what it checks"));
        }
        (self.options.message)(&text);
        Ok(())
    }
}
