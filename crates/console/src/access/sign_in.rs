//! Signing in by password or by a one-time link, and signing out.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use backshift_engine::access::{self, Access, Outcome, SHORTEST_PASSWORD, SignIn};
use maud::{Markup, html};
use serde::Deserialize;

use super::cookies::Cookie;
use super::{edge, guard, trail};
use crate::ui::{self, Input, Tone, Typed};
use crate::{App, Fault, Open, Result, Role, Routes, Visitor};

const LONGEST_NEXT: usize = 2000;

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/sign-in", Open, ask)
        .query("/sign-in", Open, sign_in)
        .get("/welcome", Open, welcome)
        .query("/welcome", Open, use_link)
        .query("/sign-out", Role::Inbox, sign_out)
}

/// The path of the one-time link with this key.
pub fn link_path(key: &str) -> String {
    ui::url("/welcome", &[("key", key)])
}

pub(super) fn path_to(next: &str) -> String {
    ui::url("/sign-in", &[("next", if next == "/" { "" } else { next })])
}

/// Only a path of this site. Browsers read `\` as `/`, and drop tabs and line breaks.
pub(super) fn own_path(next: &str) -> &str {
    let is_plain = next.len() <= LONGEST_NEXT && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wanted {
    pub next: String,
    key: String,
}

/// Someone who is about to get a session.
pub(super) struct Arrival {
    pub app: App,
    pub address: String,
    cookie: Cookie,
}

impl FromRequestParts<App> for Arrival {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let address = edge::address(app, &parts.headers, &parts.extensions);
        Ok(Self { app: app.clone(), address, cookie: Cookie::session(app, &parts.headers) })
    }
}

impl Arrival {
    /// Work that takes the visitor's address, and may hash a password.
    pub async fn attempt<T: Send + 'static>(
        &self,
        work: impl FnOnce(Access, &str) -> backshift_engine::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (turn, address) = (self.app.gate.passwords.clone().acquire_owned().await, self.address.clone());
        let done = self.app.work(move |engine| {
            let _turn = turn;
            work(engine.access(), &address)
        });
        done.await
            .map_err(|fault| if fault.status.is_server_error() { guard::conceal(&self.app, fault) } else { fault })
    }

    pub fn admit(&self, session: &str, response: impl IntoResponse) -> Response {
        (axum::response::AppendHeaders([self.cookie.set(session)]), response).into_response()
    }
}

pub(super) fn too_many(wait: jiff::SignedDuration) -> String {
    format!("too many attempts; try again in {}", ui::counted(wait.as_mins() + 1, "minute"))
}

fn page(status: StatusCode, title: &str, body: Markup) -> Response {
    (status, Html(ui::bare_page(title, body).0)).into_response()
}

fn sign_in_page(app: &App, typed: &Typed, next: &str, refusal: Option<(StatusCode, String)>) -> Response {
    let inputs = [
        Input::text("name", "Name").autocomplete("username").required(),
        Input::typed("password", "Password", "password").autocomplete("current-password").required(),
    ];
    let body = html! {
        @if let Some((_, message)) = &refusal { div.notice.bad role="alert" { (ui::prose(message)) } }
        @if app.options.provider.is_some() {
            a.button.primary href=(ui::url("/sign-in/provider", &[("next", next)])) { "Sign in with your organisation" }
            p.muted { "Or with a password:" }
        }
        form.form method="post" action=(path_to(own_path(next))) {
            (typed.fields(&inputs))
            div.buttons { button.primary[app.options.provider.is_none()] { "Sign in" } }
        }
        p.muted.small {
            "No password, or a forgotten one? An administrator can give you a link. "
            "The first administrator's link is in the server's log."
        }
    };
    page(refusal.map_or(StatusCode::OK, |(status, _)| status), "Sign in", body)
}

async fn ask(app: App, visitor: Option<Visitor>, Query(wanted): Query<Wanted>) -> Response {
    match visitor {
        Some(_) => Redirect::to(own_path(&wanted.next)).into_response(),
        None => sign_in_page(&app, &Typed::default(), &wanted.next, None),
    }
}

