//! Listing, answering and passing on notifications, from the library.

use std::sync::Arc;

use backshift_db::{Db, Row};
use backshift_exec::Kind;
use backshift_workflows::Verdict;
use backshift_workflows::people::{Act, Denial, Notify, Office, Waiting};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Abilities, Actor, Notification, Person, Response, VacationRule, with_office};
use crate::feature::Site;
use crate::project::Project;
use crate::{Connection, Error, Result};

/// Each call is whole or nothing, and joins the connection's transaction if it has one.
///
/// It takes the caller's word for who the user is.
pub struct Notifications<'c>(&'c mut Connection);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NotificationPage {
    pub notifications: Vec<Notification>,
    /// Where the next page starts.
    pub next: Option<String>,
}

/// An item's id, and the node's path in it.
type WaitingNode = (i64, String);

impl Connection {
    /// People's notifications. What is done with them joins this connection's transaction.
    pub fn notifications(&mut self) -> Notifications<'_> {
        Notifications(self)
    }
}

pub(super) fn denied(denial: impl Into<Denial>) -> Error {
    match denial.into() {
        Denial::Wrong(found) => Error::Invalid(found),
        Denial::Failed(error) if error.kind == Kind::Abort => Error::from_refusal(error),
        Denial::Failed(error) => error.into(),
    }
}

/// For a notification whose item is locked. The site is of the item's version, and the people are the newest's.
pub(super) fn act_on_item(
    newest: &Arc<Project>,
    db: &mut Db,
    id: i64,
    act: (Actor, Act),
    (site, notify, state): (Site, &Notify, &mut Row),
) -> Result<(Notification, Verdict)> {
    let (handlers, options) = (&site.handlers(), site.engine.exec_options(db, newest));
    let waiting = Some(Waiting { notify, state, handlers, options });
    with_office(newest, |office| office.act(db, id, act, waiting)).map_err(denied)
}

