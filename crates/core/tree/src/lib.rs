//! File formats: streaming readers that turn a file into typed rows.

mod delimited;
mod error;

pub use delimited::{Column, DateOrder, DelimitedReader, Dialect, Row};
pub use error::ReadError;
