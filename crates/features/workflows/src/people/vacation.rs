//! Vacation rules: what becomes of the notifications that reach someone who is away.

use backshift_db::Db;
use backshift_definitions::formats::Moment;
use backshift_definitions::{Cause, Diagnostic, Diagnostics, Name};
use backshift_exec::{Error, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::acts::check_text;
use super::book::Book;
use super::notification::{Action, HistoryEntry, Party, Stored};
use super::store::{among, decode};
use super::{Denial, Messages, NotificationStatus, Office, about, confined, refusal};

const MAX_HOPS: usize = 10;
pub(super) const BY_RULE: &str = "by a vacation rule";

/// What becomes of the notifications for someone who is away.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VacationRule {
    /// Given when it is added.
    pub id: i64,
    /// The user or role that is away.
    pub owner: String,
    /// What is done with them.
    pub action: RuleAction,
    /// Missing for "now".
    #[schemars(with = "Option<Moment>")]
    pub starts_at: Option<Timestamp>,
    /// The first moment at which it no longer holds. Missing for "until it is removed".
    #[schemars(with = "Option<Moment>")]
    pub ends_at: Option<Timestamp>,
    /// Missing for all.
    pub workflow: Option<String>,
    /// One of the workflow's. Missing for all.
    pub message: Option<String>,
    /// For the history of the notifications that it moves or answers.
    pub comment: Option<String>,
}

/// What a vacation rule does with a notification.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleAction {
    /// Forwards it to this user or role.
    Forward(String),
    /// Transfers it to this user or role.
    Transfer(String),
    /// The rule must name a message.
    Respond(Response),
    /// An exception to a wider rule.
    Deliver,
}

/// An answer to a notification.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Response {
    /// One of the message's results.
    pub result: Option<String>,
    /// For the message's `respond` attributes.
    pub params: Vec<(String, String)>,
    /// For the notification's history.
    pub comment: Option<String>,
}

impl Response {
    /// An answer with this result.
    pub fn new(result: impl Into<String>) -> Self {
        Self { result: Some(result.into()), ..Self::default() }
    }

    /// Gives a value for one of the message's `respond` attributes.
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }
}

impl RuleAction {
    fn argument(&self) -> &'static str {
        match self {
            Self::Forward(_) => "forward",
            Self::Transfer(_) => "transfer",
            Self::Respond(_) => "respond",
            Self::Deliver => "deliver",
        }
    }
}

impl VacationRule {
    /// For all notifications, from now on.
    pub fn new(owner: impl Into<String>, action: RuleAction) -> Self {
        let (starts_at, ends_at, workflow, message, comment) = Default::default();
        Self { id: 0, owner: owner.into(), action, starts_at, ends_at, workflow, message, comment }
    }

    fn holds(&self, now: Timestamp, workflow: &str, message: &str) -> bool {
        let covers = |own: &Option<String>, name| own.as_deref().is_none_or(|own| Name::from(own).is(name));
        self.starts_at.is_none_or(|start| start <= now)
            && self.ends_at.is_none_or(|end| now < end)
            && covers(&self.workflow, workflow)
            && covers(&self.message, message)
    }

