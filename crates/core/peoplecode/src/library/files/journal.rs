//! The files that a run is writing, and those that its next commit must make durable.

use std::cell::RefCell;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use foldhash::{HashMap, HashSet};

use super::charset::Charset;
use super::place::Place;
use super::writer::Writer;
use crate::{Fault, Result, Session};

#[derive(Default)]
pub struct Journal {
    writers: HashMap<PathBuf, Weak<Writer>>,
    /// They are cut back to their checkpoint even if no script uses them again.
    restored: Vec<Rc<Writer>>,
    unsynced: Rc<Unsynced>,
}

#[derive(Default)]
pub struct Unsynced {
    files: RefCell<HashMap<PathBuf, Place>>,
    folders: RefCell<HashSet<PathBuf>>,
    failure: RefCell<Option<Fault>>,
}

impl Unsynced {
    pub fn add(&self, place: &Place) {
        self.files.borrow_mut().entry(place.path.clone()).or_insert_with(|| place.clone());
    }

    pub fn keep(&self, fault: Fault) {
        self.failure.borrow_mut().get_or_insert(fault);
    }
}

impl Journal {
    pub fn of(session: &mut Session) -> &mut Self {
        session.store()
    }

    pub fn writer(&self, path: &Path) -> Option<Rc<Writer>> {
        self.writers.get(path)?.upgrade().filter(|writer| !writer.is_retired())
    }

    /// It takes the place of any other writer of the path.
    pub fn start(session: &mut Session, place: Place, charset: Charset, length: u64) -> Rc<Writer> {
        let (path, unsynced) = (place.path.clone(), Self::of(session).unsynced.clone());
        let writer = Rc::new(Writer::new(&session.heap, place, charset, length, unsynced));
        let journal = Self::of(session);
        journal.retire(&path);
        journal.writers.insert(path, Rc::downgrade(&writer));
        writer
    }

    /// It does not touch the disk, since a restore may be only a trial.
    pub fn restore(session: &mut Session, place: Place, charset: Charset, length: u64, fingerprint: u32) -> Rc<Writer> {
        let is_same = |writer: &&Rc<Writer>| writer.place.path == place.path && writer.length() == length;
        if let Some(writer) = Self::of(session).restored.iter().find(is_same) {
            return writer.clone();
        }
        let writer = Self::start(session, place, charset, length);
        writer.expect(fingerprint);
        Self::of(session).restored.push(writer.clone());
        writer
    }

    /// Ends the writers of a file, or of everything in a folder.
    pub fn retire(&mut self, path: &Path) {
        let ended = self.writers.extract_if(|written, _| written.starts_with(path));
        ended.filter_map(|(_, writer)| writer.upgrade()).for_each(|writer| writer.retire());
    }

    /// The file or folder has been made, emptied or removed.
    pub fn note(&self, place: &Place) {
        self.unsynced.add(place);
        self.note_name(&place.path);
    }

    pub fn note_name(&self, path: &Path) {
        self.unsynced.folders.borrow_mut().extend(path.parent().map(Path::to_owned));
    }

    /// Makes the files what the scripts have written, for whoever looks next.
    pub fn flush(&mut self) -> Result<()> {
        for writer in self.restored.drain(..) {
            // A file that has gone or changed since is an error only for a script that writes to it again.
            _ = writer.resume();
        }
        self.writers.retain(|_, writer| writer.strong_count() > 0);
        self.writers.values().filter_map(Weak::upgrade).try_for_each(|writer| writer.flush())
    }
}

/// Makes all that was written durable, and reports any write that has failed since the last time.
pub fn sync_files(session: &mut Session) -> Result<()> {
    let journal = Journal::of(session);
    let flushed = journal.flush();
    journal.unsynced.failure.take().map_or(flushed, Err)?;
    for (path, place) in journal.unsynced.files.take() {
        let synced = sync(&path, fs::File::options().read(true).append(cfg!(windows)));
        synced.map_err(|error| place.failure("written to the disk", error).fatal())?;
    }
    // Only Unix can open a folder.
    for folder in journal.unsynced.folders.take().into_iter().filter(|_| cfg!(unix)) {
        let failed = |error| Fault::about(&(*folder.to_string_lossy()).into(), format!("cannot be synced: {error}"));
        sync(&folder, fs::File::options().read(true)).map_err(|error| failed(error).fatal())?;
    }
    Ok(())
}

/// What has been removed since needs nothing, and some file systems sync no folder.
fn sync(path: &Path, options: &fs::OpenOptions) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, NotFound, PermissionDenied, Unsupported};
    match options.open(path).and_then(|file| file.sync_all()) {
        Err(error) if error.kind() == NotFound => Ok(()),
        Err(error) if path.is_dir() && matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => Ok(()),
        outcome => outcome,
    }
}
