//! The connection itself: blocking calls over the asynchronous client, with many requests in flight.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::{Duration, Instant};

use backshift_value::Value;
use futures_util::{FutureExt, TryStreamExt};
use jiff::tz::TimeZone;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio_postgres::{AsyncMessage, Client, Statement};

use super::Server;
use super::errors::ABORTED;
use super::values::{Parameter, read_row};
use crate::{Error, ErrorKind, Reply, Result, Row, Sink};

type Outcome = Result<u64>;

/// More than this many unread notifications are dropped. A listener polls as well.
const MAX_NOTIFICATIONS: usize = 1024;

struct InFlight {
    outcome: Pin<Box<dyn Future<Output = Outcome>>>,
    sort: Sort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    /// The caller asks for its reply.
    Reported,
    Unreported,
    /// It has no parameters, so only the server can fail it.
    Control,
}

pub(super) struct Wire {
    in_flight: VecDeque<InFlight>,
    pub client: Rc<Client>,
    reactor: Reactor,
    replies: VecDeque<Reply>,
    notifications: mpsc::Receiver<String>,
    pub zone: TimeZone,
    /// The first error since the transaction was last in order. After one, `COMMIT` rolls back and says nothing.
    pub failure: Option<Error>,
    /// A `BEGIN` is in flight, and the next call must fail if it has.
    pub is_beginning: bool,
}

pub(super) fn runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::system)
}

impl Wire {
    pub fn connect(server: &Server) -> Result<Self> {
        let (runtime, tls) = (runtime()?, server.tls.connector()?);
        let limit = server.config.get_connect_timeout().copied().unwrap_or_default() * 2;
        let connecting = runtime.block_on(async { tokio::time::timeout(limit, server.config.connect(tls)).await });
        let (client, mut connection) =
            connecting.map_err(|_| Error::new(ErrorKind::Disconnected, "the server does not answer"))??;
        let (heard, notifications) = mpsc::channel(MAX_NOTIFICATIONS);
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    _ = heard.try_send(notification.payload().to_owned());
                }
            }
        });
        let (in_flight, replies) = Default::default();
        Ok(Self {
            client: client.into(),
            reactor: Reactor(runtime),
            in_flight,
            replies,
            notifications,
            zone: TimeZone::UTC,
            failure: None,
            is_beginning: false,
        })
    }

    /// Sends a request behind those in flight, and waits for all of them.
    pub fn call<T>(&mut self, request: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        let client = self.client.clone();
        let mut request = pin!(request(&client));
        // The first poll queues the request. Earlier replies must be taken first, or they block the later one.
        let early = request.as_mut().now_or_never();
        self.drain();
        let unbegun = std::mem::take(&mut self.is_beginning).then(|| self.failure.clone()).flatten();
        let outcome = early.unwrap_or_else(|| self.reactor.0.block_on(request));
        let outcome = unbegun.map_or(outcome, Err);
        outcome.map_err(|error| self.failed(error))
    }

    pub fn run(&mut self, statement: &Statement, parameters: &[Value], sink: Option<Sink>) -> Result<u64> {
        let zone = self.zone.clone();
        self.call(async |client| stream(client, statement, parameters.to_vec(), &zone, sink).await)
    }

    pub fn send(&mut self, statement: &Statement, parameters: &[Value], reported: bool) {
        let (client, statement, parameters) = (self.client.clone(), statement.clone(), parameters.to_vec());
        self.launch(if reported { Sort::Reported } else { Sort::Unreported }, async move {
            Ok(client.execute_raw(&statement, parameters.into_iter().map(Parameter)).await?)
        });
    }

    /// For SQL whose failure shows in what follows it.
    pub fn send_control(&mut self, sql: impl AsRef<str> + 'static) {
        let client = self.client.clone();
        self.launch(Sort::Control, async move { Ok(client.batch_execute(sql.as_ref()).await.map(|()| 0)?) });
    }

    fn launch(&mut self, sort: Sort, request: impl Future<Output = Outcome> + 'static) {
        let mut outcome: Pin<Box<dyn Future<Output = Outcome>>> = Box::pin(request);
        if let Some(early) = outcome.as_mut().now_or_never() {
            outcome = Box::pin(std::future::ready(early));
        }
        self.in_flight.push_back(InFlight { outcome, sort });
    }

    /// The payloads of the notifications that have come, or else of the first to come within `limit`.
    pub fn hear(&mut self, limit: Duration) -> Result<Option<Vec<String>>> {
        let mut payloads = Vec::new();
        let arrival = self.notifications.recv_many(&mut payloads, MAX_NOTIFICATIONS);
        match self.reactor.0.block_on(async { tokio::time::timeout(limit, arrival).await }) {
            Ok(0) => Err(Error::new(ErrorKind::Disconnected, "connection closed")),
            Ok(_) => Ok(Some(payloads)),
            Err(_) => Ok(None),
        }
    }

    pub fn flush(&mut self) {
        self.reactor.turn();
    }

    pub fn receive(&mut self) -> Option<Reply> {
        while self.replies.is_empty() && self.land() {}
        self.replies.pop_front()
    }

    pub fn drain(&mut self) {
        while self.land() {}
    }

    /// Waits for all but the control statements at the end.
    pub fn drain_statements(&mut self) {
        while self.in_flight.iter().any(|request| request.sort != Sort::Control) && self.land() {}
    }

    /// Forgets what was sent. Its effects are about to be rolled back.
    pub fn discard(&mut self) {
        self.drain();
        self.replies.clear();
    }

    /// Waits for the oldest request, if there is one.
    fn land(&mut self) -> bool {
        let Some(InFlight { outcome, sort }) = self.in_flight.pop_front() else { return false };
        let started = Instant::now();
        let result = self.reactor.0.block_on(outcome).map_err(|error| self.failed(error));
        if sort == Sort::Reported {
            self.replies.push_back(Reply { result, waited: started.elapsed() });
        }
        true
    }

    /// "Current transaction is aborted" says nothing, so the error that aborted it is given instead.
    fn failed(&mut self, error: Error) -> Error {
        let first = self.failure.get_or_insert_with(|| error.clone());
        if error.message == ABORTED { first.clone() } else { error }
    }
}

/// Dropped after the client, it lets the connection say goodbye, so that the server logs no broken one.
struct Reactor(Runtime);

impl Reactor {
    fn turn(&self) {
        self.0.block_on(tokio::task::yield_now());
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        self.turn();
    }
}

async fn stream(
    client: &Client,
    statement: &Statement,
    parameters: Vec<Value>,
    zone: &TimeZone,
    mut sink: Option<Sink<'_>>,
) -> Result<u64> {
    let mut rows = pin!(client.query_raw(statement, parameters.into_iter().map(Parameter)).await?);
    let (mut values, mut unreadable) = (Row::new(), None);
    while let Some(row) = rows.try_next().await? {
        if let Some(take) = &mut sink {
            unreadable = read_row(&row, zone, &mut values).err();
            if unreadable.is_some() || !take(&mut values) {
                sink = None;
            }
        }
    }
    unreadable.map_or_else(|| Ok(rows.rows_affected().unwrap_or_default()), Err)
}
