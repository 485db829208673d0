//! Which files of a folder are data. Spark, Hive, Dask and Hugging Face leave others beside the parts of a data set.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use crate::compression::extension;
use crate::{Error, Result};

/// Files and folders that only programs write, in lower case.
const MARKERS: &[&str] = &[
    "_success",
    "_metadata",
    "_common_metadata",
    "_temporary",
    "_spark_metadata",
    "_delta_log",
    "dataset_info.json",
    "dataset_infos.json",
    "dataset_dict.json",
    "dataset-metadata.json",
];
const MARKER_PREFIXES: &[&str] = &["_started_", "_committed_"];
const CHECKSUM_ENDINGS: &[&str] = &["crc", "md5", "sha1", "sha256", "sha512"];
const CHECKSUM_LISTS: &[&str] = &["md5sums", "sha1sums", "sha256sums", "sha512sums", "checksums"];
const DESCRIPTIONS: &[&str] = &["readme", "license", "licence", "copying", "notice", "citation", "changelog"];
const PROSE_ENDINGS: &[&str] = &["", "md", "txt", "rst", "cff"];

/// Whether the file or folder is a program's marker or a checksum, and so never data.
fn is_marker(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    MARKERS.contains(&&*name)
        || MARKER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || CHECKSUM_ENDINGS.contains(&&*extension(path).0)
        || is_prose_called(path, CHECKSUM_LISTS)
}

/// Whether the file describes the data set that it lies in. Among files that are each a document, it is one too.
pub(crate) fn is_description(path: &Path) -> bool {
    is_prose_called(path, DESCRIPTIONS)
}

/// The files in a folder and its subfolders, in the order of their names. What is hidden or a [marker](is_marker) goes
/// to `pass_over` instead.
pub(crate) fn walk(
    folder: &Path,
    mut pass_over: impl FnMut(&Path),
) -> Result<impl Iterator<Item = walkdir::Result<DirEntry>>> {
    refuse_stale_parts(folder)?;
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().min_depth(1).into_iter();
    let entries = walk.filter_entry(move |entry| {
        let other = Some(entry.path()).filter(|path| is_hidden(path) || is_marker(path));
        other.map(&mut pass_over).is_none()
    });
    Ok(entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir())))
}

/// The parts in a folder: its [files](walk), without those that describe it.
pub(crate) fn of_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let parts: walkdir::Result<Vec<_>> =
        walk(folder, |_| {})?.map(|entry| entry.map(DirEntry::into_path)).collect();
    let mut parts = parts.map_err(|error| Error::new(folder.display(), error))?;
    // Beside `login.txt`, `license.txt` is one more part. `LICENSE.txt` and any README are not.
    let endings: HashSet<String> =
        parts.iter().filter(|path| !is_description(path)).map(|path| extension(path).0).collect();
    parts.retain(|path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_plain_word = stem.contains(char::is_lowercase) && !stem.eq_ignore_ascii_case("readme");
        !is_description(path) || (is_plain_word && endings.contains(&extension(path).0))
    });
    Ok(parts)
}

/// Fails for a Delta Lake table that was not only appended to. Its folder keeps the files of replaced and deleted rows.
fn refuse_stale_parts(folder: &Path) -> Result<()> {
    const FIRST_COMMIT: &str = "00000000000000000000.json";
    let log = folder.join("_delta_log");
    let Ok(entries) = std::fs::read_dir(&log) else { return Ok(()) };
    let mut commits = entries.flatten().map(|entry| entry.path()).filter(|path| extension(path).0 == "json");
    let only_adds =
        |path: PathBuf| std::fs::read_to_string(path).is_ok_and(|text| !text.contains("\"remove\":"));
    if log.join(FIRST_COMMIT).exists() && commits.all(only_adds) {
        return Ok(());
    }
    let cause =
        "this Delta Lake table may keep the files of deleted rows; save its current version as Parquet";
    Err(Error::new(folder.display(), cause))
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_prose_called(path: &Path, stems: &[&str]) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    stems.contains(&&*stem) && PROSE_ENDINGS.contains(&&*extension(path).0)
}

#[test]
fn only_the_parts_of_a_data_set_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let parts = ["_first.csv", "license.txt", "login.txt", "notice.csv", "year=1/part-0.parquet"];
    let others = [
        "_SUCCESS",
        "README.md",
        "NOTICE.txt",
        "readme.txt",
        "year=1/.part-0.parquet.crc",
        "a.csv.md5",
        "_temporary/0/part-1.csv",
    ];
    for name in parts.iter().chain(&others) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    assert_eq!(of_folder(folder.path()).unwrap(), parts.map(|name| folder.path().join(name)));
}

#[test]
fn a_delta_table_is_refused_once_it_has_removed_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("_delta_log");
    std::fs::create_dir(&log).unwrap();
    std::fs::write(log.join(format!("{:020}.json", 0)), r#"{"add":{"path":"a.parquet"}}"#).unwrap();
    assert!(of_folder(folder.path()).is_ok());
    std::fs::write(log.join(format!("{:020}.json", 1)), r#"{"remove":{"path":"a.parquet"}}"#).unwrap();
    assert!(of_folder(folder.path()).is_err());
}
