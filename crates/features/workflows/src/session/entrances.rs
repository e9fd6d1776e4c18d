//! Starting items, and bringing them inputs and answers.

use std::collections::{HashMap, HashSet};

use backshift_db::{Db, Row};
use backshift_definitions::{Cause, Name};
use backshift_exec::{Error, Kind as ErrorKind, Result};
use backshift_value::Value;

use super::batch::{Batch, Open, is_held};
use super::{Host, Session};
use crate::graph::{Kind, Workflow};
use crate::machine::{self, Signal, State, Status, Token, refusal};
use crate::people::Notify;
use crate::store::{self, Stored, texts};

const LARGEST_BATCH: usize = 1000;

#[derive(Debug, Clone, Default)]
pub struct Start {
    pub key: String,
    /// By default, `MAIN`.
    pub process: Option<Name>,
    /// Text is read by the attribute's type.
    pub values: Vec<(Name, Value)>,
}

/// What an answer means for the node that waits for it.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Keep,
    Complete(Option<Name>),
}

/// An item that another one starts.
pub(super) struct Birth {
    pub start: Start,
    pub parent: Option<i64>,
    pub is_awaited: bool,
    pub repairs: Option<(i64, Token)>,
}

/// What is brought to the item of a key, which is made if need be.
pub(super) trait Input {
    fn key(&self) -> &str;
    fn apply(&self, open: &mut Open) -> Result<()>;

    /// For an item whose own node is running. Missing if that makes it a duplicate.
    fn for_later(&self, _workflow: &Workflow) -> Option<Signal> {
        None
    }
}

impl Input for Start {
    fn key(&self) -> &str {
        &self.key
    }

    fn apply(&self, open: &mut Open) -> Result<()> {
        open.item.start(self.process.as_deref(), &texts(&self.values))
    }
}

impl Input for Birth {
    fn key(&self) -> &str {
        &self.start.key
    }

    fn apply(&self, open: &mut Open) -> Result<()> {
        (open.parent, open.item.ledger.is_awaited, open.item.ledger.repairs) =
            (self.parent, self.is_awaited, self.repairs);
        self.start.apply(open)
    }
}

fn check_key(key: &str) -> Result<()> {
    machine::check_key("the key of a workflow item", key).map_err(|wrong| wrong.caused_by(Cause::Argument("key")))
}

impl Workflow {
    /// What is wrong with it, whatever items there are.
    pub fn check_start(&self, start: &Start) -> Result<()> {
        check_key(&start.key)?;
        self.opening(start.process.as_deref(), &texts(&start.values)).map(drop)
    }
}

impl Session {
    /// Takes each new item as far as it goes. Nothing is written for one that is refused; a node that fails is no
    /// refusal.
    pub fn start(&mut self, db: &mut Db, workflow: &str, starts: Vec<Start>) -> Result<Vec<Result<()>>> {
        Ok(self.bring(db, workflow, &starts, true)?.into_iter().map(|outcome| outcome.map(drop)).collect())
    }

    /// Leaves their first nodes to the background engine, and gives their ids.
    pub(super) fn give_birth(&mut self, db: &mut Db, workflow: &str, births: &[Birth]) -> Result<Vec<Result<i64>>> {
        self.bring(db, workflow, births, false)
    }

    pub(super) fn bring(
        &mut self,
        db: &mut Db,
        name: &str,
        mut inputs: &[impl Input],
        runs: bool,
    ) -> Result<Vec<Result<i64>>> {
        let (version, mut outcomes) = (self.version(db)?, Vec::with_capacity(inputs.len()));
        while !inputs.is_empty() {
            let (workflow, mut batch) = match self.newest(db, name).and_then(|workflow| Ok((workflow, Batch::new()?))) {
                Ok(both) => both,
                Err(error) => {
                    return Ok(outcomes.into_iter().chain(inputs.iter().map(|_| Err(error.clone()))).collect());
                }
            };
            // An input must find its item as the one before has left it.
            let mut keys = HashSet::new();
            let wave;
            (wave, inputs) =
                inputs.split_at(inputs.iter().take(LARGEST_BATCH).take_while(|input| keys.insert(input.key())).count());
            let keys: Vec<_> = wave.iter().map(Input::key).filter(|key| check_key(key).is_ok()).collect();
            let claimed = store::claim(db, name, version, &keys)?;
            let mut claimed: HashMap<_, _> = claimed.into_iter().map(|stored| (stored.key.clone(), stored)).collect();
            for input in wave {
                let removed = || Error::new(ErrorKind::Conflict, "an item with this key was being removed");
                outcomes.push(match check_key(input.key()) {
                    Ok(()) => {
                        self.admit(db, &mut batch, &workflow, claimed.remove(input.key()).ok_or_else(removed)?, input)?
                    }
                    Err(error) => Err(error),
                });
            }
            if runs { self.drive(db, batch) } else { self.save(db, batch) }?;
        }
        Ok(outcomes)
    }

