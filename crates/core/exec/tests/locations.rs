//! Which files a program may name.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use backshift_exec::Locations;
use tempfile::TempDir;

/// The folders `project`, `bank` (a location) and `bank2` (not one).
fn site() -> (TempDir, PathBuf, Locations) {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    ["project/sql", "bank", "bank2"].iter().for_each(|folder| fs::create_dir_all(top.join(folder)).unwrap());
    ["project/sql/pay.sql", "project/pay.db"].iter().for_each(|file| fs::write(top.join(file), "").unwrap());
    let mut locations =
        Locations::new(Some(top.join("project")), vec!["sql/pay.sql".into()], Some(top.join("project/pay.db")));
    locations.add("Bank".into(), Ok("../bank".into()));
    locations.add("AWAY".into(), Err("the environment variable `AWAY` is not set".into()));
    (scratch, top, locations)
}

#[track_caller]
fn assert_refused(outcome: Result<PathBuf, String>, clue: &str) {
    assert!(outcome.as_ref().is_err_and(|message| message.contains(clue)), "{outcome:?}");
}

#[test]
fn paths_start_at_the_project_or_at_a_location() {
    let (_scratch, top, locations) = site();
    symlink("../bank", top.join("project/to_bank")).unwrap();
    for (written, meant) in [
        ("out/new.txt", "project/out/new.txt"),
        (r"out\..\new.txt", "project/new.txt"),
        ("./at12:30.txt", "project/at12:30.txt"),
        ("BANK:pay.txt", "bank/pay.txt"),
        (r"bank:\2027\pay.txt", "bank/2027/pay.txt"),
        ("to_bank/pay.txt", "bank/pay.txt"),
        (top.join("bank/pay.yaml").to_str().unwrap(), "bank/pay.yaml"),
    ] {
        assert_eq!(locations.resolve_for_writing(written), Ok(top.join(meant)), "{written}");
    }
    assert_eq!(locations.roots(), [top.join("project"), top.join("bank")]);
}

#[test]
fn nothing_leads_outside() {
    let (_scratch, top, locations) = site();
    symlink(top.join("bank2"), top.join("project/folder")).unwrap();
    symlink("../bank2/missing.txt", top.join("project/dangling")).unwrap();
    symlink("../bank2", top.join("bank/link")).unwrap();
    symlink("circle", top.join("project/circle")).unwrap();
    for written in ["../x", r"..\bank2\x", "folder/x", "folder/../x", "dangling", "missing/../folder/x"] {
        assert_refused(locations.resolve(written), "outside the project");
    }
    assert_refused(locations.resolve(top.join("bank2/x").to_str().unwrap()), "outside the project");
    for written in ["BANK:../project/x", "BANK:link/x", "BANK:../bank2/x"] {
        assert_refused(locations.resolve(written), "out of the location");
    }
    assert_refused(locations.resolve("circle"), "circle");
    assert_refused(locations.resolve("BANC:x"), "`Bank`");
    assert_refused(locations.resolve("away:x"), "`AWAY` is not set");
    assert_refused(locations.resolve(" "), "empty");
}

#[test]
fn definitions_are_only_read_and_the_database_is_left_alone() {
    let (_scratch, top, locations) = site();
    symlink("sql/pay.sql", top.join("project/soft")).unwrap();
    fs::hard_link(top.join("project/sql/pay.sql"), top.join("bank/hard")).unwrap();
    for written in ["sql/pay.sql", "SQL/Pay.sql", "soft", "BANK:hard", "backshift.yaml", "out/new.YML"] {
        assert!(locations.resolve(written).is_ok(), "{written}");
        assert_refused(locations.resolve_for_writing(written), "definitions");
    }
    for written in ["pay.db", "pay.db-wal", "pay.db-shm", "pay.db-journal", "pay.db-locks/turn"] {
        assert_refused(locations.resolve(written), "database");
        assert_refused(locations.resolve_for_writing(written), "database");
    }
    assert!(locations.resolve_for_writing("pay.db.txt").is_ok());
}

#[test]
fn without_a_project_folder_only_absolute_locations_work() {
    let (_scratch, top, _) = site();
    let mut locations = Locations::default();
    locations.add("BANK".into(), Ok(top.join("bank").display().to_string()));
    locations.add("NEAR".into(), Ok("out".into()));
    assert_eq!(locations.resolve_for_writing("BANK:x"), Ok(top.join("bank/x")));
    assert_refused(locations.resolve("x"), "no project folder");
    assert_refused(locations.resolve("NEAR:x"), "--project");
    assert_eq!(locations.roots(), [top.join("bank")]);
}
