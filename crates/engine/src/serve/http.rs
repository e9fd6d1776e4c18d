//! `/healthz` and `/metrics`.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use backshift_work::server::Probe;
use tokio::sync::oneshot;

use super::{Listen, Serving};
use crate::{Error, Result};

const DEFAULT_PORT: u16 = 7340;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn bind(listen: Listen) -> Result<Option<TcpListener>> {
    let on_loopback = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let (bound, place) = match listen {
        Listen::Nowhere => return Ok(None),
        Listen::Loopback => (on_loopback(DEFAULT_PORT).or_else(|_| on_loopback(0)), Ipv4Addr::LOCALHOST.to_string()),
        Listen::At(address) => (TcpListener::bind(address), address.to_string()),
    };
    let help = "give another address with `--listen`".to_owned();
    bound.map(Some).map_err(|error| Error::refused(format!("cannot listen on {place}: {error}"), help))
}

/// They answer until this is dropped.
pub(super) struct Endpoints(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

type Shared = State<(Probe, Arc<Serving>)>;

impl Endpoints {
    pub fn offer(socket: TcpListener, probe: Probe, serving: Arc<Serving>) -> Result<Self> {
        let routes = Router::new().route("/healthz", get(health)).route("/metrics", get(metrics));
        Self::start(socket, routes.with_state((probe, serving))).map_err(|error| {
            backshift_exec::Error::fatal(format!("cannot offer /healthz and /metrics: {error}")).into()
        })
    }

    fn start(socket: TcpListener, routes: Router) -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build()?;
        socket.set_nonblocking(true)?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(socket) })?;
        let (open, closed) = oneshot::channel();
        let thread = std::thread::Builder::new().name("http".into()).spawn(move || {
            runtime.spawn(axum::serve(socket, routes).into_future());
            _ = runtime.block_on(closed);
            // A scrape that waits for the database must not hold up a stop.
            runtime.shutdown_background();
        })?;
        Ok(Self(Some((open, thread))))
    }
}

impl Drop for Endpoints {
    fn drop(&mut self) {
        if let Some((open, thread)) = self.0.take() {
            drop(open);
            _ = thread.join();
        }
    }
}

/// About this server alone, since restarting it cures no failed work.
async fn health(State((probe, _)): Shared) -> Response {
    match probe.vitals().problem {
        None => "ok\n".into_response(),
        Some(problem) => (StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n")).into_response(),
    }
}

async fn metrics(State((probe, serving)): Shared) -> Response {
    let scrape = move || serving.metrics.scrape(&probe.vitals(), || serving.engine.status().ok());
    match tokio::task::spawn_blocking(scrape).await {
        Ok(Ok(text)) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
