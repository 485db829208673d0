//! The check of a set and its certificate.

pub(super) mod orders;

use lp_core::rounding::{add_down, sum_down};

use super::Certificate;
use crate::error::ensure;
use crate::function::bound::Bound;
use crate::function::{Function, Network, Subset};
use crate::{Error, Result};

/// The value of `selected`, and the bound that `certificate` gives.
pub fn recompute(function: &Function, selected: &[usize], certificate: &Certificate) -> Result<(f64, Bound)> {
    function.check_tables()?;
    match certificate {
        Certificate::MinimumNorm(orders) => {
            Subset::claimed(function.items().count(), selected)?;
            let bound = orders.certified_bound(&mut function.oracle()?)?;
            Ok((function.oracle()?.evaluate(selected), bound))
        }
        Certificate::Flows(flows) => {
            let network = function.network_or(Error::Refuted)?;
            Ok((network.claimed_value(selected)?, network.certified_bound(flows)?))
        }
    }
}

impl Network<'_> {
    /// The lower bound that a flow along each edge gives, from its first end to its second.
    pub fn certified_bound(&self, flows: &[f64]) -> Result<Bound> {
        ensure!(flows.len() == self.edges(), Refuted, "the certificate needs one flow for each edge");
        let mut fits = true;
        self.for_each_link(|number, link| fits &= (-link.backward..=link.forward).contains(&flows[number]));
        ensure!(fits, Refuted, "a flow exceeds the weight of its edge");
        Ok(flow_bound(self, flows))
    }
}

/// What leaves S weighs at least the flow out of S, so f(S) is at least the constant plus the sum over S of each
/// item's weight and net outflow.
pub(super) fn flow_bound(network: &Network<'_>, flows: &[f64]) -> Bound {
    let mut balances = network.weights.clone();
    network.for_each_link(|number, link| {
        if flows[number] != 0.0 {
            balances[link.tail] = add_down(balances[link.tail], flows[number]);
            balances[link.head] = add_down(balances[link.head], -flows[number]);
        }
    });
    let negative = balances.into_iter().filter(|&balance| balance < 0.0);
    Bound { value: sum_down(negative.chain([network.constant])), margin: network.margin() }
}
