//! Remembering what lookups found, while nothing can have changed it.
//!
//! That is knowable on SQLite. While this connection holds the write lock nobody else writes, and `data_version`
//! tells whether anybody did between two transactions. The compiler reports every table that a statement of this
//! connection can write, through triggers and cascades too; a lookup in one of those is never remembered.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use backshift_value::{Value, codec};
use foldhash::HashMap;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

const MAX_BYTES: usize = 12 << 20;
/// What the hash table and the allocator add to each answer.
const OVERHEAD_BYTES: usize = 64;
/// A lookup whose keys have rarely repeated after this many is not worth remembering.
const TRIAL_MISSES: u64 = 20_000;

/// The built-in functions whose result depends on their arguments alone.
const PURE_FUNCTIONS: [&str; 18] = [
    "abs", "coalesce", "count", "glob", "ifnull", "iif", "instr", "length", "like", "lower", "ltrim", "max", "min",
    "nullif", "rtrim", "substr", "trim", "upper",
];

#[derive(Default)]
struct Seen {
    calls_impure_function: bool,
    writable: HashSet<String>,
}

/// Listens to the connection's compiler.
#[derive(Default)]
pub(super) struct Witness {
    seen: Mutex<Seen>,
    /// Rises whenever what has been remembered may be wrong.
    generation: AtomicU64,
    /// Rises whenever a statement may have come to read other tables.
    schema: AtomicU64,
    /// What all lookups hold together.
    bytes: Arc<AtomicUsize>,
}

impl Witness {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn authorizer(self: Arc<Self>) -> impl FnMut(AuthContext<'_>) -> Authorization + Send + 'static {
        move |context| {
            let mut seen = self.seen();
            match context.action {
                AuthAction::Function { function_name: name } => {
                    let is_own = name.starts_with("backshift_") && name != "backshift_uuid";
                    seen.calls_impure_function |= !is_own && !PURE_FUNCTIONS.contains(&name);
                }
                AuthAction::Insert { table_name }
                | AuthAction::Update { table_name, .. }
                | AuthAction::Delete { table_name } => {
                    if seen.writable.insert(table_name.to_lowercase()) {
                        self.data_changed();
                    }
                }
                AuthAction::Read { .. } | AuthAction::Select | AuthAction::Recursive | AuthAction::Pragma { .. } => {}
                AuthAction::Transaction { .. } | AuthAction::Savepoint { .. } => {}
                _ => self.schema_changed(),
            }
            Authorization::Allow
        }
    }

    /// Whether all that was compiled since the last call depends on tables and parameters alone.
    pub fn take_purity(&self) -> bool {
        !std::mem::take(&mut self.seen().calls_impure_function)
    }

    pub fn data_changed(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub fn schema_changed(&self) {
        self.schema.fetch_add(1, Ordering::Relaxed);
        self.data_changed();
    }
}

/// Flat, since following pointers to an answer would take as long as asking SQLite.
#[derive(Default)]
struct Answers {
    by_integer: HashMap<i64, Range<u32>>,
    by_bytes: HashMap<Box<[u8]>, Range<u32>>,
    values: Vec<Value>,
}

/// One lookup's answers, by its parameters.
pub(super) struct Memo {
    tables: HashSet<String>,
    schema: u64,
    generation: Option<u64>,
    is_usable: bool,
    answers: Answers,
    key: Vec<u8>,
    bytes: usize,
    all_bytes: Arc<AtomicUsize>,
    hits: u64,
    misses: u64,
}

impl Memo {
    pub fn new(tables: HashSet<String>, witness: &Witness) -> Self {
        let (answers, key, schema) = (Default::default(), Vec::new(), witness.schema.load(Ordering::Relaxed));
        Self {
            tables,
            schema,
            generation: None,
            is_usable: false,
            answers,
            key,
            bytes: 0,
            all_bytes: witness.bytes.clone(),
            hits: 0,
            misses: 0,
        }
    }

    /// Whether it may be asked, and told.
    #[inline]
    pub fn is_usable(&mut self, witness: &Witness) -> bool {
        let generation = Some(witness.generation.load(Ordering::Relaxed));
        if self.generation != generation {
            self.generation = generation;
            self.forget();
            self.is_usable = self.pays()
                && self.schema == witness.schema.load(Ordering::Relaxed)
                && self.tables.is_disjoint(&witness.seen().writable);
        }
        self.is_usable
    }

    fn forget(&mut self) {
        self.answers = Default::default();
        self.all_bytes.fetch_sub(std::mem::take(&mut self.bytes), Ordering::Relaxed);
    }

    fn pays(&self) -> bool {
        self.misses < TRIAL_MISSES || self.hits >= self.misses / 4
    }

    /// The values of all the answer's rows.
    #[inline]
    pub fn recall(&mut self, parameters: &[Value]) -> Option<&[Value]> {
        let range = match parameters {
            [Value::Int(key)] => self.answers.by_integer.get(key)?,
            _ => {
                self.key.clear();
                parameters.iter().for_each(|value| codec::write(value, &mut self.key));
                self.answers.by_bytes.get(self.key.as_slice())?
            }
        };
        self.hits += 1;
        Some(&self.answers.values[range.start as usize..range.end as usize])
    }

    /// Keeps the answer that the last [`Memo::recall`] lacked.
    pub fn remember(&mut self, parameters: &[Value], values: Vec<Value>) {
        self.misses += 1;
        if !self.pays() {
            self.generation = None;
        } else if self.all_bytes.load(Ordering::Relaxed) < MAX_BYTES {
            let bytes = OVERHEAD_BYTES + self.key.len() + values.iter().map(Value::size).sum::<usize>();
            self.bytes += bytes;
            self.all_bytes.fetch_add(bytes, Ordering::Relaxed);
            let start = self.answers.values.len() as u32;
            let range = start..start + values.len() as u32;
            self.answers.values.extend(values);
            match parameters {
                [Value::Int(key)] => self.answers.by_integer.insert(*key, range),
                _ => self.answers.by_bytes.insert(self.key.as_slice().into(), range),
            };
        }
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        self.forget();
    }
}
