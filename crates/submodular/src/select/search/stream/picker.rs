//! The pass that picks.

use lp_core::random::{Stream, stream};
use lp_core::top_k::highest;
use lp_core::{Control, Matrix};
use rand::RngExt;

use super::refiner::Refiner;
use super::{Batches, MakeObjective};
use crate::error::ensure;
use crate::function::builtin::LogDet;
use crate::function::{Constraints, Limits, Metric, Sieve};
use crate::numeric::union;
use crate::select::search::facility::{Sample, most_alike};
use crate::select::search::{Evaluator, Found, Task};
use crate::select::verify;
use crate::select::{Objective, Options};
use crate::{Error, Result, entries};

/// The uniform sample has as many rows as this many batches.
const SAMPLED_BATCHES: usize = 2;
/// The sieve's ε. Smaller gives a better guarantee, and holds more rows.
const EPSILON: f64 = 0.1;
/// The likely bound has a sample of so many rows for each pick, and at least so many.
const BOUND_SAMPLE: (usize, usize) = (8, 4096);

/// Picks `count` rows in one pass, which a second can improve.
///
/// For coverage, features, budget-additive and log-det it holds the rows of a [`Sieve`], and so reaches 0.4 of the
/// optimum whatever the order of the rows. For facility location the sample stands for all rows; with separate
/// targets, each target's nearest rows are held too.
pub struct Picker<'a> {
    make: MakeObjective<'a>,
    count: usize,
    options: Options,
    batches: Batches,
    /// The number of rows in the batches so far.
    rows: usize,
    sieve: Sieve,
    rng: Stream,
    held: Option<Matrix<'static>>,
    /// For each held row, its number, and a random key; the rows with the highest keys are the sample.
    labels: Vec<(usize, f64)>,
    /// Another sample, for the likely bound, which must have no say in the picks.
    sample: Sample,
    /// In the second pass, what the first found.
    refining: Option<(Found, Refiner)>,
}

impl<'a> Picker<'a> {
    /// A picker that has seen no rows.
    pub fn new(make: MakeObjective<'a>, count: usize, options: Options) -> Result<Self> {
        ensure!(count > 0, Invalid, "k must be at least 1");
        let (batches, sieve, rng) =
            (Batches::new(count), Sieve::new(count, EPSILON), stream(options.seed, "stream", 0));
        Ok(Self {
            make,
            count,
            options,
            batches,
            rows: 0,
            sieve,
            rng,
            held: None,
            labels: Vec::new(),
            sample: Sample::new(count.saturating_mul(BOUND_SAMPLE.0).max(BOUND_SAMPLE.1), options.seed),
            refining: None,
        })
    }

    /// Shows it the next rows.
    pub fn offer(&mut self, block: &Matrix) -> Result<()> {
        let mut taken = 0;
        while let Some(batch) = self.batches.next(block, &mut taken)? {
            self.take(batch)?;
        }
        Ok(())
    }

    fn take(&mut self, batch: Matrix<'static>) -> Result<()> {
        if let Some((_, refiner)) = &mut self.refining {
            return refiner.take(&batch, &mut self.rng);
        }
        let first = self.rows;
        self.rows += batch.rows();
        let new: Vec<usize> = (self.labels.len()..self.labels.len() + batch.rows()).collect();
        self.labels.extend((first..self.rows).map(|row| (row, self.rng.random())));
        self.sample.offer(&batch, first);
        let pool = self.held.take().map_or_else(|| batch.clone(), |held| entries::stack(&held, &batch));
        let objective = (self.make)(pool.clone()).map_err(|error| match (self.make)(batch) {
            Err(error) if first > 0 => Error::Invalid(format!("counting from row {}: {error}", first + 1)),
            _ => error,
        })?;
        let favoured = self.favoured(&objective, &new)?;
        let size = SAMPLED_BATCHES.saturating_mul(self.batches.size);
        let sample = highest((0..pool.rows()).collect(), size, |place| self.labels[place].1);
        let kept = union(&[&favoured, &sample]);
        self.sieve.renumber(|place| kept.partition_point(|&other| other < place));
        self.labels = kept.iter().map(|&place| self.labels[place]).collect();
        self.held = Some(pool.select_rows(&kept));
        Ok(())
    }

