//! The inbox and vacation rules.

use backshift::workflows::NewItem;
use backshift::workflows::notifications::{Actor, Notification};
use backshift_engine::access::Role;
use backshift_testbed::{TestDb, each_database};

use crate::browser::{Browser, ENTER};
use crate::common::{Project, assert_mentions, wait_until};
use crate::site::{Client, Site};

const DEFINITIONS: &str = r#"
directory: STAFF
users: {clerk: clerk@example.com, lead: lead@example.com, deputy: deputy@example.com}
roles:
  BOARD: [lead, clerk]
---
workflow: EXPENSE
attributes: {WHO: {type: text, default: lead}, WHAT: text, NOTE: char(40), PIN: {type: text, sensitive: true}}
lookups:
  DECISION: [APPROVE, REJECT]
messages:
  REQUEST:
    from: clerk
    subject: Pay for %Bind(WHAT)
    body: The receipt is for %Bind(WHAT).
    result: DECISION
    respond: [NOTE, PIN]
  PAID: {subject: 'Paid: %Bind(WHAT)'}
processes:
  MAIN:
    ASK:
      notify: REQUEST
      to: '%Bind(WHO)'
      validate:
        peoplecode: If RESULT.Value = "REJECT" And None(NOTE.Value) Then Error "say why in the note"; End-If;
      next: {APPROVE: TELL, REJECT: REFUSED}
    TELL: {notify: PAID, to: clerk, next: PAID}
    PAID: {end: PAID}
    REFUSED: {end: REFUSED}
"#;

struct Office {
    site: Site,
    _project: Project,
}

impl Office {
    fn open(db: &TestDb) -> Self {
        let project = Project::deployed(db, DEFINITIONS);
        Self { site: Site::start(&project), _project: project }
    }

    fn user(&self, name: &str) -> Client {
        self.site.named(name, Role::Inbox, &[])
    }

    fn claim(&self, what: &str, who: &str) {
        let item = NewItem::new(what).attribute("WHAT", what).attribute("WHO", who);
        self.site.engine.connect().unwrap().start_workflow("EXPENSE", [item]).unwrap();
    }

    fn notification(&self, id: i64) -> Notification {
        self.site.engine.connect().unwrap().notifications().show(id, Actor::Operator).unwrap()
    }
}

#[test]
fn only_its_recipient_answers_and_only_by_a_form() {
    each_database(|db| {
        let office = Office::open(db);
        office.claim("<i>a taxi", "BOARD");
        let [clerk, lead, deputy, unknown] = ["clerk", "lead", "deputy", "BOARD"].map(|name| office.user(name));
        let (operator, approve) = (office.site.user(Role::Operator), [("result", "APPROVE")]);
        lead.sees("/inbox", &["Pay for &lt;i&gt;a taxi", "To BOARD"]);
        lead.sees("/inbox/1?result=APPROVE", &["The receipt is for &lt;i&gt;", ">Approve<"]);
        deputy.sees("/inbox", &["Nothing is waiting"]);
        unknown.sees("/inbox", &["You get no notifications"]);
        for outsider in [&deputy, &unknown] {
            for path in ["/inbox/1", "/inbox/1/forward", "/inbox/1/ask"] {
                assert!(!outsider.get(path).expect(404).body.contains("taxi"));
                outsider.post(path, &[approve[0], ("to", "deputy"), ("text", "x")]).expect(404);
            }
            outsider.get("/inbox?view=everyone").expect(403);
        }
        // The claim is the clerk's own, and an operator answers for nobody.
        for bystander in [&clerk, &operator] {
            assert!(!bystander.sees("/inbox/1", &["taxi"]).contains(">Approve<"));
            bystander.post("/inbox/1", &approve).expect(422);
        }
        lead.is_refused("/inbox/1", &[("result", "REJECT"), ("comment", "too dear")], &["why in the note", "too dear"]);
        assert!(office.notification(1).is_open());

        assert_mentions(
            &lead.confirm("/inbox/1", "Your answer", &[approve[0], ("field.PIN", "tigerlily")]),
            &["You answered"],
        );
        assert!(!lead.sees("/inbox/1", &["lead answered Approve", "Pin: ***"]).contains("tigerlily"));
        let late = lead.post("/inbox/1", &approve).expect(422).body;
        assert!(late.contains("was answered by") && !late.contains("backshift notification"), "{late}");
        clerk.confirm("/inbox/2", "Mark as read", &[]);
        operator.sees("/inbox?view=everyone", &["Nothing is waiting"]);
    });
}

