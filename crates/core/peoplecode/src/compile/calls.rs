//! Compiling calls of functions, methods and constructors.

use std::rc::Rc;

use backshift_definitions::{Name, did_you_mean};

use super::UNCHECKED;
use super::emit::{Emitter, Typed};
use super::places::{Place, Receiver, definition, field_name, is_place};
use super::statements::is_super;
use super::variables::{Home, as_variable, literal};
use crate::builtin::{Builtin, Reach, Run};
use crate::code::{ByName, FunctionId, Instruction, Operand, Window};
use crate::library::{self, CLASSES, FUNCTIONS};
use crate::members::{Member, MemberSite, Usage, check_count};
use crate::query::Query;
use crate::syntax::tree::{At, Expression, ExpressionKind, Word};
use crate::touches::{Touch, Usable};
use crate::types::{Base, ClassId, EXCEPTION, Scalar, Type};
use crate::{Definition, Val, unsupported};

/// What is known of a member before the script runs.
pub(super) struct Expected {
    pub site: u32,
    /// Missing when the object's class is not known.
    pub member: Option<Member>,
    pub returns: Option<Type>,
}

/// Whether it names a built-in that leaves its arguments alone.
pub(super) fn only_reads(name: &str) -> bool {
    library::function(name).is_some_and(|builtin| !builtin.has_outputs)
}

impl Emitter<'_, '_> {
    /// An expression that stands as a statement.
    pub(super) fn perform(&mut self, expression: &Expression) {
        use ExpressionKind::*;
        match &expression.kind {
            Name(word) => _ = self.call_function(word, &[], false),
            Call(..) | Method(..) | Create(..) => _ = self.part(&expression.at, |this| this.call(expression, false)),
            _ => {
                let help = "assign its value, or call it with `()`".to_owned();
                self.error(&expression.at, "this statement does nothing", help);
            }
        }
    }

    pub(super) fn call(&mut self, expression: &Expression, is_used: bool) -> Typed {
        match &expression.kind {
            ExpressionKind::Call(name, arguments) => self.call_function(name, arguments, is_used),
            ExpressionKind::Method(base, name, arguments) => self.call_method(base, name, arguments, is_used),
            ExpressionKind::Apply(base, arguments) => {
                self.call_method(base, &Word { name: "GetRow".into(), at: expression.at.clone() }, arguments, is_used)
            }
            ExpressionKind::Create(class, arguments) => self.create(class, arguments),
            _ => self.error(&expression.at, "this has no value", None),
        }
    }

    fn result_of(&mut self, first: u32, name: &Word, returns: Option<Type>, is_used: bool) -> Typed {
        if is_used && returns.is_none() {
            self.error(&name.at, format!("`{}` gives no value", name.name), None);
        }
        self.result(first, returns.unwrap_or(UNCHECKED))
    }

    /// So that the mistakes in the arguments of a wrong call are found too.
    fn refuse_call(&mut self, at: &At, arguments: &[Expression], refusal: Option<crate::members::Refusal>) -> Typed {
        let first = self.top;
        arguments.iter().for_each(|argument| _ = self.value(argument));
        refusal.into_iter().for_each(|refusal| _ = self.refuse(at, refusal));
        self.result(first, UNCHECKED)
    }

