//! Which state a program sees, given who called it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use backshift_definitions::{Field, Name, Span};
use backshift_exec::Code;
use backshift_exec::code::Resets;
use backshift_sql::meta::{Binding, Scope, Slot, System};
use backshift_sql::{Record, RecordKind};

use super::Linker;
use crate::{Program, ProgramType};

const RUN_NUMBER: &str = "PROCESS_INSTANCE";

#[derive(Clone)]
pub(crate) struct Context<'p> {
    pub program: &'p Program,
    pub scope: Rc<Scope>,
    /// The records that this program or any of its callers has. A callee shares these, and resets its others.
    shared: BTreeSet<Name>,
    /// The fields that a bare name means, before the program's parameters.
    default: Vec<Binding>,
}

impl<'p> Context<'p> {
    /// With no field and no caller.
    pub(super) fn bare(program: &'p Program) -> Self {
        Self { program, scope: Rc::default(), shared: BTreeSet::new(), default: Vec::new() }
    }
}

impl<'p> Linker<'p> {
    /// The program's context when called from `caller`, and the fields that each such call starts afresh.
    pub(super) fn enter(
        &mut self,
        code: &mut Code,
        program: &'p Program,
        caller: Option<usize>,
        span: &Span,
    ) -> (usize, Resets) {
        let outer = caller.map(|caller| &self.contexts[caller]);
        let outer_scope = outer.map(|outer| outer.scope.clone());
        let (mut shared, mut default) =
            outer.map(|outer| (outer.shared.clone(), outer.default.clone())).unwrap_or_default();
        let (mut fields, mut resets) = (BTreeMap::new(), Vec::new());
        let params = program.params.iter().map(|param| {
            let given = outer_scope.as_ref().and_then(|outer| outer.field(&param.name));
            Field { sensitive: param.sensitive || given.is_some_and(|given| given.field.sensitive), ..param.clone() }
        });
        let params: Vec<_> = params.collect();
        let own_state = format!("{} state", program.name);
        let own = (!program.own_fields.is_empty()).then_some((own_state.as_str(), &program.own_fields[..], None));
        let listed = program.records.iter().map(|record| (&*record.name, &record.fields[..], Some(record)));
        for (index, (name, declared, record)) in own.into_iter().chain(listed).enumerate() {
            // A sensitive parameter's field is sensitive under its other names too.
            let is_secret = |field: &Field| {
                field.sensitive
                    || (index == 0 && params.iter().any(|param| param.sensitive && param.name == field.name))
            };
            let declared = declared.iter().map(|field| Field { sensitive: is_secret(field), ..field.clone() });
            let bindings = self.slots(code, name, &declared.collect::<Vec<_>>(), record);
            if shared.insert(name.into()) {
                let reset = bindings.iter().filter(|binding| binding.slot >= System::ALL.len());
                resets.extend(reset.map(|binding| (binding.clone(), prefill(&binding.field))));
            }
            fields.extend(
                bindings
                    .iter()
                    .map(|binding| (format!("{name}.{}", binding.field.name).as_str().into(), binding.clone())),
            );
            if index == 0 {
                default = bindings;
            }
        }
        if let Some(outer) = outer_scope.as_ref().filter(|_| program.default_fields().is_empty()) {
            fields.extend(outer.fields.iter().map(|(name, binding)| (name.clone(), binding.clone())));
        }
        fields.extend(default.iter().map(|binding| (binding.field.name.clone(), binding.clone())));

        for (param, own) in params.iter().zip(self.slots(code, &format!("{} params", program.name), &params, None)) {
            let in_own_state = program.default_fields().iter().any(|field| field.name == param.name);
            let binding = if in_own_state { fields[&param.name].clone() } else { own };
            let given = outer_scope.as_ref().and_then(|outer| outer.field(&param.name)).map(|given| given.slot);
            if outer_scope.as_ref().is_some_and(|outer| !outer.open) && given.is_none() && param.default.is_none() {
                let help = format!("give the caller a field `{}`, or the parameter a `default`", param.name);
                self.diagnostics
                    .error(span, format!("`{}` needs the parameter `{}`", program.name, param.name))
                    .help(help);
            }
            if given != Some(binding.slot) {
                // Without a value from the caller it starts from the parameter's default, not the field's.
                let field = Field { default: param.default.clone(), ..(*binding.field).clone() };
                resets.push((Binding { slot: binding.slot, field: field.into() }, given));
            }
            let sensitive = param.sensitive || binding.field.sensitive;
            fields.insert(
                param.name.clone(),
                Binding { slot: binding.slot, field: Field { sensitive, ..(*binding.field).clone() }.into() },
            );
        }
        fields.entry(RUN_NUMBER.into()).or_insert_with(|| run_number(RUN_NUMBER));

        let inherited = outer_scope.iter().flat_map(|outer| &outer.temp_tables);
        let temp_tables: Vec<_> =
            program.temp_tables.iter().chain(inherited).cloned().collect::<BTreeSet<_>>().into_iter().collect();
        program.temp_tables.iter().for_each(|record| _ = code.temp_tables.entry(record.clone()).or_default());
        let is_same = |other: &Context| {
            std::ptr::eq(other.program, program)
                && other.shared == shared
                && other.scope.fields == fields
                && other.scope.temp_tables == temp_tables
        };
        let context = self.contexts.iter().position(is_same).unwrap_or_else(|| {
            let inherits = program.default_fields().is_empty()
                && outer_scope.map_or(program.kind == ProgramType::Library, |outer| outer.open);
            let scope = Scope {
                dictionary: self.programs.dictionary.clone(),
                fields,
                temp_tables,
                conventions: program.conventions,
                open: inherits || program.lacks_state,
            };
            code.note_secrets(&scope);
            self.contexts.push(Context { program, scope: scope.into(), shared, default });
            self.contexts.len() - 1
        });
        (context, resets.into())
    }

    /// The slots of a record, which all programs of a run share.
    fn slots(
        &mut self,
        code: &mut Code,
        name: &str,
        fields: &[Field],
        record: Option<&std::sync::Arc<Record>>,
    ) -> Vec<Binding> {
        let bindings = self.records.entry(name.into()).or_insert_with(|| {
            let transient = record.is_some_and(|record| record.kind == RecordKind::Work);
            let bindings = fields.iter().map(|field| match field.name.is(RUN_NUMBER) {
                true => run_number(&field.name),
                false => code.add_slot(name, field, transient && prefill(field).is_none()),
            });
            let bindings: Vec<_> = bindings.collect();
            code.state_tables.extend(
                record
                    .filter(|record| record.kind == RecordKind::State)
                    .map(|record| (record.clone(), bindings.clone())),
            );
            bindings
        });
        bindings.clone()
    }
}

fn run_number(name: &str) -> Binding {
    Binding {
        slot: System::ProcessInstance.slot(),
        field: Field::new(name, backshift_value::FieldType::Integer).into(),
    }
}

/// The run's own value that a field of this name starts with.
fn prefill(field: &Field) -> Option<Slot> {
    let known = [("RUN_CNTL_ID", System::RunControl), ("OPRID", System::OperatorId)];
    known
        .into_iter()
        .find(|(name, _)| field.name.is(name) && field.field_type.is_text())
        .map(|(_, system)| system.slot())
}
