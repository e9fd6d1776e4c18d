//! The message that the steps of a transform program hand to each other.

use std::fmt;
use std::sync::Arc;

use backshift_documents::xml::Document;
use serde::{Serialize, Serializer};

use crate::{Error, Kind, Result};

/// A message as text. It serializes as a string.
#[derive(Clone, PartialEq, Eq)]
pub struct Output {
    text: Arc<String>,
    /// Missing for UTF-8.
    encoded: Option<Arc<Vec<u8>>>,
}

impl Output {
    #[doc(hidden)]
    pub fn new(text: String, encoded: Option<Vec<u8>>) -> Self {
        Self { text: text.into(), encoded: encoded.map(Arc::new) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// In the encoding that the last stylesheet asked for.
    pub fn bytes(&self) -> &[u8] {
        self.encoded.as_ref().map_or(self.text.as_bytes(), |bytes| bytes)
    }
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Output({} bytes)", self.bytes().len())
    }
}

/// Numbered as in `%TransformData.Status`. Only the last value counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TransformStatus {
    Success = 0,
    FilteredOut = 1,
    Error = 2,
}

/// A clone shares the content.
#[derive(Clone)]
pub struct TransformData {
    content: Content,
    pub status: TransformStatus,
    /// It came from a sensitive field, so errors must not quote it.
    pub(crate) is_secret: bool,
}

/// Each form lasts until the other is needed.
#[derive(Clone)]
enum Content {
    Parsed(Arc<Document>),
    /// With what to call it if it is not XML.
    Written(Output, Arc<str>),
}

impl TransformData {
    pub fn new(document: Arc<Document>) -> Self {
        Self { content: Content::Parsed(document), status: TransformStatus::Success, is_secret: false }
    }

    pub(crate) fn of_field(name: &str, text: String, is_secret: bool) -> Self {
        let content = Content::Written(Output::new(text, None), name.into());
        Self { content, status: TransformStatus::Success, is_secret }
    }

    /// From here on the message is a document, and the last stylesheet's `xsl:output` no longer applies.
    pub fn document(&mut self) -> Result<Arc<Document>> {
        let document = match &self.content {
            Content::Parsed(document) => return Ok(document.clone()),
            Content::Written(output, origin) => {
                Arc::new(Document::parse(output.text()).map_err(|error| self.malformed(origin, &error))?)
            }
        };
        self.set_document(document.clone());
        Ok(document)
    }

    pub fn set_document(&mut self, document: Arc<Document>) {
        self.content = Content::Parsed(document);
    }

    pub(crate) fn set_output(&mut self, output: Output, origin: Arc<str>) {
        self.content = Content::Written(output, origin);
    }

    /// Missing when it was filtered out.
    pub fn into_result(self) -> Result<Option<Output>> {
        match (self.status, self.content) {
            (TransformStatus::FilteredOut, _) => Ok(None),
            (TransformStatus::Error, _) => {
                Err(Error::new(Kind::Abort, "the transform ended with the status 2, an error")
                    .with_hint("see its log, and the step that sets %TransformData.Status"))
            }
            (TransformStatus::Success, Content::Written(output, _)) => Ok(Some(output)),
            (TransformStatus::Success, Content::Parsed(document)) => {
                match document.to_xml() {
                    Ok(text) => Ok(Some(Output::new(text, None))),
                    Err(error) => Err(Error::new(Kind::Action, format!("the result cannot be written: {error}"))
                        .with_hint(error.help())),
                }
            }
        }
    }

    fn malformed(&self, origin: &str, error: &backshift_documents::Error) -> Error {
        let place = error.position().map(|at| format!(", at its line {}, column {}", at.line, at.column));
        let problem = format!("{origin} is not well-formed XML{}", place.unwrap_or_default());
        match self.is_secret {
            true => Error::new(Kind::Action, problem),
            false => Error::new(Kind::Action, format!("{problem}: {}", error.message())).with_hint(error.help()),
        }
    }
}
