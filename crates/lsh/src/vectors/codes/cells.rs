//! The centres of the cells, and which cells a query visits.
//!
//! A cell's remoteness is (d/d₁ − 1)·√n, where d is its squared distance from the query, d₁ is that of the nearest
//! cell, and n cells are as near as it. A query visits the cells within a reach, and so visits more of them where
//! many are about equally near. That scans a fifth less than a fixed number of cells does for the same recall.

use lp_core::Dense;
use lp_core::distance::dot;
use lp_core::simd::{Instructions, Kernel, vectorised};

use super::Effort;
use super::estimates::{count_at_most, for_each_at_most, least};
use super::layout::Layout;
use super::product::multiply;
use crate::store::{self, Builder, Store, ensure};

/// Halvings of the interval in which the farthest visited cell lies. Each leaves fewer needless visits.
const HALVINGS: usize = 9;

pub struct Cells {
    centres: Dense<'static, f32>,
    /// −2 times the centres, one in each column.
    doubled: Dense<'static, f32>,
    squares: Vec<f32>,
}

impl Cells {
    pub fn new(centres: Dense<'static, f32>) -> Self {
        let squares = centres.iter_rows().map(|centre| dot(centre, centre) as f32).collect();
        Self { doubled: centres.transposed().map(|value| -2.0 * value), centres, squares }
    }

    pub fn open(store: &Store, width: usize) -> store::Result<Self> {
        let values = store.section("codes.cells")?.all()?.to_vec();
        ensure(!values.is_empty(), "cells")?;
        Dense::new(values.len() / width, width, values).map(Self::new).map_err(store::Error::damaged)
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.section("codes.cells", self.centres.values());
    }

    pub fn count(&self) -> usize {
        self.centres.rows()
    }

    #[inline]
    pub fn centres(&self) -> &Dense<'static, f32> {
        &self.centres
    }

    /// The squared distance from each query to every centre.
    pub fn distances(&self, projections: &Dense<'_, f32>) -> Dense<'static, f32> {
        let mut distances = Dense::zeros(projections.rows(), self.count());
        multiply(distances.values_mut(), projections.values(), &self.doubled);
        for (row, projection) in
            distances.values_mut().chunks_exact_mut(self.count()).zip(projections.iter_rows())
        {
            let own = dot(projection, projection) as f32;
            // Rounding can leave a distance at or under zero, and the nearest one is a divisor.
            let smallest = (own * f32::EPSILON).max(f32::MIN_POSITIVE);
            vectorised(
                #[inline(always)]
                || {
                    row.iter_mut()
                        .zip(&self.squares)
                        .for_each(|(value, square)| *value = (*value + square + own).max(smallest))
                },
            );
        }
        distances
    }
}

/// The remoteness of each cell, from a query's distances.
pub fn remoteness(distances: &[f32]) -> impl Fn(usize) -> f32 {
    let mut sorted = distances.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    move |cell| {
        let as_near = sorted.partition_point(|&other| other <= distances[cell]);
        ((distances[cell] / sorted[0] - 1.0) * (as_near as f32).sqrt()).min(f32::MAX)
    }
}

/// A cell that a query visits, and the squared distance to its centre.
#[derive(Clone, Copy)]
pub struct Probe {
    pub cell: u32,
    pub distance: f32,
}

/// Appends the cells that a query with these distances visits, the nearest first.
pub fn route(distances: &[f32], effort: &Effort, layout: &Layout, probes: &mut Vec<Probe>) {
    let start = probes.len();
    WithinReach { distances, reach: effort.reach, probes }.dispatch();
    if probes[start..].iter().map(|probe| layout.size(probe.cell)).sum::<usize>() < effort.min_scanned {
        probes.truncate(start);
        let mut all: Vec<Probe> =
            distances.iter().zip(0..).map(|(&distance, cell)| Probe { cell, distance }).collect();
        all.sort_unstable_by_key(|probe| (probe.distance.to_bits(), probe.cell));
        let mut scanned = 0;
        let is_needed = |probe: &Probe| {
            let is_needed = scanned < effort.min_scanned;
            scanned += layout.size(probe.cell);
            is_needed
        };
        probes.extend(all.into_iter().take_while(is_needed));
    }
}

struct WithinReach<'a> {
    distances: &'a [f32],
    reach: f32,
    probes: &'a mut Vec<Probe>,
}

impl Kernel for WithinReach<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        let nearest = least(self.distances);
        let (mut inside, mut outside) = (self.reach / (self.distances.len() as f32).sqrt(), self.reach);
        for _ in 0..HALVINGS {
            let excess = inside.sqrt() * outside.sqrt();
            let count = count_at_most(simd, self.distances, nearest * (1.0 + excess));
            if excess * (count as f32).sqrt() <= self.reach { inside = excess } else { outside = excess }
        }
        let start = self.probes.len();
        for_each_at_most(simd, self.distances, nearest * (1.0 + outside), |cell| {
            self.probes.push(Probe { cell: cell as u32, distance: self.distances[cell] });
        });
        if let Some(place) = self.probes[start..].iter().position(|probe| probe.distance == nearest) {
            self.probes.swap(start, start + place);
        }
    }
}
