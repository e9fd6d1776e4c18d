//! What `SQLExec` leaves in its outputs under PeopleSoft's conventions, when it finds no row.
//!
//! Such tables take no null for text or a number, and a variable that is not declared has no type to tell which blank
//! it needs. So the column's type decides, as far as the statement's text and the records show it.

use std::rc::Rc;

use backshift_sql::lexer::{Token, code};
use backshift_sql::{Dialect, Dictionary};
use foldhash::HashMap;

use super::arguments::{self, is_scalar};
use crate::query::Query;
use crate::types::Scalar;
use crate::{Env, Result, Val};

const MAX_KNOWN: usize = 1024;

/// The types of each query's columns.
#[derive(Default)]
struct Known(HashMap<u64, Rc<[Option<Scalar>]>>);

pub(super) fn deliver(env: &mut Env, query: &Query, columns: usize, outputs: &mut [Val]) -> Result<()> {
    // A `string` must not become "0".
    let were_text: Vec<_> = outputs.iter().map(|output| matches!(output, Val::Text(_))).collect();
    arguments::deliver(env, None, columns, outputs)?;
    let types = column_types(env, query);
    // A `*`, a record or an array moves the columns that follow it.
    let is_aligned = types.len() == outputs.len() && outputs.iter().all(is_scalar);
    for (index, (output, was_text)) in outputs.iter_mut().zip(were_text).enumerate() {
        match types.get(index).copied().flatten().filter(|_| is_aligned && !was_text) {
            _ if !is_scalar(output) => {}
            Some(Scalar::Number | Scalar::Integer) => output.set(Val::Int(0)),
            Some(Scalar::String) | None => output.set(Val::Empty(Scalar::String)),
            Some(_) => {}
        }
    }
    Ok(())
}

fn column_types(env: &mut Env, query: &Query) -> Rc<[Option<Scalar>]> {
    if let Some(types) = env.session.store::<Known>().0.get(&query.id) {
        return types.clone();
    }
    let types = read(&query.sql, &env.host.scope().dictionary);
    let known = &mut env.session.store::<Known>().0;
    if known.len() >= MAX_KNOWN {
        known.clear();
    }
    known.insert(query.id, types.clone());
    types
}

fn read(sql: &str, dictionary: &Dictionary) -> Rc<[Option<Scalar>]> {
    let tokens: Vec<_> = code(sql, Dialect::Postgres).collect();
    let is_named = |name: &str| tokens.iter().any(|(token, _)| token.is(name));
    let records = dictionary.records.values().filter(|record| is_named(&record.name) || is_named(&record.table.name));
    let records: Vec<_> = records.collect();
    let is_outer = |word: &'static str| move |(token, depth): &(Token, i32)| *depth == 0 && token.is(word);
    let after_select = tokens.split(is_outer("SELECT")).nth(1).unwrap_or_default();
    let list = after_select.split(is_outer("FROM")).next().unwrap_or_default();
    let type_of = |item: &[(Token, i32)]| {
        let words: Vec<_> = item.iter().map(|(token, _)| token).filter(|token| !token.is("DISTINCT")).collect();
        let is_one_of = |token: &Token, names: &[&str]| names.iter().any(|name| token.is(name));
        let column = match &words[..] {
            [function, open, ..] if open.is("(") && is_one_of(function, &["COUNT", "SUM", "AVG"]) => {
                return Some(Scalar::Number);
            }
            [function, _, column @ .., close] if close.is(")") && is_one_of(function, &["MIN", "MAX"]) => column,
            [column @ .., word, _] if word.is("AS") => column,
            column => column,
        };
        let name = match column {
            [name] => name,
            [_, dot, name] if dot.is(".") => name,
            _ => return None,
        };
        records.iter().find_map(|record| record.field(name.text)).map(|field| field.field_type.into())
    };
    list.split(is_outer(",")).map(type_of).collect()
}
