//! The affinely independent vertices whose hull holds the current point in Wolfe's method.
//!
//! Each vertex gets a leading coordinate that is the same for all, and these columns are kept as Q·R. The point of
//! least norm in their affine hull is then a least-squares solution, found without squaring the condition number.

use lp_core::distance::dot;
use lp_core::simd::vectorised;

use crate::numeric::add_multiple;

/// A vertex whose part outside the others' span is below this share of its length adds nothing but rounding.
const DEPENDENT: f64 = 1e-14;

#[derive(Default)]
pub(super) struct Corral {
    /// Orthonormal columns.
    q: Vec<Vec<f64>>,
    /// Column j has j + 1 entries.
    r: Vec<Vec<f64>>,
}

impl Corral {
    /// Adds a column, unless it depends on the others.
    pub fn push(&mut self, mut column: Vec<f64>) -> bool {
        let mut shares = vec![0.0; self.q.len()];
        let length = dot(&column, &column).sqrt();
        // Gram and Schmidt's process, twice, which is enough for orthogonality to rounding.
        for _ in 0..2 {
            for (share, axis) in shares.iter_mut().zip(&self.q) {
                let along = dot(axis, &column);
                add_multiple(&mut column, -along, axis);
                *share += along;
            }
        }
        let rest = dot(&column, &column).sqrt();
        if rest <= DEPENDENT * length || !rest.is_finite() {
            return false;
        }
        column.iter_mut().for_each(|entry| *entry /= rest);
        shares.push(rest);
        self.q.push(column);
        self.r.push(shares);
        true
    }

    /// Takes out a column, and makes R triangular again by Givens rotations.
    pub fn remove(&mut self, place: usize) {
        self.r.remove(place);
        for row in place..self.r.len() {
            let (upper, lower) = (self.r[row][row], self.r[row][row + 1]);
            let (cos, sin) = (upper / upper.hypot(lower), lower / upper.hypot(lower));
            let rotate = |a: f64, b: f64| (cos * a + sin * b, cos * b - sin * a);
            for column in &mut self.r[row..] {
                (column[row], column[row + 1]) = rotate(column[row], column[row + 1]);
            }
            self.r[row].pop();
            let (before, after) = self.q.split_at_mut(row + 1);
            vectorised(
                #[inline(always)]
                || before[row].iter_mut().zip(&mut after[0]).for_each(|(a, b)| (*a, *b) = rotate(*a, *b)),
            );
        }
        self.q.pop();
    }

    /// The weights, of any sign and with the sum 1, of the shortest combination of the vertices.
    pub fn affine_minimum(&self) -> Vec<f64> {
        let mut weights: Vec<f64> = self.q.iter().map(|axis| axis[0]).collect();
        for (place, column) in self.r.iter().enumerate().rev() {
            weights[place] /= column[place];
            let weight = weights[place];
            add_multiple(&mut weights[..place], -weight, column);
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }
}
