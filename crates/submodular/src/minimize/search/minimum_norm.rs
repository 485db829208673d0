//! The minimum-norm point of the base polytope.
//!
//! It is first found in `f64`. Where huge weights leave that short of a proof, the items that it has decided are fixed,
//! and the rest is solved in twice the precision. If even that decides none, one item is tried both ways.

use std::time::{Duration, Instant};

use lp_core::{Control, Progress};

use super::real::Real;
use super::wolfe::{Vertex, Wolfe};
use crate::Result;
use crate::function::Oracle;
use crate::function::verify::{Asked, Ball, Linear, Plain, Sizes, Turn, Values, members};
use crate::minimize::verify::orders::{MAX_DEPTH, Region, staged_bound};
use crate::minimize::{Certificate, Orders, Solution, Stage};

/// Branching ends when the certificate has this many stages.
const MAX_STAGES: usize = 1 << 12;
/// Entries of vertices that a run without a deadline may visit: about a minute.
const MAX_WORK: usize = 1 << 35;
/// What an item costs in one call of a typical oracle and its sort, in such entries.
const WORK_PER_GAIN: usize = 100;
/// The norm falls at every step in exact arithmetic. After this many steps with no new low, only rounding is left.
const MAX_STALLS: usize = 30;
/// Time that is kept back for writing down each item of each order.
const SECONDS_PER_ENTRY: f64 = 2e-8;

/// Minimises a submodular function exactly. The items that are negative in the base of least norm are a minimiser
/// (Fujishige, 1980); the method stops sooner, as soon as some prefix of an order meets the bound.
///
/// Each step takes one pass of the oracle and O(n) for each vertex in use. No polynomial bound on the steps is known;
/// a few times n is usual.
///
/// ```
/// use submodular::{Control, FromFn, minimize};
///
/// // Any two of the items earn more than they cost together, and one alone does not.
/// let mut cost = FromFn::new(3, |set: &[usize]| 3.0 * set.len().min(1) as f64 - 2.0 * set.len() as f64);
/// let solution = minimize::minimum_norm_point(&mut cost, &Control::new());
/// assert_eq!((solution.selected.len(), solution.value), (3, -3.0));
/// assert!(solution.certificate.certified_bound(&mut cost)?.value > -3.000001);
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn minimum_norm_point(oracle: &mut impl Oracle, control: &Control) -> Solution {
    solve(oracle, None, control).expect("the orders are those of this oracle")
}

/// The first run asks `oracle`. All else goes by the formula, if there is one.
pub(super) fn solve(
    oracle: &mut impl Oracle,
    mut plain: Option<Plain>,
    control: &Control,
) -> Result<Solution> {
    let (whole, mut asked) = (Region::whole(oracle.items()), Asked(oracle));
    let (sizes, per_order) = {
        let values: &mut dyn Values = if let Some(plain) = &mut plain { plain } else { &mut asked };
        let (sizes, start) = (values.sizes(), Instant::now());
        if control.has_deadline() {
            values.gains(&whole.lower, &Turn::all(&members(&whole.is_free), true));
        }
        (sizes, start.elapsed() + Duration::from_secs_f64(SECONDS_PER_ENTRY * values.items() as f64))
    };
    let best = (asked.value(&whole.lower), whole.lower.clone());
    let mut search = Search { sizes, best, stages: Vec::new(), work: 0, per_order, is_spent: false, control };
    let orders = search.orders::<f64>(&mut asked, &whole);

    let values: &mut dyn Values = if let Some(plain) = &mut plain { plain } else { &mut asked };
    search.best.0 = values.value(&search.best.1);
    let base = whole.base(values, &orders)?;
    let mut bound = base.lowest();
    let kept_back = per_order * orders.orders.len() as u32;
    search.prove(values, whole, (orders, base), 0)?;
    if search.stages.len() > 1 || search.work > 0 {
        bound = staged_bound(values, &search.stages)?;
    }
    let certificate = match &mut search.stages[..] {
        [only] => Certificate::MinimumNorm(std::mem::take(&mut only.orders)),
        _ => Certificate::Stages(search.stages),
    };
    let (value, inside) = search.best;
    Ok(super::solution(members(&inside), value, bound, sizes, certificate, &control.reserving(kept_back)))
}

struct Search<'a> {
    sizes: Sizes,
    /// A value and its set.
    best: (Ball, Vec<bool>),
    stages: Vec<Stage>,
    /// The work of the runs after the first.
    work: usize,
    /// The time to check an order and write it down.
    per_order: Duration,
    is_spent: bool,
    control: &'a Control,
}

