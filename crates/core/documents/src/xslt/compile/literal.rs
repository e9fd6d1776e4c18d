//! Literal result elements, and the use of attribute sets.

use super::Compiler;
use super::element::Element;
use crate::error::Error;
use crate::xml::{Name, NodeId, chars};
use crate::xslt::XSL;
use crate::xslt::program::{Body, Content, Instruction, NodeName, Op};

const EXTENSIONS: &str = "extension-element-prefixes";
const EXCLUDED: &str = "exclude-result-prefixes";

impl<'m> Compiler<'m> {
    pub(super) fn literal_or_extension(&mut self, element: Element<'m>) -> Op {
        let document = element.document();
        let Some(name) = document.name(element.id).filter(|name| !element.lists(EXTENSIONS, name.namespace())) else {
            let message = format!("the extension element <{}> is not available", element.tag());
            return self.fallback(element, element.error(message, "remove it, or give it an xsl:fallback"));
        };
        self.check_attributes(element, XSL, &format!("version use-attribute-sets {EXTENSIONS} {EXCLUDED}"));
        let mut body = self.leading_sets(element, element.setting("use-attribute-sets"));
        for attribute in document.attributes(element.id) {
            let Some(name) = document.name(attribute).filter(|name| name.namespace() != XSL) else { continue };
            let name = NodeName::Fixed(if name.prefix().is_empty() { name.clone() } else { self.aliased(name) });
            let value = Content::Text(self.value_template_at(element, attribute));
            body.push(Instruction { op: Op::Attribute { name, value }, place: element.place_of(attribute) });
        }
        let (name, mut all) = (self.aliased(name), self.result_namespaces(element));
        all.retain(|(prefix, namespace)| prefix != name.prefix() || namespace == name.namespace());
        let namespaces = all.iter().filter(|binding| !self.written_namespaces.contains(binding)).cloned().collect();
        let outer = std::mem::replace(&mut self.written_namespaces, all);
        body.extend(self.body(&element.children()));
        self.written_namespaces = outer;
        Op::Element { name: NodeName::Fixed(name), namespaces, body }
    }

    fn result_namespaces(&self, element: Element) -> Vec<(String, String)> {
        let mut bindings = element.document().namespaces(element.id);
        bindings.retain(|&(_, uri)| uri != XSL && !element.lists(EXTENSIONS, uri) && !element.lists(EXCLUDED, uri));
        let aliased = bindings.into_iter().map(|binding| self.aliases.get(binding.1).copied().unwrap_or(binding));
        aliased.filter(|binding| !binding.1.is_empty()).map(|(prefix, uri)| (prefix.into(), uri.into())).collect()
    }

    fn aliased(&self, name: &Name) -> Name {
        match self.aliases.get(name.namespace()) {
            Some(("", namespace)) => Name::new(name.local(), namespace),
            Some((prefix, namespace)) => Name::new(&format!("{prefix}:{}", name.local()), namespace),
            None => name.clone(),
        }
    }

    pub(super) fn used_sets(&mut self, element: Element, attribute: Option<NodeId>) -> Vec<usize> {
        let Some(attribute) = attribute else { return Vec::new() };
        let find = |name| {
            let unknown =
                || Error::new(format!("there is no attribute set named `{name}`"), "declare it with xsl:attribute-set");
            self.attribute_sets.get(&element.expand(name)?).copied().ok_or_else(unknown)
        };
        let sets: Result<_, _> = chars::words(element.document().value(attribute)).map(find).collect();
        self.report(sets.map_err(|error| element.locate(attribute, error))).unwrap_or_default()
    }

    /// The start of an element's body: the use of its attribute sets, if it has any.
    pub(super) fn leading_sets(&mut self, element: Element, attribute: Option<NodeId>) -> Body {
        let sets = Some(self.used_sets(element, attribute)).filter(|sets| !sets.is_empty());
        sets.map(|sets| Instruction { op: Op::UseAttributeSets(sets), place: element.place() }).into_iter().collect()
    }
}
