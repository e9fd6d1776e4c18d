//! Text with `%Bind` and `%Env` in it, where each value is escaped for the place that it stands in.

use std::fmt;

use backshift_definitions::{Diagnostics, Folder, LongText, Name, Spanned, Text};
use backshift_sql::meta::System;
use backshift_value::Value;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::escape::Escape;
use crate::{Error, Kind, Result};

pub(crate) enum Token {
    Text(String),
    /// `%Bind(NAME)`, with whether it has `NOQUOTES`; or one of the run's own values, with its `%`.
    Field(Spanned<Name>, bool),
    Env(Spanned<String>),
    /// Any other `%Word`, with its `%`.
    Word(String),
}

pub(crate) fn tokens(text: &Text, diagnostics: &mut Diagnostics) -> Vec<Token> {
    let whole = text.value.trim_end_matches('\n');
    let (mut tokens, mut rest) = (Vec::new(), whole);
    while let Some((before, after)) = rest.split_once('%') {
        tokens.extend((!before.is_empty()).then(|| Token::Text(before.into())));
        let (name, tail) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let span = |tail: &str| text.span_of(whole.len() - after.len() - 1..whole.len() - tail.len());
        let is_bind = name.eq_ignore_ascii_case("Bind");
        let opened = tail.strip_prefix('(').filter(|_| is_bind || name.eq_ignore_ascii_case("Env"));
        rest = tail;
        match opened.map(|opened| opened.split_once(')')) {
            Some(Some((arguments, tail))) => {
                let mut arguments = arguments.split(',').map(str::trim);
                let (first, span) = (arguments.next().unwrap_or_default(), span(tail));
                let is_pasted = arguments.any(|option| option.eq_ignore_ascii_case("NOQUOTES"));
                tokens.push(match is_bind {
                    true => Token::Field(Spanned { value: first.into(), span }, is_pasted),
                    false => Token::Env(Spanned { value: first.into(), span }),
                });
                rest = tail;
            }
            Some(None) => {
                let name = if is_bind { "Bind" } else { "Env" };
                diagnostics.error(&span(tail), format!("the `(` of `%{name}` is never closed"));
            }
            None if System::named(name).is_some() => {
                tokens
                    .push(Token::Field(Spanned { value: format!("%{name}").as_str().into(), span: span(tail) }, false));
            }
            None => tokens.push(Token::Word(format!("%{name}"))),
        }
    }
    tokens.extend((!rest.is_empty()).then(|| Token::Text(rest.into())));
    tokens
}

/// What a text is, which decides how the values in it are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Syntax {
    Text,
    Json,
    Xml,
    /// As a web form is sent.
    Form,
    #[serde(skip)]
    Html,
    #[serde(skip)]
    Line,
    #[serde(skip)]
    Url,
}

impl Syntax {
    /// For a value that follows this text of the author's.
    fn escape(self, before: &str, is_secret: bool) -> Escape {
        match self {
            Self::Text => Escape::None,
            Self::Line => Escape::Line,
            Self::Html => Escape::Html,
            Self::Form => Escape::Query,
            Self::Url if before.contains(['?', '#']) => Escape::Query,
            // It may be the whole start of the URL.
            Self::Url if is_secret => Escape::None,
            Self::Url => Escape::PathSegment,
            Self::Json if before.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1 => {
                Escape::JsonString
            }
            Self::Json => Escape::JsonValue,
            Self::Xml if before.rfind("<![CDATA[") > before.rfind("]]>") => Escape::Cdata,
            Self::Xml => Escape::Xml,
        }
    }
}

#[derive(Debug)]
enum Part {
    Text(String),
    /// By its place among the emission's fields.
    Field(usize, Escape),
    Secret(String, Escape),
}

#[derive(Debug, Default)]
pub(super) struct Template(Vec<Part>);

/// Makes the templates of one action, and lists the fields that they read.
pub(super) struct Templates<'t> {
    pub folder: &'t Folder,
    pub diagnostics: &'t mut Diagnostics,
    pub fields: Vec<Spanned<Name>>,
}

/// The text with a stand-in for each value.
pub(super) fn outline(tokens: &[Token]) -> String {
    tokens.iter().map(|token| if let Token::Text(text) | Token::Word(text) = token { &**text } else { "0" }).collect()
}

