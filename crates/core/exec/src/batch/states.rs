//! Running a handler for many states. Unlike a loop's rows, they share no field, and each fails alone.

use std::time::Instant;

use backshift_db::Row;
use backshift_sql::meta::System;
use backshift_value::Value;

use super::ahead::Answers;
use super::pace::Pace;
use super::{MAX_BYTES, MIN_ROWS};
use crate::handlers::{Body, Outcome};
use crate::{Batching, Cx, Kind, Result};

impl Cx<'_> {
    pub(crate) fn run_states(
        &mut self,
        body: &Body,
        states: &[Row],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>> {
        let shares = body.is_repeatable && self.options.batching == Batching::On && !self.options.trace;
        let mut pace = Pace::new(if shares { self.options.batch_rows } else { 1 });
        let (mut outcomes, mut now) = (Vec::with_capacity(states.len()), Instant::now());
        let mut may_be_stale = self.passes > 0;
        while outcomes.len() < states.len() && (outcomes.is_empty() || deadline.is_none_or(|end| now < end)) {
            let in_time = deadline.map_or(usize::MAX, |end| {
                let time_left = end.saturating_duration_since(now).as_nanos();
                body.pace.get().map_or(1, |each| (time_left / each.as_nanos().max(1)) as usize)
            });
            let group = first_rows(&states[outcomes.len()..], pace.wanted().min(in_time));
            let done = outcomes.len();
            if group.len() >= MIN_ROWS {
                match self.together(body, group)? {
                    Ok(answers) => outcomes.extend(answers),
                    Err(_) => pace.failed(group.len()),
                }
                if outcomes.len() > done {
                    pace.succeeded();
                }
            } else {
                pace.went_plainly();
                match self.attempt(|cx| cx.one_state(body, &states[done]))? {
                    // A table may have changed since the statement was prepared.
                    Err(error) if error.kind == Kind::Fatal && std::mem::take(&mut may_be_stale) => {
                        self.forget_compiled();
                        outcomes.extend((!body.is_repeatable).then_some(Outcome::Failed(error)));
                    }
                    outcome => outcomes.push(outcome.unwrap_or_else(Outcome::Failed)),
                }
            }
            let (started, count) = (std::mem::replace(&mut now, Instant::now()), outcomes.len() - done);
            body.pace.set((now - started).checked_div(count as u32).or(body.pace.get()));
            self.count_passes(count as u64);
        }
        Ok(outcomes)
    }

    /// All succeed, or all are undone.
    fn together(&mut self, body: &Body, states: &[Row]) -> Result<Result<Vec<Outcome>>> {
        let plan = if self.batches() { self.plan_handler(body)?.ok() } else { None };
        let Some(plan) = plan else {
            return self.attempt(|cx| states.iter().map(|state| cx.one_state(body, state)).collect());
        };
        let matches =
            self.try_batch(|cx| cx.run_batch(&plan, &body.fields, states, Answers::default(), body.matched))?;
        Ok(matches.map(|matches| (0..states.len()).map(|state| outcome(matches.get(state))).collect()))
    }

    #[inline]
    fn one_state(&mut self, body: &Body, state: &Row) -> Result<Outcome> {
        self.scripts.session.forget_globals();
        self.state.frozen.clear();
        if self.code.reads_row_count {
            self.settle()?;
        }
        self.state.set_int(System::SqlRows.slot(), 0);
        self.state.set_int(System::ReturnCode.slot(), 0);
        self.assign(&body.fields, state)?;
        self.block(&body.block)?;
        Ok(outcome(body.matched.map(|slot| self.get(slot))))
    }
}

fn outcome(matched: Option<&Value>) -> Outcome {
    if matched.is_none_or(Value::is_true) { Outcome::Done } else { Outcome::Skipped }
}

/// As many as one batch may have.
fn first_rows(rows: &[Row], wanted: usize) -> &[Row] {
    let mut bytes = 0;
    let fitting = rows.iter().take(wanted).take_while(|row| {
        bytes += row.iter().map(Value::size).sum::<usize>();
        bytes < MAX_BYTES
    });
    &rows[..fitting.count()]
}
