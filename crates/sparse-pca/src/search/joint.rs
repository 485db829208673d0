//! Several sparse components together, and the bound on their total.

use std::collections::BTreeSet;

use lp_core::linalg::spectral::leading_eigenpairs;
use lp_core::top_k::ranked;
use lp_core::{Control, Sense, Stopped};

use super::refit::{Column, Refit};
use super::{solve, solve_several};
use crate::largest::largest;
use crate::solution::certificate::MAX_CORE;
use crate::verify::{distinct, joint_bound, value_margin};
use crate::{Ceiling, Certificate, Component, Deflation, Joint, JointSolution, Options, Problem, Result};

/// A problem of up to this many variables is refitted whole.
const WHOLE: usize = 256;
/// In a larger one, each component brings this many candidates for each of its non-zeros.
const CANDIDATES: usize = 3;

/// A component for each entry of `nonzeros`, with the most adjusted variance in total that was found. That is never
/// less than [`solve_several`] finds one after the other, from where the search starts.
pub fn solve_joint(
    problem: &Problem,
    nonzeros: &[usize],
    options: &Options,
    control: &Control,
) -> Result<JointSolution> {
    let limits = Vec::from_iter(nonzeros.iter().map(|&count| count.min(problem.variables())));
    let start = solve_several(problem, nonzeros, Deflation::Schur, options, &control.portion(0.4))?;
    let mut components = Vec::from_iter(start.iter().map(|solution| solution.component.clone()));
    if let Some(variables) = working_set(problem, &components, &limits) {
        let local = |one: &Component| -> Column {
            one.entries()
                .map(|(index, loading)| (variables.partition_point(|&other| other < index), loading))
                .collect()
        };
        let refit =
            Refit { matrix: problem.block(&variables), limits: &limits, control: &control.portion(0.5) };
        let global = |mut column: Column| {
            column.sort_unstable_by_key(|entry| entry.0);
            Component::new(column.into_iter().map(|(place, loading)| (variables[place], loading)))
        };
        components = refit
            .search(components.iter().map(local).collect(), options.seed)
            .into_iter()
            .map(global)
            .collect();
    }
    let (sizes, mut bounds, mut singles) = (distinct(&limits), Vec::new(), Vec::new());
    for (done, &size) in sizes.iter().enumerate() {
        let share = control.portion(0.9 / (sizes.len() - done) as f64);
        let single =
            if size == limits[0] { start[0].clone() } else { solve(problem, size, options, &share)? };
        bounds.push(single.certified_bound);
        singles.push(single.certificate);
    }
    let (bound, ceiling) = lowest_bound(problem, &limits, &bounds, options.seed, control)?;
    let value = crate::adjusted_variances(problem, &components).iter().sum();
    let used = BTreeSet::from_iter(components.iter().flat_map(|one| &one.indices)).len();
    Ok(JointSolution {
        answer: Joint { nonzeros: nonzeros.to_vec(), components },
        sense: Sense::Max,
        value,
        bound,
        certified_bound: bound,
        margin: value_margin(problem, used, value),
        certificate: Certificate::Joint { singles, ceiling },
        stopped: Stopped::of(value, bound, control),
    })
}

/// The components' variables, and those that go best with each. `None` if they are too many, or there is no choice.
fn working_set(problem: &Problem, components: &[Component], limits: &[usize]) -> Option<Vec<usize>> {
    let mut variables = BTreeSet::from_iter(components.iter().flat_map(|one| one.indices.iter().copied()));
    if components.len() < 2 || variables.len() > MAX_CORE {
        return None;
    }
    let mut candidates = ranked(problem.variances(), if problem.variables() <= WHOLE { WHOLE } else { 0 });
    for (component, limit) in components.iter().zip(limits) {
        candidates
            .extend(largest(&problem.times(component), CANDIDATES * limit).iter().map(|entry| entry.place));
    }
    for candidate in candidates {
        if variables.len() < MAX_CORE {
            variables.insert(candidate);
        }
    }
    Some(Vec::from_iter(variables))
}

/// The best ceiling levels the first few eigenvalues down to the next.
fn lowest_bound(
    problem: &Problem,
    limits: &[usize],
    singles: &[f64],
    seed: u64,
    control: &Control,
) -> Result<(f64, Option<Ceiling>)> {
    let bound = |ceiling: Option<&Ceiling>| joint_bound(problem, limits, singles, ceiling);
    let plain = (bound(None).expect("there is nothing to confirm"), None);
    if problem.variables() > MAX_CORE || limits.len() < 2 || control.should_stop() {
        return Ok(plain);
    }
    let (pairs, sizes) = (leading_eigenpairs(problem, limits.len() + 1, seed, control)?, distinct(limits));
    let estimate = |level: f64| {
        let each = limits.iter().map(|limit| singles[sizes.partition_point(|size| size < limit)].min(level));
        each.chain(pairs.values.iter().map(|value| (value - level).max(0.0))).sum::<f64>()
    };
    let levels = pairs.values.iter().map(|value| value.max(0.0));
    let level = levels.min_by(|&a, &b| estimate(a).total_cmp(&estimate(b))).unwrap_or(0.0);
    if estimate(level) >= plain.0 {
        return Ok(plain);
    }
    let above = pairs.values.iter().zip(pairs.vectors.iter_rows()).filter(|(value, _)| **value > level);
    let factor = Vec::from_iter(
        above.map(|(value, row)| row.iter().map(|entry| entry * (value - level).sqrt()).collect()),
    );
    // The eigenvectors are only estimates. Half of the slack is left to the checker's own rounding.
    let confirmed = [1e-9, 1e-6, 1e-3].into_iter().find_map(|slack| {
        let at =
            |slack: f64| Ceiling { level: level + slack * pairs.values[0].abs(), factor: factor.clone() };
        bound(Some(&at(slack / 2.0)))?;
        Some((bound(Some(&at(slack)))?, Some(at(slack))))
    });
    Ok(confirmed.filter(|(bound, _)| *bound < plain.0).unwrap_or(plain))
}
