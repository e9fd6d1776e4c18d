//! The program's state as a record object.

use std::rc::Rc;

use backshift_definitions::Name;
use backshift_sql::meta::{Binding, Scope, System};

use super::field::FieldOf;
use super::record::Record;
use super::table::Table;
use crate::host::Layout;
use crate::{Env, Result, Val};

pub fn record(env: &mut Env, name: Option<&Val>) -> Result<Record> {
    let table = match name {
        Some(name) => Table::named(env, name)?,
        None => default_table(env)?,
    };
    let record = Record::live(env, table);
    record.table.places().take(1).try_for_each(|place| record.binding(env, place).map(drop))?;
    Ok(record)
}

pub fn field(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let owner = match &arguments[0] {
        Val::Definition(written) if !written.kind.is("Field") => Some(Val::from(&*written.kind)),
        _ => None,
    };
    let record = record(env, owner.as_ref())?;
    let place = match &arguments[0] {
        Val::Definition(written) => record.table.place(&written.name)?,
        other => record.table.place(&other.definition("Field")?)?,
    };
    Ok(FieldOf::new(&record, place).into())
}

fn default_table(env: &mut Env) -> Result<Rc<Table>> {
    let scope = env.host.scope();
    let mut fields: Vec<_> = scope.fields.iter().filter(|(name, _)| !name.contains('.')).collect();
    fields.sort_by_key(|(_, binding)| binding.slot);
    if let Some(name) = owner(scope, &fields) {
        return Table::of(env, &name);
    }
    Ok(unnamed(fields.into_iter().map(|(name, binding)| (name.clone(), binding.clone())).collect()))
}

/// The default state record, whose fields come after the run's number and before the parameters.
fn owner(scope: &Scope, fields: &[(&Name, &Binding)]) -> Option<Name> {
    let slot = fields.iter().map(|(_, binding)| binding.slot).find(|slot| *slot >= System::ALL.len())?;
    let (record, _) = scope.fields.iter().find_map(|(name, own)| name.split_once('.').filter(|_| own.slot == slot))?;
    Some(scope.dictionary.records.get(&record.into())?.name.clone())
}

fn unnamed(fields: Vec<(Name, Binding)>) -> Rc<Table> {
    let layout = Layout {
        name: "".into(),
        columns: fields.iter().map(|(name, _)| name.to_string()).collect(),
        places: fields.iter().enumerate().map(|(place, (name, _))| (name.key(), place)).collect(),
        fields: (fields.into_iter())
            .map(|(name, binding)| backshift_definitions::Field { name, ..(*binding.field).clone() })
            .collect(),
        keys: Vec::new(),
        generated: Vec::new(),
        untyped: Vec::new(),
        is_view: false,
    };
    Table::new(Rc::new(layout), true)
}
