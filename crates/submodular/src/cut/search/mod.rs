//! The order of the work: a first cut, the bounds, and the search, each skipped once there is a proof.

mod branch;
mod classical;
mod cliques;
mod contraction;
mod cycles;
mod descent;
mod exhaustive;
mod kernel;
mod lagrangian;
mod lp_dual;
mod merge;
mod proof;
mod rounds;
mod sdp;
mod separation;
#[cfg(test)]
mod tests;

use std::time::Duration;

use lp_core::rounding::div_up;
use lp_core::{Control, Progress, Sense, Status, Stopped, gap};

use super::couplings::Couplings;
use super::verify::case::lowest_weight;
use super::verify::{dual, enumeration, positive_weight, shared_weight};
use super::{Answer, Certificate, Method, Options, Problem, Solution};
use contraction::{Contraction, Ties};
use kernel::Kernel;
use rounds::{Search, is_large};

/// The shares of the time that is left which each stage may take. They usually need far less.
const LP_SHARE: f64 = 0.2;
const SDP_SHARE: f64 = 0.4;
const ROOT_SHARE: f64 = 0.15;
const INCUMBENT_SHARE: f64 = 0.15;
/// Time that is kept back for ending a stage, valuing the cut and writing it down.
const SECONDS_PER_VERTEX: f64 = 1e-7;
const SECONDS_PER_EDGE: f64 = 2e-8;
/// A digraph's certificate may have a number for each arc.
const SECONDS_PER_ARC: f64 = 7e-8;

/// The best cut that `options` finds, with the best of the bounds.
pub fn solve(problem: &Problem<'_>, options: &Options, control: &Control) -> Solution {
    let per_edge = if problem.is_directed() { SECONDS_PER_ARC } else { SECONDS_PER_EDGE };
    let reserve = SECONDS_PER_VERTEX * problem.vertices() as f64 + per_edge * problem.edges().len() as f64;
    let control = &control.reserving(Duration::from_secs_f64(reserve));
    let mut run = if options.method == Method::Auto {
        let mut run = Run::new(problem, first_cut(problem), options.seed, control);
        run.bound_by_lp();
        run.search();
        run
    } else {
        let graph = Couplings::of(problem, f64::MIN, &Control::new()).expect("nothing can stop it");
        let sides = classical::solve(problem, &graph, options, &control.portion(0.5));
        let mut run = Run::new(problem, sides, options.seed, control);
        run.bound_by_lp();
        run.bound_by_sdp(&graph, 1.0);
        run
    };
    run.best.stopped = match Stopped::of(run.best.value, run.best.bound, control) {
        // The search has ended just short of the deadline, with no time for another round.
        Stopped::Finished if options.method == Method::Auto && control.has_deadline() => Stopped::TimeLimit,
        stopped => stopped,
    };
    run.best
}

/// One pass over the edges. It is optimal if some cut takes all the positive edges and no others.
fn first_cut(problem: &Problem<'_>) -> Vec<bool> {
    if problem.is_directed() {
        let mut surpluses = vec![0.0; problem.vertices()];
        for &(tail, head, weight) in problem.edges() {
            surpluses[tail as usize] += weight;
            surpluses[head as usize] -= weight;
        }
        return surpluses.into_iter().map(|surplus| surplus > 0.0).collect();
    }
    let mut ties = Ties::new(problem.vertices());
    for &(u, v, weight) in problem.edges().iter().filter(|edge| edge.2 != 0.0) {
        ties.union_with_parity(u, v, weight > 0.0);
    }
    Contraction::new(ties).expand(|_| false)
}

struct Run<'a> {
    problem: &'a Problem<'a>,
    seed: u64,
    control: &'a Control,
    best: Solution,
}

impl<'a> Run<'a> {
    fn new(problem: &'a Problem<'a>, sides: Vec<bool>, seed: u64, control: &'a Control) -> Self {
        let (value, bound) = (problem.value(&sides), problem.tightened(positive_weight(problem)));
        let (certificate, stopped) = (Certificate::PositiveWeights {}, Stopped::Finished);
        let (answer, sense, margin) = (Answer { sides }, Sense::Max, 0.0);
        let best =
            Solution { answer, sense, value, bound, certified_bound: bound, margin, certificate, stopped };
        Self { problem, seed, control, best }
    }

    fn is_certified(&self) -> bool {
        Status::from_gap(gap(self.best.value, self.best.certified_bound)) == Status::Optimal
    }

