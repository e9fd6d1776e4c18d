//! Requests that are sent again.

use backshift_engine::access::Role;
use backshift_testbed::each_database;
use serde_json::json;

use super::{Calls, PROJECT, each_site};
use crate::common::Project;
use crate::site::{Client, Reply, Site};

const SEND: &str = "queues/ORDERS/messages";

fn keyed(client: &Client, key: &str, path: &str, body: &str) -> Reply {
    client.send("POST", &format!("/api/{path}"), &[("idempotency-key", key)], body)
}

#[test]
fn senders_that_race_on_two_servers_do_the_work_once() {
    each_database(|db| {
        let project = Project::deployed(db, PROJECT);
        let sites = [Site::start(&project), Site::start(&project)];
        let clients = sites.each_ref().map(|site| site.token(Role::Operator));
        let replies = std::thread::scope(|scope| {
            let send = |client| scope.spawn(move || keyed(client, "k", SEND, r#"{"payload": 1}"#).expect(200));
            let threads = Vec::from_iter(clients.iter().cycle().take(8).map(send));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
        });
        assert!(replies.iter().all(|reply| reply.body == replies[0].body));
        assert_eq!(replies.iter().filter(|reply| reply.header("idempotent-replayed").is_empty()).count(), 1);
        assert_eq!(db.count("SELECT count(*) FROM backshift_items"), 1);
    });
}

#[test]
fn a_key_belongs_to_one_request_of_one_account() {
    each_site(|db, site, operator| {
        keyed(operator, "k", SEND, r#"{"payload": "{"}"#).expect(422);
        keyed(operator, "k", SEND, r#"{"payload": 1}"#).expect(200);
        let refusals = [
            keyed(operator, "k", SEND, r#"{"payload": 2}"#),
            keyed(operator, "k", "queues/MARKS/messages", r#"{"payload": 1}"#),
            keyed(operator, &"k".repeat(201), SEND, r#"{"payload": 1}"#),
            keyed(operator, "other", "queues/ORDERS/stop", ""),
        ];
        for reply in refusals {
            assert_eq!(reply.expect(422).json()["error"]["field"], "Idempotency-Key");
        }
        let administrator = site.token(Role::Administrator);
        keyed(&administrator, "k", SEND, r#"{"payload": 2}"#).expect(200);
        for _ in 0..2 {
            let received = keyed(&administrator, "take", "queues/ORDERS/receive", "").expect(200).json();
            assert_eq!(received["message"]["payload"], "1");
        }
        assert_eq!(db.column("SELECT payload FROM backshift_items"), ["2"]);
    });
}

#[test]
fn work_whose_key_cannot_be_kept_is_undone() {
    each_site(|db, _, operator| {
        db.execute(match db.is_postgres() {
            true => "ALTER TABLE backshift_requests ADD CHECK (answer IS NULL)",
            false => "CREATE TRIGGER refuse BEFORE UPDATE ON backshift_requests BEGIN SELECT RAISE(ABORT, 'no'); END",
        });
        let requests = [
            (SEND, json!({"payload": 1})),
            ("runs", json!({"name": "PAY", "params": {"DAYS": 1}})),
            // Not 1, which the run inserts.
            ("records/MARK/create", json!({"values": {"ID": 2}})),
            ("workflows/EXPENSE/items", json!({"key": "1"})),
        ];
        for (path, body) in &requests {
            assert_ne!(keyed(operator, "k", path, &body.to_string()).status, 200, "{path}");
        }
        for table in ["backshift_items", "backshift_runs", "MARK", "backshift_workflow_items", "backshift_requests"] {
            assert_eq!(db.count(&format!("SELECT count(*) FROM {table}")), 0, "{table}");
        }
        for (path, body) in requests {
            operator.call(path, body);
        }
    });
}

#[test]
fn a_server_forgets_keys_after_seven_days() {
    each_database(|db| {
        let project = Project::deployed(db, PROJECT);
        let aged = |days: i64| (jiff::Timestamp::now().as_second() - days * 86_400) * 1_000_000;
        db.execute(&format!(
            "INSERT INTO backshift_requests VALUES ('old', '', '', {}), ('new', '', '', {})",
            aged(8),
            aged(6)
        ));
        project.cli(&["serve", "--until-idle"], 0);
        assert_eq!(db.column("SELECT id FROM backshift_requests"), ["new"]);
    });
}
