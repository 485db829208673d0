//! The order of the work: a first set, a bound, and then exact search and annealing in turn.

mod anneal;
mod branch;
mod mixing;

use lp_core::random::stream;
use lp_core::{Control, Progress, Sense, Stopped};

use super::verify::graph::as_graph;
use super::verify::tree;
use super::{Answer, Certificate, Method, Options, Solution};
use crate::error::ensure;
use crate::function::verify::{Asked, Ball, Plain, Sizes, Values, flags, members};
use crate::function::{Constraints, Function, Limits, Oracle, Quotas, greedy, swap};
use crate::{Result, cut};
use branch::Search;

/// Sweeps of the first annealing, for each item. Longer runs seldom gain on few items.
const SWEEPS_PER_ITEM: usize = 8;
/// About how many times longer a function's formula takes than its oracles.
const COST_OF_FORMULA: usize = 8;
/// The share of a function's total size by which its oracles may drift from its formula during a search.
const DRIFT: f64 = 1e-11;
/// On a network of more items, branching adds to the solver for cuts only where huge weights defeat that.
const MAX_ITEMS_AFTER_CUT: usize = 40;

/// As [`solve`], except that a cut plus a modular function goes to [`cut::solve`] where the options allow, and that
/// the value and the bound come from the description, whatever the sizes of its weights.
pub fn solve_function(function: &Function, options: &Options, control: &Control) -> Result<Solution> {
    function.check_tables()?;
    let (plain, items) = (function.plain(), function.items().count());
    let may_cut = options.method == Method::Auto && options.most.is_none();
    let graph = plain.filter(|_| may_cut).and_then(|plain| Some((plain, as_graph(plain).ok()?)));
    let Some((mut plain, (constant, graph))) = graph.filter(|(_, (_, graph))| graph.edges().len() > items)
    else {
        return solve_with(&mut function.oracles()?, plain, options, control);
    };
    let sizes = plain.sizes();
    let may_branch = items <= if is_evenly_scaled(sizes) { MAX_ITEMS_AFTER_CUT } else { tree::MAX_ITEMS };
    let for_cut = cut::Options { seed: options.seed, ..cut::Options::default() };
    let found = cut::solve(&graph, &for_cut, &control.portion(if may_branch { 0.5 } else { 1.0 }));
    let inside = Vec::from_iter(found.sides[..items].iter().map(|&side| side != found.sides[items]));
    let mut run = Run {
        sizes,
        value: plain.value(&inside),
        set: members(&inside),
        bound: constant + found.certified_bound.into(),
        is_searched: found.bound < found.certified_bound && found.bound == found.value && !may_branch,
        certificate: Certificate::Cut(found.certificate),
    };
    if !may_branch {
        return Ok(Solution { stopped: found.stopped, ..run.finish(None, control) });
    }
    run.search(&mut function.oracles()?, Some(plain), options, control)?;
    Ok(run.finish(None, control))
}

/// The best set that `options` finds, with a bound that holds if the function is submodular.
pub fn solve(oracles: &mut [impl Oracle; 2], options: &Options, control: &Control) -> Result<Solution> {
    solve_with(oracles, None, options, control)
}

fn solve_with(
    oracles: &mut [impl Oracle; 2],
    plain: Option<Plain>,
    options: &Options,
    control: &Control,
) -> Result<Solution> {
    let (&Options { method, most, calls, .. }, items) = (options, oracles[0].items());
    ensure!(items == oracles[1].items(), Invalid, "the two oracles have different items");
    ensure!(
        most.is_none() || method == Method::Auto,
        Invalid,
        "only the method auto can limit the set's size"
    );
    control.report(Progress::stage("searching"));
    let set = first_set(oracles, options, &control.portion(0.4))?;
    control.report(Progress::stage("bounding"));
    let mut run = {
        let [mut values, _] = views(oracles, plain);
        let (sizes, value) = (values.sizes(), values.value(&flags(items, &set)));
        let (room, is_proof) = (most.unwrap_or(items), |bound| sizes.is_closed(value, bound - value));
        let (bound, planes) =
            mixing::lowest(&mut *values, room, &set, is_proof, calls, &control.portion(0.5));
        Run { sizes, value, set, bound, is_searched: false, certificate: Certificate::Planes(planes) }
    };
    if method == Method::Auto {
        run.search(oracles, plain, options, control)?;
    }
    // Only a minimisation could show that f is never negative; these are the sets that the proofs lean on.
    let guarantee = method.guarantee().filter(|_| {
        let [mut values, _] = views(oracles, plain);
        let ends = [false, true].map(|side| values.value(&vec![side; items]));
        !ends.iter().chain([&run.value]).any(|value| value.upper() < -run.sizes.margin())
    });
    Ok(run.finish(guarantee, control))
}

/// The function twice: by its formula if that is given, and otherwise by its oracles.
fn views<'a>(oracles: &'a mut [impl Oracle; 2], plain: Option<Plain<'a>>) -> [Box<dyn Values + 'a>; 2] {
    oracles.each_mut().map(|oracle| -> Box<dyn Values + 'a> {
        match plain {
            Some(plain) => Box::new(plain),
            None => Box::new(Asked(oracle)),
        }
    })
}

