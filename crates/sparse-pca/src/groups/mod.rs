//! Groups of records, found from their scores and described by their variables.

mod multivector;

use lp_core::linalg::kmeans;
use lp_core::random::stream;
use lp_core::top_k::ranked;
use lp_core::{Control, Dense, Sparse};
use rand::RngExt;
use rayon::prelude::*;

use multivector::MultiVector;

/// Runs of k-means, of which the best is kept. Single runs differ widely in the small groups that they find.
const RESTARTS: usize = 12;
/// k-means sees about this many records for each group, or [`MIN_SAMPLE`] in all if that is more. More place
/// the centres of small groups better, and take longer.
const RECORDS_PER_GROUP: usize = 500;
const MIN_SAMPLE: f64 = 20_000.0;

/// One group of records.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Its records, most typical first.
    pub members: Vec<usize>,
    /// The variables that set it apart, most telling first, with how far its mean exceeds the other records'.
    pub variables: Vec<(usize, f64)>,
}

/// The options of [`groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grouping {
    /// The most groups.
    pub count: usize,
    /// The most variables that describe one.
    pub nonzeros: usize,
    /// The most passes that then move each record to the group whose mean it points along most, over all its
    /// variables.
    pub refinements: usize,
    /// The seed.
    pub seed: u64,
}

/// Groups, largest first, by k-means on the directions of the records' `scores`.
///
/// A group's variables are the support of a sparse component of its between-group scatter mmᵀ, where m is its mean
/// less that of the other records. That matrix has rank one, so the best component with `nonzeros` positive
/// loadings is exactly m's largest entries. A record is the more typical, the further it lies along m.
pub fn groups(
    records: &Sparse<'_>,
    scores: &Dense<'_, f64>,
    grouping: Grouping,
    control: &Control,
) -> Vec<Group> {
    let Grouping { count, nonzeros, refinements, seed } = grouping;
    let mut assignments = cluster(&directions(scores), count, seed, control);
    for _ in 0..refinements {
        if !refine(records, &mut assignments, count) {
            break;
        }
    }
    let mut members = vec![Vec::new(); count];
    assignments.iter().enumerate().for_each(|(record, &group)| members[group as usize].push(record));
    members.retain(|members| !members.is_empty());
    members.sort_by_key(|members| (std::cmp::Reverse(members.len()), members[0]));
    let totals = column_totals(records, 0..records.rows());
    members.into_par_iter().map(|members| describe(records, &totals, members, nonzeros)).collect()
}

/// How much more alike the records within groups are than chance would have it. Higher is better, whatever the number
/// of groups, and one group has 0.
///
/// It is Newman's modularity of the graph of the records' inner products, with each group's term divided by the cube root
/// of its share of the records. Plain modularity hardly ever finds more than five groups in such a dense graph, and the
/// square root splits a subject into its threads.
pub fn separation(records: &Sparse<'_>, groups: &[Group]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| lp_core::distance::dot(a, b);
    let (totals, own) =
        (column_totals(records, 0..records.rows()), |row| dot(records.row(row).1, records.row(row).1));
    let all = dot(&totals, &totals) - (0..records.rows()).map(own).sum::<f64>();
    let term = |Group { members, .. }: &Group| {
        let (sums, loops) =
            (column_totals(records, members.iter().copied()), members.iter().copied().map(own).sum::<f64>());
        let (within, degree) = ((dot(&sums, &sums) - loops) / all, (dot(&sums, &totals) - loops) / all);
        (within - degree * degree) / (members.len() as f64 / records.rows() as f64).cbrt()
    };
    if all > 1e-9 { groups.iter().map(term).sum() } else { 0.0 }
}

/// k-means on a sample, and then the nearest centre for every point.
fn cluster(points: &Dense<'_, f32>, count: usize, seed: u64, control: &Control) -> Vec<u32> {
    let share = ((RECORDS_PER_GROUP * count) as f64).max(MIN_SAMPLE) / points.rows() as f64;
    let mut random = stream(seed, "group sample", 0);
    let sample = Vec::from_iter((0..points.rows()).filter(|_| random.random::<f64>() < share));
    let options = kmeans::Options { restarts: RESTARTS, seed, ..kmeans::Options::new(count) };
    kmeans::nearest(points, &kmeans::cluster(&points.select_rows(&sample), &options, control).centres)
}

/// One step of spherical k-means (Dhillon and Modha, 2001). Tells whether a record moved.
fn refine(records: &Sparse<'_>, assignments: &mut [u32], count: usize) -> bool {
    let (mut totals, mut products) =
        (MultiVector::zeros(records.columns(), count), MultiVector::zeros(records.rows(), count));
    let (width, sums) = (totals.width(), totals.values_mut());
    for ((indices, values), &group) in records.iter_rows().zip(&*assignments) {
        for (&index, &value) in indices.iter().zip(values) {
            sums[index as usize * width + group as usize] += value as f32;
        }
    }
    let mut squares = vec![f32::MIN_POSITIVE; count];
    for row in totals.rows() {
        squares.iter_mut().zip(row).for_each(|(square, total)| *square += total * total);
    }
    let lengths = Vec::from_iter(squares.iter().map(|square| square.sqrt()));
    products.set_product(records, &totals);
    let mut has_moved = false;
    for (assignment, products) in assignments.iter_mut().zip(products.rows()) {
        let cosine = |group: u32| products[group as usize] / lengths[group as usize];
        let best = (0..count as u32)
            .fold(*assignment, |best, group| if cosine(group) > cosine(best) { group } else { best });
        has_moved |= std::mem::replace(assignment, best) != best;
    }
    has_moved
}

/// The length of a record's scores says how marked its subject is, and only their direction says which.
fn directions(scores: &Dense<'_, f64>) -> Dense<'static, f32> {
    let length =
        |row: &[f64]| row.iter().map(|score| score * score).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
    let lengths: Vec<f64> = scores.iter_rows().map(length).collect();
    Dense::from_fn(scores.rows(), scores.columns(), |record, axis| {
        (scores.row(record)[axis] / lengths[record]) as f32
    })
}

fn column_totals(records: &Sparse<'_>, rows: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut totals = vec![0.0; records.columns()];
    for (indices, values) in rows.map(|row| records.row(row)) {
        indices.iter().zip(values).for_each(|(&index, value)| totals[index as usize] += value);
    }
    totals
}

fn describe(records: &Sparse<'_>, totals: &[f64], members: Vec<usize>, nonzeros: usize) -> Group {
    let (inside, outside) = (members.len() as f64, (records.rows() - members.len()).max(1) as f64);
    let mut contrast = column_totals(records, members.iter().copied());
    contrast.iter_mut().zip(totals).for_each(|(own, all)| *own = *own / inside - (all - *own) / outside);
    let along = |&member: &usize| {
        let (indices, values) = records.row(member);
        indices.iter().zip(values).map(|(&index, value)| value * contrast[index as usize]).sum()
    };
    let order = ranked(&members.iter().map(along).collect::<Vec<f64>>(), members.len());
    let variables = ranked(&contrast, nonzeros).into_iter().map(|index| (index, contrast[index]));
    Group {
        members: order.into_iter().map(|place| members[place]).collect(),
        variables: variables.filter(|&(_, excess)| excess > 0.0).collect(),
    }
}
