//! What becomes of the slots that are due, when there are several or they are long past.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::timing::Slot;

/// A slot that is taken within this time is not missed, unless the next one is due too.
pub(super) const GRACE: SignedDuration = SignedDuration::from_secs(60);
/// Bounds on one transaction. The next turn goes on from there.
const MAX_FIRED: usize = 100;
pub(super) const MAX_SKIPPED: usize = 100_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Missed {
    /// Wait for the next slot.
    Skip,
    /// Run the latest of them.
    #[default]
    Once,
    /// Run each of them, oldest first.
    All,
}

/// Consecutive slots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stretch {
    pub first: Slot,
    pub last: Slot,
    pub count: usize,
}

impl Stretch {
    pub fn of(slots: impl IntoIterator<Item = Slot>) -> Option<Self> {
        slots.into_iter().fold(None, Self::extended)
    }

    fn extended(stretch: Option<Self>, last: Slot) -> Option<Self> {
        Some(stretch.map_or(Self { first: last, last, count: 1 }, |old| Self { last, count: old.count + 1, ..old }))
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Due {
    /// They come before those to fire.
    pub missed: Option<Stretch>,
    pub fire: Vec<Slot>,
}

impl Due {
    pub fn last(&self) -> Option<Slot> {
        self.fire.last().copied().or(self.missed.map(|stretch| stretch.last))
    }
}

impl Missed {
    /// `slots` are those that have not been dealt with, in order.
    pub(super) fn sort(self, slots: impl Iterator<Item = Slot>, now: Timestamp) -> Due {
        let mut due = slots.take_while(|slot| slot.at <= now).peekable();
        if self == Self::All {
            return Due { missed: None, fire: due.take(MAX_FIRED).collect() };
        }
        let mut missed: Option<Stretch> = None;
        while missed.is_none_or(|stretch| stretch.count < MAX_SKIPPED)
            && let Some(slot) = due.next()
        {
            if due.peek().is_none() && (self == Self::Once || now.duration_since(slot.at) <= GRACE) {
                return Due { missed, fire: vec![slot] };
            }
            missed = Stretch::extended(missed, slot);
        }
        Due { missed, fire: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With a slot every `step` seconds from 0: how many are missed, and which fire.
    fn sorted(policy: Missed, step: i64, now: i64) -> (usize, Vec<i64>) {
        let at = |second| Timestamp::from_second(second).unwrap();
        let due = policy.sort((0..).map(|n| Slot { at: at(n * step), covers: None }), at(now));
        (due.missed.map_or(0, |stretch| stretch.count), due.fire.iter().map(|slot| slot.at.as_second()).collect())
    }

    #[test]
    fn each_policy_accounts_for_every_slot() {
        assert_eq!(sorted(Missed::Skip, 1000, -1), (0, vec![]));
        assert_eq!(sorted(Missed::Skip, 1000, 60), (0, vec![0]));
        assert_eq!(sorted(Missed::Skip, 1000, 2061), (3, vec![]));
        assert_eq!(sorted(Missed::Skip, 1000, 2001), (2, vec![2000]));
        assert_eq!(sorted(Missed::Once, 1000, 2500), (2, vec![2000]));
        assert_eq!(sorted(Missed::All, 1000, 2500), (0, vec![0, 1000, 2000]));
    }

    #[test]
    fn a_long_outage_is_dealt_with_in_parts() {
        assert_eq!(sorted(Missed::Once, 1, 1_000_000), (MAX_SKIPPED, vec![]));
        assert_eq!(sorted(Missed::All, 1, 1_000_000).1.len(), MAX_FIRED);
    }
}
