//! Expressions.

use backshift_value::Decimal;

use super::parser::Parser;
use super::report::Parsed;
use super::token::{Keyword, Kind, Token};
use super::tree::{Comparison, Expression, ExpressionKind, Operator, Word};

pub const MAX_DIGITS: usize = 34;

/// Loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Start,
    Or,
    And,
    Not,
    Compare,
    Concatenate,
    Sum,
    Product,
    Power,
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expression> {
        self.tighter_than(Level::Start)
    }

    /// What a statement can start with: the target of an assignment, or a call.
    pub fn target(&mut self) -> Parsed<Expression> {
        self.nested(Self::postfix)
    }

    pub fn at_value(&self) -> bool {
        match self.peek().kind {
            Kind::Keyword(keyword) => keyword.begins_value(),
            Kind::Name => !self.at_block_end(),
            Kind::Variable | Kind::System | Kind::Number | Kind::Text | Kind::Open | Kind::AtSign => true,
            kind => kind == Kind::Operator(Operator::Subtract),
        }
    }

    /// `<`, or `Not <`.
    pub fn comparison(&mut self) -> Option<Comparison> {
        let negated = self.at(Keyword::Not);
        let Kind::Comparison(comparison) = self.ahead(usize::from(negated)).kind else { return None };
        self.eat(Keyword::Not);
        self.advance();
        Some(if negated { comparison.being(false) } else { comparison })
    }

    fn level(&self) -> Option<Level> {
        Some(match (self.peek().kind, self.ahead(1).kind) {
            (Kind::Keyword(Keyword::Or), _) => Level::Or,
            (Kind::Keyword(Keyword::And), _) => Level::And,
            (Kind::Comparison(_), _) | (Kind::Keyword(Keyword::Not), Kind::Comparison(_)) => Level::Compare,
            (Kind::Bar, _) => Level::Concatenate,
            (Kind::Operator(Operator::Add | Operator::Subtract), _) => Level::Sum,
            (Kind::Operator(Operator::Multiply | Operator::Divide), _) => Level::Product,
            (Kind::Operator(Operator::Power), _) => Level::Power,
            _ => return None,
        })
    }

    fn tighter_than(&mut self, floor: Level) -> Parsed<Expression> {
        self.nested(|parser| {
            let start = parser.peek().start;
            let mut left = parser.unary(floor)?;
            while let Some(level) = parser.level().filter(|level| *level > floor) {
                parser.deepen()?;
                left = Expression { kind: parser.run(left, level)?, at: parser.since(start) };
            }
            Ok(left)
        })
    }

    /// The operators of one level that follow `first`, with their operands.
    fn run(&mut self, first: Expression, level: Level) -> Parsed<ExpressionKind> {
        if let Some(comparison) = self.comparison() {
            return Ok(ExpressionKind::Compare(Box::new(first), comparison, Box::new(self.tighter_than(level)?)));
        }
        let (mut operators, mut operands) = (Vec::new(), Vec::new());
        while self.level() == Some(level) {
            if let Kind::Operator(operator) = self.advance().kind {
                operators.push(operator);
            }
            operands.push(self.tighter_than(level)?);
        }
        let flat = match level {
            Level::Or => ExpressionKind::Or,
            Level::And => ExpressionKind::And,
            Level::Concatenate => ExpressionKind::Concatenate,
            _ => return Ok(ExpressionKind::Arithmetic(Box::new(first), operators.into_iter().zip(operands).collect())),
        };
        operands.insert(0, first);
        Ok(flat(operands))
    }

    fn unary(&mut self, floor: Level) -> Parsed<Expression> {
        let start = self.peek().start;
        let kind = if self.eat(Keyword::Not) {
            ExpressionKind::Not(Box::new(self.tighter_than(floor.max(Level::Not))?))
        } else if self.eat(Kind::Operator(Operator::Subtract)) {
            ExpressionKind::Negate(Box::new(self.tighter_than(Level::Power)?))
        } else {
            return self.postfix();
        };
        Ok(Expression { kind, at: self.since(start) })
    }

    fn postfix(&mut self) -> Parsed<Expression> {
        let start = self.peek().start;
        let mut left = self.primary()?;
        while matches!(self.peek().kind, Kind::Dot | Kind::Open | Kind::OpenBracket | Kind::Keyword(Keyword::As)) {
            // After `When 1`, which needs no `;`, a parenthesis starts a statement.
            let is_literal =
                matches!(left.kind, ExpressionKind::Number(_) | ExpressionKind::Text(_) | ExpressionKind::Boolean(_));
            if self.at(Kind::Open) && (is_literal || self.written(self.ahead(1)).eq_ignore_ascii_case("create")) {
                break;
            }
            self.deepen()?;
            let subject = Box::new(left);
            let kind = match self.advance().kind {
                Kind::Dot => self.member(subject)?,
                Kind::Open => ExpressionKind::Apply(subject, self.arguments()?),
                Kind::OpenBracket => self.indexes(subject)?,
                _ => ExpressionKind::Cast(subject, self.declared_type()?),
            };
            left = Expression { kind, at: self.since(start) };
        }
        Ok(left)
    }

    fn member(&mut self, subject: Box<Expression>) -> Parsed<ExpressionKind> {
        if self.at(Kind::Text) {
            let token = self.advance();
            return Ok(ExpressionKind::Member(
                subject,
                Word { name: self.text(token).as_str().into(), at: token.at() },
            ));
        }
        let name = self.name("a name after `.`", "write the name of a property, a method or a field")?;
        Ok(if self.eat(Kind::Open) {
            ExpressionKind::Method(subject, name, self.arguments()?)
        } else {
            ExpressionKind::Member(subject, name)
        })
    }

    fn indexes(&mut self, mut subject: Box<Expression>) -> Parsed<ExpressionKind> {
        loop {
            let at = subject.at.start;
            let kind = ExpressionKind::Index(subject, Box::new(self.expression()?));
            if !self.at(Kind::Comma) {
                self.expect(Kind::CloseBracket, "`]`", "close the `[` after the index")?;
                return Ok(kind);
            }
            subject = Box::new(Expression { kind, at: self.since(at) });
            self.advance();
            self.deepen()?;
        }
    }

    fn arguments(&mut self) -> Parsed<Vec<Expression>> {
        self.list(Self::expression)
    }

    fn primary(&mut self) -> Parsed<Expression> {
        if !self.at_value() || self.at(Keyword::Not) || self.at(Kind::Operator(Operator::Subtract)) {
            return Err(self.unexpected("a value", "write a variable, a number, a text in quotes or a call here"));
        }
        let token = self.advance();
        let kind = match token.kind {
            Kind::Open => {
                let inner = self.expression()?;
                self.expect(Kind::Close, "`)`", "close every `(`")?;
                inner.kind
            }
            // In `@(…).Value` the member is the reference's; in `@&names[1]` the index is the text's.
            Kind::AtSign if self.at(Kind::Open) => ExpressionKind::Reference(Box::new(self.nested(Self::primary)?)),
            Kind::AtSign => ExpressionKind::Reference(Box::new(self.target()?)),
            Kind::Number => ExpressionKind::Number(self.number(token)?),
            Kind::Text => ExpressionKind::Text(self.text(token)),
            Kind::Variable => ExpressionKind::Variable(self.word(token)),
            Kind::System => ExpressionKind::System(self.word(token)),
            Kind::Keyword(Keyword::Null) => ExpressionKind::Null,
            Kind::Keyword(Keyword::Create) => {
                let class = self.path()?;
                self.expect(Kind::Open, "`(`", "write `create PKG:Class()`, with any arguments in the parentheses")?;
                ExpressionKind::Create(class, self.arguments()?)
            }
            Kind::Keyword(keyword) => ExpressionKind::Boolean(keyword == Keyword::True),
            _ if self.eat(Kind::Open) => ExpressionKind::Call(self.word(token), self.arguments()?),
            _ => ExpressionKind::Name(self.word(token)),
        };
        Ok(Expression { kind, at: self.since(token.start) })
    }

    fn text(&self, token: Token) -> String {
        let written = self.written(token);
        let inner = written.get(1..written.len() - 1).unwrap_or_default();
        if written.starts_with('"') { inner.replace("\"\"", "\"") } else { inner.replace("''", "'") }
    }

    fn number(&mut self, token: Token) -> Parsed<Decimal> {
        let written = self.written(token);
        let significant = significant_digits(written);
        if significant > MAX_DIGITS {
            let message = format!("this number has {significant} significant digits, and a number holds {MAX_DIGITS}");
            return Err(self.report.error(token.at(), message, "round it, or keep it as a text in quotes"));
        }
        written.parse().map_err(|_| self.report.error(token.at(), "this number is out of range", "write fewer zeros"))
    }
}

/// Of a number as it is written, such as `-0.0150e3`.
pub fn significant_digits(written: &str) -> usize {
    let digits = written.split(['e', 'E']).next().unwrap_or_default().trim_matches(|c| !matches!(c, '1'..='9'));
    digits.bytes().filter(u8::is_ascii_digit).count()
}
