use std::process::ExitCode;

use crate::cli::output::Output;

pub fn run() -> ExitCode {
    Output { json: true }.json(&backshift::json_schema());
    ExitCode::SUCCESS
}
