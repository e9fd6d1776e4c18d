//! Running the handlers of replies. One that fails is tried again without its request being made again.

use std::collections::btree_map::{BTreeMap, Entry};
use std::time::Instant;

use backshift_db::{Db, Row};
use backshift_definitions::{Field, Name};
use backshift_exec::handlers::{FollowUp, Handlers, Handling, Outcome, Undecodable};
use backshift_exec::{Error, Kind, Options, Result};
use backshift_work::items::{BATCH_TIME, Consumer, Disposition, Item};

struct Linked<'o> {
    params: Vec<Field>,
    handling: Box<dyn Handling + 'o>,
}

pub(crate) struct Replies<'o> {
    handlers: Box<dyn Handlers<'o> + 'o>,
    options: Options,
    /// By name, and by whether the reply may quote a secret.
    linked: BTreeMap<(Name, bool), Linked<'o>>,
}

fn refusal(message: String) -> Error {
    Error::new(Kind::Action, message)
}

impl<'o> Replies<'o> {
    pub fn new(handlers: Box<dyn Handlers<'o> + 'o>, options: Options) -> Self {
        Self { handlers, options, linked: BTreeMap::new() }
    }

    /// The definitions may have changed since the request was made.
    fn admit(&mut self, db: &mut Db, item: &Item) -> Result<(&mut Linked<'o>, Row)> {
        let FollowUp { handler, params, sensitive, undecodable, .. } =
            serde_json::from_str(&item.payload).map_err(|error| refusal(format!("the item is damaged: {error}")))?;
        if let Some(Undecodable { reason, .. }) = undecodable {
            let error = refusal(format!("the request succeeded, but its reply cannot be decoded: {reason}"));
            return Err(error.with_hint("`backshift queue browse replies` shows its bytes"));
        }
        let linked = match self.linked.entry((handler.clone(), sensitive)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let spec = self.handlers.named(&handler);
                let spec = spec.ok_or_else(|| refusal(format!("there is no handler `{handler}` any more")))?;
                let secret_messages = sensitive || self.options.secret_messages;
                let handling = self.handlers.prepare(db, &spec, Options { secret_messages, ..self.options.clone() })?;
                place.insert(Linked { params: spec.fields, handling })
            }
        };
        let state = linked.params.iter().map(|param| match (params.get(&param.name), &param.default) {
            (Some(text), _) => Ok(text.as_deref().into()),
            (None, Some(_)) => Ok(param.initial()),
            (None, None) => Err(refusal(format!("`{handler}` now needs `{}`, which the reply lacks", param.name))),
        });
        state.collect::<Result<_>>().map(|state| (linked, state))
    }

    fn handle_one(&mut self, db: &mut Db, item: &Item) -> Result<Disposition> {
        let (linked, state) = match self.admit(db, item) {
            Ok(admitted) => admitted,
            Err(error) => return Ok(Disposition::Rejected(error)),
        };
        Ok(match linked.handling.run(db, &[state], None)?.pop() {
            Some(Outcome::Failed(error)) => Disposition::Failed(error),
            _ => Disposition::Done,
        })
    }
}

impl Consumer for Replies<'_> {
    /// Each reply has cost a request, so batching them would gain nothing.
    fn handle(&mut self, db: &mut Db, items: &[Item]) -> Result<Vec<Disposition>> {
        let started = Instant::now();
        let in_time = items.iter().enumerate().take_while(|(index, _)| *index == 0 || started.elapsed() < BATCH_TIME);
        in_time.map(|(_, item)| self.handle_one(db, item)).collect()
    }
}
