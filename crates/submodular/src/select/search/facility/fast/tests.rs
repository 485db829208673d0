//! The likely bound against brute force, whole and step by step.

use lp_core::random::stream;
use lp_core::{Control, Dense};
use rand::RngExt;

use super::audit::{RISK, least_mean, likely_bound, shortfall};
use super::cells::{Cells, Targets};
use super::picks::Picked;
use super::space::Space;
use crate::function::{Distances, Metric};
use crate::select::tests::{METRICS, distance_table};

/// Rows in bytes and in floats under each metric, with all their distances.
fn instances(rows: usize) -> impl Iterator<Item = (Distances<'static>, Dense<'static, f64>)> {
    (0..6).map(move |number| {
        let (mut rng, metric) = (stream(number as u64, "rows", 0), METRICS[number % 3]);
        let points =
            Dense::from_fn(rows, [3, 40][number / 3], |row, _| (row % 2) as f64 + rng.random::<f64>());
        (Distances::new(points.clone().into(), metric).unwrap(), distance_table(&points, &points, metric))
    })
}

/// So many cells around the first rows.
fn cells(space: &Space, count: u32) -> Cells {
    let (seeds, order) = (Vec::from_iter(0..count), Vec::from_iter(0..space.cloud.len()));
    Cells::new(
        &space.cloud,
        &space.cloud.means(&Vec::from_iter(seeds.chunks(1)), None),
        &order,
        &Control::new(),
    )
    .unwrap()
}

fn rounded(space: &Space, all: &[u32]) -> Vec<Vec<f32>> {
    let mut table = Vec::new();
    space.cloud.scan(all, &space.cloud.columns(all), |_, line| table.push(line.concat()));
    table
}

/// The audit takes this for granted.
#[test]
fn the_pairs_are_those_that_meet_within_their_limits() {
    let all = Vec::from_iter(0..200);
    for (distances, _) in instances(200) {
        let space = Space::new(&distances, 2);
        assert_eq!(space.cloud.has_bytes(), distances.from.dimensions() > 16);
        let (cells, table) = (cells(&space, 20), rounded(&space, &all));
        for (candidates, rows) in [(&all[..], &all[..]), (&all[..150], &all[120..])] {
            let limits = Vec::from_iter(rows.iter().map(|&row| table[row as usize][7] * 1.0001 + 1e-3));
            let targets = Targets { rows, limits: &limits, probes: 2 };
            let lists = cells.pairs(&space, candidates, targets, true, &Control::new()).unwrap();
            assert!(lists.entries() > rows.len());
            for (place, &candidate) in candidates.iter().enumerate() {
                let squared = |target: usize| table[candidate as usize][rows[target] as usize];
                let near = (0..rows.len()).filter(|&target| {
                    cells.meet(candidate, rows[target], 2) && squared(target) <= limits[target]
                });
                let mut found = Vec::from_iter(lists.get(place).iter());
                found.sort_by_key(|pair| pair.0);
                assert_eq!(found, Vec::from_iter(near.map(|target| (target, space.entry(squared(target))))));
            }
        }
    }
}

#[test]
fn the_value_is_exact() {
    for (distances, table) in instances(700) {
        let picks = Vec::from_iter((0..600).rev());
        let trace =
            Picked::new(&Space::new(&distances, 2), picks.clone(), &Control::new()).assignment.trace();
        for count in [1, 17, 600] {
            let nearest =
                |row: usize| picks[..count].iter().map(|&pick| table.row(pick)[row]).fold(f64::MAX, f64::min);
            assert!(lp_core::gap(trace.values[count - 1], (0..700).map(nearest).sum()) < 1e-10);
        }
    }
}

