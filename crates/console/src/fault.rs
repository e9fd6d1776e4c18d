//! Why a request was not done, and the one place that says so, as a page or as JSON.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use backshift_engine::{Cause, Diagnostics, Error, FailureKind, Severity};
use serde_json::json;

use crate::Visitor;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

const LONGEST_REJECTION: usize = 16 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub status: StatusCode,
    pub message: String,
    pub help: Option<String>,
    pub field: Option<String>,
    /// A form or the API finds its own field from it.
    pub cause: Option<Cause>,
}

impl Fault {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), help: None, field: None, cause: None }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn stranger() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "this needs a valid token or session")
            .help("send `Authorization: Bearer TOKEN`; `backshift token add` makes one")
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    fn of(status: StatusCode, found: &Diagnostics) -> Self {
        let errors = || found.iter().filter(|found| found.severity == Severity::Error);
        let message = Vec::from_iter(errors().map(|found| found.message.as_str())).join("\n");
        let first = errors().next().filter(|first| first.cause.is_some());
        // The help must be about the field that is named.
        let help = first.map_or_else(|| errors().find_map(|found| found.help.clone()), |first| first.help.clone());
        Self { help, cause: first.and_then(|first| first.cause.clone()), ..Self::new(status, message) }
    }

    fn json(&self) -> Response {
        let code = self.status.canonical_reason().unwrap_or("error").to_lowercase().replace(' ', "_");
        Json(json!({"error": {"code": code, "message": self.message, "help": self.help, "field": self.field}}))
            .into_response()
    }

    fn page(&self, visitor: Option<&Visitor>) -> Response {
        Html(crate::ui::error_page(visitor, self).into_string()).into_response()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(found) => Self::of(StatusCode::UNPROCESSABLE_ENTITY, &found),
            Error::Refused(found) => Self::of(StatusCode::CONFLICT, &found),
            Error::Failed(failure) => {
                let status = match failure.kind {
                    FailureKind::Disconnected | FailureKind::Conflict => StatusCode::SERVICE_UNAVAILABLE,
                    FailureKind::Action | FailureKind::Abort => StatusCode::UNPROCESSABLE_ENTITY,
                    _ => StatusCode::INTERNAL_SERVER_ERROR,
                };
                Self { help: failure.hint, cause: failure.cause, ..Self::new(status, failure.message) }
            }
            other => Self::new(StatusCode::INTERNAL_SERVER_ERROR, other.to_string()),
        }
    }
}

/// The body is written by [`explain`], which knows who asked.
impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

/// Gives a body to a fault, and the same form to the plain words with which axum rejects a request.
pub(crate) async fn explain(response: Response, as_json: bool) -> Response {
    let is_plain = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/plain");
    let is_rejection =
        response.status().is_client_error() && response.headers().get(header::CONTENT_TYPE).is_none_or(is_plain);
    if !is_rejection && response.extensions().get::<Fault>().is_none() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let fault = match parts.extensions.remove::<Fault>() {
        Some(fault) => fault,
        None => {
            let words = axum::body::to_bytes(body, LONGEST_REJECTION).await.ok().filter(|words| !words.is_empty());
            let reason = || parts.status.canonical_reason().unwrap_or_default().to_lowercase();
            Fault::new(parts.status, words.map_or_else(reason, |words| String::from_utf8_lossy(&words).into()))
        }
    };
    let (told, body) = if as_json { fault.json() } else { fault.page(parts.extensions.get()) }.into_parts();
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.extend(told.headers);
    if parts.status == StatusCode::UNAUTHORIZED {
        parts.headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    Response::from_parts(parts, body)
}
