//! The default method: shrink the graph, anneal it in rounds of growing length, and merge the best cuts.

use std::time::Instant;

use lp_core::Control;
use lp_core::random::{Stream, stream};
use rayon::prelude::*;

use super::exhaustive;
use super::kernel::Kernel;
use super::merge::{FAMILY, Merger, Scored, side_by_side};
use crate::cut::anneal::{Layout, Schedule, anneal};
use crate::cut::couplings::Couplings;

/// From this many links on, there is time and memory for one run at a time, whose threads share its sweeps.
const MIN_LARGE_LINKS: usize = 2_000_000;
/// Runs without a deadline. A constant, so that the answer does not depend on the threads.
const RUNS: usize = 4;
/// Links that each of those runs visits: about a sixth of a second.
const WORK_PER_RUN: usize = 500_000_000;
/// Sweeps in a run however large the graph. Fewer would lose over a thousandth.
const MIN_SWEEPS: usize = 256;
/// Past this many sweeps for each vertex, more runs do as much good as longer ones.
const SWEEPS_PER_VERTEX: usize = 16;
/// The most of the time that the two short runs at the start may take.
const TRIAL_SHARE: f64 = 0.15;

pub(super) fn is_large(graph: &Couplings) -> bool {
    graph.links() >= MIN_LARGE_LINKS
}

/// Ways to spend a run. Each wins on some graphs, and together they do not all end in one local optimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// Independent replicas, merged at the end. Best by far on lattices.
    Merging,
    /// Population annealing with strong selection. Best on large graphs without structure.
    Selecting,
    /// Weak selection from a hotter start, which keeps the replicas diverse and lets hubs move.
    Exploring,
    /// Many short runs, for a best cut that slow cooling passes by.
    Restarts { count: usize, replaced: usize },
}

const ALL_STYLES: [Style; 4] =
    [Style::Selecting, Style::Exploring, Style::Merging, Style::Restarts { count: 16, replaced: 4 }];
/// A population soon agrees on the sides of the hubs, rightly or not, so independent runs come first.
const HUB_STYLES: [Style; 4] =
    [Style::Restarts { count: 8, replaced: 12 }, Style::Selecting, Style::Exploring, Style::Merging];
/// The [`Layout::hub_ratio`] from which a graph has hubs.
const MIN_HUB_RATIO: f64 = 1.5;

pub(super) struct Search {
    kernel: Kernel,
    /// The best cuts of the kernel so far, best first.
    elite: Vec<Scored>,
    styles: &'static [Style],
    /// The length of a run without a deadline.
    sweeps: usize,
    seed: u64,
    runs_started: usize,
}

impl Search {
    /// Unless the kernel is large, makes two short runs to see whether merging suits it.
    pub fn start(kernel: Kernel, seed: u64, control: &Control) -> Self {
        let graph = &kernel.graph;
        let affordable = WORK_PER_RUN / (graph.links() + 4 * graph.vertices() + 1);
        let sweeps = affordable.min(SWEEPS_PER_VERTEX * graph.vertices()).max(MIN_SWEEPS);
        let mut search =
            Self { kernel, elite: Vec::new(), styles: &[Style::Merging], sweeps, seed, runs_started: 0 };
        if search.is_exact() {
            search.elite.push(Scored::new(&search.kernel.graph, exhaustive::best_cut(&search.kernel.graph)));
        } else if !is_large(&search.kernel.graph) {
            let trial = [Style::Merging, Style::Selecting];
            let values =
                search.round(&trial, (sweeps / 16).max(MIN_SWEEPS / 4), &control.portion(TRIAL_SHARE));
            // On a lattice merging wins by thousandths; elsewhere the two differ by chance.
            if !matches!(values[..], [merged, selected] if merged > selected + 1e-3 * selected.abs()) {
                let layout = Layout::new(&search.kernel.graph, control);
                let has_hubs = layout.is_some_and(|layout| layout.hub_ratio() >= MIN_HUB_RATIO);
                search.styles = if has_hubs { &HUB_STYLES } else { &ALL_STYLES };
            }
        }
        search
    }

    /// Whether all cuts are tried at the start.
    fn is_exact(&self) -> bool {
        self.kernel.graph.vertices() <= exhaustive::LARGEST
    }

    pub fn best(&self) -> Option<Vec<bool>> {
        self.elite.first().map(|cut| self.kernel.expand(cut.sides.clone()))
    }

    /// Makes two runs of the length that those without a deadline have.
    pub fn short_round(&mut self, control: &Control) {
        self.round(&[Style::Selecting, Style::Merging], self.sweeps, control);
    }

