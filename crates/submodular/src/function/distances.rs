//! The distance from each candidate to each target, computed on demand in `f64`. This is the definition that
//! values and bounds refer to.

use std::sync::Arc;

use lp_core::rounding::gamma;
use lp_core::{Element, Matrix, Sparse};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::entries::{self, for_each_in_row, in_one_storage, widen};
use crate::error::{check_amounts, ensure};
use crate::numeric::sum_pairs;

/// A sparse matrix with more than this share of its entries stored is faster as a dense one.
const DENSE_SHARE: f64 = 0.3;

/// The mean radius of the Earth in kilometres.
pub(crate) const EARTH_RADIUS: f64 = 6371.0088;
/// Where rounding moves a point by δ, a squared distance q is too high by at most this share of q, plus δ² over it.
const POINT_SHARE: f64 = 1e-10;

/// How far apart two rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Σ (xᵢ − yᵢ)².
    #[default]
    Sqeuclidean,
    /// The square root of that.
    Euclidean,
    /// 1 − cos. A row of zeros is at 1 from every other kind of row, and at 0 from its own kind.
    Cosine,
    /// Kilometres along a great circle of the Earth. A row is a latitude and a longitude in degrees.
    Haversine,
    /// The matrix holds the answers: a row for each candidate and a column for each target.
    Precomputed,
}

/// Rows, each with the factor that makes it a unit vector if the metric is the cosine.
#[derive(Debug)]
pub(crate) struct Points<'a> {
    pub matrix: Matrix<'a>,
    scales: Option<Vec<f64>>,
    /// For places on the globe, their unit vectors.
    on_globe: Option<Vec<[f64; 3]>>,
    /// The most terms of a sum over two rows.
    terms: usize,
    /// The relative error of such a sum.
    rounding: f64,
}

/// Distances from candidates, which can be picked, to targets, which the picks stand for. Clones share the data.
#[derive(Clone, Debug)]
pub struct Distances<'a> {
    metric: Metric,
    pub(crate) from: Arc<Points<'a>>,
    pub(crate) to: Arc<Points<'a>>,
    /// What a missing entry of a sparse precomputed matrix stands for.
    pub(crate) absent: f64,
    /// What each target's distances are multiplied by.
    pub(crate) weights: Option<Arc<[f64]>>,
    /// What picking each candidate adds to the cost.
    pub(crate) penalties: Option<Arc<[f64]>>,
}

impl<'a> Distances<'a> {
    /// Distances among the rows of `matrix`, or those that it holds if the metric is precomputed.
    ///
    /// A sparse precomputed matrix lists near pairs: a missing entry is as far as the largest one that is stored,
    /// except on the diagonal of a square matrix, where it is 0.
    pub fn new(matrix: Matrix<'a>, metric: Metric) -> Result<Self> {
        check(&matrix, metric)?;
        Ok(match (metric, matrix) {
            (Metric::Precomputed, Matrix::Sparse(near)) => {
                let absent = near.values().iter().fold(0.0, |most, &entry| entry.max(most));
                Self { absent, ..Self::of(with_diagonal(near).into(), None, metric) }
            }
            (Metric::Precomputed, matrix) => Self::of(matrix, None, metric),
            (_, matrix) => Self::of(densify_if_full(matrix, metric), None, metric),
        })
    }

    /// Distances from the rows of `candidates` to those of `targets`.
    pub fn between(candidates: Matrix<'a>, targets: Matrix<'a>, metric: Metric) -> Result<Self> {
        ensure!(
            metric != Metric::Precomputed,
            Invalid,
            "a precomputed matrix has its targets in its columns"
        );
        check(&candidates, metric)?;
        check(&targets, metric).map_err(|error| crate::Error::Invalid(format!("in the targets, {error}")))?;
        let (ours, theirs) = (candidates.columns(), targets.columns());
        ensure!(ours == theirs, Invalid, "the input has {ours} columns and the targets have {theirs}");
        let (candidates, targets) =
            in_one_storage(densify_if_full(candidates, metric), densify_if_full(targets, metric));
        Ok(Self::of(candidates, Some(targets), metric))
    }

    /// For checked matrices in the same storage.
    pub(crate) fn of(candidates: Matrix<'a>, targets: Option<Matrix<'a>>, metric: Metric) -> Self {
        let from = Arc::new(Points::new(candidates, metric));
        let to = targets.map_or_else(|| from.clone(), |targets| Arc::new(Points::new(targets, metric)));
        Self { metric, from, to, absent: 0.0, weights: None, penalties: None }
    }

