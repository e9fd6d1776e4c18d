//! Running the instructions of one frame.

use backshift_sql::meta::{Binding, System};

use super::{Machine, Transfer, Variables, by_name, limits, members};
use crate::builtin::{Builtin, Progress, Run};
use crate::code::{Binary, Body, FieldId, Instruction, Operand, Window};
use crate::operators::arithmetic;
use crate::syntax::tree::Operator;
use crate::types::{Base, Scalar, Type};
use crate::{Address, Env, Fault, Gravity, Image, Result, Script, Val};

/// A frame's registers and constants.
struct Operands<'o> {
    registers: &'o mut [Val],
    constants: &'o [Val],
}

impl Operands<'_> {
    #[inline(always)]
    fn get(&self, operand: Operand) -> &Val {
        if operand.is_constant() { &self.constants[operand.index()] } else { &self.registers[operand.index()] }
    }

    #[inline(always)]
    fn take(&mut self, operand: Operand, declared: Type) -> Result<Val> {
        let mut value = if operand.is_temporary() {
            std::mem::take(&mut self.registers[operand.index()])
        } else {
            self.get(operand).copy()
        };
        declared.coerce(&mut value)?;
        Ok(value)
    }

    #[inline(always)]
    fn set(&mut self, register: u32, value: Val) {
        self.registers[register as usize].set(value);
    }

    #[inline(always)]
    fn calculate(
        &mut self,
        operands: &Binary,
        operator: Operator,
        whole: impl Fn(i64, i64) -> Option<i64>,
    ) -> Result<()> {
        let (left, right) = (self.get(operands.left), self.get(operands.right));
        if let (Val::Int(left), Val::Int(right)) = (left, right)
            && let Some(result) = whole(*left, *right)
        {
            self.set(operands.to, Val::Int(result));
        } else {
            self.set(operands.to, arithmetic(operator, left, right)?);
        }
        Ok(())
    }

    /// From 0.
    #[inline(always)]
    fn index(&self, operand: Operand) -> Result<usize> {
        let index = self.get(operand).integer()?;
        if index >= 1 {
            Ok(index as usize - 1)
        } else {
            Err(Fault::new(format!("an array starts at 1, so it has no element {index}")))
        }
    }
}

impl Machine {
    #[inline(always)]
    pub(super) fn run_frame(&mut self, image: &Image, script: &Script, env: &mut Env) -> Result<Transfer> {
        let Some(frame) = self.frames.last_mut() else { return Ok(Transfer::Exit(false)) };
        let body = &image.function(frame.function).body;
        let (below, registers) = self.stack.split_at_mut(frame.base);
        let variables = Variables { below, shared: &mut self.shared, image };
        let mut next = frame.next as usize;
        let outcome = run(body, Operands { registers, constants: &body.constants }, variables, script, env, &mut next);
        frame.next = next as u32;
        outcome
    }
}

