//! Bodies, variables, and the instructions that write nodes.

use super::element::{Child, Element};
use super::expressions::joined;
use super::{Compiler, not_in_version};
use crate::error::Result;
use crate::xml::NodeKind;
use crate::xpath::budget::with_stack;
use crate::xpath::syntax::Expr;
use crate::xslt::library::find_element;
use crate::xslt::program::{
    ALPHABETIC, Binding, Body, Choice, ComputedName, Content, Instruction, Level, NodeName, Numbering, Op,
};

const LEVEL: Choice<Level> = Choice {
    attribute: "level",
    words: &[("single", Level::Single), ("multiple", Level::Multiple), ("any", Level::Any)],
};

impl<'m> Compiler<'m> {
    pub(super) fn body(&mut self, children: &[Child<'m>]) -> Body {
        let (outer_locals, mut body) = (self.locals.len(), Body::new());
        for child in children {
            let op = match child {
                Child::Text(text, _) => Ok(Some(Op::Text { text: Expr::Text(text.as_str().into()), raw: false })),
                Child::Element(element) => with_stack(|| self.instruction(*element)),
            };
            body.extend(self.report(op).flatten().map(|op| Instruction { op, place: child.place() }));
        }
        self.locals.truncate(outer_locals);
        body
    }

    /// The body of an element whose output does not go straight into the literal result element around it.
    fn detached_body(&mut self, element: Element<'m>) -> Body {
        let outer = std::mem::take(&mut self.written_namespaces);
        let body = self.body(&element.children());
        self.written_namespaces = outer;
        body
    }

    fn content(&mut self, element: Element<'m>) -> Content {
        let body = self.detached_body(element);
        if !body.iter().all(|instruction| matches!(instruction.op, Op::Text { raw: false, .. })) {
            return Content::Body(body);
        }
        let text =
            |instruction: Instruction| if let Op::Text { text, .. } = instruction.op { Some(text) } else { None };
        Content::Text(joined(body.into_iter().filter_map(text).collect()))
    }

    pub(super) fn binding(&mut self, element: Element<'m>) -> Option<Binding> {
        let content = match (self.expression(element, "select"), element.children().first()) {
            (Some(select), child) => {
                if let Some(child) = child.filter(|child| !child.is_blank()) {
                    self.misplaced(child, element, "give either `select` or content");
                }
                Content::Select(select)
            }
            (None, None) => Content::Select(Expr::Text("".into())),
            (None, Some(_)) => self.content(element),
        };
        Some(Binding { name: self.report(element.required_name())?, content, place: element.place() })
    }

    /// A binding that is in scope from here on.
    pub(super) fn local(&mut self, element: Element<'m>) -> Option<Binding> {
        let binding = self.binding(element)?;
        if self.locals.contains(&binding.name) && !element.is_forwards_compatible() {
            let message = format!("${} is already declared in this template", binding.name);
            self.report::<()>(Err(element.error(message, "a variable cannot be changed; give this one another name")));
        }
        self.locals.push(binding.name.clone());
        Some(binding)
    }

    fn instruction(&mut self, element: Element<'m>) -> Result<Option<Op>> {
        let Some(name) = element.xsl_name() else { return Ok(Some(self.literal_or_extension(element))) };
        self.check(element);
        Ok(Some(match name {
            "apply-imports" => Op::ApplyImports,
            "apply-templates" => self.apply_templates(element)?,
            "call-template" => self.call_template(element)?,
            "for-each" => self.for_each(element),
            "if" => Op::Choose(vec![self.branch(element)]),
            "choose" => self.choose(element),
            "fallback" => return Ok(None),
            "variable" => return Ok(self.local(element).map(|binding| Op::Variable(binding.content))),
            "text" => Op::Text { text: self.text(element), raw: self.is_raw(element) },
            "value-of" => Op::Text { text: self.required_expression(element, "select"), raw: self.is_raw(element) },
            "copy-of" => Op::CopyOf(self.required_expression(element, "select")),
            "copy" => {
                let sets = self.used_sets(element, element.attribute_node("use-attribute-sets"));
                Op::Copy { sets, body: self.detached_body(element) }
            }
            "element" => {
                let mut body = self.leading_sets(element, element.attribute_node("use-attribute-sets"));
                body.extend(self.detached_body(element));
                Op::Element { body, namespaces: Vec::new(), name: self.node_name(element, NodeKind::Element)? }
            }
            "attribute" => {
                Op::Attribute { value: self.content(element), name: self.node_name(element, NodeKind::Attribute)? }
            }
            "comment" => Op::Comment(self.content(element)),
            "processing-instruction" => {
                let data = self.content(element);
                Op::ProcessingInstruction {
                    target: self.value_template(element, "name").ok_or_else(|| element.missing("name"))?,
                    data,
                }
            }
            "message" => Op::Message {
                text: self.content(element),
                terminate: self.yes_or_no(element, "terminate") == Some(true),
            },
            "number" => Op::Number(Box::new(self.numbering(element)?)),
            _ if find_element(name).is_some() && !element.is_forwards_compatible() => {
                let help = "xsl:param and xsl:sort come first in their element; declarations go outside templates";
                return Err(element.error(format!("<{}> cannot stand here", element.tag()), help));
            }
            _ if element.is_forwards_compatible() => self.fallback(element, not_in_version(element)),
            _ => return Err(not_in_version(element)),
        }))
    }

    fn is_raw(&mut self, element: Element) -> bool {
        self.yes_or_no(element, "disable-output-escaping") == Some(true)
    }

    fn text(&mut self, element: Element) -> Expr {
        let mut text = String::new();
        for child in element.children() {
            match &child {
                Child::Text(part, _) => text.push_str(part),
                Child::Element(_) => self.misplaced(&child, element, "close xsl:text before it"),
            }
        }
        Expr::Text(text.into())
    }

    fn node_name(&mut self, element: Element<'m>, kind: NodeKind) -> Result<NodeName> {
        let name = self.value_template(element, "name").ok_or_else(|| element.missing("name"))?;
        let (namespace, prefixes) = (self.value_template(element, "namespace"), element.prefixes());
        let (name, namespace) = match (&name, &namespace) {
            (Expr::Text(name), None) => (name, None),
            (Expr::Text(name), Some(Expr::Text(namespace))) => (name, Some(&**namespace)),
            _ => return Ok(NodeName::Computed(Box::new(ComputedName { name, namespace, prefixes }))),
        };
        prefixes
            .node_name(name, namespace, kind)
            .map(NodeName::Fixed)
            .map_err(|error| element.locate(element.id, error))
    }

    /// A value template for one of a few words. A fixed word is checked now.
    pub(super) fn word_template(&mut self, element: Element<'m>, choice: &Choice<bool>) -> Option<Expr> {
        let template = self.value_template(element, choice.attribute)?;
        if element.attribute(choice.attribute).is_some_and(|word| !word.contains('{')) {
            self.choice(element, choice)?;
        }
        Some(template)
    }

    fn numbering(&mut self, element: Element<'m>) -> Result<Numbering> {
        if element.attribute("lang").is_some_and(|language| !language.starts_with("en")) {
            self.warn(element.error("`lang` does not choose an alphabet here", "put its first letter in `format`"));
        }
        Ok(Numbering {
            value: self.expression(element, "value"),
            level: self.choice(element, &LEVEL).unwrap_or(Level::Single),
            format: self.value_template(element, "format"),
            letter_value: self.word_template(element, &ALPHABETIC),
            grouping: self
                .value_template(element, "grouping-separator")
                .zip(self.value_template(element, "grouping-size")),
            count: self.pattern(element, "count")?,
            from: self.pattern(element, "from")?,
        })
    }
}