    /// Makes each target's distances count this many times.
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        let (given, targets) = (weights.len(), self.targets());
        ensure!(given == targets, Invalid, "there are {given} weights for {targets} rows to stand for");
        ensure!(weights.iter().all(|&weight| weight <= 1e30), Invalid, "a weight can be at most 1e30");
        check_amounts("a weight", weights.iter().copied())?;
        Ok(Self { weights: Some(weights.into()), ..self })
    }

    /// Makes picking each candidate add this to the cost. The problem must then have a count.
    pub fn with_penalties(self, penalties: Vec<f64>) -> Result<Self> {
        let (given, candidates) = (penalties.len(), self.candidates());
        ensure!(given == candidates, Invalid, "there are {given} penalties for {candidates} rows");
        check_amounts("a penalty", penalties.iter().copied())?;
        Ok(Self { penalties: Some(penalties.into()), ..self })
    }

    /// The same distances, with every weight 1.
    pub(crate) fn unweighted(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    /// The same targets, with a copy of these candidates, which are renumbered.
    pub(crate) fn with_candidates(&self, candidates: &[usize]) -> Self {
        let from = Arc::new(Points::new(self.from.matrix.select_rows(candidates), self.metric));
        Self { from, penalties: some_of(&self.penalties, candidates), ..self.clone() }
    }

    /// A copy for some candidates and targets, which are renumbered.
    pub(crate) fn restricted(&self, candidates: &[usize], targets: &[usize]) -> Distances<'static> {
        let rows = self.from.matrix.select_rows(candidates);
        let plain = match self.metric {
            Metric::Precomputed => Distances::of(rows.select_columns(targets), None, self.metric),
            _ if Arc::ptr_eq(&self.from, &self.to) && candidates == targets => {
                Distances::of(rows, None, self.metric)
            }
            _ => Distances::of(rows, Some(self.to.matrix.select_rows(targets)), self.metric),
        };
        let (weights, penalties) = (some_of(&self.weights, targets), some_of(&self.penalties, candidates));
        Distances { absent: self.absent, weights, penalties, ..plain }
    }

    /// The metric.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The number of candidates.
    pub fn candidates(&self) -> usize {
        self.from.matrix.rows()
    }

    /// The number of targets.
    pub fn targets(&self) -> usize {
        if self.metric == Metric::Precomputed { self.from.matrix.columns() } else { self.to.matrix.rows() }
    }

    /// Whether the candidates are the targets, with no weights and under a metric that is known to be symmetric.
    pub(crate) fn is_symmetric(&self) -> bool {
        self.metric != Metric::Precomputed && self.weights.is_none() && Arc::ptr_eq(&self.from, &self.to)
    }

    /// The candidates, and then the targets if they are other rows.
    pub(crate) fn sides(&self) -> impl Iterator<Item = &Points<'a>> {
        [&*self.from, &*self.to].into_iter().take(if Arc::ptr_eq(&self.from, &self.to) { 1 } else { 2 })
    }

    /// The bytes that the data takes.
    pub(crate) fn footprint(&self) -> usize {
        self.sides().map(|side| entries::footprint(&side.matrix)).sum()
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// How many times a target counts.
    #[inline]
    pub fn weight(&self, target: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[target])
    }

    /// What picking a candidate adds to the cost.
    #[inline]
    pub fn penalty(&self, candidate: usize) -> f64 {
        self.penalties.as_ref().map_or(0.0, |penalties| penalties[candidate])
    }

    /// The matrix, if it is precomputed and lists only the near pairs.
    pub(crate) fn listed(&self) -> Option<&Sparse<'a>> {
        match &self.from.matrix {
            Matrix::Sparse(near) if self.metric == Metric::Precomputed => Some(near),
            _ => None,
        }
    }

    /// The distance from a candidate to a target, times the target's weight.
    #[inline]
    pub fn get(&self, candidate: usize, target: usize) -> f64 {
        self.weight(target) * self.plain(candidate, target)
    }

    /// What [`get`](Self::get) would be without rounding is at least this.
    pub(crate) fn at_least(&self, candidate: usize, target: usize) -> f64 {
        self.weight(target) * self.error().lower(self.plain(candidate, target))
    }

    /// The distance alone.
    pub(crate) fn plain(&self, candidate: usize, target: usize) -> f64 {
        match self.metric {
            Metric::Haversine => {
                let (ours, theirs) = (self.from.unit_vector(candidate), self.to.unit_vector(target));
                // Unlike one chord, the two to the target and to its antipode give the angle accurately everywhere.
                let chord = |sign: f64| sum_pairs(&ours, &theirs, |x, y| (x - sign * y).powi(2)).sqrt();
                2.0 * EARTH_RADIUS * chord(1.0).atan2(chord(-1.0))
            }
            Metric::Sqeuclidean => self.squared(candidate, target, |x, y| x - y),
            Metric::Euclidean => self.squared(candidate, target, |x, y| x - y).sqrt(),
            Metric::Cosine => match (self.from.scale(candidate), self.to.scale(target)) {
                (0.0, 0.0) => 0.0,
                (0.0, _) | (_, 0.0) => 1.0,
                (a, b) => 0.5 * self.squared(candidate, target, |x, y| a * x - b * y),
            },
            Metric::Precomputed => lp_core::match_matrix!(
                &self.from.matrix,
                dense => widen(dense.row(candidate)[target]),
                sparse => {
                    let (targets, distances) = sparse.row(candidate);
                    targets.binary_search(&(target as u32)).map_or(self.absent, |place| distances[place])
                },
            ),
        }
    }

    #[inline(always)]
    fn squared(&self, candidate: usize, target: usize, difference: impl Fn(f64, f64) -> f64) -> f64 {
        #[inline(always)]
        fn dense<T: Element>(x: &[T], y: &[T], difference: impl Fn(f64, f64) -> f64) -> f64 {
            sum_pairs(
                x,
                y,
                #[inline(always)]
                |x, y| difference(x.into(), y.into()).powi(2),
            )
        }
        match (&self.from.matrix, &self.to.matrix) {
            (Matrix::U8(x), Matrix::U8(y)) => dense(x.row(candidate), y.row(target), difference),
            (Matrix::F32(x), Matrix::F32(y)) => dense(x.row(candidate), y.row(target), difference),
            (Matrix::F64(x), Matrix::F64(y)) => dense(x.row(candidate), y.row(target), difference),
            (Matrix::Sparse(x), Matrix::Sparse(y)) => merged(x.row(candidate), y.row(target), difference),
            _ => unreachable!("both sides are put in one storage"),
        }
    }

    /// The most terms of the sum that makes a distance.
    pub(crate) fn terms(&self) -> usize {
        self.from.terms.max(self.to.terms)
    }

    /// The rounding error of a squared distance between [`Points::point`]s. It is more than the checker allows for,
    /// so that no bound that the search claims is tighter than the checker's.
    pub(crate) fn squared_error(&self) -> RoundingError {
        let sum = self.from.rounding.max(self.to.rounding);
        match self.metric {
            Metric::Cosine | Metric::Haversine => RoundingError {
                relative: 160.0 * sum + POINT_SHARE,
                absolute: 16.0 * sum * sum / POINT_SHARE,
            },
            _ => RoundingError { relative: 160.0 * sum, absolute: 0.0 },
        }
    }

    /// The same for [`plain`](Self::plain).
    pub(crate) fn error(&self) -> RoundingError {
        match self.metric {
            Metric::Haversine => {
                RoundingError { absolute: 8.0 * self.to.rounding * EARTH_RADIUS, ..self.squared_error() }
            }
            _ => self.squared_error(),
        }
    }

    /// Whether every distance is known to be a whole number.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.metric, Metric::Precomputed | Metric::Sqeuclidean)
            && self.sides().all(|side| entries::is_whole(&side.matrix))
            && self
                .weights
                .iter()
                .chain(&self.penalties)
                .flat_map(|all| all.iter())
                .all(|amount| amount.fract() == 0.0)
    }
}

