//! How many rows the next batch has: fewer after a failure, until the failing row runs alone.

use super::MIN_ROWS;

pub(super) struct Pace {
    size: usize,
    largest: usize,
    /// Where errors are dense, batches only waste work, so plain stretches grow until one succeeds.
    plain_rows: usize,
    next_stretch: usize,
}

impl Pace {
    pub fn new(largest: usize) -> Self {
        Self { size: largest, largest, plain_rows: 0, next_stretch: MIN_ROWS }
    }

    pub fn wanted(&self) -> usize {
        if self.plain_rows > 0 { 1 } else { self.size }
    }

    /// What will be wanted if this batch succeeds.
    pub fn grown(&self) -> usize {
        (self.size * 2).min(self.largest)
    }

    pub fn went_plainly(&mut self) {
        self.plain_rows = self.plain_rows.saturating_sub(1);
    }

    pub fn succeeded(&mut self) {
        (self.size, self.next_stretch) = (self.grown(), MIN_ROWS);
    }

    pub fn failed(&mut self, count: usize) {
        self.size = (count / 2).max(MIN_ROWS);
        if count < 2 * MIN_ROWS {
            (self.plain_rows, self.next_stretch) = (self.next_stretch, (self.next_stretch * 2).min(self.largest));
        }
    }
}
