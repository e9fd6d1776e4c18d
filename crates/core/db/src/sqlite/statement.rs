//! One compiled SQLite statement.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use backshift_sql::Dialect;
use backshift_sql::exact::FULL_DECIMAL;
use backshift_sql::script::{Verb, verb};
use backshift_value::{FieldType, Value};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, PrepFlags, Statement};

use super::memo::{Memo, Witness};
use super::{catalog, values};
use crate::{Error, ErrorKind, Prepared, Result, Row, Sink};

self_cell::self_cell!(
    struct OwnedStatement {
        owner: Rc<Connection>,
        #[covariant]
        dependent: Statement,
    }
);

pub(super) struct Compiled {
    statement: RefCell<OwnedStatement>,
    /// SQLite numbers `$2` and `$1` in the order that it meets them. This is the caller's index for each, and whether
    /// it takes a full decimal.
    parameters: Vec<(usize, bool)>,
    verb: Verb,
    /// The declared types of the result columns that are plain columns of a table.
    types: Rc<[Option<FieldType>]>,
    /// Its SQL, if it depends on tables and parameters alone.
    pure_sql: Option<String>,
    memo: RefCell<Option<Memo>>,
}

impl Compiled {
    pub fn prepare(connection: &Rc<Connection>, witness: &Witness, sql: &str) -> Result<Prepared> {
        witness.take_purity();
        // Otherwise kept statements fill the connection's pool of small buffers, which running them needs.
        let flags = PrepFlags::SQLITE_PREPARE_PERSISTENT;
        let owned = OwnedStatement::try_new(connection.clone(), |connection| connection.prepare_with_flags(sql, flags));
        let owned = owned.map_err(super::errors::compile_error)?;
        let statement = owned.borrow_dependent();
        let parameters = (1..=statement.parameter_count()).map(|position| {
            let name = statement.parameter_name(position).unwrap_or("?");
            let plain = name.trim_end_matches(FULL_DECIMAL);
            let index = plain.strip_prefix('$').and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
            index.map(|index| (index, plain != name)).ok_or_else(|| {
                Error::new(ErrorKind::Compile, format!("nothing gives `{name}` a value; write `%Bind(FIELD)`"))
            })
        });
        let parameters = parameters.collect::<Result<_>>()?;
        let columns = statement.column_names().map(str::to_owned).collect();
        let types: Rc<[_]> = statement.columns().map(|column| catalog::field_type(column.decl_type()?)).collect();
        let (verb, pure_sql) = (verb(sql, Dialect::Sqlite), witness.take_purity().then(|| sql.to_owned()));
        let compiled =
            Self { statement: owned.into(), parameters, verb, types: types.clone(), pure_sql, memo: None.into() };
        Ok(Prepared { columns, types, handle: Rc::new(compiled) })
    }

    /// The tables come from the compiled program, since the authorizer is not told of one that is only joined
    /// with `USING`.
    pub fn remember_answers(&self, witness: &Witness) -> Result<()> {
        let Some(sql) = &self.pure_sql else { return Ok(()) };
        let (statement, mut tables) = (self.statement.borrow(), HashSet::new());
        let connection = statement.borrow_owner();
        let mut program = connection.prepare(&format!("EXPLAIN {sql}"))?;
        let mut instructions = program.raw_query();
        while let Some(instruction) = instructions.next()? {
            let (opcode, page, database): (String, i64, i64) =
                (instruction.get(1)?, instruction.get(3)?, instruction.get(4)?);
            if !matches!(opcode.as_str(), "OpenRead" | "ReopenIdx" | "VOpen") {
                continue;
            }
            let owner =
                "SELECT lower(tbl_name) FROM main.sqlite_schema WHERE rootpage = ?1 AND tbl_name NOT GLOB 'sqlite_*'";
            match connection.query_row(owner, [page], |row| row.get(0)).optional()? {
                Some(table) if opcode != "VOpen" && database == 0 => tables.insert(table),
                // The rows of a virtual table, or of SQLite's own, change without any statement saying so.
                _ => return Ok(()),
            };
        }
        self.memo.replace(Some(Memo::new(tables, witness)));
        Ok(())
    }

    /// Only while the connection holds the write lock.
    #[inline]
    pub fn recall_or_run(&self, witness: &Witness, parameters: &[Value], row: &mut Row, sink: Sink) -> Result<u64> {
        let mut memo = self.memo.borrow_mut();
        let Some(memo) = memo.as_mut().and_then(|memo| memo.is_usable(witness).then_some(memo)) else {
            return self.run(parameters, row, Some(sink));
        };
        if let Some(values) = memo.recall(parameters) {
            let mut count = 0;
            for known in values.chunks(self.types.len()) {
                row.clear();
                row.extend_from_slice(known);
                sink(row);
                count += 1;
            }
            return Ok(count);
        }
        let mut values = Vec::new();
        let mut keep = |row: &mut Row| {
            values.extend_from_slice(row);
            sink(row)
        };
        let count = self.run(parameters, row, Some(&mut keep))?;
        memo.remember(parameters, values);
        Ok(count)
    }

    /// `row` is a buffer for the sink.
    pub fn run(&self, parameters: &[Value], row: &mut Row, mut sink: Option<Sink>) -> Result<u64> {
        self.statement.borrow_mut().with_dependent_mut(|connection, statement| {
            for (position, (index, is_full)) in self.parameters.iter().enumerate() {
                let value =
                    parameters.get(*index).ok_or_else(|| Error::new(ErrorKind::Compile, "a parameter has no value"))?;
                values::bind(statement, position + 1, value, *is_full)?;
            }
            let (mut rows, mut returned) = (statement.raw_query(), 0);
            while let Some(found) = rows.next()? {
                returned += 1;
                let Some(take) = &mut sink else { continue };
                row.resize(self.types.len(), Value::Null);
                for (column, (value, declared)) in row.iter_mut().zip(self.types.iter()).enumerate() {
                    match (found.get_ref(column)?, declared) {
                        (ValueRef::Integer(whole), None | Some(FieldType::Integer)) => *value = Value::Int(whole),
                        (stored, _) => *value = values::as_declared(values::from_sqlite(stored)?, *declared),
                    }
                }
                if !take(row) {
                    // A write reports its constraints only once it has run to the end.
                    if self.verb == Verb::Query {
                        break;
                    }
                    sink = None;
                }
            }
            Ok(if self.verb == Verb::Write { connection.changes() } else { returned })
        })
    }
}
