//! The last step of an exact solve: HiGHS's MIP on the columns that reduced costs cannot decide.

use lp_core::Control;

use super::indices::indices_where;
use super::instance::{Cover, Grain, Instance};
use super::node::Node;
use super::relaxation::Relaxation;
use super::{fractional, greedy};
use crate::Result;

/// Costs with no common step are scaled so that the best cover costs this, far above HiGHS's tolerances.
const SCALED_VALUE: f64 = 1e7;

/// Replaces `best` with the cheapest cover that HiGHS finds, and returns a lower bound on all covers.
pub(crate) fn prove(
    instance: &Instance,
    relaxation: &Relaxation,
    grain: Grain,
    best: &mut Cover,
    control: &Control,
) -> Result<f64> {
    let limit = grain.limit(best.cost);
    let (free, taken) = relaxation.fix(instance, limit);
    let Some(node) = Node::new(instance, relaxation, &free, taken) else { return Ok(best.cost) };
    let offset = instance.cost_of(&node.part.taken);
    if node.is_covered() {
        best.keep_cheaper(instance.cover(node.part.taken));
        return Ok(best.cost);
    }
    let unit = grain.step().unwrap_or(0.0).max(best.cost / SCALED_VALUE);
    // Half a step of slack keeps HiGHS's tolerances from cutting off a cover at the limit.
    let cutoff = (limit.midpoint(best.cost) - offset) / unit;
    let mip = fractional::program(node.instance(), unit).solve_mip(cutoff, control)?;
    if let Some(x) = mip.primal {
        let chosen = indices_where(node.part.columns.len(), |column| x[column] > 0.5);
        best.keep_cheaper(greedy::complete(instance, node.part.lift(&chosen)));
    }
    let bound = grain.round_up((offset + mip.bound * unit) * (1.0 - 1e-7));
    Ok(if mip.is_complete { best.cost } else { bound.min(best.cost) })
}
