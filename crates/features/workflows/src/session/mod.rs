//! Working on items inside the caller's transaction, on one connection.

mod batch;
mod constraints;
mod coverage;
mod entrances;
mod events;
mod orders;
mod report;
mod save;
mod signals;
mod tasks;
mod trail;

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use backshift_db::{Db, Row};
use backshift_exec::handlers::{HandlerSpec, Handling, Outcome, Post};
use backshift_exec::{Error, Kind, Options, Result};

pub use coverage::Way;
pub use entrances::{Start, Verdict, id_of};
pub use events::Arrival;
pub(crate) use orders::{ABORTED, RETRIED, SKIPPED};
pub use orders::{Action, Order};
pub use report::{HistoryLine, ItemReport, NodeReport};
pub(crate) use save::FAILED;
pub use trail::{Station, Trail};

use crate::graph::{Workflow, Workflows};

/// Each version that is kept holds a whole project.
const MOST_VERSIONS: usize = 16;

/// One version of a project, in a process that can run its handlers.
pub trait Host: Any + Send + Sync {
    fn workflows(&self) -> &Workflows;
    /// The number of its deployment.
    fn version(&self, db: &mut Db) -> Result<i64>;
    /// Another deployment.
    fn at(&self, db: &mut Db, version: i64) -> Result<Arc<dyn Host>>;
    /// False where it needs a native handler that this process has not registered.
    fn can_run(&self, spec: &HandlerSpec) -> bool;
    fn prepare(&self, db: &mut Db, spec: &HandlerSpec, options: Options) -> Result<Box<dyn Handling + '_>>;
    /// Whether errors must leave out the database's own words, which may quote a value.
    fn has_secrets(&self) -> bool;
    fn has_mail(&self) -> bool;
    /// With no `/` at its end.
    fn console_url(&self) -> Option<&str>;
    fn post(&self, db: &mut Db, posts: Vec<Post>) -> Result<()>;
}

/// By the address of the spec, which the host keeps in place.
#[derive(Default)]
struct Handlings<'h> {
    linked: HashMap<usize, Box<dyn Handling + 'h>>,
    runnable: HashMap<usize, bool>,
}

self_cell::self_cell! {
    struct Edition {
        owner: Arc<dyn Host>,
        #[not_covariant]
        dependent: Handlings,
    }
}

/// It keeps the versions that its items follow, and their nodes' prepared statements.
pub struct Session {
    host: Arc<dyn Host>,
    version: Option<i64>,
    options: Options,
    editions: HashMap<i64, Edition>,
    /// Whether deferred constraints are checked, and when the catalog said so.
    checks_constraints: Option<(bool, std::time::Instant)>,
}

impl Session {
    /// New items follow the host's definitions.
    pub fn new(host: Arc<dyn Host>, options: Options) -> Self {
        Self { host, version: None, options, editions: HashMap::new(), checks_constraints: None }
    }

    fn version(&mut self, db: &mut Db) -> Result<i64> {
        let version = self.version.map_or_else(|| self.host.version(db), Ok)?;
        Ok(*self.version.insert(version))
    }

    fn edition(&mut self, db: &mut Db, version: i64) -> Result<&mut Edition> {
        let is_own = self.version(db)? == version;
        match self.editions.entry(version) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(place) => {
                let host = if is_own { self.host.clone() } else { self.host.at(db, version)? };
                Ok(place.insert(Edition::new(host, |_| Handlings::default())))
            }
        }
    }

    /// Between batches, since their items point into the versions.
    fn forget_surplus_versions(&mut self) {
        if self.editions.len() > MOST_VERSIONS {
            self.editions.retain(|version, _| Some(*version) == self.version);
        }
    }

    fn workflow(&mut self, db: &mut Db, version: i64, name: &str) -> Result<Arc<Workflow>> {
        let workflows = self.edition(db, version)?.borrow_owner().workflows();
        workflows.by_name.get(&name.into()).cloned().ok_or_else(|| workflows.unknown(name))
    }

    /// The host's own.
    fn newest(&mut self, db: &mut Db, name: &str) -> Result<Arc<Workflow>> {
        let version = self.version(db)?;
        self.workflow(db, version, name)
    }
}

impl Edition {
    fn can_run(&mut self, spec: &HandlerSpec) -> bool {
        let address = std::ptr::from_ref(spec).addr();
        self.with_dependent_mut(|host, handlings| {
            *handlings.runnable.entry(address).or_insert_with(|| host.can_run(spec))
        })
    }

    /// Answers for every state.
    fn run(&mut self, db: &mut Db, spec: &HandlerSpec, states: &mut [Row], options: &Options) -> Result<Vec<Outcome>> {
        self.with_dependent_mut(|host, handlings| {
            let handling = match handlings.linked.entry(std::ptr::from_ref(spec).addr()) {
                Entry::Occupied(linked) => linked.into_mut(),
                Entry::Vacant(place) => match host.prepare(db, spec, options.clone()) {
                    Ok(handling) => place.insert(handling),
                    Err(error) if error.kind == Kind::Fatal && error.is_inherent() => {
                        return Ok(vec![Outcome::Failed(error); states.len()]);
                    }
                    Err(error) => return Err(error),
                },
            };
            let outcomes = handling.update(db, states, None)?;
            let failures = outcomes
                .iter()
                .filter_map(|outcome| if let Outcome::Failed(error) = outcome { Some(error) } else { None });
            // Such a failure says nothing about the node, so the whole transaction is to be tried again.
            let is_passing = |error: &&Error| !error.is_inherent() || !db.in_transaction();
            failures.clone().find(is_passing).cloned().map_or(Ok(()), Err)?;
            Ok(outcomes)
        })
    }
}
