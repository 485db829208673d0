//! Several sparse components, each the best given those before it. The set as a whole need not be the best.

use lp_core::Control;
use serde::{Deserialize, Serialize};

use crate::{Checked, Component, Error, Options, Problem, Result, Solution, solve, verify};

/// How a component is kept from repeating the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deflation {
    /// It maximises the variance that the earlier scores do not predict: its adjusted variance.
    #[default]
    Schur,
    /// It maximises its variance on the variables that no earlier component uses.
    Disjoint,
}

/// A component for each entry of `nonzeros`, or fewer if the variance or the variables run out or the run is
/// cancelled. Indices are those of `problem`; each value, bound and certificate is for the deflated problem.
pub fn solve_several(
    problem: &Problem,
    nonzeros: &[usize],
    deflation: Deflation,
    options: &Options,
    control: &Control,
) -> Result<Vec<Solution>> {
    let mut remainder = Remainder::new(problem, deflation);
    let mut solutions = Vec::new();
    for (done, &count) in nonzeros.iter().enumerate() {
        if done > 0 && (control.is_cancelled() || !remainder.has_variance()) {
            break;
        }
        let share = control.portion(1.0 / (nonzeros.len() - done) as f64);
        let mut solution = solve(&remainder.problem, count, options, &share)?;
        let local = solution.component.clone();
        solution.component.indices.iter_mut().for_each(|index| *index = remainder.variables[*index]);
        solutions.push(solution);
        if done + 1 < nonzeros.len() {
            remainder.remove(&local);
        }
    }
    Ok(solutions)
}

/// [`verify`] for each result of [`solve_several`], on the problem that the earlier components leave.
pub fn verify_several(
    problem: &Problem,
    solutions: &[Solution],
    deflation: Deflation,
) -> Result<Vec<Checked>> {
    let mut remainder = Remainder::new(problem, deflation);
    let check = |(number, solution): (usize, &Solution)| {
        let fault = |cause: String| match solutions.len() {
            1 => Error::Refuted(cause),
            _ => Error::Refuted(format!("component {}: {cause}", number + 1)),
        };
        let mut local = solution.clone();
        for index in &mut local.component.indices {
            let place = remainder.variables.binary_search(index);
            *index =
                place.map_err(|_| fault(format!("the index {index} is not that of a column it may use")))?;
        }
        let checked = verify(&remainder.problem, &local).map_err(|error| fault(error.to_string()))?;
        if number + 1 < solutions.len() {
            remainder.remove(&local.component);
        }
        Ok(checked)
    };
    solutions.iter().enumerate().map(check).collect()
}

/// For each component, the variance of its scores that the earlier ones' scores do not predict (Zou, Hastie and
/// Tibshirani, 2006). Unlike the plain variances of correlated components, these may be added up.
pub fn adjusted_variances<'a>(
    problem: &Problem,
    components: impl IntoIterator<Item = &'a Component>,
) -> Vec<f64> {
    // Only the variables that some component uses play a part, and deflating those alone is far quicker.
    let components = Vec::from_iter(components);
    let mut used = Vec::from_iter(components.iter().flat_map(|component| component.indices.iter().copied()));
    used.sort_unstable();
    used.dedup();
    let part = problem.restricted(&used);
    let mut remainder = Remainder::new(&part, Deflation::Schur);
    let adjust = |Component { indices, loadings }: &Component| {
        let indices = indices.iter().map(|index| used.partition_point(|other| other < index)).collect();
        let local = Component { indices, loadings: loadings.clone() };
        let variance = remainder.problem.variance_along(&local);
        remainder.remove(&local);
        variance.max(0.0)
    };
    components.into_iter().map(adjust).collect()
}

/// What the components so far leave.
struct Remainder<'a> {
    original: &'a Problem,
    deflation: Deflation,
    problem: Problem,
    /// The original index of each of its variables.
    variables: Vec<usize>,
}

impl<'a> Remainder<'a> {
    fn new(original: &'a Problem, deflation: Deflation) -> Self {
        Self {
            original,
            deflation,
            problem: original.clone(),
            variables: (0..original.variables()).collect(),
        }
    }

    fn remove(&mut self, component: &Component) {
        match self.deflation {
            Deflation::Schur => self.problem = self.problem.deflated(component, self.original),
            Deflation::Disjoint => {
                let is_free = |place: &usize| component.indices.binary_search(place).is_err();
                let places: Vec<usize> = (0..self.variables.len()).filter(is_free).collect();
                self.problem = self.problem.restricted(&places);
                self.variables = places.into_iter().map(|place| self.variables[place]).collect();
            }
        }
    }

    fn has_variance(&self) -> bool {
        let mut variances = self.problem.variances().iter().enumerate();
        variances
            .any(|(index, &variance)| self.problem.is_significant(&Component::new([(index, 1.0)]), variance))
    }
}
