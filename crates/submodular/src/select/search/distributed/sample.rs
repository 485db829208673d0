//! A weighted sample on which any picks cost about what they do on all rows.
//!
//! A row's chance follows its share of the cost and its share of its cluster, as in sensitivity sampling (Feldman
//! and Langberg 2011), so far rows and small clusters are not lost. Rows are drawn at even steps through the
//! clusters, so that each gets its share (systematic sampling).

use lp_core::random::stream;
use rand::RngExt;

use crate::Subset;
use crate::function::Distances;
use crate::select::search::tiles::{Nearest, Tiles};

/// About `size` rows other than the picks, or all of them, each with its new weight.
pub(super) fn draw(
    distances: &Distances,
    weights: &[f64],
    picks: &[usize],
    size: usize,
    seed: u64,
) -> Vec<(usize, f64)> {
    if size == 0 {
        return Vec::new();
    }
    let mut others = Subset::of(weights.len(), picks).expect("picks are distinct rows").others();
    if others.len() <= size {
        return others.into_iter().map(|row| (row, weights[row])).collect();
    }
    let all: Vec<usize> = (0..weights.len()).collect();
    let from_picks = distances.restricted(picks, &all);
    let nearest = Tiles::new(&from_picks, picks.len()).nearest::<1>(&all[..picks.len()]);
    let importance = importances(&nearest, weights, picks.len());
    let scale = scale_for(others.iter().map(|&row| importance[row]).collect(), size);
    others.sort_by_key(|&row| nearest[row].owner);
    let mut total: f64 = stream(seed, "sample", weights.len() as u64).random();
    let mut sample = Vec::new();
    for row in others {
        let chance = (scale * importance[row]).min(1.0);
        total += chance;
        if total >= 1.0 {
            total -= 1.0;
            sample.push((row, weights[row] / chance));
        }
    }
    sample
}

/// The sum of each row's shares of the cost, of the rows, and of a cluster when all clusters count alike.
fn importances(nearest: &[Nearest<1>], weights: &[f64], picks: usize) -> Vec<f64> {
    let (mut sizes, mut cost) = (vec![0.0; picks], f64::MIN_POSITIVE);
    for (nearest, weight) in nearest.iter().zip(weights) {
        sizes[nearest.owner] += weight;
        cost += weight * f64::from(nearest.entries[0]);
    }
    let rows: f64 = sizes.iter().sum();
    let importance = |(nearest, weight): (&Nearest<1>, &f64)| {
        weight
            * (f64::from(nearest.entries[0]) / cost
                + 1.0 / rows
                + 1.0 / (picks as f64 * sizes[nearest.owner]))
    };
    nearest.iter().zip(weights).map(importance).collect()
}

/// The factor at which chances that are cut off at 1 sum to `size`, which is less than their number.
fn scale_for(mut importances: Vec<f64>, size: usize) -> f64 {
    importances.sort_unstable_by(|a, b| b.total_cmp(a));
    let (mut rest, mut open): (f64, f64) = (importances.iter().sum(), size as f64);
    for importance in importances {
        if importance * open <= rest {
            break;
        }
        (rest, open) = (rest - importance, open - 1.0);
    }
    open / rest
}
