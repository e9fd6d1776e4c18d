//! Visiting all of a tree.

use crate::syntax::tree::{Block, Expression, ExpressionKind, Statement, StatementKind};

/// Outer statements come before those inside them.
pub(super) fn statements<'t>(block: &'t Block, visit: &mut dyn FnMut(&'t Statement)) {
    for statement in block {
        visit(statement);
        let mut inside = |block| statements(block, visit);
        match &statement.kind {
            StatementKind::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(inside),
            StatementKind::For { body, .. } | StatementKind::While(_, body) | StatementKind::Repeat(body, _) => {
                inside(body)
            }
            StatementKind::Evaluate { whens, otherwise, .. } => {
                whens.iter().map(|when| &when.body).chain([otherwise]).for_each(inside);
            }
            StatementKind::Try(body, catches) => {
                [body].into_iter().chain(catches.iter().map(|catch| &catch.body)).for_each(inside);
            }
            _ => {}
        }
    }
}

impl Statement {
    /// Its own expressions, not those of the statements inside it.
    pub(super) fn expressions(&self) -> Vec<&Expression> {
        use StatementKind::*;
        match &self.kind {
            Declare { value, .. } | Return(value) | Exit(value) => value.iter().collect(),
            Assign(target, value) => vec![target, value],
            Constant(_, only) | Expression(only) | If { condition: only, .. } | While(only, _) | Repeat(_, only) => {
                vec![only]
            }
            Throw(only) | Error(only) | Warning(only) => vec![only],
            For { from, to, step, .. } => [from, to].into_iter().chain(step).collect(),
            Evaluate { subject, whens, .. } => whens.iter().map(|when| &when.value).chain([subject]).collect(),
            Try(..) | Break | Continue => Vec::new(),
        }
    }
}

impl Expression {
    pub(super) fn arguments(&self) -> &[Self] {
        use ExpressionKind::*;
        match &self.kind {
            Call(_, arguments) | Method(_, _, arguments) | Apply(_, arguments) | Create(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// It, and all within it.
    pub(super) fn visit<'t>(&'t self, visit: &mut dyn FnMut(&'t Self)) {
        use ExpressionKind::*;
        visit(self);
        let mut inside = |inner: &'t Self| inner.visit(visit);
        match &self.kind {
            Member(only, _) | Method(only, ..) | Apply(only, _) | Cast(only, _) | Reference(only) => inside(only),
            Negate(only) | Not(only) => inside(only),
            Index(left, right) | Compare(left, _, right) => [&**left, right].into_iter().for_each(&mut inside),
            Arithmetic(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).for_each(&mut inside)
            }
            Concatenate(parts) | And(parts) | Or(parts) => parts.iter().for_each(&mut inside),
            Null | Boolean(_) | Number(_) | Text(_) | Variable(_) | System(_) | Name(_) | Call(..) | Create(..) => {}
        }
        self.arguments().iter().for_each(inside);
    }
}
