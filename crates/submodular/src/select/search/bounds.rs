//! From a certificate to a constant and a score for each item. A cost is negated, so that all are upper bounds. The checker
//! computes them, except where the search prices again and again or cannot afford all pairs.
//!
//! Where exact scores would take all n² distances in `f64`, upper estimates come from `f32` tiles, and only the
//! scores that decide the bound are then made exact.

use lp_core::Control;
use lp_core::rounding::{gamma, sum_down, sum_up};
use rayon::prelude::*;

use crate::entries::sum_row;
use crate::function::bound::{Linear, ORACLE_ERROR};
use crate::function::builtin::{Curve, Features};
use crate::function::{Constraints, Distances, Metric, Similarity};
use crate::numeric::{greater, lesser, upper_exp2};
use crate::select::search::tiles::Tiles;
use crate::select::{Certificate, Objective, verify};
use crate::{Error, Result};

impl Objective<'_> {
    /// The bound that `linear` gives, in the objective's own sense. It is rounded if all values are whole.
    pub(super) fn bound(&self, linear: &Linear, is_whole: bool, constraints: &Constraints) -> f64 {
        let most = linear.bound(constraints).value;
        let most = if is_whole { most.floor() } else { most };
        self.signed(if matches!(self, Self::FacilityLocation(_)) { most.min(0.0) } else { most })
    }
}

/// The scores under a certificate, which may have been made for a stream or on another machine. They are valid for any
/// constraints, and exact for those given.
pub(crate) fn linear(
    objective: &Objective,
    constraints: &Constraints,
    certificate: &Certificate,
) -> Result<Linear> {
    if let (Objective::FacilityLocation(distances), Certificate::Multipliers { multipliers }) =
        (objective, certificate)
    {
        return Ok(of_facilities(&Tiles::new(distances, constraints.most_picks()), multipliers, constraints));
    }
    let scores = verify::scores(objective, certificate, constraints.most_picks(), None);
    let verify::Scores { constant, items } = scores.map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(Linear::of_sums(constant, items, 0))
}

pub(crate) fn of_facilities(tiles: &Tiles, multipliers: &[f64], constraints: &Constraints) -> Linear {
    let control = Control::new();
    let mut linear =
        estimate_for_facilities(tiles, multipliers, &control).expect("nothing stops this control");
    linear.settle(constraints, |items| {
        Some(net(tiles.distances, items, tiles.exact_savings(items, multipliers, &control)?))
    });
    linear
}

/// The same with scores that are upper estimates; `None` if `control` says stop.
pub(crate) fn estimate_for_facilities(
    tiles: &Tiles,
    multipliers: &[f64],
    control: &Control,
) -> Option<Linear> {
    let limits: Vec<f32> = multipliers.iter().map(|&multiplier| tiles.limit_for(multiplier)).collect();
    let all = Vec::from_iter(0..tiles.distances.candidates());
    let savings = tiles.savings(&all, &limits, control)?;
    // No score exceeds Σ λ, which also replaces one that overflowed.
    let most = sum_up(multipliers.iter().copied());
    Some(with_facility_scores(
        multipliers,
        net(
            tiles.distances,
            &all,
            savings.into_iter().map(|saving| (saving * tiles.unit).min(most)).collect(),
        ),
    ))
}

/// The savings of `items` less their penalties. The two can cancel, so the savings' rounding is allowed for here.
pub(crate) fn net(distances: &Distances, items: &[usize], savings: Vec<f64>) -> Vec<f64> {
    let Some(penalties) = &distances.penalties else { return savings };
    let raised = 1.0 + gamma(distances.targets() + 8);
    savings.iter().zip(items).map(|(saving, &item)| saving * raised - penalties[item]).collect()
}

pub(crate) fn with_facility_scores(multipliers: &[f64], scores: Vec<f64>) -> Linear {
    Linear::of_sums(-sum_down(multipliers.iter().copied()), scores, multipliers.len())
}

/// Half the bound on one batch, with each row's distance to its nearest pick as its multiplier.
pub(crate) fn share_of_batch(batch: &Distances, nearest: &[f64], count: usize) -> f64 {
    let Ok(constraints) = Constraints::count(nearest.len(), count) else { return 0.0 };
    let linear = of_facilities(&Tiles::new(batch, count), nearest, &constraints);
    (-0.5 * linear.bound(&constraints).value).max(0.0)
}

