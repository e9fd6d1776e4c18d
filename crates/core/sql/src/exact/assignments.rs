//! Fitting what a statement stores to its column.

use backshift_value::FieldType;
use sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, GroupByExpr, ObjectName, OnConflict, OnConflictAction, OnInsert, OrderByKind,
    Query, SelectItem, SetExpr, Statement,
};

use super::Rewriter;
use super::expressions::{fit, keep_exact};
use super::types::decimal;
use crate::analysis::target;
use crate::lexer::code;
use crate::parsed::{parameter, take};
use crate::{Column, Dialect, Parsed, Table};

impl Rewriter<'_> {
    pub(super) fn fit_assignments(&self, statement: &mut Statement) {
        let Some(table) = target(statement).and_then(|name| self.tables.get(&self.parsed.table_name(name))) else {
            return;
        };
        match statement {
            Statement::Update(update) => self.fit_set_list(&mut update.assignments, table),
            Statement::Insert(insert) => {
                let columns = match insert.columns.is_empty() {
                    true => table.columns.iter().filter(|column| !column.generated).map(Some).collect(),
                    false => self.columns_named(&insert.columns, table),
                };
                if let Some(source) = &mut insert.source {
                    self.fit_query(source, &columns);
                }
                if let Some(OnInsert::OnConflict(OnConflict { action: OnConflictAction::DoUpdate(update), .. })) =
                    &mut insert.on
                {
                    self.fit_set_list(&mut update.assignments, table);
                }
            }
            _ => {}
        }
    }

    fn columns_named<'t>(&self, names: &[ObjectName], table: &'t Table) -> Vec<Option<&'t Column>> {
        names.iter().map(|name| table.column(&self.parsed.table_name(name).name).ok().flatten()).collect()
    }

    fn fit_set_list(&self, assignments: &mut [Assignment], table: &Table) {
        for Assignment { target, value } in assignments {
            match (target, value) {
                (AssignmentTarget::ColumnName(name), value) => {
                    self.fit_row([value], &self.columns_named(std::slice::from_ref(name), table));
                }
                (AssignmentTarget::Tuple(names), Expr::Tuple(values)) => {
                    self.fit_row(values, &self.columns_named(names, table))
                }
                (AssignmentTarget::Tuple(names), Expr::Subquery(query)) => {
                    self.fit_query(query, &self.columns_named(names, table))
                }
                (AssignmentTarget::Tuple(names), value) => self.fit_row([value], &self.columns_named(names, table)),
            }
        }
    }

    fn fit_query(&self, query: &mut Query, columns: &[Option<&Column>]) {
        if let SetExpr::Values(values) = &mut *query.body {
            values.rows.iter_mut().for_each(|row| self.fit_row(&mut row.content, columns));
        } else if let Some(results) = results(query) {
            self.fit_row(results, columns);
        } else if let Some(mut outer) = outer_query(columns.len()) {
            self.fit_query(&mut outer, columns);
            if let Some(with) = &mut outer.with {
                std::mem::swap(&mut *with.cte_tables[0].query, query);
            }
            *query = outer;
        }
    }

    fn fit_row<'e>(&self, values: impl IntoIterator<Item = &'e mut Expr>, columns: &[Option<&Column>]) {
        for (value, column) in values.into_iter().zip(columns) {
            let Some(Column { name, field_type: Some(field_type), .. }) = column else { continue };
            if field_type.is_text() {
                self.write_as_text(value);
            }
            if !self.fits_already(value, *field_type) {
                *value = fit(take(value), *field_type, name);
            } else if self.is_whole(value) {
                keep_exact(value);
            }
        }
    }

    fn fits_already(&self, value: &Expr, field_type: FieldType) -> bool {
        let constant = if let Expr::Value(constant) = value { self.parsed.string(&constant.to_string()) } else { None };
        match (field_type, constant) {
            (FieldType::Text, _) => true,
            (FieldType::Char(length), Some(quoted)) => quoted.len() <= length as usize + 2,
            (FieldType::Integer, _) if self.is_whole(value) => true,
            // A script's decimal has this type, whatever its places.
            _ if self.type_of(value) == Some(decimal(0)) => false,
            _ => parameter(value).is_some() && self.type_of(value).is_some_and(|bound| field_type.holds(bound)),
        }
    }
}

/// The engine reads full decimals, so a result that nothing in the query compares need not become a REAL.
pub(super) fn keep_results_exact(query: &mut Query) {
    results(query).into_iter().flatten().for_each(keep_exact);
}

/// The result expressions of a query in which changing them changes nothing else.
fn results(query: &mut Query) -> Option<Vec<&mut Expr>> {
    let mut sort_keys = match query.order_by.as_ref().map(|order| &order.kind) {
        Some(OrderByKind::Expressions(keys)) => keys.iter().map(|key| key.expr.clone()).collect(),
        _ => Vec::new(),
    };
    let SetExpr::Select(select) = &mut *query.body else { return None };
    if let GroupByExpr::Expressions(keys, _) = &select.group_by {
        sort_keys.extend(keys.iter().cloned());
    }
    let by_position = sort_keys.iter().any(|key| matches!(key, Expr::Value(_) | Expr::Collate { .. }));
    if select.distinct.is_some() || by_position {
        return None;
    }
    let clauses = sort_keys.iter().chain(&select.selection).chain(&select.having).map(ToString::to_string);
    let clauses = clauses.chain(select.from.iter().map(ToString::to_string)).collect::<Vec<_>>().join(" ");
    let is_named = |alias: &str| {
        code(&clauses, Dialect::Sqlite).any(|(token, _)| token.text.trim_matches('"').eq_ignore_ascii_case(alias))
    };
    let expressions = select.projection.iter_mut().map(|item| match item {
        SelectItem::UnnamedExpr(expr) => Some(expr),
        SelectItem::ExprWithAlias { expr, alias } if !is_named(&alias.value) => Some(expr),
        _ => None,
    });
    expressions.collect()
}

/// A query that names the columns of another, whose place is its one `WITH` table. The `WHERE` lets an
/// `ON CONFLICT` follow.
fn outer_query(width: usize) -> Option<Query> {
    let names = (1..=width).map(|n| format!("backshift_c{n}")).collect::<Vec<_>>().join(", ");
    let sql = format!("WITH backshift_source({names}) AS (SELECT 1) SELECT {names} FROM backshift_source WHERE true");
    match Parsed::new(&sql, Dialect::Sqlite).ok()?.statement {
        Statement::Query(outer) => Some(*outer),
        _ => None,
    }
}
