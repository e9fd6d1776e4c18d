//! Making an error say where it happened and with which values, less the secret ones.

use backshift_definitions::Span;
use backshift_peoplecode::Val;
use backshift_sql::meta::{Place, Source};
use backshift_value::Value;

use crate::code::Statement;
use crate::compile::Compiled;
use crate::{Cx, Error};

impl Cx<'_> {
    /// Whether a value that an error quotes could be a secret. Views, triggers and cascades let any statement reach
    /// any table, so one sensitive field anywhere is enough.
    pub fn has_secrets(&self) -> bool {
        self.code.has_secrets
    }

    /// Every error that may quote data goes through here before it is shown, stored or given to a handler.
    pub fn without_values_if_secret(&self, error: Error) -> Error {
        if self.has_secrets() { error.without_values() } else { error }
    }

    #[cold]
    pub(crate) fn blame(&self, error: Error, statement: &Statement) -> Error {
        let error = self.without_values_if_secret(error);
        if error.step.is_some() { error } else { self.whereabouts().describe(blame(error, statement)) }
    }

    /// For an error in the engine's own words about the statement that has just run.
    #[cold]
    pub(crate) fn blame_with_values(&self, mut error: Error, compiled: &Compiled) -> Error {
        error.values = self.shown_values(compiled, &self.bound);
        self.blame(error, &compiled.statement)
    }

    /// The database's error for a statement, with the values that were bound to it.
    #[cold]
    pub(crate) fn refusal(&self, error: backshift_db::Error, compiled: &Compiled, bound: &[Value]) -> Error {
        let mut error = self.without_values_if_secret(error.into());
        error.values = self.shown_values(compiled, bound);
        error
    }

    pub(crate) fn shown_values(&self, compiled: &Compiled, bound: &[Value]) -> Vec<String> {
        let shown = compiled.expanded.parameters.iter().zip(bound).filter_map(|(source, value)| match source {
            Source::Field(binding) | Source::Frozen(binding, _) if self.code.masks_fields => {
                Some(format!("{} = ***", binding.field.name))
            }
            Source::Field(binding) | Source::Frozen(binding, _) => {
                Some(format!("{} = {}", binding.field.name, binding.field.show(value)))
            }
            // Nothing tells where a script got its value.
            Source::Argument(marker, _) if self.has_secrets() => Some(format!(":{} = ***", marker + 1)),
            Source::Argument(marker, _) => Some(format!(":{} = {}", marker + 1, value.quoted())),
            Source::Now(_) | Source::Env(_) | Source::Uuid => None,
        });
        shown.collect()
    }

    /// For the error of a handler or a stylesheet, which may have made its words out of the state's values.
    #[cold]
    pub(crate) fn blame_step(&self, error: Error, place: &Place, span: &Span) -> Error {
        let mut error = self.without_values_if_secret(error);
        if !error.is_withheld() {
            error.message = self.mask_secrets(&error.message);
        }
        error.step = Some(place.to_string());
        self.whereabouts().describe(error.at(span))
    }

    /// The text with stars for the present values of the sensitive fields.
    pub fn mask_secrets(&self, text: &str) -> String {
        let sensitive = self.code.slots.iter().enumerate().filter(|(_, slot)| slot.field.sensitive);
        let secrets = sensitive.flat_map(|(slot, info)| {
            let value = self.state.get(slot);
            let in_script = Val::from_field(value, &info.field).text().map(|text| text.to_string());
            [in_script.ok().filter(|_| !value.is_null()).unwrap_or_default(), value.to_string()]
        });
        let mut text = text.to_owned();
        for secret in secrets.filter(|secret| !secret.trim().is_empty()) {
            // A long value is shown by its start, and a number without its last zeros.
            let start: String = secret.chars().take(200).collect();
            let short = if secret.contains('.') { secret.trim_end_matches('0').trim_end_matches('.') } else { &secret };
            for spelling in [&secret, &start, short].into_iter().filter(|spelling| !spelling.is_empty()) {
                text = mask(&text, spelling);
            }
        }
        text
    }
}

/// Masks a secret wherever it is not just a part of a longer word, where stars would give a short one away.
fn mask(message: &str, secret: &str) -> String {
    const TELLS_ITSELF_APART: usize = 4;
    let (mut masked, mut copied) = (String::new(), 0);
    for (at, _) in message.match_indices(secret) {
        let end = at + secret.len();
        let is_inside_word =
            message[..at].ends_with(char::is_alphabetic) || message[end..].starts_with(char::is_alphabetic);
        if !is_inside_word || secret.len() >= TELLS_ITSELF_APART {
            masked += &message[std::mem::replace(&mut copied, end)..at];
            masked += "***";
        }
    }
    masked + &message[copied..]
}

pub(crate) fn blame(mut error: Error, statement: &Statement) -> Error {
    error.step = Some(statement.place.to_string());
    error.statement = Some(statement.template.source().to_owned());
    error.at(&statement.template.span())
}

pub(crate) fn is_secret(source: &Source) -> bool {
    match source {
        Source::Field(binding) | Source::Frozen(binding, _) => binding.field.sensitive,
        Source::Env(_) => true,
        Source::Now(_) | Source::Uuid | Source::Argument(..) => false,
    }
}
