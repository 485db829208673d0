//! The pass that improves the picks of facility location. Those from the first pass fit its sample too well, and have had
//! few rows to choose from.

use lp_core::random::Stream;
use lp_core::{Control, Matrix};
use rand::RngExt;

use crate::function::{Constraints, Distances, Metric};
use crate::numeric::union;
use crate::select::search::{Task, central};
use crate::select::{Objective, Options};
use crate::{Result, entries};

/// The steps of k-means on the first pass's sample.
const STEPS: usize = 3;
/// The candidates that each centre keeps.
const CENTRAL: usize = 6;
/// The new sample has about so many rows for each pick, and at least so many.
const SAMPLE: (usize, usize) = (48, 32_768);

/// Some rows, and their numbers.
pub(super) type Numbered = (Matrix<'static>, Vec<usize>);

/// Keeps the rows nearest the centres of the picks' clusters, and a new sample to choose among them by.
pub(super) struct Refiner {
    metric: Metric,
    centres: Matrix<'static>,
    /// The picks, and then the central rows.
    candidates: Numbered,
    sample: Vec<Matrix<'static>>,
    /// That of a row to be in the sample.
    chance: f64,
    seen: usize,
}

impl Refiner {
    /// For `picks` among the `held` rows of a stream, which have these `numbers` out of so many `rows`.
    pub fn new(held: &Distances, numbers: &[usize], picks: &[usize], rows: usize) -> Result<Self> {
        let centres = central::centres(held, &vec![1.0; numbers.len()], picks, STEPS)?;
        let candidates =
            (held.from.matrix.select_rows(picks), picks.iter().map(|&pick| numbers[pick]).collect());
        let chance = (SAMPLE.0 * picks.len()).max(SAMPLE.1) as f64 / rows as f64;
        Ok(Self {
            metric: held.metric(),
            centres,
            candidates,
            sample: Vec::new(),
            chance: chance.min(1.0),
            seen: 0,
        })
    }

    /// Shows it the next rows.
    pub fn take(&mut self, batch: &Matrix, rng: &mut Stream) -> Result<()> {
        let drawn = Vec::from_iter((0..batch.rows()).filter(|_| rng.random_bool(self.chance)));
        self.sample.push(batch.select_rows(&drawn));
        let ((held, numbers), count) = (&self.candidates, self.centres.rows());
        let (picked, new) = (union(&[&numbers[..count]]), self.seen..self.seen + batch.rows());
        self.seen = new.end;
        let (pool, numbers) =
            (entries::stack(held, batch), Vec::from_iter(numbers.iter().copied().chain(new)));
        let mut kept = union(&[
            &Vec::from_iter(0..count),
            &central::nearest(&pool, &self.centres, self.metric, CENTRAL)?,
        ]);
        kept.retain(|&place| place < count || picked.binary_search(&numbers[place]).is_err());
        self.candidates = (pool.select_rows(&kept), kept.iter().map(|&place| numbers[place]).collect());
        Ok(())
    }

    /// The better picks, in order; `None` if there was no time for them, or the pass missed some of the `rows`.
    pub fn finish(self, rows: usize, options: &Options, control: &Control) -> Result<Option<Numbered>> {
        if self.seen != rows || control.should_stop() {
            return Ok(None);
        }
        let ((candidates, numbers), sample) = (self.candidates, stacked(self.sample));
        let objective =
            Objective::FacilityLocation(Distances::between(candidates.view(), sample, self.metric)?);
        let constraints = &Constraints::count(numbers.len(), self.centres.rows())?;
        let found = Task { constraints, options, control, until_deadline: false }.run(&objective)?;
        let picks =
            (candidates.select_rows(&found.picks), found.picks.iter().map(|&pick| numbers[pick]).collect());
        Ok(found.cut_short.is_none().then_some(picks))
    }
}

/// The rows of one or more matrices. Halving copies each row only a few times.
fn stacked(mut parts: Vec<Matrix<'static>>) -> Matrix<'static> {
    match parts.len() {
        1 => parts.remove(0),
        count => {
            let later = stacked(parts.split_off(count / 2));
            entries::stack(&stacked(parts), &later)
        }
    }
}
