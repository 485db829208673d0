//! Reductions that keep an optimum.
//!
//! - A row with no more columns than its demand forces them.
//! - A row whose columns include all those of another row, of no less demand, is covered along with that one.
//! - A column is not needed if its rows, of demand d at most, all lie in each of d other columns that cost no more.
//!   Only this one holds for a partial cover.
//! - Folding, in a plain instance: a column v lies in just two rows, {v, u} and {v, w}, and all three cost the same.
//!   Some optimum holds either v alone or both u and w, so the three become one column (van Rooij and Bodlaender 2011).
//!
//! The first three also keep the LP's optimum, and a dual of the kernel extends to the whole instance. Folding
//! does not, so the certificate's dual comes from a kernel without it. Each reduction is also a step of a proof.

mod marks;
mod side;

use std::sync::Arc;

use lp_core::Control;

use crate::Step;
use crate::search::effort::{Effort, has_time_for};
use crate::search::indices::{Lists, flags, indices_where, pick, places};
use crate::search::instance::{Instance, Part};
use crate::search::proof;
use marks::Marks;
use side::Side;

/// The comparisons that each side may make in vain, for each entry and for each line of the matrix.
const CREDIT_PER_ENTRY: usize = 4;
const CREDIT_PER_LINE: usize = 60;
/// What a removal earns for each entry that goes, so that reducing lasts for as long as it pays.
const REWARD_PER_ENTRY: usize = 100;
/// The work, for each entry, of copying the matrix in and out, which cannot be stopped.
const SET_UP_WORK: usize = 8;
/// An instance with this many short columns for each row is left to pricing, which discards columns faster.
const TOO_WIDE: usize = 20;
const SHORT_COLUMN: usize = 32;

/// A reduction that the multipliers have to follow.
enum Change {
    /// The row forced its columns, of which the dearest has this cost.
    Forced(u32, f64),
    /// Other columns stand in for this one.
    Dropped(u32),
}

/// What the reductions leave of an instance.
pub(crate) struct Kernel {
    pub part: Part,
    changes: Vec<Change>,
    steps: Vec<Step>,
}

impl Kernel {
    pub fn unchanged(instance: &Arc<Instance>) -> Self {
        Self { part: Part::whole(instance), changes: Vec::new(), steps: Vec::new() }
    }

    /// Reduces for as long as it pays and the control allows. Only a plain instance may be folded.
    pub fn of(instance: &Arc<Instance>, may_fold: bool, control: &Control) -> Self {
        let columns = instance.column_count();
        let is_too_wide =
            columns > TOO_WIDE * instance.row_count() && instance.size() < SHORT_COLUMN * columns;
        if is_too_wide || !has_time_for(SET_UP_WORK * instance.size(), control) {
            return Self::unchanged(instance);
        }
        let mut reducer = Reducer::new(instance, may_fold);
        reducer.run(&mut Effort::new(usize::MAX, control));
        if reducer.rows.is_alive.iter().chain(&reducer.columns.is_alive).all(|&is_alive| is_alive) {
            return Self::unchanged(instance);
        }
        reducer.into_kernel()
    }

    /// What a cover of the `parent` costs beyond the kernel's cover that it comes from.
    pub fn offset(&self, parent: &Instance) -> f64 {
        parent.cost_of(&self.part.taken) + self.folds().map(|[v, ..]| parent.costs[v as usize]).sum::<f64>()
    }

    /// Each fold's v, u and w, in order. The merged column has the number of u.
    fn folds(&self) -> impl DoubleEndedIterator<Item = [u32; 3]> {
        self.steps
            .iter()
            .filter_map(|step| if let Step::Fold(columns) = step { Some(*columns) } else { None })
    }

    /// The proof for the `parent` that a proof for the kernel stands for.
    pub fn lift_proof(self, parent: &Arc<Instance>, steps: Vec<Step>) -> Vec<Step> {
        proof::join(self.steps, parent, [(&self.part, steps)])
    }

    /// The parent's cover that a cover of the kernel stands for.
    pub fn lift(&self, parent: &Instance, cover: &[u32]) -> Vec<u32> {
        let mut is_chosen = flags(&self.part.lift(cover), parent.column_count());
        for [v, u, w] in self.folds().rev() {
            let added = if is_chosen[u as usize] { w } else { v };
            is_chosen[added as usize] = true;
        }
        indices_where(is_chosen.len(), |column| is_chosen[column])
    }

