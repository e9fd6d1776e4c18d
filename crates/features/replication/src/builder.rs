//! Turning pending changes into messages, a batch of keys at a time.

use std::time::{Duration, Instant};

use backshift_db::{Db, Row};
use backshift_exec::handlers::Handlers;
use backshift_exec::{Options, Result};
use backshift_sql::Dialect;
use backshift_tree::{Tree, Visitor};
use backshift_value::Value;
use backshift_work::items;

use crate::changes::{Changes, Way};
use crate::install::{self, Intake};
use crate::message::{Envelope, Writer, key_text};
use crate::net::{IS_ASKED_FOR, IS_NEW, Net};
use crate::{Action, Plan};

/// Its data has `job` and `error`.
pub(crate) const FAILED_EVENT: &str = "backshift.replication.failed";
/// Keys that differ only beyond it keep an order that they do not need.
pub(crate) const ORDERING_KEY_LENGTH: usize = 500;
const MAX_KEYS: usize = 1000;
const MAX_BATCH_BYTES: usize = 8 << 20;
/// Within a backlog, new changes are fetched only this often: a large intake is slow to search until it is vacuumed.
const BETWEEN_PROMOTIONS: Duration = Duration::from_secs(1);

pub(crate) struct Builder<'p> {
    plan: Plan,
    changes: Changes,
    intakes: Vec<Intake>,
    tree: Tree<'p>,
    /// It goes round the keys in order, so that no key waits for ever and no batch reads what earlier ones left.
    after: Option<Row>,
    way: Way,
    keys_at_once: usize,
    next_promotion: Instant,
}

/// What a key's changes have come to.
enum Built {
    /// With whether the row exists.
    Nothing(bool),
    Message {
        action: Action,
        key: String,
        data: Option<String>,
    },
    Failed(String),
}

struct Collector<'c> {
    plan: &'c Plan,
    nets: &'c [Net],
    writer: Writer<'c>,
    /// For the first keys, as many as the memory allows.
    built: Vec<Built>,
    bytes: usize,
    has_secrets: bool,
    /// Changes that belong under their rows' own keys.
    respelled: Vec<Net>,
}

impl<'p> Builder<'p> {
    pub fn new(db: &mut Db, plan: Plan, way: Way, handlers: &dyn Handlers<'p>, options: &Options) -> Result<Self> {
        Ok(Self {
            changes: Changes::of(db, &plan.job)?,
            intakes: install::stored_job(db, &plan.job)?.installed.intakes,
            tree: plan.structure().prepare(handlers, db, options)?,
            plan,
            after: None,
            way,
            keys_at_once: MAX_KEYS,
            next_promotion: Instant::now(),
        })
    }

    /// Builds one batch in a transaction of its own. False at the end of a round.
    pub fn commit_batch(&mut self, db: &mut Db) -> Result<bool> {
        let promotes = self.is_to_promote();
        db.begin_behind(&self.changes.name("gate"), promotes)?;
        db.conclude(|db| self.batch(db, promotes))
    }

    /// It is alone while it does, since no other builder would see the keys that it has fetched.
    fn is_to_promote(&self) -> bool {
        self.way == Way::Up && (self.after.is_none() || Instant::now() >= self.next_promotion)
    }

    /// On SQLite, whose one writer is always alone, in the caller's transaction.
    pub fn join_batch(&mut self, db: &mut Db) -> Result<bool> {
        self.batch(db, self.is_to_promote())
    }

    /// Of two builders that take one key, the second fails on the changes that the first has removed.
    fn batch(&mut self, db: &mut Db, promotes: bool) -> Result<bool> {
        let (after, started) = (self.after.take(), Instant::now());
        if promotes {
            self.promote(db)?;
            self.next_promotion = Instant::now() + BETWEEN_PROMOTIONS.max(started.elapsed() * 4);
        }
        let mut nets = self.changes.next(db, &self.plan, self.way, after.as_ref(), self.keys_at_once)?;
        let (roots, is_full) =
            (Vec::from_iter(nets.iter().map(|net| net.key.clone())), nets.len() == self.keys_at_once);
        let (plan, has_secrets) = (&self.plan, self.tree.has_secrets());
        let mut collector = Collector {
            plan,
            nets: &nets,
            writer: Writer::new(plan),
            built: Vec::new(),
            bytes: 0,
            has_secrets,
            respelled: Vec::new(),
        };
        self.tree.read(db, &roots, &mut collector)?;
        let Collector { built, respelled, .. } = collector;
        nets.truncate(built.len());
        let Some(last) = nets.last().map(|net| net.key.clone()) else { return Ok(false) };
        self.changes.remove(db, plan, self.way, after.as_ref(), &last)?;
        self.store(db, &nets, built)?;
        respelled.iter().try_for_each(|net| self.changes.put(db, plan, net, None))?;
        let is_cut = nets.len() < roots.len();
        self.keys_at_once = if is_cut { nets.len() } else { (self.keys_at_once * 2).min(MAX_KEYS) };
        self.after = (is_full || is_cut).then_some(last);
        Ok(self.after.is_some())
    }

