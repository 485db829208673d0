//! The affinely independent vertices whose hull holds the current point in Wolfe's method.
//!
//! Each vertex gets a leading coordinate that is the same for all, and these columns are kept as Q·R. The point of
//! least norm in their affine hull is then a least-squares solution, found without squaring the condition number.

use lp_core::simd::vectorised;

use super::real::Real;

/// A vertex whose part outside the others' span is below this many roundings of its length adds nothing.
const DEPENDENT: f64 = 50.0;

pub(super) struct Corral<T> {
    /// Orthonormal columns.
    q: Vec<Vec<T>>,
    /// Column j has j + 1 entries.
    r: Vec<Vec<T>>,
}

impl<T: Real> Corral<T> {
    pub fn new() -> Self {
        Self { q: Vec::new(), r: Vec::new() }
    }

    /// Adds a column, unless it depends on the others.
    pub fn push(&mut self, mut column: Vec<T>) -> bool {
        let mut shares = vec![T::from(0.0); self.q.len()];
        let length = T::dot(&column, &column).root();
        // Gram and Schmidt's process, twice, which is enough for orthogonality to rounding.
        for _ in 0..2 {
            for (share, axis) in shares.iter_mut().zip(&self.q) {
                let along = T::dot(axis, &column);
                T::add_multiple(&mut column, T::from(0.0) - along, axis);
                *share = *share + along;
            }
        }
        let rest = T::dot(&column, &column).root();
        if rest.rough() <= DEPENDENT * T::EPSILON * length.rough() || !rest.rough().is_finite() {
            return false;
        }
        column.iter_mut().for_each(|entry| *entry = *entry / rest);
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
            let length = (upper * upper + lower * lower).root();
            let (cos, sin) = (upper / length, lower / length);
            let rotate = |a: T, b: T| (cos * a + sin * b, cos * b - sin * a);
            for column in &mut self.r[row..] {
                (column[row], column[row + 1]) = rotate(column[row], column[row + 1]);
            }
            self.r[row].pop();
            let (before, after) = self.q.split_at_mut(row + 1);
            vectorised!(
                before[row].iter_mut().zip(&mut after[0]).for_each(|(a, b)| (*a, *b) = rotate(*a, *b))
            );
        }
        self.q.pop();
    }

    /// The weights, of any sign and with the sum 1, of the shortest combination of the vertices.
    pub fn affine_minimum(&self) -> Vec<T> {
        let mut weights: Vec<T> = self.q.iter().map(|axis| axis[0]).collect();
        for (place, column) in self.r.iter().enumerate().rev() {
            weights[place] = weights[place] / column[place];
            let weight = weights[place];
            T::add_multiple(&mut weights[..place], T::from(0.0) - weight, column);
        }
        let total: T = weights.iter().copied().sum();
        weights.iter().map(|&weight| weight / total).collect()
    }
}
