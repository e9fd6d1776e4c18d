//! How a scratch server is configured.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::session::Session;

/// The settings of a [`Postgres`](crate::Postgres). The default suits tests: no `fsync`, and many connections.
#[derive(Debug, Default)]
pub struct Options {
    durable: bool,
    tls: Option<Identity>,
    logins: Vec<Login>,
}

#[derive(Debug)]
struct Identity {
    certificate_pem: String,
    key_pem: String,
}

#[derive(Debug)]
struct Login {
    role: String,
    password: String,
}

impl Options {
    /// Keeps PostgreSQL's own defaults, `fsync` included, as a benchmark must.
    pub fn durable(mut self) -> Self {
        self.durable = true;
        self
    }

    /// Offers TLS with this certificate and key. Connections without TLS are still accepted.
    pub fn tls(mut self, certificate_pem: impl Into<String>, key_pem: impl Into<String>) -> Self {
        self.tls = Some(Identity { certificate_pem: certificate_pem.into(), key_pem: key_pem.into() });
        self
    }

    /// Adds a superuser role that must give its password, by SCRAM. Every other role needs none.
    pub fn password_role(mut self, role: impl Into<String>, password: impl Into<String>) -> Self {
        self.logins.push(Login { role: role.into(), password: password.into() });
        self
    }

    pub(crate) fn configure(&self, cluster: &Cluster) -> Result<()> {
        let mut settings = vec!["listen_addresses = '127.0.0.1'", "unix_socket_directories = ''"];
        if !self.durable {
            // `synchronous_commit` stays on, or a crash of the server would lose commits.
            settings.extend(["fsync = off", "full_page_writes = off", "max_connections = 300"]);
        }
        if let Some(identity) = &self.tls {
            cluster.write("server.crt", &identity.certificate_pem)?;
            cluster.write("server.key", &identity.key_pem)?;
            settings.push("ssl = on");
        }
        cluster.write("postgresql.auto.conf", &(settings.join("\n") + "\n"))?;

        let rule = |login: &Login| format!("host all {} 127.0.0.1/32 scram-sha-256\n", login.quoted_role());
        let password_rules: String = self.logins.iter().map(rule).collect();
        cluster.write("pg_hba.conf", &(password_rules + "host all all 127.0.0.1/32 trust\n"))
    }

    pub(crate) fn create_roles(&self, admin: &mut Session) -> Result<()> {
        self.logins.iter().try_for_each(|login| {
            let (role, password) = (login.quoted_role(), login.password.replace('\'', "''"));
            admin.try_execute(&format!(
                "set password_encryption = 'scram-sha-256'; create role {role} superuser login password '{password}'"
            ))
        })
    }
}

impl Login {
    fn quoted_role(&self) -> String {
        format!("\"{}\"", self.role.replace('"', "\"\""))
    }
}
