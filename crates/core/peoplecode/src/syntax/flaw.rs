//! Mistakes that show in a single token, most of them habits from other languages.

use super::token::Keyword;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    OpenText,
    /// With what would close it.
    OpenComment(&'static str),
    CurlyQuotes,
    OddSpace,
    LineComment,
    DoubleEquals,
    CompoundAssignment,
    DoubleAmpersand,
    DoubleBar,
    Exclamation,
    Misjoined(Keyword),
    LettersInNumber,
    NamelessVariable,
    Stray,
}

impl Flaw {
    /// The cause and the next step.
    pub fn explain(self, written: &str) -> (String, String) {
        let first = written.chars().next().unwrap_or_default();
        let code = u32::from(first);
        let foreign = |help: &str| (format!("PeopleCode has no `{written}`"), help.to_owned());
        match self {
            Self::OpenText => (
                "this text is never closed".into(),
                format!("end it with `{first}`; inside it, write that quote twice"),
            ),
            Self::OpenComment(closer) => ("this comment is never closed".into(), format!("end it with `{closer}`")),
            Self::CurlyQuotes => ("this text is in curly quotes".into(), "retype them as straight quotes, `\"`".into()),
            Self::OddSpace => (
                format!("there is a non-breaking or invisible space here (U+{code:04X})"),
                "retype it as a plain space".into(),
            ),
            Self::LineComment => ("`//` does not start a comment".into(), "write `/* … */`".into()),
            Self::DoubleEquals => foreign("compare with `=`"),
            Self::CompoundAssignment => {
                foreign(&format!("write it out: `&x = &x {first} {}`", if written == "++" { "1" } else { "…" }))
            }
            Self::DoubleAmpersand => foreign("write `And`"),
            Self::DoubleBar => foreign("join texts with `|`, and conditions with `Or`"),
            Self::Exclamation => foreign("write `Not`"),
            Self::Misjoined(keyword) => foreign(&format!("write `{}`", keyword.spelling())),
            Self::LettersInNumber => {
                ("this is not a number".into(), "write digits with at most one point, and no exponent".into())
            }
            Self::NamelessVariable => {
                ("`&` must be followed by a variable's name".into(), "to join texts, write `|`".into())
            }
            Self::Stray => {
                let help = match first {
                    '{' | '}' => "blocks end with a word, such as `End-If`",
                    '%' => "for a remainder, write `Mod(a, b)`",
                    '^' => "for a power, write `**`",
                    '\\' => "texts have no escapes: write a quote twice, and a line break as `Char(10)`",
                    '–' | '—' | '−' => "retype it as `-`",
                    _ => "remove it, or put it in quotes",
                };
                let shown = if first.is_control() { format!("U+{code:04X}") } else { format!("`{first}`") };
                (format!("{shown} has no meaning here"), help.into())
            }
        }
    }
}
