//! Finding the part of a request that the cause of a refusal stands for.

use axum::http::StatusCode;
use backshift_engine::Cause;
use serde_json::Value;

use super::input::{properties, within};
use super::operation::Operation;
use crate::Fault;

pub(super) fn place(fault: Fault, operation: &Operation, path: &[(String, String)], given: &Value) -> Fault {
    let is_unplaced = fault.field.is_none() && fault.status.is_client_error();
    let Some(cause) = fault.cause.clone().filter(|_| is_unplaced) else { return fault };
    let schema = (operation.input)();
    let is_in_path = |argument: &str| path.iter().any(|(name, _)| name == argument);
    let entries = || find("", &schema, given, &|_, schema| schema["additionalProperties"].is_object());
    let field = match &cause {
        Cause::NoRow => {
            return Fault { field: entries().map(|(holder, _)| holder), ..fault.status(StatusCode::NOT_FOUND) };
        }
        Cause::Permission => return fault.status(StatusCode::FORBIDDEN),
        Cause::State => return fault.status(StatusCode::CONFLICT),
        Cause::Unknown(name) if is_in_path(name) => return fault.status(StatusCode::NOT_FOUND).field(*name),
        Cause::Argument(name) if is_in_path(name) || (operation.is_paged && *name == "after") => Some((*name).into()),
        Cause::Argument(name) | Cause::Unknown(name) => {
            find("", &schema, given, &|own, _| own == *name).map(|(field, _)| field)
        }
        Cause::Entry(name) | Cause::MissingEntry(name, _) => {
            let Some((holder, entries)) = entries() else { return fault };
            let written = entries.as_object().and_then(|entries| entries.keys().find(|written| name.is(written)));
            let fault =
                fault.status(StatusCode::UNPROCESSABLE_ENTITY).field(within(&holder, written.map_or(name, |it| it)));
            return match cause {
                Cause::MissingEntry(_, kind) => fault.help(format!("add it to `{holder}`; its type is {kind}")),
                _ => fault,
            };
        }
    };
    field.into_iter().fold(fault, |fault, field| fault.status(StatusCode::UNPROCESSABLE_ENTITY).field(field))
}

/// The field whose name and schema `fits` accepts, with what the request gives for it. An outer one comes first.
fn find<'g>(
    parent: &str,
    schema: &Value,
    given: &'g Value,
    fits: &dyn Fn(&str, &Value) -> bool,
) -> Option<(String, &'g Value)> {
    let own = properties(schema).find(|(name, own)| fits(name, own));
    own.map(|(name, _)| (within(parent, name), &given[name]))
        .or_else(|| properties(schema).find_map(|(name, own)| find(&within(parent, name), own, &given[name], fits)))
}
