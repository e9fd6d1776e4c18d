//! What reaches an item from outside: its first values, events, replies, and the completion of a blocked node.

use backshift_db::Row;
use backshift_definitions::{Cause, Field, did_you_mean};
use backshift_exec::handlers::Response;
use backshift_exec::{Error, Result};

use super::{Item, Letter, Life, State, Token, refusal};
use crate::graph::{Kind, MAIN, Node, PlaceId, RESULT, Workflow};
use crate::operand::accept;

/// More would make each of the item's steps slow.
const MAX_LETTERS: usize = 1000;
const MAX_KEY_CHARACTERS: usize = 500;

pub(crate) fn check_key(what: &str, key: &str) -> Result<()> {
    let problem = match key.chars().count() {
        0 => "is empty".into(),
        length if length > MAX_KEY_CHARACTERS => format!("has more than {MAX_KEY_CHARACTERS} characters"),
        _ if key.contains('\0') => "has a NUL character".into(),
        _ => return Ok(()),
    };
    Err(refusal(format!("{what} {problem}")))
}

impl Workflow {
    /// Whether the event starts an item: the first process begins by receiving it, or no node receives it.
    pub(crate) fn is_started_by(&self, event: &str) -> bool {
        let starts = self.process(MAIN).into_iter().flat_map(|main| &self.processes[main].nodes);
        starts.filter(|node| node.is_start).any(|node| node.receives_by_item_key(event)) || !self.receives(event)
    }

    pub(crate) fn duplicate(&self, key: &str) -> Error {
        refusal(format!("{} already has an item with the key `{key}`", self.name))
            .with_hint("a key can be used again once its item has ended and been removed by `retention`")
    }

    fn receives(&self, event: &str) -> bool {
        self.nodes().any(|node| node.receives(event))
    }

    pub(crate) fn keeps_data_of(&self, event: &str) -> bool {
        self.nodes().any(|node| matches!(node.kind, Kind::Receive { into: Some(_), .. }) && node.receives(event))
    }

    /// The attributes as they would be with the given values.
    fn with(&self, mut values: Row, given: &[(String, Option<String>)]) -> Result<Row> {
        for (name, text) in given {
            let place = self.attributes.iter().position(|attribute| attribute.name.is(name)).ok_or_else(|| {
                let hint = did_you_mean(name, self.attributes.iter().map(|attribute| &attribute.name));
                refusal(format!("{} has no attribute `{name}`", self.name))
                    .with_optional_hint(hint)
                    .caused_by(Cause::entry(name))
            })?;
            values[place] = accept(&self.attributes[place], text.as_deref().into())?;
        }
        Ok(values)
    }

    /// The item may be older than the subscription. What an event lacks leaves an attribute as it is.
    pub(super) fn trim(&self, letter: &mut Letter) {
        letter.values.retain(|(name, text)| text.is_some() && self.attributes.iter().any(|own| own.name.is(name)));
    }

    /// The attributes as they would be once the node has received the event.
    pub(super) fn receiving(&self, node: &Node, values: Row, letter: &Letter) -> Result<Row> {
        let mut values = self.with(values, &letter.values)?;
        if let Kind::Receive { into: Some(attribute), .. } = node.kind {
            values[attribute] = accept(&node.fields[attribute], letter.data.as_deref().into())?;
        }
        Ok(values)
    }

    /// The process and the attributes that a new item starts with.
    pub(crate) fn opening(&self, process: Option<&str>, given: &[(String, Option<String>)]) -> Result<(usize, Row)> {
        let process = process.unwrap_or(MAIN);
        let root = self.process(process).ok_or_else(|| {
            let hint = did_you_mean(process, self.processes.iter().map(|process| &process.name.value));
            refusal(format!("{} has no process `{process}`", self.name))
                .with_optional_hint(hint)
                .caused_by(Cause::Unknown("process"))
        })?;
        let values = self.with(self.attributes.iter().map(Field::initial).collect(), given)?;
        // Under PeopleSoft's conventions a missing value is a blank or a zero.
        let is_given = |attribute: &Field| {
            attribute.default.is_some() || given.iter().any(|(name, text)| attribute.name.is(name) && text.is_some())
        };
        let mut required = self.attributes.iter().zip(&values).filter(|(attribute, _)| attribute.required);
        match required.find(|(attribute, value)| value.is_null() || !is_given(attribute)) {
            Some((missing, _)) => Err(refusal(format!("{} needs a value for `{}`", self.name, missing.name))
                .caused_by(Cause::missing(missing))),
            None => Ok((root, values)),
        }
    }
}

impl Item {
    pub fn with(&self, given: &[(String, Option<String>)]) -> Result<Row> {
        self.workflow.with(self.values.clone(), given)
    }

