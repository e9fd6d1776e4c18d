//! PeopleCode in programs, on both databases.

#[path = "../common/mod.rs"]
mod common;
mod files;
mod records;
mod rowsets;
mod sql;
mod stock;
