//! The workloads, one to a file. Their SQL, projects and peers are in `bench/`.

mod interpreter;
mod rows;
mod startup;
mod transform;

use super::workload::Workload;

pub const ALL: &[Workload] = &[rows::WORKLOAD, startup::WORKLOAD, interpreter::WORKLOAD, transform::WORKLOAD];
