//! PeopleCode.

pub mod syntax;
