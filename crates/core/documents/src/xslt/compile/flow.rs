//! The instructions that choose, repeat and call.

use super::Compiler;
use super::element::{Child, Element, split_leading};
use crate::error::{Error, Result};
use crate::xpath::syntax::Expr;
use crate::xslt::program::{Binding, Branch, DESCENDING, Instruction, NUMERIC, Op, Selection, Sort, UPPER_FIRST};

impl<'m> Compiler<'m> {
    pub(super) fn apply_templates(&mut self, element: Element<'m>) -> Result<Op> {
        let (sorts, others): (Vec<_>, Vec<_>) =
            element.children().into_iter().partition(|child| child.named("sort").is_some());
        let selection = self.selection(element, sorts.iter().filter_map(|child| child.named("sort")).collect());
        Ok(Op::ApplyTemplates { selection, arguments: self.arguments(element, &others), mode: self.mode(element)? })
    }

    pub(super) fn call_template(&mut self, element: Element<'m>) -> Result<Op> {
        let arguments = self.arguments(element, &element.children());
        let name = element.required_name()?;
        let unknown =
            || element.error(format!("there is no template named `{name}`"), "check its spelling, or include its file");
        Ok(Op::CallTemplate { template: self.templates.get(&name).ok_or_else(unknown)?.index, arguments })
    }

    pub(super) fn for_each(&mut self, element: Element<'m>) -> Op {
        let children = element.children();
        let (sorts, rest) = split_leading(&children, "sort");
        Op::ForEach(self.selection(element, sorts), self.body(rest))
    }

    pub(super) fn choose(&mut self, element: Element<'m>) -> Op {
        const HELP: &str = "xsl:choose holds one or more xsl:when, and then at most one xsl:otherwise";
        let (children, mut branches) = (element.children(), Vec::new());
        if children.is_empty() {
            self.report::<()>(Err(element.error(format!("<{}> is empty", element.tag()), HELP)));
        }
        for (index, child) in children.iter().enumerate() {
            match child.named("when").or(child.named("otherwise").filter(|_| index > 0 && index + 1 == children.len()))
            {
                Some(branch) => {
                    self.check(branch);
                    branches.push(self.branch(branch));
                }
                None => self.misplaced(child, element, HELP),
            }
        }
        Op::Choose(branches)
    }

    pub(super) fn branch(&mut self, element: Element<'m>) -> Branch {
        let test = matches!(element.xsl_name(), Some("if" | "when")).then(|| self.required_expression(element, "test"));
        Branch { test, place: element.place(), body: self.body(&element.children()) }
    }

    /// What stands in for an instruction that is not known: its `xsl:fallback` children, or else a failure.
    pub(super) fn fallback(&mut self, element: Element<'m>, unknown: Error) -> Op {
        let fallbacks: Vec<_> = element.children().iter().filter_map(|child| child.named("fallback")).collect();
        if fallbacks.is_empty() {
            self.warn(unknown.clone());
            return Op::Fail(unknown);
        }
        let run = |fallback: Element<'m>| Instruction {
            op: Op::Choose(vec![self.branch(fallback)]),
            place: fallback.place(),
        };
        Op::Choose(vec![Branch { test: None, place: element.place(), body: fallbacks.into_iter().map(run).collect() }])
    }

    fn selection(&mut self, element: Element<'m>, sorts: Vec<Element<'m>>) -> Selection {
        let nodes = self.expression(element, "select").unwrap_or_else(Expr::children);
        self.report(element.read("select", |_| nodes.check_nodes()));
        Selection { nodes, sorts: sorts.into_iter().map(|sort| self.sort(sort)).collect() }
    }

    fn sort(&mut self, element: Element<'m>) -> Sort {
        self.check(element);
        Sort {
            key: self.expression(element, "select").unwrap_or_else(Expr::context),
            data_type: self.word_template(element, &NUMERIC),
            order: self.word_template(element, &DESCENDING),
            case_order: self.word_template(element, &UPPER_FIRST),
            language: self.value_template(element, "lang"),
            place: element.place(),
        }
    }

    fn arguments(&mut self, parent: Element<'m>, children: &[Child<'m>]) -> Vec<Binding> {
        let mut arguments: Vec<Binding> = Vec::new();
        for child in children {
            let Some(element) = child.named("with-param") else {
                self.misplaced(child, parent, "pass values with xsl:with-param");
                continue;
            };
            self.check(element);
            let Some(argument) = self.binding(element) else { continue };
            if arguments.iter().any(|earlier| earlier.name == argument.name) {
                self.report::<()>(Err(
                    element.error(format!("`{}` is passed twice", argument.name), "remove one of the two")
                ));
            }
            arguments.push(argument);
        }
        arguments
    }
}