impl Templates<'_> {
    /// For text that is stored, and so may hold no secret.
    pub fn public(&mut self, text: &Text, syntax: Syntax) -> Template {
        self.parse(text, syntax, false)
    }

    /// For text whose `%Env` a worker fills in when it delivers.
    pub fn secret(&mut self, text: &Text, syntax: Syntax) -> Template {
        self.parse(text, syntax, true)
    }

    pub fn optional(&mut self, text: Option<Text>) -> Option<Template> {
        text.map(|text| self.public(&text, Syntax::Text))
    }

    pub fn load(&mut self, written: &LongText) -> Text {
        self.diagnostics.take(written.code(self.folder)).unwrap_or_else(|| Text::generated("", written.span()))
    }

    /// The syntax of a payload or a body, from how it starts unless it is stated.
    pub fn syntax_of(&mut self, text: &Text, stated: Option<Syntax>) -> Syntax {
        let tokens = tokens(text, &mut Diagnostics::default());
        // A value that is all of it, such as `%Bind(PAYLOAD)`, goes as it is.
        if let [Token::Field(..) | Token::Env(_)] = tokens[..] {
            return Syntax::Text;
        }
        let outline = outline(&tokens);
        let mistake = serde_json::from_str::<IgnoredAny>(&outline).err();
        let syntax = stated.unwrap_or(match outline.trim_start().as_bytes().first() {
            Some(b'{') => Syntax::Json,
            Some(b'[') if mistake.is_none() => Syntax::Json,
            Some(b'<') => Syntax::Xml,
            _ => Syntax::Text,
        });
        let is_pasted = tokens.iter().any(|token| matches!(token, Token::Field(_, true)));
        if let Some(mistake) = mistake.filter(|_| syntax == Syntax::Json && !is_pasted) {
            self.diagnostics
                .error(&text.span, format!("this is not JSON, whatever the values are: {mistake}"))
                .help("correct it, or add `format: text`");
        }
        syntax
    }

    pub fn field(&mut self, name: Spanned<Name>) -> usize {
        self.fields.iter().position(|known| known.value == name.value).unwrap_or_else(|| {
            self.fields.push(name);
            self.fields.len() - 1
        })
    }

    fn parse(&mut self, text: &Text, syntax: Syntax, allows_secrets: bool) -> Template {
        self.diagnostics.take(text.check_whole());
        let (mut parts, mut before) = (Vec::new(), String::new());
        for token in tokens(text, self.diagnostics) {
            parts.push(match token {
                Token::Text(text) | Token::Word(text) => {
                    before += &text;
                    Part::Text(text)
                }
                Token::Field(name, true) if matches!(syntax, Syntax::Line | Syntax::Url) => {
                    self.diagnostics.error(&name.span, "nothing may be pasted here").help("remove `NOQUOTES`");
                    continue;
                }
                Token::Field(name, true) => {
                    self.diagnostics
                        .warning(&name.span, format!("the text of `{name}` is not escaped, so it can change the rest"))
                        .help("use NOQUOTES only for a part that is well formed by itself");
                    Part::Field(self.field(name), Escape::None)
                }
                Token::Field(name, false) => Part::Field(self.field(name), syntax.escape(&before, false)),
                Token::Env(name) if allows_secrets => Part::Secret(name.value, syntax.escape(&before, true)),
                Token::Env(name) => {
                    self.diagnostics.error(&name.span, "`%Env` is for secrets, which are never stored");
                    continue;
                }
            });
        }
        Template(parts)
    }
}

/// The fields of an emission, and their values for one state.
#[derive(Clone, Copy)]
pub(super) struct Values<'v>(pub &'v [Spanned<Name>], pub &'v [Value]);

impl Template {
    /// The places, among the emission's fields, of those that it reads.
    pub fn fields(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|part| if let Part::Field(field, _) = part { Some(*field) } else { None })
    }

    pub fn seal(&self, Values(names, values): Values) -> Result<Sealed> {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        for part in &self.0 {
            match part {
                Part::Text(written) => text += written,
                Part::Field(field, escape) => escape
                    .write(&values[*field], &mut text)
                    .map_err(|problem| Error::new(Kind::Action, format!("{} {problem}", names[*field])))?,
                Part::Secret(env, escape) => {
                    pieces.extend([Sealed::text(std::mem::take(&mut text)), Sealed::secret(env, *escape)]);
                }
            }
        }
        if pieces.is_empty() {
            return Ok(Sealed::text(text));
        }
        pieces.push(Sealed::text(text));
        Ok(Sealed(Content::Pieces(pieces.into_iter().filter(|piece| piece.plain() != Some("")).collect())))
    }

    /// For one that has no secret.
    pub fn render(&self, values: Values) -> Result<String> {
        self.seal(values).map(|sealed| if let Content::Text(text) = sealed.0 { text } else { sealed.to_string() })
    }

    /// Missing where there is no template, or it gives nothing.
    pub fn optional(template: &Option<Self>, values: Values) -> Result<Option<String>> {
        Ok(template.as_ref().map(|template| template.render(values)).transpose()?.filter(|text| !text.is_empty()))
    }
}

/// Text whose values are in place and whose secrets are only named. No data can turn into such a name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sealed(Content);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Pieces(Vec<Sealed>),
    Secret { env: String, escape: Escape },
}

impl Sealed {
    pub fn text(text: String) -> Self {
        Self(Content::Text(text))
    }

    fn secret(env: &str, escape: Escape) -> Self {
        Self(Content::Secret { env: env.to_owned(), escape })
    }

    /// A setting that may hold `%Env`, but no field.
    pub fn setting(text: &Text, folder: &Folder, diagnostics: &mut Diagnostics) -> Self {
        let mut templates = Templates { folder, diagnostics, fields: Vec::new() };
        let template = templates.secret(text, Syntax::Text);
        for name in &templates.fields {
            templates
                .diagnostics
                .error(&name.span, "a setting cannot read a field")
                .help("write a value, or `%Env(NAME)`");
        }
        let nothing = vec![Value::Null; templates.fields.len()];
        template.seal(Values(&templates.fields, &nothing)).unwrap_or_else(|_| Self::text(String::new()))
    }

    /// Missing if it holds a secret.
    pub fn plain(&self) -> Option<&str> {
        if let Content::Text(text) = &self.0 { Some(text) } else { None }
    }

    /// The whole text, with what `read` gives for each secret's name.
    pub fn open(&self, read: &mut dyn FnMut(&str) -> Result<String>) -> Result<String> {
        match &self.0 {
            Content::Text(text) => Ok(text.clone()),
            Content::Pieces(pieces) => pieces.iter().map(|piece| piece.open(read)).collect(),
            Content::Secret { env, escape } => {
                let mut text = String::new();
                let written = escape.write(&read(env)?.into(), &mut text);
                written.map(|()| text).map_err(|problem| Error::fatal(format!("`%Env({env})` {problem}")))
            }
        }
    }
}

/// Secrets are shown by name.
impl fmt::Display for Sealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Content::Text(text) => f.write_str(text),
            Content::Pieces(pieces) => pieces.iter().try_for_each(|piece| piece.fmt(f)),
            Content::Secret { env, .. } => write!(f, "%Env({env})"),
        }
    }
}
