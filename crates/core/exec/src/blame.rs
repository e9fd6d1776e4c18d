//! Making an error say where it happened and with which values, less the secret ones.

use backshift_sql::meta::Source;
use backshift_sql::script::has_phrase;
use backshift_value::Value;

use crate::code::Statement;
use crate::compile::Compiled;
use crate::{Cx, Error};

impl Cx<'_> {
    #[cold]
    pub(crate) fn blame(&self, error: Error, statement: &Statement) -> Error {
        if error.step.is_some() { error } else { self.whereabouts().describe(blame(error, statement)) }
    }

    /// For an error in the engine's own words about the statement that has just run.
    #[cold]
    pub(crate) fn blame_with_values(&self, mut error: Error, compiled: &Compiled) -> Error {
        error.values = shown_values(compiled, &self.bound);
        self.blame(self.without_values_if_secret(error, compiled), &compiled.statement)
    }

    /// Where a statement has secrets within reach, any value that an error quotes may be one.
    pub(crate) fn without_values_if_secret(&self, mut error: Error, compiled: &Compiled) -> Error {
        let mut records = compiled
            .statement
            .scope
            .dictionary
            .records
            .values()
            .filter(|record| record.fields.iter().any(|field| field.sensitive));
        if compiled.expanded.parameters.iter().any(is_secret)
            || records.any(|record| has_phrase(&compiled.sql, self.db.dialect(), &[&record.table.name]))
        {
            error.message = without_values(&error.message);
        }
        error
    }

    /// The database's own words, less the secrets in them.
    #[cold]
    pub(crate) fn refusal(&self, error: backshift_db::Error, compiled: &Compiled, bound: &[Value]) -> Error {
        let mut error = Error::from(error);
        error.values = shown_values(compiled, bound);
        let sources = compiled.expanded.parameters.iter().zip(bound);
        let bound_secrets = sources.filter(|(source, _)| is_secret(source)).map(|(_, value)| value);
        self.hide_secrets(self.without_values_if_secret(error, compiled), bound_secrets)
    }

    /// The database quotes values in its messages, and whole rows in their details.
    pub(crate) fn hide_secrets<'v>(&'v self, mut error: Error, more: impl Iterator<Item = &'v Value>) -> Error {
        let sensitive = self.code.slots.iter().enumerate().filter(|(_, slot)| slot.field.sensitive);
        let secrets = sensitive.map(|(slot, _)| self.state.get(slot)).chain(more).map(Value::to_string);
        let secrets: Vec<_> = secrets.filter(|secret| !secret.trim().is_empty()).collect();
        for secret in &secrets {
            // A long value is shown by its start, and a number without its last zeros.
            let start: String = secret.chars().take(200).collect();
            let short = if secret.contains('.') { secret.trim_end_matches('0').trim_end_matches('.') } else { secret };
            for spelling in [secret, &start, short].into_iter().filter(|spelling| !spelling.is_empty()) {
                error.message = mask(&error.message, spelling);
            }
        }
        if !secrets.is_empty() {
            let first_line = error.message.find('\n').unwrap_or(error.message.len());
            error.message.truncate(first_line);
        }
        error
    }
}

/// The first line of a message, less the value that it is about.
fn without_values(message: &str) -> String {
    // The engine's own words put the value first, after at most a field's name.
    if let Some(end) = [" does not fit ", " is not a"]
        .iter()
        .find_map(|words| message.rfind(words))
        .filter(|_| !message.contains("\" is not a"))
    {
        let name = message[..end].split_once(": ").map(|(name, _)| name).filter(|name| !name.contains('\''));
        return format!("{}***{}", name.map(|name| format!("{name}: ")).unwrap_or_default(), &message[end..]);
    }
    let line = message.lines().next().unwrap_or_default();
    // PostgreSQL puts names in double quotes too, but not after these.
    let opening = [": \"", "value \""]
        .iter()
        .find_map(|words| Some(line.find(words)? + words.len() - 1))
        .or(line.starts_with('"').then_some(0));
    opening.map_or_else(|| line.to_owned(), |at| format!("{}***", &line[..at]))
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

fn is_secret(source: &Source) -> bool {
    match source {
        Source::Field(binding) | Source::Frozen(binding, _) => binding.field.sensitive,
        Source::Env(_) => true,
        Source::Now(_) | Source::Uuid => false,
    }
}

pub(crate) fn shown_values(compiled: &Compiled, bound: &[Value]) -> Vec<String> {
    let shown = compiled.expanded.parameters.iter().zip(bound).filter_map(|(source, value)| match source {
        Source::Field(binding) | Source::Frozen(binding, _) => {
            Some(format!("{} = {}", binding.field.name, binding.field.show(value)))
        }
        Source::Now(_) | Source::Env(_) | Source::Uuid => None,
    });
    shown.collect()
}
