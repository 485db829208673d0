//! A validated problem.

use std::sync::{Arc, OnceLock};

use lp_core::rounding::sub_up;

use crate::{Error, Lists, Result, Sense};

/// No cost may be higher, so that sums and products of costs stay finite.
pub const LARGEST_COST: f64 = 1e100;

/// Rows to cover, and columns that cover them at a cost. Both are numbered from 0, and repeats count once.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) whole: Arc<Instance>,
    required: Vec<u32>,
    forbidden: Vec<u32>,
    exact_rows: Vec<bool>,
    budget: Option<Budget>,
}

/// A limit on the cost, within which the most weight is to be covered.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    /// The limit, as it was given.
    pub amount: f64,
    /// The weight of each row.
    pub weights: Vec<f64>,
}

impl Budget {
    /// The most that an answer may cost. It is a relative 1e-12 above the amount, so that 0.1 + 0.2 fits in 0.3.
    pub fn limit(&self) -> f64 {
        self.amount * (1.0 + 1e-12)
    }
}

impl Problem {
    /// Set cover: choose sets, so that each element from 0 to the largest one named lies in one of them.
    pub fn from_sets(
        costs: Vec<f64>,
        sets: impl IntoIterator<Item: IntoIterator<Item = u32>>,
    ) -> Result<Self> {
        let columns = Lists::from_iter(sets);
        let rows = columns.items().iter().max().map_or(0, |&largest| largest as usize + 1);
        Self::from_columns(costs, rows, columns)
    }

    /// Hitting set: choose elements, each at its cost, so that every set holds one of them.
    pub fn hitting_set(
        costs: Vec<f64>,
        sets: impl IntoIterator<Item: IntoIterator<Item = u32>>,
    ) -> Result<Self> {
        Self::from_rows(costs, Lists::from_iter(sets))
    }

    /// From the rows that each column covers, out of `rows`.
    pub fn from_columns(costs: Vec<f64>, rows: usize, mut columns: Lists) -> Result<Self> {
        if costs.len() != columns.len() {
            return Err(Error::Invalid(format!("{} costs for {} columns", costs.len(), columns.len())));
        }
        let row_lengths = columns.make_distinct(rows).map_err(|(column, row)| {
            Error::Invalid(format!("column {column} names row {row}, and there are {rows} rows"))
        })?;
        Self::of(Instance::counted(costs, columns, row_lengths))
    }

    /// From the columns that cover each row.
    pub fn from_rows(costs: Vec<f64>, mut rows: Lists) -> Result<Self> {
        let column_lengths = rows.make_distinct(costs.len()).map_err(|(row, column)| {
            Error::Invalid(format!("row {row} names column {column}, and there are {} columns", costs.len()))
        })?;
        let row_lengths = rows.iter().map(|row| row.len() as u32).collect();
        Self::of(Instance::counted(costs, rows.transposed(&column_lengths), row_lengths))
    }

    fn of(whole: Instance) -> Result<Self> {
        match whole.costs.iter().position(|cost| !(0.0..=LARGEST_COST).contains(cost)) {
            Some(column) => Err(Error::Cost { column, cost: whole.costs[column] }),
            None => Ok(Self {
                whole: Arc::new(whole),
                required: Vec::new(),
                forbidden: Vec::new(),
                exact_rows: Vec::new(),
                budget: None,
            }),
        }
    }

    /// Row i counts as covered only with `demands[i]` different columns. A demand of 0 asks for nothing.
    pub fn with_demands(mut self, demands: Vec<u32>) -> Result<Self> {
        if demands.len() != self.rows() {
            return Err(Error::Invalid(format!("{} demands for {} rows", demands.len(), self.rows())));
        }
        Arc::make_mut(&mut self.whole).demands = demands;
        Ok(self)
    }

