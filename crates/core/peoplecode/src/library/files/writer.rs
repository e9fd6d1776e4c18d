//! Writing a file's end.
//!
//! Invariant: once it is flushed, the file is as long as `length` says, which an undone savepoint or a restore may
//! have made shorter than what was written.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{self, Write};
use std::rc::Rc;

use super::charset::Charset;
use super::journal::Unsynced;
use super::place::{Place, fingerprint};
use crate::heap::{Heap, Tracked};
use crate::{Fault, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// All the File objects that write one path share it.
pub struct Writer {
    pub place: Place,
    pub charset: Charset,
    length: Tracked<u64>,
    disk: RefCell<Disk>,
    /// The checkpoint's fingerprint, until the file has been cut back to it.
    restored: Cell<Option<u32>>,
    /// The path has since been deleted or started again.
    is_retired: Cell<bool>,
    unsynced: Rc<Unsynced>,
}

#[derive(Default)]
struct Disk {
    /// It appends, so that it never overwrites what another program has added.
    file: Option<fs::File>,
    /// How long this writer has made the file.
    length: u64,
    buffer: Vec<u8>,
}

impl Writer {
    /// The file is of this length, or [`Writer::expect`] follows.
    pub fn new(heap: &Heap, place: Place, charset: Charset, length: u64, unsynced: Rc<Unsynced>) -> Self {
        let (disk, length) = (Disk { length, ..Disk::default() }.into(), Tracked::new(heap, length));
        Self { place, charset, length, disk, restored: None.into(), is_retired: false.into(), unsynced }
    }

    /// The length is a checkpoint's, and the file may have grown since.
    pub fn expect(&self, fingerprint: u32) {
        self.restored.set(Some(fingerprint));
    }

    pub fn length(&self) -> u64 {
        *self.length.read()
    }

    /// Whether a file that has just been opened for appending is still the one that it writes.
    pub fn continues(&self, charset: Charset, length: u64) -> bool {
        self.restored.get().is_none() && self.charset.name() == charset.name() && self.length() <= length
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.get()
    }

    /// What has not been flushed is dropped.
    pub fn retire(&self) {
        self.is_retired.set(true);
        self.disk.take();
    }

    /// What it has written, and all that follows `length`, is removed.
    pub fn take_back(&self, length: u64) {
        if !self.is_retired() {
            _ = self.on_disk(|disk| self.cut(disk, length).and_then(|()| self.drain(disk)));
            self.retire();
        }
    }

    pub fn write(&self, heap: &mut Heap, parts: &[&[u8]]) -> Result<()> {
        if self.is_retired() {
            let hint = "open it again, with mode A to add to it".to_owned();
            return Err(self.place.fault("has been deleted or started again by another File object").with_hint(hint));
        }
        self.resume()?;
        self.on_disk(|disk| {
            self.cut(disk, self.length())?;
            parts.iter().for_each(|part| disk.buffer.extend_from_slice(part));
            *self.length.edit(heap) = disk.length + disk.buffer.len() as u64;
            if disk.buffer.len() >= BUFFER_BYTES { self.drain(disk) } else { Ok(()) }
        })
    }

    pub fn flush(&self) -> Result<()> {
        if self.is_retired() || self.restored.get().is_some() {
            return Ok(());
        }
        self.on_disk(|disk| self.cut(disk, self.length()).and_then(|()| self.drain(disk)))
    }

    /// It can still be used, as it is after a savepoint is undone.
    pub fn close(&self) -> Result<()> {
        self.resume()?;
        self.flush()?;
        let mut disk = self.disk.borrow_mut();
        (disk.file, disk.buffer) = (None, Vec::new());
        Ok(())
    }

    /// Removes what the failed attempt wrote after the checkpoint.
    pub fn resume(&self) -> Result<()> {
        let Some(saved) = self.restored.get().filter(|_| !self.is_retired()) else { return Ok(()) };
        self.place.verify(self.length(), saved)?;
        self.on_disk(|disk| self.file(&mut disk.file)?.set_len(disk.length))?;
        self.unsynced.add(&self.place);
        self.restored.set(None);
        Ok(())
    }

    /// For a checkpoint.
    pub fn fingerprint(&self) -> Result<u32> {
        if let Some(saved) = self.restored.get() {
            return Ok(saved);
        }
        self.flush()?;
        self.on_disk(|disk| fingerprint(self.unshared(disk)?, self.length()))
    }

    /// A failure is also kept for the next commit, since the file now lacks something.
    #[inline]
    fn on_disk<T>(&self, work: impl FnOnce(&mut Disk) -> io::Result<T>) -> Result<T> {
        work(&mut self.disk.borrow_mut()).map_err(|error| self.lose(&error))
    }

    #[cold]
    fn lose(&self, error: &io::Error) -> Fault {
        let fault = || self.place.fault(format!("cannot be written: {error}")).fatal();
        self.unsynced.keep(fault());
        // Nobody knows how much was written, so nothing more may be.
        self.is_retired.set(true);
        fault()
    }

    fn file<'f>(&self, file: &'f mut Option<fs::File>) -> io::Result<&'f fs::File> {
        Ok(match file {
            Some(file) => file,
            None => file.insert(self.place.open(fs::File::options().read(true).append(true))?),
        })
    }

    /// The file, if all of it is this writer's.
    fn unshared<'d>(&self, disk: &'d mut Disk) -> io::Result<&'d fs::File> {
        let file = self.file(&mut disk.file)?;
        if file.metadata()?.len() != disk.length {
            return Err(io::Error::other("another program has changed it meanwhile; give each run its own file"));
        }
        Ok(file)
    }

    #[inline]
    fn cut(&self, disk: &mut Disk, length: u64) -> io::Result<()> {
        disk.buffer.truncate(length.saturating_sub(disk.length) as usize);
        if length < disk.length {
            self.unshared(disk)?.set_len(length)?;
            self.unsynced.add(&self.place);
            disk.length = length;
        }
        Ok(())
    }

    fn drain(&self, disk: &mut Disk) -> io::Result<()> {
        if !disk.buffer.is_empty() {
            self.file(&mut disk.file)?.write_all(&disk.buffer)?;
            self.unsynced.add(&self.place);
            disk.length += disk.buffer.len() as u64;
            disk.buffer.clear();
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // The failure is kept for the next commit.
        _ = self.flush();
    }
}
