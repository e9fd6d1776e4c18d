//! HTTP and SMTP servers on this machine, which record what they get and answer as a test tells them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// A request or a mail.
#[derive(Debug, Clone, Default)]
pub struct Received {
    /// A request's first line, or a mail's recipient.
    pub target: String,
    pub head: String,
    pub body: String,
    /// A mail's `AUTH` command.
    pub login: String,
    pub is_encrypted: bool,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// Is told how many came before with the same target. With no answer, the client is left waiting.
type Answer = dyn Fn(&Received, usize) -> Option<String> + Send + Sync;

pub struct Identity {
    pub authority: String,
    config: Arc<ServerConfig>,
}

impl Identity {
    pub fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let own = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        #[allow(deprecated, reason = "the product uses ring")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config = config.with_no_client_auth().with_single_cert(vec![own.der().clone()], key).unwrap();
        Self { authority: authority.pem(), config: config.into() }
    }
}

#[derive(Clone, Copy)]
pub enum Security<'i> {
    Plain,
    Tls(&'i Identity),
    Starttls(&'i Identity),
}

struct Shared {
    received: Mutex<Vec<Received>>,
    answer: Box<Answer>,
    tls: Option<Arc<ServerConfig>>,
    is_closed: AtomicBool,
}

pub struct Remote {
    pub port: u16,
    shared: Arc<Shared>,
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}
type Link = BufReader<Box<dyn Stream>>;

pub fn reply(status: u16, body: &str) -> Option<String> {
    Some(format!("HTTP/1.1 {status} Status\r\nLocation: /moved\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
}

impl Remote {
    pub fn http(
        security: Security,
        answer: impl Fn(&Received, usize) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self::start(security, Box::new(answer), http)
    }

    /// The answer is to the end of a mail's data.
    pub fn smtp(
        security: Security,
        answer: impl Fn(&Received, usize) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self::start(security, Box::new(answer), smtp)
    }

    pub fn received(&self) -> Vec<Received> {
        self.shared.received.lock().unwrap().clone()
    }

    pub fn targets(&self) -> Vec<String> {
        self.received().into_iter().map(|received| received.target).collect()
    }

    fn start(security: Security, answer: Box<Answer>, talk: fn(&Shared, Link, bool) -> io::Result<()>) -> Self {
        let (tls, at_once) = match security {
            Security::Plain => (None, false),
            Security::Tls(identity) => (Some(identity.config.clone()), true),
            Security::Starttls(identity) => (Some(identity.config.clone()), false),
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared { received: Mutex::default(), answer, tls, is_closed: false.into() });
        let remote = Self { port: listener.local_addr().unwrap().port(), shared: shared.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.is_closed.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                std::thread::spawn(move || {
                    let link = BufReader::new(Box::new(stream) as Box<dyn Stream>);
                    talk(&shared, if at_once { shared.encrypted(link) } else { link }, at_once)
                });
            }
        });
        remote
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn encrypted(&self, link: Link) -> Link {
        let connection = ServerConnection::new(self.tls.clone().unwrap()).unwrap();
        BufReader::new(Box::new(StreamOwned::new(connection, link.into_inner())))
    }

    fn take(&self, new: Received) -> String {
        let mut received = self.received.lock().unwrap();
        let earlier = received.iter().filter(|known| known.target == new.target).count();
        received.push(new.clone());
        drop(received);
        (self.answer)(&new, earlier).unwrap_or_default()
    }
}

fn line(link: &mut Link) -> io::Result<String> {
    let mut line = String::new();
    if link.read_line(&mut line)? == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(line) }
}

fn lines_until(link: &mut Link, end: &str) -> io::Result<String> {
    std::iter::repeat_with(|| line(link)).take_while(|line| !line.as_ref().is_ok_and(|line| line == end)).collect()
}

fn say(link: &mut Link, words: &str) -> io::Result<()> {
    link.get_mut().write_all(words.as_bytes()).and_then(|()| link.get_mut().flush())
}

fn http(shared: &Shared, mut link: Link, is_encrypted: bool) -> io::Result<()> {
    loop {
        let target = line(&mut link)?.replace(" HTTP/1.1\r\n", "");
        let mut request =
            Received { target, head: lines_until(&mut link, "\r\n")?, is_encrypted, ..Received::default() };
        let length = request.header("Content-Length").map_or(0, |length| length.parse().unwrap());
        link.by_ref().take(length).read_to_string(&mut request.body)?;
        say(&mut link, &shared.take(request))?;
    }
}

fn smtp(shared: &Shared, mut link: Link, is_encrypted: bool) -> io::Result<()> {
    let mut mail = Received { is_encrypted, ..Received::default() };
    say(&mut link, "220 ready\r\n")?;
    loop {
        let command = line(&mut link)?;
        let answer = match command.get(..4).unwrap_or_default() {
            "EHLO" if shared.tls.is_some() && !mail.is_encrypted => "250-hello\r\n250 STARTTLS\r\n".into(),
            "EHLO" => "250-hello\r\n250 AUTH PLAIN\r\n".into(),
            "STAR" => {
                say(&mut link, "220 go on\r\n")?;
                (link, mail.is_encrypted) = (shared.encrypted(link), true);
                continue;
            }
            "AUTH" => {
                mail.login = command.trim().into();
                "235 welcome\r\n".into()
            }
            "RCPT" => {
                mail.target += command.split(['<', '>']).nth(1).unwrap();
                "250 fine\r\n".into()
            }
            "DATA" => {
                say(&mut link, "354 go on\r\n")?;
                (mail.head, mail.body) = (lines_until(&mut link, "\r\n")?, lines_until(&mut link, ".\r\n")?);
                let whole = Received { target: std::mem::take(&mut mail.target), ..mail.clone() };
                shared.take(whole)
            }
            _ => "250 fine\r\n".into(),
        };
        say(&mut link, &answer)?;
    }
}
