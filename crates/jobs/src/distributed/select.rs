//! The steps of a distributed `select`. [`submodular::distributed`] describes them.

use std::fmt;

use lp_core::{Control, Dense, Matrix, Sense};
use serde::{Deserialize, Serialize};
use submodular::Certificate;
pub use submodular::distributed::{Children, Digest, Proof};
use submodular::distributed::{Task, Tree};
pub use submodular::select::Tally;

use crate::phrase::{count, number};
use crate::select::{Metric, Objective, Question};
use crate::{Body, Claims, Error, Result};

/// The options that a distributed run has. They mean what they do in a [`Question`].
#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    objective: Objective,
    metric: Option<Metric>,
    k: usize,
    cap: Option<f64>,
    seed: u64,
}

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
    pub fn new(settings: Settings) -> Result<Self> {
        use Objective::{BudgetAdditive, Coverage, FacilityLocation, Features};
        let Settings { objective, metric, k, cap, seed } = settings;
        if !matches!(objective, FacilityLocation | Coverage | Features | BudgetAdditive) {
            return Err(Error::invalid(
                "on a cluster the objective must be facility-location, coverage, features or budget-additive",
            ));
        }
        if metric == Some(Metric::Precomputed) {
            return Err(Error::invalid("a precomputed matrix cannot be split into parts"));
        }
        let mut question = Question { objective, metric, k: Some(k), cap, ..Question::default() };
        question.check_applies(false)?;
        question.objective_on(single(0.0), None)?;
        Ok(Self { question, count: k, options: submodular::Options { seed, ..Default::default() } })
    }

    /// Whether the objective takes entries below zero.
    pub fn allows_negative(&self) -> bool {
        self.make(single(-1.0)).is_ok()
    }

    /// The nodes on each level of the tree for so many rows, from the leaves to the root.
    pub fn nodes(&self, rows: usize) -> Result<Vec<usize>> {
        Ok(Tree::new(rows, self.count)?.nodes().to_vec())
    }

    /// Picks within one part of so many rows in all.
    pub fn leaf(&self, rows: usize, part: &Matrix, control: &Control) -> Result<Digest> {
        self.in_task(rows, control, |task| task.leaf(part))
    }

    /// Picks among the picks of a node's children.
    pub fn merge(&self, rows: usize, level: usize, children: Children, control: &Control) -> Result<Digest> {
        self.in_task(rows, control, |task| task.merge(level, children))
    }

    /// An evaluator on so many rows, from the rows of the root's picks and its proof.
    pub fn evaluator(&self, rows: usize, picks: Matrix<'static>, proof: Proof) -> Result<Evaluator> {
        let steps = self.clone();
        Ok(Evaluator::of_root(Box::new(move |rows| steps.make(rows)), picks, proof, rows)?)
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
        writeln!(
            f,
            "Picked {} of {rows} in {parts}, with a {quantity} of {}.",
            self.picks.len(),
            number(claims.value)
        )?;
        let beat = if claims.sense == Sense::Min { "cost less" } else { "reach more" };
        write!(f, "No such picks {beat} than {}: {claims}.", number(claims.bound))
    }
}
