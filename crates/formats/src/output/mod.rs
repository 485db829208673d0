//! Atomic writes: a file holds its old content or all of the new, whatever happens on the way.

mod folder;
mod name;
mod target;
mod write_behind;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::TempPath;

pub(crate) use folder::NewFolder;
pub use name::require_name;
pub use target::{is_standard_output, refuse_overwrite};
use write_behind::WriteBehind;

use crate::compression::{Compression, Encoder, Sink};
use crate::{Error, Result};

const BUFFER: usize = 1 << 18;

/// The temporary files of all open outputs. Dropping an entry deletes its file.
static UNFINISHED: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<TempPath>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the temporary files of all open outputs, for a process that is about to exit without unwinding. From then
/// on, a thread that opens or finishes an output waits for that exit.
pub fn discard_unfinished() {
    /// A thread that has run out of memory may hold the list itself, so it does not wait for ever.
    const ATTEMPTS: usize = 200;
    for _ in 0..ATTEMPTS {
        if let Ok(mut unfinished) = UNFINISHED.try_lock() {
            unfinished.clear();
            return std::mem::forget(unfinished);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A file that takes its name only when it is [finished](Self::finish). Dropping it leaves the old file.
///
/// A name that ends in `.gz`, `.zst`, `.xz`, `.bz2` or `.br` is compressed, and one that says another format than the
/// content's is refused. `-` is standard output, and a device, a pipe or an open descriptor is written directly; there,
/// a reader that has gone away is no error.
pub struct Output {
    name: PathBuf,
    writer: BufWriter<Stream>,
    ending: Ending,
}

/// What is left to do when all is written.
enum Ending {
    Nothing,
    Sync(File),
    Replace(Replacement),
}

impl Output {
    /// Opens the output. Do this before long work, so that a wrong path fails at once.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref();
        name::require_written(name)?;
        let open = || -> io::Result<(Sink, Ending)> {
            if is_standard_output(name) {
                return Ok((Box::new(Pipe(io::stdout())), Ending::Nothing));
            }
            let target = target::resolve(name)?;
            if let Some(file) = target::open_descriptor(&target) {
                return Ok((Box::new(Pipe(file?)), Ending::Nothing));
            }
            if fs::metadata(name).is_ok_and(|metadata| !metadata.is_file()) {
                return Ok((Box::new(Pipe(File::options().write(true).open(name)?)), Ending::Nothing));
            }
            let replacement = Replacement::begin(target)?;
            Ok((Box::new(WriteBehind::new(replacement.file.try_clone()?)), Ending::Replace(replacement)))
        };
        let (sink, ending) = open().map_err(|error| write_error(name, &error))?;
        let waiting =
            Waiting { sink, compression: Compression::of_name(name), name: Some(name.into()), threads: None };
        Ok(Self::new(name, waiting, ending))
    }

    /// A file of a [`NewFolder`], with its input's name and compression, which is written on `threads`.
    pub(crate) fn part(
        name: &Path,
        file: File,
        compression: Option<Compression>,
        threads: usize,
    ) -> Result<Self> {
        let sink = Box::new(WriteBehind::new(file.try_clone().map_err(|error| write_error(name, &error))?));
        Ok(Self::new(
            name,
            Waiting { sink, compression, name: None, threads: Some(threads) },
            Ending::Sync(file),
        ))
    }

    fn new(name: &Path, waiting: Waiting, ending: Ending) -> Self {
        let stream = Stream { waiting: Some(waiting), encoder: None };
        Self { name: name.into(), writer: BufWriter::with_capacity(BUFFER, stream), ending }
    }

    /// The path, as the user gave it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// A failed write to this file, as the user should see it.
    pub fn error(&self, error: &io::Error) -> Error {
        write_error(&self.name, error)
    }

    /// Writes the whole content, then [finishes](Self::finish).
    pub fn fill(mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        write(&mut self).map_err(|error| self.error(&error))?;
        self.finish()
    }

    /// Puts the content on the disk and gives it its name.
    pub fn finish(self) -> Result<()> {
        let Self { name, writer, ending } = self;
        let finish = || -> io::Result<()> {
            let mut stream = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
            stream.start(&[])?;
            stream.encoder.map_or(Ok(()), Encoder::finish)?;
            match ending {
                Ending::Nothing => Ok(()),
                Ending::Sync(file) => file.sync_all(),
                Ending::Replace(replacement) => replacement.commit(),
            }
        };
        finish().map_err(|error| write_error(&name, &error))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes a whole file atomically.
pub fn write_file(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    Output::create(path)?.fill(|output| output.write_all(bytes.as_ref()))
}

pub(crate) fn write_error(name: &Path, error: &dyn std::fmt::Display) -> Error {
    Error::new(name.display(), format!("cannot write: {error}"))
}

/// A temporary file beside the one that it will replace.
struct Replacement {
    file: File,
    temporary: PathBuf,
    target: PathBuf,
}

impl Replacement {
    fn begin(target: PathBuf) -> io::Result<Self> {
        let mut unfinished = unfinished();
        // Created as any new file is, where `tempfile` would make it private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".nearopt-")
            .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?
            .into_parts();
        target::inherit(&temporary, &target)?;
        let replacement = Self { file, temporary: temporary.to_path_buf(), target };
        unfinished.push(temporary);
        Ok(replacement)
    }

    fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        // Held until the file has its name, so that an exit meanwhile cannot leave it behind.
        let mut unfinished = unfinished();
        let temporary = self.release(&mut unfinished).ok_or(io::ErrorKind::Interrupted)?;
        Ok(temporary.persist(&self.target)?)
    }

    fn release(&self, unfinished: &mut Vec<TempPath>) -> Option<TempPath> {
        let place = unfinished.iter().position(|path| **path == *self.temporary)?;
        Some(unfinished.swap_remove(place))
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        self.release(&mut unfinished());
    }
}

/// Begins to encode with the first bytes, when the format and the threads that write are known.
struct Stream {
    waiting: Option<Waiting>,
    encoder: Option<Encoder>,
}

struct Waiting {
    sink: Sink,
    compression: Option<Compression>,
    /// The name that the content must agree with.
    name: Option<PathBuf>,
    threads: Option<usize>,
}

impl Stream {
    fn start(&mut self, head: &[u8]) -> io::Result<&mut Encoder> {
        if let Some(Waiting { sink, compression, name, threads }) = self.waiting.take() {
            if let Some(cause) = name.and_then(|name| name::mismatch(&name, head)) {
                return Err(io::Error::other(cause));
            }
            let threads = compression.map_or(1, |_| threads.unwrap_or_else(rayon::current_num_threads));
            self.encoder = Some(Encoder::new(compression, sink, threads)?);
        }
        self.encoder.as_mut().ok_or_else(|| io::Error::other("an earlier write failed"))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.start(bytes)?.write_all(bytes).map(|()| bytes.len())
    }

    /// Nothing counts before the end.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Swallows what is written after the reader has gone, so that the run's other outputs are still finished.
struct Pipe<W>(W);

fn unless_closed<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(otherwise),
        other => other,
    }
}

impl<W: Write> Write for Pipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        write_file(&path, "old").unwrap();
        let failed = Output::create(&path).unwrap().fill(|output| {
            output.write_all(&vec![b'x'; 2 * BUFFER])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.unwrap_err().cause.with_flags().starts_with("cannot write"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn the_name_chooses_the_compression() {
        let folder = tempfile::tempdir().unwrap();
        for (name, first_byte) in
            [("out.GZ", 0x1f), ("out.zst", 0x28), ("out.xz", 0xfd), ("out.bz2", b'B'), ("out", b'k')]
        {
            let path = folder.path().join(name);
            write_file(&path, "kept").unwrap();
            assert_eq!(fs::read(&path).unwrap()[0], first_byte);
            assert_eq!(Source::new(path).read().unwrap().bytes(), b"kept");
        }
    }

    #[test]
    fn a_name_of_another_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in
            [("a.parquet", "{}"), ("a.csv.gz", "PAR1\x15"), ("a.json", "x"), ("a.xlsx", "x"), ("a.svg", "x")]
        {
            assert!(
                write_file(folder.path().join(name), content).unwrap_err().cause.contains("another name")
            );
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_dangling_link_is_followed_and_an_open_descriptor_is_appended_to() {
        use std::os::fd::AsRawFd;
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::os::unix::fs::symlink("file", &link).unwrap();
        write_file(&link, "one ").unwrap();
        let log = File::options().append(true).open(&file).unwrap();
        write_file(format!("/dev/fd/{}", log.as_raw_fd()), "two").unwrap();
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap() == "one two");
    }

    #[cfg(unix)]
    #[test]
    fn a_link_and_the_permissions_of_its_file_survive() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        // Only root may give a file away; for others the owner is their own.
        let _ = chown(&file, Some(4321), Some(4321));
        let owner = fs::metadata(&file).unwrap().uid();
        symlink(&file, &link).unwrap();
        assert!(refuse_overwrite([&*file], [&*link]).is_err());
        write_file(&link, "new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::metadata(&file).unwrap().uid(), owner);
    }
}
