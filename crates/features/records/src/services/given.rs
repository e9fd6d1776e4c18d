//! Matching a caller's values to a record's fields.

use backshift_definitions::{Cause, Name};
use backshift_exec::handlers::{RecordCall, Service};
use backshift_value::Value;

use super::shape::Shape;
use super::{Refusal, Result};

/// For each field, the value that it is given.
pub(super) type Given = Vec<Option<Value>>;

impl Shape {
    /// The field of each name.
    pub fn places<'n>(&self, names: impl Iterator<Item = &'n Name>, service: Service) -> Result<Vec<usize>> {
        let mut places = Vec::new();
        for name in names {
            let place = self.place(name)?;
            let only_finds = self.keys.contains(&place) || (service == Service::Delete && self.lock == Some(place));
            let (problem, hint) = if places.contains(&place) {
                ("is given twice", "keep one")
            } else if matches!(service, Service::Get | Service::Delete) && !only_finds {
                ("is not part of the key", "to find rows by other fields, list them")
            } else if self.columns[place].generated && (service == Service::Create || !only_finds) {
                ("is computed by the database", "leave it out")
            } else if service == Service::Change && self.is_stamped(place) {
                ("is an audit column, which saves keep up", "leave it out")
            } else {
                places.push(place);
                continue;
            };
            return Err(Refusal::wrong(format!("`{name}` {problem}"), hint.to_owned()).caused_by(Cause::entry(name)));
        }
        Ok(places)
    }

    pub fn given<'v>(&self, places: &[usize], values: impl Iterator<Item = &'v Value>) -> Result<Given> {
        let mut given = vec![None; self.fields.len()];
        for (place, value) in places.iter().zip(values) {
            given[*place] = Some(self.read(*place, value.clone())?);
        }
        Ok(given)
    }

    pub fn given_by(&self, call: &RecordCall) -> Result<Given> {
        let service = call.service;
        let places = self.places(call.values.iter().map(|(name, _)| name), service)?;
        let mut given = self.given(&places, call.values.iter().map(|(_, value)| value))?;
        for (place, value) in call.at_hand.iter().filter_map(|(name, value)| Some((self.find(name)?, value))) {
            let finds = self.keys.contains(&place) || self.lock == Some(place);
            let is_saved = call.takes_all && !self.is_stamped(place) && !self.columns[place].generated;
            let is_taken = match service {
                // What the handler has not set leaves the field to its default.
                Service::Create => is_saved && self.lock != Some(place) && !value.is_null(),
                Service::Change => finds || is_saved,
                _ => finds,
            };
            if is_taken && given[place].is_none() {
                given[place] = Some(self.read(place, value.clone())?);
            }
        }
        Ok(given)
    }

    /// In the order of the key's fields.
    pub fn key_of(&self, given: &Given) -> Result<Vec<Value>> {
        let value = |key: &usize| {
            given[*key].clone().ok_or_else(|| {
                let message =
                    format!("`{}` is found by its key, and `{}` is not given", self.name, self.fields[*key].name);
                Refusal::wrong(message, "give it a value".to_owned()).caused_by(Cause::missing(&self.fields[*key]))
            })
        };
        self.keys.iter().map(value).collect()
    }
}