    pub(super) fn call_function(&mut self, word: &Word, arguments: &[Expression], is_used: bool) -> Typed {
        let (Word { name, at }, first) = (word, self.top);
        if let Some(function) = self.unit.functions.get(name).copied() {
            self.invoke(function, first, word, arguments);
            return self.result_of(first, word, self.compiler.image.function(function).returns, is_used);
        }
        let Some(builtin) = library::function(name) else {
            let refusal = unsupported::refusal(name).unwrap_or_else(|| {
                let built_in = FUNCTIONS.iter().flat_map(|(_, group)| *group).map(|builtin| builtin.name);
                let own = library::system::RUN_VALUES.iter().map(|(name, ..)| *name);
                let known =
                    self.unit.functions.keys().map(|name| &**name).chain(built_in.chain(own).map(|name| name as &str));
                let what = if name.starts_with('%') { "system variable" } else { "function" };
                (format!("there is no {what} `{name}`"), did_you_mean(name, known))
            });
            let is_reported = self.unit.missing_functions.contains(name);
            return self.refuse_call(at, arguments, (!is_reported).then_some(refusal));
        };
        let returns = match builtin.admit(arguments.len()) {
            Ok((_, returns)) => returns,
            Err(refusal) => return self.refuse_call(at, arguments, Some(refusal)),
        };
        if let (Run::ByName(ByName::Create), [class, rest @ ..]) = (builtin.run, arguments)
            && let ExpressionKind::Text(path) = &class.kind
        {
            return self.create(&Word { name: path.as_str().into(), at: class.at.clone() }, rest);
        }
        match (builtin.name, arguments) {
            ("Mod", [number, divisor]) => return self.remainder(number, divisor),
            ("Len", [text]) => {
                let text = self.value(text).operand;
                self.emit(Instruction::Characters { to: first, text });
                return self.result(first, Type::scalar(Scalar::Integer));
            }
            _ => {}
        }
        self.call_builtin(builtin, arguments, is_used);
        self.result_of(first, word, returns, is_used)
    }

    /// Passes the arguments after those that are in place from `first` on, and calls.
    fn invoke(&mut self, function: FunctionId, first: u32, name: &Word, arguments: &[Expression]) {
        let parameters = self.compiler.image.function(function).parameters[(self.top - first) as usize..].to_vec();
        if let Err(message) = check_count(&name.name, parameters.len()..=parameters.len(), arguments.len()) {
            self.refuse_call(&name.at, arguments, Some((message, None)));
            return;
        }
        arguments.iter().zip(parameters).for_each(|(argument, parameter)| self.pass(argument, parameter.by_reference));
        self.note(Usable::Call(function));
        self.emit(Instruction::Call { function, first });
    }

    /// Passes `RECORD.FIELD` as the field's name, not its value.
    fn name_field(&mut self, argument: &Expression) -> bool {
        let ExpressionKind::Member(base, field) = &argument.kind else { return false };
        let (ExpressionKind::Name(record), false) = (&base.kind, field.name.is("Value")) else { return false };
        let named = Definition { kind: record.name.clone(), name: field.name.clone() };
        let (to, named) = (self.top, self.constant(Val::Definition(named.into())));
        self.settle(to, named);
        true
    }

    fn pass(&mut self, argument: &Expression, by_reference: bool) {
        if !as_variable(argument).is_some_and(|variable| by_reference && self.refer(variable)) {
            self.argument(argument);
        }
    }

    fn call_builtin(&mut self, builtin: &'static Builtin, arguments: &[Expression], result_is_used: bool) {
        let fixed = arguments.first().and_then(|first| self.fixed_text(first));
        let query = fixed.as_deref().filter(|text| builtin.name == "SQLExec" && !library::has_record_meta_sql(text));
        let query = query.and_then(|text| Query::parse(text, 0).ok());
        let inputs = query.as_ref().map_or(usize::MAX, |query| query.markers() + 1);
        let touch = match (query, builtin.reach, builtin.run) {
            (Some(query), ..) => Some(Touch::Query(query.into(), arguments.len() > inputs)),
            (_, Reach::Program, _) if fixed.is_some() => fixed.map(|name| Touch::Program(name.trim().into())),
            (.., Run::ByName(_)) => Some(Touch::Anything),
            (_, Reach::Nothing, _) => None,
            (_, reach, _) => Some(Touch::Reaches(reach, builtin.name)),
        };
        let call = |this: &mut Self, window: Window| {
            touch.into_iter().for_each(|touch| this.note(Usable::Touch(touch)));
            let window = Window { result_is_used, ..window };
            this.emit(match builtin.run {
                Run::ByName(action) => Instruction::ByName(action, window),
                _ => Instruction::Builtin(builtin, window),
            });
        };
        if builtin.has_outputs {
            return self.with_outputs(None, arguments, inputs, false, call);
        }
        let first = self.top;
        for argument in arguments {
            if !(builtin.takes_field_names() && self.name_field(argument)) {
                self.argument(argument);
            }
        }
        call(self, Window::new(first, arguments.len() as u32, true));
    }

