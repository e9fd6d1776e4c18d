//! `queue start`, `queue stop` and `queue list`.

use std::process::ExitCode;

use backshift::{Backlog, Direction, Error};
use serde_json::json;

use super::{Context, Outcome};
use crate::cli::output::table;

#[derive(clap::Args)]
pub struct Switch {
    /// The queue, subscriber, subscription or event, or `outbox`
    name: String,
    /// Only sending, which is an error while it is stopped
    #[arg(long, visible_alias = "enqueue")]
    sending: bool,
    /// Only receiving, by workers too; senders notice nothing
    #[arg(long, visible_alias = "dequeue")]
    receiving: bool,
}

pub fn switch(context: &Context, Switch { name, sending, receiving }: &Switch, on: bool) -> Outcome {
    let (mut queues, mut directions, mut changed) = (context.engine.queues()?, Vec::new(), false);
    let both = [(Direction::Enqueue, "sending", *sending), (Direction::Dequeue, "receiving", *receiving)];
    for (direction, word, is_named) in both.into_iter().filter(|(.., is_named)| *is_named || sending == receiving) {
        match if on { queues.start(name, direction) } else { queues.stop(name, direction) } {
            // Only a queue has both directions.
            Err(Error::Invalid(_)) if direction == Direction::Enqueue && !is_named => continue,
            outcome => changed |= outcome?,
        }
        directions.push(word);
    }
    let state = if on { "started" } else { "stopped" };
    context.output.result(&json!({"name": name, state: directions, "changed": changed}), || {
        format!("{name} {} {state} for {}", if changed { "is" } else { "was already" }, directions.join(" and "))
    });
    Ok(ExitCode::SUCCESS)
}

pub fn list(context: &Context) -> Outcome {
    let all = context.engine.queues()?.list()?;
    context.output.result(&all, || match all.is_empty() {
        true => "No queues.".into(),
        false => table(&["NAME", "READY", "WAITING", "FAILED", "EXPIRED", "NOTE"], &[1, 2, 3, 4], all.iter().map(row)),
    });
    Ok(ExitCode::SUCCESS)
}

fn row(backlog: &Backlog) -> Vec<String> {
    let notes = [
        (backlog.is_deployed, "removed"),
        (backlog.has_worker, "no handler"),
        (backlog.is_sending, "sending stopped"),
        (backlog.is_receiving, "receiving stopped"),
    ];
    let notes: Vec<_> = notes.into_iter().filter_map(|(is_usual, note)| (!is_usual).then_some(note)).collect();
    let counts = [backlog.ready, backlog.waiting, backlog.failed, backlog.expired].map(|count| count.to_string());
    [backlog.channel.clone()].into_iter().chain(counts).chain([notes.join(", ")]).collect()
}
