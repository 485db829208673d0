//! Row-weighting local search (Gao, Yao, Weise and Li 2015).
//!
//! The search keeps a set of columns that costs less than the best cover, and moves so as to lower the weight of
//! the rows that it leaves uncovered. Rows that stay uncovered gain weight, which reshapes the landscape until
//! the search escapes. It has no guarantee.

mod min_tree;
mod policy;
mod state;

use lp_core::random::Stream;
use rand::Rng;

use crate::search::effort::Effort;
use crate::search::indices::{ABSENT, flags, indices_where};
use crate::search::instance::{Cover, Grain, Instance};
pub(crate) use policy::Policy;
use policy::Raises;
use state::{LAST_TIME, State};

/// Columns start with random times before this one, which break the first ties.
const FIRST_TIME: u32 = 1 << 20;
/// The state counts entries visited; with its mispredicted branches, each takes about two units of work.
const WORK_PER_VISIT: usize = 2;

pub(crate) struct Search<'a> {
    instance: &'a Instance,
    policy: Policy,
    state: State<'a>,
    rng: Stream,
    /// Costs as whole numbers, so that their running sum does not drift.
    prices: Vec<i64>,
    price: i64,
    /// The price must stay below this: the best cover's.
    ceiling: i64,
    time: u32,
    last_added: u32,
    /// When a row gets this heavy all weights are halved, so that no column's sum overflows.
    heaviest: i32,
    /// The best cover, and the columns flipped since, so that saving a new one takes no pass over all columns.
    in_best: Vec<bool>,
    flipped: Vec<u32>,
    is_flipped: Vec<bool>,
    has_improved: bool,
    /// For scoring pairs: by how much each chosen column's loss would fall.
    reliefs: Vec<i32>,
}

impl<'a> Search<'a> {
    /// A search that begins at the cover `start`, with these row weights.
    pub fn new(
        instance: &'a Instance,
        start: &[u32],
        weights: &[i32],
        policy: Policy,
        mut rng: Stream,
    ) -> Self {
        let total: f64 = instance.costs.iter().sum();
        let unit = Grain::of(&instance.costs).step().unwrap_or(0.0).max(total / (1u64 << 60) as f64);
        let prices: Vec<i64> =
            instance.costs.iter().map(|cost| ((cost / unit).round() as i64).max(1)).collect();
        let price = start.iter().map(|&column| prices[column as usize]).sum();
        let longest = instance.columns.iter().map(<[u32]>::len).max().unwrap_or(1);
        let heaviest = (i32::MAX as usize / 2 / longest).max(2) as i32;
        let weights: Vec<i32> = weights.iter().map(|&weight| weight.clamp(1, heaviest / 2)).collect();
        let count = instance.column_count();
        let state = Self::begin(instance, start, &weights, &mut rng);
        Self {
            instance,
            policy,
            state,
            rng,
            prices,
            price,
            ceiling: price,
            time: FIRST_TIME,
            last_added: 0,
            heaviest,
            in_best: flags(start, count),
            flipped: Vec::new(),
            is_flipped: vec![false; count],
            has_improved: false,
            reliefs: vec![0; count],
        }
    }