#[inline(always)]
fn run(
    body: &Body,
    mut frame: Operands,
    mut variables: Variables,
    script: &Script,
    env: &mut Env,
    next: &mut usize,
) -> Result<Transfer> {
    use Instruction::*;
    let image = variables.image;
    loop {
        let instruction = &body.instructions[*next];
        *next += 1;
        match instruction {
            Jump(target) => jump(env, next, true, *target)?,
            JumpIf { condition, is, target } => jump(env, next, frame.get(*condition).boolean()? == *is, *target)?,
            JumpIfCompared { left, comparison, right, is, target } => {
                jump(env, next, comparison.holds(frame.get(*left), frame.get(*right))? == *is, *target)?;
            }
            JumpUnlessOfClass { value, class, target } => {
                jump(env, next, !Type::of(Base::Class(*class)).holds(&frame.registers[*value as usize]), *target)?;
            }
            JumpUnlessOutput { first, index, target } => {
                let is_replaced =
                    matches!(frame.registers[*first as usize - 1], Val::Int(from) if from <= i64::from(*index));
                let is_filled = matches!(frame.registers[(first + index) as usize], Val::Array(_) | Val::Object(_));
                jump(env, next, !is_replaced || is_filled, *target)?;
            }
            Move { to, from, declared } => {
                let value = frame.take(*from, *declared)?;
                frame.set(*to, value);
            }
            Add(operands) => frame.calculate(operands, Operator::Add, i64::checked_add)?,
            Subtract(operands) => frame.calculate(operands, Operator::Subtract, i64::checked_sub)?,
            Multiply(operands) => frame.calculate(operands, Operator::Multiply, i64::checked_mul)?,
            Divide(operands) => frame.calculate(operands, Operator::Divide, |left, right| {
                left.checked_div(right).filter(|quotient| quotient * right == left)
            })?,
            Power(operands) => frame
                .calculate(operands, Operator::Power, |base, exponent| base.checked_pow(exponent.try_into().ok()?))?,
            Append { to, from } => {
                let part = frame.take(*from, Type::ANY)?;
                let whole = &mut frame.registers[*to as usize];
                Type::scalar(Scalar::String).coerce(whole)?;
                if let Val::Text(text) = whole {
                    part.write_to(text)?;
                    limits::note_text(env, text.len())?;
                }
            }
            Load { to, from } => frame.set(*to, variables.at(env, *from).copy()),
            Store { to, from, declared } => variables.at(env, *to).set(frame.take(*from, *declared)?),
            Refer { to, variable, declared } => {
                let reference = match *variable {
                    Address::Stack(register) => match frame.registers[register as usize] {
                        Val::Variable(address, declared) => Val::Variable(address, declared),
                        _ => Val::Variable(Address::Stack(variables.below.len() as u32 + register), *declared),
                    },
                    address => Val::Variable(address, *declared),
                };
                frame.set(*to, reference);
            }
            LoadThrough { to, parameter, declared } => {
                let mut value = match &frame.registers[*parameter as usize] {
                    Val::Variable(address, _) => variables.at(env, *address).copy(),
                    own => own.copy(),
                };
                declared.coerce(&mut value)?;
                frame.set(*to, value);
            }
            StoreThrough { parameter, from, declared } => {
                let mut value = frame.take(*from, *declared)?;
                match frame.registers[*parameter as usize] {
                    Val::Variable(address, theirs) => {
                        theirs.coerce(&mut value)?;
                        variables.at(env, address).set(value);
                    }
                    _ => frame.set(*parameter, value),
                }
            }
            LoadCell { to, cell } => frame.set(*to, members::cell(&frame.registers[0], *cell)),
            StoreCell { cell, from, declared } => {
                let value = frame.take(*from, *declared)?;
                members::set_cell(env, &frame.registers[0], *cell, value);
            }
            LoadField { to, field } => {
                frame.set(*to, with_binding(image, script, env, *field, |env, binding| Ok(read_field(env, binding)))?);
            }
            StoreField { field, from } => {
                with_binding(image, script, env, *field, |env, binding| write_field(env, binding, frame.get(*from)))?;
            }
            LoadNamed { to, name } => frame.set(*to, by_name::load(env, frame.get(*name))?),
            StoreNamed { name, from } => by_name::store(env, frame.get(*name), frame.get(*from))?,
            LoadElement { to, array, index } => {
                let (index, items) = (frame.index(*index)?, frame.get(*array).array()?.items());
                let element = items.get(index).map(Val::copy).ok_or_else(|| past_the_end(index, items.len()))?;
                drop(items);
                frame.set(*to, element);
            }
            StoreElement { array, index, from } => {
                let value = frame.take(*from, Type::ANY)?;
                frame.get(*array).array()?.set(env.heap(), frame.index(*index)?, value)?;
            }
            LoadMember { to, object, site } => {
                match members::get(image, env, &body.members[*site as usize], frame.get(*object))? {
                    Ok(value) => frame.set(*to, value),
                    Err(getter) => {
                        frame.set(*to, frame.get(*object).copy());
                        return Ok(Transfer::Call(getter, *to));
                    }
                }
            }
            StoreMember { first, site } => {
                if let Some(setter) =
                    members::set(image, env, &body.members[*site as usize], &mut frame.registers[*first as usize..])?
                {
                    return Ok(Transfer::Call(setter, *first));
                }
            }
            Call { function, first } => return Ok(Transfer::Call(*function, *first)),
            Builtin(builtin, window) => {
                if let Some(transfer) = run_builtin(env, frame.registers, builtin, *window)? {
                    return Ok(transfer);
                }
            }
            Method(site, window) => {
                let site = &body.members[*site as usize];
                if let Some(transfer) = members::call(&mut variables, env, site, frame.registers, *window)? {
                    return Ok(transfer);
                }
            }
            ByName(action, window) => return Ok(Transfer::ByName(*action, *window)),
            New { to, class } => frame.set(*to, Val::Instance(env.heap().instance(&image.class(*class).shape))),
            Inherit { from, class } => members::inherit(image, env, &frame.registers[0], frame.get(*from), *class)?,
            Cast { value, declared } => {
                let value = &mut frame.registers[*value as usize];
                match (declared.dimensions, declared.base) {
                    (0, Base::Class(_) | Base::BuiltIn(_)) if !declared.holds(value) => *value = Val::Null,
                    _ => declared.coerce(value)?,
                }
            }
            Return { value, declared } => {
                let result = frame.take(*value, *declared)?;
                frame.registers[1..body.registers].iter_mut().for_each(|register| register.set(Val::Null));
                frame.set(0, result);
                return Ok(Transfer::Return);
            }
            Exit(value) => return Ok(Transfer::Exit(frame.get(*value).has_value())),
            Throw(exception) => return Err(Fault::thrown(frame.take(*exception, Type::ANY)?)),
            Fail(words) => return Err(Fault::new(frame.get(*words).text()?).with_gravity(Gravity::Action)),
        }
    }
}