    fn is_over(&self) -> bool {
        self.is_certified() || self.control.should_stop()
    }

    fn offer_cut(&mut self, sides: Vec<bool>) {
        let value = self.problem.value(&sides);
        if value > self.best.value {
            (self.best.answer.sides, self.best.value) = (sides, value);
        }
        self.control.report(Progress::stage("annealing").best(self.best.value, self.best.bound));
    }

    fn offer_bound(&mut self, bound: f64, certificate: Certificate) {
        let bound = self.problem.tightened(bound);
        if bound < self.best.certified_bound {
            (self.best.bound, self.best.certified_bound, self.best.certificate) = (bound, bound, certificate);
        }
    }

    fn bound_by_lp(&mut self) {
        if self.problem.is_directed() && !self.is_over() {
            let shares = lp_dual::shares(self.problem, &self.control.portion(LP_SHARE));
            self.offer_bound(shared_weight(self.problem, &shares), Certificate::Lp { shares });
        }
    }

    fn bound_by_sdp(&mut self, graph: &Couplings, share: f64) {
        if self.is_over() {
            return;
        }
        let scale = self.problem.coupled_scale();
        // Blocks would part a digraph's vertices from z, and then be weaker than the linear bound.
        // Cycles are stronger than blocks too.
        let may_split =
            !self.problem.is_directed() && !matches!(self.best.certificate, Certificate::Steps(_));
        let options = sdp::Options { seed: self.seed, ceiling: scale * self.best.certified_bound, may_split };
        if let Some(dual) = sdp::solve(graph.matrix(), &options, &self.control.portion(share)) {
            let bound = dual::bound(&dual, graph.matrix().entries().filter(|(u, v, _)| u < v));
            self.offer_bound(div_up(bound, scale), Certificate::Sdp(dual));
        }
    }

    fn search(&mut self) {
        let Self { problem, seed, control, .. } = *self;
        if self.best.value < 0.0 {
            self.offer_cut(vec![false; problem.vertices()]);
        }
        let Some((kernel, unbounded)) = self.shrink() else { return };
        if kernel.graph.vertices() <= enumeration::LARGEST && self.enumerate() {
            return;
        }
        let wants_cycles = unbounded.is_some() && proof::suits_cycles(&kernel.graph);
        let wants_cliques = control.has_deadline() && proof::suits_cliques(&kernel.graph);
        let mut search = Search::start(kernel, seed, control);
        search.best().into_iter().for_each(|sides| self.offer_cut(problem.uncoupled(sides)));
        let root =
            ((wants_cycles || wants_cliques) && !self.is_over()).then(|| self.root(ROOT_SHARE)).flatten();
        root.iter().filter(|_| wants_cycles).for_each(|root| self.bound_by_cycles(root));
        unbounded.into_iter().for_each(|graph| self.bound_by_sdp(&graph, SDP_SHARE));
        if let Some(root) = root.filter(|_| wants_cliques && !self.is_over()) {
            search.short_round(&control.portion(INCUMBENT_SHARE));
            search.best().into_iter().for_each(|sides| self.offer_cut(problem.uncoupled(sides)));
            self.bound_by_cliques(&root);
        }
        if !self.is_over() {
            control.report(Progress::stage("annealing").best(self.best.value, self.best.bound));
            search.finish(control, |sides| {
                self.offer_cut(problem.uncoupled(sides));
                self.is_certified()
            });
        }
    }

    /// The kernel, and the whole graph unless it is large. There is no memory for both then, so the bound has its
    /// turn at once.
    fn shrink(&mut self) -> Option<(Kernel, Option<Couplings>)> {
        let Self { problem, control, .. } = *self;
        (!self.is_over()).then_some(())?;
        let graph = Couplings::of(problem, f64::MIN, control)?;
        if is_large(&graph) {
            self.bound_by_sdp(&graph, SDP_SHARE);
            (!self.is_over()).then_some(())?;
        }
        let unbounded = (!is_large(&graph)).then(|| graph.clone());
        // Beside a weight that forbids an edge, annealing would round all the others to nothing.
        let floor = lowest_weight(problem);
        let has_huge_weight = problem.edges().iter().any(|edge| edge.2 < floor);
        let graph = if has_huge_weight { Couplings::of(problem, floor, control)? } else { graph };
        Some((Kernel::new(graph, control)?, unbounded))
    }
}
