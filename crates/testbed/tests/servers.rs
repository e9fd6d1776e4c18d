use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use backshift_testbed::{Options, Postgres, Server, Session, TestDb, postgres_program};

fn setting(server: &Server, name: &str) -> String {
    Session::postgres(server.admin_url()).unwrap().one(&format!("show {name}"))
}

#[test]
fn a_durable_server_syncs_and_is_gone_once_dropped() {
    let Some(postgres) = Postgres::start_with(Options::default().durable()) else { return };
    assert_eq!(setting(&postgres, "fsync"), "on");
    let (url, folder) = (postgres.create_database(), setting(&postgres, "data_directory"));
    drop(postgres);
    assert!(Session::postgres(&url).is_err());
    assert!(!Path::new(&folder).exists());
}

#[test]
fn a_crash_keeps_only_what_was_committed() {
    let Some(postgres) = Postgres::start() else { return };
    let db = TestDb::on(&postgres);
    db.execute("create table items (id integer); insert into items values (1)");
    let mut interrupted = db.session();
    interrupted.execute("begin; insert into items values (2)");
    postgres.crash_and_restart();
    assert!(interrupted.try_execute("commit").is_err());
    assert_eq!(db.column("select id from items"), ["1"]);
}

#[test]
fn a_password_role_needs_its_password() {
    let Some(postgres) = Postgres::start_with(Options::default().password_role("clerk", "it's")) else { return };
    let log_in =
        |password| Session::postgres(&format!("postgres://clerk:{password}@127.0.0.1:{}/postgres", postgres.port()));
    assert_eq!(log_in("it%27s").unwrap().one("select current_user"), "clerk");
    assert!(log_in("wrong").is_err());
}

#[test]
fn tls_presents_the_given_certificate() {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let options = Options::default().tls(identity.cert.pem(), identity.signing_key.serialize_pem());
    let (Some(postgres), Some(psql)) = (Postgres::start_with(options), postgres_program("psql")) else { return };
    let trusted = tempfile::NamedTempFile::new().unwrap();
    fs::write(&trusted, identity.cert.pem()).unwrap();
    let output = Command::new(psql)
        .args(["-XAt", "-c", "select ssl from pg_stat_ssl where pid = pg_backend_pid()", postgres.admin_url()])
        .env("PGSSLMODE", "verify-ca")
        .env("PGSSLROOTCERT", trusted.path())
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"t\n", "{output:?}");
}

/// Runs itself in a second process, which starts a server and is then killed.
#[test]
fn a_server_ends_with_a_killed_process() {
    const IS_VICTIM: &str = "BACKSHIFT_TESTBED_VICTIM";
    if postgres_program("initdb").is_none() {
        return;
    }
    if env::var_os(IS_VICTIM).is_some() {
        let postgres = Postgres::start().unwrap();
        eprintln!("{}", postgres.admin_url());
        io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }

    let mut victim = Command::new(env::current_exe().unwrap())
        .args(["--exact", "a_server_ends_with_a_killed_process", "--nocapture"])
        .env(IS_VICTIM, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(victim.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let folder = setting(&Server::at(&url).unwrap(), "data_directory");
    victim.kill().unwrap();
    victim.wait().unwrap();

    let deadline = Instant::now() + Duration::from_secs(30);
    while Path::new(&folder).exists() {
        assert!(Instant::now() < deadline, "{folder} was not removed");
        thread::sleep(Duration::from_millis(20));
    }
    assert!(Session::postgres(&url).is_err());
}
