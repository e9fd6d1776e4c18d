//! The constructs that read and set state fields.

use backshift_definitions::{Field, Text, did_you_mean};
use backshift_value::FieldType;

use super::expand::{Expander, Expanding, Problem};
use super::{Binding, Scope, Source, System, Targets};

impl Scope {
    /// The field, or a message and the next step.
    pub fn resolve(&self, written: &str) -> Result<Binding, (String, Option<String>)> {
        let name = written.replace(['"', ' '], "");
        if let Some(binding) = self.field(&name) {
            return Ok(binding.clone());
        }
        let elsewhere = self.fields.keys().find(|known| known.key().ends_with(&format!(".{}", name.to_uppercase())));
        let help = elsewhere
            .map(|known| format!("it is not in the default state record: write `{known}`"))
            .or_else(|| did_you_mean(&name, self.fields.keys()))
            .unwrap_or_else(|| "add it to the program's `state` or `params`".into());
        Err((format!("the state has no field `{name}`"), Some(help)))
    }
}

impl Expander<'_> {
    pub(super) fn field(&mut self, name: &str) -> Expanding<Binding> {
        self.place()?;
        match self.env.scope.resolve(name) {
            Ok(binding) => Ok(binding),
            Err(_) if self.env.scope.open => {
                self.out.incomplete = true;
                Ok(Binding { slot: usize::MAX, field: Field::new(name, FieldType::Text).into() })
            }
            Err((message, help)) => Err(Problem::Here(message, help)),
        }
    }

    fn writable_field(&mut self, name: &str) -> Expanding<Binding> {
        let binding = self.field(name)?;
        if binding.slot == System::ProcessInstance.slot() {
            return Err(format!("`{name}` is the run's number and cannot be set").into());
        }
        Ok(binding)
    }

    pub(super) fn bind(&mut self, text: &Text, name: &str, options: &[String]) -> Expanding {
        const OPTIONS: [&str; 3] = ["NOQUOTES", "NOWRAP", "STATIC"];
        let options: Vec<_> = options.iter().map(|option| option.to_ascii_uppercase()).collect();
        if let Some(unknown) = options.iter().find(|option| !OPTIONS.contains(&option.as_str())) {
            return Err(Problem::Here(format!("`%Bind` has no option `{unknown}`"), did_you_mean(unknown, OPTIONS)));
        }
        let has = |option: &str| options.iter().any(|given| given == option);
        let binding = self.field(name)?;
        let is_temporal = matches!(binding.field.field_type, FieldType::Date | FieldType::Time | FieldType::DateTime);
        let source = match has("STATIC") {
            true => Source::Frozen(binding, format!("{}.{name}", self.place()?).to_uppercase()),
            false => Source::Field(binding),
        };
        if !has("NOQUOTES") {
            let parameter = self.parameter(source)?;
            return Ok(if has("NOWRAP") && is_temporal { format!("CAST({parameter} AS text)") } else { parameter });
        }
        let value = self.env.runtime.as_mut().and_then(|runtime| runtime.pasted(&source));
        self.out.pasted.push(source);
        let Some(value) = value else {
            let message = format!("the text of `{name}` becomes part of the SQL, so whoever sets it can run any SQL");
            self.caution = Some((message, "use NOQUOTES only for names and clauses that the program itself chose"));
            return Err(Problem::Unknown);
        };
        self.include(&Text::generated(&value.to_string(), &text.span))
    }

    pub(super) fn counter(&mut self, name: &str, step: i64) -> Expanding {
        let binding = self.writable_field(name)?;
        if !matches!(binding.field.field_type, FieldType::Integer | FieldType::Number { .. }) && !self.env.scope.open {
            return Err(format!("`{name}` is not a number, so it cannot count").into());
        }
        if !self.out.counters.iter().any(|(counter, _)| *counter == binding) {
            self.out.counters.push((binding.clone(), step));
        }
        self.parameter(Source::Field(binding))
    }

    pub(super) fn select(&mut self, arguments: &[String], clears: bool) -> Expanding {
        // One argument may be a whole `%List`.
        let names = arguments.iter().flat_map(|argument| argument.split(','));
        let fields = names.map(|name| self.writable_field(name.trim())).collect::<Expanding<_>>()?;
        if self.out.targets.replace(Targets { fields, clears }).is_some() {
            return Err("a statement has only one `%Select`".to_owned().into());
        }
        Ok(String::new())
    }

    /// Statements are prepared again whenever their text changes, so only frozen values are left to clear.
    pub(super) fn clear_cursor(&mut self, arguments: &[String]) -> Expanding {
        let program = &self.place()?.program;
        self.out.thaws = Some(match arguments {
            [all] if all.eq_ignore_ascii_case("ALL") => String::new(),
            [section, step, _action] => format!("{program}.{section}.{step}.").to_uppercase(),
            [program, section, step, _action] => format!("{program}.{section}.{step}.").to_uppercase(),
            _ => {
                return Err("write `%ClearCursor(ALL)` or `%ClearCursor(PROGRAM, SECTION, STEP, S)`".to_owned().into());
            }
        });
        Ok(String::new())
    }
}
