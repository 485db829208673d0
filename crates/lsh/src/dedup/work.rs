//! What every step needs, and how a step goes over all documents.

use std::ops::Range;

use lp_core::{Control, Progress};
use rayon::prelude::*;

use super::documents::Documents;
use super::space::WAVE;
use super::{Error, Plan, Result, Space};

/// More tasks in a wave even out the threads; their results are in memory together.
const TASKS_PER_THREAD: usize = 8;
/// A longer task gains nothing, and its results leave the cache.
const LONGEST_TASK: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub plan: &'a Plan,
    pub space: &'a Space,
    pub documents: &'a Documents,
    pub control: &'a Control,
}

impl Work<'_> {
    /// Reports that `done` of the `steps` of `stage` are, and fails if the run is cancelled.
    pub fn reached(&self, stage: &'static str, done: usize, steps: usize) -> Result<()> {
        self.control.report(Progress::stage(stage).steps(done, steps));
        if self.control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Runs `map` over all documents in short ranges on all threads, and gives the results to `consume` in order.
    /// A result should take about `bytes_per_document`.
    pub fn in_waves<T: Send>(
        &self,
        stage: &'static str,
        bytes_per_document: usize,
        map: impl Fn(Range<u32>) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let (count, tasks) = (self.documents.count(), TASKS_PER_THREAD * rayon::current_num_threads());
        let task = (self.space.share(WAVE) / tasks / bytes_per_document.max(1)).clamp(1, LONGEST_TASK);
        let mut results = Vec::new();
        for wave in (0..count).step_by(tasks * task) {
            self.reached(stage, wave as usize, count as usize)?;
            let starts = (wave..count).into_par_iter().step_by(task).take(tasks).with_max_len(1);
            let next = starts.map(|start| map(start..count.min(start.saturating_add(task as u32))));
            results = concurrently(
                || next.collect::<Result<_>>(),
                || results.into_iter().try_for_each(&mut consume),
            )??;
        }
        results.into_iter().try_for_each(consume)
    }
}

/// Starts `shared` on the other threads, and joins them in it once this one has done `own`.
pub(super) fn concurrently<T: Send, E>(
    shared: impl FnOnce() -> T + Send,
    own: impl FnOnce() -> std::result::Result<(), E>,
) -> std::result::Result<T, E> {
    let mut result = None;
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| result = Some(shared()));
        own()
    })?;
    Ok(result.expect("the scope waits for its task"))
}
