//! A script's SQL: its markers become meta-SQL.

use backshift_sql::Dialect;
use backshift_sql::lexer::{Kind, Token, tokens};

use crate::{Fault, Result};

const MAX_MARKERS: usize = 32_000;

#[derive(Debug)]
pub struct Query {
    /// No other query of the session has it.
    pub id: u64,
    /// With `%Argument(1)` for `:1`, and `%Bind(REC.FIELD)` for `:REC.FIELD`.
    pub sql: String,
    /// As the script gave it.
    pub written: String,
    /// For each marker, whether it takes part in a division, which must not become one of integers.
    pub divides: Vec<bool>,
}

impl Query {
    pub fn parse(written: &str, id: u64) -> Result<Self> {
        let tokens: Vec<_> = tokens(written, Dialect::Postgres).collect();
        let (mut sql, mut divides) = (String::with_capacity(written.len()), Vec::new());
        let (mut at, mut term, mut has_division) = (0, Vec::new(), false);
        while let Some(token) = tokens.get(at) {
            at += 1;
            match marker(&tokens, at - 1) {
                Some(Marker::Numbered(digits)) => {
                    let number = digits.parse().ok().filter(|number| (1..=MAX_MARKERS).contains(number));
                    let number = number
                        .ok_or_else(|| Fault::new(format!("a marker is `:1` to `:{MAX_MARKERS}`, not `:{digits}`")))?;
                    divides.resize(divides.len().max(number), false);
                    term.push(number - 1);
                    sql += &format!(" %Argument({number})");
                    at += 1;
                }
                Some(Marker::Field(record, field)) => {
                    sql += &format!(" %Bind({record}.{field})");
                    at += 3;
                }
                None => sql += token.text,
            }
            has_division |= token.text == "/";
            if ends_term(token) || at >= tokens.len() {
                term.drain(..).for_each(|marker| divides[marker] |= has_division);
                has_division = false;
            }
        }
        Ok(Self { id, sql, written: written.to_owned(), divides })
    }

    /// The highest marker's number.
    pub fn markers(&self) -> usize {
        self.divides.len()
    }
}

enum Marker<'t> {
    Numbered(&'t str),
    Field(&'t str, &'t str),
}

/// Not a cast (`a::int`) or a slice (`a[1:2]`).
fn marker<'t>(tokens: &[Token<'t>], at: usize) -> Option<Marker<'t>> {
    let before = |count: usize| at.checked_sub(count).map(|at| &tokens[at]);
    let is_slice = before(1).is_some_and(|last| last.kind == Kind::Word) && before(2).is_some_and(|open| open.is("["));
    if tokens[at].text != ":" || is_slice || before(1).is_some_and(|last| last.is(":")) {
        return None;
    }
    match &tokens[at + 1..] {
        [number, ..] if number.text.bytes().all(|byte| byte.is_ascii_digit()) => Some(Marker::Numbered(number.text)),
        [record, dot, field, ..] if record.kind == Kind::Word && dot.is(".") && field.kind == Kind::Word => {
            Some(Marker::Field(record.text, field.text))
        }
        _ => None,
    }
}

/// Whether no arithmetic goes on across the token.
fn ends_term(token: &Token) -> bool {
    [",", "=", "<", ">", "AND", "OR", "SELECT", "FROM", "WHERE", "SET", "LIMIT", "OFFSET", "IN", "BETWEEN"]
        .iter()
        .any(|word| token.is(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_told_from_casts_slices_and_text() {
        let query = Query::parse("select :2::int, a[1:3], ':4' /* :5 */, :A_AET.B where x=:1", 0).unwrap();
        let expected = "select  %Argument(2)::int, a[1:3], ':4' /* :5 */,  %Bind(A_AET.B) where x= %Argument(1)";
        assert_eq!((query.sql.as_str(), query.markers()), (expected, 2));
    }

    #[test]
    fn only_markers_in_a_division_are_decimal() {
        let query = Query::parse("update t set a = (:1 + b) / :2, c = :3 where id = :4 and :5 / 2", 0).unwrap();
        assert_eq!(query.divides, [true, true, false, false, true]);
    }
}