    /// A text that is the same in every run: a literal, a constant, or a concatenation of those.
    fn fixed_text(&self, expression: &Expression) -> Option<String> {
        let value = match &expression.kind {
            ExpressionKind::Concatenate(parts) => return parts.iter().map(|part| self.fixed_text(part)).collect(),
            ExpressionKind::Variable(word) => match self.variable(word).home {
                Home::Constant(value) => value,
                _ => return None,
            },
            _ => literal(expression)?,
        };
        Some(value.text().ok()?.to_string())
    }

    /// Calls a built-in that may replace its arguments, and assigns those that it has. The ones from `inputs` on
    /// are known to be outputs. The result is left in the register that was the first free one.
    fn with_outputs(
        &mut self,
        object: Option<Typed>,
        arguments: &[Expression],
        inputs: usize,
        by_reference: bool,
        call: impl FnOnce(&mut Self, Window),
    ) {
        let start = object
            .filter(|object| object.operand.is_temporary())
            .map_or(self.top, |object| object.operand.index() as u32);
        let places: Vec<_> = arguments.iter().map(|each| is_place(each).then(|| self.place(each))).collect();
        let (marker, nothing) = (self.top, self.constant(Val::Null));
        self.settle(marker, nothing);
        let first = self.top;
        object.into_iter().for_each(|object| _ = self.settle(first, object));
        let offset = self.top - first;
        for (index, (argument, place)) in arguments.iter().zip(&places).enumerate() {
            let to = self.top;
            let value = match place {
                // Reading it would make the row depend on the one before.
                Some(Place::Field(_)) if index >= inputs => nothing,
                Some(Place::Variable(_)) | None => {
                    self.pass(argument, by_reference);
                    continue;
                }
                Some(place) => self.part(&argument.at, |this| this.load(place)),
            };
            self.settle(to, value);
        }
        call(self, Window { has_marker: true, ..Window::new(first, self.top - first, true) });
        let is_known = inputs < usize::MAX;
        // Only a record or an array can stand for several inputs, and so make an earlier argument an output.
        let list = places.iter().zip(arguments).position(|(place, argument)| match place {
            Some(Place::Variable(variable)) => variable.declared.as_scalar().is_none(),
            Some(place) => !matches!(place, Place::Field(_)),
            None => matches!(argument.kind, ExpressionKind::Call(..) | ExpressionKind::Method(..)),
        });
        let earliest = if is_known { list.map_or(inputs, |list| inputs.min(list + 1)) } else { 0 };
        for (index, (place, argument)) in places.iter().zip(arguments).enumerate().skip(earliest) {
            let Some(place) = place.as_ref().filter(|place| self.can_store(place)) else { continue };
            let setting =
                crate::touches::Setting { conditional: self.setting.conditional || index < inputs, ..self.setting };
            let index = offset + index as u32;
            let skip = self.jump(Instruction::JumpUnlessOutput { first, index, target: 0 });
            let output = Typed { operand: Operand::temporary(first + index), declared: Type::ANY };
            self.in_setting(setting, |this| this.part(&argument.at, |this| this.store(place, output)));
            self.land([skip]);
        }
        self.settle(start, Typed { operand: Operand::temporary(first), declared: Type::ANY });
    }

    /// An input may well be a constant, or a property that can only be read.
    fn can_store(&mut self, place: &Place) -> bool {
        match place {
            Place::Variable(variable) => !matches!(variable.home, Home::Constant(_)),
            Place::Field(field) => !self.compiler.image.fields[*field as usize].is("PROCESS_INSTANCE"),
            Place::Member(receiver, name) => {
                let site = MemberSite::new(&name.name, Usage::Set, self.unit.class);
                !matches!(self.look_up(&site, receiver.object.declared), Some(Err(_)))
            }
            _ => true,
        }
    }

