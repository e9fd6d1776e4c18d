//! Handlers: their actions, their fields, and running them for many messages at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use backshift::{RunOptions, Status};
use backshift_testbed::{TestDb, each_database};

use crate::common::{Project, assert_mentions, series};

const RECORDS: &str = "
record: PAYMENT
keys: [ID]
fields: {ID: integer, AMOUNT: 'number(13,2)', NOTE: text}
---
queue: OUT
---
";

fn project(db: &TestDb, definitions: &str) -> Project {
    Project::deployed(db, &format!("{RECORDS}{definitions}"))
}

pub fn send(db: &TestDb, queue: &str, payloads: &[&str]) {
    let rows: Vec<_> =
        payloads.iter().map(|payload| format!("('{queue}', '{}')", payload.replace('\'', "''"))).collect();
    db.execute(&format!("INSERT INTO backshift_send (queue, payload) VALUES {}", rows.join(", ")));
}

/// Messages `{"id": 1}` and so on.
pub fn send_ids(db: &TestDb, count: u32) {
    let numbers = series(count);
    db.execute(&format!(
        r#"INSERT INTO backshift_send (queue, payload) {numbers} SELECT 'Q', '{{"id": ' || i || '}}' FROM n"#
    ));
}

/// Gives what the server printed.
fn drain(project: &Project) -> String {
    project.cli(&["serve", "--until-idle", "--workers", "1"], 0).stderr
}

/// One key of each item that is left.
pub fn left(project: &Project, queue: &str, key: &str) -> Vec<String> {
    let items = project.json(&["queue", "browse", queue], 0);
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap_or_default().to_owned()).collect()
}

fn notes(db: &TestDb) -> Vec<String> {
    db.column("SELECT coalesce(NOTE, 'null') FROM PAYMENT ORDER BY ID")
}

fn tiers(project: &Project, name: &str) -> Vec<String> {
    project.engine().explain(name, None, None).unwrap().iter().map(|step| step.tier.to_string()).collect()
}

