//! Sums over many lists at once, in the sliced ELLPACK layout (Kreutzer et al. 2014).
//!
//! Lists of like length lie side by side, one to a lane. Each lane adds in its list's order, so the sums are the
//! same at every vector width and on any number of threads.

use rayon::prelude::*;

use crate::search::indices::Lists;

pub(super) const LANES: usize = 16;
/// The entries in one thread's task. Smaller products are over before a second thread has started.
const ENTRIES_PER_TASK: usize = 1 << 16;

type Step = [u32; LANES];

pub(super) struct Sliced {
    /// Slice k takes the steps `starts[k]..starts[k + 1]`.
    starts: Vec<usize>,
    /// Each entry is at most `padding`.
    steps: Vec<Step>,
    /// The place of the zero that short lists are filled up with.
    padding: usize,
}

/// The lists' numbers, longest list first.
pub(super) fn by_length(lists: &Lists) -> Vec<u32> {
    let mut keys: Vec<u64> = (0..)
        .zip(lists.iter())
        .map(|(number, list)| u64::from(!(list.len() as u32)) << 32 | number)
        .collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}

impl Sliced {
    /// The lists in the `order` of [`by_length`], with their items renumbered through the permutation `places`.
    pub fn new(lists: &Lists, order: &[u32], places: &[u32]) -> Self {
        let padding = places.len();
        assert!(places.iter().all(|&place| (place as usize) < padding));
        let (mut starts, mut steps) = (vec![0], Vec::with_capacity(lists.items().len() / LANES * 9 / 8));
        for slice in order.chunks(LANES) {
            let start = steps.len();
            steps.resize(start + lists[slice[0]].len(), [padding as u32; LANES]);
            for (lane, &list) in slice.iter().enumerate() {
                for (step, &item) in steps[start..].iter_mut().zip(&lists[list]) {
                    step[lane] = places[item as usize];
                }
            }
            starts.push(steps.len());
        }
        Self { starts, steps, padding }
    }

    pub fn entries(&self) -> usize {
        self.steps.len() * LANES
    }

    /// Each list's sum of `values`, which have a zero after their last entry.
    pub fn sum(&self, values: &[f32], sums: &mut [f32]) {
        let slices = self.starts.len() - 1;
        let sums = &mut sums.as_chunks_mut().0[..slices];
        let tasks = self.entries() / ENTRIES_PER_TASK;
        if tasks < 2 || rayon::current_num_threads() == 1 {
            return self.sum_from(0, values, sums);
        }
        let per_task = slices.div_ceil(tasks);
        sums.par_chunks_mut(per_task)
            .enumerate()
            .for_each(|(task, sums)| self.sum_from(task * per_task, values, sums));
    }

    /// The loads are scalar, and independent, so that they keep the load ports full.
    fn sum_from(&self, first_slice: usize, values: &[f32], sums: &mut [[f32; LANES]]) {
        assert!(self.padding < values.len());
        for (span, sums) in self.starts[first_slice..].windows(2).zip(sums) {
            let mut lanes = [0.0; LANES];
            for step in &self.steps[span[0]..span[1]] {
                for (lane, &place) in lanes.iter_mut().zip(step) {
                    // SAFETY: `new` stores no place above `padding`, which lies within `values`.
                    *lane += unsafe { values.get_unchecked(place as usize) };
                }
            }
            *sums = lanes;
        }
    }
}
