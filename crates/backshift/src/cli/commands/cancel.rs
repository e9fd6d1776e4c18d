use std::process::ExitCode;

use super::{Context, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number
    run: i64,
    /// Also if it stopped in a critical section
    #[arg(long)]
    force: bool,
}

pub fn run(context: &Context, arguments: &Arguments) -> Outcome {
    let report = context.engine.cancel(arguments.run, arguments.force)?;
    context.output.result(&report, || {
        format!("Run {} of {} is cancelled. What it had committed stays.", report.run, report.name)
    });
    Ok(ExitCode::SUCCESS)
}
