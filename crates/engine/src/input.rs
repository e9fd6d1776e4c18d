//! The message that a transform is run on.

use std::fmt;
use std::sync::Arc;

use backshift_definitions::Diagnostics;
use backshift_programs::{Exchange, Program};

use crate::{Error, Result, RunOptions};

/// An XML document, in the encoding that it declares. It is not stored with the run.
#[derive(Clone)]
pub struct Input {
    name: String,
    bytes: Arc<Vec<u8>>,
}

impl Input {
    /// The document takes several times as much memory.
    pub const MAX_BYTES: usize = 256 << 20;

    /// `name` is what errors call it.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: Arc::new(bytes.into()) }
    }

    pub(crate) fn parse(&self) -> Result<Exchange> {
        if self.bytes.len() > Self::MAX_BYTES {
            let message = format!("{} is larger than the limit of {} MB", self.name, Self::MAX_BYTES >> 20);
            return Err(Error::invalid(message, "split it into several messages".to_owned()));
        }
        Ok(Exchange::new(&self.name, &self.bytes).map_err(Diagnostics::from)?)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input({}, {} bytes)", self.name, self.bytes.len())
    }
}

impl RunOptions {
    pub(crate) fn check_input(&self, program: &Program) -> Result<()> {
        let (problem, help) = match (program.is_transform(), &self.input) {
            (true, None) => ("is a transform, and needs a message", "add `--input FILE`; `-` is standard input"),
            (false, Some(_)) => ("is not a transform, and takes no input", "remove `--input`"),
            (true, Some(_)) if self.parallel > 1 => ("is a transform, and has one message", "remove `--parallel`"),
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("`{}` {problem}", program.name), help.to_owned()))
    }
}
