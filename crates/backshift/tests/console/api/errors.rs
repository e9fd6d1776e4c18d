//! Wrong requests, and who may make which.

use backshift_engine::access::Role;
use serde_json::json;

use super::{Calls, each_site};

#[test]
fn an_error_names_its_field() {
    let long = "k".repeat(501);
    let cases = [
        ("runs", json!({}), 422, "name"),
        ("runs", json!({"name": 7}), 422, "name"),
        ("runs", json!({"name": "NONE"}), 422, "name"),
        ("runs", json!({"name": "PAY", "prams": {}}), 422, "prams"),
        ("runs", json!({"name": "PAY"}), 422, "params.DAYS"),
        ("runs", json!({"name": "PAY", "params": {"days": "soon"}}), 422, "params.days"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": [1]}}), 422, "params.DAYS"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1, "WEEKS": 1}}), 422, "params.WEEKS"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1, "PIN": "a\0"}}), 422, "params.PIN"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "as_of": "2030-02-30"}), 422, "as_of"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "at": "soon"}), 422, "at"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "at": "1900-01-01 00:00"}), 422, "at"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "parallel": 0}), 422, "parallel"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "run_control": long}), 422, "run_control"),
        ("runs?hold=true", json!({"name": "PAY"}), 422, "hold"),
        ("runs/7/cancel", json!({}), 404, "run"),
        ("runs/x/cancel", json!({}), 422, "run"),
        ("schedules/NONE/run", json!({}), 404, "schedule"),
        ("queues/NONE/messages", json!({"payload": 1}), 404, "queue"),
        ("queues/ORDERS/messages", json!({}), 422, "payload"),
        ("queues/ORDERS/messages", json!({"payload": "{"}), 422, "payload"),
        ("queues/ORDERS/messages", json!({"payload": 1, "delay": "5"}), 422, "delay"),
        ("queues/ORDERS/messages", json!({"payload": 1, "dedup_key": long}), 422, "dedup_key"),
        ("queues/ORDERS/batch", json!({"messages": [{"payload": 1}, {}]}), 422, "messages[1].payload"),
        ("queues/ORDERS/discard", json!({}), 422, "filter"),
        ("queues/ORDERS/discard", json!({"filter": []}), 422, "filter"),
        ("queues/ORDERS/discard", json!({"filter": {"payload": "1"}}), 422, "filter.payload"),
        ("events/none/raise", json!({"key": "1"}), 404, "event"),
        ("agents/NONE/trigger", json!({}), 404, "agent"),
        ("agents/PURGE/trigger", json!({"set": "NONE"}), 422, "set"),
        ("agents/PURGE/trigger", json!({"params": {"BELOW": ""}}), 422, "params.BELOW"),
        ("agents/PURGE/tasks", json!({"data_key": "1"}), 422, "agent"),
        ("agents/PURGE/trigger", json!({"message": "<Message FlowName='NONE'/>"}), 422, "message"),
        ("agents/PURGE/trigger", json!({"message": "<"}), 422, "message"),
        ("records/NONE/get", json!({"values": {}}), 404, "record"),
        ("records/backshift_accounts/list", json!({}), 404, "record"),
        ("records/CLAIM/create", json!({"values": {"ID": 1}}), 422, "values.AMOUNT"),
        ("records/CLAIM/create", json!({"values": {"ID": 1, "AMOUNT": 0}}), 422, "values.AMOUNT"),
        ("records/CLAIM/create", json!({"values": {"ID": 1, "AMOUNT": 1.001}}), 422, "values.AMOUNT"),
        ("records/CLAIM/create", json!({"values": {"ID": 1, "AMOUNT": 1, "SUM": 1}}), 422, "values.SUM"),
        ("records/CLAIM/create", json!({"values": {"ID": 1, "AMOUNT": 1, "kind": "OLD"}}), 422, "values.kind"),
        ("records/CLAIM/get", json!({"values": {}}), 422, "values.ID"),
        ("records/CLAIM/list", json!({"filter": {"field": "SUM", "value": 1}}), 422, "filter"),
        ("records/CLAIM/list", json!({"order_by": ["SUM"]}), 422, "order_by"),
        ("records/CLAIM/list", json!({"filter": {"field": "SUM"}, "order_by": ["ID"]}), 422, "filter"),
        ("records/CLAIM/list", json!({"filter": {"field": "ID", "value": 1}, "order_by": ["IBAN"]}), 422, "order_by"),
        ("records/CLAIM/list?after=x", json!({}), 422, "after"),
        ("workflows/NONE/items", json!({"key": "1"}), 404, "workflow"),
        ("workflows/EXPENSE/items", json!({"key": "1", "attributes": {"AMOUNT": "x"}}), 422, "attributes.AMOUNT"),
        ("workflows/EXPENSE/items", json!({"key": "1", "process": "NONE"}), 422, "process"),
        ("workflows/EXPENSE/items/1/orders", json!({"action": "abort"}), 404, "key"),
        ("workflows/EXPENSE/items/1/orders", json!({"action": "rewind"}), 422, "node"),
        ("workflows/EXPENSE/items/1/orders", json!({"action": "resume", "node": "ASK"}), 422, "node"),
        (
            "workflows/EXPENSE/orders",
            json!({"order": {"action": "abort"}, "filter": {"at_node": "NONE"}}),
            422,
            "filter.at_node",
        ),
        ("notifications/9/transfer", json!({"to": "lead", "as_operator": true}), 404, "id"),
        ("replication/NONE/enable", json!({}), 404, "job"),
        ("replication/MARK_COPY/send", json!({"key": {}}), 422, "key.ID"),
        ("replication/MARK_COPY/retry", json!({"receiver": "NONE"}), 422, "receiver"),
        ("workflows/NONE/items/1/orders", json!({"action": "abort"}), 404, "workflow"),
        ("records/MARK/change", json!({"values": {"ID": 1}}), 404, "values"),
        ("runs", json!({"name": "PAY", "params": {"DAYS": 1}, "parallel": 2}), 422, "parallel"),
        ("runs", json!({"name": "MARK_FILE", "params": {"FILE_FORMAT": "x"}}), 422, "params.FILE_FORMAT"),
        ("extracts/NONE/publish", json!({"number": 1}), 404, "extract"),
        ("extracts/MARK_FILE/publish", json!({"number": 1}), 422, "number"),
        ("extracts/NONE/number", json!({"next_number": 5}), 404, "extract"),
    ];
    let queries = [
        ("runs?limit=0", "limit"),
        ("runs?after=x", "after"),
        ("runs?status=fine", "status"),
        ("runs?unfinished=1", "unfinished"),
        ("runs?name=A&name=B", "name"),
        ("runs?nme=A", "nme"),
        ("runs?name=%00", "name"),
        ("notifications?user=nobody", "user"),
        ("notifications?all=true&workflow=NONE", "workflow"),
        ("queues/ORDERS/messages?after=x", "after"),
        ("workflows/EXPENSE/items?where=AMOUNT", "where"),
        ("workflows/EXPENSE/items?where=CARD=1", "where"),
    ];
    each_site(|db, _, operator| {
        let posts = cases.iter().map(|(path, body, status, field)| {
            (path, operator.json("POST", &format!("/api/{path}"), body), *status, field)
        });
        let gets = queries.iter().map(|(path, field)| (path, operator.get(&format!("/api/{path}")), 422, field));
        let wrong = posts
            .chain(gets)
            .filter(|(_, reply, status, field)| reply.status != *status || reply.json()["error"]["field"] != **field);
        let wrong = Vec::from_iter(wrong.map(|(path, reply, _, field)| format!("{path}, {field}: {}", reply.body)));
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        for body in ["{", "[]", "name=PAY"] {
            operator.send("POST", "/api/runs", &[], body).expect(400);
        }
        operator.send("POST", "/api/runs", &[], "\u{feff}{\"name\": 1}\r\n").expect(422);
        assert_eq!(db.count("SELECT count(*) FROM backshift_runs"), 0);
    });
}

#[test]
fn a_viewer_changes_nothing_and_an_inbox_account_sees_nothing() {
    each_site(|_, site, _| {
        let (viewer, inbox) = (site.token(Role::Viewer), site.token(Role::Inbox));
        let bodies = [
            ("runs", json!({"name": "PAY"})),
            ("queues/ORDERS/messages", json!({"payload": 1})),
            ("queues/ORDERS/batch", json!({"messages": []})),
            ("queues/ORDERS/receive", json!({})),
            ("events/marked/raise", json!({"key": "1"})),
            ("agents/MARKER/tasks", json!({"data_key": "1"})),
            ("records/CLAIM/list", json!({})),
        ];
        for (path, body) in bodies {
            viewer.refused(path, body.clone(), 403);
            site.stranger().refused(path, body, 401);
        }
        for path in ["status", "queues/ORDERS/messages", "queues/outbox/messages", "notifications?all=true"] {
            viewer.look(path);
            inbox.get(&format!("/api/{path}")).expect(403);
        }
        inbox.get("/api/queues/ORDER/messages").expect(403);
    });
}
