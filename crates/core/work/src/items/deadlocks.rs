//! Handlers that keep deadlocking with each other. Each deadlock stalls them for a second, so they do better in turns.
//! Any other conflict counts as one too.

use std::time::{Duration, Instant};

/// A deadlock this soon after the last one, or after the end of the turns, is no accident.
const SOON: Duration = Duration::from_secs(10);
const FIRST_TURNS: Duration = Duration::from_secs(5);
const LONGEST_TURNS: Duration = Duration::from_secs(80);

/// The end of the last deadlock or of the turns that followed it, and how long those were.
#[derive(Default)]
pub(super) struct Deadlocks(Option<(Instant, Duration)>);

impl Deadlocks {
    pub fn add(&mut self, now: Instant) {
        let length = match self.0 {
            // It began before the turns did.
            Some((end, _)) if now < end => return,
            Some((end, length)) if now < end + SOON => (length * 2).clamp(FIRST_TURNS, LONGEST_TURNS),
            _ => Duration::ZERO,
        };
        self.0 = Some((now + length, length));
    }

    pub fn call_for_turns(&self, now: Instant) -> bool {
        self.0.is_some_and(|(end, _)| now < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_repeated_deadlocks_bring_turns_and_for_longer_each_time() {
        let (mut deadlocks, start) = (Deadlocks::default(), Instant::now());
        let mut turns_after = |second: u64| {
            let at = |later: u64| start + Duration::from_secs(second + later);
            deadlocks.add(at(0));
            (0..).take_while(|later| deadlocks.call_for_turns(at(*later))).count()
        };
        assert_eq!([0, 20, 21, 22, 27, 38, 100].map(&mut turns_after), [0, 0, 5, 4, 10, 20, 0]);
    }
}
