//! Adding an operation, which is at once a route and a part of the description.

use axum::body::Bytes;
use axum::extract::{RawPathParams, RawQuery};
use axum::http::HeaderMap;
use axum::response::Response;
use backshift_engine::Backshift;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::call::{Call, Paging, idempotency_key};
use super::reply::Reply;
use super::{blame, input};
use crate::{App, Result, Role, Routes, Visitor};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A GET, with its input in the query.
    Look,
    /// A POST that changes nothing.
    Query,
    Change,
}

#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub kind: Kind,
    pub path: &'static str,
    /// Also in the audit trail.
    pub name: &'static str,
    pub tag: &'static str,
    pub role: Role,
    pub summary: &'static str,
    pub input: fn() -> Value,
    pub output: fn(&mut SchemaGenerator) -> Value,
    pub is_paged: bool,
    pub takes_key: bool,
}

pub(super) trait Input: DeserializeOwned + JsonSchema + 'static {}

impl<T: DeserializeOwned + JsonSchema + 'static> Input for T {}

type Work<I, O> = fn(&Call, I) -> Result<O>;

#[derive(Default)]
pub(super) struct Api {
    routes: Routes,
    operations: Vec<Operation>,
    tag: &'static str,
}

macro_rules! kinds {
    ($($method:ident $kind:ident),*) => {$(
        pub fn $method<I: Input, O: Reply>(self, path: &'static str, role: Role, name: &'static str, work: Work<I, O>) -> Self {
            self.add(Kind::$kind, path, role, name, work)
        }
    )*};
}

impl Api {
    kinds!(get Look, query Query, post Change);

    /// What the last operation does.
    pub fn about(mut self, summary: &'static str) -> Self {
        self.operations.last_mut().into_iter().for_each(|operation| operation.summary = summary);
        self
    }

    /// See [`Routes::tallied`].
    pub fn tallied(self) -> Self {
        Self { routes: self.routes.tallied(), ..self }
    }

    pub fn under(self, tag: &'static str) -> Self {
        Self { tag, ..self }
    }

    pub fn finish(self) -> (Routes, Vec<Operation>) {
        (self.routes, self.operations)
    }

    fn add<I: Input, O: Reply>(
        mut self,
        kind: Kind,
        path: &'static str,
        role: Role,
        name: &'static str,
        work: Work<I, O>,
    ) -> Self {
        let operation = Operation {
            kind,
            path,
            name,
            tag: self.tag,
            role,
            summary: "",
            input: input::schema::<I>,
            output: O::schema,
            is_paged: O::IS_PAGED,
            takes_key: O::TAKES_KEY,
        };
        self.operations.push(operation);
        let answer = move |call: &Call, json: &[u8]| work(call, input::decode(json)?)?.into_response();
        self.route(operation, std::sync::Arc::new(answer))
    }

    /// It is not generic, so that it is compiled once.
    fn route(self, operation: Operation, answer: std::sync::Arc<Answer>) -> Self {
        let handler = move |app: App,
                            visitor: Visitor,
                            path: RawPathParams,
                            query: RawQuery,
                            headers: HeaderMap,
                            body: Bytes| async move {
            let path = path.iter().map(|(name, value)| (name.into(), value.into())).collect();
            let request = Request { visitor, path, query: query.0.unwrap_or_default(), headers, body };
            app.work(move |engine| operation.perform(engine, request, &*answer)).await
        };
        let Operation { path, role, name, .. } = operation;
        let routes = match operation.kind {
            Kind::Look => self.routes.get(path, role, handler),
            Kind::Query => self.routes.query(path, role, handler),
            Kind::Change => self.routes.post(path, role, name, handler),
        };
        Self { routes, ..self }
    }
}

type Answer = dyn Fn(&Call, &[u8]) -> Result<Response> + Send + Sync;

struct Request {
    visitor: Visitor,
    path: Vec<(String, String)>,
    query: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Operation {
    fn perform(&self, engine: &Backshift, request: Request, answer: &Answer) -> Result<Response> {
        let Request { visitor, path, query, headers, mut body } = request;
        let mut pairs = Vec::from_iter(form_urlencoded::parse(query.as_bytes()).into_owned());
        path.iter().chain(&pairs).try_for_each(|(name, text)| input::check_text(name, text))?;
        let paging = if self.is_paged { Paging::take(&mut pairs)? } else { Paging::default() };
        if self.kind == Kind::Look {
            body = input::of_query(pairs, self.input)?.into();
        } else {
            input::of_query(pairs, || Map::new().into())?;
        }
        let json =
            if body.trim_ascii().is_empty() { &b"{}"[..] } else { body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body) };
        let given = input::parse(json)?;
        super::masks::refuse_any(engine, &given)?;
        let key = if self.kind == Kind::Change { idempotency_key(&headers, self.takes_key)? } else { None };
        let call = Call { engine, visitor: &visitor, operation: self.name, path: &path, paging, key, json };
        answer(&call, json).map_err(|fault| blame::place(fault, self, &path, &given))
    }
}
