//! Making one text from another.

use super::positions::search;
use super::{assemble, count};
use crate::{Env, Result, Str, Val};

/// What lies between the separators, which must not be empty.
pub fn between<'t>(text: &'t str, separator: &'t str) -> impl Iterator<Item = &'t str> + Clone {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let found = search(text, separator);
        rest = found.map(|at| &text[at + separator.len()..]);
        Some(&text[..found.unwrap_or(text.len())])
    })
}

pub fn substitute(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (text, old, new) = (arguments[0].text()?, arguments[1].text()?, arguments[2].text()?);
    env.heap().charge(text.len());
    let (mut result, mut rest) = (Str::default(), &**text);
    let characters = |piece: &str| if text.is_ascii() { piece.len() } else { piece.chars().count() };
    while let Some(at) = (!old.is_empty()).then(|| search(rest, &old)).flatten() {
        result.push(&rest[..at], characters(&rest[..at]));
        result.append(&new)?;
        rest = &rest[at + old.len()..];
    }
    if rest.len() == text.len() {
        return Ok(text.into_owned().into());
    }
    Str::admit(result.len() + rest.len())?;
    result.push(rest, characters(rest));
    Ok(result.into())
}

pub fn repeat(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    const SPACES: &str = "                                                                ";
    const ZEROS: &str = "0000000000000000000000000000000000000000000000000000000000000000";
    let (text, times) = (arguments[0].text()?, count(&arguments[1])?);
    // Padding is nearly all that it is used for.
    if let Some(padding) = [SPACES, ZEROS].into_iter().find(|padding| padding[..1] == **text && times <= padding.len())
    {
        return Ok(Str::counted(&padding[..times], times).into());
    }
    Str::admit(text.len().saturating_mul(times))?;
    env.heap().charge(text.len() * times);
    Ok(text.repeat(times).into())
}

pub fn trim_start(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    trim(env, arguments, |text, unwanted| match unwanted {
        " " => &text[text.bytes().take_while(|byte| *byte == b' ').count()..],
        _ => text.trim_start_matches(|c| unwanted.contains(c)),
    })
}

pub fn trim_end(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    trim(env, arguments, |text, unwanted| match unwanted {
        " " => &text[..text.len() - text.bytes().rev().take_while(|byte| *byte == b' ').count()],
        _ => text.trim_end_matches(|c| unwanted.contains(c)),
    })
}

#[inline]
fn trim(env: &mut Env, arguments: &[Val], cut: impl for<'t> Fn(&'t str, &str) -> &'t str) -> Result<Val> {
    let (text, unwanted) = (arguments[0].text()?, arguments.get(1).map(Val::text).transpose()?);
    let kept = cut(&text, unwanted.as_deref().map_or(" ", |unwanted| unwanted));
    if kept.len() == text.len() {
        return Ok(text.into_owned().into());
    }
    env.heap().charge(text.len());
    Ok(text.part(kept).into())
}

/// A letter whose other case is several letters is kept, since a longer text would break a fixed-width line.
fn single(letter: char, mut other_case: impl ExactSizeIterator<Item = char>) -> char {
    if other_case.len() == 1 { other_case.next().unwrap_or(letter) } else { letter }
}

fn each_character(env: &mut Env, text: &Str, change: impl FnMut(char) -> char) -> Result<Val> {
    env.heap().charge(text.len());
    let changed: String = text.chars().map(change).collect();
    Str::admit(changed.len())?;
    Ok(changed.into())
}

#[inline]
fn change_case(
    env: &mut Env,
    value: &mut Val,
    of_ascii: impl FnOnce(&mut str),
    of_any: fn(char) -> char,
) -> Result<Val> {
    match value {
        Val::Text(text) if text.is_ascii() => {
            env.heap().charge(text.len());
            text.overwrite(of_ascii);
            Ok(std::mem::take(text).into())
        }
        _ => each_character(env, &*value.text()?, of_any),
    }
}

pub fn upper(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    change_case(env, &mut arguments[0], str::make_ascii_uppercase, |c| single(c, c.to_uppercase()))
}

pub fn lower(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    change_case(env, &mut arguments[0], str::make_ascii_lowercase, |c| single(c, c.to_lowercase()))
}

pub fn proper(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let mut in_word = false;
    each_character(env, &*arguments[0].text()?, |c| match std::mem::replace(&mut in_word, c.is_alphabetic()) {
        true => single(c, c.to_lowercase()),
        false => single(c, c.to_uppercase()),
    })
}

pub fn clean(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    assemble(env, arguments[0].text()?.split(char::is_control))
}
