//! Picking from rows that lie on many machines.
//!
//! The rows are dealt at random into parts, which are the leaves of a [`Tree`]. Each node picks among its
//! children's picks, as in RandGreeDi (Barbosa, Ene, Nguyen and Ward 2015). A node also hands up some other
//! rows: for facility location a weighted sample, which stands for all of them, and otherwise the most promising.
//! For the likely bound of facility location, the leaves also hold out a uniform sample, which has no say in the picks.
//! An [`Evaluator`](super::Evaluator) then sees every row again, for the true value and a bound.
//!
//! ```
//! use submodular::distributed::{Task, Tree};
//! use submodular::{Control, Dense, Matrix, Objective, Options, functions::Features, select::Evaluator};
//!
//! let rows = Matrix::F64(Dense::from_fn(50, 3, |row, column| f64::from(row == 10 * column)));
//! let coverage = |rows| Ok(Objective::Features(Features::coverage(rows)?));
//! let (tree, options, control) = (Tree::new(50, 2)?, Options::default(), Control::new());
//! assert_eq!(tree.nodes(), [1]);
//! let digest = Task { tree: &tree, make: &coverage, options: &options, control: &control }.leaf(0, &rows)?;
//! let mut evaluator = Evaluator::of_root(coverage, rows.select_rows(&digest.rows), digest.proof, 50)?;
//! evaluator.offer(&rows)?;
//! assert_eq!(evaluator.finish()?.value, 2.0);
//! # Ok::<(), submodular::Error>(())
//! ```

mod sample;
#[cfg(test)]
mod tests;
mod weighted;

use lp_core::random::stream;
use lp_core::rounding::{mul_down, sum_down};
use lp_core::top_k::highest;
use lp_core::{Control, Matrix};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::function::bound::Linear;
use crate::function::{Constraints, Distances, Limits};
use crate::numeric::union;
use crate::select::search::bounds;
pub use crate::select::search::facility::Prices;
use crate::select::search::facility::{Likely, assign, cap_for};
use crate::select::stream::MakeObjective;
use crate::select::{Answer, Certificate, Objective, Options, Problem, Solution};
use crate::{Error, Result, Subset, entries};

/// A part has this many rows or, if that is more, this many for each pick. Facility location is quadratic in them.
const PART: (usize, usize) = (8192, 16);
/// The most children of a node. More save levels, and give a node more candidates to hold.
const CHILDREN: usize = 16;
/// The same for the sample that a node gets besides its children's picks. With fewer rows, its picks overfit it.
const SAMPLE: (usize, usize) = (1 << 16, 64);
/// The same for the sample that is held out, on average. Each of its rows meets all rows.
const HELD_OUT: (usize, usize) = (8192, 12);

/// The shape of a run. It depends only on the numbers of rows and picks, and not on the machines.
#[derive(Clone, Debug)]
pub struct Tree {
    count: usize,
    nodes: Vec<usize>,
    sample: usize,
    /// The chance that a row is held out.
    held_out: f64,
}

impl Tree {
    /// For `count` picks out of so many rows.
    pub fn new(rows: usize, count: usize) -> Result<Self> {
        ensure!(count > 0, Invalid, "k must be at least 1");
        ensure!(count <= rows, Invalid, "k is {count}, but there are only {rows} to choose from");
        let at_least = |(least, for_each): (usize, usize)| least.max(count.saturating_mul(for_each));
        let held_out = (at_least(HELD_OUT) as f64 / rows as f64).min(1.0);
        Ok(Self::of(count, (rows / at_least(PART)).max(1), CHILDREN, at_least(SAMPLE), held_out))
    }

    fn of(count: usize, parts: usize, children: usize, sample: usize, held_out: f64) -> Self {
        let above = |&nodes: &usize| (nodes > 1).then(|| nodes.div_ceil(children));
        Self { count, nodes: std::iter::successors(Some(parts), above).collect(), sample, held_out }
    }

