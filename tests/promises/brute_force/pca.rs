//! Sparse components of records, and of given matrices that need not be definite.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::{Case, Truth, amounts, commands, eigenvalues, members, set_of};
use crate::promises::inputs::joined;

const VARIABLES: usize = 5;
type Row = [f64; VARIABLES];
type Square = [Row; VARIABLES];

fn square(entry: impl Fn(usize, usize) -> f64) -> Square {
    std::array::from_fn(|i| std::array::from_fn(|j| entry(i, j)))
}

fn dot(a: &Row, b: &Row) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn pca(rng: &mut ChaCha8Rng) -> Case {
    let (amount, is_given) = (amounts(rng), rng.random_bool(0.4));
    let mut rows: Vec<Row> = (0..8).map(|_| std::array::from_fn(|_| amount(rng))).collect();
    if is_given {
        rows = square(
            |i, j| if i == j { rows[i][i] } else { rows[i][j] + rows[j][i] - rows[5][i] - rows[5][j] },
        )
        .into();
    }
    let variants = [
        "-k 1",
        "-k 3",
        "-k 2,3",
        "-k 3,2 --deflation disjoint",
        "-k 3 --method heuristic",
        "-k 3 --method sdp-round",
        if is_given { "-k 2 --time-limit 0" } else { "-k 2 --scale --time-limit 0" },
    ];
    Case {
        input: rows.iter().map(|row| joined(row, ",") + "\n").collect(),
        commands: commands(if is_given { "pca input --covariance {}" } else { "pca input {}" }, &variants),
        judge: Box::new(move |report, in_full| judge(matrix(&rows, report), report, in_full)),
    }
}

fn matrix(rows: &[Row], report: &Value) -> Square {
    if report["input"] == "covariance" {
        return square(|i, j| rows[i][j]);
    }
    let (count, shift) = (rows.len() as f64, f64::from(report["center"] == true));
    let means: Row = std::array::from_fn(|i| shift * rows.iter().map(|row| row[i]).sum::<f64>() / count);
    let a = square(|i, j| {
        rows.iter().map(|row| (row[i] - means[i]) * (row[j] - means[j])).sum::<f64>() / (count - 1.0)
    });
    if report["input"] == "scale" { square(|i, j| a[i][j] / (a[i][i] * a[j][j]).sqrt()) } else { a }
}

fn judge(mut a: Square, report: &Value, in_full: bool) -> Option<Vec<Truth>> {
    let size = a.as_flattened().iter().map(|entry| entry.abs()).sum();
    let (mut used, mut truths) = (0, Vec::new());
    for (place, component) in report["components"].as_array()?.iter().enumerate() {
        let k = if place == 0 { &report["k"] } else { &component["proof"]["k"] }.as_u64()?;
        let is_allowed = |set: u32| u64::from(set.count_ones()) <= k && set & used == 0;
        let (support, mut v) = (set_of(&component["indices"], VARIABLES)?, [0.0; VARIABLES]);
        for (index, loading) in members(support).zip(component["loadings"].as_array()?) {
            v[index] = loading.as_f64()?;
        }
        (is_allowed(support) && (dot(&v, &v) - 1.0).abs() < 1e-8).then_some(())?;
        let image = a.map(|row| dot(&row, &v));
        let supports = (1..1 << VARIABLES).filter(|&set| in_full && is_allowed(set));
        let optimum = supports.flat_map(|set| eigenvalues(set, |i, j| a[i][j])).fold(f64::MIN, f64::max);
        let value = dot(&image, &v);
        truths.push(Truth { is_maximum: true, value, optimum, size });
        if report["deflation"] == "disjoint" {
            used |= support;
        } else if value > 0.0 {
            a = square(|i, j| a[i][j] - image[i] * image[j] / value);
        }
    }
    Some(truths)
}
