//! Rows as rounded points, and the squared distances between those.
//!
//! A point is kept in `f32` or, where that is accurate enough, in bytes at a scale of its own. Either way it lies within
//! its `error` of the true one, so by the triangle inequality a rounded distance also bounds the true one from below.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use lp_core::simd::{
    CacheLine, Extension, Instructions, Kernel, LANES, MAX_SIGNED, arch, prefetch, prefetch_all, vectorised,
};
use rayon::prelude::*;

use super::lanes::{Panel, lanes, panels};
use crate::numeric::greater;

/// Rows whose sums with a panel of [`LANES`] columns are held in registers together.
const GROUP: usize = 6;
/// Bytes are summed a segment of at most so many words at a time. Each has two halves: the first two bytes of its words,
/// and the last two.
const SEGMENT: usize = 128;
/// With more dimensions, the sum of the segments could leave 32 bits.
pub(super) const MAX_BYTES: usize = 1 << 19;
/// Flipping these bits raises four signed bytes by 128.
const RAISE: u32 = 0x8080_8080;
/// The shares of a point's length that cover the rounding of `f32`: in ‖x‖² + ‖y‖² − 2x·y, and in a coordinate.
const ROUNDING: (f32, f32) = (1e-3, 2e-7);
/// Points that one thread rounds at a time.
const POINTS_PER_TASK: usize = 1024;

/// How a coordinate is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Floats,
    /// Each half of a segment is summed in 16 bits, which without VNNI is twice as fast as in 32.
    SmallBytes,
    /// Only VNNI multiplies these exactly.
    WholeBytes,
}

impl Precision {
    /// The finest bytes that this CPU multiplies.
    pub fn bytes() -> Self {
        if Extension::Vnni.is_in(arch()) { Self::WholeBytes } else { Self::SmallBytes }
    }

    /// The greatest byte, and the greatest length of a half before rounding. A small one is at most 181 after, so that by
    /// Cauchy and Schwarz no sum leaves 16 bits.
    fn limits(self) -> (f32, f32) {
        if self == Self::WholeBytes { (127.0, 500.0) } else { (MAX_SIGNED.into(), 172.9) }
    }
}

/// Rounded points.
pub(super) struct Cloud {
    precision: Precision,
    dimensions: usize,
    /// A point's floats. Or its segments of bytes, each after a word that takes back what [`RAISE`] adds to its sums.
    words: Vec<u32>,
    terms: Vec<Terms>,
}

#[derive(Clone, Copy, Default)]
struct Terms {
    squared_norm: f32,
    /// What a byte of 1 stands for.
    step: f32,
    error: f32,
}

/// Some points, laid out as the columns of products.
pub(super) struct Columns {
    /// For each panel and each word, that word of all its points.
    words: Vec<CacheLine>,
    squared_norms: Vec<Panel>,
    steps: Vec<Panel>,
}

impl Cloud {
    /// `count` points of so many `dimensions`. Each task gets a function from `writer`, which writes a point by its number.
    pub fn new<W: FnMut(usize, &mut [f32])>(
        (count, dimensions): (usize, usize),
        precision: Precision,
        writer: impl Fn() -> W + Sync,
    ) -> Self {
        let mut cloud =
            Self { precision, dimensions, words: Vec::new(), terms: vec![Terms::default(); count] };
        let depth = cloud.depth();
        cloud.words = vec![0; count * depth];
        let tasks = cloud
            .words
            .par_chunks_mut(POINTS_PER_TASK * depth)
            .zip(cloud.terms.par_chunks_mut(POINTS_PER_TASK));
        tasks.enumerate().for_each(|(task, (words, terms))| {
            let (mut write, mut point) = (writer(), vec![[0.0; LANES]; dimensions.div_ceil(LANES)]);
            let mut bytes = vec![[0; LANES]; point.len()];
            for (number, (words, terms)) in (task * POINTS_PER_TASK..).zip(words.chunks_mut(depth).zip(terms))
            {
                write(number, &mut point.as_flattened_mut()[..dimensions]);
                if precision != Precision::Floats {
                    *terms = vectorised!(round(&point, precision, &mut bytes, words));
                } else {
                    words.copy_from_slice(cast_slice(&point.as_flattened()[..dimensions]));
                    terms.error = ROUNDING.1 * point.as_flattened().iter().map(|x| x * x).sum::<f32>().sqrt();
                }
            }
        });
        cloud
    }

