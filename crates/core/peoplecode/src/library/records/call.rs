//! `CallAppEngine`: running another program with records as its state.

use backshift_sql::meta::System;

use super::record::Record;
use crate::builtin::Progress;
use crate::host::{Reply, Request, StateRecord};
use crate::library::sql::unexpected_reply;
use crate::{Env, Fault, Result, Val};

pub fn call_app_engine(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let program = arguments[0].definition("Program")?;
    let records: Vec<Record> = arguments[1..].iter().map_while(Val::downcast).cloned().collect();
    let instance_at = 1 + records.len();
    let has_instance = matches!(arguments.get(instance_at), Some(Val::Int(_) | Val::Number(_)));
    match &arguments[instance_at + usize::from(has_instance)..] {
        [] | [Val::Bool(false)] => {}
        [Val::Bool(true)] => {
            let message = "a called program runs in its caller's transaction, so `allowcommit` cannot be True";
            return Err(Fault::new(message).with_hint("leave it out, and commit after the step".to_owned()));
        }
        [Val::Bool(_), other, ..] | [other, ..] => {
            return Err(Fault::about(other, "is out of place: give records, then an integer variable, then a boolean"));
        }
    }
    let mut states: Vec<StateRecord> = Vec::new();
    for record in &records {
        let name = record.table.name()?.into();
        if states.iter().any(|state| state.name == name) {
            return Err(Fault::new(format!("the state record `{name}` is given twice")));
        }
        let fields =
            record.table.places().map(|place| Ok((record.table.field(place).name.clone(), record.get(env, place)?)));
        states.push(StateRecord { name, fields: fields.collect::<Result<_>>()? });
    }
    Progress::need(Request::Call(program, states), move |env, arguments, reply| {
        let Reply::Called(states) = reply else { return Err(unexpected_reply()) };
        for record in &records {
            let own = states.iter().filter(|state| state.name == record.table.layout.name);
            for (name, value) in own.flat_map(|state| &state.fields) {
                if let Some(place) = record.table.find(name)
                    && record.get(env, place)? != *value
                {
                    record.put(env, place, record.table.fit(place, value)?)?;
                }
            }
        }
        if has_instance {
            arguments[instance_at] =
                Val::from_stored(env.host.get(&System::ProcessInstance.binding()), env.conventions());
            env.outputs_from = instance_at;
        }
        Progress::done(0_i64)
    })
}
