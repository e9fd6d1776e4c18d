//! The tables and functions that a statement names.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, FromTable, ObjectName, OnConflictAction, OnInsert, Query, Select, SetExpr,
    Statement, TableFactor, TableObject, TableWithJoins, Visit, Visitor,
};

use crate::{Parsed, TableName};

#[derive(Debug, Default)]
pub struct Access {
    /// Every table named, less the one mention that is the statement's target.
    pub reads: Vec<TableName>,
    /// Names from `WITH`, which may also stand in `reads`.
    pub common_tables: Vec<String>,
    pub functions: Vec<String>,
    pub write: Option<(TableName, Change)>,
    /// `FOR UPDATE` or the like.
    pub locks: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Insert,
    /// `ON CONFLICT DO NOTHING`.
    InsertNew,
    /// `ON CONFLICT DO UPDATE`.
    Upsert,
    /// With the columns that it sets.
    Update(Vec<String>),
    Delete,
}

/// Fails for a statement whose effects its tree does not show.
pub fn access(parsed: &Parsed) -> Result<Access, &'static str> {
    let mut collector = Collector { parsed, access: Access::default(), statements: 0 };
    if let ControlFlow::Break(reason) = parsed.statement.visit(&mut collector) {
        return Err(reason);
    }
    let mut access = collector.access;
    let change = match &parsed.statement {
        Statement::Query(_) => return Ok(access),
        Statement::Insert(insert) => match &insert.on {
            None => Change::Insert,
            Some(OnInsert::OnConflict(on)) if on.action == OnConflictAction::DoNothing => Change::InsertNew,
            Some(_) => Change::Upsert,
        },
        Statement::Update(update) => Change::Update(assigned_columns(parsed, &update.assignments)),
        Statement::Delete(_) => Change::Delete,
        _ => return Err("it is not a query, an insert, an update or a delete"),
    };
    let table = parsed.table_name(target(&parsed.statement).ok_or("its target is not a plain table")?);
    if let Some(mention) = access.reads.iter().position(|name| *name == table) {
        access.reads.remove(mention);
    }
    access.write = Some((table, change));
    Ok(access)
}

pub(crate) fn target(statement: &Statement) -> Option<&ObjectName> {
    match statement {
        Statement::Insert(insert) => match &insert.table {
            TableObject::TableName(name) => Some(name),
            _ => None,
        },
        Statement::Update(update) => only_table(std::slice::from_ref(&update.table)),
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
            only_table(tables)
        }
        _ => None,
    }
}

pub(crate) fn only_table(from: &[TableWithJoins]) -> Option<&ObjectName> {
    match from {
        [TableWithJoins { relation: TableFactor::Table { name, args: None, sample: None, alias, .. }, joins }]
            if joins.is_empty() && alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) =>
        {
            Some(name)
        }
        _ => None,
    }
}

pub(crate) fn assigned_columns(parsed: &Parsed, assignments: &[Assignment]) -> Vec<String> {
    let names = assignments.iter().flat_map(|assignment| match &assignment.target {
        AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
        AssignmentTarget::Tuple(names) => names,
    });
    // In `SET a.b`, `a` is the column and `b` a part of its value.
    names.filter_map(|name| name.0.first()?.as_ident()).map(|ident| parsed.name(ident)).collect()
}

struct Collector<'a> {
    parsed: &'a Parsed,
    access: Access,
    statements: usize,
}

impl Collector<'_> {
    fn function(&mut self, name: &ObjectName) {
        self.access.functions.push(self.parsed.table_name(name).name);
    }
}

impl Visitor for Collector<'_> {
    type Break = &'static str;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<&'static str> {
        self.statements += 1;
        if let Statement::Insert(_) = statement {
            self.access.reads.extend(target(statement).map(|name| self.parsed.table_name(name)));
        }
        if self.statements > 1 { ControlFlow::Break("it writes inside WITH") } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<&'static str> {
        self.access.locks |= !query.locks.is_empty();
        let common_tables = query.with.iter().flat_map(|with| &with.cte_tables);
        self.access.common_tables.extend(common_tables.map(|table| self.parsed.name(&table.alias.name)));
        if uses_table_shorthand(&query.body) { ControlFlow::Break("it uses TABLE") } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<&'static str> {
        if select.into.is_some() { ControlFlow::Break("it creates a table") } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<&'static str> {
        match factor {
            TableFactor::Table { name, args: None, .. } => self.access.reads.push(self.parsed.table_name(name)),
            TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => self.function(name),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<&'static str> {
        if let Expr::Function(function) = expr {
            self.function(&function.name);
        }
        ControlFlow::Continue(())
    }
}

fn uses_table_shorthand(body: &SetExpr) -> bool {
    match body {
        SetExpr::Table(_) => true,
        SetExpr::SetOperation { left, right, .. } => uses_table_shorthand(left) || uses_table_shorthand(right),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dialect;

    fn described(sql: &str) -> Result<String, &'static str> {
        let access = access(&Parsed::new(sql, Dialect::Postgres).unwrap())?;
        let reads: Vec<_> = access.reads.iter().map(ToString::to_string).collect();
        let write = access.write.map(|(table, change)| format!("{table} {change:?}")).unwrap_or_default();
        Ok(format!("{} | {} | {write}", reads.join(" "), access.functions.join(" ")))
    }

    #[test]
    fn tables_and_functions_are_found_at_any_depth() {
        for (sql, expected) in [
            ("SELECT f(a) FROM T, g(1) WHERE EXISTS (SELECT 1 FROM s.\"U\")", "t s.U | f g | "),
            ("INSERT INTO t SELECT max(a) FROM t", "t | max | t Insert"),
            ("UPDATE t SET A = (SELECT b FROM u) WHERE k = $1", "u |  | t Update([\"a\"])"),
            ("DELETE FROM t USING u WHERE t.k = u.k", "u |  | t Delete"),
        ] {
            assert_eq!(described(sql).as_deref(), Ok(expected));
        }
        assert!(described("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone").is_err());
    }
}
