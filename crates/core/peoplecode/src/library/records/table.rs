//! A record's fields and columns, shared by all its objects.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use backshift_definitions::{Field, Name, did_you_mean};
use backshift_value::Value;
use foldhash::HashMap;

use crate::host::Layout;
use crate::{Env, Fault, Result, Val};

pub struct Table {
    /// Its name is empty for a state that is not one record.
    pub layout: Rc<Layout>,
    /// It has a `record`, rather than being just a table of the database.
    pub is_defined: bool,
    state_names: OnceCell<Vec<Name>>,
    fill: OnceCell<String>,
}

#[derive(Default)]
struct Tables(HashMap<Name, Rc<Table>>);

impl Table {
    pub fn new(layout: Rc<Layout>, is_defined: bool) -> Rc<Self> {
        Rc::new(Self { layout, is_defined, state_names: OnceCell::new(), fill: OnceCell::new() })
    }

    /// For `Record.NAME`.
    pub fn named(env: &mut Env, name: &Val) -> Result<Rc<Self>> {
        Self::of(env, &name.definition("Record")?)
    }

    pub fn of(env: &mut Env, name: &Name) -> Result<Rc<Self>> {
        let layout = env.host.layout(name)?;
        let known = &mut env.session.store::<Tables>().0;
        if let Some(table) = known.get(name).filter(|table| Rc::ptr_eq(&table.layout, &layout)) {
            return Ok(table.clone());
        }
        let table = Self::new(layout, env.host.scope().dictionary.records.contains_key(name));
        known.insert(name.clone(), table.clone());
        Ok(table)
    }

    #[inline]
    pub fn places(&self) -> Range<usize> {
        0..self.layout.fields.len()
    }

    #[inline]
    pub fn field(&self, place: usize) -> &Field {
        &self.layout.fields[place]
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<usize> {
        let places = &self.layout.places;
        places.get(name).or_else(|| places.get(&name.to_uppercase())).copied()
    }

    #[inline]
    pub fn place(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let hint = did_you_mean(name, self.layout.fields.iter().map(|field| &field.name));
            Fault::about(&name.into(), format!("is not a field of {}", self.title())).with_hint(hint)
        })
    }

    /// For `Field.NAME`, `RECORD.NAME`, a name as text, or a position from 1.
    pub fn place_of(&self, field: &Val) -> Result<usize> {
        match field {
            Val::Definition(written) if written.kind == self.layout.name => self.place(&written.name),
            Val::Definition(_) | Val::Text(_) => self.place(&field.definition("Field")?),
            _ => super::row::index(field, self.places().len(), "field"),
        }
    }

    /// As a message names it.
    pub fn title(&self) -> String {
        if self.layout.name.is_empty() { "the state".into() } else { format!("`{}`", self.layout.name) }
    }

    /// The name that meta-SQL takes.
    pub fn name(&self) -> Result<&str> {
        if self.layout.name.is_empty() {
            let hint = "name one, as in `GetRecord(Record.NAME)`".to_owned();
            return Err(Fault::new("this program's default state is not one record").with_hint(hint));
        }
        Ok(&self.layout.name)
    }

    pub fn sql(&self) -> Result<String> {
        Ok(format!("%Table({})", self.name()?))
    }

    pub fn column(&self, place: usize, alias: Option<&str>) -> String {
        let column = &self.layout.columns[place];
        alias.map_or_else(|| column.clone(), |alias| format!("{alias}.{column}"))
    }

    pub fn columns(&self, places: impl Iterator<Item = usize>, alias: Option<&str>) -> String {
        places.map(|place| self.column(place, alias)).collect::<Vec<_>>().join(", ")
    }

    pub fn select(&self, verb: &str, alias: Option<&str>) -> Result<String> {
        Ok(format!("{verb} {} FROM {} {}", self.columns(self.places(), alias), self.sql()?, alias.unwrap_or_default()))
    }

    /// The query that a rowset's clause follows.
    pub fn fill(&self) -> Result<&str> {
        if let Some(known) = self.fill.get() {
            return Ok(known);
        }
        let select = self.select("SELECT", Some("FILL"))?;
        Ok(self.fill.get_or_init(|| select))
    }

    pub fn writable(&self) -> impl Iterator<Item = usize> {
        self.places().filter(|place| !self.layout.generated.contains(place))
    }

    /// Never empty, since a statement by key would then be over all rows.
    pub fn keys(&self) -> Result<&[usize]> {
        if self.layout.keys.is_empty() {
            let hint = "give it one, or write the statement with its own WHERE".to_owned();
            return Err(Fault::new(format!("{} has no key to find a row by", self.title())).with_hint(hint));
        }
        Ok(&self.layout.keys)
    }

    pub fn undated_keys(&self) -> Result<Vec<usize>> {
        let is_dating = |place: &usize| ["EFFDT", "EFFSEQ"].iter().any(|name| self.field(*place).name.is(name));
        Ok(self.keys()?.iter().copied().filter(|place| !is_dating(place)).collect())
    }

    /// What a program's scope calls the field.
    pub fn state_name(&self, place: usize) -> &Name {
        let name = |field: &Field| match &*self.layout.name {
            "" => field.name.clone(),
            record => format!("{record}.{}", field.name).as_str().into(),
        };
        &self.state_names.get_or_init(|| self.layout.fields.iter().map(name).collect())[place]
    }

    /// A column's value as the field holds it. One of a type that no field has stays as it is.
    #[inline]
    pub fn fit(&self, place: usize, value: &Value) -> Result<Value> {
        if self.layout.untyped.contains(&place) {
            return Ok(value.clone());
        }
        let field = self.field(place);
        field.fit(value.clone()).or_else(|_| Val::from_field(value, field).to_field(field))
    }
}
