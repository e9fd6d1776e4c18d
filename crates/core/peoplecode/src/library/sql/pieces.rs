//! Finding the meta-SQL that takes a record from a marker.

use backshift_sql::Dialect;
use backshift_sql::lexer::{Kind, Token, tokens};

use crate::query::Query;
use crate::{Fault, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Insert,
    Update,
    Delete,
    SelectAll,
    SelectDistinct,
    SelectByKey,
    /// Up to its date, which follows as ordinary text with the closing parenthesis.
    SelectByKeyEffDt,
    KeyEqual,
    KeyEqualNoEffDt,
    OldKeyEqual,
    InsertValues,
    UpdatePairs,
}

/// Each with what goes between its parentheses.
const CONSTRUCTS: [(&str, Construct, &str); 12] = [
    ("%Insert", Construct::Insert, ":1"),
    ("%Update", Construct::Update, ":1[, :2]"),
    ("%Delete", Construct::Delete, ":1"),
    ("%SelectAll", Construct::SelectAll, ":1 [alias]"),
    ("%SelectDistinct", Construct::SelectDistinct, ":1 [alias]"),
    ("%SelectByKey", Construct::SelectByKey, ":1 [alias]"),
    ("%SelectByKeyEffDt", Construct::SelectByKeyEffDt, ":1 [alias], date"),
    ("%KeyEqual", Construct::KeyEqual, ":1 [alias]"),
    ("%KeyEqualNoEffDt", Construct::KeyEqualNoEffDt, ":1 [alias]"),
    ("%OldKeyEqual", Construct::OldKeyEqual, ":1 [alias]"),
    ("%InsertValues", Construct::InsertValues, ":1"),
    ("%UpdatePairs", Construct::UpdatePairs, ":1"),
];

/// Markers count from 0.
#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Value(usize),
    /// Where ordinary meta-SQL takes a record's name.
    Name(usize),
    Call(Call),
}

#[derive(Debug, PartialEq)]
pub struct Call {
    pub construct: Construct,
    pub record: usize,
    pub alias: Option<String>,
    /// The record whose key `%Update` looks for.
    pub old_key: Option<usize>,
}

pub struct Pieces(pub Vec<Piece>);

/// Whether the statement's final text depends on a record that it is given, or misuses a construct that does.
pub(crate) fn has_record_meta_sql(text: &str) -> bool {
    Query::parse(text, 0).is_ok_and(|query| Pieces::read(&query).map_or(true, |pieces| pieces.has_records()))
}

impl Pieces {
    pub fn read(query: &Query) -> Result<Self> {
        let all: Vec<_> = tokens(&query.sql, Dialect::Postgres).collect();
        let (mut rest, mut pieces) = (Rest(&all), Vec::new());
        // For each open parenthesis, the token before it and the commas inside it so far.
        let (mut open, mut last): (Vec<(&str, usize)>, _) = (Vec::new(), "");
        while let Some(token) = rest.0.first() {
            if token.is_code()
                && let Some(marker) = rest.marker()
            {
                let is_name = matches!(last, "(" | ",") && open.last().is_some_and(|(of, at)| takes_name(of, *at));
                pieces.push(if is_name { Piece::Name(marker) } else { Piece::Value(marker) });
                last = ")";
                continue;
            }
            rest.0 = &rest.0[1..];
            if let Some((name, construct, form)) = CONSTRUCTS.iter().find(|(name, ..)| token.is(name)) {
                let call = rest.call(*construct, form.contains("alias"));
                pieces.push(Piece::Call(call.ok_or_else(|| Fault::new(format!("write `{name}({form})`")))?));
                open.extend((*construct == Construct::SelectByKeyEffDt).then_some((*name, 1)));
                last = ")";
                continue;
            }
            match token.text {
                "(" => open.push((last, 0)),
                ")" => _ = open.pop(),
                "," => open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1),
                _ => {}
            }
            match pieces.last_mut() {
                Some(Piece::Text(text)) => *text += token.text,
                _ => pieces.push(Piece::Text(token.text.into())),
            }
            last = if token.is_code() { token.text } else { last };
        }
        Ok(Self(pieces))
    }

    pub fn has_records(&self) -> bool {
        self.record_markers().next().is_some()
    }

    pub fn record_markers(&self) -> impl Iterator<Item = usize> {
        let markers = self.0.iter().flat_map(|piece| match piece {
            Piece::Name(marker) => [Some(*marker), None],
            Piece::Call(call) => [Some(call.record), call.old_key],
            Piece::Text(_) | Piece::Value(_) => [None, None],
        });
        markers.flatten()
    }
}

