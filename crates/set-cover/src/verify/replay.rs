//! The replay of a proof. Each step keeps this true: the optimum is no less than the lower of `aside`, which bounds
//! the answers that have been set aside, and the optimum of what is `left`.

use std::collections::BTreeMap;

use lp_core::Lists;
use lp_core::rounding::{add_down, add_up, div_down, mul_down, sub_down};

use super::duality::Lagrangian;
use super::enumeration::{self, Enumeration};
use super::require;
use super::subproblem::{Row, Subproblem};
use super::tables::Tables;
use crate::{Error, MAX_DEPTH, Move, Multipliers, Result, Step};

/// What the searches below all branches may take together, in an enumeration's cells. The other searches share no
/// columns, so the problem bounds their number, however long the proof is.
const BRANCHED_WORK: u64 = enumeration::MAX_WORK;
/// About the cells that take as long as a comparison of tables, or as setting a search up for one entry.
const CELLS_PER_STEP: usize = 32;

/// What becomes of the steps that the checker confirms by a search of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Searches {
    Replay,
    /// For the solver, which has just run that very search to find the step.
    Trust,
}

/// The bound that the steps prove.
pub(super) fn bound(whole: Subproblem<'_>, steps: &[Step], searches: Searches) -> Result<f64> {
    bound_within(whole, steps, searches, BRANCHED_WORK)
}

fn bound_within(whole: Subproblem<'_>, steps: &[Step], searches: Searches, work_left: u64) -> Result<f64> {
    let scratch = vec![0; whole.rows.len()];
    let mut replay = Replay { steps: steps.iter(), searches, scratch, is_branched: false, work_left };
    let bound = replay.proof(whole, 0).map_err(|fault| {
        Error::Refuted(format!("step {} of the proof fails: {fault}", steps.len() - replay.steps.len()))
    })?;
    require(replay.steps.len() == 0, || "the proof goes on past its end".into())?;
    Ok(bound)
}

struct Replay<'a> {
    steps: std::slice::Iter<'a, Step>,
    searches: Searches,
    /// A number for each row, which means nothing between steps.
    scratch: Vec<u32>,
    is_branched: bool,
    work_left: u64,
}

