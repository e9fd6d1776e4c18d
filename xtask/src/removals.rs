//! Taking a safeguard out of a copy of the source, to show that the fault suite notices.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Safeguard {
    Fence,
    Settle,
    KeyLock,
}

/// A file, some text that it has once, and what takes its place.
type Edit = (&'static str, &'static str, &'static str);

const FENCE: [Edit; 1] =
    [("crates/core/work/src/store.rs", "AND token = $2 AND status = 'running'\");", "AND (token = $2 OR true)\");")];

/// The executor waits for its writes' answers, and the driver does so again before a `COMMIT`. Either is enough.
const SETTLE: [Edit; 3] = [
    ("crates/core/exec/src/checkpoint.rs", "self.settle()?;", ""),
    ("crates/core/exec/src/context.rs", "self.settle().and(outcome)", "{ self.pending.clear(); outcome }"),
    (
        "crates/core/db/src/postgres/mod.rs",
        "wire.failure.clone().map_or(Ok(()), Err)",
        "wire.failure.clone().filter(|_| false).map_or(Ok(()), Err)",
    ),
];

const KEY_LOCK: [Edit; 1] = [(
    "crates/core/work/src/items/keys.rs",
    "WHERE NOT pg_try_advisory_xact_lock(hashtextextended(name, channel))",
    "WHERE false",
)];

impl Safeguard {
    fn edits(self) -> &'static [Edit] {
        match self {
            Self::Fence => &FENCE,
            Self::Settle => &SETTLE,
            Self::KeyLock => &KEY_LOCK,
        }
    }

    /// The audit's words for what the safeguard prevents. Any other failure would prove nothing.
    pub fn symptoms(self) -> &'static [&'static str] {
        match self {
            Self::Fence => &[": repeated", "ended twice"],
            Self::Settle => &["parked: QUEUE RETRIES", "retried: missing"],
            Self::KeyLock => &["ran side by side"],
        }
    }

    /// Gives the copy's folder. Files keep their times, so that Cargo builds only what differs from the last copy.
    pub fn remove_from_copy(self) -> Result<PathBuf> {
        let (root, copy) = (workspace::root(), workspace::root().join("target/without"));
        let listed =
            Command::new("git").args(["ls-files", "-z", "-co", "--exclude-standard"]).current_dir(root).output()?;
        ensure!(listed.status.success(), "`git ls-files` failed: {}", String::from_utf8_lossy(&listed.stderr));
        for name in String::from_utf8(listed.stdout)?.split('\0').filter(|name| root.join(name).is_file()) {
            let (wanted, path) = (self.text_of(root, name)?, copy.join(name));
            if fs::read(&path).ok().as_ref() != Some(&wanted) {
                fs::create_dir_all(path.parent().context("a file has a folder")?)?;
                fs::write(path, wanted)?;
            }
        }
        lend_libraries(&root.join("target/debug"), &copy.join("target/debug"))?;
        Ok(copy)
    }

    fn text_of(self, root: &Path, name: &str) -> Result<Vec<u8>> {
        let mut bytes = fs::read(root.join(name))?;
        for (_, old, new) in self.edits().iter().filter(|(file, ..)| *file == name) {
            let text = String::from_utf8(bytes)?;
            ensure!(text.matches(old).count() == 1, "{name} must have `{old}` once; update xtask/src/removals.rs");
            bytes = text.replace(old, new).into();
        }
        Ok(bytes)
    }
}

/// Starts a new target folder with the other crates that have been built, which saves most of the time.
fn lend_libraries(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        return Ok(());
    }
    for part in [".fingerprint", "build", "deps"] {
        fs::create_dir_all(to.join(part))?;
        for entry in fs::read_dir(from.join(part)).into_iter().flatten().flatten() {
            let name = entry.file_name().display().to_string();
            let is_program = part == "deps" && !name.contains('.');
            if !is_program && !name.contains("backshift") && !name.ends_with(".o") {
                copy_with_times(&entry.path(), &to.join(part).join(name))?;
            }
        }
    }
    Ok(())
}

fn copy_with_times(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?
            .flatten()
            .try_for_each(|entry| copy_with_times(&entry.path(), &to.join(entry.file_name())));
    }
    fs::copy(from, to)?;
    Ok(File::open(to)?.set_modified(fs::metadata(from)?.modified()?)?)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn every_edit_still_applies() {
        for safeguard in Safeguard::value_variants() {
            for (name, ..) in safeguard.edits() {
                let edited = safeguard.text_of(workspace::root(), name).unwrap();
                assert_ne!(edited, fs::read(workspace::root().join(name)).unwrap());
            }
        }
    }
}
