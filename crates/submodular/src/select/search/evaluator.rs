//! The last pass of a stream or of a distributed run, which finds the picks' true value and a bound on all rows.

use lp_core::rounding::add_down;
use lp_core::top_k::keep_first_sorted;
use lp_core::{Control, Matrix, Stopped};
use serde::{Deserialize, Serialize};

use super::facility::{Assignment, Likely, Prices, Sample, cap_for};
use super::stream::Batches;
use super::{Found, Proof, assign, bounds, distributed};
use crate::error::ensure;
use crate::function::bound::Linear;
use crate::function::{Constraints, Distances, Metric};
use crate::select::{Certificate, Objective, Solution, Trace, verify};
use crate::{Error, Result, entries};

/// Values picks that were made on some rows, as it is shown all of them. `M` makes the objective on any rows.
///
/// A stream has one, from [`Picker::finish`](super::stream::Picker::finish). In a distributed run each machine
/// makes one with [`Evaluator::of_root`], and their tallies are joined.
pub struct Evaluator<M> {
    make: M,
    control: Control,
    /// Only on a stream, whose certificate refers to batches of consecutive rows.
    batches: Option<Batches>,
    /// The number of rows that the first pass saw.
    rows: usize,
    /// The picks' own rows, then any others that the certificate names.
    named_rows: Matrix<'static>,
    /// Their numbers in a stream. Empty in a distributed run, whose rows have none.
    named: Vec<usize>,
    /// The answer of the first pass.
    found: Found,
    measure: Measure,
    tally: Tally,
    /// Only for facility location among the rows.
    likely: Option<Likely>,
}

/// What the pass must find out.
enum Measure {
    /// The first pass held every row, so its answer stands.
    Nothing,
    /// Each row's score under this certificate, which names rows by their places in `named_rows`.
    Scores(Certificate),
    /// The cost of facility location among the rows. `bound` comes from so many `batches`, or from a root's proof.
    Cost { metric: Metric, bound: f64, batches: usize },
}

/// What some rows add to the value and the bound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    rows: usize,
    is_whole: bool,
    assignment: Assignment,
    /// The highest scores, one for each pick.
    scores: Vec<f64>,
}

impl Tally {
    fn new(rows: usize, picks: usize) -> Self {
        Self { rows, is_whole: true, assignment: Assignment::empty(picks), scores: Vec::new() }
    }
}

