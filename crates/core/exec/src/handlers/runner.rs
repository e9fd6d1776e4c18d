//! A linked handler on one connection, from one batch of states to the next.

use std::cell::Cell;
use std::time::{Duration, Instant};

use backshift_db::{Db, Row};
use backshift_peoplecode::Touch;
use backshift_peoplecode::builtin::Reach;
use backshift_sql::Dialect;
use backshift_sql::meta::{Binding, Expansion, Slot, System};

use super::{Destination, Outcome};
use crate::code::{Block, Call, Op};
use crate::context::Parked;
use crate::ports::Linker;
use crate::{Code, Cx, Explanation, Ledger, Options, Result};

/// A handler runs for months, in which someone may add a trigger that its plan must not pass over.
const PLAN_LIFE: Duration = Duration::from_secs(60);
const OPERATOR: &str = "backshift";

/// Where a handler starts, and the fields that a state fills.
pub struct Entrance {
    pub call: Call,
    pub fields: Vec<Binding>,
    /// With a condition: the field that is true once it has held.
    pub matched: Option<Slot>,
}

/// A handler's code, as the batching sees it.
pub(crate) struct Body {
    pub block: Block,
    pub fields: Vec<Binding>,
    pub matched: Option<Slot>,
    /// All that it does is undone by a savepoint, so one state may be run again for another's failure.
    pub is_repeatable: bool,
    pub has_globals: bool,
    /// How long the latest states took, each.
    pub pace: Cell<Option<Duration>>,
}

pub struct Runner {
    /// Missing after an error, which leaves the context spent.
    parked: Option<Parked>,
    ledger: Ledger,
    body: Body,
    planned: Instant,
}

impl Body {
    fn new(code: &mut Code, Entrance { call, fields, matched }: Entrance) -> Self {
        let block: Block = [Op::Call(call)].into();
        let (mut is_repeatable, mut has_globals) = (true, false);
        for op in code.ops(&block) {
            match op {
                Op::Native(_) | Op::DynamicCall(_) => is_repeatable = false,
                Op::Emit(call) => is_repeatable &= !matches!(call.emission.destination(), Destination::Event(_)),
                Op::Script(call) => {
                    for touched in code.image.touches(&call.script, &call.scope) {
                        match touched.touch {
                            Touch::Global { .. } => has_globals = true,
                            Touch::Reaches(Reach::Files | Reach::Program | Reach::Targets, _)
                            | Touch::Program(_)
                            | Touch::Anything => is_repeatable = false,
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Self { block, fields, matched, is_repeatable, has_globals, pace: Cell::new(None) }
    }
}

impl Entrance {
    /// For each field, whether running the handler could show its value.
    pub fn fields_read(&self, code: &Code, dialect: Dialect) -> Vec<bool> {
        let mut read = Vec::new();
        for op in code.ops(&[Op::Call(self.call.clone())].into()) {
            match &op {
                Op::Native(_) | Op::DynamicCall(_) | Op::Script(_) | Op::Xslt(_) => {
                    return vec![true; self.fields.len()];
                }
                Op::Log(message) => read.extend(message.slots()),
                Op::Emit(call) => read.extend(call.slots()),
                Op::Call(call) => {
                    read.extend(call.resets.iter().filter_map(|(_, source)| *source));
                    read.extend(call.payload.iter().map(|payload| payload.slot));
                }
                _ => {}
            }
            let Some(statement) = op.statement().map(|id| code.statement(id)) else { continue };
            let env = Expansion { dialect, scope: &statement.scope, place: Some(&statement.place), runtime: None };
            match statement.template.expand(env) {
                Ok(expanded) if !expanded.incomplete && !expanded.is_dynamic() => {
                    read.extend(expanded.parameters.iter().filter_map(|source| source.slot()));
                }
                _ => return vec![true; self.fields.len()],
            }
        }
        self.fields.iter().map(|field| read.contains(&field.slot)).collect()
    }
}

impl Runner {
    /// `owner` is the handler's `%RunControl`.
    pub fn new(db: &mut Db, mut code: Code, entrance: Entrance, owner: &str, options: Options) -> Self {
        code.masks_fields = options.secret_messages;
        code.has_secrets |= options.secret_messages;
        let (body, mut ledger) = (Body::new(&mut code, entrance), Ledger::default());
        let mut cx = Cx::new(db, code, &mut ledger, options);
        let own_values = [
            (System::ProcessInstance, 0.into()),
            (System::JobInstance, 0.into()),
            (System::RunControl, owner.into()),
            (System::OperatorId, OPERATOR.into()),
        ];
        own_values.into_iter().for_each(|(system, value)| cx.state.set(system.slot(), value));
        Self { parked: Some(cx.park()), ledger, body, planned: Instant::now() }
    }

    /// It has failed as a whole, and the handler must be linked again.
    pub fn is_spent(&self) -> bool {
        self.parked.is_none()
    }

    /// As [`super::Handling::run`].
    pub fn run(
        &mut self,
        db: &mut Db,
        linker: &mut dyn Linker,
        states: &[Row],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>> {
        let parked = self.parked.take().ok_or_else(|| crate::Error::fatal("the handler must be linked again"))?;
        let today = db.local_now().date();
        let mut cx = parked.resume(db, &mut self.ledger).with_linker(linker);
        if self.planned.elapsed() > PLAN_LIFE {
            cx.db.forget_catalog();
            cx.planner.forget();
            self.planned = Instant::now();
        }
        cx.state.set(System::AsOfDate.slot(), today.into());
        // As in a loop, writes need not be waited for one by one.
        cx.loops = 1;
        let outcomes = cx.run_states(&self.body, states, deadline)?;
        // A value that does not fit its field fails before any step could withhold it.
        let withheld = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Failed(error) => Outcome::Failed(cx.without_values_if_secret(error)),
            other => other,
        });
        let outcomes = withheld.collect();
        cx.sync_files()?;
        self.parked = Some(cx.park());
        // The observer has had them, and no run keeps them.
        self.ledger.clear_lines();
        Ok(outcomes)
    }

    pub fn explain(self, db: &mut Db) -> Result<Vec<Explanation>> {
        let Self { parked, mut ledger, body, .. } = self;
        parked.map_or(Ok(Vec::new()), |parked| parked.resume(db, &mut ledger).explain_handler(&body))
    }
}
