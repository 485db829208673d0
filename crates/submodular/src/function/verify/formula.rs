//! The values and gains of a described function, straight from its definition.

use lp_core::Dense;
use lp_core::rounding::gamma;

use super::{Ball, Sizes, Turn, Values, members};
use crate::function::{Columns, Edge, Formula, Node, Worth};

/// A described function.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    pub root: &'a Node,
    pub items: usize,
}

impl Values for Plain<'_> {
    fn items(&self) -> usize {
        self.items
    }

    fn value(&mut self, inside: &[bool]) -> Ball {
        value(self.root, inside)
    }

    fn gains(&mut self, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
        gains(self.root, start, turns)
    }

    fn sizes(&mut self) -> Sizes {
        sizes(self.root, 1.0, Sizes::NONE)
    }
}

/// For a union or an intersection with these items, those that its function always sees inside or outside.
pub(super) fn pinned(items: usize, with: &[usize], is_union: bool) -> Vec<bool> {
    let mut is_pinned = vec![!is_union; items];
    with.iter().for_each(|&item| is_pinned[item] = is_union);
    is_pinned
}

fn as_seen(inside: &[bool], is_pinned: &[bool], side: bool) -> Vec<bool> {
    inside.iter().zip(is_pinned).map(|(&inside, &is_pinned)| if is_pinned { side } else { inside }).collect()
}

#[inline(always)]
pub(super) fn scaled(factor: Ball, term: Ball) -> Ball {
    if factor == 1.0.into() { term } else { factor * term }
}

fn value(node: &Node, inside: &[bool]) -> Ball {
    match node {
        Node::Modular { weights, constant } => {
            members(inside).iter().map(|&item| weights[item]).chain([*constant]).map(Ball::from).sum()
        }
        Node::Cut { edges, is_directed } => {
            let leaves = |&&(u, v, _): &&Edge| {
                inside[u as usize] != inside[v as usize] && (inside[u as usize] || !is_directed)
            };
            edges.iter().filter(leaves).map(|edge| Ball::from(edge.2)).sum()
        }
        Node::Other { formula: Formula::Table { named, values }, .. } => values[bits(named, inside)].into(),
        // These are 0 on the empty set.
        Node::Coverage(..) | Node::Other { .. } => {
            gains(node, &vec![false; inside.len()], &Turn::all(&members(inside), true)).into_iter().sum()
        }
        Node::Sum(terms) => terms.iter().map(|(by, term)| scaled((*by).into(), value(term, inside))).sum(),
        Node::Pinned { inner, with, is_union } => {
            value(inner, &as_seen(inside, &pinned(inside.len(), with, *is_union), *is_union))
        }
        Node::Complement(inner) => value(inner, &Vec::from_iter(inside.iter().map(|inside| !inside))),
    }
}

fn gains(node: &Node, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
    match node {
        Node::Modular { weights, .. } => turns.iter().map(|turn| weights[turn.item].into()).collect(),
        Node::Cut { edges, is_directed } => cut_gains(edges, *is_directed, start, turns),
        Node::Coverage(_, columns) | Node::Other { formula: Formula::Columns(columns), .. } => {
            match columns.worth {
                Worth::Highest => highest_gains(columns, start, turns),
                Worth::Root => total_gains(columns, start, turns, |_, total| total.sqrt()),
                Worth::Capped => {
                    total_gains(columns, start, turns, |at, total| total.min(columns.caps[at].into()))
                }
            }
        }
        Node::Other { formula: Formula::LogDet(matrix), .. } => log_det_gains(matrix, start, turns),
        Node::Other { formula: Formula::Table { named, values }, .. } => {
            let mut set = bits(named, start);
            let take = |turn: &Turn| {
                let bit = named.iter().position(|&item| item == turn.item).map_or(0, |place| 1 << place);
                set |= if turn.joins { bit } else { 0 };
                Ball::from(values[set | bit]) - values[set & !bit].into()
            };
            turns.iter().map(take).collect()
        }
        Node::Other { formula: Formula::Unknown, .. } => unreachable!("such a function is asked instead"),
        Node::Sum(terms) => {
            let mut sums = vec![Ball::ZERO; turns.len()];
            for (by, term) in terms {
                let gains = gains(term, start, turns);
                sums.iter_mut().zip(gains).for_each(|(sum, gain)| *sum += scaled((*by).into(), gain));
            }
            sums
        }
        Node::Pinned { inner, with, is_union } => {
            let is_pinned = pinned(start.len(), with, *is_union);
            let seen = Vec::from_iter(turns.iter().copied().filter(|turn| !is_pinned[turn.item]));
            let mut gains = gains(inner, &as_seen(start, &is_pinned, *is_union), &seen).into_iter();
            let next = |turn: &Turn| if is_pinned[turn.item] { None } else { gains.next() };
            turns.iter().map(next).map(Option::unwrap_or_default).collect()
        }
        // The complement grows if the turns are taken backwards from the last set.
        Node::Complement(inner) => {
            let mut outside = Vec::from_iter(start.iter().map(|inside| !inside));
            turns.iter().filter(|turn| turn.joins).for_each(|turn| outside[turn.item] = false);
            let backwards = Vec::from_iter(turns.iter().rev().copied());
            gains(inner, &outside, &backwards).into_iter().rev().map(|gain| -gain).collect()
        }
    }
}

