//! Diversity as a log-determinant.

use rayon::prelude::*;

use crate::function::{Oracle, Similarity, Subset};
use crate::numeric::sum_pairs;

/// Items whose gains one thread takes at a time.
const ITEMS_PER_TASK: usize = 64;

/// An item's row of the Cholesky factor of I + K, as far as it has been computed.
#[derive(Clone, Debug, Default)]
struct Row(Vec<f64>);

/// f(S) = log det(I + K), where K holds the similarities within S. It is monotone and submodular if the
/// similarity is positive semidefinite.
///
/// Each item's row of the Cholesky factor is extended only when its gain is asked for (Chen, Zhang and Zhou
/// 2018), so k picks take O(k²) for each item that is looked at, and no n × n matrix.
#[derive(Clone, Debug)]
pub struct LogDet<'a> {
    factor: Factor<'a>,
    rows: Vec<Row>,
    /// The columns of the factor's inverse, each from its diagonal down, while S is unchanged.
    inverse: Option<Vec<Vec<f64>>>,
    set: Subset,
}

/// The Cholesky factor of I + K on the members.
#[derive(Clone, Debug)]
struct Factor<'a> {
    similarity: Similarity<'a>,
    members: Vec<usize>,
    /// Each member's row left of the diagonal, and its diagonal entry.
    rows: Vec<(Row, f64)>,
    gains: Vec<f64>,
}

impl Factor<'_> {
    /// Completes `row`, and returns the share by which `item` would raise the determinant. The 1 is left out, since it
    /// would round small similarities away.
    fn growth(&self, item: usize, Row(row): &mut Row) -> f64 {
        for (&member, (Row(theirs), diagonal)) in self.members.iter().zip(&self.rows).skip(row.len()) {
            row.push((self.similarity.get(item, member) - sum_pairs(row, theirs, |a, b| a * b)) / diagonal);
        }
        // A similarity that is not semidefinite can make this negative; no such item is worth picking.
        (self.similarity.get(item, item) - sum_pairs(row, row, |a, _| a * a)).max(f64::EPSILON - 1.0)
    }

    fn inverse(&self) -> Vec<Vec<f64>> {
        let column = |first: usize| {
            let mut column = vec![self.rows[first].1.recip()];
            for (Row(row), diagonal) in &self.rows[first + 1..] {
                column.push(-sum_pairs(&row[first..], &column, |a, b| a * b) / diagonal);
            }
            column
        };
        (0..self.rows.len()).map(column).collect()
    }
}

impl<'a> LogDet<'a> {
    /// The function for this similarity.
    pub fn new(similarity: Similarity<'a>) -> Self {
        let items = similarity.items();
        let factor = Factor { similarity, members: Vec::new(), rows: Vec::new(), gains: Vec::new() };
        Self { factor, rows: vec![Row::default(); items], inverse: None, set: Subset::empty(items) }
    }

    fn place_of(&self, member: usize) -> usize {
        self.factor.members.iter().position(|&other| other == member).expect("the item is a member")
    }

    fn push(&mut self, item: usize) {
        let growth = self.factor.growth(item, &mut self.rows[item]);
        self.factor.rows.push((self.rows[item].clone(), (1.0 + growth).sqrt()));
        self.factor.gains.push(growth.ln_1p());
        self.factor.members.push(item);
        self.inverse = None;
    }

    /// Keeps the first `kept` members, and then has these.
    fn rebuild(&mut self, kept: usize, then: &[usize]) {
        if kept < self.factor.members.len() {
            self.factor.members.truncate(kept);
            self.factor.rows.truncate(kept);
            self.factor.gains.truncate(kept);
            self.rows.iter_mut().for_each(|row| row.0.truncate(kept));
            self.inverse = None;
        }
        then.iter().for_each(|&item| self.push(item));
    }
}

impl Oracle for LogDet<'_> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        true
    }

    fn value(&self) -> f64 {
        self.factor.gains.iter().fold(0.0, |sum, gain| sum + gain)
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.factor.growth(item, &mut self.rows[item]).ln_1p()
    }

    fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> {
        if items.len() < 2 * ITEMS_PER_TASK {
            return items.iter().map(|&item| self.gain(item)).collect();
        }
        // Rows that are computed for so many are not kept: most would never be used again.
        let gain = |&item: &usize| self.factor.growth(item, &mut self.rows[item].clone()).ln_1p();
        items.par_iter().with_min_len(ITEMS_PER_TASK).map(gain).collect()
    }

    fn loss(&mut self, item: usize) -> f64 {
        let place = self.place_of(item);
        let column = &self.inverse.get_or_insert_with(|| self.factor.inverse())[place];
        -sum_pairs(column, column, |a, _| a * a).ln()
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.push(item);
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        let place = self.place_of(item);
        let later = self.factor.members[place + 1..].to_vec();
        self.rebuild(place, &later);
    }

    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let growth = self.factor.growth(item, &mut self.rows[item]);
        let inverse = self.inverse.get_or_insert_with(|| self.factor.inverse());
        // With M = (I + K)⁻¹ and v = M·k, leaving out member p raises the pivot by vₚ² / Mₚₚ.
        for (place, (column, &member)) in inverse.iter().zip(&self.factor.members).enumerate() {
            let v = sum_pairs(column, &self.rows[item].0[place..], |a, b| a * b);
            overlaps
                .push((member, (v * v / sum_pairs(column, column, |a, _| a * a) / (1.0 + growth)).ln_1p()));
        }
        growth.ln_1p()
    }

    fn evaluate(&mut self, items: &[usize]) -> f64 {
        let kept = self.factor.members.iter().zip(items).take_while(|(ours, theirs)| ours == theirs).count();
        self.factor.members[kept..].iter().for_each(|&member| self.set.remove(member));
        items[kept..].iter().for_each(|&item| self.set.insert(item));
        self.rebuild(kept, &items[kept..]);
        self.value()
    }
}
