//! One writer at a time for each index.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::path::Path;

use lp_core::{Control, Progress};

use crate::Result;

/// The right to replace an index. Hold it from before the index is opened until the new file has its name.
/// The system releases it when the process ends, however that happens.
pub struct Lock {
    file: File,
}

impl Lock {
    /// Waits until no other writer has the index at `path`.
    pub fn acquire(path: &Path, control: &Control) -> Result<Self> {
        let acquire = || -> io::Result<Self> {
            loop {
                if !fs::metadata(path)?.is_file() {
                    return Err(io::Error::other("only an index in a plain file can be changed"));
                }
                let file = File::open(path)?;
                match file.try_lock() {
                    Ok(()) => {}
                    Err(TryLockError::WouldBlock) => {
                        control.report(Progress::stage("waiting for another writer"));
                        file.lock()?;
                    }
                    Err(TryLockError::Error(error)) => return Err(error),
                }
                // The writer before us has probably put a new file under the name, and that is the one to lock.
                if identity(&file.metadata()?) == identity(&fs::metadata(path)?) {
                    return Ok(Self { file });
                }
            }
        };
        acquire().map_err(|error| formats::Error::new(path.display(), error).into())
    }

    /// Whether this is the locked file. A program that takes no lock, such as `mv`, may have given its name to another.
    pub(super) fn holds(&self, file: &File) -> bool {
        match (self.file.metadata(), file.metadata()) {
            (Ok(locked), Ok(other)) => identity(&locked) == identity(&other),
            _ => false,
        }
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> impl Eq + use<> {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> impl Eq + use<> {
    (metadata.len(), metadata.modified().ok())
}
