//! Expressions, patterns and attribute value templates, with the names that they may use.

use super::Compiler;
use super::element::Element;
use crate::error::{Error, Result};
use crate::xml::{Name, NodeId};
use crate::xpath::parser::{Declarations, Parser, check_arity, unknown_function};
use crate::xpath::syntax::{Expr, Function, Variable};
use crate::xslt::library::{Library, find_function};
use crate::xslt::pattern::{self, Pattern};
use crate::xslt::program::Call;
use crate::xslt::run::{find_decimal_format, find_key};

struct Scope<'c, 'm> {
    compiler: &'c mut Compiler<'m>,
    element: Element<'m>,
}

impl Declarations for Scope<'_, '_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.element.document().lookup_namespace(self.element.id, prefix)
    }

    fn variable(&mut self, name: &Name) -> Result<Variable> {
        if let Some(slot) = self.compiler.locals.iter().rposition(|local| local == name) {
            return Ok(Variable::Local(slot));
        }
        let help = "declare it earlier in this element or one around it, or at the top of the stylesheet";
        let global = self.compiler.globals.get(name).map(|global| Variable::Global(global.index));
        global.ok_or_else(|| Error::new(format!("there is no variable ${name} here"), help))
    }

    fn extension(&mut self, name: &Name, mut arguments: Vec<Expr>) -> Result<Expr> {
        let Some(signature @ (_, function, _, _, kind)) = find_function(name.local(), name.namespace()) else {
            if name.namespace().is_empty() && !self.element.is_forwards_compatible() {
                return Err(unknown_function(name));
            }
            // function-available() may guard the call.
            let error = self.element.locate(self.element.id, unknown_function(name));
            self.compiler.warn(error.clone());
            return Ok(Expr::Fail(error));
        };
        check_arity(&signature, arguments.len())?;
        let (prefixes, program) = (self.element.prefixes(), &mut self.compiler.program);
        let misnamed = match (function, &arguments[..]) {
            (Library::Key, [Expr::Text(key), _]) => find_key(program, &prefixes, key).err(),
            (Library::FormatNumber, [_, _, Expr::Text(format)]) => {
                find_decimal_format(program, &prefixes, format).err()
            }
            (Library::GenerateId, []) => {
                arguments.push(Expr::context());
                None
            }
            _ => None,
        };
        misnamed.map_or(Ok(()), Err)?;
        program.calls.push(Call { function, prefixes, module: self.element.module_index });
        Ok(Expr::Extension(program.calls.len() - 1, kind, arguments))
    }
}

/// Moves an error's position from the attribute's value to the stylesheet, where references make the value longer.
fn relocate(error: Error, element: Element, attribute: NodeId) -> Error {
    let (module, value) = (element.module, element.document().value(attribute));
    let mut written = &module.text[module.offset(attribute)..];
    for _ in value[..error.position().map_or(0, |position| position.offset)].chars() {
        let length = match written.chars().next() {
            Some('&') => written.find(';').map_or(1, |end| end + 1),
            Some('\r') if written.starts_with("\r\n") => 2,
            other => other.map_or(0, char::len_utf8),
        };
        written = &written[length..];
    }
    module.locate(error, module.text.len() - written.len())
}

/// Joins the strings of `parts`.
pub(super) fn joined(mut parts: Vec<Expr>) -> Expr {
    match parts.len() {
        0 => Expr::Text("".into()),
        1 => parts.remove(0),
        _ => Expr::Call(Function::Concat, parts),
    }
}

fn value_template(parser: &mut Parser, text: &str) -> Result<Expr> {
    let (mut parts, mut plain) = (Vec::new(), String::new());
    while let Some(c) = text[parser.offset..].chars().next() {
        parser.offset += c.len_utf8();
        let doubled = text[parser.offset..].starts_with(c);
        match c {
            '{' | '}' if doubled => {
                parser.offset += 1;
                plain.push(c);
            }
            '{' => {
                parts.extend((!plain.is_empty()).then(|| Expr::Text(std::mem::take(&mut plain).into())));
                parts.push(parser.expression()?);
                parser.expect("}")?;
            }
            '}' => return parser.located(parser.offset - 1, Err(Error::new("`}` closes nothing", "write it as `}}`"))),
            _ => plain.push(c),
        }
    }
    parts.extend((!plain.is_empty()).then(|| Expr::Text(plain.into())));
    Ok(joined(parts))
}

impl<'m> Compiler<'m> {
    fn parse<T>(
        &mut self,
        element: Element<'m>,
        attribute: NodeId,
        rule: impl FnOnce(Parser, &str) -> Result<T>,
    ) -> Result<T> {
        let (text, mut scope) = (element.document().value(attribute), Scope { compiler: self, element });
        rule(Parser::new(text, &mut scope), text).map_err(|error| relocate(error, element, attribute))
    }

    fn or_failure(&mut self, element: Element, parsed: Result<Expr>) -> Expr {
        parsed.inspect_err(|error| self.object(element, error.clone())).unwrap_or_else(Expr::Fail)
    }

    pub(super) fn expression(&mut self, element: Element<'m>, attribute: &str) -> Option<Expr> {
        let parsed = self.parse(element, element.attribute_node(attribute)?, |parser, _| parser.whole_expression());
        Some(self.or_failure(element, parsed))
    }

    /// The grammar's check has reported a missing one.
    pub(super) fn required_expression(&mut self, element: Element<'m>, attribute: &str) -> Expr {
        self.expression(element, attribute).unwrap_or_else(|| Expr::Fail(element.missing(attribute)))
    }

    pub(super) fn value_template_at(&mut self, element: Element<'m>, attribute: NodeId) -> Expr {
        let parsed = self.parse(element, attribute, |mut parser, text| value_template(&mut parser, text));
        self.or_failure(element, parsed)
    }

    pub(super) fn value_template(&mut self, element: Element<'m>, attribute: &str) -> Option<Expr> {
        Some(self.value_template_at(element, element.attribute_node(attribute)?))
    }

    pub(super) fn pattern(&mut self, element: Element<'m>, attribute: &str) -> Result<Option<Pattern>> {
        let Some(attribute) = element.attribute_node(attribute) else { return Ok(None) };
        self.parse(element, attribute, |mut parser, _| pattern::parse(&mut parser)).map(Some)
    }
}
