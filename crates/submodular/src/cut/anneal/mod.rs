//! Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) of 64 replicas in the lanes of a vector register.
//!
//! With selection, the worst replicas are now and then replaced by copies of the best, as in population annealing
//! (Hukushima and Iba, 2003).

mod layout;
mod sweep;
#[cfg(test)]
mod tests;

use lp_core::Control;
use lp_core::random::Stream;
use lp_core::simd::Arch;
use rand::Rng;
use rayon::prelude::*;

use layout::Batch;
pub(super) use layout::Layout;
use sweep::{Task, Thresholds};

/// The bits of a word.
const REPLICAS: usize = 64;
/// A colour with at least so many pairs of links is swept by all threads.
const MIN_PARALLEL_PAIRS: usize = 1 << 17;
/// Links swept between two looks at the clock.
const LINKS_PER_CHECK: usize = 1 << 20;
/// Temperatures in a run, with a selection after each. More would only cost more tables and selections.
const STAGES: usize = 100;
/// Sweeps between two measurements of the replicas, each of which costs about two sweeps. Their mean over a stage
/// tells a good replica from a lucky moment.
const SWEEPS_PER_SAMPLE: usize = 16;
/// The first temperature, as a share of the strength of a strong vertex. A random graph freezes at about a half.
const HOT: f64 = 0.32;
/// Hubs freeze first, and so raise the first temperature, by at most this factor.
const MAX_HUB_HEAT: f64 = 2.5;
/// The last temperature, as a share of the strength of a weak vertex. Below it nothing moves.
const COLD: f64 = 0.08;

/// How one run cools.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    /// Updates of each vertex. The run cools faster if they would pass the deadline.
    pub sweeps: usize,
    /// Replicas that are replaced after each stage. With more they end better on average, and more alike.
    pub replaced: usize,
    /// Multiplies the first temperature.
    pub heat: f64,
}

/// Cuts side by side: bit r of a vertex's word is its side in cut r.
#[derive(Clone, Debug)]
pub(super) struct Population {
    pub words: Vec<u64>,
    /// The cuts from best to worst.
    pub ranking: Vec<u32>,
}

impl Population {
    pub fn best(&self) -> Vec<bool> {
        self.words.iter().map(|word| word >> self.ranking[0] & 1 == 1).collect()
    }
}

/// Cools random cuts. A run that is cancelled is quenched where it stands.
pub(super) fn anneal(layout: &Layout, schedule: Schedule, rng: &mut Stream, control: &Control) -> Population {
    let mut replicas = Replicas::random(layout, lp_core::simd::arch(), rng);
    let stages = STAGES.min(schedule.sweeps / SWEEPS_PER_SAMPLE + 16).min(schedule.sweeps);
    let sweeps_per_check = LINKS_PER_CHECK / layout.cost().max(1) + 1;
    // All the stages' deadlines are fixed now, so that one which overruns takes its time from the next.
    let controls: Vec<_> = (1..=stages).map(|end| control.portion(end as f64 / stages as f64)).collect();
    for (stage, control) in controls.iter().enumerate().filter(|(_, control)| !control.should_stop()) {
        let share = stage as f64 / (stages - 1).max(1) as f64;
        let thresholds = Thresholds::at(temperature(layout, schedule.heat, share), layout);
        let mut totals = None;
        for sweep in schedule.sweeps * stage / stages + 1..=schedule.sweeps * (stage + 1) / stages {
            replicas.sweep(&thresholds, rng);
            if schedule.replaced > 0 && sweep % SWEEPS_PER_SAMPLE == 0 {
                replicas.add_gains(totals.get_or_insert([0; REPLICAS]));
            }
            if sweep % sweeps_per_check == 0 && control.should_stop() {
                break;
            }
        }
        totals.iter().for_each(|totals| replicas.select(&ranking(totals), schedule.replaced));
    }
    let frozen = Thresholds::at(0.0, layout);
    for _ in 0..sweeps_per_check.min(schedule.sweeps / 32 + 1).min(16) {
        replicas.sweep(&frozen, rng);
    }
    replicas.into_population()
}

