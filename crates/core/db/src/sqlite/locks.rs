//! File locks beside an SQLite database: who is alive, and whose turn it is to write.
//!
//! A long transaction blocks every write, heartbeats included, so none of this can live in the database.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{Error, Result, Token};

/// Other clients' busy handlers sleep up to 100 ms between tries, and commonly give up after 5 s.
const PAUSE: Duration = Duration::from_millis(110);
const PAUSE_EVERY: Duration = Duration::from_secs(3);
/// A process that was paused while it waited must not stop the others.
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_millis(250);
/// Nor must one that is in a long transaction, or has stopped writing.
const LONGEST_WAIT_FOR_QUIET: Duration = Duration::from_secs(1);

pub(super) struct Locks {
    /// Missing for a database in memory, which nobody shares.
    folder: Option<PathBuf>,
    held: Vec<(Token, File)>,
    last_pause: Instant,
    /// Since the last pause, how long this connection has neither held the write lock nor waited for it.
    rested: Duration,
    resting_since: Option<Instant>,
    /// Connections share this lock from their turn to their commit.
    writing: Option<File>,
}

impl Locks {
    pub fn beside(database: Option<&Path>) -> Result<Self> {
        let folder = database.map(fs::canonicalize).transpose().map_err(Error::system)?.map(|path| {
            let mut name = path.into_os_string();
            name.push("-locks");
            PathBuf::from(name)
        });
        let (last_pause, resting_since) = (Instant::now(), Some(Instant::now()));
        Ok(Self { folder, held: Vec::new(), last_pause, rested: Duration::ZERO, resting_since, writing: None })
    }

    fn path(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name))
    }

    fn create(&self, name: &str) -> Result<Option<File>> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(name)) else { return Ok(None) };
        // Reading is enough to lock a file that another user made.
        let file = File::open(&path).or_else(|_| fs::create_dir_all(folder).and_then(|()| File::create(&path)));
        file.map(Some).map_err(|error| failed(&path, &error))
    }

    /// Gives the file after `limit` even if someone else still has its lock.
    fn lock(&self, name: &str, limit: Duration) -> Result<Option<File>> {
        let Some(file) = self.create(name)? else { return Ok(None) };
        let started = Instant::now();
        while file.try_lock().is_err() && started.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Some(file))
    }

    /// Whoever waits for the write lock holds this one, so a process that has just committed cannot go first again.
    pub fn wait_for_turn(&mut self) -> Result<Option<File>> {
        let turn = self.lock("turn", LONGEST_WAIT_FOR_TURN)?;
        let asked = Instant::now();
        drop(self.lock("pause", LONGEST_WAIT_FOR_QUIET + PAUSE)?);
        // One connection's pause serves for all that sat through it.
        if asked.elapsed() > PAUSE / 2 {
            (self.last_pause, self.rested) = (Instant::now(), Duration::ZERO);
        }
        if self.writing.is_none() {
            self.writing = self.create("writing")?;
        }
        self.writing.iter().for_each(|writing| _ = writing.try_lock_shared());
        Ok(turn)
    }

    pub fn end_turn(&mut self) {
        if self.resting_since.is_none() {
            self.resting_since = Some(Instant::now());
            self.writing.iter().for_each(|writing| _ = writing.unlock());
        }
    }

    /// Before a turn: now and then leaves the write lock free for long enough that other clients find it so.
    pub fn let_others_write(&mut self) {
        self.rested += self.resting_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        let period = self.last_pause.elapsed();
        if period < PAUSE_EVERY {
            return;
        }
        self.last_pause = Instant::now();
        if std::mem::take(&mut self.rested) < period / 2 {
            // The pause counts from when the engine's other connections have had the turns that they wait for.
            let _pause = self.lock("pause", Duration::from_millis(5));
            drop(self.lock("writing", LONGEST_WAIT_FOR_QUIET));
            std::thread::sleep(PAUSE);
        }
    }

    pub fn hold(&mut self, token: Token) -> Result<()> {
        if let Some(file) = self.create(&alive_name(token))? {
            file.lock_shared().map_err(|error| failed(Path::new(&alive_name(token)), &error))?;
            self.held.push((token, file));
        }
        Ok(())
    }

    pub fn is_held(&self, token: Token) -> Result<bool> {
        let Some(path) = self.path(alive_name(token)) else { return Ok(false) };
        // Two processes that both ask must not take each other for the owner.
        let asking = self.create("asking")?;
        asking.iter().try_for_each(File::lock).map_err(|error| failed(&path, &error))?;
        match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock()) {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(TryLockError::Error(error)) => Err(failed(&path, &error)),
        }
    }

    pub fn evict(&self, token: Token) -> Result<()> {
        if self.is_held(token)? {
            self.create(&leave_name(token))?;
        }
        self.tidy(token);
        Ok(())
    }

    pub fn eviction_notice(&self, token: Token) -> Option<PathBuf> {
        self.path(leave_name(token))
    }

    /// A file that stays behind does no harm: no token is used twice.
    fn tidy(&self, token: Token) {
        if self.is_held(token).is_ok_and(|held| !held) {
            [alive_name(token), leave_name(token)]
                .iter()
                .filter_map(|name| self.path(name))
                .for_each(|path| _ = fs::remove_file(path));
        }
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        for (token, file) in std::mem::take(&mut self.held) {
            drop(file);
            self.tidy(token);
        }
    }
}

fn alive_name(token: Token) -> String {
    format!("{:x}.alive", token.0)
}

fn leave_name(token: Token) -> String {
    format!("{:x}.leave", token.0)
}

fn failed(path: &Path, error: &io::Error) -> Error {
    Error::system(format!("cannot use the lock file {}: {error}", path.display()))
}
