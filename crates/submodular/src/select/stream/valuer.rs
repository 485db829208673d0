//! The pass that finds the picks' true value, and a bound on all rows.

use lp_core::rounding::add_down;
use lp_core::{Control, Matrix};

use super::{Batches, MakeObjective};
use crate::bound::Linear;
use crate::error::ensure;
use crate::select::search::{Found, assign};
use crate::verify::bounds;
use crate::verify::values::Assignment;
use crate::{Certificate, Constraints, Distances, Objective, Result, Solution, entries};

/// Picks that wait to see all rows again. [`Picker::finish`](super::Picker::finish) makes this.
pub struct Valuer<'a> {
    make: MakeObjective<'a>,
    control: Control,
    batches: Batches,
    /// The rows that the first pass saw.
    rows: usize,
    /// The picks' own rows, then any others that the certificate names.
    named_rows: Matrix<'static>,
    /// Their numbers.
    named: Vec<usize>,
    /// The answer on the held rows, with their true numbers.
    found: Found,
    tally: Tally,
    is_whole: bool,
}

/// What is summed over the batches.
enum Tally {
    /// The first pass held every row, so its answer stands.
    Nothing,
    /// For an objective in which each row has a score of its own: the highest of them.
    Scores { certificate: Certificate, highest: Vec<f64> },
    /// For facility location on the rows themselves.
    Cost { assignment: Assignment, bound: f64, batches: usize },
}

impl<'a> Valuer<'a> {
    pub(super) fn new(
        make: MakeObjective<'a>,
        (held, numbers): (&Matrix, &[usize]),
        rows: usize,
        mut found: Found,
        control: &Control,
    ) -> Result<Self> {
        let (count, mut named) = (found.picks.len(), found.picks.clone());
        let mut local = found.proof.certificate.clone();
        if let (Certificate::MarginalGains { anchor }, Certificate::MarginalGains { anchor: places }) =
            (&mut found.proof.certificate, &mut local)
        {
            named.extend(anchor.iter().filter(|member| !found.picks.contains(member)));
            *places =
                anchor.iter().filter_map(|member| named.iter().position(|other| other == member)).collect();
            anchor.iter_mut().for_each(|member| *member = numbers[*member]);
        }
        let named_rows = held.select_rows(&named);
        let tally = match make(named_rows.clone())? {
            _ if held.rows() == rows => Tally::Nothing,
            Objective::FacilityLocation(distances) if distances.is_symmetric() => {
                Tally::Cost { assignment: Assignment::empty(count), bound: 0.0, batches: 0 }
            }
            _ => Tally::Scores { certificate: local, highest: Vec::new() },
        };
        named.iter_mut().chain(&mut found.picks).for_each(|place| *place = numbers[*place]);
        let (control, batches) = (control.clone(), Batches::new(count));
        Ok(Self { make, control, batches, rows, named_rows, named, found, tally, is_whole: true })
    }

    /// The numbers of the picked rows.
    pub fn picks(&self) -> &[usize] {
        &self.found.picks
    }

    /// Shows it the next rows.
    pub fn offer(&mut self, block: &Matrix) -> Result<()> {
        Batches::feed(self, |valuer| &mut valuer.batches, block, Self::take)
    }

    fn take(&mut self, first: usize, batch: Matrix<'static>) -> Result<()> {
        let count = self.found.picks.len();
        let objective = match &self.tally {
            Tally::Scores { .. } => (self.make)(entries::stack(&self.named_rows, &batch))?,
            Tally::Nothing | Tally::Cost { .. } => (self.make)(batch.clone())?,
        };
        self.is_whole = self.is_whole && objective.is_whole();
        match (&mut self.tally, &objective) {
            (Tally::Scores { certificate, highest }, _) => {
                // The named rows stand before the batch, and count only where they stand in the stream.
                let wide =
                    Constraints::count(objective.items(), objective.items().min(count + self.named.len()))?;
                let mut scores = bounds::linear(&objective, &wide, certificate)?.scores;
                let mut own = scores.split_off(self.named.len());
                for (&row, score) in self
                    .named
                    .iter()
                    .zip(scores)
                    .filter(|(row, _)| (first..first + batch.rows()).contains(row))
                {
                    own[row - first] = score;
                }
                highest.append(&mut own);
                highest.sort_unstable_by(|a, b| b.total_cmp(a));
                highest.truncate(count);
            }
            (Tally::Cost { assignment, bound, batches }, Objective::FacilityLocation(within)) => {
                let from_picks = Distances::between(self.named_rows.view(), batch, within.metric())?;
                let mut part = assign(&from_picks, &(0..count).collect::<Vec<_>>());
                let nearest = std::mem::take(&mut part.nearest);
                if !self.control.should_stop() {
                    (*bound, *batches) =
                        (add_down(*bound, bounds::share_of_batch(within, &nearest, count)), *batches + 1);
                }
                *assignment = part.join(assignment.clone());
            }
            _ => {}
        }
        Ok(())
    }

    /// The picks, with their value and a bound on all the rows.
    pub fn finish(mut self) -> Result<Solution> {
        if let Some((first, batch)) = self.batches.rest() {
            self.take(first, batch)?;
        }
        let (first, second) = (self.rows, self.batches.rows);
        ensure!(first == second, Invalid, "the first pass saw {first} rows and the second {second}");
        let mut found = self.found;
        match self.tally {
            Tally::Nothing => {}
            Tally::Scores { highest, .. } => found.proof.linear.scores = highest,
            Tally::Cost { assignment, bound, batches } => {
                found.trace = assignment.trace();
                found.proof.certificate = Certificate::Batches { rows: self.batches.size, batches };
                found.proof.linear = Linear::of_sums(-bound, vec![0.0; found.picks.len()], 0);
            }
        }
        let constraints = Constraints::count(found.proof.linear.scores.len(), found.picks.len())?;
        let objective = (self.make)(self.named_rows)?;
        Ok(found.into_solution(&objective, self.is_whole, &constraints, &self.control))
    }
}
