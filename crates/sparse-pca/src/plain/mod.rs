//! Plain principal components.

mod multivector;
mod rough;

use lp_core::linalg::spectral::{LANES, Lanes, Operator, leading_eigenpairs};
use lp_core::{Control, Matrix};

use crate::problem::{Precision, Storage, is_written_out};
use crate::{Component, Error, Preprocessing, Problem, Result};
pub(crate) use multivector::MultiVector;
pub use rough::rough_components;

/// The most principal components. Each holds a loading for every variable.
pub const MAX_COMPONENTS: usize = 2048;

/// A variance under this share of the first is the rounding error of a zero.
const NOISE: f64 = 1e-14;

/// Single precision serves for variances down to this share of the first, which it gives to five digits or more.
const MIN_SINGLE: f64 = 1e-3;

/// A principal component, with a loading for every variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    /// The direction.
    pub component: Component,
    /// The variance along it.
    pub variance: f64,
}

/// The first `count` principal components, or fewer if the rest have no variance.
///
/// Block Lanczos runs on the smaller side of the records, and sparse ones are centred without being filled in.
/// The seed matters only among equal variances.
pub fn principal_components(
    problem: &Problem,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Vec<Principal>> {
    let count = check_count(count, problem.variables())?;
    let by_records = RecordSide::of(problem);
    let operator: &dyn Operator = by_records.as_ref().map_or(problem, |side| side);
    let pairs = leading_eigenpairs(operator, count, seed, control)?;
    if control.should_stop() {
        return Err(Error::Stopped);
    }
    let count = pairs.values.iter().take_while(|&&variance| variance > NOISE * pairs.values[0].abs()).count();
    let mut components = Vec::new();
    for first in (0..count).step_by(LANES) {
        let entries =
            |place| std::array::from_fn(|lane| pairs.vectors.row((first + lane).min(count - 1))[place]);
        let mut panel: Vec<Lanes> = (0..operator.size()).map(entries).collect();
        if let Some(side) = &by_records {
            panel = side.storage.to_variables(&side.centred(panel));
        }
        for (lane, &variance) in pairs.values[first..count].iter().take(LANES).enumerate() {
            let component = Component::new(panel.iter().map(|entries| entries[lane]).enumerate());
            components.push(Principal { component, variance });
        }
    }
    Ok(components)
}

/// The number of components to look for.
fn check_count(count: usize, variables: usize) -> Result<usize> {
    match count.min(variables) {
        possible @ 1..=MAX_COMPONENTS => Ok(possible),
        _ => Err(Error::Option(format!("there can be from 1 to {MAX_COMPONENTS} components, not {count}"))),
    }
}

/// [`principal_components`] straight from records, with the problem that they make.
///
/// Tall records of bytes or `f32` are multiplied in single precision, which is twice as fast, unless a component
/// then turns out too small for that. The problem is then too rough for tight bounds on sparse components.
pub fn principal_components_of(
    records: &Matrix<'_>,
    preprocessing: Preprocessing,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<(Problem, Vec<Principal>)> {
    if matches!(records, Matrix::U8(_) | Matrix::F32(_))
        && is_written_out(records)
        && 8 * count <= records.columns()
    {
        let problem = Problem::in_precision(records, preprocessing, Precision::Single)?;
        let found = principal_components(&problem, count, seed, control)?;
        if found.get(count - 1).is_some_and(|last| last.variance > MIN_SINGLE * found[0].variance) {
            return Ok((problem, found));
        }
    }
    let problem = Problem::from_records(records, preprocessing)?;
    let found = principal_components(&problem, count, seed, control)?;
    Ok((problem, found))
}

/// The n × n products of the records, which have the same non-zero eigenvalues as the covariance.
struct RecordSide<'a> {
    storage: &'a Storage,
    records: usize,
    needs_centring: bool,
}

impl<'a> RecordSide<'a> {
    fn of(problem: &'a Problem) -> Option<Self> {
        let records = problem.storage().records().filter(|&records| records < problem.variables())?;
        // Callers cannot deflate a problem, so a removed vector is the means of sparse records.
        Some(Self { storage: problem.storage(), records, needs_centring: problem.removed().len() > 0 })
    }

    fn centred(&self, mut panel: Vec<Lanes>) -> Vec<Lanes> {
        if self.needs_centring {
            let add = |sum: Lanes, entries: &Lanes| std::array::from_fn(|lane| sum[lane] + entries[lane]);
            let shift = panel.iter().fold([0.0; LANES], add).map(|sum| -sum / self.records as f64);
            panel.iter_mut().for_each(|entries| *entries = add(shift, entries));
        }
        panel
    }
}

impl Operator for RecordSide<'_> {
    fn size(&self) -> usize {
        self.records
    }

    fn apply(&self, panel: &[Lanes]) -> Vec<Lanes> {
        self.centred(self.storage.apply_to_records(&self.centred(panel.to_vec())))
    }
}
