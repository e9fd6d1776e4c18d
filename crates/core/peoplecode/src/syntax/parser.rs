//! The parser's place among the tokens, its bound on depth, and how it goes on after a mistake.

use backshift_definitions::Diagnostics;

use super::flaw::Flaw;
use super::report::{Parsed, Report, Reported};
use super::token::{Keyword, Kind, Token};
use super::tree::{At, Word};

/// Whatever walks the tree recurses once for each level.
const MAX_DEPTH: usize = 200;
const STACK_MARGIN: usize = 128 << 10;
const STACK_GROWTH: usize = 1 << 20;
const SHOWN_CHARACTERS: usize = 30;

pub struct Parser<'a> {
    script: &'a str,
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
    /// The deepest level that the node being read reaches.
    deepest: usize,
    /// The first words of the constructs that are being read.
    pub open: Vec<&'static str>,
    /// The first and last words of those that have been read.
    pub closed: Vec<(Token, Token)>,
    pub report: Report<'a>,
}

impl<'a> Parser<'a> {
    pub fn new(script: &'a str, mut tokens: Vec<Token>, mut report: Report<'a>) -> Self {
        for token in &tokens {
            if let Some(flaw) = token.flaw.filter(|_| !report.is_closed()) {
                let (message, help) = flaw.explain(&script[token.at()]);
                report.error(token.at(), message, help);
            }
        }
        tokens.retain(|token| token.kind != Kind::Blank);
        Self { script, tokens, position: 0, depth: 0, deepest: 0, open: Vec::new(), closed: Vec::new(), report }
    }

    pub fn finish(self) -> Diagnostics {
        self.report.finish()
    }

    pub fn ahead(&self, distance: usize) -> Token {
        let end = self.script.len();
        self.tokens.get(self.position + distance).copied().unwrap_or(Token {
            kind: Kind::End,
            start: end,
            end,
            flaw: None,
        })
    }

    pub fn peek(&self) -> Token {
        self.ahead(0)
    }

    pub fn previous(&self) -> Token {
        self.position.checked_sub(1).map_or_else(|| self.peek(), |position| self.tokens[position])
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek();
        self.position = (self.position + 1).min(self.tokens.len());
        token
    }

    pub fn written(&self, token: Token) -> &'a str {
        &self.script[token.at()]
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> At {
        start..self.previous().end.max(start)
    }

    pub fn is_on_new_line(&self) -> bool {
        self.script.get(self.previous().end..self.peek().start).is_some_and(|between| between.contains('\n'))
    }

    /// The indentation of a token that is first on its line.
    pub fn indentation(&self, token: Token) -> Option<usize> {
        let before = self.script[..token.start].trim_end_matches([' ', '\t']);
        (before.is_empty() || before.ends_with('\n')).then_some(token.start - before.len())
    }

    pub fn at(&self, kind: impl Into<Kind>) -> bool {
        self.peek().kind == kind.into()
    }

    pub fn eat(&mut self, kind: impl Into<Kind>) -> bool {
        let found = self.at(kind);
        self.position += usize::from(found);
        found
    }

    pub fn at_name(&self, name: &str) -> bool {
        self.at(Kind::Name) && self.written(self.peek()).eq_ignore_ascii_case(name)
    }

    pub fn eat_name(&mut self, name: &str) -> bool {
        self.at_name(name) && self.eat(Kind::Name)
    }

    pub fn skip_semicolons(&mut self) {
        while self.eat(Kind::Semicolon) {}
    }

    pub fn expect(&mut self, kind: impl Into<Kind>, expected: &str, help: &str) -> Parsed<Token> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.unexpected(expected, help)) }
    }

    pub fn word(&self, token: Token) -> Word {
        Word { name: self.written(token).into(), at: token.at() }
    }

    /// A name in a place where a keyword would mean nothing, and so is a name too.
    pub fn name(&mut self, expected: &str, help: &str) -> Parsed<Word> {
        let token = self.peek();
        let is_keyword = matches!(token.kind, Kind::Keyword(_)) && !self.written(token).contains('-');
        self.expect(if is_keyword { token.kind } else { Kind::Name }, expected, help).map(|token| self.word(token))
    }

    pub fn variable(&mut self) -> Parsed<Word> {
        self.expect(Kind::Variable, "a variable", "a variable's name starts with `&`").map(|token| self.word(token))
    }

    /// Whether an unclosed text or comment took the rest of the script, and with it whatever now seems to be missing.
    pub fn is_cut_short(&self) -> bool {
        self.at(Kind::End) && matches!(self.previous().flaw, Some(Flaw::OpenText | Flaw::OpenComment(_)))
    }

    pub fn unexpected(&mut self, expected: &str, help: &str) -> Reported {
        let token = self.peek();
        if token.flaw.is_some() || self.is_cut_short() {
            return Reported;
        }
        if token.kind == Kind::End {
            let message = format!("expected {expected} after this, but the script ends");
            return self.report.error(self.previous().at(), message, help);
        }
        let line = self.written(token).split(['\r', '\n']).next().unwrap_or_default();
        let shown: String = line.chars().take(SHOWN_CHARACTERS).collect();
        self.report.error(token.at(), format!("expected {expected}, found `{shown}`"), help)
    }

    /// Skips the rest of a statement that could not be read.
    pub fn recover(&mut self) {
        self.recover_before(Kind::Semicolon);
    }

    pub fn recover_before(&mut self, wanted: Kind) {
        loop {
            match self.peek().kind {
                Kind::Semicolon | Kind::End => return,
                Kind::Keyword(keyword) if !keyword.is_inner() => return,
                kind if kind == wanted => return,
                _ => self.advance(),
            };
        }
    }

    /// Reads something that stands one level down in the tree.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        let result = self.deepen().and_then(|()| stacker::maybe_grow(STACK_MARGIN, STACK_GROWTH, || read(self)));
        self.depth -= 1;
        self.deepest = self.deepest.max(outer);
        result
    }

    /// Notes that what has been read so far moves one level down, as `a.b` does when `.c` follows.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.deepest += 1;
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        let message = format!("this is nested more than {MAX_DEPTH} levels deep");
        self.report.error(self.previous().at(), message, "move a part of it into a variable or a function");
        // Every open level would complain of its missing end.
        self.report.close();
        self.position = self.tokens.len();
        Err(Reported)
    }

    /// Items between commas, up to and with the `)`. The `(` has been taken.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(Kind::Close) {
            items.push(item(self)?);
            if !self.eat(Kind::Comma) && !self.at(Kind::Close) {
                return Err(self.unexpected("`,` or `)`", "part the items with commas, and close every `(`"));
            }
        }
        Ok(items)
    }
}

impl From<Keyword> for Kind {
    fn from(keyword: Keyword) -> Self {
        Self::Keyword(keyword)
    }
}
