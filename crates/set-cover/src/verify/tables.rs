//! Dynamic programming over groups of columns. It suits sparse problems that are spread out like a map.
//!
//! A group's *border* is the rows that it shares with other groups. Its table lists what its columns can do: each
//! state is a set of border rows that are met, and the cost of meeting them and all its inner rows. Any row may also
//! be met on its own at its *price*, the cost of its cheapest column, which leaves the optimum as it is. So a state
//! is of no use if another, with the prices of the rows that this lacks, costs no more.

use std::collections::HashMap;

use lp_core::Lists;
use lp_core::rounding::mul_down;

use crate::Move;

/// The most rows of two groups that are joined, and the most pairs of their states.
pub(crate) const MAX_BORDER: usize = 64;
pub(crate) const MAX_PAIRS: usize = 1 << 22;
/// It gives up after comparing this many states, which takes some minutes.
const MAX_WORK: usize = 1 << 37;
/// Costs are rounded down to whole units, of which the dearest has this many bits. Their sums fit in an `i64`.
const COST_BITS: i32 = 30;
/// The origin of a state with no column.
const NOTHING: usize = usize::MAX;

#[derive(Clone, Copy)]
struct State {
    /// A bit for each row of the border.
    met: u64,
    cost: i64,
    /// A column, or past those a place in `unions`. It serves only to name the best columns afterwards.
    origin: usize,
}

/// A group, which goes by the number of one of its columns.
#[derive(Default)]
pub(crate) struct Table {
    pub border: Vec<u32>,
    states: Vec<State>,
}

impl Table {
    pub fn size(&self) -> usize {
        self.states.len()
    }
}

pub(crate) struct Tables {
    pub tables: Vec<Table>,
    /// For each row, the groups that have it on their border.
    pub holders: Vec<Vec<u32>>,
    prices: Vec<i64>,
    /// The sum of the multipliers of the relaxed rows.
    credit: i64,
    unit: f64,
    unions: Vec<[usize; 2]>,
    /// About the number of comparisons so far.
    pub work: usize,
}

impl Tables {
    /// Each column as a group of its own, unless one is too long. Each row that has a column is to be met once.
    pub fn new(costs: &[f64], columns: &Lists, rows: usize) -> Option<Self> {
        let dearest = costs.iter().copied().fold(1e-290, f64::max);
        let unit = 2f64.powi((dearest.to_bits() >> 52) as i32 - 1022 - COST_BITS);
        let (mut tables, mut holders, mut prices) =
            (Vec::new(), vec![Vec::new(); rows], vec![i64::MAX; rows]);
        for (origin, (border, cost)) in columns.iter().zip(costs).enumerate() {
            let (cost, unused) = ((cost / unit) as i64, MAX_BORDER.checked_sub(border.len())?);
            for &row in border {
                holders[row as usize].push(origin as u32);
                prices[row as usize] = prices[row as usize].min(cost);
            }
            let taken = State { met: u64::MAX.unbounded_shr(unused as u32), cost, origin };
            tables.push(Table {
                border: border.into(),
                states: vec![State { met: 0, cost: 0, origin: NOTHING }, taken],
            });
        }
        Some(Self { tables, holders, prices, credit: 0, unit, unions: Vec::new(), work: 0 })
    }

    /// `None` if the move names what is not there, is too large, or was stopped. `may_go_on` is told the work.
    pub fn apply(&mut self, step: Move, may_go_on: &mut dyn FnMut(usize) -> bool) -> Option<()> {
        match step {
            Move::Join(a, b) => self.join(a, b, may_go_on),
            Move::Relax { row, percent } => self.relax(row, percent, may_go_on),
        }
    }

    /// No cover costs less. The rows that are still on a border count as met.
    pub fn bound(&self) -> f64 {
        let least =
            self.credit + self.tables.iter().filter_map(cheapest).map(|state| state.cost).sum::<i64>();
        let float = least as f64;
        mul_down(if float as i64 > least { float.next_down() } else { float }, self.unit)
    }

    /// The columns that give the bound. They leave the rows that were met at their price, and relaxed ones.
    pub fn best_columns(&self) -> Vec<u32> {
        let mut origins = Vec::from_iter(self.tables.iter().filter_map(cheapest).map(|state| state.origin));
        let mut columns = Vec::new();
        while let Some(origin) = origins.pop() {
            match origin.checked_sub(self.tables.len()) {
                None => columns.push(origin as u32),
                Some(union) => origins.extend(self.unions.get(union).into_iter().flatten()),
            }
        }
        columns
    }

