//! The parameters of a run.

use std::collections::BTreeMap;

use backshift_definitions::{Diagnostic, Diagnostics, Field, did_you_mean};
use backshift_value::Value;

use crate::Program;

/// Values as text, by field.
type Texts = BTreeMap<String, Option<String>>;

impl Program {
    fn settable(&self) -> impl Iterator<Item = &Field> {
        self.params.iter().chain(self.default_fields()).filter(|field| !field.name.is("PROCESS_INSTANCE"))
    }

    /// Whether a run that was started with other definitions has all that these need.
    pub fn accepts_saved_params(&self, saved: &[(String, String)]) -> Result<(), Diagnostics> {
        let kept = saved.iter().filter(|(name, _)| self.settable().any(|field| field.name.is(name)));
        self.read_params(&kept.cloned().collect::<Vec<_>>()).map(drop)
    }

    /// Reads each value by its field's type. Gives the values as a run stores them, and the names of the sensitive ones.
    pub fn read_params(&self, given: &[(String, String)]) -> Result<(Texts, Vec<String>), Diagnostics> {
        let (mut values, mut sensitive, mut wrong) = (BTreeMap::new(), Vec::new(), Diagnostics::default());
        for (name, text) in given {
            // A parameter may also be a field of the state, and must then fit both.
            let fields: Vec<_> = self.settable().filter(|field| field.name.is(name)).collect();
            let Some(first) = fields.first() else {
                let names: Vec<_> = self.settable().map(|field| &*field.name).collect();
                let help = did_you_mean(name, &names)
                    .or_else(|| (!names.is_empty()).then(|| format!("it takes: {}", names.join(", "))));
                wrong.push(Diagnostic::unplaced(format!("`{}` has no parameter `{name}`", self.name)).with_help(help));
                continue;
            };
            let is_secret = fields.iter().any(|field| field.sensitive);
            let is_required =
                self.params.iter().any(|param| param.name == first.name && (param.required || param.default.is_none()));
            let value = fields.iter().rev().try_fold(Value::Null, |_, field| read(field, text, is_secret, is_required));
            match value.map(|value| values.insert(first.name.key(), (!value.is_null()).then(|| value.to_string()))) {
                Ok(None) => sensitive.extend(is_secret.then(|| first.name.key())),
                Ok(Some(_)) => {
                    _ = wrong.push(Diagnostic::unplaced(format!("the parameter `{}` is given twice", first.name)))
                }
                Err(problem) => {
                    _ = wrong.push(Diagnostic::unplaced(format!("the parameter `{}`: {problem}", first.name)))
                }
            }
        }
        for param in self
            .params
            .iter()
            .filter(|param| param.default.is_none() && !given.iter().any(|(name, _)| param.name.is(name)))
        {
            let help = format!("add `--param {}=VALUE`; its type is {}", param.name, param.field_type);
            wrong.push(
                Diagnostic::unplaced(format!("`{}` needs the parameter `{}`", self.name, param.name)).with_help(help),
            );
        }
        if wrong.is_empty() { Ok((values, sensitive)) } else { Err(wrong) }
    }
}

fn read(field: &Field, text: &str, is_secret: bool, is_required: bool) -> Result<Value, String> {
    let value = field.field_type.parse(text);
    let value = value.map_err(|error| {
        if is_secret { format!("the value does not fit {}", field.field_type) } else { error.to_string() }
    })?;
    if value.is_null() && is_required {
        return Err("it is required, and cannot be empty".into());
    }
    if !field.values.is_empty() && !value.is_null() && !field.values.contains(&value) {
        let allowed: Vec<_> = field.values.iter().map(Value::to_string).collect();
        return Err(format!("{} is not one of: {}", field.show(&value), allowed.join(", ")));
    }
    Ok(value)
}
