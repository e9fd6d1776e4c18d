//! What workers do with the items of each kind of channel.

use std::collections::HashSet;
use std::time::Instant;

use backshift_db::Db;
use backshift_exec::{Error, Options, Result};
use backshift_work::items::{self, BATCH_TIME, Consumer, Disposition, Item};
use backshift_work::server::Attendance;

use crate::Host;
use crate::event::Event;
use crate::handlings::Handlings;
use crate::messaging::Route;
use crate::queue::Queue;
use crate::recipient::{Recipient, copy};

struct Routed<'h> {
    route: Route<'h>,
    handlings: Handlings<'h>,
}

impl dyn Host + '_ {
    /// Events are left to a process that can run all their phases in order.
    pub fn attendance(&self, channel: &str) -> Attendance {
        let subscriptions = match self.messaging().route(channel) {
            Route::Nowhere => return Attendance::Nobody,
            Route::Recipient(recipient) if !self.can_run(&recipient.spec) => return Attendance::Elsewhere,
            Route::Recipient(_) | Route::Subscribers(..) => Vec::new(),
            Route::Listener(_, event) => self.messaging().event(event).map(Event::early).unwrap_or_default(),
            Route::Raised(event) => event.early(),
            Route::Deferred(event) => event.late(),
        };
        let can_run = subscriptions.iter().all(|subscription| self.can_run(&subscription.recipient.spec));
        if can_run { Attendance::Consumer } else { Attendance::Elsewhere }
    }

    pub fn consumer(&self, channel: &str, options: Options) -> Box<dyn Consumer + '_> {
        Box::new(Routed { route: self.messaging().route(channel), handlings: Handlings::new(self, options) })
    }
}

impl Consumer for Routed<'_> {
    fn keeps_order(&self) -> bool {
        // What follows the handler may still fail an item, when the next has run.
        matches!(self.route, Route::Recipient(recipient) if recipient.workflow.is_none() && recipient.passes_to.is_none())
    }

    fn handle(&mut self, db: &mut Db, items: &[Item]) -> Result<Vec<Disposition>> {
        let (handlings, deadline) = (&mut self.handlings, Some(Instant::now() + BATCH_TIME));
        match self.route {
            Route::Nowhere => Err(Error::fatal("no worker handles this channel")),
            Route::Recipient(recipient) => {
                let mut keys = HashSet::new();
                let shares_keys =
                    !items.iter().filter_map(|item| item.ordering_key.as_deref()).all(|key| keys.insert(key));
                Ok(handlings.run(db, recipient, items, (deadline, shares_keys))?.into_iter().map(Into::into).collect())
            }
            Route::Subscribers(queue, subscribers) => {
                let checked = items.iter().map(|item| queue.reading.validate(&item.payload).map(|()| item));
                with_sound(checked, |sound| copy_to(db, subscribers, sound))
            }
            Route::Listener(queue, event) => {
                let event = handlings.host.messaging().event(event)?;
                let events = items.iter().map(|message| event_of(message, queue, event));
                with_sound(events, |sound| handlings.dispatch(db, event, sound, deadline))
            }
            Route::Raised(event) => {
                let events = items.iter().map(|item| event.occurrence(Item { depth: 1, ..first_attempt(item) }));
                with_sound(events, |sound| handlings.dispatch(db, event, sound, deadline))
            }
            Route::Deferred(event) => {
                let events: Vec<_> = items.iter().map(first_attempt).collect();
                Ok(vec![Disposition::Done; handlings.resume(db, event, &events, deadline)?])
            }
        }
    }
}

/// Rejects the items with a defect. `work` gets the others, and says how many of the first it has done.
fn with_sound<T>(
    checked: impl Iterator<Item = Result<T>>,
    work: impl FnOnce(&[T]) -> Result<usize>,
) -> Result<Vec<Disposition>> {
    let mut sound = Vec::new();
    let defects: Vec<_> = checked.map(|item| item.map(|item| sound.push(item)).err()).collect();
    let mut done = std::iter::repeat_n(Disposition::Done, work(&sound)?);
    Ok(defects.into_iter().map_while(|defect| defect.map(Disposition::Rejected).or_else(|| done.next())).collect())
}

/// Each asks its own rule when it handles the copy, so a rule that fails holds up no other subscriber.
fn copy_to(db: &mut Db, subscribers: &[Recipient], messages: &[&Item]) -> Result<usize> {
    let copies: Vec<_> = messages.iter().copied().map(copy).collect();
    subscribers.iter().try_for_each(|subscriber| items::forward(db, &subscriber.channel.name, &copies))?;
    Ok(copies.len())
}

fn event_of(message: &Item, queue: &Queue, event: &Event) -> Result<Item> {
    let mut key = Vec::new();
    queue.reading.read(&message.payload, &mut key)?;
    let key = match key.pop() {
        Some(key) => key.to_string(),
        None => queue.reading.validate(&message.payload).map(|()| message.id.to_string())?,
    };
    event.occurrence(Item { key: Some(key.into()), depth: message.depth + 1, ..first_attempt(message) })
}

/// An attempt that was undone as a whole does not count against a subscription.
fn first_attempt(item: &Item) -> Item {
    Item { attempts: 0, ..item.clone() }
}
