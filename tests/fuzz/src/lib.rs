//! What the targets share: the layout of an input, a scratch file, and the checks on any matrix that was read.

use std::io::{Cursor, Write};
use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use formats::matrix::{self, Blocks, Table};
use formats::{Content, Source};

/// Stands between the files of an input that holds several. Binary files hold every single byte.
const SEPARATOR: &[u8] = b"\x1e|\x1e";
/// A header may claim millions of empty rows. That is tested elsewhere, and would starve the search here.
const LARGEST_CLAIM: usize = 1 << 14;

/// Keeps all work on the fuzzer's own thread. A library's panic that becomes an error is no finding, but one of
/// nearopt's own is, even where it would be caught with them.
pub fn initialise() {
    let abort = Arc::new(panic::take_hook());
    let unless_caught = Arc::clone(&abort);
    let unless_caught = formats::quiet_panic_hook(Box::new(move |info| unless_caught(info)));
    let is_own = |info: &PanicHookInfo| info.location().is_some_and(|at| at.file().contains("crates/"));
    panic::set_hook(Box::new(move |info| if is_own(info) { abort(info) } else { unless_caught(info) }));
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// The first byte of an input, as the digits that choose the reader's options. Zero chooses the defaults.
pub struct Choices(usize);

impl Choices {
    /// The choices, and the rest of the input.
    pub fn split(input: &[u8]) -> (Self, &[u8]) {
        input.split_first().map_or((Self(0), input), |(&first, rest)| (Self(first.into()), rest))
    }

    pub fn of<T: Clone>(&mut self, options: &[T]) -> T {
        let digit = self.0 % options.len();
        self.0 /= options.len();
        options[digit].clone()
    }

    pub fn header(&mut self) -> Option<bool> {
        self.of(&[None, Some(true), Some(false)])
    }
}

/// The first file of an input, and the rest if there is more.
pub fn split_files(input: &[u8]) -> (&[u8], Option<&[u8]>) {
    memchr::memmem::find(input, SEPARATOR)
        .map_or((input, None), |place| (&input[..place], Some(&input[place + SEPARATOR.len()..])))
}

/// The files of an input.
pub fn files(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(split_files(input)), |(_, rest)| rest.map(split_files)).map(|(file, _)| file)
}

/// An input with these files.
pub fn joined(files: &[&[u8]]) -> Vec<u8> {
    files.join(SEPARATOR)
}

pub fn content(bytes: &[u8]) -> Option<Content> {
    Content::from_bytes("input", bytes).ok()
}

/// The path of a scratch file.
pub fn scratch_path(name: &str) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    FOLDER.path().join(name)
}

/// The path of a scratch file that holds `bytes`.
pub fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch_path(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A scratch folder with the files in `input`, under these names.
pub fn folder(names: &[&str], input: &[u8]) -> Option<Content> {
    let (path, mut files) = (scratch_path("folder"), files(input));
    std::fs::create_dir_all(&path).unwrap();
    names.iter().for_each(|name| std::fs::write(path.join(name), files.next().unwrap_or_default()).unwrap());
    Source::new(path).read().ok()
}

/// A zip archive of the files in `input`, under these names. Mutations of a finished archive fail its checksums.
pub fn zipped(names: &[&str], input: &[u8]) -> Vec<u8> {
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in names.iter().zip(files(input)) {
        archive.start_file(*name, stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Whether a run of digits in `text` could claim a size that is slow to set up and still within the limits.
pub fn claims_much(text: &[u8]) -> bool {
    let mut words = text.split(|byte| !byte.is_ascii_digit() && *byte != b'.').take(64);
    let size = |word: &[u8]| str::from_utf8(word).ok()?.parse::<usize>().ok();
    words.any(|word| size(word).is_some_and(|size| (LARGEST_CLAIM..1 << 25).contains(&size)))
}

/// Reads a matrix whole and in blocks, which must agree, and copies its last row.
pub fn check_matrix(bytes: &[u8], options: &matrix::Options) {
    let Some(content) = content(bytes) else { return };
    let streamed = Blocks::open(&Source::new(saved("matrix", bytes)), options)
        .and_then(Iterator::collect::<formats::Result<Vec<_>>>);
    let Ok(table) = matrix::read(&content, options) else { return };
    let (rows, columns) = checked_shape(&table);
    // A stream cannot go back, so it refuses MatrixMarket entries that start in order and do not stay so.
    let is_unordered =
        streamed.as_ref().is_err_and(|error| error.to_string().contains("order of their rows"));
    if rows * columns <= LARGEST_CLAIM && !is_unordered {
        let streamed = streamed.expect("what can be read whole can be streamed");
        assert_eq!(streamed.iter().flat_map(numbers).collect::<Vec<_>>(), numbers(&table));
        assert!(numbers(&table).into_iter().all(f64::is_finite));
        let _ = matrix::write_rows(&content, options, &[rows - 1], &mut Vec::new());
    }
}

/// The numbers of rows and columns, each of which has a name if any has.
pub fn checked_shape(table: &Table<'_>) -> (usize, usize) {
    let (rows, columns) = (table.matrix.rows(), table.matrix.columns());
    assert!(table.row_names.iter().chain(&table.side_columns).all(|cells| cells.len() == rows));
    assert!(table.column_names.iter().all(|names| names.len() == columns));
    (rows, columns)
}

fn numbers(Table { matrix, .. }: &Table<'_>) -> Vec<f64> {
    let mut numbers = vec![0.0; matrix.rows() * matrix.columns()];
    numbers.chunks_mut(matrix.columns()).enumerate().for_each(|(row, out)| matrix.copy_row(row, out));
    numbers
}

/// Options that choose columns in each way.
pub fn column_options(choices: &mut Choices) -> matrix::Options {
    let mut list = |item: &str| Vec::from_iter(choices.of(&[None, Some(item.to_owned())]));
    let (columns, exclude, side_columns) = (list("2-3"), list("x"), list("1"));
    matrix::Options { columns, exclude, side_columns, ..Default::default() }
}
