//! Giving up a run.

use backshift_db::Db;
use backshift_extracts::Output;
use backshift_work::{self as work, Run};

use crate::feature::Site;
use crate::{Backshift, Error, Result, RunReport};

/// What becomes of the output that a cancelled extract has stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unpublished {
    /// It is published, with headers and trailers that fit it.
    Publish,
    /// It is removed, although its rows stay marked.
    Discard,
}

fn stranding(output: &Output, cancelled: i64) -> Error {
    let message = format!("run {} of {} has marked rows whose output is not published", output.run, output.name);
    let help = format!(
        "finish it with `backshift restart {cancelled}`, publish what it has with `backshift cancel {cancelled} \
         --publish-partial`, or drop that with `--discard`"
    );
    Error::refused(message, help)
}

/// That of the run, or of a job's steps.
fn outputs(db: &mut Db, run: i64) -> Result<Vec<Output>> {
    let mut found = Vec::from_iter(Output::of_run(db, run)?);
    for step in work::queued::steps::list(db, run)?.into_iter().filter_map(|step| step.run) {
        found.extend(outputs(db, step)?);
    }
    Ok(found)
}

impl Backshift {
    /// Stops a run for good, and frees its run control and its temporary tables. What it has committed stays.
    /// `force` also cancels one that stopped in a critical section.
    ///
    /// An extract that has marked rows and not published them is refused: see [`Backshift::cancel_extract`].
    pub fn cancel(&self, id: i64, force: bool) -> Result<RunReport> {
        self.give_up(id, force, None)
    }

    /// The same for an extract, or a job with extracts among its steps.
    pub fn cancel_extract(&self, id: i64, force: bool, output: Unpublished) -> Result<RunReport> {
        self.give_up(id, force, Some(output))
    }

    /// Whether [`Backshift::cancel`] would be refused for an extract's unpublished output.
    #[doc(hidden)]
    pub fn would_strand_rows(&self, id: i64) -> Result<bool> {
        Ok(outputs(&mut self.find(id)?.0, id)?.iter().any(Output::would_strand_rows))
    }

    fn give_up(&self, id: i64, force: bool, choice: Option<Unpublished>) -> Result<RunReport> {
        let (mut db, run) = self.find(id)?;
        let outputs = outputs(&mut db, id)?;
        match (choice, outputs.iter().find(|output| output.would_strand_rows())) {
            (None, Some(output)) => return Err(stranding(output, id)),
            (Some(_), _) if outputs.is_empty() => {
                let help = format!("`backshift cancel {id}` is enough");
                return Err(Error::wrong(
                    "output",
                    format!("run {id} has no extract's output to publish or discard"),
                    help,
                ));
            }
            _ => {}
        }
        for output in outputs.iter().filter(|it| choice == Some(Unpublished::Publish) && it.stage.is_unpublished()) {
            self.publish_partial(output.run)?;
        }
        let project = self.definitions_of(&mut db, &run)?;
        let locations = self.exec_options(&db, &project).locations;
        work::cancel(&mut db, id, force, &mut |db: &mut Db, instance: &Run| {
            match Output::of_run(db, instance.id)? {
                // Its owner may have committed since it was looked at.
                Some(output) if output.would_strand_rows() && choice != Some(Unpublished::Discard) => {
                    return Err(stranding(&output, id).into_work());
                }
                Some(output) => backshift_extracts::discard(db, output, &locations)?,
                None => backshift_agents::release(db, &instance.request.name, instance.id)?,
            }
            project.programs.delete_state_rows(db, instance.id)
        })?;
        self.report(id)
    }

    /// Takes the run from any owner, and ends it as cancelled once its files are out.
    fn publish_partial(&self, id: i64) -> Result<()> {
        let (mut db, run) = self.find(id)?;
        let project = self.definitions_of(&mut db, &run)?;
        let Some(extract) = (Site { engine: self, project: &project }).extract(&run.request.name) else {
            return Ok(());
        };
        let claim =
            work::take_over(&mut db, id, true, &mut |_, run| Ok::<_, Error>(run.deployment), &mut |_, _| Ok(()))?;
        let options = self.exec_options(&db, &project);
        work::execute(&mut db, claim, &extract.giving_up(), &options)?;
        self.report(id)?.error.map_or(Ok(()), |failure| Err(Error::Failed(failure.into())))
    }
}
