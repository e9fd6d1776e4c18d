//! `CallAppEngine`: a program that runs on a state of its own, inside its caller's transaction.

use backshift_definitions::Name;
use backshift_peoplecode::host::{Reply, StateRecord};
use backshift_peoplecode::library::TransformLoan;
use backshift_sql::meta::{Binding, System};

use crate::code::{Entry, ScriptCall};
use crate::{Cx, Error, Kind, Result};

impl Cx<'_> {
    pub(super) fn call_program(
        &mut self,
        call: &ScriptCall,
        program: &Name,
        mut records: Vec<StateRecord>,
    ) -> Result<Reply> {
        self.settle()?;
        let linker = self.linker.as_mut().ok_or_else(|| Error::fatal("nothing here can call a program"))?;
        let entry = linker.link_program(&mut self.code, call.caller, program)?;
        self.state.grow(&self.code);
        self.provide_temp_tables(program, &call.span)?;
        let bindings = records.iter().map(|record| bindings(&entry, program, record)).collect::<Result<Vec<_>>>()?;

        let (mut outer, commit_wanted) = (self.state.clone(), self.commit_wanted);
        self.reset(&entry.resets)?;
        for (param, is_required) in &entry.params {
            let is_passed = bindings.iter().flatten().flatten().any(|binding| binding.slot == param.slot);
            match call.scope.field(&param.field.name) {
                Some(own) => self.set(param, outer.get(own.slot).clone())?,
                None if *is_required && !is_passed => {
                    let error = Error::fatal(format!("`{program}` needs the parameter `{}`", param.field.name));
                    return Err(error.with_hint("give the caller, or a record that it passes, a field of that name"));
                }
                None => {}
            }
        }
        entry.call.payload.iter().try_for_each(|payload| self.set(payload, outer.get(payload.slot).clone()))?;
        for (record, bindings) in records.iter().zip(&bindings) {
            for ((_, value), binding) in record.fields.iter().zip(bindings) {
                binding.iter().try_for_each(|binding| self.set(binding, value.clone()))?;
            }
        }

        let loan = std::mem::take(self.scripts.session.store::<TransformLoan>());
        self.holds += 1;
        let outcome = self.call(&entry.call);
        *self.scripts.session.store() = loan;
        self.settle().and(outcome)?;
        self.holds -= 1;
        self.commit_wanted = commit_wanted;

        for (record, bindings) in records.iter_mut().zip(&bindings) {
            for ((_, value), binding) in record.fields.iter_mut().zip(bindings) {
                binding.iter().for_each(|binding| *value = self.get(binding.slot).clone());
            }
        }
        outer.grow(&self.code);
        entry.call.payload.iter().for_each(|payload| outer.set(payload.slot, self.get(payload.slot).clone()));
        self.state = outer;
        Ok(Reply::Called(records))
    }
}

/// The program's field for each of the record's. A record that it does not list fills its fields of the same names.
fn bindings(entry: &Entry, program: &Name, record: &StateRecord) -> Result<Vec<Option<Binding>>> {
    let find = |prefix: &str| {
        let found = record.fields.iter().map(|(name, _)| entry.scope.field(&format!("{prefix}{name}")).cloned());
        let found: Vec<_> = found.map(|binding| binding.filter(|binding| binding.slot >= System::ALL.len())).collect();
        found.iter().any(Option::is_some).then_some(found)
    };
    find(&format!("{}.", record.name)).or_else(|| find("")).ok_or_else(|| {
        Error::new(Kind::Action, format!("`{program}` has no state record `{}`, and none of its fields", record.name))
    })
}