    /// `RECORD.FIELD.Name` and `FIELD.SetDefault()` are members of the state's Field object.
    pub(super) fn receiver(&mut self, base: &Expression, member: &Word) -> Receiver {
        let mut receiver =
            Receiver { object: self.constant(Val::Null), is_super: is_super(base), prefers_child: false };
        let first = self.top;
        receiver.object = match (field_name(base), &base.kind) {
            (Some(name), _) => self.state_field(&name, &base.at),
            (_, ExpressionKind::Member(..)) if member.name.is("Value") && definition(base).is_none() => {
                let mut place = self.place(base);
                if let Place::Member(inner, _) = &mut place {
                    inner.prefers_child = true;
                }
                self.load_into(first, &place)
            }
            _ => self.value(base),
        };
        receiver
    }

    fn state_field(&mut self, name: &Name, at: &At) -> Typed {
        let (first, field) = (self.top, self.field(name.clone()));
        self.note(Usable::Read(field));
        let (record, field) = name.split_once('.').map_or((None, &**name), |(record, field)| (Some(record), field));
        let Some(get_record) = library::function("GetRecord") else { return self.refuse_call(at, &[], None) };
        if let Some(record) = record {
            let record =
                self.constant(Val::Definition(Definition { kind: "Record".into(), name: record.into() }.into()));
            self.settle(first, record);
        }
        self.note(Usable::Touch(Touch::Reaches(Reach::State, get_record.name)));
        self.emit(Instruction::Builtin(get_record, Window::new(first, self.top - first, true)));
        let object = self.result(first, Type::built_in("Record").unwrap_or(Type::ANY));
        let word = Word { name: field.into(), at: at.clone() };
        let found =
            self.load_into(first, &Place::Member(Receiver { object, is_super: false, prefers_child: true }, &word));
        Typed { declared: Type::built_in("Field").unwrap_or(Type::ANY), ..found }
    }

    /// Missing when the type does not tell the class.
    fn look_up(&mut self, site: &MemberSite, declared: Type) -> Option<crate::members::Found> {
        match (declared.class(), declared.base) {
            (Some(class), _) => Some(site.in_built_in(class)),
            (_, Base::Class(id)) => {
                self.compiler.declare_class(id);
                Some(site.in_application(self.compiler.image, id))
            }
            (_, Base::Scalar(scalar)) => Some(Err((format!("a {} has no `{}`", scalar.name(), site.name), None))),
            _ => None,
        }
    }

    /// Adds the site of a member for the next instruction, and checks it as far as the object's type is known.
    pub(super) fn member(&mut self, receiver: &Receiver, Word { name, at }: &Word, usage: Usage) -> Expected {
        let declared = receiver.object.declared;
        let fixed = if let (true, Base::Class(id)) = (receiver.is_super, declared.base) { Some(id) } else { None };
        let site = MemberSite {
            fixed,
            prefers_child: receiver.prefers_child,
            ..MemberSite::new(name, usage, self.unit.class)
        };
        let unchecked = if declared == UNCHECKED { UNCHECKED } else { Type::ANY };
        let (member, returns) = match self.look_up(&site, declared) {
            Some(Ok((member, returns))) => (Some(member), returns),
            Some(Err(refusal)) => (None, Some(self.refuse(at, refusal).declared)),
            None => {
                if declared == Type::ANY && matches!(usage, Usage::Call(_)) {
                    self.check_some_class_has(&site, at);
                }
                (None, Some(unchecked))
            }
        };
        if declared.class().is_none() {
            self.note(Usable::Member(name.clone()));
        }
        self.body.members.push(Rc::new(site));
        Expected { site: self.body.members.len() as u32 - 1, member, returns }
    }

