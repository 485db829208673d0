//! The data of a function that sums a concave curve over columns.

use std::sync::Arc;

use lp_core::Matrix;

use super::ConcaveOverFeatures;
use crate::Result;
use crate::entries::{self, for_each_in_row, sum_row};
use crate::error::{check_amounts, ensure};
use crate::function::Similarity;
use crate::numeric::lesser;

/// What a column is worth, given the picks' entries in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    /// Its cap if any entry is not 0.
    Covered,
    /// The entries' total, up to its cap.
    Capped,
    /// The square root of the entries' total.
    Root,
}

/// f(S) = Σ over columns of a concave function of the total that the rows of S have in the column. Clones share
/// the data.
///
/// ```
/// use submodular::{Dense, Oracle, functions::Features};
///
/// let values = Dense::new(3, 1, vec![2.0, 3.0, 4.0])?;
/// let mut capped = Features::budget_additive(values.into(), 6.0)?.oracle();
/// assert_eq!([capped.evaluate(&[0, 1]), capped.evaluate(&[1, 2])], [5.0, 6.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Features<'a> {
    pub(crate) matrix: Arc<Matrix<'a>>,
    pub(crate) curve: Curve,
    /// The most that each column can be worth; infinite for roots.
    pub(crate) caps: Arc<[f64]>,
}

impl<'a> Features<'a> {
    /// The number of columns in which some row of S is not 0.
    pub fn coverage(matrix: Matrix<'a>) -> Result<Self> {
        let weights = vec![1.0; matrix.columns()];
        Self::weighted_coverage(matrix, weights)
    }

    /// The weight of the columns in which some row of S is not 0.
    pub fn weighted_coverage(matrix: Matrix<'a>, weights: Vec<f64>) -> Result<Self> {
        let (given, columns) = (weights.len(), matrix.columns());
        ensure!(given == columns, Invalid, "there are {given} weights for {columns} columns");
        check_amounts("the weight of a column", weights.iter().copied())?;
        entries::check(&matrix, None)?;
        Ok(Self { matrix: matrix.into(), curve: Curve::Covered, caps: weights.into() })
    }

    /// Σ over columns of the square root of the total. No entry may be negative.
    pub fn square_root(matrix: Matrix<'a>) -> Result<Self> {
        entries::check(&matrix, Some("the features objective"))?;
        Ok(Self {
            caps: vec![f64::INFINITY; matrix.columns()].into(),
            matrix: matrix.into(),
            curve: Curve::Root,
        })
    }

    /// Σ over columns of min(total, `cap`). With one column of values v this is min(Σ vᵢ, B).
    pub fn budget_additive(matrix: Matrix<'a>, cap: f64) -> Result<Self> {
        check_amounts("the cap", [cap])?;
        entries::check(&matrix, Some("the budget-additive objective"))?;
        Ok(Self { caps: vec![cap; matrix.columns()].into(), matrix: matrix.into(), curve: Curve::Capped })
    }

    /// Σ over items i of min(Σ sᵢⱼ over j in S, `share`·Σ sᵢⱼ over all j) (Lin and Bilmes 2011). This holds all n²
    /// similarities, unless they come as a sparse matrix.
    pub fn saturated_coverage(similarity: &Similarity, share: f64) -> Result<Self> {
        ensure!(
            share > 0.0 && share <= 1.0,
            Invalid,
            "the saturation must be above 0 and at most 1, not {share}"
        );
        let matrix = similarity.to_matrix();
        let mut totals = vec![0.0; matrix.columns()];
        (0..matrix.rows())
            .for_each(|row| for_each_in_row(&matrix, row, |column, entry| totals[column] += entry));
        Ok(Self {
            matrix: matrix.into(),
            curve: Curve::Capped,
            caps: totals.iter().map(|total| share * total).collect(),
        })
    }

    /// The function, at the empty set.
    pub fn oracle(&self) -> ConcaveOverFeatures<'a> {
        ConcaveOverFeatures::new(self.clone())
    }

    /// The number of items, which are the rows.
    pub fn items(&self) -> usize {
        self.matrix.rows()
    }

    /// Calls `visit(column, amount)` for what a row adds to the columns' totals.
    #[inline(always)]
    pub(crate) fn for_each_amount(&self, item: usize, mut visit: impl FnMut(usize, f64)) {
        for_each_in_row(
            &self.matrix,
            item,
            #[inline(always)]
            |column, entry| {
                visit(
                    column,
                    if self.curve == Curve::Covered {
                        self.caps[column]
                    } else {
                        lesser(entry, self.caps[column])
                    },
                );
            },
        );
    }

    /// What a column with this total is worth.
    #[inline(always)]
    pub(crate) fn worth(&self, column: usize, total: f64) -> f64 {
        if self.curve == Curve::Root { total.sqrt() } else { lesser(total, self.caps[column]) }
    }

    /// Σ min(amount, `limits[column]`) over a row, for limits no higher than the caps.
    #[inline(always)]
    pub(crate) fn sum_limited(&self, item: usize, limits: &[f64]) -> f64 {
        match self.curve {
            Curve::Covered => {
                sum_row(&self.matrix, item, limits, |limit, entry| if entry == 0.0 { 0.0 } else { limit })
            }
            Curve::Capped | Curve::Root => sum_row(&self.matrix, item, limits, lesser),
        }
    }
}
