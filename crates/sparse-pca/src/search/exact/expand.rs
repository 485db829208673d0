//! The work at one node: close it, rule variables out, or choose those to branch on.
//!
//! With r variables left to include, scale the Schur complement to I − C. If weights x > 0 give every row
//! (the sum of its r − 1 largest |cᵢⱼ|·xⱼ) < xᵢ, every support is positive definite. Otherwise the heaviest
//! variable is split off, until the rest passes.

use std::sync::Arc;

use lp_core::Control;
use lp_core::top_k::sum_of_largest;

use super::node::{Counterexample, Node, Question};
use crate::search::table::{STRIP, Table, Terms};
use crate::solution::certificate::{code_of, step, weight_of};

/// The most sweeps before a branch while the weights still promise to close the node. A sweep costs far less
/// than a child.
const MAX_SWEEPS: usize = 6;
/// The most sweeps for weights that rule variables out.
const DROP_SWEEPS: usize = 3;
/// Those weights are used once the worst row has this share of the typical slack.
const MIN_SLACK: f32 = 0.2;
/// Variables are ruled out only if less than this share stays, since the table must then be made again.
const WORTHWHILE: f32 = 0.9;
/// The share of the old weights in a step. Without it, the weights of a star-shaped matrix would oscillate for ever.
const INERTIA: f32 = 0.1;
/// The smallest weight. A group that is lighter would take many sweeps to come up when the heaviest has gone.
const LIGHTEST: f32 = 1.0 / 256.0;
/// A row that misses by less than this share in single precision is tried again in double, so that ties close.
const BORDERLINE: f32 = 1e-4;

/// A child that is still to be built.
pub(super) struct Branch {
    parent: Arc<Node>,
    pivot: usize,
    places: Vec<u16>,
    weights: Vec<f32>,
}

impl Branch {
    /// The child, and the weights that it starts from.
    pub fn open(self, question: &Question) -> Result<(Node, Vec<f32>), Counterexample> {
        Ok((self.parent.child(question, self.pivot, &self.places)?, self.weights))
    }
}

/// Why a node was left unfinished.
pub(super) enum Halt {
    Found(Counterexample),
    Stopped,
}

/// What one thread keeps from node to node.
pub(super) struct Worker<'a> {
    question: &'a Question,
    control: &'a Control,
    /// The work after which the worker gives up, even within a node.
    allowance: u64,
    table: Table,
    sums: Vec<f32>,
    /// The steps of the nodes so far.
    pub record: Vec<u8>,
    /// Vector operations so far, roughly.
    pub work: u64,
}

/// A node and what is left of it.
struct State {
    node: Arc<Node>,
    /// The members that are neither split off nor ruled out.
    live: Vec<u16>,
    /// For each member, with zero for those that are not live.
    weights: Vec<f32>,
    /// The variables that are still to be included.
    left: usize,
}

impl State {
    fn places(&self) -> impl Iterator<Item = usize> + '_ {
        self.live.iter().map(|&place| usize::from(place))
    }
}

/// How the rows compare with their weights.
struct Ratios {
    worst: f32,
    /// A mean in which heavy rows count most: an estimate of what the worst would be under the best weights.
    typical: f32,
}

impl<'a> Worker<'a> {
    pub fn new(question: &'a Question, allowance: u64, control: &'a Control) -> Self {
        Self {
            question,
            control,
            allowance,
            table: Table::default(),
            sums: Vec::new(),
            record: Vec::new(),
            work: 0,
        }
    }

