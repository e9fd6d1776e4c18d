//! Runs of statements, and matching the words that end them with the words that began them.

use super::parser::Parser;
use super::report::Parsed;
use super::token::{Keyword, Kind, Token};
use super::tree::Block;

impl Parser<'_> {
    pub fn block(&mut self) -> Parsed<Block> {
        self.nested(|parser| {
            let mut block = Block::new();
            loop {
                parser.skip_semicolons();
                if parser.at_block_end() && !parser.skip_stray_end() {
                    return Ok(block);
                }
                parser.add_statement(&mut block);
            }
        })
    }

    /// Adds the statement that stands here, if one does and it can be read.
    pub fn add_statement(&mut self, block: &mut Block) {
        if !self.at(Kind::Semicolon) && !self.at_block_end() {
            block.extend(self.terminated(Self::statement));
        }
    }

    /// Reads something that a `;` or the end of the block must follow.
    pub fn terminated<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let start = self.peek().start;
        let Ok(item) = read(self) else {
            if self.peek().start == start {
                self.advance();
            }
            self.recover();
            return None;
        };
        let closes_block = matches!(self.peek().kind, Kind::Keyword(keyword) if keyword.opener().is_some());
        let was_unclosed = self.at_block_end() && self.report.has_errors();
        if self.at(Kind::Semicolon) || self.at(Kind::End) || closes_block || self.at_else_if() || was_unclosed {
            return Some(item);
        }
        if self.is_on_new_line() && self.peek().flaw.is_none() {
            self.report.error(self.previous().at(), "a `;` is missing after this", "end the statement with `;`");
        } else {
            self.unexpected("`;`", "end the statement with `;`, or join its parts with an operator such as `|`");
            self.recover();
        }
        Some(item)
    }

    /// Whether no statement can start here. The start of a function or a method ends whatever was left open.
    pub fn at_block_end(&self) -> bool {
        match self.peek().kind {
            Kind::End | Kind::Keyword(Keyword::Function) => true,
            Kind::Keyword(keyword) => keyword.opener().is_some(),
            _ => self.at_else_if() || self.body_kind().is_some(),
        }
    }

    pub fn at_else_if(&self) -> bool {
        ["ElseIf", "ElsIf", "Elif"].iter().any(|word| self.at_name(word)) && self.ahead(1).kind != Kind::Dot
    }

    /// Reports and skips an `End-If` or the like that no open construct is waiting for.
    pub fn skip_stray_end(&mut self) -> bool {
        let token = self.peek();
        let opener = match token.kind {
            Kind::Keyword(keyword) => keyword.opener(),
            _ => self.at_else_if().then_some("If"),
        };
        let Some(opener) = opener.filter(|opener| !self.open.contains(opener)) else { return false };
        let message = format!("this `{}` belongs to no `{opener}`", self.written(token));
        self.report.error(
            token.at(),
            message,
            format!("remove it, or look above for a `{opener}` that ends too early"),
        );
        self.advance();
        self.recover();
        true
    }

    /// Reads the inside of a construct whose first word has been taken, and then its last word.
    pub fn enclosed<T>(&mut self, first: Token, last: Keyword, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let opener = last.opener().unwrap_or_default();
        self.open.push(opener);
        let inside = read(self);
        // A second `Else`, or a `When` after `When-Other`.
        while matches!(self.peek().kind, Kind::Keyword(next) if next != last && next.opener() == Some(opener))
            && !self.open[..self.open.len() - 1].contains(&opener)
        {
            self.unexpected(
                &format!("`{}`", last.spelling()),
                "the branch that takes all other cases must be the last",
            );
            self.advance();
            self.recover();
            _ = self.block();
        }
        self.open.pop();
        if self.eat(last) {
            self.closed.push((first, self.previous()));
        } else if !self.is_cut_short() && !self.report.is_closed() {
            self.report_unclosed(first, last);
        }
        inside
    }

    fn report_unclosed(&mut self, first: Token, last: Keyword) {
        // An inner construct that lacks its end takes the outer one's, and only the indentation tells.
        let thief = self.closed.iter().find(|(inner, end)| {
            let indentations = self.indentation(*inner).zip(self.indentation(*end));
            inner.start > first.start && end.kind == last.into() && indentations.is_some_and(|(inner, end)| end < inner)
        });
        let (first, next) = thief.copied().unwrap_or((first, self.peek()));
        let (opener, last) = (self.written(first), last.spelling());
        let message = format!("the `{opener}` on line {} has no `{last}`", self.report.line(first.at()));
        let help = match next.kind {
            Kind::End => format!("add `{last}` after its last statement"),
            _ => format!("add `{last}` before the `{}` on line {}", self.written(next), self.report.line(next.at())),
        };
        self.report.error(first.at(), message, help);
    }
}
