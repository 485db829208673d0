//! The rows of a matrix in any storage, as `f64`.

use lp_core::lists::WeightedList;
use lp_core::simd::vectorised;
use lp_core::{Dense, Element, Matrix, Sparse, match_matrix};
use rayon::prelude::*;

use crate::Result;
use crate::error::{LARGEST_NUMBER, ensure};
use crate::numeric::sum_pairs;

/// Entries that one thread checks at a time.
const CHECKED_TOGETHER: usize = 1 << 14;

/// Refuses a matrix with NaN, with an entry too large to square, or with a negative one if there is a
/// `negative_forbidden_by`.
pub(crate) fn check(matrix: &Matrix, negative_forbidden_by: Option<&str>) -> Result<()> {
    let size = matrix.rows().max(matrix.columns());
    ensure!(size < u32::MAX as usize, Invalid, "a matrix can have at most {} rows and columns", u32::MAX - 1);
    let least = negative_forbidden_by.map_or(-LARGEST_NUMBER, |_| 0.0);
    let found = match_matrix!(
        matrix,
        dense => find_outside(dense.values(), least)
            .map(|(place, entry)| (place / dense.columns(), place % dense.columns(), entry)),
        sparse => find_outside(sparse.values(), least).map(|(place, entry)| {
            (sparse.starts().partition_point(|&start| start <= place) - 1, sparse.indices()[place] as usize, entry)
        }),
    );
    let Some((row, column, entry)) = found else { return Ok(()) };
    let rule = match negative_forbidden_by {
        Some(user) if entry < 0.0 => format!("{user} needs entries that are not negative"),
        _ => "entries must be numbers no larger than 1e100".into(),
    };
    let shown =
        if f64::from(entry as f32) == entry { format!("{:?}", entry as f32) } else { format!("{entry:?}") };
    Err(crate::Error::Invalid(format!("row {}, column {} is {shown}, and {rule}", row + 1, column + 1)))
}

fn find_outside<T: Element>(values: &[T], least: f64) -> Option<(usize, f64)> {
    let is_outside = |&value: &T| !((value.into() >= least) & (value.into() <= LARGEST_NUMBER));
    let has_one =
        |chunk: &[T]| vectorised!(chunk.iter().fold(false, |found, value| found | is_outside(value)));
    let start = values.par_chunks(CHECKED_TOGETHER).position_first(has_one)? * CHECKED_TOGETHER;
    let place = start + values[start..].iter().position(is_outside)?;
    Some((place, values[place].into()))
}

/// The sum over a row of `term(table[column], entry)`. The term must be 0 where the entry is.
#[inline(always)]
pub(crate) fn sum_row<T: Copy>(
    matrix: &Matrix,
    row: usize,
    table: &[T],
    term: impl Fn(T, f64) -> f64,
) -> f64 {
    match_matrix!(
        matrix,
        dense => sum_pairs(table, dense.row(row), #[inline(always)] |state, entry| term(state, widen(entry))),
        sparse => {
            let (numbers, weights) = sparse.row(row);
            WeightedList { numbers, weights }.sum(table, term)
        },
    )
}

/// Calls `visit(column, entry)` for each entry of a row that is not 0.
#[inline(always)]
pub(crate) fn for_each_in_row(matrix: &Matrix, row: usize, mut visit: impl FnMut(usize, f64)) {
    #[inline(always)]
    fn unless_zero(entries: impl Iterator<Item = (usize, f64)>, visit: &mut impl FnMut(usize, f64)) {
        for (column, entry) in entries {
            if entry != 0.0 {
                visit(column, entry);
            }
        }
    }
    match_matrix!(
        matrix,
        dense => unless_zero(dense.row(row).iter().map(|&entry| widen(entry)).enumerate(), &mut visit),
        sparse => {
            let (numbers, weights) = sparse.row(row);
            unless_zero(WeightedList { numbers, weights }.iter(), &mut visit);
        },
    )
}

/// The number of entries that the matrix stores.
pub(crate) fn stored(matrix: &Matrix) -> usize {
    match_matrix!(matrix, dense => dense.values().len(), sparse => sparse.values().len())
}

/// The bytes that the matrix takes.
pub(crate) fn footprint(matrix: &Matrix) -> usize {
    match_matrix!(matrix, dense => size_of_val(dense.values()), sparse => 12 * sparse.values().len() + 8 * sparse.rows())
}

/// Whether every entry is a whole number that fits in 64 bits.
pub(crate) fn is_whole(matrix: &Matrix) -> bool {
    let is_whole = |entry: f64| entry as i64 as f64 == entry;
    matches!(matrix, Matrix::U8(_))
        || match_matrix!(
            matrix,
            dense => dense.values().iter().all(|&entry| is_whole(widen(entry))),
            sparse => sparse.values().iter().all(|&entry| is_whole(entry)),
        )
}

/// The rows of one matrix and then those of another with the same columns.
pub(crate) fn stack(top: &Matrix, bottom: &Matrix) -> Matrix<'static> {
    fn dense<T: Element>(top: &Dense<T>, bottom: &Dense<T>) -> Dense<'static, T> {
        let values = [top.values(), bottom.values()].concat();
        Dense::new(top.rows() + bottom.rows(), top.columns(), values).expect("the two have the same columns")
    }
    match in_one_storage(top.view(), bottom.view()) {
        (Matrix::U8(top), Matrix::U8(bottom)) => dense(&top, &bottom).into(),
        (Matrix::F32(top), Matrix::F32(bottom)) => dense(&top, &bottom).into(),
        (Matrix::F64(top), Matrix::F64(bottom)) => dense(&top, &bottom).into(),
        _ => to_sparse(&[top, bottom]).into(),
    }
}

/// Converts without loss, so that the two have the same storage.
pub(crate) fn in_one_storage<'a>(a: Matrix<'a>, b: Matrix<'a>) -> (Matrix<'a>, Matrix<'a>) {
    if std::mem::discriminant(&a) == std::mem::discriminant(&b) {
        return (a, b);
    }
    let has_sparse = matches!(a, Matrix::Sparse(_)) || matches!(b, Matrix::Sparse(_));
    let convert = |matrix: Matrix<'a>| match matrix {
        Matrix::Sparse(_) => matrix,
        _ if has_sparse => to_sparse(&[&matrix]).into(),
        Matrix::U8(dense) => Matrix::F64(dense.map(widen)),
        Matrix::F32(dense) => Matrix::F64(dense.map(widen)),
        Matrix::F64(_) => matrix,
    };
    (convert(a), convert(b))
}

/// The rows of one or more matrices with the same columns, as a sparse one.
pub(crate) fn to_sparse(parts: &[&Matrix]) -> Sparse<'static> {
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for (matrix, row) in parts.iter().flat_map(|&part| (0..part.rows()).map(move |row| (part, row))) {
        for_each_in_row(matrix, row, |column, entry| {
            indices.push(column as u32);
            values.push(entry);
        });
        starts.push(indices.len());
    }
    Sparse::new(parts[0].columns(), starts, indices, values)
        .expect("the rows of a matrix are in column order")
}

#[inline(always)]
pub(crate) fn widen(entry: impl Element) -> f64 {
    entry.into()
}
