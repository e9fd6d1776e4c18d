//! Making SQLite calculate as PostgreSQL does.
//!
//! SQLite's arithmetic is binary floating point and its columns take any value. So a statement's arithmetic
//! becomes calls of exact decimal functions, and what it stores is fitted to the column. Those functions hand
//! full decimals to each other; `backshift_real` turns one into something that SQLite can compare.

mod assignments;
mod expressions;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use backshift_definitions::Name;
use backshift_value::FieldType;
use sqlparser::ast::{Statement, visit_relations, visit_statements_mut};

use crate::parsed::each_expression;
use crate::{Dialect, Parsed, Table, TableName};

struct Rewriter<'a> {
    parsed: &'a Parsed,
    parameters: &'a [Option<FieldType>],
    tables: HashMap<TableName, Arc<Table>>,
    /// The columns of all the statement's tables. A name that has two types there has none here.
    columns: HashMap<Name, Option<FieldType>>,
}

/// The statement for SQLite to run, or why it cannot be read.
pub fn rewrite(
    sql: &str,
    parameters: &[Option<FieldType>],
    find_table: &mut dyn FnMut(&TableName) -> Option<Arc<Table>>,
) -> Result<String, String> {
    let parsed = Parsed::new(sql, Dialect::Sqlite)?;
    let mut rewriter = Rewriter { parsed: &parsed, parameters, tables: HashMap::new(), columns: HashMap::new() };
    let _: ControlFlow<()> = visit_relations(&parsed.statement, |name| {
        let name = parsed.table_name(name);
        if let Some(table) = find_table(&name) {
            rewriter.add_table(name, table);
        }
        ControlFlow::Continue(())
    });
    let mut statement = parsed.statement.clone();
    each_expression(&mut statement, expressions::regroup_json_operators);
    each_expression(&mut statement, |expr| rewriter.rewrite_expression(expr));
    let _: ControlFlow<()> = visit_statements_mut(&mut statement, |statement| {
        rewriter.fit_assignments(statement);
        ControlFlow::Continue(())
    });
    if let Statement::Query(query) = &mut statement {
        rewriter.keep_results_exact(query);
    }
    Ok(if statement == parsed.statement { sql.to_owned() } else { parsed.print(&statement) })
}

impl Rewriter<'_> {
    fn add_table(&mut self, name: TableName, table: Arc<Table>) {
        for column in &table.columns {
            let unsized_decimal = ["NUM", "DEC"].iter().any(|start| column.declared.to_uppercase().starts_with(start));
            let field_type = column.field_type.or(unsized_decimal.then_some(expressions::decimal(0)));
            let known = self.columns.entry(column.name.clone()).or_insert(field_type);
            *known = match (*known, field_type) {
                (Some(FieldType::Number { scale, .. }), Some(FieldType::Number { scale: other, .. })) => {
                    Some(expressions::decimal(scale.min(other)))
                }
                (known, _) => known.filter(|_| known == field_type),
            };
        }
        self.tables.insert(name, table);
    }
}

const SIMPLE_TYPES: [FieldType; 6] =
    [FieldType::Text, FieldType::Integer, FieldType::Boolean, FieldType::Date, FieldType::Time, FieldType::DateTime];

/// A type as one integer, which `backshift_fit` reads faster than a name.
fn type_code(field_type: FieldType) -> i64 {
    match field_type {
        FieldType::Char(length) => -i64::from(length),
        FieldType::Number { precision, scale } => i64::from(precision) * 100 + i64::from(scale),
        simple => SIMPLE_TYPES.iter().position(|other| *other == simple).unwrap_or_default() as i64,
    }
}

pub fn type_of_code(code: i64) -> Option<FieldType> {
    match code {
        ..0 => u32::try_from(code.unsigned_abs()).ok().map(FieldType::Char),
        0..100 => SIMPLE_TYPES.get(code as usize).copied(),
        _ => {
            let (precision, scale) = (u8::try_from(code / 100).ok()?, (code % 100) as u8);
            (scale <= precision).then_some(FieldType::Number { precision, scale })
        }
    }
}
