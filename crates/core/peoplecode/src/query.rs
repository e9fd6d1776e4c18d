//! A script's SQL: its markers become meta-SQL.

use backshift_sql::Dialect;
use backshift_sql::lexer::{Kind, Token, tokens};

use crate::division::Division;
use crate::{Fault, Result};

const MAX_MARKERS: usize = 32_000;

#[derive(Debug, Clone)]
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
        let (mut sql, mut division, mut at) = (String::with_capacity(written.len()), Division::default(), 0);
        while let Some(token) = tokens.get(at) {
            at += 1;
            match marker(&tokens, at - 1) {
                Some(Marker::Numbered(digits)) => {
                    let number = digits.parse().ok().filter(|number| (1..=MAX_MARKERS).contains(number));
                    let number = number
                        .ok_or_else(|| Fault::new(format!("a marker is `:1` to `:{MAX_MARKERS}`, not `:{digits}`")))?;
                    division.marker(number - 1);
                    sql += &format!(" %Argument({number})");
                    at += 1;
                }
                Some(Marker::Field(record, field)) => {
                    sql += &format!(" %Bind({record}.{field})");
                    at += 3;
                }
                None => {
                    division.token(token);
                    sql += token.text;
                }
            }
        }
        Ok(Self { id, sql, written: written.to_owned(), divides: division.finish() })
    }

    /// As written, with stars for its constants, which a script may have made out of secrets.
    pub fn without_constants(&self) -> String {
        let mut is_marker = false;
        let shown = tokens(&self.written, Dialect::Postgres).map(|token| {
            let follows_colon = std::mem::replace(&mut is_marker, token.is(":"));
            match token.kind {
                Kind::String | Kind::Unclosed | Kind::Comment => "***",
                Kind::Word if !follows_colon && token.text.starts_with(|first: char| first.is_ascii_digit()) => "***",
                _ => token.text,
            }
        });
        shown.collect()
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
        for (sql, decimal) in [
            ("update t set a = (:1 + b) / :2, c = :3 where id = :4 and :5 / 2", &[1, 2, 5][..]),
            ("select coalesce(:1, 0) / 4, 12 / greatest(1, abs(:2)), nullif(:3, 0), round(:4, :5) / 2", &[1, 2, 4]),
            ("select case when a = :1 then :2 when a = 3 then 4 else :3 end / 2, case :4 when 1 then 2 end", &[2, 3]),
            ("select length(substr(a, :1)) / 2, (select max(:2) from t where id = :3 limit :4) / 5", &[2]),
            ("with v as (select :1 as a, day + :2 as b) select a / 4, :3 from v", &[1]),
            ("select a / 4 from (values (:1), (:2)) as v (a) where b in (:3, :4)", &[1, 2]),
            ("select a from (select :1 as a) as v))", &[]),
        ] {
            let divides = Query::parse(sql, 0).unwrap().divides;
            let found: Vec<_> = (1..).zip(divides).filter_map(|(number, divides)| divides.then_some(number)).collect();
            assert_eq!(found, decimal, "{sql}");
        }
    }
}
