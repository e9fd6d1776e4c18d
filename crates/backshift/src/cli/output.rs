//! Results on standard output, everything else on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value as JSON, or else the text for people.
    pub fn result(self, value: &impl Serialize, text: impl FnOnce() -> String) {
        if self.json {
            return self.json(value);
        }
        // A reader that has gone, such as `head`, is not this command's failure.
        _ = writeln!(io::stdout(), "{}", printable(text().trim_end()));
    }

    /// Prints the value only if JSON was asked for.
    pub fn json(self, value: &impl Serialize) {
        if self.json {
            let mut out = BufWriter::new(io::stdout().lock());
            _ = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from).and_then(|()| writeln!(out));
        }
    }
}

/// A result that exists nowhere else, so a full disk must not go unnoticed.
pub fn print_bytes(bytes: &[u8]) -> backshift::Result<()> {
    match write_whole(bytes) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(super::refused(
            format!("the run is done, but its result cannot be written: {error}"),
            "make room for it; if the transform also writes to the database, that is committed",
        )),
        _ => Ok(()),
    }
}

/// Exactly these bytes, unless they go to a terminal.
pub fn write_whole(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let written = match out.is_terminal() {
        true => writeln!(out, "{}", printable(String::from_utf8_lossy(bytes).replace("\r\n", "\n").trim_end())),
        false => out.write_all(bytes),
    };
    written.and_then(|()| out.flush())
}

pub fn complain(text: &str) {
    _ = io::stderr().write_all(format!("{}\n", printable(text)).as_bytes());
}

/// Data must not be able to send commands to the terminal.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\n' && c != '\t' { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

/// Columns whose numbers are in `numeric` are aligned to the right.
pub fn table<H: ToString>(header: &[H], numeric: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(H::to_string)).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
