//! A set of columns and weighted rows, with the effect of each flip kept up to date.

use super::min_tree::{CHILD_BITS, MinTree, NONE};
use crate::search::indices::Lists;
use crate::search::instance::Instance;

/// Set in the key of a column that may not be removed yet.
const LOCKED: u64 = 1 << 63;
/// Times must fit between a key's score and its child bits.
pub(super) const LAST_TIME: u32 = u32::MAX >> CHILD_BITS;

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Its chosen columns less its demand.
    pub surplus: i32,
    /// The XOR of its chosen columns, which names a sole one.
    pub owners: u32,
    pub weight: i32,
    /// Its place among the uncovered rows, while it is one.
    place: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    /// While it is chosen: the weight of the rows that have none to spare.
    pub loss: i32,
    /// One over its cost, in some unit.
    pub worth: f32,
    /// When it was last flipped.
    pub time: u32,
    pub is_chosen: bool,
    pub is_locked: bool,
}

impl Column {
    /// Orders chosen columns for removal: unlocked first, then by loss per cost, then oldest first.
    #[inline(always)]
    fn key(&self) -> u64 {
        let score = u64::from((self.loss as f32 * self.worth).to_bits());
        (u64::from(self.is_locked) * LOCKED) | score << 32 | u64::from(self.time << CHILD_BITS)
    }
}

pub(super) struct State<'a> {
    pub by_column: &'a Lists,
    pub by_row: &'a Lists,
    pub rows: Vec<Row>,
    pub columns: Vec<Column>,
    /// For each column, the weight of its uncovered rows.
    pub gains: Vec<i32>,
    pub uncovered: Vec<u32>,
    /// The weight of the uncovered rows.
    pub penalty: i64,
    /// Counts what was done, in entries visited.
    pub work: usize,
    removals: MinTree,
    has_unit_demands: bool,
    /// Room for the rows of a column that need more than a count.
    pub scratch: Vec<u32>,
}

impl<'a> State<'a> {
    /// The state at the `chosen` columns, which were last flipped at these times.
    pub fn new(
        instance: &'a Instance,
        chosen: &[u32],
        weights: &[i32],
        times: impl Iterator<Item = u32>,
    ) -> Self {
        let row =
            |(&demand, &weight): (&u32, &i32)| Row { surplus: -(demand as i32), owners: 0, weight, place: 0 };
        let cheapest = instance.costs.iter().copied().fold(f64::MAX, f64::min);
        let column = |(cost, time): (&f64, u32)| {
            let worth = ((cheapest / cost) as f32).max(1e-30);
            Column { loss: 0, worth, time, is_chosen: false, is_locked: false }
        };
        let mut state = Self {
            by_column: &instance.columns,
            by_row: instance.rows(),
            rows: instance.demands.iter().zip(weights).map(row).collect(),
            columns: instance.costs.iter().zip(times).map(column).collect(),
            gains: vec![0; instance.column_count()],
            uncovered: Vec::new(),
            penalty: 0,
            work: instance.size(),
            removals: MinTree::new(instance.column_count()),
            has_unit_demands: instance.demands.iter().all(|&demand| demand == 1),
            scratch: vec![0; instance.columns.iter().map(<[u32]>::len).max().unwrap_or(0) + 1],
        };
        state.choose_all(chosen);
        state
    }

    /// From nothing chosen. Adding the columns one by one would raise and lower the gain of every other.
    fn choose_all(&mut self, chosen: &[u32]) {
        for &column in chosen {
            for &number in &self.by_column[column] {
                let row = &mut self.rows[number as usize];
                (row.surplus, row.owners) = (row.surplus + 1, row.owners ^ column);
            }
        }
        for number in 0..self.rows.len() as u32 {
            let Row { surplus, weight, .. } = self.rows[number as usize];
            if surplus < 0 {
                self.uncover(number, weight);
            }
        }
        for &column in chosen {
            let rows = self.by_column[column].iter().map(|&number| &self.rows[number as usize]);
            let entry = &mut self.columns[column as usize];
            (entry.loss, entry.is_chosen) =
                (rows.map(|row| row.weight * i32::from(row.surplus <= 0)).sum(), true);
            self.removals.lower(column, entry.key());
        }
    }

