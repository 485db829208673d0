//! The textbook methods, as they stand: none is followed by a local search.

use lp_core::Control;
use lp_core::random::stream;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::cut::couplings::Couplings;
use crate::cut::{Options, Problem};
use crate::function::unconstrained::best_of;
use crate::function::{Oracle, Subset};

/// Hyperplanes that are drawn by default. They cost less than the relaxation does.
const HYPERPLANES: usize = 64;

/// S, by the method of `options`. The first draw is finished whatever `control` says.
pub(super) fn solve(
    problem: &Problem<'_>,
    graph: &Couplings,
    options: &Options,
    control: &Control,
) -> Vec<bool> {
    let Some(method) = options.method.for_any_oracle() else {
        let repeats = options.repeats.unwrap_or(HYPERPLANES);
        return problem.uncoupled(hyperplane(graph, repeats, options.seed, control));
    };
    let mut oracles =
        [(); 2].map(|()| SignedCut { graph, set: Subset::empty(problem.vertices()), value: 0.0 });
    let mut sides = vec![false; problem.vertices()];
    for vertex in method.best_draw(&mut oracles, options.repeats.unwrap_or(1), options.seed, control) {
        sides[vertex] = true;
    }
    sides
}

/// Splits the relaxation's vectors by random hyperplanes. With no negative weight, each cuts in expectation 0.878
/// of the relaxation's value, and 0.796 of a digraph's (Goemans and Williamson, 1995).
fn hyperplane(graph: &Couplings, repeats: usize, seed: u64, control: &Control) -> Vec<bool> {
    let vectors = super::sdp::vectors(graph.matrix(), seed, &control.portion(0.6));
    let draw = |repeat| {
        let mut rng = stream(seed, "hyperplane", repeat);
        // Normal coordinates make every direction equally likely.
        let direction: Vec<f32> = (0..vectors.columns()).map(|_| rng.sample(StandardNormal)).collect();
        let is_above = |vector: &[f32]| lp_core::distance::dot(vector, &direction) > 0.0;
        let sides: Vec<bool> = vectors.iter_rows().map(is_above).collect();
        (graph.value(&sides), sides)
    };
    best_of(repeats, control, draw)
}

/// The cut as a set function, with weights of either sign. A vertex past the items is always in S.
struct SignedCut<'a> {
    graph: &'a Couplings,
    set: Subset,
    value: f64,
}

impl Oracle for SignedCut<'_> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        false
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.graph.gain(item, |vertex| vertex >= self.set.items() || self.set.contains(vertex))
    }

    fn loss(&mut self, item: usize) -> f64 {
        -self.gain(item)
    }

    fn add(&mut self, item: usize) {
        self.value += self.gain(item);
        self.set.insert(item);
    }

    fn remove(&mut self, item: usize) {
        self.value -= self.loss(item);
        self.set.remove(item);
    }
}
