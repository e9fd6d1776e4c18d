use backshift::RestartOptions;

use super::run::{How, conclude};
use super::{Context, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number
    run: i64,
    /// Take the run from an owner that is still alive
    #[arg(long)]
    force: bool,
    /// Use the definitions that the run last had, not the newest
    #[arg(long)]
    keep_definitions: bool,
    #[command(flatten)]
    how: How,
}

pub fn run(context: &Context, arguments: &Arguments) -> Outcome {
    let options = RestartOptions {
        force: arguments.force,
        keep_definitions: arguments.keep_definitions,
        execution: arguments.how.execution(context),
    };
    conclude(context, || context.engine.restart(arguments.run, &options))
}