impl Replay<'_> {
    fn proof(&mut self, mut left: Subproblem<'_>, depth: usize) -> Result<f64> {
        require(depth <= MAX_DEPTH, || format!("it nests more than {MAX_DEPTH} deep"))?;
        let (mut aside, was_branched) = (f64::MAX, self.is_branched);
        let last = loop {
            match self.steps.next().ok_or_else(|| Error::Refuted("nothing follows it".into()))? {
                Step::Close(multipliers) => break Lagrangian::of(&left, multipliers)?.bound(),
                Step::Round(grain) => break self.rounded(left, *grain, depth)?,
                Step::Enumerate(count) => break self.enumerated(&left, *count)?,
                Step::Tabulate { moves, bound } => break self.tabulated(&left, moves, *bound)?,
                Step::Branch(column) => {
                    self.is_branched = true;
                    let mut with = left.clone();
                    with.take(&[*column])?;
                    aside = aside.min(self.proof(with, depth + 1)?);
                    left.drop(*column);
                }
                Step::Fix { multipliers, dropped, taken } => {
                    aside = aside.min(fix(&mut left, multipliers, dropped, taken)?);
                }
                Step::Part { rows, columns } => self.part(&mut left, rows, columns, depth)?,
                Step::Take(columns) => take(&mut left, columns)?,
                Step::Waive(rows) => {
                    require(rows.iter().all(|&row| (row as usize) < left.rows.len()), || {
                        "no such row".into()
                    })?;
                    rows.iter().for_each(|&row| left.waive(row as usize));
                }
                Step::Drop { column, rivals } => self.drop(&mut left, *column, rivals)?,
                Step::Fold(columns) => fold(&mut left, *columns)?,
            }
        };
        self.is_branched = was_branched;
        Ok(aside.min(last))
    }

    /// Whether a search may go on after so many more cells.
    fn spend(&mut self, cells: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(if self.is_branched { cells as u64 } else { 0 });
        self.work_left > 0
    }

    fn require_work_left(&self) -> Result<()> {
        require(self.work_left > 0, || "its searches are too long to check".into())
    }

    /// The part and the rest share no column and no row, so their bounds add up. Each has all the spare rows and
    /// all the budget, and a row that both have columns in is waived.
    fn part(&mut self, left: &mut Subproblem<'_>, rows: &[u32], columns: &[u32], depth: usize) -> Result<()> {
        for (place, &row) in (0..).zip(rows) {
            let is_open = left.rows.get(row as usize).is_some_and(|row| row.demand > 0);
            require(is_open, || format!("row {row} is not open"))?;
            self.scratch[row as usize] = place;
        }
        let inner_rows: Vec<Row> = rows.iter().map(|&row| left.rows[row as usize]).collect();
        let place_of = |&row: &u32| {
            Some(self.scratch[row as usize]).filter(|&place| rows.get(place as usize) == Some(&row))
        };
        let mut lists = Lists::default();
        for &column in columns {
            left.require_free(column)?;
            left.is_free[column as usize] = false;
            lists.push(left.rows_of(column).iter().filter_map(place_of));
        }
        // The first place of a row that is listed twice has no columns, and so fails too.
        let is_whole = lists.counts(rows.len()).into_iter().eq(inner_rows.iter().map(|row| row.length));
        require(is_whole, || "a row of the part has a column outside it".into())?;
        for &column in columns {
            for place in 0..left.rows_of(column).len() {
                left.waive(left.rows_of(column)[place] as usize);
            }
        }
        let pick = |values: &[f64], at: &[u32]| Vec::from_iter(at.iter().map(|&at| values[at as usize]));
        let weights = left.budget.map(|(funds, weights)| (funds, pick(weights, rows)));
        let part = Subproblem {
            costs: &pick(left.costs, columns),
            columns: &lists,
            merged: BTreeMap::new(),
            is_free: vec![true; columns.len()],
            rows: inner_rows,
            budget: weights.as_ref().map(|(funds, weights)| (*funds, &weights[..])),
            paid: 0.0,
            ..*left
        };
        left.paid = add_down(left.paid, self.proof(part, depth + 1)?.max(0.0));
        Ok(())
    }

    /// If each term of the objective is within a relative δ of a multiple of the grain, so is their sum.
    fn rounded(&mut self, mut left: Subproblem<'_>, grain: f64, depth: usize) -> Result<f64> {
        require((1e-100..=1e100).contains(&grain), || "the grain is out of range".into())?;
        // Doubled, to cover the rounding of this line itself.
        let error = |term: f64| 2.0 * (term / grain).round().mul_add(grain, -term).abs() / term;
        let delta = match left.budget {
            Some((_, weights)) => weights.iter().copied().map(error).fold(0.0, f64::max),
            None => left.free_columns().map(|j| error(left.costs[j as usize])).fold(0.0, f64::max),
        };
        let paid = std::mem::take(&mut left.paid);
        let bound = self.proof(left, depth + 1)?.max(0.0);
        let multiples = div_down(mul_down(bound, sub_down(1.0, delta)), grain).ceil();
        Ok(add_down(paid, bound.max(div_down(mul_down(multiples, grain), add_up(1.0, delta)))))
    }

    /// An answer with the column can exchange it for a rival, or has all the rivals and can do without it.
    fn drop(&mut self, left: &mut Subproblem<'_>, column: u32, rivals: &[u32]) -> Result<()> {
        left.require_free(column)?;
        left.rows_of(column).iter().for_each(|&row| self.scratch[row as usize] = 0);
        for (place, &rival) in (0..).zip(rivals) {
            left.require_free(rival)?;
            let is_new = rival != column && (place == 0 || rivals[place as usize - 1] < rival);
            let is_as_cheap = left.costs[rival as usize] <= left.costs[column as usize];
            require(is_new && is_as_cheap, || format!("column {rival} is no rival"))?;
            for &row in left.rows_of(rival) {
                self.scratch[row as usize] += u32::from(self.scratch[row as usize] == place);
            }
        }
        let is_met = |row: u32| {
            self.scratch[row as usize] as usize == rivals.len()
                && left.rows[row as usize].demand as usize <= rivals.len()
        };
        let is_dominated = !left.has_exact_rows && left.open_rows_of(column).all(is_met);
        require(is_dominated, || format!("column {column} is not dominated"))?;
        left.drop(column);
        Ok(())
    }

    fn enumerated(&mut self, left: &Subproblem<'_>, count: u32) -> Result<f64> {
        let fits = enumeration::fits(left.rows.len(), left.costs.len(), count);
        require(fits && left.needs_all_rows(), || "this cannot be enumerated".into())?;
        if self.searches == Searches::Replay {
            let is_open: Vec<bool> = left.rows.iter().map(|row| row.demand > 0).collect();
            let columns: Lists = left.free_columns().map(|column| left.open_rows_of(column)).collect();
            self.spend(CELLS_PER_STEP * columns.items().len() + is_open.len() * columns.len());
            let outcome = Enumeration::new(&columns, &is_open).cover(count, &mut |cells| self.spend(cells));
            self.require_work_left()?;
            require(outcome == Some(None), || format!("{count} columns are not shown to be too few"))?;
        }
        let cheapest = left.free_columns().map(|column| left.costs[column as usize]).reduce(f64::min);
        Ok(add_down(left.paid, mul_down(f64::from(count) + 1.0, cheapest.unwrap_or(0.0))))
    }

    fn tabulated(&mut self, left: &Subproblem<'_>, moves: &[Move], bound: f64) -> Result<f64> {
        require(left.needs_all_rows(), || "this cannot be tabulated".into())?;
        if self.searches == Searches::Replay {
            let costs = Vec::from_iter(left.free_columns().map(|column| left.costs[column as usize]));
            let columns: Lists = left.free_columns().map(|column| left.open_rows_of(column)).collect();
            let shown = Tables::new(&costs, &columns, left.rows.len()).and_then(|mut tables| {
                moves.iter().try_for_each(|&step| {
                    tables.apply(step, &mut |work| self.spend(CELLS_PER_STEP * work))
                })?;
                Some(tables.bound())
            });
            self.require_work_left()?;
            require(shown.is_some_and(|shown| shown >= bound), || format!("the tables do not show {bound}"))?;
        }
        Ok(add_down(left.paid, bound.max(0.0)))
    }
}

