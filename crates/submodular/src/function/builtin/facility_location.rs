//! Facility location on lists of the pairs that matter.

use std::sync::Arc;

use lp_core::{Element, Matrix};

use crate::Result;
use crate::entries::{self, for_each_in_row};
use crate::function::{Oracle, Subset};
use crate::numeric::{greater, lesser};
use lp_core::lists::{WeightedList, WeightedLists};

/// For some candidates, the targets that are nearer than their own radii. A target that no pick lists counts as
/// being at its radius, so a cost on these pairs is never above the true one.
#[derive(Clone, Debug)]
pub(crate) struct NearPairs<W> {
    lists: WeightedLists<W>,
    /// For each candidate, its place in the lists if it is listed.
    places: Vec<Option<u32>>,
    pub listed: Vec<usize>,
    pub radii: Vec<W>,
    /// What picking each candidate adds to the cost; empty if nothing.
    pub penalties: Vec<f64>,
}

impl<W: Element> NearPairs<W> {
    /// `lists` has one for each of `listed`.
    pub fn new(candidates: usize, listed: Vec<usize>, lists: WeightedLists<W>, radii: Vec<W>) -> Self {
        let mut places = vec![None; candidates];
        listed.iter().enumerate().for_each(|(place, &candidate)| places[candidate] = Some(place as u32));
        Self { lists, places, listed, radii, penalties: Vec::new() }
    }

    #[inline]
    pub fn penalty(&self, candidate: usize) -> f64 {
        self.penalties.get(candidate).copied().unwrap_or(0.0)
    }

    pub fn candidates(&self) -> usize {
        self.places.len()
    }

    pub fn lists_all(&self) -> bool {
        self.listed.len() == self.candidates()
    }

    /// The pairs that are also within these radii.
    pub fn tightened(mut self, radii: &[W]) -> Self {
        self.radii.iter_mut().zip(radii).for_each(|(ours, &theirs)| *ours = lesser(*ours, theirs));
        let radii = &self.radii[..];
        self.lists.retain(|target, distance| distance < radii[target as usize]);
        self
    }

    /// A candidate's targets and distances; none if it is not listed.
    #[inline]
    pub fn of(&self, candidate: usize) -> WeightedList<'_, W> {
        self.places[candidate].map_or_else(WeightedList::default, |place| self.lists.get(place as usize))
    }
}

/// A target's two nearest members.
#[derive(Clone, Copy, Debug)]
struct Service<W> {
    nearest: W,
    second: W,
    /// The nearest member, or the number of items if there is none.
    owner: u32,
}

/// f(S) = Σ over targets i of max sᵢⱼ over j in S, which is 0 for the empty set.
///
/// A gain, an exchange or a change takes time in the number of the item's similarities that are not 0. For rows
/// of data with no matrix of similarities, see [`Objective::FacilityLocation`](crate::Objective).
#[derive(Clone, Debug)]
pub struct FacilityLocation<W = f64> {
    pairs: Arc<NearPairs<W>>,
    service: Vec<Service<W>>,
    /// For each target, the members that list it.
    within_reach: Vec<Vec<(W, u32)>>,
    /// This and the next have a place for each item and one for no owner.
    losses: Vec<f64>,
    /// Zero between calls.
    overlap_of: Vec<f64>,
    set: Subset,
    value: f64,
}

impl FacilityLocation {
    /// The function for a matrix with a row for each item, a column for each target, and no negative entry.
    pub fn new(similarities: &Matrix) -> Result<Self> {
        entries::check(similarities, Some("facility location"))?;
        let items: Vec<usize> = (0..similarities.rows()).collect();
        let mut lists = WeightedLists::default();
        for &item in &items {
            // A similarity is a negative distance, inside a radius of 0.
            for_each_in_row(similarities, item, |target, entry| lists.push(&[target as u32], &[-entry]));
            lists.end_list();
        }
        Ok(Self::on(Arc::new(NearPairs::new(items.len(), items, lists, vec![0.0; similarities.columns()]))))
    }
}

impl<W: Element> FacilityLocation<W> {
    /// The function whose value is minus the cost on these pairs.
    pub(crate) fn on(pairs: Arc<NearPairs<W>>) -> Self {
        let items = pairs.candidates();
        Self {
            service: pairs
                .radii
                .iter()
                .map(|&radius| Service { nearest: radius, second: radius, owner: items as u32 })
                .collect(),
            within_reach: vec![Vec::new(); pairs.radii.len()],
            losses: vec![0.0; items + 1],
            overlap_of: vec![0.0; items + 1],
            set: Subset::empty(items),
            value: 0.0 - pairs.radii.iter().map(|&radius| radius.into()).sum::<f64>(),
            pairs,
        }
    }

    fn serve(&mut self, target: usize, new: Service<W>) {
        let old = std::mem::replace(&mut self.service[target], new);
        self.value += old.nearest.into() - new.nearest.into();
        self.losses[old.owner as usize] -= old.second.into() - old.nearest.into();
        self.losses[new.owner as usize] += new.second.into() - new.nearest.into();
    }
}

impl<W: Element> Service<W> {
    fn with(self, distance: W, member: u32) -> Self {
        if distance < self.nearest {
            Self { nearest: distance, second: self.nearest, owner: member }
        } else {
            Self { second: lesser(distance, self.second), ..self }
        }
    }
}

impl<W: Element> Oracle for FacilityLocation<W> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        self.pairs.penalties.is_empty()
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.pairs
            .of(item)
            .sum(&self.service, |service, distance| greater(service.nearest.into() - distance.into(), 0.0))
            - self.pairs.penalty(item)
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.losses[item] - self.pairs.penalty(item)
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.value -= self.pairs.penalty(item);
        for (target, distance) in self.pairs.clone().of(item).iter() {
            self.within_reach[target].push((distance, item as u32));
            if distance < self.service[target].second {
                self.serve(target, self.service[target].with(distance, item as u32));
            }
        }
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.value += self.pairs.penalty(item);
        let (pairs, nobody) = (self.pairs.clone(), self.items() as u32);
        for (target, distance) in pairs.of(item).iter() {
            let members = &mut self.within_reach[target];
            let place = members.iter().position(|member| member.1 as usize == item);
            members.swap_remove(place.expect("a member is within reach of the targets that it lists"));
            if distance <= self.service[target].second {
                let none =
                    Service { nearest: pairs.radii[target], second: pairs.radii[target], owner: nobody };
                let service =
                    members.iter().fold(none, |service, &(distance, member)| service.with(distance, member));
                self.serve(target, service);
            }
        }
        self.losses[item] = 0.0;
    }

    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let (list, mut gain) = (self.pairs.of(item), 0.0 - self.pairs.penalty(item));
        // Free of branches, since about half of the targets are affected and no predictor can tell which.
        let (service, overlap_of) = (&self.service[..], &mut self.overlap_of[..]);
        list.for_each(|target, distance| {
            let Service { nearest, second, owner } = service[target];
            let served = greater(nearest, distance).into();
            gain += served - distance.into();
            overlap_of[owner as usize] += greater(second.into() - served, 0.0);
        });
        let mut take = |member: usize| {
            let overlap = std::mem::take(&mut self.overlap_of[member]);
            overlaps.extend((overlap > 0.0).then_some((member, overlap)));
        };
        if self.set.members().len() < 2 * list.numbers.len() {
            self.set.members().iter().for_each(|&member| take(member));
        } else {
            list.iter().for_each(|(target, _)| take(self.service[target].owner as usize));
        }
        gain
    }
}
