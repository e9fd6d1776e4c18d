//! How much a worker claims at once, and where it starts to look.

use std::time::{Duration, Instant};

use super::Team;
use super::claim::{FRONT, Position};

/// A consumer should answer for what it has done after about this long.
pub const BATCH_TIME: Duration = Duration::from_millis(250);
pub(super) const LARGEST_BATCH: usize = 1000;
/// In a deep backlog each ordering key has an index page to itself, and SQLite writes it whole at every commit.
const LARGEST_SCATTERED_BATCH: usize = 8 * LARGEST_BATCH;

/// What finding one live item may take.
const TIME_PER_ITEM: Duration = Duration::from_micros(3);
/// A search that takes this much longer than the quickest has waded through dead rows.
const WASTE: Duration = Duration::from_micros(500);
/// A worker spends a tenth of its time on that, at most.
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(5);

pub(super) struct Pace {
    /// It starts at one, so that a slow handler's items are left for other workers.
    pub size: usize,
    /// Quick until the first batch that was too large.
    growth: usize,
    /// As the ordering keys of the last search allow.
    pub most_useful: Option<usize>,
    /// Whether the last search found many ordering keys on SQLite.
    pub is_scattered: bool,
    /// How many items this worker has been through.
    pub seen: usize,
    pub team: Team,
    /// Of the searches from the front. It is little more than the round trip.
    quickest: Duration,
    /// Other workers' batches are in the index, and so are finished items until it is vacuumed. Until this time,
    /// searches go on from the team's position instead of passing them again. The next one from the front finds
    /// whatever has turned up behind it.
    rests_until: Option<Instant>,
    /// The last claim did not start from the front.
    has_skipped: bool,
}

impl Pace {
    pub fn new(team: Team) -> Self {
        Self {
            size: 1,
            growth: 24,
            most_useful: None,
            is_scattered: false,
            seen: 0,
            team,
            quickest: Duration::MAX,
            rests_until: None,
            has_skipped: false,
        }
    }

    /// How many items to search for.
    pub fn wanted(&self) -> usize {
        self.size.min(self.most_useful.unwrap_or(usize::MAX))
    }

    /// How long until a search starts from the front again.
    pub fn rest(&self) -> Option<Duration> {
        self.rests_until?.checked_duration_since(Instant::now())
    }

    /// If the last claim may have missed items, how long until one will find them.
    pub fn left_unseen(&self) -> Option<Duration> {
        self.has_skipped.then(|| self.rest().unwrap_or_default())
    }

    pub fn start(&mut self) -> Position {
        let start = self.rest().and_then(|_| self.team.shared().position).unwrap_or(FRONT);
        self.has_skipped = start != FRONT;
        start
    }

    pub fn searched_from_front(&mut self, took: Duration, found: usize) {
        self.quickest = self.quickest.min(took);
        let wasted = took.saturating_sub(self.quickest + TIME_PER_ITEM * found as u32);
        // A worker that has done little was more likely held up by something else.
        let is_wading = wasted > WASTE && self.seen >= 2 * LARGEST_BATCH;
        self.rests_until = is_wading.then(|| Instant::now() + (wasted * REST_FACTOR).min(LONGEST_REST));
    }

    pub fn passed(&mut self, position: Position) {
        self.team.shared().position = Some(position);
    }

    /// Of the items that it `found`, the worker `used` some, and its handler `took` this long.
    pub fn adapt(&mut self, found: usize, used: usize, took: Duration) {
        self.seen += used;
        let fitting = (used as f64 * BATCH_TIME.div_duration_f64(took.max(Duration::from_micros(1)))) as usize;
        let grown = if used < found { 2 * used } else { self.growth * self.size };
        // An item that killed this worker's forerunner can be a whole such batch from the front.
        let is_past_suspects = self.seen >= LARGEST_SCATTERED_BATCH;
        let largest = if self.is_scattered && is_past_suspects { LARGEST_SCATTERED_BATCH } else { LARGEST_BATCH };
        self.size = grown.min(fitting).clamp(1, largest);
    }

    pub fn halve(&mut self, failed: usize) {
        (self.size, self.growth) = ((failed / 2).max(1), 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_only_for_a_quick_handler() {
        let mut pace = Pace::new(Team::default());
        let sizes = [1, 1, 0, 0, 0, 0, 100].map(|slowness| {
            pace.adapt(pace.size, pace.size, slowness * BATCH_TIME);
            pace.size
        });
        assert_eq!(sizes, [1, 1, 24, 576, 1000, 1000, 10]);
        pace.halve(10);
        pace.adapt(5, 5, Duration::ZERO);
        assert_eq!(pace.size, 10);
    }

    #[test]
    fn only_a_wasteful_search_makes_the_next_go_on_from_the_last_item() {
        let mut pace = Pace { seen: 10_000, ..Pace::new(Team::default()) };
        Pace::new(pace.team.clone()).passed((1, 7));
        pace.searched_from_front(Duration::from_millis(5), 1000);
        pace.searched_from_front(Duration::from_millis(8), 1000);
        assert_eq!(pace.start(), FRONT);
        pace.searched_from_front(Duration::from_secs(1), 0);
        assert_eq!(pace.left_unseen(), None, "a slow search that finds nothing has still seen all");
        assert_eq!(pace.start(), (1, 7));
        assert!(pace.left_unseen().is_some());
    }
}
