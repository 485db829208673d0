//! Sparse components: the methods, and the order in which answers and bounds are tried.

mod exact;
mod gershgorin;
mod heuristic;
mod joint;
mod l1;
mod neighbours;
mod pairwise;
mod refit;
mod rounding;
mod sdp;
mod sizes;
mod table;

use lp_core::{Control, OPTIMAL_GAP, Sense, Stopped};

use crate::problem::Remainder;
use crate::{
    Answer, Certificate, Deflation, Error, MAX_NONZEROS, Method, Options, Problem, Result, Solution, verify,
};
use exact::{Effort, Search};
use heuristic::{Candidate, Heuristic};
pub use joint::solve_joint;
use neighbours::Neighbours;
pub use rounding::{Sparsity, sparsify};
use sizes::Sizes;

/// How far above the best value the search's threshold lies. It leaves half of the allowed gap to rounding.
const EXACT: f64 = OPTIMAL_GAP / 2.0;
/// Starts of the heuristic before an exact search, which finds what they miss.
const FIRST_STARTS: usize = 8;
/// Starts of the heuristic where its answer may be the last.
const ALL_STARTS: usize = 32;
/// The work of an exact search without a deadline: some five seconds of one core.
const WORK: f64 = 3e10;
/// The share of the time for the first exact search. Should it not finish, the bounds come next.
const FIRST_SHARE: f64 = 0.2;
/// The share of the time that is then left for the pairwise bound.
const PAIRWISE_SHARE: f64 = 0.8;
/// Above this relative gap the entries' signs are so mixed that the semidefinite relaxation gains sooner than the pairwise
/// bound. It goes first, with half of the time.
const WIDE_GAP: f64 = 0.25;
/// The share of the time after the bounds for a second exact search. The rest goes to looser ones.
const SECOND_SHARE: f64 = 0.8;
/// The work of the looser searches that follow an unfinished one, beside its own.
const LOOSE_SHARE: f64 = 0.25;
/// The most bytes in the trees of a certificate. A longer search still counts, but is not written down.
const MAX_BYTES: usize = 24 << 20;

/// A bound, with its certificate if it has one.
pub(crate) struct Bound {
    pub value: f64,
    pub certificate: Option<Certificate>,
}

impl Bound {
    pub fn certified(value: f64, certificate: Certificate) -> Self {
        Self { value, certificate: Some(certificate) }
    }
}

/// The unit vector with at most `nonzeros` non-zeros that has the most variance, or the best that was found,
/// with a bound on the variance of any other.
pub fn solve(problem: &Problem, nonzeros: usize, options: &Options, control: &Control) -> Result<Solution> {
    let size = nonzeros.min(problem.variables());
    if !(1..=MAX_NONZEROS).contains(&size) {
        return Err(Error::Option(format!(
            "a sparse component has from 1 to {MAX_NONZEROS} non-zeros, not {nonzeros}; plain PCA has no limit"
        )));
    }
    let best = Candidate::on_largest_variances(problem, size)?;
    let mut run =
        Run { problem, nonzeros: size, options, control, best, bound: f64::INFINITY, certified: None };
    run.offer(verify::trace_bound(problem, size).map(|trace| Bound::certified(trace, Certificate::Trace)));
    if size == 1 {
        let certificate = Certificate::Search { levels: Vec::new() };
        run.offer(Some(Bound::certified(verify::single_variable_bound(problem), certificate)));
    } else if !run.is_proved() {
        run.follow_method()?;
    }
    let Run { best: Candidate { component, .. }, bound, certified, .. } = run;
    let (certified_bound, certificate) =
        certified.expect("records have the trace, and a matrix has its lists");
    let value = problem.variance_along(&component);
    let (margin, stopped) = (verify::value_margin(problem, size, value), Stopped::of(value, bound, control));
    let answer = Answer { nonzeros, component };
    Ok(Solution { answer, sense: Sense::Max, value, bound, certified_bound, margin, certificate, stopped })
}

