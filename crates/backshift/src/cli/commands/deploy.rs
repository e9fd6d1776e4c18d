use std::process::ExitCode;

use super::{Context, Outcome};
use crate::cli::output::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only show what would change
    #[arg(long)]
    plan: bool,
}

pub fn run(context: &Context, arguments: &Arguments) -> Outcome {
    let deployment = if arguments.plan { context.engine.plan()? } else { context.engine.deploy()? };
    super::check::warn(&deployment.warnings);
    context.output.result(&deployment, || {
        let lines: String =
            deployment.changes.iter().map(|change| format!("{}: {}\n", change.subject, change.text)).collect();
        match (deployment.version, deployment.changes.len()) {
            (None, 0) => "The database is up to date.".into(),
            (None, count) => format!("{lines}`backshift deploy` would make {}.", counted(count, "change")),
            (Some(version), 0) => format!("Version {version} is up to date."),
            (Some(version), _) => format!("{lines}Deployed version {version}."),
        }
    });
    Ok(ExitCode::SUCCESS)
}
