//! Good supports without a proof: the truncated power method (Yuan and Zhang, 2013) from promising columns, then
//! exchanges of one variable for another.

use std::collections::HashSet;

use lp_core::distance::dot;
use lp_core::linalg::spectral::leading_eigenpairs;
use lp_core::linalg::{product, symmetric_eigen};
use lp_core::top_k::ranked;
use lp_core::{Control, Dense, Progress};
use rayon::prelude::*;

use super::sizes::Sizes;
use crate::largest::largest;
use crate::problem::{add_rows, add_scaled};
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
/// Multiplications by a block that cost about as much as decomposing it.
const MAX_MULTIPLICATIONS: usize = 150;
/// An image that is at most this share longer than its part along the vector has settled the eigenvalue as closely.
const SETTLED: f64 = 1e-12;
/// The same for a start, which is only compared with others.
const ROUGHLY_SETTLED: f64 = 1e-4;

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

    /// Nearly [`Self::on`], by the power method from these loadings, which is far quicker.
    fn near(problem: &Problem, mut entries: Vec<(usize, f64)>, settled: f64) -> Result<Self> {
        entries.sort_unstable_by_key(|entry| entry.0);
        let (support, mut vector): (Vec<usize>, Vec<f64>) = entries.into_iter().unzip();
        let (block, mut image, mut before) = (problem.block(&support), vector.clone(), f64::MIN);
        for _ in 0..MAX_MULTIPLICATIONS {
            let scale = dot(&vector, &vector).sqrt().recip();
            vector.iter_mut().for_each(|entry| *entry *= scale);
            image.fill(0.0);
            add_rows(&mut image, &block, vector.iter().copied().enumerate());
            let value = dot(&vector, &image);
            let is_aligned = dot(&image, &image).sqrt() <= value * (1.0 + settled);
            if is_aligned && value > 0.0 {
                return Ok(Self { component: Component::new(support.into_iter().zip(vector)), value });
            }
            // In a matrix that is not definite, the method can lead to a negative eigenvalue.
            if value.is_nan() || value <= before {
                break;
            }
            before = value;
            std::mem::swap(&mut vector, &mut image);
        }
        Self::on(problem, support)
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
    pub fn search(&self, known: Candidate, sizes: Option<&Sizes>, starts: usize) -> Result<Candidate> {
        self.control.report(Progress::stage("heuristic"));
        let exchanged = starts.div_ceil(STARTS_PER_EXCHANGED);
        let mut found = self.starts(sizes, starts)?;
        found.push(known);
        // The starts climb in step, so that those which meet go on as one. The last ones fall behind for good.
        for _ in 0..MAX_POWER_STEPS {
            found.sort_by(|a, b| b.value.total_cmp(&a.value));
            let mut supports = HashSet::new();
            found.retain(|one| supports.insert(one.component.indices.clone()));
            if found.len() <= exchanged || self.control.should_stop() {
                break;
            }
            found.truncate(exchanged.max(found.len() * 2 / 3));
            let climb = |one: Candidate| Ok(self.step(&one.component, ROUGHLY_SETTLED)?.or_better(one));
            found = found.into_par_iter().map(climb).collect::<Result<_>>()?;
        }
        let mut found = found.into_par_iter().map(|start| self.ascend(start)).collect::<Result<Vec<_>>>()?;
        found.sort_by(|a, b| b.value.total_cmp(&a.value));
        found.dedup_by(|later, earlier| !earlier.beats(later));
        let improved = found.into_par_iter().map(|start| self.exchange(start)).collect::<Result<Vec<_>>>()?;
        self.refitted(improved.into_iter().reduce(Candidate::or_better).expect("there was a start"))
    }

    /// The largest entries of the rows that promise most, but not of the neighbours of a better one.
    ///
    /// If b² sums the squares of k − 1 entries in row i, their support has a variance of at least aᵢᵢ + b²/aᵢᵢ.
    fn starts(&self, sizes: Option<&Sizes>, count: usize) -> Result<Vec<Candidate>> {
        let variances = self.problem.variances();
        let start = |&seed: &usize| self.step(&Component::new([(seed, 1.0)]), ROUGHLY_SETTLED);
        let Some(sizes) = sizes else {
            return ranked(variances, count).par_iter().map(start).collect();
        };
        let promise = |(&variance, squares): (&f64, f64)| {
            if variance > 0.0 { variance + squares / variance } else { squares.sqrt() }
        };
        let promises = Vec::from_iter(variances.iter().zip(sizes.squares(self.nonzeros - 1)).map(promise));
        let (mut starts, mut passed_over, mut is_near) =
            (Vec::new(), Vec::new(), vec![false; variances.len()]);
        for variable in ranked(&promises, count * self.nonzeros) {
            // Half of the starts cover different groups; the others look harder at the best ones.
            if is_near[variable] || 2 * starts.len() >= count {
                passed_over.push(variable);
            } else {
                let found = start(&variable)?;
                found.component.indices.iter().for_each(|&index| is_near[index] = true);
                starts.push(found);
            }
        }
        passed_over.truncate(count - starts.len());
        Ok([starts, passed_over.par_iter().map(start).collect::<Result<_>>()?].concat())
    }

    /// One step of the truncated power method, from a component with any number of non-zeros.
    pub fn power_step(&self, from: &Component) -> Result<Candidate> {
        self.step(from, SETTLED)
    }

    fn step(&self, from: &Component, settled: f64) -> Result<Candidate> {
        let image = self.problem.times(from);
        let kept = largest(&image, self.nonzeros);
        let Some(first) = kept.first() else { return Candidate::on(self.problem, vec![from.indices[0]]) };
        let entries = kept.iter().map(|entry| (entry.place, image[entry.place] / first.size));
        Candidate::near(self.problem, entries.collect(), settled)
    }

    /// Power steps for as long as they gain.
    pub fn ascend(&self, mut best: Candidate) -> Result<Candidate> {
        for _ in (0..MAX_POWER_STEPS).take_while(|_| !self.control.should_stop()) {
            let next = self.power_step(&best.component)?;
            if !next.beats(&best) {
                break;
            }
            let has_moved = next.component.indices != best.component.indices;
            best = next;
            if !has_moved {
                break;
            }
        }
        Ok(best)
    }

    /// Power steps and exchanges until neither gains.
    pub fn improve(&self, start: Candidate) -> Result<Candidate> {
        self.refitted(self.exchange(self.ascend(start)?)?)
    }

    /// With loadings that are accurate to their last digits.
    fn refitted(&self, found: Candidate) -> Result<Candidate> {
        Candidate::on(self.problem, found.component.indices)
    }

    fn exchange(&self, mut best: Candidate) -> Result<Candidate> {
        let entries = self.nonzeros * self.problem.variables();
        let exchanges = if entries > MAX_ROW_ENTRIES { 0 } else { EXCHANGE_WORK / (self.nonzeros * entries) };
        for _ in (0..exchanges).take_while(|_| !self.control.should_stop()) {
            let Some(next) = self.best_exchange(&best)? else { break };
            if !next.beats(&best) {
                break;
            }
            best = self.ascend(next)?;
        }
        Ok(best)
    }

    /// The candidate after the most promising exchange that gains, or addition if there is room. Takes O(k²d).
    ///
    /// With τ just above the value, H = (τI − A_SS)⁻¹ and Y = H·A_S·, bringing j in for i passes τ exactly when
    /// aⱼⱼ + Σₛ aₛⱼYₛⱼ − Yᵢⱼ²/Hᵢᵢ > τ.
    fn best_exchange(&self, current: &Candidate) -> Result<Option<Candidate>> {
        /// τ's distance from the value. Closer sees smaller gains, and loses more digits in H.
        const ABOVE: f64 = 1e-7;
        let (support, size) = (current.component.indices.clone(), current.component.indices.len());
        let target = current.value * (1.0 + ABOVE);
        let mut rows = Dense::zeros(size, self.problem.variables());
        self.problem.write_rows(&support, rows.values_mut());
        let Some(inverse) = resolvent(rows.select_columns(&support), target) else {
            return Candidate::on(self.problem, support).map(Some);
        };
        let solved = product(inverse.factor(), rows.factor());
        let mut added = self.problem.variances().to_vec();
        for (row, solved) in rows.iter_rows().zip(solved.iter_rows()) {
            added.iter_mut().zip(row).zip(solved).for_each(|((sum, a), y)| *sum += a * y);
        }
        support.iter().for_each(|&member| added[member] = f64::NEG_INFINITY);
        let mut exchange = None;
        if size < self.nonzeros {
            let newcomer = ranked(&added, 1)[0];
            exchange = (added[newcomer] > target).then_some((size, newcomer));
        } else {
            let mut best = target;
            for (place, solved) in solved.iter_rows().enumerate() {
                let reciprocal = 1.0 / inverse.row(place)[place];
                for (newcomer, (added, y)) in added.iter().zip(solved).enumerate() {
                    if added - y * y * reciprocal > best {
                        (best, exchange) = (added - y * y * reciprocal, Some((place, newcomer)));
                    }
                }
            }
        }
        let Some((place, newcomer)) = exchange else { return Ok(None) };
        // The newcomer's loading starts at zero, and the first multiplication gives it its sign.
        let stays = current.component.entries().enumerate().filter(|(other, _)| *other != place);
        let entries = stays.map(|(_, entry)| entry).chain([(newcomer, 0.0)]).collect();
        let next = Candidate::near(self.problem, entries, SETTLED)?;
        if next.beats(current) { Ok(Some(next)) } else { self.refitted(next).map(Some) }
    }
}

/// (`target`·I − `block`)⁻¹ by Gauss–Jordan elimination, if that is positive definite.
fn resolvent(mut block: Dense<'static, f64>, target: f64) -> Option<Dense<'static, f64>> {
    let size = block.rows();
    block.values_mut().iter_mut().for_each(|entry| *entry = -*entry);
    (0..size).for_each(|place| block.row_mut(place)[place] += target);
    for pivot in 0..size {
        let diagonal =
            Some(std::mem::replace(&mut block.row_mut(pivot)[pivot], 1.0)).filter(|&entry| entry > 0.0)?;
        let divided = Vec::from_iter(block.row(pivot).iter().map(|entry| entry / diagonal));
        for row in (0..size).filter(|&row| row != pivot) {
            let share = std::mem::take(&mut block.row_mut(row)[pivot]);
            add_scaled(block.row_mut(row), -share, &divided);
        }
        block.row_mut(pivot).copy_from_slice(&divided);
    }
    Some(block)
}
