//! Signing in through an OpenID Connect provider: the code flow, with PKCE.

mod id_token;
mod provider;

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use backshift_engine::access::{digest, new_secret};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::Deserialize;

pub(super) use provider::{Discovered, check};

use super::cookies::Cookie;
use super::sign_in::{Arrival, Wanted, own_path};
use crate::{App, Fault, Open, Provider, Result, Routes, ui};

const CALLBACK: &str = "/sign-in/callback";

pub(super) fn routes() -> Routes {
    Routes::default().get("/sign-in/provider", Open, leave).anonymous().get(CALLBACK, Open, come_back).anonymous()
}

/// One journey to the provider. All its values derive from a secret that only the browser's cookie holds, so any
/// server can finish it, and no other browser.
struct Journey {
    secret: String,
    next: String,
}

impl Journey {
    fn cookie(app: &App, headers: &HeaderMap) -> Cookie {
        Cookie::new(app, headers, "journey")
    }

    fn read(text: &str) -> Option<Self> {
        let (secret, next) = text.split_once('.')?;
        Some(Self { secret: secret.into(), next: String::from_utf8(BASE64.decode(next).ok()?).ok()? })
    }

    fn written(&self) -> String {
        format!("{}.{}", self.secret, BASE64.encode(&self.next))
    }

    fn derive(&self, purpose: &str) -> String {
        digest(&format!("{purpose} {}", self.secret))
    }
}

/// One call at a time, so that a slow provider takes one thread.
async fn ask<T: Send + 'static>(
    app: &App,
    call: impl FnOnce(&Provider, &provider::Endpoints) -> Result<T, String> + Send + 'static,
) -> Result<T> {
    let provider = app.options.provider.clone().ok_or_else(|| Fault::not_found("no OpenID provider is set up"))?;
    let mut discovered = app.gate.provider.clone().lock_owned().await;
    let answer = tokio::task::spawn_blocking(move || call(&provider, discovered.endpoints(&provider)?)).await?;
    answer.map_err(|cause| {
        app.monitor.warn(&format!("signing in through the OpenID provider failed: {cause}"));
        Fault::new(StatusCode::BAD_GATEWAY, "signing in through your organisation failed")
            .help("try again; the server's log has the cause")
    })
}

async fn leave(app: App, headers: HeaderMap, Query(wanted): Query<Wanted>) -> Result<Response> {
    let (client, endpoint) =
        ask(&app, |provider, endpoints| Ok((provider.client.clone(), endpoints.authorization_endpoint.clone())))
            .await?;
    let secret = new_secret().map_err(backshift_engine::Error::from)?;
    let journey = Journey { secret, next: own_path(&wanted.next).into() };
    let challenge = ring::digest::digest(&ring::digest::SHA256, journey.derive("verifier").as_bytes());
    let query = [
        ("response_type", "code"),
        ("scope", "openid email profile"),
        ("client_id", &client),
        ("redirect_uri", &format!("{}{CALLBACK}", app.url())),
        ("state", &journey.derive("state")),
        ("nonce", &journey.derive("nonce")),
        ("code_challenge", &BASE64.encode(challenge)),
        ("code_challenge_method", "S256"),
    ];
    let query = ui::url("", &query).replacen('?', if endpoint.contains('?') { "&" } else { "?" }, 1);
    let cookie = Journey::cookie(&app, &headers).set(&journey.written());
    Ok(([cookie], Redirect::to(&format!("{endpoint}{query}"))).into_response())
}

#[derive(Deserialize)]
struct Answer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

async fn come_back(arrival: Arrival, headers: HeaderMap, Query(answer): Query<Answer>) -> Result<Response> {
    let (app, cookie) = (&arrival.app, Journey::cookie(&arrival.app, &headers));
    let journey = cookie.read(&headers).and_then(Journey::read);
    let Some(journey) = journey.filter(|journey| answer.state == Some(journey.derive("state"))) else {
        let help = format!("start again at {}/sign-in", app.url());
        return Err(Fault::forbidden("this sign-in was not started in this browser").help(help));
    };
    let Some(code) = answer.code else {
        let why = ui::shorten(&answer.error.unwrap_or_default(), 100);
        return Err(Fault::forbidden(format!("your organisation did not sign you in: {why}")));
    };
    let (verifier, nonce) = (journey.derive("verifier"), journey.derive("nonce"));
    let callback = format!("{}{CALLBACK}", app.url());
    let person = ask(app, move |provider, endpoints| endpoints.redeem(provider, [&code, &verifier, &callback], &nonce));
    let id_token::Person { subject, name } = person.await?;
    let missing = match &name {
        Some(name) => format!("`{name}` has no account here"),
        None => "your organisation did not give a verified name for you".into(),
    };
    let session = arrival.attempt(move |access, address| access.sign_in_vouched(&subject, name.as_deref(), address));
    let session = session.await?.ok_or_else(|| Fault::forbidden(missing).help("ask an administrator"))?;
    Ok(arrival.admit(&session, (AppendHeaders([cookie.clear()]), Redirect::to(own_path(&journey.next)))))
}
