//! Running recipients' handlers on one connection.

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Instant;

use backshift_db::{Db, Row};
use backshift_definitions::Name;
use backshift_exec::handlers::{Caller, HandlerSpec, Handling, Named, Outcome};
use backshift_exec::{Error, Kind, Options, Result};
use backshift_work::items::{Disposition, Item};

use crate::recipient::{Recipient, copy};
use crate::{Messaging, queue};

/// One version of a project, in a process that can run its handlers.
pub trait Host: Send + Sync {
    fn messaging(&self) -> &Messaging;
    /// False where it needs a native handler that this process has not registered.
    fn can_run(&self, spec: &HandlerSpec) -> bool;
    fn prepare(&self, db: &mut Db, spec: &HandlerSpec, options: Options) -> Result<Box<dyn Handling + '_>>;
    /// Answers for each event. Nothing has been written for one that fails.
    fn hand_over(&self, caller: Caller, workflow: &str, events: Vec<Handover>) -> Result<Vec<Result<()>>>;
}

/// An event on its way to a workflow's item.
pub struct Handover {
    pub event: Name,
    pub key: String,
    pub data: Arc<str>,
    /// What the subscription has read from the data.
    pub values: Named,
}

/// What a recipient made of one item.
#[derive(Debug, Clone)]
pub(crate) enum Answer {
    Done,
    /// Its condition did not hold.
    Skipped,
    Failed(Error),
    Malformed(Error),
}

impl From<Answer> for Disposition {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Done | Answer::Skipped => Self::Done,
            Answer::Failed(error) => Self::Failed(error),
            Answer::Malformed(error) => Self::Rejected(error),
        }
    }
}

/// Each is linked when it is first needed.
pub(crate) struct Handlings<'h> {
    pub host: &'h dyn Host,
    pub options: Options,
    /// By the recipient's channel, and by the depth of events at which it runs.
    linked: HashMap<(&'h str, u32), Box<dyn Handling + 'h>>,
    runnable: HashMap<&'h str, bool>,
    /// What the host keeps for workflows, by the depth of events.
    kept: HashMap<u32, Option<Box<dyn Any>>>,
}

impl<'h> Handlings<'h> {
    pub fn new(host: &'h dyn Host, options: Options) -> Self {
        Self { host, options, linked: HashMap::new(), runnable: HashMap::new(), kept: HashMap::new() }
    }

    pub fn can_run(&mut self, recipient: &'h Recipient) -> bool {
        *self.runnable.entry(&recipient.channel.name).or_insert_with(|| self.host.can_run(&recipient.spec))
    }

    /// Past the deadline it answers only for the first items, at least one. If it `halts`, which needs a recipient
    /// that has only a handler, it answers for no item after one that is not done.
    pub fn run(
        &mut self,
        db: &mut Db,
        recipient: &'h Recipient,
        items: &[Item],
        (deadline, halts): (Option<Instant>, bool),
    ) -> Result<Vec<Answer>> {
        let has_failed = |answer: &Answer| halts && matches!(answer, Answer::Failed(_) | Answer::Malformed(_));
        let mut answers = Vec::with_capacity(items.len());
        for alike in items.chunk_by(|one, other| one.depth == other.depth) {
            let before = answers.len();
            self.run_alike(db, recipient, alike, (deadline, halts), &mut answers)?;
            if let Some(failed) = answers[before..].iter().position(has_failed) {
                answers.truncate(before + failed + 1);
                break;
            }
            if answers.len() < before + alike.len() || is_past(deadline) {
                break;
            }
        }
        if let Some(queue) = &recipient.passes_to {
            pass_on(db, queue, items, &mut answers)?;
        }
        Ok(answers)
    }

