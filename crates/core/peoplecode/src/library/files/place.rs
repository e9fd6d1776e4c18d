//! Where a file is, and the name by which the script knows it.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::{Env, Fault, Result, Str, Val};

/// How much of a file's start, and of what comes before a position, its fingerprint covers.
const FINGERPRINT_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Place {
    pub written: Str,
    pub path: PathBuf,
}

impl Place {
    pub fn locate(env: &Env, written: &Val, for_writing: bool) -> Result<Self> {
        let written = written.text()?.into_owned();
        Ok(Self { path: env.host.locate(&written, for_writing)?, written })
    }

    pub fn fault(&self, words: impl Display) -> Fault {
        Fault::about(&self.written.clone().into(), words)
    }

    /// `done` is a participle, such as "opened".
    pub fn failure(&self, done: &str, error: io::Error) -> Fault {
        let lacks_folder = error.kind() == io::ErrorKind::NotFound && self.path.parent().is_some_and(|up| !up.exists());
        let hint = lacks_folder.then(|| "its folder is missing too; `CreateDirectory` makes one".to_owned());
        self.fault(format!("cannot be {done}: {error}")).with_hint(hint)
    }

    /// Opening a pipe or a device could wait for ever.
    pub fn open(&self, options: &fs::OpenOptions) -> io::Result<fs::File> {
        if self.path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        options.open(&self.path)
    }

    pub fn open_to_read(&self) -> io::Result<fs::File> {
        self.open(fs::File::options().read(true))
    }

    /// Refuses a file that is not the one of the checkpoint, in which the position would mean something else.
    pub fn verify(&self, position: u64, saved: u32) -> Result<()> {
        let found = self.open_to_read().and_then(|file| fingerprint(&file, position));
        match found {
            Ok(found) if found == saved => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Err(self.failure("opened again", error).fatal())
            }
            _ => {
                let hint = "put the file back as it was up to there, or cancel the run and start a new one".to_owned();
                Err(self
                    .fault(format!("has changed before byte {position}, where the checkpoint is"))
                    .with_hint(hint)
                    .fatal())
            }
        }
    }
}

/// It moves the file's cursor.
pub fn fingerprint(mut file: &fs::File, position: u64) -> io::Result<u32> {
    let length = position.min(FINGERPRINT_BYTES);
    let (mut hasher, mut bytes) = (crc32fast::Hasher::new(), vec![0; length as usize]);
    for start in [0, position - length] {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        hasher.update(&bytes);
    }
    Ok(hasher.finalize())
}
