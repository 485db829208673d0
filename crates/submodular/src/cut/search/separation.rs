//! Finding violated cliques: an odd number of unit vectors, each with a sign, whose sum is shorter than 1.

use foldhash::HashSet;
use lp_core::Dense;
use lp_core::random::Stream;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::cliques::{normalise, sign};
use crate::cut::{Inequality, Literal};

/// The most literals of a clique.
const LARGEST: usize = 7;
/// Rounds before the next size of clique joins in.
const ROUNDS_PER_SIZE: usize = 4;
/// Searches in a round, and the cliques that are kept of them.
const ATTEMPTS_PER_VERTEX: usize = 6;
const ADDED_PER_VERTEX: usize = 3;

/// A local search over sets of literals, among at most 4,096 vertices.
pub(super) struct Separator {
    products: Dense<'static, f32>,
    literals: Vec<Literal>,
    /// The product of each vertex's vector with the sum of the literals'.
    along: Vec<f32>,
    /// All bits but the sign for a vertex outside the set, and none for one inside.
    masks: Vec<u32>,
    /// The square of the sum's length.
    square: f32,
}

impl Separator {
    pub fn new(products: &Dense<'_, f64>) -> Self {
        let size = products.rows();
        let products = Dense::from_fn(size, size, |u, v| products.row(u)[v] as f32);
        Self { products, literals: Vec::new(), along: vec![0.0; size], masks: vec![0; size], square: 0.0 }
    }

    /// The most violated cliques that are found near those `in_use`, or near random ones, and are not `known`.
    pub fn violated(
        &mut self,
        in_use: &[Inequality],
        round: usize,
        known: &mut HashSet<Vec<Literal>>,
        rng: &mut Stream,
    ) -> Vec<Vec<Literal>> {
        let (vertices, mut found) = (self.along.len(), Vec::new());
        // Triangles do most at first, and cost least.
        let sizes = (1 + round / ROUNDS_PER_SIZE).min(LARGEST / 2);
        lp_core::simd::vectorised!({
            for attempt in 0..ATTEMPTS_PER_VERTEX * vertices {
                let size = 3 + 2 * (attempt % sizes);
                self.clear();
                match in_use.choose(rng).filter(|_| size > 3 || rng.random_bool(0.5)) {
                    Some((_, near)) => near.sample(rng, (size - 1).min(near.len() - 1)).for_each(
                        #[inline(always)]
                        |&l| self.add(l),
                    ),
                    None => self.add(rng.random_range(0..2 * vertices as u32)),
                }
                let stranger = rng.random_range(0..2 * vertices as u32);
                if self.literals.len() + 1 < size && self.masks[stranger as usize / 2] != 0 {
                    self.add(stranger);
                }
                while self.literals.len() < size {
                    self.add(self.best_addition());
                }
                for _ in 0..if size > 3 { size } else { 0 } {
                    self.remove_oldest();
                    self.add(self.best_addition());
                }
                if self.square < 1.0 - 1e-4 {
                    let mut literals = self.literals.clone();
                    normalise(&mut literals);
                    found.push(((1.0 - self.square) / size as f32, literals));
                }
            }
        });
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let new = found.into_iter().map(|(_, literals)| literals).filter(|new| known.insert(new.clone()));
        new.take(ADDED_PER_VERTEX * vertices).collect()
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.literals.clear();
        self.along.fill(0.0);
        self.masks.fill(u32::MAX >> 1);
        self.square = 0.0;
    }

    #[inline(always)]
    fn add(&mut self, literal: Literal) {
        self.literals.push(literal);
        self.masks[literal as usize / 2] = 0;
        self.add_vector(literal);
    }

    #[inline(always)]
    fn remove_oldest(&mut self) {
        let literal = self.literals.remove(0);
        self.masks[literal as usize / 2] = u32::MAX >> 1;
        self.add_vector(literal ^ 1);
    }

    #[inline(always)]
    fn add_vector(&mut self, literal: Literal) {
        let (vertex, sign) = (literal as usize / 2, sign(literal) as f32);
        self.square += 1.0 + 2.0 * sign * self.along[vertex];
        for (sum, product) in self.along.iter_mut().zip(self.products.row(vertex)) {
            *sum += sign * product;
        }
    }

    /// The literal that shortens the sum most. Each vertex's number rides in the low bits of its key.
    #[inline(always)]
    fn best_addition(&self) -> Literal {
        const NUMBER: u32 = 0xfff;
        let mut best = 0;
        for (vertex, (along, mask)) in self.along.iter().zip(&self.masks).enumerate() {
            best = best.max((along.to_bits() & !NUMBER | (NUMBER + 1) | vertex as u32) & mask);
        }
        2 * (best & NUMBER) + u32::from(self.along[(best & NUMBER) as usize] > 0.0)
    }
}
