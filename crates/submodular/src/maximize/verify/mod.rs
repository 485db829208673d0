//! The check of a set and its certificate.

pub(super) mod graph;
pub(super) mod planes;
pub(super) mod tree;

use super::Certificate;
use crate::error::ensure;
use crate::function::verify::{Asked, Plain, Values};
use crate::function::{Bound, Function, Oracle};
use crate::{Error, Result};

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
    let values = &mut *function.values()?;
    Ok((values.claimed_value(selected)?, bound(values, function.plain(), most, certificate)?))
}

/// The bound that `certificate` gives on a submodular function, for sets of at most `most` items.
pub fn certified_bound(
    [oracle, _]: &mut [impl Oracle; 2],
    most: Option<usize>,
    certificate: &Certificate,
) -> Result<Bound> {
    bound(&mut Asked(oracle), None, most, certificate)
}

fn bound(
    values: &mut dyn Values,
    plain: Option<Plain>,
    most: Option<usize>,
    proof: &Certificate,
) -> Result<Bound> {
    let room = most.unwrap_or(usize::MAX);
    let bound = match proof {
        Certificate::Planes(planes) => planes::bound(values, room, planes)?,
        Certificate::Tree(steps) => tree::bound(values, room, steps)?,
        Certificate::Cut(proof) => {
            let plain = plain.ok_or_else(|| Error::Refuted("an oracle is no network".into()))?;
            let (constant, graph) = graph::as_graph(plain)?;
            constant + crate::cut::verify::certified_bound(&graph, proof)?.into()
        }
    };
    ensure!(bound.upper().is_finite(), Refuted, "the certificate gives no bound");
    Ok(values.sizes().bound(bound.upper()))
}