    fn promote(&self, db: &mut Db) -> Result<()> {
        // PostgreSQL would group in a hash table that spills to disk, and then sort as many rows anyway.
        let set_hashing = |db: &mut Db, to: &str| match db.dialect() {
            Dialect::Postgres => db.script(&format!("SET LOCAL enable_hashagg = {to}")),
            Dialect::Sqlite => Ok(()),
        };
        set_hashing(db, "off")?;
        for Intake { table, promotion, .. } in &self.intakes {
            db.execute(promotion, &[])?;
            db.execute(&format!("DELETE FROM {table}"), &[])?;
        }
        Ok(set_hashing(db, "DEFAULT")?)
    }

    fn store(&self, db: &mut Db, nets: &[Net], built: Vec<Built>) -> Result<()> {
        let (Self { plan, changes, .. }, mut messages) = (self, Vec::with_capacity(nets.len()));
        for (net, built) in nets.iter().zip(built) {
            let exists = match built {
                Built::Nothing(exists) => exists,
                Built::Message { action, key, data } => {
                    messages.push((net, action, key, data));
                    action != Action::Delete
                }
                Built::Failed(error) => {
                    changes.put(db, plan, net, Some(&error))?;
                    let data = serde_json::json!({"job": &*plan.job.name.value, "error": error});
                    items::announce(db, FAILED_EVENT, &plan.job.name, &data.to_string())?;
                    continue;
                }
            };
            if net.is_known == Some(!exists) {
                changes.set_known(db, plan, &net.key, exists)?;
            }
        }
        // A row whose key has changed must leave a receiver's unique indexes before it comes back.
        messages.sort_by_key(|(net, action, ..)| (*action != Action::Delete, net.at));
        let ids = self.ids(db, messages.len())?;
        let items = messages.into_iter().zip(ids).map(|((net, action, key, data), id)| {
            let envelope = Envelope { action, id, origin: net.origin.as_deref(), key: &key };
            let ordering_key =
                plan.job.name.chars().chain([' ']).chain(key.chars()).take(ORDERING_KEY_LENGTH).collect();
            Ok((envelope.around(plan, data.as_deref())?, ordering_key))
        });
        let items = items.collect::<Result<Vec<_>>>()?;
        let outlets = plan.job.outlets();
        let Some((last, others)) = outlets.split_last().filter(|_| !items.is_empty()) else { return Ok(()) };
        others.iter().try_for_each(|outlet| items::append(db, outlet, items.iter().cloned()))?;
        items::append(db, last, items.into_iter())
    }

    fn ids(&self, db: &mut Db, count: usize) -> Result<Vec<i64>> {
        let count = count as i64;
        if db.dialect() == Dialect::Postgres {
            let sequence = format!("{}backshift_replication_ids", self.changes.home);
            let sql = "SELECT nextval(own) FROM to_regclass($1) AS own, generate_series(1, $2::bigint)";
            return Ok(db
                .query(sql, &[sequence.into(), count.into()])?
                .iter()
                .filter_map(|row| row[0].as_int())
                .collect());
        }
        let sql = "UPDATE backshift_replication_state SET last_id = last_id + $1 RETURNING last_id";
        let last = db.value(sql, &[count.into()])?.as_int().unwrap_or_default();
        Ok((last - count + 1..=last).collect())
    }
}

impl Collector<'_> {
    fn has_room(&self) -> bool {
        self.bytes < MAX_BATCH_BYTES
    }

    fn finish(&mut self, net: &Net) -> Result<Built> {
        let (plan, mut exists) = (self.plan, self.writer.exists);
        // A collation such as `NOCASE` finds a row under a key that it does not have, or has no longer.
        let differs = |(own, asked): (&Value, &Value)| own.as_str().zip(asked.as_str()).is_some_and(|(a, b)| a != b);
        if exists && plan.dialect == Dialect::Sqlite && self.writer.key.iter().zip(&net.key).any(differs) {
            let whole = if net.added < 0 { net.whole.max(IS_NEW) } else { net.whole };
            self.respelled.push(Net { key: self.writer.key.clone(), added: 0, whole, ..net.clone() });
            exists = false;
        }
        let key = if exists { &self.writer.key } else { &net.key };
        let Some(action) = net.action(exists).filter(|action| plan.sends(*action) || net.whole == IS_ASKED_FOR) else {
            return Ok(Built::Nothing(exists));
        };
        let data = exists.then(|| self.writer.data.clone());
        self.bytes += data.as_ref().map_or(0, String::len);
        Ok(Built::Message { action, key: key_text(plan, &plan.fit_key(key)?)?, data })
    }
}

impl Visitor for Collector<'_> {
    fn start(&mut self, root: usize) -> Result<()> {
        self.writer.start(self.nets[root].shape());
        Ok(())
    }

    fn enter(&mut self, level: usize, values: &[Value]) -> Result<()> {
        if self.has_room() { self.writer.enter(level, values) } else { Ok(()) }
    }

    fn leave(&mut self, level: usize) -> Result<()> {
        if self.has_room() {
            self.writer.leave(level);
        }
        Ok(())
    }

    fn end(&mut self, root: usize, outcome: Result<()>) -> Result<()> {
        if self.has_room() {
            let built = outcome.and_then(|()| self.finish(&self.nets[root])).unwrap_or_else(|error| {
                let failure = if self.has_secrets { error.without_values() } else { error }.into_failure();
                Built::Failed(
                    [Some(self.plan.with_own_names(failure.message)), failure.hint]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join("; "),
                )
            });
            self.built.push(built);
        }
        Ok(())
    }
}
