//! Managing accounts and tokens, in the console and on the command line.

use std::fs::File;

use backshift_engine::access::{Profile, Role};
use backshift_engine::{Cause, Error};
use backshift_testbed::each_database;

use super::{DEFINITIONS, is_in, secret, sign_in, start};
use crate::common::{Project, assert_mentions, finish, wait_until};
use crate::site::PASSWORD;

#[test]
fn an_administrator_adds_invites_changes_and_removes_an_account() {
    each_database(|db| {
        let (_project, site) = start(db, &[]);
        let administrator = site.user(Role::Administrator);
        let fields = [("name", "A/b <i>?"), ("role", "inbox"), ("groups", "payroll, <u>bank")];
        let added = administrator.post("/accounts", &fields);
        let path = added.header("location").to_owned();
        assert_mentions(&administrator.follow(added).expect(200).body, &["a/b &lt;i&gt;?", "&lt;u&gt;bank"]);
        assert_mentions(&administrator.post("/accounts", &fields).expect(422).body, &["already an account", "payroll"]);

        let link = secret(&administrator.post(&format!("{path}/link"), &[]).expect(200));
        let chosen = [("password", PASSWORD), ("again", PASSWORD)];
        let person = site.signed_in_by(&site.stranger().post(link.strip_prefix(&site.url).unwrap(), &chosen));
        person.get("/audit").expect(403);
        administrator.post(&path, &[("role", "administrator")]).expect(303);
        person.get("/audit").expect(200);

        let token = site.token_of("a/b <i>?", Role::Inbox, &[]);
        administrator.post(&path, &[("role", "inbox"), ("disabled", "true")]).expect(303);
        assert_eq!((is_in(&person), is_in(&token), sign_in(&site, "a/b <i>?", PASSWORD).status), (false, false, 422));
        administrator.post(&path, &[("role", "inbox")]).expect(303);
        assert_eq!((is_in(&person), is_in(&token)), (false, true));

        let remove = format!("{path}/remove");
        administrator.post(&remove, &[]).expect(422);
        administrator.post(&remove, &[("_reason", "has left")]).expect(303);
        administrator.get(&path).expect(404);
        assert!(!is_in(&token));
    });
}

#[test]
fn the_last_administrator_stays() {
    each_database(|db| {
        let (project, site) = start(db, &[]);
        let demoted = site.user(Role::Administrator).post("/accounts/administrator", &[("role", "viewer")]);
        assert_mentions(&demoted.expect(422).body, &["last administrator"]);
        for command in
            [&["account", "remove", "administrator"][..], &["account", "change", "administrator", "--disable"]]
        {
            assert_mentions(&project.cli(command, 1).stderr, &["last administrator"]);
        }
        site.account("second", Role::Administrator, &[]);
        let engine = &site.engine;
        let removed = std::thread::scope(|scope| {
            let both = ["administrator", "second"]
                .map(|name| scope.spawn(move || engine.access().remove_account(name).is_ok()));
            both.map(|thread| thread.join().unwrap())
        });
        assert_ne!(removed[0], removed[1]);
    });
}

#[test]
fn a_token_is_shown_once_and_works_until_it_is_revoked() {
    each_database(|db| {
        let (_project, site) = start(db, &[]);
        let (owner, other) = (site.user(Role::Viewer), site.user(Role::Developer));
        let (path, fields) = ("/accounts/viewer/tokens", [("label", "monitor"), ("expires", "30")]);
        let text = secret(&owner.post(path, &fields).expect(200));
        let token = site.bearing(&text);
        assert!(is_in(&token) && !owner.get("/account").body.contains(&text));
        assert!(!format!("{:?}", db.rows("SELECT * FROM backshift_credentials")).contains(&text));
        let stored = || site.engine.access().tokens(None).unwrap().remove(0);
        wait_until(|| stored().used_at.is_some());

        assert_mentions(&token.post(path, &fields).expect(403).body, &["token cannot manage"]);
        other.post(path, &fields).expect(403);
        let (id, reason) = (stored().id, [("_reason", "replaced")]);
        other.post(&format!("/accounts/developer/tokens/{id}/revoke"), &reason).expect(409);
        assert!(is_in(&token));
        owner.post(&format!("{path}/{id}/revoke"), &reason).expect(303);
        token.get("/account").expect(401);
    });
}

#[test]
fn the_command_line_manages_accounts_and_tokens() {
    each_database(|db| {
        let (project, site) = start(db, &[]);
        project.write("password.txt", format!("\u{feff}{PASSWORD}\r\n"));
        let mut add = project.command(&["account", "add", "Clerk", "--role", "viewer", "--password-stdin"]);
        finish(add.stdin(File::open(project.path().join("password.txt")).unwrap()), 0);
        let session = site.signed_in_by(&sign_in(&site, "clerk", PASSWORD));
        let made = project.json(&["token", "add", "clerk", "reports", "--expires", "90d"], 0);
        let token = site.bearing(made["token"].as_str().unwrap());
        project.cli(&["account", "sign-out", "clerk"], 0);
        assert_eq!((is_in(&session), is_in(&token)), (false, true));
        assert_eq!(project.json(&["token", "list"], 0)[0]["label"], "reports");
        project.cli(&["token", "revoke", &made["id"].to_string()], 0);
        assert!(!is_in(&token));
        assert_mentions(&project.cli(&["token", "add", "nobody", "x"], 1).stderr, &["no account `nobody`"]);
        assert_mentions(&project.cli(&["account", "add", "..", "--role", "inbox"], 2).stderr, &["a letter or a digit"]);
        let entries = project.json(&["audit", "--target", "/accounts/clerk"], 0);
        let actions = Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap()));
        assert_eq!(actions, ["token.revoke", "account.sign-out", "token.add", "account.add"]);
    });
}

#[test]
fn any_name_is_refused_or_stored_and_found_again() {
    each_database(|db| {
        let project = Project::deployed(db, DEFINITIONS);
        let (engine, mut random) = (project.engine(), fastrand::Rng::with_seed(9));
        let (access, letters) = (engine.access(), Vec::from_iter("aZ9 '\"%_\\/.@é\u{212a}😀\n\0".chars()));
        let mut added = 0;
        for _ in 0..40 {
            let name: String = (0..random.usize(..6)).map(|_| letters[random.usize(..letters.len())]).collect();
            match access.add_account(&name, &Profile::of(Role::Inbox), None) {
                Ok(account) => {
                    assert_eq!(access.account(&name.to_ascii_uppercase()).unwrap().id, account.id, "{name:?}");
                    added += 1;
                }
                Err(Error::Invalid(found)) => {
                    assert!(found.iter().all(|found| found.cause == Some(Cause::Argument("name"))), "{name:?}: {found}")
                }
                Err(other) => panic!("{name:?}: {other}"),
            }
        }
        assert!(added > 5 && access.accounts("", 100).unwrap().len() == added);
    });
}
