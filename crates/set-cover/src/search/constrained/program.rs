//! One form for both problems, and what decisions leave of it.

use foldhash::HashMap;

use super::nesting::Nesting;
use crate::search::indices::{ABSENT, Lists, flags, indices_where, pick, places};
use crate::{Budget, Multipliers, Problem};

/// Minimises the cost; or, with `funds`, the weight of the rows that stay uncovered.
#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub columns: Lists,
    pub costs: Vec<f64>,
    pub demands: Vec<u32>,
    pub is_exact: Vec<bool>,
    /// Empty without a budget.
    pub weights: Vec<f64>,
    /// What is left of the budget.
    pub funds: Option<f64>,
    /// The objective so far.
    pub paid: f64,
}

/// What is left of a program. The numbers here are the program's.
pub(super) struct Rest {
    pub program: Program,
    pub columns: Vec<u32>,
    pub rows: Vec<u32>,
    pub taken: Vec<u32>,
}

impl Program {
    /// What is left when `taken` are chosen and only `free` may join them, unless that has no answer. The columns
    /// of a row that needs them all are taken too, and each round of those is added to `forced`.
    pub fn rest(&self, mut free: Vec<u32>, mut taken: Vec<u32>, forced: &mut Vec<Vec<u32>>) -> Option<Rest> {
        let cost: f64 = taken.iter().map(|&column| self.costs[column as usize]).sum();
        let (mut demands, funds, mut counted) =
            (self.demands.clone(), self.funds.map(|funds| funds - cost), 0);
        let lengths = loop {
            for &row in taken[counted..].iter().flat_map(|&column| &self.columns[column]) {
                let demand = &mut demands[row as usize];
                *demand = demand.checked_sub(1).or((!self.is_exact[row as usize]).then_some(0))?;
            }
            counted = taken.len();
            let is_full: Vec<bool> =
                demands.iter().zip(&self.is_exact).map(|(&left, &exact)| exact && left == 0).collect();
            let mut lengths = vec![0; demands.len()];
            free.retain(|&column| {
                let (rows, cost) = (&self.columns[column], self.costs[column as usize]);
                let fits = funds
                    .map_or_else(|| !rows.iter().any(|&row| is_full[row as usize]), |funds| cost <= funds);
                rows.iter().filter(|_| fits).for_each(|&row| lengths[row as usize] += 1);
                fits
            });
            let rows = || demands.iter().zip(&lengths);
            if funds.is_some_and(|funds| funds < 0.0)
                || (funds.is_none() && rows().any(|(demand, length)| length < demand))
            {
                return None;
            }
            if funds.is_some() || !rows().any(|(&demand, &length)| demand > 0 && length == demand) {
                break lengths;
            }
            let is_tight = |&row: &u32| lengths[row as usize] == demands[row as usize];
            let needed: Vec<u32> =
                free.extract_if(.., |column| self.columns[*column].iter().any(is_tight)).collect();
            taken.extend(&needed);
            forced.push(needed);
        };
        let rows = indices_where(demands.len(), |row| demands[row] > 0 && lengths[row] > 0);
        let (places, mut columns) = (places(&rows, demands.len()), Lists::default());
        free.retain(|&column| columns.push_mapped(&self.columns[column], &places));
        let (weights, paid) = if funds.is_some() {
            let lost =
                (0..demands.len()).filter(|&row| demands[row] > lengths[row]).map(|row| self.weights[row]);
            (pick(&self.weights, &rows), lost.sum())
        } else {
            (Vec::new(), taken.iter().map(|&column| self.costs[column as usize]).sum::<f64>())
        };
        let (costs, demands, is_exact) =
            (pick(&self.costs, &free), pick(&demands, &rows), pick(&self.is_exact, &rows));
        let program = Self { columns, costs, demands, is_exact, weights, funds, paid: self.paid + paid };
        Some(Rest { program, columns: free, rows, taken })
    }

    /// The objective of these columns, if they are an answer.
    pub fn objective(&self, columns: Vec<u32>) -> Option<f64> {
        self.rest(Vec::new(), columns, &mut Vec::new()).map(|rest| rest.program.paid)
    }

    pub fn size(&self) -> usize {
        self.columns.items().len() + self.demands.len()
    }