    /// The number of nodes on each level, from the leaves to the root. A node's parent is its number modulo the
    /// nodes of the next level.
    pub fn nodes(&self) -> &[usize] {
        &self.nodes
    }

    /// The rows that a node of this level hands up besides its picks.
    fn handed_up(&self, level: usize) -> usize {
        self.nodes.get(level + 1).map_or(0, |above| self.sample.saturating_mul(*above) / self.nodes[level])
    }
}

/// What a node hands up.
#[derive(Clone, Debug, PartialEq)]
pub struct Digest {
    /// Places among the node's rows: first the picks, then the others, and last those that are held out.
    pub rows: Vec<usize>,
    /// How many of them are picks.
    pub picks: usize,
    /// For facility location, how many rows of the input each stands for; 0 if it is held out.
    pub weights: Vec<f64>,
    /// What the bound needs.
    pub proof: Proof,
}

impl Digest {
    fn holding_out(mut self, rows: impl IntoIterator<Item = usize>) -> Self {
        self.rows.extend(rows);
        self.weights.resize(self.rows.len(), 0.0);
        self
    }
}

/// What a node adds to the bound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// For facility location: whichever rows of the input are picked, those under the node cost at least this.
    pub least_cost: f64,
    /// For the root of an objective over columns: its multipliers, which give a bound on any rows.
    pub certificate: Option<Certificate>,
    /// For the root of facility location: the multipliers of the rows that are held out.
    pub prices: Option<Prices>,
}

/// The digests of a node's children, one after another.
#[derive(Clone, Copy)]
pub struct Children<'a> {
    /// Their rows.
    pub rows: &'a Matrix<'a>,
    /// Whether each row is a pick.
    pub is_pick: &'a [bool],
    /// The weight of each row.
    pub weights: &'a [f64],
    /// The proof of each child.
    pub proofs: &'a [Proof],
}

/// What all nodes share.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The shape of the run.
    pub tree: &'a Tree,
    /// Makes facility location among the rows, or an objective over columns.
    pub make: MakeObjective<'a>,
    /// How to solve at a node.
    pub options: &'a Options,
    /// Stops the node.
    pub control: &'a Control,
}

