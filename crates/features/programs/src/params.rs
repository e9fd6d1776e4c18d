//! The parameters of a run.

use backshift_definitions::Params;

use crate::Program;

impl Program {
    pub fn signature(&self) -> Params<'_> {
        Params { owner: &self.name, declared: &self.params, state: self.default_fields() }
    }
}
