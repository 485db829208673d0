//! Why there is no answer, or why one is refused.

/// The result of this crate's functions.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no answer, or why one is refused. Rows and columns are numbered from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A cost is negative, not a number, or above [`LARGEST_COST`](crate::LARGEST_COST).
    #[error("column {column} costs {cost}, and costs lie between 0 and 1e100")]
    Cost {
        /// The column.
        column: usize,
        /// Its cost.
        cost: f64,
    },
    /// A column is both required and forbidden.
    #[error("column {0} is both required and forbidden")]
    Contradiction(usize),
    /// The parts of the problem do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// Even all the allowed columns together cover too few rows.
    #[error("{} rows cannot be covered, the first being row {}", rows.len(), rows.first().unwrap_or(&0))]
    Infeasible {
        /// The rows that have fewer allowed columns than their demand.
        rows: Vec<usize>,
    },
    /// No choice meets the exact rows, or none was found.
    #[error("{}", if *is_proved { "there is no partition" } else { "no partition was found" })]
    NoPartition {
        /// Whether the search ran to its end.
        is_proved: bool,
    },
    /// The required columns alone cost more than the budget.
    #[error("what is required costs {cost}, which is over the budget")]
    OverBudget {
        /// Their cost.
        cost: f64,
    },
    /// An answer leaves too many rows uncovered.
    #[error("the answer leaves row {0} uncovered")]
    Uncovered(usize),
    /// An answer has more columns in an exact row than it asks for.
    #[error("the answer covers row {0} too often")]
    Overcovered(usize),
    /// An answer or a certificate is false in another way.
    #[error("{0}")]
    Refuted(String),
    /// HiGHS broke down.
    #[error(transparent)]
    Highs(#[from] lp_core::highs::Error),
}

impl From<lp_core::ShapeError> for Error {
    fn from(error: lp_core::ShapeError) -> Self {
        Self::Invalid(error.to_string())
    }
}
