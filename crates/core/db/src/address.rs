//! Where a database is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use backshift_sql::Dialect;

use crate::postgres::Server;

/// Printing one never shows a password.
#[derive(Clone)]
pub struct Address(pub(crate) Location);

#[derive(Clone)]
pub(crate) enum Location {
    File(PathBuf),
    Memory,
    Postgres(Arc<Server>),
}

impl Address {
    /// Reads a `postgres://` URL, or the path of an SQLite file, which is taken from `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let expected = "give a `postgres://user@host/database` URL or the path of an SQLite file";
        match scheme.as_deref() {
            Some("postgres" | "postgresql") => Ok(Self(Location::Postgres(Server::parse(text)?.into()))),
            Some(_) => Err(format!("the database URL has an unknown scheme; {expected}")),
            None if !is_path(text) => Err(format!("this does not name a database; {expected}")),
            None => Ok(Self(Location::File(base.join(text)))),
        }
    }

    /// An empty SQLite database that lasts as long as its connection.
    pub fn memory() -> Self {
        Self(Location::Memory)
    }

    pub fn dialect(&self) -> Dialect {
        if let Location::Postgres(_) = self.0 { Dialect::Postgres } else { Dialect::Sqlite }
    }

    /// Whether it is a file on this machine, which needs no deliberate deployment, rather than a shared server.
    pub fn is_local(&self) -> bool {
        !matches!(self.0, Location::Postgres(_))
    }

    /// The database's name on its server, or the file's name without its extension.
    pub fn name(&self) -> String {
        match &self.0 {
            Location::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
            Location::Memory => self.to_string(),
            Location::Postgres(server) => server.database().into(),
        }
    }

    /// Missing for a server, or a database in memory.
    pub fn file(&self) -> Option<&Path> {
        if let Location::File(path) = &self.0 { Some(path) } else { None }
    }

    /// Whether connecting would create it.
    pub fn is_missing_file(&self) -> bool {
        self.file().is_some_and(|path| !path.exists())
    }
}

/// Neither a mistyped URL nor libpq's `host=… password=…` should become a file, whose name messages would show.
fn is_path(text: &str) -> bool {
    let first_part = text.split(['/', '\\']).next().unwrap_or_default();
    // One letter before the colon is a drive.
    let is_url = text.split_once(':').is_some_and(|(before, after)| {
        matches!(before, "" | "postgres" | "postgresql") || (before.len() > 1 && after.contains('@'))
    });
    !text.trim().is_empty() && !is_url && !first_part.contains('=')
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Location::File(path) => path.display().fmt(f),
            Location::Memory => f.write_str("memory"),
            Location::Postgres(server) => server.fmt(f),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
