//! Writes that are sent without waiting, and settled before anything can see their outcome.

use std::rc::Rc;

use backshift_db::{Prepared, Row};
use backshift_sql::meta::System;
use backshift_value::Value;

use crate::blame::blame;
use crate::compile::Compiled;
use crate::position::Whereabouts;
use crate::{Cx, Error, Result};

/// Enough to keep the server busy over a slow link, and little enough to hold in memory.
const MAX_PENDING: usize = 512;
const MAX_PENDING_BYTES: usize = 4 << 20;
/// The server starts on what has been sent while more is being made.
const FLUSH_EVERY: usize = 32;

/// A write that was sent and not yet answered, with all that its error would have to say.
pub(crate) struct Pending {
    compiled: Rc<Compiled>,
    bound: Row,
    /// Missing for a statement of a whole batch, which belongs to no row.
    whereabouts: Option<Whereabouts>,
}

impl Cx<'_> {
    pub(crate) fn send(
        &mut self,
        compiled: &Rc<Compiled>,
        prepared: &Prepared,
        bound: Row,
        whereabouts: Option<Whereabouts>,
    ) -> Result<()> {
        let pipeline = self.db.pipeline().ok_or_else(|| Error::fatal("this database has no pipeline"))?;
        pipeline.send(prepared, &bound)?;
        if self.pending.len() % FLUSH_EVERY == FLUSH_EVERY - 1 {
            pipeline.flush();
        }
        self.pending_bytes += bound.iter().map(Value::size).sum::<usize>();
        self.pending.push_back(Pending { compiled: compiled.clone(), bound, whereabouts });
        if self.pending_bytes > MAX_PENDING_BYTES {
            self.settle()
        } else if self.pending.len() >= MAX_PENDING {
            self.settle_until(MAX_PENDING / 2)
        } else {
            Ok(())
        }
    }

    /// Waits for every pending write. Nothing may observe their outcome before this.
    #[inline]
    pub(crate) fn settle(&mut self) -> Result<()> {
        if self.pending.is_empty() { Ok(()) } else { self.settle_until(0) }
    }

    fn settle_until(&mut self, left: usize) -> Result<()> {
        while self.pending.len() > left
            && let Some(Pending { compiled, bound, whereabouts }) = self.pending.pop_front()
        {
            self.pending_bytes -= bound.iter().map(Value::size).sum::<usize>();
            let reply = self
                .db
                .pipeline()
                .and_then(|pipeline| pipeline.receive())
                .ok_or_else(|| Error::fatal("a reply was lost"))?;
            let timing = &mut self.ledger.timings[compiled.timing];
            timing.seconds += reply.waited.as_secs_f64();
            self.lap += reply.waited;
            match reply.result {
                Ok(count) => {
                    timing.rows += count;
                    if whereabouts.is_some() {
                        self.state.set_int(System::SqlRows.slot(), count as i64);
                    }
                }
                Err(error) => {
                    // What was sent after it never ran.
                    for unrun in self.pending.drain(..).map(|pending| pending.compiled.timing).chain([compiled.timing])
                    {
                        self.ledger.timings[unrun].executions = self.ledger.timings[unrun].executions.saturating_sub(1);
                    }
                    self.pending_bytes = 0;
                    let error = self.refusal(error, &compiled, &bound);
                    return Err(whereabouts.unwrap_or_default().describe(blame(error, &compiled.statement)));
                }
            }
        }
        Ok(())
    }
}
