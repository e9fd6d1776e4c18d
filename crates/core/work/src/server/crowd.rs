//! Holding threads back from a channel whose ordering keys are all taken. Learning that means reading its whole backlog.

use std::time::{Duration, Instant};

/// Searches in vain take a twentieth of one thread's time.
const USUAL_FACTOR: u32 = 20;
/// Where they are slow they may take a fifth, so that a message with a free key does not wait too long.
const LEAST_FACTOR: u32 = 4;
const LONGEST_USUAL_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub(super) struct Crowd {
    enough: usize,
    since: Instant,
    wait: Duration,
}

impl Crowd {
    /// A search that `took` so long has found nothing, while these `others` were at work.
    pub fn new(others: usize, took: Duration, now: Instant) -> Self {
        let wait = (took * USUAL_FACTOR).min(LONGEST_USUAL_WAIT + took * LEAST_FACTOR);
        Self { enough: others.max(1), since: now, wait }
    }

    /// After the wait one more thread looks. Unless it finds nothing too, their number then doubles with each wait.
    pub fn most_threads(&self, now: Instant) -> usize {
        let waits = now.saturating_duration_since(self.since).as_nanos() / self.wait.as_nanos().max(1);
        self.enough + (1 << waits.min(16)) - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_thread_looks_first_and_later_if_looking_is_slow() {
        let start = Instant::now();
        let most = |took, after| {
            Crowd::new(2, Duration::from_millis(took), start).most_threads(start + Duration::from_millis(after))
        };
        assert_eq!([199, 200, 400, 600].map(|after| most(10, after)), [2, 3, 5, 9]);
        assert_eq!([4999, 5000].map(|after| most(1000, after)), [2, 3]);
        assert!(most(0, 86_400_000) > 1000);
    }
}
