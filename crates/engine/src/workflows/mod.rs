//! Workflows: starting items, looking after them, and the background engine.
//!
//! [`Connection`](crate::Connection) has the operations on items, so they can share a transaction with other work.

mod background;
mod diagram;
mod host;
mod items;
pub mod notifications;
mod overview;
mod procedures;

use backshift_db::Db;
use backshift_definitions::{Diagnostics, Name, Spanned};
use backshift_exec::handlers::{Handler, HandlerSpec};
use backshift_scheduler::Target;
use backshift_sql::{Dialect, TableName};
use backshift_work::server::Services;
pub use backshift_workflows::{
    Action, Background, Happening, HistoryLine, ItemFilter, ItemReport, ItemSummary, NodeReport, Order, Pass, Station,
    Status, Trail, WorkflowTally,
};
use backshift_workflows::{DirectoryDef, Kind, Workflow, WorkflowDef, Workflows};
pub use diagram::Diagram;
pub(crate) use host::{session, with_waiting};
pub use items::{ItemPage, NewItem, Ordered, Refusal};
use jiff::Timestamp;
pub use overview::WorkflowOutline;

use crate::feature::{Feature, Setting, Site};
use crate::project::Project;
use crate::services::Deployed;
use crate::status::Depth;
use crate::unbound::Absent;
use crate::work::Work;
use crate::{Error, Problem, Result, Subject};

impl Project {
    fn workflow(&self, name: &str) -> Result<&Workflow> {
        let workflows = &self.features.workflows;
        workflows.get(name).ok_or_else(|| Error::from_mistake(workflows.unknown(name)))
    }
}

pub(crate) fn resolve(
    workflows: Vec<WorkflowDef>,
    directories: Vec<DirectoryDef>,
    unbound_directory: Option<&Absent>,
    setting: Setting,
    found: &mut Diagnostics,
) -> Workflows {
    notifications::check_console_url(setting.settings, found);
    let conventions = setting.settings.conventions;
    let handlers = setting.programs.named_handlers();
    let mut resolved = Workflows::resolve(workflows, directories, handlers, conventions, setting.folder, found);
    resolved.directory =
        std::mem::take(&mut resolved.directory).seeing(setting.programs.dictionary.clone(), conventions);
    resolved.directory.marker = unbound_directory.map(|absent| absent.marker.clone());
    resolved
}

impl Feature for Workflows {
    fn handler_specs(&self) -> Vec<HandlerSpec> {
        self.iter().flat_map(Workflow::handler_specs).cloned().collect()
    }

    fn handlers(&self) -> Vec<Handler> {
        let of_nodes = self.iter().flat_map(Workflow::handler_specs).map(|spec| spec.handler.clone());
        of_nodes.chain(self.iter().flat_map(Workflow::requests)).collect()
    }

    fn has_secrets(&self) -> bool {
        self.iter().flat_map(Workflow::nodes).flat_map(|node| &*node.fields).any(|field| field.sensitive)
    }

    fn targets(&self) -> Vec<Target> {
        self.iter().take(1).map(background::target).collect()
    }

    fn work<'p>(&'p self, site: Site<'p>, name: &str) -> Option<Box<dyn Work + 'p>> {
        let target = self.targets().pop().filter(|target| target.name.is(name))?;
        Some(Box::new(background::ScheduledPass { site, target }))
    }

    fn check(&self, site: Site, dialect: Dialect, found: &mut Diagnostics) {
        notifications::check(site, dialect, found);
        let messaging = &site.project.messaging;
        for workflow in self.iter() {
            let awaited = workflow
                .nodes()
                .flat_map(|node| if let Kind::Receive { events, .. } = &node.kind { &events[..] } else { &[] });
            for event in awaited {
                let brings_it = |(to, own, _): (&Spanned<Name>, Spanned<Name>, _)| {
                    to.value == workflow.name.value && own.value == event.value
                };
                if let Err(unknown) = messaging.event_name(event) {
                    found.error(&event.span, &unknown.message).help.clone_from(&unknown.hint);
                } else if !messaging.workflow_subscriptions().any(brings_it) {
                    found
                        .warning(&event.span, format!("no subscription brings `{event}` to `{}`", workflow.name))
                        .help(format!("add one with `workflow: {}`", workflow.name));
                }
            }
        }
    }

    fn bind(&self, site: Site, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        procedures::bind(site.project, db, found)?;
        notifications::bind(site, db, unknown, found)
    }

    fn deploy(&self, deployed: &Deployed, db: &mut Db) -> Result<Vec<backshift_records::Change>> {
        procedures::deploy(&deployed.project, db)
    }

    fn serve(&self, deployed: &Deployed, services: &mut Services) {
        services.services.push(Box::new(background::Engine(deployed.clone())));
        notifications::serve(deployed, services);
    }

    fn problems(&self, _: &Deployed, db: &mut Db, _: Depth) -> Result<Vec<Problem>> {
        let problem = |(workflow, count)| Problem {
            text: format!(
                "the workflow {workflow} has {count} {} with an error",
                if count == 1 { "item" } else { "items" }
            ),
            hint: format!("see `backshift workflow list {workflow} --status error`"),
            subject: Subject::Workflow(workflow),
        };
        Ok(backshift_workflows::count_failed(db)?.into_iter().map(problem).collect())
    }

    fn purge(&self, db: &mut Db, before: Timestamp) -> backshift_exec::Result<bool> {
        backshift_workflows::purge(db, before)
    }
}
