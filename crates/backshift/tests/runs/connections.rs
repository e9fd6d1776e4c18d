//! Reaching PostgreSQL: TLS as `sslmode` asks, and passwords that no message shows.

use backshift_testbed::{Options, Postgres};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::common::{Finished, Project, assert_mentions, backshift, finish};

const PASSWORD: &str = "tr0ub4dor";

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Asks whether the connection is encrypted, with no TLS settings from whoever runs the tests.
fn ask(project: &Project, url: &str, status: i32) -> Finished {
    let mut command = backshift();
    command.env_clear().env("HOME", project.path()).current_dir(project.path());
    finish(command.args(["--db", url, "sql", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"]), status)
}

#[test]
fn tls_is_verified_as_sslmode_asks() {
    let (ours, key) = (authority("ours"), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &ours).unwrap();
    let Some(server) = Postgres::start_with(Options::default().tls(certificate.pem(), key.serialize_pem())) else {
        return;
    };
    let project = Project::at("", "");
    project.write("ours.pem", ours.pem());
    project.write("theirs.pem", authority("theirs").pem());
    for (host, options, status, clue) in [
        ("localhost", "sslmode=disable", 0, "false"),
        ("localhost", "", 0, "true"),
        ("localhost", "sslmode=prefer", 0, "true"),
        ("localhost", "sslmode=require", 0, "true"),
        ("localhost", "sslmode=require&sslrootcert=theirs.pem", 1, "certificate"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ours.pem", 0, "true"),
        ("localhost", "sslmode=verify-ca&sslrootcert=theirs.pem", 1, "certificate"),
        ("localhost", "sslmode=verify-ca", 1, "sslrootcert"),
        ("localhost", "sslmode=verify-full&sslrootcert=ours.pem", 0, "true"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ours.pem", 1, "certificate"),
        ("localhost", "sslmode=verify-full&sslrootcert=absent.pem", 1, "absent.pem"),
        ("localhost", "sslmode=verify-full", 1, "certificate"),
        ("localhost", "sslrootcert=system", 1, "certificate"),
        ("localhost", "sslmode=verify", 2, "verify-full"),
    ] {
        let said = ask(&project, &format!("postgres://postgres@{host}:{}/postgres?{options}", server.port()), status);
        assert_mentions(&(said.stdout + &said.stderr), &[clue]);
    }
}

#[test]
fn a_password_is_in_no_message_and_is_not_deployed() {
    let Some(server) = Postgres::start_with(Options::default().password_role("clerk", PASSWORD)) else { return };
    let (project, at) = (Project::at("", ""), format!("127.0.0.1:{}", server.port()));
    let right = format!("postgres://clerk:{PASSWORD}@{at}/postgres");
    for (url, status, clue) in [
        (right.clone(), 0, "false"),
        (format!("postgres://clerk@{at}/postgres?password={PASSWORD}"), 0, "false"),
        (format!("postgres://clerk@{at}/postgres"), 1, "password"),
        (format!("postgres://clerk:{PASSWORD}x@{at}/postgres"), 1, "password authentication failed"),
        (format!("postgres://clerk:{PASSWORD}@{at}/absent"), 1, "absent"),
        (format!("{right}?sslmode=require"), 1, "TLS"),
        (format!("{right}?colour=red"), 2, "unknown option"),
        (format!("postgres://clerk:a@{PASSWORD}@{at}/postgres"), 2, "percent-encode"),
        (format!("postgres://clerk:a/{PASSWORD}@{at}/postgres"), 2, "percent-encode"),
        (format!("postgres://clerk:a?{PASSWORD}@{at}/postgres"), 2, "percent-encode"),
        (format!("postgress://clerk:{PASSWORD}@{at}/postgres"), 2, "unknown scheme"),
        (format!("postgresql:/clerk:{PASSWORD}@{at}/postgres"), 2, "does not name a database"),
        (format!("clerk:{PASSWORD}@{at}/postgres"), 2, "does not name a database"),
        (format!("user=clerk password={PASSWORD}"), 2, "does not name a database"),
    ] {
        let said = ask(&project, &url, status);
        let said = said.stdout + &said.stderr;
        assert_mentions(&said, &[clue]);
        assert!(!said.contains(PASSWORD), "{said}");
    }

    let in_folder = |arguments: &[&str], status| {
        let said = finish(backshift().args(arguments).current_dir(project.path()), status);
        assert!(!(said.stdout + &said.stderr).contains(PASSWORD), "{arguments:?}");
    };
    project.write("backshift.yaml", format!("project: test\ndatabase: {right}\n"));
    in_folder(&["check"], 0);
    in_folder(&["deploy"], 0);
    in_folder(&["sql", "SELECT * FROM backshift_sources"], 0);
    in_folder(&["runs", "BILL", &right, "--json"], 2);
    project.write("backshift.yaml", format!("project: test\ndatabase: {right}?colour=red\ntimezone: Nowhere\n"));
    in_folder(&["check", "--json"], 2);
}
