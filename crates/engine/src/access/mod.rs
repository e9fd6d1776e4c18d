//! Accounts, tokens, signing in and the audit trail.
//!
//! Like all of the library, it takes the caller's word for who may do what: the console checks that.

mod signing_in;

use backshift_access::credentials::{self, Kind};
use backshift_access::{accounts, attempts, audit, passwords};
use backshift_db::Db;
use jiff::SignedDuration;

pub use backshift_access::Role;
pub use backshift_access::accounts::{Account, Profile};
pub use backshift_access::audit::{Deed, Entry as AuditEntry, Filter as AuditFilter, LONGEST_TEXT, Outcome};
pub use backshift_access::credentials::{Holder, Token, digest, new_secret};
pub use backshift_access::passwords::SHORTEST as SHORTEST_PASSWORD;
pub use signing_in::SignIn;

use crate::{Backshift, Connection, Error, Result};

type Stored<T> = backshift_access::Result<T>;

impl From<backshift_access::Error> for Error {
    fn from(error: backshift_access::Error) -> Self {
        use backshift_access::Error::{Database, Refused, Wrong};
        match error {
            Wrong { field, message } => Self::wrong(field, message, None),
            Refused { message, help } => Self::refused(message, help.to_owned()),
            Database(error) => error.into(),
        }
    }
}

/// How long after asking for a token's holder a server may go by the answer. A change to accounts or tokens waits this
/// long before it returns, so it still holds from the next request.
pub const HOLDER_TRUSTED_FOR: std::time::Duration = std::time::Duration::from_millis(10);

/// Each call is whole or nothing.
#[derive(Clone, Copy)]
pub struct Access<'e>(&'e Backshift);

impl Backshift {
    #[doc(hidden)]
    pub fn access(&self) -> Access<'_> {
        Access(self)
    }
}

impl Connection {
    /// Writes to the audit trail, in this connection's transaction if it has one.
    #[doc(hidden)]
    pub fn audit(&mut self, deed: &Deed) -> Result<()> {
        Ok(audit::write(&mut self.db, deed, Outcome::Done).map(drop)?)
    }
}

