//! SQL from scripts.

mod arguments;
mod blanks;
mod cursor;
mod object;
mod pieces;
mod rewrite;
mod statement;
mod write;

pub(super) use arguments::Input;
pub use object::SQL;
pub(crate) use pieces::has_record_meta_sql;
pub(crate) use statement::statement_text;
pub(super) use statement::{Bound, Statement};
pub(super) use write::{Outcome, Patience};

use backshift_definitions::Conventions;

use crate::builtin::{Builtin, Progress, Reach};
use crate::host::{Reply, Request, Wants};
use crate::{Env, Fault, Result, Val};
use object::Status;

pub const FUNCTIONS: &[Builtin] = &[
    Builtin::yielding(
        "SQLExec",
        "sql, [argument…]",
        "boolean",
        "Runs text or `SQL.NAME` with one argument for each `:n`. The other arguments receive the first row, or are \
         emptied if there is none. Always True.",
        Reach::Sql,
        sql_exec,
    )
    .with_outputs(),
    Builtin::yielding(
        "CreateSQL",
        "[sql], [input…]",
        "SQL",
        "An SQL object for text or `SQL.NAME`. With all its inputs it runs at once; with none it waits for `Execute`.",
        Reach::Sql,
        object::create,
    ),
    Builtin::yielding(
        "GetSQL",
        "sql, [input…]",
        "SQL",
        "As `CreateSQL`. It also takes the name as text: `\"SQL.NAME\"`.",
        Reach::Sql,
        get_sql,
    ),
    Builtin::new(
        "FetchSQL",
        "name, [platform], [date]",
        "string",
        "The text of `SQL.NAME`, or of the SQL object that the text names. It has one version, for any platform and date.",
        |env, arguments| Ok(statement_text(&sql_object(&arguments[0].definition("SQL")?), env.host.scope())?.into()),
    ),
    Builtin::yielding(
        "FlushBulkInserts",
        "",
        "",
        "Waits for every write that is on its way, and raises the first error among them.",
        Reach::Sql,
        |_, _| Progress::need(Request::Settle, |_, _, _| Progress::done(Val::Null)),
    ),
    Builtin::new("%SQLStatus_OK", "", "integer", "A `Status`: it worked.", |_, _| Ok(Status::Ok.into())),
    Builtin::new("%SQLStatus_NotFound", "", "integer", "A `Status`: there was no row.", |_, _| {
        Ok(Status::NotFound.into())
    }),
    Builtin::new("%SQLStatus_Duplicate", "", "integer", "A `Status`: the key exists already.", |_, _| {
        Ok(Status::Duplicate.into())
    }),
];

fn sql_exec(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let statement = Statement::named(env, &arguments[0])?;
    let (bound, taken) = statement.bind_first(env, &arguments[1..])?;
    let first_output = 1 + taken;
    let outputs = &arguments[first_output..];
    let never_has_rows = bound.statement.never_has_rows();
    if outputs.is_empty() || (never_has_rows && outputs.iter().all(arguments::is_empty_array)) {
        return Progress::need(bound.request(Wants::Nothing), |_, _, _| Progress::done(true));
    }
    if never_has_rows {
        let markers = statement.query.markers();
        return Err(arguments::wrong_inputs(markers, markers + outputs.len()));
    }
    let padded = (env.conventions() == Conventions::PeopleSoft).then(|| statement.query.clone());
    Progress::need(bound.request(Wants::FirstRow), move |env, arguments, reply| {
        let Reply::Row(row, columns) = reply else { return Err(unexpected_reply()) };
        let outputs = &mut arguments[first_output..];
        match padded.filter(|_| row.is_none()) {
            Some(query) => blanks::deliver(env, &query, columns, outputs)?,
            None => arguments::deliver(env, row.as_deref(), columns, outputs)?,
        }
        env.outputs_from = first_output;
        Progress::done(true)
    })
}

fn sql_object(name: &str) -> Val {
    Val::Definition(crate::Definition { kind: "SQL".into(), name: name.into() }.into())
}

fn get_sql(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    if let Val::Text(text) = &arguments[0]
        && let Some((kind, name)) = text.trim().split_once('.')
        && kind.eq_ignore_ascii_case("SQL")
    {
        arguments[0] = sql_object(name);
    }
    object::create(env, arguments)
}

pub(super) fn unexpected_reply() -> Fault {
    Fault::new("the engine's reply does not match the request; report this as a bug in backshift").fatal()
}
