//! Compiling `create` and `%Super`.

use super::emit::{Emitter, Typed};
use crate::code::{Instruction, Operand};
use crate::members::check_count;
use crate::syntax::tree::{Expression, ExpressionKind, Word};
use crate::types::{Base, ClassId, Type};

impl Emitter<'_, '_> {
    pub(super) fn create(&mut self, written: &Word, arguments: &[Expression]) -> Typed {
        let (first, Word { name, at }) = (self.top, written);
        let Some(declared) = self.compiler.resolve_name(self.unit, written) else {
            return self.refuse_call(at, arguments, None);
        };
        let Base::Class(class) = declared.base else {
            let help = format!("use a function such as `Create{name}`");
            return self.refuse_call(
                at,
                arguments,
                Some(("`create` makes objects of application classes".into(), Some(help))),
            );
        };
        self.compiler.declare_class(class);
        if self.compiler.image.class(class).is_interface {
            return self.refuse_call(
                at,
                arguments,
                Some((format!("`{name}` is an interface, which has no objects"), None)),
            );
        }
        let to = self.reserve();
        self.emit(Instruction::New { to, class });
        self.construct(class, first, written, arguments);
        self.result(first, declared)
    }

    /// Runs the class's constructor on the object in the register `first`, which is the last one in use.
    fn construct(&mut self, class: ClassId, first: u32, name: &Word, arguments: &[Expression]) {
        match self.compiler.image.class(class).constructor {
            Some(constructor) => self.invoke(constructor, first, name, arguments),
            None => {
                let refusal = check_count(&name.name, 0..=0, arguments.len()).err().map(|message| (message, None));
                self.refuse_call(&name.at, arguments, refusal);
            }
        }
    }

    pub(super) fn construct_parent(&mut self, arguments: &[Expression]) {
        let Some(parent) = self.unit.class.and_then(|id| self.compiler.image.class(id).parent) else { return };
        let name = format!("%Super = create {}", self.compiler.image.class(parent).shape.name);
        let (first, name) = (self.top, Word { name: name.as_str().into(), at: self.at.clone() });
        self.settle(first, Typed { operand: Operand::variable(0), declared: Type::ANY });
        self.construct(parent, first, &name, arguments);
        self.top = first;
    }

    /// `%Super = create Parent(…)` makes no second object: it runs the parent's constructor on this one.
    pub(super) fn assign_parent(&mut self, value: &Expression) {
        let Some(class) = self.unit.class.and_then(|id| self.compiler.image.class(id).parent) else {
            self.error(&self.at.clone(), "there is no `%Super` here", None);
            return;
        };
        if let ExpressionKind::Create(written, arguments) = &value.kind
            && self.compiler.resolve_name(self.unit, written).is_none_or(|found| found.base == Base::Class(class))
        {
            return self.construct_parent(arguments);
        }
        let from = self.value(value).operand;
        self.emit(Instruction::Inherit { from, class });
    }
}
