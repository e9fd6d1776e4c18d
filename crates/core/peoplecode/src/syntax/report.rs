//! Collecting the mistakes in one script.

use backshift_definitions::{Diagnostics, Text};

use super::tree::At;

/// Placing an error takes a pass over the text, and after so many the rest are mostly echoes.
const MAX_ERRORS: usize = 50;

/// The mistake is in the report already.
pub struct Reported;

pub type Parsed<T> = Result<T, Reported>;

pub struct Report<'a> {
    text: &'a Text,
    diagnostics: Diagnostics,
    last_start: Option<usize>,
    errors: usize,
}

impl<'a> Report<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, diagnostics: Diagnostics::default(), last_start: None, errors: 0 }
    }

    pub fn error(&mut self, at: At, message: impl Into<String>, help: impl Into<String>) -> Reported {
        // A second error in one place follows from the first.
        if !self.is_closed() && self.last_start.replace(at.start) != Some(at.start) {
            self.errors += 1;
            let span = self.text.span_of(at);
            self.diagnostics.error(&span, message).help(help);
            if self.is_closed() {
                let message = format!("only the first {MAX_ERRORS} mistakes in this script are shown");
                self.diagnostics.warning(&span, message);
            }
        }
        Reported
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Takes no more errors.
    pub fn close(&mut self) {
        self.errors = MAX_ERRORS;
    }

    pub fn is_closed(&self) -> bool {
        self.errors >= MAX_ERRORS
    }

    /// The line in the file, which for a script inside YAML is not the line in the script.
    pub fn line(&self, at: At) -> usize {
        self.text.span_of(at).line()
    }

    pub fn finish(self) -> Diagnostics {
        self.diagnostics.sorted()
    }
}
