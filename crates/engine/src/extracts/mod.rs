//! Extracts: what their runs have written, and publishing it again.

mod operations;

use std::collections::BTreeSet;

use backshift_db::Db;
use backshift_definitions::{Diagnostics, Name, Params};
use backshift_exec::handlers::Handler;
use backshift_exec::{Checkpoint, Explanation, Options};
use backshift_extracts::{
    Extract, ExtractDef, ExtractRun, Extracts, FileIntegrationDef, Output, StoredFile, Surroundings, THREADS, numbers,
};
use backshift_records::Change;
use backshift_scheduler::{Target, TargetKind};
use backshift_sql::{Dialect, TableName};
use backshift_value::Date;
use backshift_work::{Instance, Request, Run};
use jiff::Timestamp;

pub use self::operations::{ExtractFile, ExtractOutput, FileIntegration};
pub use crate::cancel::Unpublished;
use crate::feature::{Feature, Setting, Site};
use crate::services::Deployed;
use crate::work::Work;
use crate::{Fact, Result, RunOptions};
pub use backshift_extracts::Stage;

/// `show` is for people, and `extract list` has them all.
const FILES_SHOWN: usize = 20;

pub(crate) fn resolve(
    extracts: Vec<ExtractDef>,
    integrations: Vec<FileIntegrationDef>,
    Setting { folder, settings, areas, programs }: Setting,
    found: &mut Diagnostics,
) -> Extracts {
    let named = &|name: &Name| programs.named_handler(name).cloned();
    let with = Surroundings { folder, areas, conventions: settings.conventions, named };
    Extracts::resolve(extracts, integrations, with, found)
}

/// What `show` tells of a run of this kind.
pub(crate) fn facts(db: &mut Db, run: &Run) -> Result<Vec<Fact>> {
    let Some(output) = Output::of_run(db, run.id)? else { return Ok(Vec::new()) };
    let (files, fact) = (StoredFile::of_run(db, run.id)?, |name: &str, text| Fact { name: name.into(), text });
    let mut facts = vec![fact("number", output.number.to_string()), fact("output", output.stage.name().into())];
    facts.extend(files.iter().take(FILES_SHOWN).map(|file| fact("file", file.to_string())));
    facts.extend((files.len() > FILES_SHOWN).then(|| fact("file", format!("and {} more", files.len() - FILES_SHOWN))));
    Ok(facts)
}

impl<'p> Site<'p> {
    fn run_of(self, extract: &'p Extract) -> ExtractRun<'p> {
        ExtractRun::new(&self.project.features.extracts, extract, self.handlers())
    }

    pub(crate) fn extract(self, name: &str) -> Option<ExtractRun<'p>> {
        self.project.features.extracts.get(name).map(|extract| self.run_of(extract))
    }
}

impl Feature for Extracts {
    fn handlers(&self) -> Vec<Handler> {
        Extracts::handlers(self).cloned().collect()
    }

    fn has_secrets(&self) -> bool {
        Extracts::has_secrets(self)
    }

    fn targets(&self) -> Vec<Target> {
        let targets = self.iter().map(|extract| Target {
            name: extract.name.clone(),
            kind: TargetKind::Program { restartable: true },
            params: extract.params.clone(),
            state: extract.choices.clone(),
            policy: None,
        });
        targets.collect()
    }

    fn work<'p>(&'p self, site: Site<'p>, name: &str) -> Option<Box<dyn Work + 'p>> {
        Some(Box::new(site.extract(name)?))
    }

    fn check(&self, site: Site, dialect: Dialect, found: &mut Diagnostics) {
        self.iter().for_each(|extract| site.run_of(extract).check(dialect, found));
        self.check_integrations(&site.handlers(), dialect, found);
    }

    fn bind(&self, site: Site, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        Ok(self.iter().try_for_each(|extract| site.run_of(extract).bind(db, unknown, found))?)
    }

    fn deploy(&self, _: &Deployed, db: &mut Db) -> Result<Vec<Change>> {
        self.iter().take(1).try_for_each(|_| backshift_extracts::tune(db))?;
        self.iter().try_for_each(|extract| numbers::provide(db, &extract.name))?;
        Ok(Vec::new())
    }

    fn explain(&self, site: Site, db: &mut Db, name: &str) -> Option<Result<Vec<Explanation>>> {
        site.extract(name).map(|run| Ok(run.explain(db)?))
    }

    /// Output goes with its run, which is removed by this time.
    fn purge(&self, db: &mut Db, _before: Timestamp) -> backshift_exec::Result<bool> {
        backshift_extracts::purge(db)
    }
}

impl Work for ExtractRun<'_> {
    fn signature(&self) -> Params<'_> {
        self.extract.signature()
    }

    /// Its threads are one instance's, so `parallel` becomes a parameter.
    fn request(&self, options: &RunOptions, today: Date) -> Result<Request> {
        let mut whole = RunOptions { parallel: 1, dry_run: false, ..options.clone() };
        if options.parallel != 1 {
            whole = whole.param(THREADS, options.parallel);
        }
        let request = whole.whole_request(self.signature(), "an extract", today)?;
        self.check_params(&request)?;
        Ok(Request { dry_run: options.dry_run, restartable: !options.dry_run, ..request })
    }

    fn admit(&self, dialect: Dialect, request: &Request) -> Result<BTreeSet<String>> {
        Ok(ExtractRun::admit(self, dialect, request).map(|()| BTreeSet::new())?)
    }

    fn has_natives(&self, _: Dialect, _: Date) -> bool {
        ExtractRun::has_natives(self)
    }

    fn prepare(&self, db: &mut Db, request: &Request, instance: Instance) -> backshift_exec::Result<()> {
        ExtractRun::prepare(self, db, request, instance)
    }

    fn can_resume(&self, db: &mut Db, _: Options, request: &Request, id: i64, at: &Checkpoint) -> Result<()> {
        Ok(ExtractRun::can_resume(self, db, request, id, at)?)
    }
}
