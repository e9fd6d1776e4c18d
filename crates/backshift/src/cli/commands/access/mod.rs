//! `account`, `token` and `audit`. They need no account: whoever can open the database can do everything.

pub mod account;
pub mod audit;
pub mod token;

use backshift_engine::access::{Deed, Outcome};
use jiff::Timestamp;

use super::Context;

/// Writes a change that is done to the audit trail, under the name of the system's user.
fn record(context: &Context, action: &str, account: &str, detail: Option<String>) -> backshift::Result<()> {
    let deed = Deed {
        actor: std::env::var("USER").or_else(|_| std::env::var("USERNAME")).unwrap_or_default().to_lowercase(),
        via: "command line".into(),
        action: action.into(),
        target: backshift_console::account_path(account),
        detail,
        ..Deed::default()
    };
    context.engine.access().audit(&deed, Outcome::Done).map(drop)
}

fn time(at: impl Into<Option<Timestamp>>) -> String {
    at.into().map(|at| at.strftime("%Y-%m-%d %H:%M:%S").to_string()).unwrap_or_default()
}
