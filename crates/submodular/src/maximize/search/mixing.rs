//! Choosing planes whose mixture is low: dual averaging (Nesterov, 2009), as in fictitious play.
//!
//! Each new plane is tight at the set that maximises the mixture so far. Its order starts with the items whose
//! scores lie furthest from the threshold for joining that set.

use lp_core::Control;

use crate::function::bound::Bound;
use crate::function::{Oracle, Subset};
use crate::maximize::Plane;
use crate::maximize::verify::planes::{Mixture, best_items};

/// The bound gains about 1/√planes of the gap, and a report has two lists of items for each.
const MAX_PLANES: usize = 100;

/// The best of the plane at the empty set, the two at `answer`, and the mixtures that `calls` oracle calls buy.
pub(super) fn lowest(
    oracles: &mut [impl Oracle; 2],
    most: Option<usize>,
    (value, answer): (f64, &[usize]),
    calls: usize,
    control: &Control,
) -> (Bound, Vec<Plane>) {
    let items = oracles[0].items();
    let mut mixture = Mixture::new(items);
    let mut planes = vec![Plane { weight: 1.0, order: (0..items).collect(), set: Vec::new() }];
    // There must be some bound, so the first plane is finished whatever the time.
    mixture.add(oracles, &planes[0], &Control::new());
    let mut best = (mixture.bound(most), planes.clone());
    let is_proof = |bound: Bound| bound.value <= value + bound.margin;

    let others = Subset::of(items, answer).map(|set| set.others()).unwrap_or_default();
    for order in [[answer, &others].concat(), [&others, answer].concat()] {
        let (mut alone, plane) = (Mixture::new(items), Plane { weight: 1.0, order, set: answer.to_vec() });
        if !is_proof(best.0) && alone.add(oracles, &plane, control) && alone.bound(most).value < best.0.value
        {
            best = (alone.bound(most), vec![plane]);
        }
    }

    let mut best_length = 0;
    for round in 2..=MAX_PLANES.min(calls / (3 * items + 1)) {
        let plane = next_plane(&mixture.scores(), most, round as f64);
        if is_proof(best.0) || !mixture.add(oracles, &plane, control) {
            break;
        }
        planes.push(plane);
        if mixture.bound(most).value < best.0.value {
            (best.0, best_length) = (mixture.bound(most), planes.len());
        }
    }
    planes.truncate(best_length);
    (best.0, if planes.is_empty() { best.1 } else { planes })
}

fn next_plane(scores: &[f64], most: Option<usize>, weight: f64) -> Plane {
    let mut set = best_items(scores, most);
    set.sort_unstable();
    let is_full = Some(set.len()) == most;
    let threshold = if is_full { set.iter().map(|&item| scores[item]).fold(f64::MAX, f64::min) } else { 0.0 };
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| (scores[b] - threshold).abs().total_cmp(&(scores[a] - threshold).abs()));
    Plane { weight, order, set }
}
