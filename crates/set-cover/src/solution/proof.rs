//! The steps of a proof. `docs/certificates.md` specifies each.

use super::Clique;

/// A proof nests no deeper than this, counting the first child of each `Branch`, each `Part` and each `Round`.
pub const MAX_DEPTH: usize = 200;
/// A search tree is written down only up to this many numbers, which take about 8 MB of a report.
pub const MAX_PROOF_SIZE: usize = 4_000_000;

/// One step of a proof. It works on what the earlier steps have left of the problem, and all but `Close`, `Round`,
/// `Enumerate` and `Tabulate` are followed by the proof of what it leaves in turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Bounds what is left by duality.
    Close(Box<Multipliers>),
    /// First comes a whole proof with this column taken. What is left has it dropped.
    Branch(u32),
    /// Drops and takes columns. The multipliers bound the answers that do otherwise.
    Fix {
        /// They give the reduced costs.
        multipliers: Box<Multipliers>,
        /// Columns of high reduced cost.
        dropped: Vec<u32>,
        /// Columns of low reduced cost.
        taken: Vec<u32>,
    },
    /// First comes a whole proof for these rows and columns alone, which it numbers by their places here.
    Part {
        /// Open rows.
        rows: Vec<u32>,
        /// Free columns, with all those of the rows among them.
        columns: Vec<u32>,
    },
    /// Takes columns that cost nothing, or that lie in a row which needs all its columns.
    Take(Vec<u32>),
    /// Asks nothing more of these rows.
    Waive(Vec<u32>),
    /// Drops a column that others can stand in for.
    Drop {
        /// The column.
        column: u32,
        /// As many columns as any of its rows needs. Each is no dearer, and has all its open rows.
        rivals: Vec<u32>,
    },
    /// For v, u and w of one cost, where v lies only in the rows {v, u} and {v, w}: takes v, and merges w into u.
    Fold([u32; 3]),
    /// The bound of the proof that follows is rounded up to a multiple of this, as far as all costs are multiples.
    Round(f64),
    /// No choice of this many columns meets every open row, as the checker finds by trying.
    Enumerate(u32),
    /// Covering the open rows costs at least `bound`, as the checker finds by dynamic programming.
    Tabulate {
        /// What the programme does.
        moves: Vec<Move>,
        /// What it shows.
        bound: f64,
    },
}

/// A move of the dynamic programme, which begins with each column as a group of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The second group becomes a part of the first.
    Join(u32, u32),
    /// A multiplier takes the place of a row.
    Relax {
        /// The row.
        row: u32,
        /// The multiplier, in hundredths of the cost of the row's cheapest column.
        percent: u32,
    },
}

impl Step {
    /// Ends a proof with no bound but the cost of what is taken.
    pub fn end() -> Self {
        Self::Close(Box::default())
    }

    /// About how many numbers it holds.
    pub fn size(&self) -> usize {
        2 + match self {
            Self::Close(multipliers) => multipliers.size(),
            Self::Fix { multipliers, dropped, taken } => multipliers.size() + dropped.len() + taken.len(),
            Self::Part { rows, columns } => rows.len() + columns.len(),
            Self::Take(list) | Self::Waive(list) | Self::Drop { rivals: list, .. } => list.len(),
            Self::Tabulate { moves, .. } => 3 * moves.len(),
            Self::Branch(_) | Self::Fold(_) | Self::Round(_) | Self::Enumerate(_) => 1,
        }
    }
}

/// Lagrange multipliers within a proof.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Multipliers {
    /// The rows' multipliers are whole multiples of two to this power.
    pub exponent: i32,
    /// Rows with their multiples. The other rows have 0.
    pub rows: Vec<(u32, i32)>,
    /// Further inequalities, with their multipliers.
    pub cliques: Vec<Clique>,
    /// The multiplier of the budget.
    pub price: f64,
}

impl Multipliers {
    /// The rows' multipliers, rounded so that the largest in size keeps `bits` bits, of 30 at most.
    pub fn rounded(dual: impl Iterator<Item = (u32, f64)> + Clone, price: f64, bits: i32) -> Box<Self> {
        let largest = dual.clone().fold(1e-290, |largest, (_, y)| y.abs().max(largest));
        let exponent = (largest.to_bits() >> 52) as i32 - 1022 - bits;
        let scale = 2f64.powi(-exponent);
        let rows = dual.map(|(row, y)| (row, (y * scale + 0.5f64.copysign(y)) as i32));
        let rows = rows.filter(|&(_, multiple)| multiple != 0).collect();
        Box::new(Self { exponent, rows, cliques: Vec::new(), price })
    }

    /// The listed rows with their multipliers.
    pub fn dual(&self) -> impl Iterator<Item = (u32, f64)> {
        let unit = 2f64.powi(self.exponent);
        self.rows.iter().map(move |&(row, multiple)| (row, f64::from(multiple) * unit))
    }

    fn size(&self) -> usize {
        2 * self.rows.len() + self.cliques.iter().map(|clique| 4 + clique.columns.len()).sum::<usize>()
    }
}
