//! PeopleCode.

pub mod builtin;
mod fault;
pub mod heap;
pub mod host;
pub mod library;
pub mod operators;
pub mod query;
mod session;
pub mod syntax;
mod text;
pub mod types;
mod value;

pub use fault::{Fault, Gravity, Result};
pub use host::Env;
pub use session::{Savepoint, Session};
pub use text::{MAX_TEXT_BYTES, Str};
pub use value::{Address, Definition, Val};