    /// Records the node's steps and returns its children.
    pub fn expand(&mut self, node: Node, weights: Vec<f32>) -> Result<Vec<Branch>, Halt> {
        let left = self.question.nonzeros - node.depth();
        let mut children = Vec::new();
        if left == 1 {
            return Ok(children);
        }
        let mut state = self.start(node, weights, left);

        // One variable fewer lowers the ratio by about 1/(r − 1), and must bring it under one.
        let mut drop_below = 1.0 + 1.5 / (left - 1) as f32;
        loop {
            if self.work > self.allowance || (state.live.len() > 4 * STRIP && self.control.should_stop()) {
                return Err(Halt::Stopped);
            }
            if state.live.len() <= left {
                return if self.is_definite(&state) {
                    Ok(children)
                } else {
                    Err(Halt::Found(state.node.with(&state.live)))
                };
            }
            let Some(typical) = self.settle(&mut state) else { return Ok(children) };
            if left > 2 && typical < drop_below && state.live.len() > STRIP {
                // The next try is when the node is half as far from closing.
                drop_below = (1.0 + typical) / 2.0;
                if self.drop_weak(&mut state) {
                    continue;
                }
            }
            children.push(self.branch(&mut state));
        }
    }

    fn start(&mut self, node: Node, mut weights: Vec<f32>, left: usize) -> State {
        /// The work of a node's allocations and bookkeeping.
        const OVERHEAD: usize = 4000;
        node.tabulate(self.question, &mut self.table);
        self.work += (OVERHEAD + node.len() * node.len().div_ceil(STRIP) * (40 + 4 * node.depth())) as u64;
        normalise(&mut weights);
        State { live: (0..node.len() as u16).collect(), node: node.into(), weights, left }
    }

    fn sweep(&mut self, weights: &[f32], count: usize, terms: Terms) {
        self.table.sum_largest(weights, count, terms, &mut self.sums);
        self.work += (weights.len() * (20 + weights.len().div_ceil(STRIP) * (4 + 2 * count.min(26)))) as u64;
    }

    fn is_definite(&mut self, state: &State) -> bool {
        self.work += (state.live.len().pow(2) * (8 + state.live.len() / 16)) as u64;
        let passes = state.node.is_definite(self.question, &state.live);
        self.record.extend(passes.then_some(step::DEFINITE));
        passes
    }

    /// Improves the weights. Closes the node if they pass, and otherwise returns their typical ratio.
    fn settle(&mut self, state: &mut State) -> Option<f32> {
        for sweeps in 1.. {
            self.sweep(&state.weights, state.left - 1, Terms::Plain);
            let Ratios { worst, typical } = ratios(&state.weights, &self.sums);
            if worst < 1.0 + BORDERLINE && self.all_rows_pass(state) {
                self.record.push(step::DOMINANT);
                self.write_weights(state, &state.weights);
                break;
            }
            if sweeps == MAX_SWEEPS || typical > 1.0 {
                return Some(typical);
            }
            advance(&mut state.weights, &self.sums, typical);
        }
        None
    }

    fn all_rows_pass(&mut self, state: &State) -> bool {
        let is_close =
            |&place: &usize| self.sums[place] >= state.weights[place] * (1.0 - rounding(state.left));
        state.places().filter(is_close).all(|place| {
            self.work += (state.node.len() * (40 + state.node.depth())) as u64;
            let (row, diagonal) = (state.node.row(self.question, place), &state.node.diagonal);
            let term = |j: usize| {
                row[j].abs() / (diagonal[place] * diagonal[j]).sqrt() * f64::from(state.weights[j])
            };
            let mut terms: Vec<f64> = state.places().filter(|&other| other != place).map(term).collect();
            sum_of_largest(&mut terms, state.left - 1) < f64::from(state.weights[place]) * (1.0 - 2e-8)
        })
    }

    /// Splits off the variable with the largest row sum.
    fn branch(&mut self, state: &mut State) -> Branch {
        let heaviest =
            state.places().enumerate().max_by_key(|&(_, place)| (self.sums[place].to_bits(), !place));
        let (rank, pivot) = heaviest.expect("more than `left` are live");
        self.record.push(step::BRANCH);
        self.record.extend((rank as u16).to_le_bytes());
        let typical = ratios(&state.weights, &self.sums).typical;
        state.live.remove(rank);
        state.weights[pivot] = 0.0;
        advance(&mut state.weights, &self.sums, typical);
        let weights = state.places().map(|place| state.weights[place]).collect();
        Branch { parent: state.node.clone(), pivot, places: state.live.clone(), weights }
    }

