//! One pass over the covariance that lists the largest entries of each row.

use lp_core::linalg::set_product;
use lp_core::{Control, Dense, Progress, Sparse};
use rayon::prelude::*;

use crate::Problem;
use crate::largest::{Entry, largest};
use crate::problem::Storage;

/// The most entries in all lists together, which take 16 bytes each.
const MAX_ENTRIES: usize = 6 << 20;
/// Rows between two looks at the control, for one thread.
const ROWS_PER_TASK: usize = 96;
/// The most records for a pass in single precision, whose error bound grows with their number.
const MAX_SINGLE_RECORDS: usize = 8192;
/// A sparse row is written out in full if it has more than one product for this many variables.
const SPARSE_ROW_SHARE: usize = 4;
/// The variables with the largest removed parts, whose entries every sparse row computes.
const ALWAYS_COMPUTED: usize = 128;

/// Upper bounds on |aᵢⱼ|·wⱼ, j ≠ i, for one row i.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// The largest, in decreasing order.
    pub entries: Vec<Entry>,
    /// A bound for every other j.
    pub tail: f64,
}

impl Row {
    /// From the `length` + 1 largest entries, or all that are not zero.
    fn new(mut entries: Vec<Entry>, length: usize) -> Self {
        let tail = entries.get(length).map_or(0.0, |entry| entry.size);
        entries.truncate(length);
        entries.shrink_to_fit();
        Self { entries, tail }
    }

    /// A bound on the entry of this rank, from 0.
    pub fn size(&self, rank: usize) -> f64 {
        self.entries.get(rank).map_or(0.0, |entry| entry.size).max(self.tail)
    }
}

/// The lists of all rows, under some weights w ≤ 1.
pub(crate) struct Neighbours {
    pub rows: Vec<Row>,
    pub weights: Vec<f64>,
}

impl Neighbours {
    /// Lists that are long enough for components of `nonzeros` entries, unless `control` stops the pass.
    /// A matrix that is written out is as quick to go through as it was to read, so that is never stopped.
    pub fn find(problem: &Problem, nonzeros: usize, weights: Vec<f64>, control: &Control) -> Option<Self> {
        Self::of_length(problem, 2 * nonzeros + 4, weights, control)
    }

    /// The same with lists of this length, if they fit in memory.
    pub fn of_length(problem: &Problem, length: usize, weights: Vec<f64>, control: &Control) -> Option<Self> {
        let length = length.min((MAX_ENTRIES / problem.variables()).max(4));
        let pass = Pass { problem, weights: &weights, length };
        let rows = match problem.storage() {
            Storage::Matrix(_) => pass.run(&Control::new(), |band, buffer| pass.full_rows(band, buffer)),
            _ if control.should_stop() => None,
            Storage::Dense(factor) if factor.columns() <= MAX_SINGLE_RECORDS => {
                let single = SinglePrecision::new(&pass, factor);
                pass.run(control, |band, buffer| single.rows(&pass, band, buffer))
            }
            Storage::Dense(_) => pass.run(control, |band, buffer| pass.full_rows(band, buffer)),
            Storage::Sparse(factor) => {
                let sparse = SparseRows::new(&pass, &factor.by_variable, factor.by_record());
                pass.run(control, |band, scratch| {
                    band.iter().map(|&row| sparse.row(&pass, row, scratch)).collect()
                })
            }
        }?;
        Some(Self { rows, weights })
    }
}

struct Pass<'a> {
    problem: &'a Problem,
    weights: &'a [f64],
    length: usize,
}

