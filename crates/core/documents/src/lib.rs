//! XML documents, XPath 1.0 and XSLT 1.0. Nothing here reads a file: callers supply every byte.

mod error;
pub mod xml;
pub mod xpath;
pub mod xslt;

pub use error::{Error, ErrorKind, Position};
