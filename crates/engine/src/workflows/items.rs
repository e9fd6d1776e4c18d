//! Starting, finding and steering items.

use backshift_db::{Db, Row};
use backshift_definitions::Cause;
use backshift_exec::Kind;
use backshift_workflows::people::Notify;
use backshift_workflows::{Action, ItemFilter, ItemReport, ItemSummary, Order, Session, Start, Trail, Verdict, search};
use schemars::JsonSchema;
use serde::Serialize;

use super::host::{session, with_waiting};
use crate::feature::Site;
use crate::targets::ProjectTargets;
use crate::{Connection, Error, Result};

/// Refusals beyond these are only counted.
const MOST_REFUSALS: usize = 100;
/// How many items are read at a time.
const STRETCH: usize = 500;
/// How many items one page looks at.
const LOOKED_AT: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ItemPage {
    /// A search may find few or none, and still have a next page.
    pub items: Vec<ItemSummary>,
    /// The id below which the next page starts.
    pub next: Option<i64>,
}

/// An item to start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewItem {
    /// What tells it from the workflow's other items.
    pub key: String,
    /// By default, `MAIN`.
    pub process: Option<String>,
    /// As text that their types read.
    pub attributes: Vec<(String, String)>,
}

/// What came of an order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Ordered {
    /// How many items obeyed.
    pub changed: u64,
    /// How many items did not take the order.
    pub refused: u64,
    /// The first hundred.
    pub refusals: Vec<Refusal>,
}

/// Why an item did not take an order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Refusal {
    /// The item's key.
    pub key: String,
    /// What stands in the way.
    pub reason: String,
    /// What to do about it.
    pub hint: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub cause: Option<Cause>,
}

impl NewItem {
    /// An item with this key, which starts in `MAIN`.
    pub fn new(key: impl Into<String>) -> Self {
        Self { key: key.into(), process: None, attributes: Vec::new() }
    }

    /// Sets an attribute.
    pub fn attribute(mut self, name: &str, value: impl ToString) -> Self {
        self.attributes.push((name.to_owned(), value.to_string()));
        self
    }
}

impl From<NewItem> for Start {
    fn from(NewItem { key, process, attributes }: NewItem) -> Self {
        let values = attributes.into_iter().map(|(name, text)| (name.as_str().into(), text.into()));
        Self { key, process: process.as_deref().map(Into::into), values: values.collect() }
    }
}

/// What the items' state forbids is no failure of the database.
fn refused(error: backshift_exec::Error) -> Error {
    if error.kind == Kind::Action { Error::from_refusal(error) } else { error.into() }
}

/// One that has been removed counts for as long as it has items.
fn require_known(targets: &ProjectTargets, db: &mut Db, workflow: &str) -> Result<()> {
    match targets.project.workflow(workflow) {
        Err(unknown) if !backshift_workflows::has_items(db, workflow)? => Err(unknown),
        _ => Ok(()),
    }
}

impl Connection {
    fn with_items<T>(
        &mut self,
        only_reads: bool,
        work: impl FnOnce(&ProjectTargets, &mut Session, &mut Db) -> Result<T>,
    ) -> Result<T> {
        self.as_caller(only_reads, |targets, caller| {
            let make = |options: &backshift_exec::Options| session(&targets.engine, &targets.project, options.clone());
            caller.keeping(make, |session, db| work(targets, session, db))
        })
    }

    /// Starts all the items or none, and takes each as far as it goes without waiting. A node that fails is no error.
    pub fn start_workflow(&mut self, workflow: &str, items: impl IntoIterator<Item = NewItem>) -> Result<()> {
        let starts: Vec<Start> = items.into_iter().map(Into::into).collect();
        self.with_items(false, |targets, session, db| {
            let definition = targets.project.workflow(workflow)?;
            for start in &starts {
                definition.check_start(start).map_err(Error::from_mistake)?;
            }
            session.start(db, workflow, starts)?.into_iter().try_for_each(|outcome| outcome.map_err(refused))
        })
    }

    /// With at most so many lines of its history.
    pub fn workflow_item(&mut self, workflow: &str, key: &str, lines: usize) -> Result<ItemReport> {
        self.with_items(true, |targets, session, db| {
            require_known(targets, db, workflow)?;
            session.report(db, workflow, key, lines).map_err(refused)
        })
    }

    /// Its diagram with the path that it has taken, its nodes, and its relatives.
    #[doc(hidden)]
    pub fn workflow_trail(&mut self, workflow: &str, key: &str) -> Result<Trail> {
        self.with_items(true, |_, session, db| session.trail(db, workflow, key).map_err(refused))
    }

