//! What an operator does to an item. An order that is refused changes nothing.

use backshift_definitions::{Cause, did_you_mean};
use backshift_exec::Result;

use super::{Happening, Item, Life, State, refusal};
use crate::graph::{FORCED, Join, Kind, PlaceId, TIMED_OUT};

impl Item {
    /// By its path, or by a name that only one node has, or only one that is under way.
    pub fn find(&self, name: &str) -> Result<PlaceId> {
        self.require_unfinished()?;
        let (wanted, paths) = (name.to_uppercase(), &self.workflow.by_path[self.root]);
        let named = paths.iter().filter(|(path, _)| ***path == wanted || path.rsplit('/').next() == Some(&wanted));
        let mut named: Vec<_> = named.map(|(_, place)| *place).collect();
        if named.iter().any(|place| self.state(*place).is_some_and(State::is_live)) {
            named.retain(|place| self.state(*place).is_some_and(State::is_live));
        }
        named.sort_unstable();
        match named[..] {
            [place] => Ok(place),
            [] => {
                let hint = did_you_mean(name, self.workflow.nodes().map(|node| &node.name.value));
                let unknown = refusal(format!("{} has no node `{name}`", self.label()));
                Err(unknown.with_optional_hint(hint).caused_by(Cause::Unknown("node")))
            }
            _ => paths.get(wanted.as_str()).copied().filter(|place| named.contains(place)).ok_or_else(|| {
                let paths: Vec<_> = named.iter().map(|place| &**self.path(*place)).collect();
                refusal(format!("several nodes are named `{name}`"))
                    .with_hint(format!("give one of: {}", paths.join(", ")))
                    .caused_by(Cause::Argument("node"))
            }),
        }
    }

    pub fn require_unfinished(&self) -> Result<()> {
        match self.life {
            Life::Running | Life::Suspended => Ok(()),
            Life::Expected => Err(refusal(format!("{} has not started", self.label()))),
            Life::Ended(_) => Err(refusal(format!("{} has ended", self.label()))),
        }
    }

    /// A result from outside, as the node spells it. It must lead somewhere.
    pub(super) fn checked_result(&self, place: PlaceId, result: Option<&str>) -> Result<Option<String>> {
        let node = self.workflow.node(place);
        if let Kind::End(own) = &node.kind {
            return Ok(result.or(own.as_deref()).map(str::to_owned));
        }
        let result = result.map(|result| if result.eq_ignore_ascii_case("timeout") { TIMED_OUT } else { result });
        let known = node.results.as_ref().filter(|_| !matches!(node.kind, Kind::Http(..)) && result != Some(TIMED_OUT));
        let spelled = match (result, known) {
            (Some(result), Some(known)) => known.iter().find(|code| code.is(result)).map(|code| Some(code.to_string())),
            _ => Some(result.map(str::to_owned)),
        };
        spelled.filter(|result| node.after(result.as_deref()).is_some()).ok_or_else(|| {
            let named = node.transitions.iter().map(|transition| transition.on.to_string());
            let mut codes: Vec<_> =
                known.map_or(named.collect(), |known| known.iter().map(ToString::to_string).collect());
            codes.dedup();
            let message = match result {
                Some(result) => format!("`{result}` is no result that `{}` can go on from", node.name),
                None => format!("`{}` needs a result", node.name),
            };
            refusal(message).caused_by(Cause::Argument("result")).with_hint(if codes.is_empty() {
                "give none".into()
            } else {
                format!("give one of: {}", codes.join(", "))
            })
        })
    }

    /// The node, or else all that have failed.
    fn failed(&self, node: Option<&str>) -> Result<Vec<PlaceId>> {
        self.require_unfinished()?;
        let wanted = node.map(|node| self.find(node)).transpose()?;
        let failed = self.faults().map(|(place, _)| place).filter(|place| wanted.is_none_or(|wanted| wanted == *place));
        let failed: Vec<_> = failed.collect();
        let none = || {
            refusal(format!(
                "{} has no failed node{}",
                self.label(),
                node.map(|node| format!(" `{node}`")).unwrap_or_default()
            ))
            .with_hint("`rewind` runs any node again")
        };
        if failed.is_empty() { Err(none()) } else { Ok(failed) }
    }

    pub fn retry(&mut self, node: Option<&str>, note: Option<&str>) -> Result<()> {
        self.failed(node)?.into_iter().for_each(|place| self.retry_at(place, note));
        Ok(())
    }

