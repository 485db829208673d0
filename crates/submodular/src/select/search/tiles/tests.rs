//! Every kernel against distances from their definition.

use lp_core::{Dense, Matrix};
use rand::RngExt;

use super::choice::Extent;
use super::*;
use crate::select::tests::{METRICS, distance_table};
use crate::tests::{as_sparse, random_rows, rng};

const ROWS: usize = 2 * SIDE + 17;

/// Every pass gives lower bounds, within `slack` of a typical distance wherever it matters.
fn check_passes(tiles: &Tiles, truth: &Dense<f64>, slack: f64) {
    let (all, control) = ((0..truth.rows()).collect::<Vec<_>>(), Control::new());
    let column = |target: usize| truth.iter_rows().map(move |row| row[target]);
    let mut levels = Vec::new();
    for (target, found) in tiles.nearest::<3>(&all[..40]).into_iter().enumerate() {
        let mut sorted: Vec<f64> = column(target).take(40).collect();
        sorted.sort_by(f64::total_cmp);
        assert!(
            (0..3).all(|rank| (f64::from(found.entries[rank]) * tiles.unit - sorted[rank]).abs()
                <= slack * sorted[30])
        );
        levels.push(sorted[1] * 1.001);
    }
    let radii: Vec<f32> = levels.iter().map(|&level| tiles.limit_for(level)).collect();
    let tolerance = slack * truth.values().iter().sum::<f64>() / truth.values().len() as f64;
    for candidates in [&all[..], &all[5..SIDE + 9]] {
        let lists = tiles.lists(candidates, &radii, usize::MAX, &control).unwrap();
        let savings = tiles.savings(candidates, &radii, &control).unwrap();
        let exact = tiles.exact_savings(candidates, &levels, &control).unwrap();
        for (place, &candidate) in candidates.iter().enumerate() {
            let (list, row) = (lists.get(place), truth.row(candidate));
            assert!(list.numbers.is_sorted_by(|a, b| a < b));
            assert!(
                (0..row.len())
                    .all(|target| row[target] >= levels[target] || list.numbers.contains(&(target as u32)))
            );
            for (target, entry) in list.iter() {
                let short = row[target] - f64::from(entry) * tiles.unit;
                assert!((-1e-15..=tolerance).contains(&short), "{short} at {candidate}, {target}");
            }
            let saving: f64 =
                row.iter().zip(&levels).map(|(distance, level)| (level - distance).max(0.0)).sum();
            let excess = savings[place] * tiles.unit - saving;
            assert!((-1e-13..=tolerance * list.numbers.len() as f64 + 1e-4 * saving).contains(&excess));
            assert!(
                (exact[place] - saving).abs()
                    <= 1e-6 * tolerance
                        + 1e-9 * list.iter().map(|pair| row[pair.0]).sum::<f64>()
                        + 1e-9 * saving
            );
        }
    }
    assert!(tiles.lists(&all, &radii, 10, &control).is_none());
}