/// The temperature after `share` of a run. Its root falls evenly, which spreads the time over weights of different
/// sizes better than a straight line does, and wastes less at the cold end than a geometric fall.
fn temperature(layout: &Layout, heat: f64, share: f64) -> f64 {
    let hot = heat * HOT * layout.strength(0.9) * layout.hub_ratio().clamp(1.0, MAX_HUB_HEAT);
    let cold = COLD * layout.strength(0.2);
    (hot.sqrt() * (1.0 - share) + cold.sqrt() * share).powi(2)
}

/// The gains of all vertices sum to twice the total weight less four times the cut, so the least total is best.
fn ranking(totals: &[i64; REPLICAS]) -> Vec<u32> {
    let mut ranking: Vec<u32> = (0..REPLICAS as u32).collect();
    ranking.sort_by_key(|&replica| totals[replica as usize]);
    ranking
}

struct Replicas<'a> {
    layout: &'a Layout,
    arch: Arch,
    words: Vec<u64>,
    /// The new words of one colour.
    moved: Vec<u64>,
}

impl<'a> Replicas<'a> {
    fn random(layout: &'a Layout, arch: Arch, rng: &mut Stream) -> Self {
        let words: Vec<u64> = layout.rows.iter().map(|_| rng.next_u64()).collect();
        Self { layout, arch, moved: vec![0; words.len()], words }
    }

    fn sweep(&mut self, thresholds: &Thresholds, rng: &mut Stream) {
        for batches in &self.layout.colours {
            let (first, last) = (&batches[0], &batches[batches.len() - 1]);
            let rows = first.rows.start..last.rows.end;
            let mut unclaimed = &mut self.moved[..rows.len()];
            let tasks = batches.iter().filter_map(|batch| {
                let moved = unclaimed.split_off_mut(..batch.rows.len())?;
                Some((batch, Task::Update { thresholds, salt: rng.next_u64(), moved }))
            });
            let run = |(batch, task)| sweep::run(self.arch, self.layout, batch, &self.words, task);
            if last.pairs.end - first.pairs.start < MIN_PARALLEL_PAIRS {
                tasks.for_each(run);
            } else {
                tasks.collect::<Vec<_>>().into_par_iter().for_each(run);
            }
            self.words[rows.clone()].copy_from_slice(&self.moved[..rows.len()]);
        }
    }

    fn add_gains(&self, totals: &mut [i64; REPLICAS]) {
        let add = |mut totals: [i64; REPLICAS], batch: &Batch| {
            sweep::run(self.arch, self.layout, batch, &self.words, Task::Total(&mut totals));
            totals
        };
        let colours = &self.layout.colours;
        if self.layout.pairs.len() < MIN_PARALLEL_PAIRS {
            *totals = colours.iter().flatten().fold(*totals, add);
            return;
        }
        for part in colours.par_iter().flatten().fold(|| [0; REPLICAS], add).collect::<Vec<_>>() {
            totals.iter_mut().zip(part).for_each(|(total, part)| *total += part);
        }
    }

    fn select(&mut self, ranking: &[u32], replaced: usize) {
        for (&good, &bad) in ranking.iter().zip(ranking.iter().rev()).take(replaced) {
            self.arch.dispatch(
                #[inline(always)]
                || {
                    self.words
                        .iter_mut()
                        .for_each(|word| *word ^= ((*word >> good ^ *word >> bad) & 1) << bad)
                },
            );
        }
    }

    fn into_population(self) -> Population {
        let mut totals = [0; REPLICAS];
        self.add_gains(&mut totals);
        let Self { layout, words, moved: mut restored, .. } = self;
        restored.iter_mut().zip(&layout.places).for_each(|(word, &place)| *word = words[place as usize]);
        Population { words: restored, ranking: ranking(&totals) }
    }
}
