//! Poolers such as PgBouncer, behind which each transaction may get another session.

use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::CancelToken;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use crate::{Result, Token};

/// What a session would keep, and each transaction must therefore set up for itself.
#[derive(Default)]
pub(super) struct Pooled {
    /// Stands in for the session's number. Each transaction locks it.
    pub id: i64,
    settings: Vec<(&'static str, String)>,
    held: Vec<Token>,
}

impl Pooled {
    pub fn new() -> Result<Self> {
        let id = Token::random()?;
        Ok(Self { id: id.0, settings: Vec::new(), held: vec![id] })
    }

    /// `value` is SQL.
    pub fn set(&mut self, name: &'static str, value: &str) {
        self.settings.retain(|(known, _)| *known != name);
        self.settings.push((name, value.to_owned()));
    }

    pub fn hold(&mut self, token: Token) {
        self.held.push(token);
    }

    /// The statements that follow `BEGIN`.
    pub fn preamble(&self) -> String {
        let settings = self.settings.iter().map(|(name, value)| assignment(name, value, true));
        let locks = self.held.iter().map(|token| format!("SELECT pg_advisory_xact_lock_shared({});", token.0));
        settings.chain(locks).collect()
    }
}

pub(super) fn assignment(name: &str, value: &str, is_local: bool) -> String {
    format!("SELECT set_config('{name}', {value}, {is_local});")
}

/// Whether the session that greeted this client is not the one that answers it. A pooler makes its greeting up.
pub(super) fn is_detected(greeting: &CancelToken, backend: i64) -> bool {
    // The driver tells the greeting's process number only in a request to cancel, so one is written into memory.
    let mut request = Vec::new();
    greeting.cancel_query_raw(Recorder(&mut request), Unencrypted).now_or_never();
    let number = request.last_chunk::<8>().and_then(|end| end.first_chunk::<4>());
    number.is_some_and(|number| i64::from(i32::from_be_bytes(*number)) != backend)
}

struct Recorder<'a>(&'a mut Vec<u8>);

impl AsyncRead for Recorder<'_> {
    /// The one question that it is asked is whether it speaks TLS.
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, answer: &mut ReadBuf) -> Poll<io::Result<()>> {
        answer.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.extend(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

struct Unencrypted;

impl<'a> TlsConnect<Recorder<'a>> for Unencrypted {
    type Stream = Recorder<'a>;
    type Error = io::Error;
    type Future = Ready<io::Result<Recorder<'a>>>;

    fn connect(self, recorder: Recorder<'a>) -> Self::Future {
        ready(Ok(recorder))
    }
}
