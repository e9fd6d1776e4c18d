//! Writing a value so that it stays data where it stands.

use std::fmt::Write;

use backshift_value::Value;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Escape {
    None,
    /// In a header or a subject, where a line break would start another.
    Line,
    PathSegment,
    Query,
    /// Between the quotes of a string.
    JsonString,
    JsonValue,
    Xml,
    Cdata,
    Html,
}

impl Escape {
    /// The error does not quote the value.
    pub fn write(self, value: &Value, out: &mut String) -> Result<(), &'static str> {
        let spelled;
        let text = match value {
            Value::Text(text) => text,
            // Other systems read ISO 8601, where the databases write a space.
            Value::DateTime(moment) if !matches!(self, Self::None | Self::Line | Self::Html) => {
                spelled = moment.to_string();
                spelled.as_str()
            }
            other => {
                spelled = other.to_string();
                spelled.as_str()
            }
        };
        match (self, value) {
            (Self::JsonValue, Value::Null) => *out += "null",
            (Self::None, _) | (Self::JsonValue, Value::Bool(_) | Value::Int(_) | Value::Number(_)) => *out += text,
            (Self::JsonValue, _) => *out += &json_string(text),
            (Self::JsonString, _) => {
                let quoted = json_string(text);
                *out += &quoted[1..quoted.len() - 1];
            }
            (Self::Line, _) => out.extend(text.chars().map(|c| if c.is_control() { ' ' } else { c })),
            // Each of these would name another resource, however it is encoded.
            (Self::PathSegment, _) if matches!(text, "" | "." | "..") => {
                return Err("is empty or only dots, and so cannot stand in the path of a URL");
            }
            (Self::PathSegment | Self::Query, _) => text.bytes().for_each(|byte| percent_encode(byte, out)),
            (Self::Xml | Self::Cdata, _) if !text.chars().all(is_xml_character) => {
                return Err("has a control character, which XML cannot hold");
            }
            // The text around it may complete a `]]>` too.
            (Self::Cdata, _) => *out += &text.replace(']', "]]]><![CDATA[").replace('>', "]]><![CDATA[>"),
            (Self::Xml | Self::Html, _) => text.chars().for_each(|c| write_markup(c, out)),
        }
        Ok(())
    }
}

fn json_string(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_else(|_| "\"\"".into())
}

fn percent_encode(byte: u8, out: &mut String) {
    match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'.' | b'_' | b'~' => out.push(byte.into()),
        _ => _ = write!(out, "%{byte:02X}"),
    }
}

fn is_xml_character(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

fn write_markup(c: char, out: &mut String) {
    match c {
        '&' => *out += "&amp;",
        '<' => *out += "&lt;",
        '>' => *out += "&gt;",
        // An attribute would turn the last three into spaces.
        '"' | '\'' | '\t' | '\n' | '\r' => _ = write!(out, "&#{};", u32::from(c)),
        _ if is_xml_character(c) => out.push(c),
        _ => out.push('\u{fffd}'),
    }
}