    /// The items have one depth.
    fn run_alike(
        &mut self,
        db: &mut Db,
        recipient: &'h Recipient,
        items: &[Item],
        (deadline, halts): (Option<Instant>, bool),
        answers: &mut Vec<Answer>,
    ) -> Result<()> {
        let nesting = items.first().map_or(0, |item| item.depth);
        let handling = match self.linked.entry((&recipient.channel.name, nesting)) {
            Entry::Occupied(linked) => linked.into_mut(),
            Entry::Vacant(place) => {
                match self.host.prepare(db, &recipient.spec, Options { nesting, ..self.options.clone() }) {
                    Ok(handling) => place.insert(handling),
                    Err(error) if error.kind != Kind::Fatal => return Err(error),
                    Err(error) => {
                        answers.extend(items.iter().map(|_| Answer::Failed(error.clone())));
                        return Ok(());
                    }
                }
            }
        };
        let wanted = recipient.wanted(|field| handling.may_read(field));
        let (mut states, mut defects) = (Vec::with_capacity(items.len()), Vec::with_capacity(items.len()));
        for item in items {
            defects.push(recipient.state(item, &wanted).map(|state| states.push(state)).err());
            if halts && defects.len() > states.len() {
                break;
            }
        }
        let mut outcomes = match halts {
            _ if states.is_empty() => Vec::new(),
            true => handling.run_to_failure(db, &states, deadline)?,
            false => handling.run(db, &states, deadline)?,
        };
        if let Some(workflow) = &recipient.workflow {
            let sound = items.iter().zip(&defects).filter(|(_, defect)| defect.is_none()).map(|(item, _)| item);
            let events = sound.zip(states).map(|(item, state)| handover(recipient, item, state));
            self.hand_over(db, workflow, nesting, outcomes.iter_mut().zip(events))?;
        }
        let mut outcomes = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Done => Answer::Done,
            Outcome::Skipped => Answer::Skipped,
            Outcome::Failed(error) => Answer::Failed(error),
        });
        answers
            .extend(defects.into_iter().map_while(|defect| defect.map(Answer::Malformed).or_else(|| outcomes.next())));
        Ok(())
    }

    /// Gives the workflow the events that are done. Those that it refuses have failed.
    fn hand_over<'o>(
        &mut self,
        db: &mut Db,
        workflow: &str,
        nesting: u32,
        events: impl Iterator<Item = (&'o mut Outcome, Handover)>,
    ) -> Result<()> {
        let (done, events): (Vec<_>, Vec<_>) = events.filter(|(outcome, _)| matches!(outcome, Outcome::Done)).unzip();
        if events.is_empty() {
            return Ok(());
        }
        let (options, kept) = (&Options { nesting, ..self.options.clone() }, self.kept.entry(nesting).or_default());
        db.savepoint()?;
        let answers = match self.host.hand_over(Caller { db, options, kept }, workflow, events) {
            Ok(answers) => db.release().map(|()| answers)?,
            Err(error) if matches!(error.kind, Kind::Action | Kind::Abort | Kind::Fatal) => {
                *kept = None;
                db.undo().map(|()| vec![Err(error); done.len()])?
            }
            Err(error) => return Err(error),
        };
        for (outcome, error) in
            done.into_iter().zip(answers).filter_map(|(outcome, answer)| Some((outcome, answer.err()?)))
        {
            *outcome = Outcome::Failed(error);
        }
        Ok(())
    }
}

fn handover(recipient: &Recipient, item: &Item, state: Row) -> Handover {
    Handover {
        event: item.event.as_deref().unwrap_or_default().into(),
        key: item.key.as_deref().unwrap_or_default().into(),
        data: item.payload.clone(),
        values: recipient.read_fields().iter().map(|field| field.name.clone()).zip(state).collect(),
    }
}

pub(crate) fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|end| Instant::now() >= end)
}

/// Sends the items that are done to the queue. If that is stopped, they have failed.
fn pass_on(db: &mut Db, queue: &str, items: &[Item], answers: &mut [Answer]) -> Result<()> {
    let (done, copies): (Vec<_>, Vec<_>) = (answers.iter_mut().zip(items))
        .filter(|(answer, _)| matches!(answer, Answer::Done))
        .map(|(answer, item)| (answer, copy(item)))
        .unzip();
    if copies.is_empty() {
        return Ok(());
    }
    db.savepoint()?;
    match queue::pass_on(db, queue, &copies) {
        Ok(()) => Ok(db.release()?),
        Err(error) if error.kind == Kind::Action => {
            done.into_iter().for_each(|answer| *answer = Answer::Failed(error.clone()));
            Ok(db.undo()?)
        }
        Err(error) => Err(error),
    }
}