/// Whether sums in `f64` keep even the smallest term.
fn is_evenly_scaled(sizes: Sizes) -> bool {
    DRIFT * sizes.total <= 0.01 * sizes.smallest
}

/// The best set and the best bound so far.
struct Run {
    sizes: Sizes,
    value: Ball,
    set: Vec<usize>,
    bound: Ball,
    certificate: Certificate,
    /// Whether a search that was not written down has shown the set to be optimal.
    is_searched: bool,
}

impl Run {
    /// Branch and bound. With a deadline it takes turns with annealing, each time for twice as long.
    fn search(
        &mut self,
        oracles: &mut [impl Oracle; 2],
        plain: Option<Plain>,
        &Options { most, calls, seed, .. }: &Options,
        control: &Control,
    ) -> Result<()> {
        let (items, sizes, drift) = (oracles[0].items(), self.sizes, DRIFT * self.sizes.total);
        let room = most.unwrap_or(items);
        // A short search on the formula comes first, since its bound needs no allowance for drift.
        for round in u32::from(plain.is_none())..usize::BITS {
            if sizes.is_closed(self.value, self.bound - self.value) || control.should_stop() {
                break;
            }
            control.report(Progress::stage("branching").best(self.value.rounded(), self.bound.upper()));
            let calls =
                if round == 0 { calls / COST_OF_FORMULA } else { calls.saturating_mul(1 << (round - 1)) };
            let is_quick = plain.is_some()
                && round > 0
                && is_evenly_scaled(sizes)
                && drift <= 1e-7 * self.value.high.abs();
            let formula = plain.filter(|_| !is_quick);
            let budget = if formula.is_some() { calls / COST_OF_FORMULA } else { calls };
            // Any other search is checked afterwards, which takes less time than it did.
            let in_time = control.portion(if is_quick { 1.0 } else { 0.6 });
            let (set, end) = Search::run(views(oracles, formula), sizes, room, &self.set, budget, &in_time);
            self.offer(set, &mut *views(oracles, plain)[0]);
            match end {
                branch::End::Written(steps) => {
                    let bound = if is_quick {
                        self.value + drift.into()
                    } else {
                        tree::bound(&mut *views(oracles, plain)[0], room, &steps)?
                    };
                    if bound.upper() <= self.bound.upper() {
                        (self.bound, self.certificate) = (bound, Certificate::Tree(steps));
                    }
                    break;
                }
                branch::End::TooLong => {
                    self.is_searched = true;
                    break;
                }
                branch::End::Unfinished if round == 0 => {}
                branch::End::Unfinished if !control.has_deadline() => break,
                branch::End::Unfinished if room >= items => {
                    let (mut set, rng) = (self.set.clone(), &mut stream(seed, "anneal", round.into()));
                    anneal::improve(&mut oracles[0], &mut set, calls / items, rng, control);
                    self.offer(set, &mut *views(oracles, plain)[0]);
                }
                branch::End::Unfinished => {}
            }
        }
        Ok(())
    }

    fn offer(&mut self, set: Vec<usize>, values: &mut dyn Values) {
        let value = values.value(&flags(values.items(), &set));
        if value.compare_centres(&self.value).is_gt() {
            (self.value, self.set) = (value, set);
        }
    }

    fn finish(mut self, guarantee: Option<f64>, control: &Control) -> Solution {
        self.set.sort_unstable();
        let (value, certified_bound, margin) =
            (self.value.rounded(), self.bound.upper(), self.sizes.margin());
        let is_certified = certified_bound <= value + margin;
        let bound = if self.is_searched && !is_certified { value } else { certified_bound };
        let stopped = Stopped::of(value, if is_certified { value } else { bound }, control);
        let (answer, certificate) = (Answer { selected: self.set, guarantee }, self.certificate);
        Solution { answer, sense: Sense::Max, value, bound, certified_bound, margin, certificate, stopped }
    }
}

fn first_set(oracles: &mut [impl Oracle; 2], options: &Options, control: &Control) -> Result<Vec<usize>> {
    let items = oracles[0].items();
    let is_auto = options.method == Method::Auto;
    let mut best = match options.most.filter(|&most| most < items) {
        Some(most) => {
            let quotas = Some(Quotas { groups: vec![0; items], limits: vec![most] });
            let constraints = Constraints::new(items, Limits { quotas, ..Limits::default() })?;
            let picks = greedy::lazy(&mut oracles[0], &constraints, control);
            swap::search(&mut oracles[0], &constraints, &picks, control)?
        }
        None if is_auto && oracles[0].is_monotone() => (0..items).collect(),
        None => options.method.best_draw(oracles, options.repeats, options.seed, control),
    };
    if is_auto && options.most.is_none_or(|most| most >= items) && !oracles[0].is_monotone() {
        let sweeps = (options.calls / items.max(1)).min(SWEEPS_PER_ITEM * items);
        anneal::improve(&mut oracles[0], &mut best, sweeps, &mut stream(options.seed, "anneal", 0), control);
    }
    Ok(best)
}
