//! k-means by Lloyd's iteration (Lloyd 1982), started by greedy k-means++ (Arthur and Vassilvitskii 2007) or at
//! random. The answer depends on the seed, and not on the number of threads.

use pulp::{Simd, WithSimd};
use rand::RngExt;
use rayon::prelude::*;

use super::subspace::standardised;
use super::{product, set_product};
use crate::distance::{dot, squared_euclidean};
use crate::random::{Stream, stream};
use crate::{Control, Dense, simd};

/// Points whose scores are held at a time. More reuse the centres better; fewer keep the scores in cache.
const POINTS_PER_TASK: usize = 192;
/// The iteration ends when fewer than one point in this many changes its cluster.
const SETTLED: usize = 2000;

/// How the first centres are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Far apart, which finds small clusters. Costs a pass over the points for each centre.
    PlusPlus,
    /// Distinct rows at random, which is quick and gives cells of more even size.
    Random,
}

/// What to look for, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The number of clusters. There are never more than points.
    pub clusters: usize,
    /// The most times that the centres move in one run.
    pub iterations: usize,
    /// Independent runs, of which the best is kept.
    pub restarts: usize,
    /// How each run begins.
    pub start: Start,
    /// The seed of all runs.
    pub seed: u64,
}

impl Options {
    /// One run from k-means++, until it settles.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, iterations: 100, restarts: 1, start: Start::PlusPlus, seed: 0 }
    }
}

/// Centres, and the nearest one to each point.
#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    /// One centre in each row.
    pub centres: Dense<'static, f32>,
    /// The nearest centre to each point. A cluster can be empty, as when few points are distinct.
    pub assignments: Vec<u32>,
    /// The sum of squared distances from the points to their centres.
    pub inertia: f64,
}

/// Clusters the rows of `points`, which must be finite. An iteration takes O(rows · columns · clusters).
///
/// ```
/// use lp_core::linalg::kmeans::{Options, cluster};
/// use lp_core::{Control, Dense};
///
/// let points = Dense::new(4, 1, vec![0.0_f32, 1.0, 10.0, 11.0])?;
/// let found = cluster(&points, &Options::new(2), &Control::new());
/// assert!((found.inertia - 1.0).abs() < 1e-5);
/// # Ok::<(), lp_core::ShapeError>(())
/// ```
pub fn cluster(points: &Dense<'_, f32>, options: &Options, control: &Control) -> Clustering {
    // Far from the origin, the scores of `nearest` would lose the differences between centres.
    let (deviations, mean, scale) = standardised(points);
    let runs = (0..options.restarts.max(1) as u64).into_par_iter();
    let mut best = runs
        .filter(|&run| run == 0 || !control.should_stop())
        .map(|run| lloyd(&deviations, options, &mut stream(options.seed, "k-means", run), control))
        .reduce_with(|first, second| if second.inertia < first.inertia { second } else { first })
        .expect("the first run is never skipped");
    for (value, &mean) in best.centres.values_mut().iter_mut().zip(mean.iter().cycle()) {
        *value = (f64::from(*value) * scale + f64::from(mean)) as f32;
    }
    best.inertia *= scale * scale;
    best
}

/// The number of the nearest centre to each point, by ‖c‖²/2 − x·c in single precision.
pub fn nearest(points: &Dense<'_, f32>, centres: &Dense<'_, f32>) -> Vec<u32> {
    let mut assignments = vec![0; points.rows()];
    let halves: Vec<f32> = centres.iter_rows().map(|centre| (dot(centre, centre) / 2.0) as f32).collect();
    let columns = centres.transposed();
    let tasks = assignments.par_chunks_mut(POINTS_PER_TASK).enumerate();
    tasks.for_each_init(Vec::new, |products, (task, assignments)| {
        products.resize(assignments.len() * halves.len(), 0.0);
        let rows = points.factor().subrows(task * POINTS_PER_TASK, assignments.len());
        set_product(products, rows, columns.factor());
        for (assignment, products) in assignments.iter_mut().zip(products.chunks_exact(halves.len().max(1))) {
            *assignment = simd::arch().dispatch(Nearest { halves: &halves, products });
        }
    });
    assignments
}

