//! Problems with exact rows or a budget, for which neither the reductions nor the searches of plain covers hold.
//!
//! Both are one kind of `program`, with one LP (`lanes`) and one branch and bound (`tree`). A partition has a
//! reduction (`nesting`) and a heuristic (`backtrack`) too, and a budget a local search (`swaps`).

mod backtrack;
mod lanes;
mod nesting;
mod program;
mod swaps;
#[cfg(test)]
mod tests;
mod tree;

use std::time::Duration;

use lp_core::{Control, OPTIMAL_GAP, Progress, Status, Stopped, random};
use rand::RngExt;

use super::effort::Effort;
use super::indices::{ABSENT, indices_where, pick, places};
use super::instance::Grain;
use super::order::by_rate;
use super::start;
use crate::{Answer, Certificate, Error, Method, Options, Problem, Result, Solution, Step, verify};
use lanes::{Point, Scales};
use program::{Program, Rest, Whole};
use swaps::Swaps;
use tree::{Care, Node, Tree};

/// The work of a run without a deadline: so much for each entry, within this range.
const WORK_PER_ENTRY: usize = 120_000;
const WORK_RANGE: (usize, usize) = (200_000_000, 6_000_000_000);
/// It goes on this many times as long while it has no partition at all.
const PATIENCE: usize = 10;
/// The work of the first round for each entry. Each further one is half as long again.
const FIRST_ROUND: usize = 50;
const LONGEST_ROUND: usize = 30_000_000_000;
/// From this round on, a tree that has found no partition gets help.
const BACKTRACKING_ROUND: u64 = 8;
/// The most of the work, or of the time, that the root's LP may take.
const ROOT_SHARE: f64 = 0.5;
/// A larger program under a budget is left to the local search, unless the method is exact.
const MAX_TREE_SIZE: usize = 1 << 20;
/// The share of the time that is kept back to check the proof and to write it down.
const FINISHING_SHARE: f64 = 0.08;
const FINISHING_NANOSECONDS: usize = 10;

/// The best answer so far, in the problem's numbering.
struct Incumbent {
    columns: Option<Vec<u32>>,
    objective: f64,
    grain: Grain,
    /// Under a budget, the weight of all rows.
    total: Option<f64>,
}

impl Incumbent {
    fn offer(&mut self, whole: &Whole<'_>, columns: Vec<u32>) {
        if let Some(objective) =
            whole.program.objective(columns.clone()).filter(|&objective| objective < self.objective)
        {
            (self.columns, self.objective) = (Some(columns), objective);
        }
    }

    /// The problem's value for an objective of its program.
    fn value(&self, objective: f64) -> f64 {
        self.total.map_or(objective, |total| total - objective)
    }

    /// The highest objective that is worth looking for.
    fn limit(&self) -> f64 {
        match (&self.columns, self.grain.step()) {
            (None, _) => f64::INFINITY,
            _ if self.objective == 0.0 => -1.0,
            // The margin is for the rounding of the multipliers in the proof.
            (_, Some(step)) => self.objective - 0.999 * step,
            (_, None) => self.objective - OPTIMAL_GAP / 2.0 * self.value(self.objective),
        }
    }
}

pub(crate) fn solve(problem: &Problem, options: &Options, control: &Control) -> Result<Solution> {
    refuse_misfits(problem, options)?;
    let problem = &problem.within_reach();
    let whole = Whole::of(problem);
    let finishing = Duration::from_nanos((FINISHING_NANOSECONDS * problem.whole.size()) as u64);
    let working = &control.reserving(finishing).portion(1.0 - FINISHING_SHARE);
    let mut forced = Vec::new();
    let root = whole.root(&mut forced).ok_or_else(|| no_answer(problem))?;
    let weights = problem.budget().map(|budget| &budget.weights[..]);
    let (grain, total) =
        (Grain::of(weights.unwrap_or(problem.costs())), weights.map(|weights| weights.iter().sum()));
    let mut best = Incumbent { columns: None, objective: f64::INFINITY, grain, total };
    let work = (WORK_PER_ENTRY * root.program.size()).clamp(WORK_RANGE.0, WORK_RANGE.1);
    let search = Search { whole: &whole, root: &root, options, control: working, work };
    let (node, scales) =
        search.relax(&search.open_among(&start::columns(problem, &options.start)?), &mut best);
    let mut certificate = Certificate { dual: vec![0.0; problem.rows()], ..Certificate::default() };
    let rows = Vec::from_iter(0..node.point.dual.len() as u32);
    whole.lift(&rows, &node.point.dual).into_iter().for_each(|(row, y)| certificate.dual[row as usize] = y);
    certificate.price = weights.map_or(0.0, |_| node.point.price);
    let mut tree = Tree::new(&whole, &scales, node);
    if options.method != Method::Greedy {
        search.improve(&mut tree, &mut best);
    }
    let is_exhausted = tree.is_exhausted(&best);
    let columns = best.columns.ok_or(Error::NoPartition { is_proved: is_exhausted })?;
    let rounding = grain.step().map(Step::Round).into_iter().chain(whole.nesting.steps.iter().cloned());
    let proof = rounding.chain(forced.into_iter().map(Step::Take)).chain(tree.into_proof()).collect();
    finish(problem, columns, certificate, proof, is_exhausted, working)
}

