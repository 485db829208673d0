//! Proofs in steps. They are built on the checker's own cases, so that both number the vertices alike.

use std::time::Duration;

use lp_core::{OPTIMAL_GAP, Progress};

use super::cycles::Packing;
use super::{Run, branch, sdp};
use crate::cut::couplings::Couplings;
use crate::cut::verify::case::Case;
use crate::cut::verify::cholesky::LARGEST_DENSE;
use crate::cut::verify::enumeration::{self, MAX_NODES};
use crate::cut::{Certificate, Literal, Relaxation, Step};

/// Reducing a case cannot be interrupted, so it starts only if it would end in time.
const SECONDS_PER_EDGE: f64 = 5e-7;
/// A graph on which enumeration may not end gets this many nodes: about ten milliseconds.
const NODES_ON_TRIAL: usize = 1 << 19;

/// Past this mean degree, cycles are weaker than a semidefinite bound on the whole graph.
const DENSEST_FOR_CYCLES: usize = 14;
/// Without a deadline, cycles get this many visits to each edge.
const WORK_PER_EDGE: usize = 120;
/// Packing ends when doubling the work closes less than this share of the gap.
const LEAST_PROGRESS: f64 = 0.02;
/// The visits to each edge from which the first doubling counts.
const FIRST_CHECK_PER_EDGE: usize = 200;
/// The shares of the time for a bound that is far from the best cut, and for one that may reach it.
const FAR_SHARE: f64 = 0.25;
const NEAR_SHARE: f64 = 0.85;
/// The relative gap below which a packing is near.
const NEAR_GAP: f64 = 0.02;
/// The most vertices for cliques, whose steps take time in the square of that number.
const LARGEST_FOR_CLIQUES: usize = 1000;
/// The most vertices at which cliques may reach the best cut.
const LARGEST_NEAR: usize = 200;

/// Whether packing cycles is likely to give the best bound of a kernel.
pub(super) fn suits_cycles(kernel: &Couplings) -> bool {
    kernel.links() <= DENSEST_FOR_CYCLES * kernel.vertices() || kernel.vertices() > LARGEST_DENSE
}

pub(super) fn suits_cliques(kernel: &Couplings) -> bool {
    kernel.vertices() <= LARGEST_FOR_CLIQUES
}

/// The bound that would prove the best cut optimal.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub value: f64,
}

impl Goal {
    pub fn is_met_by(self, bound: f64) -> bool {
        bound <= self.value + 0.9 * OPTIMAL_GAP * self.value
    }

    /// The weight that a case's edges must be shown not to give, and how far that lies above the best cut.
    pub fn in_weights(self, case: &Case) -> (f64, f64) {
        let (value, grain) = (self.value * case.multiplicity, case.weight(case.grain));
        // Whole weights allow a proof with no gap at all, if the arithmetic is fine enough.
        let slack = if grain >= 1e-9 * value { 0.99 * grain } else { 0.5 * OPTIMAL_GAP * value };
        (value + slack - case.weight(case.constant), slack)
    }
}

/// The reduced case of a whole problem.
pub(super) struct Root {
    case: Case,
    /// What each vertex has become.
    literals: Vec<Literal>,
}

impl Run<'_> {
    /// Tries all the cuts of the reduced graph, and says whether that ended.
    pub(super) fn enumerate(&mut self) -> bool {
        let Some(root) = self.root(1.0) else { return false };
        let nodes = if root.case.vertices < MAX_NODES.ilog2() as usize { MAX_NODES } else { NODES_ON_TRIAL };
        let Some((bound, sides)) = enumeration::best_cut(&root.case, nodes) else { return false };
        self.offer_reduced_cut(&root, &sides);
        self.offer_steps(bound, vec![Step::Enumerate]);
        true
    }

    /// Packs frustrated cycles for as long as that pays.
    pub(super) fn bound_by_cycles(&mut self, root: &Root) {
        let (case, edges) = (&root.case, root.case.weighted_edges());
        if edges.is_empty() {
            return;
        }
        self.control.report(Progress::stage("packing cycles").best(self.best.value, self.best.bound));
        let (far, near) = (self.control.portion(FAR_SHARE), self.control.portion(NEAR_SHARE));
        let max_work = if far.has_deadline() { usize::MAX } else { WORK_PER_EDGE * edges.len() };
        let size: f64 = edges.iter().map(|edge| edge.2.abs()).sum();
        // On a small graph, cliques take over.
        let least_progress = if case.vertices <= LARGEST_NEAR { 0.5 } else { LEAST_PROGRESS };
        let mut packing = Packing::new(case.vertices, &edges, self.seed);
        let (mut checked_work, mut checked_bound) = (FIRST_CHECK_PER_EDGE * edges.len(), packing.bound);
        let gap = loop {
            let (target, slack) = self.goal().in_weights(case);
            let gap = packing.bound - target;
            let is_near = gap < NEAR_GAP * size / 2.0;
            let control = if is_near { &near } else { &far };
            if gap < 0.0 || packing.work >= max_work || control.should_stop() {
                break gap.max(slack);
            }
            if packing.work >= 2 * checked_work {
                self.offer_reduced_cut(root, &packing.cut());
                // Close to the end, the bound can stand still for a while.
                let may_rest = is_near && case.vertices > LARGEST_NEAR && !far.should_stop();
                if !may_rest && checked_bound - packing.bound < least_progress * gap {
                    break gap;
                }
                (checked_work, checked_bound) = (packing.work, packing.bound);
            }
            packing.round(control);
        };
        self.offer_reduced_cut(root, &packing.cut());
        let mut cycles = packing.into_inequalities();
        cycles.iter_mut().for_each(|cycle| cycle.0 = sdp::shorten(cycle.0, (1e-3 * gap / size).min(1e-3)));
        let relaxation = Relaxation { cycles, ..Relaxation::default() };
        if let Ok(bound) = case.bound(&relaxation) {
            self.offer_steps(bound, vec![Step::Close(relaxation)]);
        }
    }

    /// Adds cliques to the semidefinite relaxation, and branches.
    pub(super) fn bound_by_cliques(&mut self, root: &Root) {
        self.control.report(Progress::stage("adding inequalities").best(self.best.value, self.best.bound));
        let control = self.control.portion(if root.case.vertices <= LARGEST_NEAR { 0.95 } else { FAR_SHARE });
        if let Some((bound, steps)) = branch::prove(&root.case, self.goal(), self.seed, &control) {
            self.offer_steps(bound, steps);
        }
    }

    fn goal(&self) -> Goal {
        Goal { value: self.best.value }
    }

    /// `None` if making it could take more than this share of the time.
    pub(super) fn root(&self, share: f64) -> Option<Root> {
        let size = self.problem.vertices() + self.problem.edges().len();
        sdp::fits(Duration::from_secs_f64(SECONDS_PER_EDGE * size as f64), &self.control.portion(share))
            .then_some(())?;
        let (case, literals) = Case::of(self.problem).reduced();
        Some(Root { case, literals })
    }

    fn offer_reduced_cut(&mut self, root: &Root, sides: &[bool]) {
        self.offer_cut(self.problem.uncoupled(expand(&root.literals, sides)));
    }

    fn offer_steps(&mut self, bound: f64, mut steps: Vec<Step>) {
        steps.insert(0, Step::Reduce);
        self.offer_bound(bound, Certificate::Steps(steps));
    }
}

/// The side of each literal.
pub(super) fn expand(literals: &[Literal], sides: &[bool]) -> Vec<bool> {
    literals.iter().map(|&literal| sides[literal as usize / 2] ^ (literal % 2 == 1)).collect()
}
