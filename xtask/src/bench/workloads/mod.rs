//! The workloads, one to a file. Their SQL, projects and peers are in `bench/`.

mod rows;
mod startup;

use super::workload::Workload;

pub const ALL: &[Workload] = &[rows::WORKLOAD, startup::WORKLOAD];