impl Notifications<'_> {
    /// The open ones that wait for the actor, or for anyone if that is an operator. The most urgent are first, and
    /// then the oldest.
    pub fn list(&mut self, actor: Actor, of_workflow: Option<&str>, limit: usize) -> Result<Vec<Notification>> {
        Ok(self.page(actor, of_workflow, None, limit)?.notifications)
    }

    /// The same from where the page before has ended.
    #[doc(hidden)]
    pub fn page(
        &mut self,
        actor: Actor,
        of_workflow: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<NotificationPage> {
        let read = |text: &str| text.split_once('.').and_then(|(one, other)| one.parse().ok().zip(other.parse().ok()));
        let after = after.map_or(Some((0, 0)), read).ok_or_else(Error::wrong_page)?;
        let mut notifications = self.call(true, |project, office, db| {
            of_workflow.map(|name| project.workflow(name)).transpose()?;
            office.list(db, actor, of_workflow, after, limit.saturating_add(1)).map_err(denied)
        })?;
        let has_more = notifications.len() > limit;
        notifications.truncate(limit);
        let next = notifications.last().filter(|_| has_more).map(|last| format!("{}.{}", last.priority, last.id));
        Ok(NotificationPage { notifications, next })
    }

    /// The user's name as the directory spells it, if it has that user.
    #[doc(hidden)]
    pub fn user(&mut self, name: &str) -> Result<Option<String>> {
        self.call(true, |_, office, db| office.user(db, name).map_err(denied))
    }

    /// Users and roles to choose from. Of a large directory it gives only some.
    #[doc(hidden)]
    pub fn people(&mut self) -> Result<Vec<Person>> {
        self.call(true, |_, office, db| office.directory.sample(db).map_err(denied))
    }

    /// What the user can do with it now.
    #[doc(hidden)]
    pub fn abilities(&mut self, id: i64, user: &str) -> Result<Abilities> {
        self.call(true, |_, office, db| office.abilities(db, id, user).map_err(denied))
    }

    /// Also one that is closed.
    pub fn show(&mut self, id: i64, actor: Actor) -> Result<Notification> {
        self.call(true, |_, office, db| office.show(db, id, actor).map_err(denied))
    }

    /// Gives the answer, and lets the item go on. The answer stands even if a later node fails.
    pub fn respond(&mut self, id: i64, user: &str, response: &Response) -> Result<Notification> {
        self.act(id, Actor::User(user), Act::Respond(response))
    }

    /// For one that is only for information.
    pub fn close(&mut self, id: i64, user: &str) -> Result<Notification> {
        if self.show(id, Actor::User(user)).map(|shown| shown.is_open() && shown.expects_answer())? {
            let help = "answer it with `backshift notification respond`".to_owned();
            return Err(Error::refused(format!("notification {id} waits for an answer"), help));
        }
        self.respond(id, user, &Response::default())
    }

    /// Lets another user or role answer with the owner's authority.
    pub fn forward(&mut self, id: i64, actor: Actor, to: &str, comment: Option<&str>) -> Result<Notification> {
        self.act(id, actor, Act::Forward(to, comment))
    }

    /// Makes another user or role its recipient and its owner.
    pub fn transfer(&mut self, id: i64, actor: Actor, to: &str, comment: Option<&str>) -> Result<Notification> {
        self.act(id, actor, Act::Transfer(to, comment))
    }

    /// Asks another user or role for more information. The notification stays with its recipient.
    pub fn ask(&mut self, id: i64, user: &str, whom: &str, question: &str) -> Result<Notification> {
        self.act(id, Actor::User(user), Act::Ask(whom, question))
    }

    /// Gives the information that [`Notifications::ask`] has asked for.
    pub fn answer(&mut self, id: i64, user: &str, text: &str) -> Result<Notification> {
        self.act(id, Actor::User(user), Act::Answer(text))
    }

    /// It applies to what reaches its owner from now on. Gives it with its id.
    pub fn add_rule(&mut self, rule: VacationRule) -> Result<VacationRule> {
        self.call(false, |project, office, db| {
            let messages = rule.workflow.as_ref().map(|name| project.workflow(name)).transpose()?;
            office.add_rule(db, rule, messages.map(|workflow| &workflow.messages)).map_err(denied)
        })
    }

    /// The vacation rules that have not ended, of one user or role or of all.
    pub fn rules(&mut self, owner: Option<&str>) -> Result<Vec<VacationRule>> {
        self.call(true, |_, office, db| office.rules(db, owner).map_err(denied))
    }

    /// Removes one of the vacation rules of this user or role.
    pub fn remove_rule(&mut self, id: i64, owner: &str) -> Result<()> {
        self.call(false, |_, office, db| office.remove_rule(db, id, owner).map_err(denied))
    }

    /// The project's, for reading the times of a rule.
    #[doc(hidden)]
    pub fn time_zone(&self) -> TimeZone {
        self.0.db.settings().timezone.clone()
    }

    /// When a rule starts, from its first day or a time.
    #[doc(hidden)]
    pub fn read_start(&self, text: &str) -> Result<Timestamp> {
        self.read_bound("from", text, Ok)
    }

    /// When a rule ends, from its last day or a time.
    #[doc(hidden)]
    pub fn read_end(&self, text: &str) -> Result<Timestamp> {
        self.read_bound("until", text, Date::tomorrow)
    }

    /// A bare date stands for the start of the day that `day` makes of it.
    fn read_bound(
        &self,
        argument: &'static str,
        text: &str,
        day: fn(Date) -> Result<Date, jiff::Error>,
    ) -> Result<Timestamp> {
        let local = if text.contains(':') { text.parse() } else { text.parse().and_then(day).map(DateTime::from) };
        text.parse().or_else(|_| self.time_zone().to_timestamp(local?)).map_err(|_| {
            let help = "write `2030-01-31` or `2030-01-31 18:00`".to_owned();
            Error::wrong(argument, format!("`{text}` is no date and no time"), help)
        })
    }

    fn call<T>(
        &mut self,
        only_reads: bool,
        work: impl FnOnce(&Arc<Project>, Office, &mut Db) -> Result<T>,
    ) -> Result<T> {
        self.0.as_caller(only_reads, |targets, caller| {
            with_office(&targets.project, |office| work(&targets.project, office, caller.db))
        })
    }

    fn awaited_by(&mut self, id: i64) -> Result<(Arc<Project>, Option<WaitingNode>)> {
        self.call(true, |project, office, db| Ok((project.clone(), office.awaited_by(db, id).map_err(denied)?)))
    }

    fn act(&mut self, id: i64, actor: Actor, act: Act) -> Result<Notification> {
        let (newest, Some((item, place))) = self.awaited_by(id)? else {
            return self.call(false, |_, office, db| Ok(office.act(db, id, (actor, act), None).map_err(denied)?.0));
        };
        let (mut after, mut was_waiting) = (None, false);
        let outcome = self.0.with_waiting(item, &place, |db, site, notify, state| -> Result<Verdict> {
            was_waiting = true;
            let (shown, verdict) = act_on_item(&newest, db, id, (actor, act), (site, notify, state))?;
            after = Some(shown);
            Ok(verdict)
        });
        if !was_waiting && matches!(outcome, Err(Error::Refused(_))) {
            // Another answer or the timeout has just won, and the notification can say which.
            self.awaited_by(id)?;
        }
        outcome?;
        after.ok_or_else(|| Error::refused(format!("nothing waits for notification {id}"), None))
    }
}