    /// `messages` are those of the rule's workflow.
    fn check(&self, messages: Option<&Messages>, now: Timestamp) -> Result<(), Diagnostics> {
        let wrong = |argument, message: &str, help: &str| {
            Err(Diagnostic::unplaced(message).with_help(help.to_owned()).caused_by(Cause::Argument(argument)).into())
        };
        check_text("comment", self.comment.as_deref())?;
        if self.ends_at.is_some_and(|end| end <= now.max(self.starts_at.unwrap_or(now))) {
            return wrong("until", "this rule would never hold", "let it end after it starts, and in the future");
        }
        let message = match (&self.message, messages.zip(self.workflow.as_ref())) {
            (Some(name), Some((messages, workflow))) => Some(messages.get(name, workflow)?),
            (Some(_), None) => return wrong("workflow", "a message belongs to a workflow", "name the workflow too"),
            (None, _) => None,
        };
        match (&self.action, message) {
            (RuleAction::Forward(to) | RuleAction::Transfer(to), _) if *to == self.owner => {
                wrong(self.action.argument(), "this rule leads back to its owner", "name someone else")
            }
            (RuleAction::Respond(_), None) => {
                wrong("message", "a rule can answer only one message", "name it, and its workflow")
            }
            (RuleAction::Respond(response), Some(message)) => {
                check_text("respond", response.comment.as_deref())?;
                let reply = message.read_reply(response.result.as_deref(), &response.params)?;
                match reply.values.iter().any(|(_, field, _)| field.sensitive) {
                    true => wrong(
                        "params",
                        "a rule is stored and shown, so it cannot set a sensitive attribute",
                        "leave it out",
                    ),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

/// One for the message comes before one for the workflow, and that before one for all. Of equals, the newest wins.
fn choose<'r>(rules: &'r [VacationRule], now: Timestamp, workflow: &str, message: &str) -> Option<&'r VacationRule> {
    let holding = rules.iter().filter(|rule| rule.holds(now, workflow, message));
    holding.max_by_key(|rule| (rule.message.is_some(), rule.workflow.is_some(), rule.id))
}

/// Applies the recipient's rules, and in turn those of whomever they name.
pub(super) fn follow_rules(db: &mut Db, book: &mut Book, stored: &mut Stored) -> Result<()> {
    let (now, first) = (db.now(), stored.shown.recipient.clone());
    for _ in 0..=MAX_HOPS {
        let rules = book.rules(db, &stored.recipient)?;
        let Some(rule) = choose(rules, now, &stored.shown.workflow, &stored.shown.message).cloned() else {
            return Ok(());
        };
        let text = rule.comment.map_or_else(|| BY_RULE.to_owned(), |comment| format!("{BY_RULE}: {comment}"));
        let entry =
            |action| HistoryEntry { by: Some(rule.owner.clone()), ..HistoryEntry::new(now, action).saying(&text) };
        let (action, to) = match rule.action {
            RuleAction::Forward(to) if stored.shown.can_reassign => (Action::Forward, to),
            RuleAction::Transfer(to) if stored.shown.can_reassign => (Action::Transfer, to),
            RuleAction::Respond(response) => {
                match stored.shown.expects_answer() {
                    true => stored.response = Some(Response { comment: Some(text), ..response }),
                    false => stored.close(NotificationStatus::Closed, entry(Action::Respond)),
                }
                return Ok(());
            }
            RuleAction::Forward(_) | RuleAction::Transfer(_) | RuleAction::Deliver => return Ok(()),
        };
        match confined(successor(db, book, stored, &to))? {
            Ok(party) => stored.pass(party, entry(action)),
            Err(error) => {
                let why = format!("vacation rule {} was not followed: {}", rule.id, error.message);
                stored.note(HistoryEntry::new(now, Action::Problem).saying(why));
                return Ok(());
            }
        }
    }
    let message = format!("vacation rules pass the notification for `{first}` on more than {MAX_HOPS} times");
    Err(refusal(message, "look for a circle in `backshift notification vacation list`"))
}

/// Someone to whom the notification can pass.
pub(super) fn successor(db: &mut Db, book: &mut Book, stored: &Stored, name: &str) -> Result<Party> {
    if stored.comes_from(name) {
        let error = refusal(format!("it comes from `{name}`, and so cannot go to `{name}`"), "name someone else");
        return Err(error.caused_by(Cause::Argument("to")));
    }
    book.party(db, name).map_err(about("to"))
}

/// Those that have not ended, of these owners or of all.
pub(super) fn load(db: &mut Db, owners: Option<&[&str]>) -> Result<Vec<VacationRule>> {
    let (whose, owners) = owners.map(|owners| among(db, "owner", 2, owners)).unzip();
    let sql = format!(
        "SELECT id, details FROM backshift_vacation_rules WHERE (ends_at IS NULL OR ends_at > $1) AND {} ORDER BY id",
        whose.as_deref().unwrap_or("true")
    );
    let values: Vec<_> = [db.now().as_microsecond().into()].into_iter().chain(owners).collect();
    db.query(&sql, &values)?.iter().map(|row| decode(row).map(|(id, rule)| VacationRule { id, ..rule })).collect()
}

impl Office<'_> {
    /// `messages` are those of the rule's workflow. Rules that have ended are dropped.
    pub fn add_rule(
        &self,
        db: &mut Db,
        mut rule: VacationRule,
        messages: Option<&Messages>,
    ) -> Result<VacationRule, Denial> {
        let mut book = Book::new(self.directory);
        rule.owner = book.party(db, &rule.owner).map_err(about("owner"))?.name().into();
        let argument = rule.action.argument();
        if let RuleAction::Forward(to) | RuleAction::Transfer(to) = &mut rule.action {
            *to = book.party(db, to).map_err(about(argument))?.name().into();
        }
        rule.check(messages, db.now())?;
        db.execute("DELETE FROM backshift_vacation_rules WHERE ends_at <= $1", &[db.now().as_microsecond().into()])?;
        let sql = "INSERT INTO backshift_vacation_rules (owner, ends_at, details) VALUES ($1, $2, $3) RETURNING id";
        let details = serde_json::to_string(&rule).map_err(Error::fatal)?;
        let values = [rule.owner.as_str().into(), rule.ends_at.map(Timestamp::as_microsecond).into(), details.into()];
        Ok(VacationRule { id: db.value(sql, &values)?.as_int().unwrap_or_default(), ..rule })
    }

    /// Those that hold now or will, of one owner or of all.
    pub fn rules(&self, db: &mut Db, owner: Option<&str>) -> Result<Vec<VacationRule>> {
        let Some(owner) = owner else { return load(db, None) };
        let owner = self.owner(db, owner)?;
        load(db, Some(&[&owner]))
    }

    /// The user's name as the directory spells it, if it has that user.
    pub fn user(&self, db: &mut Db, name: &str) -> Result<Option<String>> {
        Ok(confined(Book::new(self.directory).user(db, name))?.ok())
    }

    /// As the directory spells it. One who has left may still have rules.
    fn owner(&self, db: &mut Db, name: &str) -> Result<String> {
        Ok(confined(Book::new(self.directory).name(db, name))?.unwrap_or_else(|_| name.into()))
    }

    pub fn remove_rule(&self, db: &mut Db, id: i64, owner: &str) -> Result<()> {
        let sql = "DELETE FROM backshift_vacation_rules WHERE id = $1 AND owner = $2";
        let owner = &*self.owner(db, owner)?;
        match db.execute(sql, &[id.into(), owner.into()])? {
            0 => Err(refusal(
                format!("`{owner}` has no vacation rule {id}"),
                "see `backshift notification vacation list`",
            )
            .caused_by(Cause::Unknown("id"))),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_rule_that_holds_wins_and_then_the_newest() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let rule = |id, workflow: Option<&str>, message: Option<&str>| VacationRule {
            id,
            workflow: workflow.map(Into::into),
            message: message.map(Into::into),
            ..VacationRule::new("away", RuleAction::Deliver)
        };
        let brief = VacationRule { starts_at: Some(at(10)), ends_at: Some(at(20)), ..rule(4, None, None) };
        let rules = [rule(1, Some("leave"), Some("ask")), rule(2, Some("LEAVE"), None), rule(3, None, None), brief];
        let chosen = |second, workflow, message| choose(&rules, at(second), workflow, message).unwrap().id;
        assert_eq!([chosen(15, "LEAVE", "ASK"), chosen(15, "LEAVE", "TELL")], [1, 2]);
        assert_eq!([9, 10, 19, 20].map(|second| chosen(second, "ORDER", "ASK")), [3, 4, 4, 3]);
    }
}
