//! Queues and their messages for those who must not see secrets, in a time that does not depend on the backlog.

use backshift_db::Db;
use backshift_work::items::{self, Bookmark, Entry, Filter, Tally};
use backshift_work::server::{self, Presence};
use schemars::JsonSchema;
use serde::Serialize;

use crate::project::Project;
use crate::queues::{JOBS, covered, kind_of};
use crate::{Backshift, Error, Result};

/// How many messages one page looks at.
const LOOKED_AT: usize = 5000;
const MASK: &str = "***";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MessagePage {
    /// A search may find few or none, and still have a next page.
    pub messages: Vec<ShownMessage>,
    /// Where the next page starts.
    pub next: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ShownMessage {
    /// Where it is, such as `queue PAYMENTS/AUDIT`.
    pub channel: String,
    #[serde(flatten)]
    pub item: Entry,
    /// Its payload and the keys that are made from it are `***`, since they may hold a sensitive value.
    pub masked: bool,
    /// Then, what its `read` finds in it, with the sensitive values masked.
    pub fields: Vec<(String, String)>,
}

/// Why a channel's ready items are not being worked on, or that nothing is in their way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    Removed,
    Stopped,
    /// They wait for someone to receive them.
    NoHandler,
    NoServer,
    /// No server's `--only` includes it, or none has its native handlers.
    NoFitServer,
    None,
}

impl Obstacle {
    pub fn of(tally: &Tally, servers: &[Presence]) -> Self {
        let takes = |server: &Presence| server.only.takes_channel(&tally.channel) && server.is_able(&tally.channel);
        match tally {
            Tally { is_deployed: false, .. } => Self::Removed,
            Tally { is_receiving: false, .. } => Self::Stopped,
            Tally { has_worker: false, .. } => Self::NoHandler,
            _ if servers.is_empty() => Self::NoServer,
            _ if !servers.iter().any(takes) => Self::NoFitServer,
            _ => Self::None,
        }
    }
}

impl Backshift {
    /// Of every channel that is deployed or has items.
    #[doc(hidden)]
    pub fn tallies(&self) -> Result<Vec<Tally>> {
        self.tallies_where(|_| true)
    }

    /// The same for the channels whose names are wanted.
    #[doc(hidden)]
    pub fn tallies_where(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Tally>> {
        let (mut db, _) = self.open_to_watch()?;
        Ok(items::tallies(&mut db, &wanted)?)
    }

    /// The channels that a name covers, as [`crate::Queues`] reads it.
    #[doc(hidden)]
    pub fn channels(&self, name: &str) -> Result<Vec<String>> {
        let (mut db, _) = self.open_to_watch()?;
        covered(name, &items::names(&mut db)?)
    }

    /// The servers that are alive, oldest first, and the newest deployment.
    #[doc(hidden)]
    pub fn workers(&self) -> Result<(Vec<Presence>, i64)> {
        let (mut db, deployed) = self.open_to_watch()?;
        Ok((server::servers(&mut db)?, deployed.version))
    }

    /// At most `limit` matching messages of the channels that the name covers: of each, the failed and expired ones,
    /// and then the others in the order in which workers take them. A filter with an id gives that one, whole.
    #[doc(hidden)]
    pub fn messages(&self, name: &str, filter: &Filter, after: Option<&str>, limit: usize) -> Result<MessagePage> {
        let (mut db, deployed) = self.open_to_watch()?;
        let (project, (first, mut at)) = (&deployed.project, after.map_or(Ok((0, Bookmark::START)), read_place)?);
        let (mut page, mut budget) = (MessagePage { messages: Vec::new(), next: None }, LOOKED_AT);
        for (index, channel) in covered(name, &items::names(&mut db)?)?.into_iter().enumerate().skip(first) {
            let is_secret = is_secret(&mut db, project, &channel, filter)?;
            let (mut found, mut next) = (Vec::new(), None);
            if filter.id.is_some() {
                items::browse(&mut db, &channel, filter, &mut |entry| {
                    found.push(entry);
                    true
                })?;
            } else {
                let room = (limit - page.messages.len(), &mut budget);
                (found, next) = items::leaf_through(&mut db, &channel, filter, at, room)?;
            }
            page.messages.extend(found.into_iter().map(|item| shown(project, &channel, item, is_secret)));
            if let Some(Bookmark(shelf, rank, id)) = next {
                page.next = Some(format!("{index}.{shelf}.{rank}.{id}"));
                break;
            }
            at = Bookmark::START;
        }
        Ok(page)
    }

    /// How many there are on all the pages of [`Backshift::messages`].
    #[doc(hidden)]
    pub fn count_messages(&self, name: &str, filter: &Filter) -> Result<u64> {
        let (mut db, deployed) = self.open_to_watch()?;
        let counts = covered(name, &items::names(&mut db)?)?.into_iter().map(|channel| {
            is_secret(&mut db, &deployed.project, &channel, filter)?;
            Ok(items::count(&mut db, &channel, filter)?)
        });
        counts.sum()
    }

    /// Whether the project has a sensitive field, whose value any message may carry.
    #[doc(hidden)]
    pub fn has_secrets(&self) -> Result<bool> {
        Ok(self.open_to_watch()?.1.project.has_secrets)
    }
}

/// A search in what is hidden would give it away, and is refused.
fn is_secret(db: &mut Db, project: &Project, channel: &str, filter: &Filter) -> Result<bool> {
    // The definitions no longer tell what a removed channel's messages hold.
    let is_secret = project.has_secrets || !items::is_deployed(db, channel)?;
    if is_secret && (filter.payload_contains.is_some() || filter.ordering_key.is_some()) {
        let message = "these messages may hold sensitive values, so `payload` and `ordering_key` cannot be searched";
        let argument = if filter.payload_contains.is_some() { "payload" } else { "ordering_key" };
        return Err(Error::wrong(argument, message, "search by key, correlation id or error".to_owned()));
    }
    Ok(is_secret)
}

fn read_place(text: &str) -> Result<(usize, Bookmark)> {
    let read = || {
        let [channel, shelf, rank, id] = Vec::from_iter(text.split('.'))[..] else { return None };
        Some((channel.parse().ok()?, Bookmark(shelf.parse().ok()?, rank.parse().ok()?, id.parse().ok()?)))
    };
    read().ok_or_else(Error::wrong_page)
}

/// A message does not say which of its values are secret. An agent's job does, and its task has none.
fn shown(project: &Project, channel: &str, mut item: Entry, is_secret: bool) -> ShownMessage {
    let (masked, mut fields) = (is_secret && !matches!(kind_of(channel), JOBS | "agent"), Vec::new());
    if kind_of(channel) == JOBS {
        item.payload = backshift_agents::shown_payload(item.payload);
    }
    if masked {
        fields = project.messaging.shown_fields(channel, &item.payload);
        item.payload = MASK.into();
        [&mut item.ordering_key, &mut item.dedup_key].into_iter().flatten().for_each(|key| *key = MASK.into());
    }
    ShownMessage { channel: channel.into(), item, masked, fields }
}
