//! Writing record meta-SQL out as plain SQL, once for each shape of the records that it is given.

use std::cell::RefCell;
use std::rc::Rc;

use backshift_value::Value;
use foldhash::HashMap;

use super::arguments::Input;
use super::pieces::{Call, Construct, Piece, Pieces};
use super::statement::{Bound, Statement};
use crate::library::records::{Record, Table};
use crate::{Env, Fault, Result};

const MAX_SHAPES: usize = 256;

pub struct Rewriter {
    pieces: Pieces,
    record_markers: Vec<usize>,
    by_shape: RefCell<HashMap<Vec<u8>, Rc<Rewritten>>>,
}

struct Rewritten {
    statement: Rc<Statement>,
    /// One for each of its markers.
    sources: Vec<Source>,
    /// A shape knows a table by its address, which must not be used again.
    _tables: Vec<Rc<Table>>,
}

/// An input's index, and a field's place in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Value(usize),
    Current(usize, usize),
    Original(usize, usize),
}

impl Source {
    fn read(self, env: &Env, inputs: &[Input]) -> Result<Value> {
        match self {
            Self::Value(index) => input(inputs, index)?.value(),
            Self::Current(index, place) => record(inputs, index)?.get(env, place),
            Self::Original(index, place) => record(inputs, index)?.original(place),
        }
    }
}

fn input(inputs: &[Input], index: usize) -> Result<&Input> {
    inputs.get(index).ok_or_else(|| super::arguments::wrong_inputs(index + 1, inputs.len()))
}

fn record(inputs: &[Input], index: usize) -> Result<&Record> {
    let Input::Record(record) = input(inputs, index)? else {
        return Err(Fault::new(format!("`:{}` must be a Record object here, since its values are needed", index + 1)));
    };
    Ok(record)
}

fn table(inputs: &[Input], index: usize) -> Result<&Rc<Table>> {
    if let Input::Table(table) = input(inputs, index)? { Ok(table) } else { Ok(&record(inputs, index)?.table) }
}

impl Rewriter {
    pub fn new(pieces: Pieces) -> Self {
        Self { record_markers: pieces.record_markers().collect(), pieces, by_shape: RefCell::default() }
    }

    pub fn record_markers(&self) -> &[usize] {
        &self.record_markers
    }

    pub fn bind(&self, env: &mut Env, inputs: &[Input]) -> Result<Bound> {
        let shape = self.shape(env, inputs)?;
        let known = self.by_shape.borrow().get(&shape).cloned();
        let rewritten = match known {
            Some(rewritten) => rewritten,
            None => {
                let rewritten = Rc::new(self.rewrite(env, inputs)?);
                let mut by_shape = self.by_shape.borrow_mut();
                if by_shape.len() >= MAX_SHAPES {
                    by_shape.clear();
                }
                by_shape.insert(shape, rewritten.clone());
                rewritten
            }
        };
        let arguments = rewritten.sources.iter().map(|source| source.read(env, inputs)).collect::<Result<_>>()?;
        Ok(Bound { statement: rewritten.statement.clone(), arguments })
    }

    /// All that the text depends on.
    fn shape(&self, env: &Env, inputs: &[Input]) -> Result<Vec<u8>> {
        let mut shape = Vec::with_capacity(64);
        for index in &self.record_markers {
            let table = table(inputs, *index)?;
            shape.extend(Rc::as_ptr(table).addr().to_ne_bytes());
            let Input::Record(record) = &inputs[*index] else {
                shape.push(u8::MAX);
                continue;
            };
            shape.push(record.was_read().into());
            shape.extend(table.places().map(|place| u8::from(record.is_set(place))));
            for key in &table.layout.keys {
                shape.push(record.get(env, *key)?.is_null().into());
                shape.push((!record.is_live && record.original(*key)?.is_null()).into());
            }
        }
        Ok(shape)
    }

    fn rewrite(&self, env: &mut Env, inputs: &[Input]) -> Result<Rewritten> {
        let mut writer = Writer { env, inputs, sources: Vec::new() };
        let mut text = String::new();
        for piece in &self.pieces.0 {
            text += &match piece {
                Piece::Text(text) => text.clone(),
                Piece::Value(index) => writer.marker(Source::Value(*index)),
                Piece::Name(index) => table(inputs, *index)?.name()?.to_owned(),
                Piece::Call(call) => format!(" {} ", writer.call(call)?),
            };
        }
        let sources = writer.sources;
        let tables = self.record_markers.iter().map(|index| table(inputs, *index).cloned()).collect::<Result<_>>()?;
        Ok(Rewritten { statement: Statement::of(env, &text.trim().into())?, sources, _tables: tables })
    }
}

struct Writer<'w, 'e> {
    env: &'w Env<'e>,
    inputs: &'w [Input],
    sources: Vec<Source>,
}

impl Writer<'_, '_> {
    fn marker(&mut self, source: Source) -> String {
        if !self.sources.contains(&source) {
            self.sources.push(source);
        }
        format!(":{}", 1 + self.sources.iter().take_while(|other| **other != source).count())
    }

