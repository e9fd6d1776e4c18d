//! Work items: short work that is claimed in batches and finished in the claiming transaction.
//!
//! Invariant: an item's row is deleted in the transaction that holds its handler's writes, so both happen or
//! neither does. A courier's work cannot roll back, so it is leased instead, and may be repeated.
//!
//! A channel is a named stream of items, such as `queue PAYMENTS`. Names compare in upper case.

mod busy_keys;
mod channel;
mod claim;
mod crashes;
mod deadlocks;
mod drain;
mod figures;
mod following;
mod forward;
mod interface;
mod item;
mod keys;
mod lease;
mod limits;
mod operate;
mod pace;
mod receive;
mod registry;
mod seats;
mod send;
mod settle;
mod shelves;
mod sql;
mod team;
mod turn;
mod withdraw;

pub use channel::{Channel, DEFAULT_MAX_BYTES, Grants, Rate};
pub use crashes::forget_owners;
pub use drain::{Drain, Step};
pub use figures::{Backlog, Due, backlog, due, probe, under_lease};
pub use following::{Outstanding, correlation_ids, outstanding, recall, supersede};
pub use forward::{forward, forward_failed, has_ordering_key, transfer};
pub use item::{Consumer, Courier, DEFAULT_PRIORITY, Disposition, Item, NewItem, Round};
pub use limits::end_pause;
pub use operate::{Entry, Filter, State, browse, discard, retry};
pub use pace::BATCH_TIME;
pub use receive::receive;
pub use registry::{Direction, deploy, disabled_at, is_deployed, is_started, names, start, stop};
pub use send::{PARKED_EVENT, WAKE_CHANNEL, announce, append, enqueue};
pub use settle::Setback;
pub use shelves::{Bookmark, Phase, SHELF_INDEXES, Tally, count, leaf_through, tallies};
pub use sql::{TABLES, by_index, id_among, over_rows, skip_locked};
pub use team::Team;
pub use withdraw::{holds, newest_id, withdraw};
