//! Grouping operators as SQLite does, where the parser follows PostgreSQL.

use sqlparser::ast::{BinaryOperator as Op, Expr, UnaryOperator};

use crate::parsed::take;

pub(super) fn regroup(expr: &mut Expr) {
    match expr {
        // The parser ranks these below arithmetic, and SQLite above.
        Expr::BinaryOp { op: Op::Arrow | Op::LongArrow, .. } => {
            let (mut operands, mut operators) = (Vec::new(), Vec::new());
            flatten(take(expr), &mut operands, &mut operators);
            *expr = group(&mut operands, &operators);
        }
        // The parser reads `~a * b` as `~(a * b)`.
        Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr: operand } => {
            if let Expr::BinaryOp { left, op, right } = &mut **operand {
                let mut left = Box::new(Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr: Box::new(take(left)) });
                regroup(&mut left);
                *expr = Expr::BinaryOp { left, op: op.clone(), right: Box::new(take(right)) };
            }
        }
        _ => {}
    }
}

fn rank(op: &Op) -> Option<u8> {
    match op {
        Op::Arrow | Op::LongArrow => Some(4),
        Op::Multiply | Op::Divide | Op::Modulo | Op::StringConcat => Some(3),
        Op::Plus | Op::Minus => Some(2),
        Op::BitwiseAnd | Op::BitwiseOr | Op::PGBitwiseShiftLeft | Op::PGBitwiseShiftRight => Some(1),
        _ => None,
    }
}

fn flatten(expr: Expr, operands: &mut Vec<Expr>, operators: &mut Vec<Op>) {
    match expr {
        Expr::BinaryOp { left, op, right } if rank(&op).is_some() => {
            flatten(*left, operands, operators);
            operators.push(op);
            flatten(*right, operands, operators);
        }
        operand => operands.push(operand),
    }
}

fn group(operands: &mut [Expr], operators: &[Op]) -> Expr {
    let last_loosest = operators.iter().enumerate().rev().min_by_key(|(_, op)| rank(op));
    let Some((at, op)) = last_loosest else { return take(&mut operands[0]) };
    let (left, right) = operands.split_at_mut(at + 1);
    let (left, right) = (group(left, &operators[..at]), group(right, &operators[at + 1..]));
    Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) }
}