#[test]
fn the_chosen_kernel_is_a_tight_lower_bound_on_any_data() {
    let mut rng = rng(0);
    let floats = random_rows(&mut rng, ROWS, 131, 0.0);
    let mut far_apart = floats.clone();
    far_apart.values_mut()[..131 * ROWS / 2].iter_mut().for_each(|entry| *entry += 1e5);
    let mut sparse = random_rows(&mut rng, ROWS, 60, 0.93);
    sparse.row_mut(3).fill(0.0);
    (100..300).for_each(|row| sparse.row_mut(row)[7] = 1.0);
    let sets = [
        random_rows(&mut rng, ROWS, 2, 0.0),
        floats.map(|x| (x * 5.0).round()),
        floats.map(|x| x * 1e-40),
        floats,
        far_apart,
    ];
    for metric in METRICS {
        let slack = if metric == Metric::Euclidean { 2e-2 } else { 2e-4 };
        for rows in sets.iter().take(if metric == Metric::Cosine { 4 } else { 5 }) {
            let distances = Distances::new(Matrix::F64(rows.view()), metric).unwrap();
            check_passes(&Tiles::new(&distances, 20), &distance_table(rows, rows, metric), slack);
        }
        let distances = Distances::new(as_sparse(&sparse), metric).unwrap();
        check_passes(&Tiles::new(&distances, 20), &distance_table(&sparse, &sparse, metric), slack);
    }
    let given = random_rows(&mut rng, ROWS, SIDE + 1, 0.0);
    let distances = Distances::new(Matrix::F64(given.view()), Metric::Precomputed).unwrap();
    check_passes(&Tiles::new(&distances, 20), &given, 1e-6);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn grids_agree_on_every_instruction_set() {
    let mut rng = rng(1);
    let mut pixels = |rows| Dense::from_fn(rows, 71, |_, _| f64::from(rng.random::<u8>()) / 255.0);
    let (on_grid, targets) = (pixels(ROWS), pixels(SIDE + 30));
    let mut one_row_off = on_grid.clone();
    one_row_off.row_mut(1).fill(0.501);
    for (rows, is_on_grid) in
        [(on_grid, true), (one_row_off, false), (random_rows(&mut rng, ROWS, 71, 0.0), false)]
    {
        let distances =
            Distances::between(rows.view().into(), targets.view().into(), Metric::Sqeuclidean).unwrap();
        let (extent, truth) = (Extent::of(&distances), distance_table(&rows, &targets, Metric::Sqeuclidean));
        for arch in lp_core::simd::available().into_iter().skip(1) {
            let spec = grid::Spec {
                arch,
                distances: &distances,
                extent: &extent,
                unit: 4.0,
                typical: truth.row(0)[0] / 4.0,
            };
            let exact = grid::Grid::exact(spec);
            assert_eq!(exact.is_some(), is_on_grid);
            for (kernel, slack) in exact
                .map(|exact| (exact, 1e-5))
                .into_iter()
                .chain([(grid::Grid::fine(spec, 5e-3).unwrap(), 2e-3)])
            {
                check_passes(
                    &Tiles {
                        distances: &distances,
                        unit: 4.0,
                        squared_unit: 1.0,
                        weights: Vec::new(),
                        stored: None,
                        kernel: Box::new(kernel),
                    },
                    &truth,
                    slack,
                );
            }
        }
    }
}

/// Rows that lie near a subspace of `rank` dimensions, as whole numbers if `is_on_grid`. Some are far out, and some
/// are equal.
#[cfg(target_arch = "x86_64")]
fn rows_of_rank(rank: usize, is_on_grid: bool, seed: u64) -> Dense<'static, f64> {
    let (mut rng, columns) = (rng(seed), 203);
    let mut centred = |rows, columns| Dense::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0_f64));
    let (scores, axes, noise) = (centred(ROWS, rank), centred(rank, columns), centred(ROWS, columns));
    let mut rows = Dense::from_fn(ROWS, columns, |row, column| {
        let signal: f64 = (0..rank).map(|axis| scores.row(row % 390)[axis] * axes.row(axis)[column]).sum();
        let size = if row % 390 % 97 == 0 { 120.0 } else { 60.0 };
        let entry = size * signal / (rank as f64).sqrt() + 2.0 * noise.row(row % 390)[column];
        if is_on_grid { entry.round().clamp(-128.0, 127.0) } else { entry }
    });
    rows.row_mut(0)[..2].copy_from_slice(&[-128.0, 127.0]);
    rows.row_mut(5)[..2].copy_from_slice(&[127.0, -128.0]);
    rows
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_screen_is_below_the_grid_and_changes_no_result() {
    let (all, control, mut screened) = ((0..ROWS).collect::<Vec<_>>(), Control::new(), 0);
    for (rank, is_on_grid, has_targets) in
        [(12, true, false), (12, false, true), (300, false, false), (300, false, true)]
    {
        let (rows, targets) =
            (rows_of_rank(rank, is_on_grid, 3), rows_of_rank(rank, is_on_grid, 3).map(|x| x + 0.25));
        let (metric, unit) =
            if has_targets { (Metric::Sqeuclidean, 4096.0) } else { (Metric::Euclidean, 64.0) };
        let distances = match has_targets {
            true => Distances::between(rows.view().into(), targets.view().into(), metric),
            false => Distances::new(rows.view().into(), metric),
        };
        let distances = &distances.unwrap();
        for arch in lp_core::simd::available().into_iter().skip(1) {
            let spec =
                grid::Spec { arch, distances, extent: &Extent::of(distances), unit: 4096.0, typical: 10.0 };
            let grid = if is_on_grid { grid::Grid::exact(spec) } else { grid::Grid::fine(spec, 5e-3) };
            let mut tiles = Tiles {
                distances,
                unit,
                squared_unit: 1.0,
                weights: Vec::new(),
                stored: None,
                kernel: Box::new(grid.unwrap()),
            };
            let radii: Vec<f32> =
                tiles.nearest::<2>(&all).iter().map(|nearest| nearest.entries[1].next_up()).collect();
            let results = |tiles: &Tiles| {
                let lists = tiles.lists(&all, &radii, usize::MAX, &control).unwrap();
                let pairs: Vec<Vec<_>> = all.iter().map(|&row| lists.get(row).iter().collect()).collect();
                (pairs, tiles.savings(&all[7..], &radii, &control))
            };
            let expected = results(&tiles);
            tiles.kernel.add_screen(1e12, usize::MAX, &control);
            let Some(screen) = tiles.kernel.screened(&all[..SIDE]) else { continue };
            for block in 0..tiles.blocks() {
                let [mut bounds, mut entries] = [(); 2].map(|()| Buffer::new(SIDE));
                (screen.bounds)(block, bounds.lines());
                tiles.kernel.strip(&all[..SIDE])(block, entries.lines());
                assert!(
                    bounds
                        .lines()
                        .as_flattened()
                        .iter()
                        .zip(entries.lines().as_flattened())
                        .all(|(a, b)| a <= b)
                );
            }
            assert!(
                tiles.screen_pays(&all, &radii, !has_targets),
                "{rank}, {is_on_grid}, {has_targets}, {arch:?}"
            );
            assert!(!tiles.screen_pays(&all, &[1e9; ROWS], false));
            assert!(results(&tiles) == expected);
            screened += 1;
        }
    }
    assert!(screened >= 2 * (lp_core::simd::available().len() - 1));
}

