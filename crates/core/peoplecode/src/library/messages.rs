//! The message catalog, and writing to the run's log.

use crate::builtin::{Builtin, Progress, Reach};
use crate::host::{Level, Request};
use crate::{Env, Result, Str, Val};

/// What `MessageBox` answers: in a batch, nobody says no.
const OK: i64 = 1;

macro_rules! constant {
    ($name:literal, $value:expr, $summary:literal) => {
        Builtin::new($name, "", "integer", $summary, |_, _| Ok(Val::Int($value)))
    };
}

pub const FUNCTIONS: &[Builtin] = &[
    Builtin::yielding(
        "MessageBox",
        "style, title, set, number, default_text, [value…]",
        "integer",
        "Logs the message as `MsgGet` makes it, with the catalog's severity. A log has no buttons and no title, so it \
         gives `%MsgResult_OK`.",
        Reach::Log,
        |env, arguments| {
            let (text, level) = numbered(env, &arguments[2..])?;
            log(level, text)
        },
    ),
    Builtin::yielding(
        "WinMessage",
        "text, [style], [title]",
        "integer",
        "Logs the text.",
        Reach::Log,
        |_, arguments| log(Level::Info, arguments[0].text()?.to_string()),
    ),
    Builtin::yielding(
        "WriteToLog",
        "level, text",
        "",
        "Logs the text as an error, as a warning, or at any higher level as information.",
        Reach::Log,
        |_, arguments| {
            let level = match arguments[0].integer()? {
                ..=1 => Level::Error,
                2 => Level::Warning,
                _ => Level::Info,
            };
            log(level, arguments[1].text()?.to_string())
        },
    ),
    Builtin::new(
        "MsgGet",
        "set, number, default_text, [value…]",
        "string",
        "The catalog's text, or else the default, with the values for `%1`, `%2` and so on. It ends in \
         ` (set,number)` unless both are 0.",
        |env, arguments| Ok(numbered(env, arguments)?.0.into()),
    ),
    Builtin::new("MsgGetText", "set, number, default_text, [value…]", "string", "The same without that ending.", plain),
    Builtin::new(
        "MsgGetExplainText",
        "set, number, default_text, [value…]",
        "string",
        "As `MsgGetText`: a message of the catalog has one text.",
        plain,
    ),
    constant!("%MsgStyle_OK", 0, "A style for `MessageBox`."),
    constant!("%MsgResult_OK", OK, "What `MessageBox` gives."),
    constant!("%ApplicationLogFence_Error", 1, "A level for `WriteToLog`."),
    constant!("%ApplicationLogFence_Warning", 2, "A level for `WriteToLog`."),
    constant!("%ApplicationLogFence_Level1", 3, "A level for `WriteToLog`."),
    constant!("%ApplicationLogFence_Level2", 4, "A level for `WriteToLog`."),
    constant!("%ApplicationLogFence_Level3", 5, "A level for `WriteToLog`."),
];

/// The `Warning` statement.
pub(crate) static WARNING: Builtin = Builtin::yielding("Warning", "text", "", "", Reach::Log, |_, arguments| {
    log(Level::Warning, arguments[0].text()?.to_string())
});

fn log(level: Level, text: String) -> Result<Progress> {
    Progress::need(Request::Log(level, text), |_, _, _| Progress::done(OK))
}

fn plain(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    Ok(compose(env, &arguments[0], &arguments[1], &arguments[2], &arguments[3..])?.0.into())
}

fn numbered(env: &Env, arguments: &[Val]) -> Result<(String, Level)> {
    let (text, level) = compose(env, &arguments[0], &arguments[1], &arguments[2], &arguments[3..])?;
    Ok((text + &suffix(&arguments[0], &arguments[1])?, level))
}

pub(super) fn suffix(set: &Val, number: &Val) -> Result<String> {
    Ok(if set.has_value() || number.has_value() {
        format!(" ({},{})", set.text()?, number.text()?)
    } else {
        String::new()
    })
}

/// A `%n` that has no value stays as it is, since the text may be data.
pub(super) fn compose(env: &Env, set: &Val, number: &Val, default: &Val, values: &[Val]) -> Result<(String, Level)> {
    let (found, default) = (env.host.message(&set.text()?, &number.text()?), default.text()?);
    let (template, level) = found.as_ref().map_or((&**default, Level::Info), |(text, level)| (text, *level));
    let mut text = String::new();
    for piece in message_pieces(template) {
        match piece.1.and_then(|index| values.get(index)) {
            Some(value) => text += &value.text()?,
            None => text += piece.0,
        }
        Str::admit(text.len())?;
    }
    Ok((text, level))
}

/// The pieces of a catalog's text. `%1`, `%2` and so on come with their index from 0.
pub fn message_pieces(mut rest: &str) -> impl Iterator<Item = (&str, Option<usize>)> {
    std::iter::from_fn(move || {
        let end = match rest.strip_prefix('%') {
            Some(after) => 1 + after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()),
            None => rest.find('%').unwrap_or(rest.len()),
        };
        let piece;
        (piece, rest) = rest.split_at(end);
        let index = piece.strip_prefix('%').and_then(|digits| digits.parse::<usize>().ok()?.checked_sub(1));
        (!piece.is_empty()).then_some((piece, index))
    })
}