#[test]
fn a_notification_is_asked_about_forwarded_and_moved_by_an_operator() {
    each_database(|db| {
        let office = Office::open(db);
        office.claim("lunch", "lead");
        let [clerk, lead, deputy] = ["clerk", "lead", "deputy"].map(|name| office.user(name));
        lead.confirm("/inbox/1/ask", "value=\"clerk\"", &[("to", "clerk"), ("text", "With whom?")]);
        clerk.sees("/inbox", &["question open"]);
        clerk.sees("/inbox/1", &["With whom?", "Send the reply"]);
        clerk.get("/inbox/1/forward").expect(403);
        clerk.post("/inbox/1/answer", &[("text", "A customer")]).expect(303);

        lead.is_refused("/inbox/1/forward", &[("to", "nobody"), ("comment", "Yours")], &["nobody", "Yours"]);
        lead.confirm("/inbox/1/forward", "<option value=\"deputy\"", &[("to", "deputy")]);
        deputy.sees("/inbox/1", &["A customer", "for lead", ">Approve<"]);
        lead.post("/inbox/1", &[("result", "APPROVE")]).expect(422);
        office.site.user(Role::Viewer).post("/inbox/1/forward", &[("to", "lead")]).expect(403);
        office.site.user(Role::Operator).confirm("/inbox/1/forward", "lunch", &[("to", "BOARD"), ("transfer", "true")]);
        assert_eq!(office.notification(1).owner, "BOARD");
    });
}

#[test]
fn people_keep_their_own_vacation_rules_and_an_operator_anyones() {
    each_database(|db| {
        let office = Office::open(db);
        let [lead, deputy, unknown] = ["lead", "deputy", "BOARD"].map(|name| office.user(name));
        let (operator, new) = (office.site.user(Role::Operator), "/inbox/vacation/new");
        let forward = [("action", "forward"), ("to", "deputy"), ("scope", "EXPENSE/REQUEST")];
        lead.is_refused(new, &[&forward[..], &[("until", "2001-01-01")]].concat(), &["never hold", "2001-01-01"]);
        lead.is_refused(new, &[("action", "transfer"), ("to", "nobody")], &["href=\"#field-to\""]);
        let rules = lead.confirm(new, "Last day", &[&forward[..], &[("until", "2099-08-31")]].concat());
        assert_mentions(&rules, &["Forward to deputy", "Expense: Request", "From now to 2099-08-31"]);
        office.claim("a train", "lead");
        assert_eq!(office.notification(1).recipient, "deputy");

        deputy.post(new, &[("owner", "lead"), ("action", "deliver")]).expect(403);
        unknown.post(new, &forward).expect(403);
        deputy.post("/inbox/vacation/1/remove", &[]).expect(404);
        deputy.sees("/inbox/vacation", &["No rules"]);
        operator
            .post(&format!("{new}?answer=EXPENSE%2FREQUEST"), &[("owner", "lead"), ("result", "APPROVE")])
            .expect(403);
        operator.confirm(new, "Who is away", &[("owner", "BOARD"), ("action", "transfer"), ("to", "deputy")]);
        unknown.post("/inbox/vacation/2/remove", &[]).expect(404);
        operator.post("/inbox/vacation/1/remove", &[]).expect(303);

        lead.confirm(
            &format!("{new}?answer=EXPENSE%2FREQUEST"),
            "automatically",
            &[("result", "REJECT"), ("field.NOTE", "away")],
        );
        office.claim("a boat", "lead");
        wait_until(|| office.notification(2).result.as_deref() == Some("REJECT"));
    });
}

#[test]
fn a_manager_follows_a_mails_link_on_a_phone_asks_and_answers_by_keyboard() {
    let db = TestDb::sqlite();
    let office = Office::open(&db);
    office.claim(&"a-very-long-word".repeat(6), "lead");
    office.site.account("lead", Role::Inbox, &[]);
    let Some(browser) = Browser::open(&office.site) else { return };
    browser.resize(360, 740);
    browser.go("/inbox/1");
    browser.sign_in("lead");
    browser.wait_for("Your answer");
    browser.assert_sound();

    browser.choose("Ask someone");
    browser.wait_for("Question");
    browser.fill("Question", "Was it needed?");
    browser.choose("Ask");
    browser.wait_for("You have asked clerk");
    browser.choose("Reject");
    browser.wait_for("why in the note");
    browser.assert_sound();

    browser.fill("Note", &format!("Not this time{ENTER}"));
    browser.choose("Reject");
    browser.wait_for("Nothing is waiting");
    browser.assert_sound();
    let answered = office.notification(1);
    assert_eq!(answered.result.as_deref(), Some("REJECT"));
    assert_eq!(answered.history.last().unwrap().values["NOTE"], "Not this time");
}
