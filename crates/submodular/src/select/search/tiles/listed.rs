//! The passes for a sparse precomputed matrix, in time that follows its entries and not its pairs.

use lp_core::Sparse;
use lp_core::lists::WeightedLists;

use super::plain::rounded_down;
use super::{Nearest, Tiles};

/// Tiles of which all but the entries in `near` are known in advance.
pub(super) struct Listed<'t> {
    tiles: &'t Tiles<'t>,
    near: &'t Sparse<'t>,
}

impl Tiles<'_> {
    pub(super) fn listed(&self) -> Option<Listed<'_>> {
        self.distances.listed().map(|near| Listed { tiles: self, near })
    }

    /// No radius need exceed this, and none may if the pairs within it are to be listed.
    pub fn reach(&self, target: usize) -> f32 {
        self.listed().map_or(f32::INFINITY, |listed| listed.absent(target))
    }
}

impl Listed<'_> {
    fn entry(&self, target: usize, distance: f64) -> f32 {
        rounded_down(distance * self.tiles.distances.weight(target) / self.tiles.unit)
    }

    fn absent(&self, target: usize) -> f32 {
        self.entry(target, self.tiles.distances.absent)
    }

    fn of(&self, candidate: usize) -> impl Iterator<Item = (usize, f32)> {
        let (targets, distances) = self.near.row(candidate);
        targets
            .iter()
            .zip(distances)
            .map(|(&target, &distance)| (target as usize, self.entry(target as usize, distance)))
    }

    pub fn pairs(&self, candidates: &[usize]) -> usize {
        candidates.iter().map(|&candidate| self.near.row(candidate).0.len()).sum()
    }

    pub fn sums(&self, candidates: &[usize], limits: &[f32], term: impl Fn(f32, f32) -> f32) -> Vec<f64> {
        let term = |target: usize, entry| f64::from(term(limits[target], entry));
        let if_none: f64 = (0..limits.len()).map(|target| term(target, self.absent(target))).sum();
        let change = |(target, entry)| term(target, entry) - term(target, self.absent(target));
        candidates.iter().map(|&candidate| if_none + self.of(candidate).map(change).sum::<f64>()).collect()
    }

    pub fn lists(&self, candidates: &[usize], radii: &[f32]) -> WeightedLists<f32> {
        let mut lists = WeightedLists::default();
        for &candidate in candidates {
            let within = self.of(candidate).filter(|&(target, entry)| entry < radii[target]);
            within.for_each(|(target, entry)| lists.push(&[target as u32], &[entry]));
            lists.end_list();
        }
        lists
    }

    pub fn nearest<const RANKS: usize>(&self, picks: &[usize]) -> Vec<Nearest<RANKS>> {
        let unserved = |target| {
            let entries =
                std::array::from_fn(
                    |rank| if rank < picks.len() { self.absent(target) } else { f32::INFINITY },
                );
            Nearest::<RANKS> { entries, owner: 0 }
        };
        let mut nearest: Vec<_> = (0..self.near.columns()).map(unserved).collect();
        for (place, &pick) in picks.iter().enumerate() {
            for (target, mut entry) in self.of(pick) {
                let Nearest { entries, owner } = &mut nearest[target];
                *owner = if entry < entries[0] { place } else { *owner };
                entries
                    .iter_mut()
                    .take(picks.len())
                    .for_each(|rank| (*rank, entry) = (rank.min(entry), rank.max(entry)));
            }
        }
        nearest
    }
}
