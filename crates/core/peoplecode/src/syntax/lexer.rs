//! Cutting a script into tokens.

use super::flaw::Flaw;
use super::token::{EQUALS, Keyword, Kind, Token};
use super::tree::{Comparison, Operator};

/// A kind, a length in bytes and perhaps a flaw.
type Piece = (Kind, usize, Option<Flaw>);

/// Longer ones come first.
const SYMBOLS: &[(&str, Kind, Option<Flaw>)] = &[
    ("**", Kind::Operator(Operator::Power), None),
    ("<>", Kind::Comparison(Comparison::NotEqual), None),
    ("!=", Kind::Comparison(Comparison::NotEqual), None),
    ("<=", Kind::Comparison(Comparison::AtMost), None),
    (">=", Kind::Comparison(Comparison::AtLeast), None),
    ("==", EQUALS, Some(Flaw::DoubleEquals)),
    ("+=", EQUALS, Some(Flaw::CompoundAssignment)),
    ("-=", EQUALS, Some(Flaw::CompoundAssignment)),
    ("*=", EQUALS, Some(Flaw::CompoundAssignment)),
    ("/=", EQUALS, Some(Flaw::CompoundAssignment)),
    ("|=", EQUALS, Some(Flaw::CompoundAssignment)),
    ("++", Kind::Unreadable, Some(Flaw::CompoundAssignment)),
    ("&&", Kind::Keyword(Keyword::And), Some(Flaw::DoubleAmpersand)),
    ("||", Kind::Keyword(Keyword::Or), Some(Flaw::DoubleBar)),
    ("!", Kind::Keyword(Keyword::Not), Some(Flaw::Exclamation)),
    ("&", Kind::Bar, Some(Flaw::NamelessVariable)),
    ("=", EQUALS, None),
    ("<", Kind::Comparison(Comparison::Less), None),
    (">", Kind::Comparison(Comparison::Greater), None),
    ("+", Kind::Operator(Operator::Add), None),
    ("-", Kind::Operator(Operator::Subtract), None),
    ("*", Kind::Operator(Operator::Multiply), None),
    ("/", Kind::Operator(Operator::Divide), None),
    ("|", Kind::Bar, None),
    ("@", Kind::AtSign, None),
    (".", Kind::Dot, None),
    (",", Kind::Comma, None),
    (":", Kind::Colon, None),
    (";", Kind::Semicolon, None),
    ("(", Kind::Open, None),
    (")", Kind::Close, None),
    ("[", Kind::OpenBracket, None),
    ("]", Kind::CloseBracket, None),
];

/// Space and comments are left out unless they are flawed.
pub fn tokens(script: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut start = script.len() - script.trim_start_matches('\u{feff}').len();
    while let Some(first) = script[start..].chars().next() {
        let in_path = tokens.last().is_some_and(|last| matches!(last.kind, Kind::Dot | Kind::Colon));
        let (kind, length, flaw) = piece(&script[start..], first, in_path);
        if kind != Kind::Blank || flaw.is_some() {
            tokens.push(Token { kind, start, end: start + length, flaw });
        }
        start += length;
    }
    tokens
}

fn piece(rest: &str, first: char, in_path: bool) -> Piece {
    let second = rest.chars().nth(1).unwrap_or_default();
    match (first, second) {
        _ if first.is_ascii_whitespace() => (Kind::Blank, run(rest, |c| c.is_ascii_whitespace()), None),
        _ if is_odd_space(first) => (Kind::Blank, run(rest, is_odd_space), Some(Flaw::OddSpace)),
        ('/', '*') => comment(rest, "*/"),
        ('/', '+') => comment(rest, "+/"),
        ('<', '*') => nesting_comment(rest),
        ('/', '/') => (Kind::Blank, run(rest, |c| c != '\n'), Some(Flaw::LineComment)),
        ('"' | '\'', _) => text(rest, first),
        ('“' | '”' | '„' | '‘' | '’', _) => curly_text(rest, first),
        ('0'..='9', _) | ('.', '0'..='9') => number(rest),
        ('&', _) if is_in_variable(second) => (Kind::Variable, 1 + run(&rest[1..], is_in_variable), None),
        ('%', _) if begins_name(second) => (Kind::System, 1 + run(&rest[1..], is_in_name), None),
        ('#', _) if begins_name(second) => (Kind::Directive, directive_length(rest), None),
        _ if begins_name(first) => word(rest, in_path),
        _ => match SYMBOLS.iter().find(|(symbol, ..)| rest.starts_with(symbol)) {
            Some(&(symbol, kind, flaw)) => (kind, symbol.len(), flaw),
            None => (Kind::Unreadable, first.len_utf8(), Some(Flaw::Stray)),
        },
    }
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

fn begins_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '#' | '$')
}