fn bits(named: &[usize], inside: &[bool]) -> usize {
    named.iter().enumerate().map(|(place, &item)| usize::from(inside[item]) << place).sum()
}

fn cut_gains(edges: &[Edge], is_directed: bool, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
    let (mut places, mut gains) = (vec![None; start.len()], vec![Ball::ZERO; turns.len()]);
    turns.iter().enumerate().for_each(|(place, turn)| places[turn.item] = Some(place));
    for &(tail, head, weight) in edges.iter().filter(|edge| edge.0 != edge.1) {
        let backward = if is_directed { 0.0 } else { weight };
        for (end, other, out, into) in [(tail, head, weight, backward), (head, tail, backward, weight)] {
            let Some(now) = places[end as usize] else { continue };
            let has_joined = places[other as usize].is_some_and(|then| then < now && turns[then].joins);
            gains[now] += Ball::from(if start[other as usize] || has_joined { -into } else { out });
        }
    }
    gains
}

/// Where each column is worth its highest entry in S.
fn highest_gains(columns: &Columns, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
    let mut top_two = vec![(0.0_f64, 0.0_f64); columns.caps.len()];
    let join = |top_two: &mut [(f64, f64)], item: usize| {
        for &(column, entry) in &columns.rows[item] {
            let (first, second) = top_two[column];
            if entry > second {
                top_two[column] = (first.max(entry), first.min(entry));
            }
        }
    };
    members(start).into_iter().for_each(|item| join(&mut top_two, item));
    let take = |&Turn { item, joins }: &Turn| {
        let mut gain = Ball::ZERO;
        for &(column, entry) in &columns.rows[item] {
            let (first, second) = top_two[column];
            let rival = if start[item] && entry == first { second } else { first };
            if entry > rival {
                gain += Ball::from(entry) - rival.into();
            }
        }
        if joins {
            join(&mut top_two, item);
        }
        gain
    };
    turns.iter().map(take).collect()
}

/// Where each column's `worth` follows from its total over S.
fn total_gains(
    columns: &Columns,
    start: &[bool],
    turns: &[Turn],
    worth: impl Fn(usize, Ball) -> Ball,
) -> Vec<Ball> {
    let mut totals = vec![Ball::ZERO; columns.caps.len()];
    for item in members(start) {
        columns.rows[item].iter().for_each(|&(column, entry)| totals[column] += entry.into());
    }
    let mut worths = Vec::from_iter(totals.iter().enumerate().map(|(column, &total)| worth(column, total)));
    let take = |&Turn { item, joins }: &Turn| {
        let mut change = Ball::ZERO;
        for &(column, entry) in &columns.rows[item] {
            let total = totals[column] + Ball::from(if start[item] { -entry } else { entry });
            let new_worth = worth(column, total);
            change += new_worth - worths[column];
            if joins {
                (totals[column], worths[column]) = (total, new_worth);
            }
        }
        if start[item] { -change } else { change }
    };
    turns.iter().map(take).collect()
}

