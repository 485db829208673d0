//! Hive's partitions: columns that are kept in the names of folders, as in `year=2020/lang=de/part-0.parquet`.

use super::corpus::Input;
use crate::parquet_file::Partition;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The names and values in the folders between a file and the folder that was named.
fn pairs(input: &Input) -> Vec<(String, Option<String>)> {
    let folders =
        input.source.path().into_iter().flat_map(|path| path.iter().rev()).take(input.depth).skip(1);
    let pairs = folders.filter_map(|folder| folder.to_str()?.split_once('='));
    let mut pairs: Vec<_> =
        pairs.map(|(name, value)| (unescaped(name), (value != NULL).then(|| unescaped(value)))).collect();
    pairs.reverse();
    pairs
}

/// The partitions of these files.
pub(super) fn columns(inputs: &[Input]) -> Vec<Partition> {
    let mut columns: Vec<Partition> = Vec::new();
    for (name, value) in inputs.iter().flat_map(pairs) {
        // `007` is a code, and must stay as it is.
        let is_whole_number =
            value.is_none_or(|value| value.parse::<i64>().is_ok_and(|number| number.to_string() == value));
        match columns.iter_mut().find(|column| column.name == name) {
            Some(column) => column.is_whole_number &= is_whole_number,
            None => columns.push(Partition { name, is_whole_number }),
        }
    }
    columns
}

/// A file's value in each of the partitions with these names.
pub(super) fn values(input: &Input, names: &[String]) -> Vec<Option<String>> {
    let pairs = pairs(input);
    names.iter().map(|name| pairs.iter().find(|pair| pair.0 == *name)?.1.clone()).collect()
}

/// Undoes escapes such as `%2F`.
fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}
