//! The bound that multipliers give a subproblem, by Lagrangian duality.
//!
//! Let row i have the demand bᵢ and the multiplier yᵢ, and a clique Q the multiplier z. A free column's *load* ℓⱼ is
//! the sum of the multipliers of its rows and cliques, and its *reduced cost* is rⱼ = cⱼ − ℓⱼ. The free columns of
//! an answer carry a load of at least Σ bᵢyᵢ over its covered rows plus Σ (|Q| − 1)·z, and each costs ℓⱼ + rⱼ. So
//!
//! bound = paid + the least that Σ bᵢyᵢ can be + Σ (|Q| − 1)·z + Σ min(0, rⱼ).
//!
//! Under a budget a row is covered or its weight is lost, so it counts as min(bᵢyᵢ, wᵢ). Then rⱼ = p·cⱼ − ℓⱼ for a
//! price p, and p times what is left of the budget is taken off.

use std::collections::HashSet;

use lp_core::rounding::{add_down, add_up, mul_down, mul_up, sub_down, sum_down};

use super::require;
use super::subproblem::Subproblem;
use crate::{Clique, Multipliers, Result};

/// No multiplier is larger in size, so that sums stay finite.
const LARGEST: f64 = 1e200;

pub(super) struct Lagrangian<'a> {
    left: &'a Subproblem<'a>,
    dual: Vec<f64>,
    cliques: &'a [Clique],
    /// Empty if there are no cliques.
    clique_loads: Vec<f64>,
    /// 1 without a budget.
    price: f64,
}

impl<'a> Lagrangian<'a> {
    pub fn of(left: &'a Subproblem<'a>, multipliers: &'a Multipliers) -> Result<Self> {
        let mut dual = vec![0.0; left.rows.len()];
        for (row, y) in multipliers.dual() {
            require((row as usize) < dual.len(), || format!("there is no row {row}"))?;
            dual[row as usize] = y;
        }
        Self::new(left, dual, &multipliers.cliques, multipliers.price)
    }

    pub fn new(left: &'a Subproblem<'a>, dual: Vec<f64>, cliques: &'a [Clique], price: f64) -> Result<Self> {
        let sizes = dual.iter().zip(&left.rows).map(|(&y, row)| if row.is_exact { y.abs() } else { y });
        let mut sizes = sizes.chain(cliques.iter().map(|clique| clique.multiplier)).chain([price]);
        require(sizes.all(|size| (0.0..=LARGEST).contains(&size)), || {
            "a multiplier is negative or huge".into()
        })?;
        let mut clique_loads = Vec::new();
        if !cliques.is_empty() {
            check_cliques(left, cliques)?;
            clique_loads.resize(left.costs.len(), 0.0);
        }
        for Clique { columns, multiplier } in cliques {
            for &column in columns {
                clique_loads[column as usize] = add_up(clique_loads[column as usize], *multiplier);
            }
        }
        Ok(Self { left, dual, cliques, clique_loads, price: if left.budget.is_some() { price } else { 1.0 } })
    }

    pub fn bound(&self) -> f64 {
        let cliques = self.cliques.iter().map(|q| mul_down(q.columns.len() as f64 - 1.0, q.multiplier));
        let columns = self.left.free_columns().filter(|&column| self.may_be_overloaded(column));
        let columns = columns.map(|column| self.reduced_cost(column).min(0.0));
        sum_down([self.left.paid, self.rows_term(), sum_down(cliques), sum_down(columns)])
    }

    fn rows_term(&self) -> f64 {
        let open = self.left.rows.iter().zip(&self.dual).enumerate().filter(|(_, (row, _))| row.demand > 0);
        let terms = open.map(|(number, (row, &y))| (number, times(row.demand.into(), y)));
        if let Some((funds, weights)) = self.left.budget {
            let rows = sum_down(terms.map(|(row, term)| term.min(weights[row])));
            return add_down(rows, -mul_up(self.price, funds.max(0.0)));
        }
        let mut terms: Vec<f64> = terms.map(|(_, term)| term).collect();
        if self.left.spare > 0 {
            terms.sort_unstable_by(f64::total_cmp);
            terms.truncate(terms.len().saturating_sub(self.left.spare));
        }
        sum_down(terms)
    }

    /// At most rⱼ.
    pub fn reduced_cost(&self, column: u32) -> f64 {
        let (cost, clique_load, multipliers) = self.terms(column);
        sub_down(cost, multipliers.fold(clique_load, add_up))
    }

    /// A plain sum of under 2³² terms of one sign is off by far less than 1e-5, which settles most columns quickly.
    fn may_be_overloaded(&self, column: u32) -> bool {
        let (cost, clique_load, multipliers) = self.terms(column);
        multipliers.fold(clique_load, |sum, y| sum + y.abs()) * (1.0 + 1e-5) > cost * (1.0 - 1e-5)
    }

    fn terms(&self, column: u32) -> (f64, f64, impl Iterator<Item = f64>) {
        let cost = times(self.price, self.left.costs[column as usize]);
        let clique_load = self.clique_loads.get(column as usize).copied().unwrap_or(0.0);
        (cost, clique_load, self.left.rows_of(column).iter().map(|&row| self.dual[row as usize]))
    }
}

/// At most factor·x. The factor is usually 1.
fn times(factor: f64, x: f64) -> f64 {
    if factor == 1.0 { x } else { mul_down(factor, x) }
}

/// Each two columns of a clique must be the only free ones of a row that has to be covered.
fn check_cliques(left: &Subproblem<'_>, cliques: &[Clique]) -> Result<()> {
    require(left.needs_all_rows(), || "cliques do not hold for a partial cover".into())?;
    let mut last_two = vec![[0; 2]; left.rows.len()];
    for column in left.free_columns() {
        left.rows_of(column)
            .iter()
            .for_each(|&row| last_two[row as usize] = [last_two[row as usize][1], column]);
    }
    let edges = last_two.into_iter().zip(&left.rows).filter(|(_, row)| row.length == 2 && row.demand > 0);
    let edges: HashSet<[u32; 2]> = edges.map(|(ends, _)| ends).collect();
    for (number, Clique { columns, .. }) in cliques.iter().enumerate() {
        let is_joined = |(place, &a): (usize, &u32)| {
            columns[..place].iter().all(|&b| edges.contains(&[a.min(b), a.max(b)]))
        };
        let is_clique = columns.len() >= 2 && columns.iter().enumerate().all(is_joined);
        require(is_clique, || format!("clique {number} of the certificate is not one"))?;
    }
    Ok(())
}
