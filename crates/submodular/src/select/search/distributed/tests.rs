use approx::assert_relative_eq;
use lp_core::random::stream;
use lp_core::{Dense, Sense};
use rand::RngExt;

use super::*;
use crate::function::Metric;
use crate::function::builtin::Features;
use crate::select::Evaluator;

/// Does on one machine what a cluster does, with the rows dealt in turn. Returns the picked rows.
fn run(tree: &Tree, make: MakeObjective, matrix: &Matrix, seed: u64) -> (Vec<usize>, Solution) {
    let task =
        Task { tree, make, options: &Options { seed, ..Options::default() }, control: &Control::new() };
    let named = |rows: &[usize], digest: Digest| Digest {
        rows: digest.rows.iter().map(|&place| rows[place]).collect(),
        ..digest
    };
    let leaf = |part| {
        let rows: Vec<usize> = (part..matrix.rows()).step_by(tree.nodes[0]).collect();
        named(&rows, task.leaf(part, &matrix.select_rows(&rows)).unwrap())
    };
    let mut digests: Vec<Digest> = (0..tree.nodes[0]).map(leaf).collect();
    for (level, &nodes) in tree.nodes.iter().enumerate().skip(1) {
        let merge = |node| {
            let own = || digests.iter().skip(node).step_by(nodes);
            let rows: Vec<usize> = own().flat_map(|child| child.rows.clone()).collect();
            let is_pick = own().flat_map(|child| (0..child.rows.len()).map(|place| place < child.picks));
            let children = Children {
                rows: &matrix.select_rows(&rows),
                is_pick: &is_pick.collect::<Vec<_>>(),
                weights: &own().flat_map(|child| child.weights.clone()).collect::<Vec<_>>(),
                proofs: &own().map(|child| child.proof.clone()).collect::<Vec<_>>(),
            };
            named(&rows, task.merge(level, children).unwrap())
        };
        digests = (0..nodes).map(merge).collect();
    }
    let Digest { rows, picks, proof, .. } = digests.remove(0);
    let evaluator =
        || Evaluator::of_root(make, matrix.select_rows(&rows), proof.clone(), matrix.rows()).unwrap();
    let mut all = evaluator();
    for rows in (0..matrix.rows()).collect::<Vec<_>>().chunks(matrix.rows() / 3) {
        let mut some = evaluator();
        some.offer(&matrix.select_rows(rows)).unwrap();
        all.join(some.tally().clone());
        assert!(some.finish().is_err());
    }
    (rows[..picks].to_vec(), all.finish().unwrap())
}

fn objective(kind: usize, rows: Matrix<'static>) -> Result<Objective<'static>> {
    Ok(match kind {
        0 => Objective::Features(Features::coverage(rows)?),
        1 => Objective::Features(Features::square_root(rows)?),
        2 => Objective::Features(Features::budget_additive(rows, 1.5)?),
        _ => {
            let metric = [Metric::Sqeuclidean, Metric::Euclidean, Metric::Cosine][kind - 3];
            Objective::FacilityLocation(Distances::new(rows, metric)?)
        }
    })
}

#[test]
fn the_value_is_true_and_the_bound_holds_against_brute_force() {
    const ROWS: usize = 14;
    for (seed, kind) in (0..120).zip((0..6).cycle()) {
        let mut random = stream(seed, "tiny", 0);
        let (count, columns) = (random.random_range(1..5), random.random_range(1..12));
        let entry = |_, _| if random.random_bool(0.6) { 0.0 } else { random.random_range(0.0..2.0) };
        let matrix = Matrix::F64(Dense::from_fn(ROWS, columns, entry));
        let tree = Tree::of(count, random.random_range(1..5), 2, random.random_range(2..20), 0.3);
        let (picks, outcome) = run(&tree, &|rows| objective(kind, rows), &matrix, 0);
        let whole = objective(kind, matrix).unwrap();
        let value = |picks: &[usize]| crate::select::verify::trace(&whole, picks).unwrap().value();
        assert_eq!(crate::numeric::union(&[&picks]).len(), count);
        assert_relative_eq!(outcome.value, value(&picks), epsilon = 1e-12);
        for set in (0..1_u32 << ROWS).filter(|set| set.count_ones() as usize == count) {
            let other = value(&(0..ROWS).filter(|row| set >> row & 1 == 1).collect::<Vec<_>>());
            let is_within =
                if outcome.sense == Sense::Min { other >= outcome.bound } else { other <= outcome.bound };
            assert!(is_within, "seed {seed}: {other} beats {}", outcome.bound);
        }
    }
}

/// A uniform sample would miss most of the far rows, which decide the cost, and an unweighted one would favour them.
#[test]
fn a_small_sample_keeps_both_the_far_rows_and_the_bulk() {
    let mut random = stream(0, "far", 0);
    let entry = |row: usize, column| match row % 1999 {
        0 if column == 0 => 100.0 * (1 + row / 1999) as f64,
        _ => random.random::<f64>().powi(3),
    };
    let matrix = Matrix::F64(Dense::from_fn(8000, 3, entry));
    let (picks, outcome) = run(&Tree::of(12, 8, 3, 2000, 0.5), &|rows| objective(3, rows), &matrix, 0);
    let (_, alone) = run(&Tree::of(12, 1, 3, 2000, 0.5), &|rows| objective(3, rows), &matrix, 0);
    assert!((0..5).all(|far| picks.contains(&(1999 * far))));
    // The sample is a thirtieth of the usual one, and so noisier. One far row less would cost twenty times as much.
    assert!(outcome.value <= 1.05 * alone.value, "{} against {}", outcome.value, alone.value);
    assert!((0.25 * alone.value..=0.5 * alone.value).contains(&outcome.bound), "{}", outcome.bound);
    let likely = outcome.likely_bound.unwrap();
    // The cap hides the far rows, so the bound spends their five picks on the bulk.
    assert!((0.5 * alone.value..alone.value).contains(&likely), "{likely} against {}", alone.value);
}

/// At the stated confidence, more than 3 failures in 200 trials have a chance under 0.0001.
#[test]
fn the_likely_bound_holds_against_brute_force_as_often_as_is_stated() {
    const ROWS: usize = 240;
    let (mut failures, mut shares) = (0, 0.0);
    for instance in 0..4 {
        let mut random = stream(instance, "rows", 0);
        let matrix = Matrix::F64(Dense::from_fn(ROWS, 2 << instance, |_, _| random.random()));
        let distances = Distances::new(matrix.view(), Metric::Euclidean).unwrap();
        let table = Dense::from_fn(ROWS, ROWS, |a, b| distances.get(a, b));
        let cost = |a, b| table.row(a).iter().zip(table.row(b)).map(|(a, &b)| a.min(b)).sum::<f64>();
        let optimum = (0..ROWS).flat_map(|a| (0..a).map(move |b| cost(a, b))).fold(f64::MAX, f64::min);
        for seed in 0..50 {
            let (_, outcome) = run(&Tree::of(2, 4, 2, 40, 0.5), &|rows| objective(4, rows), &matrix, seed);
            let likely = outcome.likely_bound.unwrap();
            (failures, shares) =
                (failures + usize::from(likely > optimum), shares + likely / optimum / 200.0);
        }
    }
    assert!(failures <= 3 && shares > 0.65, "{failures} failures, and {shares} of the optimum on average");
}
