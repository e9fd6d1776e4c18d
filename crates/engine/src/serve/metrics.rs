//! What Prometheus reads: this server's counters, and the whole database's backlogs.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use backshift_work::Status;
use backshift_work::server::{Note, Vitals};
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Health;

/// Counting a backlog reads all of it, so scrapes share one count for ten times as long as it took.
const REST_FACTOR: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_secs(1);

type Labels = Vec<(&'static str, String)>;

pub(super) struct Metrics {
    registry: Registry,
    items: Family<Labels, Counter>,
    batches: Family<Labels, Histogram>,
    runs: Family<Labels, Counter>,
    troubles: Counter,
    /// With the time until which it serves.
    health: Mutex<Option<(Health, Instant)>>,
}

/// The library writes values as they are, and a name may hold any character.
fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    pairs.iter().map(|(name, value)| (*name, escaped(value))).collect()
}

impl Metrics {
    pub fn new() -> Self {
        let (items, runs, troubles): (Family<_, _>, Family<_, _>, Counter) = Default::default();
        let batches: Family<_, _> = Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));
        let mut registry = Registry::with_prefix("backshift");
        registry.register("items", "Attempts at items by this server, by outcome", items.clone());
        registry.register("batch_seconds", "How long its batches and deliveries took", batches.clone());
        registry.register("runs", "Runs that this server executed, by how they ended", runs.clone());
        registry.register("troubles", "Times that this server became unable to do something", troubles.clone());
        Self { registry, items, batches, runs, troubles, health: Mutex::default() }
    }

    pub fn count(&self, note: &Note) {
        let add_items = |channel: &str, outcome, count| {
            self.items.get_or_create(&labels(&[("channel", channel), ("outcome", outcome)])).inc_by(count);
        };
        match note {
            Note::Handled { channel, items, seconds } => {
                add_items(channel, "done", *items);
                self.batches.get_or_create(&labels(&[("channel", channel)])).observe(*seconds);
            }
            Note::ItemFailed { channel, kept, .. } => add_items(channel, if *kept { "kept" } else { "retried" }, 1),
            Note::RunEnded { name, status, .. } => {
                self.runs.get_or_create(&labels(&[("name", name), ("status", status.name())])).inc();
            }
            Note::Trouble { .. } => _ = self.troubles.inc(),
            _ => {}
        }
    }

    /// The database's figures are left out while it cannot be read.
    pub fn scrape(&self, vitals: &Vitals, read: impl FnOnce() -> Option<Health>) -> Result<String, std::fmt::Error> {
        let mut gauges = Gauges(Registry::with_prefix("backshift"));
        gauges.one("up", "Whether this server can work", vitals.problem.is_none().into());
        gauges.one("deployment", "The version of the definitions that it serves", vitals.deployment);
        let busy = vitals.busy.iter().map(|(lane, busy)| (labels(&[("work", lane.name())]), *busy as i64));
        gauges.many("busy_threads", "Its threads that are at work", busy);

        let (mut health, asked) = (self.health.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        health.take_if(|(_, until)| *until <= asked);
        if health.is_none() && vitals.problem.is_none() {
            *health = read().map(|read| (read, asked + (asked.elapsed() * REST_FACTOR).max(SHORTEST_REST)));
        }
        health.iter().for_each(|(health, _)| gauges.describe(health));

        let mut text = String::new();
        [&self.registry, &gauges.0].into_iter().try_for_each(|registry| encode_registry(&mut text, registry))?;
        encode_eof(&mut text).map(|()| text)
    }
}

struct Gauges(Registry);

impl Gauges {
    fn one(&mut self, name: &str, help: &str, value: i64) {
        let gauge: Gauge = Gauge::default();
        gauge.set(value);
        self.0.register(name, help, gauge);
    }

    fn many(&mut self, name: &str, help: &str, values: impl Iterator<Item = (Labels, i64)>) {
        let family = Family::<Labels, Gauge>::default();
        values.for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        self.0.register(name, help, family);
    }

    fn describe(&mut self, health: &Health) {
        self.one("problems", "The problems that `backshift status` lists", health.problems.len() as i64);
        self.one("servers", "The servers that are alive", health.workers.len() as i64);
        let counts = health.backlogs.iter().flat_map(|backlog| {
            [
                ("ready", backlog.ready),
                ("waiting", backlog.waiting),
                ("failed", backlog.failed),
                ("expired", backlog.expired),
            ]
            .map(|(state, count)| (labels(&[("channel", &backlog.channel), ("state", state)]), count as i64))
        });
        self.many("backlog_items", "The items that are not done", counts);
        let ages = health.backlogs.iter().map(|backlog| {
            let age = backlog.ready_since.map_or(0, |since| health.at.duration_since(since).as_secs().max(0));
            (labels(&[("channel", &backlog.channel)]), age)
        });
        self.many("backlog_age_seconds", "How long the oldest ready item has waited", ages);
        let runs = [Status::Running, Status::Failed, Status::Abandoned].into_iter().map(|status| {
            (labels(&[("status", status.name())]), health.runs.iter().filter(|run| run.status == status).count() as i64)
        });
        self.many("open_runs", "The runs that `backshift status` lists", runs);
        let due = health.waiting.iter().filter(|run| run.due_at.is_some()).count();
        self.one("due_runs", "The queued runs that are due and have not started", due as i64);
    }
}
