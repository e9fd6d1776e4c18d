//! Which markers of a statement reach a division. A whole `number` is bound as an integer, so that indexes and
//! functions take it, except where that would make the division one of integers.

use backshift_sql::lexer::{Kind, Token};

/// Their result is one of their arguments, or has its type.
const PASS_ALL: [&str; 9] = ["COALESCE", "IFNULL", "NULLIF", "GREATEST", "LEAST", "ABS", "SUM", "MIN", "MAX"];
const PASS_FIRST: [&str; 7] = ["CAST", "MOD", "ROUND", "TRUNC", "%Round", "%Truncate", "%Abs"];
/// No arithmetic goes on across these. What follows the first kind is a result, and the second a condition.
const BEFORE_RESULT: [&str; 4] = ["SELECT", "VALUES", "THEN", "ELSE"];
const BEFORE_CONDITION: [&str; 13] =
    ["=", "<", ">", "AND", "OR", "FROM", "WHERE", "SET", "LIMIT", "OFFSET", "IN", "BETWEEN", "WHEN"];

#[derive(Default)]
pub struct Division {
    divides: Vec<bool>,
    group: Group,
    outer: Vec<Group>,
    /// What a parenthesis would hand on, if it came next.
    next: Passes,
    /// The markers that are a whole column of a subquery, which may be divided under its name.
    columns: Vec<usize>,
    has_division: bool,
}

/// The statement, a parenthesis or a `CASE`.
#[derive(Default)]
struct Group {
    passes: Passes,
    is_query: bool,
    term: Term,
    /// The markers that the group's value may be made of.
    results: Vec<usize>,
}

#[derive(Default)]
struct Term {
    markers: Vec<usize>,
    has_division: bool,
    has_sum: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Passes {
    #[default]
    All,
    First,
    Nothing,
}

impl Division {
    pub fn marker(&mut self, index: usize) {
        self.divides.resize(self.divides.len().max(index + 1), false);
        self.group.term.markers.push(index);
    }

    pub fn token(&mut self, token: &Token) {
        if matches!(token.kind, Kind::Space | Kind::Comment) {
            return;
        }
        let is_among = |words: &[&str]| words.iter().any(|word| token.is(word));
        let passes = std::mem::take(&mut self.next);
        if token.is("(") || token.is("CASE") {
            let passes = if token.is("(") { passes } else { Passes::Nothing };
            self.outer.push(std::mem::replace(&mut self.group, Group { passes, ..Group::default() }));
        } else if token.is(")") || token.is("END") {
            self.close();
        } else if token.is(",") {
            self.end_term(if self.group.passes == Passes::All { Passes::All } else { Passes::Nothing });
        } else if is_among(&BEFORE_RESULT) {
            self.end_term(Passes::All);
            self.group.is_query |= token.is("SELECT") || token.is("VALUES");
        } else if is_among(&BEFORE_CONDITION) {
            self.end_term(Passes::Nothing);
        } else if is_among(&PASS_FIRST) {
            self.next = Passes::First;
        } else if matches!(token.kind, Kind::Word | Kind::Meta) && !is_among(&PASS_ALL) {
            self.next = Passes::Nothing;
        } else {
            self.group.term.has_division |= token.is("/");
            self.group.term.has_sum |= token.is("+") || token.is("-");
        }
    }

    /// For each marker, whether it is divided or divides.
    pub fn finish(mut self) -> Vec<bool> {
        while !self.outer.is_empty() {
            self.close();
        }
        self.end_term(Passes::Nothing);
        self.columns.iter().for_each(|marker| self.divides[*marker] |= self.has_division);
        self.divides
    }

    fn close(&mut self) {
        self.end_term(Passes::Nothing);
        if let Some(outer) = self.outer.pop() {
            let inner = std::mem::replace(&mut self.group, outer);
            self.group.term.markers.extend(inner.results);
        }
    }

    fn end_term(&mut self, next: Passes) {
        let Term { markers, has_division, has_sum } = std::mem::take(&mut self.group.term);
        self.has_division |= has_division;
        markers.iter().for_each(|marker| self.divides[*marker] |= has_division);
        if std::mem::replace(&mut self.group.passes, next) != Passes::Nothing {
            // Days that are added to a date must stay whole.
            if self.group.is_query && !self.outer.is_empty() && !has_sum {
                self.columns.extend(&markers);
            }
            self.group.results.extend(markers);
        }
    }
}
