//! Asking whether values are there.

use crate::builtin::Builtin;
use crate::{Env, Result, Val};

#[rustfmt::skip]
pub const FUNCTIONS: &[Builtin] = &[
    Builtin::new("All", "value…", "boolean",
        "Whether each has a value. Blank text, 0, False, an empty date and Null have none. A Field stands for its value.",
        |env, values| Ok((present(env, values)? == values.len()).into())),
    Builtin::new("None", "value…", "boolean", "Whether none has a value.",
        |env, values| Ok((present(env, values)? == 0).into())),
    Builtin::new("AllOrNone", "value…", "boolean", "Whether each has a value, or none has.",
        |env, values| Ok([0, values.len()].contains(&present(env, values)?).into())),
    Builtin::new("OnlyOne", "value…", "boolean", "Whether exactly one has a value.",
        |env, values| Ok((present(env, values)? == 1).into())),
    Builtin::new("OnlyOneOrNone", "value…", "boolean", "Whether at most one has a value.",
        |env, values| Ok((present(env, values)? <= 1).into())),
];

#[inline]
fn present(env: &mut Env, values: &[Val]) -> Result<usize> {
    values.iter().try_fold(0, |count, value| {
        let has_value = match value {
            Val::Object(object) if object.class().name == "Field" => match object.class().property("Value") {
                Some(property) => (property.get)(env, value)?.has_value(),
                None => true,
            },
            _ => value.has_value(),
        };
        Ok(count + usize::from(has_value))
    })
}