/// A component for each entry of `nonzeros`, or fewer if the variance or the variables run out or the run is
/// cancelled. Indices are those of `problem`; each value, bound and certificate is for the deflated problem.
///
/// Each is the best given those before it. The set as a whole need not be the best.
pub fn solve_several(
    problem: &Problem,
    nonzeros: &[usize],
    deflation: Deflation,
    options: &Options,
    control: &Control,
) -> Result<Vec<Solution>> {
    if deflation == Deflation::Joint {
        return Err(Error::Option("components that are fitted together come from solve_joint".into()));
    }
    let mut remainder = Remainder::new(problem, deflation);
    let mut solutions = Vec::new();
    for (done, &count) in nonzeros.iter().enumerate() {
        if done > 0 && (control.is_cancelled() || !remainder.has_variance()) {
            break;
        }
        let share = control.portion(1.0 / (nonzeros.len() - done) as f64);
        let mut solution = solve(&remainder.problem, count, options, &share)?;
        let local = solution.component.clone();
        solution.answer.component.indices.iter_mut().for_each(|index| *index = remainder.variables[*index]);
        solutions.push(solution);
        if done + 1 < nonzeros.len() {
            remainder.remove(&local);
        }
    }
    Ok(solutions)
}

struct Run<'a> {
    problem: &'a Problem,
    nonzeros: usize,
    options: &'a Options,
    control: &'a Control,
    best: Candidate,
    bound: f64,
    certified: Option<(f64, Certificate)>,
}