    fn check_some_class_has(&mut self, site: &MemberSite, at: &At) {
        let (image, name) = (&*self.compiler.image, &site.name);
        let built_in = CLASSES.iter().filter(|class| class.method(name).is_some()).map(|class| site.in_built_in(class));
        let found: Vec<_> = built_in.collect();
        if found.iter().any(Result::is_ok)
            || image.class(EXCEPTION).methods.contains_key(name)
            || image.shelf.has_method(name)
        {
            return;
        }
        let known = CLASSES.iter().flat_map(|class| class.methods).map(|method| method.name);
        let refusal = found.into_iter().find_map(Result::err).or_else(|| unsupported::refusal(name));
        self.refuse(
            at,
            refusal.unwrap_or_else(|| (format!("no class has a method `{name}`"), did_you_mean(name, known))),
        );
    }

    fn call_method(&mut self, base: &Expression, name: &Word, arguments: &[Expression], result_is_used: bool) -> Typed {
        let (start, receiver) = (self.top, self.receiver(base, name));
        let array = receiver.object;
        if let ([value], Some(_), false) = (arguments, array.declared.element().as_scalar(), result_is_used)
            && name.name.is("Push")
        {
            return self.push(start, &receiver, name, value);
        }
        if array.declared.dimensions > 0 && arguments.is_empty() && name.name.is("Pop") {
            self.emit(Instruction::Pop { to: start, array: array.operand });
            return self.result(start, Type::ANY);
        }
        let uses = self.body.uses.len();
        let Expected { site, member, returns } = self.member(&receiver, name, Usage::Call(arguments.len()));
        // The call comes after its arguments.
        let noted: Vec<_> = self.body.uses.drain(uses..).collect();
        let candidates: Vec<_> = match member {
            Some(Member::Builtin(builtin)) => vec![builtin],
            Some(_) => Vec::new(),
            None => CLASSES.iter().filter_map(|class| class.method(&name.name)).collect(),
        };
        // A property cannot wait for the database, so a write must if a script may ask how it went.
        let waits = result_is_used
            || (candidates.iter().any(|each| each.reach == Reach::Sql) && self.unit.source.asks_for_outcomes());
        let names_fields = candidates.iter().any(|builtin| builtin.takes_field_names());
        let reaching = candidates.iter().filter(|builtin| builtin.reach != Reach::Nothing);
        let touches = reaching.map(|builtin| Usable::Touch(Touch::Reaches(builtin.reach, builtin.name)));
        let call = |this: &mut Self, window: Window| {
            noted.into_iter().map(|used| used.what).chain(touches).for_each(|what| this.note(what));
            this.part(&name.at, |this| {
                this.emit(Instruction::Method(site, Window { result_is_used: waits, ..window }))
            });
        };
        if candidates.iter().any(|builtin| builtin.has_outputs) {
            self.with_outputs(Some(receiver.object), arguments, usize::MAX, member.is_none(), call);
        } else {
            self.settle(start, receiver.object);
            for (index, argument) in arguments.iter().enumerate() {
                let by_reference = match member {
                    Some(Member::Function(id) | Member::Abstract(id)) => {
                        self.compiler.image.function(id).parameters[index + 1].by_reference
                    }
                    known => known.is_none(),
                };
                if !(names_fields && self.name_field(argument)) {
                    self.pass(argument, by_reference);
                }
            }
            call(self, Window::new(start, arguments.len() as u32 + 1, true));
        }
        self.result_of(start, name, returns, result_is_used)
    }

    /// Onto an array of scalars, which takes an instruction if the value is one.
    fn push(&mut self, start: u32, receiver: &Receiver, name: &Word, value: &Expression) -> Typed {
        let (array, value) = (receiver.object, self.value(value));
        if value.declared.as_scalar().is_some() {
            self.emit(Instruction::Push { array: array.operand, from: value.operand });
        } else {
            let (first, site) = (self.top, self.member(receiver, name, Usage::Call(1)).site);
            self.settle(first, array);
            self.settle(first + 1, value);
            self.emit(Instruction::Method(site, Window::new(first, 2, false)));
        }
        self.result(start, UNCHECKED)
    }

    fn create(&mut self, written: &Word, arguments: &[Expression]) -> Typed {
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
