//! Source files, and places in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::PROJECT_FILE;

#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// Relative to the project, with `/` between folders.
    pub path: String,
    pub text: String,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into() })
    }

    /// The text as it may be shown or stored. Offsets stay the same.
    pub fn public_text(&self) -> String {
        if self.path == PROJECT_FILE { mask_passwords(&self.text) } else { self.text.clone() }
    }
}

/// A range of bytes in a source.
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let start = source.text.floor_char_boundary(range.start);
        let end = source.text.ceil_char_boundary(range.end).max(start);
        Self { source: source.clone(), range: start..end }
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.source.text[..self.range.start].bytes().filter(|byte| *byte == b'\n').count() + 1
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.path, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Replaces each byte of the password in `scheme://user:password@host` and in `password=…` with a star.
pub fn mask_passwords(text: &str) -> String {
    let mut masked = text.to_owned();
    let mut mask = |range: Range<usize>| masked.replace_range(range.clone(), &"*".repeat(range.len()));
    for (at, marker) in text.match_indices("://") {
        let start = at + marker.len();
        let line = text[start..].lines().next().unwrap_or_default();
        // The last `@`, since a password that was not escaped may hold one.
        if let Some(end) = line.rfind('@')
            && let Some(colon) = line[..end].find(':')
        {
            mask(start + colon + 1..start + end);
        }
    }
    for (at, marker) in text.match_indices("password=") {
        let start = at + marker.len();
        let length = text[start..].find(['&', '"', '\n', '\r']).unwrap_or(text.len() - start);
        mask(start..start + length);
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_masked_in_place() {
        assert_eq!(mask_passwords("a: postgres://u:p@/é@h:1/d\nb: c@d"), "a: postgres://u:*****@h:1/d\nb: c@d");
        assert_eq!(mask_passwords("postgres://h:1/d?password=abc&x=1"), "postgres://h:1/d?password=***&x=1");
    }
}