    /// Only this share of the rows, rounded up, has to be covered. The solver chooses which.
    pub fn with_share(mut self, share: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&share) {
            return Err(Error::Invalid(format!(
                "the share to cover is {share}, and must lie between 0 and 1"
            )));
        }
        // 0.07 × 100 is a little over 7 in floating point, and means 7.
        let needed = (share * self.rows() as f64 * (1.0 - 4.0 * f64::EPSILON)).ceil() as usize;
        Arc::make_mut(&mut self.whole).spare = self.rows() - needed;
        self.of_one_kind()
    }

    /// The flagged rows must have exactly their demand, as all do in set partitioning.
    pub fn with_exact_rows(mut self, is_exact: Vec<bool>) -> Result<Self> {
        if is_exact.len() != self.rows() {
            return Err(Error::Invalid(format!("{} flags for {} rows", is_exact.len(), self.rows())));
        }
        self.exact_rows = if is_exact.contains(&true) { is_exact } else { Vec::new() };
        self.of_one_kind()
    }

    /// No row has to be covered. The aim is the most weight of covered rows, at a cost of at most `amount`.
    pub fn with_budget(mut self, amount: f64, weights: Vec<f64>) -> Result<Self> {
        if weights.len() != self.rows() {
            return Err(Error::Invalid(format!("{} weights for {} rows", weights.len(), self.rows())));
        }
        if let Some(bad) = weights.iter().chain([&amount]).find(|x| !(0.0..=LARGEST_COST).contains(*x)) {
            return Err(Error::Invalid(format!(
                "a budget or a weight lies between 0 and 1e100, and {bad} does not"
            )));
        }
        self.budget = Some(Budget { amount, weights });
        self.of_one_kind()
    }

    fn of_one_kind(self) -> Result<Self> {
        match [self.whole.spare > 0, !self.exact_rows.is_empty(), self.budget.is_some()]
            .map(u8::from)
            .iter()
            .sum()
        {
            0u8 | 1 => Ok(self),
            _ => Err(Error::Invalid("a share, exact rows and a budget exclude each other".into())),
        }
    }

    /// Every answer holds the `required` columns and none of the `forbidden` ones.
    pub fn with_fixed(mut self, required: &[usize], forbidden: &[usize]) -> Result<Self> {
        (self.required, self.forbidden) =
            (self.distinct_columns(required)?, self.distinct_columns(forbidden)?);
        match self.required.iter().find(|column| self.forbidden.binary_search(column).is_ok()) {
            Some(&column) => Err(Error::Contradiction(column as usize)),
            None => Ok(self),
        }
    }

    fn distinct_columns(&self, columns: &[usize]) -> Result<Vec<u32>> {
        if let Some(column) = columns.iter().find(|&&column| column >= self.costs().len()) {
            return Err(Error::Invalid(format!("there is no column {column}")));
        }
        let mut columns: Vec<u32> = columns.iter().map(|&column| column as u32).collect();
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    }

    /// The cost of each column.
    pub fn costs(&self) -> &[f64] {
        &self.whole.costs
    }

    /// The rows that each column covers.
    pub fn columns(&self) -> &Lists {
        &self.whole.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.whole.demands.len()
    }

    /// How many columns each row needs.
    pub fn demands(&self) -> &[u32] {
        &self.whole.demands
    }

    /// How many rows have to be covered.
    pub fn needed_rows(&self) -> usize {
        self.rows() - self.whole.spare
    }

    /// The columns that must be chosen, in rising order.
    pub fn required(&self) -> &[u32] {
        &self.required
    }

    /// The columns that must not be chosen, in rising order.
    pub fn forbidden(&self) -> &[u32] {
        &self.forbidden
    }

    /// For each row, whether it must have exactly its demand. Empty if none must.
    pub fn exact_rows(&self) -> &[bool] {
        &self.exact_rows
    }

    /// The budget, if there is one.
    pub fn budget(&self) -> Option<&Budget> {
        self.budget.as_ref()
    }

    /// Whether the objective is a cost to minimise or, under a budget, a weight to maximise.
    pub fn sense(&self) -> Sense {
        if self.budget.is_some() { Sense::Max } else { Sense::Min }
    }

    /// The same problem, with no weight on the rows that the budget cannot reach. Each answer keeps its value. A
    /// bound is the total weight less what is lost, and a huge weight in both would swallow all the others.
    pub(crate) fn within_reach(&self) -> Self {
        let Some(budget) = &self.budget else { return self.clone() };
        let required = self.required.iter().map(|&column| self.costs()[column as usize]);
        let left = required.fold(budget.limit(), sub_up);
        let is_usable = |&column: &usize| {
            let is_in = |list: &[u32]| list.binary_search(&(column as u32)).is_ok();
            is_in(&self.required) || (self.costs()[column] <= left && !is_in(&self.forbidden))
        };
        let usable: Vec<usize> = (0..self.costs().len()).filter(is_usable).collect();
        let mut budget = budget.clone();
        self.uncovered_rows(&usable).into_iter().for_each(|row| budget.weights[row] = 0.0);
        Self { budget: Some(budget), ..self.clone() }
    }

    /// How many columns each row has.
    pub(crate) fn row_lengths(&self) -> &[u32] {
        &self.whole.row_lengths
    }

    /// The rows that have fewer allowed columns than their demand.
    pub fn uncoverable_rows(&self) -> Vec<usize> {
        let mut allowed = self.whole.row_lengths.clone();
        for &column in &self.forbidden {
            self.columns()[column].iter().for_each(|&row| allowed[row as usize] -= 1);
        }
        (0..self.rows()).filter(|&row| allowed[row] < self.demands()[row]).collect()
    }

    /// The rows that these columns leave short of their demand.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn uncovered_rows(&self, selected: &[usize]) -> Vec<usize> {
        let counts = self.counts(selected);
        (0..self.rows()).filter(|&row| counts[row] < self.demands()[row]).collect()
    }

    /// How many of these columns each row has.
    pub(crate) fn counts(&self, selected: &[usize]) -> Vec<u32> {
        let mut counts = vec![0; self.rows()];
        for &column in selected {
            self.columns()[column as u32].iter().for_each(|&row| counts[row as usize] += 1);
        }
        counts
    }
}

/// A covering problem with no required or forbidden columns.
///
/// The algorithms expect what [`Instance::part`] gives: positive costs and demands, enough columns in each row,
/// and fewer spare rows than rows, unless there are no rows at all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instance {
    pub costs: Vec<f64>,
    pub columns: Lists,
    pub row_lengths: Vec<u32>,
    pub demands: Vec<u32>,
    /// How many rows may stay short of their demand.
    pub spare: usize,
    /// Built on first use: a very wide instance is only ever read by columns.
    rows: OnceLock<Lists>,
}

impl Instance {
    /// Each of `rows` rows is to be covered once.
    pub fn new(costs: Vec<f64>, columns: Lists, rows: usize) -> Self {
        let row_lengths = columns.counts(rows);
        Self::counted(costs, columns, row_lengths)
    }

    /// The same, with the rows' lengths known.
    pub fn counted(costs: Vec<f64>, columns: Lists, row_lengths: Vec<u32>) -> Self {
        let demands = vec![1; row_lengths.len()];
        Self { costs, columns, row_lengths, demands, spare: 0, rows: OnceLock::new() }
    }

    pub fn rows(&self) -> &Lists {
        self.rows.get_or_init(|| self.columns.transposed(&self.row_lengths))
    }

    pub fn row_count(&self) -> usize {
        self.demands.len()
    }

    pub fn column_count(&self) -> usize {
        self.costs.len()
    }
}
