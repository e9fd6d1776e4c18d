//! Making one text from another.

use ecow::EcoString;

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
    let matches = if old.is_empty() { 0 } else { between(&text, &old).count() - 1 };
    if matches == 0 {
        return Ok(text.into_owned().into());
    }
    let bytes = (text.len() - matches * old.len()).saturating_add(matches.saturating_mul(new.len()));
    let mut result = with_room(env, bytes)?;
    for (number, piece) in between(&text, &old).enumerate() {
        if number > 0 {
            result.push_str(&new);
        }
        result.push_str(piece);
    }
    Ok(result.into())
}

fn with_room(env: &mut Env, bytes: usize) -> Result<EcoString> {
    Str::admit(bytes)?;
    env.heap().charge(bytes);
    Ok(EcoString::with_capacity(bytes))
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
    Ok(Str::counted(&text.repeat(times), text.characters() * times).into())
}

pub fn trim_start(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    trim(env, arguments, |text, unwanted| match unwanted {
        " " => text.trim_start_matches(' '),
        _ => text.trim_start_matches(|c| unwanted.contains(c)),
    })
}

pub fn trim_end(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    trim(env, arguments, |text, unwanted| match unwanted {
        " " => text.trim_end_matches(' '),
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
    Ok(kept.into())
}

/// A letter whose other case is several letters is kept, since a longer text would break a fixed-width line.
fn single(letter: char, mut other_case: impl ExactSizeIterator<Item = char>) -> char {
    if other_case.len() == 1 { other_case.next().unwrap_or(letter) } else { letter }
}

fn each_character(env: &mut Env, text: &Str, change: impl FnMut(char) -> char) -> Result<Val> {
    env.heap().charge(text.len());
    let changed: EcoString = text.chars().map(change).collect();
    Str::admit(changed.len())?;
    Ok(changed.into())
}

#[inline]
fn ascii_case(env: &mut Env, text: &Str, change: fn(&mut str)) -> Result<Val> {
    env.heap().charge(text.len());
    let mut changed = EcoString::from(&**text);
    change(changed.make_mut());
    Ok(changed.into())
}

pub fn upper(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match arguments[0].text()? {
        text if text.is_ascii() => ascii_case(env, &text, str::make_ascii_uppercase),
        text => each_character(env, &text, |c| single(c, c.to_uppercase())),
    }
}

pub fn lower(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    match arguments[0].text()? {
        text if text.is_ascii() => ascii_case(env, &text, str::make_ascii_lowercase),
        text => each_character(env, &text, |c| single(c, c.to_lowercase())),
    }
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
