//! The check of a set and its certificate.

pub(super) mod orders;

use super::{Certificate, Orders};
use crate::error::ensure;
use crate::function::verify::{Asked, Ball, Linear, Link, Plain, Values};
use crate::function::{Bound, Function, Network, Oracle};
use crate::{Error, Result};
use orders::Region;

/// The value of `selected`, and the bound that `certificate` gives.
pub fn recompute(function: &Function, selected: &[usize], certificate: &Certificate) -> Result<(f64, Bound)> {
    function.check_tables()?;
    let values = &mut *function.values()?;
    Ok((values.claimed_value(selected)?, certificate.bound(values, function.plain())?))
}

impl Certificate {
    /// The bound that it gives on a submodular function.
    pub fn certified_bound(&self, oracle: &mut impl Oracle) -> Result<Bound> {
        self.bound(&mut Asked(oracle), None)
    }

    fn bound(&self, values: &mut dyn Values, plain: Option<Plain>) -> Result<Bound> {
        let bound = match self {
            Self::MinimumNorm(orders) => Region::whole(values.items()).base(values, orders)?.lowest(),
            Self::Stages(stages) => orders::staged_bound(values, stages)?,
            Self::Flows(flows) => {
                let plain = plain.ok_or_else(|| Error::Refuted("an oracle is no network".into()))?;
                balances(plain, flows, |_| {})?.lowest()
            }
        };
        ensure!(bound.lower().is_finite(), Refuted, "the certificate gives no bound");
        Ok(values.sizes().bound(bound.lower()))
    }
}

impl Orders {
    /// The bound that these orders give on a submodular function.
    pub fn certified_bound(&self, oracle: &mut impl Oracle) -> Result<Bound> {
        Certificate::MinimumNorm(self.clone()).certified_bound(oracle)
    }
}

impl Network<'_> {
    /// The lower bound that a flow along each edge gives, from its first end to its second.
    pub fn certified_bound(&self, flows: &[f64]) -> Result<Bound> {
        let mut plain = Plain { root: &self.described(), items: self.vertices() };
        Ok(plain.sizes().bound(balances(plain, flows, |_| {})?.lowest().lower()))
    }
}

/// What leaves S weighs at least the flow out of S, so f(S) is at least the constant plus the sum over S of each
/// vertex's weight and net outflow. A flow counts only as far as it fits, and `spare` sees what it leaves of its link.
pub(super) fn balances(function: Plain<'_>, flows: &[f64], mut spare: impl FnMut(Link)) -> Result<Linear> {
    let (links, mut number) = (function.links(), 0);
    let is_whole = flows.len().is_multiple_of(links) && flows.len() >= links;
    ensure!(is_whole, Refuted, "the certificate needs one flow for each edge");
    ensure!(flows.iter().all(|flow| flow.abs() <= 1e200), Refuted, "a flow exceeds the weight of any edge");
    function.linearised(|link| {
        let mut flow = Ball::from(flows[number]);
        (number + links..flows.len()).step_by(links).for_each(|more| flow += flows[more].into());
        let flow = flow.max(-link.backward).min(link.forward);
        spare(Link { forward: link.forward - flow, backward: link.backward + flow, ..link });
        number += 1;
        flow
    })
}
