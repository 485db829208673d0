//! Puts a large file on the disk while the rest of it is still being written, so that little is left to wait for.

use std::fs::File;
use std::io::{self, Write};
use std::thread::{self, JoinHandle};

/// The bytes written between two syncs, at least. A smaller step shortens the last sync, and costs more syncs.
const STEP: usize = 64 << 20;

pub(crate) struct WriteBehind {
    file: File,
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl WriteBehind {
    pub fn new(file: File) -> Self {
        Self { file, unsynced: 0, syncing: None }
    }
}

impl Write for WriteBehind {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= STEP && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.flush()?;
            let file = self.file.try_clone()?;
            // Without a thread, the last sync does it all.
            self.syncing = thread::Builder::new().spawn(move || file.sync_data()).ok();
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    /// Waits for the sync under way. The system reports a failure of the disk only once, so it must not be lost.
    fn flush(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |syncing| syncing.join().expect("a sync does not panic"))
    }
}

#[test]
fn all_that_is_written_around_a_sync_is_in_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = WriteBehind::new(file.reopen().unwrap());
    writer.write_all(b"one ").unwrap();
    writer.unsynced = STEP;
    writer.write_all(b"two").unwrap();
    assert!(writer.syncing.is_some());
    writer.flush().unwrap();
    assert_eq!(std::fs::read(&file).unwrap(), b"one two");
}
