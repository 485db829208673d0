//! The relaxation in low rank, by over-relaxed coordinate ascent: the mixing method (Wang, Chang and Kolter, 2017).

use rand::RngExt;

use lp_core::random::stream;
use lp_core::{Control, Dense, Sparse};

/// Enough dimensions for the optimum of any graph that can be factorised, in practice; two AVX-512 registers.
pub(super) const FULL_RANK: usize = 32;
/// Sweeps in the first run. Each later run adds half as many as have been done.
const FIRST_SWEEPS: usize = 12;
/// Links and vertices that all the runs may visit: a few seconds.
const MAX_WORK: usize = 1 << 30;
/// Past this many sweeps, single precision has no more to give.
const MAX_SWEEPS: usize = 3000;
/// Vertices between two looks at the clock.
const VERTICES_PER_CHECK: usize = 1 << 12;

pub(super) struct Mixing<'a, const RANK: usize> {
    graph: &'a Sparse<'a>,
    vectors: Vec<[f32; RANK]>,
    /// Brings the weights into the range of `f32`.
    scale: f64,
    total_weight: f64,
    value: f64,
    sweeps: usize,
}

impl<'a, const RANK: usize> Mixing<'a, RANK> {
    pub fn new(graph: &'a Sparse<'a>, seed: u64) -> Self {
        let mut rng = stream(seed, "mixing", 0);
        let mut random_unit = || {
            let vector = rng.random::<[i8; RANK]>().map(|entry| f32::from(entry) + 0.5);
            let length = dot(&vector, &vector).sqrt();
            vector.map(|entry| entry / length)
        };
        let vectors = (0..graph.rows()).map(|_| random_unit()).collect();
        let largest = graph.values().iter().fold(f64::MIN_POSITIVE, |most, weight| weight.abs().max(most));
        let total_weight = graph.values().iter().sum::<f64>() / 2.0;
        Self { graph, vectors, scale: 1.0 / largest, total_weight, value: total_weight / 2.0, sweeps: 0 }
    }

    /// The relaxation's objective after the last run.
    pub fn value(&self) -> f64 {
        self.value
    }

    pub fn sweeps(&self) -> usize {
        self.sweeps
    }

    pub fn into_vectors(self) -> Dense<'static, f32> {
        Dense::new(self.vectors.len(), RANK, self.vectors.into_flattened())
            .expect("each row has RANK entries")
    }

    /// Sweeps for a while, and returns the share by which the value rose; `None` if time or work has run out.
    pub fn run(&mut self, control: &Control) -> Option<f64> {
        let before = self.value;
        let end = self.sweeps + FIRST_SWEEPS.max(self.sweeps / 2);
        while self.sweeps < end {
            // More momentum suits the slow modes that are left later; less lets the fast ones settle at the end.
            let momentum = 1.0 - 3.0 / (4 + self.sweeps.min(3 * (end - self.sweeps - 1)).min(100)) as f32;
            self.sweep(momentum, control)?;
            self.sweeps += 1;
        }
        let pulls = lp_core::simd::vectorised!({
            let mut sum = 0.0;
            for (vertex, vector) in self.vectors.iter().enumerate() {
                sum += f64::from(dot(vector, &self.pull(vertex)));
            }
            sum
        });
        self.value = self.total_weight / 2.0 + pulls / self.scale / 4.0;
        let work = self.sweeps * (self.graph.indices().len() + self.graph.rows());
        let rise = (self.value - before) / self.value.abs().max(f64::MIN_POSITIVE);
        (self.sweeps < MAX_SWEEPS && work < MAX_WORK).then_some(rise)
    }

    /// The length of the pull on each vertex, which at the optimum is the dual's diagonal.
    pub fn multipliers(&self) -> Vec<f64> {
        /// A vertex whose pulls cancel still needs a diagonal to be shifted, as a share of its weights.
        const LEAST_SHARE: f64 = 1e-7;
        let multiplier = |(neighbours, weights): (&[u32], &[f64])| {
            let mut pull = [0.0; RANK];
            for (&neighbour, weight) in neighbours.iter().zip(weights) {
                let vector = &self.vectors[neighbour as usize];
                pull.iter_mut()
                    .zip(vector)
                    .for_each(|(sum, &entry)| *sum += weight * self.scale * f64::from(entry));
            }
            let length = pull.iter().map(|entry| entry * entry).sum::<f64>().sqrt() / self.scale;
            length.max(LEAST_SHARE * weights.iter().map(|weight| weight.abs()).sum::<f64>())
        };
        self.graph.iter_rows().map(multiplier).collect()
    }

    fn sweep(&mut self, momentum: f32, control: &Control) -> Option<()> {
        for first in (0..self.vectors.len()).step_by(VERTICES_PER_CHECK) {
            (!control.should_stop()).then_some(())?;
            let end = self.vectors.len().min(first + VERTICES_PER_CHECK);
            lp_core::simd::vectorised!({
                for vertex in first..end {
                    self.update(vertex, momentum);
                }
            });
        }
        Some(())
    }

    /// Turns a vertex's vector towards the pull on it, and `momentum` times as far again.
    #[inline(always)]
    fn update(&mut self, vertex: usize, momentum: f32) {
        let (pull, old) = (self.pull(vertex), self.vectors[vertex]);
        let length = dot(&pull, &pull).sqrt();
        if length < 1e-15 {
            return;
        }
        let mut new = [0.0; RANK];
        for entry in 0..RANK {
            new[entry] = pull[entry] * ((1.0 + momentum) / length) - old[entry] * momentum;
        }
        let shrink = 1.0 / dot(&new, &new).sqrt();
        for (entry, new) in self.vectors[vertex].iter_mut().zip(new) {
            *entry = new * shrink;
        }
    }

    /// −Σ Jᵤᵥ·u over the neighbours u of a vertex v, scaled.
    #[inline(always)]
    fn pull(&self, vertex: usize) -> [f32; RANK] {
        let (neighbours, weights) = self.graph.row(vertex);
        let mut pull = [0.0; RANK];
        for (&neighbour, weight) in neighbours.iter().zip(weights) {
            let (vector, weight) = (&self.vectors[neighbour as usize], (weight * self.scale) as f32);
            for entry in 0..RANK {
                pull[entry] -= weight * vector[entry];
            }
        }
        pull
    }
}

/// Sums in an order that does not depend on the vector width.
#[inline(always)]
fn dot<const RANK: usize>(a: &[f32; RANK], b: &[f32; RANK]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}
