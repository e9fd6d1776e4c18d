//! The one server that a process's ordinary tests share.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use crate::scratch::Postgres;
use crate::server::Server;

/// The environment variable that names a server for the tests, so that they need not start one.
pub const SERVER_VARIABLE: &str = "BACKSHIFT_TEST_POSTGRES";

/// What a run without PostgreSQL says.
pub const SQLITE_ONLY_NOTICE: &str = "NOTE: PostgreSQL is not installed, so only the SQLite half of the tests runs. \
    Install it (Debian: postgresql), or set BACKSHIFT_TEST_POSTGRES to the URL of a server kept for testing.";

const REQUIRE_VARIABLE: &str = "BACKSHIFT_REQUIRE_POSTGRES";

/// The server at `BACKSHIFT_TEST_POSTGRES`, or else one that lasts as long as this process.
///
/// Without PostgreSQL this says so once and gives `None`, or panics under `BACKSHIFT_REQUIRE_POSTGRES=1`.
pub fn shared_postgres() -> Option<&'static Server> {
    static SHARED: LazyLock<Option<Server>> = LazyLock::new(|| named_by_environment().or_else(start_for_process));
    assert!(SHARED.is_some() || !is_postgres_required(), "PostgreSQL is not installed, and {REQUIRE_VARIABLE}=1");
    SHARED.as_ref()
}

pub(crate) fn is_postgres_required() -> bool {
    env::var(REQUIRE_VARIABLE).is_ok_and(|value| value == "1")
}

fn named_by_environment() -> Option<Server> {
    let url = env::var(SERVER_VARIABLE).ok().filter(|url| !url.is_empty())?;
    Some(Server::at(&url).unwrap_or_else(|error| panic!("{SERVER_VARIABLE}: {error:#}")))
}

fn start_for_process() -> Option<Server> {
    let Some(postgres) = Postgres::start() else {
        // The test harness captures `eprintln!`, but not the stream itself.
        let _ = writeln!(io::stderr(), "{SQLITE_ONLY_NOTICE}");
        return None;
    };
    let server = Server::clone(&postgres);
    // Its watchdog clears up when the process ends.
    std::mem::forget(postgres);
    Some(server)
}
