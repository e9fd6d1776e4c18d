//! Runs as they are shown.

use std::collections::BTreeMap;

use backshift_db::Db;
use backshift_exec::{Checkpoint, Failure, Output, Timing};
use backshift_value::Date;
use backshift_work::{LogLine, Run, Status};
use jiff::Timestamp;
use serde::Serialize;

use crate::Result;

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RunReport {
    pub run: i64,
    pub name: String,
    pub status: Status,
    pub run_control: String,
    pub as_of: Date,
    /// Sensitive values are masked.
    pub params: BTreeMap<String, Option<String>>,
    pub dry_run: bool,
    /// A restart could go on with it. Until then, or a cancel, it blocks a new run.
    pub unfinished: bool,
    /// The version of the definitions that it last ran with.
    pub deployment: i64,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// The committed passes of its outermost loops.
    pub rows: u64,
    pub restarts: u32,
    /// Where a restart would go on.
    pub checkpoint: Option<String>,
    pub error: Option<Failure>,
    /// Empty unless it is parallel.
    pub instances: Vec<InstanceReport>,
    /// A transform's result, unless it was filtered out. It is not stored, so only `run` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Output>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct InstanceReport {
    /// Its `%ProcessInstance`.
    pub instance: i64,
    pub status: Status,
    pub rows: u64,
    pub checkpoint: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RunDetails {
    #[serde(flatten)]
    pub report: RunReport,
    /// Summed over its instances and restarts.
    pub timings: Vec<Timing>,
    pub log: Vec<LogLine>,
}

/// The report, and the timings of all instances.
pub(crate) fn report(db: &mut Db, run: Run) -> Result<(RunReport, Vec<Timing>)> {
    let instances = if run.parent.is_none() { backshift_work::instances(db, &run)? } else { vec![run.clone()] };
    let mut timings: Vec<Timing> = Vec::new();
    for timing in instances.iter().flat_map(|instance| &instance.timings) {
        match timings.iter_mut().find(|sum| (&sum.step, &sum.action) == (&timing.step, &timing.action)) {
            Some(sum) => {
                sum.executions += timing.executions;
                sum.rows += timing.rows;
                sum.seconds += timing.seconds;
                sum.tier = sum.tier.max(timing.tier);
            }
            None => timings.push(timing.clone()),
        }
    }
    let (request, describe) =
        (run.request, |checkpoint: &Option<Checkpoint>| checkpoint.as_ref().map(Checkpoint::describe));
    let params = request.params.into_iter().map(|(name, value)| {
        let shown = if request.sensitive.contains(&name) { Some("***".into()) } else { value };
        (name, shown)
    });
    let others = instances.iter().filter(|instance| instance.id != run.id);
    let report = RunReport {
        run: run.id,
        params: params.collect(),
        name: request.name,
        status: run.status,
        run_control: request.run_control,
        as_of: request.as_of,
        dry_run: request.dry_run,
        unfinished: run.live && request.restartable,
        deployment: run.deployment,
        started_at: run.started_at,
        ended_at: run.ended_at,
        rows: instances.iter().map(|instance| instance.rows_done).sum(),
        restarts: run.restarts,
        checkpoint: describe(&run.checkpoint),
        error: run.error,
        output: None,
        instances: others
            .map(|one| InstanceReport {
                instance: one.id,
                status: one.status,
                rows: one.rows_done,
                checkpoint: describe(&one.checkpoint),
            })
            .collect(),
    };
    Ok((report, timings))
}
