//! Reading the parameters that a run is given.

use std::collections::BTreeMap;

use backshift_value::Value;

use crate::{Cause, Diagnostic, Diagnostics, Field, did_you_mean};

/// Values as text, by field.
pub type Texts = BTreeMap<String, Option<String>>;

/// What a program or a job can be given.
#[derive(Debug, Clone, Copy)]
pub struct Params<'a> {
    pub owner: &'a str,
    /// One with no default is required.
    pub declared: &'a [Field],
    /// Fields that may be set too.
    pub state: &'a [Field],
}

impl<'a> Params<'a> {
    fn settable(self) -> impl Iterator<Item = &'a Field> {
        self.declared.iter().chain(self.state).filter(|field| !field.name.is("PROCESS_INSTANCE"))
    }

    /// A parameter may also be a field of the state, and must then fit both.
    pub fn fields(self, name: &str) -> impl Iterator<Item = &'a Field> {
        self.settable().filter(move |field| field.name.is(name))
    }

    pub fn find(self, name: &str) -> Result<&'a Field, Diagnostic> {
        self.fields(name).next().ok_or_else(|| {
            let names: Vec<_> = self.settable().map(|field| &*field.name).collect();
            let help = did_you_mean(name, &names)
                .or_else(|| (!names.is_empty()).then(|| format!("it takes: {}", names.join(", "))));
            Diagnostic::unplaced(format!("`{}` has no parameter `{name}`", self.owner))
                .with_help(help)
                .caused_by(Cause::entry(name))
        })
    }

    pub fn is_sensitive(self, name: &str) -> bool {
        self.fields(name).any(|field| field.sensitive)
    }

    /// The required ones that are not given.
    pub fn missing(self, is_given: impl Fn(&str) -> bool) -> impl Iterator<Item = &'a Field> {
        self.declared.iter().filter(move |param| param.default.is_none() && !is_given(&param.name))
    }

    pub fn read_one(self, name: &str, text: &str) -> Result<(&'a Field, Value), Diagnostic> {
        let (first, fields) = (self.find(name)?, Vec::from_iter(self.fields(name)));
        let is_required =
            self.declared.iter().any(|param| param.name == first.name && (param.required || param.default.is_none()));
        let read = |_, field: &&Field| read(field, text, self.is_sensitive(name), is_required);
        let value = fields.iter().rev().try_fold(Value::Null, read);
        let wrong = |problem| {
            Diagnostic::unplaced(format!("the parameter `{}`: {problem}", first.name)).caused_by(Cause::entry(name))
        };
        Ok((first, value.map_err(wrong)?))
    }

    /// Reads each value by its field's type. Gives the values as a run stores them, and the names of the sensitive ones.
    pub fn read(self, given: &[(String, String)]) -> Result<(Texts, Vec<String>), Diagnostics> {
        let (mut values, mut sensitive, mut wrong) = (Texts::new(), Vec::new(), Diagnostics::default());
        for (name, text) in given {
            let Some((field, value)) = wrong.take(self.read_one(name, text)) else { continue };
            match values.insert(field.name.key(), (!value.is_null()).then(|| value.to_string())) {
                None => sensitive.extend(self.is_sensitive(name).then(|| field.name.key())),
                Some(_) => {
                    let twice = Diagnostic::unplaced(format!("the parameter `{}` is given twice", field.name));
                    wrong.push(twice.caused_by(Cause::entry(name)));
                }
            }
        }
        for param in self.missing(|wanted| given.iter().any(|(name, _)| crate::Name::from(wanted).is(name))) {
            let help = format!("add `--param {}=VALUE`; its type is {}", param.name, param.field_type);
            let missing = Diagnostic::unplaced(format!("`{}` needs the parameter `{}`", self.owner, param.name));
            wrong.push(missing.with_help(help).caused_by(Cause::missing(param)));
        }
        if wrong.is_empty() { Ok((values, sensitive)) } else { Err(wrong) }
    }

    /// Whether a run that was started with other definitions has all that these need.
    pub fn accepts_saved(self, saved: &[(String, String)]) -> Result<(), Diagnostics> {
        let kept = saved.iter().filter(|(name, _)| self.find(name).is_ok());
        self.read(&kept.cloned().collect::<Vec<_>>()).map(drop)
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
