//! Agents' triggers and tasks.

use backshift_engine::Error;
use backshift_engine::agents::{AgentSummary, Task, Trigger, Triggered};
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::wrong;
use super::queues::{Sent, require_enqueue};
use super::values::{Fields, Key, Nothing, When};
use super::{Api, Call, List, Once};
use crate::Role::{Inbox, Operator, Viewer};
use crate::{Fault, Result};

#[rustfmt::skip]
pub(super) fn add(api: Api) -> Api {
    api.get("/api/agents", Viewer, "agent.list", list).about("List the agents with their last cycles")
        .post("/api/agents/{agent}/trigger", Operator, "agent.trigger", trigger)
        .about("Queue a cycle, unless an equal one is waiting")
        .post("/api/agents/{agent}/tasks", Inbox, "agent.task", add_task).tallied().about("Add a task")
}

fn list(call: &Call, _: Nothing) -> Result<List<AgentSummary>> {
    Ok(List { items: call.engine.agents(None)? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Cycle {
    /// One of the agent's sets of criteria.
    set: Option<String>,
    /// Criteria to override.
    #[serde(default)]
    params: Fields,
    /// A trigger message in XML, in place of `set` and `params`.
    message: Option<String>,
}

fn trigger(call: &Call, Cycle { set, params, message }: Cycle) -> Result<Once<Triggered>> {
    let (agent, mut trigger) = (call.text("agent"), Trigger::default());
    (trigger.set, trigger.params, trigger.operator) = (set, params.into_texts(), call.visitor.name().into());
    if message.is_some() && (trigger.set.is_some() || !trigger.params.is_empty()) {
        return Err(wrong("message", "it has its own criteria").help("leave out `set` and `params`"));
    }
    call.once(|connection| {
        let triggered = match &message {
            Some(xml) => connection.trigger_by_message(xml, Some(agent), &trigger.operator).map_err(of_message)?,
            None => connection.trigger(agent, &trigger)?,
        };
        call.visitor.note(format!("run {}", triggered.run));
        Ok(triggered)
    })
}

/// It names the agent, the set and the criteria, so whatever is wrong is in it.
fn of_message(error: Error) -> Fault {
    if matches!(error, Error::Invalid(_)) { Fault::from(error).field("message") } else { error.into() }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTask {
    /// What it is about. The handler gets it as `DATA_KEY`.
    data_key: Key,
    data_type: Option<String>,
    at: Option<When>,
    /// Smaller goes first. By default, 1.
    priority: Option<i64>,
    /// Tasks with the same one are done one after another, in order.
    ordering_key: Option<Key>,
    /// Nothing is added if the agent still has a task with this key.
    dedup_key: Option<Key>,
}

fn add_task(call: &Call, new: NewTask) -> Result<Once<Sent>> {
    let (agent, mut task) = (call.text("agent"), Task::new(new.data_key));
    require_enqueue(call, &format!("agent {agent}"))?;
    (task.data_type, task.priority) = (new.data_type, new.priority);
    (task.ordering_key, task.dedup_key) = (new.ordering_key.map(Into::into), new.dedup_key.map(Into::into));
    call.once(|connection| {
        Ok(Sent::from(match new.at {
            Some(When(due)) => connection.add_task_at(agent, task, due)?,
            None => connection.add_task(agent, task)?,
        }))
    })
}
