//! Checks that no variable outside a level's core is in a support that reaches its threshold τ.
//!
//! Let every smaller support have λmax ≤ τ − room. By the Schur complement, adding j stays under τ if
//! aⱼⱼ + bⱼ²/room < τ, where bⱼ² sums the squares of its entries with the others. In a semidefinite matrix it is
//! enough that aⱼⱼ < room.

use super::arithmetic::{largest, sum_of_largest};
use super::{Covariance, Entries, Rung, SAFETY, require};
use crate::{Narrowing, Result};

pub(super) fn check(problem: &Covariance, rungs: &[Rung<'_>]) -> Result<()> {
    let variances = problem.variances();
    let needs_row = |rung: &Rung<'_>, variable: usize| {
        let is_small = problem.is_semidefinite() && rung.room.is_some_and(|room| variances[variable] < room);
        !is_small && rung.level.core.binary_search(&variable).is_err()
    };
    let variables: Vec<usize> =
        (0..variances.len()).filter(|&variable| rungs.iter().any(|rung| needs_row(rung, variable))).collect();
    let longest = rungs.last().map_or(0, |rung| rung.nonzeros - 1);
    let passes = problem.map_rows(&variables, |variable, row| {
        let (mut entries, mut squares, mut summed) = (largest(row, longest).into_iter(), 0.0, 0);
        rungs.iter().all(|rung| {
            squares += entries.by_ref().take(rung.nonzeros - 1 - summed).map(|size| size * size).sum::<f64>();
            summed = rung.nonzeros - 1;
            let fits =
                |room: f64| squares / room * (1.0 + SAFETY) < rung.level.threshold - variances[variable];
            !needs_row(rung, variable) || rung.room.is_some_and(fits)
        })
    });
    let failed = variables.iter().zip(passes).find(|(_, passes)| !passes).map(|(variable, _)| variable + 1);
    require(failed.is_none(), || {
        format!("the search leaves out column {} without cause", failed.unwrap_or(0))
    })
}

/// Every smaller support is also at most the diagonal of Gershgorin's row sums, and so at most any mixture of the
/// two bounds. That gives each variable i its own room sᵢ, and the test becomes aⱼⱼ + Σ aᵢⱼ²/sᵢ < τ.
pub(super) fn check_narrowings(problem: &Covariance, rung: &Rung<'_>) -> Result<()> {
    let fault = || format!("the search for {} non-zeros is narrowed without cause", rung.nonzeros);
    let mut before = &rung.level.core;
    for Narrowing { share, kept } in &rung.level.narrowings {
        require(rung.room.is_some() && (0.0..=1.0).contains(share) && kept.len() < before.len(), fault)?;
        let (part, room) = (problem.restricted(before), rung.room.unwrap_or(0.0));
        let own_room = |place: usize| rung.level.threshold - part.variances()[place];
        let slacks = part.map_rows(&Vec::from_iter(0..before.len()), |place, row| {
            let sum = sum_of_largest(row, rung.nonzeros - 2);
            let mixed = (1.0 - share) * room + share * (own_room(place) - sum);
            mixed - SAFETY * (room + own_room(place).abs() + sum)
        });
        let gone =
            Vec::from_iter((0..before.len()).filter(|&place| kept.binary_search(&before[place]).is_err()));
        require(slacks.iter().all(|&slack| slack > 0.0) && gone.len() + kept.len() == before.len(), fault)?;
        let passes = part.map_rows(&gone, |place, row| {
            row.iter_mut().zip(&slacks).for_each(|(entry, slack)| *entry *= *entry / slack);
            let sum = sum_of_largest(row, rung.nonzeros - 1);
            sum * (1.0 + SAFETY) < own_room(place)
        });
        require(passes.into_iter().all(|passes| passes), fault)?;
        before = kept;
    }
    Ok(())
}