    fn call(&mut self, call: &Call) -> Result<String> {
        let (index, alias) = (call.record, call.alias.as_deref());
        let table = table(self.inputs, index)?;
        let keys = || table.keys().map(<[usize]>::to_vec);
        Ok(match call.construct {
            Construct::Insert => self.insert(index)?,
            Construct::Update => {
                let old = call.old_key.unwrap_or(index);
                if record(self.inputs, old)?.table.layout.name != table.layout.name {
                    return Err(Fault::new(format!("the old key must be in another `{}` record", table.name()?)));
                }
                let moved = if call.old_key.is_some() { keys()? } else { Vec::new() };
                let changed = record(self.inputs, index)?.changes().chain(moved);
                let pairs = self.pairs(index, changed.collect())?;
                let condition = self.equal(old, keys()?, None, Source::Current)?;
                format!("UPDATE {} SET {pairs} WHERE {condition}", table.sql()?)
            }
            Construct::Delete => {
                format!("DELETE FROM {} WHERE {}", table.sql()?, self.equal(index, keys()?, None, Source::Current)?)
            }
            Construct::SelectAll => table.select("SELECT", alias)?,
            Construct::SelectDistinct => table.select("SELECT DISTINCT", alias)?,
            Construct::SelectByKey => {
                let condition = self.equal(index, keys()?, alias, Source::Current)?;
                format!("{} WHERE {condition}", table.select("SELECT", alias)?)
            }
            Construct::SelectByKeyEffDt => self.effective(index, alias.unwrap_or("A"))?,
            Construct::KeyEqual => self.equal(index, keys()?, alias, Source::Current)?,
            Construct::KeyEqualNoEffDt => self.equal(index, table.undated_keys()?, alias, Source::Current)?,
            Construct::OldKeyEqual => self.equal(index, keys()?, alias, Source::Original)?,
            Construct::InsertValues => self.values(index, table.writable()),
            Construct::UpdatePairs => {
                let record = record(self.inputs, index)?;
                self.pairs(index, table.places().filter(|place| record.is_set(*place)).collect())?
            }
        })
    }

    fn values(&mut self, index: usize, places: impl Iterator<Item = usize>) -> String {
        places.map(|place| self.marker(Source::Current(index, place))).collect::<Vec<_>>().join(", ")
    }

    /// On a table with no definition, a column that has no value of its own gets the database's default.
    fn insert(&mut self, index: usize) -> Result<String> {
        let record = record(self.inputs, index)?;
        let table = &record.table;
        let places = || table.writable().filter(|place| table.is_defined || record.was_read() || record.is_set(*place));
        if places().next().is_none() {
            return Ok(format!("INSERT INTO {} DEFAULT VALUES", table.sql()?));
        }
        let (columns, values) = (table.columns(places(), None), self.values(index, places()));
        Ok(format!("INSERT INTO {} ({columns}) VALUES ({values})", table.sql()?))
    }

    fn pairs(&mut self, index: usize, places: Vec<usize>) -> Result<String> {
        let table = table(self.inputs, index)?;
        let pairs: Vec<_> = (table.writable().filter(|place| places.contains(place)))
            .map(|place| format!("{} = {}", table.column(place, None), self.marker(Source::Current(index, place))))
            .collect();
        Ok(match table.writable().last() {
            // SET needs a column even when nothing has changed.
            Some(place) if pairs.is_empty() => format!("{0} = {0}", table.column(place, None)),
            _ => pairs.join(", "),
        })
    }

    fn equal(
        &mut self,
        index: usize,
        places: Vec<usize>,
        alias: Option<&str>,
        source: fn(usize, usize) -> Source,
    ) -> Result<String> {
        let (table, mut conditions) = (table(self.inputs, index)?, Vec::new());
        for place in places {
            let (column, source) = (table.column(place, alias), source(index, place));
            conditions.push(match source.read(self.env, self.inputs)? {
                Value::Null => format!("{column} IS NULL"),
                _ => format!("{column} = {}", self.marker(source)),
            });
        }
        Ok(if conditions.is_empty() { "1 = 1".into() } else { conditions.join(" AND ") })
    }

    /// Of the rows of the effective date, the one with the highest `EFFSEQ`.
    fn effective(&mut self, index: usize, alias: &str) -> Result<String> {
        let (table, inner) = (table(self.inputs, index)?, Some("backshift_s"));
        let mut condition = self.equal(index, table.undated_keys()?, Some(alias), Source::Current)?;
        if let Some(sequence) = table.find("EFFSEQ") {
            let same_key = self.equal(index, table.undated_keys()?, inner, Source::Current)?;
            let date = table.place("EFFDT")?;
            condition += &format!(
                " AND {} = (SELECT max({}) FROM {} backshift_s WHERE {same_key} AND {} = {})",
                table.column(sequence, Some(alias)),
                table.column(sequence, inner),
                table.sql()?,
                table.column(date, inner),
                table.column(date, Some(alias)),
            );
        }
        let select = table.select("SELECT", Some(alias))?;
        Ok(format!("{select} WHERE {condition} AND %EffDtCheck({}, {alias},", table.name()?))
    }
}