/// The first place at which `halves − products` is least.
struct Nearest<'a> {
    halves: &'a [f32],
    products: &'a [f32],
}

impl WithSimd for Nearest<'_> {
    type Output = u32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> u32 {
        const LANES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let (halves, halves_tail) = S::as_simd_f32s(self.halves);
        let (products, products_tail) = S::as_simd_f32s(self.products);
        let (mut least, mut places) = (simd.splat_f32s(f32::INFINITY), simd.splat_u32s(0));
        let mut here: S::u32s =
            bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&LANES)[..size_of::<S::u32s>()]);
        for (&half, &product) in halves.iter().zip(products) {
            let score = simd.sub_f32s(half, product);
            places = simd.select_u32s(simd.less_than_f32s(score, least), here, places);
            least = simd.min_f32s(score, least);
            here = simd.add_u32s(here, simd.splat_u32s(S::F32_LANES as u32));
        }
        let mut score = simd.reduce_min_f32s(least);
        let is_least = simd.equal_f32s(least, simd.splat_f32s(score));
        let places = [simd.select_u32s(is_least, places, simd.splat_u32s(u32::MAX))];
        let mut best = bytemuck::cast_slice(&places).iter().copied().fold(u32::MAX, u32::min);
        for ((half, product), place) in
            halves_tail.iter().zip(products_tail).zip(halves.len() * S::F32_LANES..)
        {
            if half - product < score {
                (score, best) = (half - product, place as u32);
            }
        }
        // Scores that are not numbers leave no least one.
        if best == u32::MAX { 0 } else { best }
    }
}

fn lloyd(points: &Dense<'_, f32>, options: &Options, random: &mut Stream, control: &Control) -> Clustering {
    let clusters = options.clusters.max(1).min(points.rows());
    let first = match options.start {
        Start::PlusPlus if clusters > 0 => plus_plus(points, clusters, random),
        _ => rand::seq::index::sample(random, points.rows(), clusters).into_vec(),
    };
    let mut centres = points.select_rows(&first);
    let mut assignments = nearest(points, &centres);
    for _ in (0..options.iterations).take_while(|_| !control.should_stop()) {
        centres = moved_centres(points, &centres, &assignments);
        let before = std::mem::replace(&mut assignments, nearest(points, &centres));
        let changes = before.iter().zip(&assignments).filter(|(before, now)| before != now).count();
        if changes <= points.rows() / SETTLED {
            break;
        }
    }
    let inertia = squared_errors(points, &centres, &assignments).iter().sum();
    Clustering { centres, assignments, inertia }
}

fn squared_errors(points: &Dense<'_, f32>, centres: &Dense<'_, f32>, assignments: &[u32]) -> Vec<f64> {
    let error = |(point, &centre)| squared_euclidean(point, centres.row(centre as usize));
    points.iter_rows().zip(assignments).map(error).collect()
}

/// One move of Lloyd's iteration: the mean of each cluster. An empty one moves to a point that is served worst.
pub fn moved_centres(
    points: &Dense<'_, f32>,
    old: &Dense<'_, f32>,
    assignments: &[u32],
) -> Dense<'static, f32> {
    let mut sums = Dense::<f64>::zeros(old.rows(), old.columns());
    let mut sizes = vec![0_usize; old.rows()];
    for (point, &centre) in points.iter_rows().zip(assignments) {
        sizes[centre as usize] += 1;
        sums.row_mut(centre as usize)
            .iter_mut()
            .zip(point)
            .for_each(|(sum, &value)| *sum += f64::from(value));
    }
    if sizes.contains(&0) {
        let errors = squared_errors(points, old, assignments);
        let mut worst: Vec<usize> = (0..points.rows()).collect();
        worst.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
        for (centre, point) in (0..sizes.len()).filter(|&centre| sizes[centre] == 0).zip(worst) {
            points.copy_row(point, sums.row_mut(centre));
        }
    }
    Dense::from_fn(old.rows(), old.columns(), |row, column| {
        (sums.row(row)[column] / sizes[row].max(1) as f64) as f32
    })
}

