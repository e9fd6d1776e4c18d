//! Writing the audit trail around every change.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use backshift_engine::access::{Access, Deed, Outcome};
use tokio::time::{sleep, timeout};

use super::routes::Audit;
use crate::{App, Fault, Result, Visitor};

/// On SQLite a run may hold the write lock for long, and cancelling that very run must not wait for it.
const WAIT_FOR_ENTRY: Duration = Duration::from_secs(2);
const BETWEEN_TALLIES: Duration = Duration::from_secs(1);
/// Beyond this many different deeds that wait to be written, they are counted without their particulars.
const MOST_WAITING: usize = 10_000;

#[derive(Default)]
pub(super) struct Trail {
    /// Entries take turns, so that at most one thread waits with them for the database.
    turn: tokio::sync::Mutex<()>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    deeds: HashMap<(Deed, Outcome), u64>,
    used_tokens: BTreeSet<i64>,
    is_scheduled: bool,
}

fn waiting(app: &App) -> MutexGuard<'_, Waiting> {
    app.gate.trail.waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

fn outcome(status: StatusCode) -> Outcome {
    match status.as_u16() {
        ..400 => Outcome::Done,
        401 | 403 => Outcome::Denied,
        400..500 => Outcome::Refused,
        _ => Outcome::Failed,
    }
}

pub(super) async fn write<T: Send + 'static>(
    app: App,
    entry: impl FnOnce(Access) -> backshift_engine::Result<T> + Send + 'static,
) -> Result<T> {
    let _turn = app.gate.trail.turn.lock().await;
    app.work(|engine| entry(engine.access())).await
}

/// The entry comes first, so a change whose entry cannot be written is not made, and a crash leaves it as begun.
pub(super) async fn audited(visitor: Visitor, audit: Audit, request: Request, next: Next) -> Result<Response> {
    let app = visitor.0.app.clone();
    let _place = app.gate.changes.acquire().await;
    if audit == Audit::Tallied {
        let response = next.run(request).await;
        tally(&app, visitor.deed(), response.status());
        return Ok(response);
    }
    let deed = visitor.deed();
    let mut writing = tokio::spawn(write(app.clone(), move |access| access.audit(&deed, Outcome::Begun)));
    let written = match timeout(WAIT_FOR_ENTRY, &mut writing).await {
        Ok(written) => Some(written?.map_err(unwritten)?),
        Err(_) => None,
    };
    let response = next.run(request).await;
    let (deed, status, app) = (visitor.deed(), response.status(), app.clone());
    let concluding = tokio::spawn(async move {
        let entry = if written.is_some() { written } else { writing.await.ok().and_then(Result::ok) };
        let Some(entry) = entry else { return tally(&app, deed, status) };
        if let Err(fault) = write(app.clone(), move |access| access.conclude(entry, &deed, outcome(status))).await {
            app.monitor.warn(&format!("entry {entry} of the audit trail stays as begun: {}", fault.message));
        }
    });
    _ = timeout(WAIT_FOR_ENTRY, concluding).await;
    Ok(response)
}

fn unwritten(fault: Fault) -> Fault {
    let message = format!("nothing was done, since the audit trail cannot be written: {}", fault.message);
    Fault::new(StatusCode::SERVICE_UNAVAILABLE, message)
}

/// Equal deeds within a second become one entry.
pub(super) fn tally(app: &App, deed: Deed, status: StatusCode) {
    add(app, |waiting| {
        let is_full = waiting.deeds.len() >= MOST_WAITING;
        let deed = if is_full { Deed { target: String::new(), reason: None, detail: None, ..deed } } else { deed };
        *waiting.deeds.entry((deed, outcome(status))).or_default() += 1;
    });
}

pub(super) fn note_use(app: &App, token: i64) {
    add(app, |waiting| _ = waiting.used_tokens.insert(token));
}

fn add(app: &App, change: impl FnOnce(&mut Waiting)) {
    let mut waiting = waiting(app);
    change(&mut waiting);
    if !std::mem::replace(&mut waiting.is_scheduled, true) {
        flush_soon(app.clone());
    }
}

fn flush_soon(app: App) {
    tokio::spawn(async move {
        sleep(BETWEEN_TALLIES).await;
        flush(&app).await;
    });
}

/// What cannot be written now waits for the next time.
pub(super) async fn flush(app: &App) {
    let _turn = app.gate.trail.turn.lock().await;
    let Waiting { deeds, used_tokens, .. } = std::mem::take(&mut *waiting(app));
    if deeds.is_empty() && used_tokens.is_empty() {
        return;
    }
    let counted = Vec::from_iter(deeds.iter().map(|((deed, outcome), count)| {
        let detail = match (&deed.detail, count) {
            (detail, 1) => detail.clone(),
            (Some(detail), _) => Some(format!("{count} times; {detail}")),
            (None, _) => Some(format!("{count} times")),
        };
        (Deed { detail, ..deed.clone() }, *outcome)
    }));
    if app.work(move |engine| engine.access().note_uses(&Vec::from_iter(used_tokens), &counted)).await.is_err() {
        add(app, |waiting| {
            deeds.into_iter().for_each(|(deed, count)| *waiting.deeds.entry(deed).or_default() += count)
        });
    }
}
