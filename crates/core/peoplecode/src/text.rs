//! A script's text values.

use std::fmt;
use std::ops::Deref;

use ecow::EcoString;

use crate::{Fault, Result};

pub const MAX_TEXT_BYTES: usize = 256 << 20;

/// Short text needs no allocation, long text is shared, and text with one owner grows in place.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Str {
    text: EcoString,
    characters: usize,
}

impl Str {
    /// For a caller that knows the count, such as of a part of ASCII text.
    #[inline]
    pub fn counted(text: &str, characters: usize) -> Self {
        Self { text: text.into(), characters }
    }

    #[inline]
    pub fn characters(&self) -> usize {
        self.characters
    }

    /// Whether positions in bytes and in characters are the same.
    #[inline]
    pub fn is_ascii(&self) -> bool {
        self.characters == self.text.len()
    }

    /// Refuses a length in bytes that no text may have. Ask before allocating.
    #[inline]
    pub fn admit(bytes: usize) -> Result<()> {
        if bytes <= MAX_TEXT_BYTES {
            return Ok(());
        }
        let fault = Fault::new(format!("the text would be longer than the limit of {} MB", MAX_TEXT_BYTES >> 20));
        Err(fault.with_hint("write it to a file or a table in parts".to_owned()).fatal())
    }

    #[inline]
    pub fn append(&mut self, other: &Self) -> Result<()> {
        Self::admit(self.len() + other.len())?;
        self.text.push_str(other);
        self.characters += other.characters;
        Ok(())
    }
}

#[inline]
fn count(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Self {
        Self::counted(text, count(text))
    }
}

impl From<EcoString> for Str {
    #[inline]
    fn from(text: EcoString) -> Self {
        Self { characters: count(&text), text }
    }
}

impl fmt::Write for Str {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        self.characters += count(text);
        Ok(())
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
