//! Scratch databases on a running PostgreSQL server.

use anyhow::{Context, Result};
use url::Url;
use uuid::Uuid;

use crate::session::Session;

const HAS_ICU_DATABASES: &str = "select current_setting('server_version_num')::integer >= 150000
    and exists (select from pg_collation where collprovider = 'i')";

/// A running PostgreSQL server, whoever started it.
#[derive(Clone)]
pub struct Server {
    admin_url: Url,
    has_icu_databases: bool,
}

impl Server {
    /// The server at a `postgres://` URL whose role may create databases. The connection does not use TLS.
    pub fn at(url: &str) -> Result<Self> {
        let admin_url = Url::parse(url).context("expected postgres://user[:password]@host:port/database")?;
        let has_icu_databases = Session::postgres(url)?.try_rows(HAS_ICU_DATABASES)? == [["1"]];
        Ok(Self { admin_url, has_icu_databases })
    }

    /// The URL through which databases are created and dropped.
    pub fn admin_url(&self) -> &str {
        self.admin_url.as_str()
    }

    /// The URL of one of the server's databases.
    pub fn url(&self, database: &str) -> String {
        let mut url = self.admin_url.clone();
        url.set_path(database);
        url.into()
    }

    pub fn port(&self) -> u16 {
        self.admin_url.port().unwrap_or(5432)
    }

    /// Creates an empty database with a unique name and returns its URL. It lasts as long as the server;
    /// [`TestDb::on`](crate::TestDb::on) makes one that is dropped after use.
    pub fn create_database(&self) -> String {
        self.url(&self.create_named_database())
    }

    pub(crate) fn create_named_database(&self) -> String {
        let name = format!("backshift_{}", Uuid::new_v4().simple());
        // Production databases rarely order text by its bytes, as SQLite and the C locale do.
        let collation = if self.has_icu_databases { "locale_provider icu icu_locale 'en-US'" } else { "" };
        self.administer(&format!("create database {name} template template0 encoding 'UTF8' {collation}"))
            .expect("creating a scratch database");
        name
    }

    pub(crate) fn drop_database(&self, name: &str) -> Result<()> {
        self.administer(&format!("drop database if exists {name} with (force)"))
    }

    pub(crate) fn admin(&self) -> Result<Session> {
        Session::postgres(self.admin_url())
    }

    fn administer(&self, statement: &str) -> Result<()> {
        self.admin()?.try_execute(statement)
    }
}
