//! Reading a stylesheet's files, and ranking their declarations by import precedence.

use std::ops::Range;

use super::element::Element;
use crate::error::{Error, Result, quoted};
use crate::xml::{NodeId, charset};
use crate::xslt::module::Module;
use crate::xslt::{MAX_MODULES, Resolver, XSL};

/// A top-level element, or the outermost one of a stylesheet that is only a literal result element.
pub(super) struct Declaration {
    pub module: usize,
    pub id: NodeId,
    /// The precedences of what its stylesheet imports. The end is its own.
    pub imports: Range<usize>,
}

pub(super) struct Loader<'r> {
    resolver: Resolver<'r>,
    pub modules: Vec<Module>,
    /// For each module, the one that refers to it.
    referrers: Vec<Option<usize>>,
    /// The weakest first.
    pub declarations: Vec<Declaration>,
    pub errors: Vec<Error>,
    next_precedence: usize,
}

impl<'r> Loader<'r> {
    pub fn load(main: Module, resolver: Resolver<'r>) -> Self {
        let (modules, referrers) = (vec![main], vec![None]);
        let mut loader =
            Self { resolver, modules, referrers, declarations: Vec::new(), errors: Vec::new(), next_precedence: 0 };
        loader.import(0);
        loader
    }

    fn element(&self, module_index: usize, id: NodeId) -> Element<'_> {
        Element { module: &self.modules[module_index], module_index, id }
    }

    fn import(&mut self, module: usize) {
        let (lowest, mut own) = (self.next_precedence, Vec::new());
        self.include(module, &mut own);
        let imports = lowest..self.next_precedence;
        self.next_precedence += 1;
        self.declarations.extend(own.into_iter().map(|(module, id)| Declaration {
            module,
            id,
            imports: imports.clone(),
        }));
    }

    fn include(&mut self, module: usize, own: &mut Vec<(usize, NodeId)>) {
        let document = &self.modules[module].document;
        let root = self.element(module, document.document_element().unwrap_or(NodeId::ROOT));
        if !root.is_stylesheet() {
            if root.setting("version").is_some() {
                return own.push((module, root.id));
            }
            let help = format!("start with <xsl:stylesheet version=\"1.0\" xmlns:xsl=\"{XSL}\">");
            return self.errors.push(root.error(format!("<{}> does not start an XSLT stylesheet", root.tag()), help));
        }
        let mut past_imports = false;
        for id in document.child_elements(root.id).collect::<Vec<_>>() {
            let element = self.element(module, id);
            let (imports, includes) = (element.xsl_name() == Some("import"), element.xsl_name() == Some("include"));
            if imports && past_imports {
                self.errors.push(element.error("an import comes after other declarations", "move it to the top"));
            }
            past_imports |= !imports;
            own.push((module, id));
            match (imports || includes).then(|| self.open(module, id)) {
                Some(Ok(other)) if imports => self.import(other),
                Some(Ok(other)) => self.include(other, own),
                Some(Err(error)) => self.errors.push(error),
                None => {}
            }
        }
    }

    fn open(&mut self, referrer: usize, id: NodeId) -> Result<usize> {
        let element = self.element(referrer, id);
        let resource = element.read("href", |href| {
            if self.modules.len() > MAX_MODULES {
                let message = format!("the stylesheet includes and imports more than {MAX_MODULES} files");
                return Err(Error::limit(message, "refer to each file once"));
            }
            let resource =
                (self.resolver)(href, element.module.location.as_deref()).map_err(|why| unreadable(href, &why))?;
            let mut chain = std::iter::successors(Some(referrer), |&module| self.referrers[module]);
            if chain.any(|module| self.modules[module].location.as_ref() == Some(&resource.location)) {
                return Err(Error::new(
                    format!("{} includes or imports itself", quoted(href)),
                    "remove this reference",
                ));
            }
            Ok(resource)
        })?;
        let resource = resource.ok_or_else(|| element.missing("href"))?;
        let location = Some(resource.location);
        let text = charset::decode(&resource.bytes).map_err(|error| error.in_module(&location))?;
        self.modules.push(Module::parse(location, &text)?);
        self.referrers.push(Some(referrer));
        Ok(self.modules.len() - 1)
    }
}

pub(in crate::xslt) fn unreadable(href: &str, why: &str) -> Error {
    Error::new(
        format!("cannot read {}: {why}", quoted(href)),
        "check the name; it is relative to the file that holds it",
    )
}