/// Draws a few points in proportion to their squared distance from the centres so far, and takes the best.
fn plus_plus(points: &Dense<'_, f32>, clusters: usize, random: &mut Stream) -> Vec<usize> {
    let squares: Vec<f32> = points.iter_rows().map(|point| dot(point, point) as f32).collect();
    let mut errors = vec![f32::INFINITY; points.rows()];
    let mut trials = vec![random.random_range(0..points.rows())];
    let mut chosen = Vec::new();
    while chosen.len() < clusters {
        let products = product(points.factor(), points.select_rows(&trials).factor().transpose());
        let errors_with = |trial: usize| -> Vec<f32> {
            let distance =
                |point: usize| squares[point] + squares[trials[trial]] - 2.0 * products.row(point)[trial];
            errors.iter().enumerate().map(|(point, error)| error.min(distance(point).max(0.0))).collect()
        };
        let total = |errors: &[f32]| errors.iter().copied().map(f64::from).sum::<f64>();
        let (_, best, lowered) = (0..trials.len())
            .map(|trial| (trials[trial], errors_with(trial)))
            .map(|(point, errors)| (total(&errors), point, errors))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are trials");
        chosen.push(best);
        errors = lowered;
        trials = draw_by_weight(&errors, 2 + (clusters as f64).ln() as usize, random);
    }
    chosen
}

fn draw_by_weight(weights: &[f32], count: usize, random: &mut Stream) -> Vec<usize> {
    let mut total = 0.0;
    let running: Vec<f64> = (weights.iter().copied().map(f64::from))
        .map(|weight| {
            total += weight;
            total
        })
        .collect();
    let at = |share: f64| running.partition_point(|&sum| sum <= share * total).min(weights.len() - 1);
    (0..count).map(|_| at(random.random())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Forty points near each of twenty centres, far from the origin.
    fn planted() -> Dense<'static, f32> {
        let mut random = stream(0, "points", 0);
        let entry = |row, column| 1e4 + 30.0 * f32::from(row % 20 == column) + random.random::<f32>();
        Dense::from_fn(800, 20, entry)
    }

    #[test]
    fn planted_clusters_are_found_on_any_number_of_threads() {
        let options = Options { restarts: 3, ..Options::new(20) };
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| cluster(&planted(), &options, &Control::new()))
        };
        let found = on(1);
        assert!((20..800).all(|row| found.assignments[row] == found.assignments[row % 20]));
        // Uniform noise has variance 1/12, and the means take one degree of freedom in forty.
        assert!((found.inertia / (780.0 * 20.0 / 12.0) - 1.0).abs() < 0.05, "{}", found.inertia);
        assert_eq!(found, on(3));
    }

    #[test]
    fn nearest_agrees_with_a_plain_search() {
        let mut random = stream(1, "points", 0);
        let mut draw = |rows| Dense::from_fn(rows, 5, |_, _| random.random_range(-9..9) as f32);
        let (points, centres) = (draw(500), draw(37));
        for (point, found) in points.iter_rows().zip(nearest(&points, &centres)) {
            let plain = (0..37).min_by_key(|&centre| squared_euclidean(point, centres.row(centre)) as u64);
            assert_eq!(plain, Some(found as usize));
        }
    }

    #[test]
    fn too_few_distinct_points_are_no_trouble() {
        for (rows, start) in [(0, Start::PlusPlus), (6, Start::PlusPlus), (6, Start::Random)] {
            let points = Dense::from_fn(rows, 2, |row, _| (row % 2) as f32);
            let found = cluster(&points, &Options { start, ..Options::new(4) }, &Control::new());
            assert_eq!((found.centres.rows(), found.inertia), (rows.min(4), 0.0));
        }
    }
}