pub(crate) fn of_features(features: &Features, multipliers: &[f64]) -> Linear {
    let (matrix, items) = (&*features.matrix, (0..features.items()).into_par_iter());
    let within_caps =
        || multipliers.iter().zip(&*features.caps).map(|(&multiplier, &cap)| (multiplier.min(cap), cap));
    let scores = match features.curve {
        Curve::Root => items
            .map(|item| sum_row(matrix, item, multipliers, |a, entry| root_term(a, entry.sqrt())))
            .collect(),
        Curve::Covered => {
            let prices: Vec<f64> = within_caps().map(|(multiplier, _)| multiplier).collect();
            items.map(|item| features.sum_limited(item, &prices)).collect()
        }
        Curve::Capped => {
            let slopes: Vec<[f64; 2]> =
                within_caps().map(|(multiplier, cap)| [lesser(multiplier / cap, 1.0), cap]).collect();
            items
                .map(|item| sum_row(matrix, item, &slopes, |[slope, cap], entry| slope * lesser(entry, cap)))
                .collect()
        }
    };
    let constant = |(multiplier, cap): (f64, f64)| {
        if features.curve == Curve::Root { multiplier } else { cap - multiplier }
    };
    Linear::of_sums(within_caps().map(constant).sum(), scores, multipliers.len())
}

/// The tangent x/4a up to where it touches √x − a, and that curve from there on. `root` is √x.
#[inline(always)]
pub(crate) fn root_term(multiplier: f64, root: f64) -> f64 {
    let straight = lesser(root, 2.0 * multiplier);
    root - straight + 0.5 * straight * lesser(root / (2.0 * multiplier), 1.0)
}

/// `degree_bounds` are upper estimates of each item's similarity to all, and `degrees` gives it exactly.
pub(crate) fn of_graph_cut(
    similarity: &Similarity,
    redundancy: f64,
    anchor: Option<&[usize]>,
    constraints: &Constraints,
    degree_bounds: Vec<f64>,
    mut degrees: impl FnMut(&[usize]) -> Option<Vec<f64>>,
) -> Linear {
    let all: Vec<usize> = (0..similarity.items()).collect();
    let penalties: Vec<f64> = match anchor {
        Some(anchor) => similarity.sums(&all, anchor).iter().map(|sum| 2.0 * redundancy * sum).collect(),
        None => all.iter().map(|&item| redundancy * similarity.get(item, item)).collect(),
    };
    let constant = anchor.into_iter().flatten().map(|&member| penalties[member] / 2.0).sum();
    let scores = |items: &[usize], degrees: Vec<f64>| {
        items.iter().zip(degrees).map(|(&item, degree)| degree - penalties[item]).collect()
    };
    let mut linear = Linear { constant, scores: scores(&all, degree_bounds), error: ORACLE_ERROR };
    linear.settle(constraints, |items| Some(scores(items, degrees(items)?)));
    linear
}

/// For each item, at least its similarity to all items. If `control` says stop, these are loose.
pub(crate) fn degree_bounds(similarity: &Similarity, control: &Control) -> Vec<f64> {
    let all: Vec<usize> = (0..similarity.items()).collect();
    if !similarity.is_kernel() {
        return similarity.degrees(&all);
    }
    let (tiles, no_limits) = (Tiles::new(&similarity.distances, 1), vec![f32::INFINITY; all.len()]);
    let is_cosine = similarity.distances.metric() == Metric::Cosine;
    let rate = if is_cosine { 0.5 } else { similarity.decay * std::f64::consts::LOG2_E };
    let rate = (rate * tiles.unit * (1.0 - 1e-6)).min(1e30) as f32;
    let sums = match is_cosine {
        true => tiles.sums(
            &all,
            &no_limits,
            control,
            #[inline(always)]
            move |_, entry| greater(1.0 - rate * entry, 0.0),
        ),
        false => tiles.sums(
            &all,
            &no_limits,
            control,
            #[inline(always)]
            move |_, entry| upper_exp2(-rate * entry),
        ),
    };
    sums.unwrap_or_else(|| vec![all.len() as f64; all.len()])
}
