//! The class `Exception`. Application classes extend it, so its objects are made like theirs.

use std::rc::Rc;

use super::messages::{compose, suffix};
use crate::builtin::{Builtin, Progress, Reach};
use crate::code::Site;
use crate::heap::Cells;
use crate::host::{Level, Request};
use crate::members::{AppClass, Method, MethodCode, Property};
use crate::syntax::tree::Access;
use crate::types::{Base, EXCEPTION, Scalar, Shape, Type};
use crate::{Env, Fault, Image, Result, Val};

/// In the order of their cells, each with whether a script may set it and its summary.
pub const PROPERTIES: [(&str, Scalar, bool, &str); 7] = [
    ("MessageSetNumber", Scalar::Number, true, "The message's set in the catalog."),
    ("MessageNumber", Scalar::Number, true, "The message's number in its set."),
    ("DefaultText", Scalar::String, true, "The text for when the catalog has none, with its `%1` still in it."),
    ("MessageSeverity", Scalar::String, false, "`E`, or from the catalog `M` or `W`."),
    ("Context", Scalar::String, true, "The file and line where it was first thrown."),
    ("StackTrace", Scalar::String, false, "The same, with a line for each caller."),
    ("SubstitutionCount", Scalar::Integer, false, "How many values it has for `%1`, `%2` and so on."),
];
const SET: usize = 0;
const NUMBER: usize = 1;
const TEXT: usize = 2;
const SEVERITY: usize = 3;
const CONTEXT: usize = 4;
const TRACE: usize = 5;
const COUNT: usize = 6;
const SUBSTITUTIONS: usize = 7;
/// The functions and instructions of the calls that first threw it.
const ORIGIN: usize = 8;

pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new(
        "CreateException",
        "set, number, default_text, [value…]",
        "Exception",
        "An exception to `throw`, with a message as `MsgGet` makes it.",
        |env, arguments| {
            let [set, number, text, values @ ..] = arguments else { return Ok(Val::Null) };
            create(env, set.number()?.into(), number.number()?.into(), text.text()?.into_owned().into(), values)
        },
    ),
    Builtin::new("%MsgSeverity_Message", "", "string", "A `MessageSeverity`: `M`.", |_, _| Ok("M".into())),
    Builtin::new("%MsgSeverity_Warning", "", "string", "`W`.", |_, _| Ok("W".into())),
    Builtin::new("%MsgSeverity_Error", "", "string", "`E`.", |_, _| Ok("E".into())),
    Builtin::new("%MsgSeverity_Cancel", "", "string", "`C`, which no message of the catalog has.", |_, _| {
        Ok("C".into())
    }),
];

pub static METHODS: [Builtin; 4] = [
    Builtin::new(
        "ToString",
        "[with_context]",
        "string",
        "The message and, unless the argument is False, where it was thrown.",
        |env, arguments| Ok(describe(env, &arguments[0], arguments.get(1).map_or(Ok(true), Val::boolean)?)?.into()),
    ),
    Builtin::yielding("Output", "", "", "Writes that text to the run's log.", Reach::Log, |env, arguments| {
        Progress::need(Request::Log(Level::Error, describe(env, &arguments[0], true)?), |_, _, _| Progress::done(true))
    }),
    Builtin::new("GetSubstitution", "n", "string", "The value for `%n`.", |_, arguments| {
        let (values, index) = substitution(arguments)?;
        let found = values.items().get(index).map(|value| Ok(value.text()?.into_owned().into()));
        found.unwrap_or_else(|| Ok("".into()))
    }),
    Builtin::new("SetSubstitution", "n, value", "", "Sets the value for `%n`.", |env, arguments| {
        let (values, index) = substitution(arguments)?;
        values.set(env.heap(), index, arguments[2].text()?.into_owned().into())?;
        cells(&arguments[0])?.edit(env.heap())[COUNT] = values.items().len().into();
        Ok(Val::Null)
    }),
];

fn shape() -> Shape {
    let shown = PROPERTIES.iter().map(|(name, scalar, ..)| ((*name).into(), Type::scalar(*scalar)));
    let cells = shown.chain(["%Substitutions", "%Origin"].map(|name| (name.into(), Type::ANY))).collect();
    Shape { id: EXCEPTION, name: "Exception".into(), lineage: vec![EXCEPTION], cells }
}

pub(crate) fn class() -> AppClass {
    let (owner, access) = (EXCEPTION, Access::Public);
    let methods =
        METHODS.iter().map(|method| (method.name.into(), Method { owner, access, code: MethodCode::BuiltIn(method) }));
    let properties = PROPERTIES.iter().zip(0..).map(|((name, scalar, settable, _), cell)| {
        let declared = Type::scalar(*scalar);
        ((*name).into(), Property { owner, access, declared, cell, get: None, set: None, readonly: !settable })
    });
    AppClass { methods: methods.collect(), properties: properties.collect(), ..AppClass::new(shape()) }
}

