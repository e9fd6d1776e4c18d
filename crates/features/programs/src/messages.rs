//! Message sets: numbered texts that log messages refer to.

use std::sync::Arc;

use backshift_definitions::{Diagnostic, Diagnostics, Entries, Name, ScalarOrMap, Spanned, Text};
use backshift_exec::{Level, Message};
use backshift_peoplecode::message_pieces;
use schemars::JsonSchema;
use serde::Deserialize;

/// Numbered texts for log messages.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageSetDef {
    /// The set's number or name.
    pub message_set: Spanned<Name>,
    /// What it is for, in words. It changes nothing.
    #[serde(default, rename = "description")]
    _description: String,
    /// By number: a text with `%1`, `%2` and so on, or a map with `text` and `severity`.
    messages: Entries<ScalarOrMap<Text, MessageText>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MessageText {
    text: Text,
    /// How the line is marked in the log. It does not change the run's status.
    severity: Option<Level>,
}

fn parts(entry: &ScalarOrMap<Text, MessageText>) -> (&Text, Level) {
    match entry {
        ScalarOrMap::Scalar(text) => (text, Level::Info),
        ScalarOrMap::Map(MessageText { text, severity }) => (text, severity.unwrap_or(Level::Info)),
    }
}

impl MessageSetDef {
    pub(crate) fn check(&self, diagnostics: &mut Diagnostics) {
        self.messages.0.iter().for_each(|(_, entry)| _ = diagnostics.take(parts(entry).0.check_whole()));
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = ((Name, Name), (Arc<str>, Level))> {
        self.messages.0.iter().map(|(number, entry)| {
            let (text, level) = parts(entry);
            ((self.message_set.value.clone(), number.value.clone()), (text.value.trim_end_matches('\n').into(), level))
        })
    }

    /// The text with its parameters in place, followed by ` (set,number)`.
    pub(crate) fn message(&self, number: &Spanned<Name>, parameters: &[Message]) -> Result<Message, Diagnostic> {
        let set = &self.message_set;
        let (_, entry) = self
            .messages
            .get(number)
            .ok_or_else(|| Diagnostic::error(&number.span, format!("the set `{set}` has no message {number}")))?;
        let (text, level) = parts(entry);
        let mut message = Message::new(level);
        for (piece, index) in message_pieces(text.value.trim_end_matches('\n')) {
            match index {
                Some(index) => message.append(parameters.get(index).ok_or_else(|| {
                    Diagnostic::error(
                        &number.span,
                        format!("message {number} has a `{piece}`, but `params` gives {}", parameters.len()),
                    )
                    .with_help(r#"give `params` a list with an item for each: `params: ["%Bind(A)", text]`"#.to_owned())
                })?),
                None => message.push_text(piece),
            }
        }
        message.push_text(&format!(" ({set},{number})"));
        Ok(message)
    }
}
