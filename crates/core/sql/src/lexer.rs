//! Just enough of SQL's lexical rules to tell code from strings and comments. It accepts any text.

use std::ops::Range;

use crate::Dialect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Space,
    Comment,
    /// A keyword, a name or a number.
    Word,
    QuotedName,
    String,
    /// `$1`.
    Parameter,
    /// `%Name`.
    Meta,
    Symbol,
    /// A string, name or comment that is never closed.
    Unclosed,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub range: Range<usize>,
}

impl Token<'_> {
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Space | Kind::Comment)
    }

    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// A parameter's place in the list, from 0.
    pub fn parameter(&self) -> Option<usize> {
        if self.kind == Kind::Parameter { parameter_index(self.text) } else { None }
    }
}

pub fn parameter_index(text: &str) -> Option<usize> {
    text.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub fn tokens(text: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &text[at..];
        let (kind, length) = measure(rest, rest.chars().next()?, dialect);
        let (kind, length) = length.map_or((Kind::Unclosed, rest.len()), |length| (kind, length));
        at += length;
        Some(Token { kind, text: &rest[..length], range: at - length..at })
    })
}

/// The tokens that are neither space nor comment, each with its depth in parentheses.
pub fn code(text: &str, dialect: Dialect) -> impl Iterator<Item = (Token<'_>, i32)> + Clone {
    let mut depth = 0;
    tokens(text, dialect).filter(Token::is_code).map(move |token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        (token, depth)
    })
}

/// The text with each parameter replaced.
pub fn replace_parameters(text: &str, dialect: Dialect, mut with: impl FnMut(usize) -> String) -> String {
    tokens(text, dialect).map(|token| token.parameter().map_or_else(|| token.text.to_owned(), &mut with)).collect()
}

fn measure(rest: &str, first: char, dialect: Dialect) -> (Kind, Option<usize>) {
    let run =
        |from: usize, within: fn(char) -> bool| rest[from..].find(|c| !within(c)).map_or(rest.len(), |n| from + n);
    let second = rest[first.len_utf8()..].chars().next().unwrap_or(' ');
    let postgres = dialect == Dialect::Postgres;
    match (first, second) {
        _ if first.is_whitespace() => (Kind::Space, Some(run(0, char::is_whitespace))),
        ('-', '-') => (Kind::Comment, Some(run(0, |c| c != '\n' && c != '\r'))),
        ('/', '*') => (Kind::Comment, comment_end(rest, postgres)),
        ('\'', _) => (Kind::String, quoted_end(rest, 0, false)),
        ('e' | 'E', '\'') if postgres => (Kind::String, quoted_end(rest, 1, true)),
        ('x' | 'X' | 'b' | 'B' | 'n' | 'N', '\'') => (Kind::String, quoted_end(rest, 1, false)),
        ('"', _) => (Kind::QuotedName, quoted_end(rest, 0, false)),
        ('`', _) if !postgres => (Kind::QuotedName, quoted_end(rest, 0, false)),
        ('[', _) if !postgres => (Kind::QuotedName, rest.find(']').map(|end| end + 1)),
        ('$', '0'..='9') => (Kind::Parameter, Some(run(1, |c| c.is_ascii_digit()))),
        ('$', _) => {
            let tag_end = run(1, |c| c.is_alphanumeric() || c == '_');
            if !rest[tag_end..].starts_with('$') {
                return (Kind::Symbol, Some(1));
            }
            let (tag, body) = rest.split_at(tag_end + 1);
            (Kind::String, body.find(tag).map(|end| end + 2 * tag.len()))
        }
        ('%', 'a'..='z' | 'A'..='Z') => (Kind::Meta, Some(run(1, |c| c.is_ascii_alphanumeric()))),
        _ if is_word_char(first) => (Kind::Word, Some(run(0, is_word_char))),
        _ => (Kind::Symbol, Some(first.len_utf8())),
    }
}

fn quoted_end(rest: &str, open: usize, backslash_escapes: bool) -> Option<usize> {
    let bytes = rest.as_bytes();
    let mut at = open + 1;
    loop {
        let byte = *bytes.get(at)?;
        if byte == bytes[open] && bytes.get(at + 1) != Some(&byte) {
            return Some(at + 1);
        }
        at += if byte == bytes[open] || (backslash_escapes && byte == b'\\') { 2 } else { 1 };
    }
}

fn comment_end(rest: &str, nests: bool) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match rest.as_bytes().get(at..at + 2)? {
            b"*/" => (depth, at) = (depth - 1, at + 2),
            b"/*" if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}
