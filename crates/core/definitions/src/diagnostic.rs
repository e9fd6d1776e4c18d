//! Errors and warnings about definitions, shown with their source.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::{Cause, Span};

/// Whether a diagnostic stops the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It stops the work.
    Error,
    /// It stops nothing.
    Warning,
}

/// A mistake or a doubt. It prints with its source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the work.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where, if it is in a file.
    pub span: Option<Span>,
    /// The next step.
    pub help: Option<String>,
    /// It is about an `unbound` marker.
    pub is_unbound: bool,
    #[doc(hidden)]
    pub cause: Option<Cause>,
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn error(span: &Span, message: impl Into<String>) -> Self {
        Self { span: Some(span.clone()), ..Self::unplaced(message) }
    }

    /// An error that belongs to no line, such as a file that cannot be read.
    #[doc(hidden)]
    pub fn unplaced(message: impl Into<String>) -> Self {
        let (span, help, cause) = Default::default();
        Self { severity: Severity::Error, message: message.into(), span, help, is_unbound: false, cause }
    }

    #[doc(hidden)]
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    #[doc(hidden)]
    pub fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }

    #[doc(hidden)]
    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    /// Offers the nearest of `candidates` to what was `written`.
    #[doc(hidden)]
    pub fn suggest<T: AsRef<str>>(&mut self, written: &str, candidates: impl IntoIterator<Item = T>) -> &mut Self {
        self.help = did_you_mean(written, candidates).or(self.help.take());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.span.is_none() {
            write!(f, "{}: {}", if self.severity == Severity::Error { "error" } else { "warning" }, self.message)?;
            return self.help.iter().try_for_each(|help| write!(f, "\n = help: {help}"));
        }
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = &self.span {
            // One line of a long statement is enough to find it by.
            let first_line = span.text().lines().next().unwrap_or_default();
            let marked = AnnotationKind::Primary.span(span.range.start..span.range.start + first_line.len());
            group =
                group.element(Snippet::source(span.source.public_text()).path(&span.source.path).annotation(marked));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Diagnostic", 5)?;
        fields.serialize_field("severity", &self.severity)?;
        fields.serialize_field("message", &self.message)?;
        fields.serialize_field("file", &self.span.as_ref().map(|span| &span.source.path))?;
        fields.serialize_field("line", &self.span.as_ref().map(Span::line))?;
        fields.serialize_field("help", &self.help)?;
        fields.end()
    }
}

/// Everything that one pass found.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// How many are shown. After so many the rest are mostly the same mistake.
    const SHOWN: usize = 200;

    #[doc(hidden)]
    pub fn push(&mut self, diagnostic: Diagnostic) -> &mut Diagnostic {
        self.0.push_mut(diagnostic)
    }

    #[doc(hidden)]
    pub fn error(&mut self, span: &Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::error(span, message))
    }

    #[doc(hidden)]
    pub fn warning(&mut self, span: &Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message) })
    }

    /// Keeps a failure and carries on without its value.
    #[doc(hidden)]
    pub fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.0.push(diagnostic)).ok()
    }

    #[doc(hidden)]
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Each error and warning.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// Whether there is neither an error nor a warning.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many are of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// In the order of the files, and each once: a section is checked for every caller.
    #[doc(hidden)]
    pub fn sorted(mut self) -> Self {
        self.0.sort_by_cached_key(|diagnostic| {
            let place = diagnostic.span.as_ref().map(|span| (span.source.path.clone(), span.range.start));
            (place, diagnostic.message.clone())
        });
        self.0.dedup();
        self
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(Vec::from_iter(diagnostics))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown: Vec<_> = self.iter().take(Self::SHOWN).map(Diagnostic::to_string).collect();
        if self.0.len() > Self::SHOWN {
            shown.push(format!("and {} more", self.0.len() - Self::SHOWN));
        }
        f.write_str(&shown.join("\n\n"))
    }
}

/// The candidate that `written` is most likely a slip for.
pub fn closest<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let written: String = written.to_lowercase().chars().take(100).collect();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&written, &candidate.as_ref().to_lowercase()), candidate));
    let (distance, best) = scored.min_by_key(|(distance, _)| *distance)?;
    (distance <= written.len().max(best.as_ref().len()).div_ceil(3)).then_some(best)
}

pub fn did_you_mean<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> Option<String> {
    closest(written, candidates).map(|name| format!("did you mean `{}`?", name.as_ref()))
}