struct OwnShape(Rc<Shape>);

impl Default for OwnShape {
    fn default() -> Self {
        Self(shape().into())
    }
}

fn create(env: &mut Env, set: Val, number: Val, text: Val, values: &[Val]) -> Result<Val> {
    let level = env.host.message(&set.text()?, &number.text()?).map_or(Level::Error, |(_, level)| level);
    let severity = match level {
        Level::Info => "M",
        Level::Warning => "W",
        Level::Error => "E",
    };
    let texts = values.iter().map(|value| Ok(value.text()?.into_owned().into())).collect::<Result<Vec<Val>>>()?;
    let (shape, texts) = (env.session.store::<OwnShape>().0.clone(), env.array(texts));
    let exception = env.heap().instance(&shape);
    let given = [(SET, set), (NUMBER, number), (TEXT, text), (SEVERITY, severity.into()), (SUBSTITUTIONS, texts)];
    for (cell, value) in given.into_iter().chain([(COUNT, values.len().into())]) {
        exception.edit(env.heap())[cell] = value;
    }
    Ok(Val::Instance(exception))
}

fn cells(exception: &Val) -> Result<&Rc<Cells>> {
    exception.container().filter(|_| Type::of(Base::Class(EXCEPTION)).holds(exception)).ok_or_else(|| {
        Fault::about(exception, "is not an exception").with_hint("make one with `CreateException`".to_owned())
    })
}

fn substitution(arguments: &[Val]) -> Result<(Rc<Cells>, usize)> {
    let index = usize::try_from(arguments[1].integer()? - 1).map_err(|_| Fault::new("substitutions count from 1"))?;
    let values = cells(&arguments[0])?.items()[SUBSTITUTIONS].container().cloned();
    Ok((values.ok_or_else(|| Fault::new("this exception was not made with `CreateException`"))?, index))
}

fn describe(env: &Env, exception: &Val, with_context: bool) -> Result<String> {
    let items = cells(exception)?.items();
    let values: Vec<_> =
        items[SUBSTITUTIONS].container().map(|values| values.items().iter().cloned().collect()).unwrap_or_default();
    let (mut text, _) = compose(env, &items[SET], &items[NUMBER], &items[TEXT], &values)?;
    if text.is_empty() {
        text = format!("{} was thrown", exception.describe());
    }
    text += &suffix(&items[SET], &items[NUMBER])?;
    if with_context && items[CONTEXT].has_value() {
        text += &format!(" at {}", items[CONTEXT].text()?);
    }
    Ok(text)
}

/// The object that a `catch` gets for the fault.
pub(crate) fn caught(image: &Image, env: &mut Env, mut fault: Fault) -> Result<Val> {
    let exception = match fault.0.thrown.take() {
        Some(thrown) if cells(&thrown).is_ok() => thrown,
        Some(other) => return Err(uncaught(env, Fault::thrown(other).at(&fault))),
        None => create(env, Val::Int(0), Val::Int(0), fault.message(env.hides_values()).into(), &[])?,
    };
    let cells = cells(&exception)?;
    if cells.items()[ORIGIN].container().is_none() {
        let lines: Vec<_> = fault.calls().iter().filter_map(|site| Some(image.position(*site)?.text.clone())).collect();
        let numbers = fault.calls().iter().flat_map(|site| [site.function, site.instruction]);
        let origin = env.array(numbers.map(|number| Val::Int(number.into())).collect::<Vec<_>>());
        let mut items = cells.edit(env.heap());
        if !items[CONTEXT].has_value() {
            items[CONTEXT] = lines.first().map_or("", String::as_str).into();
        }
        (items[TRACE], items[ORIGIN]) = (lines.join("\n").into(), origin);
    }
    Ok(exception)
}

/// The fault with the words of what the script threw, and the place where it first did.
pub(crate) fn uncaught(env: &Env, mut fault: Fault) -> Fault {
    let Some(thrown) = fault.0.thrown.take() else { return fault };
    let mut told = describe(env, &thrown, false).map_or_else(|wrong| wrong, Fault::new).at(&fault);
    if let Some(origin) = cells(&thrown).ok().and_then(|cells| cells.items()[ORIGIN].container().cloned()) {
        let numbers: Vec<_> = origin.items().iter().filter_map(|number| number.integer().ok()).collect();
        let sites = numbers.as_chunks().0.iter();
        told.0.calls =
            sites.map(|[function, at]| Site { function: *function as u32, instruction: *at as u32 }).collect();
    }
    told
}
