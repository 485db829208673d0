//! Good supports without a proof: the truncated power method (Yuan and Zhang, 2013) from promising columns, then
//! exchanges of one variable for another.

use lp_core::linalg::spectral::leading_eigenpairs;
use lp_core::linalg::{product, symmetric_eigen};
use lp_core::top_k::ranked;
use lp_core::{Control, Dense, Progress};
use rayon::prelude::*;

use super::neighbours::Neighbours;
use crate::largest::largest;
use crate::{Component, Problem, Result};

/// The relative gain that counts as an improvement; less is rounding.
const MIN_GAIN: f64 = 1e-9;
/// A loading this small is the rounding error of a zero.
const NEGLIGIBLE_LOADING: f64 = 1e-13;
/// Far more steps than the truncated power method takes to settle on a support.
const MAX_POWER_STEPS: usize = 40;
/// One start in this many goes on to the exchanges, which cost k times as much as a power step.
const STARTS_PER_EXCHANGED: usize = 8;
/// Multiplications that the exchanges of one start may take, at k²d for each.
const EXCHANGE_WORK: usize = 1 << 31;
/// The most entries in the rows of a support that the exchanges hold.
const MAX_ROW_ENTRIES: usize = 1 << 22;
/// Up to this size a block is decomposed in full, which is faster than iterating.
const SMALL_BLOCK: usize = 64;

/// The best component on its own support.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub component: Component,
    pub value: f64,
}

impl Candidate {
    /// The leading eigenpair of the block of `support`, which is not empty.
    pub fn on(problem: &Problem, mut support: Vec<usize>) -> Result<Self> {
        support.sort_unstable();
        let block = problem.block(&support);
        let pairs = match support.len() {
            ..=SMALL_BLOCK => symmetric_eigen(&block)?,
            _ => leading_eigenpairs(&block, 1, 0, &Control::new())?,
        };
        let entries = support.into_iter().zip(pairs.vectors.row(0).iter().copied());
        let component = Component::new(entries.filter(|(_, loading)| loading.abs() > NEGLIGIBLE_LOADING));
        Ok(Self { component, value: pairs.values[0] })
    }

    /// The best component on the variables with the largest variances.
    pub fn on_largest_variances(problem: &Problem, nonzeros: usize) -> Result<Self> {
        Self::on(problem, ranked(problem.variances(), nonzeros))
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.value > other.value + MIN_GAIN * other.value.abs()
    }

    /// `other` if it is clearly better, and otherwise this.
    pub fn or_better(self, other: Self) -> Self {
        if other.beats(&self) { other } else { self }
    }
}

/// Local search among supports of one size.
#[derive(Clone, Copy)]
pub(crate) struct Heuristic<'a> {
    pub problem: &'a Problem,
    pub nonzeros: usize,
    pub control: &'a Control,
}

