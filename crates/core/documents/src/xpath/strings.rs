//! The string functions that count in characters or keep a part of their argument.

use hashbrown::HashMap;

use super::number::round;
use super::value::Text;

pub(super) fn before<'a>(text: Text<'a>, mark: &str) -> Text<'a> {
    let end = memchr::memmem::find(text.as_bytes(), mark.as_bytes()).unwrap_or(0);
    text.slice(0..end)
}

pub(super) fn after<'a>(text: Text<'a>, mark: &str) -> Text<'a> {
    let end = text.len();
    let start = memchr::memmem::find(text.as_bytes(), mark.as_bytes()).map_or(end, |found| found + mark.len());
    text.slice(start..end)
}

pub(super) fn substring(text: Text, start: f64, length: Option<f64>) -> Text {
    let first = round(start);
    let end = length.map_or(f64::INFINITY, |length| first + round(length));
    if first.is_nan() || end.is_nan() {
        return Text::Borrowed("");
    }
    let offset_of = |text: &str, count: usize| match text.as_bytes().get(..count) {
        None => text.len(),
        Some(start) if start.is_ascii() => count,
        Some(_) => text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset),
    };
    let skipped = (first - 1.0) as usize;
    let from = offset_of(&text, skipped);
    let to = from + offset_of(&text[from..], ((end - 1.0) as usize).saturating_sub(skipped));
    text.slice(from..to)
}

pub(super) fn translate(text: &str, from: &str, to: &str) -> String {
    // An entry holds the character's replacement, or nothing if it is removed.
    let (mut ascii, mut others) = ([None::<Option<char>>; 128], HashMap::new());
    let mut replacements = to.chars();
    for c in from.chars() {
        let replacement = replacements.next();
        match ascii.get_mut(c as usize) {
            Some(entry) => entry.get_or_insert(replacement),
            None => others.entry(c).or_insert(replacement),
        };
    }
    let entry = |c: char| ascii.get(c as usize).copied().unwrap_or_else(|| others.get(&c).copied());
    let mut translated = String::with_capacity(text.len());
    translated.extend(text.chars().filter_map(|c| entry(c).unwrap_or(Some(c))));
    translated
}
