//! A queue with its options checked against each other, and sending and receiving.

use backshift_db::Db;
use backshift_definitions::{Diagnostics, Entries, Folder, Name, Spanned, check_name};
use backshift_exec::Result;
use backshift_exec::handlers::{Format, Outgoing, ReadDef, Reading};
use backshift_work::items::{self, Channel, DEFAULT_PRIORITY, Grants, Item, NewItem};

use crate::QueueDef;
use crate::definition::{SubscriberDef, downstream, limited, span};
use crate::recipient::{Recipient, check_reading};

pub(crate) struct Queue {
    pub name: Spanned<Name>,
    pub channel: Channel,
    /// A listener's has the event's key as its one field.
    pub reading: Reading,
    pub consumption: Consumption,
}

/// What a worker does with a message.
pub(crate) enum Consumption {
    /// Nothing: it waits for someone to receive it.
    None,
    Handler(Box<Recipient>),
    Subscribers(Vec<Recipient>),
    Raises(Spanned<Name>),
}

fn channel_name(queue: &str) -> String {
    format!("queue {queue}")
}

impl QueueDef {
    pub(crate) fn resolve(self, folder: &Folder, diagnostics: &mut Diagnostics) -> Queue {
        self.check(diagnostics);
        let (policy, format) = (self.policy(), Format::from(self.payload));
        let Self { queue: name, read, handler, raises, subscribers, expires, max_bytes, grants, .. } = self;
        let own = Channel {
            expires: expires.map(|life| life.to_std()),
            grants: Grants { enqueue: grants.enqueue.0, dequeue: grants.dequeue.0 },
            ..limited(channel_name(&name), max_bytes.as_ref(), diagnostics)
        };
        let mut channel = policy.over(own, diagnostics);
        let read = match &raises {
            Some(raises) => raises.key.clone().map(|path| ReadDef::one_required("EVENT_KEY", path)),
            None => read.map(|read| read.value),
        };
        let reading = read.unwrap_or_default().resolve(format, diagnostics);
        check_reading(&reading, diagnostics);

        let consumption = if let Some(handler) = handler {
            let handler = handler.resolve(folder, diagnostics);
            let mut recipient = Recipient::new(name.clone(), channel.clone(), reading.clone(), None, handler);
            recipient.validates = reading.fields().is_empty();
            Consumption::Handler(recipient.into())
        } else if let Some(subscribers) = subscribers {
            let subscribers = resolve_subscribers(subscribers.value, &name, &channel, &reading, folder, diagnostics);
            // These limit each subscriber, and not the copying.
            (channel.concurrency, channel.rate) = (None, None);
            Consumption::Subscribers(subscribers)
        } else if let Some(raises) = raises {
            Consumption::Raises(raises.value.event)
        } else {
            channel.has_worker = false;
            Consumption::None
        };
        Queue { name, channel, reading, consumption }
    }

    fn check(&self, diagnostics: &mut Diagnostics) {
        check_name("queue", &self.queue, diagnostics);
        let handler = self.handler.as_ref().map(|handler| handler.span());
        let keys = [("handler", handler), ("subscribers", span(&self.subscribers)), ("raises", span(&self.raises))];
        let given: Vec<_> = keys.into_iter().filter_map(|(key, span)| Some((key, span?))).collect();
        if let [(first, _), (second, span), ..] = given[..] {
            diagnostics
                .error(span, format!("this queue has both `{first}` and `{second}`"))
                .help("keep one; a handler or a subscriber can `raise` an event too");
        } else if let (Some(read), Some(_)) = (&self.read, &self.raises) {
            diagnostics.error(&read.span, "`raises` reads only its `key`").help("move `read` to the subscriptions");
        }
        // A misspelt `handler` has been reported, and once is enough.
        if given.is_empty() && !diagnostics.has_errors() {
            for span in self.policy().spans().chain(span(&self.read)) {
                diagnostics
                    .warning(span, "this has no effect, since no worker handles the queue")
                    .help("remove it, or add a `handler`");
            }
        }
        if let Some(subscribers) = self.subscribers.as_ref().filter(|all| all.0.is_empty() && !diagnostics.has_errors())
        {
            diagnostics.error(&subscribers.span, "with no subscriber, every message would be lost").help("add one");
        }
        if let Some(expires) = self.expires.as_ref().filter(|life| life.is_zero()) {
            diagnostics.error(&expires.span, "every message would expire at once").help("for never, remove `expires`");
        }
    }
}