impl Heuristic<'_> {
    /// The best of `known` and what this many starts lead to.
    pub fn search(
        &self,
        known: Candidate,
        neighbours: Option<&Neighbours>,
        starts: usize,
    ) -> Result<Candidate> {
        self.control.report(Progress::stage("heuristic"));
        let from_seed = |seed| self.ascend(Candidate::on(self.problem, vec![seed])?);
        let mut found =
            self.seeds(neighbours, starts).into_par_iter().map(from_seed).collect::<Result<Vec<_>>>()?;
        found.push(known);
        found.sort_by(|a, b| b.value.total_cmp(&a.value));
        found.dedup_by(|later, earlier| !earlier.beats(later));
        found.truncate(starts.div_ceil(STARTS_PER_EXCHANGED) + 1);
        let improved = found.into_par_iter().map(|start| self.improve(start)).collect::<Result<Vec<_>>>()?;
        Ok(improved.into_iter().reduce(Candidate::or_better).expect("`known` is among them"))
    }

    /// The variables whose own largest entries promise most, but not the neighbours of a better one.
    ///
    /// If b² sums the squares of k − 1 entries in row i, their support has a variance of at least aᵢᵢ + b²/aᵢᵢ.
    fn seeds(&self, neighbours: Option<&Neighbours>, count: usize) -> Vec<usize> {
        let variances = self.problem.variances();
        let Some(Neighbours { rows, .. }) = neighbours else {
            return ranked(variances, count);
        };
        let near = |variable: usize| rows[variable].entries.iter().take(self.nonzeros - 1);
        let promise = |(variable, &variance): (usize, &f64)| {
            let squares: f64 = near(variable).map(|entry| entry.size * entry.size).sum();
            if variance > 0.0 { variance + squares / variance } else { squares.sqrt() }
        };
        let promises: Vec<f64> = variances.iter().enumerate().map(promise).collect();
        let (mut seeds, mut passed_over, mut is_near) =
            (Vec::new(), Vec::new(), vec![false; variances.len()]);
        for variable in ranked(&promises, count * self.nonzeros) {
            if is_near[variable] {
                passed_over.push(variable);
            } else {
                near(variable).for_each(|entry| is_near[entry.place] = true);
                seeds.push(variable);
            }
        }
        // Half of the starts cover different groups; the others look harder at the best ones.
        seeds.truncate(count.div_ceil(2).max(count.saturating_sub(passed_over.len())));
        seeds.into_iter().chain(passed_over).take(count).collect()
    }

    /// One step of the truncated power method, from a component with any number of non-zeros.
    pub fn power_step(&self, from: &Component) -> Result<Candidate> {
        let support: Vec<usize> =
            largest(&self.problem.times(from), self.nonzeros).iter().map(|e| e.place).collect();
        Candidate::on(self.problem, if support.is_empty() { vec![from.indices[0]] } else { support })
    }

    /// Power steps for as long as they gain.
    pub fn ascend(&self, mut best: Candidate) -> Result<Candidate> {
        for _ in (0..MAX_POWER_STEPS).take_while(|_| !self.control.should_stop()) {
            let next = self.power_step(&best.component)?;
            if !next.beats(&best) {
                break;
            }
            best = next;
        }
        Ok(best)
    }

    /// Power steps and exchanges until neither gains.
    pub fn improve(&self, start: Candidate) -> Result<Candidate> {
        let mut best = self.ascend(start)?;
        let entries = self.nonzeros * self.problem.variables();
        let exchanges = if entries > MAX_ROW_ENTRIES { 0 } else { EXCHANGE_WORK / (self.nonzeros * entries) };
        for _ in (0..exchanges).take_while(|_| !self.control.should_stop()) {
            let Some(support) = self.best_exchange(&best)? else { break };
            let next = Candidate::on(self.problem, support)?;
            if !next.beats(&best) {
                break;
            }
            best = self.ascend(next)?;
        }
        Ok(best)
    }

    /// The support after the most promising exchange that gains, or addition if there is room. Takes O(k²d).
    ///
    /// With τ just above the value, H = (τI − A_SS)⁻¹ and Y = H·A_S·, bringing j in for i passes τ exactly when
    /// aⱼⱼ + Σₛ aₛⱼYₛⱼ − Yᵢⱼ²/Hᵢᵢ > τ.
    fn best_exchange(&self, current: &Candidate) -> Result<Option<Vec<usize>>> {
        /// τ's distance from the value. Closer sees smaller gains, and loses more digits in H.
        const ABOVE: f64 = 1e-7;
        let (mut support, size) = (current.component.indices.clone(), current.component.indices.len());
        let target = current.value * (1.0 + ABOVE);
        let mut rows = Dense::zeros(size, self.problem.variables());
        self.problem.write_rows(&support, rows.values_mut());
        let pairs = symmetric_eigen(&rows.select_columns(&support))?;
        let divided =
            Dense::from_fn(size, size, |rank, i| pairs.vectors.row(rank)[i] / (target - pairs.values[rank]));
        let inverse = product(pairs.vectors.factor().transpose(), divided.factor());
        let solved = product(inverse.factor(), rows.factor());
        let mut added = self.problem.variances().to_vec();
        for (row, solved) in rows.iter_rows().zip(solved.iter_rows()) {
            added.iter_mut().zip(row).zip(solved).for_each(|((sum, a), y)| *sum += a * y);
        }
        support.iter().for_each(|&member| added[member] = f64::NEG_INFINITY);
        if size < self.nonzeros {
            let newcomer = ranked(&added, 1)[0];
            support.push(newcomer);
            return Ok((added[newcomer] > target).then_some(support));
        }
        let (mut best, mut exchange) = (target, None);
        for (place, solved) in solved.iter_rows().enumerate() {
            let reciprocal = 1.0 / inverse.row(place)[place];
            for (newcomer, (added, y)) in added.iter().zip(solved).enumerate() {
                if added - y * y * reciprocal > best {
                    (best, exchange) = (added - y * y * reciprocal, Some((place, newcomer)));
                }
            }
        }
        Ok(exchange.map(|(place, newcomer)| {
            support[place] = newcomer;
            support
        }))
    }
}