    /// Group `b` becomes a part of `a`. Rows that no other group has become inner, and are paid for if not met.
    fn join(&mut self, a: u32, b: u32, may_go_on: &mut dyn FnMut(usize) -> bool) -> Option<()> {
        let first = std::mem::take(self.tables.get_mut(a as usize)?);
        let second = std::mem::take(self.tables.get_mut(b as usize)?);
        let mut rows = [&first.border[..], &second.border].concat();
        rows.sort_unstable();
        rows.dedup();
        let pairs = first.size() * second.size();
        if rows.len() > MAX_BORDER || !(1..=MAX_PAIRS).contains(&pairs) {
            return None;
        }
        let mut inner = 0;
        for (place, &row) in rows.iter().enumerate() {
            let holders = &mut self.holders[row as usize];
            holders.retain(|&group| group != a && group != b);
            if holders.is_empty() { inner |= 1 << place } else { holders.push(a) }
        }
        let [first, second] = [first, second].map(|table| renumbered(table.states, &table.border, &rows));
        let prices = self.prices_of(&rows);
        let mut best: HashMap<u64, (i64, [usize; 2])> = HashMap::new();
        for (x, y) in first.iter().flat_map(|x| second.iter().map(move |y| (x, y))) {
            let met = x.met | y.met;
            let pair = (x.cost + y.cost + total(&prices, inner & !met), [x.origin, y.origin]);
            best.entry(met & !inner).and_modify(|best| *best = pair.min(*best)).or_insert(pair);
        }
        let (origins, mut border) = (Vec::from_iter(best.values().map(|pair| pair.1)), rows.clone());
        let states = best.iter().enumerate().map(|(origin, (&met, &(cost, _)))| State { met, cost, origin });
        let mut states = self.useful(states.collect(), &prices, 15 * pairs + 1000, may_go_on)?;
        for state in &mut states {
            self.unions.push(origins[state.origin]);
            state.origin = self.tables.len() + self.unions.len() - 1;
        }
        border.retain(|&row| !self.holders[row as usize].is_empty());
        self.tables[a as usize] = Table { states: renumbered(states, &rows, &border), border };
        Some(())
    }

    /// Lagrangian relaxation: the row need not be met, the bound gains its multiplier, and each state that meets it
    /// costs that much less. Meeting it at its price gains nothing, since the multiplier is no higher.
    fn relax(&mut self, row: u32, percent: u32, may_go_on: &mut dyn FnMut(usize) -> bool) -> Option<()> {
        let holders =
            std::mem::take(self.holders.get_mut(row as usize).filter(|holders| !holders.is_empty())?);
        let multiplier = self.prices[row as usize] * i64::from(percent.min(100)) / 100;
        self.credit += multiplier;
        for group in holders {
            let Table { border: rows, mut states } = std::mem::take(&mut self.tables[group as usize]);
            let place = rows.iter().position(|&other| other == row)?;
            states.iter_mut().for_each(|state| state.cost -= multiplier * (state.met >> place & 1) as i64);
            let border = [&rows[..place], &rows[place + 1..]].concat();
            let states =
                self.useful(renumbered(states, &rows, &border), &self.prices_of(&border), 200, may_go_on)?;
            self.tables[group as usize] = Table { border, states };
        }
        Some(())
    }

    /// The states that no other makes useless.
    fn useful(
        &mut self,
        mut states: Vec<State>,
        prices: &[i64],
        mut work: usize,
        may_go_on: &mut dyn FnMut(usize) -> bool,
    ) -> Option<Vec<State>> {
        states.sort_by_key(|state| (state.cost, !state.met));
        let lowest = prices.iter().copied().min().unwrap_or(0).max(1);
        // For each 64 states that are kept, and for each row, a bit for each of them that lacks it.
        let (mut kept, mut index): (Vec<State>, Vec<[u64; MAX_BORDER]>) = Default::default();
        for state in states {
            let is_useless = kept.chunks(64).zip(&index).any(|(others, lacks)| {
                // This only spares the test below: entry k marks those that lack more than k of the state's rows.
                let mut more_than = [0; 5];
                for lacking in places(state.met).map(|row| lacks[row]) {
                    (1..more_than.len()).rev().for_each(|k| more_than[k] |= more_than[k - 1] & lacking);
                    more_than[0] |= lacking;
                }
                let affordable = (state.cost - others[0].cost) / lowest;
                let suspects = places(!more_than.get(affordable as usize).unwrap_or(&0));
                work += 30;
                suspects.map_while(|place| others.get(place)).any(|other| {
                    work += 5;
                    other.cost + total(prices, state.met & !other.met) <= state.cost
                })
            });
            if !is_useless {
                index.resize(kept.len() / 64 + 1, [0; MAX_BORDER]);
                (0..prices.len()).for_each(|row| {
                    index[kept.len() / 64][row] |= (!state.met >> row & 1) << (kept.len() % 64)
                });
                kept.push(state);
            }
            work += 30;
            self.work += work;
            (self.work <= MAX_WORK && may_go_on(std::mem::take(&mut work))).then_some(())?;
        }
        Some(kept)
    }

    fn prices_of(&self, rows: &[u32]) -> Vec<i64> {
        rows.iter().map(|&row| self.prices[row as usize]).collect()
    }
}

fn cheapest(table: &Table) -> Option<&State> {
    table.states.iter().min_by_key(|state| state.cost)
}

/// The places of the bits that are set.
fn places(bits: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(bits), |&rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

fn total(prices: &[i64], rows: u64) -> i64 {
    places(rows).map(|place| prices[place]).sum()
}

/// The states with a bit for each row of `to`, where they had one for each of `from`.
fn renumbered(mut states: Vec<State>, from: &[u32], to: &[u32]) -> Vec<State> {
    let bit = |row: &u32| to.iter().position(|other| other == row).map_or(0, |place| 1 << place);
    let bits: Vec<u64> = from.iter().map(bit).collect();
    states.iter_mut().for_each(|state| state.met = places(state.met).map(|place| bits[place]).sum());
    states
}
