//! Records: their definitions, the tables and views that `deploy` builds for them, and seed data.

mod build;
mod definition;
mod plan;
mod scripts;
mod seed;
mod store;
mod views;

pub use build::{Build, Change};
pub use definition::{RecordDef, SqlObjectDef, resolve};
pub use scripts::libraries;
pub use seed::{SeedDef, Seeds};
pub use store::TABLES;
pub use views::check_views;
