//! What earlier components leave of a problem for the next.

use crate::{Component, Deflation, Problem};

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
pub(crate) struct Remainder<'a> {
    original: &'a Problem,
    deflation: Deflation,
    pub problem: Problem,
    /// The original index of each of its variables.
    pub variables: Vec<usize>,
}

impl<'a> Remainder<'a> {
    pub fn new(original: &'a Problem, deflation: Deflation) -> Self {
        let variables = (0..original.variables()).collect();
        Self { original, deflation, problem: original.clone(), variables }
    }

    pub fn remove(&mut self, component: &Component) {
        match self.deflation {
            Deflation::Schur | Deflation::Joint => {
                self.problem = self.problem.deflated(component, self.original)
            }
            Deflation::Disjoint => {
                let is_free = |place: &usize| component.indices.binary_search(place).is_err();
                let places: Vec<usize> = (0..self.variables.len()).filter(is_free).collect();
                self.problem = self.problem.restricted(&places);
                self.variables = places.into_iter().map(|place| self.variables[place]).collect();
            }
        }
    }

    pub fn has_variance(&self) -> bool {
        let mut variances = self.problem.variances().iter().enumerate();
        variances
            .any(|(index, &variance)| self.problem.is_significant(&Component::new([(index, 1.0)]), variance))
    }
}