    /// Multipliers for the parent that prove the offset more than these do for a kernel without folds.
    ///
    /// The changes are undone, last first. A dropped column is overloaded by no more than each of the d that stand in
    /// for it, so relieving it gains as much on them as its rows lose.
    pub fn lift_dual(&self, parent: &Instance, dual: &[f64]) -> Vec<f64> {
        let mut lifted = self.part.lift_dual(dual, parent.row_count());
        for change in self.changes.iter().rev() {
            match *change {
                Change::Forced(row, cost) => lifted[row as usize] = cost,
                Change::Dropped(column) => {
                    let (rows, cost) = (&parent.columns[column], parent.costs[column as usize]);
                    let load: f64 = rows.iter().map(|&row| lifted[row as usize]).sum();
                    if load > cost {
                        rows.iter().for_each(|&row| lifted[row as usize] *= cost / load);
                    }
                }
            }
        }
        lifted
    }
}

struct Reducer<'a> {
    costs: &'a [f64],
    may_fold: bool,
    rows: Side,
    columns: Side,
    /// What each row still needs.
    demands: Vec<u32>,
    spare: usize,
    /// Rows that may be down to as many columns as they need.
    tight: Vec<u32>,
    row_credit: isize,
    column_credit: isize,
    marks: Marks,
    taken: Vec<u32>,
    changes: Vec<Change>,
    steps: Vec<Step>,
}

impl<'a> Reducer<'a> {
    fn new(instance: &'a Instance, may_fold: bool) -> Self {
        let lines = instance.row_count() + instance.column_count();
        let credit = (CREDIT_PER_ENTRY * instance.size() + CREDIT_PER_LINE * lines) as isize;
        Self {
            costs: &instance.costs,
            may_fold,
            rows: Side::new(instance.rows()),
            columns: Side::new(&instance.columns),
            demands: instance.demands.clone(),
            spare: instance.spare,
            tight: indices_where(instance.row_count(), |row| {
                instance.row_lengths[row] == instance.demands[row]
            }),
            row_credit: if instance.spare > 0 { 0 } else { credit },
            column_credit: credit,
            marks: Marks::new(instance.row_count().max(instance.column_count())),
            taken: Vec::new(),
            changes: Vec::new(),
            steps: Vec::new(),
        }
    }

    fn run(&mut self, effort: &mut Effort) {
        while effort.is_left() {
            let work = if let Some(row) = self.tight.pop() {
                self.force(row)
            } else if let Some(row) = (self.row_credit > 0).then(|| self.rows.dequeue()).flatten() {
                self.drop_rows_above(row)
            } else if let Some(column) = (self.column_credit > 0).then(|| self.columns.dequeue()).flatten() {
                self.drop_or_fold(column)
            } else {
                break;
            };
            effort.spend(work + 20);
        }
    }

    fn force(&mut self, row: u32) -> usize {
        if !self.rows.is_alive[row as usize] || self.spare > 0 {
            return 0;
        }
        let columns = self.rows.compact(row, &self.columns).to_vec();
        self.changes
            .push(Change::Forced(row, columns.iter().map(|&j| self.costs[j as usize]).fold(0.0, f64::max)));
        let work = columns.iter().map(|&column| self.take(column)).sum();
        self.steps.push(Step::Take(columns));
        work
    }

    fn take(&mut self, column: u32) -> usize {
        self.taken.push(column);
        let rows = self.columns.compact(column, &self.rows).to_vec();
        self.columns.is_alive[column as usize] = false;
        rows.into_iter().map(|row| self.lower_demand(row)).sum()
    }

    /// The row has lost a column by its being taken.
    fn lower_demand(&mut self, row: u32) -> usize {
        self.demands[row as usize] -= 1;
        if self.demands[row as usize] == 0 {
            return self.remove_row(row);
        }
        self.rows.shrink(row);
        self.rows.stored(row).iter().for_each(|&column| self.columns.enqueue(column));
        self.rows.stored(row).len()
    }

