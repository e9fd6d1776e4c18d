//! `startup`: a trivial run from start to exit, many times over.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use backshift_testbed::{TestDb, postgres_program};

use crate::bench::process;
use crate::bench::rig::Rig;
use crate::bench::tool::Tool::{Backshift, Postgres, Psql, PsqlBinary};
use crate::bench::workload::{Contender, Sample, Target, Workload, check};

const SCHEMA: &str = "startup/schema.sql";
const PROJECT: &str = "startup/project";
const TARGETS: &[Target] = &[Target::TimeAtMost { times: 3.0, peer: "psql" }];

pub const WORKLOAD: Workload = Workload {
    name: "startup",
    items: "starts",
    size: 20,
    repeat: 7,
    contenders: &[
        Contender::new("backshift-postgres", &[Backshift, Postgres], |rig, size| {
            backshift(rig, &rig.postgres(&[SCHEMA], size)?, size)
        })
        .aiming_at(TARGETS),
        Contender::new("backshift-sqlite", &[Backshift], |rig, size| {
            backshift(rig, &rig.sqlite(&[SCHEMA], size)?, size)
        })
        .aiming_at(TARGETS),
        Contender::new("psql", &[Postgres, Psql], |rig, size| psql(rig, size, Path::new("psql"))),
        // On Debian the `psql` on PATH is a Perl script, which takes longer than the program it starts.
        Contender::new("psql-binary", &[Postgres, PsqlBinary], |rig, size| {
            psql(rig, size, &postgres_program("psql").context("psql is not installed")?)
        }),
    ],
};

fn backshift(rig: &Rig, db: &TestDb, size: u64) -> Result<Sample> {
    rig.backshift(PROJECT, db, &["deploy"])?;
    let sample = one_after_another(size, || rig.backshift(PROJECT, db, &["run", "TICK"]))?;
    check("the count of ticks", db.one("select count(*) from ticks"), size.to_string())?;
    Ok(sample)
}

fn psql(rig: &Rig, size: u64, program: &Path) -> Result<Sample> {
    let db = rig.postgres(&[], size)?;
    one_after_another(size, || {
        let finished = process::run(Command::new(program).args(["-XAtw", "-c", "select 1", "-d", db.url()]))?;
        check("psql's answer", finished.stdout.trim(), "1")?;
        Ok(finished.sample)
    })
}

fn one_after_another(starts: u64, start: impl Fn() -> Result<Sample>) -> Result<Sample> {
    (1..starts).try_fold(start()?, |total, _| Ok(total.then(start()?)))
}
