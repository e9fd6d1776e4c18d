//! Reading an expression. What a word means depends on where it stands, so there is no separate lexer.

use super::MAX_NESTING;
use super::budget::with_stack;
use super::syntax::{Comparison, Expr, FUNCTIONS, Function, Kind, Operator, Signature, Variable};
use crate::error::{Error, Result, input, quoted};
use crate::xml::name::split;
use crate::xml::namespaces::{built_in, undeclared};
use crate::xml::{Name, chars};

/// What the names in an expression refer to.
pub(crate) trait Declarations {
    fn namespace(&self, prefix: &str) -> Option<&str>;
    fn variable(&mut self, name: &Name) -> Result<Variable>;
    /// A call of a function that is not XPath's own.
    fn extension(&mut self, name: &Name, arguments: Vec<Expr>) -> Result<Expr>;
}

pub(crate) fn unknown_function(name: &Name) -> Error {
    Error::new(
        format!("there is no function {}()", input(name)),
        "check its spelling; the functions are those of version 1.0",
    )
}

pub(crate) fn check_arity<F>(&(name, _, fewest, most, _): &Signature<F>, given: usize) -> Result<()> {
    let wanted = match most - fewest {
        _ if (fewest..=most).contains(&given) => return Ok(()),
        0 => fewest.to_string(),
        1 => format!("{fewest} or {most}"),
        _ => format!("at least {fewest}"),
    };
    let noun = if most == 1 { "argument" } else { "arguments" };
    Err(Error::new(format!("{name}() takes {wanted} {noun}, not {given}"), "correct the call"))
}

pub(crate) fn not_nodes(found: &str) -> Error {
    Error::new(format!("nodes are needed here, not {found}"), "use a path, without quotes around it")
}

const EQUALITY: &[(&str, Comparison)] = &[("=", Comparison::Equal), ("!=", Comparison::NotEqual)];
const RELATIONS: &[(&str, Comparison)] = &[
    ("<=", Comparison::LessOrEqual),
    ("<", Comparison::Less),
    (">=", Comparison::GreaterOrEqual),
    (">", Comparison::Greater),
];
const SUMS: &[(&str, Operator)] = &[("+", Operator::Add), ("-", Operator::Subtract)];
const PRODUCTS: &[(&str, Operator)] =
    &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Remainder)];

pub(crate) struct Parser<'t, 'd> {
    text: &'t str,
    pub offset: usize,
    /// Whether no local variable and no `current()` has been read.
    pub stable: bool,
    depth: usize,
    declarations: &'d mut dyn Declarations,
}

type Rule<P> = fn(&mut P) -> Result<Expr>;

impl<'t, 'd> Parser<'t, 'd> {
    pub fn new(text: &'t str, declarations: &'d mut dyn Declarations) -> Self {
        Self { text, offset: 0, stable: true, depth: 0, declarations }
    }

    pub fn whole_expression(mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.finish("an operator or the end").map(|()| expr)
    }

