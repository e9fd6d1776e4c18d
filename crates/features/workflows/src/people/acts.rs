//! What people do with notifications.

use backshift_db::Db;
use backshift_definitions::{Cause, Diagnostic, Diagnostics, Name};
use backshift_exec::handlers::Handlers;
use backshift_exec::{Error, Options, Result};
use backshift_value::Value;

use super::book::Book;
use super::letters::Occasion;
use super::notification::{Action, HistoryEntry, Question, Stored};
use super::store::{self, Lock};
use super::vacation::{follow_rules, successor};
use super::{Notification, NotificationStatus, Notify, Office, Response, about, confined, fit, refusal, timers};
use crate::Verdict;

const MAX_TEXT_CHARACTERS: usize = 10_000;
/// Beyond this it can only be answered.
const MAX_HISTORY: usize = 200;

/// Who acts on a notification.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Actor<'a> {
    /// The directory's user of this name.
    User(&'a str),
    /// Can see any notification and pass it on, as when its recipient has left, but cannot answer it.
    Operator,
}

#[derive(Clone, Copy)]
pub enum Act<'a> {
    Respond(&'a Response),
    /// What the recipient's vacation rule has prepared.
    RespondByRule,
    /// With the new recipient and a comment.
    Forward(&'a str, Option<&'a str>),
    Transfer(&'a str, Option<&'a str>),
    /// Whom, and what.
    Ask(&'a str, &'a str),
    Answer(&'a str),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// Or close, if it is for information.
    pub respond: bool,
    /// Forward or transfer.
    pub pass_on: bool,
    pub ask: bool,
    /// Its open question.
    pub answer: bool,
}

/// The locked item whose node waits for the notification.
pub struct Waiting<'w, 'p> {
    pub notify: &'w Notify,
    pub state: &'w mut [Value],
    /// Those of the item's version.
    pub handlers: &'w dyn Handlers<'p>,
    pub options: Options,
}

/// Why an act was not done. The caller must undo what it wrote.
#[derive(Debug)]
pub enum Denial {
    /// No state of the database would allow it.
    Wrong(Diagnostics),
    /// Of the kind `Abort` for a refusal.
    Failed(Error),
}

impl From<Diagnostics> for Denial {
    fn from(found: Diagnostics) -> Self {
        Self::Wrong(found)
    }
}

impl From<Error> for Denial {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<backshift_db::Error> for Denial {
    fn from(error: backshift_db::Error) -> Self {
        Self::Failed(error.into())
    }
}

pub(super) fn check_text(argument: &'static str, text: Option<&str>) -> Result<(), Diagnostics> {
    let problem = match text {
        Some(text) if text.trim().is_empty() => "the text is empty".to_owned(),
        Some(text) if text.contains('\0') => "the text has a NUL character".to_owned(),
        Some(text) if text.chars().nth(MAX_TEXT_CHARACTERS).is_some() => {
            format!("the text is over the limit of {MAX_TEXT_CHARACTERS} characters")
        }
        _ => return Ok(()),
    };
    let wrong = Diagnostic::unplaced(problem).caused_by(Cause::Argument(argument));
    Err(wrong.with_help("write a few plain words".to_owned()).into())
}

fn existing(db: &mut Db, id: i64, lock: Lock) -> Result<Stored> {
    let missing =
        || refusal(format!("there is no notification {id}"), "`backshift notification list` has the open ones");
    store::find(db, id, lock)?.ok_or_else(|| missing().caused_by(Cause::Unknown("id")))
}

fn require_open(notification: &Notification) -> Result<()> {
    let last = notification.history.iter().rfind(|entry| entry.action == Action::Respond);
    let why = match (notification.status, last.and_then(|entry| entry.by.as_ref())) {
        (NotificationStatus::Open, _) => return Ok(()),
        (NotificationStatus::Closed, Some(by)) if notification.expects_answer() => format!("was answered by `{by}`"),
        (NotificationStatus::Closed, _) => "is closed".to_owned(),
        (NotificationStatus::TimedOut, _) => "has timed out".to_owned(),
        (NotificationStatus::Cancelled, _) => "was cancelled".to_owned(),
    };
    let id = notification.id;
    Err(refusal(format!("notification {id} {why}"), format!("`backshift notification show {id}` has its history")))
}

impl Act<'_> {
    fn entry(self, at: jiff::Timestamp, actor: Actor) -> Result<HistoryEntry, Diagnostics> {
        let (action, to, text) = match self {
            Self::Respond(response) => (Action::Respond, None, response.comment.as_deref()),
            Self::RespondByRule => (Action::Respond, None, None),
            Self::Forward(to, comment) => (Action::Forward, Some(to), comment),
            Self::Transfer(to, comment) => (Action::Transfer, Some(to), comment),
            Self::Ask(to, text) => (Action::Question, Some(to), Some(text)),
            Self::Answer(text) => (Action::Answer, None, Some(text)),
        };
        check_text(if matches!(self, Self::Ask(..) | Self::Answer(_)) { "text" } else { "comment" }, text)?;
        let by = if let Actor::User(user) = actor { Some(user) } else { None };
        let [by, to, text] = [by, to, text].map(|text| text.map(str::to_owned));
        Ok(HistoryEntry { by, to, text, ..HistoryEntry::new(at, action) })
    }
}

impl Office<'_> {
    /// The open notifications that wait for the actor, most urgent first, after the one with this priority and id.
    pub fn list(
        &self,
        db: &mut Db,
        actor: Actor,
        workflow: Option<&str>,
        after: (u32, i64),
        limit: usize,
    ) -> Result<Vec<Notification>> {
        let Actor::User(user) = actor else {
            return Ok(store::open(db, None, workflow, after, limit)?.into_iter().map(|stored| stored.shown).collect());
        };
        let mut book = Book::new(self.directory);
        let (user, standing) = (book.user(db, user).map_err(about("user"))?, book.standing(db, user)?);
        let is_theirs = |stored: &Stored| {
            !stored.bars(&user) || stored.asked.as_ref().is_some_and(|asked| standing.contains(asked))
        };
        let mut wanted = limit;
        loop {
            let mut open = store::open(db, Some(&standing), workflow, after, wanted)?;
            let is_all = open.len() < wanted;
            open.retain(is_theirs);
            if is_all || open.len() >= limit {
                return Ok(open.into_iter().take(limit).map(|stored| stored.shown).collect());
            }
            wanted = wanted.saturating_mul(2);
        }
    }

    /// What [`Office::act`] would let the user do with it now.
    pub fn abilities(&self, db: &mut Db, id: i64, user: &str) -> Result<Abilities> {
        let (stored, mut book) = (existing(db, id, Lock::None)?, Book::new(self.directory));
        let user = book.user(db, user)?;
        let mut may = |act| -> Result<bool> {
            Ok(stored.shown.is_open() && confined(permit(db, &mut book, &stored, Actor::User(&user), act))?.is_ok())
        };
        let response = Response::default();
        Ok(Abilities {
            respond: may(Act::Respond(&response))?,
            pass_on: may(Act::Forward("", None))?,
            ask: may(Act::Ask("", ""))?,
            answer: may(Act::Answer(""))?,
        })
    }

    /// A user sees one that has ever been addressed to that user, or to one of the user's roles.
    pub fn show(&self, db: &mut Db, id: i64, actor: Actor) -> Result<Notification> {
        let stored = existing(db, id, Lock::None)?;
        if let Actor::User(user) = actor {
            let mut book = Book::new(self.directory);
            let (user, standing) = (&*book.user(db, user)?, book.standing(db, user)?);
            let is_concerned =
                |entry: &HistoryEntry| [&entry.by, &entry.to].iter().any(|name| name.as_deref() == Some(user));
            let mut parties = [&stored.recipient, &stored.owner].into_iter().chain(&stored.asked);
            if !parties.any(|party| standing.contains(party)) && !stored.shown.history.iter().any(is_concerned) {
                let error = refusal(format!("notification {id} is not for `{user}`"), "ask its recipient");
                return Err(error.caused_by(Cause::Permission));
            }
        }
        Ok(stored.shown)
    }

    /// The item and the node that must be locked before an act, if any waits for this open notification.
    pub fn awaited_by(&self, db: &mut Db, id: i64) -> Result<Option<(i64, String)>> {
        let Stored { shown, item, .. } = existing(db, id, Lock::None)?;
        require_open(&shown)?;
        Ok(shown.expects_answer().then_some((item, shown.node)))
    }

    /// `waiting` is that of [`Office::awaited_by`].
    pub fn act(
        &self,
        db: &mut Db,
        id: i64,
        (actor, act): (Actor, Act),
        mut waiting: Option<Waiting>,
    ) -> Result<(Notification, Verdict), Denial> {
        let (mut book, mut entry) = (Book::new(self.directory), act.entry(db.now(), actor)?);
        let mut stored = existing(db, id, Lock::Wait)?;
        require_open(&stored.shown)?;
        entry.by = entry.by.map(|user| book.user(db, &user)).transpose()?;
        permit(db, &mut book, &stored, entry.by.as_deref().map_or(Actor::Operator, Actor::User), act)?;
        let occasion = match act {
            Act::Respond(response) => return self.respond(db, stored, response, entry, waiting),
            Act::RespondByRule => {
                let gone = || refusal("no vacation rule answers it any more", "answer it yourself");
                let response = stored.response.take().ok_or_else(gone)?;
                let (by, text) = (Some(stored.shown.recipient.clone()), response.comment.clone());
                return self.respond(db, stored, &response, HistoryEntry { by, text, ..entry }, waiting);
            }
            Act::Forward(to, _) | Act::Transfer(to, _) => {
                let to = successor(db, &mut book, &stored, to)?;
                if to == stored.recipient && (entry.action == Action::Forward || to == stored.owner) {
                    let error = refusal(format!("`{}` has it already", to.name()), "name someone else");
                    return Err(error.caused_by(Cause::Argument("to")).into());
                }
                entry.to = Some(to.name().into());
                stored.pass(to, entry.clone());
                follow_rules(db, &mut book, &mut stored)?;
                timers::start_response(db, &stored)?;
                Occasion::Arrival
            }
            Act::Ask(to, text) => {
                let asked = book.party(db, to).map_err(about("to"))?;
                let (by, to) = (entry.by.clone().unwrap_or_default(), asked.name().to_owned());
                (stored.asked, entry.to) = (Some(asked), Some(to.clone()));
                stored.shown.question = Some(Question { by, to, text: text.into() });
                stored.note(entry.clone());
                Occasion::Question
            }
            Act::Answer(_) => {
                (stored.asked, stored.shown.question) = (None, None);
                stored.note(entry.clone());
                Occasion::Answer
            }
        };
        waiting.iter_mut().try_for_each(|waiting| waiting.validate(db, id, &entry, None).map(drop))?;
        self.mail(db, &mut book, std::slice::from_mut(&mut stored), occasion)?;
        store::save(db, [&stored])?;
        Ok((stored.shown, Verdict::Keep))
    }

    fn respond(
        &self,
        db: &mut Db,
        mut stored: Stored,
        response: &Response,
        mut entry: HistoryEntry,
        waiting: Option<Waiting>,
    ) -> Result<(Notification, Verdict), Denial> {
        let Some(mut waiting) = waiting else {
            if response.result.is_some() || !response.params.is_empty() {
                let argument = if response.result.is_some() { "result" } else { "params" };
                let wrong = Diagnostic::unplaced(format!("notification {} takes no answer", stored.shown.id));
                return Err(Denial::Wrong(
                    wrong
                        .with_help("`backshift notification close` closes it".to_owned())
                        .caused_by(Cause::Argument(argument))
                        .into(),
                ));
            }
            timers::stop(db, [&stored])?;
            stored.close(NotificationStatus::Closed, entry);
            store::save(db, [&stored])?;
            return Ok((stored.shown, Verdict::Keep));
        };
        let result = take_reply(&mut waiting, &stored, response, &mut entry)?;
        stored.shown.result = result.as_ref().map(Name::to_string);
        let result = waiting.validate(db, stored.shown.id, &entry, result)?;
        timers::stop(db, [&stored])?;
        stored.close(NotificationStatus::Closed, entry);
        store::save(db, [&stored])?;
        let (item, place) = (stored.item, stored.shown.node.as_str());
        let decided = match &waiting.notify.vote {
            Some(vote) => vote.after_vote(&store::ballots(db, item, place)?).map(Some),
            None => Some(result),
        };
        if decided.is_some() {
            self.withdraw(db, &[(item, Some(place))], false)?;
        }
        Ok((stored.shown, decided.map_or(Verdict::Keep, Verdict::Complete)))
    }
}

