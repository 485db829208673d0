//! The semidefinite relaxation with triangle, pentagonal and heptagonal inequalities, for small graphs.
//!
//! Each vertex is a short unit vector (Burer and Monteiro, 2003), and the inequalities enter by the method of
//! multipliers. A step costs two thin matrix products, where other methods need all the eigenvalues.

use foldhash::HashSet;
use lp_core::random::Stream;
use lp_core::{Control, Dense, Sparse};
use rand::RngExt;

use super::descent::Descent;
use super::lagrangian::{Lagrangian, dot};
use super::sdp::shorten;
use super::separation::Separator;
use crate::cut::verify::case::Case;
use crate::cut::verify::cholesky::Plan;
use crate::cut::verify::dual;
use crate::cut::{Dual, Inequality, Literal, Relaxation};
use crate::numeric::sum_pairs;

/// The step of a multiplier for each unit of violation, shared among its clique's pairs.
const PENALTY: f64 = 1.5;
/// Updates of the multipliers between two searches for cliques, and steps of the vectors before each.
const UPDATES_PER_ROUND: usize = 2;
const STEPS_PER_UPDATE: usize = 7;
/// The same before a certificate, with the factor by which the penalty falls at each update.
const SETTLING_UPDATES: usize = 10;
const SETTLING_STEPS: usize = 10;
const SETTLING_DECAY: f64 = 0.65;

/// Where a solver stands, from which those of its branches start.
#[derive(Clone)]
pub(super) struct Start {
    /// A unit vector for each vertex.
    pub vectors: Dense<'static, f64>,
    /// Each on an odd number of literals of distinct vertices, in increasing order.
    pub cliques: Vec<Inequality>,
}

impl Start {
    pub fn random(vertices: usize, rng: &mut Stream) -> Self {
        let rank = ((2.0 * (vertices as f64).sqrt()) as usize).next_multiple_of(8).min(48);
        let mut vectors = Dense::zeros(vertices, rank);
        vectors.values_mut().fill_with(|| rng.random_range(-1.0..1.0));
        Self { vectors, cliques: Vec::new() }
    }

    /// The start for the case in which the vertices have become these literals.
    pub fn tied(&self, vertices: usize, literals: &[Literal]) -> Self {
        let mut vectors = Dense::zeros(vertices, self.vectors.columns());
        for (vector, &literal) in self.vectors.iter_rows().zip(literals).collect::<Vec<_>>().into_iter().rev()
        {
            let row = vectors.row_mut(literal as usize / 2);
            row.iter_mut().zip(vector).for_each(|(entry, old)| *entry = sign(literal) * old);
        }
        let renamed = |(multiplier, old): &Inequality| {
            let mut new = Vec::from_iter(old.iter().map(|&old| literals[old as usize / 2] ^ (old % 2)));
            normalise(&mut new);
            // A literal and its opposite cancel.
            if let Some(place) = new.windows(2).position(|pair| pair[0] ^ pair[1] == 1) {
                new.drain(place..place + 2);
            }
            (new.len() > 1 && new.is_sorted_by(|a, b| a < b)).then_some((*multiplier, new))
        };
        Self { vectors, cliques: self.cliques.iter().filter_map(renamed).collect() }
    }
}

pub(super) fn sign(literal: Literal) -> f64 {
    1.0 - 2.0 * f64::from(literal % 2)
}

/// Gives one form to the lists that state the same inequality.
pub(super) fn normalise(literals: &mut [Literal]) {
    literals.sort_unstable();
    let first = literals[0] % 2;
    literals.iter_mut().for_each(|literal| *literal ^= first);
}

/// The relaxation of one case.
pub(super) struct Solver<'a> {
    case: &'a Case,
    /// The weight that counts as 1: about the root mean square of all pairs.
    unit: f64,
    /// The root of the sum of each vertex's squared weights, as a share of their mean.
    strengths: Vec<f64>,
    lagrangian: Lagrangian,
    vectors: Dense<'static, f64>,
    descent: Descent,
    rounds: usize,
}

impl<'a> Solver<'a> {
    /// The case must have an edge.
    pub fn new(case: &'a Case, Start { mut vectors, mut cliques }: Start) -> Self {
        let (size, edges) = (case.vertices, case.weighted_edges());
        let largest = edges.iter().map(|edge| edge.2.abs()).fold(0.0, f64::max);
        let mut weights = Dense::zeros(size, size);
        for (u, v, weight) in edges.into_iter().flat_map(|(u, v, w)| [(u, v, w), (v, u, w)]) {
            weights.row_mut(u as usize)[v as usize] = weight / largest;
        }
        let mut strengths =
            Vec::from_iter(weights.iter_rows().map(|row| sum_pairs(row, row, |a, b| a * b).sqrt()));
        let mean = strengths.iter().sum::<f64>() / size as f64;
        let unit = largest * mean / (size as f64).sqrt();
        weights.values_mut().iter_mut().for_each(|weight| *weight *= largest / unit);
        cliques.iter_mut().for_each(|clique| clique.0 /= unit);
        for (vertex, strength) in strengths.iter_mut().enumerate() {
            *strength = (*strength / mean).max(0.1);
            // A longer vector turns less for the same gradient, which evens out the curvature.
            let row = vectors.row_mut(vertex);
            let stretch = (*strength / dot(row, row)).sqrt();
            row.iter_mut().for_each(|entry| *entry *= stretch);
        }
        let lagrangian = Lagrangian::new(weights, cliques, vectors.columns(), PENALTY);
        Self { case, unit, strengths, lagrangian, vectors, descent: Descent::default(), rounds: 0 }
    }

