//! Distances and similarities, from the problem's matrices. Weights are left to the caller.

use std::ops::Range;

use lp_core::linalg::{View, set_product};
use lp_core::rounding::gamma;
use lp_core::{Dense, Matrix, match_matrix};

use crate::select::problem::{Distances, EARTH_RADIUS, Metric, Similarity};

/// The rows on each side of one matrix product.
pub(super) const BLOCK: usize = 384;
/// ‖x‖² + ‖y‖² − 2x·y is trusted while ‖x‖² + ‖y‖² is at most this many times the result.
const MAX_CANCELLATION: f64 = 32.0;

/// Rows as points: a row times its scale. For the cosine and on the globe those are unit vectors.
struct Points<'a> {
    rows: Matrix<'a>,
    scales: Vec<f64>,
}

impl<'a> Points<'a> {
    fn new(rows: &'a Matrix, metric: Metric) -> Self {
        let scale = |row| {
            let mut squared = 0.0;
            for_each_entry(rows, row, |_, entry| squared += entry * entry);
            if squared.is_normal() { squared.sqrt().recip() } else { 0.0 }
        };
        let on_globe = |row, axis: usize| {
            let mut place = [0.0; 2];
            rows.copy_row(row, &mut place);
            let [latitude, longitude] = place.map(f64::to_radians);
            [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()][axis]
        };
        Self {
            scales: (0..rows.rows())
                .map(|row| if metric == Metric::Cosine { scale(row) } else { 1.0 })
                .collect(),
            rows: if metric == Metric::Haversine {
                Dense::from_fn(rows.rows(), 3, on_globe).into()
            } else {
                rows.view()
            },
        }
    }

    /// These points less `origin`, one after another, and their squared norms.
    fn moved(&self, rows: impl Iterator<Item = usize>, origin: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut points, mut norms, mut point) = (Vec::new(), Vec::new(), origin.to_vec());
        for row in rows {
            self.rows.copy_row(row, &mut point);
            point.iter_mut().zip(origin).for_each(|(x, origin)| *x = self.scales[row] * *x - origin);
            norms.push(sum_over(&point, &point, |x, _| x * x));
            points.extend(&point);
        }
        (points, norms)
    }
}

/// The distance from each candidate to each target.
pub(super) struct Geometry<'a> {
    metric: Metric,
    candidates: Points<'a>,
    targets: Points<'a>,
    /// The distance of the pairs that a sparse precomputed matrix leaves out, which no other exceeds.
    pub absent: Option<f64>,
    /// The relative error of a sum over a row.
    rounding: f64,
}

impl<'a> Geometry<'a> {
    pub fn new(distances: &'a Distances) -> Self {
        let metric = distances.metric();
        let [candidates, targets] =
            [&distances.from, &distances.to].map(|side| Points::new(&side.matrix, metric));
        let is_listed = metric == Metric::Precomputed && matches!(candidates.rows, Matrix::Sparse(_));
        let rounding = gamma(distances.terms() + 8);
        Self { metric, candidates, targets, absent: is_listed.then_some(distances.absent), rounding }
    }

    /// One distance, by its definition.
    pub fn distance(&self, candidate: usize, target: usize) -> f64 {
        let (ours, theirs) = (&self.candidates, &self.targets);
        if self.metric == Metric::Precomputed {
            return match_matrix!(&ours.rows, dense => widened(dense.row(candidate)[target]), sparse => {
                let (targets, distances) = sparse.row(candidate);
                targets.binary_search(&(target as u32)).ok().map(|place| distances[place]).or(self.absent).unwrap_or(0.0)
            });
        }
        let (a, b) = (ours.scales[candidate], theirs.scales[target]);
        let squared = |b: f64| {
            let term = |x: f64, y: f64| (a * x - b * y) * (a * x - b * y);
            match (&ours.rows, &theirs.rows) {
                (Matrix::U8(x), Matrix::U8(y)) => sum_over(x.row(candidate), y.row(target), term),
                (Matrix::F32(x), Matrix::F32(y)) => sum_over(x.row(candidate), y.row(target), term),
                (Matrix::F64(x), Matrix::F64(y)) => sum_over(x.row(candidate), y.row(target), term),
                (Matrix::Sparse(x), Matrix::Sparse(y)) => {
                    sum_over_sparse(x.row(candidate), y.row(target), term)
                }
                _ => unreachable!("a problem has both sides in one storage"),
            }
        };
        match self.metric {
            Metric::Cosine if a == 0.0 || b == 0.0 => f64::from(a != b),
            // The angle, from the chords to the target and to its antipode.
            Metric::Haversine => 2.0 * EARTH_RADIUS * squared(1.0).sqrt().atan2(squared(-1.0).sqrt()),
            _ => self.of_squared(squared(b)),
        }
    }