    /// The words of a point.
    fn depth(&self) -> usize {
        let words = self.dimensions.div_ceil(4);
        if self.has_bytes() { words + words.div_ceil(SEGMENT) } else { self.dimensions }
    }

    #[inline(always)]
    fn words(&self, point: u32) -> &[u32] {
        &self.words[point as usize * self.depth()..][..self.depth()]
    }

    /// Whether the points are in bytes, as those of many dimensions are.
    pub fn has_bytes(&self) -> bool {
        self.precision != Precision::Floats
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// How far rounding moved a point, at most.
    pub fn error(&self, point: u32) -> f32 {
        self.terms[point as usize].error
    }

    /// For each list, the mean of its points and of the point of `others` that has its number, if there are any.
    pub fn means(&self, lists: &[&[u32]], others: Option<&Self>) -> Self {
        let mean = |number: usize, sum: &mut [f32]| {
            sum.fill(0.0);
            lists[number].iter().for_each(|&point| self.add_to(point, sum));
            others.into_iter().for_each(|others| others.add_to(number as u32, sum));
            let share = 1.0 / (lists[number].len() + usize::from(others.is_some())) as f32;
            sum.iter_mut().for_each(|sum| *sum *= share);
        };
        Self::new((lists.len(), self.dimensions), self.precision, || mean)
    }

    fn add_to(&self, point: u32, sum: &mut [f32]) {
        let (words, step) = (self.words(point), self.terms[point as usize].step);
        vectorised!({
            if !self.has_bytes() {
                return sum.iter_mut().zip(words).for_each(|(sum, &word)| *sum += f32::from_bits(word));
            }
            for (sum, segment) in sum.chunks_mut(4 * SEGMENT).zip(words.chunks(SEGMENT + 1)) {
                let bytes = cast_slice::<_, i8>(&segment[1..]);
                sum.iter_mut().zip(bytes).for_each(|(sum, &byte)| *sum += step * f32::from(byte));
            }
        });
    }

    /// Lays out these points. The columns that fill the last panel are infinitely far from every point.
    pub fn columns(&self, points: &[u32]) -> Columns {
        let (depth, (raise, padding)) =
            (self.depth(), if self.has_bytes() { (RAISE, RAISE) } else { (0, f32::MAX.to_bits()) });
        let mut words = vec![cast([padding; LANES]); points.len().div_ceil(LANES) * depth];
        for (panel, points) in
            cast_slice_mut::<_, [u32; LANES]>(&mut words).chunks_mut(depth).zip(points.chunks(LANES))
        {
            for (lane, &point) in points.iter().enumerate() {
                panel.iter_mut().zip(self.words(point)).for_each(|(line, word)| line[lane] = word ^ raise);
            }
        }
        let terms = || points.iter().map(|&point| self.terms[point as usize]);
        let squared_norms = panels(terms().map(|terms| terms.squared_norm), f32::INFINITY);
        Columns { words, squared_norms, steps: panels(terms().map(|terms| terms.step), 0.0) }
    }

    /// Calls `visit` with the place of each of these `points`, and its squared distances to the `columns`. A distance
    /// is the same whichever of its points is the column.
    pub fn scan(&self, points: &[u32], columns: &Columns, mut visit: impl FnMut(usize, &[Panel])) {
        let width = columns.steps.len();
        let mut lines = vec![[0.0; LANES]; GROUP * width];
        for (first, group) in (0..).step_by(GROUP).zip(points.chunks(GROUP)) {
            for &next in points.iter().skip(first + GROUP).take(GROUP) {
                prefetch_all(cast_slice(self.words(next)));
                prefetch(&self.terms, next as usize);
            }
            let points = std::array::from_fn(|place| group[place.min(group.len() - 1)]);
            let products = Products { cloud: self, points, columns, lines: &mut lines };
            match self.precision {
                Precision::Floats => vectorised!(products.of_floats()),
                Precision::SmallBytes => OfBytes::<false>(products).dispatch(),
                Precision::WholeBytes => OfBytes::<true>(products).dispatch(),
            }
            (0..group.len()).for_each(|place| visit(first + place, &lines[place * width..][..width]));
        }
    }
}

/// Rounds a point to `bytes`, and lays those out in `words`.
#[inline(always)]
fn round(point: &[Panel], precision: Precision, bytes: &mut [[i8; LANES]], words: &mut [u32]) -> Terms {
    const PANELS: usize = 4 * SEGMENT / LANES;
    /// Adding this rounds a small number of either sign, and leaves it in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // If the compiler sees a fold, it vectorises the loop before it two lanes at a time.
    let halves = |lanes: Panel| {
        let lanes = std::hint::black_box(lanes);
        [0, 2].map(|first| (first..LANES).step_by(4).map(|lane| lanes[lane] + lanes[lane + 1]).sum::<f32>())
    };
    let (mut largest, mut longest) = ([0.0; LANES], 0.0);
    for segment in point.chunks(PANELS) {
        let mut squares = [0.0; LANES];
        for x in segment {
            squares = lanes!(|lane| squares[lane] + x[lane] * x[lane]);
            largest = lanes!(|lane| greater(largest[lane], x[lane].abs()));
        }
        longest = halves(squares).into_iter().fold(longest, greater);
    }
    let (largest, limits) =
        (std::hint::black_box(largest).into_iter().fold(1e-15, greater), precision.limits());
    let step = greater(largest / limits.0, longest.sqrt() / limits.1);
    let (per_step, mut squared_norm, mut moved) = (step.recip(), 0.0, [0.0; LANES]);
    let segments = point.chunks(PANELS).zip(bytes.chunks_mut(PANELS));
    for ((segment, bytes), words) in segments.zip(words.chunks_mut(SEGMENT + 1)) {
        let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
        for (x, bytes) in segment.iter().zip(&mut *bytes) {
            let shifted: Panel = lanes!(|lane| x[lane] * per_step + ROUNDER);
            let whole: Panel = lanes!(|lane| shifted[lane] - ROUNDER);
            *bytes = lanes!(|lane| shifted[lane].to_bits() as i8);
            sums = lanes!(|lane| sums[lane] + whole[lane]);
            squares = lanes!(|lane| squares[lane] + whole[lane] * whole[lane]);
            moved = lanes!(|lane| moved[lane] + (x[lane] - step * whole[lane]).powi(2));
        }
        squared_norm += f64::from(halves(squares).iter().sum::<f32>());
        let [low, high] = halves(sums).map(|sum| -128 * sum as i32);
        words[0] = if precision == Precision::WholeBytes {
            cast(low + high)
        } else {
            cast([low as i16, high as i16])
        };
        let out = cast_slice_mut::<_, i8>(&mut words[1..]);
        out.copy_from_slice(&bytes.as_flattened()[..out.len()]);
    }
    let squared_norm = (squared_norm * f64::from(step).powi(2)) as f32;
    let moved = halves(moved).iter().sum::<f32>().sqrt();
    Terms { squared_norm, step, error: moved + ROUNDING.0 * (moved + squared_norm.sqrt()) }
}

/// The squared distances from a group of points to all columns.
struct Products<'a> {
    cloud: &'a Cloud,
    points: [u32; GROUP],
    columns: &'a Columns,
    lines: &'a mut [Panel],
}

