//! Runs that have not started, or not finished, by the time that their policy states.

use backshift_db::Db;
use backshift_exec::{Level, Result};
use jiff::Timestamp;
use serde_json::json;

use super::endings::announce;
use super::entry::select;
use super::{Entry, why_waiting};
use crate::log;
use crate::store::{self, moment, timestamp};

const AT_ONCE: u32 = 100;

/// Announces each time that the run has missed, once. Starting and ending call it too, so a lapse that no server
/// saw is still told.
pub(super) fn notice(db: &mut Db, entry: &Entry) -> Result<()> {
    let now = db.now();
    for (column, stage, by) in [("start_by", "started", entry.start_by), ("finish_by", "finished", entry.finish_by)] {
        let Some(by) = by.filter(|by| *by <= now) else { continue };
        let message = format!("it had not {stage} by {}", by.strftime("%Y-%m-%d %H:%M:%S UTC"));
        let mark = format!(
            "UPDATE backshift_run_queue SET {column} = NULL, late = $2 WHERE run = $1 AND {column} IS NOT NULL"
        );
        if db.execute(&mark, &[entry.run.into(), message.as_str().into()])? == 0 {
            continue;
        }
        log::remark(db, entry.run, Level::Warning, format!("late: {message}"))?;
        let waiting = if entry.due_at.is_some() { why_waiting(db, entry)? } else { None };
        let details = json!({"message": message, "by": by, "waiting": waiting.map(|wait| wait.to_string())});
        for run in store::select(db, "id = $1", &[entry.run.into()])? {
            announce(db, "backshift.run.late", &run, Some(entry), details.clone())?;
        }
    }
    Ok(())
}

/// Whether there were any.
pub fn announce_late(db: &mut Db) -> Result<bool> {
    let late = select(db, &format!("q.start_by <= $1 OR q.finish_by <= $1 LIMIT {AT_ONCE}"), &[moment(db.now())])?;
    late.iter().try_for_each(|entry| db.transaction(|db| notice(db, entry)))?;
    Ok(!late.is_empty())
}

/// The next time by which some run has to start or to finish.
pub fn next_deadline(db: &mut Db) -> Result<Option<Timestamp>> {
    let sql = "SELECT (SELECT min(start_by) FROM backshift_run_queue WHERE start_by IS NOT NULL),
        (SELECT min(finish_by) FROM backshift_run_queue WHERE finish_by IS NOT NULL)";
    Ok(db.query(sql, &[])?.concat().iter().filter_map(timestamp).min())
}
