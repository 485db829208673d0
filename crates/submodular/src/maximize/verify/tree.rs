//! The bound that the steps of a branch and bound give.
//!
//! A node stands for the sets that add some of its free items to its lower set. A step whose reason fails by a
//! rounding error only raises the bound by as much.

use std::str::Split;

use super::planes::highest_sum;
use crate::error::ensure;
use crate::function::verify::{Ball, Turn, Values};
use crate::{Error, Result};

/// The check recurses once for each item that is taken, and no search would finish on more.
pub const MAX_ITEMS: usize = 1000;

/// The bound on sets of at most `room` items.
pub fn bound(values: &mut dyn Values, room: usize, steps: &str) -> Result<Ball> {
    let (items, mut steps) = (values.items(), steps.split(' '));
    ensure!(items <= MAX_ITEMS, Refuted, "a tree is for {MAX_ITEMS} items at most");
    let bound = node(values, &mut steps, vec![false; items], (0..items).collect(), room)?;
    ensure!(steps.next().is_none(), Refuted, "the tree has steps after its end");
    Ok(bound)
}

fn node(
    values: &mut dyn Values,
    steps: &mut Split<'_, char>,
    lower: Vec<bool>,
    mut free: Vec<usize>,
    room: usize,
) -> Result<Ball> {
    if room == 0 {
        free.clear();
    }
    let (value, mut gains) = (values.value(&lower), values.gains(&lower, &Turn::all(&free, false)));
    let with = |items: &[usize]| {
        let mut set = lower.clone();
        items.iter().for_each(|&item| set[item] = true);
        set
    };
    // The bound on the sets that are dealt with, and what the steps so far may have cost the others.
    let (mut bound, mut lost) = (value, Ball::ZERO);
    loop {
        let step = steps.next().ok_or_else(|| Error::Refuted("the tree ends early".into()))?;
        if step == "." {
            let upper = with(&free);
            let (top, losses) = (values.value(&upper), values.gains(&upper, &Turn::all(&free, false)));
            return Ok(bound.max(lost + node_bound((value, &gains), (top, &losses), room)));
        }
        let item = step.get(1..).and_then(|number| number.parse().ok());
        let place = free.iter().position(|&other| Some(other) == item);
        let place = place.ok_or_else(|| Error::Refuted("a step of the tree names no free item".into()))?;
        let (item, gain) = (free.swap_remove(place), gains.swap_remove(place));
        match &step[..1] {
            // Without the item, a set loses at most what the lower set gains by it.
            "-" => lost += gain.max(Ball::ZERO),
            "?" => bound = bound.max(lost + node(values, steps, with(&[item]), free.clone(), room - 1)?),
            // With the item, a set gains at least what the upper set does.
            "+" if room > free.len() => {
                lost += (-values.gains(&with(&free), &Turn::all(&[item], false))[0]).max(Ball::ZERO);
                return Ok(bound.max(lost + node(values, steps, with(&[item]), free, room - 1)?));
            }
            _ => return Err(Error::Refuted("a step of the tree is not allowed".into())),
        }
    }
}

/// The least that the planes at the lower set and at the upper one, and their mean, give. Each set comes as its value
/// and what each free item adds to it.
pub fn node_bound((bottom, gains): (Ball, &[Ball]), (top, losses): (Ball, &[Ball]), room: usize) -> Ball {
    let rest = top - losses.iter().copied().sum();
    let both = Vec::from_iter(gains.iter().zip(losses).map(|(&gain, &loss)| gain + loss));
    let mean = (bottom + rest + highest_sum(&both, room)) * 0.5.into();
    let ends = [bottom + highest_sum(gains, room), rest + highest_sum(losses, room)];
    ends.into_iter()
        .fold(mean, |best, next| if (next - best).high + next.radius < best.radius { next } else { best })
}
