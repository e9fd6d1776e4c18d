mod kept;
mod messages;
mod switches;

use super::{Context, Outcome};

#[derive(clap::Subcommand)]
#[command(
    after_help = "Except in `send` and `receive`, NAME may also be a subscriber (QUEUE/SUBSCRIBER), a subscription, \
                        an event, `outbox` or a part of it."
)]
pub enum Command {
    /// Put a message into a queue
    Send(messages::Send),
    /// Take the next message out of a queue, and print its payload
    Receive(messages::Receive),
    /// Show the messages that have not been consumed, oldest first
    Browse(kept::Browse),
    /// Make failed or expired messages ready again, with all their attempts
    Retry(kept::Change),
    /// Delete messages for good
    Discard(kept::Change),
    /// Let a stopped queue work again
    Start(switches::Switch),
    /// Refuse new messages, make those in the queue wait, or both
    Stop(switches::Switch),
    /// List the queues with their counts, and whatever else has items
    List,
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Send(arguments) => messages::send(context, arguments),
        Command::Receive(arguments) => messages::receive(context, &arguments),
        Command::Browse(arguments) => kept::browse(context, arguments),
        Command::Retry(arguments) => kept::retry(context, arguments),
        Command::Discard(arguments) => kept::discard(context, arguments),
        Command::Start(arguments) => switches::switch(context, &arguments, true),
        Command::Stop(arguments) => switches::switch(context, &arguments, false),
        Command::List => switches::list(context),
    }
}