    /// The Lagrangian bound of the checker, with ordinary rounding, and the reduced costs. Without a budget the
    /// `price` is 1; or 0, to see whether the multipliers are a ray.
    pub fn bound(&self, dual: &[f64], price: f64) -> (f64, Vec<f64>) {
        let load = |rows: &[u32]| rows.iter().map(|&row| dual[row as usize]).sum::<f64>();
        let reduced: Vec<f64> =
            self.columns.iter().zip(&self.costs).map(|(rows, cost)| price * cost - load(rows)).collect();
        let rows: f64 = dual.iter().zip(&self.demands).map(|(y, &demand)| y * f64::from(demand)).sum();
        let columns: f64 = reduced.iter().map(|reduced| reduced.min(0.0)).sum();
        (self.paid + rows + columns - price * self.funds.unwrap_or(0.0), reduced)
    }
}

/// A problem as a program, without the rows that repeat others or ask for nothing.
pub(super) struct Whole<'a> {
    pub problem: &'a Problem,
    pub program: Program,
    pub nesting: Nesting,
    /// A bound above this shows that there is no answer.
    pub ceiling: f64,
    /// The problem's rows for each of the program's.
    members: Lists,
}

impl<'a> Whole<'a> {
    pub fn of(problem: &'a Problem) -> Self {
        let ceiling = 2.0
            * problem.budget().map_or(problem.costs(), |budget| &budget.weights).iter().sum::<f64>()
            + 1.0;
        let (nesting, members, weights) = match problem.budget() {
            Some(Budget { weights, .. }) => {
                let members = alike(problem, weights);
                let weights =
                    members.iter().map(|rows| rows.iter().map(|&row| weights[row as usize]).sum()).collect();
                (Nesting::default(), members, weights)
            }
            None => {
                let nesting = Nesting::of(problem, ceiling);
                let members =
                    (0..problem.rows() as u32).filter(|&row| !nesting.is_copy[row as usize]).map(|row| [row]);
                let members: Lists = members.collect();
                (nesting, members, Vec::new())
            }
        };
        let rows = Vec::from_iter(members.iter().map(|rows| rows[0]));
        let places = places(&rows, problem.rows());
        let kept =
            |rows: &'a [u32]| rows.iter().map(|&row| places[row as usize]).filter(|&place| place != ABSENT);
        let program = Program {
            columns: problem.columns().iter().map(kept).collect(),
            costs: problem.costs().to_vec(),
            demands: pick(problem.demands(), &rows),
            is_exact: rows.iter().map(|&row| problem.exact_rows().get(row as usize) == Some(&true)).collect(),
            weights,
            funds: problem.budget().map(Budget::limit),
            paid: 0.0,
        };
        Self { problem, program, nesting, ceiling, members }
    }

    /// What the fixed columns leave, as [`Program::rest`] gives it.
    pub fn root(&self, forced: &mut Vec<Vec<u32>>) -> Option<Rest> {
        let (required, dropped) = (self.problem.required(), &self.nesting.dropped[..]);
        if dropped.iter().any(|column| required.binary_search(column).is_ok()) {
            return None;
        }
        let is_fixed =
            flags(&[required, dropped, self.problem.forbidden()].concat(), self.program.costs.len());
        let mut free = indices_where(is_fixed.len(), |column| !is_fixed[column]);
        if self.program.funds.is_none() {
            // Short loops are predicted better where like lengths stand together.
            free.sort_by_key(|&column| self.program.columns[column].len());
        }
        self.program.rest(free, required.to_vec(), forced)
    }

    /// The problem's rows with their multipliers. Merged rows share theirs by weight.
    pub fn lift(&self, rows: &[u32], dual: &[f64]) -> Vec<(u32, f64)> {
        let share = |row: u32, member: u32| {
            self.problem
                .budget()
                .map_or(1.0, |budget| budget.weights[member as usize] / self.program.weights[row as usize])
        };
        let lifted = |(&row, &y): (&u32, &f64)| {
            self.members[row].iter().map(move |&member| (member, y * share(row, member)))
        };
        rows.iter().zip(dual).flat_map(lifted).collect()
    }

    pub fn multipliers(&self, rows: &[u32], dual: &[f64], price: f64) -> Box<Multipliers> {
        let price = if self.program.funds.is_some() { price } else { 0.0 };
        Multipliers::rounded(self.lift(rows, dual).into_iter(), price, 30)
    }
}

/// The rows that are worth covering, in groups of those with the same columns.
fn alike(problem: &Problem, weights: &[f64]) -> Lists {
    let (mut groups, rows) = (HashMap::default(), problem.whole.rows());
    let wanted = indices_where(rows.len(), |row| problem.demands()[row] > 0 && weights[row] > 0.0);
    let group = |row: u32| {
        let next = groups.len() as u32;
        (*groups.entry(&rows[row]).or_insert(next), row)
    };
    let pairs = Vec::from_iter(wanted.into_iter().map(group));
    Lists::grouped(groups.len(), pairs.iter().copied())
}