#[test]
fn a_failing_message_is_undone_alone_on_every_tier() {
    let insert = "sql: INSERT INTO PAYMENT (ID, AMOUNT) VALUES (%Bind(ID), 1)";
    let handlers = [
        ("vectorised", format!("[{{'{}'}}, {{program: CHECK}}]", insert.replace(": ", "': '"))),
        ("prepared", format!("\n  - {insert}\n  - peoplecode: 'Global number &n; &n = 1;'\n  - program: CHECK")),
    ];
    for (tier, handler) in handlers {
        each_database(|db| {
            let definitions = format!(
                "queue: Q\npayload: json\nretries: 0\nread: {{ID: {{path: /id, type: integer}}}}\nhandler: {handler}
---
program: CHECK
type: library
sections:
  MAIN:
    - step: LOG
      log_message: handled %Bind(ID).
    - step: DIVIDE
      sql: '%Select(ID) SELECT 10 / (%Bind(ID) % 50)'"
            );
            let project = project(db, &definitions);
            assert!(!db.is_postgres() || tiers(&project, "Q").iter().all(|found| found == tier || tier == "prepared"));
            send_ids(db, 230);
            let log = drain(&project);
            assert_eq!(db.rows("SELECT count(*), min(ID % 50) FROM PAYMENT"), [["226", "1"]]);
            assert_eq!(left(&project, "Q", "payload"), [50, 100, 150, 200].map(|id| format!(r#"{{"id": {id}}}"#)));
            assert_mentions(&left(&project, "Q", "error")[0], &["zero", "main.yaml:", "ID = 50"]);
            let logged = |id: u32| log.matches(&format!("handled {id}.")).count();
            assert!((1..=230).all(|id| logged(id) == usize::from(id % 50 != 0)), "{log}");
        });
    }
}

#[test]
fn nothing_leaks_from_one_message_to_the_next() {
    each_database(|db| {
        let project = project(
            db,
            r#"queue: Q
payload: json
read: {ID: /id, NOTE: /note, FROZEN: /id}
handler:
  - sql: "%Select(NOTE) SELECT 'found' WHERE %Bind(ID) = '2'"
    no_rows: continue
  - peoplecode: |
      Global number &seen;
      &seen = &seen + 1;
      NOTE = NOTE | &seen;
  - sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(FROZEN, STATIC), %Bind(NOTE))
---
queue: R
payload: json
read: {ID: /id}
handler: {program: COUNT}
---
program: COUNT
params: {ID: integer}
state: {SEEN: {type: integer, default: 0}, NOTE: text}
sections:
  MAIN:
    - step: FIND
      sql: "%Select(NOTE) SELECT 'found' WHERE %Bind(ID) = 42"
      no_rows: continue
    - step: SAVE
      peoplecode: SEEN = SEEN + 1;
      sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(ID), coalesce(%Bind(NOTE), '') || %Bind(SEEN))
      commit: after"#,
        );
        send_ids(db, 40);
        let later: Vec<_> = (41..=80).map(|id| format!(r#"{{"id": {id}}}"#)).collect();
        send(db, "R", &later.iter().map(String::as_str).collect::<Vec<_>>());
        drain(&project);
        let expected: Vec<_> = (1..=80).map(|id| if id % 40 == 2 { "found1" } else { "1" }).collect();
        assert_eq!(notes(db), expected);
    });
}

#[test]
fn untyped_fields_keep_their_digits_and_bad_payloads_fail_alone() {
    each_database(|db| {
        let project = project(
            db,
            "queue: Q
payload: json
retries: 0
read: {ID: {path: /id, required: true}, AMOUNT: /pay/0/amount, NOTE: /a~1b}
handler:
  sql: INSERT INTO PAYMENT SELECT %Bind(ID), %Bind(AMOUNT), %Bind(NOTE) WHERE %Bind(ID) < 10",
        );
        let deep = format!(r#"{{"id": 7, "x": {}}}"#, "[".repeat(100_000));
        let payloads = [
            r#"{"id": 1, "pay": [{"amount": 1234567890.10}], "a/b": 123456789012345678901234567890.1200}"#,
            r#"{"id": 2, "pay": null, "a/b": "Zo\u00eb \"'"}"#,
            r#"{"id": 3, "a/b": {"x": [1]}, "pay": [{"amount": 5}], "pay": []}"#,
            r#"{"id": 4} trailing"#,
            r#"{"id": "5", "a/b": null}"#,
            r#"{"id": 6, "a/b": "\u0000"}"#,
            &deep,
            r#"{"id": 20}"#,
            "{}",
        ];
        send(db, "Q", &payloads);
        drain(&project);
        assert_eq!(notes(db), ["123456789012345678901234567890.1200", "Zoë \"'", r#"{"x": [1]}"#, "null"]);
        assert_eq!(db.column("SELECT ID FROM PAYMENT WHERE AMOUNT = 1234567890.1"), ["1"]);
        assert_eq!(db.count("SELECT count(AMOUNT) FROM PAYMENT"), 1);
        let errors = left(&project, "Q", "error");
        assert_eq!(errors.len(), 4);
        errors
            .iter()
            .zip(["not JSON", "NUL", "not JSON", "required"])
            .for_each(|(error, clue)| assert_mentions(error, &[clue]));
    });
}

#[test]
fn conditions_choose_among_messages_in_xml_and_json() {
    each_database(|db| {
        let project = project(
            db,
            "event: paid
---
subscription: LARGE
event: paid
phase: 100
read: {AMOUNT: /pay/amount}
when: AMOUNT > 100
handler:
  sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(EVENT_KEY), 'large')
---
subscription: SMALL
event: paid
phase: 100
read: {AMOUNT: {path: /pay/amount, type: 'number(9,2)'}}
when: {sql: 'SELECT 1 WHERE %Bind(AMOUNT) < 20'}
handler:
  sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(EVENT_KEY), 'small')",
        );
        db.execute(&format!(
            r#"INSERT INTO backshift_raise (event, event_key, payload) {} SELECT 'paid', CAST(i AS text), CASE i % 2
                WHEN 0 THEN '<pay><amount>' || i || '</amount></pay>' ELSE '{{"pay": {{"amount": ' || i || '}}}}' END FROM n"#,
            series(130)
        ));
        drain(&project);
        let found = db.rows("SELECT NOTE, count(*), min(ID), max(ID) FROM PAYMENT GROUP BY NOTE ORDER BY NOTE");
        assert_eq!(found, [["large", "30", "101", "130"], ["small", "19", "1", "19"]]);
    });
}

#[test]
fn named_handlers_take_parameters_and_a_transform_replaces_the_payload() {
    each_database(|db| {
        let project = project(
            db,
            r#"queue: Q
payload: xml
read: {N: {path: '/p:in/@n', namespaces: {p: 'urn:p'}}}
handler:
  - program: RENAME
  - use: SAVE
    with: {ID: '%Bind(N)', NOTE: '%Bind(PAYLOAD)'}
  - use: SAVE
    with: {ID: 9}
---
handler: SAVE
params: {ID: integer, NOTE: {type: text, default: usual}}
actions:
  - sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(ID), %Bind(NOTE) || ' ' || %RunControl)
  - peoplecode: Exit(1);
  - sql: DELETE FROM PAYMENT
---
program: RENAME
type: transform
sections:
  MAIN:
    - step: RENAME
      xslt: |
        <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
          <xsl:output omit-xml-declaration="yes"/><xsl:template match="/"><out/></xsl:template>
        </xsl:stylesheet>"#,
        );
        send(db, "Q", &[r#"<in xmlns="urn:p" n="4"/>"#]);
        drain(&project);
        assert_eq!(notes(db).iter().map(|note| note.replace('\n', "")).collect::<Vec<_>>(), ["<out/> Q", "usual Q"]);
    });
}

#[test]
fn a_loop_that_sends_is_vectorised_and_its_values_stay_data() {
    let sends = [
        r#"handler: {send: {queue: OUT, payload: '{"id": %Bind(ID), "a": "<%Bind(NOTE)>", "b": %Bind(NOTE)}'}}"#,
        r#"sql: INSERT INTO backshift_send (queue, payload) VALUES ('OUT', '{"id":' || %Bind(ID) || '}')"#,
    ];
    for action in sends {
        each_database(|db| {
            let definitions = format!(
                "program: P
state: {{ID: integer, NOTE: text}}
sections:
  MAIN:
    - step: EACH
      do_select: '%Select(ID, NOTE) SELECT ID, NOTE FROM PAYMENT ORDER BY ID'
      {action}"
            );
            let project = project(db, &definitions);
            db.execute(&format!(r#"INSERT INTO PAYMENT (ID, NOTE) {} SELECT i, '", "id": \' FROM n"#, series(30)));
            assert_eq!(tiers(&project, "P"), [if db.is_postgres() { "vectorised" } else { "prepared" }]);
            let report = project.run("P", &RunOptions::default());
            let timings = project.engine().show(report.run, None).unwrap().timings;
            assert!(!db.is_postgres() || timings.last().unwrap().tier == backshift::Tier::Vectorised, "{timings:?}");
            let sent = left(&project, "OUT", "payload");
            assert_eq!(sent.len(), 30);
            for (id, payload) in (1..).zip(sent) {
                let payload: serde_json::Value = serde_json::from_str(&payload).unwrap();
                assert_eq!(payload["id"], id);
                assert!(
                    action.starts_with("sql") || (payload["a"] == r#"<", "id": \>"# && payload["b"] == r#"", "id": \"#)
                );
            }
        });
    }
}

const LISTENERS: &str = "event: paid
---
subscription: NOTE
event: paid
handler:
  sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(EVENT_KEY), %Bind(PAYLOAD))
---
program: LATER
params: {ID: integer}
sections:
  MAIN:
    - step: NOTE
      sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(ID), 'run')
---
";

#[test]
fn actions_scripts_and_native_handlers_send_raise_and_submit_in_their_transaction() {
    let handlers = [
        "handler:
        - send: {queue: OUT, payload: sent}
        - raise: {event: paid, key: 1, data: '<raised/>'}
        - submit: {run: LATER, params: {ID: 2}}",
        r#"peoplecode: |
        Local string &payload;
        SendMessage("OUT", "<raised/>");
        If ReceiveMessage("OUT", &payload) And Not ReceiveMessage("OUT", &other) Then
           RaiseEvent("paid", "1", &payload);
        End-If;
        SendMessage("OUT", "sent");
        Local ProcessRequest &request = CreateProcessRequest("Application Engine", "LATER");
        &request.RunControlID = "nightly";
        &request.RunDateTime = %Datetime;
        &request.SetParameter("ID", 2);
        &request.Schedule();
        If &request.Status <> 0 Or &request.ProcessInstance <= %ProcessInstance Then Error "not queued"; End-If;"#,
        "native: ALL",
    ];
    for action in handlers {
        each_database(|db| {
            let steps = "    - step: DIVIDE\n      sql: '%Select(N) SELECT 1 / %Bind(N)'";
            let program = format!(
                "program: P\nparams: {{N: integer}}\nrestart: false\nsections:\n  MAIN:\n    - step: ALL\n      {action}\n{steps}"
            );
            let project = project(db, &format!("{LISTENERS}{program}"));
            let engine = project.engine().native("ALL", |handle| {
                assert!(handle.send("NOWHERE", "lost").is_err());
                handle.send("OUT", "<raised/>")?;
                let payload = handle.receive("OUT")?.unwrap();
                handle.raise("paid", "1", &payload)?;
                handle.send("OUT", "sent")?;
                Ok(handle.submit("LATER", &[("ID", "2")]).map(drop)?)
            });
            for (divisor, status) in [(0, Status::Failed), (1, Status::Success)] {
                let report = engine.run("P", &RunOptions::default().param("N", divisor)).unwrap();
                assert_eq!(report.status, status, "{report:?}");
            }
            drain(&project);
            assert_eq!(notes(db), ["<raised/>", "run"]);
            assert_eq!(left(&project, "OUT", "payload"), ["sent"]);
        });
    }
}

#[test]
fn a_native_handler_is_not_called_again_for_anothers_failure() {
    each_database(|db| {
        let project = project(db, "queue: Q\npayload: json\nretries: 0\nread: {ID: /id}\nhandler: {native: COUNT}");
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let engine = project.engine().native("COUNT", move |handle| {
            counted.fetch_add(1, Ordering::SeqCst);
            if handle.get("ID")?.to_string() == "40" { Err("no".into()) } else { Ok(()) }
        });
        send_ids(db, 60);
        engine.serve(&backshift::ServeOptions::until_idle()).unwrap();
        assert_eq!((calls.load(Ordering::SeqCst), left(&project, "Q", "state")), (60, vec!["failed".to_owned()]));
    });
}

#[test]
fn events_that_raise_each_other_end_with_an_error() {
    each_database(|db| {
        let project =
            project(db, "event: ping\n---\nsubscription: S\nevent: ping\nhandler: {raise: {event: ping, key: k}}");
        assert_mentions(&project.cli(&["event", "raise", "ping", "--key", "k"], 0).stderr, &["16 levels"]);
    });
}

#[test]
fn a_sensitive_field_shows_in_no_error() {
    each_database(|db| {
        let project = project(
            db,
            "queue: Q
payload: json
retries: 0
read: {PIN: {path: /pin, sensitive: true}, DAY: {path: /day, type: date, sensitive: true}}
handler:
  sql: INSERT INTO PAYMENT (ID, NOTE) VALUES (%Bind(PIN), %Bind(PAYLOAD))",
        );
        send(db, "Q", &[r#"{"pin": "marker"}"#, r#"{"pin": 1, "day": "marker"}"#]);
        let (log, errors) = (drain(&project), left(&project, "Q", "error"));
        assert_eq!(errors.len(), 2);
        assert!(!format!("{log}{errors:?}").contains("marker"), "{log}{errors:?}");
    });
}

#[test]
fn check_finds_the_mistakes_in_handlers() {
    let mistakes = [
        ("{sql: 'INSERT INTO PAYMENT (ID) VALUES (%Bind(IDD))'}", "no field `IDD`"),
        ("{sql: 'DELETE FROM NOWHERE'}", "nowhere"),
        ("{peoplecode: 'CommitWork();'}", "a handler cannot commit"),
        ("{peoplecode: 'IDD = 1;'}", "no field `IDD`"),
        ("{sql: SELECT 1, native: X}", "both `sql` and `native`"),
        ("{}", "does nothing"),
        ("{program: NONE}", "no program `NONE`"),
        ("{use: LOOP}", "uses itself"),
        ("{use: NEEDY}", "needs the parameter `WHO`"),
        ("{use: NEEDY, with: {WHO: x}}", "not an integer"),
        ("{use: NEEDY, with: {WHOM: 1}}", "no parameter `WHOM`"),
        ("{send: {queue: OUTT, payload: x}}", "no queue `OUTT`"),
        ("{send: {queue: OUT, payload: '%Env(KEY)'}}", "never stored"),
        ("{send: {queue: OUT, payload: '{id: %Bind(ID)}'}}", "not JSON"),
        ("{raise: {event: none, key: k}}", "no event `none`"),
        ("{submit: NONE}", "`NONE`"),
        ("{mail: {to: a@example.com, subject: s}}", "no mail server"),
        ("{http: {url: 'http://127.0.0.1%Bind(ID)/x'}}", "cannot choose the host"),
        ("{http: {url: '%Env(URL)%Bind(ID)'}}", "cannot choose the host"),
        ("{http: {url: 'ftp://127.0.0.1/x'}}", "not the URL"),
        ("{http: {url: 'http://127.0.0.1/', then: NEEDY}}", "needs the parameter `WHO`"),
        (
            "[{http: {url: 'http://127.0.0.1/', retries: 1}}, {http: {url: 'http://127.0.0.1/b', retries: 2}}]",
            "another value",
        ),
    ];
    each_database(|db| {
        let project = Project::new(db, &format!("{RECORDS}handler: NEEDY\nparams: {{WHO: integer}}\nsql: SELECT 1"));
        project.deploy();
        for (handler, clue) in mistakes {
            let cycle = if handler.contains("LOOP") { "\n---\nhandler: LOOP\nuse: LOOP" } else { "" };
            project.write("q.yaml", format!("queue: Q\npayload: json\nread: {{ID: /id}}\nhandler: {handler}{cycle}"));
            let found = project.engine().check().expect_err(handler).to_string().to_lowercase();
            assert_mentions(&found, &[&clue.to_lowercase(), "q.yaml:"]);
        }
    });
}
