//! From a stylesheet's text to a program. A mistake is noted and compiling goes on, to find the others.

mod declarations;
mod element;
mod expressions;
mod flow;
mod instructions;
mod literal;
mod load;
mod settings;

use hashbrown::HashMap;

use self::element::{Child, Element};
use self::load::Loader;
pub(super) use self::load::unreadable;
use super::library::find_element;
use super::module::Module;
use super::output::Settings;
use super::program::{Choice, Program};
use super::{Resolver, XSL};
use crate::error::{Error, Result};
use crate::xml::{Name, NodeId, chars};
use crate::xpath::syntax::Test;

const MAX_REPORTED: usize = 100;

pub(super) fn compile(text: &str, resolver: Resolver) -> Result<Program, Vec<Error>> {
    let main = Module::parse(None, text).map_err(|error| vec![error])?;
    let Loader { modules, declarations, mut errors, .. } = Loader::load(main, resolver);
    // With a file missing, every use of what it declares would be reported too.
    if !errors.is_empty() {
        errors.truncate(MAX_REPORTED);
        return Err(errors);
    }
    let (program, mut errors) = Compiler { modules: &modules, ..Compiler::default() }.stylesheet(&declarations);
    errors.sort_by_key(|error| (error.module().map(String::from), error.position().map(|position| position.offset)));
    if errors.is_empty() { Ok(Program { modules, ..program }) } else { Err(errors) }
}

#[derive(Default)]
struct Compiler<'m> {
    modules: &'m [Module],
    program: Program,
    errors: Vec<Error>,
    output: Settings,
    templates: HashMap<Name, Winner<'m>>,
    globals: HashMap<Name, Winner<'m>>,
    attribute_sets: HashMap<Name, usize>,
    modes: HashMap<Name, usize>,
    /// The prefix and namespace that stand in the result for a namespace of the stylesheet.
    aliases: HashMap<&'m str, (&'m str, &'m str)>,
    /// With the precedence and priority of each.
    space_rules: Vec<(usize, f64, Test, bool)>,
    /// The variables in scope, by slot.
    locals: Vec<Name>,
    /// The namespaces that the literal result element around the present instruction has written already.
    written_namespaces: Vec<(String, String)>,
}

/// The strongest declaration of a name.
#[derive(Clone, Copy)]
struct Winner<'m> {
    index: usize,
    precedence: usize,
    element: Element<'m>,
}

fn note(list: &mut Vec<Error>, error: Error) {
    if list.len() < MAX_REPORTED && !list.contains(&error) {
        list.push(error);
    }
}

impl<'m> Compiler<'m> {
    fn report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| note(&mut self.errors, error)).ok()
    }

    fn warn(&mut self, warning: Error) {
        note(&mut self.program.warnings, warning);
    }

    /// An error, unless the stylesheet is for a later version, which may allow it.
    fn object(&mut self, element: Element, error: Error) {
        note(if element.is_forwards_compatible() { &mut self.program.warnings } else { &mut self.errors }, error);
    }

    fn misplaced(&mut self, child: &Child, parent: Element, help: &str) {
        let what = match child {
            Child::Element(element) => format!("<{}>", element.tag()),
            Child::Text(..) => "text".into(),
        };
        let error = Error::new(format!("{what} cannot stand here in <{}>", parent.tag()), help);
        note(&mut self.errors, parent.module.locate(error, child.place().offset));
    }

    /// Checks an XSLT element against the grammar.
    fn check(&mut self, element: Element) {
        let Some(&(_, _, has_content, attributes)) = element.xsl_name().and_then(find_element) else { return };
        for required in chars::words(attributes).filter_map(|name| name.strip_suffix('!')) {
            if element.attribute(required).is_none() {
                note(&mut self.errors, element.missing(required));
            }
        }
        self.check_attributes(element, "", &attributes.replace('!', ""));
        if !has_content && let Some(child) = element.children().iter().find(|child| !child.is_blank()) {
            let error = Error::new(format!("<{}> cannot have content", element.tag()), "remove the content");
            self.object(element, element.module.locate(error, child.place().offset));
        }
    }

    /// Checks the attributes that are in `namespace`, and the lists of prefixes among them.
    fn check_attributes(&mut self, element: Element, namespace: &str, allowed: &str) {
        let document = element.document();
        for (node, name) in document.attributes(element.id).filter_map(|node| Some((node, document.name(node)?))) {
            let is_known = name.namespace() == namespace && chars::words(allowed).any(|known| known == name.local());
            if is_known && name.local().ends_with("-prefixes") {
                let listed = chars::words(document.value(node)).try_for_each(|p| element.listed_namespace(p).map(drop));
                _ = listed.map_err(|error| self.object(element, element.locate(node, error)));
            } else if !is_known && [namespace, XSL].contains(&name.namespace()) {
                let help = if allowed.is_empty() { "remove it".into() } else { format!("it takes: {allowed}") };
                let error = Error::new(format!("<{}> has no attribute `{name}` in XSLT 1.0", element.tag()), help);
                // Other processors let one pass on a literal result element.
                match element.xsl_name() {
                    Some(_) => self.object(element, element.locate(node, error)),
                    None => self.warn(element.locate(node, error)),
                }
            }
        }
    }

    fn choice<T: Copy>(&mut self, element: Element, choice: &Choice<T>) -> Option<T> {
        element.read(choice.attribute, |word| choice.read(word)).map_err(|error| self.object(element, error)).ok()?
    }

    fn yes_or_no(&mut self, element: Element, attribute: &'static str) -> Option<bool> {
        self.choice(element, &Choice { attribute, words: &[("yes", true), ("no", false)] })
    }

    fn element(&self, module_index: usize, id: NodeId) -> Element<'m> {
        Element { module: &self.modules[module_index], module_index, id }
    }
}

fn not_in_version(element: Element) -> Error {
    element.error(format!("<{}> is not part of XSLT 1.0", element.tag()), "check its spelling, or rewrite it for 1.0")
}