    #[inline(always)]
    fn uncover(&mut self, row: u32, weight: i32) {
        self.rows[row as usize].place = self.uncovered.len() as u32;
        self.uncovered.push(row);
        self.change_gains(row, weight);
    }

    /// Counts the column in or out of its rows, and lists in `scratch` those that were or are down to their demand.
    /// Listing them without a branch, to handle them afterwards, avoids a misprediction on most rows.
    #[inline(always)]
    fn count<const CHANGE: i32>(&mut self, column: u32) -> usize {
        let (rows, scratch, mut listed) = (&mut self.rows[..], &mut self.scratch[..], 0);
        let members = &self.by_column[column];
        for &number in members {
            let row = &mut rows[number as usize];
            row.surplus += CHANGE;
            row.owners ^= column;
            scratch[listed] = number;
            listed += usize::from(row.surplus <= CHANGE.max(0));
        }
        self.work += 20 + members.len() + 4 * listed;
        listed
    }

    #[inline(always)]
    pub fn add(&mut self, column: u32, time: u32, is_locked: bool) {
        let mut loss = 0;
        for place in 0..self.count::<1>(column) {
            let number = self.scratch[place];
            let Row { surplus, owners, weight, place } = self.rows[number as usize];
            if surplus == 1 {
                self.change_losses::<true>(number, owners ^ column, -weight);
                continue;
            }
            loss += weight;
            if surplus == 0 {
                self.rows[self.uncovered[self.uncovered.len() - 1] as usize].place = place;
                self.uncovered.swap_remove(place as usize);
                self.change_gains(number, -weight);
            }
        }
        let entry = &mut self.columns[column as usize];
        *entry = Column { loss, time, is_chosen: true, is_locked, ..*entry };
        self.removals.lower(column, entry.key());
    }

    #[inline(always)]
    pub fn remove(&mut self, column: u32, time: u32) {
        let entry = &mut self.columns[column as usize];
        *entry = Column { time, is_chosen: false, is_locked: false, ..*entry };
        self.removals.raise(column, NONE);
        for place in 0..self.count::<-1>(column) {
            let number = self.scratch[place];
            let Row { surplus, owners, weight, .. } = self.rows[number as usize];
            if surplus == 0 {
                self.change_losses::<false>(number, owners, weight);
            } else if surplus == -1 {
                self.uncover(number, weight);
            }
        }
    }

    /// Adds one to the weight of an uncovered row, and returns the weight.
    #[inline(always)]
    pub fn raise(&mut self, row: u32) -> i32 {
        self.rows[row as usize].weight += 1;
        self.change_gains(row, 1);
        if !self.has_unit_demands {
            self.change_losses::<false>(row, 0, 1);
        }
        self.rows[row as usize].weight
    }

    #[inline(always)]
    pub fn unlock(&mut self, column: u32) {
        let entry = &mut self.columns[column as usize];
        if std::mem::take(&mut entry.is_locked) {
            self.removals.lower(column, entry.key());
        }
    }

    /// The chosen column that is best to remove, of which there must be one.
    #[inline(always)]
    pub fn best_removal(&mut self) -> u32 {
        self.work += 30;
        self.removals.least().0
    }

    #[inline(always)]
    fn change_gains(&mut self, row: u32, change: i32) {
        let (columns, gains) = (&self.by_row[row], &mut self.gains[..]);
        columns.iter().for_each(|&column| gains[column as usize] += change);
        self.penalty += i64::from(change);
        self.work += 4 + columns.len() / 2;
    }

    /// Changes the loss of the row's chosen columns. With unit demands that is `owner` alone.
    #[inline(always)]
    fn change_losses<const FALLS: bool>(&mut self, row: u32, owner: u32, change: i32) {
        if self.has_unit_demands {
            return self.change_loss::<FALLS>(owner, change);
        }
        let columns = &self.by_row[row];
        self.work += columns.len();
        for &column in columns {
            if self.columns[column as usize].is_chosen {
                self.change_loss::<FALLS>(column, change);
            }
        }
    }

    #[inline(always)]
    fn change_loss<const FALLS: bool>(&mut self, column: u32, change: i32) {
        let entry = &mut self.columns[column as usize];
        entry.loss += change;
        if FALLS {
            self.removals.lower(column, entry.key())
        } else {
            self.removals.raise(column, entry.key())
        }
    }
}
