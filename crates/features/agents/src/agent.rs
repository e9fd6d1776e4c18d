//! All of a project's agents, and the fields that their handlers have.

use std::collections::BTreeMap;

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostic, Diagnostics, Field, Name, Span, Spanned, Text, did_you_mean};
use backshift_exec::handlers::{Handler, HandlerSpec};
use backshift_value::FieldType;
use backshift_work::items::{self, Channel, Direction};

use crate::criteria::{BUFFER, Criteria};
use crate::{AgentDef, Surroundings, tasks};

/// 1 the first time.
pub(crate) const ATTEMPT: &str = "ATTEMPT";
/// How many jobs the last page had.
const LAST_MESSAGES_ADDED: &str = "LAST_MESSAGES_ADDED";

#[derive(Default)]
pub struct Agents(BTreeMap<Name, Agent>);

pub struct Agent {
    pub name: Spanned<Name>,
    pub criteria: Criteria,
    pub channel: Channel,
    pub(crate) threads: usize,
    pub(crate) supply: Supply,
    pub(crate) execute: Handler,
}

/// Where its work comes from.
pub(crate) enum Supply {
    Jobs(GetJobs),
    Tasks,
}

pub struct GetJobs {
    pub span: Span,
    pub(crate) handler: Handler,
    pub(crate) query: Option<Text>,
    pub(crate) key: Vec<Spanned<Name>>,
    /// Missing where they are the query's columns.
    pub fields: Option<Vec<Field>>,
}

