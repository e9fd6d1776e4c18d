//! Checkpoints of one instance, behind its fence.

use std::time::{Duration, Instant};

use backshift_db::{Db, Token};
use backshift_exec::ports::Journal;
use backshift_exec::{Checkpoint, Ledger, Result};
use backshift_value::Value;

use crate::{Instance, Request, log, store};

/// Writing a long program's timings at each of its commits would cost more than the commits.
const FEW_TIMINGS: usize = 32;
const TIMINGS_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct RunJournal<'a> {
    pub instance: Instance,
    pub token: Token,
    pub request: &'a Request,
    pub commits: u64,
    pub timings_saved: Instant,
}

impl RunJournal<'_> {
    fn place(&self, depth: usize, part: usize) -> [Value; 3] {
        [self.instance.id.into(), (depth as i64).into(), (part as i64).into()]
    }
}

impl Journal for RunJournal<'_> {
    fn commit(&mut self, db: &mut Db, checkpoint: &Checkpoint, ledger: &mut Ledger) -> Result<()> {
        if self.request.dry_run {
            return Ok(db.check_constraints()?);
        }
        log::save(db, self.instance, ledger, false)?;
        let saved = self.request.restartable.then_some(checkpoint);
        let saves_timings = ledger.timings.len() <= FEW_TIMINGS || self.timings_saved.elapsed() >= TIMINGS_EVERY;
        let timings = saves_timings.then_some(&ledger.timings[..]).inspect(|_| self.timings_saved = Instant::now());
        store::save_checkpoint(db, self.instance.id, self.token, saved, checkpoint.rows_done, timings)?;
        // From here the commit may happen whether or not its answer arrives.
        self.commits += 1;
        let begun = db.commit_and_begin()?;
        ledger.clear_lines();
        Ok(begun?)
    }

    fn store_keys(&mut self, db: &mut Db, depth: usize, part: usize, keys: &[u8]) -> Result<()> {
        let place = self.place(depth, part);
        if part == 0 {
            db.execute("DELETE FROM backshift_run_keys WHERE run = $1 AND depth >= $2", &place[..2])?;
        }
        db.execute(
            "INSERT INTO backshift_run_keys VALUES ($1, $2, $3, $4)",
            &[&place[..], &[Value::Bytes(keys.into())]].concat(),
        )?;
        Ok(())
    }

    fn stored_keys(&mut self, db: &mut Db, depth: usize, part: usize) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT keys FROM backshift_run_keys WHERE run = $1 AND depth = $2 AND part = $3";
        Ok(if let Value::Bytes(keys) = db.value(sql, &self.place(depth, part))? { Some(keys.to_vec()) } else { None })
    }
}
