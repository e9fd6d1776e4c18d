//! Top-level elements: first their names, so that any may refer to any other, and then their contents.

use hashbrown::HashMap;

use super::element::{Child, Element, split_leading};
use super::load::Declaration;
use super::{Compiler, Winner, not_in_version};
use crate::error::{Error, Result, quoted};
use crate::xml::{Name, NodeId};
use crate::xpath::number;
use crate::xslt::library::find_element;
use crate::xslt::pattern::Alternative;
use crate::xslt::program::{Global, Key, Program, Template};
use crate::xslt::rules::{Mode, Rule};

fn is_template(element: Element) -> bool {
    element.xsl_name() == Some("template") || is_whole_stylesheet(element)
}

fn is_whole_stylesheet(element: Element) -> bool {
    element.document().parent(element.id) == Some(NodeId::ROOT)
}

/// Declarations come weakest first, so the newcomer wins unless it ties.
fn compete<'m>(winners: &mut HashMap<Name, Winner<'m>>, name: Name, newcomer: Winner<'m>) -> Result<()> {
    match winners.insert(name.clone(), newcomer) {
        Some(old) if old.precedence == newcomer.precedence => {
            Err(newcomer.element.error(format!("`{name}` is declared twice"), "rename or remove one of the two"))
        }
        _ => Ok(()),
    }
}

impl<'m> Compiler<'m> {
    pub(super) fn stylesheet(mut self, declarations: &[Declaration]) -> (Program, Vec<Error>) {
        self.program.modes.push(Mode::default());
        for (index, module) in self.modules.iter().enumerate() {
            self.check_root(self.element(index, module.document.document_element().unwrap_or(NodeId::ROOT)));
        }
        let mut templates = 0;
        for declaration in declarations {
            let element = self.element(declaration.module, declaration.id);
            let declared = self.declare(Winner { index: templates, precedence: declaration.imports.end, element });
            self.report(declared);
            templates += usize::from(is_template(element));
        }
        for declaration in declarations {
            let defined = self.define(self.element(declaration.module, declaration.id), declaration);
            self.report(defined);
        }
        let mut globals: Vec<_> = self.globals.values().copied().collect();
        globals.sort_by_key(|global| global.index);
        for Winner { element, .. } in globals {
            let is_parameter = element.xsl_name() == Some("param");
            let global = self.binding(element).map(|binding| Global { binding, is_parameter });
            self.program.globals.extend(global);
        }
        self.program.modes.iter_mut().for_each(Mode::index);
        self.space_rules.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let space_rules = self.space_rules.into_iter().map(|(_, _, test, strips)| (test, strips)).collect();
        (Program { space_rules, output: self.output.into(), ..self.program }, self.errors)
    }

    fn check_root(&mut self, root: Element) {
        if root.is_stylesheet() {
            self.check(root);
            for text in root.children().iter().filter(|child| matches!(child, Child::Text(..))) {
                self.misplaced(text, root, "move it into a template");
            }
        }
    }

    fn declare(&mut self, declared: Winner<'m>) -> Result<()> {
        let element = declared.element;
        self.check(element);
        match element.xsl_name() {
            Some("template") => {
                element.name_in("name")?.map_or(Ok(()), |name| compete(&mut self.templates, name, declared))
            }
            Some("variable" | "param") => {
                let name = element.required_name()?;
                let index = self.globals.get(&name).map_or(self.globals.len(), |known| known.index);
                compete(&mut self.globals, name, Winner { index, ..declared })
            }
            Some("attribute-set") => {
                let next = self.attribute_sets.len();
                self.attribute_sets.entry(element.required_name()?).or_insert(next);
                self.program.attribute_sets.resize_with(self.attribute_sets.len(), Vec::new);
                Ok(())
            }
            Some("key") => {
                let name = element.required_name()?;
                if self.program.keys.iter().all(|key| key.name != name) {
                    self.program.keys.push(Key { name, definitions: Vec::new() });
                }
                Ok(())
            }
            Some("namespace-alias") => self.alias(element),
            Some("decimal-format") => self.decimal_format(element),
            _ => Ok(()),
        }
    }

