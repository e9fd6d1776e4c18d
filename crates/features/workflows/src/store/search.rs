//! Finding items without their definitions.

use backshift_db::Db;
use backshift_definitions::formats::Moment;
use backshift_definitions::{Cause, did_you_mean};
use backshift_exec::Result;
use backshift_value::{Decimal, FieldType};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Saved, Stored};
use crate::graph::Workflow;
use crate::machine::{State, Status, refusal};

/// An item must match all that is set. The default matches every item.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ItemFilter {
    /// Only this workflow's items.
    pub workflow: Option<String>,
    /// Only the item with this key.
    pub key: Option<String>,
    /// Any of these. None means any status.
    pub statuses: Vec<Status>,
    /// The name or the path of a node that it is at.
    pub at_node: Option<String>,
    /// Only those whose error has this text.
    pub error_contains: Option<String>,
    /// Attributes and their values.
    pub attributes: Vec<(String, String)>,
    /// Only those that follow this deployment.
    pub version: Option<i64>,
    /// Only those that started before this time.
    pub started_before: Option<Timestamp>,
}

/// An item, as a list shows it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ItemSummary {
    /// Its number among all workflows' items.
    pub id: i64,
    /// Its workflow.
    pub workflow: String,
    /// What tells it from the workflow's other items.
    pub key: String,
    /// Where it stands.
    pub status: Status,
    /// What it ended with.
    pub result: Option<String>,
    /// The deployment whose definitions it follows.
    pub version: i64,
    /// When it started.
    #[schemars(with = "Moment")]
    pub started_at: Timestamp,
    /// Missing until it has ended.
    #[schemars(with = "Option<Moment>")]
    pub ended_at: Option<Timestamp>,
    /// The paths of the nodes that it is at.
    pub nodes: Vec<String>,
    /// The message of a node that has failed.
    pub error: Option<String>,
}

pub(crate) fn time(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or_default()
}

fn errors(saved: &Saved) -> impl Iterator<Item = &str> {
    saved.marks.iter().filter_map(|(_, mark)| {
        if let State::Failed(fault) = &mark.state { Some(&*fault.failure.message) } else { None }
    })
}

impl ItemSummary {
    pub(crate) fn new(stored: &Stored, saved: &Saved) -> Self {
        Self {
            id: stored.id,
            workflow: stored.workflow.to_string(),
            key: stored.key.to_string(),
            status: stored.status,
            result: stored.result.as_deref().map(str::to_owned),
            version: stored.version,
            started_at: time(stored.started_at),
            ended_at: stored.ended_at.map(time),
            nodes: saved
                .marks
                .iter()
                .filter(|(_, mark)| mark.state.is_live())
                .map(|(path, _)| path.to_string())
                .collect(),
            error: errors(saved).next().map(str::to_owned),
        }
    }
}

/// By the node's name or its path, in upper case.
fn is_named(path: &str, node: &str) -> bool {
    path == node || path.rsplit('/').next() == Some(node)
}

impl ItemFilter {
    /// Spells its values as items store them, so that a value finds the items that were given it.
    pub fn respell(&mut self, newest: &Workflow) {
        use FieldType::{Boolean, Date, DateTime, Integer, Time};
        for (name, wanted) in &mut self.attributes {
            let field_type = newest.attributes.iter().find(|own| own.name.is(name)).map(|own| own.field_type);
            if let Some(field_type @ (Boolean | Date | DateTime | Integer | Time)) = field_type
                && let Ok(value) = field_type.parse(wanted)
                && !value.is_null()
            {
                *wanted = value.to_string();
            }
        }
    }

    /// For a filter that has matched nothing, which a misspelt name would explain.
    pub fn check_names(&self, newest: &Workflow) -> Result<()> {
        let lacks = |what: &str, argument, name: &str, hint| {
            let error = refusal(format!("no item matches, and {} has no {what} `{name}`", newest.name));
            Err(error.with_optional_hint(hint).caused_by(Cause::Unknown(argument)))
        };
        let has_node = |node: &str| newest.places.iter().any(|place| is_named(&place.path, node));
        if let Some(node) = self.at_node.as_ref().filter(|node| !has_node(&node.to_uppercase())) {
            return lacks("node", "at_node", node, did_you_mean(node, newest.nodes().map(|node| &node.name.value)));
        }
        let attributes = || newest.attributes.iter().map(|attribute| &attribute.name);
        match self.attributes.iter().find(|(name, _)| !attributes().any(|own| own.is(name))) {
            Some((name, _)) => lacks("attribute", "where", name, did_you_mean(name, attributes())),
            None => Ok(()),
        }
    }

    /// For an item that was found by its workflow and key, and may have changed since.
    pub(crate) fn matches(&self, stored: &Stored, saved: &Saved) -> bool {
        let is_at = |node: &String| {
            let (node, mut live) = (node.to_uppercase(), saved.marks.iter().filter(|(_, mark)| mark.state.is_live()));
            live.any(|(path, _)| is_named(path, &node))
        };
        let has = |(name, wanted): &(String, String)| {
            let value = saved
                .attributes
                .iter()
                .find(|(own, _)| own.is(name))
                .map(|(_, value)| value.as_deref().unwrap_or_default());
            let is_same_number = |value: &str| {
                value.contains('.') && value.parse::<Decimal>().is_ok_and(|own| wanted.parse() == Ok(own))
            };
            value.is_some_and(|value| value == wanted || is_same_number(value))
        };
        (self.statuses.is_empty() || self.statuses.contains(&stored.status))
            && self.version.is_none_or(|version| version == stored.version)
            && self.started_before.is_none_or(|before| stored.started_at < before.as_microsecond())
            && self.at_node.iter().all(is_at)
            && self.error_contains.iter().all(|words| errors(saved).any(|error| error.contains(words)))
            && self.attributes.iter().all(has)
    }
}

pub fn has_items(db: &mut Db, workflow: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM backshift_workflow_items WHERE workflow = $1 LIMIT 1";
    Ok(!db.query(sql, &[workflow.to_uppercase().into()])?.is_empty())
}

/// Whether an item still follows a deployment before this one.
pub fn has_unfinished_before(db: &mut Db, version: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM backshift_workflow_items WHERE version < $1 AND ended_at IS NULL LIMIT 1";
    Ok(!db.query(sql, &[version.into()])?.is_empty())
}

pub(crate) fn has_unfinished(db: &mut Db, workflow: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM backshift_workflow_items WHERE workflow = $1 AND ended_at IS NULL LIMIT 1";
    Ok(!db.query(sql, &[workflow.to_uppercase().into()])?.is_empty())
}