    fn remove_row(&mut self, row: u32) -> usize {
        self.rows.is_alive[row as usize] = false;
        for &column in self.rows.stored(row) {
            if self.columns.is_alive[column as usize] && self.columns.shrink(column) == 0 {
                self.columns.is_alive[column as usize] = false;
            }
        }
        self.rows.stored(row).len()
    }

    fn remove_column(&mut self, column: u32, mut rivals: Vec<u32>) {
        self.columns.is_alive[column as usize] = false;
        self.changes.push(Change::Dropped(column));
        rivals.sort_unstable();
        self.steps.push(Step::Drop { column, rivals });
        for &row in self.columns.stored(column) {
            if self.rows.is_alive[row as usize] && self.rows.shrink(row) == self.demands[row as usize] {
                self.tight.push(row);
            }
        }
    }

    fn drop_rows_above(&mut self, row: u32) -> usize {
        let needs_no_more = |other: u32| self.demands[other as usize] <= self.demands[row as usize];
        let (above, work) =
            self.marks.supersets(&mut self.rows, &mut self.columns, row, usize::MAX, needs_no_more);
        let removed: usize = above.iter().map(|&row| self.remove_row(row)).sum();
        if !above.is_empty() {
            self.steps.push(Step::Waive(above));
        }
        self.row_credit += (REWARD_PER_ENTRY * removed) as isize - work as isize;
        work
    }

    fn drop_or_fold(&mut self, column: u32) -> usize {
        let is_as_cheap = |other: u32| self.costs[other as usize] <= self.costs[column as usize];
        let rows = self.columns.compact(column, &self.rows);
        let needed = rows.iter().map(|&row| self.demands[row as usize] as usize).max().unwrap_or(0);
        let (above, mut work) =
            self.marks.supersets(&mut self.columns, &mut self.rows, column, needed, is_as_cheap);
        let length = self.columns.stored(column).len();
        if above.len() == needed {
            self.remove_column(column, above);
        } else if let Some(ends) = self.fold_ends(column) {
            work += self.fold(column, ends);
        }
        let removed = if self.columns.is_alive[column as usize] { 0 } else { length };
        self.column_credit += (REWARD_PER_ENTRY * removed) as isize - work as isize;
        work
    }

    /// The u and w with which the column `v`, just compacted, can be folded.
    fn fold_ends(&mut self, v: u32) -> Option<[u32; 2]> {
        let rows: [u32; 2] = self.columns.stored(v).try_into().ok().filter(|_| self.may_fold)?;
        let [u, w] = rows.map(|row| {
            let &[a, b] = self.rows.compact(row, &self.columns) else { return None };
            Some(a ^ b ^ v).filter(|&end| self.costs[end as usize] == self.costs[v as usize])
        });
        Some([u?, w?]).filter(|[u, w]| u != w)
    }

    fn fold(&mut self, v: u32, [u, w]: [u32; 2]) -> usize {
        self.columns.is_alive[v as usize] = false;
        for row in self.columns.stored(v).to_vec() {
            self.remove_row(row);
        }
        let mut merged = self.columns.compact(u, &self.rows).to_vec();
        self.marks.set(&merged);
        for row in self.columns.compact(w, &self.rows).to_vec() {
            if !self.marks.has(row) {
                self.rows.rename(row, w, u);
                merged.push(row);
            } else if self.rows.shrink(row) == 1 {
                self.tight.push(row);
            }
        }
        self.columns.is_alive[w as usize] = false;
        self.columns.is_alive[u as usize] = !merged.is_empty();
        self.columns.replace(u, &merged);
        self.steps.push(Step::Fold([v, u, w]));
        4 * merged.len()
    }

    fn into_kernel(self) -> Kernel {
        let rows = indices_where(self.rows.lines.len(), |row| self.rows.is_alive[row]);
        let (places, mut lists) = (places(&rows, self.rows.lines.len()), Lists::default());
        let columns = indices_where(self.costs.len(), |column| {
            self.columns.is_alive[column] && lists.push_mapped(self.columns.stored(column as u32), &places)
        });
        let mut instance = Instance::new(pick(self.costs, &columns), lists, rows.len());
        (instance.demands, instance.spare) = (pick(&self.demands, &rows), self.spare);
        let part = Part { instance: Arc::new(instance), columns, rows, taken: self.taken };
        Kernel { part, changes: self.changes, steps: self.steps }
    }
}
