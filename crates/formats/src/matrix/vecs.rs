//! The fvecs, ivecs and bvecs of nearest-neighbour benchmarks: before each vector stands its length, in 32 bits.

use std::io::{self, Write};

use lp_core::{Dense, Element, Matrix};

use super::Format;
use crate::{Error, Result};

const MAX_DIMENSIONS: usize = 1 << 16;

/// The bytes of each record, if `head` starts with a length.
pub(super) fn record_bytes(head: &[u8], format: Format) -> Option<usize> {
    let length = u32::from_le_bytes(*head.first_chunk()?) as usize;
    (1..=MAX_DIMENSIONS).contains(&length).then(|| 4 + length * if format == Format::Bvecs { 1 } else { 4 })
}

/// The format in which the first records all start with the same length.
pub(super) fn format_of(head: &[u8]) -> Option<Format> {
    let fits = |&format: &Format| {
        record_bytes(head, format).is_some_and(|size| {
            let mut records = head.chunks(size).take(16);
            (head.len() == size || head.len() >= size + 4)
                && records.all(|record| record.len() < 4 || record[..4] == head[..4])
        })
    };
    // A byte vector's records could fall on every fourth of a float's, but not the other way round.
    let format = [Format::Bvecs, Format::Fvecs].into_iter().find(fits)?;
    // Whole numbers of any usual size would be floats under 1e-30.
    let first =
        head[4..record_bytes(head, format)?].as_chunks().0.iter().map(|&entry| u32::from_le_bytes(entry));
    let is_whole = first.max().is_some_and(|highest| (1..1 << 27).contains(&highest));
    Some(if format == Format::Fvecs && is_whole { Format::Ivecs } else { format })
}

pub(super) fn read(file: &str, bytes: &[u8], format: Format) -> Result<Matrix<'static>> {
    let is_whole = |&size: &usize| {
        bytes.len().is_multiple_of(size) && bytes.chunks_exact(size).all(|record| record[..4] == bytes[..4])
    };
    let size = record_bytes(bytes, format).filter(is_whole);
    let size = size.ok_or_else(|| Error::new(file, "its vectors differ in length, or it is cut short"))?;
    Ok(match format {
        Format::Bvecs => decode(bytes, size, |[byte]| byte).into(),
        Format::Ivecs => decode(bytes, size, |entry| f64::from(i32::from_le_bytes(entry))).into(),
        _ => decode(bytes, size, f32::from_le_bytes).into(),
    })
}

fn decode<T: Element, const N: usize>(
    bytes: &[u8],
    size: usize,
    entry: impl Fn([u8; N]) -> T,
) -> Dense<'static, T> {
    let mut matrix = Dense::zeros(bytes.len() / size, (size - 4) / N);
    for (row, record) in bytes.chunks_exact(size).enumerate() {
        matrix
            .row_mut(row)
            .iter_mut()
            .zip(record[4..].as_chunks().0)
            .for_each(|(out, &stored)| *out = entry(stored));
    }
    matrix
}

pub(super) fn write_rows(
    bytes: &[u8],
    format: Format,
    rows: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let size = record_bytes(bytes, format).ok_or(io::ErrorKind::InvalidData)?;
    rows.iter().try_for_each(|row| out.write_all(&bytes[row * size..][..size]))
}