fn resolve_subscribers(
    written: Entries<SubscriberDef>,
    queue: &Name,
    shared: &Channel,
    reading: &Reading,
    folder: &Folder,
    diagnostics: &mut Diagnostics,
) -> Vec<Recipient> {
    let resolve = |(name, subscriber): (Spanned<Name>, SubscriberDef)| {
        check_name("subscriber", &name, diagnostics);
        let owner = Spanned { value: Name::from(format!("{queue}/{name}").as_str()), span: name.span };
        let Channel { name, max_bytes, grants, .. } = downstream(channel_name(&owner));
        let channel = subscriber.policy().over(Channel { name, max_bytes, grants, ..shared.clone() }, diagnostics);
        let when = subscriber.when.and_then(|when| when.resolve(folder, diagnostics));
        Recipient::new(owner, channel, reading.clone(), when, subscriber.handler.resolve(folder, diagnostics))
    };
    written.0.into_iter().map(resolve).collect()
}

impl Queue {
    pub fn recipients(&self) -> &[Recipient] {
        match &self.consumption {
            Consumption::Handler(recipient) => std::slice::from_ref(recipient),
            Consumption::Subscribers(recipients) => recipients,
            Consumption::None | Consumption::Raises(_) => &[],
        }
    }
}

/// Gives each message's id, or nothing for a duplicate. `depth` is how many events have led to them.
pub fn send(db: &mut Db, queue: &str, messages: Vec<Outgoing>, depth: u32) -> Result<Vec<Option<i64>>> {
    let now = db.now();
    let item = |Outgoing { payload, priority, delay, ordering_key, correlation_id, dedup_key }| NewItem {
        priority: priority.unwrap_or(DEFAULT_PRIORITY),
        available_at: delay.and_then(|delay| now.saturating_add(delay.to_signed()).ok()),
        ordering_key,
        correlation_id,
        dedup_key,
        depth,
        ..NewItem::new(payload)
    };
    items::enqueue(db, &channel_name(queue), &messages.into_iter().map(item).collect::<Vec<_>>())
}

/// Takes the next message, or the next with this correlation id.
pub fn receive(db: &mut Db, queue: &str, correlation_id: Option<&str>) -> Result<Option<Item>> {
    items::receive(db, &channel_name(queue), correlation_id)
}

pub(crate) fn pass_on(db: &mut Db, queue: &str, copies: &[NewItem]) -> Result<()> {
    items::enqueue(db, &channel_name(queue), copies).map(drop)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use backshift_definitions::{Source, parse};
    use backshift_work::items::Rate;

    use super::*;

    const QUEUE: &str = "
queue: Q
retries: 3
retry_delay: 2s
backoff: 1.5
max_retry_delay: 1m
expires: 1h
max_bytes: 100
concurrency: 2
rate: {count: 5, per: 1s}
grants: {enqueue: shop}
subscribers:
  OWN: {retries: 9, concurrency: 1, handler: {sql: SELECT 1}}
";

    #[test]
    fn a_subscriber_has_the_options_of_its_queue_that_it_does_not_set() {
        let mut found = Diagnostics::default();
        let written: QueueDef = parse(&Source::new("q.yaml", QUEUE), &mut found)[0].decode(&mut found).unwrap();
        let queue = written.resolve(&Folder::stored(Vec::new()), &mut found);
        assert!(found.is_empty(), "{found}");

        let copying = Channel {
            retries: 3,
            retry_delay: Duration::from_secs(2),
            backoff: 1.5,
            max_retry_delay: Duration::from_secs(60),
            expires: Some(Duration::from_secs(3600)),
            max_bytes: 100,
            grants: Grants { enqueue: vec!["shop".into()], dequeue: Vec::new() },
            ..Channel::new("queue Q")
        };
        assert_eq!(queue.channel, copying);
        let Channel { name, max_bytes, grants, .. } = downstream("queue Q/OWN".into());
        let rate = Some(Rate { count: 5, per: Duration::from_secs(1) });
        let own = Channel { name, max_bytes, grants, retries: 9, concurrency: Some(1), rate, ..copying };
        assert_eq!(queue.recipients()[0].channel, own);
    }
}
