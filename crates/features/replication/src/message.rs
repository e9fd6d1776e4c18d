//! Writing messages as the reader meets their rows. The packages give the same text.

use std::fmt::Write;

use backshift_exec::{Error, Kind, Result};
use backshift_value::{Time, Value};
use backshift_work::items::DEFAULT_MAX_BYTES;

use crate::Action;
use crate::dates::{iso_instant, wall_clock};
use crate::definition::Format;
use crate::plan::{Place, Plan, Shape, is_instant, is_number};

/// The data of one message.
pub(crate) struct Writer<'p> {
    plan: &'p Plan,
    /// For each level and each of its table's columns, where a row of the reader has it.
    positions: Vec<Vec<usize>>,
    children: Vec<Vec<usize>>,
    shape: Shape,
    /// The rows that have been entered and not left.
    open: Vec<Open>,
    pub data: String,
    /// Whether the master's row has been met.
    pub exists: bool,
    /// Its key, as it spells it.
    pub key: Vec<Value>,
}

/// A row, and how far its children have come.
struct Open {
    level: usize,
    child: usize,
    rows: usize,
}

impl<'p> Writer<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let positions = plan.levels.iter().map(|level| {
            let selected = level.selected(&[Shape::Insert, Shape::Update]);
            (0..level.table.columns.len()).map(|column| selected.binary_search(&column).unwrap_or(0)).collect()
        });
        let children = (0..plan.levels.len()).map(|level| plan.children(level).collect()).collect();
        let (open, data, key) = Default::default();
        Self { plan, positions: positions.collect(), children, shape: Shape::Insert, open, data, exists: false, key }
    }

    pub fn start(&mut self, shape: Shape) {
        (self.shape, self.exists) = (shape, false);
        self.open.clear();
        self.data.clear();
    }

    pub fn enter(&mut self, index: usize, values: &[Value]) -> Result<()> {
        let (plan, level) = (self.plan, &self.plan.levels[index]);
        let Some(columns) = level.shape(self.shape) else { return Ok(()) };
        let earlier =
            if index == 0 { usize::from(std::mem::replace(&mut self.exists, true)) } else { self.reach(Some(index)) };
        if earlier > 0 && (index == 0 || level.is_aggregate) {
            let hint = if index == 0 {
                "its `keys` must identify one row"
            } else {
                "narrow its `where`, or remove `aggregate`"
            };
            return Err(Error::new(Kind::Action, format!("`{}` has more than one row", *level.name)).with_hint(hint));
        }
        if index == 0 {
            self.key.clear();
            self.key.extend(level.keys.iter().map(|(_, key)| values[self.positions[0][*key]].clone()));
        }
        match plan.job.format {
            Format::Json => self.data += if earlier > 0 { ",{" } else { "{" },
            Format::Xml if index > 0 => _ = write!(self.data, "<{}>", *level.name),
            Format::Xml => {}
        }
        for (name, column) in columns {
            write_member(plan, name, (index, *column), &values[self.positions[index][*column]], &mut self.data)?;
        }
        if self.data.len() as u64 > DEFAULT_MAX_BYTES {
            let message = format!("its message would have more than {} MB", DEFAULT_MAX_BYTES >> 20);
            return Err(Error::new(Kind::Action, message).with_hint("replicate its children with a job of their own"));
        }
        self.open.push(Open { level: index, child: 0, rows: 0 });
        Ok(())
    }

    pub fn leave(&mut self, index: usize) {
        let level = &self.plan.levels[index];
        if level.shape(self.shape).is_some() {
            self.reach(None);
            self.open.pop();
            match self.plan.job.format {
                Format::Json => self.data.push('}'),
                Format::Xml if index > 0 => _ = write!(self.data, "</{}>", *level.name),
                Format::Xml => {}
            }
        }
    }

    /// Closes the open row's children before this one, or all, and gives how many rows this one has had.
    fn reach(&mut self, wanted: Option<usize>) -> usize {
        let Some(open) = self.open.last_mut() else { return 0 };
        let (out, is_json) = (&mut self.data, self.plan.job.format == Format::Json);
        while let Some(&child) = self.children[open.level].get(open.child) {
            let level = &self.plan.levels[child];
            let is_written = is_json && level.shape(self.shape).is_some();
            if is_written && open.rows == 0 {
                write_name(&level.name, out);
                out.extend((!level.is_aggregate).then_some('['));
            }
            if Some(child) == wanted {
                open.rows += 1;
                return open.rows - 1;
            }
            match (is_written, level.is_aggregate) {
                (true, false) => out.push(']'),
                (true, true) if open.rows == 0 => *out += "null",
                _ => {}
            }
            (open.child, open.rows) = (open.child + 1, 0);
        }
        0
    }
}

fn write_name(name: &str, out: &mut String) {
    out.extend((!out.ends_with('{')).then_some(','));
    write_string(name, out);
    out.push(':');
}

pub(crate) fn write_string(text: &str, out: &mut String) {
    if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        out.extend(["\"", text, "\""]);
    } else {
        _ = write!(out, "{}", serde_json::Value::from(text));
    }
}

