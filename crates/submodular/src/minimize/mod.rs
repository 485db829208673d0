//! Exact minimisation of submodular functions: any oracle by the [`minimum_norm_point`], and a sum of cuts, coverage
//! and a modular function, as a [`Network`], by maximum flow.

mod corral;
mod max_flow;
mod minimum_norm;
mod network;
mod orders;
#[cfg(test)]
pub(crate) mod tests;

use lp_core::{Control, Stopped};

pub use crate::maximize::Bound;
pub use minimum_norm::minimum_norm_point;
pub use network::Network;
pub use orders::Orders;

/// A set, with a lower bound on every set that meets its value unless the run was stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution<C> {
    /// The set, in increasing order.
    pub selected: Vec<usize>,
    /// Its value.
    pub value: f64,
    /// What `certificate` gives.
    pub certified: Bound,
    /// The proof of `certified`.
    pub certificate: C,
    /// Why the solver returned.
    pub stopped: Stopped,
}

impl<C> Solution<C> {
    /// The same solution, with its certificate in another form.
    pub fn map<D>(self, convert: impl FnOnce(C) -> D) -> Solution<D> {
        let Self { selected, value, certified, certificate, stopped } = self;
        Solution { selected, value, certified, certificate: convert(certificate), stopped }
    }

    fn new(selected: Vec<usize>, value: f64, certified: Bound, certificate: C, control: &Control) -> Self {
        let is_within_margin = value - certified.bound <= certified.margin;
        let stopped = Stopped::of(value, if is_within_margin { value } else { certified.bound }, control);
        Self { selected, value, certified, certificate, stopped }
    }
}
