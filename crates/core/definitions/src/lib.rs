//! Reading definitions from YAML, with the place of everything in its file, and reporting what is wrong with them.
//!
//! A feature describes its definitions as `serde` types. [`Document::decode`] fills them and reports every
//! mistake that it meets instead of stopping at the first; the same types give the JSON Schema.

mod both;
mod browse;
mod cause;
mod decode;
mod diagnostic;
mod dialect;
mod duration;
mod field;
mod folder;
pub mod formats;
mod name;
mod params;
mod parts;
mod secrets;
mod shapes;
mod source;
mod text;
mod unbound;
mod yaml;

pub use both::Both;
pub use cause::Cause;
pub use diagnostic::{Diagnostic, Diagnostics, Severity, closest, did_you_mean};
pub use dialect::WrittenDialect;
pub use duration::Duration;
pub use field::{Conventions, Field, FieldDef, Fields, expand_fields};
pub use folder::{Folder, MAX_FILE_BYTES, PROJECT_FILE, decode_text, find_definitions, relative_to};
pub use name::{Name, check_name};
pub use params::Params;
pub use parts::{CUSTOMIZATION, Levels, PROTECTION, Part, PartName};
pub use secrets::SensitiveNames;
pub use shapes::{ByShape, Entries, OneOrMany, ScalarOrMap, SequenceOrMap, Spanned};
pub use source::{Source, Span, mask_passwords};
pub use text::{LongText, Text};
pub use unbound::Unbound;
pub use yaml::{Document, parse};
