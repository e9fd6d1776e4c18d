//! Statements.

use super::parser::Parser;
use super::report::{Parsed, Reported};
use super::token::{EQUALS, Keyword, Kind, Token};
use super::tree::{Block, Catch, Comparison, Expression, ExpressionKind, Lifetime, Statement, StatementKind, When};

const FOR_FORM: &str = "write `For &i = 1 To 10`, and perhaps `Step 2`";

impl Parser<'_> {
    pub fn statement(&mut self) -> Parsed<Statement> {
        let first = self.peek();
        let kind = match first.kind {
            Kind::Keyword(keyword) if !keyword.is_inner() => {
                self.advance();
                self.keyword_statement(first, keyword)?
            }
            _ => self.assignment_or_call()?,
        };
        Ok(Statement { kind, at: first.at() })
    }

    fn keyword_statement(&mut self, first: Token, keyword: Keyword) -> Parsed<StatementKind> {
        match keyword {
            Keyword::If => self.enclosed(first, Keyword::EndIf, Self::branches),
            Keyword::For => self.enclosed(first, Keyword::EndFor, Self::counted_loop),
            Keyword::While => self.enclosed(first, Keyword::EndWhile, |parser| {
                Ok(StatementKind::While(parser.header(Kind::Semicolon), parser.block()?))
            }),
            Keyword::Repeat => {
                let body = self.enclosed(first, Keyword::Until, Self::block)?;
                let is_closed = self.previous().kind == Keyword::Until.into();
                if is_closed { Ok(StatementKind::Repeat(body, self.expression()?)) } else { Err(Reported) }
            }
            Keyword::Evaluate => self.enclosed(first, Keyword::EndEvaluate, Self::cases),
            Keyword::Try => self.enclosed(first, Keyword::EndTry, Self::attempt),
            Keyword::Throw => self.expression().map(StatementKind::Throw),
            Keyword::Error => self.expression().map(StatementKind::Error),
            Keyword::Warning => self.expression().map(StatementKind::Warning),
            Keyword::Return => self.optional_value().map(StatementKind::Return),
            Keyword::Exit => self.optional_value().map(StatementKind::Exit),
            Keyword::Break => Ok(StatementKind::Break),
            Keyword::Continue => Ok(StatementKind::Continue),
            Keyword::Local => self.variables(Lifetime::Local),
            Keyword::Global => self.variables(Lifetime::Global),
            Keyword::Component | Keyword::ComponentLife | Keyword::PanelGroup => self.variables(Lifetime::Component),
            Keyword::Constant => self.constant().map(|(name, value)| StatementKind::Constant(name, value)),
            _ => {
                self.eat(Keyword::Function);
                let message = format!("`{}` cannot stand inside a block", keyword.spelling());
                Err(self.report.error(first.at(), message, "move it to the top of the script"))
            }
        }
    }

    fn assignment_or_call(&mut self) -> Parsed<StatementKind> {
        let first = self.peek();
        if !self.at_value() || matches!(first.kind, Kind::Number | Kind::Text | Kind::Operator(_)) {
            let is_sql_comment = self.written(first) == "-" && self.ahead(1).kind == first.kind;
            let help =
                if is_sql_comment { "write comments as `/* … */`" } else { "write an assignment or a call here" };
            return Err(self.unexpected("a statement", help));
        }
        if self.at_name("finally") && self.open.contains(&"try") {
            let help = "put these statements after `end-try`, and in each `catch` that throws";
            return Err(self.report.error(first.at(), "PeopleCode has no `finally`", help));
        }
        let target = self.target()?;
        if self.eat(EQUALS) {
            return Ok(StatementKind::Assign(target, self.expression()?));
        }
        if matches!(target.kind, ExpressionKind::Name(_)) && self.at(Kind::Variable) && !self.is_on_new_line() {
            let help = "to declare a variable, write `Local`, its type and its name: `Local string &name`";
            return Err(self.report.error(
                target.at,
                format!("`{}` does not start a statement", self.written(first)),
                help,
            ));
        }
        Ok(StatementKind::Expression(target))
    }

    fn optional_value(&mut self) -> Parsed<Option<Expression>> {
        if self.at(Kind::Open) && self.ahead(1).kind == Kind::Close {
            self.advance();
            self.advance();
            return Ok(None);
        }
        self.at_value().then(|| self.expression()).transpose()
    }

    /// The expression at the head of a block. After a mistake in it the block is still read, so that its end is found.
    fn header(&mut self, follower: Kind) -> Expression {
        let at = self.peek().at();
        self.expression().unwrap_or_else(|_| {
            self.recover_before(follower);
            Expression { kind: ExpressionKind::Null, at }
        })
    }

    fn condition(&mut self) -> Expression {
        let then = Kind::from(Keyword::Then);
        let condition = self.header(then);
        if self.eat(then) || matches!(condition.kind, ExpressionKind::Null) && self.report.has_errors() {
            return condition;
        }
        if self.is_on_new_line() {
            self.report.error(self.previous().at(), "`Then` is missing after this", "write `If condition Then`");
        } else {
            self.unexpected("`Then`", "write `If condition Then`; join conditions with `And` or `Or`");
            self.recover_before(then);
            self.eat(then);
        }
        condition
    }

    fn branches(&mut self) -> Parsed<StatementKind> {
        let (condition, then) = (self.condition(), self.block()?);
        while self.at_else_if() {
            let token = self.advance();
            let help = "write `Else` and a new `If` with an `End-If` of its own, or use `Evaluate`";
            self.report.error(token.at(), format!("PeopleCode has no `{}`", self.written(token)), help);
            self.condition();
            self.block()?;
        }
        Ok(StatementKind::If { condition, then, otherwise: self.block_after(Keyword::Else)? })
    }

    fn block_after(&mut self, keyword: Keyword) -> Parsed<Block> {
        if self.eat(keyword) { self.block() } else { Ok(Block::new()) }
    }

    fn counted_loop(&mut self) -> Parsed<StatementKind> {
        let range = (|| {
            let variable = self.variable()?;
            self.expect(EQUALS, "`=`", FOR_FORM)?;
            let from = self.expression()?;
            self.expect(Keyword::To, "`To`", FOR_FORM)?;
            let to = self.expression()?;
            Ok((variable, from, to, self.eat(Keyword::Step).then(|| self.expression()).transpose()?))
        })();
        let ((variable, from, to, step), body) = self.with_block(range)?;
        Ok(StatementKind::For { variable, from, to, step, body })
    }

    /// Reads the block that follows a head, even if the head could not be read.
    pub fn with_block<T>(&mut self, head: Parsed<T>) -> Parsed<(T, Block)> {
        if head.is_err() {
            self.recover();
        }
        let block = self.block()?;
        Ok((head?, block))
    }

    fn cases(&mut self) -> Parsed<StatementKind> {
        let subject = self.header(Kind::Semicolon);
        self.skip_semicolons();
        if !self.at_block_end() {
            self.unexpected("`When`", "every statement in an `Evaluate` follows a `When` or `When-Other`");
            self.block()?;
        }
        let mut whens = Vec::new();
        while self.eat(Keyword::When) {
            let comparison = self.comparison().unwrap_or(Comparison::Equal);
            let value = self.header(Kind::Semicolon);
            if self.at(Kind::Comma) {
                self.unexpected("a statement", "give each value a `When` of its own, one below the other");
                self.recover();
            }
            whens.push(When { comparison, value, body: self.block()? });
        }
        Ok(StatementKind::Evaluate { subject, whens, otherwise: self.block_after(Keyword::WhenOther)? })
    }

    fn attempt(&mut self) -> Parsed<StatementKind> {
        let (body, mut catches) = (self.block()?, Vec::new());
        while self.eat(Keyword::Catch) {
            let head = match self.peek().kind {
                Kind::Name => self.path().and_then(|class| Ok((class, self.variable()?))),
                _ => Err(self.unexpected("a class", "write `catch Exception &e`")),
            };
            catches.extend(self.with_block(head).map(|((class, variable), body)| Catch { class, variable, body }));
        }
        Ok(StatementKind::Try(body, catches))
    }
}
