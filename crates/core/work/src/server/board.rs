//! Whose turn it is. A post is a channel or a source of runs; this knows neither threads nor databases.

use std::time::{Duration, Instant};

use super::crowd::Crowd;

const FIRST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Each kind of work has threads of its own, so a long run or a slow endpoint holds up no queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Queues,
    Outbox,
    Runs,
    /// Channels that say how many threads they get.
    Agents,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Queues, Self::Outbox, Self::Runs, Self::Agents];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queues => "queues",
            Self::Outbox => "outbox",
            Self::Runs => "runs",
            Self::Agents => "agents",
        }
    }
}

/// What a turn showed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    /// There is enough for any number of threads.
    Plenty,
    /// There was work, and one more look may be enough.
    Some,
    Nothing,
    /// It took so long to learn that others have all the ordering keys.
    Crowded(Duration),
    Trouble,
}

#[derive(Debug, Clone)]
struct Post {
    lane: Lane,
    /// How many turns are owed to work that no turn can have seen yet.
    calls: usize,
    /// A turn has found nothing since the last call.
    was_empty: bool,
    has_plenty: bool,
    /// The last turn that ended found work.
    had_work: bool,
    threads: usize,
    most_threads: usize,
    crowd: Option<Crowd>,
    last_turn: u64,
    /// In a row.
    troubles: u32,
    rests_until: Option<Instant>,
}

impl Post {
    fn is_wanted(&self) -> bool {
        self.calls > 0 || self.has_plenty
    }

    fn has_room(&self, now: Instant) -> bool {
        self.threads < self.most_threads && self.crowd.is_none_or(|crowd| self.threads < crowd.most_threads(now))
    }
}

#[derive(Debug, Default)]
pub(super) struct Board {
    posts: Vec<Post>,
    turns: u64,
    outbox_threads: usize,
}

/// How long to wait after so many failures in a row.
pub(super) fn rest(troubles: u32) -> Duration {
    (FIRST_REST * (1 << troubles.saturating_sub(1).min(16))).min(LONGEST_REST)
}

impl Board {
    pub fn new(lanes: impl IntoIterator<Item = Lane>) -> Self {
        let post = |lane| Post {
            lane,
            calls: 0,
            was_empty: false,
            has_plenty: false,
            had_work: false,
            threads: 0,
            most_threads: usize::MAX,
            crowd: None,
            last_turn: 0,
            troubles: 0,
            rests_until: None,
        };
        Self { posts: lanes.into_iter().map(post).collect(), turns: 0, outbox_threads: 1 }
    }

    /// An endpoint that has no thread gets one beyond these, since one that does not answer may be holding them all.
    pub fn with_outbox_threads(self, outbox_threads: usize) -> Self {
        Self { outbox_threads, ..self }
    }

    /// One for each post.
    pub fn with_most_threads(mut self, limits: impl IntoIterator<Item = usize>) -> Self {
        self.posts.iter_mut().zip(limits).for_each(|(post, most)| post.most_threads = most);
        self
    }

    pub fn outbox_threads(&self) -> usize {
        self.outbox_threads
    }

    /// A queue whose threads have all found work gets as many again, since slow handlers are late to tell of plenty.
    pub fn wake(&mut self, post: usize) {
        let post = &mut self.posts[post];
        let doubles = !std::mem::take(&mut post.was_empty) && post.lane == Lane::Queues;
        post.calls = if doubles { post.threads.max(1) } else { 1 };
    }

    /// The post with the fewest threads, and of those the one that has waited longest.
    pub fn next(&self, lane: Lane, now: Instant) -> Option<usize> {
        let is_ready =
            |post: &Post| post.lane == lane && post.is_wanted() && post.rests_until.is_none_or(|end| end <= now);
        let ready = self.posts.iter().enumerate().filter(|(_, post)| is_ready(post) && post.has_room(now));
        let at_work: usize = self.posts.iter().filter(|post| post.lane == lane).map(|post| post.threads).sum();
        let ready =
            ready.filter(|(_, post)| lane != Lane::Outbox || post.threads == 0 || at_work < self.outbox_threads);
        ready.min_by_key(|(_, post)| (post.threads, post.last_turn)).map(|(index, _)| index)
    }

    pub fn take(&mut self, lane: Lane, now: Instant) -> Option<usize> {
        let index = self.next(lane, now)?;
        self.turns += 1;
        let post = &mut self.posts[index];
        (post.calls, post.last_turn) = (post.calls.saturating_sub(1), self.turns);
        post.threads += 1;
        Some(index)
    }