/// By Cholesky's factor L of A = I + K on S, in plain `f64`. It is the exact factor of a matrix within γ·trace(A) of
/// A, and no eigenvalue of A is below 1, so that bounds the relative error of a pivot. Where that bound is large, the
/// pivot's [`condition`] takes its place, for as long as the earlier pivots are close enough to trust it.
fn log_det_gains(matrix: &Dense<'_, f64>, start: &[bool], turns: &[Turn]) -> Vec<Ball> {
    let (mut factor, mut trace, mut drift) = (Vec::<(usize, Vec<f64>)>::new(), 0.0, 0.0);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut take = |&Turn { item, joins }: &Turn, is_member: bool| {
        // L⁻¹ times the item's column of A or, for a member, of I.
        let mut solved = Vec::with_capacity(factor.len() + 1);
        for (other, row) in &factor {
            let entry = if is_member { f64::from(*other == item) } else { matrix.row(item)[*other] };
            solved.push((entry - dot(row, &solved)) / row[solved.len()]);
        }
        let (length, diagonal) = (dot(&solved, &solved), 1.0 + matrix.row(item)[item]);
        let pivot = if is_member { length.recip() } else { diagonal - length }.clamp(0.5, diagonal);
        let unit = 4.0 * gamma(factor.len() + 4);
        let mut radius = unit * (trace + diagonal);
        if radius > 1e-9 && drift < 1e-3 {
            let close =
                unit * condition(matrix, &factor, solved.clone(), (!is_member).then_some(diagonal), pivot);
            radius = if close < 1e-3 { radius.min(close) } else { radius };
        }
        if joins {
            solved.push(pivot.sqrt());
            factor.push((item, solved));
            (trace, drift) = (trace + diagonal, drift + radius);
        }
        Ball::near(pivot.ln(), radius + f64::EPSILON * pivot.ln().abs())
    };
    Turn::all(&members(start), true).iter().for_each(|turn| _ = take(turn, false));
    turns.iter().map(|turn| take(turn, start[turn.item])).collect()
}

/// A pivot is the least vᵀAv over the v that have 1 for its item. If each Aᵢⱼ moves by γ·√(AᵢᵢAⱼⱼ), it moves by a
/// share of γ·(Σ |vᵢ|·√Aᵢᵢ)² / pivot, to first order. An item outside the factor brings its own `diagonal`.
fn condition(
    matrix: &Dense<'_, f64>,
    factor: &[(usize, Vec<f64>)],
    mut solved: Vec<f64>,
    diagonal: Option<f64>,
    pivot: f64,
) -> f64 {
    let mut sum = 0.0;
    for (place, (item, row)) in factor.iter().enumerate().rev() {
        let weight = solved[place] / row[place];
        solved.iter_mut().zip(&row[..place]).for_each(|(rest, entry)| *rest -= weight * entry);
        sum += weight.abs() * (1.0 + matrix.row(*item)[*item]).sqrt();
    }
    diagonal.map_or(sum * pivot, |own| sum + own.sqrt()).powi(2) / pivot
}

fn sizes(node: &Node, factor: f64, before: Sizes) -> Sizes {
    match node {
        Node::Modular { weights, constant } => {
            before.with(weights.iter().chain([constant]).map(|w| factor * w))
        }
        Node::Cut { edges, .. } => before.with(edges.iter().map(|edge| factor * edge.2)),
        Node::Coverage(_, columns) | Node::Other { formula: Formula::Columns(columns), .. } => {
            before.with(columns.rows.iter().flatten().map(|&(column, entry)| {
                factor
                    * if columns.worth == Worth::Root {
                        entry.sqrt()
                    } else {
                        entry.min(columns.caps[column])
                    }
            }))
        }
        Node::Other { formula: Formula::LogDet(matrix), .. } => {
            before.with((0..matrix.rows()).map(|item| factor * matrix.row(item)[item].ln_1p()))
        }
        Node::Other { formula: Formula::Table { values, .. }, .. } => {
            before.with(values.iter().map(|v| factor * v))
        }
        Node::Other { formula: Formula::Unknown, .. } => before,
        Node::Sum(terms) => terms.iter().fold(before, |so_far, (by, term)| sizes(term, factor * by, so_far)),
        Node::Pinned { inner, .. } | Node::Complement(inner) => sizes(inner, factor, before),
    }
}
