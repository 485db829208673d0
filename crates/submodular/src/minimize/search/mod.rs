//! The two exact methods, and the choice between them.

mod corral;
mod max_flow;
mod minimum_norm;
mod real;
mod wolfe;

use lp_core::{Control, Sense, Stopped};

use super::verify::balances;
use super::{Answer, Certificate, Method, Solution};
use crate::Result;
use crate::error::ensure;
use crate::function::verify::{Ball, Link, Plain, Sizes, Values, members};
use crate::function::{Function, Network};
use max_flow::maximum_flow;
pub use minimum_norm::minimum_norm_point;

/// Each list of flows adds about 15 digits, and a [`Ball`] holds 32.
const MAX_CORRECTIONS: usize = 3;

/// A set of least value.
pub fn solve(function: &Function, method: Method, control: &Control) -> Result<Solution> {
    function.check_tables()?;
    let network = if method == Method::MinimumNorm { None } else { function.network()? };
    if let Some((network, plain)) = network.zip(function.plain()) {
        return Ok(by_flow(&network, plain, control)?.map(|set, flows| (set, Certificate::Flows(flows))));
    }
    let cause = "flows apply only to functions that are made of coverage, cuts and modular ones";
    ensure!(method != Method::MaxFlow, Invalid, "{cause}");
    minimum_norm::solve(&mut function.oracle()?, function.plain(), control)
}

impl Network<'_> {
    /// The smallest minimiser, by maximum flow. The certificate is the flow along each edge.
    pub fn minimize(&self, control: &Control) -> Solution<Vec<f64>> {
        let plain = Plain { root: &self.described(), items: self.vertices() };
        let mut solution = by_flow(self, plain, control).expect("the flows are those of this network");
        solution.answer.selected.retain(|&vertex| vertex < self.items());
        solution
    }
}

/// The flow is found in `f64`. If huge weights have swamped small ones, what it leaves of the network is solved again.
fn by_flow(network: &Network<'_>, mut plain: Plain<'_>, control: &Control) -> Result<Solution<Vec<f64>>> {
    let (items, (mut sides, mut flows)) = (plain.items, maximum_flow(network, control));
    let bound_of = |flows: &[f64]| balances(plain, flows, |_| {}).map(|balances| balances.lowest());
    let (bound, (sizes, mut value)) =
        rayon::join(|| bound_of(&flows), || ({ plain }.sizes(), { plain }.value(&sides[..items])));
    let mut bound = bound?;
    for _ in 0..MAX_CORRECTIONS {
        if sizes.is_closed(value, value - bound) || control.should_stop() {
            break;
        }
        // No more than the gap can still flow, so larger weights can be cut down to its size.
        let (limit, mut arcs) = (2.0 * (value - bound).upper(), Vec::new());
        let left = balances(plain, &flows, |Link { tail, head, forward, backward }| {
            let arc =
                |from: usize, to: usize, spare: Ball| (from as u32, to as u32, spare.high.clamp(0.0, limit));
            arcs.extend([arc(tail, head, forward), arc(head, tail, backward)]);
        })?;
        let weights = Vec::from_iter(left.scores.iter().map(|score| score.high.clamp(-limit, limit)));
        let mut residual = Network::cut(weights.len(), arcs, true)?;
        residual.weights = weights;
        let (other_sides, both_ways) = maximum_flow(&residual, control);
        flows.extend(both_ways.chunks(2).map(|pair| pair[0] - pair[1]));
        bound = balances(plain, &flows, |_| {})?.lowest();
        let other_value = plain.value(&other_sides[..items]);
        if other_value.compare_centres(&value).is_le() {
            (value, sides) = (other_value, other_sides);
        }
    }
    Ok(solution(members(&sides[..items]), value, bound, sizes, flows, control))
}

fn solution<C>(
    selected: Vec<usize>,
    value: Ball,
    bound: Ball,
    sizes: Sizes,
    certificate: C,
    control: &Control,
) -> Solution<C> {
    let (answer, value, bound, margin) =
        (Answer { selected }, value.rounded(), bound.lower(), sizes.margin());
    let stopped = Stopped::of(value, if value - bound <= margin { value } else { bound }, control);
    Solution { answer, sense: Sense::Min, value, bound, certified_bound: bound, margin, certificate, stopped }
}
