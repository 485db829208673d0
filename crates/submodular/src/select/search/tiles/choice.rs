//! Choosing the fastest kernel that is accurate enough for the data.

use lp_core::Matrix;
use lp_core::random::stream;
use lp_core::simd::vectorised;
use rand::RngExt;
use rayon::prelude::*;

use super::floats::Floats;
use super::plain::{Differences, OneByOne, rounded_down};
use super::sparse::SparseProducts;
use super::{Kernel, SIDE, Tiles};
use crate::function::distances::{EARTH_RADIUS, Points};
use crate::function::{Distances, Metric};
use crate::numeric::{greater, lesser, sum_pairs};

/// Up to this many multiplications in all, or this many dimensions, exact differences are fast enough.
const SMALL_WORK: f64 = 2e7;
const FEW_DIMENSIONS: usize = 4;
/// Products are used if their rounding margin is under this share of a typical distance. The margin is a worst
/// case and nearly the same for all pairs, so it disturbs the search far less than its size suggests.
const MAX_MARGIN: f64 = 5e-3;
/// Targets whose nearest of some random candidates gives the typical distance.
const PROBES: usize = 31;
const MAX_RIVALS: usize = 512;
/// Rows that one thread surveys at a time.
const ROWS_PER_TASK: usize = 2048;

/// The bounding box and the mean of all points.
#[derive(Clone)]
pub(super) struct Extent {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub mean: Vec<f64>,
}

impl<'d> Tiles<'d> {
    /// Tiles that are accurate at the distance from a target to the nearest of about `picks` candidates.
    pub fn new(distances: &'d Distances<'d>, picks: usize) -> Self {
        let typical = typical_distance(distances, picks.min(MAX_RIVALS));
        // An even power of two, so that coordinates are scaled by a power of two too.
        let unit = 4_f64.powi((typical.log2() / 2.0).round().clamp(-250.0, 250.0) as i32);
        let (squared_unit, typical) = match distances.metric() {
            Metric::Euclidean => (unit * unit, (typical / unit).powi(2)),
            Metric::Haversine => ((unit / EARTH_RADIUS).powi(2), (typical / unit).powi(2)),
            Metric::Cosine => (2.0 * unit, typical / unit),
            Metric::Sqeuclidean | Metric::Precomputed => (unit, typical / unit),
        };
        let (weights, scale) = scaled_weights(distances);
        let kernel = choose(distances, squared_unit, typical);
        Self { distances, unit: unit * scale, squared_unit, weights, stored: None, kernel }
    }
}

/// The weights, if there are any, in whole blocks and rounded down, as multiples of a power of two near their median.
fn scaled_weights(distances: &Distances) -> (Vec<f32>, f64) {
    let Some(weights) = &distances.weights else { return (Vec::new(), 1.0) };
    let mut positive: Vec<f64> = weights.iter().copied().filter(|&weight| weight > 0.0).collect();
    positive.sort_unstable_by(f64::total_cmp);
    let scale =
        positive.get(positive.len() / 2).map_or(1.0, |median| median.log2().round().max(-300.0).exp2());
    let mut scaled: Vec<f32> =
        weights.iter().map(|weight| rounded_down(weight / scale * (1.0 - f64::from(f32::EPSILON)))).collect();
    scaled.resize(scaled.len().next_multiple_of(SIDE), 0.0);
    (scaled, scale)
}

