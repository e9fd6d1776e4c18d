//! `cargo xtask test`: every test, with one PostgreSQL between them.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use backshift_testbed::{SERVER_VARIABLE, SQLITE_ONLY_NOTICE, shared_postgres};

use crate::workspace;

pub fn run(args: &[OsString]) -> Result<()> {
    let mut cargo = workspace::cargo();
    cargo.arg("test");
    // Cargo would let `--workspace` override the choice.
    if !chooses_packages(args) {
        cargo.arg("--workspace");
    }
    let postgres = shared_postgres();
    if let Some(server) = postgres {
        cargo.env(SERVER_VARIABLE, server.admin_url());
    }
    let status = cargo.args(args).status()?;
    if postgres.is_none() {
        eprintln!("{SQLITE_ONLY_NOTICE}");
    }
    ensure!(status.success(), "cargo test failed");
    Ok(())
}

fn chooses_packages(args: &[OsString]) -> bool {
    let mut for_cargo = args.iter().map(|arg| arg.to_string_lossy()).take_while(|arg| arg != "--");
    for_cargo.any(|arg| ["-p", "--package", "--workspace"].iter().any(|option| arg.starts_with(option)))
}
