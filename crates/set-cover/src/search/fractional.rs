//! The LP's exact optimum, from HiGHS's simplex method.

use lp_core::Control;
use lp_core::highs::{Kind, Program};

use super::effort::{Effort, has_time_for};
use super::greedy;
use super::indices::flags;
use super::instance::Instance;
use super::relaxation::{Goal, Relaxation, pricing};
use crate::Result;

/// Columns of each row that HiGHS starts with. More make its solve dearer, fewer need more solves.
const CORE_PER_ROW: usize = 6;
/// The first-order method's work for each entry, to choose those columns.
const GUIDE_WORK: usize = 100;
/// The work, for each entry, of cutting out the core and handing it over, which cannot be stopped.
const SET_UP_WORK: usize = 60;
/// HiGHS takes a cost of 1e20 for infinity. Columns this much dearer than the answer are never used anyway.
const LARGEST_SCALED_COST: f64 = 1e15;
/// The LP's optimum is taken to be at least this share of the greedy cover's cost.
const LEAST_SHARE: f64 = 1e-3;

/// An optimal vertex of the LP, with its dual.
pub(crate) struct Fractional {
    pub primal: Vec<f64>,
    pub dual: Vec<f64>,
    pub value: f64,
}

/// A rough solution of the LP, which chooses the columns that HiGHS starts with.
pub(crate) fn guide(instance: &Instance, control: &Control) -> Relaxation {
    let mut guide = Relaxation::start(instance);
    guide.improve(
        instance,
        Goal::precise(f64::INFINITY),
        &mut Effort::new(GUIDE_WORK * instance.size(), control),
    );
    guide
}

/// Solves the LP on a core, and adds the columns that price out until none does. `None` if it was stopped.
pub(crate) fn solve(
    instance: &Instance,
    guide: &Relaxation,
    control: &Control,
) -> Result<Option<Fractional>> {
    let mut primal = vec![0.0; instance.column_count()];
    if instance.row_count() == 0 {
        return Ok(Some(Fractional { primal, dual: Vec::new(), value: 0.0 }));
    }
    if !has_time_for(SET_UP_WORK * instance.working_size(), control) {
        return Ok(None);
    }
    // In this unit the mean multiplier is about 1 or more, far above HiGHS's tolerances. The guide's bound alone
    // can be so far short that costs which matter would be cut off.
    let greedy = instance.cost_of(&greedy::extend(instance, Vec::new()));
    let unit = guide.bound.max(LEAST_SHARE * greedy).max(f64::MIN_POSITIVE) / instance.row_count() as f64;
    let mut core = guide.core(instance, CORE_PER_ROW).1;
    loop {
        let Some(lp) = program(&core.instance, unit).solve_lp(control)? else { return Ok(None) };
        let dual: Vec<f64> = lp.dual[..instance.row_count()].iter().map(|y| y.max(0.0) * unit).collect();
        let is_in_core = flags(&core.columns, instance.column_count());
        let prices_out = |&column: &u32| {
            !is_in_core[column as usize] && pricing::reduced_cost(instance, &dual, column) < -1e-8 * unit
        };
        let mut columns = pricing::core(instance, &dual, CORE_PER_ROW).1;
        columns.retain(|&column| !is_in_core[column as usize]);
        if !columns.iter().any(prices_out) {
            // Columns at their upper bound can fill a row's places in the core.
            columns = (0..instance.column_count() as u32).filter(prices_out).collect();
        }
        if columns.is_empty() {
            core.columns
                .iter()
                .zip(lp.primal)
                .for_each(|(&column, x)| primal[column as usize] = x.clamp(0.0, 1.0));
            return Ok(Some(Fractional { primal, dual, value: lp.objective * unit }));
        }
        columns.extend(core.columns);
        core = instance.part(&columns, Vec::new()).expect("a wider core still has a cover");
    }
}

/// The instance for HiGHS, with costs in multiples of `unit`. Its rows and columns come first, in order.
///
/// A partial cover gets a column for each row, which waives the row's demand, and a row that counts those.
pub(crate) fn program(instance: &Instance, unit: f64) -> Program {
    let mut program = Program::default();
    for &demand in &instance.demands {
        program.add_row(demand.into()..=f64::INFINITY);
    }
    for (rows, cost) in instance.columns.iter().zip(&instance.costs) {
        let entries = rows.iter().map(|&row| (row as usize, 1.0));
        program.add_column((cost / unit).min(LARGEST_SCALED_COST), 0.0..=1.0, Kind::Integer, entries);
    }
    if instance.spare > 0 {
        let waived = program.add_row(0.0..=instance.spare as f64);
        for (row, &demand) in instance.demands.iter().enumerate() {
            program.add_column(0.0, 0.0..=1.0, Kind::Integer, [(row, demand.into()), (waived, 1.0)]);
        }
    }
    program
}
