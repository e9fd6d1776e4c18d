//! Queued runs, schedules, daemons and jobs.

mod checks;
mod events;
mod jobs;
mod policies;
mod processes;
mod schedules;
mod submit;

use std::sync::{Arc, Mutex};

use backshift::{Backshift, RunOptions, RunReport, ServeOptions, Status, SubmitOptions};
use backshift_testbed::TestDb;
use jiff::Timestamp;

use crate::common::Project;

/// `NOTE` writes its text and commits. Then it fails while `fault` holds the text, hangs while `snag` does, and writes
/// the text again in lower case.
const NOTE: &str = "
program: NOTE
params: {TEXT: {type: text, default: TICK}, WARN: {type: integer, default: 0}}
state: {AE_APPSTATUS: integer}
sections:
  MAIN:
    - step: FIRST
      sql: INSERT INTO trail (text, day, job) VALUES (%Bind(TEXT), %AsOfDate, %JobInstance)
      commit: after
    - step: FAULT
      do_when: SELECT 1 FROM fault WHERE text = %Bind(TEXT)
      sql: INSERT INTO trail (text) VALUES (NULL)
    - step: SNAG
      do_when: SELECT 1 FROM snag WHERE text = %Bind(TEXT)
      sql: ENDLESS
    - step: LAST
      sql: INSERT INTO trail (text, day, job) VALUES (lower(%Bind(TEXT)), %AsOfDate, %JobInstance)
    - step: STATUS
      sql: '%Select(AE_APPSTATUS) SELECT %Bind(WARN)'
";

/// A project with the program `NOTE`, and a clock that only the test moves.
struct Office<'d> {
    db: &'d TestDb,
    project: Project,
    now: Arc<Mutex<Timestamp>>,
}

impl<'d> Office<'d> {
    /// Deployed on Monday, 4 January 2027, at noon.
    fn open(db: &'d TestDb, definitions: &str) -> Self {
        let office = Self::undeployed(db, definitions);
        office.deploy();
        office
    }

    fn undeployed(db: &'d TestDb, definitions: &str) -> Self {
        let (id, endless) = match db.is_postgres() {
            true => ("serial", "SELECT 1 FROM pg_sleep(600)"),
            false => ("integer", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"),
        };
        db.execute(&format!(
            "CREATE TABLE trail (id {id} PRIMARY KEY, text text NOT NULL, day date, job integer);
             CREATE TABLE fault (text text); CREATE TABLE snag (text text); CREATE TABLE holiday (day text);"
        ));
        let project = Project::new(db, definitions);
        project.write("note.yaml", NOTE.replace("ENDLESS", endless));
        Self { db, project, now: Arc::new(Mutex::new("2027-01-04T12:00Z".parse().unwrap())) }
    }

    fn engine(&self) -> Backshift {
        let now = self.now.clone();
        self.project.engine().clock(Arc::new(move || *now.lock().unwrap()))
    }

    #[track_caller]
    fn deploy(&self) {
        self.engine().deploy().unwrap_or_else(|error| panic!("{error}"));
    }

    #[track_caller]
    fn redeploy(&self, file: &str, old: &str, new: &str) {
        self.project.edit(file, old, new);
        self.deploy();
    }

    /// A day and a time of 2027, in UTC, such as `01-04T12:00`.
    fn set_clock(&self, time: &str) {
        *self.now.lock().unwrap() = format!("2027-{time}Z").parse().unwrap();
    }

    /// With one thread, so that runs start in order.
    #[track_caller]
    fn serve(&self) {
        serve(&self.engine(), 1, &[]);
    }

    #[track_caller]
    fn serve_at(&self, time: &str) {
        self.set_clock(time);
        self.serve();
    }

    #[track_caller]
    fn submit(&self, name: &str, options: impl Into<SubmitOptions>) -> i64 {
        self.engine().submit(name, &options.into()).unwrap_or_else(|error| panic!("{error}")).run
    }

    fn report(&self, run: i64) -> RunReport {
        self.engine().show(run, Some(0)).unwrap().report
    }

    fn status(&self, run: i64) -> Status {
        self.report(run).status
    }

    fn waiting(&self, run: i64) -> String {
        self.report(run).queue.and_then(|queue| queue.waiting).unwrap_or_default()
    }

    #[track_caller]
    fn error(&self, run: i64) -> String {
        self.report(run).error.unwrap().message
    }

    fn trail(&self) -> String {
        self.db.column("SELECT text FROM trail ORDER BY id").join(" ")
    }

    /// The as-of date of each `NOTE` that has begun, without its year.
    fn days(&self) -> Vec<String> {
        let days = self.db.column("SELECT day FROM trail WHERE text <> lower(text) ORDER BY id");
        days.iter().map(|day| day[5..].to_owned()).collect()
    }
}

#[track_caller]
fn serve(engine: &Backshift, workers: usize, only: &[&str]) {
    let only = only.iter().map(ToString::to_string).collect();
    let options = ServeOptions { until_idle: true, workers, only, ..ServeOptions::default() };
    engine.serve(&options).unwrap_or_else(|error| panic!("{error}"));
}

fn note(text: &str) -> RunOptions {
    RunOptions::default().param("TEXT", text)
}

/// Under a run control of its own.
fn note_apart(text: &str) -> RunOptions {
    RunOptions { run_control: text.into(), ..note(text) }
}
