//! The deadline, cancellation and progress of a run.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::Stopped;

/// Where a run stands. Fields that a stage does not know are `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// What the solver is doing, in a word or two.
    pub stage: &'static str,
    /// The share of the stage that is done, from 0 to 1.
    pub done: Option<f64>,
    /// The objective of the best answer so far.
    pub value: Option<f64>,
    /// The best bound so far.
    pub bound: Option<f64>,
}

impl Progress {
    /// The start of a stage, with nothing known about it yet.
    pub fn stage(stage: &'static str) -> Self {
        Self { stage, ..Self::default() }
    }

    /// Adds that `done` of `total` steps are finished.
    pub fn steps(self, done: usize, total: usize) -> Self {
        Self { done: Some(done as f64 / total.max(1) as f64), ..self }
    }

    /// Adds the best answer and bound so far.
    pub fn best(self, value: f64, bound: f64) -> Self {
        Self { value: Some(value), bound: Some(bound), ..self }
    }
}

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;
type Cancellation = Arc<dyn Fn() -> bool + Send + Sync>;

/// Lets the caller stop a solver and watch it. Clones share the cancel flag and the listener.
///
/// A solver that is stopped returns its best answer so far, with a valid bound. Without a deadline it counts
/// its effort in work, so that its answer does not depend on the machine or the number of threads.
#[derive(Clone, Default)]
pub struct Control {
    deadline: Option<Instant>,
    cancelled: Arc<AtomicBool>,
    cancellation: Option<Cancellation>,
    listener: Option<Listener>,
}

impl Control {
    /// No deadline and no listener.
    pub fn new() -> Self {
        Self::default()
    }

    /// Works until a proof or `deadline`.
    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Works until a proof, or for `limit` from now.
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(limit), ..self }
    }

    /// Calls `listener` now and then, possibly from several threads.
    pub fn with_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Asks `wants_stop` each time that the solver looks whether it must stop, and cancels once it says yes. It is
    /// called often, possibly from several threads.
    ///
    /// ```
    /// let control = lp_core::Control::new().with_cancellation(|| true);
    /// assert_eq!(control.stop_reason(), Some(lp_core::Stopped::Interrupted));
    /// ```
    pub fn with_cancellation(self, wants_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancellation: Some(Arc::new(wants_stop)), ..self }
    }

    /// A control for a stage that may use `share` of the time that is left.
    pub fn portion(&self, share: f64) -> Self {
        let deadline = self.remaining().map(|left| Instant::now() + left.mul_f64(share.clamp(0.0, 1.0)));
        Self { deadline, ..self.clone() }
    }

    /// A control that ends `reserve` sooner, to leave time for work that must follow.
    pub fn reserving(&self, reserve: Duration) -> Self {
        let deadline = self.remaining().map(|left| Instant::now() + left.saturating_sub(reserve));
        Self { deadline, ..self.clone() }
    }

    /// Asks the solver to stop. May be called from any thread.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether this control or a clone has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        if self.cancellation.as_ref().is_some_and(|wants_stop| wants_stop()) {
            self.cancel();
        }
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Whether effort is counted in seconds, not in work.
    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    /// The time until the deadline, if there is one.
    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Why the solver must stop now, if it must. Reads the clock, so keep it out of the innermost loops.
    pub fn stop_reason(&self) -> Option<Stopped> {
        if self.is_cancelled() {
            Some(Stopped::Interrupted)
        } else if self.remaining() == Some(Duration::ZERO) {
            Some(Stopped::TimeLimit)
        } else {
            None
        }
    }

    /// Whether there is a [`stop_reason`](Self::stop_reason).
    pub fn should_stop(&self) -> bool {
        self.stop_reason().is_some()
    }

    /// Passes `progress` to the listener, if there is one.
    pub fn report(&self, progress: Progress) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control")
            .field("remaining", &self.remaining())
            .field("cancelled", &self.is_cancelled())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_reaches_every_stage_and_outranks_the_deadline() {
        let control = Control::new().with_time_limit(Duration::ZERO);
        let stage = control.portion(0.5);
        assert_eq!(stage.stop_reason(), Some(Stopped::TimeLimit));
        control.cancel();
        assert_eq!(stage.stop_reason(), Some(Stopped::Interrupted));
    }

    #[test]
    fn a_stage_has_a_deadline_only_if_the_run_has() {
        assert!(!Control::new().portion(0.0).should_stop());
        let run = Control::new().with_time_limit(Duration::from_secs(3600));
        assert!(run.portion(0.0).should_stop());
        assert!(run.reserving(Duration::from_secs(7200)).should_stop());
        assert!(!run.should_stop());
    }
}