impl<M: Fn(Matrix<'static>) -> Result<Objective<'static>>> Evaluator<M> {
    /// For what was `found` among the `held` rows of a stream, which have these `numbers` and may be all its `rows`.
    pub(super) fn of_stream(
        make: M,
        (held, numbers): (&Matrix, &[usize]),
        (rows, has_all): (usize, bool),
        mut found: Found,
        (sample, control): (Sample, Control),
    ) -> Result<Self> {
        let (count, mut named) = (found.picks.len(), found.picks.clone());
        let mut local = found.proof.certificate.clone();
        if let (Certificate::Subspace { anchor, .. }, Certificate::Subspace { anchor: places, .. }) =
            (&mut found.proof.certificate, &mut local)
        {
            named.extend(anchor.iter().filter(|member| !found.picks.contains(member)));
            *places =
                anchor.iter().filter_map(|member| named.iter().position(|other| other == member)).collect();
            anchor.iter_mut().for_each(|member| *member = numbers[*member]);
        }
        let named_rows = held.select_rows(&named);
        let mut likely = None;
        let measure = match make(named_rows.clone())? {
            _ if has_all => Measure::Nothing,
            Objective::FacilityLocation(distances) if distances.is_symmetric() => {
                let costs = assign(
                    &Distances::between(named_rows.view(), held.view(), distances.metric())?,
                    &Vec::from_iter(0..count),
                );
                let cap = cap_for(&costs.nearest, |_| 1.0);
                let likely =
                    likely.insert(Likely::new(sample.into_rows(), &named_rows, distances.metric(), cap)?);
                likely.rehearse(held, numbers, rows, &control)?;
                Measure::Cost { metric: distances.metric(), bound: 0.0, batches: 0 }
            }
            _ => Measure::Scores(local),
        };
        named.iter_mut().chain(&mut found.picks).for_each(|place| *place = numbers[*place]);
        let (batches, tally) = (Some(Batches::new(count)), Tally::new(0, count));
        Ok(Self { make, control, batches, rows, named_rows, named, found, measure, tally, likely })
    }

    /// For the rows of the digest and the proof from the root of a distributed run on so many `rows`. The solution gives
    /// the picks as places among those rows, and does not certify the bound of facility location, which would take
    /// a multiplier for each row.
    pub fn of_root(make: M, digest: Matrix<'static>, proof: distributed::Proof, rows: usize) -> Result<Self> {
        let count = digest.rows().saturating_sub(proof.prices.as_ref().map_or(0, Prices::rows));
        let [picks, sample] =
            [0..count, count..digest.rows()].map(|rows| digest.select_rows(&Vec::from_iter(rows)));
        let (objective, mut likely) = (distributed::checked(make(picks.clone())?)?, None);
        let places = Vec::from_iter(0..count);
        let (measure, trace, proof) = match (&objective, proof.certificate) {
            (Objective::FacilityLocation(distances), _) => {
                likely = proof.prices.map(|prices| Likely::at(prices, sample, count, distances.metric()));
                let measure =
                    Measure::Cost { metric: distances.metric(), bound: proof.least_cost, batches: 0 };
                (measure, Trace::default(), proof_by_batches(rows, 0, 0.0, count))
            }
            (_, Some(certificate)) => {
                let linear = distributed::linear(&objective, &certificate)?;
                let trace = verify::trace(&objective, &places)?;
                (Measure::Scores(certificate.clone()), trace, Proof { certificate, linear })
            }
            (_, None) => return Err(Error::Invalid("this is not the proof of a root".into())),
        };
        let found = Found { picks: places, trace, proof, cut_short: None };
        let (control, named, tally) = (Control::new(), Vec::new(), Tally::new(0, count));
        Ok(Self {
            make,
            control,
            batches: None,
            rows,
            named_rows: picks,
            named,
            found,
            measure,
            tally,
            likely,
        })
    }

    /// The numbers of the picked rows.
    pub fn picks(&self) -> &[usize] {
        &self.found.picks
    }

    /// The numbers of rows and columns of the whole input.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.named_rows.columns())
    }

    /// Shows it the next rows.
    pub fn offer(&mut self, block: &Matrix) -> Result<()> {
        if self.batches.is_none() && block.rows() > 0 {
            return self.take(block.view().into_owned());
        }
        let mut taken = 0;
        while let Some(batch) = self.batches.as_mut().map_or(Ok(None), |all| all.next(block, &mut taken))? {
            self.take(batch)?;
        }
        Ok(())
    }

    fn take(&mut self, batch: Matrix<'static>) -> Result<()> {
        let (count, first, named) = (self.found.picks.len(), self.tally.rows, self.named.len());
        let mut part = Tally::new(batch.rows(), count);
        match &mut self.measure {
            Measure::Nothing => part.is_whole = (self.make)(batch)?.is_whole(),
            Measure::Scores(certificate) => {
                let objective =
                    (self.make)(if named > 0 { entries::stack(&self.named_rows, &batch) } else { batch })?;
                let wide = Constraints::count(objective.items(), objective.items().min(count + named))?;
                let mut scores = bounds::linear(&objective, &wide, certificate)?.scores;
                (part.scores, part.is_whole) = (scores.split_off(named), objective.is_whole());
            }
            Measure::Cost { metric, bound, batches } => {
                if let Some(likely) = &mut self.likely {
                    likely.offer(&batch, &Vec::from_iter(first..first + part.rows), &self.control)?;
                    if self.batches.is_none() {
                        part.scores = std::mem::take(likely.scores());
                    }
                }
                let within = self.batches.is_some().then(|| (self.make)(batch.clone())).transpose()?;
                let from_picks = Distances::between(self.named_rows.view(), batch, *metric)?;
                part.assignment = assign(&from_picks, &Vec::from_iter(0..count));
                let nearest: Vec<f64> =
                    std::mem::take(&mut part.assignment.nearest).iter().map(|nearest| nearest.0).collect();
                if let Some(Objective::FacilityLocation(within)) = &within {
                    part.is_whole = self.tally.is_whole && within.is_whole();
                    if !self.control.should_stop() {
                        *bound = add_down(*bound, bounds::share_of_batch(within, &nearest, count));
                        *batches += 1;
                    }
                }
            }
        }
        self.join(part);
        Ok(())
    }

    /// What it has seen so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Adds what another has seen.
    pub fn join(&mut self, other: Tally) {
        let ours = &mut self.tally;
        ours.rows += other.rows;
        ours.is_whole &= other.is_whole;
        ours.assignment = std::mem::take(&mut ours.assignment).join(other.assignment);
        ours.scores.extend(other.scores);
        keep_first_sorted(&mut ours.scores, self.found.picks.len(), |a, b| b.total_cmp(a));
    }

    /// The picks, with their value and a bound on all the rows.
    pub fn finish(mut self) -> Result<Solution> {
        if let Some(batch) = self.batches.as_mut().and_then(Batches::rest) {
            self.take(batch)?;
        }
        let Self {
            make,
            control,
            batches: stream,
            rows,
            named_rows,
            mut found,
            measure,
            tally,
            mut likely,
            ..
        } = self;
        ensure!(rows == tally.rows, Invalid, "the first pass saw {rows} rows and the last {}", tally.rows);
        let (count, mut uncertified) = (found.picks.len(), None);
        match measure {
            Measure::Nothing => {}
            Measure::Scores(_) => found.proof.linear.scores = tally.scores,
            Measure::Cost { bound, batches, .. } => {
                found.trace = tally.assignment.trace();
                likely.iter_mut().for_each(|likely| likely.scores().extend(&tally.scores));
                match stream {
                    Some(stream) => found.proof = proof_by_batches(stream.size, batches, bound, count),
                    None => uncertified = Some(bound),
                }
            }
        }
        let constraints = Constraints::count(found.proof.linear.scores.len(), count)?;
        let objective = make(named_rows)?;
        let mut solution = found.into_solution(&objective, tally.is_whole, &constraints, &control);
        if let Objective::FacilityLocation(distances) = &objective
            && distances.is_symmetric()
        {
            // This objective has only the picks' rows to stand for.
            solution.margin = verify::cost_margin(distances, solution.value, rows as f64);
            let likely = likely.map_or(0.0, |likely| likely.bound(rows, &control));
            solution.answer.likely_bound =
                Some(likely.max(uncertified.unwrap_or(solution.bound)).min(solution.value) + 0.0);
        }
        let Some(bound) = uncertified else { return Ok(solution) };
        Ok(Solution { bound, margin: 0.0, stopped: Stopped::of(solution.value, bound, &control), ..solution })
    }
}

/// That any `count` picks cost at least `cost`, as so many `batches` of so many `rows` show.
pub(super) fn proof_by_batches(rows: usize, batches: usize, cost: f64, count: usize) -> Proof {
    let linear = Linear::of_sums(-cost, vec![0.0; count], 0);
    Proof { certificate: Certificate::Batches { rows, batches }, linear }
}