/// A kernel whose entries are squared distances between points over `unit`, and are `typical` where it matters.
fn choose<'d>(distances: &'d Distances, unit: f64, typical: f64) -> Box<dyn Kernel + 'd> {
    let dimensions = distances.from.dimensions();
    let work = distances.candidates() as f64 * distances.targets() as f64 * dimensions as f64;
    // Unit vectors have rounding errors of their own, which only the exact kernels allow for.
    let needs_exact = distances.squared_error().absolute > 1e-9 * typical * unit;
    if distances.metric() == Metric::Precomputed {
        return Box::new(OneByOne::new(distances, unit));
    }
    if matches!(distances.from.matrix, Matrix::Sparse(_)) {
        let products = SparseProducts::new(distances, unit);
        let is_accurate = !needs_exact && products.margin() <= MAX_MARGIN * typical;
        return if is_accurate { Box::new(products) } else { Box::new(OneByOne::new(distances, unit)) };
    }
    if needs_exact || work <= SMALL_WORK || dimensions <= FEW_DIMENSIONS {
        return Box::new(Differences::new(distances, unit));
    }
    let extent = Extent::of(distances);
    #[cfg(target_arch = "x86_64")]
    {
        use super::grid::{Grid, Spec};
        /// Up to this many multiplications, floats take little time and their smaller margin is worth more.
        const MODEST_WORK: f64 = 1e9;
        let spec = Spec { arch: lp_core::simd::arch(), distances, extent: &extent, unit, typical };
        let fine = || (work > MODEST_WORK).then(|| Grid::fine(spec, MAX_MARGIN)).flatten();
        if let Some(grid) = Grid::exact(spec).or_else(fine) {
            return Box::new(grid);
        }
    }
    match Some(Floats::new(distances, &extent, unit)).filter(|floats| floats.margin() <= MAX_MARGIN * typical)
    {
        Some(floats) => Box::new(floats),
        None => Box::new(Differences::new(distances, unit)),
    }
}

/// The median over some targets of the least distance above 0 to some candidates; 1 if there is none.
pub(crate) fn typical_distance(distances: &Distances, picks: usize) -> f64 {
    let mut rng = stream(0, "typical distance", 0);
    let mut draw = |count, range| (0..count).map(|_| rng.random_range(0..range)).collect::<Vec<usize>>();
    let (candidates, probes) =
        (draw(picks.max(4), distances.candidates()), draw(PROBES, distances.targets()));
    let nearest = |&target: &usize| {
        candidates
            .iter()
            .map(|&candidate| distances.plain(candidate, target))
            .filter(|&distance| distance > 0.0)
            .reduce(f64::min)
    };
    let mut nearest: Vec<f64> = probes.iter().filter_map(nearest).collect();
    nearest.sort_by(f64::total_cmp);
    nearest.get(nearest.len() / 2).copied().unwrap_or(1.0)
}

impl Extent {
    pub fn of(distances: &Distances) -> Self {
        let sides: Vec<&Points> = distances.sides().collect();
        let share = 1.0 / sides.iter().map(|side| side.count()).sum::<usize>() as f64;
        let tasks = sides
            .iter()
            .flat_map(|&side| (0..side.count()).step_by(ROWS_PER_TASK).map(move |first| (side, first)));
        let parts: Vec<Self> =
            tasks.collect::<Vec<_>>().par_iter().map(|&(side, first)| Self::of_rows(side, first)).collect();
        let mut whole = Self::empty(distances.from.dimensions());
        parts.iter().for_each(|part| whole.include(&part.low, &part.high, &part.mean));
        whole.mean.iter_mut().for_each(|sum| *sum *= share);
        whole
    }

    /// Each point's squared distance from the mean.
    pub fn spreads(&self, points: &Points) -> Vec<f64> {
        let spread = |point: &mut Vec<f64>, row| {
            vectorised!(points.point(row, point));
            sum_pairs(point, &self.mean, |x, mean| (x - mean).powi(2))
        };
        (0..points.count()).into_par_iter().map_init(|| vec![0.0; self.mean.len()], spread).collect()
    }

    fn empty(dimensions: usize) -> Self {
        Self {
            low: vec![f64::MAX; dimensions],
            high: vec![f64::MIN; dimensions],
            mean: vec![0.0; dimensions],
        }
    }

    /// For one task's rows, with their sum in place of the mean.
    fn of_rows(points: &Points, first: usize) -> Self {
        let (mut part, mut point) = (Self::empty(points.dimensions()), vec![0.0; points.dimensions()]);
        vectorised!({
            for row in first..points.count().min(first + ROWS_PER_TASK) {
                points.point(row, &mut point);
                part.include(&point, &point, &point);
            }
        });
        part
    }

    #[inline(always)]
    fn include(&mut self, low: &[f64], high: &[f64], sum: &[f64]) {
        self.low.iter_mut().zip(low).for_each(|(ours, &theirs)| *ours = lesser(*ours, theirs));
        self.high.iter_mut().zip(high).for_each(|(ours, &theirs)| *ours = greater(*ours, theirs));
        self.mean.iter_mut().zip(sum).for_each(|(ours, &theirs)| *ours += theirs);
    }
}
