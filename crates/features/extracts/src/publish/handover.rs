//! Finding out what became of a file whose owner stopped while giving it its name.

use std::path::Path;

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostic};
use backshift_exec::{Error, Locations, Result, disk};
use backshift_value::Date;
use backshift_work::Request;
use serde_json::json;

use crate::PUBLISHED_EVENT;
use crate::store::files::StoredFile;
use crate::store::outputs::Output;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    /// It was still under its hidden name.
    NeverLeft,
    InPlace,
    /// It was collected, or its hidden file was removed, or it lies on a disk that this machine lacks.
    None,
}

impl StoredFile {
    pub(super) fn lies_at(&self, path: &Path) -> bool {
        self.sha256.as_ref().is_some_and(|hash| disk::has_hash(path, hash))
    }
}

/// The files whose handover has begun and not ended. An owner that was only paused can no longer finish it.
pub(super) fn traces(db: &mut Db, run: i64, locations: &Locations) -> Result<Vec<(StoredFile, Trace)>> {
    let traced = StoredFile::of_run(db, run)?.into_iter().filter_map(|file| {
        let trace = match (file.leaving_from.as_ref()?, locations.resolve(&file.name)) {
            (hidden_name, Ok(path)) if disk::withdraw(&path, hidden_name) => Trace::NeverLeft,
            (_, Ok(path)) if file.lies_at(&path) => Trace::InPlace,
            _ => Trace::None,
        };
        Some((file, trace))
    });
    Ok(traced.collect())
}

fn names(files: &[StoredFile]) -> String {
    Vec::from_iter(files.iter().map(|file| file.name.as_str())).join(", ")
}

pub(super) fn in_doubt(run: i64, files: &[StoredFile]) -> Error {
    let message = format!(
        "the run stopped while publishing {}, of which there is no trace here: its receiver may have collected it",
        names(files)
    );
    Error::fatal(message).with_hint(format!(
        "ask the receiver, and give the answer with `backshift extract settle {run} --collected` or \
         `--not-collected`; or try again on the machine that has the folder"
    ))
}

/// What the event tells besides the file.
pub(super) struct Announcer<'a> {
    pub output: &'a Output,
    pub run_control: &'a str,
    pub as_of: Date,
    pub locations: &'a Locations,
}

impl Announcer<'_> {
    pub fn record_as_out(&self, db: &mut Db, file: &StoredFile) -> Result<()> {
        let output = self.output;
        if !file.end_handover(db, output.run, true)? {
            return Ok(());
        }
        let data = json!({
            "run": output.run,
            "name": output.name,
            "run_control": self.run_control,
            "as_of": self.as_of,
            "number": output.number,
            "file": file.name,
            "path": self.locations.resolve(&file.name).ok().map(|path| path.display().to_string()),
            "records": file.records,
            "bytes": file.bytes,
            "sha256": file.sha256,
            "partial": output.is_partial,
        });
        let key = format!("{}.{}", output.run, file.index + 1);
        backshift_work::items::announce(db, PUBLISHED_EVENT, &key, &data.to_string())?;
        Ok(())
    }
}

/// Takes an operator's word for the files of which there is no trace, or for those of them that are `named`, and
/// gives their names, or why it cannot. The run must have no live owner.
pub fn settle(
    db: &mut Db,
    (output, request): (&Output, &Request),
    locations: &Locations,
    named: &[String],
    was_collected: bool,
) -> Result<Result<Vec<String>, Diagnostic>> {
    let traced = traces(db, output.run, locations)?.into_iter();
    let mut files: Vec<_> = traced.filter(|(_, trace)| *trace == Trace::None).map(|(file, _)| file).collect();
    if files.is_empty() {
        let refusal = Diagnostic::unplaced(format!("no file of run {} is in doubt", output.run));
        return Ok(Err(refusal.with_help(format!("`backshift show {}` tells how far it has come", output.run))));
    }
    if let Some(other) = named.iter().find(|name| files.iter().all(|file| file.name != **name)) {
        let refusal = Diagnostic::unplaced(format!("{other} is not in doubt")).caused_by(Cause::Argument("files"));
        return Ok(Err(refusal.with_help(format!("these are: {}", names(&files)))));
    }
    files.retain(|file| named.is_empty() || named.contains(&file.name));
    let announcer = Announcer { output, run_control: &request.run_control, as_of: request.as_of, locations };
    db.transaction(|db| {
        files.iter().try_for_each(|file| match was_collected {
            true => announcer.record_as_out(db, file),
            false => file.end_handover(db, output.run, false).map(drop),
        })
    })?;
    Ok(Ok(files.into_iter().map(|file| file.name).collect()))
}
