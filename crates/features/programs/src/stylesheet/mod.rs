//! The stylesheet of an `xslt` action, with the places of its mistakes in the project's files.

mod files;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use backshift_definitions::{Diagnostic, Diagnostics, Folder, Severity, Span, Text};
use backshift_documents::xslt::{self, Parameter, Resource};
use backshift_documents::{Error as XsltError, ErrorKind};
use backshift_exec::ports::{self, Application};
use backshift_exec::{Error, Kind, Result};
use backshift_value::{Decimal, Value};

use files::Files;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct Stylesheet {
    text: Text,
    files: Files,
    /// Every command loads the whole project, and few of them need any one stylesheet.
    compiled: OnceLock<Result<xslt::Stylesheet, Vec<XsltError>>>,
}

impl Stylesheet {
    /// Missing if a file that it names is.
    pub fn load(text: Text, folder: &Folder, diagnostics: &mut Diagnostics) -> Option<Self> {
        let files = Files::gather(&text, folder).map_err(|missing| diagnostics.append(missing)).ok()?;
        Some(Self { text, files, compiled: OnceLock::new() })
    }

    pub fn check(&self, diagnostics: &mut Diagnostics) {
        diagnostics.append(match self.compiled() {
            Ok(compiled) => self.diagnostics(compiled.warnings(), Severity::Warning),
            Err(mistakes) => mistakes,
        });
    }

    fn compiled(&self) -> Result<&xslt::Stylesheet, Diagnostics> {
        let compile = || xslt::Stylesheet::compile(&self.text.value, &|href, base| self.resource(href, base));
        self.compiled.get_or_init(compile).as_ref().map_err(|errors| self.diagnostics(errors, Severity::Error))
    }

    fn resource(&self, href: &str, base: Option<&str>) -> Result<Resource, String> {
        let from = base.and_then(|path| self.files.get(path)).unwrap_or(&self.text.span.source);
        let source = self.files.find(href, from)?;
        // The text has been decoded already, whatever its declaration says.
        Ok(Resource { location: source.path.clone(), bytes: [BYTE_ORDER_MARK, &source.text].concat().into() })
    }

    fn diagnostics(&self, errors: &[XsltError], severity: Severity) -> Diagnostics {
        let mut found = Diagnostics::default();
        for error in errors {
            let placed = Diagnostic::error(&self.span_of(error), error.message()).with_help(error.help().to_owned());
            found.push(Diagnostic { severity, ..placed });
        }
        found
    }

    fn span_of(&self, error: &XsltError) -> Span {
        let Some(at) = error.position().map(|position| position.offset) else { return self.text.span.clone() };
        match error.module().and_then(|path| self.files.get(path)) {
            Some(module) => Span::new(module, at..at + 1),
            None => self.text.span_of(at..at + 1),
        }
    }

    fn failure(&self, error: &XsltError) -> Error {
        if error.kind() == ErrorKind::Interrupted {
            return Error::new(Kind::Interrupted, "interrupted");
        }
        // A trace counts lines from the stylesheet's start, which in a definition is not the file's.
        let is_inline = self.text.span.range.start > 0;
        let templates = error.templates().iter().map(|template| {
            format!(
                "\nin {}",
                template.rsplit_once(" (line ").filter(|_| is_inline).map_or(&**template, |(name, _)| name)
            )
        });
        Error::new(Kind::Action, error.message().to_owned() + &templates.collect::<String>())
            .with_hint(error.help())
            .at(&self.span_of(error))
    }
}

impl ports::Stylesheet for Stylesheet {
    fn apply(&self, Application { input, fields, stop, log }: Application) -> Result<xslt::Output> {
        let (compiled, log) = (self.compiled()?, RefCell::new(log));
        let parameters = compiled.parameters().filter_map(|name| Some((name, parameter(fields.get(&name.into())?)?)));
        let options = xslt::Options {
            parameters: &parameters.collect::<Vec<_>>(),
            documents: &|href, base| self.resource(href, base),
            message: &|text| log.borrow_mut()(text),
            interrupted: &|| stop.load(Ordering::Relaxed),
            ..xslt::Options::default()
        };
        compiled.transform(input, &options).map_err(|error| self.failure(&error))
    }
}

/// XPath's numbers are floats, so only text keeps the digits of a decimal or of a long integer.
fn parameter(value: &Value) -> Option<Parameter> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => Parameter::Boolean(*flag),
        Value::Int(whole) if Decimal::from(*whole).whole_digits() <= 15 => Parameter::Number(*whole as f64),
        other => Parameter::String(other.to_string()),
    })
}
