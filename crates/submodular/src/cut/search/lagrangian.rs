//! The function that the solver of cliques minimises.

use lp_core::Dense;
use lp_core::linalg::set_product;

use super::cliques::sign;
use crate::cut::{Inequality, Literal};

/// The augmented Lagrangian as a function of the vectors: less the relaxed cut, plus the cliques' penalties.
pub(super) struct Lagrangian {
    /// Symmetric, and in units of the solver's own, as are the multipliers.
    pub weights: Dense<'static, f64>,
    pub cliques: Vec<Inequality>,
    /// The pairs of each clique in turn, each as a place in the lower triangle and a sign.
    pairs: Vec<(u32, f32)>,
    /// How far a violation moves a multiplier.
    pub penalty: f64,
    /// Of the last point: the unit vectors, their products, the next multipliers, and the weights under those.
    units: Dense<'static, f64>,
    pub products: Dense<'static, f64>,
    pub multipliers: Vec<f64>,
    changed: Dense<'static, f64>,
    /// The diagonal of the dual, if the point is a minimum.
    pub pulls: Vec<f64>,
}

impl Lagrangian {
    /// For vectors of this rank, which is a multiple of 8.
    pub fn new(weights: Dense<'static, f64>, cliques: Vec<Inequality>, rank: usize, penalty: f64) -> Self {
        let size = weights.rows();
        let mut lagrangian = Self {
            cliques,
            pairs: Vec::new(),
            penalty,
            units: Dense::zeros(size, rank),
            products: Dense::zeros(size, size),
            multipliers: Vec::new(),
            changed: weights.clone(),
            pulls: vec![0.0; size],
            weights,
        };
        lagrangian.list_pairs();
        lagrangian
    }

    /// Must follow each change to the set of cliques.
    pub fn list_pairs(&mut self) {
        self.pairs.clear();
        for (_, literals) in &self.cliques {
            for (place, &a) in literals.iter().enumerate() {
                let pair = |&b: &Literal| (a / 2 * self.weights.rows() as u32 + b / 2, sign(a ^ b) as f32);
                self.pairs.extend(literals[..place].iter().map(pair));
            }
        }
        self.multipliers.resize(self.cliques.len(), 0.0);
    }

    /// Its value and gradient at vectors of any lengths. Unless `is_penalised`, the changed weights stay as they are.
    #[inline(always)]
    pub fn evaluate(&mut self, vectors: &[f64], gradient: &mut [f64], is_penalised: bool) -> f64 {
        let rank = self.units.columns();
        let inverse_lengths = Vec::from_iter(vectors.chunks(rank).map(|row| 1.0 / dot(row, row).sqrt()));
        for (vertex, (row, inverse)) in vectors.chunks(rank).zip(&inverse_lengths).enumerate() {
            self.units.row_mut(vertex).iter_mut().zip(row).for_each(|(unit, entry)| *unit = entry * inverse);
        }
        let penalties = if is_penalised { self.change_weights() } else { 0.0 };
        set_product(gradient, self.changed.factor(), self.units.factor());
        for (vertex, (row, inverse)) in gradient.chunks_mut(rank).zip(inverse_lengths).enumerate() {
            let unit = self.units.row(vertex);
            let pull = -dot(row, unit);
            row.iter_mut()
                .zip(unit)
                .for_each(|(entry, unit)| *entry = (*entry + pull * unit) * inverse / 2.0);
            self.pulls[vertex] = pull;
        }
        penalties - self.pulls.iter().sum::<f64>() / 4.0
    }

    /// Finds the next multipliers. Returns the part of the Lagrangian that the changed weights do not give.
    #[inline(always)]
    fn change_weights(&mut self) -> f64 {
        set_product(self.products.values_mut(), self.units.factor(), self.units.factor().transpose());
        let (size, products, changed) =
            (self.weights.rows(), self.products.values(), self.changed.values_mut());
        changed.copy_from_slice(self.weights.values());
        let (mut rest, mut total, penalty) = (&self.pairs[..], 0.0, self.penalty);
        for ((multiplier, literals), next) in self.cliques.iter().zip(&mut self.multipliers) {
            let pairs;
            (pairs, rest) = rest.split_at(literals.len() * (literals.len() - 1) / 2);
            let sum: f64 =
                pairs.iter().map(|&(place, sign)| products[place as usize] * f64::from(sign)).sum();
            let (room, penalty) = ((literals.len() - 1) as f64 / 4.0, penalty / pairs.len() as f64);
            *next = (multiplier - penalty * (room + sum / 2.0)).max(0.0);
            total += (*next * *next - multiplier * multiplier) / (2.0 * penalty) + *next * sum / 2.0;
            if *next > 0.0 {
                pairs.iter().for_each(|&(place, sign)| changed[place as usize] -= *next * f64::from(sign));
            }
        }
        for u in 0..size {
            (0..u).for_each(|v| changed[v * size + u] = changed[u * size + v]);
        }
        total
    }
}

#[inline(always)]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum()
}
