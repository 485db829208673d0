//! Near-duplicate vectors: each is removed for an earlier kept one whose cosine with it reaches a threshold.
//!
//! A vector that is already removed is not looked up, so a great many copies cost no more than as many others.

use lp_core::{Control, Matrix, Progress};

use super::{Index, Metric, Options, Result, Structure};
use crate::Wanted;
use crate::dedup::{self, Match};

/// The rows that are looked up at first, and at most. Longer rounds suit the index, but repeat the work for copies.
const ROUND: (usize, usize) = (256, 1 << 15);
/// A round that finds more neighbours than this is followed by a shorter one.
const MAX_FOUND: usize = 1 << 20;
/// The rows on which the recall is measured, and the most neighbours that count for each.
const SAMPLE: (usize, usize) = (1000, 20);
/// From this cosine on, a duplicate is much nearer than a vector's ten nearest, on which the index is calibrated.
const CLOSE: f64 = 0.93;
/// The share of those ten that the index is to find, for such duplicates and for others. For 118,000 sentence
/// embeddings at 0.95, the first finds 2,317 of the second's 2,318 removals in 70% of the time.
const RECALL: (f64, f64) = (0.5, 0.9);
/// Leaves room for the rounding of a cosine, so that a threshold of 1 finds copies.
const ROUNDING: f64 = 1e-9;

/// What [`find`] found.
pub struct Duplicates {
    /// In the order of `second`, and then of `first`.
    pub matches: Vec<Match>,
    /// Of the true neighbours of a sample of rows, how many the index finds, and how many there are. `None` if all rows
    /// were compared.
    pub recall: Option<(usize, usize)>,
}

/// Decides on the rows in this `order`. The similarities of the matches are exact cosines.
pub fn find(
    vectors: &Matrix<'_>,
    order: &[u32],
    options: &dedup::Options,
    control: &Control,
) -> Result<Duplicates> {
    let wanted = Wanted::within(1.0 - options.threshold + ROUNDING);
    let recall = if options.threshold >= CLOSE { RECALL.0 } else { RECALL.1 };
    let settings = Options { seed: options.seed, recall, ..Options::new(Metric::Cosine) };
    let index = Index::build(vectors.view(), &settings, control)?;
    let mut places = vec![0; order.len()];
    (0..).zip(order).for_each(|(place, &row)| places[row as usize] = place);
    // Here rows go by their places in the order.
    let (mut is_removed, mut matches) = (vec![false; order.len()], Vec::new());
    let (mut next, mut length) = (0..order.len(), ROUND.0);
    while !next.is_empty() {
        control.report(Progress::stage("comparing").steps(next.start, order.len()));
        let round: Vec<usize> =
            next.by_ref().filter(|&place| options.all_pairs || !is_removed[place]).take(length).collect();
        let rows: Vec<usize> = round.iter().map(|&place| order[place] as usize).collect();
        let found = index.search(&vectors.select_rows(&rows), &wanted, control)?.neighbours;
        let total: usize = found.iter().map(Vec::len).sum();
        length = (2 * length).min(length * MAX_FOUND / total.max(1)).clamp(1, ROUND.1);
        for (own, neighbours) in round.into_iter().zip(found) {
            let mut others: Vec<_> =
                neighbours.iter().map(|near| (places[near.item as usize], near.distance)).collect();
            others.sort_unstable_by_key(|other| other.0);
            // An earlier one comes first, in case its own search overlooked this one.
            for (other, distance) in others.into_iter().filter(|other| other.0 != own as u32) {
                let (first, second) = (other.min(own as u32), other.max(own as u32));
                let removes = !is_removed[first as usize] && !is_removed[second as usize];
                is_removed[second as usize] |= removes;
                if removes || options.all_pairs {
                    matches.push(Match { first, second, similarity: 1.0 - distance, removes });
                }
            }
        }
    }
    matches.sort_unstable_by_key(|found| (found.second, found.first, !found.removes));
    matches.dedup_by_key(|found| (found.second, found.first));
    for found in &mut matches {
        (found.first, found.second) = (order[found.first as usize], order[found.second as usize]);
    }
    let is_exact = index.structure() == Structure::Exact;
    let recall = (!is_exact).then(|| measure_recall(&index, vectors, wanted, control)).transpose()?;
    Ok(Duplicates { matches, recall })
}

fn measure_recall(
    index: &Index<'_>,
    vectors: &Matrix<'_>,
    wanted: Wanted,
    control: &Control,
) -> Result<(usize, usize)> {
    let rows: Vec<usize> = (0..vectors.rows()).step_by(vectors.rows().div_ceil(SAMPLE.0)).collect();
    let sample = vectors.select_rows(&rows);
    let wanted = Wanted { count: SAMPLE.1 + 1, ..wanted };
    // Each finds itself too.
    let count = |lists: Vec<Vec<_>>| lists.iter().map(|list| list.len().saturating_sub(1)).sum();
    let all = index.items.search(&index.items.points.like(&sample)?, &wanted, control)?;
    Ok((count(index.search(&sample, &wanted, control)?.neighbours), count(all)))
}

#[test]
fn the_matches_are_those_of_a_pass_over_all_pairs() {
    let angles: Vec<f64> = (0..600).map(|row| f64::from(row * row % 311) / 50.0).collect();
    let vectors = lp_core::Dense::from_fn(600, 2, |row, column| {
        (1 + row) as f64 * [angles[row].cos(), angles[row].sin()][column]
    });
    let (order, mut kept, mut expected) = ((0..600).rev().collect::<Vec<u32>>(), Vec::new(), Vec::new());
    for &row in &order {
        match kept.iter().find(|&&other| (angles[row as usize] - angles[other as usize]).cos() >= 0.999) {
            Some(&other) => expected.push((other, row)),
            None => kept.push(row),
        }
    }
    for all_pairs in [false, true] {
        let options = dedup::Options { threshold: 0.999, all_pairs, ..Default::default() };
        let found = find(&vectors.clone().into(), &order, &options, &Control::new()).unwrap().matches;
        assert!(
            found
                .iter()
                .filter(|found| found.removes)
                .map(|found| (found.first, found.second))
                .eq(expected.clone())
        );
        assert_eq!(found.len() > expected.len(), all_pairs);
    }
}