/// A bound on the error of a computed distance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundingError {
    pub relative: f64,
    pub absolute: f64,
}

impl RoundingError {
    /// A number that the true distance is at least.
    #[inline(always)]
    pub fn lower(self, computed: f64) -> f64 {
        crate::numeric::greater(computed * (1.0 - self.relative) - self.absolute, 0.0)
    }
}

impl<'a> Points<'a> {
    fn new(matrix: Matrix<'a>, metric: Metric) -> Self {
        let scale = |row| {
            let squared = lp_core::match_matrix!(
                &matrix,
                dense => sum_pairs(dense.row(row), dense.row(row), #[inline(always)] |entry, _| widen(entry).powi(2)),
                sparse => sparse.row(row).1.iter().map(|entry| entry * entry).sum(),
            );
            if squared.is_normal() { squared.sqrt().recip() } else { 0.0 }
        };
        let unit_vector = |row| {
            let mut place = [0.0; 2];
            matrix.copy_row(row, &mut place);
            let [latitude, longitude] = place.map(f64::to_radians);
            [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
        };
        let terms = match &matrix {
            _ if metric == Metric::Precomputed => 0,
            Matrix::Sparse(sparse) => {
                sparse.iter_rows().map(|row| 2 * row.0.len()).max().unwrap_or(0).min(sparse.columns())
            }
            dense => dense.columns(),
        };
        let rows = || (0..matrix.rows()).into_par_iter().with_min_len(1024);
        Self {
            scales: (metric == Metric::Cosine).then(|| rows().map(scale).collect()),
            on_globe: (metric == Metric::Haversine).then(|| rows().map(unit_vector).collect()),
            terms,
            rounding: gamma(terms + 8),
            matrix,
        }
    }

    pub fn unit_vector(&self, row: usize) -> [f64; 3] {
        self.on_globe.as_ref().expect("the metric is haversine")[row]
    }

    pub fn count(&self) -> usize {
        self.matrix.rows()
    }

    fn scale(&self, row: usize) -> f64 {
        self.scales.as_ref().map_or(1.0, |scales| scales[row])
    }

    /// The length of a [`point`](Self::point).
    pub fn dimensions(&self) -> usize {
        self.matrix.columns() + usize::from(self.scales.is_some() || self.on_globe.is_some())
    }

    /// Writes a row as a point, such that every metric follows from squared Euclidean distances. For the cosine
    /// that is a unit vector, with an axis of their own for rows of zeros.
    #[inline(always)]
    pub fn point(&self, row: usize, out: &mut [f64]) {
        if let Some(unit_vectors) = &self.on_globe {
            return out.copy_from_slice(&unit_vectors[row]);
        }
        let scale = self.scale(row);
        lp_core::match_matrix!(
            &self.matrix,
            dense => out.iter_mut().zip(dense.row(row)).for_each(|(out, &entry)| *out = scale * widen(entry)),
            _ => {
                out.fill(0.0);
                self.for_each_coordinate(row, |axis, coordinate| out[axis] = coordinate);
            },
        );
        if self.scales.is_some() {
            out[self.matrix.columns()] = f64::from(scale == 0.0);
        }
    }

    /// Calls `visit(axis, coordinate)` for the coordinates of a [`point`](Self::point) that are not 0.
    pub fn for_each_coordinate(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match self.scale(row) {
            0.0 => visit(self.matrix.columns(), 1.0),
            scale => for_each_in_row(&self.matrix, row, |column, entry| visit(column, scale * entry)),
        }
    }
}

fn some_of(amounts: &Option<Arc<[f64]>>, places: &[usize]) -> Option<Arc<[f64]>> {
    amounts.as_ref().map(|amounts| places.iter().map(|&place| amounts[place]).collect())
}

fn check(matrix: &Matrix, metric: Metric) -> Result<()> {
    ensure!(matrix.rows() > 0 && matrix.columns() > 0, Invalid, "the matrix is empty");
    entries::check(matrix, (metric == Metric::Precomputed).then_some("a precomputed matrix"))?;
    if metric == Metric::Haversine {
        let (columns, mut place) = (matrix.columns(), [0.0; 2]);
        ensure!(columns == 2, Invalid, "haversine takes a latitude and a longitude, not {columns} columns");
        for row in 1..=matrix.rows() {
            matrix.copy_row(row - 1, &mut place);
            let [latitude, longitude] = place;
            ensure!(
                latitude.abs() <= 90.0,
                Invalid,
                "row {row}: the latitude {latitude} is not from -90 to 90 degrees"
            );
            ensure!(
                (-180.0..=360.0).contains(&longitude),
                Invalid,
                "row {row}: the longitude {longitude} is not from -180 to 360 degrees"
            );
        }
    }
    Ok(())
}

/// Σ difference(x, y)² over two sparse rows.
fn merged(x: (&[u32], &[f64]), y: (&[u32], &[f64]), difference: impl Fn(f64, f64) -> f64) -> f64 {
    let (mut sum, mut a, mut b) = (0.0, 0, 0);
    while a < x.0.len() || b < y.0.len() {
        let (left, right) = (*x.0.get(a).unwrap_or(&u32::MAX), *y.0.get(b).unwrap_or(&u32::MAX));
        let (in_x, in_y) = (left <= right, right <= left);
        sum += difference(if in_x { x.1[a] } else { 0.0 }, if in_y { y.1[b] } else { 0.0 }).powi(2);
        (a, b) = (a + usize::from(in_x), b + usize::from(in_y));
    }
    sum
}

fn with_diagonal(near: Sparse<'_>) -> Sparse<'_> {
    if near.rows() != near.columns() {
        return near;
    }
    let entries: Vec<_> = near.entries().chain((0..near.rows() as u32).map(|row| (row, row, 0.0))).collect();
    Sparse::from_entries(near.rows(), near.columns(), &entries)
        .expect("the entries come from a matrix of this size")
}

fn densify_if_full(matrix: Matrix<'_>, metric: Metric) -> Matrix<'_> {
    let cells = matrix.rows() as f64 * matrix.columns() as f64;
    match matrix {
        Matrix::Sparse(sparse)
            if sparse.values().len() as f64 > DENSE_SHARE * cells || metric == Metric::Haversine =>
        {
            sparse.to_dense().into()
        }
        other => other,
    }
}
