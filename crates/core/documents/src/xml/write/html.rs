//! Where HTML is written differently from XML.

use std::fmt::Write;

use super::escape::Place;
use super::{Level, TextForm, Writer};
use crate::error::{Error, Result};
use crate::xml::NodeId;

const VOID: &str = "area base basefont br col embed frame hr img input isindex link meta param source track wbr";
const BLOCKS: &str = "address article aside base blockquote body caption center col colgroup dd div dl dt fieldset \
    footer form frame frameset h1 h2 h3 h4 h5 h6 head header hr html li link main meta nav ol optgroup option p pre \
    section style table tbody td tfoot th thead title tr ul";
const FLAGS: &str =
    "checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected";
const ADDRESSES: &str = "action archive background cite classid codebase data href longdesc profile src usemap";

fn is_among(name: &str, names: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|known| known.eq_ignore_ascii_case(name.as_bytes()))
}

fn suits_address(byte: u8) -> bool {
    byte.is_ascii() && byte != b'"'
}

/// Whether white space around the element does not show.
pub(super) fn is_block(name: &str) -> bool {
    is_among(name, BLOCKS)
}

impl Writer<'_> {
    pub(super) fn html_instruction(&mut self, start: &str) -> Result<()> {
        if start.contains('>') {
            return Err(Error::new("a processing instruction in HTML cannot hold `>`", "remove it"));
        }
        self.out.extend([start, ">"]);
        Ok(())
    }

    pub(super) fn html_attribute(&mut self, name: &str, value: &str) {
        if name.eq_ignore_ascii_case(value) && is_among(name, FLAGS) {
            self.out.extend([" ", name]);
        } else if !value.bytes().all(suits_address) && is_among(name, ADDRESSES) {
            let mut address = String::new();
            for byte in value.bytes() {
                _ = if suits_address(byte) { address.write_char(byte.into()) } else { write!(address, "%{byte:02X}") };
            }
            self.attribute("", name, &address, Place::HtmlAttribute);
        } else {
            self.attribute("", name, value, Place::HtmlAttribute);
        }
    }

    pub(super) fn finish_html_tag(&mut self, element: NodeId, level: &mut Level) -> Result<()> {
        let (document, name) = (self.document, self.document.qualified_name(element));
        self.out.push('>');
        level.has_end_tag = level.has_end_tag || !is_among(name, VOID);
        level.indents = level.indents && !is_among(name, "pre textarea");
        if is_among(name, "script style") {
            level.text = TextForm::Script;
            let end = format!("</{}", name.to_ascii_lowercase());
            if document.string_value(element).to_ascii_lowercase().contains(&end) {
                let message = format!("the text of <{name}> holds `{end}`, which would end it");
                return Err(Error::new(message, "write `<\\/` in place of `</`"));
            }
        }
        let states_type = |child| {
            let is_header = |attribute| is_among(document.qualified_name(attribute), "http-equiv");
            document.attributes(child).any(|a| is_header(a) && is_among(document.value(a), "content-type"))
        };
        if let Some(content_type) = self.style.html.as_ref().filter(|_| is_among(name, "head"))
            && !document.children(element).any(states_type)
        {
            if level.indents {
                self.new_line(self.outer.len() + 1);
            }
            self.out.push_str("<meta http-equiv=\"Content-Type\"");
            self.attribute("", "content", content_type, Place::HtmlAttribute);
            self.out.push('>');
        }
        Ok(())
    }
}
