//! Taking an event to its subscriptions, phase by phase.

use std::sync::Arc;
use std::time::Instant;

use backshift_db::Db;
use backshift_exec::{Error, Failure, Kind, Options, Result};
use backshift_work::items::{self, Channel, DEFAULT_PRIORITY, Direction, Item, NewItem};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Host;
use crate::event::{Event, Subscription};
use crate::handlings::{Answer, Handlings, is_past};
use crate::recipient::copy;

/// Subscriptions that raise each other's events would otherwise never end. It is low, since a cycle with two of them
/// doubles its work at each level.
const MAX_DEPTH: u32 = 10;
const MAX_KEY_CHARACTERS: usize = 500;

/// What one subscription made of an event, by the time that raising it returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Delivery {
    /// The subscription's name.
    pub subscription: String,
    /// Lower phases run first.
    pub phase: u32,
    /// What became of it.
    pub status: DeliveryStatus,
    /// Why it failed.
    pub error: Option<Failure>,
}

/// What became of one subscription when its event was raised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    /// It has run.
    Done,
    /// Its condition did not hold.
    Skipped,
    /// It was undone, and the event is kept for it alone.
    Failed,
    /// It is left to the workers.
    Deferred,
}

impl Delivery {
    fn new(subscription: &Subscription, answer: Option<Answer>) -> Self {
        let (status, error) = match answer {
            None => (DeliveryStatus::Deferred, None),
            Some(Answer::Done) => (DeliveryStatus::Done, None),
            Some(Answer::Skipped) => (DeliveryStatus::Skipped, None),
            Some(Answer::Failed(error) | Answer::Malformed(error)) => {
                (DeliveryStatus::Failed, Some(error.into_failure()))
            }
        };
        Self { subscription: subscription.name().to_string(), phase: subscription.phase, status, error }
    }
}

self_cell::self_cell! {
    struct Linked {
        owner: Arc<dyn Host>,
        #[not_covariant]
        dependent: Handlings,
    }
}

/// Raises events on one connection, and keeps their subscriptions' prepared statements.
pub struct Raiser(Linked);

impl Raiser {
    /// `options.nesting` is how many events deep its own are, from 1.
    pub fn new(host: Arc<dyn Host>, options: Options) -> Self {
        Self(Linked::new(host, |host| Handlings::new(&**host, options)))
    }

    /// In the caller's transaction. A subscription that fails is no error.
    pub fn raise(&mut self, db: &mut Db, event: &str, key: &str, data: &str) -> Result<Vec<Delivery>> {
        self.0.with_dependent_mut(|_, handlings| {
            let event = handlings.host.messaging().event(event)?;
            let (payload, key, depth) = (data.into(), Some(key.into()), handlings.options.nesting);
            let items =
                [event.occurrence(Item { payload, key, depth, priority: DEFAULT_PRIORITY, ..Item::default() })?];
            let mut deliveries = Vec::new();
            for subscription in event.early() {
                deliveries.push(Delivery::new(
                    subscription,
                    handlings.offer(db, subscription, &items, None)?.pop().flatten(),
                ));
            }
            let late = event.late();
            defer(db, event, &late, &items)?;
            deliveries.extend(late.into_iter().map(|subscription| Delivery::new(subscription, None)));
            Ok(deliveries)
        })
    }
}

impl Event {
    /// The item as this event. What could not be kept for a retry is refused before any subscription runs.
    pub(crate) fn occurrence(&self, item: Item) -> Result<Item> {
        let (name, key, bytes) = (&self.name, item.key.as_deref().unwrap_or_default(), item.payload.len() as u64);
        let (message, hint) = if item.depth > MAX_DEPTH {
            let hint = format!("end the cycle with a `when` on a subscription that leads to `{name}`");
            (format!("events raise each other more than {MAX_DEPTH} levels deep"), hint)
        } else if bytes > self.channel.max_bytes {
            let message =
                format!("the data of `{name}` has {bytes} bytes, and the limit is {}", self.channel.max_bytes);
            (message, "raise the event's `max_bytes`".into())
        } else if key.chars().count() > MAX_KEY_CHARACTERS {
            (
                format!("the key of `{name}` has more than {MAX_KEY_CHARACTERS} characters"),
                "put the rest in its data".into(),
            )
        } else if key.contains('\0') || item.payload.contains('\0') {
            (format!("the key or the data of `{name}` has a NUL character"), "encode binary data, as in Base64".into())
        } else {
            return Ok(Item { event: Some(name.clone()), ..item });
        };
        Err(Error::new(Kind::Action, message).with_hint(hint))
    }
}

impl<'h> Handlings<'h> {
    /// Runs the early subscriptions and defers the rest. Says for how many of the first items it did so.
    pub fn dispatch(
        &mut self,
        db: &mut Db,
        event: &'h Event,
        items: &[Item],
        deadline: Option<Instant>,
    ) -> Result<usize> {
        let (audience, items) = audience(db, event, items)?;
        let (late, early): (Vec<_>, Vec<_>) = audience.into_iter().partition(|subscription| subscription.is_deferred());
        let count = self.in_order(db, &early, items, deadline)?;
        defer(db, event, &late, &items[..count]).map(|()| count)
    }