impl Products<'_> {
    #[inline(always)]
    fn of_floats(self) {
        let Self { cloud, points, columns, lines } = self;
        for (number, panel) in columns.words.chunks_exact(cloud.depth()).enumerate() {
            for (line, &point) in points.iter().enumerate() {
                let mut sums = [0.0; LANES];
                for (theirs, &ours) in cast_slice::<_, Panel>(panel).iter().zip(cloud.words(point)) {
                    sums = lanes!(|lane| sums[lane] + (theirs[lane] - f32::from_bits(ours)).powi(2));
                }
                lines[line * columns.steps.len() + number] = sums;
            }
        }
    }
}

struct OfBytes<'a, const WHOLE: bool>(Products<'a>);

impl<const WHOLE: bool> Kernel for OfBytes<'_, WHOLE> {
    type Output = ();
    const EXTENSION: Option<Extension> = if WHOLE { Some(Extension::Vnni) } else { None };

    #[inline(always)]
    fn run<S: Instructions>(mut self, simd: S) {
        let (mut first, width) = (0, self.0.columns.steps.len());
        while first < width {
            first += match width - first {
                4.. if S::REGISTERS >= 32 => self.tile::<S, 4>(simd, first),
                3 if S::REGISTERS >= 32 => self.tile::<S, 3>(simd, first),
                2 if S::REGISTERS >= 32 => self.tile::<S, 2>(simd, first),
                _ => self.tile::<S, 1>(simd, first),
            };
        }
    }
}