async fn sign_in(arrival: Arrival, Query(wanted): Query<Wanted>, typed: Typed) -> Result<Response> {
    let [name, password] = ["name", "password"].map(|field| typed.raw(field).unwrap_or_default().to_owned());
    let again = |status, message| sign_in_page(&arrival.app, &typed, &wanted.next, Some((status, message)));
    Ok(match arrival.attempt(move |access, address| access.sign_in(&name, &password, address)).await? {
        SignIn::Accepted(session) => arrival.admit(&session, Redirect::to(own_path(&wanted.next))),
        SignIn::Wrong => again(StatusCode::UNPROCESSABLE_ENTITY, "the name or the password is wrong".into()),
        SignIn::TooMany { wait } => {
            let mut response = again(StatusCode::TOO_MANY_REQUESTS, too_many(wait));
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(wait.as_secs() + 1));
            response
        }
    })
}

async fn sign_out(arrival: Arrival, visitor: Visitor) -> Result<Response> {
    visitor.require_session()?;
    let session = visitor.0.holder.credential;
    let deed = access::Deed { action: "sign-out".into(), target: String::new(), ..visitor.deed() };
    let ended = trail::write(arrival.app.clone(), move |access| {
        access.sign_out(session).and_then(|()| access.audit(&deed, Outcome::Done))
    });
    ended.await?;
    Ok(([arrival.cookie.clear()], Redirect::to("/sign-in")).into_response())
}

/// The fields in which a new password is typed twice.
pub(super) fn new_password_inputs() -> [Input; 2] {
    let input = |name, label| Input::typed(name, label, "password").autocomplete("new-password").required();
    let help = format!("At least {SHORTEST_PASSWORD} characters. A few unrelated words make a good one.");
    [input("password", "New password").help(help), input("again", "The same again")]
}

pub(super) fn new_password(typed: &Typed) -> Result<String> {
    let password = typed.raw("password").filter(|password| Some(*password) == typed.raw("again"));
    password.map(Into::into).ok_or_else(|| Fault::invalid("the two passwords differ").field("again"))
}

/// Opening a link does not use it up, since mail scanners open them.
async fn welcome(arrival: Arrival, Query(wanted): Query<Wanted>) -> Result<Response> {
    welcome_page(&arrival, wanted.key, &Typed::default()).await
}

async fn welcome_page(arrival: &Arrival, key: String, typed: &Typed) -> Result<Response> {
    let action = link_path(&key);
    let account = arrival.attempt(move |access, _| access.link(&key)).await.map_err(|fault| match fault.status {
        StatusCode::CONFLICT => Fault { status: StatusCode::GONE, ..fault },
        _ => fault,
    })?;
    let name = Input::text("name", "Name").autocomplete("username");
    let (title, name) = match &account {
        Some(account) => ("Choose a password", name.initial(&account.name).fixed()),
        None => ("Set up the administrator", name.required().help("What you will sign in with")),
    };
    let body = html! {
        @if account.is_none() {
            (ui::notice(Tone::Plain, "This account may do everything, and adds the others. The link works once."))
        }
        form.form method="post" action=(action) {
            (typed.fields(&[&[name][..], &new_password_inputs()].concat()))
            div.buttons { button.primary { "Save and sign in" } }
        }
    };
    Ok(page(typed.status(), title, body))
}

async fn use_link(arrival: Arrival, Query(wanted): Query<Wanted>, mut typed: Typed) -> Result<Response> {
    let (key, name) = (wanted.key.clone(), typed.get("name").unwrap_or_default().to_owned());
    let session = async {
        let password = new_password(&typed)?;
        arrival.attempt(move |access, address| access.use_link(&key, &name, &password, address)).await
    };
    match session.await {
        Ok(session) => return Ok(arrival.admit(&session, Redirect::to("/"))),
        Err(fault) => typed.refuse_for(fault)?,
    }
    welcome_page(&arrival, wanted.key, &typed).await
}
