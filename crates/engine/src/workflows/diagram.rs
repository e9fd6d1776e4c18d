//! Drawing a workflow.

use backshift_definitions::did_you_mean;
pub use backshift_workflows::diagram::Diagram;

use crate::opening::OnDifference;
use crate::{Backshift, Error, Result};

impl Backshift {
    /// Of one of the workflow's processes, or of all. With a project's folder it draws that, and needs no database.
    #[doc(hidden)]
    pub fn diagram(&self, name: &str, process: Option<&str>) -> Result<Diagram> {
        let project = match self.load_sound()? {
            Some(project) => project,
            None => self.open_deployed(None, OnDifference::Warn)?.1,
        };
        let workflow = project.workflow(name)?;
        let place = process.map(|process| {
            let help = did_you_mean(process, workflow.processes.iter().map(|process| &process.name.value));
            workflow
                .process(process)
                .ok_or_else(|| Error::invalid(format!("`{name}` has no process `{process}`"), help))
        });
        Ok(Diagram::new(workflow, place.transpose()?))
    }
}
