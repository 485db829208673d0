//! Rows as rounded points, and the squared distances between those.
//!
//! A point is kept in `f32` or, where that is accurate enough, in bytes at a scale of its own. Either way it lies within
//! its `error` of the true one, so by the triangle inequality a rounded distance also bounds the true one from below.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use lp_core::simd::{
    CacheLine, Instructions, Kernel, LANES, MAX_SIGNED, prefetch, prefetch_all, set_bits, vectorised,
};
use rayon::prelude::*;

use crate::numeric::greater;

/// Rows whose sums with a panel of [`LANES`] columns are held in registers together.
const GROUP: usize = 6;
/// Bytes are multiplied and summed in 16 bits, which is twice as fast as in 32. Each half of a word has its own sum, over
/// a segment of at most so many words. A half's length is at most the second number before rounding and 181 after, so
/// that by Cauchy and Schwarz no sum leaves 16 bits.
const SEGMENT: usize = 128;
const MAX_LENGTH: f32 = 172.9;
/// Flipping these bits raises four signed bytes by 128.
const RAISE: u32 = 0x8080_8080;
/// The shares of a point's length that cover the rounding of `f32`: in ‖x‖² + ‖y‖² − 2x·y, and in a coordinate.
const ROUNDING: (f32, f32) = (1e-3, 2e-7);
/// Points that one thread rounds at a time.
const POINTS_PER_TASK: usize = 1024;

/// A number for each column of a panel.
pub(super) type Panel = [f32; LANES];

/// Rounded points.
pub(super) struct Cloud {
    has_bytes: bool,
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
        has_bytes: bool,
        writer: impl Fn() -> W + Sync,
    ) -> Self {
        let mut cloud =
            Self { has_bytes, dimensions, words: Vec::new(), terms: vec![Terms::default(); count] };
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
                if has_bytes {
                    *terms = Round { point: &point, bytes: &mut bytes, words }.dispatch();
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
        if self.has_bytes { words + words.div_ceil(SEGMENT) } else { self.dimensions }
    }

    #[inline(always)]
    fn words(&self, point: u32) -> &[u32] {
        &self.words[point as usize * self.depth()..][..self.depth()]
    }

    /// Whether the points are in bytes, as those of many dimensions are.
    pub fn has_bytes(&self) -> bool {
        self.has_bytes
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
        Self::new((lists.len(), self.dimensions), self.has_bytes, || mean)
    }

    fn add_to(&self, point: u32, sum: &mut [f32]) {
        let (words, step) = (self.words(point), self.terms[point as usize].step);
        vectorised!({
            if !self.has_bytes {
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
            (self.depth(), if self.has_bytes { (RAISE, RAISE) } else { (0, f32::MAX.to_bits()) });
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
            Products { cloud: self, points, columns, lines: &mut lines }.dispatch();
            (0..group.len()).for_each(|place| visit(first + place, &lines[place * width..][..width]));
        }
    }
}

/// As `std::array::from_fn`, which is not always inlined and then has no vector instructions.
#[inline(always)]
fn lanes<T: Copy + Default, const N: usize>(entry: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = entry(lane);
    }
    lanes
}

/// These numbers in whole panels.
pub(super) fn panels(numbers: impl ExactSizeIterator<Item = f32>, padding: f32) -> Vec<Panel> {
    let mut panels = vec![[padding; LANES]; numbers.len().div_ceil(LANES)];
    panels.as_flattened_mut().iter_mut().zip(numbers).for_each(|(out, number)| *out = number);
    panels
}

/// Rounds a point to bytes.
struct Round<'a> {
    point: &'a [Panel],
    bytes: &'a mut [[i8; LANES]],
    words: &'a mut [u32],
}