    /// It changes nothing if it fails, and neither do the other inputs.
    pub fn start(&mut self, process: Option<&str>, given: &[(String, Option<String>)]) -> Result<()> {
        if self.life != Life::Expected {
            return Err(self.workflow.duplicate(&self.key));
        }
        let root;
        (root, self.values) = self.workflow.opening(process, given)?;
        self.begin(root);
        Ok(())
    }

    /// Starts the item with the event, or keeps the event for a node that may still receive it.
    pub fn deliver(&mut self, mut letter: Letter) -> Result<()> {
        let workflow = self.workflow.clone();
        workflow.trim(&mut letter);
        let event = letter.event.as_str();
        if self.life == Life::Expected && workflow.is_started_by(event) {
            self.start(None, &std::mem::take(&mut letter.values))?;
            if workflow.receives(event) {
                self.ledger.mailbox.insert(0, letter);
            }
            return Ok(());
        }
        let receives = |place: PlaceId| workflow.node(place).receives_by_item_key(event);
        let waiting = self.live().find(|(place, mark)| mark.state == State::Waiting && receives(*place));
        let waiting = waiting.map(|(place, _)| place);
        let may_come = || self.ahead(None).into_iter().any(receives);
        if waiting.is_none() && self.life != Life::Expected && !may_come() {
            return Err(match workflow.is_started_by(event) {
                true => workflow.duplicate(&self.key),
                false => refusal(format!("{} is past every node that receives `{event}`", self.label())),
            });
        }
        if self.ledger.mailbox.len() >= MAX_LETTERS {
            return Err(refusal(format!("{} already keeps {MAX_LETTERS} events for later", self.label())));
        }
        self.with(&letter.values)?;
        self.ledger.mailbox.push(letter);
        waiting.into_iter().for_each(|place| self.set_state(place, State::Ready));
        Ok(())
    }

    /// Gives the name of the oldest event that is kept for the node.
    pub(super) fn take_letter(&mut self, node: &Node) -> Result<Option<String>> {
        let Some(index) = self.ledger.mailbox.iter().position(|letter| node.receives(&letter.event)) else {
            return Ok(None);
        };
        self.values = self.workflow.receiving(node, self.values.clone(), &self.ledger.mailbox[index])?;
        Ok(Some(self.ledger.mailbox.remove(index).event))
    }

    pub fn complete(&mut self, node: &str, result: Option<&str>, given: &[(String, Option<String>)]) -> Result<()> {
        let place = self.find(node)?;
        if !self.workflow.node(place).can_block() || self.state(place) != Some(&State::Waiting) {
            let error = refusal(format!("{} is not blocked at `{node}`", self.label()));
            return Err(error.with_hint("`backshift workflow show` tells what it waits for"));
        }
        let result = self.checked_result(place, result)?;
        self.values = self.with(given)?;
        self.finish(place, result);
        Ok(())
    }

    /// A reply that comes after its node has gone is dropped.
    pub fn hear(&mut self, token: Token, response: Response) {
        let waiting = self.live().find(|(_, mark)| mark.token == token && mark.state == State::Waiting);
        let Some((place, _)) = waiting else { return };
        let status = response.status.map(|status| status.to_string());
        let is_foreseen = status.as_ref().is_some_and(|status| !self.workflow.node(place).named_for(status).is_empty());
        let has_failed = response.failure.is_some();
        if let Some(failure) = response.failure.filter(|_| !is_foreseen) {
            // The server has refused this request for good, so a retry is another one.
            self.marks.entry(place).or_default().attempts +=
                u32::from(response.status.is_some_and(|status| status < 500 && ![408, 429].contains(&status)));
            return self.fail(place, refusal(failure.message).with_optional_hint(failure.hint));
        }
        let (mut result, mut given) = (None, Vec::new());
        for (name, text) in response.values {
            if name.is(RESULT) {
                result = text.filter(|_| !has_failed);
            } else if text.is_some() || !has_failed {
                given.push((name.to_string(), text));
            }
        }
        match self.with(&given) {
            Ok(values) => {
                self.values = values;
                self.finish(place, result.or(status));
            }
            Err(error) => {
                self.fail(place, error.with_hint("a retry sends the request again, with the same idempotency key"))
            }
        }
    }

    /// The nodes that wait for a relative ask again.
    pub fn look_at_relatives(&mut self) {
        let waiting = self.live().filter(|(_, mark)| mark.state == State::Waiting).map(|(place, _)| place);
        let waiting = waiting.filter(|place| matches!(self.workflow.node(*place).kind, Kind::WaitForFlow(_)));
        Vec::<PlaceId>::from_iter(waiting).into_iter().for_each(|place| self.set_state(place, State::Ready));
    }
}