    /// The same for the deferred subscriptions. One that an operator has stopped gets the events for later.
    pub fn resume(
        &mut self,
        db: &mut Db,
        event: &'h Event,
        items: &[Item],
        deadline: Option<Instant>,
    ) -> Result<usize> {
        let (mut started, mut stopped) = (Vec::new(), Vec::new());
        let (audience, items) = audience(db, event, items)?;
        for subscription in audience.into_iter().filter(|subscription| subscription.is_deferred()) {
            let is_started = items::is_started(db, &subscription.recipient.channel.name, Direction::Dequeue)?;
            if is_started { &mut started } else { &mut stopped }.push(subscription);
        }
        let count = self.in_order(db, &started, items, deadline)?;
        leave_to(db, &stopped, &items[..count]).map(|()| count)
    }

    fn in_order(
        &mut self,
        db: &mut Db,
        subscriptions: &[&'h Subscription],
        items: &[Item],
        deadline: Option<Instant>,
    ) -> Result<usize> {
        // A later phase must not see what an earlier one did for the next event, so only a lone one gets a batch.
        let batches = subscriptions.len() <= 1 && items.iter().all(|item| item.ordering_key.is_none());
        let mut count = 0;
        for group in items.chunks(if batches { items.len().max(1) } else { 1 }) {
            let mut reached = group.len();
            for subscription in subscriptions {
                reached = self.offer(db, subscription, group, deadline)?.len();
            }
            count += reached;
            if is_past(deadline) {
                break;
            }
        }
        Ok(count)
    }

    /// A subscription's first attempt. What fails goes to its channel, and so does what has no answer yet.
    fn offer(
        &mut self,
        db: &mut Db,
        subscription: &'h Subscription,
        items: &[Item],
        deadline: Option<Instant>,
    ) -> Result<Vec<Option<Answer>>> {
        let recipient = &subscription.recipient;
        if waits_in_channel(subscription) || !self.can_run(recipient) || is_behind(db, subscription, items)? {
            return leave_to(db, &[subscription], items).map(|()| vec![None; items.len()]);
        }
        let answers = self.run(db, recipient, items, (deadline, false))?;
        for (item, answer) in items.iter().zip(&answers) {
            if let Answer::Failed(error) | Answer::Malformed(error) = answer {
                items::forward_failed(db, &recipient.channel, copy(item), &answer.clone().into())?;
                let warning = format!("warning: {} failed, and keeps the event: {error}", recipient.channel.name);
                self.options.observer.warn(&warning);
            }
        }
        Ok(answers.into_iter().map(Some).collect())
    }
}

/// Who gets the first event, and the first events that have the same audience. Disabling takes away only those that
/// are raised after it.
fn audience<'e, 'i>(db: &mut Db, event: &'e Event, items: &'i [Item]) -> Result<(Vec<&'e Subscription>, &'i [Item])> {
    let mut end_of =
        |channel: &Channel| if channel.is_enabled { Ok(None) } else { items::disabled_at(db, &channel.name) };
    let (of_event, mut audience, mut alike) = (end_of(&event.channel)?, Vec::new(), items);
    for subscription in &event.subscriptions {
        let end = of_event.into_iter().chain(end_of(&subscription.recipient.channel)?).min();
        let is_owed = |item: &Item| end.is_none_or(|end| item.enqueued_at < end);
        alike = alike.chunk_by(|one, other| is_owed(one) == is_owed(other)).next().unwrap_or_default();
        audience.extend(alike.first().is_some_and(is_owed).then_some(&**subscription));
    }
    Ok((audience, alike))
}

/// Only its own channel can hold events for a disabled subscription, or keep to a deferred one's limits.
fn waits_in_channel(subscription: &Subscription) -> bool {
    let Channel { rate, concurrency, .. } = &subscription.recipient.channel;
    !subscription.is_enabled() || (subscription.is_deferred() && (rate.is_some() || concurrency.is_some()))
}

/// Whether the subscription still has an earlier event with the ordering key of this one.
fn is_behind(db: &mut Db, subscription: &Subscription, items: &[Item]) -> Result<bool> {
    let Some(key) = items.first().and_then(|item| item.ordering_key.as_deref()) else { return Ok(false) };
    items::has_ordering_key(db, &subscription.recipient.channel.name, key)
}

/// Subscriptions of one phase have no order among them, so each can work through its own channel in batches.
fn defer(db: &mut Db, event: &Event, late: &[&Subscription], items: &[Item]) -> Result<()> {
    if late.windows(2).all(|pair| pair[0].phase == pair[1].phase) {
        return leave_to(db, late, items);
    }
    // Or the copies would pass for events that were raised after the disabling.
    let keeps_age = late.iter().any(|subscription| !event.reaches(subscription));
    let copy = |item: &Item| NewItem { enqueued_at: keeps_age.then_some(item.enqueued_at), ..copy(item) };
    items::forward(db, &event.deferred_channel.name, &items.iter().map(copy).collect::<Vec<_>>())
}

fn leave_to(db: &mut Db, subscriptions: &[&Subscription], items: &[Item]) -> Result<()> {
    if subscriptions.is_empty() {
        return Ok(());
    }
    let copies: Vec<_> = items.iter().map(copy).collect();
    subscriptions.iter().try_for_each(|each| items::forward(db, &each.recipient.channel.name, &copies))
}
