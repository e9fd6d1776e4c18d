//! What was typed into a form, and what was wrong with it.

use std::str::FromStr;

use axum::extract::{Form, FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use backshift_engine::{Cause, Diagnostic, Error};
use maud::{Markup, html};

use super::{Input, Ui, prose};
use crate::Fault;

const TYPE_AGAIN: &str = "type it again, since it is never sent back to the browser";

#[derive(Debug, Clone)]
struct Mistake {
    field: Option<String>,
    cause: Option<Cause>,
    message: String,
}

impl Mistake {
    /// The name of an entry's input has a prefix, and that of an argument's has none.
    fn concerns(&self, input: &Input) -> bool {
        let bare = input.bare_name();
        match (&self.field, &self.cause) {
            (Some(field), _) => field.eq_ignore_ascii_case(&input.name) || field.eq_ignore_ascii_case(bare),
            (_, Some(Cause::Argument(name) | Cause::Unknown(name))) => input.name == *name,
            (_, Some(Cause::Entry(name) | Cause::MissingEntry(name, _))) => input.name != bare && name.is(bare),
            _ => false,
        }
    }

    /// Beside the field's label, which says its name already.
    fn said_at(&self, input: &Input) -> &str {
        let name = input.bare_name();
        let is_named = |(lead, _): &(&str, &str)| *lead == name || *lead == format!("the parameter `{name}`");
        self.message.split_once(": ").filter(is_named).map_or(&self.message, |(_, rest)| rest)
    }
}

/// As a handler's last argument, it takes the posted form. The default is a form that nobody has filled in.
#[derive(Debug, Clone, Default)]
pub(crate) struct Typed {
    values: Vec<(String, String)>,
    mistakes: Vec<Mistake>,
    is_posted: bool,
}

impl<S: Send + Sync> FromRequest<S> for Typed {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let Form(values) =
            Form::<Vec<(String, String)>>::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        Ok(Self { is_posted: true, ..Self::holding(values) })
    }
}

impl Typed {
    /// A form that starts with these values.
    pub fn holding(values: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { values: values.into_iter().collect(), ..Self::default() }
    }

    /// Exactly as sent, where line breaks are CRLF.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|pair| pair.0 == name).map(|pair| pair.1.as_str())
    }

    /// Trimmed, and missing if empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// Missing if it is empty, or if it is not what is `expected`, which is then a mistake.
    pub fn parse<T: FromStr>(&mut self, name: &str, expected: &str) -> Option<T> {
        let value = self.get(name)?.parse().ok();
        if value.is_none() {
            self.refuse(Some(name), format!("write {expected}"));
        }
        value
    }

    /// Where there is none, that is a mistake.
    pub fn has_reason(&mut self, ui: &Ui) -> bool {
        let has_reason = ui.visitor.reason().is_some();
        if !has_reason {
            self.refuse(Some("_reason"), "say why; it is kept in the audit trail");
        }
        has_reason
    }

    /// The values whose names start with `prefix`, by the rest of their names. Line breaks are LF.
    pub fn under(&self, prefix: &str) -> Vec<(String, String)> {
        let own = |(name, value): &(String, String)| {
            Some((name.strip_prefix(prefix)?.to_owned(), value.replace("\r\n", "\n")))
        };
        self.values.iter().filter_map(own).collect()
    }

    pub fn refuse(&mut self, field: Option<&str>, message: impl Into<String>) {
        self.mistakes.push(Mistake { field: field.map(str::to_owned), cause: None, message: message.into() });
    }

    /// Keeps a refusal to show with the form. A fault of the server's own is given back.
    pub fn refuse_for(&mut self, fault: impl Into<Fault>) -> crate::Result<()> {
        let fault = fault.into();
        if fault.status.is_server_error() {
            return Err(fault);
        }
        let help = fault.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        self.mistakes.push(Mistake { field: fault.field, cause: fault.cause, message: fault.message + &help });
        Ok(())
    }

    /// The same, with each of the engine's findings at its own field.
    pub fn refuse_each(&mut self, error: Error) -> crate::Result<()> {
        let Error::Invalid(found) = &error else { return self.refuse_for(error) };
        let mistake =
            |found: &Diagnostic| Mistake { field: None, cause: found.cause.clone(), message: found.message.clone() };
        self.mistakes.extend(found.iter().map(mistake));
        Ok(())
    }

    pub fn is_refused(&self) -> bool {
        !self.mistakes.is_empty()
    }

    /// That of the page which shows the form.
    pub fn status(&self) -> StatusCode {
        if self.is_refused() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }
    }

    /// The summary of what is wrong, and then the fields.
    pub fn fields(&self, inputs: &[Input]) -> Markup {
        html! { (self.summary(inputs)) @for input in inputs { (self.field(input)) } }
    }

    pub fn field(&self, input: &Input) -> Markup {
        let own = self.mistakes.iter().filter(|mistake| mistake.concerns(input));
        let errors = own.map(|mistake| mistake.said_at(input)).chain(self.has_lost(input).then_some(TYPE_AGAIN));
        input.show(self.raw(&input.name), self.is_posted, &Vec::from_iter(errors))
    }

    /// A refused form comes back without its sensitive values, and sending it so would quietly leave them out.
    fn has_lost(&self, input: &Input) -> bool {
        input.is_sensitive && self.is_refused() && self.raw(&input.name).is_some_and(|typed| !typed.is_empty())
    }

    /// Every mistake, with a link to its field.
    pub fn summary(&self, inputs: &[Input]) -> Markup {
        html! {
            @if self.is_refused() {
                div.notice.bad role="alert" tabindex="-1" autofocus {
                    strong { "Nothing was changed" }
                    ul { @for mistake in &self.mistakes { li {
                        @if let Some(input) = inputs.iter().find(|input| mistake.concerns(input)) {
                            a href=(format!("#{}", input.id())) { (input.label) } ": "
                            (prose(mistake.said_at(input)))
                        } @else {
                            (prose(&mistake.message))
                        }
                    } } }
                    @if inputs.iter().any(|input| self.has_lost(input)) { p { "Sensitive values must be typed again." } }
                }
            }
        }
    }
}