    /// At most `limit` of the matching items, newest first. It is for those who must not see secrets, and so does not
    /// search by a sensitive attribute.
    #[doc(hidden)]
    pub fn workflow_page(&mut self, filter: &ItemFilter, below: Option<i64>, limit: usize) -> Result<ItemPage> {
        let filter = self.respelled(filter.clone())?;
        let page = self.with_items(true, |targets, _, db| {
            let secrets = targets.project.features.workflows.iter().flat_map(|workflow| &workflow.attributes);
            let mut secrets = secrets.filter(|field| field.sensitive).map(|field| &field.name);
            if let Some(secret) = secrets.find(|secret| filter.attributes.iter().any(|(name, _)| secret.is(name))) {
                return Err(Error::wrong("where", format!("`{secret}` is sensitive, and cannot be searched by"), None));
            }
            let (mut page, mut looked_at) = (ItemPage { items: Vec::new(), next: below.or(Some(i64::MAX)) }, 0);
            while let Some(below) = page.next.filter(|_| page.items.len() <= limit && looked_at < LOOKED_AT) {
                let most = if looked_at == 0 { limit.saturating_add(1) } else { STRETCH };
                let (found, next) = search(db, &filter, below, most)?;
                page.items.extend(found);
                (page.next, looked_at) = (next, looked_at + most);
            }
            if page.items.len() > limit {
                page.items.truncate(limit);
                page.next = page.items.last().map(|last| last.id);
            }
            Ok(page)
        })?;
        if page.items.is_empty() && page.next.is_none() && below.is_none() {
            self.check_names(&filter)?;
        }
        Ok(page)
    }

    /// Gives `each` the matching items, newest first, for as long as it wants another.
    pub fn workflow_items(&mut self, filter: &ItemFilter, mut each: impl FnMut(ItemSummary) -> bool) -> Result<()> {
        self.pages(filter.clone(), |_, _, page| Ok(page.into_iter().all(&mut each)))
    }

    /// Gives the order to one item, and takes it on. A node that then fails is no error.
    pub fn order_item(&mut self, workflow: &str, key: &str, order: impl Into<Order>) -> Result<()> {
        let order = order.into();
        self.with_items(false, |targets, session, db| {
            require_known(targets, db, workflow)?;
            let id = backshift_workflows::id_of(db, workflow, key).map_err(refused)?;
            let outcomes = session.order(db, &[id], &ItemFilter::default(), &order)?;
            outcomes.into_iter().try_for_each(|(_, outcome)| outcome.map_err(refused))
        })
    }

    /// Gives the order to each matching item. Outside [`Connection::transaction`], they commit in small groups.
    pub fn order_items(&mut self, filter: &ItemFilter, order: impl Into<Order>) -> Result<Ordered> {
        let (order, mut ordered) = (order.into(), Ordered::default());
        self.pages(filter.clone().fit_for(&order.action), |this, filter, page| {
            let ids: Vec<_> = page.iter().map(|item| item.id).collect();
            for (key, outcome) in
                this.with_items(false, |_, session, db| Ok(session.order(db, &ids, filter, &order)?))?
            {
                let Err(error) = outcome else {
                    ordered.changed += 1;
                    continue;
                };
                ordered.refused += 1;
                let failure = error.into_failure();
                let refusal = Refusal { key, reason: failure.message, hint: failure.hint, cause: failure.cause };
                ordered.refusals.extend((ordered.refusals.len() < MOST_REFUSALS).then_some(refusal));
            }
            Ok(true)
        })?;
        Ok(ordered)
    }

    /// How many items [`Connection::order_items`] would give the order to.
    #[doc(hidden)]
    pub fn count_items_for(&mut self, filter: &ItemFilter, action: &Action) -> Result<u64> {
        let mut count = 0;
        self.workflow_items(&filter.clone().fit_for(action), |_| {
            count += 1;
            true
        })?;
        Ok(count)
    }

    fn respelled(&mut self, mut filter: ItemFilter) -> Result<ItemFilter> {
        self.with_items(true, |targets, _, db| {
            if let Some(newest) = filter.workflow.as_ref().and_then(|name| targets.project.features.workflows.get(name))
            {
                filter.respell(newest);
            }
            filter.workflow.iter().try_for_each(|name| require_known(targets, db, name))
        })?;
        Ok(filter)
    }

    fn pages(
        &mut self,
        filter: ItemFilter,
        mut visit: impl FnMut(&mut Self, &ItemFilter, Vec<ItemSummary>) -> Result<bool>,
    ) -> Result<()> {
        let (filter, mut next, mut has_matched) = (self.respelled(filter)?, Some(i64::MAX), false);
        while let Some(below) = next {
            let page;
            (page, next) = self.with_items(true, |_, _, db| Ok(search(db, &filter, below, STRETCH)?))?;
            has_matched |= !page.is_empty();
            if !page.is_empty() && !visit(self, &filter, page)? {
                break;
            }
        }
        if has_matched { Ok(()) } else { self.check_names(&filter) }
    }

    /// Only once nothing has matched, since an item of an earlier version may match by a name that the newest lacks.
    fn check_names(&mut self, filter: &ItemFilter) -> Result<()> {
        let Some(name) = &filter.workflow else { return Ok(()) };
        self.with_items(true, |targets, _, _| {
            let checked = targets.project.features.workflows.get(name).map(|newest| filter.check_names(newest));
            checked.unwrap_or(Ok(())).map_err(Error::from_mistake)
        })
    }

    /// Locks the item, and gives `answer` its `notify` node as the item's own version has it.
    pub(crate) fn with_waiting(
        &mut self,
        item: i64,
        place: &str,
        answer: impl FnOnce(&mut Db, Site, &Notify, &mut Row) -> Result<Verdict>,
    ) -> Result<()> {
        self.with_items(false, |_, session, db| {
            let waits = with_waiting(session, db, item, place, answer)?;
            waits
                .then_some(())
                .ok_or_else(|| Error::refused("the workflow no longer waits for this notification", None))
        })
    }
}
