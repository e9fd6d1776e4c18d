//! The functions that XSLT adds to XPath. The compiler has checked how many arguments each call has.

use super::{Run, find_key};
use crate::error::{Error, Result, quoted};
use crate::xpath::eval::Host;
use crate::xpath::node::Node;
use crate::xpath::syntax::FUNCTIONS;
use crate::xpath::value::{Text, Value};
use crate::xslt::XSL;
use crate::xslt::format::decimal::DecimalFormat;
use crate::xslt::library::{Library, Role, find_element, find_function};
use crate::xslt::module::Prefixes;
use crate::xslt::program::{Call, Program};

pub(in crate::xslt) fn find_decimal_format<'p>(
    program: &'p Program,
    prefixes: &Prefixes,
    name: &str,
) -> Result<&'p DecimalFormat> {
    let wanted = prefixes.expand(name)?;
    let found = program.decimal_formats.iter().find(|known| known.0.as_ref().is_some_and(|name| name.is(wanted)));
    let unknown = || {
        Error::new(format!("there is no decimal format named {}", quoted(name)), "declare it with xsl:decimal-format")
    };
    found.map(|known| &known.1).ok_or_else(unknown)
}

impl<'a> Host<'a> for Run<'a> {
    fn global(&self, index: usize) -> Result<Value<'a>> {
        self.global_value(index)
    }

    fn call(&self, call: usize, arguments: &[Value<'a>], node: Node<'a>) -> Result<Value<'a>> {
        let Call { function, prefixes, module } = &self.program.calls[call];
        let first = || arguments[0].string();
        let borrowed = |text| Value::Text(Text::Borrowed(text));
        Ok(match function {
            Library::Document => Value::Nodes(self.document(&arguments[0], arguments.get(1), *module)?),
            Library::Key => Value::Nodes(self.key(find_key(self.program, prefixes, &first())?, &arguments[1], node)?),
            Library::FormatNumber => self.string(self.format_number(arguments, prefixes)?)?,
            Library::GenerateId => {
                self.string(arguments[0].clone().into_nodes()?.first().map_or_else(String::new, identifier))?
            }
            Library::UnparsedEntityUri => borrowed(node.document.unparsed_entity(&first()).unwrap_or("")),
            Library::SystemProperty => match prefixes.expand(&first())? {
                ("version", XSL) => Value::Number(1.0),
                ("vendor", XSL) => borrowed("backshift"),
                _ => Value::EMPTY,
            },
            Library::ElementAvailable => {
                let name = first();
                let in_xslt = prefixes.namespace_of(&name, crate::xml::NodeKind::Element)? == XSL;
                let grammar = find_element(prefixes.expand(&name)?.0);
                Value::Boolean(in_xslt && grammar.is_some_and(|grammar| grammar.1 == Role::Instruction))
            }
            Library::FunctionAvailable => {
                let name = first();
                let (local, namespace) = prefixes.expand(&name)?;
                Value::Boolean(
                    FUNCTIONS.iter().any(|known| known.0 == name) || find_function(local, namespace).is_some(),
                )
            }
            Library::Exslt(function) => self.exslt(*function, arguments)?,
        })
    }
}

impl<'a> Run<'a> {
    pub(super) fn string(&self, text: String) -> Result<Value<'a>> {
        Text::new(text, self.budget).map(Value::Text)
    }

    fn format_number(&self, arguments: &[Value], prefixes: &Prefixes) -> Result<String> {
        let (number, pattern) = (arguments[0].number(), arguments[1].string());
        match (arguments.get(2), self.program.decimal_formats.iter().find(|known| known.0.is_none())) {
            (Some(name), _) => find_decimal_format(self.program, prefixes, &name.string())?.format(number, &pattern),
            (None, Some((_, unnamed))) => unnamed.format(number, &pattern),
            (None, None) => DecimalFormat::default().format(number, &pattern),
        }
    }
}

/// The same for the same input, on every run.
fn identifier(node: &Node) -> String {
    let (mut id, mut digits, (serial, rank, namespace)) =
        (String::with_capacity(16), itoa::Buffer::new(), node.order());
    for (label, number) in [("id", rank), ("d", serial), ("n", namespace)] {
        if number > 0 || id.is_empty() {
            id.extend([label, digits.format(number)]);
        }
    }
    id
}
