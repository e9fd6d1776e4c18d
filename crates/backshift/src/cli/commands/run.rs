use std::process::ExitCode;
use std::time::Instant;

use backshift::{Batching, Date, Execution, RunOptions, RunReport};

use super::{Context, Outcome};
use crate::cli::FAILED;
use crate::cli::output::{complain, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// The program
    name: String,
    /// Set a parameter, or a field of the default state
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
    /// Runs of one program with different run controls do not block each other
    #[arg(long, value_name = "ID", default_value = "", hide_default_value = true)]
    run_control: String,
    #[command(flatten)]
    variants: Variants,
    /// The value of %OperatorId
    #[arg(long, value_name = "ID", env = "USER", default_value = "", hide_default_value = true)]
    operator: String,
    /// Share the rows among N instances, by %Partition
    #[arg(long, value_name = "N", default_value_t = 1)]
    parallel: u32,
    /// Do all the work, then roll it back
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub struct Variants {
    /// The value of %AsOfDate, which also chooses effective-dated sections [default: today]
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub as_of: Option<Date>,
    /// The market whose variants of sections apply [default: GBL]
    #[arg(long)]
    pub market: Option<String>,
}

#[derive(clap::Args)]
pub struct How {
    /// Print every step and statement with its values; this turns batching off
    #[arg(long)]
    trace: bool,
    /// With `off`, run one statement at a time; the result is the same
    #[arg(long, value_name = "on|off", default_value = "on", value_parser = ["on", "off"], hide_possible_values = true)]
    batching: String,
}

impl How {
    pub fn execution(&self, context: &Context) -> Execution {
        let batching = if self.batching == "off" { Batching::Off } else { Batching::On };
        Execution { batching, trace: self.trace, stop: context.terminal.stop.clone() }
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { name, params, run_control, variants, operator, parallel, dry_run, how } = arguments;
    let market = variants.market.unwrap_or_else(|| RunOptions::default().market);
    let options = RunOptions {
        params,
        run_control,
        as_of: variants.as_of,
        operator,
        market,
        parallel,
        dry_run,
        execution: how.execution(context),
        ..RunOptions::default()
    };
    conclude(context, || context.engine.run(&name, &options))
}

/// Does the work, and says how it ended and what to do next.
pub fn conclude(context: &Context, work: impl FnOnce() -> backshift::Result<RunReport>) -> Outcome {
    let started = Instant::now();
    let report = work()?;
    context.terminal.finish();
    if let Some(error) = &report.error {
        complain(&format!("error: {error}"));
    }
    if report.unfinished {
        complain(&format!(
            "Go on from the last commit with `backshift restart {0}`, or give up with `backshift cancel {0}`.",
            report.run
        ));
    }
    context.output.result(&report, || {
        let rows = if report.rows > 0 { format!(", {}", counted(report.rows, "row")) } else { String::new() };
        let dry = if report.dry_run { " (a dry run: all its work was rolled back)" } else { "" };
        format!(
            "Run {} of {}: {}{rows}, {:.2} s{dry}",
            report.run,
            report.name,
            report.status,
            started.elapsed().as_secs_f64()
        )
    });
    Ok(if report.status.is_done() { ExitCode::SUCCESS } else { FAILED.into() })
}
