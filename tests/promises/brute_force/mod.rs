//! Tiny random inputs, and the truth about any report on them, from the manual's definitions alone.

mod pca;
mod select;
mod sets;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

pub use pca::pca;
pub use select::select;
pub use sets::{cover, cut, function};

/// `None` if a report's answer is not feasible under its own options. The flag asks for the optimum as well.
type Judge = Box<dyn Fn(&Value, bool) -> Option<Vec<Truth>>>;

pub struct Case {
    /// The content of the file `input`.
    pub input: String,
    pub commands: Vec<String>,
    pub judge: Judge,
}

pub struct Truth {
    pub is_maximum: bool,
    pub value: f64,
    optimum: f64,
    /// The size of the terms that values are summed from.
    size: f64,
}

impl Truth {
    /// For an objective on the sets of this many items, which is `None` where a set is not feasible.
    fn of_sets(
        answer: u32,
        items: usize,
        is_maximum: bool,
        f: impl Fn(u32) -> Option<f64>,
    ) -> Option<Vec<Self>> {
        let value = f(answer)?;
        let mut truth = Self { is_maximum, value, optimum: value, size: value.abs() };
        for other in (0..1 << items).filter_map(f) {
            truth.optimum = if is_maximum { truth.optimum.max(other) } else { truth.optimum.min(other) };
            truth.size = truth.size.max(other.abs());
        }
        Some(vec![truth])
    }

    fn slack(&self, figure: f64) -> f64 {
        2e-6 * figure.abs() + 1e-9 * self.size
    }

    pub fn is_value(&self, figure: f64) -> bool {
        (figure - self.value).abs() <= self.slack(self.value)
    }

    pub fn is_bound(&self, figure: f64) -> bool {
        (if self.is_maximum { self.optimum - figure } else { figure - self.optimum })
            <= self.slack(self.optimum)
    }
}

/// A list of distinct numbers below `items`, or of their names, as bits. A missing list is empty.
fn set_of(list: &Value, items: usize) -> Option<u32> {
    list.as_array().into_iter().flatten().try_fold(0, |set, member| {
        let number = member.as_u64().or_else(|| member.as_str()?.parse().ok())?;
        (number < items as u64 && set >> number & 1 == 0).then(|| set | 1 << number)
    })
}

fn members(set: u32) -> impl Iterator<Item = usize> + Clone {
    (0..8).filter(move |item| set >> item & 1 == 1)
}

/// Draws numbers from 0 to 5: whole ones, or real ones in a small, a usual or a large unit.
fn amounts(rng: &mut ChaCha8Rng) -> impl Fn(&mut ChaCha8Rng) -> f64 + use<> {
    let unit = *[None, None, Some(1e-6), Some(1.0), Some(1e9)].choose(rng).unwrap();
    move |rng| unit.map_or(rng.random_range(0..=5).into(), |unit| unit * rng.random_range(0.0..5.0))
}

fn commands(template: &str, variants: &[&str]) -> Vec<String> {
    variants.iter().map(|variant| template.replace("{}", variant)).collect()
}

/// The eigenvalues of a block of a symmetric matrix, by Jacobi's rotations.
fn eigenvalues(block: u32, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut a: Vec<Vec<f64>> =
        members(block).map(|i| members(block).map(|j| entry(i, j)).collect()).collect();
    let size = a.len();
    for (p, q) in (0..6).flat_map(|_| (0..size).flat_map(|p| (0..p).map(move |q| (p, q)))) {
        if a[p][q] != 0.0 {
            let (sin, cos) = ((2.0 * a[p][q] / (a[q][q] - a[p][p])).atan() / 2.0).sin_cos();
            let turn = |x: f64, y: f64| (cos * x - sin * y, sin * x + cos * y);
            a.iter_mut().for_each(|row| (row[p], row[q]) = turn(row[p], row[q]));
            (0..size).for_each(|i| (a[p][i], a[q][i]) = turn(a[p][i], a[q][i]));
        }
    }
    (0..size).map(|i| a[i][i]).collect()
}