    pub fn retry_at(&mut self, place: PlaceId, note: Option<&str>) {
        // An earlier node of the same order may have ended its process.
        let Some(State::Failed(fault)) = self.state(place).cloned() else { return };
        self.note(Some(place), Happening::Retried, note.map(str::to_owned));
        if fault.has_run {
            return self.leave(place, fault.result);
        }
        let is_request = matches!(self.workflow.node(place).kind, Kind::Http(..));
        let mark = self.marks.entry(place).or_default();
        (mark.timeout, mark.has_turn, mark.since) = (None, false, self.now.as_microsecond());
        // A request's count is a part of its idempotency key.
        mark.attempts = if is_request { mark.attempts } else { 0 };
        self.set_state(place, State::Ready);
    }

    /// Completes a node that has failed, or one by name that is under way, without running it.
    pub fn skip(&mut self, node: Option<&str>, result: Option<&str>, note: Option<&str>) -> Result<()> {
        let place = match node.map(|node| self.find(node)).transpose()? {
            Some(place) if self.state(place).is_some_and(State::is_live) => place,
            Some(place) => {
                let error = refusal(format!("{} is not at `{}`", self.label(), self.path(place)));
                return Err(error.with_hint("`rewind` takes it to any node"));
            }
            None => match self.failed(None)?[..] {
                [place] => place,
                _ => {
                    return Err(refusal(format!("several nodes of {} have failed", self.label()))
                        .with_hint("name one with `--node`"));
                }
            },
        };
        self.skip_at(place, result, note)
    }

    pub fn skip_at(&mut self, place: PlaceId, result: Option<&str>, note: Option<&str>) -> Result<()> {
        if self.marks.get(&place).is_some_and(|mark| !mark.undo.is_empty()) {
            self.cancelled(place, Happening::Skipped);
            return Ok(());
        }
        let result = self.checked_result(place, result)?;
        let detail: Vec<_> = result.as_deref().into_iter().chain(note).collect();
        self.note(Some(place), Happening::Skipped, (!detail.is_empty()).then(|| detail.join(", ")));
        self.withdraw(place, false);
        self.leave(place, result);
        Ok(())
    }

    /// Cancels the node and all that came after it, and runs it again. One that has not run starts a branch.
    pub fn rewind(&mut self, node: &str, note: Option<&str>) -> Result<()> {
        let place = self.find(node)?;
        let outer: Vec<_> = self.workflow.outwards(place).skip(1).collect();
        let ended: Vec<_> =
            outer.iter().filter(|outer| self.state(**outer) != Some(&State::Waiting)).copied().collect();
        let mut pass = self.pass_from(place);
        for parent in &ended {
            let is_inside = |other: &PlaceId| self.workflow.outwards(*other).any(|around| around == *parent);
            pass.extend(
                self.pass_from(*parent).into_iter().filter(|other| !is_inside(other) && !outer.contains(other)),
            );
        }
        self.note(Some(place), Happening::Rewound, note.map(str::to_owned));
        let undo = self.clear(&pass, true);
        for parent in ended.into_iter().rev() {
            self.visit(parent);
            // A timeout that cannot be told has failed the node before, and would only fail it again.
            self.wait(parent, self.deadline(parent).unwrap_or_default());
        }
        self.revisit(place, undo);
        self.stuck_joins().into_iter().for_each(|join| self.retry_at(join, None));
        Ok(())
    }

    /// Those that gave up on a branch, which a rewind may bring after all.
    fn stuck_joins(&self) -> Vec<PlaceId> {
        let untimed = self.faults().filter(|(place, fault)| !fault.has_run && self.marks[place].timeout.is_none());
        let places = untimed.map(|(place, _)| place);
        places.filter(|place| matches!(self.workflow.node(*place).kind, Kind::Join(Join::All))).collect()
    }

    pub fn suspend(&mut self, note: Option<&str>) -> Result<()> {
        self.switch(Life::Suspended, Happening::Suspended, note, "is suspended already")
    }

    pub fn resume(&mut self, note: Option<&str>) -> Result<()> {
        self.switch(Life::Running, Happening::Resumed, note, "is not suspended")
    }

    fn switch(&mut self, life: Life, what: Happening, note: Option<&str>, otherwise: &str) -> Result<()> {
        self.require_unfinished()?;
        if self.life == life {
            return Err(refusal(format!("{} {otherwise}", self.label())));
        }
        self.life = life;
        self.note(None, what, note.map(str::to_owned));
        Ok(())
    }

    pub fn abort(&mut self, result: Option<&str>, note: Option<&str>) -> Result<()> {
        if self.life != Life::Expected {
            self.require_unfinished()?;
        }
        self.note(None, Happening::Aborted, note.map(str::to_owned));
        self.end(Some(result.unwrap_or(FORCED).to_owned()));
        Ok(())
    }
}
