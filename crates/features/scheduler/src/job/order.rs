//! Which steps of a job have their turn. This is a plain function of how far each has got.

use backshift_work::Status;
use backshift_work::queued::steps::Progress;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Success,
    Warning,
    /// A step failed or was cancelled.
    Failure,
}

impl Outcome {
    pub fn of(progress: Progress) -> Self {
        match progress {
            Progress::Pending | Progress::Active | Progress::Skipped | Progress::Ended(Status::Success) => {
                Self::Success
            }
            Progress::Ended(Status::Warning) => Self::Warning,
            Progress::Ended(_) => Self::Failure,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Condition {
    /// The places of the steps that it waits for. All are before its own.
    pub after: Vec<usize>,
    /// It runs if the worst outcome among those, and among all that they came after, is one of these.
    pub when: Vec<Outcome>,
}

impl Condition {
    /// It carries on the work of the steps before it, and neither reports on them nor tidies up.
    fn needs_their_work(&self) -> bool {
        self.when.contains(&Outcome::Success) && !self.when.contains(&Outcome::Failure)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Moves {
    pub start: Vec<usize>,
    pub skip: Vec<usize>,
    /// The job's own, once no step is left.
    pub end: Option<Outcome>,
}

pub(super) fn moves<'c>(steps: impl IntoIterator<Item = (&'c Condition, Progress)>) -> Moves {
    let mut moves = Moves::default();
    // For each step that is over: the worst outcome up to it, and whether it was skipped.
    let mut settled: Vec<Option<(Outcome, bool)>> = Vec::new();
    for (place, (condition, mut progress)) in steps.into_iter().enumerate() {
        let before: Option<Vec<_>> = condition.after.iter().map(|place| *settled.get(*place)?).collect();
        let worst = before.iter().flatten().map(|(outcome, _)| *outcome).max().unwrap_or(Outcome::Success);
        if let (Some(before), Progress::Pending) = (&before, progress) {
            let lacks_work = condition.needs_their_work() && before.iter().any(|(_, skipped)| *skipped);
            if condition.when.contains(&worst) && !lacks_work {
                moves.start.push(place);
            } else {
                moves.skip.push(place);
                progress = Progress::Skipped;
            }
        }
        // After a restart, a step that ran on a failure may be over while those before it are not.
        let is_over = before.is_some() && !matches!(progress, Progress::Pending | Progress::Active);
        settled.push(is_over.then(|| (worst.max(Outcome::of(progress)), progress == Progress::Skipped)));
    }
    let outcomes: Option<Vec<_>> = settled.into_iter().map(|step| step.map(|(outcome, _)| outcome)).collect();
    Moves { end: outcomes.map(|all| all.into_iter().max().unwrap_or(Outcome::Success)), ..moves }
}

#[cfg(test)]
mod tests {
    use Outcome::{Failure, Success, Warning};
    use Progress::{Active, Ended, Pending};

    use super::*;

    const DONE: Progress = Ended(Status::Success);
    const WARNED: Progress = Ended(Status::Warning);
    const FAILED: Progress = Ended(Status::Failed);

    /// 0, then 1 and 2 side by side; 3 joins them on success only; 4 follows; 5 alerts; 6 tidies up; 7 follows that.
    fn check(progress: &[Progress], start: &[usize], skip: &[usize], end: Option<Outcome>) {
        let step = |after: &[usize], when: &[Outcome]| Condition { after: after.into(), when: when.into() };
        let done = &[Success, Warning];
        let job = [
            step(&[], done),
            step(&[0], done),
            step(&[0], done),
            step(&[1, 2], &[Success]),
            step(&[3], done),
            step(&[4], &[Failure]),
            step(&[4], &[Success, Warning, Failure]),
            step(&[6], done),
        ];
        let found = moves(job.iter().zip(progress.iter().copied().chain([Pending; 8])));
        assert_eq!(found, Moves { start: start.into(), skip: skip.into(), end }, "{progress:?}");
    }

    #[test]
    fn steps_wait_for_all_that_they_come_after() {
        check(&[], &[0], &[], None);
        check(&[WARNED], &[1, 2], &[], None);
        check(&[DONE, DONE, Active], &[], &[], None);
        check(&[DONE, FAILED, Active], &[], &[], None);
        check(&[DONE, DONE, DONE], &[3], &[], None);
        check(&[DONE, DONE, DONE, DONE, DONE], &[6], &[5], None);
        check(&[DONE, DONE, DONE, DONE, WARNED, Pending, DONE, DONE], &[], &[5], Some(Warning));
    }

    #[test]
    fn trouble_reaches_every_later_step() {
        check(&[FAILED], &[5, 6], &[1, 2, 3, 4], None);
        check(&[FAILED, Pending, Pending, Pending, Pending, DONE, DONE], &[], &[1, 2, 3, 4, 7], Some(Failure));
        check(&[DONE, WARNED, DONE], &[6], &[3, 4, 5], None);
    }

    #[test]
    fn after_a_restart_nothing_overtakes_the_step_that_failed() {
        check(&[Pending, Pending, Pending, Pending, Pending, DONE, DONE], &[0], &[], None);
    }
}
