//! What is special about transform programs: their rules, and the message that a run of one is given.

use std::sync::{Arc, Mutex, PoisonError};

use backshift_definitions::{Diagnostic, Diagnostics, Span};
use backshift_documents::xml::Document;
use backshift_exec::{Output, TransformData};
use backshift_sql::meta::{Binding, Scope};

use crate::{Program, ProgramType};

const PAYLOAD: &str = "PAYLOAD";

/// The input of one run, and the result of its last attempt. Neither is stored.
pub struct Exchange {
    input: Arc<Document>,
    output: Mutex<Option<Output>>,
}

impl Exchange {
    /// `name` is what errors call the input.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let input = Document::parse_bytes(bytes).map_err(|error| {
            let place = error.position().map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
            Diagnostic::unplaced(format!("{name}{place}: {}", error.message())).with_help(error.help().to_owned())
        })?;
        Ok(Self { input: input.into(), output: Mutex::default() })
    }

    pub(crate) fn start(&self) -> TransformData {
        TransformData::new(self.input.clone())
    }

    pub(crate) fn finish(&self, output: Option<Output>) {
        *self.output.lock().unwrap_or_else(PoisonError::into_inner) = output;
    }

    /// Missing when the message was filtered out.
    pub fn into_output(self) -> Option<Output> {
        self.output.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Program {
    pub fn is_transform(&self) -> bool {
        self.kind == ProgramType::Transform
    }

    pub(crate) fn check_transform_rules(&self, asks_for_restart: bool, diagnostics: &mut Diagnostics) {
        if !self.is_transform() {
            for step in self.steps().filter(|step| step.xslt.is_some()) {
                diagnostics
                    .error(&step.name.span, "only a transform program has a message for `xslt` to work on")
                    .help("give the program `type: transform`, or move the step to one and call that");
            }
            return;
        }
        let never_restarted = "a transform is never restarted";
        if asks_for_restart {
            diagnostics.error(&self.name.span, never_restarted).help("remove `restart`");
        }
        for section in self.sections.iter().filter(|section| section.critical) {
            diagnostics.error(&section.name.span, never_restarted).help("remove `critical`");
        }
        for step in self.steps().filter(|step| step.commit_after) {
            diagnostics
                .error(&step.name.span, "this step commits, but a transform's work is committed only as a whole")
                .help("remove `commit`, `commit_every` or the section's `auto_commit`");
        }
    }

    /// Where a call of this program from another takes its message from, unless it needs none or shares the caller's.
    pub(crate) fn payload(&self, caller: &Self, scope: &Scope, call: &Span) -> Result<Option<Binding>, Diagnostic> {
        if !self.is_transform() || caller.is_transform() {
            return Ok(None);
        }
        match scope.field(PAYLOAD) {
            Some(binding) if binding.field.field_type.is_text() => Ok(Some(binding.clone())),
            None if scope.open => Ok(None),
            _ => Err(Diagnostic::error(
                call,
                format!(
                    "`{}` is a transform, which takes its message from the caller's text field `{PAYLOAD}`",
                    self.name
                ),
            )
            .with_help(format!("add `{PAYLOAD}: text` to the state of `{}`", caller.name))),
        }
    }
}
