//! Keeping text apart from markup.

use std::fmt::Write;

use super::Writer;
use crate::error::{Error, Result, input, quoted};
use crate::xml::charset::Charset;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Text,
    Attribute,
    HtmlAttribute,
}

/// Fails for a character that the encoding lacks, in a place where no reference can stand for it.
pub(crate) fn check_encodable(text: &str, charset: Charset) -> Result<()> {
    if charset.is_unicode() {
        return Ok(());
    }
    let Some((offset, c)) = text.char_indices().find(|&(_, c)| !charset.holds(c)) else { return Ok(()) };
    let near = quoted(&text[text.floor_char_boundary(offset.saturating_sub(20))..text.ceil_char_boundary(offset + 20)]);
    let character = input(format_args!("`{c}` (U+{:04X})", c as u32));
    let message = format!("the output's encoding has no {character}, in {near}");
    Err(Error::new(message, "choose another encoding in xsl:output, or replace the character with translate()"))
}

impl Writer<'_> {
    pub(super) fn escaped(&mut self, text: &str, place: Place) {
        let (charset, mut written) = (self.style.charset, 0);
        let narrow = !charset.is_unicode();
        for (offset, byte) in text.bytes().enumerate() {
            let replacement = match byte {
                b'&' if place == Place::HtmlAttribute && text[offset..].starts_with("&{") => continue,
                b'&' => "&amp;",
                b'<' if place != Place::HtmlAttribute => "&lt;",
                b'>' if place != Place::HtmlAttribute => "&gt;",
                b'"' if place != Place::Text => "&quot;",
                b'\n' if place == Place::Attribute => "&#10;",
                b'\t' if place == Place::Attribute => "&#9;",
                b'\r' => "&#13;",
                0xC0.. if narrow => {
                    if let Some(c) = text[offset..].chars().next().filter(|&c| !charset.holds(c)) {
                        self.out.push_str(&text[written..offset]);
                        self.reference(c);
                        written = offset + c.len_utf8();
                    }
                    continue;
                }
                _ => continue,
            };
            self.out.extend([&text[written..offset], replacement]);
            written = offset + 1;
        }
        self.out.push_str(&text[written..]);
    }

    fn reference(&mut self, c: char) {
        _ = write!(self.out, "&#{};", c as u32);
    }

    pub(super) fn cdata(&mut self, mut text: &str) {
        loop {
            let stop = text.char_indices().find(|&(_, c)| c == '\r' || !self.style.charset.holds(c));
            let plain = &text[..stop.map_or(text.len(), |(offset, _)| offset)];
            if !plain.is_empty() {
                self.out.extend(["<![CDATA[", &plain.replace("]]>", "]]]]><![CDATA[>"), "]]>"]);
            }
            let Some((offset, c)) = stop else { return };
            self.reference(c);
            text = &text[offset + c.len_utf8()..];
        }
    }
}