    fn admit(
        &mut self,
        db: &mut Db,
        batch: &mut Batch,
        workflow: &Workflow,
        stored: Stored,
        input: &impl Input,
    ) -> Result<Result<i64>> {
        let id = stored.id;
        if is_busy(&stored) {
            let signal = input.for_later(workflow).ok_or_else(|| workflow.duplicate(&stored.key));
            return Ok(signal.map(|signal| batch.messages.push((id, signal))).map(|()| id));
        }
        let mut open = self.open(db, stored)?;
        let outcome = input.apply(&mut open);
        match outcome {
            Ok(()) => batch.add(open),
            // The row was added only for this input.
            Err(_) if open.stored.state.is_empty() => store::delete(db, id)?,
            Err(_) => {}
        }
        Ok(outcome.map(|()| id))
    }

    /// Completes a `block` node, and takes the item on.
    pub fn complete(
        &mut self,
        db: &mut Db,
        workflow: &str,
        key: &str,
        node: &str,
        result: Option<&str>,
        values: Vec<(Name, Value)>,
    ) -> Result<()> {
        let (mut batch, found, values) = (Batch::new()?, find(db, workflow, key)?, texts(&values));
        let id = found.id;
        if is_busy(&found) {
            batch.messages.push((id, Signal::Complete { node: node.into(), result: result.map(Into::into), values }));
        } else {
            let stored = store::lock(db, [id])?.pop().ok_or_else(|| missing(workflow, key))?;
            let mut open = self.open(db, stored)?;
            open.item.complete(node, result, &values)?;
            batch.add(open);
        }
        self.drive(db, batch)
    }

    /// Locks the item and gives `answer` its version and the state of its `notify` node, whose attributes it may change. False if
    /// the node does not wait.
    pub fn with_waiting<E: From<Error>>(
        &mut self,
        db: &mut Db,
        item: i64,
        path: &str,
        answer: impl FnOnce(&mut Db, &dyn Host, &Notify, &mut Row) -> Result<Verdict, E>,
    ) -> Result<bool, E> {
        let Some(stored) = store::lock(db, [item])?.pop().filter(|_| !is_held(item)) else { return Ok(false) };
        let mut batch = Batch::new()?;
        batch.add(self.open(db, stored)?);
        let item = &mut batch.open[0].item;
        let (workflow, place) = (item.workflow.clone(), item.place(path));
        let Some(place) = place.filter(|place| item.state(*place) == Some(&State::Waiting)) else { return Ok(false) };
        let Kind::Notify(notify) = &workflow.node(place).kind else { return Ok(false) };
        let mut row = item.row(place)?;
        let host = self.edition(db, item.version)?.borrow_owner().clone();
        let verdict = answer(db, &*host, notify, &mut row)?;
        item.absorb(row);
        if let Verdict::Complete(result) = verdict {
            item.finish(place, result.as_deref().map(str::to_owned));
        }
        self.drive(db, batch)?;
        Ok(true)
    }
}

/// One that has ended refuses every input, so that need not wait.
fn is_busy(stored: &Stored) -> bool {
    stored.status != Status::Complete && is_held(stored.id)
}

fn missing(workflow: &str, key: &str) -> Error {
    refusal(format!("`{workflow}` has no item with the key `{key}`"))
        .with_hint("`backshift workflow list` shows the items")
        .caused_by(Cause::Unknown("key"))
}

pub fn id_of(db: &mut Db, workflow: &str, key: &str) -> Result<i64> {
    find(db, workflow, key).map(|stored| stored.id)
}

pub(super) fn find(db: &mut Db, workflow: &str, key: &str) -> Result<Stored> {
    check_key(key)?;
    store::find(db, workflow, key)?.ok_or_else(|| missing(workflow, key))
}
