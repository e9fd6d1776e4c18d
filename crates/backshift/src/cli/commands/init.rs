use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::{Context, Outcome};
use crate::cli::refused;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to make it in [default: `--project`, or this one]
    dir: Option<PathBuf>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let folder = arguments.dir.or_else(|| context.project.clone()).unwrap_or_else(|| ".".into());
    let files = backshift::init(&folder).map_err(|error| {
        refused(format!("cannot make a project in {}: {error}", folder.display()), "choose another folder")
    })?;
    let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    context.output.result(&json!({"project": folder.display().to_string(), "files": files}), || {
        format!("Made a project in {}. In that folder, try:\n\n  backshift run BILLING", folder.display())
    });
    Ok(ExitCode::SUCCESS)
}
