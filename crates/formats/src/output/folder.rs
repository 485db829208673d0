//! A folder that takes its name only when all its files are complete.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

use super::target::{inherit, inode, resolve};

/// The result is made inside the temporary folder, which is private, so that it gets the usual permissions.
const CONTENT: &str = "content";

/// Dropping it leaves nothing behind.
pub(crate) struct NewFolder {
    temporary: TempDir,
    target: PathBuf,
    /// A mounted folder, or the current one, cannot be replaced, so the files move into it one by one.
    is_inside: bool,
    /// A sync for each of many small files would take far longer than one for all.
    has_unsynced: AtomicBool,
}

impl NewFolder {
    /// Fails unless `path` is new or an empty folder.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let target = resolve(path)?;
        if target.exists() && !fs::read_dir(&target).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(io::Error::other("it exists already; kept files go into a new or empty folder"));
        }
        let parent = target.parent().unwrap_or(&target);
        let device =
            |path: &Path| fs::metadata(path).ok().map(|metadata| inode(&metadata).map(|inode| inode.0));
        let is_inside = target.exists()
            && (device(&target) != device(parent) || fs::canonicalize(".").is_ok_and(|here| here == target));
        let begin_in = |place: &Path, is_inside: bool| {
            let temporary = tempfile::Builder::new().prefix(".nearopt-").tempdir_in(place)?;
            fs::create_dir(temporary.path().join(CONTENT))?;
            if !is_inside {
                inherit(&temporary.path().join(CONTENT), &target)?;
            }
            Ok(Self { temporary, target: target.clone(), is_inside, has_unsynced: false.into() })
        };
        if is_inside {
            return begin_in(&target, true);
        }
        // Nor can one that belongs to another user, or lies in a folder that does.
        begin_in(parent, false)
            .or_else(|error| if target.exists() { begin_in(&target, true) } else { Err(error) })
    }

    /// Creates the file that will have this path below the folder, with no permission that `mode` lacks.
    pub fn create(&self, name: &Path, mode: u32) -> io::Result<fs::File> {
        let (path, mut options) = (self.temporary.path().join(CONTENT).join(name), fs::File::options());
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        options.write(true).create_new(true).open(path)
    }

    /// Adds a copy of a whole file.
    pub fn copy(&self, original: &Path, name: &Path, mode: u32) -> io::Result<()> {
        let mut copy = self.create(name, mode)?;
        io::copy(&mut fs::File::open(original)?, &mut copy)?;
        if cfg!(target_os = "linux") {
            self.has_unsynced.store(true, Ordering::Relaxed);
            return Ok(());
        }
        copy.sync_all()
    }

    pub fn finish(self) -> io::Result<()> {
        let content = self.temporary.path().join(CONTENT);
        #[cfg(target_os = "linux")]
        if self.has_unsynced.into_inner() {
            use std::os::fd::AsRawFd;
            let folder = fs::File::open(&content)?;
            // SAFETY: the descriptor is open.
            if unsafe { libc::syncfs(folder.as_raw_fd()) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        if !self.is_inside {
            return fs::rename(content, &self.target);
        }
        let entries = fs::read_dir(content)?.collect::<io::Result<Vec<_>>>()?;
        entries.iter().try_for_each(|entry| fs::rename(entry.path(), self.target.join(entry.file_name())))
    }
}
