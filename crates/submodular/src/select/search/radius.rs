//! The pairs that are within a radius: through a grid where the points lie in few dimensions, or else by a scan of all.

use lp_core::{Control, Lists};
use rayon::prelude::*;

use super::tiles::Tiles;
use crate::function::{Distances, Metric};

/// The grid serves if it leaves at most one pair in so many. A scan takes far less time for each.
const MIN_SAVING: usize = 40;
/// Cells are wider than the radius by this share of the greatest distance, which is far more than rounding adds.
const MARGIN: f64 = 1e-6;
/// The bits of a cell's number for each pivot. The margin keeps the cells along it fewer than that holds.
const BITS: u32 = 21;
const POINTS_PER_TASK: usize = 1024;

/// For each candidate, the targets that are at most `radius` away, in increasing order. `None` if there are more than
/// about `max_pairs`, or if `control` says stop.
pub fn within_radius(
    distances: &Distances,
    radius: f64,
    max_pairs: usize,
    control: &Control,
) -> Option<Lists> {
    let all = Vec::from_iter(0..distances.candidates());
    let most = (all.len().saturating_pow(2) / MIN_SAVING).min(max_pairs);
    let (is_within, mut lists) =
        (|from, to: u32| distances.get(from, to as usize) <= radius, Lists::default());
    if let Some(grid) = Grid::new(distances, radius).filter(|grid| grid.pairs() <= most) {
        let near = |&point: &usize| {
            let others = grid.around(grid.cells[point]).flatten().map(|entry| entry.1);
            let mut near = Vec::from_iter(others.filter(|&other| is_within(point, other)));
            near.sort_unstable();
            near
        };
        for wave in all.chunks(POINTS_PER_TASK * rayon::current_num_threads()) {
            (!control.should_stop()).then_some(())?;
            wave.par_iter().map(near).collect::<Vec<_>>().into_iter().for_each(|near| lists.push(near));
        }
        return Some(lists);
    }
    let mut tiles = Tiles::new(distances, all.len());
    tiles.add_screen(usize::MAX, control);
    let limits = vec![tiles.limit_for(radius).next_up().min(f32::MAX); distances.targets()];
    let near = tiles.lists(&all, &limits, max_pairs.min(u32::MAX as usize), control)?;
    for candidate in all {
        lists
            .push(near.get(candidate).numbers.iter().copied().filter(|&target| is_within(candidate, target)));
    }
    Some(lists)
}

/// Points in cells by their distances from three pivots. By the triangle inequality, near points have adjacent cells.
struct Grid {
    cells: Vec<u64>,
    /// Each cell and point, in order.
    sorted: Vec<(u64, u32)>,
}

impl Grid {
    /// `None` unless the distances are those of a metric, or their squares.
    fn new(distances: &Distances, radius: f64) -> Option<Self> {
        let length: fn(f64) -> f64 = match distances.metric() {
            _ if !distances.is_symmetric() => return None,
            Metric::Euclidean | Metric::Haversine => |distance| distance,
            Metric::Sqeuclidean => f64::sqrt,
            Metric::Cosine | Metric::Precomputed => return None,
        };
        let count = distances.candidates();
        let from = |pivot| Vec::from_iter((0..count).map(|point| length(distances.get(pivot, point))));
        let (mut cells, mut from_pivots) = (vec![0; count], from(0));
        // Each pivot is the point furthest from those before.
        for turn in 0..3 {
            let lengths = from((0..count).max_by(|&a, &b| from_pivots[a].total_cmp(&from_pivots[b]))?);
            let width = length(radius) + MARGIN * lengths.iter().copied().fold(0.0, f64::max);
            for ((cell, nearest), length) in cells.iter_mut().zip(&mut from_pivots).zip(lengths) {
                *cell = *cell << BITS | (1 + (length / width) as u64);
                *nearest = if turn == 0 { length } else { nearest.min(length) };
            }
        }
        let mut sorted = Vec::from_iter(cells.iter().copied().zip(0..));
        sorted.par_sort_unstable();
        Some(Self { cells, sorted })
    }

    /// The entries of the 27 cells around this one, in nine runs.
    fn around(&self, cell: u64) -> impl Iterator<Item = &[(u64, u32)]> {
        let corner = cell - (1 << (2 * BITS) | 1 << BITS | 1);
        (0..9).map(move |run| {
            let first = corner + (((run / 3) << (2 * BITS)) | ((run % 3) << BITS));
            let rest = &self.sorted[self.sorted.partition_point(|entry| entry.0 < first)..];
            &rest[..rest.partition_point(|entry| entry.0 < first + 3)]
        })
    }

    /// The pairs of points in adjacent cells.
    fn pairs(&self) -> usize {
        let cells = self.sorted.chunk_by(|a, b| a.0 == b.0);
        cells.map(|cell| cell.len() * self.around(cell[0].0).map(<[_]>::len).sum::<usize>()).sum()
    }
}

#[test]
fn the_grid_finds_the_pairs_that_a_look_at_all_does() {
    use rand::RngExt;
    let mut rng = lp_core::random::stream(0, "radius", 0);
    // Whole coordinates give copies of points, and pairs at exactly the radius.
    let values = Vec::from_iter((0..2 * 700).map(|_| f64::from(rng.random_range(-90..=90))));
    let cases = [(Metric::Euclidean, 5.0), (Metric::Euclidean, 0.0), (Metric::Sqeuclidean, 25.0)];
    for (metric, radius) in cases.into_iter().chain([(Metric::Haversine, 300.0)]) {
        let points = lp_core::Dense::new(700, 2, values.clone()).unwrap();
        let distances = Distances::new(points.into(), metric).unwrap();
        assert!(Grid::new(&distances, radius).unwrap().pairs() <= 700 * 700 / MIN_SAVING);
        let lists = within_radius(&distances, radius, usize::MAX, &Control::new()).unwrap();
        for (point, near) in lists.iter().enumerate() {
            let expected = (0..700).filter(|&other| distances.get(point, other as usize) <= radius);
            assert_eq!(near, Vec::from_iter(expected));
        }
    }
}