    pub fn finish(&mut self, expected: &str) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected(expected)) }
    }

    /// Skips spaces.
    pub fn rest(&mut self) -> &'t str {
        let rest = self.text[self.offset..].trim_start_matches(chars::is_space);
        self.offset = self.text.len() - rest.len();
        rest
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest();
        // A word must not be the start of a longer one, though `5 mod-2` and `6 div2` are common enough to allow.
        let runs_on = |after: &str| chars::local_name_length(token) > 0 && chars::local_name_length(after) > 0;
        let found = rest.strip_prefix(token).is_some_and(|after| !runs_on(after));
        self.offset += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&mut self, what: &str) -> Error {
        let found = if self.rest().is_empty() { "the end".into() } else { quoted(self.rest()) };
        let error =
            Error::new(format!("expected {what}, found {found}"), "correct it; the syntax is that of XPath 1.0");
        error.at(self.text, self.offset)
    }

    pub fn located<T>(&self, offset: usize, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.text, offset))
    }

    /// The name that comes next, which may be empty, and what follows it after spaces.
    pub fn peek_name(&mut self) -> (&'t str, &'t str) {
        let rest = self.rest();
        let (name, after) = rest.split_at(chars::name_length(rest));
        (name, after.trim_start_matches(chars::is_space))
    }

    pub(super) fn namespace(&self, prefix: &str) -> Result<&str> {
        let namespace = built_in(prefix).or_else(|| self.declarations.namespace(prefix));
        self.located(self.offset, namespace.ok_or_else(|| undeclared(prefix)))
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Name> {
        let (written, _) = self.peek_name();
        if written.is_empty() {
            return Err(self.expected(what));
        }
        let name = Name::new(written, self.namespace(split(written).0)?);
        self.offset += written.len();
        Ok(name)
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let error =
                Error::limit(format!("the expression nests more than {MAX_NESTING} deep"), "split it into parts");
            return self.located(self.offset, Err(error));
        }
        Ok(())
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.descend()?;
        let and: Rule<Self> = |parser| parser.list("and", Expr::And, Self::equality);
        let expr = with_stack(|| self.list("or", Expr::Or, and));
        self.depth -= 1;
        expr
    }

    fn list(&mut self, separator: &str, join: fn(Vec<Expr>) -> Expr, item: Rule<Self>) -> Result<Expr> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(if items.len() == 1 { items.remove(0) } else { join(items) })
    }

    fn operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Option<T> {
        operators.iter().find(|(token, _)| self.eat(token)).map(|&(_, operator)| operator)
    }

    fn equality(&mut self) -> Result<Expr> {
        let sum: Rule<Self> = |parser| parser.arithmetic(SUMS, |parser| parser.arithmetic(PRODUCTS, Self::signed));
        self.comparisons(EQUALITY, &|parser| parser.comparisons(RELATIONS, &sum))
    }

    fn comparisons(
        &mut self,
        operators: &[(&str, Comparison)],
        side: &dyn Fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let (mut left, depth) = (side(self)?, self.depth);
        while let Some(comparison) = self.operator(operators) {
            self.descend()?;
            left = Expr::Compare(Box::new([left, side(self)?]), comparison);
        }
        self.depth = depth;
        Ok(left)
    }

    fn arithmetic(&mut self, operators: &[(&str, Operator)], operand: Rule<Self>) -> Result<Expr> {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) = self.operator(operators) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Arithmetic(Box::new(first), rest) })
    }

    fn signed(&mut self) -> Result<Expr> {
        let mut sign = None;
        while self.eat("-") {
            sign = Some(-sign.unwrap_or(1.0));
        }
        let start = self.offset;
        let operand = self.list("|", Expr::Union, Self::path)?;
        if let Expr::Union(parts) = &operand {
            parts.iter().try_for_each(|part| self.check_nodes(start, part))?;
        }
        Ok(match sign {
            Some(sign) => Expr::Arithmetic(Box::new(operand), vec![(Operator::Multiply, Expr::Number(sign))]),
            None => operand,
        })
    }

    pub fn check_nodes(&self, offset: usize, expr: &Expr) -> Result<()> {
        self.located(offset, expr.check_nodes())
    }

    /// A variable, literal, number, call or bracketed expression, if one comes next.
    pub fn primary(&mut self) -> Result<Option<Expr>> {
        let (rest, start) = (self.rest(), self.offset);
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        Ok(Some(if self.eat("$") {
            let name = self.name("a variable's name")?;
            let variable = self.declarations.variable(&name);
            self.stable &= !matches!(variable, Ok(Variable::Local(_)));
            Expr::Variable(self.located(start, variable)?)
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner)?
        } else if let Some(text) = self.literal()? {
            Expr::Text(text.into())
        } else if digits(rest.strip_prefix('.').unwrap_or(rest)) > 0 {
            let whole = digits(rest);
            let length = whole + rest[whole..].strip_prefix('.').map_or(0, |fraction| 1 + digits(fraction));
            self.offset += length;
            Expr::Number(super::number::parse(&rest[..length]))
        } else {
            let (name, after) = self.peek_name();
            if name.is_empty() || !after.starts_with('(') || super::steps::node_type(name).is_some() {
                return Ok(None);
            }
            self.call()?
        }))
    }

    pub(super) fn literal(&mut self) -> Result<Option<&'t str>> {
        let rest = self.rest();
        let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) else { return Ok(None) };
        let unclosed = || Error::new("the string is never closed", format!("end it with {quote}"));
        let (text, _) = self.located(self.offset, rest[1..].split_once(quote).ok_or_else(unclosed))?;
        self.offset += text.len() + 2;
        Ok(Some(text))
    }

    pub fn call(&mut self) -> Result<Expr> {
        let (start, name) = (self.offset, self.name("a function")?);
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.expression()?);
        }
        let Some(signature @ &(_, function, _, most, _)) = FUNCTIONS.iter().find(|known| known.0 == name.qualified())
        else {
            let call = self.declarations.extension(&name, arguments);
            return self.located(start, call);
        };
        self.located(start, check_arity(signature, arguments.len()))?;
        self.stable &= function != Function::Current;
        if arguments.is_empty() && most == 1 {
            arguments.push(Expr::context());
        }
        if let Function::Count | Function::Sum | Function::Name | Function::LocalName | Function::NamespaceUri =
            function
        {
            self.check_nodes(start, &arguments[0])?;
        }
        Ok(Expr::Call(function, arguments))
    }
}

impl Expr {
    /// Fails if the expression can never give nodes.
    pub fn check_nodes(&self) -> Result<()> {
        match self.kind() {
            Kind::Nodes | Kind::Unknown => Ok(()),
            Kind::Text => Err(not_nodes("a string")),
            Kind::Number => Err(not_nodes("a number")),
            Kind::Boolean => Err(not_nodes("a boolean")),
        }
    }
}