#[inline(always)]
fn jump(env: &mut Env, next: &mut usize, is_taken: bool, target: u32) -> Result<()> {
    if is_taken {
        limits::spend(env)?;
        *next = target as usize;
    }
    Ok(())
}

#[cold]
fn past_the_end(index: usize, length: usize) -> Fault {
    Fault::new(format!("the array has no element {}: its length is {length}", index + 1))
}

#[inline(always)]
pub(super) fn run_builtin(
    env: &mut Env,
    registers: &mut [Val],
    builtin: &Builtin,
    window: Window,
) -> Result<Option<Transfer>> {
    match builtin.run {
        Run::Immediate(run) if !builtin.has_outputs => {
            let arguments = &mut registers[window.range()];
            let result = run(env, arguments)?;
            // A copy that stayed here would keep a text from growing in place.
            arguments.iter_mut().skip(1).for_each(|argument| argument.set(Val::Null));
            if let Val::Text(text) = &result {
                limits::note_text(env, text.len())?;
            }
            registers[window.first as usize].set(result);
            Ok(None)
        }
        Run::Immediate(run) => {
            call_builtin(env, registers, window, |env, arguments| run(env, arguments).map(Progress::Done))
        }
        Run::Yielding(run) => call_builtin(env, registers, window, run),
        Run::ByName(action) => Ok(Some(Transfer::ByName(action, window))),
    }
}

/// For a built-in, or its continuation, that may yield or have outputs.
#[inline(always)]
pub(super) fn call_builtin(
    env: &mut Env,
    registers: &mut [Val],
    window: Window,
    run: impl FnOnce(&mut Env, &mut [Val]) -> Result<Progress>,
) -> Result<Option<Transfer>> {
    (env.result_is_used, env.outputs_from) = (window.result_is_used, usize::MAX);
    let (progress, first) = (run(env, &mut registers[window.range()])?, window.first as usize);
    if let (true, Ok(from)) = (window.has_marker, i64::try_from(env.outputs_from)) {
        registers[first - 1].set(Val::Int(from));
    }
    Ok(match progress {
        Progress::Done(result) => {
            registers[first].set(result);
            None
        }
        Progress::Need(request, continuation) => Some(Transfer::Need(request, continuation, window)),
    })
}

#[inline(always)]
fn with_binding<T>(
    image: &Image,
    script: &Script,
    env: &mut Env,
    field: FieldId,
    work: impl FnOnce(&mut Env, &Binding) -> Result<T>,
) -> Result<T> {
    let mut bindings = script.bindings.borrow_mut();
    if bindings.len() <= field as usize {
        bindings.resize(image.fields.len(), None);
    }
    let binding = match &mut bindings[field as usize] {
        Some(binding) => binding,
        unbound => {
            unbound.insert(image.binding(field, env.host.scope()).map_err(|refusal| Fault::from(refusal).fatal())?)
        }
    };
    work(env, binding)
}

#[inline(always)]
pub(super) fn read_field(env: &Env, binding: &Binding) -> Val {
    Val::from_field(env.host.get(binding), &binding.field)
}

#[inline(always)]
pub(super) fn write_field(env: &mut Env, binding: &Binding, value: &Val) -> Result<()> {
    if binding.slot < System::ALL.len() {
        return Err(Fault::new(format!("`{}` belongs to the run and cannot be set", binding.field.name)));
    }
    env.host.set(binding, value.to_field(&binding.field)?);
    Ok(())
}