/// Puts the answer into the item's state and into the history's entry.
fn take_reply(
    waiting: &mut Waiting,
    stored: &Stored,
    response: &Response,
    entry: &mut HistoryEntry,
) -> Result<Option<Name>, Denial> {
    let message = &waiting.notify.message;
    let reply = message.read_reply(response.result.as_deref(), &response.params)?;
    for (place, field, value) in reply.values {
        entry.values.insert(field.name.to_string(), if field.sensitive { "***".into() } else { value.to_string() });
        waiting.state[place] = if value.is_null() { field.empty() } else { value };
    }
    let names = [
        (&message.answered_by, entry.by.as_deref()),
        (&message.answered_for, Some(stored.owner.name())),
        (&message.answered_with, reply.result.as_deref()),
    ];
    for ((place, field), name) in names.into_iter().filter_map(|(holder, name)| Some((holder.as_ref()?, name))) {
        waiting.state[*place] = fit(field, name)?;
    }
    Ok(reply.result)
}

fn permit(db: &mut Db, book: &mut Book, stored: &Stored, actor: Actor, act: Act) -> Result<()> {
    let Notification { id, can_reassign, can_ask, is_vote, history, .. } = &stored.shown;
    let refuse = |why: &str, hint: &str| Err(refusal(format!("notification {id} {why}"), hint));
    let forbid = |why: &str, hint: &str| refuse(why, hint).map_err(|error| error.caused_by(Cause::Permission));
    let is_passing = matches!(act, Act::Forward(..) | Act::Transfer(..));
    let user = match (actor, act) {
        (_, Act::RespondByRule) => return Ok(()),
        (Actor::User(user), _) => user,
        (Actor::Operator, _) if is_passing && !is_vote => return Ok(()),
        (Actor::Operator, _) if is_passing => return refuse("is a vote, which cannot be passed on", "let it time out"),
        (Actor::Operator, _) => return refuse("is not for an operator", "transfer it to someone who can answer"),
    };
    let standing = book.standing(db, user)?;
    let is_recipient = standing.contains(&stored.recipient);
    match act {
        Act::Answer(_) if stored.asked.as_ref().is_some_and(|asked| standing.contains(asked)) => Ok(()),
        Act::Answer(_) => forbid(&format!("has no open question for `{user}`"), "to decide on it, use `respond`"),
        _ if !is_recipient => forbid(&format!("is not for `{user}`"), "only its recipient can do this"),
        _ if stored.bars(user) => refuse(&format!("comes from `{user}`"), "leave it to another member of the role"),
        Act::Respond(_) => Ok(()),
        _ if history.len() >= MAX_HISTORY => refuse(&format!("has {MAX_HISTORY} steps in its history"), "answer it"),
        _ if is_passing && *is_vote => refuse("is a vote, which cannot be passed on", "cast it yourself"),
        _ if is_passing && !can_reassign => refuse("cannot be passed on", "answer it, or ask an operator to move it"),
        Act::Ask(..) if !can_ask => refuse("allows no questions", "answer it with what it says"),
        _ => Ok(()),
    }
}
