//! Making text safe inside quotes, URLs and web pages.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::assemble;
use crate::{Env, Fault, Result, Val};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_URL: &AsciiSet = &{
    let (mut set, mut delimiters): (_, &[u8]) = (IN_QUERY.union(AsciiSet::EMPTY), b":/?#[]@!$&'()*+,;=");
    while let [delimiter, rest @ ..] = delimiters {
        (set, delimiters) = (set.remove(*delimiter), rest);
    }
    set
};

/// Each character as it is, or as `escape` spells it.
fn escaped(text: &str, escape: impl Fn(char) -> Option<Cow<'static, str>>) -> impl Iterator<Item = Cow<'_, str>> {
    text.char_indices().map(move |(at, c)| escape(c).unwrap_or(Cow::Borrowed(&text[at..at + c.len_utf8()])))
}

pub fn quote(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let (text, mark) = (arguments[0].text()?, || std::iter::once("\"".into()));
    assemble(env, mark().chain(escaped(&text, |c| (c == '"').then_some("\"\"".into()))).chain(mark()))
}

pub fn url(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    assemble(env, utf8_percent_encode(&arguments[0].text()?, IN_URL))
}

pub fn query(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    assemble(env, utf8_percent_encode(&arguments[0].text()?, IN_QUERY))
}

pub fn unencode(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let text = arguments[0].text()?;
    let decoded = percent_decode_str(&text).decode_utf8();
    assemble(env, [decoded.map_err(|_| Fault::about(&arguments[0], "has `%XX` codes that are not UTF-8"))?])
}

pub fn html(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    const ENTITIES: [(char, &str); 5] =
        [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    let entity = |c| ENTITIES.into_iter().find(|(special, _)| *special == c).map(|(_, entity)| entity.into());
    assemble(env, escaped(&arguments[0].text()?, entity))
}

pub fn javascript(env: &mut Env, arguments: &mut [Val]) -> Result<Val> {
    let escape = |c: char| match c {
        '"' | '\'' | '\\' | '\n' | '\r' | '\t' => Some(c.escape_default().to_string().into()),
        // `</script>` ends a script even inside its quotes.
        _ if c.is_control() || matches!(c, '<' | '\u{2028}' | '\u{2029}') => {
            Some(format!("\\u{:04x}", u32::from(c)).into())
        }
        _ => None,
    };
    assemble(env, escaped(&arguments[0].text()?, escape))
}
