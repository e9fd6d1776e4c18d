//! Text with the values of fields in it.

use backshift_definitions::{Diagnostic, Diagnostics, Text};
use backshift_sql::meta::{Binding, Place, Scope, Slot, System};
use backshift_value::Value;

use crate::Level;

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    Field(Binding),
}

#[derive(Debug, Clone)]
pub struct Message {
    pub level: Level,
    parts: Vec<Part>,
}

impl Message {
    pub fn new(level: Level) -> Self {
        Self { level, parts: Vec::new() }
    }

    /// Reads `%Bind(FIELD)` and the run's values, such as `%ProcessInstance`. Any other `%` is text.
    pub fn parse(text: &Text, scope: &Scope, place: &Place, diagnostics: &mut Diagnostics) -> Self {
        let mut message = Self::new(Level::Info);
        let whole = text.value.trim_end_matches('\n');
        let mut rest = whole;
        while let Some((before, after)) = rest.split_once('%') {
            message.push_text(before);
            let (name, tail) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
            let call = tail.strip_prefix('(').and_then(|tail| tail.split_once(')'));
            let span = |tail: &str| text.span_of(whole.len() - after.len() - 1..whole.len() - tail.len());
            rest = tail;
            match (call, System::named(name), place.part(name)) {
                (Some((arguments, tail)), ..) if name.eq_ignore_ascii_case("Bind") => {
                    // Its options are about quoting, which a message never does.
                    match scope.resolve(arguments.split(',').next().unwrap_or_default()) {
                        Ok(binding) => message.parts.push(Part::Field(binding)),
                        Err(_) if scope.open => {}
                        Err((problem, help)) => {
                            _ = diagnostics.push(Diagnostic::error(&span(tail), problem).with_help(help))
                        }
                    }
                    rest = tail;
                }
                (Some((_, tail)), ..) if name.eq_ignore_ascii_case("Env") => {
                    diagnostics.error(&span(tail), "`%Env` is for secrets, which are never logged");
                }
                (None, ..) if name.eq_ignore_ascii_case("Bind") && tail.starts_with('(') => {
                    diagnostics.error(&span(tail), "the `(` of `%Bind` is never closed");
                }
                (_, Some(system), _) => message.parts.push(Part::Field(system.binding())),
                (_, _, Some(part)) => message.push_text(part),
                _ => message.push_text(&format!("%{name}")),
            }
        }
        message.push_text(rest);
        message
    }

    pub fn push_text(&mut self, text: &str) {
        self.parts.push(Part::Text(text.to_owned()));
    }

    pub fn append(&mut self, other: &Self) {
        self.parts.extend(other.parts.iter().cloned());
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.parts.iter().filter_map(|part| if let Part::Field(binding) = part { Some(binding.slot) } else { None })
    }

    /// Takes one value for each of [`Message::slots`].
    pub(crate) fn render<'v>(&self, mut values: impl Iterator<Item = &'v Value>) -> String {
        let texts = self.parts.iter().map(|part| {
            match (part, matches!(part, Part::Field(_)).then(|| values.next()).flatten()) {
                (Part::Text(text), _) => text.clone(),
                (Part::Field(binding), _) if binding.field.sensitive => "***".into(),
                (Part::Field(_), value) => value.map(Value::to_string).unwrap_or_default(),
            }
        });
        texts.collect()
    }
}
