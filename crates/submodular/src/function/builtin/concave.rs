//! The oracle of a function that sums a concave curve over columns.

use rayon::prelude::*;

use super::{Curve, Features};
use crate::entries::sum_row;
use crate::function::{Oracle, Subset};

/// Items whose gains one thread takes at a time.
const ITEMS_PER_TASK: usize = 512;
/// Gains that are refreshed together, so that their rows are fetched from memory side by side.
const BATCH: usize = 8;
/// A column that more picks share than this is passed over when looking for an exchange: each of them matters
/// little to it, and there are many to visit.
const MAX_SHARERS: usize = 128;

/// The oracle of some [`Features`]. A gain or a change takes time in the length of the row.
#[derive(Clone, Debug)]
pub struct ConcaveOverFeatures<'a> {
    features: Features<'a>,
    totals: Vec<f64>,
    /// For a root, each column's total and its root; otherwise empty.
    roots: Vec<[f64; 2]>,
    /// For the other curves, how far each column is from its cap.
    room: Vec<f64>,
    sharers: Sharers,
    /// Zero between calls.
    overlap_of: Vec<f64>,
    set: Subset,
    value: f64,
}

/// For each column, the members that have something in it.
#[derive(Clone, Debug)]
enum Sharers {
    /// For coverage, where only a sole one matters: their count, and the exclusive or of their numbers.
    Counted(Vec<[u32; 2]>),
    /// Each with its amount.
    Listed(Vec<Vec<(u32, f64)>>),
}

impl Sharers {
    /// Notes that `item` joins or leaves a column, and returns the column's new total.
    #[inline(always)]
    fn change(&mut self, column: usize, total: f64, (item, amount): (u32, f64), joins: bool) -> f64 {
        match self {
            Self::Counted(columns) => {
                let [count, members] = &mut columns[column];
                (*count, *members) = (if joins { *count + 1 } else { *count - 1 }, *members ^ item);
                f64::from(*count) * amount
            }
            Self::Listed(columns) if joins => {
                columns[column].push((item, amount));
                total + amount
            }
            // Summed afresh, because a root magnifies what a subtraction would leave behind.
            Self::Listed(columns) => {
                columns[column].retain(|sharer| sharer.0 != item);
                columns[column].iter().fold(0.0, |total, sharer| total + sharer.1)
            }
        }
    }

    /// Calls `visit(member, amount)` for those that a newcomer to a column with this total could stand in for.
    #[inline(always)]
    fn for_each_rival(&self, column: usize, total: f64, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Counted(columns) if columns[column][0] == 1 => visit(columns[column][1] as usize, total),
            Self::Listed(columns) if columns[column].len() <= MAX_SHARERS => {
                columns[column].iter().for_each(|&(member, amount)| visit(member as usize, amount));
            }
            _ => {}
        }
    }
}

impl<'a> ConcaveOverFeatures<'a> {
    pub(super) fn new(features: Features<'a>) -> Self {
        let (items, columns) = (features.items(), features.caps.len());
        let (roots, room) = match features.curve {
            Curve::Root => (vec![[0.0; 2]; columns], Vec::new()),
            Curve::Covered | Curve::Capped => (Vec::new(), features.caps.to_vec()),
        };
        let sharers = match features.curve {
            Curve::Covered => Sharers::Counted(vec![[0; 2]; columns]),
            Curve::Capped | Curve::Root => Sharers::Listed(vec![Vec::new(); columns]),
        };
        let (totals, overlap_of) = (vec![0.0; columns], vec![0.0; items]);
        Self { features, totals, roots, room, sharers, overlap_of, set: Subset::empty(items), value: 0.0 }
    }

    /// The total that S has in each column.
    pub(crate) fn totals(&self) -> &[f64] {
        &self.totals
    }

    #[inline]
    fn gain_of(&self, item: usize) -> f64 {
        match self.features.curve {
            Curve::Root => sum_row(&self.features.matrix, item, &self.roots, |[total, root], entry| {
                (total + entry).sqrt() - root
            }),
            Curve::Covered | Curve::Capped => self.features.sum_limited(item, &self.room),
        }
    }

    /// Changes the totals in the columns of `item`, which joins or leaves.
    fn update(&mut self, item: usize, joins: bool) {
        let Self { features, totals, roots, room, sharers, value, .. } = self;
        let mut difference = 0.0;
        features.for_each_amount(
            item,
            #[inline(always)]
            |column, amount| {
                let total = sharers.change(column, totals[column], (item as u32, amount), joins);
                let worth = features.worth(column, total);
                difference += worth - features.worth(column, std::mem::replace(&mut totals[column], total));
                match features.curve {
                    Curve::Root => roots[column] = [total, worth],
                    Curve::Covered | Curve::Capped => room[column] = features.caps[column] - worth,
                }
            },
        );
        *value += difference;
    }
}

impl Oracle for ConcaveOverFeatures<'_> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        true
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.gain_of(item)
    }

    fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> {
        if items.len() < ITEMS_PER_TASK {
            return items.iter().map(|&item| self.gain_of(item)).collect();
        }
        items.par_iter().with_min_len(ITEMS_PER_TASK).map(|&item| self.gain_of(item)).collect()
    }

    fn batch(&self) -> usize {
        BATCH
    }

    fn loss(&mut self, item: usize) -> f64 {
        let mut loss = 0.0;
        self.features.for_each_amount(item, |column, amount| {
            let total = self.totals[column];
            loss +=
                self.features.worth(column, total) - self.features.worth(column, (total - amount).max(0.0));
        });
        loss
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.update(item, true);
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.update(item, false);
        self.value = self.set.value_or_zero(self.value);
    }

    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let Self { features, totals, sharers, overlap_of, .. } = self;
        let (first, mut gain) = (overlaps.len(), 0.0);
        features.for_each_amount(item, |column, amount| {
            let rise = |total: f64| features.worth(column, total + amount) - features.worth(column, total);
            let now = rise(totals[column]);
            gain += now;
            sharers.for_each_rival(column, totals[column], |member, share| {
                let overlap = rise((totals[column] - share).max(0.0)) - now;
                if overlap > 0.0 {
                    overlaps.extend((overlap_of[member] == 0.0).then_some((member, 0.0)));
                    overlap_of[member] += overlap;
                }
            });
        });
        overlaps[first..]
            .iter_mut()
            .for_each(|(member, overlap)| *overlap = std::mem::take(&mut overlap_of[*member]));
        gain
    }
}