/// Returns a bound on the answers that go against one of the choices. Such a column counts in the Lagrangian bound
/// with rⱼ or with 0, whichever is chosen for it, in place of the lesser of the two.
fn fix(left: &mut Subproblem<'_>, multipliers: &Multipliers, dropped: &[u32], taken: &[u32]) -> Result<f64> {
    require(dropped.iter().chain(taken).all(|&j| (j as usize) < left.costs.len()), || {
        "no such column".into()
    })?;
    let lagrangian = Lagrangian::of(left, multipliers)?;
    let if_taken = dropped.iter().filter(|&&j| left.is_free[j as usize]).map(|&j| lagrangian.reduced_cost(j));
    let if_dropped = taken.iter().map(|&j| -lagrangian.reduced_cost(j));
    let aside = add_down(lagrangian.bound(), if_taken.chain(if_dropped).fold(f64::MAX, f64::min).max(0.0));
    dropped.iter().for_each(|&column| left.drop(column));
    left.take(taken)?;
    Ok(aside)
}

fn take(left: &mut Subproblem<'_>, columns: &[u32]) -> Result<()> {
    for &column in columns {
        left.require_free(column)?;
        let is_tight = |row: u32| left.rows[row as usize].length == left.rows[row as usize].demand;
        let is_forced = left.needs_all_rows() && left.open_rows_of(column).any(is_tight);
        let is_harmless = left.costs[column as usize] == 0.0 && !left.has_exact_rows;
        require(is_forced || is_harmless, || format!("column {column} need not be taken"))?;
    }
    left.take(columns)
}

/// An answer with v and one of u and w can exchange v for the other. So some optimum has either v or both of them,
/// which cost as much as v and one more column.
fn fold(left: &mut Subproblem<'_>, [v, u, w]: [u32; 3]) -> Result<()> {
    [v, u, w].into_iter().try_for_each(|column| left.require_free(column))?;
    let [of_v, of_u, of_w] = [v, u, w].map(|column| Vec::from_iter(left.open_rows_of(column)));
    let joins = |row: u32, rows: &[u32]| left.rows[row as usize].length == 2 && rows.contains(&row);
    let is_path = matches!(of_v[..], [a, b] if (joins(a, &of_u) && joins(b, &of_w)) || (joins(b, &of_u) && joins(a, &of_w)));
    let are_alike = [u, w].iter().all(|&end| end != v && left.costs[end as usize] == left.costs[v as usize]);
    let is_plain = of_u.iter().chain(&of_w).all(|&row| left.rows[row as usize].demand == 1);
    let may_fold = left.needs_all_rows() && !left.has_exact_rows && u != w;
    require(is_path && are_alike && is_plain && may_fold, || format!("column {v} cannot be folded"))?;
    left.take(&[v])?;
    let mut merged = Vec::from_iter(left.open_rows_of(u).chain(left.open_rows_of(w)));
    merged.sort_unstable();
    merged
        .windows(2)
        .filter(|pair| pair[0] == pair[1])
        .for_each(|pair| left.rows[pair[0] as usize].length -= 1);
    merged.dedup();
    left.is_free[w as usize] = false;
    left.merged.remove(&w);
    left.merged.insert(u, merged);
    Ok(())
}

#[test]
fn branches_do_not_multiply_the_work_of_searches() {
    let pairs = (0..12).map(|column| [column, (column + 1) % 12]);
    let ring = crate::Problem::from_sets(vec![1.0; 12], pairs).unwrap();
    let moves = Vec::from_iter((1..6).map(|group| Move::Join(0, group)));
    for search in [Step::Enumerate(3), Step::Tabulate { moves, bound: 0.0 }] {
        let is_checked = |branches: u32, work: u64| {
            let steps = (0..branches).flat_map(|column| [Step::Branch(column), search.clone()]);
            let steps =
                Vec::from_iter(steps.chain([if branches == 0 { search.clone() } else { Step::end() }]));
            let bound = bound_within(Subproblem::of(&ring).unwrap(), &steps, Searches::Replay, work);
            bound.inspect_err(|error| assert!(error.to_string().contains("too long"), "{error}")).is_ok()
        };
        let for_one = (0..40).map(|power| 1 << power).find(|&work| is_checked(1, work)).unwrap();
        assert!(is_checked(0, 1) && !is_checked(5, for_one) && is_checked(5, 20 * for_one), "{search:?}");
    }
}