impl Access<'_> {
    fn read<T>(self, work: impl FnOnce(&mut Db) -> Stored<T>) -> Result<T> {
        let mut opened = self.0.open_runs()?;
        if opened.is_none() {
            // This deploys to SQLite, and otherwise says what to do.
            self.0.connect()?;
            opened = self.0.open_runs()?;
        }
        let mut db = opened.ok_or_else(|| Error::refused("nothing is deployed", None))?;
        Ok(work(&mut db)?)
    }

    fn write<T>(self, work: impl FnOnce(&mut Db) -> Stored<T>) -> Result<T> {
        self.read(|db| db.transaction(work))
    }

    /// Changes to accounts take turns, so that two cannot each remove the other's last administrator.
    fn alone<T>(self, work: impl FnOnce(&mut Db) -> Stored<T>) -> Result<T> {
        self.write(|db| {
            db.serialize("access")?;
            work(db)
        })
    }

    /// Returns once no server goes by what a token allowed before.
    fn changing_rights<T>(self, work: impl FnOnce(&mut Db) -> Stored<T>) -> Result<T> {
        self.alone(work).inspect(|_| std::thread::sleep(HOLDER_TRUSTED_FOR))
    }

    fn on_account<T>(self, name: &str, work: impl FnOnce(&mut Db, &Account) -> Stored<T>) -> Result<T> {
        self.changing_rights(|db| accounts::get(db, name).and_then(|account| work(db, &account)))
    }

    /// In order of name, from this one on.
    pub fn accounts(self, from: &str, limit: u32) -> Result<Vec<Account>> {
        self.read(|db| accounts::list(db, from, limit))
    }

    pub fn account(self, name: &str) -> Result<Account> {
        self.read(|db| accounts::get(db, name))
    }

    /// With no password it comes in by a link, a token or the OpenID provider.
    pub fn add_account(self, name: &str, profile: &Profile, password: Option<&str>) -> Result<Account> {
        let hash = password.map(|password| passwords::hash(name, password)).transpose()?;
        self.alone(|db| {
            let account = accounts::add(db, name, profile)?;
            hash.iter().try_for_each(|hash| accounts::set_password_hash(db, &account, hash))?;
            accounts::get(db, name)
        })
    }

    /// It applies from the account's next request. The last administrator cannot be demoted or disabled.
    /// A new password signs the account out everywhere.
    pub fn change_account(
        self,
        name: &str,
        password: Option<&str>,
        change: impl FnOnce(&mut Profile),
    ) -> Result<Account> {
        let hash = password.map(|password| passwords::hash(name, password)).transpose()?;
        self.on_account(name, |db, account| {
            let mut profile = account.profile.clone();
            change(&mut profile);
            accounts::change(db, account, &profile)?;
            hash.iter().try_for_each(|hash| replace_password(db, account, hash))?;
            if profile.disabled {
                end_sessions_and_links(db, account)?;
            }
            accounts::get(db, name)
        })
    }

    /// With its sessions and tokens. The audit trail keeps its name.
    pub fn remove_account(self, name: &str) -> Result<()> {
        self.on_account(name, accounts::remove)
    }

    /// Ends its sessions and unused links, and unties it from the person at the OpenID provider.
    pub fn sign_out_everywhere(self, name: &str) -> Result<()> {
        self.on_account(name, |db, account| {
            accounts::set_subject(db, account, None)?;
            end_sessions_and_links(db, account)
        })
    }

    /// The key of a one-time link by which the account chooses a password. Earlier links stop working.
    pub fn password_key(self, name: &str) -> Result<String> {
        self.on_account(name, |db, account| {
            if account.profile.disabled {
                return Err(backshift_access::Error::refused(format!("`{name}` is disabled"), "enable it first"));
            }
            credentials::revoke_all(db, Kind::Link, Some(account))?;
            credentials::issue(db, Kind::Link, Some(account))
        })
    }

    /// The project's `console_url`, or else where a running server answers.
    pub fn console_url(self) -> Result<Option<String>> {
        Ok(self.0.status()?.workers.into_iter().find_map(|worker| worker.listen))
    }

    /// Gives its id and its secret, which cannot be read again. It has the rights of its account.
    pub fn add_token(self, account: &str, label: &str, life: Option<SignedDuration>) -> Result<(i64, String)> {
        self.on_account(account, |db, account| credentials::issue_token(db, account, label, life))
    }

    pub fn tokens(self, account: Option<&str>) -> Result<Vec<Token>> {
        self.read(|db| tokens(db, account))
    }

    /// If an account is given, the token must be its own.
    pub fn revoke_token(self, id: i64, account: Option<&str>) -> Result<Token> {
        self.changing_rights(|db| {
            let help = "it may have been revoked already";
            let token = tokens(db, account)?.into_iter().find(|token| token.id == id);
            let token =
                token.ok_or_else(|| backshift_access::Error::refused(format!("there is no token {id}"), help))?;
            credentials::revoke(db, id).map(|()| token)
        })
    }

    pub fn token_holder(self, secret: &str) -> Result<Option<Holder>> {
        self.read(|db| credentials::holder(db, Kind::Token, secret))
    }

    pub fn session_holder(self, secret: &str) -> Result<Option<Holder>> {
        self.read(|db| credentials::holder(db, Kind::Session, secret))
    }

    /// Of the tokens with these ids, together with deeds that are done.
    pub fn note_uses(self, tokens: &[i64], deeds: &[(Deed, Outcome)]) -> Result<()> {
        self.write(|db| {
            tokens.iter().try_for_each(|id| credentials::note_use(db, *id))?;
            deeds.iter().try_for_each(|(deed, outcome)| audit::write(db, deed, *outcome).map(drop))
        })
    }

    /// Gives the entry's id.
    pub fn audit(self, deed: &Deed, outcome: Outcome) -> Result<i64> {
        self.write(|db| audit::write(db, deed, outcome))
    }

    /// Says how a deed ended that was written as begun.
    pub fn conclude(self, entry: i64, deed: &Deed, outcome: Outcome) -> Result<()> {
        self.write(|db| audit::conclude(db, entry, deed, outcome))
    }

    /// The newest first.
    pub fn audit_trail(self, filter: &AuditFilter, limit: u32) -> Result<Vec<AuditEntry>> {
        self.read(|db| audit::list(db, filter, limit))
    }
}

fn tokens(db: &mut Db, account: Option<&str>) -> Stored<Vec<Token>> {
    let account = account.map(|name| accounts::get(db, name)).transpose()?;
    credentials::tokens(db, account.as_ref())
}

fn end_sessions_and_links(db: &mut Db, account: &Account) -> Stored<()> {
    [Kind::Session, Kind::Link].into_iter().try_for_each(|kind| credentials::revoke_all(db, kind, Some(account)))
}

fn replace_password(db: &mut Db, account: &Account, hash: &str) -> Stored<()> {
    accounts::set_password_hash(db, account, hash)?;
    attempts::forget(db, &account.name)?;
    end_sessions_and_links(db, account)
}
