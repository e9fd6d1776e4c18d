//! Notifications: what people are asked by workflows, and what they do about it.

mod desk;
mod timers;

use backshift_db::Db;
use backshift_definitions::Diagnostics;
use backshift_sql::{Dialect, TableName};
use backshift_workflows::Kind;
use backshift_workflows::people::{Office, Postbox};

pub use backshift_workflows::people::{
    Abilities, Action, Actor, HistoryEntry, MessageOutline, Notification, NotificationStatus, Person, Question,
    Response, ResponseField, RuleAction, VacationRule,
};
pub use desk::{NotificationPage, Notifications};
pub(crate) use timers::{remind_due, serve};

use crate::Result;
use crate::feature::Site;
use crate::project::Project;
use crate::settings::ProjectDef;

/// `project` is the newest that is deployed.
pub(crate) fn with_office<T>(project: &Project, work: impl FnOnce(Office) -> T) -> T {
    let post: Postbox = &|db, posts| project.outbox.post(db, posts);
    let post = project.settings.mail.is_some().then_some(post);
    let console_url = project.settings.console_address();
    work(Office { directory: &project.features.workflows.directory, post, console_url })
}

/// The console's own links start at the root, so its address has no path.
pub(super) fn check_console_url(settings: &ProjectDef, found: &mut Diagnostics) {
    let Some(url) = &settings.console_url else { return };
    let host = ["https://", "http://"].into_iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or_default();
    let host = host.strip_suffix('/').unwrap_or(host);
    if host.is_empty() || !host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._:[]".contains(letter)) {
        found
            .error(&url.span, "this is not the address of a console")
            .help("write it as `https://backshift.example.com`, with no path");
    }
}

pub(crate) fn check(site: Site, dialect: Dialect, found: &mut Diagnostics) {
    let workflows = &site.project.features.workflows;
    workflows.directory.check(dialect, found);
    for node in workflows.iter().flat_map(|workflow| workflow.nodes()) {
        match &node.kind {
            Kind::Notify(notify) => notify.check(&workflows.directory, found),
            Kind::Pick(pick) => pick.check(&workflows.directory, found),
            _ => {}
        }
    }
}

pub(crate) fn bind(site: Site, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
    Ok(site.project.features.workflows.directory.bind(db, unknown, found)?)
}