    fn begin(instance: &'a Instance, chosen: &[u32], weights: &[i32], rng: &mut Stream) -> State<'a> {
        State::new(instance, chosen, weights, std::iter::repeat_with(|| rng.next_u32() % (FIRST_TIME / 2)))
    }

    /// Searches until the effort is spent or a cover costs `enough` or less. Returns the best cover if it is new.
    pub fn run(&mut self, enough: f64, effort: &mut Effort) -> Option<Cover> {
        let enough = (enough / self.instance.costs[0] * self.prices[0] as f64 * (1.0 + 1e-12)) as i64;
        lp_core::simd::vectorised!({
            while effort.is_left() && self.ceiling > enough.max(1) {
                self.step();
                effort.spend(WORK_PER_VISIT * std::mem::take(&mut self.state.work));
            }
        });
        let best = || self.instance.cover(indices_where(self.in_best.len(), |column| self.in_best[column]));
        std::mem::take(&mut self.has_improved).then(best)
    }

    /// The columns that the search stands at. They are cheaper than its best cover, and seldom a cover.
    pub fn position(&self) -> Vec<u32> {
        indices_where(self.prices.len(), |column| self.state.columns[column].is_chosen)
    }

    /// Moves to the cover if it is cheaper than the search's own best, and keeps the weights.
    pub fn adopt(&mut self, cover: &[u32]) {
        let price = cover.iter().map(|&column| self.prices[column as usize]).sum();
        if price >= self.ceiling {
            return;
        }
        self.in_best = flags(cover, self.prices.len());
        for (column, &is_wanted) in (0..).zip(&self.in_best) {
            match (self.state.columns[column as usize], is_wanted) {
                (entry, true) if !entry.is_chosen => self.state.add(column, entry.time, false),
                (entry, false) if entry.is_chosen => self.state.remove(column, entry.time),
                _ => {}
            }
        }
        (self.price, self.ceiling) = (price, price);
    }

    #[inline(always)]
    fn step(&mut self) {
        if self.time == LAST_TIME {
            self.halve_weights();
        }
        self.time += 1;
        if self.is_cover() {
            self.save();
            return self.remove_best();
        }
        let before = self.state.penalty;
        let row = self.random_uncovered();
        let column = if self.policy.scores_pairs { self.best_pair(row) } else { self.best_addition(row) };
        self.state.unlock(self.last_added);
        self.last_added = column;
        self.state.add(column, self.time, true);
        self.note_flip(column);
        self.price += self.prices[column as usize];
        while self.price >= self.ceiling {
            self.remove_best();
        }
        if !self.is_cover() {
            self.raise_weights(self.state.penalty >= before);
        }
    }

    #[inline(always)]
    fn is_cover(&self) -> bool {
        self.state.uncovered.len() <= self.instance.spare
    }

    #[inline(always)]
    fn random_below(&mut self, count: u32) -> u32 {
        ((u64::from(self.rng.next_u32()) * u64::from(count)) >> 32) as u32
    }

    #[inline(always)]
    fn random_uncovered(&mut self) -> u32 {
        let place = self.random_below(self.state.uncovered.len() as u32);
        self.state.uncovered[place as usize]
    }

    /// Columns that were flipped after this time are tabu.
    #[inline(always)]
    fn tabu_since(&mut self) -> u32 {
        let spread =
            if self.policy.tabu_spread > 0 { self.random_below(self.policy.tabu_spread + 1) } else { 0 };
        self.time - 1 - self.policy.tabu - spread
    }

    /// The row's column of most gain per cost, the oldest on a tie, and a tabu one only if all are.
    #[inline(always)]
    fn best_addition(&mut self, row: u32) -> u32 {
        let tabu_since = self.tabu_since();
        let State { columns, gains, by_row, .. } = &self.state;
        let mut best = (0, ABSENT);
        for &column in &by_row[row] {
            let entry = &columns[column as usize];
            let score = (gains[column as usize] as f32 * entry.worth).to_bits();
            let score = if entry.time > tabu_since { 0 } else { score };
            let key = if entry.is_chosen { 0 } else { u64::from(score) << 32 | u64::from(!entry.time) };
            best = std::hint::select_unpredictable(key > best.0, (key, column), best);
        }
        self.state.work += 10 + by_row[row].len();
        best.1
    }

    /// The row's column that does best together with the removal that would follow it.
    #[inline(always)]
    fn best_pair(&mut self, row: u32) -> u32 {
        let tabu_since = self.tabu_since();
        let cheapest =
            if self.price > 0 { self.state.best_removal() } else { return self.best_addition(row) };
        let State { columns, gains, rows, by_row, by_column, scratch, work, .. } = &mut self.state;
        let (reliefs, rows, columns) = (&mut self.reliefs[..], &rows[..], &columns[..]);
        let removal = |loss: i32, column: u32| {
            let entry = &columns[column as usize];
            if entry.is_locked {
                i64::MAX >> 1
            } else {
                i64::from(entry.loss - loss) << 32 | i64::from(entry.time)
            }
        };
        let elsewhere = removal(0, cheapest);
        let mut best = (i64::MAX, ABSENT);
        for &column in &by_row[row] {
            let time = columns[column as usize].time;
            let own = i64::from(time) - (i64::from(gains[column as usize]) << 32);
            if time > tabu_since || own >= best.0 {
                continue;
            }
            let (members, mut listed) = (&by_column[column], 0);
            for &member in members {
                scratch[listed] = member;
                listed += usize::from(rows[member as usize].surplus == 0);
            }
            let mut partner = elsewhere;
            for &member in &scratch[..listed] {
                let row = &rows[member as usize];
                reliefs[row.owners as usize] += row.weight;
                partner = partner.min(removal(reliefs[row.owners as usize], row.owners));
            }
            scratch[..listed].iter().for_each(|&member| reliefs[rows[member as usize].owners as usize] = 0);
            *work += 15 + members.len() / 2 + 2 * listed;
            best = std::hint::select_unpredictable(own + partner < best.0, (own + partner, column), best);
        }
        if best.1 == ABSENT { self.best_addition(row) } else { best.1 }
    }

    #[inline(always)]
    fn remove_best(&mut self) {
        let column = self.state.best_removal();
        self.state.remove(column, self.time);
        self.note_flip(column);
        self.price -= self.prices[column as usize];
    }

    #[inline(always)]
    fn raise_weights(&mut self, has_stalled: bool) {
        let places = match self.policy.raises {
            Raises::OneOnStall if !has_stalled => return,
            Raises::All => 0..self.state.uncovered.len(),
            Raises::OneOnStall => {
                let place = self.random_below(self.state.uncovered.len() as u32) as usize;
                place..place + 1
            }
        };
        let mut heaviest = 0;
        for place in places {
            heaviest = heaviest.max(self.state.raise(self.state.uncovered[place]));
        }
        if heaviest >= self.heaviest {
            self.halve_weights();
        }
    }

    /// Forgets half of what the weights have learnt, and starts the clock again.
    #[cold]
    fn halve_weights(&mut self) {
        let weights: Vec<i32> = self.state.rows.iter().map(|row| (row.weight + 1) / 2).collect();
        let chosen = self.position();
        self.state = Self::begin(self.instance, &chosen, &weights, &mut self.rng);
        self.time = FIRST_TIME;
    }

    #[inline(always)]
    fn note_flip(&mut self, column: u32) {
        if !std::mem::replace(&mut self.is_flipped[column as usize], true) {
            self.flipped.push(column);
        }
    }

    fn save(&mut self) {
        if self.price < self.ceiling {
            (self.ceiling, self.has_improved) = (self.price, true);
            for column in self.flipped.drain(..).map(|column| column as usize) {
                (self.in_best[column], self.is_flipped[column]) =
                    (self.state.columns[column].is_chosen, false);
            }
        }
    }
}
