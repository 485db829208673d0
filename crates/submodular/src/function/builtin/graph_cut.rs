//! Similarity to the whole, less redundancy among the picks.

use crate::Result;
use crate::error::check_amounts;
use crate::function::{Oracle, Similarity, Subset};

/// f(S) = Σ sᵢⱼ over all i and j in S − λ·Σ sᵢⱼ over i and j in S, for a redundancy λ ≥ 0. With λ = 1 it is the
/// cut of the similarity graph, and up to ½ it is monotone.
///
/// No matrix is held: an item's similarities are computed when its gain is first asked for.
#[derive(Clone, Debug)]
pub struct GraphCut<'a> {
    similarity: Similarity<'a>,
    redundancy: f64,
    /// Each item's similarity to all items, where it has been computed.
    degrees: Vec<Option<f64>>,
    degree_bounds: Option<Vec<f64>>,
    /// The additions and removals since S was last empty.
    changes: Vec<(usize, f64)>,
    /// For each item, how many of the changes it has seen, and its similarity to S at that time.
    seen: Vec<(usize, f64)>,
    set: Subset,
    value: f64,
}

impl<'a> GraphCut<'a> {
    /// The function for this similarity and redundancy.
    pub fn new(similarity: Similarity<'a>, redundancy: f64) -> Result<Self> {
        check_amounts("the redundancy", [redundancy])?;
        let items = similarity.items();
        let (degrees, seen, set) = (vec![None; items], vec![(0, 0.0); items], Subset::empty(items));
        Ok(Self {
            similarity,
            redundancy,
            degrees,
            degree_bounds: None,
            changes: Vec::new(),
            seen,
            set,
            value: 0.0,
        })
    }

    /// Lets lazy methods pass over most items without computing their degrees, which are at most these.
    pub(crate) fn with_degree_bounds(self, bounds: Vec<f64>) -> Self {
        Self { degree_bounds: Some(bounds), ..self }
    }

    /// The similarity of each of `items` to all items.
    pub(crate) fn degrees(&mut self, items: &[usize]) -> Vec<f64> {
        let unknown: Vec<usize> =
            items.iter().copied().filter(|&item| self.degrees[item].is_none()).collect();
        if !unknown.is_empty() {
            unknown
                .iter()
                .zip(self.similarity.degrees(&unknown))
                .for_each(|(&item, degree)| self.degrees[item] = Some(degree));
        }
        items.iter().filter_map(|&item| self.degrees[item]).collect()
    }

    /// What an item outside S adds to Σ sᵢⱼ within S, or a member has added, times λ.
    fn penalty(&mut self, item: usize) -> f64 {
        let (seen, to_set) = &mut self.seen[item];
        *to_set += self.changes[*seen..]
            .iter()
            .map(|&(other, sign)| sign * self.similarity.get(item, other))
            .sum::<f64>();
        *seen = self.changes.len();
        let own = self.similarity.get(item, item);
        self.redundancy * (2.0 * *to_set + if self.set.contains(item) { -own } else { own })
    }

    fn marginal(&mut self, item: usize) -> f64 {
        self.degrees(&[item])[0] - self.penalty(item)
    }
}

impl Oracle for GraphCut<'_> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        self.redundancy <= 0.5
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.marginal(item)
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.marginal(item)
    }

    fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> {
        let degrees = match &self.degree_bounds {
            Some(bounds) => items.iter().map(|&item| self.degrees[item].unwrap_or(bounds[item])).collect(),
            None => self.degrees(items),
        };
        items.iter().zip(degrees).map(|(&item, degree)| degree - self.penalty(item)).collect()
    }

    fn add(&mut self, item: usize) {
        self.value += self.marginal(item);
        self.set.insert(item);
        self.changes.push((item, 1.0));
    }

    fn remove(&mut self, item: usize) {
        let value = self.value - self.marginal(item);
        self.set.remove(item);
        self.value = self.set.value_or_zero(value);
        self.changes.push((item, -1.0));
        if self.set.members().is_empty() {
            self.changes.clear();
            self.seen.fill((0, 0.0));
        }
    }

    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let overlap = |&member: &usize| (member, 2.0 * self.redundancy * self.similarity.get(item, member));
        overlaps.extend(self.set.members().iter().map(overlap));
        self.marginal(item)
    }
}
