//! The certificate for any oracle: a convex combination of greedy orders.
//!
//! The gains of the items along an order are a vector x with f(S) ≥ f(∅) + x(S) for every S (Edmonds, 1970), and so
//! is any convex combination of such vectors. No set is then below f(∅) plus the negative entries of x.

use std::slice::Iter;

use crate::error::ensure;
use crate::function::verify::{Ball, Linear, Turn, Values, members};
use crate::minimize::{Orders, Stage};
use crate::{Error, Result};

/// Branches within branches. The check recurses once for each.
pub const MAX_DEPTH: usize = 100;

/// The sets that add some of the free items to a lower set.
#[derive(Clone)]
pub struct Region {
    pub lower: Vec<bool>,
    pub is_free: Vec<bool>,
}

impl Region {
    pub fn whole(items: usize) -> Self {
        Self { lower: vec![false; items], is_free: vec![true; items] }
    }

    pub fn fix(&mut self, item: usize, is_inside: bool) -> Result<()> {
        ensure!(
            self.is_free.get(item) == Some(&true),
            Refuted,
            "a stage names item {item}, which is not free"
        );
        (self.is_free[item], self.lower[item]) = (false, is_inside);
        Ok(())
    }

    /// The value of the lower set, and the weighted mean of the gains along orders of the free items.
    pub fn base(&self, values: &mut dyn Values, Orders { orders, weights }: &Orders) -> Result<Linear> {
        let total: Ball = weights.iter().copied().map(Ball::from).sum();
        let is_convex = (1e-100..=1e100).contains(&total.high) && weights.iter().all(|&weight| weight >= 0.0);
        ensure!(is_convex, Refuted, "the weights of the orders make no convex combination");
        ensure!(weights.len() == orders.len(), Refuted, "each order needs one weight");
        let mut scores = vec![Ball::ZERO; values.items()];
        for (order, &weight) in orders.iter().zip(weights) {
            ensure!(
                values.claimed(order)? == self.is_free,
                Refuted,
                "an order must list just the free items"
            );
            let gains = values.gains(&self.lower, &Turn::all(order, true));
            order.iter().zip(gains).for_each(|(&item, gain)| scores[item] += gain * weight.into());
        }
        members(&self.is_free).into_iter().for_each(|item| scores[item] = scores[item] / total);
        Ok(Linear { constant: values.value(&self.lower), scores })
    }
}

pub fn staged_bound(values: &mut dyn Values, stages: &[Stage]) -> Result<Ball> {
    let (mut stages, whole) = (stages.iter(), Region::whole(values.items()));
    let bound = region_bound(values, &mut stages, whole, 0)?;
    ensure!(stages.next().is_none(), Refuted, "there are stages after the last one");
    Ok(bound.into())
}

fn region_bound(
    values: &mut dyn Values,
    stages: &mut Iter<Stage>,
    mut region: Region,
    depth: usize,
) -> Result<f64> {
    ensure!(depth <= MAX_DEPTH, Refuted, "branches may be nested {MAX_DEPTH} deep at most");
    // Bounds on all the sets that the region had at first, and on those that have been put aside since.
    let (mut on_all, mut on_aside) = (f64::MIN, f64::MAX);
    loop {
        let stage = stages.next().ok_or_else(|| Error::Refuted("the stages end early".into()))?;
        let base = region.base(values, &stage.orders)?;
        let lowest = base.lowest();
        ensure!(lowest.lower().is_finite(), Refuted, "a stage gives no bound");
        on_all = on_all.max(lowest.lower().min(on_aside));
        // A set that has the item on the other side than its score prefers is higher by that score.
        for (items, is_inside) in [(&stage.inside, true), (&stage.outside, false)] {
            for &item in items {
                region.fix(item, is_inside)?;
                let score = if is_inside { -base.scores[item] } else { base.scores[item] };
                on_aside = on_aside.min((lowest + score.max(Ball::ZERO)).lower());
            }
        }
        if let Some(item) = stage.branch {
            for is_inside in [true, false] {
                let mut half = region.clone();
                half.fix(item, is_inside)?;
                on_aside = on_aside.min(region_bound(values, stages, half, depth + 1)?);
            }
            return Ok(on_all.max(on_aside));
        }
        if stage.inside.is_empty() && stage.outside.is_empty() {
            return Ok(on_all);
        }
    }
}
