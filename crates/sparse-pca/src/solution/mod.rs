//! Components, and what is known of their quality.

pub(crate) mod certificate;
pub(crate) mod scores;

use crate::{Certificate, Outcome};

/// Loadings whose sizes differ by less than this share count as equally large when the sign is fixed.
const TIE: f64 = 1e-6;

/// A direction of unit length, given by its non-zero entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// The variables, in increasing order.
    pub indices: Vec<usize>,
    /// The entry for each of them. The largest in size is positive; of several such, the first.
    pub loadings: Vec<f64>,
}

impl Component {
    /// Brings the entries, which are in increasing order of variable, to unit length and the fixed sign.
    pub(crate) fn new(entries: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let (indices, mut loadings): (Vec<usize>, Vec<f64>) = entries.into_iter().unzip();
        let largest = crate::largest::largest_size(&loadings);
        let leader = loadings.iter().find(|loading| loading.abs() >= (1.0 - TIE) * largest);
        let length = lp_core::distance::dot(&loadings, &loadings).sqrt();
        let divisor = length.copysign(leader.copied().unwrap_or(1.0));
        // Adding zero turns −0 into 0.
        loadings.iter_mut().for_each(|loading| *loading = *loading / divisor + 0.0);
        Self { indices, loadings }
    }

    /// Each variable with its loading.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        self.indices.iter().copied().zip(self.loadings.iter().copied())
    }

    /// The inner product with a vector that has an entry for every variable.
    pub(crate) fn dot(&self, vector: &[f64]) -> f64 {
        self.entries().map(|(index, loading)| loading * vector[index]).sum()
    }

    /// The `count` entries that are largest in size, largest first.
    pub fn largest_entries(&self, count: usize) -> Vec<(usize, f64)> {
        let largest = crate::largest::largest(&self.loadings, count);
        largest.iter().map(|entry| (self.indices[entry.place], self.loadings[entry.place])).collect()
    }
}

/// A sparse component, with its variance and a bound on that of any other with as many non-zeros.
pub type Solution = Outcome<Answer, Certificate>;

/// A sparse component.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The most non-zeros that were allowed.
    pub nonzeros: usize,
    /// The best component that was found.
    pub component: Component,
}

/// Sparse components, with their total adjusted variance and a bound on that of any others with as many non-zeros.
pub type JointSolution = Outcome<Joint, Certificate>;

/// Sparse components that were fitted together.
#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    /// The most non-zeros that each was allowed.
    pub nonzeros: Vec<usize>,
    /// The components; fewer than those if the variance ran out.
    pub components: Vec<Component>,
}

#[test]
fn the_first_of_the_largest_loadings_is_positive() {
    assert_eq!(Component::new([(1, 3.0), (4, -4.0)]).loadings, [-0.6, 0.8]);
    assert!(Component::new([(0, -1.0), (1, 1.0 + 1e-12)]).loadings[0] > 0.0);
}