impl<const WHOLE: bool> OfBytes<'_, WHOLE> {
    /// Takes so many `PANELS`, whose sums are held in registers together, and returns their number.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices keep the sums in registers")]
    fn tile<S: Instructions, const PANELS: usize>(&mut self, simd: S, first_panel: usize) -> usize {
        let Products { cloud, points, columns, ref mut lines } = self.0;
        let (depth, width) = (cloud.depth(), columns.steps.len());
        let (mut totals, mut first) = ([[simd.splat(0); PANELS]; GROUP], 0);
        while first < depth {
            let length = SEGMENT.min(depth - first - 1);
            let (mut ours, mut theirs) =
                ([&cloud.words[..length]; GROUP], [&columns.words[..length]; PANELS]);
            let mut sums = [[simd.splat(0); PANELS]; GROUP];
            for line in 0..GROUP {
                let row = &cloud.words[points[line] as usize * depth + first..];
                (sums[line], ours[line]) = ([simd.splat(row[0] as i32); PANELS], &row[1..][..length]);
            }
            for panel in 0..PANELS {
                theirs[panel] = &columns.words[(first_panel + panel) * depth + first + 1..][..length];
            }
            for word in 0..length {
                for line in 0..GROUP {
                    for panel in 0..PANELS {
                        let (sum, a, b) = (
                            sums[line][panel],
                            cast(theirs[panel][word]),
                            simd.splat(ours[line][word] as i32),
                        );
                        sums[line][panel] = if WHOLE {
                            simd.add_dots(sum, a, b)
                        } else {
                            simd.add::<i16>(sum, simd.short_dots(a, b))
                        };
                    }
                }
            }
            for line in 0..GROUP {
                for panel in 0..PANELS {
                    let (total, sum) = (totals[line][panel], sums[line][panel]);
                    totals[line][panel] = if WHOLE {
                        simd.add::<i32>(total, sum)
                    } else {
                        simd.add_pair_dots(total, sum, simd.splat(0x0001_0001))
                    };
                }
            }
            first += length + 1;
        }
        let (norms, steps) =
            (&columns.squared_norms[first_panel..][..PANELS], &columns.steps[first_panel..][..PANELS]);
        for line in 0..GROUP {
            let Terms { squared_norm, step, .. } = cloud.terms[points[line] as usize];
            let out = &mut lines[line * width + first_panel..][..PANELS];
            for panel in 0..PANELS {
                let (norms, steps, dots) =
                    (norms[panel], steps[panel], cast::<_, [i32; LANES]>(totals[line][panel]));
                out[panel] = lanes!(|lane| {
                    greater(
                        (squared_norm + norms[lane]) - (2.0 * step * steps[lane]) * dots[lane] as f32,
                        0.0,
                    )
                });
            }
        }
        PANELS
    }
}

#[test]
fn rounded_distances_are_within_the_errors_of_the_true_ones() {
    use rand::RngExt;

    let mut rng = lp_core::random::stream(0, "cloud", 0);
    let precisions = [Precision::Floats, Precision::SmallBytes, Precision::bytes()];
    let sizes = [(1, 37), (3, 20), (19, 37), (385, 37), (512, 70), (1100, 37)];
    for ((dimensions, count), precision) in
        sizes.into_iter().flat_map(|size| precisions.map(|precision| (size, precision)))
    {
        // Equal and opposite points of equal coordinates strain the sums most; others have any size, or one large coordinate.
        let mut coordinate = |point: usize, axis: usize| match point % 5 {
            0 => 1.0,
            1 => -1.0,
            2 => f32::from(axis == point % dimensions),
            _ => (rng.random::<f32>() - 0.5) * 10_f32.powi(point as i32 % 7 - 3),
        };
        let points = lp_core::Dense::from_fn(count, dimensions, &mut coordinate);
        let cloud = Cloud::new((count, dimensions), precision, || {
            |point, out: &mut [f32]| out.copy_from_slice(points.row(point))
        });
        let (all, mut found) = (Vec::from_iter(0..count as u32), Vec::new());
        cloud.scan(&all, &cloud.columns(&all), |_, line| found.push(line.concat()));
        for (a, b) in all.iter().flat_map(|&a| all.iter().map(move |&b| (a as usize, b as usize))) {
            let length =
                |x: &[f32], y: &[f32]| x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum::<f32>().sqrt();
            let (truth, errors) =
                (length(points.row(a), points.row(b)), cloud.error(a as u32) + cloud.error(b as u32));
            assert!((found[a][b].sqrt() - truth).abs() <= errors + 1e-5 * truth, "{dimensions}: {a} {b}");
            assert!(found[a][b] == found[b][a] && found[a][count] == f32::INFINITY);
            assert!(cloud.error(a as u32) <= 0.08 * length(points.row(a), &vec![0.0; dimensions]));
        }
    }
}
