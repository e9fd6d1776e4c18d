//! Work items, against both databases, with consumers of the tests' own.

mod couriers;
mod crashes;
mod failures;
mod limits;
mod ordering;
mod sending;
mod shelves;
mod sql_clients;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use backshift_db::{Address, Db, Settings};
use backshift_exec::Result;
use backshift_testbed::{TestDb, each_database};
use backshift_work::items::{self, Channel, Consumer, Disposition, Drain, Entry, Filter, Item, NewItem, Step};
use jiff::{SignedDuration, Timestamp};

const Q: &str = "queue Q";
static GO_ON: AtomicBool = AtomicBool::new(false);

/// A database with channels, a table `done`, and a clock that can be put forward.
struct Rig<'a> {
    test: &'a TestDb,
    db: Db,
    channel: Channel,
    ahead: Arc<AtomicI64>,
}

fn each_rig(channel: Channel, mut test: impl FnMut(&mut Rig)) {
    each_database(|db| test(&mut Rig::new(db, channel.clone())));
}

fn on_postgres(channel: Channel, test: impl FnOnce(&mut Rig)) {
    if let Some(db) = TestDb::postgres() {
        test(&mut Rig::new(&db, channel));
    }
}

fn no_retries() -> Channel {
    Channel { retries: 0, ..Channel::new(Q) }
}

fn open(url: &str) -> Db {
    Db::open(&Address::parse(url, ".".as_ref()).unwrap(), &Settings::default()).unwrap()
}

impl<'a> Rig<'a> {
    fn new(test: &'a TestDb, channel: Channel) -> Self {
        let (mut db, ahead) = (open(test.url()), Arc::new(AtomicI64::new(0)));
        let seconds = ahead.clone();
        let clock = move || Timestamp::now() + SignedDuration::from_secs(seconds.load(Ordering::Relaxed));
        db.configure(&Settings { clock: Some(Arc::new(clock)), ..Settings::default() }).unwrap();
        let done = "CREATE TABLE done (id SERIAL KEY, payload text NOT NULL CHECK (payload NOT LIKE 'bad%'));";
        db.transaction(|db| db.create_engine_tables(&format!("{done}{}{}", items::TABLES, items::SHELF_INDEXES)))
            .unwrap();
        let mut rig = Self { test, db, channel, ahead };
        rig.deploy(&[]).unwrap();
        rig
    }

    fn deploy(&mut self, others: &[Channel]) -> Result<Vec<String>> {
        let channels = [std::slice::from_ref(&self.channel), others].concat();
        self.db.transaction(|db| items::deploy(db, &channels))
    }

    fn pass(&self, seconds: i64) {
        self.ahead.fetch_add(seconds, Ordering::Relaxed);
    }

    fn send(&mut self, items: impl IntoIterator<Item = NewItem>) -> Vec<Option<i64>> {
        items::enqueue(&mut self.db, Q, &items.into_iter().collect::<Vec<_>>()).unwrap()
    }

    fn send_numbers(&mut self, count: usize) {
        self.send((0..count).map(|number| NewItem::new(number.to_string())));
    }

    fn drain(&mut self) -> Step {
        self.drain_with(&mut record())
    }

    /// Gives the last step, which found nothing.
    fn drain_with(&mut self, consumer: &mut dyn Consumer) -> Step {
        self.finish(Drain::new(self.channel.clone()), consumer)
    }

    /// A new drain takes one item. This one has been through some, and takes many.
    fn warm_drain(&mut self) -> Drain {
        let mut drain = Drain::new(self.channel.clone());
        let mut nothing = batches(|_, items| Ok(vec![Disposition::Done; items.len()]));
        for _ in 0..3 {
            self.send_numbers(1);
            drain.step(&mut self.db, &mut nothing, &GO_ON).unwrap();
        }
        drain
    }

    fn finish(&mut self, mut drain: Drain, consumer: &mut dyn Consumer) -> Step {
        loop {
            let step = drain.step(&mut self.db, consumer, &GO_ON).unwrap();
            if !step.more {
                return step;
            }
        }
    }

    /// Those of a new drain that found work.
    fn steps(&mut self, consumer: &mut dyn Consumer) -> Vec<Step> {
        let mut drain = Drain::new(self.channel.clone());
        let steps = std::iter::repeat_with(|| drain.step(&mut self.db, consumer, &GO_ON).unwrap());
        steps.take_while(|step| step.more).collect()
    }

    fn done(&self) -> Vec<String> {
        self.test.column("SELECT payload FROM done ORDER BY id")
    }

    #[track_caller]
    fn assert_done_once(&self, count: usize) {
        let counts = self.test.rows("SELECT count(*), count(DISTINCT payload) FROM done");
        assert_eq!(counts, [[count.to_string(), count.to_string()]]);
    }

    fn entries(&mut self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut keep = |entry| {
            entries.push(entry);
            true
        };
        items::browse(&mut self.db, Q, &Filter::default(), &mut keep).unwrap();
        entries
    }

    /// Each as `payload state`.
    fn left(&mut self) -> Vec<String> {
        self.entries().iter().map(|entry| format!("{} {}", entry.payload, entry.state.name())).collect()
    }
}

fn keyed(payload: &str, key: &str) -> NewItem {
    NewItem { ordering_key: Some(key.into()), ..NewItem::new(payload) }
}

struct Batches<F>(F);

impl<F: FnMut(&mut Db, &[Item]) -> Result<Vec<Disposition>>> Consumer for Batches<F> {
    fn handle(&mut self, db: &mut Db, items: &[Item]) -> Result<Vec<Disposition>> {
        self.0(db, items)
    }
}

fn batches(handle: impl FnMut(&mut Db, &[Item]) -> Result<Vec<Disposition>>) -> impl Consumer {
    Batches(handle)
}

/// Runs the statement for each item, with the payload as `$1`.
fn run_each(db: &mut Db, sql: &str, items: &[Item]) -> Result<Vec<Disposition>> {
    let one = |item: &Item| {
        let outcome = db.tentatively(|db| db.execute(sql, &[(*item.payload).into()]))?;
        Ok(outcome.map_or_else(|error| Disposition::Failed(error.into()), |_| Disposition::Done))
    };
    items.iter().map(one).collect()
}

const RECORD: &str = "INSERT INTO done (payload) VALUES ($1)";

/// Copies payloads to `done`, which refuses those that start with `bad`.
fn record() -> impl Consumer {
    batches(|db, items| run_each(db, RECORD, items))
}

/// Steps until nothing is ready, also for other workers.
fn work_off(db: &mut Db, channel: &Channel, consumer: &mut dyn Consumer) {
    let mut drain = Drain::new(channel.clone());
    until_idle(|| drain.step(db, consumer, &GO_ON).unwrap());
}

fn until_idle(mut step: impl FnMut() -> Step) {
    loop {
        match step() {
            Step { more: true, .. } => {}
            Step { is_pending: true, .. } => std::thread::sleep(std::time::Duration::from_millis(5)),
            _ => return,
        }
    }
}

/// Each thread has a connection of its own.
fn in_threads(count: usize, url: &str, work: impl Fn(&mut Db) + Sync) {
    std::thread::scope(|scope| (0..count).for_each(|_| _ = scope.spawn(|| work(&mut open(url)))));
}
