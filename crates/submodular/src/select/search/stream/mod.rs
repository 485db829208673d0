//! Picking from rows that come once, in memory that does not grow with their number.
//!
//! [`Picker`] holds a uniform sample and the rows that the objective favours, and at the end solves the problem on
//! those. It may ask for [another pass](Picker::wants_another_pass) first. An [`Evaluator`](super::Evaluator) then sees the rows again, for the true value and a bound. Neither
//! depends on how the rows are cut into blocks.
//!
//! ```
//! use submodular::stream::Picker;
//! use submodular::{Control, Dense, Matrix, Objective, Options, functions::Features};
//!
//! let block = |number: usize| Matrix::F64(Dense::from_fn(9000, 4, |row, column| f64::from(row == 77 && column == number)));
//! let coverage = |rows| Ok(Objective::Features(Features::coverage(rows)?));
//! let mut picker = Picker::new(&coverage, 2, Options::default())?;
//! (0..2).try_for_each(|number| picker.offer(&block(number)))?;
//! let mut evaluator = picker.finish(&Control::new())?;
//! (0..2).try_for_each(|number| evaluator.offer(&block(number)))?;
//! let solution = evaluator.finish()?;
//! assert_eq!((&solution.picks, solution.value, solution.bound), (&vec![77, 9077], 2.0, 2.0));
//! # Ok::<(), submodular::Error>(())
//! ```

mod picker;
mod refiner;

use lp_core::Matrix;

pub use picker::Picker;

use crate::error::ensure;
use crate::select::Objective;
use crate::{Result, entries};

/// Makes the objective on some of the rows. It must mean the same for any rows, so a bandwidth must be given.
///
/// Facility location, coverage, features, budget-additive and log-det can be streamed. Graph cut, saturated
/// coverage and precomputed matrices cannot, because one row's gain depends on all others.
pub type MakeObjective<'a> = &'a dyn Fn(Matrix<'static>) -> Result<Objective<'static>>;

/// A batch has this many rows or, if that is more, this many for each pick. Larger ones give a tighter bound.
const BATCH: (usize, usize) = (4096, 10);

/// Cuts blocks of any size into batches of one size.
pub(super) struct Batches {
    pub size: usize,
    waiting: Option<Matrix<'static>>,
}

impl Batches {
    pub fn new(picks: usize) -> Self {
        Self { size: BATCH.0.max(picks.saturating_mul(BATCH.1)), waiting: None }
    }

    /// Takes rows from `block`, starting at `*taken`, and returns a batch if they fill one.
    pub fn next(&mut self, block: &Matrix, taken: &mut usize) -> Result<Option<Matrix<'static>>> {
        let (waiting, columns) =
            self.waiting.as_ref().map_or((0, block.columns()), |rows| (rows.rows(), rows.columns()));
        ensure!(
            block.columns() == columns,
            Invalid,
            "a block has {} columns after {columns}",
            block.columns()
        );
        let rows: Vec<usize> = (*taken..block.rows()).take(self.size - waiting).collect();
        *taken += rows.len();
        let more = block.select_rows(&rows);
        self.waiting =
            Some(self.waiting.take().map_or_else(|| more.clone(), |waiting| entries::stack(&waiting, &more)));
        Ok(if waiting + rows.len() == self.size { self.rest() } else { None })
    }

    /// The rows that wait, if there are any.
    pub fn rest(&mut self) -> Option<Matrix<'static>> {
        let empty = self.waiting.as_ref()?.select_rows(&[]);
        self.waiting.replace(empty).filter(|batch| batch.rows() > 0)
    }
}
