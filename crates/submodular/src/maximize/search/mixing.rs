//! Choosing planes whose mixture is low: dual averaging (Nesterov, 2009), as in fictitious play.
//!
//! Each new plane is tight at the set that maximises the mixture so far. Its order starts with the items whose
//! scores lie furthest from the threshold for joining that set.

use lp_core::Control;
use lp_core::top_k::highest;

use crate::function::verify::{Ball, Values, flags, members};
use crate::maximize::Plane;
use crate::maximize::verify::planes::Mixture;

/// The bound gains about 1/√planes of the gap, and a report has two lists of items for each.
const MAX_PLANES: usize = 100;

/// The best of the plane at the empty set, the two at `answer`, and the mixtures that `calls` oracle calls buy.
pub(super) fn lowest(
    values: &mut dyn Values,
    room: usize,
    answer: &[usize],
    is_proof: impl Fn(Ball) -> bool,
    calls: usize,
    control: &Control,
) -> (Ball, Vec<Plane>) {
    let items = values.items();
    let mut mixture = Mixture::new(items);
    let mut planes = vec![Plane { weight: 1.0, order: (0..items).collect(), set: Vec::new() }];
    // There must be some bound, so the first plane is finished whatever the time.
    mixture.add(values, &planes[0]);
    let mut best = (mixture.bound(room), planes.clone());
    let is_done = |bound: Ball| is_proof(bound) || control.should_stop();

    let others = members(&Vec::from_iter(flags(items, answer).iter().map(|inside| !inside)));
    for order in [[answer, &others].concat(), [&others, answer].concat()] {
        if is_done(best.0) {
            return best;
        }
        let (mut alone, plane) = (Mixture::new(items), Plane { weight: 1.0, order, set: answer.to_vec() });
        alone.add(values, &plane);
        if alone.bound(room).upper() < best.0.upper() {
            best = (alone.bound(room), vec![plane]);
        }
    }

    let mut best_length = 0;
    for round in 2..=MAX_PLANES.min(calls / (3 * items + 1)) {
        if is_done(best.0) {
            break;
        }
        let scores = Vec::from_iter(mixture.sum.scores.iter().map(|score| score.high));
        planes.push(next_plane(&scores, room, round as f64));
        mixture.add(values, &planes[round - 1]);
        let bound = mixture.bound(room);
        if bound.upper() < best.0.upper() {
            (best.0, best_length) = (bound, planes.len());
        }
    }
    planes.truncate(best_length);
    (best.0, if planes.is_empty() { best.1 } else { planes })
}

fn next_plane(scores: &[f64], room: usize, weight: f64) -> Plane {
    let positive = (0..scores.len()).filter(|&item| scores[item] > 0.0).collect();
    let mut set = highest(positive, room, |item| scores[item]);
    set.sort_unstable();
    let is_full = set.len() == room;
    let threshold = if is_full { set.iter().map(|&item| scores[item]).fold(f64::MAX, f64::min) } else { 0.0 };
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| (scores[b] - threshold).abs().total_cmp(&(scores[a] - threshold).abs()));
    Plane { weight, order, set }
}