impl Pass<'_> {
    fn run<Scratch: Default>(
        &self,
        control: &Control,
        list: impl Fn(&[usize], &mut Scratch) -> Vec<Row> + Sync,
    ) -> Option<Vec<Row>> {
        control.report(Progress::stage("covariances"));
        let all = Vec::from_iter(0..self.problem.variables());
        let bands = all.par_chunks(ROWS_PER_TASK).with_max_len(16);
        let listed = bands.map_init(Scratch::default, |scratch, band| {
            (!control.should_stop()).then(|| list(band, scratch))
        });
        Some(listed.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn full_rows(&self, band: &[usize], buffer: &mut Vec<f64>) -> Vec<Row> {
        buffer.resize(band.len() * self.weights.len(), 0.0);
        self.problem.write_rows(band, buffer);
        let list = |(row, &variable): (&mut [f64], &usize)| {
            row.iter_mut().zip(self.weights).for_each(|(entry, weight)| *entry *= weight);
            row[variable] = 0.0;
            Row::new(largest(row, self.length + 1), self.length)
        };
        buffer.chunks_exact_mut(self.weights.len()).zip(band).map(list).collect()
    }
}

/// A dense factor in `f32`, which multiplies twice as fast. Each entry is raised by a bound on its error.
struct SinglePrecision {
    /// [Z, u…] with each row divided by its magnitude.
    left: Dense<'static, f32>,
    /// [Z, −u…]ᵀ with each variable multiplied by its weight, and divided by `unit`.
    right: Dense<'static, f32>,
    unit: f64,
}

impl SinglePrecision {
    fn new(&Pass { problem, weights, .. }: &Pass<'_>, factor: &Dense<'_, f64>) -> Self {
        let (magnitudes, removed) = (problem.magnitudes(), Vec::from_iter(problem.removed()));
        let unit = magnitudes.iter().zip(weights).fold(f64::MIN_POSITIVE, |unit, (m, w)| unit.max(m * w));
        let build = |sign: f64, scale: &dyn Fn(usize) -> f64| {
            let mut values = Vec::with_capacity(factor.rows() * (factor.columns() + removed.len()));
            for (variable, row) in factor.iter_rows().enumerate() {
                let scale = scale(variable);
                values.extend(row.iter().map(|entry| (entry * scale) as f32));
                values.extend(removed.iter().map(|u| (sign * u[variable] * scale) as f32));
            }
            Dense::new(factor.rows(), factor.columns() + removed.len(), values).expect("rows of one length")
        };
        Self {
            left: build(1.0, &|variable| 1.0 / magnitudes[variable].max(f64::MIN_POSITIVE)),
            right: build(-1.0, &|variable| weights[variable] / unit).transposed(),
            unit,
        }
    }

    fn rows(&self, pass: &Pass<'_>, band: &[usize], buffer: &mut Vec<f32>) -> Vec<Row> {
        let (size, magnitudes) = (self.left.rows(), pass.problem.magnitudes());
        buffer.resize(band.len() * size, 0.0);
        set_product(buffer, self.left.factor().subrows(band[0], band.len()), self.right.factor());
        // The terms of an entry sum to at most 2 in size, and each passes this many roundings.
        let error = (self.left.columns() + 4) as f64 * f64::from(f32::EPSILON);
        let list = |(entries, &variable): (&mut [f32], &usize)| {
            entries[variable] = 0.0;
            let mut row = Row::new(largest(entries, pass.length + 1), pass.length);
            let restore = |size: &mut f64| *size = (*size + error) * magnitudes[variable] * self.unit;
            row.entries.iter_mut().map(|entry| &mut entry.size).chain([&mut row.tail]).for_each(restore);
            row
        };
        buffer.chunks_exact_mut(size).zip(band).map(list).collect()
    }
}

/// Rows of a sparse factor, in time that grows with their products and not with d.
struct SparseRows<'a> {
    by_variable: &'a Sparse<'a>,
    by_record: &'a Sparse<'a>,
    /// For each variable, the length of its entries in the removed vectors.
    lengths: Vec<f64>,
    /// The variables for which that is largest, weighted, and a bound for the others.
    heavy: Row,
}

#[derive(Default)]
struct SparseScratch {
    full: Vec<f64>,
    /// Zero between rows, as is `is_touched`.
    sums: Vec<f64>,
    is_touched: Vec<bool>,
    touched: Vec<u32>,
    entries: Vec<f64>,
}