impl Search<'_> {
    fn is_closed(&self, bound: Ball) -> bool {
        self.sizes.is_closed(self.best.0, self.best.0 - bound)
    }

    /// Adds the stages of a region, from the first orders for it and their base.
    fn prove(
        &mut self,
        values: &mut dyn Values,
        mut region: Region,
        (mut orders, mut base): (Orders, Linear),
        depth: usize,
    ) -> Result<()> {
        loop {
            let (lowest, mut stage) = (base.lowest(), Stage { orders, ..Stage::default() });
            let free = members(&region.is_free);
            if self.is_closed(lowest) || self.is_spent || free.is_empty() {
                self.stages.push(stage);
                return Ok(());
            }
            for &item in &free {
                let score = base.scores[item];
                let is_inside = score.high < 0.0;
                if self.is_closed(lowest + if is_inside { -score } else { score }) {
                    region.fix(item, is_inside)?;
                    if is_inside { &mut stage.inside } else { &mut stage.outside }.push(item);
                }
            }
            if !stage.inside.is_empty() || !stage.outside.is_empty() {
                self.stages.push(stage);
            } else if self.work > 0 {
                let may_branch = depth < MAX_DEPTH && self.stages.len() < MAX_STAGES;
                let branch = may_branch.then(|| most_entangled(values, &region, &free));
                self.stages.push(Stage { branch, ..stage });
                for (item, is_inside) in branch.into_iter().flat_map(|item| [(item, true), (item, false)]) {
                    let mut half = region.clone();
                    half.fix(item, is_inside)?;
                    let first = self.precise_base(values, &half)?;
                    self.prove(values, half, first, depth + 1)?;
                }
                return Ok(());
            }
            (orders, base) = self.precise_base(values, &region)?;
        }
    }

    fn precise_base(&mut self, values: &mut dyn Values, region: &Region) -> Result<(Orders, Linear)> {
        let orders = self.orders::<Ball>(values, region);
        let base = region.base(values, &orders)?;
        Ok((orders, base))
    }

    /// Runs Wolfe's method on a region. The prefixes of its orders are the candidates for the best set.
    fn orders<T: Real>(&mut self, values: &mut dyn Values, region: &Region) -> Orders {
        let (free, bottom) = (members(&region.is_free), values.value(&region.lower));
        let mut vertex = |places: &[usize], best: &mut (Ball, Vec<bool>)| {
            let order = Vec::from_iter(places.iter().map(|&place| free[place]));
            let (mut gains, mut value, mut lowest) = (vec![T::from(0.0); free.len()], bottom, (bottom, 0));
            for (turn, gain) in values.gains(&region.lower, &Turn::all(&order, true)).into_iter().enumerate()
            {
                (gains[places[turn]], value) = (T::of(gain), value + gain);
                if value.compare_centres(&lowest.0).is_lt() {
                    lowest = (value, turn + 1);
                }
            }
            if lowest.0.compare_centres(&best.0).is_lt() {
                let mut inside = region.lower.clone();
                order[..lowest.1].iter().for_each(|&item| inside[item] = true);
                // Afresh, without the rounding of the gains on the way.
                let value = values.value(&inside);
                if value.compare_centres(&best.0).is_lt() {
                    *best = (value, inside);
                }
            }
            Vertex { order, gains }
        };
        let mut places = Vec::from_iter(0..free.len());
        let mut wolfe = Wolfe::new(vertex(&places, &mut self.best));
        let (mut work, mut least_norm, mut stalls) = (self.work, T::from(f64::MAX), 0);
        loop {
            let point = wolfe.point();
            let bound = bottom + point.iter().map(|score| score.exact().min(Ball::ZERO)).sum();
            self.control.report(Progress::stage("minimising").best(self.best.0.high, bound.high));
            let norm = T::dot(&point, &point);
            let is_lower = norm.exact().compare_centres(&least_norm.exact()).is_lt();
            (least_norm, stalls) = if is_lower { (norm, 0) } else { (least_norm, stalls + 1) };
            work += T::COST * (1 + free.len()) * (wolfe.vertices.len() + WORK_PER_GAIN);
            let ending = self.per_order * wolfe.vertices.len() as u32;
            self.is_spent |= self.control.remaining().map_or(work > MAX_WORK, |left| left <= ending)
                || self.control.is_cancelled();
            if self.is_closed(bound) || self.is_spent || stalls > MAX_STALLS {
                break;
            }
            places.sort_by(|&a, &b| point[a].exact().compare_centres(&point[b].exact()));
            let next = vertex(&places, &mut self.best);
            if self.is_closed(bound) || !wolfe.step(next) {
                break;
            }
        }
        if T::COST > 1 {
            self.work = work;
        }
        wolfe.into_orders()
    }
}

/// The free item whose gain falls furthest from the lower set to the upper one.
fn most_entangled(values: &mut dyn Values, region: &Region, free: &[usize]) -> usize {
    let upper = Vec::from_iter(region.lower.iter().zip(&region.is_free).map(|(&a, &b)| a || b));
    let [first, last] = [&region.lower, &upper].map(|set| values.gains(set, &Turn::all(free, false)));
    let fall = |place: usize| first[place].high - last[place].high;
    free[(0..free.len()).max_by(|&a, &b| fall(a).total_cmp(&fall(b))).unwrap_or(0)]
}
