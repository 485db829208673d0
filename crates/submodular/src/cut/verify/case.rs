//! One case of a proof: a graph in integers, so that ties and inequalities change its weights exactly.

use lp_core::UnionFind;
use lp_core::rounding::{add_up, div_up, mul_up};

use super::{dual, merged, positive_weight, undirected};
use crate::Result;
use crate::cut::{Edge, Literal, Problem, Relaxation};
use crate::error::ensure;

/// The weights' sizes add up to at most 2 to this power, in units.
const WEIGHT_BITS: f64 = 116.0;
/// What multipliers may add to those sizes. No sum of weights can then overflow.
const MAX_ADDED: f64 = (1_i128 << 124) as f64;
/// The most literals of a clique, whose pairs are all visited.
const LARGEST_CLIQUE: usize = 15;
/// Reducing ends at a round that would free no more than one vertex in so many.
const SMALLEST_SAVING: usize = 20;

/// Each cut that is left is worth at most `constant` plus the weight that it takes of `edges`.
#[derive(Clone, Debug)]
pub(in crate::cut) struct Case {
    pub vertices: usize,
    pub edges: Vec<(u32, u32, i128)>,
    pub constant: i128,
    /// The units in a weight of 1: a power of two.
    scale: f64,
    /// 2 for a digraph, whose arcs count twice.
    pub multiplicity: f64,
    /// A power of two that divides every cut of the problem, in units.
    pub grain: i128,
}

impl Case {
    /// All the cuts of a problem. Weights are only ever raised, which lowers no cut.
    pub fn of(problem: &Problem<'_>) -> Self {
        let floor = lowest_weight(problem);
        let proper = problem.edges().iter().filter(|edge| edge.0 != edge.1);
        let size: f64 = proper.clone().map(|edge| edge.2.max(floor).abs()).sum();
        let exponent = (size.to_bits() >> 52) as f64 - 1022.0;
        let scale =
            f64::from_bits(((WEIGHT_BITS - exponent).min(1000.0) as i64 + 1023).cast_unsigned() << 52);
        let units = |weight: f64| mul_up(weight.max(floor), scale).ceil() as i128;
        let zeros = proper.map(|edge| units(edge.2).trailing_zeros()).fold(WEIGHT_BITS as u32, u32::min);
        let (vertices, edges) = undirected(problem, units, |a, b| a + b);
        let grain = 1 << (zeros + u32::from(problem.is_directed()));
        Self { vertices, edges, constant: 0, scale, multiplicity: problem.coupled_scale(), grain }
    }

    /// A weight that is at least so many units.
    pub fn weight(&self, units: i128) -> f64 {
        let nearest = units as f64;
        div_up(if (nearest as i128) < units { nearest.next_up() } else { nearest }, self.scale)
    }

    /// The edges, with weights in place of units.
    pub fn weighted_edges(&self) -> Vec<Edge> {
        self.edges.iter().map(|&(u, v, units)| (u, v, self.weight(units))).collect()
    }

    /// The bound on the problem's objective, if the edges give a cut at most so many units.
    pub fn objective(&self, units: i128) -> f64 {
        let total = self.constant.saturating_add(units).min(i128::MAX / 2);
        div_up(self.weight(total - total.rem_euclid(self.grain)), self.multiplicity)
    }

    /// The same, if they give it at most this weight.
    pub fn objective_of_weight(&self, weight: f64) -> f64 {
        self.objective(mul_up(weight, self.scale).ceil() as i128)
    }

    /// Adds `units` to each cut that has these two literals on different sides.
    fn add(&mut self, a: Literal, b: Literal, mut units: i128) {
        if a % 2 != b % 2 {
            self.constant += units;
            units = -units;
        }
        if a / 2 != b / 2 {
            self.edges.push((a / 2, b / 2, units));
        }
    }

    fn merge(mut self) -> Self {
        self.edges = merged(self.edges, |a, b| a + b);
        self
    }

    /// The case in which each pair is on opposite sides or not, and the literal that each vertex becomes. A tie
    /// between vertices that are tied already is ignored.
    pub fn tied(&self, ties: impl IntoIterator<Item = (u32, u32, bool)>) -> (Self, Vec<Literal>) {
        let mut groups = UnionFind::<bool>::new(self.vertices);
        for (u, v, are_opposite) in ties {
            groups.union_with_parity(u, v, are_opposite);
        }
        let (mut of_root, mut vertices) = (vec![None; self.vertices], 0);
        let literal = |vertex| {
            let (root, is_opposite) = groups.find_with_parity(vertex);
            let root = of_root[root as usize].get_or_insert_with(|| {
                vertices += 1;
                2 * (vertices as u32 - 1) + u32::from(is_opposite)
            });
            *root ^ u32::from(is_opposite)
        };
        let literals: Vec<Literal> = (0..self.vertices as u32).map(literal).collect();
        let mut tied = Self { vertices, edges: Vec::new(), ..*self };
        for &(u, v, units) in &self.edges {
            tied.add(literals[u as usize], literals[v as usize], units);
        }
        (tied.merge(), literals)
    }