    fn of_squared(&self, squared: f64) -> f64 {
        match self.metric {
            Metric::Euclidean => squared.sqrt(),
            Metric::Cosine => 0.5 * squared,
            Metric::Haversine => 2.0 * EARTH_RADIUS * (0.5 * squared.sqrt()).asin(),
            Metric::Sqeuclidean | Metric::Precomputed => squared,
        }
    }

    /// A computed distance is within this of the true one. The first term covers the products, whose error is at most
    /// twice `rounding` of the norms; the second covers the rounding of the unit vectors.
    pub fn error(&self, distance: f64) -> f64 {
        let of_points = match self.metric {
            Metric::Cosine => 4.0 * distance.sqrt(),
            Metric::Haversine => 4.0 * EARTH_RADIUS,
            _ => 0.0,
        };
        self.rounding * (2.5 * MAX_CANCELLATION * distance + of_points)
    }

    /// Calls `visit(place among the candidates, target, distance)` for every pair but those that are `absent`. A
    /// target meets the candidates in their order.
    pub fn for_each_pair(
        &self,
        candidates: &[usize],
        targets: Range<usize>,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        if self.metric != Metric::Precomputed {
            for (block, first_place) in candidates.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
                self.by_products(block, targets.clone(), |place, target, distance| {
                    visit(first_place + place, target, distance)
                });
            }
            return;
        }
        for (place, &candidate) in candidates.iter().enumerate() {
            let Matrix::Sparse(sparse) = &self.candidates.rows else {
                targets.clone().for_each(|target| visit(place, target, self.distance(candidate, target)));
                continue;
            };
            let (listed, distances) = sparse.row(candidate);
            let [first, end] = [targets.start, targets.end]
                .map(|end| listed.partition_point(|&target| (target as usize) < end));
            (first..end).for_each(|entry| visit(place, listed[entry] as usize, distances[entry]));
        }
    }

    fn by_products(
        &self,
        candidates: &[usize],
        targets: Range<usize>,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        let mut offer = |place: usize, target: usize, norms: f64, product: f64| {
            let (squared, candidate) = (norms - 2.0 * product, candidates[place]);
            // Near the antipode, the chord says little about the arc.
            let is_accurate = norms <= MAX_CANCELLATION * squared
                && self.candidates.scales[candidate].min(self.targets.scales[target]) > 0.0
                && (self.metric != Metric::Haversine || squared < 3.0);
            visit(
                place,
                target,
                if is_accurate { self.of_squared(squared) } else { self.distance(candidate, target) },
            );
        };
        let (ours, theirs, columns) = (&self.candidates, &self.targets, self.candidates.rows.columns());
        let mut point = vec![0.0; columns];
        if let (Matrix::Sparse(_), Matrix::Sparse(sparse)) = (&ours.rows, &theirs.rows) {
            for (place, &candidate) in candidates.iter().enumerate() {
                let mut own_norm = 0.0;
                for_each_entry(&ours.rows, candidate, |column, entry| {
                    point[column] = ours.scales[candidate] * entry;
                    own_norm += point[column] * point[column];
                });
                for target in targets.clone() {
                    let ((columns, entries), mut norm, mut product) = (sparse.row(target), 0.0, 0.0);
                    for (&column, entry) in columns.iter().zip(entries) {
                        let y = theirs.scales[target] * entry;
                        (norm, product) = (norm + y * y, product + point[column as usize] * y);
                    }
                    offer(place, target, own_norm + norm, product);
                }
                for_each_entry(&ours.rows, candidate, |column, _| point[column] = 0.0);
            }
            return;
        }
        // Any origin will do, and one among the points keeps the norms small.
        let origin = ours.moved(candidates.iter().copied().take(1), &point).0;
        let (left, left_norms) = ours.moved(candidates.iter().copied(), &origin);
        for first in targets.clone().step_by(BLOCK) {
            let (right, right_norms) = theirs.moved(first..targets.end.min(first + BLOCK), &origin);
            let mut products = vec![0.0; candidates.len() * right_norms.len()];
            set_product(
                &mut products,
                View::from_row_major_slice(&left, candidates.len(), columns),
                View::from_row_major_slice(&right, right_norms.len(), columns).transpose(),
            );
            for (place, line) in products.chunks(right_norms.len()).enumerate() {
                for (offset, (&product, norm)) in line.iter().zip(&right_norms).enumerate() {
                    offer(place, first + offset, left_norms[place] + norm, product);
                }
            }
        }
    }
}