    fn define(&mut self, element: Element<'m>, declaration: &Declaration) -> Result<()> {
        match element.xsl_name() {
            _ if is_template(element) => self.template(element, declaration)?,
            Some("attribute-set") => self.attribute_set(element)?,
            Some("key") => self.key(element)?,
            Some("output") => self.output(element)?,
            Some("strip-space" | "preserve-space") => self.space(element, declaration.imports.end)?,
            Some("import" | "include" | "variable" | "param" | "namespace-alias" | "decimal-format") => {}
            Some(unknown) if find_element(unknown).is_none() => self.object(element, not_in_version(element)),
            None if !element.namespace().is_empty() => {}
            _ => self.object(
                element,
                element.error(format!("<{}> is outside any template", element.tag()), "move it into one"),
            ),
        }
        Ok(())
    }

    fn template(&mut self, element: Element<'m>, declaration: &Declaration) -> Result<()> {
        let is_whole = is_whole_stylesheet(element);
        let children = if is_whole { vec![Child::Element(element)] } else { element.children() };
        let (declared, rest) = split_leading(&children, "param");
        let mut parameters = Vec::new();
        for parameter in declared {
            self.check(parameter);
            parameters.extend(self.local(parameter));
        }
        let body = self.body(rest);
        self.locals.clear();
        let written =
            |name: &str| element.attribute(name).filter(|_| !is_whole).map(|value| format!("{name}=\"{value}\""));
        let label = written("name").or_else(|| written("match")).unwrap_or_else(|| "match=\"/\"".into());
        let label = written("mode").map_or(label.clone(), |mode| format!("{label} {mode}"));
        let template = self.program.templates.len();
        self.program.templates.push(Template { label, place: element.place(), parameters, body });
        if is_whole {
            let pattern = Alternative::root();
            self.program.modes[0].rules.push(Rule {
                pattern,
                stable: true,
                template,
                imports: declaration.imports.clone(),
            });
            return Ok(());
        }
        self.rules(element, template, declaration)
    }

    fn rules(&mut self, element: Element<'m>, template: usize, declaration: &Declaration) -> Result<()> {
        let Some(pattern) = self.pattern(element, "match")? else {
            if element.attribute("mode").is_some() {
                self.warn(element.error("`mode` has no effect without `match`", "remove it, or add `match`"));
            }
            return element.attribute("name").map(drop).ok_or_else(|| element.missing("match"));
        };
        let priority = element.read("priority", |text| match number::parse(text) {
            priority if priority.is_nan() => {
                Err(Error::new(format!("{} is not a number", quoted(text)), "write one, as in 2"))
            }
            // Adding zero turns -0 into 0, with which it must tie.
            priority => Ok(priority + 0.0),
        })?;
        let mode = self.mode(element)?;
        for mut alternative in pattern.alternatives {
            alternative.priority = priority.unwrap_or(alternative.priority);
            let rule =
                Rule { pattern: alternative, stable: pattern.stable, template, imports: declaration.imports.clone() };
            self.program.modes[mode].rules.push(rule);
        }
        Ok(())
    }

    pub(super) fn mode(&mut self, element: Element) -> Result<usize> {
        let Some(name) = element.name_in("mode").or_else(|error| self.tolerate(element, error))? else { return Ok(0) };
        Ok(*self.modes.entry(name).or_insert_with(|| {
            self.program.modes.push(Mode::default());
            self.program.modes.len() - 1
        }))
    }

    /// A later version may allow the value, so there the attribute counts as absent.
    fn tolerate<T>(&mut self, element: Element, error: Error) -> Result<Option<T>> {
        if !element.is_forwards_compatible() {
            return Err(error);
        }
        self.warn(error);
        Ok(None)
    }

    fn attribute_set(&mut self, element: Element<'m>) -> Result<()> {
        let mut body = self.leading_sets(element, element.attribute_node("use-attribute-sets"));
        for child in element.children() {
            match child.named("attribute") {
                Some(_) => body.extend(self.body(&[child])),
                None => self.misplaced(&child, element, "an attribute set holds only xsl:attribute"),
            }
        }
        if let Some(&index) = self.attribute_sets.get(&element.required_name()?) {
            self.program.attribute_sets[index].extend(body);
        }
        Ok(())
    }

    fn key(&mut self, element: Element<'m>) -> Result<()> {
        let (name, value) = (element.required_name()?, self.required_expression(element, "use"));
        let pattern = self.pattern(element, "match")?;
        if let Some((key, pattern)) = self.program.keys.iter_mut().find(|key| key.name == name).zip(pattern) {
            key.definitions.push((pattern, value, element.place()));
        }
        Ok(())
    }
}
