//! What an operator can do with extracts besides running them.

use std::path::{Path, PathBuf};

use backshift_db::Db;
use backshift_definitions::formats::Moment;
use backshift_definitions::{Cause, Diagnostic, Name, did_you_mean};
use backshift_extracts::{Output, Stage, StoredFile, numbers};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::feature::Site;
use crate::opening::OnDifference;
use crate::project::Project;
use crate::{Backshift, Error, Result, Status};

/// What one run of an extract has written.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ExtractOutput {
    /// The extract's name.
    pub name: String,
    /// Its place among the runs of its extract.
    pub number: i64,
    /// The run's number among all runs.
    pub run: i64,
    /// How far it has come.
    pub stage: Stage,
    /// It was cancelled before its last record.
    pub partial: bool,
    /// When the run started.
    #[schemars(with = "Moment")]
    pub started_at: Timestamp,
    /// The files that it makes.
    pub files: Vec<ExtractFile>,
}

/// One file of an extract's output.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ExtractFile {
    /// As the extract's `file` gave it.
    pub name: String,
    /// Without headers and trailers.
    pub records: u64,
    /// Known once it is being published, as is the hash.
    pub bytes: Option<u64>,
    /// The hash of its content, in hexadecimal.
    pub sha256: Option<String>,
    /// It has been put in its place.
    pub published: bool,
}

/// A `file_integration` definition.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileIntegration {
    /// Its name.
    pub name: String,
    /// Its `category`.
    pub category: Option<String>,
}

fn describe(db: &mut Db, output: Output) -> Result<ExtractOutput> {
    let Output { name, number, run, stage, is_partial, started_at, .. } = output;
    let files = StoredFile::of_run(db, run)?.into_iter().map(|file| ExtractFile {
        bytes: file.sha256.is_some().then_some(file.bytes),
        name: file.name,
        records: file.records,
        sha256: file.sha256,
        published: file.is_out,
    });
    Ok(ExtractOutput { name, number, run, stage, partial: is_partial, started_at, files: files.collect() })
}

fn deployed_name<'p>(project: &'p Project, extract: &str) -> Result<&'p Name> {
    let extracts = &project.features.extracts;
    extracts.get(extract).map(|found| &found.name.value).ok_or_else(|| {
        let help = did_you_mean(extract, extracts.iter().map(|known| &known.name.value));
        Error::unknown("extract", format!("there is no extract `{extract}`"), help)
    })
}

impl Backshift {
    /// The output of one extract's runs, or of all, newest first.
    pub fn extract_outputs(&self, extract: Option<&str>, limit: u32) -> Result<Vec<ExtractOutput>> {
        self.extract_outputs_before(extract, None, limit)
    }

    /// The same for the runs with lower numbers than `run`.
    #[doc(hidden)]
    pub fn extract_outputs_before(
        &self,
        extract: Option<&str>,
        run: Option<i64>,
        limit: u32,
    ) -> Result<Vec<ExtractOutput>> {
        let Some(mut db) = self.open_runs()? else { return Ok(Vec::new()) };
        let (name, run) = (extract.map(Name::from), run.unwrap_or(i64::MAX));
        let outputs = Output::list_before(&mut db, name.as_ref(), None, run, limit)?;
        outputs.into_iter().map(|output| describe(&mut db, output)).collect()
    }

    /// Missing for a run that is no extract's.
    #[doc(hidden)]
    pub fn run_output(&self, run: i64) -> Result<Option<ExtractOutput>> {
        let (mut db, _) = self.find(run)?;
        Output::of_run(&mut db, run)?.map(|output| describe(&mut db, output)).transpose()
    }

    /// Writes a published file from what is stored, by its place among [`ExtractOutput::files`], and gives its name.
    /// After an error, what was written must not be used.
    #[doc(hidden)]
    pub fn extract_file(&self, run: i64, place: usize, out: &mut dyn std::io::Write) -> Result<String> {
        let (mut db, found) = self.find(run)?;
        let missing = || Error::refused(format!("run {run} has no such file that is published and still stored"), None);
        let output =
            Output::of_run(&mut db, run)?.filter(|output| output.stage == Stage::Published).ok_or_else(missing)?;
        let file = StoredFile::of_run(&mut db, run)?.into_iter().nth(place).ok_or_else(missing)?;
        let project = self.definitions_of(&mut db, &found)?;
        let work = Site { engine: self, project: &project }.extract(&output.name).ok_or_else(missing)?;
        work.copy_out(&mut db, (&output, &found.request), &file, out)?;
        Ok(file.name)
    }

