//! The declarations that hold no instructions: output, white space, decimal formats and aliases.

use super::Compiler;
use super::element::Element;
use crate::error::{Error, Result, quoted};
use crate::xml::charset::Charset;
use crate::xml::name::split;
use crate::xml::{NodeKind, chars};
use crate::xpath::syntax::Test;
use crate::xslt::Method;
use crate::xslt::format::decimal::DecimalFormat;
use crate::xslt::pattern::default_priority;
use crate::xslt::program::Choice;

const METHOD: Choice<Method> =
    Choice { attribute: "method", words: &[("xml", Method::Xml), ("html", Method::Html), ("text", Method::Text)] };

impl<'m> Compiler<'m> {
    pub(super) fn output(&mut self, element: Element) -> Result<()> {
        self.output.method = self.choice(element, &METHOD).or(self.output.method);
        self.output.indent = self.yes_or_no(element, "indent").or(self.output.indent);
        self.output.standalone = self.yes_or_no(element, "standalone").or(self.output.standalone);
        self.output.omit_declaration =
            self.yes_or_no(element, "omit-xml-declaration").unwrap_or(self.output.omit_declaration);
        if matches!(self.output.method, None | Some(Method::Xml)) && element.attribute("version") == Some("1.1") {
            self.warn(element.error("XML 1.1 is asked for, but 1.0 is written", "remove `version`"));
        }
        let output = &mut self.output;
        for (attribute, setting) in [
            ("encoding", &mut output.encoding),
            ("media-type", &mut output.media_type),
            ("doctype-public", &mut output.style.doctype_public),
            ("doctype-system", &mut output.style.doctype_system),
        ] {
            *setting = element.attribute(attribute).map(String::from).or(setting.take());
        }
        output.style.charset = element.read("encoding", Charset::named)?.unwrap_or(output.style.charset);
        let prefixes = element.prefixes();
        let expand = |name| prefixes.node_name(name, None, NodeKind::Element);
        let names = element.read("cdata-section-elements", |names| chars::words(names).map(expand).collect())?;
        output.style.cdata_elements.extend::<Vec<_>>(names.unwrap_or_default());
        Ok(())
    }

    pub(super) fn space(&mut self, element: Element, precedence: usize) -> Result<()> {
        let test = |word: &str| match split(word) {
            _ if word == "*" => Ok(Test::Any),
            (prefix, "*") if !prefix.is_empty() => Ok(Test::Namespace(element.listed_namespace(prefix)?.into())),
            _ => element.expand(word).map(Test::Name),
        };
        let tests: Option<Vec<_>> = element.read("elements", |words| chars::words(words).map(test).collect())?;
        let strips = element.xsl_name() == Some("strip-space");
        self.space_rules
            .extend(tests.into_iter().flatten().map(|test| (precedence, default_priority(&test), test, strips)));
        Ok(())
    }

    pub(super) fn alias(&mut self, element: Element<'m>) -> Result<()> {
        let binding = |attribute| {
            let read = |prefix: &'m str| {
                Ok((prefix.strip_prefix("#default").unwrap_or(prefix), element.listed_namespace(prefix)?))
            };
            element.read(attribute, read)?.ok_or_else(|| element.missing(attribute))
        };
        self.aliases.insert(binding("stylesheet-prefix")?.1, binding("result-prefix")?);
        Ok(())
    }

    pub(super) fn decimal_format(&mut self, element: Element) -> Result<()> {
        let (name, mut format) = (element.name_in("name")?, DecimalFormat::default());
        for (attribute, symbol) in [
            ("decimal-separator", &mut format.point),
            ("grouping-separator", &mut format.grouping),
            ("minus-sign", &mut format.minus),
            ("percent", &mut format.percent),
            ("per-mille", &mut format.per_mille),
            ("zero-digit", &mut format.zero),
            ("digit", &mut format.digit),
            ("pattern-separator", &mut format.separator),
        ] {
            let not_one = |text| Error::new(format!("{} is not one character", quoted(text)), "give exactly one");
            *symbol = element.read(attribute, |text| text.parse().map_err(|_| not_one(text)))?.unwrap_or(*symbol);
        }
        format.infinity = element.attribute("infinity").map_or(format.infinity, String::from);
        format.not_a_number = element.attribute("NaN").map_or(format.not_a_number, String::from);
        if self.program.decimal_formats.iter().any(|known| known.0 == name && known.1 != format) {
            return Err(element.error("this decimal format is declared twice, differently", "name one of the two anew"));
        }
        self.program.decimal_formats.push((name, format));
        Ok(())
    }
}
