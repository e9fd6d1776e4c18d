//! Classes and interfaces, and the bodies of their methods and properties.

use super::parser::Parser;
use super::report::Parsed;
use super::token::{Keyword, Kind};
use super::tree::{Access, Body, BodyKind, Class, Member, Property, Unit, Word};

impl Parser<'_> {
    pub fn add_class(&mut self, unit: &mut Unit) {
        let is_interface = self.at_name("interface");
        let first = self.advance();
        let last = if is_interface { Keyword::EndInterface } else { Keyword::EndClass };
        let class = self.enclosed(first, last, |parser| {
            let head = parser.class_head().inspect_err(|_| parser.recover());
            let members = parser.members();
            head.map(|(name, parents)| Class { name, is_interface, parents, members })
        });
        if unit.class.is_some() {
            self.report.error(first.at(), "this is the script's second class", "give each class a file of its own");
        } else {
            unit.class = class.ok();
        }
    }

    fn class_head(&mut self) -> Parsed<(Word, Vec<Word>)> {
        let (name, mut parents) = (self.name("the class's name", "write `class Name`")?, Vec::new());
        while self.eat_name("extends") || self.eat_name("implements") || !parents.is_empty() && self.eat(Kind::Comma) {
            parents.push(self.path()?);
        }
        Ok((name, parents))
    }

    fn members(&mut self) -> Vec<(Access, Member)> {
        let (mut access, mut members) = (Access::Public, Vec::new());
        loop {
            self.skip_semicolons();
            if self.eat_name("protected") {
                access = Access::Protected;
            } else if self.eat_name("private") {
                access = Access::Private;
            } else if self.at_block_end() && !self.at_name("method") {
                return members;
            } else {
                members.extend(self.terminated(Self::class_member).map(|member| (access, member)));
            }
        }
    }

    fn class_member(&mut self) -> Parsed<Member> {
        if self.eat_name("method") {
            Ok(Member::Method { signature: self.signature()?, is_abstract: self.eat_name("abstract") })
        } else if self.eat_name("property") {
            self.property().map(Member::Property)
        } else if self.eat_name("instance") {
            Ok(Member::Instance(self.declared_type()?, self.variable_names()?))
        } else if self.eat(Keyword::Constant) {
            self.constant().map(|(name, value)| Member::Constant(name, value))
        } else {
            let help = "statements belong in the methods' bodies, after `end-class;`";
            Err(self.unexpected("`method`, `property`, `instance` or `Constant`", help))
        }
    }

    fn property(&mut self) -> Parsed<Property> {
        let declared = self.declared_type()?;
        let name = self.name("the property's name", "write `property string Name`, with no `&`")?;
        let mut marks = [("get", false), ("set", false), ("readonly", false), ("abstract", false)];
        while let Some((_, marked)) = marks.iter_mut().find(|(word, marked)| !marked && self.at_name(word)) {
            *marked = self.eat(Kind::Name);
        }
        let [get, set, readonly, is_abstract] = marks.map(|(_, marked)| marked);
        if set && readonly {
            self.report.error(name.at.clone(), "this property is both `set` and `readonly`", "remove one of the two");
        }
        Ok(Property { declared, name, get, set, readonly, is_abstract })
    }

    /// The kind of body that starts here.
    pub fn body_kind(&self) -> Option<BodyKind> {
        let kinds = [("method", BodyKind::Method), ("get", BodyKind::Get), ("set", BodyKind::Set)];
        kinds.into_iter().find(|(word, _)| self.at_heading(word)).map(|(_, kind)| kind)
    }

    pub fn add_body(&mut self, kind: BodyKind, unit: &mut Unit) {
        let first = self.advance();
        if unit.class.is_none() && !self.report.has_errors() {
            let help = "declare a class above it, or write a `Function`";
            self.report.error(first.at(), format!("this `{}` belongs to no class", self.written(first)), help);
        }
        let last = match kind {
            BodyKind::Method => Keyword::EndMethod,
            BodyKind::Get => Keyword::EndGet,
            BodyKind::Set => Keyword::EndSet,
        };
        unit.bodies.extend(self.enclosed(first, last, |parser| {
            let name = parser.name("a name", "write the name as the class declares it");
            if parser.at(Kind::Open) && !parser.is_on_new_line() && parser.ahead(1).kind != Keyword::Create.into() {
                let help = "remove them: they stand only in the class's declaration";
                parser.report.error(parser.peek().at(), "a body does not repeat its parameters", help);
                parser.recover();
            }
            parser.with_block(name).map(|(name, statements)| Body { kind, name, statements })
        }));
    }
}