impl<'a> SparseRows<'a> {
    fn new(pass: &Pass<'_>, by_variable: &'a Sparse<'a>, by_record: &'a Sparse<'a>) -> Self {
        let length =
            |variable: usize| pass.problem.removed().map(|u| u[variable].powi(2)).sum::<f64>().sqrt();
        let lengths: Vec<f64> = (0..by_variable.rows()).map(length).collect();
        let weighted: Vec<f64> =
            lengths.iter().zip(pass.weights).map(|(length, weight)| length * weight).collect();
        let heavy = Row::new(largest(&weighted, ALWAYS_COMPUTED + 1), ALWAYS_COMPUTED);
        Self { by_variable, by_record, lengths, heavy }
    }

    fn row(&self, pass: &Pass<'_>, variable: usize, scratch: &mut SparseScratch) -> Row {
        let (size, (records, values)) = (self.by_variable.rows(), self.by_variable.row(variable));
        let products: usize = records.iter().map(|&record| self.by_record.row(record as usize).0.len()).sum();
        if products * SPARSE_ROW_SHARE > size {
            return pass.full_rows(&[variable], &mut scratch.full).remove(0);
        }
        let SparseScratch { sums, is_touched, touched, entries, .. } = scratch;
        sums.resize(size, 0.0);
        is_touched.resize(size, false);
        touched.resize(size + 1, 0);
        let (sums, is_touched, touched, mut count) =
            (&mut sums[..], &mut is_touched[..], &mut touched[..], 0);
        let mut add = |other: u32, term: f64| {
            touched[count] = other;
            count += usize::from(!std::mem::replace(&mut is_touched[other as usize], true));
            sums[other as usize] += term;
        };
        self.heavy.entries.iter().for_each(|entry| add(entry.place as u32, 0.0));
        for (&record, value) in records.iter().zip(values) {
            let (others, entries) = self.by_record.row(record as usize);
            others.iter().zip(entries).for_each(|(&other, entry)| add(other, value * entry));
        }
        let others = || touched[..count].iter().map(|&other| other as usize);
        others().for_each(|other| is_touched[other] = false);
        for removed in pass.problem.removed() {
            let own = removed[variable];
            others().for_each(|other| sums[other] -= own * removed[other]);
        }
        sums[variable] = 0.0;
        entries.clear();
        entries.extend(others().map(|other| std::mem::take(&mut sums[other]) * pass.weights[other]));
        let mut row = Row::new(largest(entries, pass.length + 1), pass.length);
        row.entries.iter_mut().for_each(|entry| entry.place = touched[entry.place] as usize);
        // An entry with no product is its removed part alone, which Cauchy–Schwarz bounds.
        row.tail = row.tail.max(self.lengths[variable] * self.heavy.tail);
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Component, Preprocessing};
    use lp_core::Matrix;
    use rand::RngExt;

    #[test]
    fn every_entry_is_bounded_and_listed_ones_closely() {
        let mut rng = lp_core::random::stream(0, "neighbours", 0);
        let entries: Vec<_> = (0..1500)
            .map(|_| {
                (
                    rng.random_range(0..90),
                    rng.random_range(0..20_u32).pow(2) + rng.random_range(0..39),
                    rng.random(),
                )
            })
            .collect();
        let sparse = Sparse::from_entries(90, 400, &entries).unwrap();
        for records in [Matrix::from(sparse.to_dense()), sparse.into()] {
            let original = Problem::from_records(&records, Preprocessing::default()).unwrap();
            let problem = original.deflated(&Component::new([(3, 1.0), (20, 2.0), (31, -1.0)]), &original);
            let weights: Vec<f64> = (0..400).map(|_| rng.random_range(0.1..1.0)).collect();
            let matrix = problem.block(&Vec::from_iter(0..400));
            let neighbours = Neighbours::find(&problem, 3, weights.clone(), &Control::new()).unwrap();
            for (i, row) in neighbours.rows.iter().enumerate() {
                for j in (0..400).filter(|&j| j != i) {
                    let exact = matrix.row(i)[j].abs() * weights[j];
                    match row.entries.iter().find(|entry| entry.place == j) {
                        Some(entry) => assert!(exact - 1e-15 <= entry.size && entry.size <= exact + 1e-5),
                        None => assert!(exact - 1e-15 <= row.tail),
                    }
                }
            }
        }
    }
}
