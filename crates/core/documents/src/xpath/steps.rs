//! Reading location paths.

use super::parser::Parser;
use super::syntax::{Axis, Expr, Path, Predicate, Start, Step, Test};
use crate::error::Result;
use crate::xml::chars;

const AXES: [(&str, Axis); 13] = [
    ("child", Axis::Child),
    ("attribute", Axis::Attribute),
    ("self", Axis::Itself),
    ("parent", Axis::Parent),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("following-sibling", Axis::FollowingSibling),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("following", Axis::Following),
    ("preceding", Axis::Preceding),
    ("namespace", Axis::Namespace),
];

pub(super) fn node_type(name: &str) -> Option<Test> {
    match name {
        "node" => Some(Test::Node),
        "text" => Some(Test::Text),
        "comment" => Some(Test::Comment),
        "processing-instruction" => Some(Test::Instruction(None)),
        _ => None,
    }
}

impl Parser<'_, '_> {
    pub(super) fn path(&mut self) -> Result<Expr> {
        let (rest, offset, mut steps) = (self.rest(), self.offset, Vec::new());
        let start = if let Some(mut primary) = self.primary()? {
            if !self.rest().starts_with(['[', '/']) {
                return Ok(primary);
            }
            self.check_nodes(offset, &primary)?;
            if self.rest().starts_with('[') {
                primary = Expr::Filter(Box::new(primary), self.predicates()?);
            }
            if !self.rest().starts_with('/') {
                return Ok(primary);
            }
            Start::Nodes(Box::new(primary))
        } else if rest.starts_with('/') {
            self.eat_lone_root();
            Start::Root
        } else {
            steps.push(self.step()?);
            Start::Context
        };
        loop {
            if self.eat("//") {
                steps.push(Step::bare(Axis::DescendantOrSelf, Test::Node));
            } else if !self.eat("/") {
                return Ok(Expr::Path(Path::new(start, steps)));
            }
            steps.push(self.step()?);
        }
    }

    /// Takes a `/` that no step follows.
    pub fn eat_lone_root(&mut self) -> bool {
        let Some(after) = self.rest().strip_prefix('/') else { return false };
        let after = after.trim_start_matches(chars::is_space);
        !after.starts_with(['/', '.', '@', '*']) && chars::name_length(after) == 0 && self.eat("/")
    }

    pub fn step(&mut self) -> Result<Step> {
        for (token, axis) in [("..", Axis::Parent), (".", Axis::Itself)] {
            if self.eat(token) {
                return Ok(Step::bare(axis, Test::Node));
            }
        }
        Ok(Step { axis: self.axis()?, test: self.test()?, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Result<Axis> {
        let (name, after) = self.peek_name();
        if !after.starts_with("::") {
            return Ok(if self.eat("@") { Axis::Attribute } else { Axis::Child });
        }
        let Some(&(_, axis)) = AXES.iter().find(|known| known.0 == name) else { return Err(self.expected("an axis")) };
        self.offset += name.len();
        self.expect("::").map(|()| axis)
    }

    pub fn test(&mut self) -> Result<Test> {
        if self.eat("*") {
            return Ok(Test::Any);
        }
        let (name, after) = self.peek_name();
        if !name.is_empty() && self.rest()[name.len()..].starts_with(":*") {
            let namespace = self.namespace(name)?.into();
            self.offset += name.len() + 2;
            return Ok(Test::Namespace(namespace));
        }
        let Some(mut test) = node_type(name).filter(|_| after.starts_with('(')) else {
            return self.name("a name, a value or a path").map(Test::Name);
        };
        self.offset += name.len();
        self.expect("(")?;
        if let Test::Instruction(target) = &mut test {
            *target = self.literal()?.map(Into::into);
        }
        self.expect(")").map(|()| test)
    }

    fn predicates(&mut self) -> Result<Vec<Predicate>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(Predicate::new(self.expression()?));
            self.expect("]")?;
        }
        Ok(predicates)
    }
}