fn refuse_misfits(problem: &Problem, options: &Options) -> Result<()> {
    let has_budget = problem.budget().is_some();
    let cause = match options.method {
        _ if options.fractional => {
            "a fractional solution is given only for covers, not for a partition or a budget"
        }
        _ if has_budget && problem.demands().iter().any(|&demand| demand > 1) => {
            "under a budget, no demand may be above 1"
        }
        Method::Auto | Method::Exact => return Ok(()),
        Method::Greedy if has_budget => return Ok(()),
        _ if has_budget => "the method for a budget is auto, exact or greedy",
        _ => "the method for a partition is auto or exact",
    };
    Err(Error::Invalid(cause.into()))
}

/// Why the fixed columns alone leave no answer.
fn no_answer(problem: &Problem) -> Error {
    match problem.uncoverable_rows() {
        _ if problem.budget().is_some() => {
            Error::OverBudget { cost: problem.whole.cost_of(problem.required()) }
        }
        rows if rows.is_empty() => Error::NoPartition { is_proved: true },
        rows => Error::Infeasible { rows },
    }
}

struct Search<'a> {
    whole: &'a Whole<'a>,
    root: &'a Rest,
    options: &'a Options,
    control: &'a Control,
    /// What a run without a deadline may spend.
    work: usize,
}

impl Search<'_> {
    /// The root's numbers for those of the problem's `columns` that it has.
    fn open_among(&self, columns: &[u32]) -> Vec<u32> {
        let places = pick(&places(&self.root.columns, self.whole.program.costs.len()), columns);
        places.into_iter().filter(|&place| place != ABSENT).collect()
    }

    /// Offers columns of the root.
    fn offer(&self, columns: &[u32], best: &mut Incumbent) {
        best.offer(self.whole, [&self.root.taken[..], &pick(&self.root.columns, columns)].concat());
    }

    /// Spends the budget greedily, on the `first` columns before any others.
    fn greedy(&self, first: &[u32]) -> Vec<u32> {
        let Program { columns, costs, weights, demands, funds, .. } = &self.root.program;
        let (mut short, mut funds) = (demands.clone(), funds.unwrap_or(0.0));
        let mut chosen = by_rate(columns, costs, weights, &mut short, first.iter().copied(), &mut funds);
        chosen.extend(by_rate(columns, costs, weights, &mut short, 0..costs.len() as u32, &mut funds));
        chosen
    }

    /// The first answers, and the root with its LP.
    fn relax(&self, start: &[u32], best: &mut Incumbent) -> (Node, Scales) {
        let (program, rows) = (&self.root.program, self.whole.program.demands.len());
        self.offer(start, best);
        let mut price = 1.0;
        if let Some(funds) = program.funds {
            [start, &[]].into_iter().for_each(|first| self.offer(&self.greedy(first), best));
            // With the best single column, the greedy answer is within (1 − 1/e)/2 (Khuller, Moss and Naor 1999).
            let weight = |&column: &u32| {
                program.columns[column].iter().map(|&row| program.weights[row as usize]).sum::<f64>()
            };
            let heaviest = (0..program.costs.len() as u32).max_by_key(|column| weight(column).to_bits());
            self.offer(&self.greedy(heaviest.as_slice()), best);
            let covered = program.weights.iter().sum::<f64>() + program.paid - best.objective;
            price = (0.5 * covered / funds.max(1e-100)).clamp(1e-90, 1e90);
        }
        self.control.report(Progress::stage("bounding"));
        let scales = Scales::of(program, price);
        let mut effort =
            Effort::new((ROOT_SHARE * self.work as f64) as usize, &self.control.portion(ROOT_SHARE));
        let point = tree::solve(
            program,
            &scales,
            &Point::start(program, price),
            best.limit(),
            Care::Root,
            &mut effort,
        );
        if program.funds.is_some() && self.options.method != Method::Greedy {
            for least in [0.1, 0.4] {
                self.offer(
                    &self.greedy(&indices_where(point.primal.len(), |column| point.primal[column] > least)),
                    best,
                );
            }
        }
        let bound = program.bound(&point.dual, point.price).0;
        let mut all = vec![1.0; rows];
        self.root.rows.iter().zip(&scales.rows).for_each(|(&row, &scale)| all[row as usize] = scale);
        let (node, scales) = (Node::of(self.root, point, bound, rows), scales.with_rows(all));
        if best.columns.is_none() && !start.is_empty() {
            let mut completion = node.clone();
            completion.decide(start, &[]);
            Tree::new(self.whole, &scales, completion)
                .run(best, &mut Effort::new(self.work / 10, &self.control.portion(0.3)));
        }
        (node, scales)
    }

    /// Rounds of growing length, with the tree and a heuristic side by side.
    fn improve(&self, tree: &mut Tree<'_>, best: &mut Incumbent) {
        let (program, is_exact) = (&self.root.program, self.options.method == Method::Exact);
        let rows =
            program.funds.map(|_| program.columns.transposed(&program.columns.counts(program.demands.len())));
        let uses_tree = is_exact || rows.is_none() || program.size() <= MAX_TREE_SIZE;
        let (mut spent, mut work) = (0, FIRST_ROUND * program.size() + 100_000);
        for round in 0.. {
            let bound = tree.bound().min(best.objective);
            let stage = Progress::stage("searching");
            self.control.report(if best.columns.is_some() {
                stage.best(best.value(best.objective), best.value(bound))
            } else {
                stage
            });
            let allowed = self.work * if best.columns.is_some() { 1 } else { PATIENCE };
            let is_over = spent >= allowed && !is_exact && !self.control.has_deadline();
            if tree.is_exhausted(best) || is_over || self.control.should_stop() {
                return;
            }
            let start = self.open_among(best.columns.as_deref().unwrap_or_default());
            // The annealing has to cool before the deadline.
            let length = self
                .control
                .remaining()
                .map_or(work, |left| work.min(left.as_nanos() as usize / 3 + 100_000));
            let backtracks = best.columns.is_none() && round >= BACKTRACKING_ROUND;
            let heuristic = |worker: u64| {
                let mut rng = random::stream(self.options.seed, "swaps", 2 * round + worker);
                let effort = &mut Effort::new(length, self.control);
                match &rows {
                    Some(rows) => Some(Swaps::new(program, rows, &start).run(&mut rng, effort)),
                    None if backtracks => {
                        let rank = |(rows, cost): (&[u32], &f64)| {
                            cost / rows.len() as f64 * rng.random_range(1.0..2.0)
                        };
                        let ranks = Vec::from_iter(program.columns.iter().zip(&program.costs).map(rank));
                        effort.part(length / 2, |effort| backtrack::find(program, &ranks, effort))
                    }
                    None => None,
                }
            };
            let branch = || {
                if uses_tree {
                    tree.run(best, &mut Effort::new(length, self.control));
                }
                (!uses_tree).then(|| heuristic(1)).flatten()
            };
            let found = rayon::join(branch, || heuristic(0));
            [found.0, found.1].into_iter().flatten().for_each(|columns| self.offer(&columns, best));
            spent += work;
            work = (work + work / 2).min(LONGEST_ROUND);
        }
    }
}