/// For draws of 0 or 1 the chance of a wrong answer is a binomial sum.
#[test]
fn the_bet_is_wrong_no_more_often_than_its_risk() {
    const DRAWS: usize = 100;
    let least = Vec::from_iter(
        (0..=DRAWS).map(|ones| least_mean(&Vec::from_iter((0..DRAWS).map(|draw| f64::from(draw < ones))))),
    );
    let mut worst = 0.0_f64;
    for mean in (1..1000).map(|step| f64::from(step) / 1000.0) {
        let (mut chance, mut wrong) = ((1.0 - mean).powi(DRAWS as i32), 0.0);
        for (ones, &least) in least.iter().enumerate() {
            wrong += if least > mean { chance } else { 0.0 };
            chance *= (DRAWS - ones) as f64 / (ones + 1) as f64 * mean / (1.0 - mean);
        }
        worst = worst.max(wrong);
    }
    assert!((RISK / 10.0..=RISK).contains(&worst), "{worst}");
}

/// At the stated risk, more than 2 failures in 120 trials have a chance under 0.0001.
#[test]
fn the_audit_is_just_above_the_true_shortfall() {
    let (all, mut failures) = (Vec::from_iter(0..200), 0);
    for (distances, table) in instances(200) {
        let space = Space::new(&distances, 2);
        let (entries, unit) = (rounded(&space, &all), space.unit());
        let multipliers = Vec::from_iter((0..200).map(|target| table.row(target)[(target + 2) % 200] / unit));
        let is_listed =
            |candidate: u32, target: usize| !target.is_multiple_of(7) || candidate.is_multiple_of(2);
        let of_pair = |candidate: usize, target: usize| {
            let listed = if is_listed(candidate as u32, target) {
                space.entry(entries[candidate][target])
            } else {
                f32::MAX
            };
            multipliers[target].min(listed.into()) - table.row(candidate)[target] / unit
        };
        let truth: f64 = (0..200)
            .map(|target| (0..200).map(|candidate| of_pair(candidate, target)).fold(0.0, f64::max))
            .sum();
        for seed in 0..20 {
            let rng = &mut stream(seed, "audit", 0);
            let found =
                shortfall(&space, (&all, &multipliers), is_listed, |_, _| false, rng, &Control::new())
                    .unwrap();
            assert!(found < truth + 0.2 * multipliers.iter().sum::<f64>(), "{found} {truth}");
            failures += usize::from(found < truth);
        }
    }
    assert!(failures <= 2, "{failures}");
}

/// At the stated confidence, more than 3 failures in 240 trials have a chance under 0.0002.
#[test]
fn the_bound_holds_against_brute_force_as_often_as_is_stated() {
    let (mut failures, mut shares, control) = (0, 0.0, Control::new());
    // With the second size, the targets are a sample.
    for (distances, table) in [90, 330].into_iter().flat_map(instances) {
        let cost = |a, b| table.row(a).iter().zip(table.row(b)).map(|(a, &b)| a.min(b)).sum::<f64>();
        let optimum =
            (0..table.rows()).flat_map(|a| (0..a).map(move |b| cost(a, b))).fold(f64::MAX, f64::min);
        let space = Space::new(&distances, 2);
        for seed in 0..20 {
            // Poor picks, and so many cells that most pairs never meet.
            let (picked, cells) =
                (Picked::new(&space, vec![0, 1 + seed], &control), cells(&space, 10 + 3 * seed as u32));
            let bound = likely_bound((&space, &cells), &picked, None, (seed as u64, &control)).unwrap();
            (failures, shares) = (failures + usize::from(bound > optimum), shares + bound / optimum / 240.0);
        }
    }
    assert!(failures <= 3 && shares > 0.4, "{failures} failures, and {shares} of the optimum on average");
}

#[test]
fn places_on_the_globe_and_a_far_row_keep_the_value_exact() {
    let mut rng = stream(0, "places", 0);
    let mut points = Dense::from_fn(300, 2, |_, _| rng.random_range(-80.0..80.0));
    for metric in [Metric::Haversine, Metric::Sqeuclidean] {
        let distances = Distances::new(points.clone().into(), metric).unwrap();
        let picked = Picked::new(&Space::new(&distances, 40), Vec::from_iter(0..40), &Control::new());
        for (row, nearest) in picked.assignment.nearest.iter().enumerate() {
            assert_eq!(nearest.0, (0..40).map(|pick| distances.get(pick, row)).fold(f64::MAX, f64::min));
        }
        points.row_mut(299).fill(1e90);
    }
}
