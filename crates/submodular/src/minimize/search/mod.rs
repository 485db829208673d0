//! The two exact methods, and the choice between them.

mod corral;
mod max_flow;
mod minimum_norm;

use lp_core::{Control, Sense, Stopped};

use super::verify::flow_bound;
use super::{Answer, Certificate, Method, Solution};
use crate::function::bound::Bound;
use crate::function::{Function, Network};
use crate::{Error, Result};
pub use minimum_norm::minimum_norm_point;

/// A set of least value.
pub fn solve(function: &Function, method: Method, control: &Control) -> Result<Solution> {
    function.check_tables()?;
    let network = match method {
        Method::Auto => function.network()?,
        Method::MaxFlow => Some(function.network_or(Error::Invalid)?),
        Method::MinimumNorm => None,
    };
    Ok(match network {
        Some(network) => network.minimize(control).map(|set, flows| (set, Certificate::Flows(flows))),
        None => minimum_norm_point(&mut function.oracle()?, control)
            .map(|set, orders| (set, Certificate::MinimumNorm(orders))),
    })
}

impl Network<'_> {
    /// The smallest minimiser, by maximum flow. The certificate is the flow along each edge.
    pub fn minimize(&self, control: &Control) -> Solution<Vec<f64>> {
        let (sides, flows) = max_flow::maximum_flow(self, control);
        let answer = || ((0..self.items()).filter(|&item| sides[item]).collect(), self.value(&sides));
        let (certified, (selected, value)) = rayon::join(|| flow_bound(self, &flows), answer);
        solution(selected, value, certified, flows, control)
    }
}

fn solution<C>(
    selected: Vec<usize>,
    value: f64,
    certified: Bound,
    certificate: C,
    control: &Control,
) -> Solution<C> {
    let (answer, Bound { value: bound, margin }) = (Answer { selected }, certified);
    let stopped = Stopped::of(value, if value - bound <= margin { value } else { bound }, control);
    Solution { answer, sense: Sense::Min, value, bound, certified_bound: bound, margin, certificate, stopped }
}