impl Agents {
    pub fn resolve(written: Vec<AgentDef>, around: Surroundings, found: &mut Diagnostics) -> Self {
        let agents = written.into_iter().map(|agent| agent.resolve(around, found));
        Self(agents.map(|agent| (agent.name.value.clone(), agent)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Agent> {
        self.0.values()
    }

    pub fn get(&self, name: &str) -> Option<&Agent> {
        self.0.get(&name.into())
    }

    pub fn named(&self, name: &str) -> Result<&Agent, Diagnostic> {
        self.get(name).ok_or_else(|| {
            let unknown = Diagnostic::unplaced(format!("there is no agent `{name}`"));
            unknown.with_help(did_you_mean(name, self.0.keys())).caused_by(Cause::Unknown("agent"))
        })
    }

    pub fn with_tasks(&self, name: &str) -> Result<&Agent, Diagnostic> {
        let agent = self.named(name)?;
        match agent.supply {
            Supply::Tasks => Ok(agent),
            Supply::Jobs(_) => Err(Diagnostic::unplaced(format!("`{name}` takes no tasks, since it has `get_jobs`"))
                .with_help("trigger it instead".to_owned())
                .caused_by(Cause::Argument("agent"))),
        }
    }

    /// For an action that adds a task.
    pub fn check_task_target(&self, agent: &Spanned<Name>, found: &mut Diagnostics) {
        found.take(self.with_tasks(agent).map_err(placed(&agent.span)));
    }

    /// For an action that triggers. The values are known only when it runs, but their names are known now.
    pub fn check_trigger(
        &self,
        agent: &Spanned<Name>,
        set: Option<&Spanned<Name>>,
        given: &[Spanned<Name>],
        found: &mut Diagnostics,
    ) {
        let Some(Agent { criteria, .. }) = found.take(self.named(agent).map_err(placed(&agent.span))) else { return };
        for name in given {
            if found.take(criteria.signature().find(name).map_err(placed(&name.span))).is_some()
                && !criteria.may_be_overridden
            {
                found.error(&name.span, format!("the criteria of `{agent}` cannot be overridden")).help("remove it");
            }
        }
        let set = set.map_or(Ok(&criteria.plain), |set| criteria.set(set).map_err(placed(&set.span)));
        for field in found.take(set).into_iter().flat_map(|set| criteria.lacking(set)) {
            if given.iter().all(|name| name.value != field.name) {
                found.error(&agent.span, format!("`{agent}` needs the criterion `{}`", field.name));
            }
        }
    }
}

fn placed(span: &Span) -> impl Fn(Diagnostic) -> Diagnostic {
    |wrong| Diagnostic { span: Some(span.clone()), ..wrong }
}

impl Agent {
    pub fn get_jobs(&self) -> Option<&GetJobs> {
        if let Supply::Jobs(get) = &self.supply { Some(get) } else { None }
    }

    /// By `queue stop`.
    pub fn is_stopped(&self, db: &mut Db) -> backshift_exec::Result<bool> {
        Ok(!items::is_started(db, &self.channel.name, Direction::Dequeue)?)
    }

    /// Whether it has jobs or tasks, but none that may start before the clock has moved.
    pub fn waits_for_clock(&self, db: &mut Db) -> backshift_exec::Result<bool> {
        Ok(items::due(db)?.iter().any(|due| due.channel.eq_ignore_ascii_case(&self.channel.name) && due.at > db.now()))
    }

    pub fn has_secrets(&self) -> bool {
        let declared = self.get_jobs().and_then(|get| get.fields.as_ref());
        self.criteria.fields.iter().chain(declared.into_iter().flatten()).any(|field| field.sensitive)
    }

    /// Those that any of its handlers gets from the engine.
    pub(crate) fn engine_fields(&self) -> Vec<Field> {
        match &self.supply {
            Supply::Tasks => tasks::fields(),
            Supply::Jobs(get) => [get.paging_fields(), vec![Field::new(ATTEMPT, FieldType::Integer)]].concat(),
        }
    }

    pub(crate) fn spec(&self, fields: Vec<Field>, handler: Handler) -> HandlerSpec {
        HandlerSpec { owner: self.name.clone(), fields, when: None, handler }
    }

    /// The criteria, the buffer, and what a `get_jobs` that pages by itself is told of the last page.
    pub fn get_spec(&self, get: &GetJobs) -> HandlerSpec {
        self.spec([&*self.criteria.fields, &get.paging_fields()].concat(), get.handler.clone())
    }

    /// A job's or a task's own fields come first, and hide the others of their names.
    pub fn execute_spec(&self, job: &[Field]) -> HandlerSpec {
        let own = if self.get_jobs().is_some() { job.to_vec() } else { tasks::fields() };
        let others = self.criteria.fields.iter().cloned().chain([Field::new(ATTEMPT, FieldType::Integer)]);
        let others: Vec<_> = others.filter(|other| own.iter().all(|field| field.name != other.name)).collect();
        self.spec([own, others].concat(), self.execute.clone())
    }

    /// With the fields that are known without a database.
    pub fn specs(&self) -> Vec<HandlerSpec> {
        let declared = self.get_jobs().and_then(|get| get.fields.as_deref()).unwrap_or_default();
        self.get_jobs().map(|get| self.get_spec(get)).into_iter().chain([self.execute_spec(declared)]).collect()
    }
}

impl GetJobs {
    pub fn has_query(&self) -> bool {
        self.query.is_some()
    }

    /// Reports a key that the query does not have, and fields that are not its columns.
    pub fn check_columns(&self, columns: &[Field], found: &mut Diagnostics) {
        let Some(fields) = &self.fields else { return drop(found.take(self.key_among(columns))) };
        let lacks = |all: &[Field], one: &Field| all.iter().all(|field| field.name != one.name);
        for field in fields.iter().filter(|field| lacks(columns, field)) {
            found.error(field.span.as_ref().unwrap_or(&self.span), format!("the query has no column `{}`", field.name));
        }
        for column in columns.iter().filter(|column| lacks(fields, column)) {
            found.error(&self.span, format!("`fields` lacks the query's column `{}`", column.name));
        }
    }

    /// The query, if the engine pages through it.
    pub(crate) fn keyed_query(&self) -> Option<&Text> {
        self.query.as_ref().filter(|_| !self.key.is_empty())
    }

    fn paging_fields(&self) -> Vec<Field> {
        let mut fields = vec![Field::new(BUFFER, FieldType::Integer)];
        if self.keyed_query().is_none() {
            fields.push(Field::new(LAST_MESSAGES_ADDED, FieldType::Integer));
            fields.extend(self.fields.iter().flatten().map(|field| Field {
                sensitive: field.sensitive,
                ..Field::new(&format!("LAST_{}", field.name), field.field_type)
            }));
        }
        fields
    }

    /// The places of the fields that tell jobs apart. With no key, those are all of them.
    pub fn key_among(&self, fields: &[Field]) -> Result<Vec<usize>, Diagnostic> {
        let place = |name: &Spanned<Name>| {
            fields.iter().position(|field| field.name == name.value).ok_or_else(|| {
                let names: Vec<_> = fields.iter().map(|field| &*field.name).collect();
                let help = did_you_mean(name, &names).unwrap_or_else(|| format!("they have: {}", names.join(", ")));
                Diagnostic::error(&name.span, format!("the jobs have no field `{name}`")).with_help(help)
            })
        };
        if self.key.is_empty() { Ok((0..fields.len()).collect()) } else { self.key.iter().map(place).collect() }
    }
}