/// How alike two items are.
pub(super) struct Kernel<'a> {
    geometry: Geometry<'a>,
    decay: f64,
}

impl<'a> Kernel<'a> {
    pub fn new(similarity: &'a Similarity) -> Self {
        Self { geometry: Geometry::new(&similarity.distances), decay: similarity.decay }
    }

    pub fn items(&self) -> usize {
        self.geometry.candidates.rows.rows()
    }

    fn of_distance(&self, distance: f64) -> f64 {
        match self.geometry.metric {
            Metric::Precomputed => distance,
            Metric::Cosine => (1.0 - 0.5 * distance).max(0.0),
            _ => (-self.decay * distance).exp(),
        }
    }

    /// One similarity, by its definition.
    pub fn get(&self, a: usize, b: usize) -> f64 {
        self.of_distance(self.geometry.distance(a.min(b), a.max(b)))
    }

    /// Calls `visit(place among the items, other item, similarity)` for every pair whose similarity may be above 0.
    pub fn for_each_pair(&self, items: &[usize], mut visit: impl FnMut(usize, usize, f64)) {
        self.geometry.for_each_pair(items, 0..self.items(), |place, other, distance| {
            visit(place, other, self.of_distance(distance))
        });
    }
}

/// Calls `visit(column, entry)` for the entries of a row that are not 0.
pub(super) fn for_each_entry(matrix: &Matrix, row: usize, mut visit: impl FnMut(usize, f64)) {
    let mut unless_zero = |(column, entry): (usize, f64)| {
        if entry != 0.0 {
            visit(column, entry);
        }
    };
    match_matrix!(
        matrix,
        dense => dense.row(row).iter().map(|&entry| widened(entry)).enumerate().for_each(&mut unless_zero),
        sparse => sparse.row(row).0.iter().zip(sparse.row(row).1).for_each(|(&column, &entry)| unless_zero((column as usize, entry))),
    );
}

fn widened(entry: impl Into<f64>) -> f64 {
    entry.into()
}

/// Σ term(x, y). Eight sums, so that an addition need not wait for the one before.
pub(super) fn sum_over<T: Copy + Into<f64>>(x: &[T], y: &[T], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((x, x_rest), (y, y_rest), mut sums) = (x.as_chunks::<8>(), y.as_chunks::<8>(), [0.0; 8]);
    for (x, y) in x.iter().zip(y) {
        (0..8).for_each(|place| sums[place] += term(x[place].into(), y[place].into()));
    }
    x_rest.iter().zip(y_rest).fold(sums.iter().sum(), |sum, (&x, &y)| sum + term(x.into(), y.into()))
}

fn sum_over_sparse(x: (&[u32], &[f64]), y: (&[u32], &[f64]), term: impl Fn(f64, f64) -> f64) -> f64 {
    let in_x =
        x.0.iter()
            .zip(x.1)
            .map(|(column, &x)| term(x, y.0.binary_search(column).map_or(0.0, |place| y.1[place])));
    let only_in_y = y.0.iter().zip(y.1).filter(|(column, _)| x.0.binary_search(column).is_err());
    in_x.chain(only_in_y.map(|(_, &y)| term(0.0, y))).fold(0.0, |sum, term| sum + term)
}
