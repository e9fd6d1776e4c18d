//! Workflows, notifications and vacation rules.

use backshift_engine::access::Role;
use serde_json::json;

use super::{Calls, each_site};

#[test]
fn items_are_started_found_and_given_orders() {
    each_site(|_, _, operator| {
        for (key, amount) in [("a/1", 1), ("b", 2), ("c", 2)] {
            let start = json!({"key": key, "attributes": {"AMOUNT": amount, "CARD": "4111"}});
            assert_eq!(operator.call("workflows/EXPENSE/items", start)["attributes"]["CARD"], "***");
        }
        operator.refused("workflows/EXPENSE/items", json!({"key": "b"}), 409);
        assert_eq!(operator.leaf("workflows/expense/items?limit=2", None, "key"), json!(["c", "b", "a/1"]));
        let (path, reason) = ("/api/workflows/EXPENSE/items/a%2F1/orders", [("x-reason", "a duplicate")]);
        assert_eq!(
            operator.send("POST", path, &reason, r#"{"action": "abort"}"#).expect(200).json()["status"],
            "complete"
        );
        assert!(operator.look("workflows/EXPENSE/items/a%2F1")["history"].to_string().contains("a duplicate"));

        let mut wide = json!({"order": {"action": "suspend"}, "filter": {"where": ["AMOUNT=2"]}, "dry_run": true});
        assert_eq!(
            operator.call("workflows/EXPENSE/orders", wide.clone()),
            json!({"matched": 2, "changed": 0, "refusals": []})
        );
        wide["dry_run"] = false.into();
        assert_eq!(operator.call("workflows/EXPENSE/orders", wide.clone())["changed"], 2);
        assert_eq!(operator.leaf("workflows/EXPENSE/items?status=suspended", None, "key"), json!(["c", "b"]));
        assert_eq!(operator.look("workflows")["items"][0]["suspended"], 2);
        wide["filter"] = json!({"where": ["CARD=4111"]});
        operator.refused("workflows/EXPENSE/orders", wide, 422);
    });
}

#[test]
fn only_its_recipient_answers_a_notification() {
    each_site(|_, site, operator| {
        let [clerk, lead, deputy] = ["clerk", "lead", "deputy"].map(|name| site.token_of(name, Role::Inbox, &[]));
        let approval = json!({"result": "APPROVE", "params": {"NOTE": "fine"}});
        for key in ["1", "2"] {
            operator.call("workflows/EXPENSE/items", json!({"key": key}));
        }
        assert_eq!(lead.leaf("notifications?limit=1", None, "id"), json!([1, 2]));
        assert_eq!(clerk.leaf("notifications?limit=1", None, "id"), json!([]));
        clerk.get("/api/notifications/1").expect(403);
        clerk.get("/api/notifications?user=lead").expect(403);
        for outsider in [&clerk, operator, &site.token(Role::Administrator)] {
            outsider.refused("notifications/1/respond", approval.clone(), 403);
        }
        clerk.refused("notifications/1/transfer", json!({"to": "clerk", "as_operator": true}), 403);

        lead.call("notifications/1/ask", json!({"to": "clerk", "text": "A receipt?"}));
        clerk.refused("notifications/1/respond", approval.clone(), 403);
        clerk.call("notifications/1/answer", json!({"text": "Yes"}));
        assert_eq!(lead.refused("notifications/1/respond", json!({"result": "MAYBE"}), 422), "result");
        assert_eq!(lead.refused("notifications/1/forward", json!({"to": "nobody"}), 422), "to");
        lead.refused("notifications/1/close", json!({}), 409);
        assert_eq!(lead.call("notifications/1/forward", json!({"to": "deputy"}))["owner"], "lead");
        deputy.call("notifications/1/respond", approval.clone());
        deputy.refused("notifications/1/respond", approval, 409);
        let item = operator.look("workflows/EXPENSE/items/1");
        assert_eq!([&item["result"], &item["attributes"]["NOTE"]], ["PAID", "fine"]);

        let passed = operator.call("notifications/2/transfer", json!({"to": "clerk", "as_operator": true}));
        assert_eq!(passed["owner"], "clerk");
    });
}

#[test]
fn a_vacation_rule_is_its_owners() {
    each_site(|_, site, operator| {
        let [clerk, lead] = ["clerk", "lead"].map(|name| site.token_of(name, Role::Inbox, &[]));
        operator.refused("vacation-rules", json!({"owner": "lead", "forward": "clerk"}), 403);
        assert_eq!(lead.refused("vacation-rules", json!({"forward": "deputy", "until": "soon"}), 422), "until");
        assert_eq!(lead.refused("vacation-rules", json!({"forward": "deputy", "comment": " "}), 422), "comment");
        let id = lead.call("vacation-rules", json!({"forward": "deputy", "until": "2999-01-01"}))["id"].take();
        let item = operator.call("workflows/EXPENSE/items", json!({"key": "1"}));
        assert_eq!(item["notifications"][0]["recipient"], "deputy");
        clerk.refused(&format!("vacation-rules/{id}/remove"), json!({}), 404);
        assert_eq!(lead.leaf("vacation-rules", None, "id"), json!([id]));
        lead.call(&format!("vacation-rules/{id}/remove"), json!({}));
        assert_eq!(lead.leaf("vacation-rules", None, "id"), json!([]));
    });
}
