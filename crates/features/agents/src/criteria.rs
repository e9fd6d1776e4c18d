//! An agent's criteria: their defaults, their sets, and what a trigger may override.

use std::collections::BTreeMap;
use std::time::Duration;

use backshift_db::Row;
use backshift_definitions::{Cause, Diagnostic, Diagnostics, Field, Name, Params, did_you_mean};
use backshift_value::{FieldType, Value};
use serde::{Deserialize, Serialize};

/// The size of a page, as a field of `get_jobs` and as an override.
pub const BUFFER: &str = "BUFFER";
pub const MAX_BUFFER: u32 = 1_000_000;

/// Values as text, by field.
pub type Texts = BTreeMap<String, Option<String>>;

pub struct Set {
    /// Its cycles' run control. Empty for the agent's own defaults.
    pub name: Name,
    pub(crate) values: Texts,
    pub(crate) buffer: u32,
    pub every: Option<Duration>,
}

pub struct Criteria {
    agent: Name,
    pub(crate) fields: Vec<Field>,
    pub(crate) plain: Set,
    named: Vec<Set>,
    pub may_be_overridden: bool,
    /// With none required, since a set may give it.
    optional: Vec<Field>,
    buffer: [Field; 1],
}

/// What one cycle works with, from its start to its end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixed {
    pub values: Texts,
    pub buffer: u32,
}

impl Criteria {
    pub(crate) fn new(agent: Name, fields: Vec<Field>, plain: Set, may_be_overridden: bool) -> Self {
        let (optional, buffer) = (fields.clone(), [Field::new(BUFFER, FieldType::Integer)]);
        Self { agent, fields, plain, named: Vec::new(), may_be_overridden, optional, buffer }
    }

    pub(crate) fn add(&mut self, set: Set) {
        for field in self.optional.iter_mut().filter(|field| set.values.contains_key(&field.name.key())) {
            field.required |= field.default.is_none();
            field.default.get_or_insert(Value::Null);
        }
        self.named.push(set);
    }

