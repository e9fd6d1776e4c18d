//! A place in XML text, and the pieces of syntax that content and DTDs share.

use std::borrow::Cow;

use crate::error::{Error, Result, quoted};
use crate::xml::chars;

pub(super) struct Cursor<'t> {
    pub text: &'t str,
    pub offset: usize,
    /// An entity's text had its line ends normalised when it was declared.
    pub in_entity: bool,
}

pub(super) enum Reference<'t> {
    Character(char),
    Entity(&'t str),
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0, in_entity: false }
    }

    #[inline]
    pub fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    #[inline]
    pub fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.offset + ahead).copied()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &'t str {
        self.offset += length;
        &self.text[self.offset - length..self.offset]
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.text.as_bytes()[self.offset..].starts_with(token.as_bytes());
        self.offset += if found { token.len() } else { 0 };
        found
    }

    /// Returns whether there was any.
    #[inline]
    pub fn skip_space(&mut self) -> bool {
        let start = self.offset;
        while self.peek(0).is_some_and(|byte| chars::is_space(byte.into())) {
            self.offset += 1;
        }
        self.offset > start
    }

    pub fn expected(&self, what: &str, help: &str) -> Error {
        let found = self.rest().chars().next().map_or("the end".into(), |c| quoted(&c.to_string()));
        Error::new(format!("expected {what}, found {found}"), help).at(self.text, self.offset)
    }

    #[inline]
    pub fn expect(&mut self, token: &str, help: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"), help)) }
    }

    #[inline]
    pub fn name(&mut self, help: &str) -> Result<&'t str> {
        match chars::name_length(self.rest()) {
            0 => Err(self.expected("a name", help)),
            length => Ok(self.take(length)),
        }
    }

    /// The text up to `end`, which is skipped.
    pub fn until(&mut self, end: &str, what: &str) -> Result<Cow<'t, str>> {
        let Some(length) = memchr::memmem::find(self.rest().as_bytes(), end.as_bytes()) else {
            return Err(
                Error::new(format!("{what} is never closed"), format!("end it with {end}")).at(self.text, self.offset)
            );
        };
        let text = self.take(length);
        self.offset += end.len();
        Ok(self.with_plain_line_ends(text))
    }

    #[inline]
    pub fn with_plain_line_ends(&self, text: &'t str) -> Cow<'t, str> {
        if self.in_entity || !text.contains('\r') {
            return text.into();
        }
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    }

    /// A cursor over the inside of the quotes that start here. Its offsets are this one's.
    #[inline]
    pub fn literal(&mut self) -> Result<Self> {
        let Some(quote @ (b'"' | b'\'')) = self.peek(0) else {
            return Err(self.expected("a quote", "put the value in quotes"));
        };
        let start = self.offset + 1;
        let Some(length) = memchr::memchr(quote, &self.text.as_bytes()[start..]) else {
            return Err(Error::new("the quote is never closed", "close it").at(self.text, self.offset));
        };
        self.offset = start + length + 1;
        Ok(Self { text: &self.text[..start + length], offset: start, in_entity: self.in_entity })
    }

    /// `= "value"`.
    #[inline]
    pub fn assigned(&mut self) -> Result<Self> {
        self.skip_space();
        self.expect("=", "write an attribute as name=\"value\"")?;
        self.skip_space();
        self.literal()
    }

    /// What follows an `&`.
    pub fn reference(&mut self) -> Result<Reference<'t>> {
        const HELP: &str = "write a plain `&` as `&amp;`";
        let start = self.offset - 1;
        let reference = if self.eat("#") {
            let radix = if self.eat("x") { 16 } else { 10 };
            let digits = self.take(self.rest().bytes().take_while(u8::is_ascii_hexdigit).count());
            let unknown = || Error::new("the reference names no character", "write it as `&#233;` or `&#xE9;`");
            let character = u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or_else(unknown);
            let allowed = character.and_then(|c| if chars::is_allowed(c) { Ok(c) } else { Err(chars::forbidden(c)) });
            Reference::Character(allowed.map_err(|error| error.at(self.text, start))?)
        } else {
            Reference::Entity(self.name(HELP)?)
        };
        self.expect(";", HELP)?;
        Ok(reference)
    }

    /// What follows `<!--`.
    pub fn comment(&mut self) -> Result<Cow<'t, str>> {
        let start = self.offset;
        let text = self.until("-->", "the comment")?;
        chars::check_comment(&text).map_err(|error| error.at(self.text, start))?;
        Ok(text)
    }

    /// The target and data that follow `<?`.
    pub fn instruction(&mut self) -> Result<(&'t str, Cow<'t, str>)> {
        const HELP: &str = "write a processing instruction as <?name data?>";
        let start = self.offset;
        let target = self.name(HELP)?;
        chars::check_target(target).map_err(|error| error.at(self.text, start))?;
        if !self.skip_space() && !self.rest().starts_with("?>") {
            return Err(self.expected("a space", HELP));
        }
        Ok((target, self.until("?>", "the processing instruction")?))
    }

    /// Reads `<?xml …?>` if it is here, and gives the encoding's name.
    pub fn declaration(&mut self) -> Result<Option<Self>> {
        const HELP: &str = r#"write <?xml version="1.0" encoding="UTF-8"?>"#;
        if !self.rest().strip_prefix("<?xml").is_some_and(|rest| rest.starts_with(chars::is_space)) {
            return Ok(None);
        }
        self.offset += "<?xml".len();
        let mut part = |name: &str, valid: fn(&str) -> bool| {
            self.skip_space();
            match self.eat(name).then(|| self.assigned()).transpose()? {
                Some(value) if !valid(value.rest()) => Err(value.expected(&format!("a valid {name}"), HELP)),
                None if name == "version" => Err(self.expected("`version`", HELP)),
                value => Ok(value),
            }
        };
        part("version", |version| version.strip_prefix("1.").is_some_and(|minor| minor.parse::<u8>().is_ok()))?;
        let encoding = part("encoding", |name| !name.is_empty())?;
        part("standalone", |answer| matches!(answer, "yes" | "no"))?;
        self.skip_space();
        self.expect("?>", HELP)?;
        Ok(encoding)
    }
}