#[test]
fn stored_tiles_are_tight_lower_bounds() {
    let mut rng = rng(4);
    let (rows, targets) = (random_rows(&mut rng, ROWS, 9, 0.0), random_rows(&mut rng, SIDE + 30, 9, 0.0));
    let within = Distances::new(rows.view().into(), Metric::Sqeuclidean).unwrap();
    let between = Distances::between(rows.view().into(), targets.view().into(), Metric::Euclidean).unwrap();
    for (distances, targets) in [(within, &rows), (between, &targets)] {
        let mut tiles = Tiles::new(&distances, 20);
        for (room, fits) in [(1 << 17, false), (1 << 20, true)] {
            tiles.store(room, &Control::new());
            assert_eq!(tiles.is_stored(), fits);
        }
        check_passes(&tiles, &distance_table(&rows, targets, distances.metric()), 2e-3);
    }
    for entry in [-0.0, 0.0, 1e-30, 2.4e-4, 2.5e-4, 1.0, 0.7, 1e6, 2e6, MAX_ENTRY] {
        let kept = stored::decode(stored::encode(entry));
        assert!(kept <= entry && (kept >= 0.9995 * entry || !(2.5e-4..=1e6).contains(&entry)), "{entry}");
    }
}

#[test]
fn masks_agree_on_every_instruction_set() {
    let mut rng = rng(2);
    let [first, second, limits]: [Line; 3] =
        [(); 3].map(|()| std::array::from_fn(|_| f32::from(rng.random_range(0..4_u8))));
    let (lines, own_limits) = ([first, second], [0.0, 2.0]);
    for arch in lp_core::simd::available() {
        let mut masks = [[0; SIDE / 64]; 2];
        let mark = mask::Mark { lines: &lines, by_column: &limits, by_line: &own_limits, masks: &mut masks };
        lp_core::simd::Kernel::dispatch_on(mark, arch);
        for (line, place) in (0..2 * SIDE).map(|entry| (entry / SIDE, entry % SIDE)) {
            let is_under = lines[line][place] < limits[place] || lines[line][place] < own_limits[line];
            assert_eq!(masks[line][place / 64] >> (place % 64) & 1 == 1, is_under);
        }
    }
}