fn takes_name(construct: &str, argument: usize) -> bool {
    match construct.to_ascii_uppercase().as_str() {
        "%TABLE" | "%TRUNCATETABLE" | "%UPDATESTATS" | "%EFFDTCHECK" | "%SUBREC" => argument == 0,
        "%LIST" | "%LISTBIND" | "%LISTEQUAL" | "%EXECUTEEDITS" => argument == 1,
        "%JOIN" => matches!(argument, 1 | 2),
        "%INSERTSELECT" | "%INSERTSELECTWITHLONGS" => true,
        _ => false,
    }
}

/// The tokens that are still to be read. A method that finds nothing takes nothing.
#[derive(Clone, Copy)]
struct Rest<'t>(&'t [Token<'t>]);

impl<'t> Rest<'t> {
    fn take(&mut self, accepts: impl Fn(&Token) -> bool) -> Option<&'t str> {
        let at = self.0.iter().position(Token::is_code).filter(|at| accepts(&self.0[*at]))?;
        let text = self.0[at].text;
        self.0 = &self.0[at + 1..];
        Some(text)
    }

    fn word(&mut self, word: &str) -> Option<&'t str> {
        self.take(|token| token.is(word))
    }

    fn marker(&mut self) -> Option<usize> {
        let mut rest = *self;
        rest.word("%Argument")?;
        rest.word("(")?;
        let marker = rest.take(|_| true)?.parse::<usize>().ok()?.checked_sub(1)?;
        rest.word(")")?;
        *self = rest;
        Some(marker)
    }

    fn call(&mut self, construct: Construct, takes_alias: bool) -> Option<Call> {
        self.word("(")?;
        let record = self.marker()?;
        let mut alias = self.take(|token| takes_alias && token.kind == Kind::Word);
        let mut old_key = None;
        match (construct, self.word(",")) {
            (Construct::SelectByKeyEffDt, comma) => _ = comma?,
            (Construct::Update, Some(_)) => old_key = Some(self.marker()?),
            (_, Some(_)) if takes_alias && alias.is_none() => {
                alias = Some(self.take(|token| token.kind == Kind::Word)?)
            }
            (_, Some(_)) => return None,
            (_, None) => {}
        }
        if construct != Construct::SelectByKeyEffDt {
            self.word(")")?;
        }
        Some(Call { construct, record, alias: alias.map(String::from), old_key })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_a_record_only_where_a_construct_takes_one() {
        let markers =
            |text| Pieces::read(&Query::parse(text, 0).unwrap()).unwrap().record_markers().collect::<Vec<_>>();
        assert_eq!(markers("%SelectAll(:1 A) WHERE %EffDtCheck(:3 B, A, :2) AND x IN (:4, :5)"), [0, 2]);
        assert_eq!(markers("%InsertSelect(:1, :2, A = f(:3, :4), B = :5) FROM %table ( :2 )"), [0, 1, 1]);
        assert_eq!(markers("%Update(:2, :1)"), [1, 0]);
        assert!(!has_record_meta_sql("SELECT '%Insert(:1)' FROM %Table(A) WHERE d = %DateIn(:1)"));
        assert!(has_record_meta_sql("%Insert(A)"));
    }
}
