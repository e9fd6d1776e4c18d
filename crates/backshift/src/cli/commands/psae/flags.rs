//! What the flags of `psae` ask for.
//!
//! Invariant: no message repeats a word that could be a password, or a part of one.

use backshift::{Error, Result};

use crate::cli::invalid;

const USED: [&str; 8] = ["-AI", "-R", "-I", "-CO", "-CD", "-DR", "-DEBUG", "-TRACE"];
const PASSWORDS: [&str; 2] = ["-CP", "-CW"];
const MEANINGLESS: [&str; 9] =
    ["-CT", "-CS", "-CI", "-DBFLAGS", "-TOOLSTRACESQL", "-TOOLSTRACEPC", "-OT", "-OF", "-FP"];

const TRACE_STEPS_AND_SQL: u32 = 1 | 2;
const TRACE_TIMINGS: u32 = 128;
/// Every run stores its timings.
const TRACE_STORED_TIMINGS: u32 = 1024;

/// With `FILE:LINE`, if it is from a file.
pub type Word = (String, Option<String>);

pub struct Flags {
    pub program: String,
    pub run_control: String,
    /// The one to restart.
    pub run: Option<i64>,
    pub operator: Option<String>,
    pub database: Option<String>,
    pub disables_restart: bool,
    pub traces: bool,
    pub prints_timings: bool,
    pub without_effect: Vec<String>,
}

impl Flags {
    pub fn read(words: impl IntoIterator<Item = Word>) -> Result<Self> {
        let given = Given::pair(words)?;
        let program = given.text("-AI").filter(|name| !name.is_empty());
        let program = program.ok_or_else(|| invalid("no program is named".into(), "add `-AI PROGRAM`"))?;
        let run = given.value("-I", "a run's number, or 0", |text| text.parse().ok().filter(|run: &i64| *run >= 0))?;
        let (run, disables_restart) = (run.filter(|run| *run > 0), given.is_yes("-DR")?);
        if run.is_some() && disables_restart {
            let message = "`-I` asks for a restart, which `-DR Y` rules out";
            return Err(invalid(message.into(), "give `-I 0` for a new run, or `-DR N`"));
        }
        let trace: u32 = given.value("-TRACE", "a sum of bits, such as 131", |text| text.parse().ok())?.unwrap_or(0);
        let other_bits = trace & !(TRACE_STEPS_AND_SQL | TRACE_TIMINGS | TRACE_STORED_TIMINGS);
        let debugs = given.is_yes("-DEBUG")?;
        let without_effect = given.0.iter().filter_map(|(flag, _)| match *flag {
            "-TRACE" => (other_bits > 0).then(|| format!("-TRACE {other_bits}")),
            "-DEBUG" => debugs.then(|| "-DEBUG".into()),
            "-CO" => run.map(|_| "-CO (a restart keeps its operator)".into()),
            _ => (!USED.contains(flag)).then(|| flag.to_string()),
        });
        Ok(Self {
            without_effect: without_effect.collect(),
            run_control: given.text("-R").unwrap_or_default(),
            operator: given.text("-CO"),
            database: given.text("-CD"),
            traces: trace & TRACE_STEPS_AND_SQL > 0,
            prints_timings: trace & TRACE_TIMINGS > 0,
            program,
            run,
            disables_restart,
        })
    }
}

/// Each flag with its value.
struct Given(Vec<(&'static str, Word)>);

impl Given {
    fn pair(words: impl IntoIterator<Item = Word>) -> Result<Self> {
        let (mut given, mut words) = (Self(Vec::new()), words.into_iter());
        while let Some(word) = words.next() {
            let flag = known(&word.0).ok_or_else(|| not_a_flag(&word, given.0.last().map(|(flag, _)| *flag)))?;
            // An unset shell variable leaves the next flag where the value should be.
            let Some(value) = words.next().filter(|(value, _)| known(value).is_none()) else {
                return Err(wrong(&word, &format!("`{flag}` has no value"), "give it one, or leave the flag out"));
            };
            if given.text(flag).is_some() {
                return Err(wrong(&word, &format!("`{flag}` is given twice"), "remove one"));
            }
            given.0.push((flag, value));
        }
        Ok(given)
    }

    fn word(&self, flag: &str) -> Option<&Word> {
        self.0.iter().find(|(given, _)| *given == flag).map(|(_, value)| value)
    }

    fn text(&self, flag: &str) -> Option<String> {
        self.word(flag).map(|(text, _)| text.clone())
    }

    fn value<T>(&self, flag: &str, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let misread = |word| wrong(word, &format!("the value of `{flag}` is wrong"), &format!("give {expected}"));
        self.word(flag).map(|word| read(&word.0).ok_or_else(|| misread(word))).transpose()
    }

    fn is_yes(&self, flag: &str) -> Result<bool> {
        let answer = |text: &str| ["N", "Y"].iter().position(|letter| text.eq_ignore_ascii_case(letter));
        Ok(self.value(flag, "Y or N", answer)? == Some(1))
    }
}

fn all() -> impl Iterator<Item = &'static str> {
    USED.into_iter().chain(PASSWORDS).chain(MEANINGLESS)
}

fn known(word: &str) -> Option<&'static str> {
    all().find(|flag| flag.eq_ignore_ascii_case(word))
}

fn not_a_flag(word: &Word, previous: Option<&str>) -> Error {
    let upper = word.0.to_ascii_uppercase();
    let is_harmless = upper.starts_with('-')
        && upper.chars().all(|c| c == '-' || c.is_ascii_alphabetic())
        && PASSWORDS
            .iter()
            .all(|flag| !upper.trim_start_matches('-').starts_with(&flag[1..]) && previous != Some(flag));
    let problem = match (is_harmless, previous) {
        (true, _) => format!("unknown flag `{}`", word.0),
        (false, Some(flag)) => format!("the word after the value of `{flag}` is not a flag"),
        (false, None) => "the first word is not a flag".into(),
    };
    let flags = all().collect::<Vec<_>>().join(" ");
    let help = format!(
        "each of {flags} takes a space and one value, quoted if it has spaces; backshift's own options go first"
    );
    wrong(word, &problem, &help)
}

fn wrong((_, place): &Word, problem: &str, help: &str) -> Error {
    invalid(place.as_ref().map_or_else(|| problem.to_owned(), |place| format!("{place}: {problem}")), help)
}
