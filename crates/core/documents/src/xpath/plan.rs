//! What can be known about an expression before it runs, so that it need not sort or count.

use super::syntax::{Axis, Comparison, Expr, FUNCTIONS, Function, Kind, Order, Path, Predicate, Start, Step, Test};

/// Longer paths go step by step, which takes no stack.
const MAX_STREAMED_STEPS: usize = 24;

impl Expr {
    /// `.`
    pub fn context() -> Self {
        Self::Path(Path::new(Start::Context, Vec::new()))
    }

    /// `node()`
    pub fn children() -> Self {
        Self::Path(Path::new(Start::Context, vec![Step::bare(Axis::Child, Test::Node)]))
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Or(_) | Self::And(_) | Self::Compare(..) => Kind::Boolean,
            Self::Arithmetic(..) | Self::Number(_) => Kind::Number,
            Self::Union(_) | Self::Path(_) | Self::Filter(..) => Kind::Nodes,
            Self::Text(_) => Kind::Text,
            Self::Call(function, _) => {
                FUNCTIONS.iter().find(|known| known.1 == *function).map_or(Kind::Unknown, |f| f.4)
            }
            Self::Extension(_, kind, _) => *kind,
            Self::Variable(_) | Self::Fail(_) => Kind::Unknown,
        }
    }

    /// Whether `found` holds for any part that is evaluated at this expression's own context.
    fn has(&self, found: fn(&Self) -> bool) -> bool {
        let any = |parts: &[Self]| parts.iter().any(|part| part.has(found));
        found(self)
            || match self {
                Self::Or(parts) | Self::And(parts) | Self::Union(parts) => any(parts),
                Self::Call(_, arguments) | Self::Extension(_, _, arguments) => any(arguments),
                Self::Compare(sides, _) => any(&**sides),
                Self::Arithmetic(first, rest) => first.has(found) || rest.iter().any(|(_, part)| part.has(found)),
                Self::Filter(start, _) | Self::Path(Path { start: Start::Nodes(start), .. }) => start.has(found),
                _ => false,
            }
    }

    fn is_position(&self) -> bool {
        matches!(self, Self::Call(Function::Position, _))
    }

    fn varies_by_node(&self) -> bool {
        self.has(|part| match part {
            Self::Path(path) => !matches!(path.start, Start::Nodes(_)),
            Self::Call(function, _) => matches!(function, Function::Position | Function::Lang | Function::Id),
            other => matches!(other, Self::Extension(..)),
        })
    }

    /// The comparison and the other side, if this compares `position()` with something.
    pub(super) fn position_bound(&self) -> Option<(Comparison, &Self)> {
        let Self::Compare(sides, comparison) = self else { return None };
        match &**sides {
            [left, bound] if left.is_position() => Some((*comparison, bound)),
            [bound, right] if right.is_position() => Some((comparison.flipped(), bound)),
            _ => None,
        }
    }
}

impl Predicate {
    pub fn new(expr: Expr) -> Self {
        let sized = expr.has(|part| matches!(part, Expr::Call(Function::Last, _)));
        let positional = sized || expr.has(Expr::is_position) || matches!(expr.kind(), Kind::Number | Kind::Unknown);
        let windowed = !expr.position_bound().map_or(&expr, |(_, bound)| bound).varies_by_node();
        Self { expr, positional, sized, windowed }
    }
}

impl Step {
    pub fn bare(axis: Axis, test: Test) -> Self {
        Self { axis, test, predicates: Vec::new() }
    }

    pub fn is_positional(&self) -> bool {
        self.predicates.iter().any(|predicate| predicate.positional)
    }

    fn takes_all(&self, axis: Axis) -> bool {
        self.axis == axis && matches!(self.test, Test::Node) && self.predicates.is_empty()
    }

    fn order_after(&self, before: Order) -> Order {
        let picks_one = self.predicates.iter().any(|predicate| matches!(predicate.expr, Expr::Number(_)));
        match (self.axis, before) {
            (Axis::Itself, _) => before,
            (_, Order::Single) if picks_one => Order::Single,
            (Axis::Parent, Order::Single) => Order::Single,
            (Axis::Attribute | Axis::Namespace, Order::Sorted | Order::Flat | Order::Single) => Order::Flat,
            (Axis::Child, Order::Flat | Order::Single) | (Axis::FollowingSibling, Order::Single) => Order::Flat,
            (Axis::Descendant | Axis::DescendantOrSelf, Order::Flat | Order::Single) => Order::Sorted,
            (Axis::Following, Order::Single) => Order::Sorted,
            (Axis::Child | Axis::Attribute | Axis::Namespace, _) if before >= Order::Distinct => Order::Distinct,
            (_, Order::Single) => Order::Distinct,
            _ => Order::Unknown,
        }
    }
}

impl Path {
    pub fn new(start: Start, written: Vec<Step>) -> Self {
        let mut steps: Vec<Step> = Vec::new();
        for mut step in written.into_iter().filter(|step| !step.takes_all(Axis::Itself)) {
            // `//a` is `descendant::a`, unless positions count among siblings.
            if step.axis == Axis::Child
                && !step.is_positional()
                && steps.pop_if(|s| s.takes_all(Axis::DescendantOrSelf)).is_some()
            {
                step.axis = Axis::Descendant;
            }
            steps.push(step);
        }
        let first = if steps.len() > MAX_STREAMED_STEPS { Order::Unknown } else { Order::Single };
        let order = steps.iter().fold(first, |order, step| step.order_after(order));
        Self { start, steps, order }
    }
}
