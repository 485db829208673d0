//! The order of the work: a first set, a bound, and then exact search and annealing in turn.

mod anneal;
mod branch;
mod mixing;

use lp_core::random::stream;
use lp_core::{Control, Progress, Sense, Stopped};

use super::problem::{as_graph, network_bound};
use super::{Answer, Certificate, Method, Options, Plane, Solution};
use crate::error::ensure;
use crate::function::bound::Bound;
use crate::function::unconstrained::Classical;
use crate::function::{Constraints, Function, Limits, Network, Oracle, Quotas, greedy, swap};
use crate::{Result, cut};

/// Sweeps of the first annealing, for each item. Longer runs seldom gain on few items.
const SWEEPS_PER_ITEM: usize = 8;

/// As [`solve`], except that a cut plus a modular function goes to [`cut::solve`] where the options allow.
pub fn solve_function(function: &Function, options: &Options, control: &Control) -> Result<Solution> {
    function.check_tables()?;
    let network =
        if options.method == Method::Auto && options.most.is_none() { function.network()? } else { None };
    match network.filter(|network| network.edges() > 0 && !network.has_hidden_vertices()) {
        Some(network) => solve_network(&network, options.seed, control),
        None => {
            let found = solve(&mut function.oracles()?, options, control)?;
            Ok(found.map(|answer, planes| (answer, Certificate::Planes(planes))))
        }
    }
}

pub(super) fn solve_network(network: &Network, seed: u64, control: &Control) -> Result<Solution> {
    let graph = as_graph(network)?;
    let found = cut::solve(&graph, &cut::Options { seed, ..cut::Options::default() }, control);
    let mut sides = found.answer.sides;
    if sides.pop() == Some(true) {
        sides.iter_mut().for_each(|side| *side ^= true);
    }
    let (value, certified) = (network.value(&sides), network_bound(network, &graph, found.certified_bound));
    Ok(Solution {
        answer: Answer { selected: (0..sides.len()).filter(|&item| sides[item]).collect(), guarantee: None },
        sense: Sense::Max,
        value,
        bound: if found.bound < found.certified_bound { value } else { certified.value },
        certified_bound: certified.value,
        margin: certified.margin,
        certificate: Certificate::Cut(found.certificate),
        stopped: found.stopped,
    })
}

/// The best set that `options` finds, with a bound that holds if the function is submodular.
pub fn solve(
    oracles: &mut [impl Oracle; 2],
    options: &Options,
    control: &Control,
) -> Result<Solution<Vec<Plane>>> {
    let &Options { method, most, calls, .. } = options;
    ensure!(oracles[0].items() == oracles[1].items(), Invalid, "the two oracles have different items");
    ensure!(
        most.is_none() || method == Method::Auto,
        Invalid,
        "only the method auto can limit the set's size"
    );
    control.report(Progress::stage("searching"));
    let mut best = first_set(oracles, options, &control.portion(0.4))?;
    control.report(Progress::stage("bounding"));
    let (Bound { value: certified_bound, margin }, certificate) =
        mixing::lowest(oracles, most, (best.0, &best.1), calls, &control.portion(0.5));
    let is_certified = |value: f64| certified_bound <= value + margin;
    let mut is_searched = false;
    // With a deadline the exact search and the annealing take turns, each time for twice as long.
    for round in (1..usize::BITS).take_while(|_| method == Method::Auto) {
        control.report(Progress::stage("branching").best(best.0, certified_bound));
        let calls = calls.saturating_mul(1 << (round - 1));
        is_searched = !is_certified(best.0) && branch::search(oracles, most, &mut best, calls, control);
        if is_searched || is_certified(best.0) || !control.has_deadline() || control.should_stop() {
            break;
        }
        if most.is_none() {
            let (sweeps, rng) =
                (calls / oracles[0].items(), &mut stream(options.seed, "anneal", round.into()));
            anneal::improve(&mut oracles[0], &mut best, sweeps, rng, control);
        }
    }
    let mut selected = best.1;
    selected.sort_unstable();
    // Starting afresh sheds the rounding that the search has gathered.
    oracles[0].evaluate(&[]);
    let value = oracles[0].evaluate(&selected);
    let bound = if is_searched && !is_certified(value) { value } else { certified_bound };
    let stopped = Stopped::of(value, if is_certified(value) { value } else { bound }, control);
    // Only a minimisation could show that f is never negative; these are the sets that the proofs lean on.
    let guarantee = method.guarantee().filter(|_| {
        let sets = [Vec::new(), (0..oracles[0].items()).collect(), selected.clone()];
        !sets.iter().any(|set| oracles[0].evaluate(set) < -margin)
    });
    let answer = Answer { selected, guarantee };
    Ok(Solution { answer, sense: Sense::Max, value, bound, certified_bound, margin, certificate, stopped })
}

fn first_set(
    oracles: &mut [impl Oracle; 2],
    options: &Options,
    control: &Control,
) -> Result<(f64, Vec<usize>)> {
    let items = oracles[0].items();
    let is_auto = options.method == Method::Auto;
    let set = match options.most.filter(|&most| most < items) {
        Some(most) => {
            let quotas = Some(Quotas { groups: vec![0; items], limits: vec![most] });
            let constraints = Constraints::new(items, Limits { quotas, ..Limits::default() })?;
            let picks = greedy::lazy(&mut oracles[0], &constraints, control);
            swap::search(&mut oracles[0], &constraints, &picks, control)?
        }
        None if is_auto && oracles[0].is_monotone() => (0..items).collect(),
        None => {
            let method = options.method.classical().unwrap_or(Classical::DoubleGreedy);
            method.best_draw(oracles, options.repeats, options.seed, control)
        }
    };
    let mut best = (oracles[0].evaluate(&set), set);
    if is_auto && options.most.is_none_or(|most| most >= items) && !oracles[0].is_monotone() {
        let sweeps = (options.calls / items.max(1)).min(SWEEPS_PER_ITEM * items);
        anneal::improve(&mut oracles[0], &mut best, sweeps, &mut stream(options.seed, "anneal", 0), control);
    }
    Ok(best)
}