/// Prunes the answer, and has the checker compute what is claimed.
fn finish(
    problem: &Problem,
    mut columns: Vec<u32>,
    mut certificate: Certificate,
    proof: Vec<Step>,
    is_optimal: bool,
    control: &Control,
) -> Result<Solution> {
    let mut counts = problem.counts(&Vec::from_iter(columns.iter().map(|&column| column as usize)));
    let is_idle = |row: usize| problem.budget().is_some_and(|budget| budget.weights[row] == 0.0);
    columns.sort_by(|&a, &b| problem.costs()[b as usize].total_cmp(&problem.costs()[a as usize]));
    columns.retain(|&column| {
        let rows = problem.columns()[column].iter().map(|&row| row as usize);
        let is_needed = problem.required().binary_search(&column).is_ok()
            || rows.clone().any(|row| counts[row] <= problem.demands()[row] && !is_idle(row));
        rows.for_each(|row| counts[row] -= u32::from(!is_needed));
        is_needed
    });
    let mut selected: Vec<usize> = columns.into_iter().map(|column| column as usize).collect();
    selected.sort_unstable();
    let (sense, value) = (problem.sense(), verify::value_of(problem, &selected)?);
    let capped = |bound: f64| if sense.advantage(bound, value) < 0.0 { value } else { bound };
    let mut certified_bound = capped(verify::dual_bound(problem, &certificate)?);
    let by_proof = capped(verify::proof_bound(problem, &proof, verify::Searches::Trust)?);
    if sense.advantage(certified_bound, by_proof) > 1e-9 * value {
        (certified_bound, certificate.proof) = (by_proof, proof);
    }
    let answer = Answer { selected, guarantee: None, fractional: None };
    let (bound, margin, stopped) = (certified_bound, 0.0, Stopped::Proved);
    let solution = Solution { answer, sense, value, bound, certified_bound, margin, certificate, stopped };
    Ok(match solution.status() {
        Status::Optimal => solution,
        Status::Feasible if is_optimal => Solution { bound: value, ..solution },
        Status::Feasible => Solution { stopped: Stopped::of(value, bound, control), ..solution },
    })
}
