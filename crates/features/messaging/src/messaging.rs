//! All of a project's queues and events, and the channels that they make.

use std::collections::BTreeMap;

use backshift_definitions::{Cause, Diagnostics, Field, Folder, Name, Spanned, did_you_mean};
use backshift_exec::handlers::{Destination, Handler, HandlerSpec};
use backshift_exec::{Error, Kind, Result};
use backshift_work::items::Channel;

use crate::event::{Event, Events};
use crate::queue::{Consumption, Queue};
use crate::recipient::Recipient;
use crate::{EventDef, EventSummary, QueueDef, SubscriptionDef};

pub struct Written {
    pub queues: Vec<QueueDef>,
    pub events: Vec<EventDef>,
    pub subscriptions: Vec<SubscriptionDef>,
    /// Those that other features raise.
    pub engine_events: Vec<&'static str>,
}

pub struct Messaging {
    queues: BTreeMap<Name, Queue>,
    events: Events,
}

/// What a worker does with one channel's items.
#[derive(Clone, Copy)]
pub(crate) enum Route<'m> {
    Nowhere,
    Recipient(&'m Recipient),
    Subscribers(&'m Queue, &'m [Recipient]),
    Listener(&'m Queue, &'m Name),
    Raised(&'m Event),
    Deferred(&'m Event),
}

impl Messaging {
    pub fn resolve(written: Written, folder: &Folder, diagnostics: &mut Diagnostics) -> Self {
        let queues = written.queues.into_iter().map(|queue| queue.resolve(folder, diagnostics));
        let queues = queues.map(|queue| (queue.name.value.clone(), queue)).collect();
        let this = Self {
            queues,
            events: Events::resolve(written.events, written.subscriptions, &written.engine_events, folder, diagnostics),
        };
        for queue in this.queues.values() {
            if let Consumption::Raises(event) = &queue.consumption {
                this.events.require(event, "be raised", diagnostics);
            }
        }
        this.recipients().flat_map(|each| &each.passes_to).for_each(|queue| this.require_queue(queue, diagnostics));
        this
    }

    /// Reports each `send` and `raise` that names what there is not.
    pub fn check_destinations<'h>(&self, handlers: impl Iterator<Item = &'h Handler>, diagnostics: &mut Diagnostics) {
        for emission in handlers.flat_map(Handler::emissions) {
            match emission.destination() {
                Destination::Queue(queue) => self.require_queue(queue, diagnostics),
                Destination::Event(event) => _ = self.events.require(event, "be raised", diagnostics),
                _ => {}
            }
        }
    }

    fn require_queue(&self, name: &Spanned<Name>, diagnostics: &mut Diagnostics) {
        if !self.queues.contains_key(name) {
            diagnostics
                .error(&name.span, format!("there is no queue `{name}`"))
                .help(format!("define it with `queue: {name}`"))
                .suggest(name, self.queues.keys());
        }
    }

    fn recipients(&self) -> impl Iterator<Item = &Recipient> {
        let of_events = self.events.subscriptions.iter().map(|subscription| &subscription.recipient);
        self.queues.values().flat_map(Queue::recipients).chain(of_events)
    }

    /// Those of the queues, the subscribers and the subscriptions.
    pub fn specs(&self) -> impl Iterator<Item = &HandlerSpec> {
        self.recipients().map(|recipient| &recipient.spec)
    }

    /// Each workflow that a subscription names, with each event that it gets and the fields that are read from that.
    pub fn workflow_subscriptions(&self) -> impl Iterator<Item = (&Spanned<Name>, Spanned<Name>, &[Field])> {
        self.events.events.iter().flat_map(|(event, heard)| {
            heard.subscriptions.iter().filter_map(|subscription| {
                let workflow = subscription.recipient.workflow.as_ref()?;
                let event = Spanned { value: event.clone(), span: workflow.span.clone() };
                Some((workflow, event, subscription.recipient.read_fields()))
            })
        })
    }

    pub fn event_summaries(&self) -> Vec<EventSummary> {
        self.events.summaries()
    }

    /// The queue's name as it is defined.
    pub fn queue_name(&self, name: &str) -> Result<&str> {
        Ok(&self.queue(name)?.name)
    }

    /// What is wrong with a payload, as far as the queue's `payload` and size limit tell.
    pub fn defect(&self, queue: &str, payload: &str) -> Option<String> {
        let queue = self.queue(queue).ok()?;
        let (bytes, limit) = (payload.len() as u64, queue.channel.max_bytes);
        if bytes > limit {
            return Some(format!("the payload has {bytes} bytes, and the limit is {limit}"));
        }
        queue.reading.validate(payload).err().map(|error| error.into_failure().message)
    }

    /// What the `read` of the channel's queue or subscription finds in a payload, with sensitive values masked.
    pub fn shown_fields(&self, channel: &str, payload: &str) -> Vec<(String, String)> {
        let reading = match self.route(channel) {
            Route::Recipient(recipient) => &recipient.reading,
            Route::Subscribers(queue, _) | Route::Listener(queue, _) => &queue.reading,
            Route::Nowhere | Route::Raised(_) | Route::Deferred(_) => return Vec::new(),
        };
        let mut values = Vec::new();
        if reading.read(payload, &mut values).is_err() {
            return Vec::new();
        }
        let shown = reading.fields().iter().zip(&values).map(|(field, value)| {
            (field.name.to_string(), if field.sensitive { "***".into() } else { value.to_string() })
        });
        shown.collect()
    }

    fn queue(&self, name: &str) -> Result<&Queue> {
        self.queues.get(&name.into()).ok_or_else(|| unknown("queue", name, self.queues.keys()))
    }

    /// The event's name as it is defined.
    pub fn event_name(&self, name: &str) -> Result<&str> {
        Ok(&self.event(name)?.name)
    }

    pub(crate) fn event(&self, name: &str) -> Result<&Event> {
        let Events { events, groups, .. } = &self.events;
        events.get(&name.into()).ok_or_else(|| match groups.contains_key(&name.into()) {
            true => Error::new(Kind::Action, format!("`{name}` is a group, and cannot be raised"))
                .with_hint("raise one of its events"),
            false => unknown("event", name, events.keys()),
        })
    }

    pub fn channels(&self) -> Vec<Channel> {
        self.routes().into_iter().map(|(channel, _)| channel.clone()).collect()
    }

    pub(crate) fn route(&self, channel: &str) -> Route<'_> {
        let found = self.routes().into_iter().find(|(own, _)| own.has_worker && own.name.eq_ignore_ascii_case(channel));
        found.map_or(Route::Nowhere, |(_, route)| route)
    }

    fn routes(&self) -> Vec<(&Channel, Route<'_>)> {
        let mut routes: Vec<_> = self.recipients().map(|each| (&each.channel, Route::Recipient(each))).collect();
        for queue in self.queues.values() {
            let route = match &queue.consumption {
                Consumption::Handler(_) => continue,
                Consumption::None => Route::Nowhere,
                Consumption::Subscribers(subscribers) => Route::Subscribers(queue, subscribers),
                Consumption::Raises(event) => Route::Listener(queue, event),
            };
            routes.push((&queue.channel, route));
        }
        // The engine raises an event of its own only where there is a channel for it.
        for event in self.events.events.values().filter(|event| !event.is_engines || event.active().next().is_some()) {
            routes.extend([(&event.channel, Route::Raised(event)), (&event.deferred_channel, Route::Deferred(event))]);
        }
        routes
    }
}

fn unknown<'n>(kind: &'static str, name: &str, known: impl Iterator<Item = &'n Name>) -> Error {
    let hint =
        did_you_mean(name, known).unwrap_or_else(|| format!("`backshift {kind} list` shows those that there are"));
    Error::new(Kind::Action, format!("there is no {kind} `{name}`")).with_hint(hint).caused_by(Cause::Unknown(kind))
}