    /// The rows of the pool that the objective wants held, whether or not they are in the sample.
    fn favoured(&mut self, objective: &Objective, new: &[usize]) -> Result<Vec<usize>> {
        match objective {
            Objective::Features(features) => self.sieve.offer(&mut features.oracle(), new),
            Objective::LogDet(similarity) if similarity.is_kernel() => {
                self.sieve.offer(&mut LogDet::new(similarity.clone()), new)
            }
            Objective::FacilityLocation(distances) if distances.is_symmetric() => {}
            Objective::FacilityLocation(distances) if distances.metric() != Metric::Precomputed => {
                return Ok(most_alike(distances, 2 * self.count));
            }
            _ => {
                return Err(Error::Invalid(
                    "this objective needs all pairs of rows, so it cannot be streamed".into(),
                ));
            }
        }
        Ok(self.sieve.held())
    }

    /// Ends a pass, and says whether seeing the rows again would give better picks. That is so once, for facility location
    /// among more rows than it holds.
    pub fn wants_another_pass(&mut self, control: &Control) -> Result<bool> {
        self.batches.rest().map(|batch| self.take(batch)).transpose()?;
        if self.refining.is_some() || self.labels.len() == self.rows || control.should_stop() {
            return Ok(false);
        }
        let objective = (self.make)(self.held()?.clone())?;
        let Objective::FacilityLocation(held) = &objective else { return Ok(false) };
        if held.is_symmetric() {
            let found = self.solve(&objective, control)?;
            let refiner = Refiner::new(held, &self.numbers(), &found.picks, self.rows)?;
            self.refining = Some((found, refiner));
        }
        Ok(self.refining.is_some())
    }

    /// Picks among the rows that are held. The result must see all rows again.
    pub fn finish(mut self, control: &Control) -> Result<Evaluator<MakeObjective<'a>>> {
        self.batches.rest().map(|batch| self.take(batch)).transpose()?;
        let (mut held, mut numbers) = (self.held()?.clone(), self.numbers());
        let rows = (self.rows, numbers.len() == self.rows);
        let found = match self.refining.take() {
            None => self.solve(&(self.make)(held.clone())?, control)?,
            Some((mut found, refiner)) => {
                if let Some((picks, more)) = refiner.finish(self.rows, &self.options, control)? {
                    found.picks = Vec::from_iter(numbers.len()..numbers.len() + more.len());
                    held = entries::stack(&held, &picks);
                    numbers.extend(more);
                }
                found
            }
        };
        Evaluator::of_stream(self.make, (&held, &numbers), rows, found, (self.sample, control.clone()))
    }

    fn held(&self) -> Result<&Matrix<'static>> {
        let (rows, count) = (self.rows, self.count);
        let held = self.held.as_ref().filter(|_| count <= rows);
        held.ok_or_else(|| Error::Invalid(format!("k is {count}, but there are only {rows} to choose from")))
    }

    fn numbers(&self) -> Vec<usize> {
        self.labels.iter().map(|label| label.0).collect()
    }

    fn solve(&self, objective: &Objective, control: &Control) -> Result<Found> {
        let solve = |chosen: &[usize]| {
            let limits = Limits { count: Some(self.count), chosen: chosen.to_vec(), ..Limits::default() };
            let constraints = &Constraints::new(objective.items(), limits)?;
            Task { constraints, options: &self.options, control, until_deadline: false }.run(objective)
        };
        let (found, sieved) = (solve(&[])?, self.sieve.best());
        // Greedy on the held rows could fall short of the sieve, whose guarantee must be kept.
        if !sieved.is_empty() && found.trace.value() < verify::trace(objective, sieved)?.value() {
            return Ok(Found { proof: found.proof, cut_short: found.cut_short, ..solve(sieved)? });
        }
        Ok(found)
    }
}