impl Task<'_> {
    /// Picks within the `part` of this number.
    pub fn leaf(&self, part: usize, rows: &Matrix) -> Result<Digest> {
        let objective = self.objective(rows)?;
        let Objective::FacilityLocation(distances) = &objective else {
            return self.over_columns(&objective, 0);
        };
        let Solution { answer: Answer { picks, .. }, bound, .. } = self.solve(&objective)?;
        // Moving each pick to the best row of the part that it serves at most doubles the part's cost.
        let least_cost = if self.tree.nodes.len() == 1 { bound } else { mul_down(bound, 0.5) };
        let mut rng = stream(self.options.seed, "held out", part as u64);
        let held_out =
            (0..rows.rows()).filter(|_| self.tree.nodes.len() > 1 && rng.random_bool(self.tree.held_out));
        Ok(self.with_sample(distances, &vec![1.0; rows.rows()], picks, least_cost, 0).holding_out(held_out))
    }

    /// Picks for a node of this level, which is above the leaves.
    pub fn merge(&self, level: usize, children: Children) -> Result<Digest> {
        let Children { rows, is_pick, weights, proofs } = children;
        let is_valid =
            is_pick.len() == rows.rows() && weights.len() == rows.rows() && is_pick.contains(&true);
        ensure!(is_valid && level < self.tree.nodes.len(), Invalid, "these are not the digests of a level");
        let (counted, held_out): (Vec<_>, Vec<_>) = (0..rows.rows()).partition(|&row| weights[row] > 0.0);
        let objective = checked((self.make)(rows.select_rows(&counted))?)?;
        let Objective::FacilityLocation(distances) = &objective else {
            return self.over_columns(&objective, level);
        };
        let (is_pick, weights): (Vec<_>, Vec<_>) =
            counted.iter().map(|&row| (is_pick[row], weights[row])).unzip();
        let picks = weighted::picks(distances, &is_pick, &weights, self)?;
        let prices = (level + 1 == self.tree.nodes.len() && !held_out.is_empty())
            .then(|| self.prices(distances, &weights, &picks, rows.select_rows(&held_out)));
        let least_cost = sum_down(proofs.iter().map(|proof| proof.least_cost));
        let mut digest = self.with_sample(distances, &weights, picks, least_cost, level);
        digest.rows.iter_mut().for_each(|row| *row = counted[*row]);
        digest.proof.prices = prices.transpose()?;
        Ok(digest.holding_out(held_out))
    }

    /// The multipliers of the `sample`, as they suit the root's `rows`. Any would give a valid bound.
    fn prices(
        &self,
        rows: &Distances,
        weights: &[f64],
        picks: &[usize],
        sample: Matrix<'static>,
    ) -> Result<Prices> {
        let (matrix, cap) = (&rows.from.matrix, cap_for(&assign(rows, picks).nearest, |row| weights[row]));
        // A row that stands for itself scores far more than others do, so the multipliers must see those.
        let candidates = entries::stack(matrix, &sample);
        let mut likely = Likely::new((sample, Vec::new()), &matrix.select_rows(picks), rows.metric(), cap)?;
        likely.offer(&candidates, &[], self.control)?;
        Ok(likely.into_prices(self.control))
    }

    fn objective(&self, rows: &Matrix) -> Result<Objective<'static>> {
        checked((self.make)(rows.view().into_owned())?)
    }

    fn solve(&self, objective: &Objective) -> Result<Solution> {
        let limits = Limits { count: Some(self.tree.count.min(objective.items())), ..Limits::default() };
        super::solve(&Problem::new(objective.clone(), limits)?, self.options, self.control)
    }

    /// Hands up the rows that score highest under the multipliers too, since any near-optimal set draws on them.
    fn over_columns(&self, objective: &Objective, level: usize) -> Result<Digest> {
        let Solution { answer: Answer { picks, .. }, certificate, .. } = self.solve(objective)?;
        let scores = linear(objective, &certificate)?.scores;
        let others = Subset::of(objective.items(), &picks)?.others();
        let promising = highest(others, self.tree.handed_up(level), |row| scores[row]);
        let rows = [&picks[..], &union(&[&promising])].concat();
        let is_root = level + 1 == self.tree.nodes.len();
        let proof = Proof { certificate: is_root.then_some(certificate), ..Proof::default() };
        Ok(Digest { picks: picks.len(), weights: vec![1.0; rows.len()], rows, proof })
    }

    fn with_sample(
        &self,
        distances: &Distances,
        weights: &[f64],
        picks: Vec<usize>,
        least_cost: f64,
        level: usize,
    ) -> Digest {
        let sample = sample::draw(distances, weights, &picks, self.tree.handed_up(level), self.options.seed);
        let (rows, weights) = picks.iter().map(|&pick| (pick, weights[pick])).chain(sample).unzip();
        Digest { rows, picks: picks.len(), weights, proof: Proof { least_cost, ..Proof::default() } }
    }
}

/// The constant and the scores of an objective over columns, which do not depend on the constraints.
pub(super) fn linear(objective: &Objective, certificate: &Certificate) -> Result<Linear> {
    bounds::linear(objective, &Constraints::count(objective.items(), 1)?, certificate)
}

pub(super) fn checked(objective: Objective<'_>) -> Result<Objective<'_>> {
    match &objective {
        Objective::FacilityLocation(distances) if distances.is_symmetric() => Ok(objective),
        Objective::Features(_) => Ok(objective),
        _ => Err(Error::Invalid("this objective cannot be split into parts".into())),
    }
}
