//! The plot of the records' scores.

use std::collections::BTreeMap;

use formats::matrix::Table;
use render::pca::{MAX_LABELS, scores_plot};

/// The most records that are plotted. More would hide each other.
const MAX_POINTS: usize = 10_000;

/// An SVG image of the first two scores, or of the only one down the records, coloured by the first side column.
pub fn plot_scores(scores: &Table<'_>) -> String {
    let (records, mut values) = (scores.matrix.rows(), vec![0.0; scores.matrix.columns()]);
    let mut by_label = BTreeMap::<&str, Vec<(f64, f64)>>::new();
    for row in (0..records).step_by(records.div_ceil(MAX_POINTS).max(1)) {
        scores.matrix.copy_row(row, &mut values);
        let label = scores.side_columns.first().map_or("", |column| &column[row]);
        by_label
            .entry(label)
            .or_default()
            .push((values[0], values.get(1).copied().unwrap_or((row + 1) as f64)));
    }
    let mut series = Vec::from_iter(by_label);
    series.sort_by_key(|(_, points)| std::cmp::Reverse(points.len()));
    if series.len() > MAX_LABELS {
        let rest = series.drain(MAX_LABELS - 1..).flat_map(|(_, points)| points).collect();
        series.push(("all others", rest));
    }
    scores_plot(["component 1", if values.len() > 1 { "component 2" } else { "record" }], &series)
}