    /// Rules out variables by the slack that each row has when one variable fewer is included.
    fn drop_weak(&mut self, state: &mut State) -> bool {
        let (mut weights, own_sums) = (state.weights.clone(), self.sums.clone());
        let mut kept = None;
        let mut typical = ratios(&weights, &self.sums).typical;
        for _ in 0..DROP_SWEEPS {
            advance(&mut weights, &self.sums, typical);
            self.sweep(&weights, state.left - 2, Terms::Plain);
            let worst;
            Ratios { worst, typical } = ratios(&weights, &self.sums);
            if typical >= 1.0 {
                break;
            }
            if worst < 1.0 - MIN_SLACK * (1.0 - typical) {
                let slack = |(sum, weight): (&f32, &f32)| 1.0 - sum / weight - rounding(state.left);
                let slacks: Vec<f32> = self.sums.iter().zip(&weights).map(slack).collect();
                kept = self.survivors(state, &slacks);
                break;
            }
        }
        let Some(kept) = kept else {
            self.sums = own_sums;
            return false;
        };
        self.record.push(step::DROP);
        self.write_weights(state, &weights);
        self.keep(state, &kept);
        true
    }

    /// If every smaller support is at least diag(slacks), then j is in no counterexample when its r − 1 largest
    /// cᵢⱼ²/slackᵢ sum to less than one. Returns whether each live variable stays, if enough go.
    fn survivors(&mut self, state: &State, slacks: &[f32]) -> Option<Vec<bool>> {
        let mut factors = vec![0.0; slacks.len()];
        for place in state.places() {
            factors[place] = (slacks[place] > 1e-12).then(|| slacks[place].sqrt().recip())?;
        }
        self.sweep(&factors, state.left - 1, Terms::Squared);
        let stays: Vec<bool> =
            state.places().map(|place| self.sums[place] >= 1.0 - 2.0 * rounding(state.left)).collect();
        let count = stays.iter().filter(|&&stays| stays).count();
        ((count as f32) < WORTHWHILE * stays.len() as f32).then_some(stays)
    }

    fn keep(&mut self, state: &mut State, stays: &[bool]) {
        let byte = |eight: &[bool]| eight.iter().rev().fold(0, |byte, &stays| byte << 1 | u8::from(!stays));
        self.record.extend(stays.chunks(8).map(byte));
        let places: Vec<u16> =
            state.live.iter().zip(stays).filter(|(_, stays)| **stays).map(|(&p, _)| p).collect();
        let weights = places.iter().map(|&place| state.weights[usize::from(place)]).collect();
        *state = self.start(state.node.keeping(&places), weights, state.left);
    }

    fn write_weights(&mut self, state: &State, weights: &[f32]) {
        self.record.extend(state.places().flat_map(|place| code_of(weights[place]).to_le_bytes()));
    }
}

/// A bound on the relative error of a sum of this many terms in single precision.
fn rounding(terms: usize) -> f32 {
    (terms + 8) as f32 * f32::EPSILON
}

fn ratios(weights: &[f32], sums: &[f32]) -> Ratios {
    let (mut worst, mut products, mut squares) = (0.0_f32, 0.0, 0.0);
    for (&weight, &sum) in weights.iter().zip(sums).filter(|(weight, _)| **weight > 0.0) {
        worst = worst.max(sum / weight);
        products += weight * weight * weight * sum;
        squares += weight * weight * weight * weight;
    }
    Ratios { worst, typical: products / squares }
}

/// A step of the power method.
fn advance(weights: &mut [f32], sums: &[f32], typical: f32) {
    let inertia = (INERTIA * typical).max(1e-6);
    for (weight, sum) in weights.iter_mut().zip(sums) {
        *weight = if *weight > 0.0 { sum + inertia * *weight } else { 0.0 };
    }
    normalise(weights);
}

/// Scales the weights to a largest of one, and rounds them to what a certificate can hold.
fn normalise(weights: &mut [f32]) {
    let scale = weights.iter().fold(f32::MIN_POSITIVE, |largest, &weight| weight.max(largest)).recip();

    for weight in weights {
        *weight = if *weight > 0.0 { weight_of(code_of((*weight * scale).max(LIGHTEST))) } else { 0.0 };
    }
}
