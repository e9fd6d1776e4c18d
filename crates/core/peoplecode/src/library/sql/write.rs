//! Writes for which a duplicate key is an answer rather than an error.

use std::rc::Rc;

use backshift_sql::Dialect;
use backshift_sql::lexer::{Kind, code};

use super::statement::{Bound, Effect, Statement};
use crate::builtin::Progress;
use crate::host::{Reply, Request, Sql, Wants};
use crate::query::Query;
use crate::{Env, Result, Val};

/// How much of the answer anyone will look at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Nothing,
    /// The count of an update or a delete.
    Count,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It was not waited for.
    Sent,
    Changed(u64),
    Duplicate,
}

impl Bound {
    /// A duplicate that nobody would hear of skips a single row's insert, and is an error in any other write.
    pub fn write(
        self,
        env: &mut Env,
        patience: Patience,
        then: impl FnOnce(&mut Env, &mut [Val], Outcome) -> Result<Progress> + 'static,
    ) -> Result<Progress> {
        let skipping = self.statement.skipping_duplicate.get_or_init(|| self.statement.skipping(env)).clone();
        let skips = skipping.is_some();
        let wants = match patience {
            Patience::Nothing => Wants::Nothing,
            Patience::Count if skips => Wants::Nothing,
            Patience::All if !skips && self.statement.effect == Effect::Stores => Wants::CountUnlessDuplicate,
            Patience::Count | Patience::All => Wants::Count,
        };
        let query = skipping.unwrap_or_else(|| self.statement.query.clone());
        Progress::need(Request::Sql(Sql { query, arguments: self.arguments, wants }), move |env, arguments, reply| {
            let outcome = match reply {
                Reply::Done => Outcome::Sent,
                Reply::Count(0) if skips => Outcome::Duplicate,
                Reply::Count(count) => Outcome::Changed(count),
                Reply::Duplicate => Outcome::Duplicate,
                _ => return Err(super::unexpected_reply()),
            };
            then(env, arguments, outcome)
        })
    }
}

impl Statement {
    /// It needs no savepoint. A view does not take the clause.
    fn skipping(&self, env: &mut Env) -> Option<Rc<Query>> {
        let (target, insert) = single_row_insert(&self.query.written)?;
        env.host.layout(&target.into()).ok().filter(|layout| !layout.is_view)?;
        env.session.query(&format!("{insert} ON CONFLICT DO NOTHING").as_str().into()).ok()
    }
}

/// The table of `INSERT INTO table [(…)] VALUES (…)`, and the statement up to its last parenthesis.
fn single_row_insert(text: &str) -> Option<(&str, &str)> {
    // This leaves only the `)` of each pair of parentheses.
    let top = code(text, Dialect::Postgres).filter(|(_, depth)| *depth == 0).map(|(token, _)| token);
    let mut top: Vec<_> = top.collect();
    top.pop_if(|last| last.is(";"));
    let [insert, into, first, target @ .., values, end] = &top[..] else { return None };
    if !(insert.is("INSERT") && into.is("INTO") && values.is("VALUES") && end.is(")")) {
        return None;
    }
    let name = match target {
        [close] | [close, _] if first.is("%Table") => {
            text[first.range.end..close.range.start].trim().strip_prefix('(')?
        }
        [dot, name] | [dot, name, _] if dot.is(".") => &text[first.range.start..name.range.end],
        [] | [_] if first.kind != Kind::Meta => first.text,
        _ => return None,
    };
    Some((name.trim(), &text[..end.range.end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_row_of_values_is_a_plain_insert() {
        let plain = "insert into %Table(A) (b) values (:1, (SELECT 1))";
        assert_eq!(single_row_insert(&format!("{plain}; -- done")), Some(("A", plain)));
        assert_eq!(single_row_insert("INSERT INTO s.t VALUES (1)").unwrap().0, "s.t");
        for other in ["VALUES (1), (2)", "SELECT (1)", "VALUES (1) ON CONFLICT DO NOTHING", "VALUES (1) RETURNING (a)"]
        {
            assert_eq!(single_row_insert(&format!("INSERT INTO t (a) {other}")), None, "{other}");
        }
    }
}