fn is_in_variable(c: char) -> bool {
    is_in_name(c) || c == '@'
}

fn unclosed(rest: &str, flaw: Flaw) -> Piece {
    (Kind::Unreadable, rest.len(), Some(flaw))
}

/// Every opener is at least two bytes long, and shares none with its closer.
fn comment(rest: &str, closer: &'static str) -> Piece {
    match rest[2..].find(closer) {
        Some(end) => (Kind::Blank, 2 + end + closer.len(), None),
        None => unclosed(rest, Flaw::OpenComment(closer)),
    }
}

fn nesting_comment(rest: &str) -> Piece {
    let (mut depth, mut at) = (1_usize, 2);
    while depth > 0 {
        (depth, at) = match rest.as_bytes().get(at..at + 2) {
            Some(b"<*") => (depth + 1, at + 2),
            Some(b"*>") => (depth - 1, at + 2),
            Some(_) => (depth, at + 1),
            None => return unclosed(rest, Flaw::OpenComment("*>")),
        };
    }
    (Kind::Blank, at, None)
}

fn text(rest: &str, quote: char) -> Piece {
    let mut end = 0;
    while rest[end..].starts_with(quote) {
        let Some(length) = rest[end + 1..].find(quote) else { return unclosed(rest, Flaw::OpenText) };
        end += length + 2;
    }
    (Kind::Text, end, None)
}

fn curly_text(rest: &str, quote: char) -> Piece {
    let closers: &[char] =
        if matches!(quote, '‘' | '’') { &['‘', '’', '\'', '\n'] } else { &['“', '”', '"', '\n'] };
    let closer = rest.char_indices().skip(1).find(|(_, c)| closers.contains(c));
    (Kind::Text, closer.map_or(rest.len(), |(at, c)| at + c.len_utf8()), Some(Flaw::CurlyQuotes))
}

fn number(rest: &str) -> Piece {
    let digits = |text| run(text, |c| c.is_ascii_digit());
    let whole = digits(rest);
    let length = rest[whole..].strip_prefix('.').map_or(whole, |fraction| whole + 1 + digits(fraction));
    match run(&rest[length..], |c| c.is_alphanumeric() || matches!(c, '_' | '.')) {
        0 => (Kind::Number, length, None),
        extra => (Kind::Unreadable, length + extra, Some(Flaw::LettersInNumber)),
    }
}

/// The length of the first two words, if `joint` is all that parts them.
fn joined_length(rest: &str, first: usize, joint: char) -> Option<usize> {
    rest[first..].strip_prefix(joint).map(|second| first + 1 + run(second, is_in_name))
}

fn directive_length(rest: &str) -> usize {
    let length = run(rest, is_in_name);
    joined_length(rest, length, '-').filter(|_| rest[..length].eq_ignore_ascii_case("#End")).unwrap_or(length)
}

fn word(rest: &str, in_path: bool) -> Piece {
    let length = run(rest, is_in_name);
    let (written, after) = rest.split_at(length);
    if let Some(length) = joined_length(rest, length, '-')
        && let Some(keyword) = Keyword::find(&rest[..length])
    {
        return (Kind::Keyword(keyword), length, None);
    }
    // `Component.X`, `ERROR.Value` and `JOB.STEP` hold names, not keywords.
    let begins_path = after
        .strip_prefix(['.', ':'])
        .is_some_and(|next| next.starts_with(|c| begins_name(c) || matches!(c, '"' | '*')));
    if in_path || begins_path {
        return (Kind::Name, length, None);
    }
    if written.eq_ignore_ascii_case("Rem") || written.eq_ignore_ascii_case("Remark") {
        return comment(rest, ";");
    }
    if let Some(keyword) = Keyword::find(written) {
        return (Kind::Keyword(keyword), length, None);
    }
    // `EndSet(…)` may be a function of the user.
    let misjoined = [Some(length), joined_length(rest, length, ' ')].into_iter().flatten().find_map(|length| {
        let keyword = Keyword::find_misjoined(&rest[..length]).filter(|_| !rest[length..].starts_with('('))?;
        Some((Kind::Keyword(keyword), length, Some(Flaw::Misjoined(keyword))))
    });
    misjoined.unwrap_or((Kind::Name, length, None))
}
