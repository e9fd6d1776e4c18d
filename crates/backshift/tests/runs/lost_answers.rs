//! Commits that happen, but whose answer never arrives.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use backshift::{RunOptions, Status};
use backshift_testbed::TestDb;

use crate::billing::{assert_billed_once, billing, restart};

/// Passes bytes on until `goes_on` refuses some.
fn relay(mut from: TcpStream, mut to: TcpStream, mut goes_on: impl FnMut(&[u8]) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        _ = to.set_nodelay(true);
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && goes_on(&buffer[..length])
            && to.write_all(&buffer[..length]).is_ok()
        {}
        _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}

/// The URL of a proxy for the database, which hangs up instead of answering the chosen commits, counted from 1.
fn forgetful_proxy(db: &TestDb, is_chosen: fn(u32) -> bool) -> String {
    let server = db.url().split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = db.url().replace(&server, &listener.local_addr().unwrap().to_string());
    let commits = Arc::new(AtomicU32::new(0));
    std::thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let (upstream, commits) = (TcpStream::connect(&server).unwrap(), commits.clone());
            let doomed = Arc::new(AtomicBool::new(false));
            let is_doomed = doomed.clone();
            relay(upstream.try_clone().unwrap(), client.try_clone().unwrap(), move |_| !is_doomed.load(SeqCst));
            relay(client, upstream, move |request| {
                if request.windows(7).any(|word| word == b"COMMIT;" || word == b"COMMIT\0") {
                    doomed.store(is_chosen(commits.fetch_add(1, SeqCst) + 1), SeqCst);
                }
                true
            });
        }
    });
    format!("{url}{}sslmode=disable", if url.contains('?') { '&' } else { '?' })
}

#[test]
fn a_commit_whose_answer_is_lost_is_not_repeated() {
    // The first commit is the claim, and each retry has one of its own. So these are every checkpoint and the end,
    // and then a checkpoint and the retry after it.
    let choices: [fn(u32) -> bool; 2] = [|commit| commit % 2 == 0, |commit| commit == 3 || commit == 4];
    for is_chosen in choices {
        let Some(db) = TestDb::postgres() else { return };
        let project = billing(&db, "log_message: order");
        let engine = project.engine().database(forgetful_proxy(&db, is_chosen));
        let report = engine.run("BILL", &RunOptions::default()).unwrap();
        assert_eq!((report.status, report.rows), (Status::Success, 100), "{:?}", report.error);
        assert_billed_once(&db);
        let log = project.log(report.run);
        assert_eq!(log.iter().filter(|line| *line == "order").count(), 100);
        assert!(log.iter().any(|line| line.starts_with("going back")));
    }
}

#[test]
fn a_claim_whose_answer_is_lost_leaves_a_run_to_restart() {
    let Some(db) = TestDb::postgres() else { return };
    let project = billing(&db, "");
    let engine = project.engine().database(forgetful_proxy(&db, |commit| commit == 1));
    assert!(engine.run("BILL", &RunOptions::default()).is_err());
    restart(&project.engine());
    assert_billed_once(&db);
}
