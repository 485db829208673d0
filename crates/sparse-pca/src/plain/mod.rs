//! Plain principal components.

mod streamed;

use lp_core::linalg::spectral::{Accuracy, LANES, Operator, PanelRow, leading_eigenpairs_to};
use lp_core::{Control, Dense, Matrix, Sparse};

use crate::problem::{Precision, Storage, is_written_out};
use crate::{Component, Error, Moments, Preprocessing, Problem, Result, scores};
use streamed::Streamed;

/// The most principal components. Each holds a loading for every variable.
pub const MAX_COMPONENTS: usize = 2048;

/// A variance under this share of the first is the rounding error of a zero.
const NOISE: f64 = 1e-14;

/// Single precision serves for variances down to this share of the first, which it gives to five digits or more.
const MIN_SINGLE: f64 = 1e-3;

/// With fewer records than this, the products of the records are so small a matrix that double precision is quicker.
const MIN_STREAMED: usize = 256;

/// A residual of this share leaves less error in a variance than single precision does.
const STREAMED: Accuracy = Accuracy { tolerance: 1e-4, ..Accuracy::SINGLE };

/// Enough for clustering, which needs only a good subspace.
const ROUGH: Accuracy = Accuracy { tolerance: 0.05, ..Accuracy::DOUBLE };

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
    of_problem(problem, Accuracy::DOUBLE, count, seed, control)
}

/// Up to `count` directions of high variance, highest first, and each centred record's scores on them.
///
/// Lanczos stops early. A component whose variance stands out from the later ones is accurate; the others are mixtures
/// of components with similar variances.
pub fn rough_components(
    records: &Sparse<'_>,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<(Vec<Component>, Dense<'static, f64>)> {
    let records = Matrix::from(records.view());
    let problem = Problem::from_records(&records, Preprocessing::default())?;
    let found = of_problem(&problem, ROUGH, count, seed, control)?;
    let components = Vec::from_iter(found.into_iter().map(|found| found.component));
    let scores = scores(&records, problem.standardisation(), &components)?;
    Ok((components, scores))
}

fn of_problem(
    problem: &Problem,
    accuracy: Accuracy,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Vec<Principal>> {
    let count = check_count(count, problem.variables())?;
    match RecordSide::of(problem) {
        Some(side) => {
            let to_variables = |panel| side.storage.to_variables(&side.centred(panel));
            of_operator(&side, &to_variables, accuracy, count, seed, control)
        }
        None => of_operator(problem, &|panel| panel, accuracy, count, seed, control),
    }
}

/// `to_variables` turns the operator's eigenvectors into loadings.
fn of_operator(
    operator: &dyn Operator,
    to_variables: &dyn Fn(Vec<PanelRow>) -> Vec<PanelRow>,
    accuracy: Accuracy,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<Vec<Principal>> {
    let pairs = leading_eigenpairs_to(accuracy, operator, count, seed, control)?;
    if control.should_stop() {
        return Err(Error::Stopped);
    }
    let count = pairs.values.iter().take_while(|&&variance| variance > NOISE * pairs.values[0].abs()).count();
    let mut components = Vec::new();
    for first in (0..count).step_by(LANES) {
        let entries =
            |place| std::array::from_fn(|lane| pairs.vectors.row((first + lane).min(count - 1))[place]);
        let panel = to_variables((0..operator.size()).map(entries).collect());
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

/// [`principal_components`] straight from records, with the moments of their columns.
///
/// Records of bytes or `f32` are multiplied in single precision and are not copied, which is two to four times as
/// fast, unless a component then turns out too small for that.
pub fn principal_components_of(
    records: &Matrix<'_>,
    preprocessing: Preprocessing,
    count: usize,
    seed: u64,
    control: &Control,
) -> Result<(Moments, Vec<Principal>)> {
    let (rows, columns) = (records.rows(), records.columns());
    let count = check_count(count, columns.max(1))?;
    let in_precision = |precision| -> Result<_> {
        let problem = Problem::in_precision(records, preprocessing, precision)?;
        Ok((problem.moments(), principal_components(&problem, count, seed, control)?))
    };
    let is_accurate = |found: &[Principal]| {
        found.get(count - 1).is_some_and(|last| last.variance > MIN_SINGLE * found[0].variance)
    };
    if matches!(records, Matrix::U8(_) | Matrix::F32(_)) && 8 * count <= rows.min(columns) {
        // Writing the covariance out costs as much as a pass over the records for every 25 columns.
        if is_written_out(records) && columns <= 600 + 40 * count {
            let single = in_precision(Precision::Single)?;
            if is_accurate(&single.1) {
                return Ok(single);
            }
        } else if rows >= MIN_STREAMED {
            let moments = Moments::of(records, preprocessing)?;
            if let Some(streamed) = Streamed::new(records, &moments) {
                let found = of_operator(&streamed, &|panel| panel, STREAMED, count, seed, control)?;
                if is_accurate(&found) {
                    return Ok((moments, found));
                }
            }
        }
    }
    in_precision(Precision::Double)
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

    fn centred(&self, mut panel: Vec<PanelRow>) -> Vec<PanelRow> {
        if self.needs_centring {
            let add =
                |sum: PanelRow, entries: &PanelRow| std::array::from_fn(|lane| sum[lane] + entries[lane]);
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

    fn apply(&self, panel: &[PanelRow]) -> Vec<PanelRow> {
        self.centred(self.storage.apply_to_records(&self.centred(panel.to_vec())))
    }
}
