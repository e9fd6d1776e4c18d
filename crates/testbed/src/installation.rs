//! Finds the PostgreSQL server's programs on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The path of a program such as `pg_ctl` or `psql`, if it is installed beside the server's `initdb`.
pub fn postgres_program(name: &str) -> Option<PathBuf> {
    static FOLDER: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| on_path().or_else(newest_debian_version).or_else(named_by_pg_config));
    Some(FOLDER.as_ref()?.join(name)).filter(|program| program.is_file())
}

fn on_path() -> Option<PathBuf> {
    // Often only a link is on PATH, without its siblings.
    let initdb = which::which("initdb").ok()?.canonicalize().ok()?;
    initdb.parent().map(Path::to_path_buf)
}

fn newest_debian_version() -> Option<PathBuf> {
    let versions = Path::new("/usr/lib/postgresql").read_dir().ok()?.flatten();
    versions
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path().join("bin"))))
        .filter(|(_, folder)| has_initdb(folder))
        .max()
        .map(|(_, folder)| folder)
}

fn named_by_pg_config() -> Option<PathBuf> {
    let output = Command::new("pg_config").arg("--bindir").output().ok().filter(|output| output.status.success())?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|folder| has_initdb(folder))
}

fn has_initdb(folder: &Path) -> bool {
    folder.join("initdb").is_file()
}