    pub fn finish(&mut self, post: usize, found: Found, now: Instant) {
        let post = &mut self.posts[post];
        post.threads -= 1;
        if let Found::Crowded(took) = found {
            post.crowd = Some(Crowd::new(post.threads, took, now));
        }
        post.has_plenty = found == Found::Plenty || (found == Found::Some && post.had_work);
        post.had_work = matches!(found, Found::Some | Found::Plenty);
        post.was_empty |= !post.had_work;
        // One turn is enough to see what has come meanwhile.
        post.calls = post.calls.min(if post.had_work { usize::MAX } else { 1 });
        post.calls = post.calls.max(matches!(found, Found::Some | Found::Trouble).into());
        post.troubles = if found == Found::Trouble { post.troubles.saturating_add(1) } else { 0 };
        post.rests_until = (found == Found::Trouble).then(|| now + rest(post.troubles));
    }

    pub fn is_attended(&self, post: usize) -> bool {
        self.posts[post].threads > 0
    }

    pub fn troubles(&self, post: usize) -> u32 {
        self.posts[post].troubles
    }

    pub fn end_of_next_rest(&self, now: Instant) -> Option<Instant> {
        self.posts.iter().filter_map(|post| post.rests_until).filter(|end| *end > now).min()
    }

    /// Whether any post that has had at least `patience` troubles in a row still wants a turn.
    pub fn has_given_up(&self, patience: u32) -> bool {
        self.posts.iter().any(|post| post.is_wanted() && post.troubles >= patience)
    }

    /// Whether any post that has had fewer than `patience` troubles in a row wants a turn.
    pub fn is_wanted(&self, patience: u32) -> bool {
        self.posts.iter().any(|post| post.is_wanted() && post.troubles < patience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_post_takes_turns_with_the_others() {
        let (mut board, now) = (Board::new([Lane::Queues; 3]), Instant::now());
        (0..3).for_each(|post| board.wake(post));
        let mut turn = |_| {
            let post = board.take(Lane::Queues, now).unwrap();
            board.finish(post, if post == 1 { Found::Nothing } else { Found::Plenty }, now);
            post
        };
        assert_eq!((0..7).map(&mut turn).collect::<Vec<_>>(), [0, 1, 2, 0, 2, 0, 2]);
    }

    #[test]
    fn a_free_thread_goes_where_there_are_fewest() {
        let (mut board, now) = (Board::new([Lane::Queues, Lane::Queues, Lane::Runs]), Instant::now());
        board.wake(0);
        board.take(Lane::Queues, now);
        board.finish(0, Found::Plenty, now);
        assert_eq!([(); 2].map(|()| board.take(Lane::Queues, now)), [Some(0); 2]);
        for _ in 0..2 {
            board.wake(1);
            assert_eq!(board.take(Lane::Queues, now), Some(1));
        }
        assert_eq!(board.take(Lane::Runs, now), None);
    }

    #[test]
    fn a_post_whose_keys_are_all_taken_gets_no_more_threads_for_a_while() {
        let (mut board, now) = (Board::new([Lane::Queues]), Instant::now());
        for _ in 0..2 {
            board.wake(0);
            board.take(Lane::Queues, now);
        }
        board.finish(0, Found::Crowded(Duration::from_millis(10)), now);
        board.finish(0, Found::Plenty, now);
        assert_eq!([(); 2].map(|()| board.take(Lane::Queues, now)), [Some(0), None]);
        assert_eq!(board.take(Lane::Queues, now + Duration::from_millis(200)), Some(0));
    }

    #[test]
    fn slow_handlers_double_with_each_call_until_one_finds_nothing() {
        let (mut board, now) = (Board::new([Lane::Queues]), Instant::now());
        let call = |board: &mut Board| {
            board.wake(0);
            std::iter::from_fn(|| board.take(Lane::Queues, now)).count()
        };
        assert_eq!([(); 4].map(|()| call(&mut board)), [1, 1, 2, 4]);
        board.finish(0, Found::Nothing, now);
        assert_eq!(call(&mut board), 1);
    }

    #[test]
    fn work_that_comes_during_a_turn_gets_another() {
        let (mut board, now) = (Board::new([Lane::Outbox]), Instant::now());
        board.wake(0);
        board.take(Lane::Outbox, now);
        board.wake(0);
        board.finish(0, Found::Nothing, now);
        assert_eq!(board.take(Lane::Outbox, now), Some(0));
        board.finish(0, Found::Nothing, now);
        assert!(!board.is_wanted(u32::MAX));
    }

    #[test]
    fn a_post_in_trouble_rests_for_longer_each_time() {
        let (mut board, mut now) = (Board::new([Lane::Queues]), Instant::now());
        board.wake(0);
        for millis in [50, 100, 200] {
            assert_eq!(board.take(Lane::Queues, now), Some(0));
            board.finish(0, Found::Trouble, now);
            assert_eq!(board.next(Lane::Queues, now), None);
            assert_eq!(board.end_of_next_rest(now), Some(now + Duration::from_millis(millis)));
            now += Duration::from_millis(millis);
        }
        assert_eq!(rest(u32::MAX), LONGEST_REST);
    }
}