    /// Exchanges slack cliques for violated ones, and updates the multipliers a few times. Returns an estimate, from
    /// below, of the bound that they give on the weight of a cut.
    pub fn round(&mut self, rng: &mut Stream, control: &Control) -> f64 {
        let lagrangian = &mut self.lagrangian;
        if self.rounds > 0 {
            lagrangian.cliques.retain(|clique| clique.0 > 0.0);
            let mut known: HashSet<_> = lagrangian.cliques.iter().map(|clique| clique.1.clone()).collect();
            let mut separator = Separator::new(&lagrangian.products);
            let found = separator.violated(&lagrangian.cliques, self.rounds, &mut known, rng);
            lagrangian.cliques.extend(found.into_iter().map(|literals| (0.0, literals)));
            lagrangian.list_pairs();
        }
        self.rounds += 1;
        for _ in 0..UPDATES_PER_ROUND {
            self.update_multipliers(STEPS_PER_UPDATE, control);
        }
        let Lagrangian { cliques, pulls, .. } = &self.lagrangian;
        let constant: f64 = cliques.iter().map(|(y, literals)| y * (literals.len() - 1) as f64).sum();
        let total: f64 = self.lagrangian.weights.values().iter().sum();
        self.unit * (constant + total + pulls.iter().sum::<f64>()) / 4.0
    }

    fn update_multipliers(&mut self, steps: usize, control: &Control) {
        self.descend(steps, true, control);
        let Lagrangian { cliques, multipliers, .. } = &mut self.lagrangian;
        cliques.iter_mut().zip(multipliers).for_each(|(clique, next)| clique.0 = *next);
    }

    fn descend(&mut self, steps: usize, is_penalised: bool, control: &Control) {
        let Self { lagrangian, vectors, descent, .. } = self;
        let evaluate = |vectors: &[f64], gradient: &mut [f64]| {
            lp_core::simd::vectorised!(lagrangian.evaluate(vectors, gradient, is_penalised))
        };
        descent.run(vectors.values_mut(), steps, evaluate, control);
    }

    /// The present multipliers with a dual that passes the check, and their bound on the problem's objective.
    /// `tolerance` is a weight that may be lost.
    pub fn certify(&mut self, tolerance: f64, control: &Control) -> Option<(f64, Relaxation)> {
        let (size, unit) = (self.case.vertices, self.unit);
        // Long steps leave noise in the multipliers, which ever shorter ones take out.
        let penalty = self.lagrangian.penalty;
        let saved = (self.vectors.clone(), std::mem::take(&mut self.descent));
        for _ in 0..SETTLING_UPDATES {
            self.lagrangian.penalty *= SETTLING_DECAY;
            self.update_multipliers(SETTLING_STEPS, control);
        }
        self.lagrangian.penalty = penalty;
        self.descend(3 * SETTLING_STEPS, false, control);
        (self.vectors, self.descent) = saved;

        let trace = unit * self.lagrangian.pulls.iter().map(|pull| pull.abs()).sum::<f64>();
        let digits = (0.1 * tolerance / trace).clamp(1e-12, 1e-4);
        let used = self.lagrangian.cliques.iter().filter(|clique| clique.0 > 0.0);
        let cliques = used.map(|(y, literals)| (shorten(y * unit, digits), literals.clone())).collect();
        let mut relaxation = Relaxation { cliques, ..Relaxation::default() };
        let relaxed = self.case.relaxed(&relaxation).ok()?;
        let edges = relaxed.weighted_edges();
        let graph = Sparse::from_entry_iter(size, size, edges.iter().map(|&(u, v, w)| (v, u, w))).ok()?;
        let plan = Plan::new(&graph)?;
        let diagonal = |excess: f64| {
            let entry = |(pull, strength): (&f64, &f64)| {
                shorten(unit * pull.max(0.0) + 4.0 * excess * strength / size as f64, digits)
            };
            Vec::from_iter(self.lagrangian.pulls.iter().zip(&self.strengths).map(entry))
        };
        // Bisects the logarithm of what the diagonal adds to the bound.
        let (mut low, mut high) = (tolerance / 16.0, trace + tolerance);
        while high > 1.1 * low && high - low > tolerance / 4.0 {
            (!control.is_cancelled()).then_some(())?;
            let middle = (low * high).sqrt();
            *(if plan.test(&graph, &diagonal(middle))() { &mut high } else { &mut low }) = middle;
        }
        plan.test(&graph, &diagonal(high))().then_some(())?;
        // The rest is room for another CPU's rounding.
        let dual = Dual { diagonal: diagonal(high + tolerance / 64.0 + 1e-9 * trace), blocks: None };
        let bound = relaxed.objective_of_weight(dual::bound(&dual, edges.into_iter()));
        relaxation.dual = Some(dual);
        Some((bound, relaxation))
    }

    /// The strongest vertex, and a strong one whose side the relaxation leaves open.
    pub fn pair_to_branch_on(&self) -> (u32, u32) {
        let highest = |score: &dyn Fn(usize) -> f64| {
            (0..self.case.vertices).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
        };
        let u = highest(&|vertex| self.strengths[vertex]);
        let doubt = |v: usize| if v == u { -1.0 } else { 1.0 - self.lagrangian.products.row(u)[v].abs() };
        (u as u32, highest(&|v| self.strengths[v] * doubt(v)) as u32)
    }

    pub fn into_start(self) -> Start {
        let used = self.lagrangian.cliques.into_iter().filter(|clique| clique.0 > 0.0);
        Start {
            vectors: self.vectors,
            cliques: used.map(|(y, literals)| (y * self.unit, literals)).collect(),
        }
    }
}