impl Run<'_> {
    fn offer(&mut self, bound: Option<Bound>) {
        let Some(Bound { value, certificate }) = bound else { return };
        self.bound = self.bound.min(value);
        if let Some(certificate) = certificate
            && self.certified.as_ref().is_none_or(|(known, _)| value < *known)
        {
            self.certified = Some((value, certificate));
        }
    }

    fn is_proved(&self) -> bool {
        self.certified
            .as_ref()
            .is_some_and(|(bound, _)| *bound <= self.best.value * (1.0 + 0.9 * OPTIMAL_GAP))
    }

    fn follow_method(&mut self) -> Result<()> {
        let &mut Self { problem, nonzeros, options, control, .. } = self;
        let needs_sizes =
            options.tight_bound || options.method != Method::Heuristic || self.certified.is_none();
        let find = || Sizes::of(problem, nonzeros, options.method, &control.portion(0.9));
        let Some(sizes) = needs_sizes.then(find).flatten() else {
            return self.improve(None, ALL_STARTS);
        };
        match (options.method, &sizes) {
            (Method::Auto, Sizes::Lists(lists)) => return self.search(&sizes, lists),
            (Method::SdpRound, Sizes::Lists(lists)) => {
                // The heuristic only chooses the working set; the answer is the rounding's own.
                self.improve(Some(&sizes), FIRST_STARTS)?;
                let relaxation =
                    sdp::relax(problem, nonzeros, &self.best.component, lists, &control.portion(0.8))?;
                self.best = rounding::round(problem, nonzeros, &relaxation.direction, options.seed, control)?;
                self.offer(relaxation.bound);
            }
            (Method::L1Round, _) => {
                let points = l1::stationary_points(problem, nonzeros, options.seed, &control.portion(0.7))?;
                let rounded = points
                    .iter()
                    .map(|point| rounding::round(problem, nonzeros, point, options.seed, control));
                if let Some(best) =
                    rounded.collect::<Result<Vec<_>>>()?.into_iter().reduce(Candidate::or_better)
                {
                    self.best = best;
                }
            }
            _ => self.improve(Some(&sizes), ALL_STARTS)?,
        }
        self.offer(Some(gershgorin::bound(problem, nonzeros, self.best.value, &sizes, control).0));
        Ok(())
    }

    fn improve(&mut self, sizes: Option<&Sizes>, starts: usize) -> Result<()> {
        let heuristic = Heuristic { problem: self.problem, nonzeros: self.nonzeros, control: self.control };
        self.best = heuristic.search(self.best.clone(), sizes, starts)?;
        Ok(())
    }

    fn search(&mut self, sizes: &Sizes, neighbours: &Neighbours) -> Result<()> {
        let &mut Self { problem, nonzeros, control, .. } = self;
        self.improve(Some(sizes), FIRST_STARTS)?;
        let work = (self.options.effort * WORK) as u64;
        self.try_proof(neighbours, work, &control.portion(FIRST_SHARE))?;
        if self.is_proved() {
            return Ok(());
        }
        self.improve(Some(sizes), ALL_STARTS)?;
        let (bound, weights) =
            gershgorin::bound(problem, nonzeros, self.best.value, sizes, &control.portion(0.3));
        self.offer(Some(bound));
        let is_wide = self.bound > self.best.value * (1.0 + WIDE_GAP);
        if is_wide {
            self.relax(neighbours, &control.portion(0.5))?;
        }
        if !self.is_proved() && !control.should_stop() {
            let search = Search { problem, nonzeros, neighbours, control: &control.portion(PAIRWISE_SHARE) };
            let (known, seed) = (self.bound, self.options.seed);
            let bound = pairwise::bound(&search, &mut self.best, (known, &weights), work as f64 / 2.0, seed)?;
            self.offer(bound);
            if !is_wide && self.bound >= known {
                self.relax(neighbours, &control.portion(0.7))?;
            }
        }
        if control.has_deadline() {
            self.try_proof(neighbours, u64::MAX, &control.portion(SECOND_SHARE))?;
            return self.tighten(neighbours, u64::MAX);
        }
        self.tighten(neighbours, (LOOSE_SHARE * work as f64) as u64)
    }

    /// Takes the semidefinite relaxation's bound, and the answer that its rounding leads to.
    fn relax(&mut self, neighbours: &Neighbours, share: &Control) -> Result<()> {
        let &mut Self { problem, nonzeros, options, control, .. } = self;
        if !self.is_proved() && !control.should_stop() {
            let relaxation = sdp::relax(problem, nonzeros, &self.best.component, neighbours, share)?;
            self.offer(relaxation.bound);
            let rounded = rounding::round(problem, nonzeros, &relaxation.direction, options.seed, control)?;
            self.best =
                self.best.clone().or_better(Heuristic { problem, nonzeros, control }.improve(rounded)?);
        }
        Ok(())
    }

    fn try_proof(&mut self, neighbours: &Neighbours, work: u64, control: &Control) -> Result<()> {
        if !self.is_proved() && !control.should_stop() {
            let search = Search { problem: self.problem, nonzeros: self.nonzeros, neighbours, control };
            let bound = search.prove(&mut self.best, EXACT, &mut Effort { work, bytes: MAX_BYTES })?;
            self.offer(bound);
        }
        Ok(())
    }

    /// Searches for ever tighter bounds that are short of a proof, while there is work or time left.
    fn tighten(&mut self, neighbours: &Neighbours, work: u64) -> Result<()> {
        /// The share of the certified gap that each search leaves. Nearer to one wastes less in the last search,
        /// which fails, and repeats more before it.
        const LEFT: f64 = 0.7;
        let search =
            Search { problem: self.problem, nonzeros: self.nonzeros, neighbours, control: self.control };
        let mut effort = Effort { work, bytes: MAX_BYTES };
        let mut reached = self.certified.as_ref().map_or(self.bound, |(bound, _)| *bound);
        while !self.is_proved() && !self.control.should_stop() {
            let slack = (LEFT * (reached / self.best.value - 1.0)).max(EXACT);
            effort.bytes = MAX_BYTES;
            let Some(bound) = search.prove(&mut self.best, slack, &mut effort)? else { break };
            let is_last =
                bound.value >= reached || (bound.certificate.is_none() && bound.value >= self.bound);
            reached = bound.value;
            self.offer(Some(bound));
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
