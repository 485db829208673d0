//! Replays the tree of one level, which shows that M = τI − A is positive definite on every support in its core.
//!
//! A node has included variables and members. It claims that M is positive definite on the included ones together
//! with any r members. Its steps work on the Schur complement on the members, scaled to a diagonal of ones.

use lp_core::Dense;
use rayon::prelude::*;

use super::arithmetic::{factorises, subtract_multiple, sum_of_largest};
use super::{Covariance, Entries, Rung, SAFETY, require};
use crate::solution::certificate::{MAX_CORE, step, weight_of};
use crate::{Error, Result};

/// Nodes that are read before they are checked together.
const NODES_PER_BATCH: usize = 1024;

/// Variables are given by their places in the core.
struct Node {
    included: Vec<u16>,
    members: Vec<u16>,
}

/// A claim about those of a node's members, given by their places among them, that are `live` at that step.
struct Claim {
    live: Vec<usize>,
    kind: Kind,
}

enum Kind {
    Dominant { weights: Vec<f64> },
    Definite,
    Drop { weights: Vec<f64>, dropped: Vec<usize> },
}

pub(super) fn check(problem: &Covariance, rung: &Rung<'_>) -> Result<()> {
    let fault = |what: &str| Error::Refuted(format!("the search for {} non-zeros {what}", rung.nonzeros));
    let size = rung.level.searched().len();
    require(size <= MAX_CORE, || format!("a search has at most {MAX_CORE} variables"))?;
    let mut matrix = problem.block(rung.level.searched()).map(|entry| -entry);
    (0..size).for_each(|place| matrix.row_mut(place)[place] += rung.level.threshold);
    let mut reader = Reader(&rung.level.tree);
    let mut open = vec![Node { included: Vec::new(), members: (0..size as u16).collect() }];
    while !open.is_empty() {
        let mut batch = Vec::new();
        while batch.len() < NODES_PER_BATCH
            && let Some(node) = open.pop()
        {
            // With one variable left to include, a positive diagonal is the whole claim.
            let is_last = node.included.len() + 1 == rung.nonzeros;
            let claims = if is_last { Some(Vec::new()) } else { reader.steps(&node, &mut open) };
            batch.push((node, claims.ok_or_else(|| fault("is malformed"))?));
        }
        if !batch.par_iter().all(|(node, claims)| holds(&matrix, rung, node, claims)) {
            return Err(fault("has a step that does not hold"));
        }
    }
    if reader.0.is_empty() { Ok(()) } else { Err(fault("is malformed")) }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    /// Reads the steps of a node, and puts its children on the stack with the first on top.
    fn steps(&mut self, node: &Node, open: &mut Vec<Node>) -> Option<Vec<Claim>> {
        let (mut live, mut claims, mut children) =
            (Vec::from_iter(0..node.members.len()), Vec::new(), Vec::new());
        while !matches!(claims.last(), Some(Claim { kind: Kind::Dominant { .. } | Kind::Definite, .. })) {
            let code = *self.0.split_off_first()?;
            if code == step::BRANCH {
                let rank = self.number().map(usize::from).filter(|&rank| rank < live.len())?;
                let included = [&node.included[..], &[node.members[live.remove(rank)]]].concat();
                children.push(Node {
                    included,
                    members: live.iter().map(|&place| node.members[place]).collect(),
                });
                continue;
            }
            let before = live.clone();
            let kind = match code {
                step::DOMINANT => Kind::Dominant { weights: self.weights(live.len())? },
                step::DEFINITE => Kind::Definite,
                step::DROP => {
                    Kind::Drop { weights: self.weights(live.len())?, dropped: self.dropped(&mut live)? }
                }

                _ => return None,
            };
            claims.push(Claim { live: before, kind });
        }
        open.extend(children.into_iter().rev());
        Some(claims)
    }

    fn number(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes([*self.0.split_off_first()?, *self.0.split_off_first()?]))
    }

    fn weights(&mut self, count: usize) -> Option<Vec<f64>> {
        (0..count).map(|_| Some(weight_of(self.number()?).into())).collect()
    }

    /// Takes the members whose bits are set, at least one, out of `live`.
    fn dropped(&mut self, live: &mut Vec<usize>) -> Option<Vec<usize>> {
        let bits = self.0.split_off(..live.len().div_ceil(8))?;
        let mut flags = (0..).map(|rank| bits[rank / 8] >> (rank % 8) & 1 == 1);
        let dropped: Vec<usize> = live.extract_if(.., |_| flags.next() == Some(true)).collect();
        (!dropped.is_empty()).then_some(dropped)
    }
}

fn holds(matrix: &Dense<'_, f64>, rung: &Rung<'_>, node: &Node, claims: &[Claim]) -> bool {
    let Some(scaled) = schur_complement(matrix, node) else { return false };
    let left = rung.nonzeros - node.included.len();
    claims.iter().all(|Claim { live, kind }| {
        // The sum of the `count` largest terms that the other live members give in a row.
        let sum = |row: usize, count: usize, term: &dyn Fn(f64, usize) -> f64| {
            let others = live.iter().enumerate().filter(|(_, other)| **other != row);
            let terms: Vec<f64> =
                others.map(|(rank, &other)| term(scaled.row(row)[other].abs(), rank)).collect();
            sum_of_largest(&terms, count) * (1.0 + SAFETY)
        };
        // On any `size` members, the matrix less these slacks is diagonally dominant under the weights.
        let slacks = |weights: &[f64], size: usize| -> Vec<f64> {
            let slack =
                |(&row, weight)| 1.0 - sum(row, size - 1, &|entry, rank| entry * weights[rank]) / weight;
            live.iter().zip(weights).map(slack).collect()
        };
        let are_positive = |slacks: &[f64]| slacks.iter().all(|&slack| slack > 0.0);
        match kind {
            Kind::Dominant { weights } => are_positive(&slacks(weights, left)),
            Kind::Definite => factorises(&scaled.select_rows(live).select_columns(live)),
            Kind::Drop { weights, dropped } => {
                let slacks = slacks(weights, left - 1);
                let is_ruled_out =
                    |&row: &usize| sum(row, left - 1, &|entry, rank| entry * entry / slacks[rank]) < 1.0;
                are_positive(&slacks) && dropped.iter().all(is_ruled_out)
            }
        }
    })
}

/// The scaled Schur complement, if its diagonal and every pivot are positive.
fn schur_complement(matrix: &Dense<'_, f64>, node: &Node) -> Option<Dense<'static, f64>> {
    let order: Vec<usize> = node.members.iter().chain(&node.included).map(|&place| place.into()).collect();
    let lower = |i: usize, j: usize| matrix.row(order[i].max(order[j]))[order[i].min(order[j])];
    let mut work = Dense::from_fn(order.len(), order.len(), lower);
    let size = node.members.len();
    for pivot in (size..order.len()).rev() {
        let root = Some(work.row(pivot)[pivot]).filter(|&entry| entry > 0.0)?.sqrt();
        let column: Vec<f64> = work.row(pivot)[..pivot].iter().map(|entry| entry / root).collect();
        (0..pivot).for_each(|row| subtract_multiple(work.row_mut(row), column[row], &column));
    }
    let scales: Vec<f64> = (0..size).map(|place| work.row(place)[place].sqrt().recip()).collect();
    let scaled = Dense::from_fn(size, size, |i, j| work.row(i)[j] * (scales[i] * scales[j]));
    // A diagonal entry that is not positive makes its scale infinite or NaN.
    scaled.values().iter().all(|entry| entry.is_finite()).then_some(scaled)
}
