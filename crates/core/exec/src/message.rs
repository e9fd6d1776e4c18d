//! Text with the values of fields in it.

use backshift_definitions::{Diagnostic, Diagnostics, Name, Spanned, Text};
use backshift_sql::meta::{Binding, Place, Scope, Slot, System};
use backshift_value::Value;

use crate::Level;
use crate::handlers::{Token, tokens};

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
        for token in tokens(text, diagnostics) {
            match token {
                Token::Text(text) => message.push_text(&text),
                Token::Word(word) => message.push_text(place.part(&word[1..]).map_or(word.as_str(), |part| part)),
                // Its options are about quoting, which a message never does.
                Token::Field(name, _) => {
                    message.parts.extend(bind_field(scope, &name, diagnostics).map(Part::Field));
                }
                Token::Env(name) => _ = diagnostics.error(&name.span, "`%Env` is for secrets, which are never logged"),
            }
        }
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

/// The field, or the run's own value if the name has a `%`. An open scope may lack it.
pub fn bind_field(scope: &Scope, name: &Spanned<Name>, diagnostics: &mut Diagnostics) -> Option<Binding> {
    let own = name.strip_prefix('%').and_then(System::named).map(System::binding);
    match own.map_or_else(|| scope.resolve(name), Ok) {
        Err(_) if scope.open => None,
        found => {
            diagnostics.take(found.map_err(|(problem, help)| Diagnostic::error(&name.span, problem).with_help(help)))
        }
    }
}