    pub(crate) fn declared(&self) -> Params<'_> {
        Params { owner: &self.agent, declared: &self.fields, state: &[] }
    }

    /// What a trigger can give.
    pub fn signature(&self) -> Params<'_> {
        Params { owner: &self.agent, declared: &self.optional, state: &self.buffer }
    }

    /// The agent's own defaults come first.
    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        [&self.plain].into_iter().chain(&self.named)
    }

    /// The criteria that only a trigger can give it.
    pub(crate) fn lacking<'c>(&'c self, set: &'c Set) -> impl Iterator<Item = &'c Field> {
        self.declared().missing(|name| set.values.contains_key(&name.to_uppercase()))
    }

    pub fn set(&self, name: &str) -> Result<&Set, Diagnostic> {
        self.sets().find(|set| set.name.is(name)).ok_or_else(|| {
            let names: Vec<_> = self.named.iter().map(|set| &*set.name).collect();
            let all = (!names.is_empty()).then(|| format!("it has: {}", names.join(", ")));
            let unknown = Diagnostic::unplaced(format!("`{}` has no set of criteria `{name}`", self.agent));
            unknown.with_help(did_you_mean(name, &names).or(all)).caused_by(Cause::Unknown("set"))
        })
    }

    /// An agent with no sets takes any run control, as a program does.
    pub fn set_of_run_control(&self, run_control: &str) -> Result<&Set, Diagnostic> {
        if self.named.is_empty() { Ok(&self.plain) } else { self.set(run_control) }
    }

    /// An empty number or date would be taken for null or zero, and a purge would keep all or nothing. Only a
    /// criterion whose default is null may be left empty.
    pub fn refuse_empty(&self, given: &[(String, String)]) -> Result<(), Diagnostic> {
        let is_empty = |field: &&Field| given.iter().any(|(name, text)| field.name.is(name) && text.trim().is_empty());
        let needs_value = |field: &&Field| !field.field_type.is_text() && field.default != Some(Value::Null);
        self.fields.iter().filter(needs_value).find(is_empty).map_or(Ok(()), |field| {
            let empty = Diagnostic::unplaced(format!("the criterion `{}` is empty", field.name));
            Err(empty
                .with_help(format!("give it a value of the type {}", field.field_type))
                .caused_by(Cause::entry(&field.name)))
        })
    }

    /// The overrides have been read by [`Criteria::signature`].
    pub fn fix(&self, run_control: &str, overrides: &Texts) -> Result<Fixed, Diagnostics> {
        let set = self.set_of_run_control(run_control)?;
        if let Some(field) = self.lacking(set).find(|field| !overrides.contains_key(&field.name.key())) {
            let lacking = Diagnostic::unplaced(format!("`{}` needs the criterion `{}`", self.agent, field.name));
            let help = format!("add `--param {}=VALUE`, or choose a set that has it", field.name);
            return Err(lacking.with_help(help).caused_by(Cause::missing(field)).into());
        }
        let with = |overrides: &Texts| {
            let value = |field: &Field| {
                let (key, default) = (field.name.key(), field.default.as_ref().filter(|value| !value.is_null()));
                let given = overrides.get(&key).or(set.values.get(&key)).cloned();
                (key, given.unwrap_or_else(|| default.map(ToString::to_string)))
            };
            Ok::<_, Diagnostic>(Fixed {
                values: self.fields.iter().map(value).collect(),
                buffer: buffer(set, overrides)?,
            })
        };
        let fixed = with(overrides)?;
        if !self.may_be_overridden && (fixed != with(&Texts::new())?) {
            let refusal = Diagnostic::unplaced(format!("the criteria of `{}` cannot be overridden", self.agent));
            let help = "it has `overrides: false`, or servers take its tasks with the defaults";
            return Err(refusal.with_help(help.to_owned()).caused_by(Cause::Argument("params")).into());
        }
        Ok(fixed)
    }

    /// Without the values that must not be shown.
    pub(crate) fn public(&self, values: &Texts) -> Texts {
        let shown = values.iter().filter(|(name, _)| !self.declared().is_sensitive(name));
        shown.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

fn buffer(set: &Set, overrides: &Texts) -> Result<u32, Diagnostic> {
    let Some(Some(text)) = overrides.get(BUFFER) else { return Ok(set.buffer) };
    let size = text.parse().ok().filter(|size| (1..=MAX_BUFFER).contains(size));
    let wrong = || Diagnostic::unplaced(format!("the parameter `{BUFFER}` must be from 1 to {MAX_BUFFER}"));
    size.ok_or_else(|| wrong().caused_by(Cause::entry(BUFFER)))
}

/// A value for each field. One that newer definitions have added has its default.
pub(crate) fn state(fields: &[Field], values: &Texts) -> Row {
    let value = |field: &Field| match values.get(&field.name.key()) {
        // One that does not fit stays text, and is reported where it is used.
        Some(Some(text)) => field.field_type.parse(text).unwrap_or_else(|_| text.as_str().into()),
        Some(None) => Value::Null,
        None => field.initial(),
    };
    fields.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(pairs: &[(&str, &str)]) -> Texts {
        pairs.iter().map(|(name, value)| ((*name).to_owned(), Some((*value).to_owned()))).collect()
    }

    fn criteria(may_be_overridden: bool) -> Criteria {
        let days = Field { default: Some(30.into()), ..Field::new("DAYS", FieldType::Integer) };
        let set = |name: &str, values, buffer| Set { name: name.into(), values: texts(values), buffer, every: None };
        let fields = vec![days, Field::new("REGION", FieldType::Text)];
        let mut criteria = Criteria::new("A".into(), fields, set("", &[], 10), may_be_overridden);
        criteria.add(set("EU", &[("REGION", "eu")], 20));
        criteria
    }

    #[test]
    fn an_override_wins_over_the_set_and_the_set_over_the_default() {
        let fix = |set, overrides| criteria(true).fix(set, &texts(overrides)).ok();
        assert_eq!(fix("eu", &[]), Some(Fixed { values: texts(&[("DAYS", "30"), ("REGION", "eu")]), buffer: 20 }));
        let given = [("DAYS", "1"), ("REGION", "us"), ("BUFFER", "2")];
        assert_eq!(fix("EU", &given), Some(Fixed { values: texts(&given[..2]), buffer: 2 }));
        assert_eq!([fix("", &[]), fix("ASIA", &[]), fix("EU", &[("BUFFER", "0")])], [None, None, None]);
    }

    #[test]
    fn fixed_criteria_may_be_repeated_but_not_changed() {
        let fix = |overrides| criteria(false).fix("EU", &texts(overrides)).is_ok();
        assert_eq!([fix(&[("DAYS", "30")]), fix(&[("DAYS", "29")]), fix(&[("BUFFER", "1")])], [true, false, false]);
    }
}
