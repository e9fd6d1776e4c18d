//! A workflow's messages: what people are told, and what they may answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use backshift_definitions::{
    Cause, Diagnostic, Diagnostics, Entries, Field, LongText, Name, OneOrMany, Params, ScalarOrMap, SequenceOrMap,
    Spanned, Text, check_name, did_you_mean,
};
use backshift_exec::handlers::{Medium, Wording};
use backshift_value::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ResponseField, Scope};

const USUAL_PRIORITY: u32 = 50;

/// What a `notify` node sends. With neither `result` nor `respond` it is for information, and the node does not wait.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "WorkflowMessageDef")]
pub struct MessageDef {
    /// One line, with `%Bind(ATTRIBUTE)`.
    subject: Text,
    /// Text with `%Bind(ATTRIBUTE)`, or `{file: …}`. Without it, the text is taken from `html`.
    body: Option<LongText>,
    /// The body as HTML, or `{file: …}`. Its values are escaped.
    html: Option<LongText>,
    /// The user whose request it is. It is never passed on to that user, who does not get it as a member of a role
    /// either. Escalation goes to that user's manager instead.
    from: Option<Text>,
    /// From 1, which is listed first, to 99. By default, 50.
    priority: Option<Spanned<u32>>,
    /// Attributes that are shown below the body.
    #[serde(default)]
    send: OneOrMany<Spanned<Name>>,
    /// The lookup whose codes are the answers. The answer is the node's result.
    result: Option<Spanned<Name>>,
    /// The attributes that an answer may set: a list, or a map to `required` or `optional`. One that is not given keeps
    /// its value.
    respond: Option<SequenceOrMap<Spanned<Name>, Entries<Need>>>,
    /// The attribute that gets the name of the user who answered.
    answered_by: Option<Spanned<Name>>,
    /// The attribute that gets the name of the owner, with whose authority it was answered.
    answered_for: Option<Spanned<Name>>,
    /// The attribute that gets the answer's code.
    answered_with: Option<Spanned<Name>>,
    /// Whether a recipient may forward or transfer it. By default, true.
    reassign: Option<bool>,
    /// Whether a recipient may ask others for more information. By default, true.
    questions: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Need {
    Required,
    Optional,
}

#[derive(Debug)]
pub(super) struct Message {
    pub name: Name,
    pub subject: Wording,
    pub body: Option<Wording>,
    pub html: Option<Wording>,
    pub from: Option<Wording>,
    pub priority: u32,
    /// With their places in the state.
    pub shown: Vec<(Name, usize)>,
    pub choices: Vec<Name>,
    /// As parameters, so a required one has no default.
    pub respond: Vec<Field>,
    respond_places: Vec<usize>,
    pub answered_by: Option<(usize, Field)>,
    pub answered_for: Option<(usize, Field)>,
    pub answered_with: Option<(usize, Field)>,
    pub can_reassign: bool,
    pub can_ask: bool,
}

/// An answer that the message allows.
#[derive(Default)]
pub(super) struct Reply<'m> {
    pub result: Option<Name>,
    /// With their places in the state.
    pub values: Vec<(usize, &'m Field, Value)>,
}

/// What a message can be answered with.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageOutline {
    pub name: String,
    pub choices: Vec<String>,
    pub fields: Vec<ResponseField>,
}

#[derive(Debug, Default)]
pub struct Messages(BTreeMap<Name, Arc<Message>>);

impl Messages {
    pub fn resolve(definitions: Entries<MessageDef>, scope: &Scope, found: &mut Diagnostics) -> Self {
        let resolved = definitions.0.into_iter().map(|(name, written)| {
            check_name("message", &name, found);
            (name.value.clone(), Arc::new(written.resolve(name.value, scope, found)))
        });
        Self(resolved.collect())
    }

    pub fn outlines(&self) -> Vec<MessageOutline> {
        let outline = |message: &Arc<Message>| MessageOutline {
            name: message.name.to_string(),
            choices: message.choices.iter().map(Name::to_string).collect(),
            fields: message.response_fields(),
        };
        self.0.values().map(outline).collect()
    }

    pub(super) fn get(&self, name: &str, workflow: &str) -> Result<&Arc<Message>, Diagnostic> {
        self.0.get(&name.into()).ok_or_else(|| {
            let help = did_you_mean(name, self.0.keys()).unwrap_or_else(|| "see its `messages`".into());
            Diagnostic::unplaced(format!("`{workflow}` has no message `{name}`"))
                .with_help(help)
                .caused_by(Cause::Unknown("message"))
        })
    }
}