    /// Makes one round or, with a deadline, rounds until then. `is_enough` sees the best cut after each.
    pub fn finish(&mut self, control: &Control, mut is_enough: impl FnMut(Vec<bool>) -> bool) {
        let is_large = is_large(&self.kernel.graph);
        let runs = match (is_large, control.has_deadline()) {
            (true, _) => 1,
            (false, true) => rayon::current_num_threads(),
            (false, false) => RUNS,
        };
        // A large graph has one long run, which the deadline cuts to length.
        let (mut sweeps, mut turn) =
            (if is_large && control.has_deadline() { 1 << 30 } else { self.sweeps }, 0);
        while !self.is_exact() && !control.should_stop() {
            let styles: Vec<_> = self.styles.iter().copied().cycle().skip(turn).take(runs).collect();
            let start = Instant::now();
            self.round(&styles, sweeps, control);
            let is_done = self.best().is_none_or(&mut is_enough);
            let Some(left) = control.remaining().filter(|_| !is_done) else { break };
            let rounds_left = left.as_secs_f64() / start.elapsed().as_secs_f64();
            let is_saturated = sweeps >= SWEEPS_PER_VERTEX * self.kernel.graph.vertices();
            let growth = match (is_saturated, rounds_left) {
                (_, ..0.1) => break,
                (true, _) => 1.1,
                // What is left makes one long run, not two that are little longer than the last.
                (false, ..12.0) => 16.0,
                (false, _) => 4.0,
            };
            sweeps = ((sweeps as f64 * growth) as usize).min(1 << 30);
            // Only a graph that is saturated has rounds enough to give every style a turn.
            turn = if is_saturated { (turn + runs) % self.styles.len() } else { 0 };
        }
    }

    /// Makes a run in each style, and merges their cuts with the elite. Returns the runs' values.
    fn round(&mut self, styles: &[Style], sweeps: usize, control: &Control) -> Vec<f64> {
        let (graph, first) = (&self.kernel.graph, self.runs_started as u64);
        self.runs_started += styles.len() + 1;
        let running = control.portion(0.95);
        let cuts = styles.par_iter().enumerate().filter_map(|(number, &style)| {
            let mut rng = stream(self.seed, "anneal", first + 1 + number as u64);
            // With fewer threads than runs, each leaves time for those behind it.
            let waves = (styles.len() - number).div_ceil(rayon::current_num_threads());
            run(graph, style, sweeps, &mut rng, &running.portion(1.0 / waves as f64))
        });
        let cuts: Vec<Scored> = cuts.collect();
        let values = cuts.iter().map(|cut| cut.value).collect();
        self.admit(cuts);
        if self.elite.len() > 1 {
            let graph = &self.kernel.graph;
            let merger = Merger { graph, sweeps: merging_sweeps(sweeps), control };
            let child = merger.tournament(side_by_side(&self.elite), &mut stream(self.seed, "anneal", first));
            let child = polished(graph, child, control);
            if child.value > self.elite[0].value {
                self.admit(vec![child]);
            }
        }
        values
    }

    /// Of equal cuts the newer stays, so that merging keeps seeing new ones.
    fn admit(&mut self, cuts: Vec<Scored>) {
        self.elite.splice(..0, cuts);
        self.elite.sort_by(|a, b| b.value.total_cmp(&a.value));
        self.elite.truncate(FAMILY);
    }
}

fn run(
    graph: &Couplings,
    style: Style,
    sweeps: usize,
    rng: &mut Stream,
    control: &Control,
) -> Option<Scored> {
    let layout = Layout::new(graph, control)?;
    let merger = Merger { graph, sweeps: merging_sweeps(sweeps), control };
    let sides = match style {
        Style::Selecting => anneal(&layout, Schedule { sweeps, replaced: 8, heat: 1.0 }, rng, control).best(),
        Style::Exploring => anneal(&layout, Schedule { sweeps, replaced: 1, heat: 1.4 }, rng, control).best(),
        Style::Merging => {
            let annealing = control.portion(if is_large(graph) { 0.6 } else { 0.8 });
            let population = anneal(&layout, Schedule { sweeps, replaced: 0, heat: 1.0 }, rng, &annealing);
            drop(layout);
            merger.tournament(population, rng)
        }
        Style::Restarts { count, replaced } => {
            let schedule = Schedule { sweeps: sweeps / count, replaced, heat: 1.0 };
            let restart = |left: usize| {
                let control = control.portion(1.0 / (left + 1) as f64);
                Scored::new(graph, anneal(&layout, schedule, rng, &control).best())
            };
            let numbers = (1..=count).rev().take_while(|&left| left == count || !control.should_stop());
            let cuts: Vec<_> = numbers.map(restart).collect();
            merger.tournament(side_by_side(&cuts), rng)
        }
    };
    Some(polished(graph, sides, control))
}

/// The nine merges of a run then cost a small part of it, even where its clusters are many.
fn merging_sweeps(sweeps: usize) -> usize {
    (sweeps / 16).clamp(MIN_SWEEPS / 2, 16 * MIN_SWEEPS)
}

/// Annealing saw rounded weights, so a last descent uses the true ones.
fn polished(graph: &Couplings, mut sides: Vec<bool>, control: &Control) -> Scored {
    graph.descend(&mut sides, control);
    Scored::new(graph, sides)
}
