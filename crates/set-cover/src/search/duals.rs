//! The prices of the rows, for column generation.

use lp_core::Control;
use lp_core::highs::{self, Kind, Program};

use super::fractional;
use super::indices::{flags, indices_where};
use super::instance::Instance;
use super::relaxation::pricing;
use crate::{Error, Problem, Result};

/// Columns of each row that HiGHS starts with, and that each round of pricing may add.
const CORE_PER_ROW: usize = 6;

/// An optimal dual of the LP in which no column has an upper bound, so that no reduced cost is negative. Required
/// columns are taken first, and neither they nor forbidden ones are priced. `None` if it was stopped.
pub fn duals(problem: &Problem, control: &Control) -> Result<Option<Vec<f64>>> {
    let whole = &problem.whole;
    if whole.spare > 0 || problem.budget().is_some() {
        return Err(Error::Invalid("rows have prices only where all have to be covered".into()));
    }
    let is_fixed = flags(&[problem.required(), problem.forbidden()].concat(), whole.column_count());
    let (is_exact, left) = (
        |row: u32| problem.exact_rows().get(row as usize) == Some(&true),
        whole.demands_after(problem.required()),
    );
    let clashes = |column: usize| {
        whole.columns[column as u32].iter().any(|&row| is_exact(row) && left[row as usize] == 0)
    };
    let free = indices_where(whole.column_count(), |column| !is_fixed[column] && !clashes(column));
    let part = whole.part(&free, problem.required().to_vec());
    let part = part.ok_or_else(|| Error::Infeasible { rows: problem.uncoverable_rows() })?;
    let is_exact = Vec::from_iter(part.rows.iter().map(|&row| is_exact(row)));
    Ok(sift(&part.instance, &is_exact, control)?.map(|dual| part.lift_dual(&dual, problem.rows())))
}

/// Solves the LP on a core, and adds the columns that price out until none does.
fn sift(instance: &Instance, is_exact: &[bool], control: &Control) -> Result<Option<Vec<f64>>> {
    if is_exact.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let guide = fractional::guide(instance, control);
    // In this unit the multipliers are far above HiGHS's tolerances.
    let least_cost = instance.costs.iter().copied().filter(|&cost| cost > 0.0).reduce(f64::min);
    let unit = guide.bound.max(least_cost.unwrap_or(1.0)) / instance.row_count() as f64;
    let (mut dual, mut per_row, mut core) = (guide.dual, CORE_PER_ROW, Vec::new());
    let mut added = pricing::core(instance, &dual, per_row).1;
    loop {
        core.append(&mut added);
        let is_feasible = match program(instance, is_exact, &core, unit).solve_lp(control) {
            Ok(None) => return Ok(None),
            Ok(Some(lp)) => {
                // Adding zero turns −0 into 0.
                let price = |(y, &is_exact): (&f64, _)| unit * if is_exact { *y } else { y.max(0.0) } + 0.0;
                dual = lp.dual.iter().zip(is_exact).map(price).collect();
                true
            }
            // A core has enough columns for each row, and may still hold no partition.
            Err(highs::Error::Infeasible) if core.len() < instance.column_count() => false,
            Err(highs::Error::Infeasible) => return Err(Error::NoPartition { is_proved: true }),
            Err(other) => return Err(other.into()),
        };
        per_row *= if is_feasible { 1 } else { 2 };
        let is_in_core = flags(&core, instance.column_count());
        added = pricing::core(instance, &dual, per_row).1;
        added.retain(|&column| !is_in_core[column as usize]);
        if is_feasible
            && added.iter().all(|&column| pricing::reduced_cost(instance, &dual, column) > -1e-8 * unit)
        {
            return Ok(Some(dual));
        }
    }
}

fn program(instance: &Instance, is_exact: &[bool], columns: &[u32], unit: f64) -> Program {
    let mut program = Program::default();
    for (&demand, &is_exact) in instance.demands.iter().zip(is_exact) {
        program.add_row(demand.into()..=if is_exact { demand.into() } else { f64::INFINITY });
    }
    for &column in columns {
        // HiGHS takes a cost of 1e20 for infinity.
        let cost = (instance.costs[column as usize] / unit).min(1e15);
        let entries = instance.columns[column].iter().map(|&row| (row as usize, 1.0));
        program.add_column(cost, 0.0..=f64::INFINITY, Kind::Continuous, entries);
    }
    program
}
