//! The `format` of `xsl:number`: 1.2.3, (a), IV and so on.

use super::push_digits;
use crate::xpath::number;

/// The zeros of the scripts that count in tens: ASCII, Arabic, the Indic ones, Thai, Lao, Tibetan and full-width.
const ZEROS: &str = "0٠۰०০੦૦୦௦౦೦൦๐໐༠０";
const ALPHABETS: [&str; 6] = [
    "abcdefghijklmnopqrstuvwxyz",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "αβγδεζηθικλμνξοπρστυφχψω",
    "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
    "абвгдежзиклмнопрстуфхцчшщыэюя",
    "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
];
const ROMAN: [(u64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

pub(in crate::xslt) struct Sequence<'a> {
    pub format: &'a str,
    /// Whether `i` counts in letters and not in Roman numerals.
    pub alphabetic: bool,
    pub grouping: Option<(&'a str, usize)>,
}

impl Sequence<'_> {
    /// The numbers are whole and not negative.
    pub fn format(&self, numbers: &[f64]) -> String {
        if numbers.is_empty() {
            return String::new();
        }
        let (prefix, mut rest) =
            self.format.split_at(self.format.find(char::is_alphanumeric).unwrap_or(self.format.len()));
        let suffix = &rest[rest.trim_end_matches(|c: char| !c.is_alphanumeric()).len()..];
        rest = &rest[..rest.len() - suffix.len()];
        let (mut out, mut separator, mut token) = (String::from(prefix), ".", "1");
        for (index, &number) in numbers.iter().enumerate() {
            if let Some(start) = rest.find(char::is_alphanumeric) {
                separator = if index == 0 { separator } else { &rest[..start] };
                let length = rest[start..].find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len() - start);
                (token, rest) = rest[start..].split_at(length);
            }
            if index > 0 {
                out.push_str(separator);
            }
            self.push(&mut out, number, token);
        }
        out + suffix
    }

    fn push(&self, out: &mut String, number: f64, token: &str) {
        let first_letter = match token {
            "i" if self.alphabetic => "a",
            "I" if self.alphabetic => "A",
            _ => token,
        };
        let alphabet = ALPHABETS.iter().find(|letters| first_letter.chars().eq(letters.chars().take(1)));
        match (alphabet, token) {
            (Some(letters), _) if (1.0..1e15).contains(&number) => push_letters(out, number as u64, letters),
            (None, "i") if (1.0..=5000.0).contains(&number) => out.push_str(&roman(number as u64)),
            (None, "I") if (1.0..=5000.0).contains(&number) => out.push_str(&roman(number as u64).to_uppercase()),
            _ => {
                let last = token.chars().next_back().unwrap_or('1');
                let zero = ZEROS.chars().find(|&zero| (zero as u32..zero as u32 + 10).contains(&(last as u32)));
                let width = zero.map_or(1, |_| token.chars().count());
                push_digits(out, &number::print(number), width, zero.unwrap_or('0'), self.grouping);
            }
        }
    }
}

fn push_letters(out: &mut String, number: u64, letters: &str) {
    let base = letters.chars().count() as u64;
    if number > base {
        push_letters(out, (number - 1) / base, letters);
    }
    out.extend(letters.chars().nth(((number - 1) % base) as usize));
}

fn roman(mut number: u64) -> String {
    let mut numerals = String::new();
    for (value, numeral) in ROMAN {
        numerals.extend(std::iter::repeat_n(numeral, (number / value) as usize));
        number %= value;
    }
    numerals
}
