//! A file that holds the flags of `psae`.

use backshift::Result;
use backshift_definitions::decode_text;

use super::flags::Word;
use crate::cli::input::read_limited;
use crate::cli::invalid;

const MAX_BYTES: usize = 1 << 20;
/// A word processor's quotes count too.
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
/// What continues a line in a shell, in cmd.exe and in PowerShell.
const CONTINUATIONS: [&str; 3] = ["\\", "^", "`"];
/// Old Windows tools end a file with it.
const CONTROL_Z: char = '\x1a';

/// Not a shell's rules: a backslash, and a quote or `#` inside a word, are parts of paths and passwords.
pub fn words(file: &str) -> Result<Vec<Word>> {
    let bytes = read_limited(file.as_ref(), MAX_BYTES, "name a file that holds flags such as `-AI PROGRAM`")?;
    let text = decode_text(file, &bytes).map_err(|problem| invalid(problem, "UTF-16 needs a byte order mark"))?;
    let mut words = Vec::new();
    for (number, line) in (1..).zip(text.trim_end_matches(|c: char| c == CONTROL_Z || c.is_whitespace()).lines()) {
        let (place, mut rest) = (format!("{file}:{number}"), line.trim());
        if rest.starts_with('#') {
            continue;
        }
        while !rest.is_empty() && !CONTINUATIONS.contains(&rest) {
            let unclosed = || invalid(format!("{place}: a quote is never closed"), "close it on the same line");
            let (word, after) = match QUOTES.iter().find_map(|(open, close)| Some((rest.strip_prefix(*open)?, close))) {
                Some((inside, close)) => inside.split_once(*close).ok_or_else(unclosed)?,
                None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
            };
            words.push((word.to_owned(), Some(place.clone())));
            rest = after.trim_start();
        }
    }
    Ok(words)
}
