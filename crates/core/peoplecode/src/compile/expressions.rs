//! Compiling expressions, for their value or for a jump.

use backshift_sql::meta::System;

use super::emit::{Emitter, Jump, Typed};
use super::places::{Place, definition, is_place};
use super::variables::{as_variable, literal};
use crate::Val;
use crate::code::{Binary, Instruction, Operand, Register, Window};
use crate::library::system;
use crate::syntax::tree::{Expression, ExpressionKind, Operator, Word};
use crate::touches::{Touch, Usable};
use crate::types::{Base, Scalar, Type};

const STRING: Type = Type::scalar(Scalar::String);

impl Emitter<'_, '_> {
    /// A temporary result is in the register that was the first free one.
    pub(super) fn value(&mut self, expression: &Expression) -> Typed {
        self.part(&expression.at, |this| this.value_here(expression))
    }

    /// The value, in the next register.
    pub(super) fn argument(&mut self, expression: &Expression) -> Typed {
        let (first, value) = (self.top, self.value(expression));
        self.settle(first, value)
    }

    /// The value, copied if it is a variable's that one of `later` could change.
    pub(super) fn value_before<'t>(
        &mut self,
        expression: &Expression,
        later: impl IntoIterator<Item = &'t Expression>,
    ) -> Typed {
        let mut is_passed = false;
        if let Some(variable) = as_variable(expression) {
            let is_same =
                |argument: &Expression| as_variable(argument).is_some_and(|other| other.name == variable.name);
            for other in later {
                other.visit(&mut |inner| is_passed |= inner.arguments().iter().any(is_same));
            }
        }
        if is_passed { self.argument(expression) } else { self.value(expression) }
    }

    fn value_here(&mut self, expression: &Expression) -> Typed {
        let first = self.top;
        if let Some(value) = literal(expression) {
            return self.constant(value);
        }
        if let Some(named) = definition(expression) {
            self.note(Usable::Touch(Touch::Names(named.clone())));
            return self.constant(Val::Definition(named));
        }
        match &expression.kind {
            _ if is_place(expression) => {
                let place = self.place(expression);
                self.load_into(first, &place)
            }
            ExpressionKind::System(word) => self.system(word),
            ExpressionKind::Negate(inner) => {
                let (zero, value) = (self.constant(Val::Int(0)), self.value(inner));
                self.binary(first, Operator::Subtract, zero, value)
            }
            ExpressionKind::Arithmetic(left, rest) => {
                let left = self.value_before(left, rest.first().map(|(_, right)| right));
                rest.iter().fold(left, |left, (operator, right)| {
                    let value = self.value(right);
                    self.part(&right.at, |this| this.binary(first, *operator, left, value))
                })
            }
            ExpressionKind::Concatenate(parts) => self.concatenate(parts),
            ExpressionKind::Cast(inner, written) => {
                let declared = self.compiler.resolve_type(self.unit, written);
                self.argument(inner);
                self.emit(Instruction::Cast { value: first, declared });
                self.result(first, declared)
            }
            ExpressionKind::Compare(..) | ExpressionKind::And(_) | ExpressionKind::Or(_) | ExpressionKind::Not(_) => {
                let (unless, yes, no) =
                    (self.branch(expression, false), self.constant(true.into()), self.constant(false.into()));
                self.settle(first, yes);
                let done = self.jump(Instruction::Jump(0));
                self.land(unless);
                let result = self.settle(first, no);
                self.land([done]);
                result
            }
            _ => self.call(expression, true),
        }
    }

    pub(super) fn binary(&mut self, to: Register, operator: Operator, left: Typed, right: Typed) -> Typed {
        let operands = Binary::new(to, left.operand, right.operand);
        let (instruction, keeps_whole) = match operator {
            Operator::Add => (Instruction::Add(operands), true),
            Operator::Subtract => (Instruction::Subtract(operands), true),
            Operator::Multiply => (Instruction::Multiply(operands), true),
            Operator::Divide => (Instruction::Divide(operands), false),
            Operator::Power => (Instruction::Power(operands), false),
        };
        self.emit(instruction);
        let declared = match (left.declared.as_scalar(), right.declared.as_scalar()) {
            (Some(Scalar::Integer), Some(Scalar::Integer)) if keeps_whole => Type::scalar(Scalar::Integer),
            (Some(Scalar::Integer | Scalar::Number), Some(Scalar::Integer | Scalar::Number)) => {
                Type::scalar(Scalar::Number)
            }
            _ if !matches!(operator, Operator::Add | Operator::Subtract) => Type::scalar(Scalar::Number),
            _ => Type::ANY,
        };
        self.result(to, declared)
    }

    /// `Mod` is an operator in all but its spelling.
    pub(super) fn remainder(&mut self, number: &Expression, divisor: &Expression) -> Typed {
        let (to, left, right) = (self.top, self.value_before(number, [divisor]), self.value(divisor));
        self.emit(Instruction::Remainder(Binary::new(to, left.operand, right.operand)));
        let is_whole = [left, right].iter().all(|each| each.declared.as_scalar() == Some(Scalar::Integer));
        self.result(to, Type::scalar(if is_whole { Scalar::Integer } else { Scalar::Number }))
    }

    pub(super) fn concatenate(&mut self, parts: &[Expression]) -> Typed {
        let to = self.top;
        for (index, part) in parts.iter().enumerate() {
            let Typed { operand: from, declared } = self.value(part);
            if parts.len() == 1 && declared == STRING {
                return Typed { operand: from, declared };
            }
            let instruction = if index == 0 {
                Instruction::Move { to, from, declared: STRING }
            } else {
                Instruction::Append { to, from }
            };
            self.part(&part.at, |this| this.emit(instruction));
            self.result(to, STRING);
        }
        self.result(to, STRING)
    }

    /// Gives the jumps that are taken when the condition `is` so. `And` and `Or` stop as soon as they know.
    pub(super) fn branch(&mut self, condition: &Expression, is: bool) -> Vec<Jump> {
        let top = self.top;
        let jumps = self.part(&condition.at, |this| match &condition.kind {
            ExpressionKind::Not(inner) => this.branch(inner, !is),
            ExpressionKind::Compare(left, comparison, right) => {
                let (left, right) = (this.value_before(left, [&**right]).operand, this.value(right).operand);
                vec![this.jump(Instruction::JumpIfCompared {
                    left,
                    comparison: comparison.being(is),
                    right,
                    target: 0,
                })]
            }
            ExpressionKind::And(parts) | ExpressionKind::Or(parts) => {
                let decides = matches!(condition.kind, ExpressionKind::Or(_));
                let (mut taken, mut not_taken) = (Vec::new(), Vec::new());
                for (index, part) in parts.iter().enumerate() {
                    let when = if index + 1 == parts.len() { is } else { decides };
                    let setting =
                        crate::touches::Setting { conditional: this.setting.conditional || index > 0, ..this.setting };
                    let jumps = this.in_setting(setting, |this| this.branch(part, when));
                    if when == is { &mut taken } else { &mut not_taken }.extend(jumps);
                }
                this.land(not_taken);
                taken
            }
            _ => {
                let value = this.value(condition);
                if value
                    .declared
                    .as_scalar()
                    .is_some_and(|scalar| !matches!(scalar, Scalar::Boolean | Scalar::Integer | Scalar::Number))
                {
                    this.error(
                        &condition.at,
                        "this is not True or False",
                        "compare it, or test it with `All`".to_owned(),
                    );
                }
                vec![this.jump(Instruction::JumpIf { condition: value.operand, is, target: 0 })]
            }
        });
        self.top = top;
        jumps
    }

    fn system(&mut self, word: &Word) -> Typed {
        if word.name.is("%This") || word.name.is("%Super") {
            let class = self.unit.class.map(|id| (id, self.compiler.image.class(id).parent));
            return match class.and_then(|(own, parent)| if word.name.is("%This") { Some(own) } else { parent }) {
                Some(id) => Typed { operand: Operand::variable(0), declared: Type::of(Base::Class(id)) },
                None => self.error(&word.at, format!("there is no `{}` here", word.name), None),
            };
        }
        let alias = system::RUN_VALUES.iter().find(|(name, ..)| word.name.is(name));
        let Some((_, system, _)) = alias else { return self.call_function(word, &[], true) };
        if *system == System::SqlRows {
            let window = Window::new(self.reserve(), 0, false);
            self.emit(Instruction::Builtin(&system::SETTLE, window));
            self.top = window.first;
        }
        let field = self.field(system.binding().field.name.clone());
        self.load(&Place::Field(field))
    }
}