fn write_xml(name: &str, text: &str, out: &mut String) -> Result<()> {
    for c in text.chars() {
        match c {
            '&' => *out += "&amp;",
            '<' => *out += "&lt;",
            '>' => *out += "&gt;",
            '"' => *out += "&quot;",
            '\r' => *out += "&#13;",
            '\t' | '\n' => out.push(c),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => {
                let message = format!("`{name}` has the character U+{:04X}, which XML cannot hold", c as u32);
                return Err(Error::new(Kind::Action, message).with_hint("correct the row, or use `format: json`"));
            }
            _ => out.push(c),
        }
    }
    Ok(())
}

fn write_member(plan: &Plan, name: &str, place: Place, value: &Value, out: &mut String) -> Result<()> {
    let time = plan.stored_time(plan.column(place), value);
    let value = time.as_ref().unwrap_or(value);
    let float = value.as_str().filter(|_| plan.is_float(plan.column(place))).and_then(|text| text.parse::<f64>().ok());
    let float = float.filter(|float| float.is_finite());
    let dated =
        |moment: backshift_value::DateTime| plan.job.dates.as_ref().map(|it| moment.strftime(&it.strftime).to_string());
    let text = match value {
        Value::Date(date) => dated(date.to_datetime(Time::midnight())),
        Value::DateTime(moment) => dated(*moment).or_else(|| Some(moment.to_string())),
        Value::Text(text) if is_instant(plan.column(place), plan.dialect) => match plan.job.dates {
            Some(_) => dated(wall_clock(text).ok_or_else(|| {
                Error::new(Kind::Action, format!("`{name}` has a time that `date_format` cannot write"))
            })?),
            None => Some(iso_instant(text)),
        },
        _ => float.map(|float| float.to_string()),
    };
    match (plan.job.format, text.as_deref().or(value.as_str())) {
        (Format::Xml, _) if value.is_null() => _ = write!(out, "<{name} null=\"true\"/>"),
        (Format::Xml, None) => _ = write!(out, "<{name}>{value}</{name}>"),
        (Format::Xml, Some(text)) => {
            out.extend(["<", name, ">"]);
            write_xml(name, text, out)?;
            out.extend(["</", name, ">"]);
        }
        (Format::Json, text) => {
            write_name(name, out);
            // Not `NaN` or `Infinity`, which JSON has no number for.
            let is_finite = |text: &str| text.ends_with(|c: char| c.is_ascii_digit());
            match (value, text) {
                (Value::Null, _) => *out += "null",
                (Value::Int(whole), _) => *out += itoa::Buffer::new().format(*whole),
                (Value::Bool(_) | Value::Number(_), _) => _ = write!(out, "{value}"),
                (_, Some(text))
                    if plan.dialect == backshift_sql::Dialect::Postgres
                        && is_number(plan.column(place))
                        && is_finite(text) =>
                {
                    *out += text
                }
                (_, Some(text)) if float.is_some() => *out += text,
                (_, Some(text)) => write_string(text, out),
                (_, None) => write_string(&value.to_string(), out),
            }
        }
    }
    Ok(())
}

pub(crate) fn key_text(plan: &Plan, key: &[Value]) -> Result<String> {
    let is_json = plan.job.format == Format::Json;
    let mut text = String::from(if is_json { "{" } else { "" });
    for ((name, column), value) in plan.master().keys.iter().zip(key) {
        write_member(plan, name, (0, *column), value, &mut text)?;
    }
    text.extend(is_json.then_some('}'));
    Ok(text)
}

/// All of a message but its data.
pub(crate) struct Envelope<'e> {
    pub action: Action,
    pub id: i64,
    pub origin: Option<&'e str>,
    pub key: &'e str,
}

impl Envelope<'_> {
    /// A delete has no data.
    pub fn around(&self, plan: &Plan, data: Option<&str>) -> Result<String> {
        let (Self { action, id, origin, key }, job) = (self, &plan.job);
        let mut out = String::with_capacity(128 + key.len() + data.map_or(0, str::len));
        let optional = [
            ("sender", job.header.sender.as_deref()),
            ("receiver", job.header.receiver.as_deref()),
            ("origin", *origin),
        ];
        let optional = optional.into_iter().filter_map(|(name, text)| Some((name, text?)));
        if job.format == Format::Json {
            _ = write!(out, "{{\"job\":\"{}\",\"action\":\"{}\",\"id\":{id}", *job.name, action.name());
            for (name, text) in job.header.message.as_deref().map(|text| ("message", text)).into_iter().chain(optional)
            {
                write_name(name, &mut out);
                write_string(text, &mut out);
            }
            out.extend([",\"key\":", key, ",\"data\":", data.unwrap_or("null"), "}"]);
            return Ok(out);
        }
        let root = job.header.message.as_deref().unwrap_or(&job.name);
        _ = write!(out, "<{root} job=\"{}\" action=\"{}\" id=\"{id}\"", *job.name, action.name());
        for (name, text) in optional {
            out.extend([" ", name, "=\""]);
            write_xml(name, text, &mut out)?;
            out.push('"');
        }
        out.extend(["><key>", key, "</key>"]);
        out.extend(data.into_iter().flat_map(|data| ["<data>", data, "</data>"]));
        out.extend(["</", root, ">"]);
        Ok(out)
    }
}
