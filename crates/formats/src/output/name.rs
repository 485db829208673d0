//! An output's name must not promise another format than the one that it holds.

use std::path::Path;

use crate::compression::extension;
use crate::{Error, Result};

/// The extensions that name a format, each with its synonyms.
const WRITTEN: &[&[&str]] = &[
    &["jsonl", "ndjson", "json"],
    &["csv", "tsv"],
    &["parquet", "pq"],
    &["npy"],
    &["npz"],
    &["mtx"],
    &["html", "htm"],
    &["svg"],
];
const NEVER_WRITTEN: &[&str] = &[
    "7z", "arrow", "avro", "doc", "docx", "feather", "gif", "h5", "h5ad", "hdf5", "jpeg", "jpg", "lz4",
    "lzma", "ods", "orc", "pdf", "pickle", "pkl", "png", "rar", "snappy", "sqlite", "tar", "tgz", "xls",
    "xlsx", "zip",
];
/// The formats that their first bytes tell.
const SIGNATURES: &[(&str, &[u8])] =
    &[("parquet", b"PAR1\x15"), ("npy", b"\x93NUMPY"), ("npz", b"PK\x03\x04"), ("mtx", b"%%MatrixMarket")];

/// Fails if the name of `path` is that of another format than the one with the extension `format`.
///
/// ```
/// use formats::require_name;
///
/// assert!(["kept.ndjson.gz", "kept.out", "-"].iter().all(|name| require_name(name, "jsonl").is_ok()));
/// assert!(["kept.parquet", "kept.CSV.zst", "kept.zip"].iter().all(|name| require_name(name, "jsonl").is_err()));
/// ```
pub fn require_name(path: impl AsRef<Path>, format: &str) -> Result<()> {
    let (path, (ending, _)) = (path.as_ref(), extension(path.as_ref()));
    // The extension of a table says its separator.
    let is_right = match format {
        "csv" | "tsv" => ending == format,
        _ => synonyms(&ending).contains(&format),
    };
    if is_right || (synonyms(&ending).is_empty() && !NEVER_WRITTEN.contains(&&*ending)) {
        return Ok(());
    }
    Err(Error::new(
        path.display(),
        format!("its name says .{ending}, and it would hold .{format}; name it so"),
    ))
}

/// Fails if no output has the format that the name says.
pub(super) fn require_written(path: &Path) -> Result<()> {
    match extension(path).0 {
        ending if NEVER_WRITTEN.contains(&&*ending) => Err(Error::new(
            path.display(),
            format!("nearopt does not write .{ending} files; choose another name"),
        )),
        _ => Ok(()),
    }
}

/// The cause, if content that starts with `head` and the name disagree. It holds for every writer, also one whose
/// format is known only late.
pub(super) fn mismatch(path: &Path, head: &[u8]) -> Option<String> {
    let (ending, start) = (extension(path).0, head.trim_ascii_start().first());
    let named = *synonyms(&ending).first()?;
    let is_right = match (SIGNATURES.iter().find(|(_, signature)| head.starts_with(signature)), named) {
        (Some((format, _)), _) => *format == named,
        // The first record of JSON Lines may be a malformed one that is passed through.
        (None, "jsonl") => start.is_none_or(|&start| start == b'[') || head.contains(&b'{'),
        (None, "html" | "svg") => start == Some(&b'<'),
        (None, _) => named == "csv",
    };
    (!is_right)
        .then(|| format!("its name says .{ending}, and it would hold another format; choose another name"))
}

fn synonyms(ending: &str) -> &'static [&'static str] {
    WRITTEN.iter().copied().find(|names| names.contains(&ending)).unwrap_or_default()
}
