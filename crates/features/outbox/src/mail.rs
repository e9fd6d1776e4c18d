//! Handing one letter to the SMTP server.

use std::time::{Duration, UNIX_EPOCH};

use backshift_exec::handlers::{Letter, Sealed};
use backshift_exec::{Error, Kind};
use jiff::Timestamp;
use lettre::Message;
use lettre::message::{Mailbox, MultiPart, SinglePart};
use lettre::transport::smtp;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{Certificate, CertificateStore, SmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;

use crate::Undelivered;
use crate::secrets::Secrets;
use crate::settings::{MailSettings, Tls, is_loopback, port, transport};

/// Exactly one address, with or without a name.
pub(crate) fn mailbox(text: &str) -> Result<Mailbox, Error> {
    let parsed = text.trim().parse().ok().filter(|_| !text.contains(char::is_control));
    parsed.ok_or_else(|| {
        Error::new(Kind::Action, format!("{} is not one mail address", backshift_value::Value::from(text).quoted()))
            .reducible_to("a mail address is malformed".into())
            .with_hint("write `name@example.com` or `Name <name@example.com>`; give several as a list")
    })
}

/// One thread's way to the server.
pub(crate) struct Postman<'s> {
    settings: &'s MailSettings,
    connection: Option<SmtpConnection>,
}

impl<'s> Postman<'s> {
    pub fn new(settings: &'s MailSettings) -> Self {
        Self { settings, connection: None }
    }

    pub fn deliver(
        &mut self,
        letter: &Letter,
        id: &str,
        at: Timestamp,
        secrets: &mut Secrets,
    ) -> Result<(), Undelivered> {
        let message = self.compose(letter, id, at, secrets)?;
        // They are read each time, so that an error on a kept connection is masked too.
        let login = self
            .settings
            .login
            .as_ref()
            .map(|(user, password)| Ok::<_, Error>(Credentials::new(secrets.open(user)?, secrets.open(password)?)));
        let login = login.transpose().map_err(Undelivered::Later)?;
        let kept = self.connection.take().and_then(|mut open| open.test_connected().then_some(open));
        let mut connection = kept.map_or_else(|| self.connect(login, secrets), Ok).map_err(Undelivered::Later)?;
        match connection.send(message.envelope(), &message.formatted()) {
            Ok(_) => _ = self.connection.insert(connection),
            Err(error) if error.is_permanent() || error.is_client() => {
                return Err(Undelivered::Never(self.failure(&error, secrets)));
            }
            Err(error) => return Err(Undelivered::Later(self.failure(&error, secrets))),
        }
        Ok(())
    }

    fn compose(&self, letter: &Letter, id: &str, at: Timestamp, secrets: &mut Secrets) -> Result<Message, Undelivered> {
        let mut open = |sealed: &Sealed| secrets.open(sealed).map_err(Undelivered::Later);
        let mut address = |sealed: &Sealed| {
            mailbox(&open(sealed)?).map_err(|mut error| {
                error.message = format!("`{sealed}` is not one mail address");
                Undelivered::Never(error)
            })
        };
        let (from, to) = (address(letter.from.as_ref().unwrap_or(&self.settings.from))?, address(&letter.to)?);
        let reply_to = letter.reply_to.as_ref().map(address).transpose()?;
        let subject = open(&letter.subject)?;
        let builder = Message::builder()
            .from(from)
            .to(to)
            .subject(&subject)
            .date(UNIX_EPOCH + Duration::from_secs(at.as_second().unsigned_abs()));
        let builder =
            reply_to.into_iter().fold(builder.message_id(Some(id.into())), |builder, to| builder.reply_to(to));
        let text = letter.text.as_ref().map(&mut open).transpose()?;
        let message = match (text, letter.html.as_ref().map(open).transpose()?) {
            (Some(text), Some(html)) => builder.multipart(MultiPart::alternative_plain_html(text, html)),
            (None, Some(html)) => builder.singlepart(SinglePart::html(html)),
            (text, None) => builder.singlepart(SinglePart::plain(text.unwrap_or(subject))),
        };
        message.map_err(|error| {
            Undelivered::Never(Error::new(Kind::Action, format!("the mail cannot be written: {error}")))
        })
    }

    /// Whatever goes wrong here is not the letter's fault, so it is worth another try.
    fn connect(&self, login: Option<Credentials>, secrets: &mut Secrets) -> Result<SmtpConnection, Error> {
        let MailSettings { authorities, timeout, .. } = self.settings;
        let host = secrets.open(&self.settings.host)?;
        let given_port = self.settings.port.as_ref().map(|written| port(&secrets.open(written)?).map_err(Error::fatal));
        let (port, tls) = transport(&host, given_port.transpose()?, self.settings.tls, !authorities.is_empty());
        if login.is_some() && tls == Tls::None && !is_loopback(&host) {
            return Err(
                Error::fatal("a password is not sent to another machine without TLS").with_hint("remove `tls: none`")
            );
        }
        let connect = || {
            let (hello, parameters) = (ClientId::default(), (tls != Tls::None).then(|| self.tls(&host)).transpose()?);
            let implicit = parameters.as_ref().filter(|_| tls == Tls::Implicit);
            let mut connection =
                SmtpConnection::connect((&*host, port), Some(timeout.to_std()), &hello, implicit, None)?;
            if let Some(parameters) = parameters.filter(|_| tls == Tls::Starttls) {
                connection.starttls(&parameters, &hello)?;
            }
            login.iter().try_for_each(|login| connection.auth(DEFAULT_MECHANISMS, login).map(drop))?;
            Ok(connection)
        };
        connect()
            .map_err(|error| self.failure(&error, secrets).with_hint("check `mail` in backshift.yaml, and the server"))
    }

    fn tls(&self, host: &str) -> Result<TlsParameters, smtp::Error> {
        let mut builder = TlsParameters::builder(host.to_owned());
        for authority in &self.settings.authorities {
            let certificate = Certificate::from_der(authority.to_vec())?;
            builder = builder.certificate_store(CertificateStore::None).add_root_certificate(certificate);
        }
        builder.build_rustls()
    }

    fn failure(&self, error: &smtp::Error, secrets: &Secrets) -> Error {
        let words = secrets.mask(&error.to_string());
        Error::new(Kind::Action, format!("the mail server {} did not take the mail: {words}", self.settings.host))
    }
}
