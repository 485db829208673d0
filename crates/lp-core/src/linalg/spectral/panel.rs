//! Orthogonalising panels of vectors.

use rand::RngExt;
use rayon::prelude::*;

use super::{LANES, PanelRow};
use crate::random::Stream;
use crate::simd::vectorised;

/// Coefficients from one panel to another: `square[a][b]` is the share of vector a in vector b.
pub(super) type Square = [PanelRow; LANES];

pub(super) const ZERO: Square = [[0.0; LANES]; LANES];

/// Entries that one thread takes at a time. This many stay in the first-level cache while the basis passes by.
const PIECE: usize = 512;

/// A vector that shrinks to this share of its length is rounding noise, and gives no new direction.
const VANISHED: f64 = 1e-14;

pub(super) fn random(size: usize, stream: &mut Stream) -> Vec<PanelRow> {
    (0..size).map(|_| std::array::from_fn(|_| stream.random_range(-1.0..1.0))).collect()
}

/// The inner products of each panel of `basis` with `panel`.
fn overlaps(basis: &[Vec<PanelRow>], panel: &[PanelRow]) -> Vec<Square> {
    let of_piece = |(number, piece): (usize, &[PanelRow])| -> Vec<Square> {
        let with = |other: &Vec<PanelRow>| {
            vectorised!({
                let mut sum = ZERO;
                for (left, right) in other[number * PIECE..].iter().zip(piece) {
                    for a in 0..LANES {
                        sum[a] = add_scaled(sum[a], left[a], *right);
                    }
                }
                sum
            })
        };
        basis.iter().map(with).collect()
    };
    let pieces: Vec<_> = panel.par_chunks(PIECE).enumerate().map(of_piece).collect();
    let total = |place: usize| pieces.iter().fold(ZERO, |sum, piece| add(&sum, &piece[place]));
    (0..basis.len()).map(total).collect()
}

/// Adds `sign` times the combination of `basis` with these coefficients to `panel`.
pub(super) fn add_combination(
    panel: &mut [PanelRow],
    sign: f64,
    basis: &[Vec<PanelRow>],
    coefficients: &[Square],
) {
    panel.par_chunks_mut(PIECE).enumerate().for_each(|(number, piece)| {
        for (other, square) in basis.iter().zip(coefficients) {
            let square = square.map(|row| row.map(|share| sign * share));
            vectorised!({
                for (out, entry) in piece.iter_mut().zip(&other[number * PIECE..]) {
                    *out = add_times(*out, entry, &square);
                }
            });
        }
    });
}

/// Makes `panel` orthonormal, and orthogonal to `basis`. Returns what the old panel was in terms of each panel
/// of the basis and, last, of the new one.
///
/// Most of it is expected to lie in the panels from `recent` on. If every vector is still longer than `enough`
/// without those, the earlier panels are passed over.
pub(super) fn orthonormalise(
    panel: &mut [PanelRow],
    basis: &[Vec<PanelRow>],
    recent: usize,
    enough: f64,
    stream: &mut Stream,
) -> Vec<Square> {
    let mut coefficients = vec![ZERO; basis.len()];
    let mut own: Square = std::array::from_fn(|a| std::array::from_fn(|b| f64::from(a == b)));
    let mut first = recent;
    loop {
        let lengths = squared_lengths(panel).map(f64::sqrt);
        let shares = overlaps(&basis[first..], panel);
        add_combination(panel, -1.0, &basis[first..], &shares);
        for (total, share) in coefficients[first..].iter_mut().zip(&shares) {
            *total = add(total, &times(share, &own));
        }
        let triangle = vectorised!(gram_schmidt(panel, lengths, stream));
        own = times(&triangle, &own);
        // Cancellation magnifies what is left of the basis in the panel, so go on until there is none.
        let has_cancelled = (0..LANES).any(|lane| triangle[lane][lane] <= 0.5 * lengths[lane]);
        if (first == 0 && !has_cancelled) || shortest(&own) > enough {
            coefficients.push(own);
            return coefficients;
        }
        first = 0;
    }
}

/// The least that was left of a vector, by its panel's triangle.
pub(super) fn shortest(triangle: &Square) -> f64 {
    (0..LANES).map(|lane| triangle[lane][lane]).fold(f64::MAX, f64::min)
}

/// QR within a panel. A vector that has vanished from its former length is replaced by a random one.
#[inline(always)]
fn gram_schmidt(panel: &mut [PanelRow], former_lengths: PanelRow, stream: &mut Stream) -> Square {
    let mut triangle = ZERO;
    for lane in 0..LANES {
        let mut dots = [0.0; LANES];
        for entry in panel.iter() {
            dots = add_scaled(dots, entry[lane], *entry);
        }
        let length = dots[lane].sqrt();
        if length <= VANISHED * former_lengths[lane] {
            panel.iter_mut().for_each(|entry| entry[lane] = stream.random_range(-1.0..1.0));
            continue;
        }
        triangle[lane] = std::array::from_fn(|other| if other < lane { 0.0 } else { dots[other] / length });
        let kept: PanelRow = std::array::from_fn(|other| f64::from(other != lane));
        let added: PanelRow =
            std::array::from_fn(|other| if other == lane { 1.0 } else { -triangle[lane][other] } / length);
        for entry in panel.iter_mut() {
            *entry = add_scaled(std::array::from_fn(|other| kept[other] * entry[other]), entry[lane], added);
        }
    }
    triangle
}

fn squared_lengths(panel: &[PanelRow]) -> PanelRow {
    panel.iter().fold([0.0; LANES], |sum, entry| std::array::from_fn(|lane| sum[lane] + entry[lane].powi(2)))
}

#[inline(always)]
pub(super) fn add_scaled(sum: PanelRow, factor: f64, entry: PanelRow) -> PanelRow {
    [
        sum[0] + factor * entry[0],
        sum[1] + factor * entry[1],
        sum[2] + factor * entry[2],
        sum[3] + factor * entry[3],
    ]
}

#[inline(always)]
fn add_times(mut sum: PanelRow, row: &PanelRow, square: &Square) -> PanelRow {
    for a in 0..LANES {
        sum = add_scaled(sum, row[a], square[a]);
    }
    sum
}

fn add(left: &Square, right: &Square) -> Square {
    std::array::from_fn(|a| add_scaled(left[a], 1.0, right[a]))
}

fn times(left: &Square, right: &Square) -> Square {
    left.map(|row| add_times([0.0; LANES], &row, right))
}
