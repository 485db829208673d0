//! The check of a set and its certificate.

pub(super) mod planes;

use super::Certificate;
use super::problem::{as_graph, network_bound};
use crate::error::ensure;
use crate::function::bound::Bound;
use crate::function::{Function, Subset};
use crate::{Error, Result, cut};
pub use planes::certified_bound;

/// The value of `selected`, and the bound that `certificate` gives on sets of at most `most` items.
pub fn recompute(
    function: &Function,
    most: Option<usize>,
    selected: &[usize],
    certificate: &Certificate,
) -> Result<(f64, Bound)> {
    function.check_tables()?;
    let size = selected.len();
    ensure!(most.is_none_or(|most| size <= most), Refuted, "the set has {size} items, which is more than k");
    match certificate {
        Certificate::Planes(planes) => {
            Subset::claimed(function.items().count(), selected)?;
            let bound = certified_bound(&mut function.oracles()?, most, planes)?;
            Ok((function.oracle()?.evaluate(selected), bound))
        }
        Certificate::Cut(certificate) => {
            let network = function.network_or(Error::Refuted)?;
            let graph = as_graph(&network)?;
            let bound = network_bound(&network, &graph, cut::certified_bound(&graph, certificate)?);
            Ok((network.claimed_value(selected)?, bound))
        }
    }
}
