//! A subproblem: some variables are included, and the others carry the Schur complement.

use lp_core::Dense;
use lp_core::linalg::spectral::factorises;
use lp_core::simd::vectorised;

use crate::problem::add_scaled;
use crate::search::table::{Column, STRIP, Table};

/// A pivot under this share of the threshold counts as zero. The checker's pivots differ by far less.
const MIN_PIVOT: f64 = 1e-11;

/// The question of one level: is M = τI − A positive definite on every support of this size?
pub(super) struct Question {
    /// M on the variables that are searched.
    pub matrix: Dense<'static, f64>,
    pub threshold: f64,
    pub nonzeros: usize,
}

/// Places in the question's matrix, on which it is not positive definite.
pub(super) struct Counterexample(pub Vec<usize>);

/// Only the Cholesky factor of the included variables is kept, so a node takes O(depth × n) memory.
pub(super) struct Node {
    included: Vec<usize>,
    /// The variables that may still be included, as places in the question's matrix.
    members: Vec<usize>,
    /// A row for each included variable and a column for each member, padded with zeros to whole strips.
    factor: Dense<'static, f64>,
    /// The diagonal of the Schur complement, which is positive.
    pub diagonal: Vec<f64>,
}

impl Node {
    pub fn root(question: &Question) -> Result<Self, Counterexample> {
        let size = question.matrix.rows();
        let diagonal = (0..size).map(|place| question.matrix.row(place)[place]).collect();
        let factor = Dense::zeros(0, size.next_multiple_of(STRIP));
        Self { included: Vec::new(), members: (0..size).collect(), factor, diagonal }.checked(question)
    }

    fn checked(self, question: &Question) -> Result<Self, Counterexample> {
        let lowest = (0..self.len()).min_by(|&a, &b| self.diagonal[a].total_cmp(&self.diagonal[b]));
        match lowest.filter(|&place| self.diagonal[place] <= MIN_PIVOT * question.threshold) {
            Some(place) => Err(self.with(&[place as u16])),
            None => Ok(self),
        }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn depth(&self) -> usize {
        self.included.len()
    }

    /// The included variables and these members.
    pub fn with(&self, places: &[u16]) -> Counterexample {
        let members = places.iter().map(|&place| self.members[usize::from(place)]);
        Counterexample(self.included.iter().copied().chain(members).collect())
    }

    /// The node with only these members.
    pub fn keeping(&self, places: &[u16]) -> Self {
        self.gathered(places, self.depth())
    }

    fn gathered(&self, places: &[u16], depth: usize) -> Self {
        let places = || places.iter().map(|&place| usize::from(place));
        let mut factor = Dense::zeros(depth, places().len().next_multiple_of(STRIP));
        for (level, row) in self.factor.iter_rows().enumerate() {
            factor.row_mut(level).iter_mut().zip(places()).for_each(|(entry, place)| *entry = row[place]);
        }
        Self {
            included: self.included.clone(),
            members: places().map(|place| self.members[place]).collect(),
            factor,
            diagonal: places().map(|place| self.diagonal[place]).collect(),
        }
    }

    /// The node that includes the member at `pivot`, and may go on with the members at `places`.
    pub fn child(&self, question: &Question, pivot: usize, places: &[u16]) -> Result<Self, Counterexample> {
        let mut child = self.gathered(places, self.depth() + 1);
        let original = question.matrix.row(self.members[pivot]);
        let mut column: Vec<f64> = child.members.iter().map(|&member| original[member]).collect();
        for (old, new) in self.factor.iter_rows().zip(child.factor.iter_rows()) {
            add_scaled(&mut column, -old[pivot], new);
        }
        let scale = self.diagonal[pivot].sqrt().recip();
        for ((entry, diagonal), column) in
            child.factor.row_mut(self.depth()).iter_mut().zip(&mut child.diagonal).zip(column)
        {
            *entry = column * scale;
            *diagonal -= *entry * *entry;
        }
        child.included.push(self.members[pivot]);
        child.checked(question)
    }

    /// One row of the Schur complement.
    pub fn row(&self, question: &Question, place: usize) -> Vec<f64> {
        let original = question.matrix.row(self.members[place]);
        let mut row: Vec<f64> = self.members.iter().map(|&member| original[member]).collect();
        self.factor.iter_rows().for_each(|factor| add_scaled(&mut row, -factor[place], factor));
        row
    }

    /// Whether the Schur complement is positive definite on all of these members together.
    pub fn is_definite(&self, question: &Question, places: &[u16]) -> bool {
        let part = self.keeping(places);
        let mut matrix = Dense::zeros(part.len(), part.len());
        for place in 0..part.len() {
            matrix.row_mut(place).copy_from_slice(&part.row(question, place));
            matrix.row_mut(place)[place] -= MIN_PIVOT * question.threshold;
        }
        factorises(matrix)
    }

    /// Fills `table` with the sizes of the Schur complement's other entries, after scaling its diagonal to one.
    pub fn tabulate(&self, question: &Question, table: &mut Table) {
        let mut scales: Vec<f64> = self.diagonal.iter().map(|entry| entry.sqrt().recip()).collect();
        scales.resize(self.factor.columns(), 0.0);
        table.reset(self.len());
        for (number, strip) in table.strips_mut().enumerate() {
            let first = number * STRIP;
            vectorised!(self.fill_strip(&question.matrix, &scales, first, strip));
            strip[first..].iter_mut().zip(0..STRIP).for_each(|(out, lane)| out.0[lane] = 0.0);
        }
    }

    #[inline(always)]
    fn fill_strip(&self, matrix: &Dense<'_, f64>, scales: &[f64], first: usize, strip: &mut [Column]) {
        let (factor, width, values, size) =
            (self.factor.values(), self.factor.columns(), matrix.values(), matrix.rows());
        let mut members = [0; STRIP];
        members.iter_mut().zip(&self.members[first..]).for_each(|(lane, &member)| *lane = member);
        // Checked once here, and so not for each entry.
        for member in members {
            assert!(member < size);
        }
        let strip_scales = *scales[first..].first_chunk::<STRIP>().expect("padded");
        for (place, ((out, member), &scale)) in strip.iter_mut().zip(&self.members).zip(scales).enumerate() {
            let original = &values[member * size..][..size];
            let (mut entries, mut sizes) = ([0.0; STRIP], [0.0; STRIP]);
            for lane in 0..STRIP {
                entries[lane] = original[members[lane]];
            }
            for level in 0..self.depth() {
                let (share, part) =
                    (factor[level * width + place], &factor[level * width + first..][..STRIP]);
                for lane in 0..STRIP {
                    entries[lane] -= share * part[lane];
                }
            }
            for lane in 0..STRIP {
                sizes[lane] = ((entries[lane] * strip_scales[lane] * scale) as f32).abs();
            }
            out.0 = sizes;
        }
    }
}
