//! One Metropolis update of every vertex, in 64 replicas at once.
//!
//! A vertex's state is a word whose bit r is its side in replica r. Its gain in each replica is summed afresh from
//! its neighbours' words, so there are no branches and no stores but the new word. All arithmetic is in integers,
//! and every instruction set gives the same bits.

use std::sync::LazyLock;

use bytemuck::{cast_slice, pod_read_unaligned};
use lp_core::random::stream;
use lp_core::simd::{Arch, BLOCK, Instructions, Kernel, Lane};
use rand::seq::SliceRandom;

use super::REPLICAS;
use super::layout::{Batch, Layout, Link, Row, Width};

/// A table has 2¹² thresholds: few enough for the first cache, enough for moves with a chance of 10⁻⁴.
const TABLE_BITS: u32 = 12;
const TABLE: usize = (1 << TABLE_BITS) + REPLICAS;

/// The logarithms of evenly spread probabilities, in random order.
static LOGARITHMS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut table: Vec<f32> =
        (0..TABLE).map(|rank| ((rank as f64 + 0.5) / TABLE as f64).ln() as f32).collect();
    table.shuffle(&mut stream(0, "thresholds", 0));
    table
});

/// Pre-drawn thresholds for one temperature. A vertex moves if its gain exceeds the threshold that it is dealt.
#[derive(Default)]
pub(super) struct Thresholds(Vec<i8>, Vec<i16>, Vec<i32>);

impl Thresholds {
    /// A move that loses d is then taken with probability exp(−d / `temperature`).
    pub fn at(temperature: f64, layout: &Layout) -> Self {
        fn table<T>(temperature: f64, is_used: bool, convert: impl Fn(f32) -> T) -> Vec<T> {
            let threshold = |logarithm: &f32| convert(temperature as f32 * logarithm - 1.0);
            if is_used { LOGARITHMS.iter().map(threshold).collect() } else { Vec::new() }
        }
        let has = |width| layout.colours.iter().flatten().any(|batch| batch.width == width);
        Self(
            table(temperature, has(Width::Bits8), |threshold| threshold as i8),
            table(temperature, has(Width::Bits16), |threshold| threshold as i16),
            table(temperature, has(Width::Bits32), |threshold| threshold as i32),
        )
    }
}

/// What to do with the gains of a batch.
pub(super) enum Task<'a> {
    /// Write the new words. Each vertex reads 64 thresholds from a place that `salt` chooses.
    Update { thresholds: &'a Thresholds, salt: u64, moved: &'a mut [u64] },
    /// Add the gains to each replica's total.
    Total(&'a mut [i64; REPLICAS]),
}

/// Does `task` for the vertices of `batch`.
pub(super) fn run(arch: Arch, layout: &Layout, batch: &Batch, words: &[u64], task: Task<'_>) {
    let part = Part {
        rows: &layout.rows[batch.rows.clone()],
        pairs: &layout.pairs[batch.pairs.clone()],
        own: &words[batch.rows.clone()],
        words,
    };
    Sweep { part, width: batch.width, task }.dispatch_on(arch);
}

struct Sweep<'a, 'b> {
    part: Part<'a>,
    width: Width,
    task: Task<'b>,
}

impl Kernel for Sweep<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        // The numbers are the vectors that 64 lanes of each width take.
        match self.width {
            Width::Bits8 => self.part.run::<i8, S, 1>(simd, self.task, |tables| &tables.0),
            Width::Bits16 => self.part.run::<i16, S, 2>(simd, self.task, |tables| &tables.1),
            Width::Bits32 => self.part.run::<i32, S, 4>(simd, self.task, |tables| &tables.2),
        }
    }
}

#[derive(Clone, Copy)]
struct Part<'a> {
    rows: &'a [Row],
    pairs: &'a [[Link; 2]],
    own: &'a [u64],
    words: &'a [u64],
}

impl Part<'_> {
    #[inline(always)]
    fn run<T: Lane, S: Instructions, const N: usize>(
        mut self,
        simd: S,
        task: Task<'_>,
        table: impl Fn(&Thresholds) -> &[T],
    ) {
        let rows = self.rows.iter().zip(self.own);
        match task {
            Task::Update { thresholds, salt, moved } => {
                let table = &table(thresholds)[..TABLE];
                let (mut place, stride) = (salt as u32, (salt >> 32) as u32);
                for ((row, &word), moved) in rows.zip(moved) {
                    let gains = self.next_gains::<T, S, N>(simd, row, word);
                    place = place.wrapping_add(stride);
                    let limits = &table[(place >> (32 - TABLE_BITS)) as usize..][..REPLICAS];
                    let mut moves = 0;
                    for (number, gains) in gains.into_iter().enumerate() {
                        let limits = pod_read_unaligned(&cast_slice(limits)[number * BLOCK..][..BLOCK]);
                        moves |= simd.greater::<T>(gains, limits) << (number * REPLICAS / N);
                    }
                    *moved = word ^ moves;
                }
            }
            Task::Total(totals) => {
                let mut sums = *totals;
                for (row, &word) in rows {
                    let gains = self.next_gains::<T, S, N>(simd, row, word);
                    for (sum, &gain) in sums.iter_mut().zip(cast_slice::<_, T>(&gains)) {
                        *sum += i64::from(gain.into());
                    }
                }
                *totals = sums;
            }
        }
    }

    /// What each replica gains if the next vertex changes sides.
    #[inline(always)]
    fn next_gains<T: Lane, S: Instructions, const N: usize>(
        &mut self,
        simd: S,
        row: &Row,
        word: u64,
    ) -> [S::Vector; N] {
        let pairs;
        (pairs, self.pairs) = self.pairs.split_at(row.pairs as usize);
        let term = |link: &Link| (self.words[link.neighbour as usize], link.term);
        let mut gains = simd.sums_where::<T, N>(row.base, pairs.iter().map(|[a, b]| [term(a), term(b)]));
        for (number, gains) in gains.iter_mut().enumerate() {
            *gains = simd.negate_where::<T>(word >> (number * REPLICAS / N), *gains);
        }
        gains
    }
}