    /// A smaller case with as good a best cut, and the literal that each vertex becomes.
    ///
    /// A vertex at which one edge outweighs all the others loses nothing by giving that edge its way. Each follows
    /// one neighbour, so all can move in turn, the leaders first.
    pub fn reduced(mut self) -> (Self, Vec<Literal>) {
        let mut literals: Vec<Literal> = (0..self.vertices as u32).map(|vertex| 2 * vertex).collect();
        loop {
            // A vertex with no edges follows the first.
            let (mut loads, mut heaviest) = (vec![0; self.vertices], vec![(0, 0_i128); self.vertices]);
            for (vertex, other, units) in self.edges.iter().flat_map(|&(u, v, w)| [(u, v, w), (v, u, w)]) {
                loads[vertex as usize] += units.abs();
                if units.abs() > heaviest[vertex as usize].1.abs() {
                    heaviest[vertex as usize] = (other, units);
                }
            }
            let forced = (0..).zip(heaviest).filter(|&(v, (_, units))| 2 * units.abs() >= loads[v as usize]);
            let (tied, moves) =
                self.tied(forced.map(|(vertex, (leader, units))| (vertex, leader, units > 0)));
            if (self.vertices - tied.vertices) * SMALLEST_SAVING <= self.vertices {
                return (self, literals);
            }
            literals.iter_mut().for_each(|literal| *literal = moves[*literal as usize / 2] ^ (*literal % 2));
            self = tied;
        }
    }

    /// This case with the slack of each inequality, times its multiplier, added to every cut.
    pub fn relaxed(&self, relaxation: &Relaxation) -> Result<Self> {
        let Relaxation { cycles, cliques, .. } = relaxation;
        let mut added = 0.0;
        for (multiplier, literals) in cycles.iter().chain(cliques) {
            let is_inside = literals.iter().all(|&literal| (literal as usize) < 2 * self.vertices);
            ensure!(
                is_inside && !literals.is_empty(),
                Refuted,
                "an inequality is not on the graph's vertices"
            );
            ensure!(*multiplier >= 0.0, Refuted, "an inequality has the multiplier {multiplier}");
            added = add_up(added, multiplier * self.scale * (LARGEST_CLIQUE * literals.len()) as f64);
            ensure!(added <= MAX_ADDED, Refuted, "the multipliers are far larger than the weights");
        }
        let mut relaxed = self.clone();
        for (multiplier, literals) in cycles {
            let units = (multiplier * self.scale) as i128;
            relaxed.constant -= units;
            literals.windows(2).for_each(|pair| relaxed.add(pair[0], pair[1], units));
            relaxed.add(literals[literals.len() - 1], literals[0] ^ 1, units);
        }
        for (multiplier, literals) in cliques {
            ensure!(literals.len() <= LARGEST_CLIQUE, Refuted, "a clique has over {LARGEST_CLIQUE} literals");
            let units = (multiplier * self.scale) as i128;
            relaxed.constant += units * (literals.len().pow(2) / 4) as i128;
            for (place, &a) in literals.iter().enumerate() {
                literals[..place].iter().for_each(|&b| relaxed.add(a, b, -units));
            }
        }
        Ok(relaxed.merge())
    }

    /// The bound that a relaxation proves on the problem's objective in this case.
    pub fn bound(&self, relaxation: &Relaxation) -> Result<f64> {
        let relaxed = self.relaxed(relaxation)?;
        let Some(dual) = &relaxation.dual else {
            return Ok(relaxed.objective(relaxed.edges.iter().map(|edge| edge.2.max(0)).sum()));
        };
        Ok(relaxed.objective_of_weight(dual::checked_bound(dual, self.vertices, &relaxed.weighted_edges())?))
    }
}

/// No best cut takes an edge this negative, so a lower weight can be raised to it.
pub(in crate::cut) fn lowest_weight(problem: &Problem<'_>) -> f64 {
    let positive = positive_weight(problem);
    // A power of two, so that it keeps the grain of the other weights.
    -4.0 * f64::from_bits(positive.max(f64::MIN_POSITIVE).to_bits() >> 52 << 52)
}
