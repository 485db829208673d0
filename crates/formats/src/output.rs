//! Atomic writes: a file holds its old content or all of the new, whatever happens on the way.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::TempPath;

use crate::write_behind::WriteBehind;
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
/// A name that ends in `.gz` or `.zst` is compressed. `-` is standard output, and a device or pipe is written
/// directly; there, a reader that has gone away is no error.
pub struct Output {
    name: PathBuf,
    writer: BufWriter<Encoder>,
    replacement: Option<Replacement>,
}

impl Output {
    /// Opens the output. Do this before long work, so that a wrong path fails at once.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref();
        let open = || -> io::Result<Self> {
            let (sink, replacement): (Sink, _) = if name == Path::new("-") {
                (Box::new(Pipe(io::stdout())), None)
            } else if fs::metadata(name).is_ok_and(|metadata| !metadata.is_file()) {
                (Box::new(Pipe(File::options().write(true).open(name)?)), None)
            } else {
                let replacement = Replacement::begin(name)?;
                (Box::new(WriteBehind::new(replacement.file.try_clone()?)), Some(replacement))
            };
            let writer = BufWriter::with_capacity(BUFFER, Encoder::for_name(name, sink)?);
            Ok(Self { name: name.into(), writer, replacement })
        };
        open().map_err(|error| write_error(name, &error))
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
        let Self { name, writer, replacement } = self;
        let finish = || -> io::Result<()> {
            writer.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.flush()?;
            replacement.map_or(Ok(()), Replacement::commit)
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

/// Fails if an output would replace an input or another output.
pub fn refuse_overwrite<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let mut taken: Vec<PathBuf> =
        inputs.into_iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
    for output in outputs {
        let Ok(target) = resolve(output) else { continue };
        if taken.contains(&target) && fs::metadata(&target).map_or(true, |metadata| metadata.is_file()) {
            return Err(Error::new(
                output.display(),
                "it is also an input or another output; choose another name",
            ));
        }
        taken.push(target);
    }
    Ok(())
}

fn write_error(name: &Path, error: &io::Error) -> Error {
    Error::new(name.display(), format!("cannot write: {error}"))
}

/// The absolute path that a write to `path` reaches, so that a link keeps pointing at the new content.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|missing| {
        let path = std::path::absolute(path)?;
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(fs::canonicalize(folder)?.join(name)),
            _ => Err(missing),
        }
    })
}

/// A temporary file beside the one that it will replace.
struct Replacement {
    file: File,
    temporary: PathBuf,
    target: PathBuf,
}

impl Replacement {
    fn begin(path: &Path) -> io::Result<Self> {
        let target = resolve(path)?;
        let mut unfinished = unfinished();
        // Created as any new file is, where `tempfile` would make it private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".nearopt-")
            .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?
            .into_parts();
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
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

type Sink = Box<dyn Write + Send>;

enum Encoder {
    Plain(Sink),
    Gzip(Box<flate2::write::GzEncoder<Sink>>),
    Zstd(zstd::Encoder<'static, Sink>),
}

impl Encoder {
    fn for_name(name: &Path, sink: Sink) -> io::Result<Self> {
        Ok(match name.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => {
                Self::Gzip(Box::new(flate2::write::GzEncoder::new(sink, flate2::Compression::new(3))))
            }
            Some("zst") => Self::Zstd(zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?),
            _ => Self::Plain(sink),
        })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(sink) => sink,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }

    fn finish(self) -> io::Result<Sink> {
        match self {
            Self::Plain(sink) => Ok(sink),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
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
        for (name, first_byte) in [("out.gz", 0x1f), ("out.zst", 0x28), ("out", b'k')] {
            let path = folder.path().join(name);
            write_file(&path, "kept").unwrap();
            assert_eq!(fs::read(&path).unwrap()[0], first_byte);
            assert_eq!(Source::new(path).read().unwrap().bytes(), b"kept");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_and_the_permissions_of_its_file_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();
        assert!(refuse_overwrite([&*file], [&*link]).is_err());
        write_file(&link, "new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
