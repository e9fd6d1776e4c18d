//! Reading the next batch's lookups on a second connection while the first one writes.
//!
//! That is safe for tables that the loop never writes, once a commit has made the run's earlier writes visible.

use std::rc::Rc;
use std::time::Duration;

use backshift_db::{Db, Prepared, Row};
use backshift_value::Value;

use super::effects::pipeline;
use super::forms::{Found, Vector, surprise};
use super::plan::Plan;
use crate::compile::Compiled;
use crate::state::fitted;
use crate::{Cx, Result};

/// Below this, connecting costs more than it saves.
const MIN_REMAINING_ROWS: u64 = 10_000;
/// The server cannot see that this connection holds up the other, so it would never report their deadlock.
const LONGEST_LOCK_WAIT: Duration = Duration::from_millis(200);

/// What queries have found for each of the loop's rows in one batch.
#[derive(Default)]
pub(super) struct Answers(Vec<(Rc<Vector>, Found)>);

impl Answers {
    pub fn take(&mut self, vector: &Rc<Vector>) -> Option<Found> {
        let index = self.0.iter().position(|(known, _)| Rc::ptr_eq(known, vector))?;
        Some(self.0.swap_remove(index).1)
    }
}

pub(super) struct Ahead {
    commits_at_start: u64,
    connection: Option<(Db, Vec<Prepared>)>,
    /// After any trouble the first connection does its own reading, and meets the trouble itself if it is real.
    given_up: bool,
    /// With the number of rows before the batch, and in it.
    ready: Option<(u64, usize, Answers)>,
}

impl Ahead {
    pub fn new(commits_at_start: u64) -> Self {
        Self { commits_at_start, connection: None, given_up: false, ready: None }
    }

    pub fn take(&mut self, start: u64, count: usize) -> Answers {
        self.ready.take().filter(|ready| (ready.0, ready.1) == (start, count)).map(|ready| ready.2).unwrap_or_default()
    }

    pub fn read(&mut self, cx: &mut Cx, plan: &Plan, query: &Compiled, start: u64, rows: &[Row], remaining: u64) {
        let worthwhile = self.connection.is_some() || remaining >= MIN_REMAINING_ROWS;
        let safe = cx.commits > self.commits_at_start;
        if worthwhile && safe && !self.given_up && !plan.early.is_empty() && !rows.is_empty() {
            let started = std::time::Instant::now();
            self.ready = self.answers(cx, plan, query, rows).ok().map(|answers| (start, rows.len(), answers));
            self.given_up = self.ready.is_none();
            if self.given_up {
                self.connection = None;
            }
            cx.ledger.timings[plan.early[0].compiled.timing].seconds += started.elapsed().as_secs_f64();
            cx.lap += started.elapsed();
        }
    }

    fn answers(&mut self, cx: &mut Cx, plan: &Plan, query: &Compiled, rows: &[Row]) -> Result<Answers> {
        let (db, statements) = match &mut self.connection {
            Some(connection) => connection,
            None => self.connection.insert(connect(cx, plan)?),
        };
        let mut answers = Answers::default();
        for (vector, prepared) in plan.early.iter().zip(statements) {
            let parameters = vector.compiled.expanded.parameters.iter().map(|source| {
                let column = query.targets().iter().rposition(|target| source.slot() == Some(target.slot));
                let Some(column) = column else { return cx.value_of(source) };
                rows.iter()
                    .map(|row| fitted(&query.targets()[column], row[column].clone()))
                    .collect::<Result<Row>>()
                    .map(Value::from)
            });
            answers
                .0
                .push((vector.clone(), vector.query(db, prepared, parameters.collect::<Result<_>>()?, rows.len())?));
        }
        Ok(answers)
    }
}

fn connect(cx: &mut Cx, plan: &Plan) -> Result<(Db, Vec<Prepared>)> {
    // A full pool would make the second connection wait for the first.
    if cx.db.is_pooled() {
        return Err(surprise());
    }
    let mut db = cx.db.another()?;
    // The program may have changed its session, and a URL may name several servers.
    if pipeline(&mut db)?.viewpoint()? != pipeline(cx.db)?.viewpoint()? {
        return Err(surprise());
    }
    pipeline(&mut db)?.give_way_after(LONGEST_LOCK_WAIT)?;
    let statements = plan.early.iter().map(|vector| {
        let (text, scalar) = vector.text().zip(vector.compiled.prepared.as_ref()).ok_or_else(surprise)?;
        Ok(pipeline(&mut db)?.prepare_like(&text.sql, scalar, &vector.varying, &[])?)
    });
    let statements = statements.collect::<Result<_>>()?;
    Ok((db, statements))
}
