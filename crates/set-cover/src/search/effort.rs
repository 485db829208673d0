//! Effort, counted in work so that answers do not depend on the machine.

use std::time::Duration;

use lp_core::Control;

/// The work between looks at the clock.
const LOOK_EVERY: usize = 50_000;

/// Whether work that cannot be stopped would end before the deadline.
pub(crate) fn has_time_for(work: usize, control: &Control) -> bool {
    !control.should_stop() && control.remaining().is_none_or(|left| left.as_nanos() > work as u128)
}

/// An allowance of work, which also ends when the control says stop. A unit takes about a nanosecond.
#[derive(Debug)]
pub(crate) struct Effort {
    control: Control,
    allowed: usize,
    spent: usize,
    next_look: usize,
}

impl Effort {
    pub fn new(work: usize, control: &Control) -> Self {
        let allowed = if control.should_stop() { 0 } else { work };
        Self { control: control.clone(), allowed, spent: 0, next_look: LOOK_EVERY }
    }

    /// One thread's share of a round. Under a deadline it is measured in time, so that threads end together.
    pub fn for_round(work: usize, control: &Control) -> Self {
        match control.remaining() {
            Some(left) => Self::new(
                usize::MAX,
                &control.clone().with_time_limit(left.min(Duration::from_nanos(work as u64))),
            ),
            None => Self::new(work, control),
        }
    }

    #[inline]
    pub fn spend(&mut self, work: usize) {
        self.spent = self.spent.saturating_add(work);
        if self.spent >= self.next_look {
            self.next_look = self.spent.saturating_add(LOOK_EVERY);
            if self.control.should_stop() {
                self.allowed = 0;
            }
        }
    }

    #[inline]
    pub fn is_left(&self) -> bool {
        self.spent < self.allowed
    }

    /// Runs `step` with at most `work`, and then charges what it spent.
    pub fn part<T>(&mut self, work: usize, step: impl FnOnce(&mut Self) -> T) -> T {
        let mut part = Self::new(work.min(self.left()), &self.control);
        let result = step(&mut part);
        self.next_look = 0;
        self.spend(part.spent);
        result
    }

    pub fn control(&self) -> &Control {
        &self.control
    }

    pub fn left(&self) -> usize {
        self.allowed.saturating_sub(self.spent)
    }

    pub fn spent(&self) -> usize {
        self.spent
    }
}
