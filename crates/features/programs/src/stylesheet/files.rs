//! The files that a stylesheet names. They are read when the project is loaded, so that they are deployed with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use backshift_definitions::{Diagnostic, Diagnostics, Folder, Source, Span, Spanned, Text, relative_to};
use backshift_documents::xml::{Document, NodeId};

const XSLT: &str = "http://www.w3.org/1999/XSL/Transform";

/// By their paths in the project.
#[derive(Default)]
pub(super) struct Files(BTreeMap<String, Arc<Source>>);

enum Reference {
    Module,
    Data,
}

impl Files {
    pub fn gather(main: &Text, folder: &Folder) -> Result<Self, Diagnostics> {
        let mut missing = Diagnostics::default();
        let (mut files, mut unread, mut modules) = (Self::default(), vec![main.clone()], Vec::new());
        while let Some(module) = unread.pop() {
            for (href, reference) in references(&module.value) {
                let found = path(&href, &module.span.source).and_then(|path| folder.read(&path));
                let found = found.map_err(|problem| Diagnostic::error(&place_of(&href, &module), problem));
                let Some(source) = missing.take(found) else { continue };
                if matches!(reference, Reference::Module) && !modules.contains(&source.path) {
                    modules.push(source.path.clone());
                    unread.push(Text::of(&source));
                }
                files.0.insert(source.path.clone(), source);
            }
        }
        if missing.is_empty() { Ok(files) } else { Err(missing) }
    }

    pub fn get(&self, path: &str) -> Option<&Arc<Source>> {
        self.0.get(path)
    }

    /// What `href` means where it stands in the file `from`.
    pub fn find(&self, href: &str, from: &Arc<Source>) -> Result<&Arc<Source>, String> {
        let path = path(href, from)?;
        self.get(&path).ok_or_else(|| {
            format!(
                "{path} is not deployed with this stylesheet; name it there in full once, as in `document('{href}')`"
            )
        })
    }
}

fn path(href: &str, from: &Arc<Source>) -> Result<String, String> {
    let file = Spanned { value: href.replace("%20", " "), span: Span::new(from, 0..0) };
    relative_to(&file).map_err(|_| {
        format!("`{href}` is not in the project, and a stylesheet reads no URL or other file; copy it into the project")
    })
}

fn place_of(href: &str, module: &Text) -> Span {
    let quoted = ['"', '\''].iter().filter_map(|quote| module.value.find(&format!("{quote}{href}{quote}"))).min();
    quoted.map_or_else(|| module.span.clone(), |at| module.span_of(at + 1..at + 1 + href.len()))
}

/// Text that is not XML names none: compiling it says what is wrong.
fn references(text: &str) -> Vec<(String, Reference)> {
    let may_have_any = ["include", "import", "document"].iter().any(|word| text.contains(word));
    let Some(Ok(document)) = may_have_any.then(|| Document::parse(text)) else { return Vec::new() };
    let found = document.descendants(document.root()).flat_map(|node| references_of(&document, node));
    found.collect()
}

fn references_of(document: &Document, node: NodeId) -> Vec<(String, Reference)> {
    let instruction = document.name(node).filter(|name| name.namespace() == XSLT).map(|name| name.local());
    if let Some("include" | "import") = instruction {
        return Vec::from_iter(document.attribute(node, "href").map(|href| (href.to_owned(), Reference::Module)));
    }
    let values = document.attributes(node).map(|attribute| document.value(attribute));
    let expressions =
        values.filter_map(|value| Some(&value[if instruction.is_some() { 0 } else { value.find('{')? }..]));
    expressions.flat_map(literal_documents).map(|href| (href.to_owned(), Reference::Data)).collect()
}

/// The first arguments of `document()` that are plain strings, but for `''`, which is the stylesheet itself.
fn literal_documents(expression: &str) -> impl Iterator<Item = &str> {
    expression.match_indices("document").filter_map(|(at, name)| {
        let is_own_word = !expression[..at].ends_with(|c: char| c.is_alphanumeric() || "-_.:".contains(c));
        let argument = expression[at + name.len()..].trim_start().strip_prefix('(')?.trim_start();
        let quote = argument.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let (href, after) = argument[1..].split_once(quote)?;
        (is_own_word && !href.is_empty() && after.trim_start().starts_with([')', ','])).then_some(href)
    })
}