impl MessageDef {
    fn resolve(self, name: Name, scope: &Scope, found: &mut Diagnostics) -> Message {
        let mut long = |written: Option<LongText>, medium| {
            let text = found.take(written?.code(scope.folder))?;
            Some(scope.wording(&text, medium, found))
        };
        let (body, html) = (long(self.body, Medium::Text), long(self.html, Medium::Html));
        if let Some(priority) = self.priority.as_ref().filter(|priority| !(1..=99).contains(&priority.value)) {
            found.error(&priority.span, "a priority is from 1 to 99").help("1 is the most urgent");
        }
        let choices = self.result.iter().flat_map(|lookup| {
            let codes = (scope.lookups)(lookup);
            if codes.is_none() {
                found.error(&lookup.span, format!("there is no lookup `{lookup}`")).help("add it to `lookups`");
            }
            codes.unwrap_or_default()
        });
        let choices: Vec<_> = choices.collect();
        let (respond_places, respond): (_, Vec<_>) = response_fields(self.respond, scope, found).into_iter().unzip();
        let is_information = self.result.is_none() && respond.is_empty();
        let mut name_holder = |written: Option<Spanned<Name>>| {
            let written = written?;
            let place = scope.attribute(&written, found)?;
            if is_information {
                found.error(&written.span, "nobody answers this message").help("give it a `result`");
            } else if !scope.fields[place].field_type.is_text() {
                found.error(&written.span, format!("`{written}` cannot hold a name")).help("make it `text`");
            }
            Some((place, scope.fields[place].clone()))
        };
        Message {
            answered_by: name_holder(self.answered_by),
            answered_for: name_holder(self.answered_for),
            answered_with: name_holder(self.answered_with),
            subject: scope.wording(&self.subject, Medium::Line, found),
            from: self.from.map(|from| scope.wording(&from, Medium::Text, found)),
            priority: self.priority.map_or(USUAL_PRIORITY, |priority| priority.value),
            shown: self.send.iter().filter_map(|name| shown(name, scope, found)).collect(),
            can_reassign: self.reassign.unwrap_or(true),
            can_ask: self.questions.unwrap_or(true),
            name,
            body,
            html,
            choices,
            respond,
            respond_places,
        }
    }
}

fn shown(name: &Spanned<Name>, scope: &Scope, found: &mut Diagnostics) -> Option<(Name, usize)> {
    let place = scope.attribute(name, found)?;
    if scope.fields[place].sensitive {
        found
            .error(&name.span, format!("`{name}` is sensitive, and a message is stored and shown"))
            .help("leave it out");
    }
    Some((scope.fields[place].name.clone(), place))
}

fn response_fields(
    written: Option<SequenceOrMap<Spanned<Name>, Entries<Need>>>,
    scope: &Scope,
    found: &mut Diagnostics,
) -> Vec<(usize, Field)> {
    let needs = match written {
        Some(ScalarOrMap::Scalar(names)) => names.0.into_iter().map(|name| (name, Need::Optional)).collect(),
        Some(ScalarOrMap::Map(needs)) => needs.0,
        None => Vec::new(),
    };
    let fields = needs.into_iter().filter_map(|(name, need)| {
        let (place, required) = (scope.attribute(&name, found)?, need == Need::Required);
        Some((place, Field { required, default: (!required).then_some(Value::Null), ..scope.fields[place].clone() }))
    });
    fields.collect()
}

impl Message {
    pub fn expects_answer(&self) -> bool {
        !self.choices.is_empty() || !self.respond.is_empty()
    }

    pub fn response_fields(&self) -> Vec<ResponseField> {
        let fields = self.respond.iter().map(|field| ResponseField {
            name: field.name.to_string(),
            field_type: field.field_type.to_string(),
            required: field.required,
            choices: field.values.iter().map(Value::to_string).collect(),
            sensitive: field.sensitive,
        });
        fields.collect()
    }

    pub fn read_reply(&self, result: Option<&str>, given: &[(String, String)]) -> Result<Reply<'_>, Diagnostics> {
        let result = self.choose(result)?;
        let params = Params { owner: &self.name, declared: &self.respond, state: &[] };
        let is_missing = |(name, text): &&(String, String)| {
            text.trim().is_empty() && params.find(name).is_ok_and(|field| field.required)
        };
        // A lookup's codes are names, here as in the result.
        let spelled = |(name, text): &(String, String)| {
            let codes =
                params.find(name).map(|field| &field.values[..]).unwrap_or_default().iter().filter_map(Value::as_str);
            let code = codes.filter(|code| Name::from(*code).is(text)).max_by_key(|code| code == text);
            (name.clone(), code.unwrap_or(text).to_owned())
        };
        let given: Vec<_> = given.iter().filter(|given| !is_missing(given)).map(spelled).collect();
        params.read(&given)?;
        let mut values = Vec::new();
        for (field, place) in self.respond.iter().zip(&self.respond_places) {
            let Some((name, text)) = given.iter().find(|(name, _)| field.name.is(name)) else { continue };
            values.push((*place, field, params.read_one(name, text)?.1));
        }
        Ok(Reply { result, values })
    }

    fn choose(&self, result: Option<&str>) -> Result<Option<Name>, Diagnostic> {
        let codes: Vec<_> = self.choices.iter().map(|code| &**code).collect();
        let chosen = result.and_then(|result| self.choices.iter().find(|code| code.is(result.trim())));
        let wrong = |message: String, help: String| {
            Err(Diagnostic::unplaced(message).with_help(help).caused_by(Cause::Argument("result")))
        };
        let choose = || format!("answer with one of: {}", codes.join(", "));
        match (result, chosen) {
            (Some(_), None) if codes.is_empty() => {
                wrong(format!("`{}` has no result", self.name), "leave it out".into())
            }
            (Some(result), None) => {
                wrong(format!("{} is not an answer to `{}`", Value::from(result).quoted(), self.name), choose())
            }
            (None, _) if !codes.is_empty() => wrong(format!("`{}` needs a result", self.name), choose()),
            (_, chosen) => Ok(chosen.cloned()),
        }
    }
}
