//! The top level of a script, and declarations of variables and functions.

use super::parser::Parser;
use super::report::Parsed;
use super::token::{EQUALS, Keyword, Kind};
use super::tree::{
    DeclaredFunction, Expression, ExpressionKind, Function, Import, Lifetime, Operator, Parameter, Signature,
    StatementKind, Type, Unit, Word,
};

const MAX_DIMENSIONS: u8 = 15;
const DECLARE_FORM: &str = "write `Declare Function Name PeopleCode RECORD.FIELD FieldFormula`";
const STAR: Kind = Kind::Operator(Operator::Multiply);

impl Parser<'_> {
    pub fn unit(&mut self) -> Unit {
        let mut unit = Unit::default();
        loop {
            self.skip_semicolons();
            if self.at(Kind::End) {
                return unit;
            } else if self.at_heading("import") {
                unit.imports.extend(self.terminated(Self::import));
            } else if self.at_heading("class") || self.at_heading("interface") {
                self.add_class(&mut unit);
            } else if let Some(kind) = self.body_kind() {
                self.add_body(kind, &mut unit);
            } else if self.at(Keyword::Declare) {
                unit.declared.extend(self.terminated(Self::declared_function));
            } else if self.at(Keyword::Function) {
                unit.functions.extend(self.function());
            } else if !self.skip_stray_end() {
                self.add_statement(&mut unit.statements);
            }
        }
    }

    /// Whether `word` stands here with a name after it, as it never does in a statement.
    pub fn at_heading(&self, word: &str) -> bool {
        self.at_name(word)
            && match self.ahead(1).kind {
                Kind::Keyword(keyword) => keyword.opener().is_none() && !keyword.is_inner() || keyword.begins_value(),
                kind => matches!(kind, Kind::Name | Kind::System),
            }
    }

    fn import(&mut self) -> Parsed<Import> {
        self.advance();
        let path = self.path()?;
        let whole_package = self.eat(Kind::Colon) && self.eat(STAR);
        if !whole_package && !path.name.contains(':') {
            let help = "write `import PKG:Class;`, or `import PKG:*;` for every class of a package";
            return Err(self.report.error(path.at, "this import names no class", help));
        }
        Ok(Import { path, whole_package })
    }

    /// `PKG:Sub:Class`, or a single name. A `:*` is left.
    pub fn path(&mut self) -> Parsed<Word> {
        let first = if self.at(Kind::System) { Kind::System } else { Kind::Name };
        let first =
            self.expect(first, "a type or a class", "write a name such as `string`, `Record` or `PKG:Class`")?;
        let mut path = self.written(first).to_owned();
        while self.ahead(1).kind != STAR && self.eat(Kind::Colon) {
            path.push(':');
            path.push_str(&self.name("a name after `:`", "write `PKG:Class`")?.name);
        }
        Ok(Word { name: path.as_str().into(), at: self.since(first.start) })
    }

    pub fn declared_type(&mut self) -> Parsed<Type> {
        let mut dimensions = 0;
        while self.at_name("array") && self.ahead(1).kind != Kind::Colon {
            let at = self.advance().at();
            dimensions += 1;
            if dimensions > MAX_DIMENSIONS {
                let message = format!("an array has at most {MAX_DIMENSIONS} dimensions");
                return Err(self.report.error(at, message, "use `array of any` for the inner ones"));
            }
            if !self.eat_name("of") {
                return Ok(Type { dimensions, name: Word { name: "any".into(), at } });
            }
        }
        Ok(Type { dimensions, name: self.path()? })
    }

    pub fn variable_names(&mut self) -> Parsed<Vec<Word>> {
        let mut names = vec![self.variable()?];
        while self.eat(Kind::Comma) && !self.at(Kind::Semicolon) {
            names.push(self.variable()?);
        }
        Ok(names)
    }

    pub fn variables(&mut self, lifetime: Lifetime) -> Parsed<StatementKind> {
        let (declared, names) = (self.declared_type()?, self.variable_names()?);
        if self.at(EQUALS) && (lifetime != Lifetime::Local || names.len() > 1) {
            let message = "only a single `Local` variable can be given a value where it is declared";
            return Err(self.report.error(self.peek().at(), message, "assign the value in a statement of its own"));
        }
        let value = self.eat(EQUALS).then(|| self.expression()).transpose()?;
        Ok(StatementKind::Declare { lifetime, declared, names, value })
    }

    /// The value is a plain literal: a minus sign is folded into its number.
    pub fn constant(&mut self) -> Parsed<(Word, Expression)> {
        use ExpressionKind::{Boolean, Negate, Null, Number, Text};
        let name = self.variable()?;
        self.expect(EQUALS, "`=`", "write `Constant &NAME = 1`")?;
        let mut value = self.expression()?;
        if let Negate(operand) = &value.kind
            && let Number(number) = operand.kind
        {
            value.kind = Number(-number);
        }
        if matches!(value.kind, Null | Boolean(_) | Number(_) | Text(_)) {
            return Ok((name, value));
        }
        let message = "a constant must be a number, a text, `True`, `False` or `Null`";
        Err(self.report.error(value.at, message, "use a variable for a value that is computed"))
    }

    fn declared_function(&mut self) -> Parsed<DeclaredFunction> {
        self.advance();
        self.expect(Keyword::Function, "`Function`", DECLARE_FORM)?;
        let name = self.name("the function's name", DECLARE_FORM)?;
        if self.eat_name("Library") {
            return self.native_signature().map(|()| DeclaredFunction { name, library: None });
        }
        if !self.eat_name("PeopleCode") {
            return Err(self.unexpected("`PeopleCode`", DECLARE_FORM));
        }
        let record = self.name("a record", DECLARE_FORM)?;
        self.expect(Kind::Dot, "`.` and a field", DECLARE_FORM)?;
        let (field, event) = (self.name("a field", DECLARE_FORM)?, self.name("an event", DECLARE_FORM)?);
        let library = format!("{}.{}.{}", record.name, field.name, event.name);
        Ok(DeclaredFunction {
            name,
            library: Some(Word { name: library.as_str().into(), at: self.since(record.at.start) }),
        })
    }

    /// `"dll" [Alias "name"] [(long [Ref | Value] [As number], …)] [Returns long [As number]]`. The tree has no use for it.
    fn native_signature(&mut self) -> Parsed<()> {
        const FORM: &str = "write `Library \"name\" (long Value As number) Returns long As number`";
        let native_type = |parser: &mut Self| {
            parser.name("a type", FORM)?;
            _ = parser.eat_name("Ref") || parser.eat_name("Value");
            parser.type_after_as()
        };
        self.expect(Kind::Text, "the library's name in quotes", FORM)?;
        if self.eat_name("Alias") {
            self.expect(Kind::Text, "a name in quotes", FORM)?;
        }
        if self.eat(Kind::Open) {
            self.list(native_type)?;
        }
        if self.eat_name("Returns") {
            native_type(self)?;
        }
        Ok(())
    }

    fn type_after_as(&mut self) -> Parsed<Option<Type>> {
        self.eat(Keyword::As).then(|| self.declared_type()).transpose()
    }

    pub fn signature(&mut self) -> Parsed<Signature> {
        let name = self.name("a name", "write the name, and then any parameters in parentheses")?;
        let parameters = if self.eat(Kind::Open) { self.list(Self::parameter)? } else { Vec::new() };
        let returns = self.eat_name("Returns").then(|| self.declared_type()).transpose()?;
        Ok(Signature { name, parameters, returns })
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let name = self.expect(Kind::Variable, "a parameter", "write it as `&name As string`")?;
        Ok(Parameter { name: self.word(name), declared: self.type_after_as()?, out: self.eat_name("out") })
    }

    fn function(&mut self) -> Parsed<Function> {
        let first = self.advance();
        self.enclosed(first, Keyword::EndFunction, |parser| {
            let signature = parser.signature();
            if parser.ahead(1).kind == Kind::Text && parser.eat_name("Doc") {
                parser.advance();
            }
            parser.with_block(signature).map(|(signature, body)| Function { signature, body })
        })
    }
}