impl Kernel for Round<'_> {
    type Output = Terms;

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> Terms {
        const PANELS: usize = 4 * SEGMENT / LANES;
        let halves = |lanes: Panel| {
            [0, 2]
                .map(|first| (first..LANES).step_by(4).map(|lane| lanes[lane] + lanes[lane + 1]).sum::<f32>())
        };
        let (mut largest, mut longest) = ([0.0; LANES], 0.0);
        for segment in self.point.chunks(PANELS) {
            let mut squares = [0.0; LANES];
            for x in segment {
                squares = lanes(
                    #[inline(always)]
                    |lane| squares[lane] + x[lane] * x[lane],
                );
                largest = lanes(
                    #[inline(always)]
                    |lane| greater(largest[lane], x[lane].abs()),
                );
            }
            longest = halves(std::hint::black_box(squares)).into_iter().fold(longest, greater);
        }
        let largest = std::hint::black_box(largest).into_iter().fold(1e-15, greater);
        let step = greater(largest / f32::from(MAX_SIGNED), longest.sqrt() / MAX_LENGTH);
        let (mut squared_norm, mut moved) = (0.0, [0.0; LANES]);
        let segments = self.point.chunks(PANELS).zip(self.bytes.chunks_mut(PANELS));
        for ((segment, bytes), words) in segments.zip(self.words.chunks_mut(SEGMENT + 1)) {
            let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
            for (x, bytes) in segment.iter().zip(&mut *bytes) {
                *bytes = simd.scaled_differences(x, &[0.0; LANES], step.recip());
                let whole: Panel = lanes(
                    #[inline(always)]
                    |lane| f32::from(bytes[lane]),
                );
                sums = lanes(
                    #[inline(always)]
                    |lane| sums[lane] + whole[lane],
                );
                squares = lanes(
                    #[inline(always)]
                    |lane| squares[lane] + whole[lane] * whole[lane],
                );
                moved = lanes(
                    #[inline(always)]
                    |lane| moved[lane] + (x[lane] - step * whole[lane]).powi(2),
                );
            }
            squared_norm += f64::from(std::hint::black_box(squares).iter().sum::<f32>());
            words[0] = cast(halves(std::hint::black_box(sums)).map(|sum| (-128 * sum as i32) as i16));
            let out = cast_slice_mut::<_, i8>(&mut words[1..]);
            out.copy_from_slice(&bytes.as_flattened()[..out.len()]);
        }
        let squared_norm = (squared_norm * f64::from(step).powi(2)) as f32;
        let moved = std::hint::black_box(moved).iter().sum::<f32>().sqrt();
        Terms { squared_norm, step, error: moved + ROUNDING.0 * (moved + squared_norm.sqrt()) }
    }
}

/// The squared distances from a group of points to all columns.
struct Products<'a> {
    cloud: &'a Cloud,
    points: [u32; GROUP],
    columns: &'a Columns,
    lines: &'a mut [Panel],
}

impl Kernel for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        let Self { cloud, points, columns, lines } = self;
        let (depth, width) = (cloud.depth(), columns.steps.len());
        let (rows, terms) =
            (points.map(|point| cloud.words(point)), points.map(|point| cloud.terms[point as usize]));
        for (number, panel) in columns.words.chunks_exact(depth).enumerate() {
            if !cloud.has_bytes {
                for (line, row) in rows.iter().enumerate() {
                    let mut sums = [0.0; LANES];
                    for (theirs, &ours) in cast_slice::<_, Panel>(panel).iter().zip(*row) {
                        sums = lanes(
                            #[inline(always)]
                            |lane| sums[lane] + (theirs[lane] - f32::from_bits(ours)).powi(2),
                        );
                    }
                    lines[line * width + number] = sums;
                }
                continue;
            }
            let mut totals = [simd.splat(0); GROUP];
            for (first, segment) in (0..).step_by(SEGMENT + 1).zip(panel.chunks(SEGMENT + 1)) {
                let (theirs, mut sums) = (&segment[1..], [simd.splat(0); GROUP]);
                let mut ours = rows;
                for line in 0..GROUP {
                    sums[line] = simd.splat(rows[line][first] as i32);
                    ours[line] = &rows[line][first + 1..][..theirs.len()];
                }
                for word in 0..theirs.len() {
                    for line in 0..GROUP {
                        let dots = simd.short_dots(cast(theirs[word]), simd.splat(ours[line][word] as i32));
                        sums[line] = simd.add::<i16>(sums[line], dots);
                    }
                }
                for line in 0..GROUP {
                    totals[line] = simd.add_pair_dots(totals[line], sums[line], simd.splat(0x0002_0002));
                }
            }
            let (norms, steps) = (&columns.squared_norms[number], &columns.steps[number]);
            for line in 0..GROUP {
                let (Terms { squared_norm, step, .. }, twice) =
                    (terms[line], cast::<_, [i32; LANES]>(totals[line]));
                lines[line * width + number] = lanes(
                    #[inline(always)]
                    |lane| {
                        greater((squared_norm + norms[lane]) - (step * steps[lane]) * twice[lane] as f32, 0.0)
                    },
                );
            }
        }
    }
}

