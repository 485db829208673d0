//! The steps of a distributed `select`. [`submodular::distributed`] describes them.

use std::fmt;

use lp_core::{Control, Dense, Matrix, Sense};
use serde::Serialize;
use submodular::Certificate;
pub use submodular::distributed::{Children, Digest, Proof};
use submodular::distributed::{Task, Tree};
use submodular::select::CONFIDENCE;
pub use submodular::select::Tally;

use crate::phrase::{count, number};
use crate::select::{Metric, Objective, Question, write_bounds};
use crate::{Body, Claims, Error, Result};

/// Values the root's picks on all rows.
pub type Evaluator = submodular::select::Evaluator<Box<MakeObjective>>;
type MakeObjective = dyn Fn(Matrix<'static>) -> submodular::Result<submodular::Objective<'static>> + Send;

/// What every task of a run knows.
#[derive(Clone)]
pub struct Steps {
    /// With its defaults filled in.
    question: Question,
    count: usize,
    options: submodular::Options,
}

impl Steps {
    /// Refuses a question that cannot be split into parts.
    pub fn new(mut question: Question, seed: u64) -> Result<Self> {
        use Objective::{BudgetAdditive, Coverage, FacilityLocation, Features};
        let count =
            question.only_count().ok_or_else(|| Error::invalid("a cluster takes k and no other limit"))?;
        if !matches!(question.objective, FacilityLocation | Coverage | Features | BudgetAdditive) {
            return Err(Error::invalid(
                "on a cluster the objective must be facility-location, coverage, features or budget-additive",
            ));
        }
        if question.metric == Some(Metric::Precomputed) {
            return Err(Error::invalid("a precomputed matrix cannot be split into parts"));
        }
        question.check_applies(false)?;
        question.objective_on(single(0.0), None)?;
        Ok(Self { question, count, options: submodular::Options { seed, ..Default::default() } })
    }

    /// Whether the objective takes entries below zero.
    pub fn allows_negative(&self) -> bool {
        self.make(single(-1.0)).is_ok()
    }

    /// The nodes on each level of the tree for so many rows, from the leaves to the root.
    pub fn nodes(&self, rows: usize) -> Result<Vec<usize>> {
        Ok(Tree::new(rows, self.count)?.nodes().to_vec())
    }

    /// Picks within the part of this `number`, of so many rows in all.
    pub fn leaf(&self, rows: usize, number: usize, part: &Matrix, control: &Control) -> Result<Digest> {
        self.in_task(rows, control, |task| task.leaf(number, part))
    }

    /// Picks among the picks of a node's children.
    pub fn merge(&self, rows: usize, level: usize, children: Children, control: &Control) -> Result<Digest> {
        self.in_task(rows, control, |task| task.merge(level, children))
    }

    /// An evaluator on so many rows, from the rows of the root's digest and its proof.
    pub fn evaluator(&self, rows: usize, digest: Matrix<'static>, proof: Proof) -> Result<Evaluator> {
        let steps = self.clone();
        Ok(Evaluator::of_root(Box::new(move |rows| steps.make(rows)), digest, proof, rows)?)
    }

    /// The report on picks with these names, once `evaluator` has seen all rows.
    pub fn finish(&self, evaluator: Evaluator, names: Vec<String>) -> Result<Selection> {
        let ((rows, columns), solution) = (evaluator.shape(), evaluator.finish()?);
        let picks =
            crate::select::Pick::list(&solution.picks, &solution.trace, self.question.objective, |_| {});
        let picks = picks.into_iter().zip(&names).map(|(pick, name)| Pick {
            name: name.clone(),
            gain: pick.gain,
            value: pick.value,
            represents: pick.represents,
        });
        Ok(Selection {
            question: self.question.clone(),
            method: "distributed",
            rows,
            columns,
            parts: self.nodes(rows)?[0],
            claims: Claims::of(&solution),
            likely_bound: solution.likely_bound,
            confidence: solution.likely_bound.map(|_| CONFIDENCE),
            picks: picks.collect(),
            selected: names,
            // That of facility location shows only that no cost is negative.
            certificate: (solution.sense == Sense::Max).then_some(solution.certificate),
        })
    }

    fn in_task(
        &self,
        rows: usize,
        control: &Control,
        work: impl FnOnce(Task) -> submodular::Result<Digest>,
    ) -> Result<Digest> {
        let (tree, make) = (Tree::new(rows, self.count)?, |rows| self.make(rows));
        Ok(work(Task { tree: &tree, make: &make, options: &self.options, control })?)
    }

    fn make(&self, rows: Matrix<'static>) -> submodular::Result<submodular::Objective<'static>> {
        let objective = self.question.clone().objective_on(rows, None);
        objective.map_err(|error| submodular::Error::Invalid(error.to_string()))
    }
}

fn single(entry: f64) -> Matrix<'static> {
    Dense::from_fn(1, 1, |_, _| entry).into()
}

/// The picks, and how good they are. Rows on a cluster have no numbers, so they go by their names.
#[derive(Clone, Debug, Serialize)]
pub struct Selection {
    #[serde(flatten)]
    question: Question,
    method: &'static str,
    rows: usize,
    columns: usize,
    parts: usize,
    #[serde(flatten)]
    claims: Claims,
    #[serde(skip_serializing_if = "Option::is_none")]
    likely_bound: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<f64>,
    selected: Vec<String>,
    picks: Vec<Pick>,
    certificate: Option<Certificate>,
}

#[derive(Clone, Debug, Serialize)]
struct Pick {
    name: String,
    gain: Option<f64>,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    represents: Option<usize>,
}

impl Body for Selection {
    const COMMAND: &'static str = "select";
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (claims, quantity) = (&self.claims, self.question.objective.quantity());
        let (rows, parts) = (count(self.rows, "row"), count(self.parts, "part"));
        write!(
            f,
            "Picked {} of {rows} in {parts}, with a {quantity} of {}",
            self.picks.len(),
            number(claims.value)
        )?;
        write_bounds(f, claims, None, self.likely_bound.zip(self.confidence))
    }
}