    /// Writes the files of the extract's run of this number again, in their own places or under `folder`, and gives
    /// their paths. It reads no business table, runs no handler and raises no event.
    pub fn publish_extract(&self, extract: &str, number: i64, folder: Option<&Path>) -> Result<Vec<PathBuf>> {
        let unknown = || {
            let help = format!("`backshift extract list {extract}` shows those that are stored");
            let unknown = Diagnostic::unplaced(format!("no run of `{extract}` with the number {number} is stored"));
            Error::Refused(unknown.with_help(help).caused_by(Cause::Unknown("number")).into())
        };
        let mut db = self.open_runs()?.ok_or_else(unknown)?;
        let Some(output) = Output::list(&mut db, Some(&extract.into()), Some(number), 1)?.pop() else {
            // Only now, since the runs of an extract that has been removed can still be published.
            return deployed_name(&self.open_to_watch()?.1.project, extract).and(Err(unknown()));
        };
        let run = backshift_work::load(&mut db, output.run)?.ok_or_else(unknown)?;
        if output.stage != Stage::Published {
            let help = output.stage.is_unpublished().then(|| format!("finish it with `backshift restart {}`", run.id));
            let stage = if output.stage.is_unpublished() { "not published yet" } else { output.stage.name() };
            return Err(Error::refused(format!("the output of `{extract}` number {number} is {stage}"), help));
        }
        let project = self.definitions_of(&mut db, &run)?;
        let work = Site { engine: self, project: &project }.extract(extract).ok_or_else(unknown)?;
        let locations = self.exec_options(&db, &project).locations;
        Ok(work.publish_again(&mut db, (&output, &run.request), &locations, folder)?)
    }

    /// Says whether the receiver has collected the files that a run stopped while publishing, and of which there is no
    /// trace: all of them, or those that are named. A restart then publishes only those that were not. Gives their names.
    pub fn settle_extract(&self, run: i64, files: &[String], was_collected: bool) -> Result<Vec<String>> {
        let (mut db, run) = self.find(run)?;
        let output = Output::of_run(&mut db, run.id)?.ok_or_else(|| {
            let help = "`backshift extract list` shows the runs of extracts".to_owned();
            Error::invalid(format!("run {} has no extract's output", run.id), help)
        })?;
        if self.report(run.id)?.status == Status::Running {
            let help = "wait until it has stopped".to_owned();
            return Err(Error::refused(format!("run {} is running", run.id), help));
        }
        let project = self.definitions_of(&mut db, &run)?;
        let locations = self.exec_options(&db, &project).locations;
        let settled = backshift_extracts::settle(&mut db, (&output, &run.request), &locations, files, was_collected)?;
        settled.map_err(|refusal| Error::Refused(refusal.into()))
    }

    /// The number that the extract's next run gets. With `skip_to`, that is first raised to it.
    pub fn next_extract_number(&self, extract: &str, skip_to: Option<i64>) -> Result<i64> {
        let (mut db, project, _) = self.open_deployed(self.load_sound()?, OnDifference::Warn)?;
        let name = deployed_name(&project, extract)?;
        let has_skipped = skip_to.map(|to| db.transaction(|db| numbers::skip_to(db, name, to))).transpose()?;
        let next = numbers::next(&mut db, name)?;
        if has_skipped == Some(false) {
            let help = "a number is never used twice, so it can only be raised".to_owned();
            return Err(Error::refused(format!("the next number of `{name}` is already {next}"), help));
        }
        Ok(next)
    }

    /// All, or those of one category.
    pub fn file_integrations(&self, category: Option<&str>) -> Result<Vec<FileIntegration>> {
        let project = match self.load_sound()? {
            Some(project) => project,
            None => self.open_deployed(None, OnDifference::Warn)?.1,
        };
        let wanted = project.features.extracts.integrations().iter().filter(|integration| {
            category.is_none_or(|category| integration.category.as_ref().is_some_and(|own| own.is(category)))
        });
        let listed = wanted.map(|integration| FileIntegration {
            name: integration.name.to_string(),
            category: integration.category.as_ref().map(Name::to_string),
        });
        Ok(listed.collect())
    }
}