/// Calls `visit` with each column whose entry in `line` is at most `limit(own, the column's term)`, and with
/// that entry. It returns the next `own`. An infinite entry never passes, whatever the limit.
#[inline(always)]
pub(super) fn for_each_within(
    line: &[Panel],
    (own, terms): (f32, &[Panel]),
    limit: impl Fn(f32, f32) -> f32,
    visit: impl FnMut(usize, f32) -> f32,
) {
    struct Within<'a, L, V>(&'a [Panel], f32, &'a [Panel], L, V);

    impl<L: Fn(f32, f32) -> f32, V: FnMut(usize, f32) -> f32> Kernel for Within<'_, L, V> {
        type Output = ();

        #[inline(always)]
        fn run<S: Instructions>(self, simd: S) {
            let Self(line, mut own, terms, limit, mut visit) = self;
            // Four panels to a mask, so that fewer branches are mispredicted.
            for (first, (line, terms)) in (0..).step_by(4 * LANES).zip(line.chunks(4).zip(terms.chunks(4))) {
                let mut mask = 0;
                for (panel, (line, terms)) in line.iter().zip(terms).enumerate() {
                    let excesses = lanes(
                        #[inline(always)]
                        |lane| line[lane] - limit(own, terms[lane]),
                    );
                    mask |= u64::from(simd.at_most(&excesses, 0.0)) << (panel * LANES);
                }
                for place in set_bits(mask) {
                    let entry = line.as_flattened()[place];
                    if entry <= limit(own, terms.as_flattened()[place]) {
                        own = visit(first + place, entry);
                    }
                }
            }
        }
    }
    Within(line, own, terms, limit, visit).dispatch();
}

/// The least entry among the columns with each remainder by `N`, above its column, so that the keys order as the entries do.
#[inline]
pub(super) fn minima<const N: usize>(line: &[Panel]) -> [u64; N] {
    vectorised!({
        // The bits of floats that are not negative order as the floats do.
        let (mut least, mut firsts) = ([i32::MAX; N], [0; N]);
        let (whole, rest) = cast_slice::<_, i32>(line).as_chunks::<N>();
        let mut last = least;
        last[..rest.len()].copy_from_slice(rest);
        for number in 0..whole.len() + usize::from(!rest.is_empty()) {
            let entries = whole.get(number).unwrap_or(&last);
            firsts = lanes(
                #[inline(always)]
                |lane| if entries[lane] < least[lane] { (number * N) as u32 } else { firsts[lane] },
            );
            least = lanes(
                #[inline(always)]
                |lane| least[lane].min(entries[lane]),
            );
        }
        lanes(
            #[inline(always)]
            |lane| (least[lane] as u64) << 32 | u64::from(firsts[lane] + lane as u32),
        )
    })
}

#[test]
fn rounded_distances_are_within_the_errors_of_the_true_ones() {
    use rand::RngExt;

    let mut rng = lp_core::random::stream(0, "cloud", 0);
    for (dimensions, has_bytes) in
        [(1, false), (19, false), (3, true), (385, true), (512, true), (1100, true)]
    {
        // Equal and opposite points of equal coordinates strain the sums most; others have any size, or one large coordinate.
        let mut coordinate = |point: usize, axis: usize| match point % 5 {
            0 => 1.0,
            1 => -1.0,
            2 => f32::from(axis == point % dimensions),
            _ => (rng.random::<f32>() - 0.5) * 10_f32.powi(point as i32 % 7 - 3),
        };
        let points = lp_core::Dense::from_fn(37, dimensions, &mut coordinate);
        let cloud = Cloud::new((37, dimensions), has_bytes, || {
            |point, out: &mut [f32]| out.copy_from_slice(points.row(point))
        });
        let (all, mut found) = (Vec::from_iter(0..37), Vec::new());
        cloud.scan(&all, &cloud.columns(&all), |_, line| found.push(line.concat()));
        for (a, b) in all.iter().flat_map(|&a| all.iter().map(move |&b| (a as usize, b as usize))) {
            let length =
                |x: &[f32], y: &[f32]| x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum::<f32>().sqrt();
            let (truth, errors) =
                (length(points.row(a), points.row(b)), cloud.error(a as u32) + cloud.error(b as u32));
            assert!((found[a][b].sqrt() - truth).abs() <= errors + 1e-5 * truth, "{dimensions}: {a} {b}");
            assert!(found[a][b] == found[b][a] && found[a][37] == f32::INFINITY);
            assert!(cloud.error(a as u32) <= 0.08 * length(points.row(a), &vec![0.0; dimensions]));
        }
    }
}
