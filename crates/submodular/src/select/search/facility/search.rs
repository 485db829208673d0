//! The first picks, and swaps on the near pairs.

use std::sync::Arc;

use lp_core::Progress;
use lp_core::random::stream;
use lp_core::top_k::highest;

use super::listing;
use super::picks::Assessed;
use crate::function::builtin::{FacilityLocation, NearPairs};
use crate::function::constraints::Tally;
use crate::function::swap::Search;
use crate::function::{Constraints, Distances, Oracle, greedy};
use crate::numeric::union;
use crate::select::search::Task;
use crate::select::search::tiles::Tiles;

/// The start is solved on one row in so many, and on no fewer than so many rows for each pick. A larger sample
/// takes longer and gives smaller radii.
const SAMPLING: (usize, usize) = (8, 12);
/// But on no more rows than this, unless the picks need it.
const MAX_SAMPLE: usize = 8000;
/// With fewer pairs than this for each pick, the wide radii of random picks cost less than a sample does.
const MIN_SAMPLED_PAIRS: f64 = 2e5;
/// Annealing tries this many candidates for each pick, and this many more.
const SHORTLIST: (usize, usize) = (8, 100);
/// The first temperature, as a share of a pick's average loss.
const TEMPERATURE: f64 = 0.05;
/// The least and the most sweeps of annealing. Between them it reads all listed pairs, and as many more entries as
/// there are pairs in all, within the second range.
const SWEEPS: (usize, usize) = (12, 200);
const ANNEALING_WORK: (usize, usize) = (300_000, 2_000_000);
/// Sweeps over all listed candidates, before and after annealing.
const FULL_SWEEPS: usize = 2;

/// Picks that meet the constraints, and whether they are merely random.
pub(super) fn start(tiles: &Tiles, task: Task, max_pairs: usize) -> (Vec<usize>, bool) {
    let (candidates, targets, count) =
        (tiles.distances.candidates(), tiles.distances.targets(), task.constraints.most_picks());
    let size = (candidates.max(targets) / SAMPLING.0).min(MAX_SAMPLE).max(SAMPLING.1 * count);
    let is_worth_sampling = candidates as f64 * targets as f64 / count as f64 >= MIN_SAMPLED_PAIRS
        && candidates.max(targets) >= 3 * size
        && tiles.distances.listed().is_none();
    let sampled = (task.constraints.is_count_only() && is_worth_sampling)
        .then(|| solve_sample(tiles, size, task, max_pairs));
    sampled.flatten().map_or_else(|| (task.random_picks(), true), |picks| (picks, false))
}

fn solve_sample(tiles: &Tiles, size: usize, task: Task, max_pairs: usize) -> Option<Vec<usize>> {
    let draw = |count: usize| union(&[&task.shuffled(count)[..size.min(count)]]);
    let (rows, count) = (draw(tiles.distances.candidates()), task.constraints.most_picks());
    let mut sample = tiles.distances.restricted(&rows, &draw(tiles.distances.targets()));
    let share = sample.targets() as f64 / tiles.distances.targets() as f64;
    sample.penalties =
        sample.penalties.map(|penalties| penalties.iter().map(|penalty| share * penalty).collect());
    let picks = rough_picks(
        &sample,
        Task { constraints: &Constraints::count(rows.len(), count).ok()?, ..task },
        max_pairs / 2,
    );
    Some(picks.into_iter().map(|place| rows[place]).collect())
}

/// Picks from one round with no annealing and no bound.
pub(super) fn rough_picks(distances: &Distances, task: Task, max_pairs: usize) -> Vec<usize> {
    let tiles = Tiles::new(distances, task.constraints.most_picks());
    let (random, order) = (Assessed::new(&tiles, task.random_picks()), task.shuffled(distances.candidates()));
    let Some(pairs) = listing::list(&tiles, &order, &random.picks, &random.radii(&tiles), max_pairs, task)
    else {
        return random.picks;
    };
    improve(
        &Arc::new(pairs),
        &random.picks,
        Plan { round: 0, effort: 0, is_random: true, scores: None },
        task,
    )
    .0
}

/// How to search in one round.
pub(super) struct Plan<'a> {
    pub round: usize,
    /// Annealing is this many times as long as usual.
    pub effort: usize,
    /// Whether the start is so poor that greedy will do better.
    pub is_random: bool,
    /// The candidates' scores under good multipliers, if there are any yet.
    pub scores: Option<&'a [f64]>,
}

/// Better picks, and their cost as the pairs show it.
pub(super) fn improve(
    pairs: &Arc<NearPairs<f32>>,
    start: &[usize],
    plan: Plan,
    task: Task,
) -> (Vec<usize>, f64) {
    let Task { constraints, control, .. } = task;
    let (mut oracle, mut picks) = (FacilityLocation::on(pairs.clone()), start.to_vec());
    if plan.is_random {
        let greedy = greedy::lazy(&mut oracle, constraints, control);
        if !greedy.is_empty() && oracle.value() >= oracle.evaluate(start) {
            picks = greedy;
        }
    }
    // Until a deadline, every other round starts from what the multipliers favour, and the temperature varies.
    if let Some(scores) = plan.scores.filter(|_| task.until_deadline && plan.round % 2 == 1) {
        let mut tally = Tally::new(constraints);
        tally.fill(
            constraints.best(scores).shares.into_iter().map(|share| share.0).chain(start.iter().copied()),
        );
        if constraints.check(tally.picks()).is_ok() && pairs.lists_all() && !tally.picks().is_empty() {
            picks = tally.picks().to_vec();
        }
    }
    let temperature =
        if task.until_deadline { TEMPERATURE * f64::from(1 << (plan.round / 2 % 4)) } else { TEMPERATURE };
    control.report(Progress::stage("swaps"));
    let mut search = Search::new(&mut oracle, constraints, &picks, control);
    search.descend(&pairs.listed, FULL_SWEEPS);
    if plan.effort > 0 {
        let count = SHORTLIST.0 * search.picks().len() + SHORTLIST.1;
        let by_change = highest(pairs.listed.clone(), count, |item| search.changes()[item]);
        let shortlist = match plan.scores {
            Some(scores) if !plan.round.is_multiple_of(3) => {
                constraints.promising(scores, &search.picks(), SHORTLIST)
            }
            _ => union(&[&by_change, &search.picks()]),
        };
        let entries =
            |items: &[usize]| items.iter().map(|&item| pairs.of(item).numbers.len() + 20).sum::<usize>();
        let more =
            pairs.candidates().saturating_mul(pairs.radii.len()).clamp(ANNEALING_WORK.0, ANNEALING_WORK.1);
        let sweeps = (entries(&pairs.listed) + more) / entries(&shortlist);
        let mut rng = stream(task.options.seed, "annealing", plan.round as u64);
        search.anneal(&shortlist, plan.effort * sweeps.clamp(SWEEPS.0, SWEEPS.1), temperature, &mut rng);
        search.descend(&pairs.listed, FULL_SWEEPS);
    }
    (search.picks(), -search.value())
}
