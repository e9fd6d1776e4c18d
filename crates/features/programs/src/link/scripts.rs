//! Compiling a step's PeopleCode, and the programs that it calls.

use std::rc::Rc;
use std::sync::Arc;

use backshift_definitions::{Diagnostic, Span};
use backshift_exec::code::{Call, Entry, Op, ScriptCall};
use backshift_exec::{COMMIT_WORK, COMMIT_WORK_HINT, Code};
use backshift_peoplecode::builtin::Reach;
use backshift_peoplecode::{Source, Touch};

use super::Linker;
use super::actions::Site;
use crate::ProgramType;

impl Linker<'_> {
    pub(super) fn script(&mut self, site: &mut Site, source: &Arc<Source>) -> Op {
        let call = Rc::new(ScriptCall {
            id: site.code.next_script(),
            place: site.place.clone(),
            span: source.text.span.clone(),
            scope: site.scope.clone(),
            script: site.code.image.compile(source, &mut self.diagnostics),
            on_error: site.on_error,
            on_return: site.on_return,
            caller: site.context,
        });
        self.unchecked_scripts.push(call.clone());
        Op::Script(call)
    }

    pub(super) fn check_scripts(&mut self, code: &mut Code) {
        std::mem::take(&mut self.unchecked_scripts).iter().for_each(|call| self.check_script(code, call));
    }

    fn check_script(&mut self, code: &mut Code, call: &Rc<ScriptCall>) {
        let (own, root) = (self.contexts[call.caller].program, self.contexts[0].program);
        let is_library = own.kind == ProgramType::Library;
        for (touch, span) in code.check_script(call, self.selection.dialect, &mut self.diagnostics) {
            match touch {
                Touch::Reaches(Reach::Commit, _) if std::ptr::eq(own, &self.programs.handler_host) => {
                    self.diagnostics.error(&span, "a handler cannot commit").help("its work commits with its item");
                }
                Touch::Reaches(Reach::Commit, _) if code.restartable && own.restartable && !is_library => {
                    self.diagnostics.error(&span, COMMIT_WORK).help(COMMIT_WORK_HINT);
                }
                Touch::Reaches(Reach::Transform, _) if !own.is_transform() && !root.is_transform() && !is_library => {
                    self.diagnostics
                        .error(&span, "only a transform program has `%TransformData`")
                        .help("give the program `type: transform`");
                }
                Touch::Reaches(Reach::Program, _) => self.calls_by_name = true,
                Touch::Program(name) => {
                    let entry = self.entry(code, call.caller, &name, &span);
                    self.diagnostics.take(entry);
                }
                _ => {}
            }
        }
    }

    /// A program that starts at `MAIN` on a state of its own, as if it were run.
    pub(super) fn entry(
        &mut self,
        code: &mut Code,
        caller: usize,
        name: &str,
        span: &Span,
    ) -> Result<Rc<Entry>, Diagnostic> {
        if let Some(entry) = self.entries.get(&(caller, name.into())) {
            return Ok(entry.clone());
        }
        let program = self.program(name, span)?;
        let main = program.section("MAIN").ok_or_else(|| {
            Diagnostic::error(span, format!("`{}` has no section `MAIN` to start at", program.name))
                .with_help("use `call_section` to call another of its sections".to_owned())
        })?;
        let payload = program.payload(self.contexts[caller].program, &self.contexts[caller].scope, span)?;
        let (context, resets) = self.enter(code, program, None, span);
        let scope = self.contexts[context].scope.clone();
        let params = program
            .params
            .iter()
            .filter_map(|param| Some((scope.field(&param.name)?.clone(), param.default.is_none())));
        let call = Call { routine: self.routine(code, context, main), resets: [].into(), payload, is_handler: false };
        let entry = Rc::new(Entry { call, resets, params: params.collect(), scope });
        self.entries.insert((caller, name.into()), entry.clone());
        Ok(entry)
    }
}
