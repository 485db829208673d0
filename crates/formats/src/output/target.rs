//! What a write to a path reaches, and what the thing that replaces it must inherit.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Whether `path` is `-` or another name of standard output, such as `/dev/stdout`.
pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || resolve(path).is_ok_and(|target| descriptor(&target) == Some(1))
}

/// Fails if an output would replace or feed an input, or is another output too. `-` is a standard stream.
pub fn refuse_overwrite<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let or_stream = |path: &'a Path, stream| if path == Path::new("-") { Path::new(stream) } else { path };
    let mut taken: Vec<_> =
        inputs.into_iter().filter_map(|path| Place::of(or_stream(path, "/dev/stdin"))).collect();
    let mut has_standard_output = false;
    for output in outputs {
        let place = Place::of(or_stream(output, "/dev/stdout"));
        if place.as_ref().is_some_and(|place| taken.contains(place))
            || (is_standard_output(output) && std::mem::replace(&mut has_standard_output, true))
        {
            return Err(Error::new(
                output.display(),
                "it is also an input or another output; choose another name",
            ));
        }
        taken.extend(place);
    }
    Ok(())
}

/// A regular file, or where a new one would be.
#[derive(PartialEq)]
enum Place {
    /// A redirected stream has no path, so its device and number tell.
    Inode(u64, u64),
    Path(PathBuf),
}

impl Place {
    fn of(path: &Path) -> Option<Self> {
        match fs::metadata(path) {
            Ok(metadata) if !metadata.is_file() => None,
            Ok(metadata) if let Some((device, number)) = inode(&metadata) => {
                Some(Self::Inode(device, number))
            }
            _ => resolve(path).ok().map(Self::Path),
        }
    }
}

/// The absolute path that a write to `path` reaches, so that a link, even a dangling one, points at the new content.
/// The name of an open descriptor is followed no further.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return fs::canonicalize(path);
        };
        let folder = fs::canonicalize(folder)?;
        path = folder.join(name);
        match fs::read_link(&path) {
            Ok(target) if descriptor(&path).is_none() => path = folder.join(target),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("its links go round in a circle"))
}

/// The descriptor of this process that a resolved path names.
fn descriptor(target: &Path) -> Option<i32> {
    let number = target.file_name()?.to_str()?.parse().ok()?;
    (target.parent()? == fs::canonicalize("/dev/fd").ok()?).then_some(number)
}

/// The open descriptor that a resolved path names, if it does. Opening it anew would lose its place in the file.
#[cfg(unix)]
pub(super) fn open_descriptor(target: &Path) -> Option<io::Result<File>> {
    let number = descriptor(target).filter(|_| target.exists())?;
    // SAFETY: the descriptor is open, since its name exists, and is borrowed only to be duplicated.
    Some(unsafe { std::os::fd::BorrowedFd::borrow_raw(number) }.try_clone_to_owned().map(File::from))
}

#[cfg(not(unix))]
pub(super) fn open_descriptor(_: &Path) -> Option<io::Result<File>> {
    None
}

/// Gives `new` the owner, the group and the permissions of `old`, if that exists.
pub(super) fn inherit(new: &Path, old: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(old) else { return Ok(()) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let own = fs::metadata(new)?;
        if (own.uid(), own.gid()) != (old.uid(), old.gid()) {
            let cause =
                "replacing it would change its owner or group; remove it first, or choose another name";
            chown(new, Some(old.uid()), Some(old.gid())).map_err(|_| io::Error::other(cause))?;
        }
    }
    fs::set_permissions(new, old.permissions())
}

/// The device and the number of a file, where the system has them.
pub(super) fn inode(metadata: &Metadata) -> Option<(u64, u64)> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    #[cfg(unix)]
    return Some((metadata.dev(), metadata.ino()));
    #[cfg(not(unix))]
    None
}
